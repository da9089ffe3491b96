package sim

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// fillRunDefaults chooses the period, limit and starts that the system leaves unset.
func (m *Model) fillRunDefaults() error {
	if m.Limit == 0 && m.HasFiniteHorizon() {
		m.Limit = m.States[m.TimeAxis()].Range.Width()
	}
	if m.Limit == 0 && m.Reachability != nil {
		m.Limit = m.Reachability.Horizon
	}
	if m.Map != nil {
		m.Period = 1
	}
	if m.Limit == 0 {
		m.Limit = m.chooseLimit()
	}
	if m.Period == 0 {
		m.Period = m.choosePeriod()
	}
	if m.Limit/m.Period > MaxPeriodCount {
		return newSpecError(PeriodPart, "", "a run has at most %d decisions, but its limit %v holds %.3g periods of %v", MaxPeriodCount, m.Limit, m.Limit/m.Period, m.Period)
	}
	starts := m.Starts
	m.Starts = nil
	for _, start := range starts {
		x, err := m.ValidateInitialState(start)
		if err != nil {
			return fmt.Errorf("start %v: %w", start, err)
		}
		m.Starts = append(m.Starts, x)
	}
	if len(starts) == 0 {
		candidates := SampleKronecker(m.UsualBox(), 64)
		m.SnapToValues(candidates)
		k := 0
		for k < candidates.Len()-1 && m.FindRegion(candidates.Point(k, nil)) >= 0 {
			k++
		}
		m.Starts = [][]float64{candidates.Point(k, nil)}
	}
	return nil
}

// Numbers of periods in a default limit. A run that times out takes them all, so the larger is only for problems that need it.
const usualPeriodCount, maxDefaultPeriodCount = 50_000, MaxPeriodCount / 2.5 // rounding down can multiply it by 2.5

// chooseLimit returns a time in which a run collects its return: one after which the remaining discount is under e⁻⁸, or
// without a discount, many crossings of the box. If that needs too many periods, it is only a few hundred crossings.
func (m *Model) chooseLimit() float64 {
	short := roundDown(25 * m.Scales.MaxCrossingTime)
	full := roundDown(max(25*m.Scales.MaxCrossingTime, 5*m.computeDriftCrossingTime()))
	if m.IsAverage { // the start must not weigh on the mean
		full = roundDown(max(100*m.Scales.MaxCrossingTime, 10_000*m.Period))
	}
	if m.Discount > 0 {
		full = roundDown(20 / m.Discount)
		short = min(full, 10*short)
	}
	maxLimit := maxDefaultPeriodCount * m.computeMaxPeriod()
	if m.Period > 0 {
		maxLimit = maxDefaultPeriodCount * m.Period
	}
	if full > maxLimit {
		full = short
	}
	return max(full, 100*m.Period)
}

// choosePeriod returns a period that is short beside the dynamics and the limit, as far as the number of periods allows.
func (m *Model) choosePeriod() float64 {
	ideal := min(m.Scales.MinCrossingTime/200, m.Limit/500, m.computeGoalCrossingTime()/2, m.computeFeatureCrossingTime()/8)
	return roundDown(max(ideal, min(m.Limit/usualPeriodCount, m.computeMaxPeriod()), m.Limit/maxDefaultPeriodCount))
}

// computeMaxPeriod returns the longest period with which a controller still does well. A continuous control adapts
// its size to the period, so a large range does not shorten that, unless the time to reach a goal counts.
func (m *Model) computeMaxPeriod() float64 {
	period := min(m.Scales.MinCrossingTime/50, m.computeGoalCrossingTime(), m.computeFeatureCrossingTime()/8)
	if m.Noise != nil || !m.Scales.TerminalRewards.Goal.IsEmpty() || slices.ContainsFunc(m.Controls, func(c Control) bool { return c.Range == nil }) {
		return period
	}
	return max(5*period, m.computeDriftCrossingTime()/1000)
}

// computeDriftCrossingTime returns the time to cross the box with the controls at their values nearest to 0, along the axis
// that takes longest of those that move, or 0 if none does. Unlike the Scales, it does not depend on the controls' ranges.
func (m *Model) computeDriftCrossingTime() (longest float64) {
	const sampleCount = 64
	u := make([]float64, len(m.Controls))
	m.Saturate(u)
	rates := NewBatch(m.Dim()+1, sampleCount)
	m.System.Rates(SampleKronecker(m.Box(), sampleCount), BatchOf(slices.Repeat([][]float64{u}, sampleCount)...), rates[:m.Dim()], rates[m.Dim()])
	for i, s := range m.States {
		// A rate that is only rounding error, as at a singular end of a control's range, does not count.
		if crossing := s.Range.Width() * sampleCount / floats.Norm(rates[i], 1); crossing < 1e6*m.Scales.MaxCrossingTime {
			longest = max(longest, crossing)
		}
	}
	return longest
}

// computeGoalCrossingTime is the time to cross the smallest goal at mean speed. A controller
// with a longer period can miss that goal, unless it is a slab.
func (m *Model) computeGoalCrossingTime() float64 {
	least := math.Inf(1)
	for r, bounds := range m.regionBounds {
		for i, side := range bounds {
			if t := m.Scales.CrossingTimes[i] * side.Width() / m.States[i].Range.Width(); m.Regions[r].Outcome == Goal && t < least && !m.IsSlab(bounds) {
				least = t
			}
		}
	}
	return least
}

// roundDown returns the largest of 1, 2 and 5 times a power of ten that is at most x.
func roundDown(x float64) float64 {
	power := int(math.Floor(math.Log10(x)))
	for _, digit := range []float64{5, 2} {
		if digit*math.Pow10(power) <= x {
			return digit * math.Pow10(power)
		}
	}
	return math.Pow10(power)
}
