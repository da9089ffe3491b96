package equation

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"bellmesh/sim/formula"
)

// Limits on one displayed formula, past which it is elided.
const (
	maxNodeCount = 500
	maxDepth     = 30
)

// notation converts syntax trees to terms.
type notation struct {
	symbols symbolTable
	// tableNames are the functions that the file defines.
	tableNames []string
	// terms has the notation of the leaves that a sheet adds to the file's formulas.
	terms map[*formula.Syntax]term
	// hasIndicator is set once a condition has been used as a number.
	hasIndicator bool

	nodeCount, depth int
	isInline         bool // quotients take a slash, as in an exponent
}

// formatValue returns the notation of a whole formula that stands for a number.
func (n *notation) formatValue(s *formula.Syntax) atom {
	return n.formatWhole(func() atom {
		if s.Kind == formula.Conditional {
			return n.convertCases(s, false)
		}
		return n.convert(s).toAtom()
	})
}

// formatInline is [notation.formatValue] without stacked fractions.
func (n *notation) formatInline(s *formula.Syntax) atom {
	return n.formatWhole(func() atom { return n.convertInline(s) })
}

// formatCondition returns the notation of a whole formula that stands for a condition.
func (n *notation) formatCondition(s *formula.Syntax) atom {
	return n.formatWhole(func() atom { return n.convertCondition(s).list })
}

// formatWhole gives a conversion its own count of nodes. The conversions between two calls share another.
func (n *notation) formatWhole(convert func() atom) atom {
	n.nodeCount = 0
	defer func() { n.nodeCount = 0 }()
	return convert()
}

func (n *notation) convertInline(s *formula.Syntax) atom {
	wasInline := n.isInline
	n.isInline = true
	defer func() { n.isInline = wasInline }()
	return n.convert(s).toAtom()
}

func (n *notation) isExhausted() bool { return n.nodeCount > maxNodeCount || n.depth > maxDepth }

// convert returns the notation of a formula that stands for a number.
func (n *notation) convert(s *formula.Syntax) term {
	if t, ok := n.terms[s]; ok {
		return t
	}
	n.nodeCount++
	n.depth++
	defer func() { n.depth-- }()
	if n.isExhausted() && s.Operands != nil {
		return newTerm(baseLevel, ellipsis)
	}
	switch s.Kind {
	case formula.Number:
		return convertNumber(s.Value)
	case formula.Name:
		return convertSymbol(n.symbols.byName[s.Text])
	case formula.Pi:
		return newTerm(baseLevel, upright("π"))
	case formula.Call:
		return n.convertCall(s, nil)
	case formula.Power:
		return n.convertPower(s.Operands[0], s.Operands[1])
	case formula.Minus:
		return n.convert(s.Operands[0]).negate()
	case formula.Product:
		return n.convertProduct(s)
	case formula.Sum:
		return n.convertSum(s)
	case formula.Conditional:
		return newTerm(baseLevel, n.convertCases(s, true))
	}
	n.hasIndicator = true
	return newTerm(baseLevel, fence{squareBrackets, n.convertCondition(s).list})
}

func convertSymbol(v symbol) term {
	t := newTerm(baseLevel, v)
	if v.isWord() {
		t.left, t.right = wordEdge, wordEdge
	}
	return t
}

// convertNumber returns all the digits of a number that is not negative.
func convertNumber(value float64) term {
	t := term{level: baseLevel, left: digitEdge, right: digitEdge}
	mantissa, exponentText, _ := strings.Cut(strconv.FormatFloat(value, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(exponentText)
	switch {
	case math.IsInf(value, 0):
		t.list = list{upright("∞")}
	case -4 <= exponent && exponent < max(6, len(mantissa)):
		t.list = list{upright(strconv.FormatFloat(value, 'f', -1, 64))}
	default:
		t.level = factorLevel
		t.list = list{upright("10"), superscript{upright(strings.Replace(strconv.Itoa(exponent), "-", "−", 1))}}
		if mantissa != "1" {
			t.level = productLevel
			t.list = list{upright(mantissa), times, t.list}
		}
	}
	return t
}

func (n *notation) convertSum(s *formula.Syntax) term {
	first := n.convert(s.Operands[0])
	sum := term{list: list{first.list}, level: sumLevel, isNegative: first.isNegative}
	for i, sign := range s.Operators {
		if n.isExhausted() {
			sum.list = append(sum.list, map[string]atom{"+": plus, "-": minus}[sign], ellipsis)
			break
		}
		switch t := n.convert(s.Operands[i+1]); {
		case sign == "-":
			sum.list = append(sum.list, minus, t.enclose(productLevel).list)
		case t.isNegative:
			sum.list = append(sum.list, minus, t.list)
		default:
			sum.list = append(sum.list, plus, t.list)
		}
	}
	return sum
}

// convertProduct puts the factors before a division over those that divide them: a*b/c/d*e is (ab)/(cd) times e.
func (n *notation) convertProduct(s *formula.Syntax) term {
	var finished, denominators []term
	numerators := []term{n.convert(s.Operands[0])}
	finishQuotient := func() {
		finished = append(finished, divide(numerators, denominators, n.isInline))
		numerators, denominators = nil, nil
	}
	for i, sign := range s.Operators {
		isLast := n.isExhausted()
		t := newTerm(baseLevel, ellipsis)
		if !isLast {
			t = n.convert(s.Operands[i+1])
		}
		switch {
		case sign == "%":
			finishQuotient()
			numerators = []term{applyFunction(upright("mod"), multiply(finished).toAtom(), t.toAtom())}
			finished = nil
		case sign == "/":
			denominators = append(denominators, t)
		case denominators != nil:
			finishQuotient()
			fallthrough
		default:
			numerators = append(numerators, t)
		}
		if isLast {
			break
		}
	}
	finishQuotient()
	return multiply(finished)
}

func (n *notation) convertPower(base, exponent *formula.Syntax) term {
	isTrigonometric := base.Kind == formula.Call && slices.Contains([]string{"sin", "cos", "tan", "sinh", "cosh", "tanh"}, base.Text) && !slices.Contains(n.tableNames, base.Text)
	if isTrigonometric && exponent.Kind == formula.Number && exponent.Value == math.Floor(exponent.Value) {
		return n.convertCall(base, n.convertInline(exponent))
	}
	return raise(n.convert(base), n.convertInline(exponent))
}
