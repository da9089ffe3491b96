package sim

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// StateConstraint is a [Constrain] edge or an [Infeasible] region.
type StateConstraint struct {
	// IsForcing says that somewhere on its boundary every control violates it, as a wall does that is approached at
	// speed. Only such a constraint makes states infeasible that meet it, and only its distance is a margin worth keeping.
	IsForcing bool

	shape Shape   // nil for an edge
	axis  int     // of an edge
	face  float64 // of an edge
	scale float64 // converts the coordinate or the level set to a fraction of the ranges
}

// ComputeMargin returns about the distance from x to the boundary, as a fraction of the ranges. It is negative beyond it.
func (c *StateConstraint) ComputeMargin(x []float64) float64 {
	if c.shape != nil {
		return -c.scale * c.shape.LevelSet(x)
	}
	return c.scale * (x[c.axis] - c.face)
}

// HasForcingConstraint reports whether any of some constraints is forcing.
func HasForcingConstraint(constraints []StateConstraint) bool {
	return slices.ContainsFunc(constraints, func(c StateConstraint) bool { return c.IsForcing })
}

// boundarySampleCount is the number of points at which a constraint's boundary is examined.
const boundarySampleCount = 256

// MeasureStateConstraints returns the model's constraints on the state alone, classified on a sample of their boundaries.
func (m *Model) MeasureStateConstraints() (constraints []StateConstraint) {
	for i, s := range m.States {
		for side, face := range [2]float64{s.Range.Lo, s.Range.Hi} {
			if s.Edges[side] != Constrain {
				continue
			}
			c := StateConstraint{axis: i, face: face, scale: float64(1-2*side) / s.Range.Width()}
			box := m.Box()
			box[i] = Interval{face, face}
			c.IsForcing = m.isForcing(&c, SampleKronecker(box, boundarySampleCount).Points())
			constraints = append(constraints, c)
		}
	}
	for r, region := range m.Regions {
		if region.Outcome != Infeasible || m.regionBounds[r] == nil {
			continue
		}
		c := StateConstraint{shape: region.Shape, scale: 1}
		boundary := m.sampleRegionBoundary(r)
		if slope := m.measureMedianSlope(&c, boundary); slope > 0 && vec.IsFinite(slope) {
			c.scale = 1 / slope
			c.IsForcing = m.isForcing(&c, boundary)
		}
		constraints = append(constraints, c)
	}
	return constraints
}

// sampleRegionBoundary returns points just outside region r, by bisection between samples on either side.
func (m *Model) sampleRegionBoundary(r int) (boundary [][]float64) {
	shape := m.Regions[r].Shape
	box := m.computeAllowedBounds()
	for i, allowed := range box {
		whole := m.States[i].Range
		side := Interval{allowed.Clamp(m.regionBounds[r][i].Lo), allowed.Clamp(m.regionBounds[r][i].Hi)}
		padding := side.Width() / 4
		if side.Width() < 1e-6*allowed.Width() { // the boundary is a face of both boxes
			padding = allowed.Width() / 4
		}
		box[i] = Interval{whole.Clamp(side.Lo - padding), whole.Clamp(side.Hi + padding)}
	}
	var inside, outside [][]float64
	for _, x := range SampleKronecker(box, 2*boundarySampleCount).Points() {
		if shape.LevelSet(x) >= 0 {
			inside = append(inside, x)
		} else {
			outside = append(outside, x)
		}
	}
	for k := 0; k < boundarySampleCount && len(inside) > 0 && len(outside) > 0; k++ {
		x := slices.Clone(outside[k%len(outside)])
		m.moveToBoundary(shape, x, inside[k%len(inside)])
		boundary = append(boundary, x)
	}
	return boundary
}

// moveToBoundary moves x, which is outside a shape, towards a point inside it until it is just outside.
func (m *Model) moveToBoundary(shape Shape, x, inside []float64) {
	far, middle := slices.Clone(inside), make([]float64, len(x))
	for range 36 {
		for i := range x {
			middle[i] = m.States[i].Project(x[i] + m.States[i].Difference(x[i], far[i])/2)
		}
		if shape.LevelSet(middle) >= 0 {
			copy(far, middle)
		} else {
			copy(x, middle)
		}
	}
}

// measureMedianSlope returns the median norm of a margin's gradient, per range, over some points, or 0 without any.
func (m *Model) measureMedianSlope(c *StateConstraint, points [][]float64) float64 {
	const step = 1e-7
	if len(points) == 0 {
		return 0
	}
	slopes := make([]float64, len(points))
	for k, x := range points {
		center := c.ComputeMargin(x)
		for i, coordinate := range x {
			// The greater margin is outside the region, where the formulas are defined.
			difference := 0.0
			for _, sign := range [2]float64{-1, 1} {
				x[i] = coordinate + sign*step*m.States[i].Range.Width()
				difference = max(difference, c.ComputeMargin(x)-center)
			}
			x[i] = coordinate
			slopes[k] = math.Hypot(slopes[k], difference/step)
		}
	}
	slices.Sort(slopes)
	return slopes[len(slopes)/2]
}

// isForcing reports whether, at one of the points of its boundary, every admissible action lowers a constraint's margin,
// in a game under some response.
func (m *Model) isForcing(c *StateConstraint, boundary [][]float64) bool {
	d, actionCount, responseCount := m.Dim(), len(m.Actions), m.ResponseCount()
	u, rates := BatchOf(m.Actions...), NewBatch(d+1, actionCount)
	admissibility := make([]float64, actionCount)
	rate := make([]float64, d)
	return slices.ContainsFunc(boundary, func(point []float64) bool {
		if m.FindRegion(point) >= 0 {
			return false
		}
		x := BatchOf(slices.Repeat([][]float64{point}, actionCount)...)
		m.Rates(x, u, rates[:d], rates[d])
		m.EvaluateAdmissibility(x, u, admissibility)
		hasAdmissible := slices.Max(admissibility) >= 0
		for first := 0; first < actionCount; first += responseCount {
			isSafe := admissibility[first] >= 0 || !hasAdmissible
			for a := first; a < first+responseCount && isSafe; a++ {
				isSafe = !(m.measureApproach(c, point, rates[:d].Point(a, rate), m.Scales.MinCrossingTime) > approachTolerance)
			}
			if isSafe {
				return false
			}
		}
		return true
	})
}

// approachTolerance is the result of measureApproach that rounding can explain.
const approachTolerance = 1e-7

// measureApproach returns by how much a constraint's margin at x falls over the displacement scale·direction, to first order.
func (m *Model) measureApproach(c *StateConstraint, x, direction []float64, scale float64) float64 {
	const step = 1e-6
	var buffer [MaxAxes]float64
	moved := buffer[:len(x)]
	for i := range x {
		moved[i] = x[i] + step*scale*direction[i]
	}
	return (c.ComputeMargin(x) - c.ComputeMargin(moved)) / step
}

// CanEnterRegion reports whether the drift or the noise under the control u crosses into region r where the segment
// from a point outside it to one inside meets its boundary. They do not if they vanish there, however near they come.
func (m *Model) CanEnterRegion(r int, outside, inside, u []float64) bool {
	const relativeTolerance = 0.01 // of the speed at the point outside
	d, sources := m.Dim(), m.Noise.sourceCount()
	c := StateConstraint{shape: m.Regions[r].Shape, scale: 1}
	points := [][]float64{outside, slices.Clone(outside)}
	m.moveToBoundary(c.shape, points[1], inside)
	x, controls := BatchOf(points...), BatchOf(u, u)
	rates, sigma := NewBatch(d+1, 2), m.NewDiffusionBatch(2)
	m.Rates(x, controls, rates[:d], rates[d])
	if m.Noise != nil {
		m.Noise.Matrix(x, controls, sigma)
	}
	var drift, noise [2]float64
	for k, point := range points {
		drift[k] = m.measureApproach(&c, point, rates[:d].Point(k, nil), m.Scales.MinCrossingTime)
		column := make([]float64, d)
		for source := range sources {
			for i := range column {
				column[i] = sigma[i*sources+source][k]
			}
			noise[k] = math.Hypot(noise[k], m.measureApproach(&c, point, column, math.Sqrt(m.Scales.MinCrossingTime)))
		}
	}
	tolerance := approachTolerance * (c.ComputeMargin(outside) - c.ComputeMargin(inside))
	return !(drift[1] <= relativeTolerance*max(drift[0], 0)+tolerance && noise[1] <= relativeTolerance*noise[0]+tolerance)
}
