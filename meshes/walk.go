package meshes

// rootRange is the half-open box [lo, hi) of root cell indices.
type rootRange struct{ lo, hi [MaxDim]int }

func (t *Tree) allRoots() (r rootRange) {
	for i, a := range t.axes {
		r.hi[i] = a.RootCount
	}
	return r
}

// chooseSplit returns the first longest axis of r and the index at which to bisect it. The axis is
// −1 for a single root cell.
func (t *Tree) chooseSplit(r *rootRange) (axis, position int) {
	axis, longest := -1, 1
	for i := range t.axes {
		if n := r.hi[i] - r.lo[i]; n > longest {
			axis = i
			longest = n
			position = r.lo[i] + n/2
		}
	}
	return axis, position
}

func (t *Tree) rootIndex(position *[MaxDim]int) int {
	root := 0
	for i := len(t.axes) - 1; i >= 0; i-- {
		root = root*t.axes[i].RootCount + position[i]
	}
	return root
}

// visitRoots visits the root cells by recursive bisection, which preserves spatial locality.
func (t *Tree) visitRoots(visit func(root int, position *[MaxDim]int)) {
	// The order within a range depends on its shape alone, so it is computed once for each shape of the small ranges.
	const maxPatternSize = 256
	type offset struct {
		root     int
		position [MaxDim]int
	}
	patterns := map[[MaxDim]int][]offset{}
	var position [MaxDim]int
	t.bisectRoots(new(t.allRoots()), maxPatternSize, func(r *rootRange) {
		var shape rootRange
		for i := range t.axes {
			shape.hi[i] = r.hi[i] - r.lo[i]
		}
		pattern := patterns[shape.hi]
		if pattern == nil {
			t.bisectRoots(&shape, 1, func(cell *rootRange) { pattern = append(pattern, offset{t.rootIndex(&cell.lo), cell.lo}) })
			patterns[shape.hi] = pattern
		}
		first := t.rootIndex(&r.lo)
		for k := range pattern {
			for i := range t.axes {
				position[i] = r.lo[i] + pattern[k].position[i]
			}
			visit(first+pattern[k].root, &position)
		}
	})
}

// bisectRoots visits in order the parts of r that have at most maxSize root cells. It changes r and restores it.
func (t *Tree) bisectRoots(r *rootRange, maxSize int, visit func(*rootRange)) {
	size := 1
	for i := range t.axes {
		size *= r.hi[i] - r.lo[i]
	}
	if size <= maxSize {
		visit(r)
		return
	}
	axis, index := t.chooseSplit(r)
	lo, hi := r.lo[axis], r.hi[axis]
	r.hi[axis] = index
	t.bisectRoots(r, maxSize, visit)
	r.lo[axis], r.hi[axis] = index, hi
	t.bisectRoots(r, maxSize, visit)
	r.lo[axis] = lo
}

// Walk visits in preorder every box of the tree that intersects the query box from lo to hi. It
// skips the descendants of a box for which visit returns false. A query of zero thickness on a
// face intersects only the upper side, as a point does. visit must not retain its arguments.
func (t *Tree) Walk(lo, hi []float64, visit func(lo, hi []float64, leaf bool) bool) {
	t.walk(lo, hi, func(lo, hi []float64, cell int) bool { return visit(lo, hi, cell >= 0) })
}

// VisitCells visits the cells that intersect the box from lo to hi, with their bounds. It skips
// every subtree or cell whose box keep rejects.
func (t *Tree) VisitCells(lo, hi []float64, keep func(lo, hi []float64) bool, visit func(cell int, lo, hi []float64)) {
	t.walk(lo, hi, func(lo, hi []float64, cell int) bool {
		kept := keep(lo, hi)
		if kept && cell >= 0 {
			visit(cell, lo, hi)
		}
		return kept
	})
}

// walk is Walk with the cell index, which is −1 for an internal node.
func (t *Tree) walk(from, to []float64, visit func(lo, hi []float64, cell int) bool) {
	lo, hi := make([]float64, len(t.axes)), make([]float64, len(t.axes))
	for i, a := range t.axes {
		lo[i], hi[i] = a.Lo, a.Hi
		if to[i] < a.Lo || from[i] > a.Hi {
			return
		}
	}
	visitHalves := func(axis int, middle float64, visitHalf func(upper int)) {
		if saved := hi[axis]; from[axis] < middle {
			hi[axis] = middle
			visitHalf(0)
			hi[axis] = saved
		}
		if saved := lo[axis]; to[axis] >= middle {
			lo[axis] = middle
			visitHalf(1)
			lo[axis] = saved
		}
	}
	var visitNode func(n node)
	visitNode = func(n node) {
		if axis := n.tag(); axis == leafTag {
			visit(lo, hi, n.index())
		} else if visit(lo, hi, -1) {
			visitHalves(axis, (lo[axis]+hi[axis])/2, func(upper int) { visitNode(t.nodes[n.index()+upper]) })
		}
	}
	var visitRootRange func(r rootRange)
	visitRootRange = func(r rootRange) {
		if axis, position := t.chooseSplit(&r); axis < 0 {
			visitNode(t.nodes[t.rootIndex(&r.lo)])
		} else if visit(lo, hi, -1) {
			parts := [2]rootRange{r, r}
			parts[0].hi[axis], parts[1].lo[axis] = position, position
			visitHalves(axis, t.coordinate(axis, uint32(position)<<t.maxLevel[axis]), func(upper int) { visitRootRange(parts[upper]) })
		}
	}
	visitRootRange(t.allRoots())
}
