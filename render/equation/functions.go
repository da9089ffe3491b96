package equation

import (
	"cmp"
	"slices"

	"bellmesh/sim/formula"
)

// functionNames has the usual names of the functions that formulas spell otherwise.
var functionNames = map[string]string{"asin": "arcsin", "acos": "arccos", "atan": "arctan", "log": "ln", "sign": "sgn"}

// convertCall returns the notation of a call. An exponent, unless nil, goes on the function's name, as in sin² x.
func (n *notation) convertCall(s *formula.Syntax, exponent atom) term {
	argument := s.Operands[0]
	if slices.Contains(n.tableNames, s.Text) {
		return applyNamedFunction(n.symbols.byName[s.Text], n.convert(argument).toAtom())
	}
	switch s.Text {
	case "sqrt":
		return newTerm(factorLevel, radical{n.convert(argument).toAtom()})
	case "abs":
		return newTerm(baseLevel, fence{bars, n.convert(argument).toAtom()})
	case "floor":
		return newTerm(baseLevel, fence{floorBrackets, n.convert(argument).toAtom()})
	case "hypot":
		squares := n.convertEach(s.Operands, func(side *formula.Syntax) atom { return n.convertPower(side, formula.NewNumberSyntax(2)).list })
		return newTerm(factorLevel, radical{join(squares, plus)})
	case "exp":
		if budget := maxExponentNodeCount; fitsInExponent(argument, &budget) && !n.isInline && n.symbols.useCounts[symbol{base: "e"}] == 0 {
			return raise(newTerm(baseLevel, upright("e")), n.convertInline(argument))
		}
	}
	name := list{upright(cmp.Or(functionNames[s.Text], s.Text))}
	if exponent != nil {
		name = append(name, superscript{exponent})
	}
	if len(s.Operands) > 1 {
		return applyFunction(name, n.convertEach(s.Operands, func(operand *formula.Syntax) atom { return n.convert(operand).toAtom() })...)
	}
	t := n.convert(argument)
	call := applyFunction(name, t.toAtom())
	if argument.Operands == nil && t.level == baseLevel && t.left != wordEdge && len(t.list) == 1 {
		call.closed = call.list
		call.list = list{name, thinSpace, t.list}
	}
	return call
}

func applyFunction(name atom, arguments ...atom) term {
	call := term{list: list{name, fence{parentheses, join(arguments, comma)}}, level: baseLevel, left: functionEdge}
	if len(arguments) == 1 { // ln(x)² could be read as ln(x²)
		call.level = factorLevel
	}
	return call
}

// applyNamedFunction returns the call of a table or of the value function, whose name is a symbol.
func applyNamedFunction(name symbol, arguments ...atom) term {
	call := applyFunction(name, arguments...)
	call.left = convertSymbol(name).left
	return call
}

// convertEach converts operands until the formula's limits are reached, and elides the rest.
func (n *notation) convertEach(operands []*formula.Syntax, convert func(*formula.Syntax) atom) (atoms []atom) {
	for _, operand := range operands {
		if atoms != nil && n.isExhausted() {
			return append(atoms, ellipsis)
		}
		atoms = append(atoms, convert(operand))
	}
	return atoms
}

// maxExponentNodeCount is the size of the largest argument of exp that is legible as an exponent.
const maxExponentNodeCount = 9

// fitsInExponent reports whether a formula is plain arithmetic with at most budget nodes, which it counts down.
func fitsInExponent(s *formula.Syntax, budget *int) bool {
	*budget--
	isTall := s.Kind == formula.Conditional || s.Kind == formula.Call && s.Text != "abs"
	return *budget >= 0 && !isTall && !slices.ContainsFunc(s.Operands, func(operand *formula.Syntax) bool { return !fitsInExponent(operand, budget) })
}

// convertCases returns a conditional, with a row for each further conditional in its last branch.
func (n *notation) convertCases(s *formula.Syntax, isClosed bool) cases {
	c := cases{isClosed: isClosed}
	keyword := "if"
	for ; s.Kind == formula.Conditional && !n.isExhausted(); s = s.Operands[2] {
		condition := list{upright(keyword), space{0.3, forcedPenalty}, n.convertCondition(s.Operands[0]).list}
		c.rows = append(c.rows, caseRow{n.convert(s.Operands[1]).toAtom(), condition})
		keyword = "else if"
	}
	c.rows = append(c.rows, caseRow{n.convert(s).toAtom(), upright("otherwise")})
	return c
}

var relationSigns = map[string]upright{"<": "<", "<=": "≤", ">": ">", ">=": "≥", "==": "=", "!=": "≠"}

// convertCondition returns the notation of a formula that stands for a condition. A number holds unless it is 0.
func (n *notation) convertCondition(s *formula.Syntax) term {
	if !slices.Contains([]formula.SyntaxKind{formula.Comparison, formula.Not, formula.And, formula.Or}, s.Kind) {
		return newTerm(comparisonLevel, n.convert(s).toAtom(), newRelation(upright("≠")), upright("0"))
	}
	n.nodeCount++
	n.depth++
	defer func() { n.depth-- }()
	switch {
	case n.isExhausted():
		return newTerm(baseLevel, ellipsis)
	case s.Kind == formula.Not:
		return newTerm(comparisonLevel, upright("not"), thinSpace, fence{parentheses, n.convertCondition(s.Operands[0]).list})
	case s.Kind == formula.Comparison:
		sides := n.convertEach(s.Operands, func(side *formula.Syntax) atom { return n.convert(side).toAtom() })
		chain := newTerm(comparisonLevel, sides[0])
		for i, side := range sides[1:] {
			chain.list = append(chain.list, operator{relationSigns[s.Operators[i]], space{0.28, comparisonPenalty}}, side)
		}
		return chain
	}
	parts := n.convertEach(s.Operands, func(part *formula.Syntax) atom {
		if part.Kind == s.Kind {
			return n.convertCondition(part).list
		}
		return n.convertCondition(part).enclose(comparisonLevel).list
	})
	return newTerm(logicLevel, join(parts, operator{upright(s.Operators[0]), space{0.5, logicPenalty}}))
}
