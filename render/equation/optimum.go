package equation

import "bellmesh/sim"

// optimumSpace separates nested optima.
var optimumSpace = space{0.3, forcedPenalty}

// getOptimumNames returns "min" and "max", with the controller's first.
func (c *composer) getOptimumNames() (own, opposing upright) {
	if c.model.Sense == sim.Minimize {
		return "min", "max"
	}
	return "max", "min"
}

// newOptimum returns min or max over the controls and any further decisions, then the opposite over any disturbances,
// then a gap. It leaves out the inputs with a bit in ignored, and is empty if nothing is left to choose.
func (c *composer) newOptimum(ignored uint64, gap space, decisions ...atom) list {
	controls, disturbances := c.listInputSymbols(ignored)
	own, opposing := c.getOptimumNames()
	var optima []atom
	if controls = append(controls, decisions...); controls != nil {
		optima = append(optima, optimum{own, join(controls, comma)})
	}
	if disturbances != nil {
		optima = append(optima, optimum{opposing, join(disturbances, comma)})
	}
	if optima == nil {
		return nil
	}
	return list{join(optima, optimumSpace), gap}
}

// optimize returns opt {operand} over the inputs without a bit in ignored, or the operand if there are none.
func (c *composer) optimize(ignored uint64, operand atom) atom {
	if optima := c.newOptimum(ignored, thinSpace); optima != nil {
		return list{optima, fence{braces, operand}}
	}
	return operand
}

// listInputSymbols returns the file's controls and disturbances without a bit in ignored.
func (c *composer) listInputSymbols(ignored uint64) (controls, disturbances []atom) {
	for i, control := range c.model.Controls {
		switch {
		case control.IsEvent || ignored>>i&1 != 0:
		case i < c.model.OwnControlCount():
			controls = append(controls, c.symbols.byName[control.Name])
		default:
			disturbances = append(disturbances, c.symbols.byName[control.Name])
		}
	}
	return controls, disturbances
}

// addOpponentNote states what each player of a game knows.
func (c *composer) addOpponentNote() {
	if !c.model.HasOpponent() {
		return
	}
	controls, disturbances := c.listInputSymbols(0)
	when := prose("At each instant")
	if c.model.Map != nil {
		when = "In each step"
	}
	note := list{when, prose(" the opponent sees the state and chooses ")}
	if controls != nil {
		note = list{when, prose(" the controller sees the state and chooses "), join(controls, comma), prose("; the opponent sees both and chooses ")}
	}
	c.addText(c.ObjectiveLine, note, join(disturbances, comma), prose("."))
}
