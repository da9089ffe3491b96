package formula

// DifferentiateAlong returns the directional derivatives of the roots. direction maps inputs to their rates of
// change; other inputs are constant. A derivative is a formula, and has derivatives in turn.
//
// At a kink it is that of one side, and a jump adds nothing; [Graph.FindDiscontinuities] finds both.
// Where a root or a power has an infinite slope at 0, the slope counts as 0.
func (g *Graph) DifferentiateAlong(direction map[Node]Node, roots ...Node) []Node {
	zero := g.Const(0)
	return g.transform(direction, roots, func(id Node, tangents []Node) Node {
		for _, tangent := range tangents {
			if !g.IsZero(tangent) {
				return g.applyChainRule(id, tangents)
			}
		}
		return zero
	})
}

// Differentiate returns the partial derivatives of the roots with respect to an input.
func (g *Graph) Differentiate(input Node, roots ...Node) []Node {
	return g.DifferentiateAlong(map[Node]Node{input: g.Const(1)}, roots...)
}

// applyChainRule returns the directional derivative of a node, given those of its operands.
func (g *Graph) applyChainRule(id Node, tangents []Node) Node {
	n := g.nodes[id]
	zero := g.Const(0)
	one := g.Const(1)
	a := n.args[0]
	b := n.args[1]
	da := tangents[0]
	db := tangents[len(tangents)-1]
	unlessZero := func(operand, slope Node) Node { return g.reduce(opSelect, g.not(operand), zero, slope) }
	switch n.op {
	case opAdd, opSub, opNeg:
		return g.reduce(n.op, tangents...)
	case opMul:
		return g.Add(g.Mul(da, b), g.Mul(a, db))
	case opDiv:
		return g.Div(g.Sub(da, g.Mul(id, db)), b)
	case opMod:
		return g.Sub(da, g.Mul(g.apply(opFloor, g.Div(a, b)), db))
	case opPow:
		slope := g.Mul(b, g.power(a, g.Sub(b, one)))
		slope = g.IfLess(b, one, unlessZero(a, slope), slope)
		return g.Add(g.Mul(slope, da), g.Mul(unlessZero(a, g.Mul(id, g.apply(opLog, a))), db))
	case opSelect:
		return g.reduce(opSelect, a, tangents[1], tangents[2])
	case opSin:
		return g.Mul(g.apply(opCos, a), da)
	case opCos:
		return g.Mul(g.apply(opNeg, g.apply(opSin, a)), da)
	case opAsin:
		return g.Div(da, g.Sqrt(g.Sub(one, g.Mul(a, a))))
	case opAcos:
		return g.Div(g.apply(opNeg, da), g.Sqrt(g.Sub(one, g.Mul(a, a))))
	case opAtan:
		return g.Div(da, g.Add(one, g.Mul(a, a)))
	case opAtan2:
		return g.Div(g.Sub(g.Mul(b, da), g.Mul(a, db)), g.Add(g.Mul(a, a), g.Mul(b, b)))
	case opSinh:
		return g.Mul(g.apply(opCosh, a), da)
	case opCosh:
		return g.Mul(g.apply(opSinh, a), da)
	case opTanh:
		return g.Mul(g.Sub(one, g.Mul(id, id)), da)
	case opExp:
		return g.Mul(id, da)
	case opLog:
		return g.Div(da, a)
	case opSqrt:
		return g.Mul(unlessZero(a, g.Div(g.Const(0.5), id)), da)
	case opAbs:
		return g.IfLess(a, zero, g.apply(opNeg, da), da)
	case opMin:
		return g.IfLess(a, b, da, db)
	case opMax:
		return g.IfLess(a, b, db, da)
	case opTable:
		return g.Mul(g.differentiateTable(n.table, a), da)
	case opHypot:
		return unlessZero(id, g.Div(g.Add(g.Mul(a, da), g.Mul(b, db)), id))
	}
	return zero // conditions and floor are constant between their jumps
}
