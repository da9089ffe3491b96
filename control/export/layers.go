package export

import (
	"sort"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// meshGeometry is the geometry of a solution's mesh.
type meshGeometry interface {
	geometry
	// Vertex returns the solver's vertex that a point stands for.
	Vertex(point int) int32
}

// layeredGeometry is the geometry of [control.Layers]: the points and the cells of each layer in turn.
// Without continuous states a layer is one point, which is also its cell.
type layeredGeometry struct {
	layers                    *control.Layers
	trees                     []*meshes.Unrolled // nil entries without continuous states
	pointOffsets, cellOffsets []int              // the first of each layer, then the total
}

func newLayeredGeometry(layers *control.Layers) *layeredGeometry {
	g := &layeredGeometry{layers: layers, trees: make([]*meshes.Unrolled, len(layers.Trees)), pointOffsets: []int{0}, cellOffsets: []int{0}}
	for layer, tree := range layers.Trees {
		pointCount, cellCount := 1, 1
		if tree != nil {
			g.trees[layer] = tree.Unroll()
			pointCount, cellCount = g.trees[layer].PointCount(), tree.CellCount()
		}
		g.pointOffsets = append(g.pointOffsets, g.pointOffsets[layer]+pointCount)
		g.cellOffsets = append(g.cellOffsets, g.cellOffsets[layer]+cellCount)
	}
	return g
}

// splitIndex returns the layer of a point or a cell, given their offsets, and its index in that layer.
func splitIndex(offsets []int, index int) (layer, localIndex int) {
	layer = sort.SearchInts(offsets, index+1) - 1
	return layer, index - offsets[layer]
}

func (g *layeredGeometry) PointCount() int { return g.pointOffsets[len(g.trees)] }
func (g *layeredGeometry) CellCount() int  { return g.cellOffsets[len(g.trees)] }

func (g *layeredGeometry) Corners(cell int, points []int32) {
	layer, cell := splitIndex(g.cellOffsets, cell)
	clear(points)
	if tree := g.trees[layer]; tree != nil {
		tree.Corners(cell, points)
	}
	for c := range points {
		points[c] += int32(g.pointOffsets[layer])
	}
}

func (g *layeredGeometry) Orientation(cell int) meshes.Orientation {
	if layer, cell := splitIndex(g.cellOffsets, cell); g.trees[layer] != nil {
		return g.trees[layer].Orientation(cell)
	}
	return 0
}

func (g *layeredGeometry) Vertex(point int) int32 {
	layer, point := splitIndex(g.pointOffsets, point)
	first, _ := g.layers.VertexRange(layer)
	if tree := g.trees[layer]; tree != nil {
		return int32(first) + tree.Vertex(point)
	}
	return int32(first)
}

func (g *layeredGeometry) Positions(from int, x [][]float64) {
	g.writeStates(from, x, (*meshes.Unrolled).Positions)
}

func (g *layeredGeometry) Probes(from int, x [][]float64) {
	g.writeStates(from, x, (*meshes.Unrolled).Probes)
}

// writeStates fills x with the states of consecutive points, whose continuous coordinates writeContinuous gives.
func (g *layeredGeometry) writeStates(from int, x sim.Batch, writeContinuous func(*meshes.Unrolled, int, [][]float64)) {
	state, continuous := make([]float64, len(x)), make(sim.Batch, g.layers.Dim())
	for begin, end := 0, 0; begin < x.Len(); begin = end {
		layer, point := splitIndex(g.pointOffsets, from+begin)
		end = min(x.Len(), g.pointOffsets[layer+1]-from)
		g.layers.WriteDiscreteCoordinates(layer, state)
		for k := begin; k < end; k++ {
			x.Set(k, state)
		}
		for i, axis := range g.layers.ContinuousAxes {
			continuous[i] = x[axis][begin:end]
		}
		if tree := g.trees[layer]; tree != nil {
			writeContinuous(tree, point, continuous)
		}
	}
}
