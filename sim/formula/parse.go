package formula

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"bellmesh/internal/spell"
)

// Scope resolves the names in a formula. They shadow the built-in ones.
type Scope interface {
	// Lookup returns the formula that a name stands for. It may parse into the same graph.
	Lookup(name string) (n Node, ok bool)
	// Names lists the names, for suggestions.
	Names() []string
}

// Parse adds a formula to the graph. From the lowest precedence to the highest, the grammar is
//
//	c ? a : b,  or,  and,  not,  comparisons,  + -,  * / %,  a sign,  ^ or **.
//
// A mistake in the text is an [*Error].
func (g *Graph) Parse(text string, scope Scope) (Node, error) {
	syntax, err := g.ParseSyntax(text, scope)
	if err != nil {
		return 0, err
	}
	return syntax.node, nil
}

// ParseSyntax is [Graph.Parse] for a caller that also needs the formula as it was written.
func (g *Graph) ParseSyntax(text string, scope Scope) (_ *Syntax, err error) {
	tokens, err := tokenize(text)
	if err != nil {
		return nil, err
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *Error:
			err = r
		default:
			panic(r)
		}
	}()
	p := parser{g: g, scope: scope, tokens: tokens}
	syntax := p.parseConditional()
	p.expect("")
	return syntax, nil
}

// parser is a recursive-descent parser, which compiles each construct as it completes its syntax. It reports an
// error by panicking with an [*Error].
type parser struct {
	g      *Graph
	scope  Scope
	tokens []token
	next   int
	depth  int
}

func (t token) fail(format string, args ...any) {
	panic(&Error{t.offset, fmt.Sprintf(format, args...)})
}

// accept consumes the next token if it is this symbol or keyword, in any letter case.
func (p *parser) accept(text string) bool {
	if !strings.EqualFold(p.tokens[p.next].text, text) {
		return false
	}
	p.next++
	return true
}

// expect consumes the symbol that must follow a complete operand; "" is the end of the input.
func (p *parser) expect(text string) {
	switch before, t := p.tokens[p.next-1], p.tokens[p.next]; {
	case p.accept(text):
	case t.kind == tokenName || t.kind == tokenNumber || t.text == "(" || t.text == "√":
		t.fail("an operator is missing between %v and %v; write a product with *", before, t)
	case t.text == "," && before.kind == tokenNumber:
		t.fail(`unexpected "," after %v; write decimals with a point`, before)
	case text == "":
		t.fail("unexpected %v after %v", t, before)
	default:
		t.fail("expected %q before %v", text, t)
	}
}

// parseNested calls parse one nesting level deeper, and enforces [MaxDepth].
func (p *parser) parseNested(parse func() *Syntax) *Syntax {
	p.depth++
	if p.depth > MaxDepth {
		p.tokens[p.next].fail("the formula is nested more than %d levels deep", MaxDepth)
	}
	syntax := parse()
	p.depth--
	return syntax
}

func (p *parser) parseConditional() *Syntax {
	condition := p.parseDisjunction()
	if !p.accept("?") {
		return condition
	}
	ifTrue := p.parseNested(p.parseConditional)
	p.expect(":")
	selector := p.g.toCondition(condition.node)
	ifFalse := p.parseNested(p.parseConditional)
	return newSyntax(Conditional, p.g.apply(opSelect, selector, ifTrue.node, ifFalse.node), condition, ifTrue, ifFalse)
}

type infix struct {
	text string
	op   opcode
}

// parseLeftAssociative parses operands joined by left-associative operators.
func (p *parser) parseLeftAssociative(kind SyntaxKind, parseOperand func() *Syntax, operators ...infix) *Syntax {
	result := parseOperand()
	for isFirst := true; ; isFirst = false {
		i := slices.IndexFunc(operators, func(o infix) bool { return p.accept(o.text) })
		if i < 0 {
			return result
		}
		if isFirst {
			result = newSyntax(kind, result.node, result)
		}
		op := operators[i].op
		operand := parseOperand()
		left, right := result.node, operand.node
		if ops[op].traits&logical != 0 {
			left, right = p.g.toCondition(left), p.g.toCondition(right)
		}
		result.extendChain(operators[i].text, operand, p.g.apply(op, left, right))
	}
}

// extendChain appends an operand to a chain, whose formula becomes node.
func (s *Syntax) extendChain(operator string, operand *Syntax, node Node) {
	s.Operators = append(s.Operators, operator)
	s.Operands = append(s.Operands, operand)
	s.node = node
}

func (p *parser) parseDisjunction() *Syntax {
	return p.parseLeftAssociative(Or, p.parseConjunction, infix{"or", opOr})
}
func (p *parser) parseConjunction() *Syntax {
	return p.parseLeftAssociative(And, p.parseNegation, infix{"and", opAnd})
}
func (p *parser) parseSum() *Syntax {
	return p.parseLeftAssociative(Sum, p.parseProduct, infix{"+", opAdd}, infix{"-", opSub})
}
func (p *parser) parseProduct() *Syntax {
	return p.parseLeftAssociative(Product, p.parseUnary, infix{"*", opMul}, infix{"/", opDiv}, infix{"%", opMod})
}

func (p *parser) parseNegation() *Syntax {
	if _, shadowed := p.scope.Lookup(p.tokens[p.next].text); !shadowed && p.accept("not") {
		operand := p.parseNested(p.parseNegation)
		return newSyntax(Not, p.g.not(operand.node), operand)
	}
	return p.parseComparison()
}

// parseComparison reads a < b < c as a < b and b < c.
func (p *parser) parseComparison() *Syntax {
	left := p.parseSum()
	result := left
	for isFirst := true; ; isFirst = false {
		symbol := p.tokens[p.next].text
		op, ok := comparisons[symbol]
		if !ok {
			return result
		}
		p.next++
		right := p.parseSum()
		a, b := left.node, right.node
		if symbol[0] == '>' {
			a, b = b, a
		}
		comparison := p.g.apply(op, a, b)
		if symbol == "!=" {
			comparison = p.g.not(comparison)
		}
		if isFirst {
			result = newSyntax(Comparison, comparison, left)
		} else {
			comparison = p.g.apply(opAnd, result.node, comparison)
		}
		result.extendChain(symbol, right, comparison)
		left = right
	}
}

var comparisons = map[string]opcode{"<": opLess, ">": opLess, "<=": opLessEq, ">=": opLessEq, "==": opEqual, "!=": opEqual}

func (p *parser) parseUnary() *Syntax {
	switch {
	case p.accept("-"):
		operand := p.parseNested(p.parseUnary)
		return newSyntax(Minus, p.g.apply(opNeg, operand.node), operand)
	case p.accept("+"):
		return p.parseNested(p.parseUnary)
	}
	base := p.parseOperand()
	if p.accept("^") || p.accept("**") {
		exponent := p.parseNested(p.parseUnary)
		return newSyntax(Power, p.g.power(base.node, exponent.node), base, exponent)
	}
	return base
}

func (p *parser) parseOperand() *Syntax {
	t := p.tokens[p.next]
	if len(p.g.nodes) > maxNodes {
		t.fail("the formulas have more than %d distinct numbers and operations in all", maxNodes)
	}
	p.next++
	switch {
	case t.kind == tokenNumber:
		v, err := strconv.ParseFloat(t.text, 64)
		if err != nil {
			t.fail("the number %v is too large", t)
		}
		return &Syntax{Kind: Number, Value: v, node: p.g.Const(v)}
	case t.text == "(":
		inner := p.parseNested(p.parseConditional)
		p.expect(")")
		return inner
	case t.text == "√":
		radicand := p.parseNested(p.parseOperand)
		if p.accept("^") || p.accept("**") {
			t.fail("a power after √ is ambiguous; write √(x^2) or (√x)^2")
		}
		return &Syntax{Kind: Call, Text: "sqrt", Operands: []*Syntax{radicand}, node: p.g.apply(opSqrt, radicand.node)}
	case t.kind != tokenName || CheckName(t.text) != nil:
		t.fail(`expected a number, a name or "(" before %v`, t)
	case p.accept("("):
		return p.parseCall(t)
	}
	if n, ok := p.scope.Lookup(t.text); ok {
		return &Syntax{Kind: Name, Text: t.text, Offset: t.offset, node: n}
	}
	if slices.Contains(p.listCallableNames(), t.text) {
		if p.accept("^") {
			t.fail("%s is a function; write its power as %[1]s(x)^2", t.text)
		}
		t.fail("%s is a function; write %[1]s(…)", t.text)
	}
	if t.text != "pi" && t.text != "π" {
		t.fail("unknown name %v%s", t, p.formatNameHint(t.text))
	}
	return newSyntax(Pi, p.g.Const(math.Pi))
}

// formatNameHint returns the end of the error message about an unknown name.
func (p *parser) formatNameHint(name string) string {
	known := slices.Concat(p.scope.Names(), []string{"pi"})
	// A paper writes a product without a sign. Among Latin letters, that is more likely a misspelling.
	first, size := utf8.DecodeRuneInString(name)
	isKnown := func(factor string) bool { return factor == "π" || slices.Contains(known, factor) }
	if unicode.Is(unicode.Greek, first) && isKnown(name[:size]) && isKnown(name[size:]) {
		return fmt.Sprintf("; write a product with *, as in %c*%s", first, name[size:])
	}
	return cmp.Or(unknownNameHints[name], spell.FormatHint(name, known))
}

// unknownNameHints are hints for unknown names that are not misspellings.
var unknownNameHints = map[string]string{
	"t":  `; the time t exists only with a "horizon" under [objective]`,
	"e":  "; write exp(x) for e^x",
	"ln": "; the natural logarithm is log",
}
