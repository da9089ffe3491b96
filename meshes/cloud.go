package meshes

import (
	"cmp"
	"math"
	"slices"
)

// Cloud is an immutable set of scattered points in a box, safe for concurrent use. A query point is
// interpolated from d + 1 of its near neighbors, with no triangulation (Munos 2004, §3.5). Distances
// are in normalized coordinates. Vertices are numbered in kd-tree order, for memory locality.
type Cloud struct {
	axes       []Axis
	normalized []float32    // d per point, from 0 to 1
	splits     []splitPlane // the kd-tree in heap layout; each node splits its points at the median
	levels     int
	spacings   []float32 // per leaf, the typical distance between its points
}

type splitPlane struct {
	axis     int32
	position float32
}

// maxLeafSize bounds the number of points in a leaf of the kd-tree.
const maxLeafSize = 16

// NewCloud builds a cloud from at least one point, each given by d normalized coordinates. It also
// returns the input index of each vertex. [Axis.RootCount] is ignored.
func NewCloud(axes []Axis, normalized []float32) (*Cloud, []int32) {
	d := len(axes)
	c := &Cloud{axes: slices.Clone(axes)}
	order := make([]int32, len(normalized)/d)
	for k := range order {
		order[k] = int32(k)
	}
	for len(order)>>c.levels >= maxLeafSize {
		c.levels++
	}
	c.splits = make([]splitPlane, 1<<c.levels)
	c.spacings = make([]float32, 1<<c.levels)
	var build func(node int, indices []int32, lo, hi [MaxDim]float32)
	build = func(node int, indices []int32, lo, hi [MaxDim]float32) {
		axis, volume := 0, 1.0
		for i := range d {
			volume *= max(float64(hi[i]-lo[i]), 1e-7)
			if hi[i]-lo[i] > hi[axis]-lo[axis] {
				axis = i
			}
		}
		if node >= len(c.splits) {
			c.spacings[node-len(c.splits)] = float32(math.Pow(volume/float64(len(indices)), 1/float64(d)))
			return
		}
		slices.SortFunc(indices, func(a, b int32) int { return cmp.Compare(normalized[int(a)*d+axis], normalized[int(b)*d+axis]) })
		median := normalized[int(indices[len(indices)/2])*d+axis]
		lowerHi := hi
		upperLo := lo
		c.splits[node] = splitPlane{int32(axis), median}
		lowerHi[axis] = median
		upperLo[axis] = median
		build(2*node, indices[:len(indices)/2], lo, lowerHi)
		build(2*node+1, indices[len(indices)/2:], upperLo, hi)
	}
	build(1, order, [MaxDim]float32{}, [MaxDim]float32{1, 1, 1, 1, 1, 1})
	c.normalized = make([]float32, 0, len(normalized))
	for _, k := range order {
		c.normalized = append(c.normalized, normalized[int(k)*d:][:d]...)
	}
	return c, order
}

// NormalizedCoordinates returns the vertices as [NewCloud] takes them. The caller must not change them.
func (c *Cloud) NormalizedCoordinates() []float32 { return c.normalized }

// VertexCount is the number of points.
func (c *Cloud) VertexCount() int { return len(c.normalized) / len(c.axes) }

// Position writes a vertex's coordinates.
func (c *Cloud) Position(vertex int, x []float64) {
	for i := range c.axes {
		x[i] = c.coordinate(vertex, i)
	}
}

// Positions fills the columns of x with the coordinates of consecutive vertices, starting at from.
func (c *Cloud) Positions(from int, x [][]float64) {
	for i, column := range x {
		for k := range column {
			column[k] = c.coordinate(from+k, i)
		}
	}
}

func (c *Cloud) coordinate(vertex, axis int) float64 {
	return c.axes[axis].interpolate(float64(c.normalized[vertex*len(c.axes)+axis]))
}

// normalizePoint returns point k of x in normalized coordinates.
func (c *Cloud) normalizePoint(x [][]float64, k int) (p [MaxDim]float32) {
	for i, a := range c.axes {
		p[i] = float32((x[i][k] - a.Lo) / (a.Hi - a.Lo))
	}
	return p
}

// ComputeInverseSpacing writes, per point and axis, the reciprocal of the local vertex spacing.
func (c *Cloud) ComputeInverseSpacing(x, out [][]float64, _ []int32) {
	for k := range x[0] {
		p := c.normalizePoint(x, k)
		node := 1
		for node < len(c.splits) {
			split := c.splits[node]
			node *= 2
			if p[split.axis] >= split.position {
				node++
			}
		}
		for i, a := range c.axes {
			out[i][k] = 1 / ((a.Hi - a.Lo) * float64(c.spacings[node-len(c.splits)]))
		}
	}
}

// ComputeStencils writes, for each point, d+1 vertices and their convex weights. The weighted mean of the
// vertices equals the point if it lies in the convex hull of its neighbors. The last parameter is unused.
func (c *Cloud) ComputeStencils(x [][]float64, vertices []int32, weights []float32, _ []int32) {
	width := len(c.axes) + 1
	search := neighborSearch{cloud: c}
	for k := range x[0] {
		search.computeStencil(c.normalizePoint(x, k), vertices[k*width:][:width], weights[k*width:][:width])
	}
}

// Interpolate writes, for each point, the interpolant of values given at the vertices.
func (c *Cloud) Interpolate(values []float32, x [][]float64, out []float64) {
	var vertices [MaxDim + 1]int32
	var weights [MaxDim + 1]float32
	width := len(c.axes) + 1
	search := neighborSearch{cloud: c}
	for k := range out {
		search.computeStencil(c.normalizePoint(x, k), vertices[:width], weights[:width])
		out[k] = 0
		for j, v := range vertices[:width] {
			out[k] += float64(weights[j]) * float64(values[v])
		}
	}
}
