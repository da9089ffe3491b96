package formula

import (
	"math"
	"slices"
)

// rewriteRule proposes a cheaper form of node n, whose operands already belong to the graph out. singleUse marks
// the operands that no other node uses.
type rewriteRule func(out *Graph, n node, singleUse [3]bool) (Node, bool)

// rewrite copies the roots into a new graph by a rule that may change the last bits of a result. It does not apply
// the rule below a rounding-sensitive operation, so that floor(x/49) is 1 at x = 49, and sqrt(r^2 - x^2) is 0 and
// not NaN at x = r.
func (g *Graph) rewrite(roots []Node, rule rewriteRule) (*Graph, []Node) {
	uses := g.countUses(roots)
	exact := make([]bool, len(g.nodes))
	for id, n := range slices.Backward(g.nodes) {
		if uses[id] > 0 && (exact[id] || ops[n.op].traits&roundingSensitive != 0) {
			for _, a := range n.operands() {
				exact[a] = true
			}
		}
	}
	out := &Graph{}
	image := make([]Node, len(g.nodes))
	for id, n := range g.nodes {
		if uses[id] == 0 {
			continue
		}
		var singleUse [3]bool
		for k, a := range n.operands() {
			n.args[k] = image[a]
			singleUse[k] = uses[a] == 1
		}
		replaced := false
		if !exact[id] {
			image[id], replaced = rule(out, n, singleUse)
		}
		if !replaced {
			image[id] = out.intern(n)
		}
	}
	images := make([]Node, len(roots))
	for k, root := range roots {
		images[k] = image[root]
	}
	return out, images
}

// hoistConstantFactors turns a division by a constant into a product, and moves the constant factors of
// a product outwards, where they merge with each other and can fuse with a sum.
func hoistConstantFactors(out *Graph, n node, singleUse [3]bool) (Node, bool) {
	if n.op != opMul && n.op != opDiv {
		return 0, false
	}
	// split writes operand k as a constant times a node.
	split := func(k int) (float64, Node) {
		a := n.args[k]
		if v, constant := out.Value(a); constant {
			return v, out.Const(1)
		}
		if product := out.nodes[a]; singleUse[k] && product.op == opMul {
			for side := range 2 {
				if v, constant := out.Value(product.args[side]); constant {
					return v, product.args[1-side]
				}
			}
		}
		return 1, a
	}
	p, a := split(0)
	q, b := split(1)
	factor := ops[n.op].Evaluate(p, q, 0)
	if magnitude := math.Abs(factor); !(1e-100 < magnitude && magnitude < 1e100) {
		return 0, false
	}
	if n.op == opDiv && out.isConstant(a, 1) {
		return out.apply(opDiv, out.Const(factor), b), true
	}
	return out.apply(opMul, out.Const(factor), out.apply(n.op, a, b)), true
}

// fuseProducts merges a sum or difference with a single-use product.
func fuseProducts(out *Graph, n node, singleUse [3]bool) (Node, bool) {
	fused := [2]opcode{opMulAdd, opMulAdd}
	if n.op == opSub {
		fused = [2]opcode{opMulSub, opSubMul}
	} else if n.op != opAdd {
		return 0, false
	}
	for k, op := range fused {
		if product := out.nodes[n.args[k]]; singleUse[k] && product.op == opMul {
			return out.apply(op, product.args[0], product.args[1], n.args[1-k]), true
		}
	}
	return 0, false
}
