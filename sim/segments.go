package sim

import (
	"math"
	"slices"
)

// A segment is searched without its ends, which may lie on a region's boundary, where rounding would decide.
// Unequal margins keep the middle off it too, on a segment between two points of the mesh.
const segmentStart, segmentEnd = 1e-9, 1 - 1e-7

// loadSegment makes e hold the straight line from a to b.
func (e *eventLocator) loadSegment(a, b []float64) {
	for i := range a {
		e.curve[i] = cubic{a[i], e.model.States[i].Difference(a[i], b[i])}
	}
}

// HidesInterior reports whether the states in a region tell nothing about those beside it. The value jumps at
// an obstacle, unless noise carries runs into it.
func (m *Model) HidesInterior(r Region) bool { return r.Outcome == Obstacle && m.Noise == nil }

// SegmentCrossesRegion reports whether the segment from a to b meets region r. If b lies in the region,
// the result is [Model.HidesInterior].
func (g *Integrator) SegmentCrossesRegion(r int, a, b []float64) (isMet bool) {
	e, m := &g.locator, g.model
	e.loadSegment(a, b)
	const start, end = segmentStart, segmentEnd
	shape := m.Regions[r].Shape
	switch {
	case shape.LevelSet(b) >= 0:
		isMet = m.HidesInterior(m.Regions[r])
	case e.isConcave(r):
		e.evaluationsLeft = maxBracketEvaluations
		_, isMet = e.bracketEntry(r, bracket{start, end, e.evaluateLevelSet(r, start), e.evaluateLevelSet(r, end)})
	case e.mayIntersect(r, start, end):
		_, isMet = e.bisectInterval(r, start, end, maxForks-1)
	}
	return isMet
}

// SegmentBatch is [Integrator.SegmentCrossesRegion] for many segments and regions at once.
// It shares its integrator's memory, and is not safe to use concurrently with it.
type SegmentBatch struct {
	// Starts and Ends hold the segments. The caller resizes them, within the batch's capacity.
	Starts, Ends Batch

	integrator *Integrator
	clipper    *pathClipper
	axes       []axisStep
	sizes      []float64 // all 1
	start, end []float64
}

// NewSegmentBatch returns a batch for up to n segments.
func (g *Integrator) NewSegmentBatch(n int) *SegmentBatch {
	d := g.model.Dim()
	s := &SegmentBatch{
		Starts: NewBatch(d, n), Ends: NewBatch(d, n), integrator: g, clipper: newPathClipper(&g.locator, n),
		sizes: slices.Repeat([]float64{1}, n), start: make([]float64, d), end: make([]float64, d),
	}
	for i := range d {
		columns := newColumns(3, n)
		s.axes = append(s.axes, axisStep{displacement: columns[0], lo: columns[1], hi: columns[2], limits: g.stages.axes[i].limits})
	}
	return s
}

// FindCrossings writes, per segment, whether it crosses one of the regions.
func (s *SegmentBatch) FindCrossings(regions []int, isCrossing []bool) {
	if s.Starts.Len() == 0 {
		return
	}
	m, c := s.integrator.model, s.clipper
	s.loadAxes()
	c.loadPaths(s.axes)
	for p := range m.barrierParts {
		if part := &m.barrierParts[p]; slices.Contains(regions, part.region) {
			limit := segmentEnd
			if m.HidesInterior(m.Regions[part.region]) {
				limit = 1
			}
			c.selectPaths(part, segmentStart, limit)
			c.searchRanges(part, s.recordCrossing)
		}
	}
	areAllClipped := !slices.ContainsFunc(regions, func(r int) bool { return !m.isClipped[r] })
	for k := range c.results {
		outcome := c.results[k].outcome
		isCrossing[k] = outcome == clipHit
		if outcome == clipUndecided || outcome == clipMiss && !areAllClipped {
			start, end := s.Starts.Point(k, s.start), s.Ends.Point(k, s.end)
			isCrossing[k] = slices.ContainsFunc(regions, func(r int) bool { return s.integrator.SegmentCrossesRegion(r, start, end) })
		}
	}
}

// loadAxes writes the segments as steps of size 1 at a constant rate.
func (s *SegmentBatch) loadAxes() {
	n := s.Starts.Len()
	for i := range s.axes {
		a, state := &s.axes[i], &s.integrator.model.States[i]
		moves, lo, hi, ends := a.displacement[:n], a.lo[:n], a.hi[:n], s.Ends[i][:n]
		a.x, a.size, a.k1, a.k4, a.lo, a.hi = s.Starts[i], s.sizes[:n], moves, moves, lo, hi
		for k, start := range s.Starts[i] {
			moves[k], lo[k], hi[k] = ends[k]-start, min(start, ends[k]), max(start, ends[k])
		}
		for k := 0; k < n && state.IsPeriodic(); k++ {
			if math.Abs(moves[k]) >= a.limits.period/2 { // across the seam
				moves[k], lo[k], hi[k] = state.Difference(a.x[k], ends[k]), a.limits.lo, a.limits.hi
			}
		}
	}
}

// recordCrossing is a [hitHandler] that records a hit, unless the segment ends in a region that does not hide its interior.
func (s *SegmentBatch) recordCrossing(part *barrierPart, r pathRange, _, _ float64) float64 {
	m := s.integrator.model
	if region := m.Regions[part.region]; m.HidesInterior(region) || region.Shape.LevelSet(s.Ends.Point(r.path, s.end)) < 0 {
		s.clipper.results[r.path].outcome = clipHit
	}
	return r.from
}
