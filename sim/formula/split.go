package formula

import "slices"

// maxPieces bounds the conditions that one comparison is split into.
const maxPieces = 16

// SplitMargin turns the condition margin ≥ 0 into conditions that are smooth where possible: every equality
// must be 0, and every inequality at least 0. For example, abs(x) ≤ 1 becomes 1 − x and 1 + x.
// A disjunction stays one inequality, with a kink.
func (g *Graph) SplitMargin(margin Node) (equalities, inequalities []Node) {
	var opposites []Node
	pieces := g.splitMinimum(g.expandComparisons(margin), 1, map[signedNode][]Node{})
	negations := map[Node]Node{}
	for _, piece := range pieces {
		negations[piece] = g.negate(piece)
	}
	for _, piece := range pieces {
		if value, isConstant := g.Value(piece); isConstant && value >= 0 || slices.Contains(opposites, piece) || slices.Contains(inequalities, piece) {
			continue
		}
		if k := slices.IndexFunc(pieces, func(other Node) bool { return other == negations[piece] || negations[other] == piece }); k >= 0 {
			equalities = append(equalities, piece)
			opposites = append(opposites, piece, pieces[k])
		} else {
			inequalities = append(inequalities, piece)
		}
	}
	return equalities, inequalities
}

// expandComparisons writes the margins of comparisons as differences, which are NaN where a side is.
func (g *Graph) expandComparisons(margin Node) Node {
	return g.transform(nil, []Node{margin}, func(id Node, images []Node) Node {
		switch op := g.nodes[id].op; {
		case len(images) == 0:
			return id
		case op == opMargin:
			return g.apply(opSub, images[1], images[0])
		default:
			return g.reapply(id, images)
		}
	})[0]
}

// SplitUnion returns margins whose maximum is the given one: those of the top-level operands of "or".
func (g *Graph) SplitUnion(margin Node) (parts []Node) { return g.listOperands(opMax, margin) }

// negate returns −a, in the form that splitMinimum gives it.
func (g *Graph) negate(a Node) Node {
	if n := g.nodes[a]; n.op == opSub {
		return g.Sub(n.args[1], n.args[0])
	}
	return g.apply(opNeg, a)
}

type signedNode struct {
	id   Node
	sign int
}

// splitMinimum returns formulas whose minimum is sign times a node.
func (g *Graph) splitMinimum(id Node, sign int, cache map[signedNode][]Node) (pieces []Node) {
	if pieces, ok := cache[signedNode{id, sign}]; ok {
		return pieces
	}
	n := g.nodes[id]
	a, b := n.args[0], n.args[1]
	switch {
	case n.op == opMin && sign > 0, n.op == opMax && sign < 0:
		pieces = slices.Concat(g.splitMinimum(a, sign, cache), g.splitMinimum(b, sign, cache))
		slices.Sort(pieces)
		pieces = slices.Compact(pieces)
	case n.op == opAbs && sign < 0:
		pieces = slices.Concat(g.splitMinimum(a, 1, cache), g.splitMinimum(a, -1, cache))
	case n.op == opNeg:
		pieces = g.splitMinimum(a, -sign, cache)
	case n.op == opAdd, n.op == opSub:
		secondSign := sign
		if n.op == opSub {
			secondSign = -sign
		}
		firsts, seconds := g.splitMinimum(a, sign, cache), g.splitMinimum(b, secondSign, cache)
		if count := len(firsts) * len(seconds); count == 1 || count > maxPieces && min(len(firsts), len(seconds)) > 1 {
			break
		}
		for _, first := range firsts {
			for _, second := range seconds {
				pieces = append(pieces, g.Add(first, second))
			}
		}
	}
	if pieces == nil && sign > 0 {
		pieces = []Node{id}
	} else if pieces == nil {
		pieces = []Node{g.negate(id)}
	}
	cache[signedNode{id, sign}] = pieces
	return pieces
}
