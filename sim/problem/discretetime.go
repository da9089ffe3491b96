package problem

import (
	"math"
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// isDiscreteTime reports whether a state has "next". The states must have been declared.
func (r *reader) isDiscreteTime() bool { return r.firstNext != nil }

// readNext compiles the value of state i after a step. A discrete state without "next" keeps its value.
func (r *reader) readNext(s section, i int) sourceFormula {
	name := r.variables[i]
	if e := s.keys["rate"]; e != nil {
		fail(e.line, `%s has "rate", but line %d has "next"; give every state "rate" for continuous time, or "next" for discrete time`, name, r.firstNext.line)
	}
	if e := s.keys["noise"]; e != nil {
		fail(e.line, `"noise" needs continuous time, but line %d has "next"; in discrete time, use a [[shock]] in "next"`, r.firstNext.line)
	}
	if isDiscreteState(s) && s.keys["next"] == nil {
		return sourceFormula{r.graph.Input(i), "next of " + name, name, s.line}
	}
	e := s.require("next", "its value after a step")
	q := r.requireFinite(r.parseRandomFormula(e, "next of "+name))
	r.checkDiscreteTarget(i, q.node, e)
	return q
}

// readDiscount returns the discount rate, which in discrete time is that of "discount_factor" over one step.
func (r *reader) readDiscount(objective section) float64 {
	rateEntry, factorEntry := objective.keys["discount"], objective.keys["discount_factor"]
	switch {
	case rateEntry != nil && r.isDiscreteTime():
		fail(rateEntry.line, `"discount" is a rate in continuous time, but line %d has "next"; write the factor per step, such as discount_factor = 0.95`, r.firstNext.line)
	case factorEntry != nil && !r.isDiscreteTime():
		fail(factorEntry.line, `"discount_factor" needs discrete time, in which states have "next"; for a factor γ per unit time, write discount = "-log(γ)"`)
	case factorEntry != nil:
		factor := r.parseNumber(factorEntry, "discount_factor")
		if factor <= 0 || factor > 1 {
			fail(factorEntry.line, "discount_factor must be above 0 and at most 1, not %v", factor)
		}
		return math.Abs(math.Log(factor))
	}
	rate := r.parseNumber(rateEntry, "discount")
	if rate < 0 {
		fail(rateEntry.line, "discount must be a rate of at least 0, not %v; for a factor γ per unit time, write -log(γ)", rate)
	}
	return rate
}

// compileMap sets the map of discrete time from roots: the next states, then the running payoff. It replaces the
// problem's dynamics by those of [sim.Map.EvaluateChange], so that their analyses need no notion of shocks.
func (r *reader) compileMap(roots []formula.Node) {
	g, p := r.graph, r.p
	p.mapRoots = roots
	program := g.CompileProgram(roots...)
	controlCount := len(p.spec.Controls)
	p.spec.Map = &sim.Map{Shocks: r.shocks, Next: func(x, u, w, next sim.Batch, running []float64) {
		var inputs [2*maxControls + 2 + sim.MaxShocks][]float64
		copy(inputs[:], u)
		copy(inputs[controlCount+1:], w) // see getShockInput
		program.Run(x, inputs[:], next, running)
	}}
	typical := map[formula.Node]float64{}
	for j, shock := range r.shocks {
		value := shock.Center
		if shock.Distribution == sim.Categorical {
			value = shock.Values[slices.Index(shock.Probabilities, slices.Max(shock.Probabilities))]
		}
		typical[g.Input(r.getShockInput(j))] = value
	}
	for i, root := range roots {
		p.dynamics[i].node = g.Bind(root, typical)
		if i < r.stateCount {
			p.dynamics[i].node = g.Sub(p.dynamics[i].node, g.Input(i))
		}
	}
}
