package formula

// RoundKinks returns the roots with each abs, min and max replaced by a hyperbola, in which |a| becomes √(a² + r²).
// The kinks of a continuous table are rounded within the distance r.
// getRadius returns r for a kink's switching function a, or 0 to keep the kink.
func (g *Graph) RoundKinks(getRadius func(switchingFunction Node) float64, roots ...Node) []Node {
	return g.transform(nil, roots, func(id Node, images []Node) Node {
		if len(images) == 0 {
			return id
		}
		op, table, radius := g.nodes[id].op, g.nodes[id].table, 0.0
		if left, right, ok := g.findKink(id); ok && op != opSqrt {
			radius = getRadius(g.Sub(left, right))
		} else if op == opTable && table.jumps == nil {
			radius = getRadius(g.nodes[id].args[0])
		}
		computeMagnitude := func(a Node) Node { return g.Sqrt(g.Add(g.Mul(a, a), g.Const(radius*radius))) }
		switch {
		case !(radius > 0):
			return g.reapply(id, images)
		case op == opTable:
			return g.applyTable(table.roundKinks(radius), images[0])
		case op == opAbs:
			return computeMagnitude(images[0])
		case op == opMin:
			return g.Scale(g.Sub(g.Add(images[0], images[1]), computeMagnitude(g.Sub(images[0], images[1]))), 0.5)
		}
		return g.Scale(g.Add(g.Add(images[0], images[1]), computeMagnitude(g.Sub(images[0], images[1]))), 0.5)
	})
}
