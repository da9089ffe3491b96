package meshes

import (
	"context"
	"slices"
)

// FindSiblingLeaves lists, in cell order, the splits whose two children are leaves. Split.Cell is
// the lower child; the upper child is the next cell.
func (t *Tree) FindSiblingLeaves() (siblings []Split) {
	for _, n := range t.nodes {
		if cell, ok := t.findLowerSibling(n); ok {
			siblings = append(siblings, Split{int32(cell), uint8(n.tag())})
		}
	}
	slices.SortFunc(siblings, func(a, b Split) int { return int(a.Cell - b.Cell) })
	return siblings
}

// findLowerSibling returns the lower cell of n, and whether both children of n are leaves.
func (t *Tree) findLowerSibling(n node) (cell int, ok bool) {
	if n.tag() == leafTag {
		return 0, false
	}
	lower := t.nodes[n.index()]
	upper := t.nodes[n.index()+1]
	return lower.index(), lower.tag() == leafTag && upper.tag() == leafTag
}

// Coarsen returns the mesh with siblings merged. Entries that are not among [Tree.FindSiblingLeaves] are ignored.
// The remaining cells keep their order, and unused vertices are dropped. It fails only if ctx is cancelled.
func (t *Tree) Coarsen(ctx context.Context, siblings []Split) (*Tree, TransferOperator, error) {
	requested := make([]uint8, t.CellCount()) // per cell, a bit mask of axes
	for _, s := range siblings {
		requested[s.Cell] |= 1 << s.Axis
	}
	e := &editor{Tree: *t, ctx: ctx, vertexCount: t.VertexCount()}
	e.nodes = slices.Clone(t.nodes)
	e.levels = slices.Clone(t.levels)
	e.corners = slices.Clone(t.corners)
	for nodeIndex, n := range t.nodes {
		axis := n.tag()
		if cell, ok := t.findLowerSibling(n); ok && requested[cell]>>axis&1 == 1 {
			e.nodes[nodeIndex] = makeNode(leafTag, cell)
			e.levels[cell][axis]--
			for c, v := range t.Corners(cell + 1) {
				if c>>axis&1 == 1 {
					e.Corners(cell)[c] = v
				}
			}
		}
	}
	return e.buildTree()
}
