package meshes

// Space is a set of vertices, d + 1 of which interpolate any point of a box. [Tree] and [Cloud]
// implement it. Points are given by columns. Its methods are safe to call concurrently.
type Space interface {
	VertexCount() int
	// Position writes a vertex's coordinates.
	Position(vertex int, x []float64)
	// Positions writes the coordinates of consecutive vertices, starting at from.
	Positions(from int, x [][]float64)
	// ComputeStencils writes d + 1 vertices and weights per point, and each point's cell if the space has cells and cells is not nil.
	ComputeStencils(x [][]float64, vertices []int32, weights []float32, cells []int32)
	// Interpolate writes, for each point, the interpolant of values given at the vertices.
	Interpolate(values []float32, x [][]float64, out []float64)
	// ComputeInverseSpacing writes, per axis and point, 1 over the local distance between vertices.
	// cells is a workspace with an entry per point.
	ComputeInverseSpacing(x, out [][]float64, cells []int32)
}

// ComputeInverseSpacing implements [Space].
func (t *Tree) ComputeInverseSpacing(x, out [][]float64, cells []int32) {
	t.Locate(x, cells)
	for i, axis := range t.Axes() {
		coarsest := float64(axis.RootCount) / (axis.Hi - axis.Lo)
		for k, cell := range cells {
			out[i][k] = coarsest * float64(int(1)<<(t.Level(int(cell), i)&63))
		}
	}
}
