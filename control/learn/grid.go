package learn

import (
	"math"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// grid is a uniform mesh on the state box together with an interpolation rule. It is immutable.
type grid struct {
	*sim.Spec
	mesh          *meshes.Tree
	interpolation interpolation
	spacing       []float64
	positions     sim.Batch // vertex positions
}

// interpolation determines the nodes (vertices or cells) that store values, and their weights at a point.
type interpolation int

const (
	simplexInterpolation     interpolation = iota // at the vertices; linear on each Kuhn simplex
	multilinearInterpolation                      // at the vertices; multilinear on each cell
	constantInterpolation                         // one value per cell; piecewise constant
)

func newGrid(spec *sim.Spec, mesh *meshes.Tree, rule interpolation) *grid {
	g := &grid{Spec: spec, mesh: mesh, interpolation: rule, positions: sim.NewBatch(mesh.Dim(), mesh.VertexCount())}
	for _, axis := range mesh.Axes() {
		g.spacing = append(g.spacing, (axis.Hi-axis.Lo)/float64(axis.RootCount))
	}
	mesh.Positions(0, g.positions)
	return g
}

func (g *grid) dim() int { return len(g.States) }

func (g *grid) nodeCount() int {
	if g.interpolation == constantInterpolation {
		return g.mesh.CellCount()
	}
	return g.mesh.VertexCount()
}

// rowCount is the number of node-action pairs. The rows of one node are contiguous.
func (g *grid) rowCount() int { return g.nodeCount() * len(g.Actions) }

// cellsPerAxis is the geometric mean of the cell counts along the axes.
func (g *grid) cellsPerAxis() float64 {
	return math.Pow(float64(g.mesh.CellCount()), 1/float64(g.dim()))
}

// stencils is one worker's buffer of interpolation nodes and weights.
type stencils struct {
	*grid
	width   int // entries per point
	nodes   []int32
	weights []float32
	cells   []int32
}

func (g *grid) newStencils(pointCount int) *stencils {
	width := [...]int{simplexInterpolation: g.dim() + 1, multilinearInterpolation: 1 << g.dim(), constantInterpolation: 1}[g.interpolation]
	indices := make([]int32, pointCount*(width+1))
	return &stencils{g, width, indices[pointCount:], make([]float32, pointCount*width), indices[:pointCount]}
}

// locatePoints computes the stencils of the points x, which must lie in the box.
func (s *stencils) locatePoints(x sim.Batch) {
	switch n := x.Len(); s.interpolation {
	case simplexInterpolation:
		s.mesh.ComputeStencils(x, s.nodes, s.weights, nil)
	case constantInterpolation:
		s.mesh.Locate(x, s.nodes[:n])
		for k := range n {
			s.weights[k] = 1
		}
	case multilinearInterpolation:
		s.mesh.Locate(x, s.cells[:n])
		for k, cell := range s.cells[:n] {
			s.computeMultilinearStencil(x, k, s.mesh.Corners(int(cell)))
		}
	}
}

func (s *stencils) computeMultilinearStencil(x sim.Batch, k int, corners []int32) {
	copy(s.nodes[k*s.width:], corners)
	weights := s.weights[k*s.width:][:s.width]
	weights[0] = 1
	for i, h := range s.spacing {
		fraction := float32(0.5 + s.States[i].Difference(s.positions[i][corners[0]]+h/2, x[i][k])/h)
		for j, w := range weights[:1<<i] {
			weights[j] = w * (1 - fraction)
			weights[j+1<<i] = w * fraction
		}
	}
}

// interpolate returns the value at located point k, where node i has the value values[i*stride].
func (s *stencils) interpolate(k int, values []float32, stride int) float64 {
	var sum float32
	weights := s.weights[k*s.width:][:s.width]
	for j, node := range s.nodes[k*s.width:][:s.width] {
		sum += weights[j] * values[int(node)*stride]
	}
	return float64(sum)
}
