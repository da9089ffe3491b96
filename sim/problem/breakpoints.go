package problem

import (
	"slices"

	"bellmesh/sim/formula"
)

// analyzeTimeBreakpoints sets [sim.Spec.TimeBreakpoints] and [sim.Spec.IsPiecewiseLinear] from the tables in the dynamics.
// It must follow the payoffs and the noise.
func (r *reader) analyzeTimeBreakpoints() {
	p, axis := r.p, r.p.spec.TimeAxis()
	if axis < 0 || len(r.tables) == 0 || r.isDiscreteTime() {
		return
	}
	g, end := r.graph.Clone(), p.spec.States[axis].Range.Hi
	var formulas []formula.Node
	for _, q := range p.dynamics {
		formulas = append(formulas, q.node)
	}
	breakpoints := g.FindTableBreakpoints(axis, 0, end, 1e-14*end, formulas...)
	if len(breakpoints) == 0 {
		return
	}
	for _, t := range p.terminalPayoffs {
		formulas = append(formulas, t.payoff.node)
	}
	p.spec.TimeBreakpoints = breakpoints
	p.spec.IsPiecewiseLinear = p.spec.Noise == nil && !r.hasCurvature(g, formulas)
}

// hasCurvature reports whether the formulas may have a second derivative by the continuous states and controls, the time aside.
func (r *reader) hasCurvature(g *formula.Graph, formulas []formula.Node) bool {
	spec := &r.p.spec
	inputs, _ := spec.ListAxes()
	inputs = slices.DeleteFunc(inputs, func(i int) bool { return i == spec.TimeAxis() })
	for i, c := range spec.Controls {
		if c.Range != nil {
			inputs = append(inputs, r.stateCount+i)
		}
	}
	for k, first := range inputs {
		slopes := g.Differentiate(g.Input(first), formulas...)
		for _, second := range inputs[:k+1] {
			if slices.ContainsFunc(g.Differentiate(g.Input(second), slopes...), func(n formula.Node) bool { return !g.IsZero(n) }) {
				return true
			}
		}
	}
	return false
}
