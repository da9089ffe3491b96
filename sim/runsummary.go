package sim

import (
	"math"
	"slices"
)

// HasTarget reports whether runs have an end to reach: a goal, or an exit that pays more than any run that stays.
func (m *Model) HasTarget() bool {
	if slices.ContainsFunc(m.Regions, func(r Region) bool { return r.Outcome == Goal }) {
		return true
	}
	duration := m.Limit
	if m.Discount > 0 {
		duration = 1 / m.Discount
	}
	running := m.Scales.RunningPayoff
	const samplingMargin = 0.05 // the best running payoff lies between the samples
	bestRate := max(m.Sense.Sign()*running.Lo, m.Sense.Sign()*running.Hi) + samplingMargin*running.Width()
	return m.Scales.TerminalRewards.Exit.Hi > bestRate*duration
}

// HasSettled reports whether, over the last quarter of a run, each state stays within 1% of its range of where it ends,
// or within the few steps by which a discrete control must chatter around a state that it holds.
func (s *Spec) HasSettled(r *Run) bool {
	const rangeFraction, chatterStepCount, minRowCount = 0.01, 4, 16
	tail := r.States[r.FindRow(0.75*r.Duration()):]
	if len(tail) < minRowCount {
		return false
	}
	for i, state := range s.States {
		distance := func(a, b []float64) float64 {
			if state.IsPeriodic() {
				return math.Abs(state.Range.PeriodicDifference(a[i], b[i]))
			}
			return math.Abs(b[i] - a[i])
		}
		var maxDistance, maxStep float64
		for k := 1; k < len(tail); k++ {
			maxDistance = max(maxDistance, distance(tail[k-1], tail[len(tail)-1]))
			maxStep = max(maxStep, distance(tail[k-1], tail[k]))
		}
		width := state.Range.Width()
		if maxDistance > max(rangeFraction*width, min(chatterStepCount*maxStep, 10*rangeFraction*width)) {
			return false
		}
	}
	return true
}

// A pulse is a control that is held for at most maxPulsePeriods and then reversed. Chattering is a sequence of at least
// minChatterPulses, each at most maxPulseDistance switches after the one before.
const maxPulsePeriods, minChatterPulses, maxPulseDistance = 3, 4, 3

// CountIsolatedSwitches counts the switches of a run outside chattering, and reports whether it chatters. On a singular
// arc, a sliding mode or a tie, the number of switches only measures the control period, and grows as that shrinks.
func (s *Spec) CountIsolatedSwitches(r *Run) (count int, chatters bool) {
	var rows []int // at which a switch takes effect
	for k := 1; k < len(r.Controls); k++ {
		if s.IsSwitch(r.Controls[k-1], r.Controls[k]) {
			rows = append(rows, k)
		}
	}
	var pulses []int // indices into rows of the switches that end one
	for k := 1; k < len(rows); k++ {
		if rows[k]-rows[k-1] <= maxPulsePeriods && s.isReversal(r, rows[k-1], rows[k]) {
			pulses = append(pulses, k)
		}
	}
	count = len(rows)
	for first, end := 0, 0; first < len(pulses); first = end {
		for end = first + 1; end < len(pulses) && pulses[end]-pulses[end-1] <= maxPulseDistance; {
			end++
		}
		if end-first >= minChatterPulses {
			count -= pulses[end-1] - pulses[first] + 2
			chatters = true
		}
	}
	return count, chatters
}

// isReversal reports whether some control changes in opposite directions at two rows of a run.
func (s *Spec) isReversal(r *Run, a, b int) bool {
	for i := range s.Controls {
		c := &s.Controls[i]
		if c.Difference(r.Controls[a-1][i], r.Controls[a][i])*c.Difference(r.Controls[b-1][i], r.Controls[b][i]) < 0 {
			return true
		}
	}
	return false
}
