package equation

import (
	"bellmesh/sim"
)

// reachabilityComposer writes the sections that replace the objective and the Bellman equation of a reachability problem.
type reachabilityComposer struct {
	*composer
	avoid, target, earlierTime      symbol
	hasAvoid, hasTarget, hasHorizon bool
}

func newReachabilityComposer(c *composer) *reachabilityComposer {
	return &reachabilityComposer{
		composer:    c,
		avoid:       c.symbols.reserveSymbol("g", "G", "A"),
		target:      c.symbols.reserveSymbol("h", "H", "L"),
		earlierTime: c.symbols.reserveSymbol("s", "r", "η"),
		hasAvoid:    c.Avoid.Syntax != nil,
		hasTarget:   c.Target.Syntax != nil,
		hasHorizon:  c.Horizon.Syntax != nil,
	}
}

// addValue writes the return of a run as [sim.Reachability] defines it, and what its sign means.
func (c *reachabilityComposer) addValue() {
	c.addHeading("Reachability", c.ObjectiveLine)
	evaluateAt := func(function, time symbol) atom { return list{function, fence{parentheses, time}} }
	payoff := evaluateAt(c.avoid, c.time)
	meaning := prose(" is positive where the controller can stay out of the set to avoid.")
	switch {
	case c.hasAvoid && c.hasTarget:
		worstSoFar := list{optimum{"max", list{c.earlierTime, upright("≤"), c.time}}, optimumSpace, minus.sign, evaluateAt(c.avoid, c.earlierTime)}
		payoff = newExtremum("max", evaluateAt(c.target, c.time), worstSoFar)
		meaning = " is at most 0 where the controller can reach the target without first entering the set to avoid."
	case c.hasTarget:
		payoff = evaluateAt(c.target, c.time)
		meaning = " is at most 0 where the controller can reach the target."
	}
	value := list{c.newOptimum(0, optimumSpace), optimum{"min", c.formatRunTimes()}, space{0.4, productPenalty}, payoff}
	rows := []row{{left: c.value, relation: equals, right: value, sourceLine: c.ObjectiveLine}}
	if c.hasTarget {
		rows = append(rows, row{left: c.target, relation: equals, right: c.formatValue(c.Target.Syntax), sourceLine: c.Target.Line})
	}
	if c.hasAvoid {
		rows = append(rows, row{left: c.avoid, relation: equals, right: c.formatValue(c.Avoid.Syntax), sourceLine: c.Avoid.Line})
	}
	c.addRows(append(rows, c.horizon.definition...))

	var note list
	if c.hasTarget {
		note = append(note, c.target, prose(" is negative inside the target. "))
	}
	if c.hasAvoid {
		note = append(note, c.avoid, prose(" is negative inside the set to avoid. "))
	}
	c.addText(c.ObjectiveLine, note, c.value, meaning)
	if c.hasEdge(sim.Exit) {
		end := list{prose(", if it ever does.")}
		if c.hasHorizon {
			end = list{prose(", and "), c.describeHorizon(), prose(" at the latest.")}
		}
		c.addText(c.ObjectiveLine, prose("The run ends at the time "), c.endTime, prose(" when the state first leaves its range at an exit"), end)
	}
	c.addOpponentNote()
}

// formatRunTimes returns the condition that the time lies within a run.
func (c *reachabilityComposer) formatRunTimes() atom {
	switch {
	case c.hasEdge(sim.Exit):
		return list{c.time, upright("≤"), c.endTime}
	case c.hasHorizon:
		return list{c.time, upright("≤"), c.formatInline(c.horizon.Syntax)}
	}
	return list{c.time, upright("≥"), upright("0")}
}

// newExtremum returns min{a, b, …} or max{a, b, …}.
func newExtremum(name upright, operands ...atom) atom {
	return list{name, thinSpace, fence{braces, join(operands, comma)}}
}

// addVariationalInequality writes, with F = ∂V/∂t + opt Σ fᵢ ∂V/∂xᵢ, that min{g − V, F} = 0 for a set to avoid g,
// min{h − V, F} = 0 for a target h, and max{−g − V, min{h − V, F}} = 0 for both.
func (c *reachabilityComposer) addVariationalInequality() {
	c.addHeading(c.getEquationName()+" variational inequality", 0)
	// The Hamiltonian has a row of its own, since three levels of braces leave it no room.
	hamiltonian := c.symbols.reserveSymbol("H", "F", "K")
	rate := c.newLeaf(convertSymbol(hamiltonian))
	if c.hasHorizon {
		rate = newSum(c.newPartial(c.time), rate)
	}
	boundaryValue := atom(c.avoid)
	if c.hasTarget {
		boundaryValue = c.target
	}
	inequality := newExtremum("min", list{boundaryValue, minus, c.value}, c.formatValue(rate))
	if c.hasAvoid && c.hasTarget {
		inequality = newExtremum("max", list{minus.sign, c.avoid, minus, c.value}, inequality)
		boundaryValue = newExtremum("max", c.target, list{minus.sign, c.avoid})
	}
	c.addRows([]row{
		{left: upright("0"), relation: equals, right: inequality},
		{left: hamiltonian, relation: equals, right: c.optimize(0, c.formatValue(c.newHamiltonian()))},
	})

	var note list
	if c.hasHorizon || c.hasEdge(sim.Exit) {
		note = list{prose("Where the run ends, "), c.value, boundEquals, boundaryValue, prose(". ")}
	}
	switch {
	case !c.hasHorizon:
		note = append(note, prose("Of the solutions, "), c.value, prose(" is the limit of the values with ever longer horizons."))
	case !c.model.HasFiniteHorizon():
		note = append(note, prose("The value shown is that at "), c.time, boundEquals, upright("0"), prose(", with the whole horizon ahead."))
	}
	c.addText(0, note)
}
