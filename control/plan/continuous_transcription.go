package plan

import (
	"math"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// gridStep is one step of a transcription.
type gridStep struct {
	duration float64 // at the time scale 1
	// isFree makes the duration proportional to the node's time scale, which the steps of an arc share.
	isFree, isArcStart bool
}

// transcription is the nonlinear program of direct multiple shooting, as a minimization. The variables of a node are
// the states; the elapsed time, if the discount depends on free durations; the time scale, if any duration is free;
// and the continuous controls. The time scale is a control at the start of an arc, and a state within it.
type transcription struct {
	*smoothProblem
	riccatiSystem
	shooter     *shooter
	dynamics    sim.SmoothFunction
	isProjected bool // see setProjected

	status sim.Status
	ending *sim.Ending // nil for a truncated trajectory
	steps  []gridStep
	// Indices among a node's variables. The first two are −1 if there is no such variable.
	elapsedIndex, scaleIndex, controlIndex int
	inputIndices                           []int     // per input z = (x, u), its variable; −1 for a discrete control
	widths                                 []float64 // per variable, its range
	weights                                []float64 // per node, its discounted fraction of the duration
	variables, multipliers                 []float64 // per node; the multipliers are the discounted costates
	rows                                   []constraintRow
	absorbingFaces                         []int   // see findAbsorbingFaces
	minTimeScale                           float64 // see getTimeScaleBounds
	clearance                              float64 // by which inequalities are tightened, as a fraction of their scales

	// The rest is set by evaluate.
	x, u                     sim.Batch // per node
	stepX, stepU             sim.Batch // the same without the last node
	endX, endU               sim.Batch // the last node, with the original model's controls
	durations, discounts     []float64 // per step and per node
	costs                    []float64 // per node, discounted; the last is the terminal cost
	costGradients            []float64
	pathValues               sim.Batch
	endValues, payoffValues  sim.Batch
	rowGradients             []float64
	points, outputWeights    sim.Batch // scratch, per step
	pathWeights, hessianRows sim.Batch // scratch, per node
}

// timeInset is the fraction of the horizon by which a fixed step is shortened at both ends,
// so that formulas that jump at a node are evaluated on the step's side of it.
const timeInset = 1e-11

// allocate lays out the variables for the steps and the status.
func (t *transcription) allocate() {
	m := t.model
	n := len(t.steps)
	d := m.Dim()
	t.ending = t.original.GetEnding(t.status)
	t.widths, t.inputIndices = t.widths[:0], t.inputIndices[:0]
	addVariable := func(width float64) int {
		t.widths = append(t.widths, width)
		return len(t.widths) - 1
	}
	for _, s := range m.States {
		t.inputIndices = append(t.inputIndices, addVariable(s.Range.Width()))
	}
	t.elapsedIndex, t.scaleIndex = -1, -1
	if t.steps[n-1].isFree {
		if m.Discount > 0 {
			t.elapsedIndex = addVariable(4 / m.Discount)
		}
		t.scaleIndex = addVariable(1)
	}
	t.controlIndex = len(t.widths)
	for _, c := range m.Controls {
		index := -1
		if c.Range != nil {
			index = addVariable(c.EffectiveRange().Width())
		}
		t.inputIndices = append(t.inputIndices, index)
	}
	t.resize(n+1, len(t.widths))
	for k := range t.stateCounts {
		t.stateCounts[k] = t.controlIndex
		if k < n && t.steps[k].isFree && t.steps[k].isArcStart {
			t.stateCounts[k]--
		}
	}
	for _, vectors := range [...]*[]float64{&t.variables, &t.multipliers, &t.costGradients} {
		*vectors = vec.ResizeZeroed(*vectors, (n+1)*t.size)
	}
	for _, values := range [...]*[]float64{&t.weights, &t.discounts, &t.costs} {
		*values = vec.ResizeZeroed(*values, n+1)
	}
	t.durations = vec.ResizeZeroed(t.durations, n)
	inputCount := len(t.inputIndices)
	t.x, t.u = sim.NewBatch(d, n+1), sim.NewBatch(len(m.Controls), n+1)
	t.stepX, t.stepU = t.x.View(0, n, t.stepX), t.u.View(0, n, t.stepU)
	t.endX, t.endU = t.x.View(n, n+1, t.endX), t.u[:len(t.original.Controls)].View(n, n+1, t.endU)
	t.points, t.outputWeights = sim.NewBatch(d, n), sim.NewBatch(d+1, n)
	t.pathValues = sim.NewBatch(len(t.pathScales)*(1+inputCount), n+1)
	t.pathWeights = sim.NewBatch(len(t.pathScales), n+1)
	t.hessianRows = sim.NewBatch(getTriangleIndex(inputCount, 0), n+1)
	if t.ending != nil {
		t.endValues = sim.NewBatch(t.ending.Constraints.OutputCount()*(1+d+len(t.endU)), 1)
		t.payoffValues = sim.NewBatch(1+d+len(t.endU), 1)
	}
}

// getFixedTimeAxis returns the time state if the grid determines it, and otherwise −1.
func (t *transcription) getFixedTimeAxis() int {
	if t.scaleIndex >= 0 {
		return -1
	}
	return t.model.TimeAxis()
}

// getInput returns the column of an input z = (x, u), and its range if it is periodic.
func (t *transcription) getInput(input int) (column []float64, period *sim.Interval) {
	m := t.model
	d := len(t.x)
	switch {
	case input < d && m.States[input].IsPeriodic():
		return t.x[input], &m.States[input].Range
	case input < d:
		return t.x[input], nil
	case m.Controls[input-d].Periodic:
		return t.u[input-d], m.Controls[input-d].Range
	}
	return t.u[input-d], nil
}

// unpack sets the batches, the durations and the discounts from the variables, whose periodic coordinates it wraps.
func (t *transcription) unpack(variables []float64) {
	m := t.model
	n := len(t.steps)
	d := m.Dim()
	for input, index := range t.inputIndices {
		column, period := t.getInput(input)
		for k := 0; k <= n && index >= 0; k++ {
			if value := &variables[k*t.size+index]; period != nil && !period.Contains(*value) {
				*value = period.Wrap(*value)
			}
			column[k] = variables[k*t.size+index]
		}
		if input >= d {
			column[n] = column[n-1]
		}
	}
	for k, step := range t.steps {
		t.durations[k] = step.duration
		if step.isFree {
			t.durations[k] *= variables[k*t.size+t.scaleIndex]
		}
	}
	if axis := t.getFixedTimeAxis(); axis >= 0 {
		for k, h := range t.durations {
			inset := min(timeInset*t.widths[axis], h/4)
			t.x[axis][k] += inset
			t.durations[k] -= 2 * inset
		}
	}
	for k := 0; k <= n && t.elapsedIndex >= 0; k++ {
		t.discounts[k] = math.Exp(-m.Discount * variables[k*t.size+t.elapsedIndex])
	}
}

// evaluate sets the costs, the defects and the rows' values at the variables, and their first derivatives if isLinearized.
func (t *transcription) evaluate(variables []float64, isLinearized bool) {
	m := t.model
	n := len(t.steps)
	size := t.size
	d := m.Dim()
	sign := -m.Sense.Sign()
	t.unpack(variables)
	t.integrateSteps(t.stepX, t.durations, isLinearized)
	for i, ends := range t.shooter.outputs[:d] {
		for k := 0; k < n && i != t.getFixedTimeAxis(); k++ {
			t.defects[k*size+i] = ends[k] - t.x[i][k+1]
		}
		for k := 0; k < n && m.States[i].IsPeriodic(); k++ {
			t.defects[k*size+i] = m.States[i].Range.PeriodicDifference(0, t.defects[k*size+i])
		}
	}
	for k, payoff := range t.shooter.outputs[d] {
		t.costs[k] = sign * t.discounts[k] * payoff
		for i := d; i < t.stateCounts[k+1]; i++ {
			t.defects[k*size+i] = variables[k*size+i] - variables[(k+1)*size+i]
		}
		if t.elapsedIndex >= 0 {
			t.defects[k*size+t.elapsedIndex] += t.durations[k]
		}
	}
	evaluate := sim.SmoothFunction.Evaluate
	if isLinearized {
		evaluate = sim.SmoothFunction.Linearize
	}
	if len(t.pathScales) > 0 {
		evaluate(t.path, t.x, t.u, t.pathValues)
	}
	if t.ending != nil {
		evaluate(t.ending.Constraints, t.endX, t.endU, t.endValues)
		evaluate(t.ending.Payoff, t.endX, t.endU, t.payoffValues)
		t.costs[n] = sign * t.discounts[n] * t.payoffValues[0][0]
	}
	t.evaluateRows(variables, isLinearized)
	if isLinearized {
		t.gatherDerivatives()
	}
}

// gatherDerivatives sets the Jacobians and the costs' gradients from the shooter's sensitivities.
func (t *transcription) gatherDerivatives() {
	m := t.model
	n := len(t.steps)
	size := t.size
	d := m.Dim()
	sign := -m.Sense.Sign()
	for parameter := range len(t.shooter.inputs) + 1 {
		index := t.scaleIndex
		if parameter < len(t.shooter.inputs) {
			index = t.inputIndices[t.shooter.inputs[parameter]]
		}
		for output := 0; output <= d && index >= 0; output++ {
			for k, derivative := range t.shooter.getSensitivity(output, parameter) {
				if index == t.scaleIndex {
					derivative *= t.steps[k].getDurationSlope()
				}
				if output < d {
					t.jacobians[(k*size+output)*size+index] = derivative
				} else {
					t.costGradients[k*size+index] = sign * t.discounts[k] * derivative
				}
			}
		}
	}
	for i := 0; i < d && t.ending != nil; i++ {
		t.costGradients[n*size+i] = sign * t.discounts[n] * t.payoffValues[1+i][0]
	}
	for k := range n + 1 {
		jacobian := t.getMatrix(t.jacobians, k)
		for i := d; i < t.controlIndex; i++ {
			jacobian[i*size+i] = 1
		}
		if t.elapsedIndex >= 0 {
			t.costGradients[k*size+t.elapsedIndex] = -m.Discount * t.costs[k]
			jacobian[t.elapsedIndex*size+t.scaleIndex] = t.steps[min(k, n-1)].getDurationSlope()
		}
	}
}

// getDurationSlope returns the derivative of the step's duration by the time scale.
func (s gridStep) getDurationSlope() float64 {
	if s.isFree {
		return s.duration
	}
	return 0
}

// computeStartCostate returns the costate of a state at the start of step k, after any jump at the node.
func (t *transcription) computeStartCostate(k, state int) float64 {
	costate := t.costGradients[k*t.size+state]
	for i := range t.x {
		costate += t.multipliers[(k+1)*t.size+i] * t.jacobians[(k*t.size+i)*t.size+state]
	}
	return costate
}

// interpolateSteps sets points to the states at a fraction of each step, by cubic Hermite interpolation.
func (t *transcription) interpolateSteps(fraction float64) {
	s := t.shooter
	rest := 1 - fraction
	for i, column := range t.points {
		for k, h := range t.durations {
			move := s.outputs[i][k] - t.x[i][k]
			bulge := rest*(h*s.startRates[i][k]-move) - fraction*(h*s.endRates[i][k]-move)
			column[k] = t.x[i][k] + fraction*(move+rest*bulge)
		}
	}
}
