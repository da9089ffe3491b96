package sim

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/internal/vec"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

const (
	// effectiveRangeFactor is the factor between the control that the dynamics and payoffs call for and its effective range.
	effectiveRangeFactor = 4
	// effectiveRangeSamples is the number of states over which a control's effect is averaged.
	effectiveRangeSamples = 32
)

// prepareControls sets the controls' effective ranges, and moves the samples in m.Actions into them. It returns the
// samples at the ends of the whole ranges that constraints may still need, which must not set the model's scales.
func (m *Model) prepareControls() (extremes [][]float64) {
	if !m.HasContinuousControls() {
		return nil
	}
	m.excludeSingularControlBounds()
	if system, ok := m.System.(BoundedGame); ok && (m.HasOpponent() || m.Reachability != nil) {
		m.sampleControlPeaks(system.FindControlPeaks(m))
	}
	if m.HasOpponent() || m.Reachability != nil || m.IsHybrid() { // effective ranges are those of one player, a flow and a running payoff
		return nil
	}
	original := m.Actions
	for i := range m.Controls {
		if c := &m.Controls[i]; c.Range != nil && !c.Periodic {
			m.restrictSamples(i, newControlProbe(m, i).estimateEffectiveRange())
		}
	}
	for _, u := range original {
		if (m.HasConstraints() || len(m.Terminal) > 0) && m.isExtreme(u) && !m.hasAction(u) {
			extremes = append(extremes, u)
		}
	}
	if system, ok := m.System.(Bounded); ok {
		m.newControlSearch = system.CompileControlSearch(m)
		m.sampleNarrowRates()
	}
	return extremes[:min(len(extremes), MaxActions-len(m.Actions))]
}

// ComputeSlowTime returns the time scale of the slowest motion that the value depends on. A wide range of a bang-bang
// control shortens the crossing times, while the drift between its impulses takes as long as before.
func (m *Model) ComputeSlowTime() float64 {
	if !m.HasContinuousControls() || !m.HasBoundedReturn() {
		return m.Scales.MaxCrossingTime
	}
	return max(m.Scales.MaxCrossingTime, m.computeDriftCrossingTime()/25)
}

func (m *Model) hasAction(u []float64) bool {
	return slices.ContainsFunc(m.Actions, func(action []float64) bool { return slices.Equal(action, u) })
}

// isExtreme reports whether every continuous control that is not an angle is at an end of its range.
func (m *Model) isExtreme(u []float64) bool {
	for i, c := range m.Controls {
		if c.Range != nil && !c.Periodic && u[i] != c.Range.Lo && u[i] != c.Range.Hi {
			return false
		}
	}
	return true
}

// restrictSamples maps control i's samples onto an effective range, unless that is a large part of the whole one.
func (m *Model) restrictSamples(i int, effective Interval) {
	c := &m.Controls[i]
	if !(effective.Width() > 0 && effective.Width() < c.Range.Width()/2) {
		return
	}
	c.effective = &effective
	m.Actions = slices.Clone(m.Actions)
	for a, u := range m.Actions {
		fraction := (u[i] - c.Range.Lo) / c.Range.Width()
		m.Actions[a] = slices.Replace(slices.Clone(u), i, i+1, effective.Clamp(effective.Lo+fraction*effective.Width()))
	}
}

// sampleNarrowRates adds to m.Actions the controls at which a rate has a peak that the samples miss. A value function
// has no gradient to guide the search until some action makes progress.
func (m *Model) sampleNarrowRates() {
	search := m.NewControlSearch()
	if search == nil {
		return
	}
	d := m.Dim()
	x := SampleKronecker(m.UsualBox(), 1).Point(0, nil)
	for term := 0; term < 2*d && len(m.Actions) < MaxActions; term++ {
		weights := make([]float64, d+1+d*(d+1)/2)
		weights[term/2] = float64(1 - term%2*2)
		peak := slices.Clone(m.Actions[0])
		search(x, weights, 0, peak)
		controls := append(slices.Clip(m.Actions), peak)
		rates := NewBatch(d+1, len(controls))
		m.System.Rates(BatchOf(slices.Repeat([][]float64{x}, len(controls))...), BatchOf(controls...), rates[:d], rates[d])
		floats.Scale(weights[term/2], rates[term/2])
		samples, peakRate := rates[term/2][:len(m.Actions)], rates[term/2][len(m.Actions)]
		fastest := slices.Max(samples)
		isMissed := peakRate-fastest > (fastest-slices.Min(samples))/4 || peakRate > 2*max(fastest, 0)
		if isMissed && vec.IsFinite(peakRate) && m.isWithinEffectiveRanges(peak) {
			m.Actions = controls
		}
	}
}

func (m *Model) isWithinEffectiveRanges(u []float64) bool {
	for i, c := range m.Controls {
		if c.effective != nil && !c.effective.Contains(u[i]) {
			return false
		}
	}
	return true
}

// controlProbe measures the effect of one continuous control, with the others at their values nearest to 0.
type controlProbe struct {
	model   *Model
	control int
	origin  float64 // the control's value nearest to 0
	x, u    Batch
	// duration is the time over which payoffs count: 1/β or the horizon, and +Inf without either.
	duration float64
}

func newControlProbe(m *Model, control int) *controlProbe {
	u := make([]float64, len(m.Controls))
	m.Saturate(u)
	p := &controlProbe{
		model: m, control: control, origin: u[control], duration: 1 / m.Discount,
		x: SampleKronecker(m.Box(), effectiveRangeSamples), u: BatchOf(slices.Repeat([][]float64{u}, effectiveRangeSamples)...),
	}
	if m.HasFiniteHorizon() {
		p.duration = min(p.duration, m.States[m.TimeAxis()].Range.Width())
	}
	return p
}

// evaluateRates returns the rates and then the reward at the sample states, for a value of the control.
func (p *controlProbe) evaluateRates(value float64) Batch {
	d := p.model.Dim()
	for k := range p.u[p.control] {
		p.u[p.control][k] = value
	}
	rates := NewBatch(d+1, p.x.Len())
	p.model.System.Rates(p.x, p.u, rates[:d], rates[d])
	floats.Scale(p.model.Sense.Sign(), rates[d])
	return rates
}

func (p *controlProbe) computeMeanReward(value float64) float64 {
	return stat.Mean(p.evaluateRates(value)[p.model.Dim()], nil)
}

// estimateEffectiveRange returns the part of the control's range beyond which its cost outgrows any benefit.
// That is all of it where the reward is not strictly concave, since the optimum may then lie at an end.
func (p *controlProbe) estimateEffectiveRange() Interval {
	whole := *p.model.Controls[p.control].Range
	radius := 0.0
	for _, end := range [2]float64{whole.Lo, whole.Hi} {
		if end != p.origin {
			radius = max(radius, p.findRadius(end))
		}
	}
	return Interval{whole.Clamp(p.origin - radius), whole.Clamp(p.origin + radius)}
}

// findRadius returns the effective range's distance from the origin towards an end. It tries powers of two, so that
// the result does not depend on that end.
//
// By the Hamilton-Jacobi-Bellman equation, the reward at an optimal control lies below its tangent at a control that
// holds the state by no more than what moving faster can earn.
func (p *controlProbe) findRadius(end float64) float64 {
	direction, maxRadius := math.Copysign(1, end-p.origin), math.Abs(end-p.origin)
	getReward := func(radius float64) float64 { return p.computeMeanReward(p.origin + direction*radius) }
	radius := math.Ldexp(1, math.Ilogb(maxRadius)-40)
	atOrigin := p.evaluateRates(p.origin)
	for radius < maxRadius/2 && !p.isFastEnough(atOrigin, p.evaluateRates(p.origin+direction*radius)) {
		radius *= 2
	}
	base, baseReward := radius, getReward(radius)
	slope := (baseReward - getReward(base/2)) / (base / 2)
	benefit := p.estimateBenefit(p.evaluateRates(p.origin + direction*base)[p.model.Dim()])
	for radius *= 2; radius < maxRadius; radius *= 2 {
		reward := getReward(radius)
		tangent := baseReward + slope*(radius-base)
		// A reward that still rises may be rising to a maximum, unless it has none within the range.
		isPastMaximum := reward < getReward(radius/2) || getReward(maxRadius) > getReward(maxRadius/2)
		if tangent-reward > benefit+0.1*math.Abs(tangent-baseReward)+1e-9*math.Abs(reward) && isPastMaximum {
			return effectiveRangeFactor / 2 * radius
		}
	}
	return maxRadius
}

// isFastEnough reports whether, in each rate that it changes, a control overcomes the drift and crosses the box within
// the duration. The arguments are the rates at the origin and under that control.
func (p *controlProbe) isFastEnough(atOrigin, rates Batch) bool {
	hasEffect, fastestDrift := false, 0.0 // in ranges per unit time, which sets the speed if nothing else does
	for i, s := range p.model.States {
		fastestDrift = max(fastestDrift, floats.Norm(atOrigin[i], 1)/s.Range.Width())
	}
	for i, s := range p.model.States {
		effect := floats.Distance(rates[i], atOrigin[i], 1)
		required := floats.Norm(atOrigin[i], 1) + float64(p.x.Len())*s.Range.Width()/2/p.duration
		if effect > 0 && effect < cmp.Or(required, fastestDrift*s.Range.Width()/2) {
			return false
		}
		hasEffect = hasEffect || effect > 0
	}
	return hasEffect
}

// estimateBenefit bounds what moving faster can earn per unit time, given the rewards at the sample states.
func (p *controlProbe) estimateBenefit(rewards []float64) float64 {
	m := p.model
	benefit := slices.Max(rewards) - slices.Min(rewards)
	canEnd := len(m.Regions) > 0 || slices.ContainsFunc(m.States, func(s State) bool { return slices.Contains(s.Edges[:], Exit) })
	if canEnd {
		benefit += math.Abs(stat.Mean(rewards, nil))
	}
	terminalPayoffs := []float64{0}
	for _, x := range p.x.Points() {
		terminalPayoffs = append(terminalPayoffs, m.System.ExitPayoff(x))
		if m.HasFiniteHorizon() {
			x[m.TimeAxis()] = m.States[m.TimeAxis()].Range.Hi
			terminalPayoffs = append(terminalPayoffs, m.System.ExitPayoff(x))
		}
		for _, region := range m.Regions {
			terminalPayoffs = append(terminalPayoffs, region.Payoff(x))
		}
	}
	terminalPayoffs = slices.DeleteFunc(terminalPayoffs, func(payoff float64) bool { return !vec.IsFinite(payoff) })
	return benefit + (slices.Max(terminalPayoffs)-slices.Min(terminalPayoffs))/p.duration
}
