// Package meshes divides a box into cells and maps points to interpolation stencils: vertex
// indices and weights. It stores no values.
//
// A [Tree] is a regular grid of root cells, each the root of a kd-tree that bisects cells along one axis
// at a time. Every leaf is divided into Kuhn simplices (Munos 2004, §3.1.1) around one of its diagonals.
// The mesh is nonconforming,
// so an interpolant may be discontinuous across a face; it stays monotone and exact on linear functions.
package meshes

import (
	"fmt"
	"math/bits"
	"slices"

	"bellmesh/internal/vec"
)

// Limits on a mesh.
const (
	MaxDim      = 6
	MaxLevel    = 20 // bisections of a root cell along one axis
	MaxVertices = 100_000_000
)

// Axis is one dimension of the box.
type Axis struct {
	Lo, Hi    float64
	RootCount int  // number of root cells along the axis
	Periodic  bool // Hi is the same point as Lo
}

// Tree is an immutable mesh, safe for concurrent use. Cells and vertices are numbered in
// depth-first traversal order, for memory locality.
type Tree struct {
	axes         []Axis
	maxLevel     [MaxDim]uint8 // a root cell is 1<<maxLevel lattice steps wide
	periods      [MaxDim]int32 // of each periodic axis, in lattice steps
	nodes        []node        // the roots first, with axis 0 varying fastest
	levels       []levels      // per cell
	orientations []Orientation // per cell
	corners      []int32       // 2^d per cell; bit i of a corner's index selects the upper side of axis i
	lattice      []uint32      // d integer coordinates per vertex
	shortcuts    shortcutTable
}

// levels counts a cell's bisections along each axis.
type levels [MaxDim]uint8

// node packs a split axis with the index of the first of two adjacent children, or leafTag with a cell index.
type node uint32

const leafTag = 7

func makeNode(tag, index int) node { return node(index<<3 | tag) }
func (n node) tag() int            { return int(n & 7) }
func (n node) index() int          { return int(n >> 3) }

// NewGrid returns the uniform mesh whose cells are the root cells.
func NewGrid(axes []Axis) (*Tree, error) {
	if len(axes) < 1 || len(axes) > MaxDim {
		return nil, fmt.Errorf("mesh has %d axes, expected 1 to %d", len(axes), MaxDim)
	}
	t := &Tree{axes: slices.Clone(axes)}
	cellCount, vertexCount := 1, 1
	var sides, strides [MaxDim]int // vertices along each axis
	for i, a := range axes {
		if a.RootCount < 1 || !(a.Lo < a.Hi) {
			return nil, fmt.Errorf("mesh axis %d has %d root cells on [%g, %g], expected at least 1 cell and a positive width", i, a.RootCount, a.Lo, a.Hi)
		}
		sides[i] = a.RootCount
		if !a.Periodic {
			sides[i]++
		}
		if a.RootCount > MaxVertices || sides[i] > MaxVertices/vertexCount {
			return nil, fmt.Errorf("mesh axis %d with %d root cells exceeds the limit of %d vertices", i, a.RootCount, MaxVertices)
		}
		cellCount *= a.RootCount
		vertexCount *= sides[i]
		t.maxLevel[i] = uint8(min(MaxLevel, 31-bits.Len(uint(a.RootCount))))
		if a.Periodic {
			t.periods[i] = int32(a.RootCount << t.maxLevel[i])
		}
	}
	d := len(axes)
	t.nodes = make([]node, cellCount)
	t.levels = make([]levels, cellCount)
	t.orientations = make([]Orientation, cellCount)
	t.corners = make([]int32, cellCount<<d)
	t.lattice = make([]uint32, vertexCount*d)
	// The grid's points include the upper bounds of periodic axes, so that the corners of every cell have the same offsets.
	pointCount, cornerOffsets := 1, []int{0}
	for i, a := range axes {
		strides[i] = pointCount
		for _, offset := range cornerOffsets {
			cornerOffsets = append(cornerOffsets, offset+pointCount)
		}
		pointCount *= a.RootCount + 1
	}
	vertexIndices := vec.ResizeZeroed[int32](nil, pointCount) // per point: 0 until visited, then the vertex index plus 1
	cell, nextVertex := 0, int32(0)
	findOrAddVertex := func(position *[MaxDim]int, corner int) int32 {
		var steps [MaxDim]uint32
		point := 0
		for i := range d {
			k := position[i] + corner>>i&1
			if k == sides[i] {
				k = 0
			}
			point += k * strides[i]
			steps[i] = uint32(k) << t.maxLevel[i]
		}
		if vertexIndices[point] == 0 {
			for i := range d {
				t.lattice[int(nextVertex)*d+i] = steps[i]
			}
			nextVertex++
			vertexIndices[point] = nextVertex
		}
		return vertexIndices[point]
	}
	t.visitRoots(func(root int, position *[MaxDim]int) {
		t.nodes[root] = makeNode(leafTag, cell)
		first := 0
		for i := range d {
			first += position[i] * strides[i]
		}
		corners := t.Corners(cell)
		for c, offset := range cornerOffsets {
			if vertexIndices[first+offset] == 0 {
				vertexIndices[first+offset] = findOrAddVertex(position, c)
			}
			corners[c] = vertexIndices[first+offset] - 1
		}
		cell++
	})
	return t, nil
}

// Dim is the number of axes.
func (t *Tree) Dim() int { return len(t.axes) }

// Axes returns the axes. The caller must not change them.
func (t *Tree) Axes() []Axis { return t.axes }

// VertexCount is the number of vertices. Those on a periodic boundary count once.
func (t *Tree) VertexCount() int { return len(t.lattice) / len(t.axes) }

// CellCount is the number of leaves.
func (t *Tree) CellCount() int { return len(t.levels) }

// Corners returns a cell's 2^d vertices; bit i of the index selects the upper side of axis i. The
// caller must not change them.
func (t *Tree) Corners(cell int) []int32 {
	return t.corners[cell<<len(t.axes) : (cell+1)<<len(t.axes)]
}

// Level is the number of bisections along axis between a cell and its root.
func (t *Tree) Level(cell, axis int) int { return int(t.levels[cell][axis]) }

// CellSize is a cell's extent along an axis.
func (t *Tree) CellSize(cell, axis int) float64 {
	a := &t.axes[axis]
	return (a.Hi - a.Lo) / float64(a.RootCount<<t.levels[cell][axis])
}

// Bounds writes a cell's lower and upper corner.
func (t *Tree) Bounds(cell int, lo, hi []float64) {
	origin := t.latticePoint(t.Corners(cell)[0])
	for i := range t.axes {
		lo[i] = t.coordinate(i, origin[i])
		hi[i] = t.coordinate(i, origin[i]+1<<(t.maxLevel[i]-t.levels[cell][i]))
	}
}

// Position writes a vertex's coordinates.
func (t *Tree) Position(vertex int, x []float64) {
	for i, k := range t.latticePoint(int32(vertex)) {
		x[i] = t.coordinate(i, k)
	}
}

// Positions fills the columns of x with the coordinates of consecutive vertices, starting at from.
func (t *Tree) Positions(from int, x [][]float64) {
	for i, column := range x {
		for k := range column {
			column[k] = t.coordinate(i, t.lattice[(from+k)*len(x)+i])
		}
	}
}

func (t *Tree) latticePoint(vertex int32) []uint32 {
	return t.lattice[int(vertex)*len(t.axes):][:len(t.axes)]
}

// coordinate converts lattice steps to the axis's units, exactly at both bounds.
func (t *Tree) coordinate(axis int, steps uint32) float64 {
	a := &t.axes[axis]
	return a.interpolate(float64(steps) / float64(a.RootCount<<t.maxLevel[axis]))
}

// interpolate returns the coordinate at a fraction of the range. The conversions prevent fused
// multiply-add, which rounds differently at each inlined call and on each processor.
func (a *Axis) interpolate(fraction float64) float64 {
	return float64(a.Lo*(1-fraction)) + float64(a.Hi*fraction)
}
