package meshes

import "bellmesh/internal/csource"

// DefineC adds the arrays that mesh.c of control/cexport/runtime reads. The trees have the same axes, which are the states with the
// indices stateIndices, and their vertices are numbered on from one tree to the next. Without axes they may be nil.
func DefineC(unit *csource.Unit, stateIndices []int, trees ...*Tree) {
	var nodes []node
	var orientations []Orientation
	var corners []int32
	var layerRoots, rootCounts []int
	var maxLevels []uint8
	vertexCount := 0
	for index := 0; index < len(trees) && len(stateIndices) > 0; index++ {
		t, firstNode := trees[index], len(nodes)
		for _, n := range t.nodes {
			offset := firstNode
			if n.tag() == leafTag {
				offset = len(orientations)
			}
			nodes = append(nodes, makeNode(n.tag(), n.index()+offset))
		}
		for _, vertex := range t.corners {
			corners = append(corners, vertex+int32(vertexCount))
		}
		layerRoots, orientations, vertexCount = append(layerRoots, firstNode), append(orientations, t.orientations...), vertexCount+t.VertexCount()
		rootCounts, maxLevels = csource.Collect(t.axes, func(a Axis) int { return a.RootCount }), t.maxLevel[:t.Dim()]
	}
	unit.Define(csource.Definitions{
		"MESH_DIM": len(stateIndices), "meshAxes": stateIndices, "rootCounts": rootCounts, "maxLevels": maxLevels, "MAX_WEIGHT_LOSS": float32(MaxWeightLoss),
		"layerRoots": layerRoots, "nodes": nodes, "orientations": orientations, "cellCorners": corners,
	})
}

// AppendSlopes appends the central and the limited slope of each vertex along each axis, per lattice step.
func (r *Reconstruction) AppendSlopes(slopes []float32) []float32 {
	for _, s := range r.slopes {
		slopes = append(slopes, s.central, s.limited)
	}
	return slopes
}
