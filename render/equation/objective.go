package equation

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

// ending is a way in which a run ends with a payoff.
type ending struct {
	payoff   problem.Expression // absent for 0
	outcome  sim.Outcome
	location atom // such as "in the goal “jetty”"
}

// listEndings returns the endings in their order of precedence.
func (c *composer) listEndings() (endings []ending) {
	for _, e := range c.Events {
		if e.Stops {
			endings = append(endings, ending{e.Value, sim.Stopped, prose("at the event “" + e.Name + "”")})
		}
	}
	for i, r := range c.Obstacles {
		endings = append(endings, ending{r.Value, sim.Obstacle, prose("in " + describeRegion("obstacle", c.Obstacles, i))})
	}
	for i, r := range c.Goals {
		endings = append(endings, ending{r.Value, sim.Goal, prose("in " + describeRegion("goal", c.Goals, i))})
	}
	if c.hasEdge(sim.Exit) {
		endings = append(endings, ending{c.Exit, sim.Exited, prose("at an exit")})
	}
	if c.model.HasFiniteHorizon() {
		endings = append(endings, ending{c.Final, sim.Horizon, c.describeHorizon()})
	}
	return endings
}

func hasPayoff(endings []ending) bool {
	return slices.ContainsFunc(endings, func(e ending) bool { return !isZero(e.payoff) })
}

// describeHorizon returns "at t = T".
func (c *composer) describeHorizon() atom {
	return list{prose("at "), c.time, boundEquals, c.formatValue(c.horizon.Syntax)}
}

// describeRegion returns the name of a goal or an obstacle, for use in a sentence.
func describeRegion(kind string, regions []problem.RegionFormulation, index int) string {
	switch {
	case regions[index].Name != "":
		return fmt.Sprintf("the %s “%s”", kind, regions[index].Name)
	case len(regions) == 1:
		return "the " + kind
	}
	return fmt.Sprintf("%s %d", kind, index+1)
}

func (c *composer) addObjective() {
	c.addHeading("Objective", c.ObjectiveLine)
	endings := c.listEndings()
	if summary := c.summarizeObjective(endings); summary != "" {
		c.addText(c.ObjectiveLine, prose(summary))
	}

	hasFixedEnd := len(endings) == 1 && c.model.HasFiniteHorizon()
	end := c.newLeaf(convertSymbol(c.endTime))
	switch {
	case c.IsAverage:
		end = c.newLeaf(convertSymbol(c.symbols.reserveSymbol("T", "L", "Θ")))
	case endings == nil:
		end = c.infinity
	case hasFixedEnd:
		end = c.horizon.Syntax
	}
	var summands []*formula.Syntax
	if !isZero(c.Running) {
		summands = append(summands, c.newIntegral(end, endings != nil))
	}
	if c.hasEventPayoffs() {
		summands = append(summands, c.newEventSum())
	}
	var rows []row
	if hasPayoff(endings) {
		summands = append(summands, newProduct(c.newDiscountFactor(end), c.newLeaf(convertSymbol(c.payoff))))
		rows = append(rows, c.newPayoffRow(endings))
	}
	total := c.formatValue(newSum(summands...))
	if c.model.IsStochastic() {
		total = newExpectation(total)
	} else if c.IsAverage {
		total = fence{squareBrackets, total}
	}
	if c.IsAverage {
		duration := c.formatValue(end)
		total = list{optimum{"lim", list{duration, upright("→"), upright("∞")}}, optimumSpace, fraction{upright("1"), duration}, thinSpace, total}
	}
	c.addRows([]row{{right: list{c.newOptimum(0, space{0.4, productPenalty}, c.listEventTimes()...), total}, sourceLine: c.ObjectiveLine}})

	if c.model.Discount > 0 {
		rows = append(rows, c.discount.definition...)
	}
	c.addRows(append(rows, c.horizon.definition...))
	if endings != nil && !hasFixedEnd {
		c.addEndTimeNote(endings)
	}
	c.addFiringNote()
	c.addOpponentNote()
}

func newExpectation(a atom) atom { return list{upright("E"), thinSpace, fence{squareBrackets, a}} }

// newDiscountFactor returns e^(−β·time), γ^time in discrete time, or nil without a discount.
func (c *composer) newDiscountFactor(time *formula.Syntax) *formula.Syntax {
	if c.model.Discount == 0 {
		return nil
	}
	if c.model.Map != nil {
		return c.locate(problem.Expression{Syntax: &formula.Syntax{Kind: formula.Power, Operands: []*formula.Syntax{c.discount.Syntax, time}}, Line: c.DiscountFactor.Line})
	}
	exponent := newNegation(newProduct(c.discount.Syntax, time))
	return c.locate(problem.Expression{Syntax: &formula.Syntax{Kind: formula.Call, Text: "exp", Operands: []*formula.Syntax{exponent}}, Line: c.Discount.Line})
}

// newIntegral returns the integral of the discounted running payoff up to end, or its sum in discrete time. That of 1 is the end itself.
func (c *composer) newIntegral(end *formula.Syntax, canEnd bool) *formula.Syntax {
	if c.model.Discount == 0 && isOne(c.Running.Syntax) && canEnd {
		return end
	}
	discountFactor := c.newDiscountFactor(c.newLeaf(convertSymbol(c.time)))
	running := c.locate(c.Running)
	t := c.terms[running]
	isNegative := t.isNegative && t.level >= productLevel
	if isNegative { // the sign goes before the integral
		t.isNegative = false
		running = c.newLeaf(t)
	}
	sign, integrand := atom(integralSign{upright("0"), c.formatInline(end)}), newProduct(discountFactor, running, c.newDifferential(c.time))
	if c.model.Map != nil {
		sign, integrand = c.newSeriesSign(end), newProduct(discountFactor, running)
		if integrand == running && t.level < productLevel {
			integrand = c.newLeaf(t.enclose(productLevel))
		}
	}
	integral := newTerm(productLevel, sign, space{0.1, forcedPenalty}, c.formatValue(integrand))
	integral.isNegative = isNegative
	return c.newLeaf(integral)
}

// newDifferential returns the factor dv.
func (c *composer) newDifferential(v symbol) *formula.Syntax {
	t := newTerm(factorLevel, upright("d"), v)
	t.left = differentialEdge
	return c.newLeaf(t)
}

// newPayoffRow defines the payoff at the end of a run.
func (c *composer) newPayoffRow(endings []ending) row {
	r := row{left: c.payoff, relation: equals, sourceLine: c.ObjectiveLine}
	if len(endings) == 1 {
		r.right = c.formatValue(endings[0].payoff.Syntax)
		r.remark = endings[0].location
		r.sourceLine = endings[0].payoff.Line
		return r
	}
	var table cases
	for _, e := range mergeEndings(endings) {
		value := atom(upright("0"))
		if e.payoff.Syntax != nil {
			value = c.formatValue(e.payoff.Syntax)
		}
		table.rows = append(table.rows, caseRow{located{value, e.payoff.Line}, located{e.location, e.payoff.Line}})
	}
	r.right = table
	return r
}

// mergeEndings replaces the goals, the obstacles, and the events that stop, each by one ending if they all pay the same constant.
func mergeEndings(endings []ending) (merged []ending) {
	for len(endings) > 0 {
		first := endings[0]
		count := 1
		for count < len(endings) && endings[count].outcome == first.outcome {
			count++
		}
		group := endings[:count]
		endings = endings[count:]
		if count > 1 && !slices.ContainsFunc(group, func(e ending) bool { return !e.payoff.IsConstant || e.payoff.Value != first.payoff.Value }) {
			first.location = prose(map[sim.Outcome]string{sim.Goal: "in a goal", sim.Obstacle: "in an obstacle", sim.Stopped: "at an event that ends the run"}[first.outcome])
			group = []ending{first}
		}
		merged = append(merged, group...)
	}
	return merged
}

// addEndTimeNote defines the time at which a run ends.
func (c *composer) addEndTimeNote(endings []ending) {
	var events []string
	for _, event := range []struct {
		outcome sim.Outcome
		text    string
	}{{sim.Goal, "enters a goal"}, {sim.Obstacle, "hits an obstacle"}, {sim.Exited, "leaves its range at an exit"}} {
		if slices.ContainsFunc(endings, func(e ending) bool { return e.outcome == event.outcome }) {
			events = append(events, event.text)
		}
	}
	var clauses []string
	if last := len(events) - 1; last > 0 {
		clauses = append(clauses, "the state first "+strings.Join(events[:last], ", ")+" or "+events[last])
	} else if last == 0 {
		clauses = append(clauses, "the state first "+events[0])
	}
	if endings[0].outcome == sim.Stopped {
		clauses = append(clauses, "an event ends it")
	}
	note := list{prose("The run ends at the time "), c.endTime, prose(" when " + strings.Join(clauses, ", or "))}
	switch {
	case c.model.HasFiniteHorizon():
		note = append(note, prose(", and "), c.describeHorizon(), prose(" at the latest."))
	case c.model.MustTerminate():
		note = append(note, prose(". Only runs that end count."))
	default:
		note = append(note, prose(", if it ever does."))
	}
	c.addText(c.ObjectiveLine, note)
}

// summarizeObjective names the objective if it is minimum time, and otherwise returns "".
func (c *composer) summarizeObjective(endings []ending) string {
	if !isZero(c.Running) && !c.Running.IsConstant || c.model.HasFiniteHorizon() || c.hasEventPayoffs() {
		return ""
	}
	// The target is the goals, or without any the exits. All of it must pay the same, and no other ending more.
	target := sim.Exited
	destination := "an exit"
	if c.Goals != nil {
		target = sim.Goal
		destination = "a goal"
	}
	sign := c.model.Sense.Sign()
	var targetRewards, otherRewards []float64
	for _, e := range endings {
		switch {
		case !e.payoff.IsConstant:
			return ""
		case e.outcome == target:
			targetRewards = append(targetRewards, sign*e.payoff.Value)
		default:
			otherRewards = append(otherRewards, sign*e.payoff.Value)
		}
	}
	if len(slices.Compact(targetRewards)) != 1 {
		return ""
	}
	reward := targetRewards[0]
	bestOtherReward := slices.Max(append(otherRewards, math.Inf(-1)))
	isTimeCharged := c.model.Discount == 0 && sign*c.Running.Value < 0 && bestOtherReward < reward
	// Without noise, e^(−βτ) is greatest where τ is least.
	isRewardDiscounted := c.model.Discount > 0 && isZero(c.Running) && !c.model.IsStochastic() && reward > 0 && bestOtherReward <= 0
	summary := "Minimum time to " + destination
	if c.model.IsStochastic() {
		summary = "Minimum expected time to " + destination
	}
	switch {
	case isRewardDiscounted:
		return summary + ", posed as a discounted payoff."
	case isTimeCharged && otherRewards != nil:
		return summary + ", with a penalty for ending elsewhere."
	case isTimeCharged:
		return summary + "."
	}
	return ""
}
