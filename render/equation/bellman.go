package equation

import (
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

// addBellmanEquation writes the equation that the value solves, with its boundary conditions.
func (c *composer) addBellmanEquation() {
	left, right := c.formatBellmanSides()
	title := c.getEquationName() + " equation"
	rows := []row{{right: list{c.formatValue(newSum(left...)), boundEquals, right}}}
	if c.model.HasTrigger(sim.Optional) {
		rows = c.listInequalityRows(left, right)
		if c.model.Map == nil {
			title = "Quasi-variational inequality"
		}
	}
	c.addHeading(title, 0)
	c.addRows(rows)
	c.addRows(c.listInterventionRows())

	note := list{c.formatValue(c.newValueAt(func(axis int) atom { return c.getStateSymbol(axis) }))}
	if c.IsAverage {
		note = append(note, prose(" is the relative value, which is 0 at the first start, and "), c.meanPayoff, prose(" is the optimal mean payoff."))
	} else {
		note = append(note, prose(" is the optimal value of a run that starts there."))
	}
	if endings := slices.DeleteFunc(c.listEndings(), func(e ending) bool { return e.outcome == sim.Stopped }); len(endings) > 0 {
		boundaryValue := atom(upright("0"))
		if hasPayoff(endings) {
			boundaryValue = c.payoff
		}
		note = append(note, prose(" Where the run ends, "), c.value, boundEquals, boundaryValue, prose("."))
	}
	if c.hasEdge(sim.Constrain) || c.Admissible != nil || c.Terminal.Syntax != nil {
		condition := prose(" Only controls that keep the constraints count")
		if c.model.HasOpponent() {
			condition = " Only controls that keep the constraints against every disturbance count"
		}
		note = append(note, condition, prose("; where there are none, "), c.value, prose(" is infinite."))
	}
	c.addText(0, note)
	c.addInterventionNote()
}

// formatBellmanSides returns the summands of the left side, and the right side, of the equation without optional events:
// βV − ∂V/∂t = opt {r + Σ fᵢ ∂V/∂xᵢ + ½ Σ (σσᵀ)ᵢₖ ∂²V/∂xᵢ∂xₖ + Σ λ(MV − V)}, or V = opt E[r + γV(x′)] in discrete time.
// A long-run average adds ρ on the left.
func (c *composer) formatBellmanSides() (left []*formula.Syntax, right atom) {
	value := c.newLeaf(convertSymbol(c.value))
	if c.IsAverage {
		left = append(left, c.newLeaf(convertSymbol(c.meanPayoff)))
	}
	if c.model.Map != nil {
		return append(left, value), c.formatStepValue()
	}
	if c.model.Discount > 0 {
		left = append(left, newProduct(c.discount.Syntax, value))
	}
	if c.model.HasFiniteHorizon() {
		left = append(left, newNegation(c.newPartial(c.time)))
	}
	return left, c.optimize(c.model.IgnoredControls, c.formatValue(c.newHamiltonian()))
}

// listInequalityRows returns 0 = opt {H − left, MV − V, …} over waiting and the optional events, and H = right.
func (c *composer) listInequalityRows(left []*formula.Syntax, right atom) []row {
	hamiltonian := c.symbols.reserveSymbol("H", "F", "K")
	waiting := []*formula.Syntax{c.newLeaf(convertSymbol(hamiltonian))}
	for _, summand := range left {
		waiting = append(waiting, newNegation(summand))
	}
	choices := []atom{c.formatValue(newSum(waiting...))}
	for index, e := range c.Events {
		if e.Trigger == sim.Optional {
			choices = append(choices, c.formatValue(c.newInterventionGain(index)))
		}
	}
	name, _ := c.getOptimumNames()
	return []row{{left: upright("0"), relation: equals, right: newExtremum(name, choices...)}, {left: hamiltonian, relation: equals, right: right}}
}

// newValueAt returns V(…), with an argument for each state.
func (c *composer) newValueAt(formatArgument func(axis int) atom) *formula.Syntax {
	var arguments []atom
	for axis := range c.model.States {
		arguments = append(arguments, formatArgument(axis))
	}
	return c.newLeaf(applyNamedFunction(c.value, arguments...))
}

func (c *composer) getEquationName() string {
	switch {
	case c.model.Map != nil && c.model.HasOpponent():
		return "Bellman–Isaacs"
	case c.model.Map != nil:
		return "Bellman"
	case c.model.HasOpponent():
		return "Hamilton–Jacobi–Isaacs"
	}
	return "Hamilton–Jacobi–Bellman"
}

// newPartial returns the first or second partial derivative of the value.
func (c *composer) newPartial(variables ...symbol) *formula.Syntax {
	const sign = upright("∂")
	square := superscript{upright("2")}
	f := fraction{list{sign, c.value}, prefixSymbol(sign, variables[0])}
	if len(variables) == 2 {
		f.numerator = list{sign, square, c.value}
		if variables[0] == variables[1] {
			f.denominator = list{f.denominator, square}
		} else {
			f.denominator = list{f.denominator, factorSpace, prefixSymbol(sign, variables[1])}
		}
	}
	return c.newLeaf(term{list: list{f}, level: factorLevel, left: differentialEdge})
}

func (c *composer) newHamiltonian() *formula.Syntax {
	var summands []*formula.Syntax
	if !isZero(c.Running) {
		summands = append(summands, c.locate(c.Running))
	}
	for i, state := range c.States {
		if !isZero(state.Rate) {
			summands = append(summands, newProduct(c.locate(state.Rate), c.newPartial(c.getStateSymbol(i))))
		}
	}
	return newSum(slices.Concat(summands, c.listDiffusionTerms(), c.listJumpTerms())...)
}

func (c *composer) listDiffusionTerms() (summands []*formula.Syntax) {
	if c.model.Noise == nil {
		return nil
	}
	half := c.newLeaf(term{list: list{fraction{upright("1"), upright("2")}}, level: factorLevel, left: fractionEdge, right: fractionEdge})
	for i := range c.States {
		for k := i; k < len(c.States); k++ {
			covariance := c.newCovariance(i, k)
			if covariance == nil {
				continue
			}
			var weight *formula.Syntax // an entry off the diagonal stands for its mirror image too
			if i == k {
				weight = half
			}
			summands = append(summands, newProduct(weight, newSquare(c.getNoiseScale()), covariance, c.newPartial(c.getStateSymbol(i), c.getStateSymbol(k))))
		}
	}
	return summands
}

// newCovariance returns the entry of σσᵀ for two states, before any noise scale, or nil if it has no terms.
func (c *composer) newCovariance(i, k int) *formula.Syntax {
	var summands []*formula.Syntax
	for source, entry := range c.States[i].Noise {
		switch {
		case isZero(entry) || !hasNoise(c.States[k], source):
		case i == k && entry.Syntax.Kind == formula.Call && entry.Syntax.Text == "sqrt":
			summands = append(summands, c.locate(problem.Expression{Syntax: entry.Syntax.Operands[0], Line: entry.Line}))
		case i == k:
			summands = append(summands, newSquare(c.locate(entry)))
		default:
			summands = append(summands, newProduct(c.locate(entry), c.locate(c.States[k].Noise[source])))
		}
	}
	if summands == nil {
		return nil
	}
	return newSum(summands...)
}

// newSquare returns base², or base if that is nil or 1.
func newSquare(base *formula.Syntax) *formula.Syntax {
	if base == nil || isOne(base) {
		return base
	}
	return &formula.Syntax{Kind: formula.Power, Operands: []*formula.Syntax{base, formula.NewNumberSyntax(2)}}
}
