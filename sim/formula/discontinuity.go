package formula

// Discontinuity is a surface on which a formula or its slope may be discontinuous.
type Discontinuity struct {
	IsJump bool // the value may jump there, and not only the slope
	// SwitchingFunction is a switching function, constant on the surface, such as a − b for a < b.
	SwitchingFunction Node
}

// FindDiscontinuities lists the kinks and jumps of the roots. It may list spurious ones, but recognizes that x > k ? x − k : 0
// and (x > k)·(x − k) have only a kink.
func (g *Graph) FindDiscontinuities(roots ...Node) (breaks []Discontinuity) {
	seen := map[Node]bool{}
	var visit func(ids ...Node)
	// visitIfContinuous reports whether two branches are equal where a comparison switches.
	// If so, it records a kink and visits them.
	visitIfContinuous := func(condition, ifTrue, ifFalse Node) bool {
		c := g.nodes[condition]
		if c.op != opLess && c.op != opLessEq {
			return false
		}
		for side := range 2 {
			if at := g.Substitute(map[Node]Node{c.args[side]: c.args[1-side]}, ifTrue, ifFalse); at[0] == at[1] && g.inputMasks[c.args[side]] != 0 {
				breaks = append(breaks, Discontinuity{SwitchingFunction: g.Sub(c.args[0], c.args[1])})
				visit(c.args[0], c.args[1], ifTrue, ifFalse)
				return true
			}
		}
		return false
	}
	visit = func(ids ...Node) {
		for _, id := range ids {
			if seen[id] {
				continue
			}
			seen[id] = true
			n := g.nodes[id]
			zero := g.Const(0)
			a, b := n.args[0], n.args[1]
			switch n.op {
			case opSelect:
				if visitIfContinuous(a, b, n.args[2]) {
					continue
				}
			case opMul:
				if visitIfContinuous(a, b, zero) || visitIfContinuous(b, a, zero) {
					continue
				}
			case opLess, opLessEq, opEqual:
				if n.op != opEqual || !g.isCondition(a) && !g.isCondition(b) { // "not" adds no break
					breaks = append(breaks, Discontinuity{true, g.Sub(a, b)})
				}
			case opFloor:
				breaks = append(breaks, Discontinuity{true, a})
			case opTable:
				breaks = append(breaks, Discontinuity{n.table.jumps != nil, a})
			case opMod, opAtan2:
				breaks = append(breaks, Discontinuity{true, g.Div(a, b)})
			case opDiv:
				breaks = append(breaks, g.findQuotientJumps(id)...)
			default:
				if left, right, ok := g.findKink(id); ok {
					breaks = append(breaks, Discontinuity{SwitchingFunction: g.Sub(left, right)})
				}
			}
			visit(n.operands()...)
		}
	}
	visit(roots...)
	return breaks
}

// findKink reports whether a node's operation has a kink, which lies where left = right.
func (g *Graph) findKink(id Node) (left, right Node, ok bool) {
	switch n := g.nodes[id]; n.op {
	case opAbs:
		return n.args[0], g.Const(0), true
	case opMin, opMax:
		return n.args[0], n.args[1], true
	case opSqrt:
		square := g.nodes[n.args[0]]
		return square.args[0], g.Const(0), square.op == opMul && square.args[0] == square.args[1]
	}
	return 0, 0, false
}

// findQuotientJumps lists the kinks within a quotient at which it is 0/0, as in x/abs(x).
func (g *Graph) findQuotientJumps(id Node) (jumps []Discontinuity) {
	dividend, divisor := g.nodes[id].args[0], g.nodes[id].args[1]
	if g.inputMasks[divisor] == 0 {
		return nil
	}
	g.transform(nil, []Node{id}, func(part Node, _ []Node) Node {
		left, right, ok := g.findKink(part)
		vanishes := func(from, to Node) bool {
			substitution := map[Node]Node{from: to}
			return g.inputMasks[from]&g.inputMasks[divisor] != 0 && g.IsZero(g.Substitute(substitution, divisor)[0]) && g.IsZero(g.Substitute(substitution, dividend)[0])
		}
		if ok && (vanishes(left, right) || vanishes(right, left)) {
			jumps = append(jumps, Discontinuity{true, g.Sub(left, right)})
		}
		return part
	})
	return jumps
}
