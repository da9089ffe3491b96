package equation

import (
	"math"
	"strconv"

	"bellmesh/render"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

// overrideColor marks the value of a parameter that differs from the file's.
var overrideColor = render.RunColor(1)

func (c *composer) addParameters() {
	if c.problem.Parameters == nil {
		return
	}
	var rows []row
	for i, parameter := range c.problem.Parameters {
		var written problem.Expression
		if i < len(c.Parameters) { // and otherwise the implicit noise scale
			written = c.Parameters[i].Expression
		}
		written.Value = parameter.Value
		r := c.newConstantRow(c.symbols.byName[parameter.Name], written)
		if _, isOverridden := c.problem.Overrides[parameter.Name]; isOverridden {
			r.right = colored{r.right, overrideColor}
		}
		rows = append(rows, r)
	}
	c.addHeading("Parameters", rows[0].sourceLine)
	c.addGrid(rows)
	if len(c.problem.Parameters) > len(c.Parameters) {
		c.addText(0, c.symbols.byName[problem.NoiseScale], prose(" multiplies every noise term."))
	}
	if len(c.problem.Overrides) > 0 {
		c.addText(0, prose("Values in blue are set outside the file."))
	}
}

// significantDigitCount is the precision of the values that the file does not spell out.
const significantDigitCount = 6

// newConstantRow states a constant's formula, if it has one, and its value.
func (c *composer) newConstantRow(name symbol, e problem.Expression) row {
	r := row{left: name, relation: equals, sourceLine: e.Line}
	if s := e.Syntax; s != nil && (s.Kind == formula.Number || s.Kind == formula.Minus && s.Operands[0].Kind == formula.Number) {
		r.right = c.formatValue(s)
		return r
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(e.Value, 'g', significantDigitCount, 64), 64)
	if math.Abs(rounded-e.Value) > 1e-14*math.Abs(e.Value) { // more than the error of binary arithmetic
		r.relation = newRelation(upright("≈"))
	}
	r.right = c.formatValue(formula.NewNumberSyntax(rounded))
	if e.Syntax != nil {
		r.right = list{c.formatValue(e.Syntax), r.relation, r.right}
		r.relation = equals
	}
	return r
}
