package equation

import (
	"fmt"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// formatNextState returns x′, or t + 1 for the time.
func (c *composer) formatNextState(axis int) atom {
	if axis == c.model.TimeAxis() {
		return list{c.time, plus, upright("1")}
	}
	return list{c.getStateSymbol(axis), upright("′")}
}

// addMap writes x′ = F(x, u, w).
func (c *composer) addMap() {
	var rows []row
	for i, state := range c.States {
		r := row{left: c.formatNextState(i), relation: equals, right: c.getStateSymbol(i), sourceLine: state.Next.Line}
		if state.Next.Syntax != nil {
			r.right = c.formatValue(state.Next.Syntax)
		}
		rows = append(rows, r)
	}
	c.addHeading("Dynamics", rows[0].sourceLine)
	c.addRows(rows)
	c.addText(0, prose("A prime marks the state one step later."))
}

// addShocks writes the distribution of each shock.
func (c *composer) addShocks() {
	if c.Shocks == nil {
		return
	}
	note := "Each is drawn independently in each step, after the controls are chosen."
	hasNormal := false
	var rows []row
	for _, shock := range c.Shocks {
		r := row{left: c.symbols.byName[shock.Name], relation: newRelation(upright("~")), sourceLine: shock.Line}
		switch {
		case shock.Normal != nil:
			hasNormal = true
			r.right = applyFunction(upright("Normal"), c.formatInline(shock.Normal[0].Syntax), c.formatInline(newSquare(shock.Normal[1].Syntax))).list
		case shock.Uniform != nil:
			r.right = applyFunction(upright("Uniform"), c.formatList(shock.Uniform)).list
		default:
			r.relation, r.right, r.remark = memberOf, fence{braces, c.formatList(shock.Values)}, prose("equally likely")
			if shock.Probabilities != nil {
				r.remark = list{prose("with the probabilities "), c.formatList(shock.Probabilities)}
			}
		}
		rows = append(rows, r)
	}
	if hasNormal {
		note += fmt.Sprintf(" A normal one is clipped at %d standard deviations.", sim.MaxDeviations)
	}
	c.addHeading("Shocks", rows[0].sourceLine)
	c.addRows(rows)
	c.addText(0, prose(note))
}

// newSeriesSign returns the sign of a sum over the steps before end.
func (c *composer) newSeriesSign(end *formula.Syntax) atom {
	last := c.formatInline(end)
	switch {
	case end == c.infinity:
	case end.Kind == formula.Number:
		last = c.formatInline(formula.NewNumberSyntax(end.Value - 1))
	default:
		last = list{last, minus, upright("1")}
	}
	return summationSign{list{c.time, boundEquals, upright("0")}, last}
}

// formatStepValue returns opt E[r + γV(x′)].
func (c *composer) formatStepValue() atom {
	var summands []*formula.Syntax
	if !isZero(c.Running) {
		summands = append(summands, c.locate(c.Running))
	}
	var factor *formula.Syntax
	if c.model.Discount > 0 {
		factor = c.discount.Syntax
	}
	total := c.formatValue(newSum(append(summands, newProduct(factor, c.newValueAt(c.formatNextState)))...))
	if c.Shocks == nil {
		return c.optimize(c.model.IgnoredControls, total)
	}
	return list{c.newOptimum(c.model.IgnoredControls, thinSpace), newExpectation(total)}
}
