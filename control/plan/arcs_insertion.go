package plan

import (
	"cmp"
	"math"
	"slices"
)

// insertion is a candidate for a new arc of zero duration.
type insertion struct {
	node, action int
	// benefit is the integral of the decrease of the Hamiltonian over the interval around the node in which there is one.
	benefit float64
}

// findInsertions returns where another action has a lower Hamiltonian than the iterate's, so that
// Pontryagin's principle fails, in order of decreasing benefit. The costates must be set.
func (o *arcOptimizer) findInsertions(it *arcIterate, minBenefit float64) []insertion {
	m, d := o.model, o.dim
	n := len(it.steps)
	o.batch = resizeBatch(o.batch, len(o.batch), n+1)
	x, u := o.batch[:d], o.batch[d:len(o.batch)-1]
	margins := o.batch[len(o.batch)-1]
	o.weights = resizeBatch(o.weights, d+1, n+1)
	rates := o.weights
	for k := range it.grid {
		x.Set(k, it.grid[k].start[:])
	}
	found := o.insertions[:0]
	for action, control := range m.Actions {
		for k := range it.grid {
			u.Set(k, control)
		}
		o.shooter.dynamics.Evaluate(x, u, rates)
		m.EvaluateAdmissibility(x, u, margins)
		current, deepest := insertion{action: action}, 0.0
		for k := range it.grid {
			step := &it.steps[min(k, n-1)]
			own, discount := &step.startRates, step.discount
			if k == n {
				own, discount = &step.endRates, it.finalDiscount
			}
			decrease := discount * (own[d] - o.costSign*rates[d][k])
			for i := range d {
				decrease += it.costates[k][i] * (own[i] - rates[i][k])
			}
			isBetter := decrease > 0 && margins[k] >= 0 && action != it.grid[min(k, n-1)].action && action != it.grid[max(k, 1)-1].action
			if isBetter {
				current.benefit += decrease * max(it.grid[min(k, n-1)].duration, it.grid[max(k, 1)-1].duration)
				if decrease > deepest {
					current.node, deepest = k, decrease
				}
				if k == 0 {
					deepest = math.Inf(1)
				}
			}
			if !isBetter || k == n {
				// Any benefit at the start counts, since the first control is the policy.
				if current.benefit > minBenefit || current.benefit > 0 && current.node == 0 {
					found = append(found, current)
				}
				current.benefit, deepest = 0, 0
			}
		}
	}
	slices.SortStableFunc(found, func(a, b insertion) int { return cmp.Compare(b.benefit, a.benefit) })
	o.insertions = found
	return found
}

// maxInsertions bounds the arcs that are inserted at once.
const maxInsertions = 3

// insertArcs adds arcs of zero duration to the current grid where its multipliers show a benefit, and reports whether there is any.
func (o *arcOptimizer) insertArcs(minBenefit float64) bool {
	it := o.current
	candidates := o.findInsertions(it, minBenefit)
	if len(candidates) == 0 || len(it.durations)+2*maxInsertions > maxArcs {
		return false
	}
	chosen := candidates[:0]
	for _, c := range candidates {
		if len(chosen) < maxInsertions && !slices.ContainsFunc(chosen, func(other insertion) bool { return other.node == c.node }) {
			chosen = append(chosen, c)
		}
	}
	slices.SortFunc(chosen, func(a, b insertion) int { return b.node - a.node })
	grid := append(o.trial.grid[:0], it.grid...)
	for k := 0; k < grid.stepCount(); k++ { // the empty arcs are marked, and removed once the indices are no longer needed
		if it.durations[it.steps[k].arc] == 0 {
			grid[k].duration = -1
		}
	}
	for _, c := range chosen {
		grid = slices.Insert(grid, c.node, arcStep{start: grid[c.node].start, action: c.action})
	}
	o.trial.grid = slices.DeleteFunc(grid, func(step arcStep) bool { return step.duration < 0 })
	o.current, o.trial = o.trial, o.current
	return o.linearize(o.current)
}

// breakTie returns the action of least norm among those whose Hamiltonian at the start equals that of an optimal one.
// The policy then has no switches where the controls merely tie. The costates must be set.
func (o *arcOptimizer) breakTie(it *arcIterate, optimal int) (chosen int) {
	const tolerance = 1e-5
	m, d, n := o.model, o.dim, len(o.model.Actions)
	o.batch, o.weights = resizeBatch(o.batch, len(o.batch), n), resizeBatch(o.weights, d+1, n)
	x, u, margins, rates := o.batch[:d], o.batch[d:len(o.batch)-1], o.batch[len(o.batch)-1], o.weights
	for action, control := range m.Actions {
		x.Set(action, it.grid[0].start[:])
		u.Set(action, control)
	}
	o.shooter.dynamics.Evaluate(x, u, rates)
	m.EvaluateAdmissibility(x, u, margins)
	chosen = optimal
	for action, control := range m.Actions {
		difference := o.costSign * (rates[d][action] - rates[d][optimal])
		for i := range d {
			difference += it.costates[0][i] * (rates[i][action] - rates[i][optimal])
		}
		if math.Abs(difference)*o.timeScale <= tolerance*o.costScale && margins[action] >= 0 && dot(control, control) < dot(m.Actions[chosen], m.Actions[chosen]) {
			chosen = action
		}
	}
	return chosen
}
