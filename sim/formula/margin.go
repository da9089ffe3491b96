package formula

import "math"

const (
	strictTieMargin = -1e-300 // the margin of a < b where a = b; normal, as subnormal numbers are slow
	undefinedMargin = -1      // the margin of a comparison with a NaN; moderate, to keep root finders stable
)

// Margin returns a formula that is at least 0 exactly where the condition holds, negative
// elsewhere and never NaN. That of a < b is b − a; "and" takes the minimum and "or" the maximum.
func (g *Graph) Margin(condition Node) Node {
	// Negations move down to the comparisons, so that a NaN is outside on either side of a "not".
	type literal struct {
		node  Node
		holds bool
	}
	cache := map[literal]Node{}
	var getMargin func(id Node, holds bool) Node
	derive := func(id Node, holds bool) Node {
		n := g.nodes[id]
		a, b, c := n.args[0], n.args[1], n.args[2]
		if n.op == opEqual && g.isConstant(a, 0) {
			a, b = b, a
		}
		switch {
		case g.isDiscrete(id):
			return g.deriveDiscreteMargin(id, holds)
		case n.op == opLess && holds, n.op == opLessEq && holds:
			return g.lessMargin(a, b, n.op == opLess)
		case n.op == opLess, n.op == opLessEq:
			return g.lessMargin(b, a, n.op == opLessEq)
		case n.op == opAnd && holds, n.op == opOr && !holds:
			return g.apply(opMin, getMargin(a, holds), getMargin(b, holds))
		case n.op == opAnd, n.op == opOr:
			return g.apply(opMax, getMargin(a, holds), getMargin(b, holds))
		case n.op == opSelect:
			return g.apply(opMax, g.apply(opMin, getMargin(a, true), getMargin(b, holds)), g.apply(opMin, getMargin(a, false), getMargin(c, holds)))
		case n.op == opEqual && g.isConstant(b, 0):
			return getMargin(a, !holds)
		case n.op == opEqual:
			return g.equalityMargin(a, b, holds)
		}
		if v, constant := g.Value(id); constant { // huge, so that min and max select the other margin
			if !math.IsNaN(v) && (v != 0) == holds {
				return g.Const(math.MaxFloat64)
			}
			return g.Const(-math.MaxFloat64)
		}
		return g.equalityMargin(id, g.Const(0), !holds)
	}
	getMargin = func(id Node, holds bool) Node {
		m, ok := cache[literal{id, holds}]
		if !ok {
			m = derive(id, holds)
			cache[literal{id, holds}] = m
		}
		return m
	}
	return getMargin(g.liftConditions(condition), true)
}

// lessMargin returns the margin of a < b if strict, else of a ≤ b.
func (g *Graph) lessMargin(a, b Node, strict bool) Node {
	if strict {
		return g.apply(opMargin, a, b, g.Const(strictTieMargin))
	}
	return g.apply(opMargin, a, b, g.Const(0))
}

// equalityMargin returns the margin of a = b if equal, else of a ≠ b.
func (g *Graph) equalityMargin(a, b Node, equal bool) Node {
	if equal {
		return g.apply(opMin, g.lessMargin(a, b, false), g.lessMargin(b, a, false))
	}
	return g.apply(opMax, g.lessMargin(a, b, true), g.lessMargin(b, a, true))
}

// computeMargin is b − a, or tie if the two are equal.
func computeMargin(a, b, tie float64) float64 {
	switch {
	case a == b:
		return tie
	case math.IsNaN(b - a):
		return undefinedMargin
	}
	return b - a
}

func marginBounds(a, b, tie interval) interval {
	if a.isEmpty() || b.isEmpty() {
		return newPointInterval(undefinedMargin)
	}
	s := interval{lo: computeMargin(a.hi, b.lo, 0), hi: computeMargin(a.lo, b.hi, 0)}
	if s.contains(0) {
		s = s.union(tie)
	}
	if s.hi == 0 && tie.hi < 0 { // a strict comparison fails at a tie
		s.hi = -math.SmallestNonzeroFloat64
	}
	if a.mayBeNaN || b.mayBeNaN {
		s = s.union(newPointInterval(undefinedMargin))
	}
	return s
}

// ComplementMargin returns a margin of the set where the given margin is negative.
func (g *Graph) ComplementMargin(margin Node) Node { return g.lessMargin(margin, g.Const(0), true) }

// SplitConjunction returns the top-level operands of "and" in a condition.
func (g *Graph) SplitConjunction(condition Node) (parts []Node) {
	return g.listOperands(opAnd, g.liftConditions(condition))
}

// listOperands returns the distinct operands of a nest of one associative operation, or root if it is another one.
func (g *Graph) listOperands(op opcode, root Node) (parts []Node) {
	seen := map[Node]bool{}
	for pending := []Node{root}; len(pending) > 0; pending = pending[1:] {
		switch id := pending[0]; {
		case seen[id]:
		case g.nodes[id].op == op:
			pending = append(pending, g.nodes[id].operands()...)
		default:
			parts = append(parts, id)
		}
		seen[pending[0]] = true
	}
	return parts
}

// Conjoin returns the conjunction of one or more conditions.
func (g *Graph) Conjoin(conditions []Node) Node {
	all := g.toCondition(conditions[0])
	for _, c := range conditions[1:] {
		all = g.apply(opAnd, all, g.toCondition(c))
	}
	return all
}
