package render

import "gonum.org/v1/gonum/spatial/r3"

// surfaceVertex is a point of a zero level set with the value's gradient there, in fractions of the volume's sides.
type surfaceVertex struct{ position, gradient r3.Vec }

// volumeNode indexes a node of a [Volume] by column, row and layer.
type volumeNode [3]int

// kuhnTetrahedra lists the corners of the six tetrahedra around a cube's main diagonal. Bit i of a corner selects the
// upper side of axis i. Adjacent cubes divide their common face alike, so the surface has no cracks.
var kuhnTetrahedra = [6][4]int{{0, 1, 3, 7}, {0, 1, 5, 7}, {0, 2, 3, 7}, {0, 2, 6, 7}, {0, 4, 5, 7}, {0, 4, 6, 7}}

func (v *Volume) getSize() volumeNode {
	return volumeNode{v.Layers[0].ColumnCount, v.Layers[0].RowCount, len(v.Layers)}
}

func (v *Volume) getValue(n volumeNode) float64 {
	g := &v.Layers[n[2]]
	return float64(g.Values[n[1]*g.ColumnCount+n[0]])
}

// computeVertex returns a node's position and its gradient by central differences, which are one-sided on the faces.
func (v *Volume) computeVertex(n volumeNode) surfaceVertex {
	var position, gradient [3]float64
	for axis, size := range v.getSize() {
		lo, hi := n, n
		lo[axis], hi[axis] = max(n[axis]-1, 0), min(n[axis]+1, size-1)
		position[axis] = float64(n[axis]) / float64(size-1)
		gradient[axis] = (v.getValue(hi) - v.getValue(lo)) * float64(size-1) / float64(hi[axis]-lo[axis])
	}
	return surfaceVertex{r3.Vec{X: position[0], Y: position[1], Z: position[2]}, r3.Vec{X: gradient[0], Y: gradient[1], Z: gradient[2]}}
}

func lerpVec(a, b r3.Vec, fraction float64) r3.Vec {
	return r3.Add(a, r3.Scale(fraction, r3.Sub(b, a)))
}

// visitTriangles calls visit for each triangle of the boundary of {V ≤ 0}, by marching tetrahedra. A triangle's vertices
// run counterclockwise as seen from the side where V > 0.
func (v *Volume) visitTriangles(visit func(a, b, c surfaceVertex)) {
	size := v.getSize()
	for layer := range size[2] - 1 {
		for row := range size[1] - 1 {
			for column := range size[0] - 1 {
				getCorner := func(k int) volumeNode { return volumeNode{column + k&1, row + k>>1&1, layer + k>>2} }
				var values [8]float64
				positiveCount := 0
				for k := range values {
					if values[k] = v.getValue(getCorner(k)); values[k] > 0 {
						positiveCount++
					}
				}
				if positiveCount%8 == 0 {
					continue
				}
				var corners [8]surfaceVertex
				for k := range corners {
					corners[k] = v.computeVertex(getCorner(k))
				}
				for _, tetrahedron := range kuhnTetrahedra {
					cutTetrahedron(tetrahedron, &values, &corners, visit)
				}
			}
		}
	}
}

// cutTetrahedron visits the up to two triangles in which the linear interpolant of a tetrahedron is 0.
func cutTetrahedron(tetrahedron [4]int, values *[8]float64, corners *[8]surfaceVertex, visit func(a, b, c surfaceVertex)) {
	positive, negative := make([]int, 0, 4), make([]int, 0, 4)
	for _, k := range tetrahedron {
		if values[k] > 0 {
			positive = append(positive, k)
		} else {
			negative = append(negative, k)
		}
	}
	cuts := make([]surfaceVertex, 0, 4)
	for _, p := range positive {
		for _, n := range negative {
			fraction := values[p] / (values[p] - values[n])
			if !(fraction >= 0 && fraction <= 1) { // a value is not finite
				return
			}
			cuts = append(cuts, surfaceVertex{lerpVec(corners[p].position, corners[n].position, fraction), lerpVec(corners[p].gradient, corners[n].gradient, fraction)})
		}
	}
	for k := 2; k < len(cuts); k++ { // a triangle strip
		a, b, c := cuts[k-2], cuts[k-1], cuts[k]
		if r3.Dot(r3.Triangle{a.position, b.position, c.position}.Normal(), r3.Sub(corners[positive[0]].position, corners[negative[0]].position)) < 0 {
			b, c = c, b
		}
		visit(a, b, c)
	}
}

// ListTriangles returns the triangles of the zero level set, as the state coordinates of their vertices.
func (v *Volume) ListTriangles() (triangles [][3][3]float64) {
	toData := func(vertex surfaceVertex) [3]float64 {
		p, bounds := vertex.position, v.Layers[0].Bounds
		return [3]float64{bounds.Min.X + p.X*bounds.Width(), bounds.Min.Y + p.Y*bounds.Height(), v.Z.Range.Lo + p.Z*v.Z.Range.Width()}
	}
	v.visitTriangles(func(a, b, c surfaceVertex) {
		triangles = append(triangles, [3][3]float64{toData(a), toData(b), toData(c)})
	})
	return triangles
}

// traceSection returns the curves in which the zero level set meets the plane at a fraction of an axis.
func (v *Volume) traceSection(axis int, fraction float64) (lines [][]r3.Vec) {
	size := v.getSize()
	first, second := (axis+1)%3, (axis+2)%3
	between := locateFraction(fraction, size[axis])
	g := newGrid(NewRect(0, 0, 1, 1), size[first], size[second])
	for k := range g.Values {
		var lo volumeNode
		lo[axis], lo[first], lo[second] = between.lo, k%g.ColumnCount, k/g.ColumnCount
		hi := lo
		hi[axis] = between.hi
		g.Values[k] = -float32(v.getValue(lo))*(1-between.fraction) - float32(v.getValue(hi))*between.fraction
	}
	for _, line := range traceZeroLevel(g) {
		points := make([]r3.Vec, len(line))
		for k, p := range line {
			var position [3]float64
			position[axis], position[first], position[second] = fraction, p.X, p.Y
			points[k] = r3.Vec{X: position[0], Y: position[1], Z: position[2]}
		}
		lines = append(lines, points)
	}
	return lines
}
