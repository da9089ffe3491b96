package sim

import "math"

// MinExitCostRatio is how many times farther than a bound an exit's reward must lie below the best value for that bound to be used.
const MinExitCostRatio = 8

// ExitBound is a lower bound on the values of the states that avoid a costly exit, obstacle or stopping event.
type ExitBound struct {
	BestValue, Depth float64 // the bound is BestValue − Depth
	WorstExit        float64
}

// EstimateExitBound returns a bound from the best way to run: to a goal, an exit or the horizon, or for ever.
// With noise, the probability of an exit is real, and the bound is not active.
func (m *Model) EstimateExitBound() ExitBound {
	rewards := &m.Scales.TerminalRewards
	b := ExitBound{BestValue: math.Inf(-1), WorstExit: min(rewards.Exit.Lo, rewards.Obstacle.Lo, rewards.Stop.Lo)}
	if m.Noise != nil {
		return b
	}
	worstRate, bestRate := m.RunningRewardRange()
	consider := func(terminal Interval, maxDuration float64) {
		accumulated := m.IntegrateDiscount(maxDuration)
		discount := 1 - m.Discount*accumulated
		best := max(terminal.Hi, discount*terminal.Hi+accumulated*bestRate)
		if worst := min(terminal.Lo, discount*terminal.Lo+accumulated*worstRate); !terminal.IsEmpty() && best > b.BestValue {
			b.BestValue, b.Depth = best, 2*(best-worst)
		}
	}
	duration := 2 * m.Scales.MaxCrossingTime
	consider(rewards.Goal, duration)
	consider(Interval{Lo: rewards.Exit.Hi, Hi: rewards.Exit.Hi}, duration)
	consider(Interval{Lo: rewards.Stop.Hi, Hi: rewards.Stop.Hi}, duration)
	switch {
	case m.HasFiniteHorizon():
		consider(rewards.Final, m.States[m.TimeAxis()].Range.Width())
	case m.Discount > 0:
		consider(Interval{Lo: bestRate / m.Discount, Hi: bestRate / m.Discount}, duration)
	case !m.MustTerminate():
		consider(Interval{}, duration)
	}
	return b
}

// IsActive reports whether some exit is far enough below the bound to matter. The penalty of a terminal condition
// is not in the estimate, but a bound that proves too high is lowered.
func (b ExitBound) IsActive() bool {
	return b.Depth > 1e-9*math.Abs(b.BestValue) && b.IsFarBelow(b.WorstExit)
}

// IsFarBelow reports whether a reward is that of a costly exit, or of a state that cannot avoid one.
func (b ExitBound) IsFarBelow(reward float64) bool {
	return reward < b.BestValue-MinExitCostRatio*b.Depth
}

// Value is the bound itself.
func (b ExitBound) Value() float64 { return b.BestValue - b.Depth }

// IsTight reports whether a value at this distance above the bound, of a state that avoids the costly exits, suggests that others lie below it.
func (b ExitBound) IsTight(distance float64) bool { return distance < b.Depth/4 }

// Lower moves a bound that has proved tight away from the best value.
func (b *ExitBound) Lower() { b.Depth *= 3 }
