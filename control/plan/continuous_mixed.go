package plan

import (
	"slices"

	"bellmesh/sim"
)

// isArcBoundary reports whether the discrete controls change between steps k − 1 and k.
func isArcBoundary(m *sim.Model, controls sim.Batch, k int) bool {
	for i := range m.Controls {
		if m.Controls[i].Range == nil && controls[i][k] != controls[i][k-1] {
			return true
		}
	}
	return false
}

// findArcBoundaries returns the times at which a trajectory's discrete controls change.
func findArcBoundaries(m *sim.Model, t *Trajectory) (times []float64) {
	for k, time := range accumulateDurations(t.Durations)[:len(t.Durations)] {
		if k > 0 && isArcBoundary(m, t.Controls, k) {
			times = append(times, time)
		}
	}
	return times
}

// insertArcs tests the solved trajectory against the minimum principle, which no change of its arcs' durations can
// restore where other discrete controls have a lower Hamiltonian. It returns the trajectory with a new arc of one step
// in each stretch where they gain more than minGain, and the total gain of those stretches, to first order.
func (t *transcription) insertArcs(solved *Trajectory, minGain float64) (_ *Trajectory, totalGain float64) {
	m := t.original
	n := len(t.steps)
	if !slices.ContainsFunc(m.Controls, func(c sim.Control) bool { return c.Range == nil }) {
		return solved, 0
	}
	gains, alternatives := t.findBetterActions(solved.Controls)
	changed := *solved
	changed.Controls = sim.BatchOf(solved.Controls.Points()...)
	for k := 0; k < n; k++ {
		best, gain := k, 0.0
		for ; k < n && gains[k] > 0; k++ {
			gain += gains[k] * t.durations[k]
			if gains[k] > gains[best] {
				best = k
			}
		}
		if gain > minGain {
			changed.Controls.Set(best, alternatives[best])
			totalGain += gain
		}
	}
	return &changed, totalGain
}

// findBetterActions returns per step the admissible action with other discrete controls whose Hamiltonian at the
// step's midpoint is lowest, and by how much it is lower than that of the step's controls; 0 if there is none.
func (t *transcription) findBetterActions(controls sim.Batch) (gains []float64, actions [][]float64) {
	m := t.original
	n := len(t.steps)
	d := m.Dim()
	t.setHamiltonianWeights(0.5)
	rates := sim.NewBatch(d+1, n)
	margins := make([]float64, n)
	computeHamiltonians := func(u sim.Batch, out []float64) {
		clear(out)
		m.Rates(t.points, u, rates[:d], rates[d])
		for output, column := range rates {
			addProduct(out, column, t.outputWeights[output])
		}
	}
	current, hamiltonians := make([]float64, n), make([]float64, n)
	computeHamiltonians(controls, current)
	gains, actions = make([]float64, n), make([][]float64, n)
	u := sim.NewBatch(len(m.Controls), n)
	for _, action := range m.Actions {
		for k := range n {
			u.Set(k, action)
		}
		computeHamiltonians(u, hamiltonians)
		m.EvaluateAdmissibility(t.points, u, margins)
		for k, hamiltonian := range hamiltonians {
			isOtherArc := false
			for i := range m.Controls {
				isOtherArc = isOtherArc || m.Controls[i].Range == nil && action[i] != controls[i][k]
			}
			if gain := current[k] - hamiltonian; isOtherArc && margins[k] >= 0 && gain > gains[k] {
				gains[k], actions[k] = gain, action
			}
		}
	}
	return gains, actions
}
