package meshes

import (
	"context"
	"fmt"
)

// Encode returns the tree's structure: for each root cell in traversal order, its nodes in
// preorder, lower child first, as 0 for a leaf or 1 plus the split axis.
func (t *Tree) Encode() []uint8 {
	encoded := make([]uint8, 0, len(t.nodes))
	var encodeNode func(n node)
	encodeNode = func(n node) {
		if n.tag() == leafTag {
			encoded = append(encoded, 0)
			return
		}
		encoded = append(encoded, uint8(1+n.tag()))
		encodeNode(t.nodes[n.index()])
		encodeNode(t.nodes[n.index()+1])
	}
	t.visitRoots(func(root int, _ *[MaxDim]int) { encodeNode(t.nodes[root]) })
	return encoded
}

// Decode is the inverse of [Tree.Encode], and gives the same numbering. The decoded mesh must have
// vertexCount vertices, which also bounds the memory allocated for invalid input.
func Decode(axes []Axis, encoded []uint8, vertexCount int) (*Tree, error) {
	rootCount := 1
	for i, a := range axes {
		if a.RootCount < 1 || a.RootCount > min(len(encoded), vertexCount)/rootCount {
			return nil, fmt.Errorf("mesh axis %d has %d root cells, which does not match %d encoded nodes and %d vertices", i, a.RootCount, len(encoded), vertexCount)
		}
		rootCount *= a.RootCount
	}
	t, err := NewGrid(axes)
	if err != nil {
		return nil, err
	}
	valid := true
	if len(encoded) > rootCount {
		e := t.newEditor(context.Background(), vertexCount)
		var decodeNode func(nodeIndex int) bool
		decodeNode = func(nodeIndex int) bool {
			if len(encoded) == 0 || int(encoded[0]) > len(axes) || e.vertexCount > vertexCount {
				return false
			}
			axis := int(encoded[0]) - 1
			encoded = encoded[1:]
			return axis < 0 || e.bisectLeaf(nodeIndex, axis) && decodeNode(e.nodes[nodeIndex].index()) && decodeNode(e.nodes[nodeIndex].index()+1)
		}
		t.visitRoots(func(root int, _ *[MaxDim]int) { valid = valid && decodeNode(root) })
		valid = valid && len(encoded) == 0
		t, _, _ = e.buildTree()
	}
	if !valid {
		return nil, fmt.Errorf("mesh encoding does not match a tree of %d axes and %d vertices", len(axes), vertexCount)
	}
	if t.VertexCount() != vertexCount {
		return nil, fmt.Errorf("decoded mesh has %d vertices, which does not match the expected %d", t.VertexCount(), vertexCount)
	}
	return t, nil
}
