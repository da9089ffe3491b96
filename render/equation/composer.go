package equation

import (
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

// Sizes in drawing units.
const (
	fontSize   = 16
	noteSize   = 14 // of symbols among prose
	leftMargin = 10 // of everything but the headings
	rowGap     = 8
	sectionGap = 16
)

// maxRowCount is the most rows of one section that are shown.
const maxRowCount = 100

// composer writes the sections of a sheet.
type composer struct {
	notation
	*problem.Formulation
	problem *problem.Problem
	model   *sim.Model
	sheet   *Sheet
	style   style

	// The quantities that the sheet introduces.
	time, endTime, value, payoff, brownianMotion      symbol
	intensity, intervention, eventPayoff, firingIndex symbol // of events
	meanPayoff                                        symbol
	discount, horizon                                 quantity // the discount is a factor in discrete time, and otherwise a rate
	infinity                                          *formula.Syntax
}

func newComposer(p *problem.Problem, width float64) *composer {
	c := &composer{Formulation: &p.Formulation, problem: p, model: p.Model, sheet: &Sheet{}}
	c.style = style{size: fontSize, maxWidth: width - leftMargin, color: render.ForegroundColor}
	names := slices.Concat(p.Model.StateNames(), p.Model.ControlNames())
	for _, definition := range c.Definitions {
		names = append(names, definition.Name)
	}
	for _, shock := range c.Shocks {
		names = append(names, shock.Name)
	}
	for _, table := range c.Tables {
		c.tableNames = append(c.tableNames, table.Name)
	}
	names = append(names, c.tableNames...)
	for _, parameter := range p.Parameters {
		names = append(names, parameter.Name)
	}
	c.symbols = newSymbolTable(names, p.Model.StateNames())
	c.terms = map[*formula.Syntax]term{}
	if axis := p.Model.TimeAxis(); axis >= 0 {
		c.time = c.symbols.byName[p.Model.States[axis].Name]
	} else {
		c.time = c.symbols.reserveSymbol("t", "s", "ξ")
	}
	c.value = c.symbols.reserveSymbol("V", "J", "U")
	c.payoff = c.symbols.reserveSymbol("Φ", "Ψ", "R")
	c.brownianMotion = c.symbols.reserveSymbol("W", "B", "Z")
	if p.Model.Map != nil {
		c.discount = c.nameQuantity(c.DiscountFactor, "γ", "β", "δ")
	} else {
		c.discount = c.nameQuantity(c.Discount, "β", "ρ", "δ")
	}
	c.horizon = c.nameQuantity(c.Horizon, "T", "H", "Θ")
	c.endTime = c.symbols.reserveSymbol("τ", "T", "ζ")
	c.infinity = c.newLeaf(newTerm(baseLevel, upright("∞")))
	if c.Events != nil {
		c.intensity = c.symbols.reserveSymbol("λ", "ν", "κ")
		c.intervention = c.symbols.reserveSymbol("M", "N", "G")
		c.eventPayoff = c.symbols.reserveSymbol("g", "p", "ψ")
		c.firingIndex = c.symbols.reserveSymbol("i", "j", "n")
	}
	if c.IsAverage {
		c.meanPayoff = c.symbols.reserveSymbol("ρ", "η", "μ")
	}
	return c
}

// quantity is a constant of the objective, which formulas show as a number or a letter.
type quantity struct {
	*formula.Syntax
	definition []row // of a letter that the sheet introduces
}

// nameQuantity returns a constant as it is if that is short, and otherwise as one of some letters.
func (c *composer) nameQuantity(e problem.Expression, letters ...string) quantity {
	if s := e.Syntax; s == nil || s.Kind == formula.Number || s.Kind == formula.Name && !c.symbols.byName[s.Text].isWord() {
		return quantity{Syntax: s}
	}
	letter := c.symbols.reserveSymbol(letters...)
	return quantity{c.newLeaf(convertSymbol(letter)), []row{c.newConstantRow(letter, e)}}
}

// newLeaf returns a syntax tree that is shown as a given term.
func (c *composer) newLeaf(t term) *formula.Syntax {
	leaf := &formula.Syntax{Kind: formula.Name}
	c.terms[leaf] = t
	return leaf
}

// newChain returns the sum or the product of one or more operands.
func newChain(kind formula.SyntaxKind, sign string, operands []*formula.Syntax) *formula.Syntax {
	if len(operands) == 1 {
		return operands[0]
	}
	return &formula.Syntax{Kind: kind, Operands: operands, Operators: slices.Repeat([]string{sign}, len(operands)-1)}
}

func newSum(summands ...*formula.Syntax) *formula.Syntax {
	if len(summands) == 0 {
		return formula.NewNumberSyntax(0)
	}
	return newChain(formula.Sum, "+", summands)
}

// newProduct returns the product of the factors, without those that are nil or 1.
func newProduct(factors ...*formula.Syntax) *formula.Syntax {
	factors = slices.DeleteFunc(factors, func(s *formula.Syntax) bool { return s == nil || isOne(s) })
	if len(factors) == 0 {
		return formula.NewNumberSyntax(1)
	}
	return newChain(formula.Product, "*", factors)
}

func newNegation(s *formula.Syntax) *formula.Syntax {
	return &formula.Syntax{Kind: formula.Minus, Operands: []*formula.Syntax{s}}
}

func isOne(s *formula.Syntax) bool { return s.Kind == formula.Number && s.Value == 1 }

// isZero reports whether an expression is absent, or 0 at the present parameters.
func isZero(e problem.Expression) bool { return e.Syntax == nil || e.IsConstant && e.Value == 0 }

// locate returns the syntax of an expression as a leaf that leads to its line. All the leaves of one formula share
// its limit on nodes.
func (c *composer) locate(e problem.Expression) *formula.Syntax {
	if isOne(e.Syntax) {
		return e.Syntax
	}
	t := c.convert(e.Syntax)
	t.list = list{located{t.list, e.Line}}
	if t.closed != nil {
		t.closed = list{located{t.closed, e.Line}}
	}
	return c.newLeaf(t)
}
