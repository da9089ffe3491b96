package sim

import (
	"errors"
	"fmt"
	"slices"
)

// CheckWellPosed reports what would make solving pointless: dynamics that are too stiff nearly
// everywhere, or goals of which provably none can be entered. It takes a few milliseconds.
func (m *Model) CheckWellPosed() error {
	if m.IsHybrid() { // these checks follow the flow alone, and jumps lead elsewhere
		return nil
	}
	if err := m.checkStiffness(); err != nil {
		return err
	}
	system, isBounded := m.System.(Bounded)
	goals, empty, points := 0, 0, 0
	for r, region := range m.Regions {
		if region.Outcome != Goal {
			continue
		}
		goals++
		if m.RegionBounds(r) == nil {
			empty++
		} else if m.isPointLike(m.RegionBounds(r)) {
			points++
		} else if m.Noise != nil || !isBounded || !system.ProveNoEntry(m, region.Shape) {
			return nil
		}
	}
	switch {
	case goals == 0:
		return nil
	case points > 0:
		return newSpecError(GoalPart, "", "the goal is unreachable: it has no width along two states; give it some room, or write it as equalities joined by \"and\"")
	case goals == empty:
		return newSpecError(GoalPart, "", "the goal is unreachable: no state within the ranges meets its condition")
	}
	return newSpecError(GoalPart, "", "the goal is unreachable: all along its edge, no control leads into it")
}

// isPointLike reports whether a bounding box is too thin to be reached. A run can cross a goal that is degenerate
// along one axis, or reach a clamped bound or a corner of the box, but misses any other that is degenerate along two.
func (m *Model) isPointLike(bounds Box) bool {
	flat, inner := 0, false
	for i, s := range m.States {
		near := 1e-9 * s.Range.Width()
		low, high := bounds[i].Lo < s.Range.Lo+near, bounds[i].Hi > s.Range.Hi-near
		if m.IsDegenerate(bounds, i) && !(low && s.Edges[0] == Clamp) && !(high && s.Edges[1] == Clamp) {
			flat++
			inner = inner || !low && !high
		}
	}
	return flat > 1 && inner
}

// checkStiffness fails if, whatever the action, most states cannot be moved on by a ten-thousandth of the time that matters:
// the slowest crossing, or 1/β or the horizon if shorter. Transitions would then be so short that their payoffs vanish in
// the rounding of the values.
func (m *Model) checkStiffness() (err error) {
	const stateCount, maxActions = 16, 8
	duration := 1e-4 * min(m.Scales.MaxCrossingTime, 1/m.Discount)
	if m.HasFiniteHorizon() {
		duration = min(duration, 1e-4*m.States[m.TimeAxis()].Range.Width())
	}
	b := m.NewTrajectoryBatch(stateCount)
	integrator := m.NewIntegrator(stateCount, HighPrecision)
	for a := 0; a < len(m.Actions); a += 1 + len(m.Actions)/maxActions {
		b.X.CopyFrom(SampleKronecker(m.UsualBox(), stateCount))
		b.U.CopyFrom(BatchOf(slices.Repeat(m.Actions[a:a+1], stateCount)...))
		b.Restart()
		err = integrator.Advance(b, slices.Repeat([]float64{duration}, stateCount))
		stalledCount := 0
		for k, status := range b.Status {
			if status == Active && b.Time[k] < duration/2 {
				stalledCount++
			}
		}
		if !errors.Is(err, ErrStiff) || stalledCount <= stateCount/2 {
			return nil
		}
	}
	return fmt.Errorf("%w; replace a state that settles at once by its resting value", err)
}

// mayAvoidNoise reports whether runs might keep a constraint although sampled noise crosses it: a region could end them
// first, or the noise could vanish between the samples. prove excludes the latter; without it, the samples decide.
func (m *Model) mayAvoidNoise(prove func(Bounded) bool) bool {
	system, isBounded := m.System.(Bounded)
	return isBounded && (slices.ContainsFunc(m.Regions, func(r Region) bool { return r.Outcome.IsRegion() }) || !prove(system))
}

// bisectBoundary returns a point between two others that is just outside the set where level is at least 0,
// or nil unless only the first is inside. It overwrites both.
func bisectBoundary(level func(x []float64) float64, inside, outside []float64) []float64 {
	mid := make([]float64, len(inside))
	if !(level(inside) >= 0 && level(outside) < 0) {
		return nil
	}
	for range 40 {
		for i := range mid {
			mid[i] = (inside[i] + outside[i]) / 2
		}
		if level(mid) >= 0 {
			copy(inside, mid)
		} else {
			copy(outside, mid)
		}
	}
	return outside
}
