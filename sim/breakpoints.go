package sim

import (
	"math"
	"slices"
)

// breakpointGap is the fraction of the horizon that steps leave free on either side of one of the [Spec.TimeBreakpoints], so
// that rounding takes no stage across it.
const breakpointGap = 1e-13

// limitToTimeBreakpoints ends each trajectory's next step just before the next of the [Spec.TimeBreakpoints]. A trajectory that
// has arrived there moves past it, and starts with a new step size. The error estimate would accept a step across a
// small jump, and the maximum over rows would select its error.
func (g *Integrator) limitToTimeBreakpoints(b *TrajectoryBatch) {
	m := g.model
	breakpoints, axis := m.TimeBreakpoints, m.TimeAxis()
	gap := breakpointGap * m.States[axis].Range.Width()
	times := b.X[axis]
	next := 0
	for k, time := range times {
		if g.stepSizes[k] == 0 {
			continue
		}
		if next == len(breakpoints) || breakpoints[next] < time-gap/2 || next > 0 && breakpoints[next-1] >= time-gap/2 {
			next, _ = slices.BinarySearch(breakpoints, time-gap/2)
		}
		for ; next < len(breakpoints) && breakpoints[next] < times[k]+2*gap; next++ {
			times[k], g.stepSizes[k] = breakpoints[next]+gap, g.remaining[k]
		}
		if next < len(breakpoints) {
			g.stepSizes[k] = min(g.stepSizes[k], breakpoints[next]-gap-times[k])
		}
	}
}

// maxLatticeCount is the most intervals that [Spec.FindTimeLattice] returns.
const maxLatticeCount = 1 << 17

// FindTimeLattice returns the least number of equal intervals of the horizon whose ends include
// all of the [Spec.TimeBreakpoints]. It returns 0 if there are no breakpoints, or that takes far more intervals than there are breakpoints.
func (s *Spec) FindTimeLattice() int {
	maxCount := min(1024+4*len(s.TimeBreakpoints), maxLatticeCount)
	for count := max(len(s.TimeBreakpoints)-1, 1); count <= maxCount && s.TimeBreakpoints != nil; count++ {
		span := s.States[s.TimeAxis()].Range
		isOffLattice := func(time float64) bool {
			position := (time - span.Lo) / span.Width() * float64(count)
			return math.Abs(position-math.Round(position)) > 1e-4 // allows for a file's rounded times
		}
		if !slices.ContainsFunc(s.TimeBreakpoints, isOffLattice) {
			return count
		}
	}
	return 0
}

// LimitToTimeBreakpoints shortens each duration that would take its point of x across one of the [Spec.TimeBreakpoints], so that it
// ends at the first of those that lie beyond its first tenth.
func (s *Spec) LimitToTimeBreakpoints(x Batch, durations []float64) {
	if s.TimeBreakpoints == nil {
		return
	}
	for k, time := range x[s.TimeAxis()] {
		if next, _ := slices.BinarySearch(s.TimeBreakpoints, time+durations[k]/10); next < len(s.TimeBreakpoints) {
			durations[k] = min(durations[k], s.TimeBreakpoints[next]-time)
		}
	}
}
