package problem

import (
	"fmt"
	"slices"
	"sync"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// readRegions reads the tables [[kind]].
func (r *reader) readRegions(kind string, outcome sim.Outcome) {
	for _, e := range r.top.keys[kind].asTables() {
		if len(r.p.spec.Regions) == maxRegions {
			fail(e.line, "a problem has at most %d goals and obstacles", maxRegions)
		}
		s := e.asSection("[["+kind+"]]", "when", "value", "name")
		name := s.keys["name"].asString()
		title := "the " + kind
		if name != "" {
			title += fmt.Sprintf(" %q", truncate(name))
		}
		when := r.parseStateFormula(s.require("when", "a condition on the state"), "condition of "+title)
		payoff := r.parseStateFormula(s.require("value", "the payoff on entering it"), "value of "+title)
		exactMargin := r.graph.Margin(when.node)
		margin := exactMargin
		if outcome == sim.Goal {
			margin = r.relaxEqualities(margin)
		}
		r.regions[outcome] = append(r.regions[outcome], RegionFormulation{name, s.keys["when"].asExpression(), s.keys["value"].asExpression(), margin != exactMargin})
		set := r.compileMarginSet(margin, when.line)
		r.p.smooth.regions = append(r.p.smooth.regions, regionSource{margin, payoff.node})
		r.p.spec.Regions = append(r.p.spec.Regions, sim.Region{Name: name, Outcome: outcome, Shape: set, Payoff: r.graph.CompileFunction(payoff.node).At})
		r.p.terminalPayoffs = append(r.p.terminalPayoffs, terminalPayoff{payoff, set})
	}
}

// compileMarginSet returns the set of states where margin is at least 0.
func (r *reader) compileMarginSet(margin formula.Node, line int) marginSet {
	lo, hi := r.p.spec.GetInputRanges()
	set := marginSet{
		node: margin, margin: r.graph.CompileFunction(margin),
		getThickness: sync.OnceValue(func() []float64 { return r.p.measureThickness(margin) }),
		getParts:     sync.OnceValue(func() []sim.ShapePart { return r.p.splitMarginSet(margin) }),
		isConcave:    r.graph.ProveCurvature(margin, (1<<r.stateCount-1)&^r.discreteMask, lo, hi).Has(formula.Concave),
	}
	r.regionOperationCount += set.margin.OperationCount()
	if r.regionOperationCount > maxRegionOperations {
		fail(line, "the conditions of the goals and obstacles take more than %d operations in all", maxRegionOperations)
	}
	return set
}

// checkObjective validates the keys of [objective], and returns its section.
func (r *reader) checkObjective() section {
	if r.top.keys["objective"] == nil && r.top.keys["reachability"] == nil {
		fail(1, "the file needs an [objective], or [reachability]")
	}
	s := r.top.keys["objective"].asSection("[objective]", "sense", "discount", "discount_factor", "average", "running", "exit", "horizon", "final", "terminal")
	checkAverageKeys(s)
	if final := s.keys["final"]; final != nil && s.keys["horizon"] == nil {
		fail(final.line, `"final" is the payoff at the horizon, so [objective] needs "horizon", the time at which runs end`)
	}
	if terminal := s.keys["terminal"]; terminal != nil && s.keys["horizon"] == nil {
		fail(terminal.line, `"terminal" must hold at the horizon, so [objective] needs "horizon"; for a free end time, use a [[goal]]`)
	}
	return s
}

// readObjective must follow readStates, as it compiles the rates together with the running payoff.
func (r *reader) readObjective(s section) {
	p := r.p
	if s.require("sense", `either "maximize" or "minimize"`).asKeyword("maximize", "minimize") == "minimize" {
		p.spec.Sense = sim.Minimize
	}
	p.spec.Discount = r.readDiscount(s)
	for _, state := range p.spec.States {
		if slices.Contains(state.Edges[:], sim.Exit) {
			s.require("exit", "the payoff when "+state.Name+` leaves its range; or give it another edge, such as "constrain"`)
		}
	}
	r.readPayoffs(s)
}

// readPayoffs compiles the payoffs of a section, of which absent ones are 0, and the rates.
func (r *reader) readPayoffs(s section) {
	p := r.p
	exit := r.parseStateFormula(s.keys["exit"], "exit payoff")
	final := r.parseStateFormula(s.keys["final"], "final payoff")
	r.readTerminal(s.keys["terminal"])
	p.smooth.exit, p.smooth.final = exit.node, final.node
	p.exit = r.graph.CompileFunction(exit.node)
	p.final = r.graph.CompileFunction(final.node)
	p.terminalPayoffs = append(p.terminalPayoffs, terminalPayoff{payoff: exit}, terminalPayoff{payoff: final})

	p.dynamics = append(p.dynamics, r.requireFinite(r.parseRandomFormula(s.keys["running"], "running payoff")))
	var roots []formula.Node
	for _, q := range p.dynamics {
		roots = append(roots, q.node)
	}
	r.dynamicsInputs = r.combineInputMasks(roots)
	if r.isDiscreteTime() {
		r.compileMap(roots)
	} else {
		p.rates = r.graph.CompileProgram(roots...)
	}
}
