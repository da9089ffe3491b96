package meshes

import (
	"context"
	"math/bits"
	"slices"

	"bellmesh/internal/vec"
)

// Split is the bisection of a cell along an axis.
type Split struct {
	Cell int32
	Axis uint8
}

// TransferOperator maps vertex values from a mesh to its refinement or coarsening.
type TransferOperator struct {
	parents [][2]int32 // the endpoints of the edge that each new vertex bisects, in order of creation
	source  []int32    // per vertex of the new mesh, its index among the old vertices followed by the created ones
}

// Apply returns values on the new mesh. Old vertices keep their values, and a new vertex gets the
// minimum over the endpoints of the edge that it bisects.
func (op TransferOperator) Apply(values []float32) []float32 {
	extended := cloneWithCapacity(values, len(op.source))
	for _, p := range op.parents {
		extended = append(extended, min(extended[p[0]], extended[p[1]]))
	}
	transferred := make([]float32, len(op.source))
	for v, from := range op.source {
		transferred[v] = extended[from]
	}
	return transferred
}

// Refine applies splits in order until one could exceed maxVertices, and returns the new mesh. A cell may
// be listed once per axis. Splits beyond the finest level are ignored. It fails only if ctx is cancelled.
func (t *Tree) Refine(ctx context.Context, splits []Split, maxVertices int) (*Tree, TransferOperator, error) {
	d := len(t.axes)
	e := t.newEditor(ctx, min(maxVertices, t.VertexCount()+len(splits)<<(d-1)))
	leaves := make([]int32, t.CellCount())
	for nodeIndex, n := range t.nodes {
		if n.tag() == leafTag {
			leaves[n.index()] = int32(nodeIndex)
		}
	}
	// An earlier split may have turned the cell into a subtree; then each of its leaves is bisected.
	var splitSubtree func(nodeIndex, axis int) bool
	splitSubtree = func(nodeIndex, axis int) bool {
		if n := e.nodes[nodeIndex]; n.tag() != leafTag {
			return splitSubtree(n.index(), axis) && splitSubtree(n.index()+1, axis)
		}
		if e.vertexCount+1<<(d-1) > maxVertices {
			return false
		}
		e.bisectLeaf(nodeIndex, axis)
		return true
	}
	for k, s := range splits {
		if k%1024 == 0 && ctx.Err() != nil || !splitSubtree(int(leaves[s.Cell]), int(s.Axis)) {
			break
		}
	}
	return e.buildTree()
}

// editor is a mutable copy of a tree that is being refined or coarsened.
type editor struct {
	Tree
	ctx         context.Context // cancellation ends every loop early, and buildTree returns the error
	vertexCount int
	hashTable   []int32 // open-addressing hash table from lattice point to vertex index plus 1
	hashShift   int     // right shift from a hash to a slot index
	parents     [][2]int32
	// recentEdges is a direct-mapped cache. Up to 2^(d−1) cells bisect the same edge, and a search of the hash table misses the processor's caches.
	recentEdges []bisectedEdge
}

// bisectedEdge is an edge from the vertex a to b, with its midpoint's index plus 1.
type bisectedEdge struct{ a, b, midpoint int32 }

// newEditor copies the tree, with capacity for about vertexCapacity vertices.
func (t *Tree) newEditor(ctx context.Context, vertexCapacity int) *editor {
	vertexCapacity = max(vertexCapacity, t.VertexCount())
	cellCapacity := t.CellCount() * (vertexCapacity + vertexCapacity/8) / t.VertexCount()
	e := &editor{Tree: *t, ctx: ctx, vertexCount: t.VertexCount()}
	e.nodes = cloneWithCapacity(t.nodes, len(t.nodes)+2*(cellCapacity-t.CellCount()))
	e.levels = cloneWithCapacity(t.levels, cellCapacity)
	e.orientations = cloneWithCapacity(t.orientations, cellCapacity)
	e.corners = cloneWithCapacity(t.corners, cellCapacity<<len(t.axes))
	e.lattice = cloneWithCapacity(t.lattice, vertexCapacity*len(t.axes))
	e.parents = make([][2]int32, 0, vertexCapacity-e.vertexCount)
	e.rebuildHashTable(vertexCapacity)
	e.recentEdges = vec.ResizeZeroed[bisectedEdge](nil, min(len(e.hashTable), 1<<14))
	return e
}

func cloneWithCapacity[T any](s []T, capacity int) []T { return append(make([]T, 0, capacity), s...) }

// rebuildHashTable sizes the hash table for a load factor of at most 1/2 at vertexCapacity vertices, and fills it.
func (e *editor) rebuildHashTable(vertexCapacity int) {
	sizeBits := bits.Len(uint(2 * vertexCapacity))
	e.hashTable = vec.ResizeZeroed[int32](nil, 1<<sizeBits)
	e.hashShift = 64 - sizeBits
	for v := range int32(e.vertexCount) {
		if v%4096 == 0 && e.ctx.Err() != nil {
			return
		}
		slot := e.hashPoint(e.latticePoint(v))
		for e.hashTable[slot] != 0 {
			slot = (slot + 1) & (len(e.hashTable) - 1)
		}
		e.hashTable[slot] = v + 1
	}
}

func (e *editor) hashPoint(point []uint32) int {
	var h uint64
	for _, k := range point {
		h = (bits.RotateLeft64(h, 29) ^ uint64(k)) * 0x9e3779b97f4a7c15
	}
	return int(h >> (e.hashShift & 63))
}

// findOrAddMidpoint returns the midpoint vertex of the edge from a to b, which lies steps lattice
// steps above a along axis. It creates the vertex if there is none.
func (e *editor) findOrAddMidpoint(a, b int32, axis int, steps uint32) int32 {
	var buffer [MaxDim]uint32
	point := buffer[:copy(buffer[:], e.latticePoint(a))]
	point[axis] += steps
	slot := e.hashPoint(point)
	for ; e.hashTable[slot] != 0; slot = (slot + 1) & (len(e.hashTable) - 1) {
		if v := e.hashTable[slot] - 1; slices.Equal(e.latticePoint(v), point) {
			return v
		}
	}
	e.lattice = append(e.lattice, point...)
	e.parents = append(e.parents, [2]int32{a, b})
	e.vertexCount++
	e.hashTable[slot] = int32(e.vertexCount)
	if 2*e.vertexCount > len(e.hashTable) {
		e.rebuildHashTable(e.vertexCount)
	}
	return int32(e.vertexCount - 1)
}

// bisectLeaf splits the leaf at nodeIndex along axis. It returns false if the leaf is at the finest level.
func (e *editor) bisectLeaf(nodeIndex, axis int) bool {
	lower := e.nodes[nodeIndex].index()
	upper := len(e.levels)
	if e.levels[lower][axis] >= e.maxLevel[axis] {
		return false
	}
	e.levels[lower][axis]++
	e.levels = append(e.levels, e.levels[lower])
	e.orientations = append(e.orientations, e.orientations[lower])
	e.corners = append(e.corners, e.Corners(lower)...)
	lowerCorners, upperCorners := e.Corners(lower), e.Corners(upper)
	steps := uint32(1) << (e.maxLevel[axis] - e.levels[lower][axis])
	for c := range lowerCorners {
		if opposite := c | 1<<axis; opposite != c {
			a, b := lowerCorners[c], lowerCorners[opposite]
			edge := &e.recentEdges[(int(a)*len(e.axes)+axis)&(len(e.recentEdges)-1)]
			if edge.a != a || edge.b != b || edge.midpoint == 0 {
				*edge = bisectedEdge{a, b, e.findOrAddMidpoint(a, b, axis, steps) + 1}
			}
			lowerCorners[opposite], upperCorners[c] = edge.midpoint-1, edge.midpoint-1
		}
	}
	e.nodes[nodeIndex] = makeNode(axis, len(e.nodes))
	e.nodes = append(e.nodes, makeNode(leafTag, lower), makeNode(leafTag, upper))
	return true
}

// buildTree returns the edited mesh, renumbered in traversal order.
func (e *editor) buildTree() (*Tree, TransferOperator, error) {
	rootCount := e.rootCount()
	t := &Tree{
		axes: e.axes, maxLevel: e.maxLevel, periods: e.periods,
		nodes:        make([]node, rootCount, len(e.nodes)),
		levels:       make([]levels, 0, len(e.levels)),
		orientations: make([]Orientation, 0, len(e.levels)),
		corners:      make([]int32, len(e.corners)),
		lattice:      make([]uint32, 0, len(e.lattice)),
	}
	newIndices := vec.ResizeZeroed[int32](nil, e.vertexCount) // 0 until visited, then the new index plus 1
	source := make([]int32, 0, e.vertexCount)
	var copySubtree func(n node, nodeIndex int)
	copySubtree = func(n node, nodeIndex int) {
		if len(t.levels)%4096 == 0 && e.ctx.Err() != nil {
			return
		}
		if n.tag() != leafTag {
			children := len(t.nodes)
			t.nodes = t.nodes[:children+2]
			t.nodes[nodeIndex] = makeNode(n.tag(), children)
			copySubtree(e.nodes[n.index()], children)
			copySubtree(e.nodes[n.index()+1], children+1)
			return
		}
		t.nodes[nodeIndex] = makeNode(leafTag, len(t.levels))
		t.levels = append(t.levels, e.levels[n.index()])
		t.orientations = append(t.orientations, e.orientations[n.index()])
		corners := t.Corners(len(t.levels) - 1)
		for c, v := range e.Corners(n.index()) {
			if newIndices[v] == 0 {
				source = append(source, v)
				t.lattice = append(t.lattice, e.latticePoint(v)...)
				newIndices[v] = int32(len(source))
			}
			corners[c] = newIndices[v] - 1
		}
	}
	e.visitRoots(func(root int, _ *[MaxDim]int) { copySubtree(e.nodes[root], root) })
	t.corners = t.corners[:len(t.levels)<<len(t.axes)] // coarsening leaves unused entries
	if err := e.ctx.Err(); err != nil {
		return nil, TransferOperator{}, err
	}
	t.shortcuts = t.newShortcutTable()
	return t, TransferOperator{e.parents, source}, nil
}

// rootCount is the number of root cells.
func (t *Tree) rootCount() int {
	n := 1
	for _, a := range t.axes {
		n *= a.RootCount
	}
	return n
}
