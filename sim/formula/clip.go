package formula

// maxClippedPieces bounds the smooth pieces that a margin is split into for clipping.
const maxClippedPieces = 1024

// CompileClipping compiles a program that bounds the part of a path on which a margin of n inputs can be at least 0.
//
// Its 3n inputs are the path's start, its end, and per input a bound on the path's distance from the straight line between
// those, at equal fractions. Discrete inputs must not change. Its two results are the fractions at the path's start and at
// its end on which the margin is certainly negative, up to rounding. So the path misses the set if their sum exceeds 1.
// They are NaN if nothing is known.
//
// It is Cyrus and Beck's clipping of a line by a polytope, with each face widened by its deviation from its chord.
func (g *Graph) CompileClipping(margin Node, n int) *Program {
	own, roots := g.rewrite([]Node{margin}, func(*Graph, node, [3]bool) (Node, bool) { return 0, false })
	own.discreteMask = g.discreteMask
	c := clipBuilder{chordBuilder: chordBuilder{own, n, map[Node]chord{}}, pieces: map[signedNode][]Node{}}
	fractions := c.clipMargin(own.expandComparisons(roots[0]))
	return own.CompileProgram(fractions[:]...)
}

type clipBuilder struct {
	chordBuilder
	pieces     map[signedNode][]Node // the cache of splitMinimum
	pieceCount int
}

// clipMargin returns the results of [Graph.CompileClipping]. An intersection excludes what any of its pieces does, and a
// union what all of them do.
func (c *clipBuilder) clipMargin(margin Node) (fractions [2]Node) {
	for _, kind := range []struct {
		sign    int
		combine opcode
	}{{1, opMax}, {-1, opMin}} {
		pieces := c.splitMinimum(margin, kind.sign, c.pieces)
		if len(pieces) == 1 || c.pieceCount+len(pieces) > maxClippedPieces {
			continue
		}
		c.pieceCount += len(pieces)
		for k, piece := range pieces {
			if kind.sign < 0 {
				piece = c.negate(piece)
			}
			for side, fraction := range c.clipMargin(piece) {
				if k > 0 {
					fraction = c.apply(kind.combine, fractions[side], fraction)
				}
				fractions[side] = fraction
			}
		}
		return fractions
	}
	x := c.getChord(margin)
	start, end := c.Add(x.start, x.deviation), c.Add(x.end, x.deviation)
	return [2]Node{c.getNegativeFraction(start, end), c.getNegativeFraction(end, start)}
}

// getNegativeFraction returns the fraction of the line from start to end that passes before it stops being negative.
func (c *clipBuilder) getNegativeFraction(start, end Node) Node {
	deficit := c.Min(start, c.Const(0))
	return c.Div(deficit, c.Sub(deficit, c.max(end, c.Const(minDivisor))))
}
