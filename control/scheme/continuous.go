package scheme

import (
	"cmp"
	"context"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// continuousActions offers the model's sample Actions, and last the control that maximizes the [Hamiltonian].
// In a game it pairs the controller's samples and tuned control with the opponent's samples and tuned response to each.
type continuousActions struct {
	model              *sim.Model
	choices, responses int
}

func newContinuousActions(m *sim.Model) continuousActions {
	return continuousActions{m, newController(m).countChoices(m), newOpponent(m).countChoices(m)}
}

func (a continuousActions) count() int         { return a.choices * a.responses }
func (a continuousActions) responseCount() int { return a.responses }

// sharedCount is 0 with constraints: each sample is then projected onto a point's admissible set, or no row would reach
// the boundary of that set. On a constraining edge that gives the control that slides along it, which may be the only safe one.
// It is 0 in a game too, where the tuned responses lie between the samples.
func (a continuousActions) sharedCount() int {
	if a.model.HasConstraints() || a.model.HasOpponent() {
		return 0
	}
	return len(a.model.Actions)
}

func (a continuousActions) bytesPerVertex(d *Discretizer) int {
	return 16 * d.LocalControlSize()
}

func (a continuousActions) prepare(ctx context.Context, d *Discretization, g *Grid, previous *ValueFunction, workers int) error {
	size := g.LocalControlSize()
	isSameSpace := d.grid != nil && d.grid.Space == g.Space && previous != nil
	previousControls := d.LocalControls
	d.LocalControls = make([]float64, d.StateCount*size)
	d.grid = g
	return g.visitVertices(ctx, workers, func(w *workspace, from, to int) error {
		o := w.generator.(*controlOptimizer)
		controls := d.LocalControls[from*size : to*size]
		copy(controls, o.generateControls(previous, w.positions))
		if isSameSpace && !a.model.HasOpponent() {
			return o.keepBetterControls(previous, w.positions, controls, previousControls[from*size:])
		}
		return nil
	})
}

// controlOptimizer is the [actionGenerator] of continuous controls.
type controlOptimizer struct {
	*workspace
	differentiator
	hamiltonian *Hamiltonian

	optimum       sim.Batch // the maximizers of the Hamiltonian
	localControls []float64

	trialStates, trialControls sim.Batch
	trialValues                [2][]float32
	minValues                  []float64 // the least Q-value that refineControls accepts at each point
}

func (a continuousActions) newGenerator(w *workspace) actionGenerator {
	m, n := a.model, w.batchSize
	return &controlOptimizer{
		workspace: w, differentiator: newDifferentiator(m.Dim(), n), hamiltonian: NewHamiltonian(m, n), optimum: sim.NewBatch(len(m.Controls), n),
		trialStates: sim.NewBatch(m.Dim(), n), trialControls: sim.NewBatch(len(m.Controls), n), trialValues: [2][]float32{make([]float32, n), make([]float32, n)},
		minValues: make([]float64, n),
	}
}

// differentiate sets the derivatives of a value function, which may be nil, that the Hamiltonian needs at the points.
func (o *controlOptimizer) differentiate(v *ValueFunction, x sim.Batch) {
	o.gradient.Resize(x.Len())
	o.hamiltonian.Hessian = nil
	if v == nil {
		for _, column := range o.gradient {
			clear(column)
		}
	} else {
		spanCount := policySpanCount
		if o.minStep == 0 { // a value's error is quadratic in the control's
			spanCount = assemblySpanCount
		}
		o.computeGradient(v, x, spanCount)
		if o.Model.Scales.ControlDependentDiffusion {
			o.hamiltonian.Hessian = o.computeHessian(v, x, 4) // they are far noisier than first derivatives
		}
	}
}

func (o *controlOptimizer) generateControls(v *ValueFunction, x sim.Batch) []float64 {
	h, n := o.hamiltonian, x.Len()
	o.optimum.Resize(n)
	o.differentiate(v, x)
	// A control that is held may cover only half the distance to an edge, since its path may curve.
	o.hamiltonian.Maximize(x, o.gradient, 2*o.minStep, o.optimum)
	size := n * o.LocalControlSize()
	o.localControls = slices.Grow(o.localControls[:0], size)[:size]
	for first, count := o.actions.sharedCount(), o.ResponseCount(); first < o.actions.count(); first += count {
		u := o.optimum
		if choice := first / count; choice < len(h.samples) {
			u = h.projectAction(h.samples[choice])
			h.respond(u)
		}
		for k := range n {
			for response := range count {
				vector := u.Point(k, o.getVector(first+response, o.localControls, k))
				for i := h.to; i < len(vector); i++ {
					vector[i] = o.getResponse(response, i, vector[i])
				}
			}
		}
	}
	return o.localControls
}

func (o *controlOptimizer) tuneResponses(v *ValueFunction, x, u sim.Batch) []float64 {
	if o.ResponseCount() == o.sampledResponseCount {
		return nil
	}
	o.differentiate(v, x)
	o.hamiltonian.setPoints(x, o.gradient, 0)
	o.hamiltonian.respond(u)
	return o.interpolationError
}

// keepBetterControls restores the previous optimized controls where their rows are better than the new ones'.
// An inaccurate gradient would otherwise make policy iteration cycle.
func (o *controlOptimizer) keepBetterControls(v *ValueFunction, x sim.Batch, controls, previous []float64) error {
	n, last := x.Len(), o.actions.count()-1
	o.trialControls.Resize(n)
	for k := range n {
		o.trialControls.Set(k, o.getVector(last, previous, k))
	}
	newValues, previousValues := o.trialValues[0][:n], o.trialValues[1][:n]
	if err := cmp.Or(v.EvaluateControls(x, o.optimum, newValues), v.EvaluateControls(x, o.trialControls, previousValues)); err != nil {
		return err
	}
	for k, value := range previousValues {
		if value > newValues[k] {
			copy(o.getVector(last, controls, k), o.getVector(last, previous, k))
		}
	}
	return nil
}

// refineControls replaces u by the optimized controls, which vary smoothly with the state, wherever their
// rows are as good within the interpolation error. Elsewhere, as on the boundary of the feasible set, it
// takes the first control on the segment from the optimized one to u for which that holds.
func (o *controlOptimizer) refineControls(v *ValueFunction, x, u sim.Batch, rows mdp.Rows, pending []int) error {
	operator := o.newOperator(o.StepCount() * o.ResponseCount())
	if o.ActionCount() == len(o.hamiltonian.samples)*operator.ActionCount { // only the opponent's controls are continuous
		return nil
	}
	for _, k := range pending {
		o.minValues[k] = float64(o.bestValues[k]) - o.interpolationError[k]
	}
	for fraction := 0.0; fraction < 1 && len(pending) > 0; fraction = max(2*fraction, 1.0/64) {
		o.interpolateControls(x, u, pending, fraction)
		if fraction > 0 {
			o.tuneResponses(v, o.trialStates, o.trialControls)
			if err := o.assembleResponses(v.Grid, o.trialStates, o.trialControls, rows); err != nil {
				return err
			}
		}
		rejected := pending[:0]
		for j, k := range pending {
			first := j * operator.ActionCount
			if fraction == 0 { // the optimized control's rows are already assembled and filtered
				first = (k+1)*o.ActionCount() - operator.ActionCount
			}
			trialRows := rows.Slice(first, first+operator.ActionCount, operator.RowWidth)
			if fraction > 0 {
				v.filterRows(trialRows, o.marginLimits[k])
				v.removeViolatingRows(trialRows, o.rowViolations, first, o.terminalBounds[k])
			}
			value := o.trialValues[0][:1]
			operator.Apply(trialRows, v.Values, o.bestActions[:1], value)
			if float64(value[0]) < o.minValues[k] {
				rejected = append(rejected, k)
				continue
			}
			for i := range u {
				u[i][k] = o.trialControls[i][j]
			}
		}
		pending = rejected
	}
	return nil
}

// interpolateControls sets the trial states to the indexed points, and the trial controls to a fraction of the way
// from the optimized controls to u. Beyond the fraction 0, discrete controls are those of u.
func (o *controlOptimizer) interpolateControls(x, u sim.Batch, indices []int, fraction float64) {
	o.trialStates.Resize(len(indices))
	o.trialControls.Resize(len(indices))
	for j, k := range indices {
		o.trialStates.Set(j, x.Point(k, o.point[:0]))
		for i, column := range o.trialControls {
			switch c, optimum := &o.Model.Controls[i], o.optimum[i][k]; {
			case fraction == 0:
				column[j] = optimum
			case c.Range == nil:
				column[j] = u[i][k]
			default:
				column[j] = c.Project(optimum + fraction*c.Difference(optimum, u[i][k]))
			}
		}
	}
}
