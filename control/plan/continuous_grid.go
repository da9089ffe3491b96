package plan

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// shootingSolution is what a transcription leaves for the next one to start from. It is immutable.
type shootingSolution struct {
	// trajectory includes the steps that a truncated optimum omits.
	trajectory    *Trajectory
	costates      []float64 // per node and state, undiscounted
	duals         []float64 // per node and slot, relative to the row's weight
	cost          float64   // the minimized objective
	isProjected   bool      // see setProjected
	isClampActive bool      // see interiorSolver.isClampActive
	errorFactor   float64   // multiplies the estimated errors
	stepErrors    []float64 // see estimateErrors, relative to the tolerance; nil for a run
}

// timeGrid is the increasing times of nodes, from 0.
type timeGrid []float64

func accumulateDurations(durations []float64) timeGrid {
	grid := make(timeGrid, len(durations)+1)
	floats.CumSum(grid[1:], durations)
	return grid
}

func (g timeGrid) getEnd() float64 { return g[len(g)-1] }

// findStep returns the index of the step that contains a time, or of the nearest step.
func (g timeGrid) findStep(time float64) int {
	return sort.Search(len(g)-2, func(k int) bool { return g[k+1] > time })
}

// includeNodes returns the grid with nodes at the given increasing times, which replace the nodes close to them.
func (g timeGrid) includeNodes(times []float64) timeGrid {
	result := timeGrid{0, g.getEnd()}
	isReplaced := make([]bool, len(g))
	for _, time := range times {
		if time > 1e-9*g.getEnd() && time < (1-1e-9)*g.getEnd() {
			k := g.findStep(time)
			fraction := (time - g[k]) / (g[k+1] - g[k])
			isReplaced[k] = isReplaced[k] || fraction < 0.3
			isReplaced[k+1] = isReplaced[k+1] || fraction > 0.7
			result = append(result, time)
		}
	}
	for k, time := range g {
		if !isReplaced[k] {
			result = append(result, time)
		}
	}
	slices.Sort(result)
	return slices.Compact(result)
}

// freedom says which durations of a grid are variables.
type freedom uint8

const (
	freeArcs     freedom = iota // those of the arcs, unless there is one arc with a fixed end time
	freeLastStep                // that of the last step, unless the end time is fixed
)

// load transcribes a guess from a start on a grid, beyond whose end the guess's last state and controls are held.
// With a solution of which the guess is the trajectory, it takes the multipliers too.
func (t *transcription) load(guess *Trajectory, solution *shootingSolution, start []float64, grid timeGrid, free freedom) {
	m := t.model
	n := len(grid) - 1
	d := m.Dim()
	guessGrid := accumulateDurations(guess.Durations)
	controls := sim.NewBatch(len(m.Controls), n)
	u := make([]float64, 0, len(m.Controls))
	t.status = guess.Status
	t.steps = vec.ResizeZeroed(t.steps, n)
	hasFreeEnd := t.status != sim.Active && t.status != sim.AtHorizon
	hasArcs := false
	for k := range t.steps {
		controls.Set(k, t.splitControls(averageControls(t.original, guess, guessGrid, grid[k], grid[k+1], u)))
		t.steps[k] = gridStep{duration: grid[k+1] - grid[k], isArcStart: k == 0 || free == freeLastStep || isArcBoundary(m, controls, k)}
		hasArcs = hasArcs || k > 0 && t.steps[k].isArcStart
	}
	for k := range t.steps {
		t.steps[k].isFree = free == freeArcs && (hasFreeEnd || hasArcs) || hasFreeEnd && k == n-1
	}
	t.allocate()
	t.u.CopyFrom(controls)
	for k, time := range grid {
		t.discounts[k] = math.Exp(-m.Discount * time)
		t.weights[k] = t.discounts[k] * t.steps[min(k, n-1)].duration
		z := t.getVector(t.variables, k)
		step := guessGrid.findStep(time)
		fraction := min(1, (time-guessGrid[step])/max(guess.Durations[step], 1e-300))
		for i, column := range guess.States {
			z[i] = column[step] + fraction*m.States[i].Difference(column[step], column[step+1])
			if solution != nil {
				t.multipliers[k*t.size+i] = t.discounts[k] * ((1-fraction)*solution.costates[step*d+i] + fraction*solution.costates[(step+1)*d+i])
			}
		}
		if axis := m.TimeAxis(); axis >= 0 {
			z[axis] = min(start[axis]+time, m.States[axis].Range.Hi)
		}
		if t.elapsedIndex >= 0 {
			z[t.elapsedIndex] = time
		}
		if t.scaleIndex >= 0 {
			z[t.scaleIndex] = 1
		}
		for _, i := range t.continuous {
			z[t.inputIndices[d+i]] = m.Controls[i].Project(controls[i][min(k, n-1)])
		}
	}
	copy(t.variables, start)
	floats.Scale(1/floats.Sum(t.weights), t.weights)
	t.findAbsorbingFaces()
	t.buildRows()
	if solution != nil {
		t.loadDuals(solution, guessGrid, grid)
	}
}

// estimateCostates sets the multipliers of the loaded nodes from the mesh's value. With none, the first Newton step
// sees no curvature in the rates, and leaves a narrow maximum of the Hamiltonian.
func (o *continuousOptimizer) estimateCostates() {
	m := o.original
	for k, discount := range o.discounts {
		x := slices.Clone(o.getVector(o.variables, k)[:m.Dim()])
		m.ProjectOntoDomain(x)
		for i, center := range slices.Clone(x) {
			s := &m.States[i]
			below, above := s.Project(center-1e-3*s.Range.Width()), s.Project(center+1e-3*s.Range.Width())
			x[i] = above
			change := o.planner.Value.At(x)
			x[i] = below
			change -= o.planner.Value.At(x)
			x[i] = center
			if slope := change / s.Difference(below, above); math.Abs(slope) < math.Inf(1) {
				o.multipliers[k*o.size+i] = -m.Sense.Sign() * discount * slope
			}
		}
	}
}

// loadDuals gives each row the dual per weight of the solution's nearest node.
func (t *transcription) loadDuals(solution *shootingSolution, solutionGrid, grid timeGrid) {
	slotCount := t.getSlotCount()
	n := len(t.steps)
	sources := make([]int, n+1)
	for k := range n {
		sources[k] = solutionGrid.findStep((grid[k] + grid[k+1]) / 2)
	}
	sources[n] = len(solutionGrid) - 1
	for i := range t.rows {
		row := &t.rows[i]
		row.dual = row.weight * solution.duals[sources[row.node]*slotCount+row.slot]
		if !row.isEquality {
			row.dual = max(row.dual, 0)
		}
	}
}

// averageControls writes to u a trajectory's mean continuous controls between two times, and its discrete ones halfway.
func averageControls(m *sim.Model, t *Trajectory, grid timeGrid, from, to float64, u []float64) []float64 {
	if end := grid.getEnd(); to > 1.01*end { // the mean over the last steps, in case they chatter
		from = min(from, 0.95*end)
		to = end
	}
	middle := grid.findStep((from + to) / 2)
	u = t.Controls.Point(middle, u)
	for k := grid.findStep(from); k < len(t.Durations) && grid[k] < to; k++ {
		weight := max(0, min(to, grid[k+1])-max(from, grid[k])) / (to - from)
		for i, column := range t.Controls {
			if c := &m.Controls[i]; c.Range != nil {
				u[i] += weight * c.Difference(column[middle], column[k])
			}
		}
	}
	return u
}

// saveSolution returns a copy of the evaluated iterate.
func (t *transcription) saveSolution() *shootingSolution {
	n, d := len(t.steps), len(t.x)
	trajectory := &Trajectory{States: sim.NewBatch(d, n+1), Controls: sim.NewBatch(len(t.original.Controls), n), Durations: make([]float64, n), Status: t.status}
	slotCount := t.getSlotCount()
	s := &shootingSolution{trajectory: trajectory, cost: floats.Sum(t.costs), isProjected: t.isProjected, errorFactor: 1, costates: make([]float64, (n+1)*d), duals: make([]float64, (n+1)*slotCount)}
	var u []float64
	for k := range n + 1 {
		z := t.getVector(t.variables, k)
		trajectory.States.Set(k, z)
		addMultiple(s.costates[k*d:][:d], 1/t.discounts[k], t.getVector(t.multipliers, k))
		if k == n {
			break
		}
		u = t.joinControls(t.u.Point(k, u))
		trajectory.Controls.Set(k, u)
		trajectory.Durations[k] = t.steps[k].duration
		if t.steps[k].isFree {
			trajectory.Durations[k] *= z[t.scaleIndex]
		}
	}
	for i := range t.rows {
		row := &t.rows[i]
		s.duals[row.node*slotCount+row.slot] = row.dual / row.weight
	}
	return s
}
