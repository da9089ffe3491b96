package meshes

import "bellmesh/internal/vec"

// Reconstruction is a function's values at the vertices of a tree, with gradients estimated from them.
// Those give the curvature that linear interpolation misses. It is immutable and safe for concurrent use.
type Reconstruction struct {
	tree            *Tree
	values          []float32
	isDiscontinuous []bool  // per cell, or nil
	slopes          []slope // d per vertex
	// stepFractions has, per axis, a lattice step as a fraction of the range.
	stepFractions [MaxDim]float32
}

// slope is a partial derivative, per lattice step.
type slope struct {
	central float32 // exact for quadratics
	limited float32 // by the monotonized central limiter (van Leer, 1977), which is 0 at an extremum
}

// getLatticeWidth is a cell's extent along an axis, in lattice steps.
func (t *Tree) getLatticeWidth(cell, axis int) uint32 {
	return 1 << (t.maxLevel[axis] - t.levels[cell][axis])
}

// computeSecondDifference is a cell's squared width times the mean second derivative along an axis.
func (r *Reconstruction) computeSecondDifference(cell, axis int) float32 {
	d, corners := r.tree.Dim(), r.tree.Corners(cell)
	var sum float32
	for c, v := range corners {
		sum += float32(c>>axis&1*2-1) * r.slopes[int(v)*d+axis].central
	}
	return sum * float32(r.tree.getLatticeWidth(cell, axis)) * 2 / float32(len(corners))
}

// EstimateEdgeErrors writes, per axis, the mean interpolation error on a cell's edges. It is an eighth of the
// second difference, plus the third difference, which is what reveals a jump. A known jump is not interpolated, and does not count,
// nor does an edge with an undefined end.
func (r *Reconstruction) EstimateEdgeErrors(cell int, out []float32) {
	d, corners := r.tree.Dim(), r.tree.Corners(cell)
	for axis := range d {
		width := float32(r.tree.getLatticeWidth(cell, axis))
		var sum float32
		for c, lower := range corners {
			if c>>axis&1 == 1 {
				continue
			}
			upper := corners[c|1<<axis]
			a, b := width*r.slopes[int(lower)*d+axis].central, width*r.slopes[int(upper)*d+axis].central
			edgeError := vec.Abs32(b-a) / 8
			if r.isDiscontinuous == nil || !r.isDiscontinuous[cell] {
				edgeError += vec.Abs32((a+b)/2 - (r.values[upper] - r.values[lower]))
			}
			if edgeError > 0 {
				sum += edgeError
			}
		}
		out[axis] = sum * 2 / float32(len(corners))
	}
}

// AddOneSidedErrors adds, per axis, the error of leaving out the vertices beyond a known jump in a cell. That displaces
// the interpolated point by a fraction of the cell, so it is of first order: the mean change along the cell's edges.
func (r *Reconstruction) AddOneSidedErrors(cell int, out []float32) {
	if r.isDiscontinuous == nil || !r.isDiscontinuous[cell] {
		return
	}
	d, corners := r.tree.Dim(), r.tree.Corners(cell)
	for axis := range d {
		scale := float32(r.tree.getLatticeWidth(cell, axis)) / float32(len(corners))
		for _, v := range corners {
			if slope := vec.Abs32(r.slopes[int(v)*d+axis].central); slope > 0 {
				out[axis] += scale * slope
			}
		}
	}
}

// Move describes the way from a vertex x to an interpolated point y.
type Move struct {
	// Correction is the function less its interpolant at y.
	Correction float32
	// Uncertainty is that of Correction. It is 0 where the function is smooth and monotone.
	Uncertainty float32
	// Variation is Σᵢ |gᵢ (yᵢ − xᵢ)| for the gradient g at y: how far the function can change on the way.
	Variation float32
	// Length is the largest |yᵢ − xᵢ| as a fraction of its axis's range.
	Length float32
}

// MeasureMove describes the move from the vertex x to y = Σⱼ λⱼ yⱼ, given vertices yⱼ of one cell and weights
// in proportion to λⱼ. With the gradients gⱼ there, the correction
//
//	½ Σⱼ λⱼ gⱼ·(y − yⱼ)
//
// is exact for quadratics. The result is the lesser of that sum for the central and for the limited gradients,
// which does not overshoot beside a jump, and its uncertainty is their difference.
func (r *Reconstruction) MeasureMove(x int32, vertices []int32, weights []float32, weightSum float32) (m Move) {
	t := r.tree
	d := len(t.axes)
	start := t.latticePoint(x)
	weights = weights[:len(vertices)]
	inverseSum := 1 / weightSum
	var sum slope
	for i, origin := range t.latticePoint(vertices[0]) {
		period := t.periods[i]
		var meanOffset float32
		var mean, moment slope
		for j, v := range vertices {
			k := int(v)*d + i
			weight, s := weights[j], r.slopes[k]
			offset := weight * float32(wrapSteps(int32(t.lattice[k]-origin), period))
			meanOffset += offset
			mean.central += weight * s.central
			mean.limited += weight * s.limited
			moment.central += offset * s.central
			moment.limited += offset * s.limited
		}
		meanOffset *= inverseSum
		sum.central += meanOffset*mean.central - moment.central
		sum.limited += meanOffset*mean.limited - moment.limited
		steps := vec.Abs32(meanOffset + float32(wrapSteps(int32(origin-start[i]), period)))
		m.Variation += vec.Abs32(mean.central) * steps * inverseSum
		if length := steps * r.stepFractions[i]; length > m.Length {
			m.Length = length
		}
	}
	m.Correction = min(sum.central, sum.limited) * inverseSum / 2
	m.Uncertainty = vec.Abs32(sum.central-sum.limited) * inverseSum / 2
	return m
}

// wrapSteps returns the shortest equivalent of a difference along an axis, whose period is 0 unless it is periodic.
// The sign is arbitrary at half a period.
func wrapSteps(steps, period int32) int32 {
	if period != 0 && (steps > period/2 || steps < -period/2) {
		return steps - (steps>>31|1)*period
	}
	return steps
}
