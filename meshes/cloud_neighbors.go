package meshes

import "math"

// maxNeighbors bounds the number of candidate vertices for a stencil.
const maxNeighbors = 64

// neighborSearch is the workspace of a k-nearest-neighbor search in a cloud.
type neighborSearch struct {
	cloud         *Cloud
	neighborCount int
	nearest       []neighbor // nearest first
	buffer        [maxNeighbors]neighbor
	query         [MaxDim]float32 // the point, or its periodic image
	shiftedAxes   uint8           // bit mask of the axes along which query is shifted by one period
	boxDistance   [MaxDim]float32 // per axis, the distance from query to the box of the current node

	vertices [maxNeighbors]int32           // the candidates for the stencil
	offsets  [maxNeighbors][MaxDim]float64 // candidate position minus the interpolated point
}

type neighbor struct {
	squaredDistance float32
	vertex          int32
}

// computeStencil writes the interpolation vertices and weights of p. While p is outside the convex hull of the
// candidates, as beside a denser part of the cloud, it adds candidates from the uncovered side at a doubling radius.
func (n *neighborSearch) computeStencil(p [MaxDim]float32, vertices []int32, weights []float32) {
	c := n.cloud
	d := len(c.axes)
	var s simplex
	center := p
	count := 0
	radius := 0.0
	for neighborCount := 3*d + 1; count+neighborCount <= maxNeighbors && radius < 1; neighborCount = d + 1 {
		n.findNearest(center, neighborCount)
		for _, candidate := range n.nearest {
			for i, coordinate := range c.normalized[int(candidate.vertex)*d:][:d] {
				n.offsets[count][i] = float64(coordinate - p[i])
				if c.axes[i].Periodic {
					n.offsets[count][i] -= math.Round(n.offsets[count][i])
				}
			}
			n.vertices[count] = candidate.vertex
			count++
		}
		if s.findMinNormPoint(n.offsets[:count], d) {
			break
		}
		radius = max(2*radius, math.Sqrt(float64(n.nearest[len(n.nearest)-1].squaredDistance)), 1e-7)
		scale := radius / math.Sqrt(s.squaredNorm)
		for i, a := range c.axes {
			center[i] = p[i] - float32(scale*s.mean[i])
			if a.Periodic {
				center[i] -= float32(math.Floor(float64(center[i])))
			} else {
				center[i] = min(max(center[i], 0), 1)
			}
		}
	}
	for j := range vertices {
		vertices[j] = n.vertices[s.members[min(j, s.size-1)]]
		weights[j] = 0
		if j < s.size {
			weights[j] = float32(s.weights[j])
		}
	}
}

// shiftByPeriod returns the periodic image of a normalized coordinate beyond the nearer boundary
// if shift is set, and otherwise the coordinate itself.
func shiftByPeriod(coordinate float32, shift bool) float32 {
	switch {
	case !shift:
		return coordinate
	case coordinate < 0.5:
		return coordinate + 1
	}
	return coordinate - 1
}

func (n *neighborSearch) findNearest(p [MaxDim]float32, neighborCount int) {
	c := n.cloud
	periodicAxes := uint8(0)
	for i, a := range c.axes {
		if a.Periodic {
			periodicAxes |= 1 << i
		}
	}
	n.neighborCount = neighborCount
	n.nearest = n.buffer[:0]
	for n.shiftedAxes = 0; ; n.shiftedAxes = (n.shiftedAxes - periodicAxes) & periodicAxes { // every subset of periodicAxes
		var squaredDistance float32
		for i := range c.axes {
			n.query[i] = shiftByPeriod(p[i], n.shiftedAxes>>i&1 == 1)
			n.boxDistance[i] = max(0, -n.query[i], n.query[i]-1)
			squaredDistance += n.boxDistance[i] * n.boxDistance[i]
		}
		n.searchSubtree(1, 0, c.VertexCount(), squaredDistance)
		if n.shiftedAxes == periodicAxes {
			return
		}
	}
}

// pruningDistance is the squared distance at and beyond which a vertex cannot enter the result.
func (n *neighborSearch) pruningDistance() float32 {
	if len(n.nearest) < n.neighborCount {
		return math.MaxFloat32
	}
	return n.nearest[n.neighborCount-1].squaredDistance
}

// searchSubtree searches the vertices [from, to) of node, whose box is at squaredDistance from the query.
func (n *neighborSearch) searchSubtree(node, from, to int, squaredDistance float32) {
	c := n.cloud
	d := len(c.axes)
	if squaredDistance >= n.pruningDistance() {
		return
	}
	if node < len(c.splits) {
		split := c.splits[node]
		bounds := [3]int{from, from + (to-from)/2, to}
		side := 0
		planeOffset := n.query[split.axis] - split.position
		previous := n.boxDistance[split.axis]
		if planeOffset >= 0 {
			side = 1
		}
		n.searchSubtree(2*node+side, bounds[side], bounds[side+1], squaredDistance)
		n.boxDistance[split.axis] = planeOffset
		n.searchSubtree(2*node+1-side, bounds[1-side], bounds[2-side], squaredDistance-previous*previous+planeOffset*planeOffset)
		n.boxDistance[split.axis] = previous
		return
	}
	limit := n.pruningDistance()
	for v := from; v < to; v++ {
		var squaredDistance float32
		for i, coordinate := range c.normalized[v*d:][:d] {
			squaredDistance += (coordinate - n.query[i]) * (coordinate - n.query[i])
		}
		if squaredDistance >= limit {
			continue
		}
		index := min(len(n.nearest), n.neighborCount-1)
		n.nearest = n.nearest[:index+1]
		for ; index > 0 && n.nearest[index-1].squaredDistance > squaredDistance; index-- {
			n.nearest[index] = n.nearest[index-1]
		}
		n.nearest[index] = neighbor{squaredDistance, int32(v)}
		limit = n.pruningDistance()
	}
}
