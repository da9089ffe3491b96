package formula

// discreteMargin is the magnitude of the margin of a condition on discrete inputs alone. It exceeds any distance, so
// that min and max select the other margin, and its differences and squares are finite.
const discreteMargin = 1e100

// SetDiscreteInputs marks the inputs that take only isolated values, by a mask like [Graph.InputMask]. A condition on
// them alone has no distance to its boundary, so [Graph.Margin] gives it a huge magnitude.
func (g *Graph) SetDiscreteInputs(mask uint64) { g.discreteMask = mask }

// isDiscrete reports whether a node depends on discrete inputs, and on no others.
func (g *Graph) isDiscrete(id Node) bool {
	return g.inputMasks[id] != 0 && g.inputMasks[id]&^g.discreteMask == 0
}

// deriveDiscreteMargin returns the margin of the set where a condition on discrete inputs has the truth value holds.
func (g *Graph) deriveDiscreteMargin(id Node, holds bool) Node {
	indicator := g.toCondition(id)
	if !holds {
		indicator = g.not(id)
	}
	return g.Scale(g.lessMargin(g.Const(0.5), indicator, false), 2*discreteMargin)
}

// FindContinuousEquality returns an input along which the sides of an equality in a margin vary continuously, so that
// the equality holds on a set of no width. It returns −1 if there is none.
func (g *Graph) FindContinuousEquality(margin Node) int {
	for id, uses := range g.countUses([]Node{margin}) {
		if uses == 0 || g.nodes[id].op != opMin {
			continue
		}
		first, second := g.nodes[g.nodes[id].args[0]], g.nodes[g.nodes[id].args[1]]
		if first.op != opMargin || second.op != opMargin || first.args != [3]Node{second.args[1], second.args[0], second.args[2]} {
			continue
		}
		residual := g.Sub(first.args[0], first.args[1])
		for input := range maxInputs {
			if (g.inputMasks[residual]&^g.discreteMask)>>input&1 != 0 && !g.IsZero(g.Differentiate(g.Input(input), residual)[0]) {
				return input
			}
		}
	}
	return -1
}
