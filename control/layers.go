package control

import (
	"slices"
	"sort"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// Layers is a mesh of a box with discrete states: a tree over the continuous states for each combination of the
// discrete ones, which is called a layer. Without continuous states a layer is one vertex. Vertices are numbered
// layer by layer, and the first discrete state varies fastest. It is immutable and safe to use concurrently.
type Layers struct {
	Model *sim.Model
	// ContinuousAxes and DiscreteAxes are indices of the model's states. Axis i of a tree is ContinuousAxes[i].
	ContinuousAxes, DiscreteAxes []int
	// Trees has an entry per layer, which is nil without continuous states.
	Trees []*meshes.Tree

	offsets []int32 // the first vertex of each layer, then the number of vertices
}

// CountLayers returns the number of combinations of a model's discrete states.
func CountLayers(m *sim.Model) int {
	count := 1
	for _, s := range m.States {
		count *= max(len(s.Values), 1)
	}
	return count
}

// BuildLayerAxes returns the axes of a layer's tree with the given root cells.
func BuildLayerAxes(m *sim.Model, roots []int) []meshes.Axis {
	return buildAxes(ListContinuousStates(m), roots)
}

// ListContinuousStates returns the states that a layer's tree spans.
func ListContinuousStates(m *sim.Model) []sim.State {
	return slices.DeleteFunc(slices.Clone(m.States), func(s sim.State) bool { return s.IsDiscrete() })
}

// NewLayers returns the mesh with these trees, one per layer.
func NewLayers(m *sim.Model, trees []*meshes.Tree) *Layers {
	l := &Layers{Model: m, Trees: trees, offsets: make([]int32, len(trees)+1)}
	l.ContinuousAxes, l.DiscreteAxes = m.ListAxes()
	for layer, tree := range trees {
		l.offsets[layer+1] = l.offsets[layer] + 1
		if tree != nil {
			l.offsets[layer+1] = l.offsets[layer] + int32(tree.VertexCount())
		}
	}
	return l
}

// Dim is the number of continuous states.
func (l *Layers) Dim() int { return len(l.ContinuousAxes) }

// VertexCount is the number of vertices in all layers.
func (l *Layers) VertexCount() int { return int(l.offsets[len(l.Trees)]) }

// CellCount is the number of cells in all layers.
func (l *Layers) CellCount() (count int) {
	for _, tree := range l.Trees {
		if tree != nil {
			count += tree.CellCount()
		}
	}
	return count
}

// VertexRange returns the vertices of a layer: from up to but excluding to.
func (l *Layers) VertexRange(layer int) (from, to int) {
	return int(l.offsets[layer]), int(l.offsets[layer+1])
}

// FindLayer returns the layer whose discrete coordinates are nearest to those of point k of x.
func (l *Layers) FindLayer(x sim.Batch, k int) (layer int) {
	for _, axis := range slices.Backward(l.DiscreteAxes) {
		s := &l.Model.States[axis]
		layer = layer*len(s.Values) + s.FindNearestValue(x[axis][k])
	}
	return layer
}

// FindVertexLayer returns the layer of a vertex.
func (l *Layers) FindVertexLayer(vertex int) int {
	return sort.Search(len(l.Trees), func(layer int) bool { return int(l.offsets[layer+1]) > vertex })
}

// WriteDiscreteCoordinates sets the discrete coordinates of the state x to those of a layer.
func (l *Layers) WriteDiscreteCoordinates(layer int, x []float64) {
	for _, axis := range l.DiscreteAxes {
		values := l.Model.States[axis].Values
		x[axis], layer = values[layer%len(values)], layer/len(values)
	}
}

// Positions fills x with the states of consecutive vertices, starting at from.
func (l *Layers) Positions(from int, x sim.Batch) {
	var state, position [sim.MaxAxes]float64
	for k, layer := 0, l.FindVertexLayer(from); k < x.Len(); layer++ {
		l.WriteDiscreteCoordinates(layer, state[:])
		for first, end := l.VertexRange(layer); k < x.Len() && from+k < end; k++ {
			if tree := l.Trees[layer]; tree != nil {
				tree.Position(from+k-first, position[:l.Dim()])
			}
			for i, axis := range l.ContinuousAxes {
				state[axis] = position[i]
			}
			x.Set(k, state[:])
		}
	}
}

// VisitRuns calls visit for each run of consecutive points of x, from up to but excluding to, that lie in one layer.
// points has their continuous coordinates, and is valid during the call.
func (l *Layers) VisitRuns(x sim.Batch, visit func(layer, from, to int, points sim.Batch)) {
	points := make(sim.Batch, l.Dim())
	for from, to := 0, 0; from < x.Len(); from = to {
		to = x.Len()
		for _, axis := range l.DiscreteAxes {
			column, end := x[axis], from+1
			for end < to && column[end] == column[from] {
				end++
			}
			to = end
		}
		for i, axis := range l.ContinuousAxes {
			points[i] = x[axis][from:to]
		}
		visit(l.FindLayer(x, from), from, to, points)
	}
}

// ComputeStencils writes Dim() + 1 vertices and weights per point.
func (l *Layers) ComputeStencils(x sim.Batch, vertices []int32, weights []float32) {
	width := l.Dim() + 1
	l.VisitRuns(x, func(layer, from, to int, points sim.Batch) {
		vertices, weights := vertices[from*width:to*width], weights[from*width:to*width]
		if tree := l.Trees[layer]; tree != nil {
			tree.ComputeStencils(points, vertices, weights, nil)
		} else {
			for j := range vertices {
				vertices[j], weights[j] = 0, 1
			}
		}
		for j := range vertices {
			vertices[j] += l.offsets[layer]
		}
	})
}
