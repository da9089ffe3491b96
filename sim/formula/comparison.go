package formula

import "math"

// SplitComparison returns the residual of a comparison: the difference of its sides, which is 0 where an equality
// holds and at least 0 where an inequality does. ok is false for any other formula, != included.
func (g *Graph) SplitComparison(condition Node) (residual Node, isEquality, ok bool) {
	n := g.nodes[condition]
	a, b := n.args[0], n.args[1]
	switch {
	case n.op == opLess, n.op == opLessEq:
		return g.Sub(b, a), false, true
	case n.op == opEqual && !g.isCondition(a) && !g.isCondition(b):
		return g.Sub(a, b), true, true
	}
	return 0, false, false
}

// WrapSymmetric returns a reduced by whole periods to the least magnitude.
func (g *Graph) WrapSymmetric(a Node, period float64) Node {
	turns := g.apply(opFloor, g.Add(g.Scale(a, 1/period), g.Const(0.5)))
	return g.Sub(a, g.Scale(turns, period))
}

// Bind returns a formula with constants in place of some nodes, less the operands of "and" and "or" that those decide.
func (g *Graph) Bind(root Node, values map[Node]float64) Node {
	constants := map[Node]Node{}
	for id := range Node(len(g.nodes)) { // in order, so that the new nodes' numbers are reproducible
		if value, ok := values[id]; ok {
			constants[id] = g.Const(value)
		}
	}
	return g.transform(constants, []Node{root}, func(id Node, images []Node) Node {
		op := g.nodes[id].op
		if len(images) == 0 {
			return id
		}
		for side, operand := range images {
			value, isConstant := g.Value(operand)
			switch {
			case op != opAnd && op != opOr, !isConstant, math.IsNaN(value):
			case (value != 0) == (op == opOr):
				return operand
			default:
				return images[1-side]
			}
		}
		return g.reapply(id, images)
	})[0]
}

// RemoveFinalJump returns a formula that equals root while an input is between lo and before, without the jumps that
// its conditions on that input alone make between before and hi. It is root if there are none.
func (g *Graph) RemoveFinalJump(root Node, input int, lo, before, hi float64) Node {
	at := func(value float64) []float64 { return append(make([]float64, input), value) }
	constants := map[Node]float64{}
	needsClamp := false
	for id, uses := range g.countUses([]Node{root}) {
		n := Node(id)
		if uses == 0 || g.inputMasks[n] != 1<<input || !g.isCondition(n) && g.nodes[n].op != opFloor {
			continue
		}
		f := g.CompileFunction(n)
		if jump := math.Abs(f.At(at(hi)) - f.At(at(before))); !(jump > 0) {
			continue
		}
		if lower, upper := f.Bounds(at(lo), at(before)); lower == upper {
			constants[n] = lower
		} else {
			needsClamp = true
		}
	}
	if len(constants) > 0 {
		root = g.Bind(root, constants)
	}
	if needsClamp {
		root = g.Substitute(map[Node]Node{g.Input(input): g.Min(g.Input(input), g.Const(before))}, root)[0]
	}
	return root
}

// Disjoin returns the disjunction of one or more conditions.
func (g *Graph) Disjoin(conditions []Node) Node {
	result := g.toCondition(conditions[0])
	for _, c := range conditions[1:] {
		result = g.apply(opOr, result, g.toCondition(c))
	}
	return g.Bind(result, nil)
}
