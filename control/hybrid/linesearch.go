package hybrid

import (
	"math"

	"bellmesh/sim"
)

// controlTolerance is the precision of a continuous control, relative to its magnitude or its range, whichever is less.
// The value loses about its square.
const controlTolerance = 4e-4

// maxLineSteps bounds the trials of one line search.
const maxLineSteps = 48

// lineSearch maximizes a function of one control near a guess, by parabolas and golden sections as in Brent's method.
// The caller evaluates the trials that it proposes, so that many searches can share a batch.
type lineSearch struct {
	control *sim.Control
	// points has the best three trials so far, the best first, and count their number.
	points [3]trial
	count  int
	// The maximum lies within bounds. An end that is not closed is that of the range, and has not been tried.
	bounds   [2]float64
	isClosed [2]bool
	// isBlocked marks an end that breaks a constraint. The loss is then of first order in the distance, which must be far smaller.
	isBlocked [2]bool
	// steps has the sizes of the last two steps, the later first.
	steps      [2]float64
	stepCount  int
	isPolished bool // proposeLast has been called
}

type trial struct{ u, score float64 }

// begin starts a search that has tried only guess.
func (s *lineSearch) begin(c *sim.Control, guess trial) {
	*s = lineSearch{control: c, points: [3]trial{guess}, count: 1, bounds: [2]float64{c.Range.Lo, c.Range.Hi}, steps: [2]float64{math.Inf(1), math.Inf(1)}}
	if c.Periodic {
		s.bounds = [2]float64{guess.u - c.Range.Width()/2, guess.u + c.Range.Width()/2}
	}
}

// observe takes in a trial, and reports whether it is the best so far.
func (s *lineSearch) observe(t trial) (isBest bool) {
	best := s.points[0]
	isBest = t.score > best.score
	worse, better := t, best
	if isBest {
		worse, better = best, t
	}
	side := 0
	if worse.u > better.u {
		side = 1
	}
	s.bounds[side], s.isClosed[side] = worse.u, true
	s.isBlocked[side] = worse.score < minFeasibleScore && better.score > minFeasibleScore
	index := min(s.count, 2)
	if s.count == 3 && t.score <= s.points[2].score && math.Abs(t.u-best.u) >= math.Abs(s.points[2].u-best.u) {
		return false
	}
	for ; index > 0 && t.score > s.points[index-1].score; index-- {
		s.points[index] = s.points[index-1]
	}
	s.points[index], s.count = t, min(s.count+1, 3)
	return isBest
}

// propose returns the next value to try, or false if the search has converged.
func (s *lineSearch) propose() (u float64, ok bool) {
	x, width := s.points[0].u, s.control.Range.Width()
	tolerance := controlTolerance * min(width, max(math.Abs(x), width/500))
	gaps := [2]float64{x - s.bounds[0], s.bounds[1] - x}
	for side, gap := range gaps {
		if s.isClosed[side] && gap <= 4.5*tolerance || gap <= 0 {
			gaps[side] = 0
		}
	}
	s.stepCount++
	for side, bound := range s.bounds {
		if gaps == [2]float64{} && s.isBlocked[side] && math.Abs(bound-x) > tolerance/30 && s.stepCount <= maxLineSteps {
			return (x + bound) / 2, true
		}
	}
	if gaps == [2]float64{} {
		return s.proposeLast(tolerance)
	}
	if s.isPolished || s.stepCount > maxLineSteps || s.count == 3 && s.points[0].score == s.points[2].score && s.points[0].score > minFeasibleScore {
		return 0, false
	}
	side, direction := 0, -1.0
	if gaps[1] > gaps[0] {
		side, direction = 1, 1
	}
	span := 0.0
	for _, p := range s.points[1:s.count] {
		span = max(span, math.Abs(p.u-x))
	}
	step := s.findVertex() - x
	switch target := x + step; {
	case s.count == 1 || s.count == 2 && span <= 4.5*tolerance || min(gaps[0], gaps[1]) == 0 && !s.isClosed[1-side] && s.stepCount == 1:
		step = direction * 4 * tolerance // beside the guess, or beside an end of the range
	case math.Abs(step) < tolerance && span <= 24*tolerance:
		return s.proposeLast(tolerance)
	case math.Abs(step) < tolerance:
		step = direction * 4 * tolerance
	case target < x && !s.isClosed[0] && gaps[0] > 0, target > x && !s.isClosed[1] && gaps[1] > 0:
		step = min(max(step, -64*span), 64*span)
	case target > x-gaps[0] && target < x+gaps[1] && math.Abs(step) < s.steps[1]/2:
	case s.isClosed[side]:
		step = direction * 0.382 * gaps[side]
	default:
		step = direction * 8 * span
	}
	s.steps = [2]float64{math.Abs(step), s.steps[0]}
	return min(max(x+step, s.bounds[0]), s.bounds[1]), true
}

// proposeLast returns the vertex of the parabola through trials that are all near the maximum, once. Where the function is
// smooth, that is far more precise than the tolerance.
func (s *lineSearch) proposeLast(tolerance float64) (u float64, ok bool) {
	u = s.findVertex()
	ok = !s.isPolished && u > s.bounds[0] && u < s.bounds[1] && math.Abs(u-s.points[0].u) > tolerance/20
	s.isPolished = true
	return u, ok
}

// findVertex returns the maximum of the parabola through the points, or NaN if it has none.
func (s *lineSearch) findVertex() float64 {
	a, b, c := s.points[0], s.points[1], s.points[2]
	slope := (b.score - a.score) / (b.u - a.u)
	curvature := ((c.score-a.score)/(c.u-a.u) - slope) / (c.u - b.u)
	if s.count < 3 || !(curvature < 0) || max(math.Abs(a.score), math.Abs(c.score)) > -minFeasibleScore {
		return math.NaN()
	}
	return (a.u+b.u)/2 - slope/(2*curvature)
}
