package formula

import "math"

// SyntaxKind is the construct that a [Syntax] stands for.
type SyntaxKind uint8

// The kinds of syntax. The chains have two or more operands, and group to the left.
const (
	Number      SyntaxKind = iota // Value, which is not negative
	Name                          // Text, a name of the scope
	Pi                            // the constant
	Call                          // the function Text of the operands
	Power                         // base, exponent
	Minus                         // the negative of one operand
	Product                       // a chain of * / %
	Sum                           // a chain of + -
	Comparison                    // a chain of < <= > >= == !=, all of which must hold
	Not                           // one operand
	And                           // a chain
	Or                            // a chain
	Conditional                   // condition, value if it holds, value otherwise
)

// Syntax is a formula as it was written, without its parentheses and plus signs, and before any simplification.
// Its depth is at most a small multiple of [MaxDepth].
type Syntax struct {
	Kind     SyntaxKind
	Text     string
	Value    float64
	Operands []*Syntax
	// Operators has the ASCII operator between each two operands of a chain.
	Operators []string
	// Offset is the index of the byte in the formula's text at which a name stands.
	Offset int

	node Node
}

// Node returns the compiled formula of a syntax tree from [Graph.ParseSyntax].
func (s *Syntax) Node() Node { return s.node }

// NewNumberSyntax returns the syntax of a number of either sign. It belongs to no graph.
func NewNumberSyntax(value float64) *Syntax {
	magnitude := &Syntax{Kind: Number, Value: math.Abs(value)}
	if value < 0 {
		return &Syntax{Kind: Minus, Operands: []*Syntax{magnitude}}
	}
	return magnitude
}

func newSyntax(kind SyntaxKind, node Node, operands ...*Syntax) *Syntax {
	return &Syntax{Kind: kind, Operands: operands, node: node}
}

// Error is a mistake in the text of a formula.
type Error struct {
	Offset  int // the index of the first offending byte, or the text's length if it ends too soon
	Message string
}

func (e *Error) Error() string { return e.Message }
