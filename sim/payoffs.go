package sim

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// TerminalRewards encloses the sampled terminal payoffs of each kind, signed for maximization.
// An interval is empty, with Lo above Hi, if the system has none of that kind.
type TerminalRewards struct {
	Exit, Obstacle, Goal, Final Interval
	// Stop is for the forced and the random events that end a run.
	Stop Interval
}

// emptyInterval is the identity of [Interval.Include].
var emptyInterval = Interval{math.Inf(1), math.Inf(-1)}

// IsEmpty reports whether the interval holds no point.
func (v Interval) IsEmpty() bool { return !(v.Lo <= v.Hi) }

// Include returns the least interval that holds v and x.
func (v Interval) Include(x float64) Interval { return Interval{min(v.Lo, x), max(v.Hi, x)} }

// measureTerminalRewards samples the terminal payoffs on the faces of the box and in the regions' bounding boxes.
func (m *Model) measureTerminalRewards() TerminalRewards {
	const sampleCount = 32
	r := TerminalRewards{emptyInterval, emptyInterval, emptyInterval, emptyInterval, emptyInterval}
	include := func(rewards *Interval, box Box, payoff func(x []float64) float64) {
		for _, x := range SampleKronecker(box, sampleCount).Points() {
			if reward := m.Sense.Sign() * payoff(x); vec.IsFinite(reward) {
				*rewards = rewards.Include(reward)
			}
		}
	}
	for i, s := range m.States {
		for side, bound := range [2]float64{s.Range.Lo, s.Range.Hi} {
			face := slices.Replace(m.Box(), i, i+1, Interval{bound, bound})
			switch s.Edges[side] {
			case Exit:
				if !s.IsTime() {
					include(&r.Exit, face, m.System.ExitPayoff)
				}
			case Deadline:
				include(&r.Final, face, m.System.ExitPayoff)
			}
		}
	}
	for index, region := range m.Regions {
		switch bounds := m.regionBounds[index]; {
		case bounds == nil:
		case region.Outcome == Goal:
			include(&r.Goal, bounds, region.Payoff)
		case region.Outcome == Obstacle:
			include(&r.Obstacle, bounds, region.Payoff)
		}
	}
	return r
}

// RunningRewardRange returns the least and the greatest sampled running payoff, signed for maximization.
func (m *Model) RunningRewardRange() (worst, best float64) {
	a, b := m.Sense.Sign()*m.Scales.RunningPayoff.Lo, m.Sense.Sign()*m.Scales.RunningPayoff.Hi
	return min(a, b), max(a, b)
}

// MustTerminate reports whether only runs that end count. That is so without a discount or a horizon, if there is a goal
// or an exit that costs nothing. With neither, ending is only a penalty, and a run may come to rest where that is free.
func (m *Model) MustTerminate() bool {
	rewards := &m.Scales.TerminalRewards
	return !m.HasBoundedReturn() && (!rewards.Goal.IsEmpty() || rewards.Exit.Hi >= 0)
}
