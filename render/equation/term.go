package equation

// precedence says how tightly a term binds, and so where it needs parentheses.
type precedence uint8

const (
	logicLevel precedence = iota // "and" and "or" have the same level, since readers do not agree on their order
	comparisonLevel
	sumLevel
	productLevel
	factorLevel // fractions, powers, roots and calls, which cannot be the base of a power
	baseLevel
)

// edge classifies an end of a term, for the choice between a multiplication dot and a mere gap.
type edge uint8

const (
	plainEdge edge = iota
	digitEdge
	wordEdge
	fractionEdge
	differentialEdge // on the left, the d of dt or a partial derivative
	functionEdge     // on the left, the name of a function
)

// term is the notation of a formula.
type term struct {
	list
	level       precedence
	isNegative  bool // a minus sign precedes list, and applies to its first summand
	left, right edge
	// closed, if set, is the form to use before another factor: sin(x) for sin x.
	closed list
	// enclosed, if set, is the term between the parentheses that make up list.
	enclosed *term
}

// toAtom returns the term with its sign.
func (t term) toAtom() atom {
	if t.isNegative {
		return list{minus.sign, t.list}
	}
	return t.list
}

func newTerm(level precedence, atoms ...atom) term { return term{list: atoms, level: level} }

// enclose returns the term in parentheses if it has a sign or binds less tightly than level.
func (t term) enclose(level precedence) term {
	if t.level >= level && !t.isNegative {
		return t
	}
	return term{list: list{fence{parentheses, t.toAtom()}}, level: baseLevel, enclosed: &t}
}

func (t term) negate() term {
	if t.isNegative && t.enclosed != nil {
		return *t.enclosed
	}
	if t.level < productLevel {
		t = t.enclose(productLevel)
	}
	t.isNegative = !t.isNegative
	return t
}

// divide returns the quotient of two products, of which the second may be empty. A leading sign stays in front.
func divide(numerators, denominators []term, isInline bool) term {
	numerator := multiply(numerators)
	if denominators == nil {
		return numerator
	}
	denominator := multiply(denominators)
	quotient := term{level: factorLevel, left: fractionEdge, right: fractionEdge}
	if numerator.level >= productLevel {
		quotient.isNegative = numerator.isNegative
		numerator.isNegative = false
	}
	if !isInline {
		if numerator.enclosed != nil { // the bar groups it
			numerator.list = list{numerator.enclosed.toAtom()}
		}
		quotient.list = list{fraction{numerator.toAtom(), denominator.toAtom()}}
		return quotient
	}
	numerator = numerator.enclose(productLevel)
	quotient.list = list{numerator.getClosedForm(), slash, denominator.enclose(factorLevel).getClosedForm()}
	quotient.closed = list{fence{parentheses, quotient.list}}
	quotient.level = productLevel
	quotient.left = digitEdge // a dot shows where the numerator begins
	return quotient
}

func (t term) getClosedForm() list {
	if t.closed != nil {
		return t.closed
	}
	return t.list
}

// multiply returns the product of one or more factors. The sign of the first stays in front.
func multiply(factors []term) term {
	product := factors[0]
	for _, factor := range factors[1:] {
		if product.level < productLevel {
			product = product.enclose(productLevel)
		}
		factor = factor.enclose(productLevel)
		before := product.list
		if factor.left != functionEdge || product.right == fractionEdge {
			before = product.getClosedForm()
		}
		separator := chooseSeparator(product.right, factor.left)
		product.list = list{before, separator, factor.list}
		product.enclosed = nil
		product.closed = nil
		if factor.closed != nil {
			product.closed = list{before, separator, factor.closed}
		}
		product.level = productLevel
		product.right = factor.right
	}
	return product
}

// chooseSeparator returns a dot where two factors would otherwise read as one number, one name or a mixed fraction.
func chooseSeparator(before, after edge) atom {
	switch {
	case after == differentialEdge:
		return space{0.2, forcedPenalty / 10}
	case after == digitEdge, before == digitEdge && after == fractionEdge:
		return dot
	case before == wordEdge && after != fractionEdge, after == wordEdge && before != digitEdge && before != fractionEdge:
		return dot
	case after == functionEdge || after == wordEdge || before == wordEdge:
		return space{0.2, productPenalty}
	}
	return factorSpace
}

func raise(base term, exponent atom) term {
	base = base.enclose(baseLevel)
	return term{list: list{base.list, superscript{exponent}}, level: factorLevel, left: base.left, right: base.right}
}
