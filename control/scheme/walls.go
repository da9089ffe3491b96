package scheme

import (
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// findThinWallCells marks the cells that a region may cut in two, and lists those regions. Both are nil if there are none.
// Interpolating across such a wall would let values, and so the policy, pass through it.
func findThinWallCells(m *sim.Model, mesh *meshes.Tree) (isCut []bool, walls []int) {
	from, to := make([]float64, m.Dim()), make([]float64, m.Dim())
	for r, region := range m.Regions {
		isThin := m.NewThinnessTest(r)
		if isThin == nil {
			continue
		}
		for i, side := range m.RegionBounds(r) {
			from[i], to[i] = side.Lo, side.Hi
		}
		var cells []int
		isWall := false
		mesh.VisitCells(from, to, func(lo, hi []float64) bool {
			level := region.Shape.LevelSetRange(lo, hi)
			return level.Hi >= 0 && level.Lo < 0
		}, func(cell int, lo, hi []float64) {
			// A wall has no ghost vertices, so those inside it must be hidden even where the cells resolve it.
			if fits := isThin(lo, hi); fits || m.HidesInterior(region) {
				cells, isWall = append(cells, cell), isWall || fits
			}
		})
		if !isWall {
			continue
		}
		if walls = append(walls, r); isCut == nil {
			isCut = make([]bool, mesh.CellCount())
		}
		for _, cell := range cells {
			isCut[cell] = true
		}
	}
	return isCut, walls
}

// visibilityBuffers holds a segment from a point to each vertex of its stencil, for the points in cells with a thin wall.
type visibilityBuffers struct {
	segments *sim.SegmentBatch
	points   []int
	isHidden []bool // per segment
}

// computeStencils sets w.stencils to the vertices and weights of each point, without the vertices behind or in a thin wall.
func (w *workspace) computeStencils(g *Grid, x sim.Batch) { w.computeWeightedStencils(g, x, nil) }

// computeWeightedStencils is computeStencils for points whose weights will be multiplied by discounts, unless that is nil.
// A point with the discount 0 keeps its hidden vertices.
func (w *workspace) computeWeightedStencils(g *Grid, x sim.Batch, discounts []float64) {
	g.Space.ComputeStencils(x, w.stencils.Next, w.stencils.Weight, w.cells)
	if g.thinWallCells == nil {
		return
	}
	width := len(x) + 1
	if w.visibility == nil {
		w.visibility = &visibilityBuffers{segments: w.integrator.NewSegmentBatch(width * w.capacity()), isHidden: make([]bool, width*w.capacity())}
	}
	v := w.visibility
	v.points = v.points[:0]
	for k, cell := range w.cells[:x.Len()] {
		if g.thinWallCells[cell] && (discounts == nil || discounts[k] != 0) {
			v.points = append(v.points, k)
		}
	}
	w.findHiddenVertices(g, x)
	for j, k := range v.points {
		isHidden := v.isHidden[j*width:][:width]
		_, weights := w.stencils.Entries(k)
		var total float32
		isChanged := false
		for i, weight := range weights {
			if isHidden[i] && weight > 0 {
				isChanged = true
			} else {
				total += weight
			}
		}
		for i := 0; i < width && isChanged && total > 0; i++ {
			if weights[i] /= total; isHidden[i] {
				weights[i] = 0
			}
		}
	}
}

// maxDelayRatio bounds the delay of a row by delayDisplacedRows, relative to its duration.
const maxDelayRatio = 4

// delayDisplacedRows charges a step's rows of an MDP for the time that they gain by leaving out hidden vertices.
//
// That moves the interpolated point by a fraction of a cell. A run along a wall would choose the rows that this helps, and gain
// a fixed fraction of its time however fine the mesh. So a row stays at its vertex with the probability that adds the time
// to cover the displacement, and that loop is eliminated. A row with a positive return is left alone, as it may profit from delay.
func (a *characteristicAssembler) delayDisplacedRows(g *Grid, s *sim.Successors, step int, rows mdp.Rows) {
	m, b := a.Model, a.trajectories
	if g.thinWalls == nil || a.minStep > 0 || m.Noise != nil || m.HasOpponent() {
		return
	}
	v, width := a.visibility, m.Dim()+1
	for j, k := range v.points {
		if s.Return[k] > 0 || !slices.Contains(v.isHidden[j*width:][:width], true) {
			continue
		}
		_, weights := a.stencils.Entries(k)
		var squaredDistance, squaredSpeed float64 // in fractions of the ranges
		for i := range m.States {
			state, displacement := &m.States[i], 0.0
			for entry, weight := range weights {
				displacement += float64(weight) * state.Difference(b.X[i][k], v.segments.Ends[i][j*width+entry])
			}
			displacement, speed := displacement/state.Range.Width(), b.Rate[i][k]/state.Range.Width()
			squaredDistance, squaredSpeed = squaredDistance+displacement*displacement, squaredSpeed+speed*speed
		}
		ratio := min(math.Sqrt(squaredDistance/squaredSpeed)/b.Time[k], maxDelayRatio)
		if !(ratio > 0) {
			continue
		}
		stay := ratio / (1 + ratio)
		visits, row := 1/(1-b.Discount[k]*stay), k*a.StepCount()+step
		rows.Reward[row] *= float32(visits)
		a.rowDecays[row] *= float32(visits)
		for entry := range width {
			rows.Weight[row*width+entry] *= float32((1 - stay) * visits)
		}
	}
}

// findHiddenVertices records whether a thin wall or a ridge lies between each listed point and each vertex of its stencil.
func (w *workspace) findHiddenVertices(g *Grid, x sim.Batch) {
	v, width := w.visibility, len(x)+1
	starts, ends := v.segments.Starts, v.segments.Ends
	starts.Resize(len(v.points) * width)
	ends.Resize(len(v.points) * width)
	vertex := w.vertex[:len(x)]
	for j, k := range v.points {
		vertices, _ := w.stencils.Entries(k)
		for entry, index := range vertices {
			g.Space.Position(int(index), vertex)
			for i, coordinate := range vertex {
				starts[i][j*width+entry], ends[i][j*width+entry] = x[i][k], coordinate
			}
		}
	}
	v.segments.FindCrossings(g.thinWalls, v.isHidden)
	for s := 0; g.hasRidges && s < starts.Len(); s++ {
		if _, weights := w.stencils.Entries(v.points[s/width]); weights[s%width] > 0 && !v.isHidden[s] {
			v.isHidden[s] = w.integrator.SegmentCrossesFeature(starts.Point(s, w.point[:0]), ends.Point(s, vertex))
		}
	}
}
