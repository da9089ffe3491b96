package formula

import (
	"maps"
	"math"
	"slices"
)

// The methods here build formulas from formulas. Unlike parsed text, they take 0·a, 0/a and a − a
// to be 0 even where a is NaN, so that the many zeros of a derivative cost nothing.

// Clone returns a copy of the graph, in which every [Node] of g is valid.
func (g *Graph) Clone() *Graph {
	return &Graph{slices.Clone(g.nodes), slices.Clone(g.inputMasks), maps.Clone(g.index), g.discreteMask}
}

// IsZero reports whether n is the constant 0.
func (g *Graph) IsZero(n Node) bool { return g.isConstant(n, 0) }

// Add returns a + b.
func (g *Graph) Add(a, b Node) Node { return g.reduce(opAdd, a, b) }

// Sub returns a − b.
func (g *Graph) Sub(a, b Node) Node { return g.reduce(opSub, a, b) }

// Mul returns a·b.
func (g *Graph) Mul(a, b Node) Node { return g.reduce(opMul, a, b) }

// Div returns a/b.
func (g *Graph) Div(a, b Node) Node { return g.reduce(opDiv, a, b) }

// Min returns the minimum of a and b.
func (g *Graph) Min(a, b Node) Node { return g.reduce(opMin, a, b) }

// Abs returns the absolute value of a.
func (g *Graph) Abs(a Node) Node { return g.reduce(opAbs, a) }

// LessOrEqual returns the condition a ≤ b.
func (g *Graph) LessOrEqual(a, b Node) Node { return g.reduce(opLessEq, a, b) }

// Sqrt returns the square root of a.
func (g *Graph) Sqrt(a Node) Node { return g.reduce(opSqrt, a) }

// Dot returns Σ aᵢbᵢ.
func (g *Graph) Dot(a, b []Node) Node {
	sum := g.Const(0)
	for i := range a {
		sum = g.Add(sum, g.Mul(a[i], b[i]))
	}
	return sum
}

// IfLess returns a < b ? yes : no.
func (g *Graph) IfLess(a, b, ifTrue, ifFalse Node) Node {
	return g.reduce(opSelect, g.apply(opLess, a, b), ifTrue, ifFalse)
}

// FiniteOrZero returns a where that is finite, and 0 elsewhere.
func (g *Graph) FiniteOrZero(a Node) Node {
	margin := g.lessMargin(g.apply(opAbs, a), g.Const(math.MaxFloat64), true) // never NaN
	return g.IfLess(g.Const(0), margin, a, g.Const(0))
}

// reduce is [Graph.apply] with the simplifications described above.
func (g *Graph) reduce(op opcode, args ...Node) Node {
	switch {
	case op == opMul && (g.IsZero(args[0]) || g.IsZero(args[1])), op == opDiv && g.IsZero(args[0]), op == opSub && args[0] == args[1]:
		return g.Const(0)
	case op == opSelect && args[1] == args[2]:
		return args[1]
	case op == opPow:
		return g.power(args[0], args[1])
	}
	n := g.apply(op, args...)
	if g.IsZero(n) { // normalize −0, which is a different node
		return g.Const(0)
	}
	return n
}

// Substitute returns the roots with each key of replacements replaced by its value, simultaneously.
func (g *Graph) Substitute(replacements map[Node]Node, roots ...Node) []Node {
	return g.transform(replacements, roots, func(id Node, images []Node) Node {
		switch {
		case len(images) == 0:
			return id
		case g.nodes[id].op == opTable:
			return g.reapply(id, images)
		}
		return g.reduce(g.nodes[id].op, images...)
	})
}

// transform maps the roots bottom-up. A node's image is its entry in given, or else rule applied to the images of
// its operands.
func (g *Graph) transform(given map[Node]Node, roots []Node, rule func(id Node, images []Node) Node) []Node {
	cache := map[Node]Node{}
	var mapNodes func(ids []Node) []Node
	mapNodes = func(ids []Node) []Node {
		images := make([]Node, len(ids))
		for k, id := range ids {
			image, ok := given[id]
			if !ok {
				image, ok = cache[id]
			}
			if !ok {
				n := g.nodes[id]
				image = rule(id, mapNodes(n.operands()))
				cache[id] = image
			}
			images[k] = image
		}
		return images
	}
	return mapNodes(roots)
}

// FindInputs returns the indices of the inputs that the roots depend on. Unlike [Graph.InputMask], it has no limit of 64.
func (g *Graph) FindInputs(roots ...Node) map[int]bool {
	inputs := map[int]bool{}
	for id, uses := range g.countUses(roots) {
		if n := g.nodes[id]; uses > 0 && n.op == opInput {
			inputs[int(n.bits)] = true
		}
	}
	return inputs
}
