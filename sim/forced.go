package sim

import (
	"errors"
	"math"
)

// Forced events enter [Integrator.Advance] here. A trajectory stops where it enters a condition, the event fires,
// and the trajectory goes on for the rest of its duration.

const (
	// zenoFraction of the shortest crossing time is the least step once events have accumulated.
	zenoFraction = 1e-4
	// maxRapidEvents in a row, each within a few of those steps, count as an accumulation. So do maxLocatedEvents in one Advance.
	maxRapidEvents, maxLocatedEvents = 3, 500
	// vanishingPayoff is the fraction of an event's largest payoff below which its accumulated payoffs count as a convergent sum.
	vanishingPayoff = 0.01
	// minorPayoff is that fraction for the events that are located beside an accumulation, most of which are real.
	minorPayoff = 5e-4
)

// advanceWithEvents is Advance for a system with forced events.
func (j *jumper) advanceWithEvents(b *TrajectoryBatch, durations []float64) error {
	if err := j.FireInitialEvents(b); err != nil {
		return err
	}
	_, endTimes := j.resizeOutputs(b.Len())
	for k, time := range b.Time { // durations may be b.Time itself
		endTimes[k] = time + durations[k]
	}
	result := j.advanceFlow(b, durations)
	for k := 0; k < b.Len() && (result == nil || errors.Is(result, ErrStiff)); k++ {
		if j.model.getTriggeredEvent(b.Status[k]) == noEvent {
			continue
		}
		firstFiring := len(j.firings)
		j.single.CopyTrajectory(0, b, k)
		if err := j.finishTriggered(endTimes[k]); err != nil {
			result = err
		}
		b.CopyTrajectory(k, j.single, 0)
		for index := firstFiring; index < len(j.firings); index++ {
			j.firings[index].trajectory = k
		}
	}
	return result
}

// fireTriggered fires the event whose condition trajectory k has just entered, and those that follow from it.
func (j *jumper) fireTriggered(b *TrajectoryBatch, k int) error {
	event := j.model.getTriggeredEvent(b.Status[k])
	b.Status[k] = Active
	if err := j.fireOne(b, k, event); err != nil {
		return err
	}
	return j.fireForcedEvents(b, k, noEvent)
}

// finishTriggered takes j.single, which has just entered a condition, through its events up to endTime.
func (j *jumper) finishTriggered(endTime float64) error {
	m, b := j.model, j.single
	minStep := zenoFraction * m.Scales.MinCrossingTime
	// If events accumulate, the minor ones around them are part of the sliding motion, and are neither paid nor listed.
	rapidCount, previousTime := 0, math.Inf(-1)
	hasSlid, minorReward, keptCount := false, 0.0, len(j.firings)
	defer func() {
		if hasSlid {
			b.Return[0] -= minorReward
			j.firings = j.firings[:keptCount]
		}
	}()
	for count := 0; m.getTriggeredEvent(b.Status[0]) != noEvent; count++ {
		event := m.getTriggeredEvent(b.Status[0])
		if rapidCount++; b.Time[0]-previousTime > 4*minStep {
			rapidCount = 1
		}
		previousTime = b.Time[0]
		previousReturn := b.Return[0]
		if err := j.fireTriggered(b, 0); err != nil || b.Status[0] != Active {
			keptCount = len(j.firings)
			return err
		}
		if reward := b.Return[0] - previousReturn; j.isNegligible(event, reward, minorPayoff) {
			minorReward += reward
		}
		if rapidCount == 1 && !j.hasBarelyMoved() {
			keptCount = len(j.firings)
		}
		if rapidCount > maxRapidEvents || count >= maxLocatedEvents {
			hasSlid = true
			if err := j.slide(event, minStep, endTime, rapidCount > maxRapidEvents); err != nil {
				return err
			}
		}
		if err := j.advanceFlow(b, []float64{endTime - b.Time[0]}); err != nil {
			return err
		}
	}
	return nil
}

// hasBarelyMoved reports whether the latest event has changed each state of j.single by under a hundredth of its range.
func (j *jumper) hasBarelyMoved() bool {
	for i := range j.model.States {
		if s := &j.model.States[i]; math.Abs(s.Difference(j.before[i], j.single.X[i][0])) > 0.01*s.Range.Width() {
			return false
		}
	}
	return true
}

// isNegligible reports whether a discounted reward of j.single is at most a fraction of an event's largest payoff.
func (j *jumper) isNegligible(event int, reward, fraction float64) bool {
	return math.Abs(reward) <= fraction*j.single.Discount[0]*j.model.Scales.EventPayoffs[event]
}

// slide continues j.single beyond an accumulation of an event, until endTime or a step without events. It takes short
// steps without locating conditions and fires after each, which approximates the sliding motion of Filippov. The steps
// grow from minStep and shrink to it again. Payoffs that vanish with the step belong to a convergent sum and are dropped.
func (j *jumper) slide(event int, minStep, endTime float64, isAccumulating bool) error {
	m, b := j.model, j.single
	wasLogging := j.isLogging
	j.isLogging, j.locator.ignoresEvents = false, true
	defer func() { j.isLogging, j.locator.ignoresEvents = wasLogging, false }()
	maxStep := (endTime - b.Time[0]) / 8
	rewardRate := 0.0 // of the events, undiscounted
	for step, index := minStep, 0; b.Time[0] < endTime-1e-6*minStep; step, index = 2*step, index+1 {
		remaining := endTime - b.Time[0]
		step = min(max(min(step, maxStep, remaining/2), minStep), remaining)
		start := b.X.Point(0, j.before[:0])
		if err := j.advanceFlow(b, []float64{step}); err != nil || b.Status[0] != Active {
			return err
		}
		event = j.findDueEvent(b, 0, event)
		if event == noEvent {
			return nil
		}
		j.holdContact(event, start)
		previousReturn := b.Return[0]
		b.Status[0] = m.getTriggerStatus(event)
		if err := j.fireTriggered(b, 0); err != nil || b.Status[0] != Active {
			return err
		}
		if reward := b.Return[0] - previousReturn; index == 0 && !j.isNegligible(event, reward, vanishingPayoff) {
			if reward > 0 && isAccumulating {
				return m.NewEventLoopError(1<<event, b.X.Point(0, nil), "earns without bound")
			}
			rewardRate = reward / b.Discount[0] / minStep
		}
		b.Return[0] = previousReturn + b.Discount[0]*rewardRate*step
	}
	return nil
}

// holdContact returns the contact axes of j.single to their values at the start of a step, if the event is an impact: if it
// changes a continuous state. A relay keeps its overshoot instead, which is what balances its modes.
func (j *jumper) holdContact(event int, start []float64) {
	m, b := j.model, j.single
	next, _ := j.evaluateReset(b, 0, event, j.backward[:0])
	isImpact := false
	for i, coordinate := range next {
		isImpact = isImpact || !m.States[i].IsDiscrete() && coordinate != b.X[i][0]
	}
	for i, coordinate := range start {
		if isImpact && m.Events[event].ContactAxes>>i&1 != 0 {
			b.X[i][0] = coordinate
		}
	}
}

// findEventEntry finds the first fraction, up to limit, at which the path enters the condition that is shape r.
// A path that starts inside must leave it first.
func (e *eventLocator) findEventEntry(r int, limit float64) (float64, bool) {
	if e.ignoresEvents || !e.model.shapeBounds[r].intersects(e.stepLo[:], e.stepHi[:]) {
		return 0, false
	}
	for from := 0.0; from < limit; from = max(min(4*from, from+0.125), e.tolerance()) {
		if e.evaluateLevelSet(r, from) < 0 {
			return e.findShapeEntry(r, from, limit)
		}
	}
	return 0, false
}
