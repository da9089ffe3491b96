package sim

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// Scales are typical magnitudes of a system, measured on a sample of its box. Steps and
// tolerances derive from them, so that results do not depend on the choice of units.
type Scales struct {
	// CrossingTimes is, per state, the time to cross its range at its mean speed, noise included; +Inf if it never moves.
	CrossingTimes []float64
	// MinCrossingTime and MaxCrossingTime are the extremes of the finite CrossingTimes, and of the time of a few random events.
	MinCrossingTime, MaxCrossingTime float64
	// RunningPayoff encloses the sampled running payoffs.
	RunningPayoff Interval
	// TerminalRewards encloses the sampled terminal payoffs.
	TerminalRewards TerminalRewards
	// EventPayoffs is, per event, the largest magnitude of its sampled payoffs.
	EventPayoffs []float64
	// variances is, per state, the mean of what noise adds to its variance per unit time; nil without noise.
	variances []float64
	// leastVariances is the least of the same.
	leastVariances []float64
	// ControlDependentDiffusion reports that the noise depends on the controls.
	ControlDependentDiffusion bool
	// ControlDependentRates reports, per state, that its rate depends on the controls.
	ControlDependentRates []bool
}

// HasSmallDiscount reports whether there is a discount and no horizon, and the discount acts far more slowly than the dynamics.
func (m *Model) HasSmallDiscount() bool {
	return m.Discount > 0 && m.Discount*m.Scales.MaxCrossingTime < 0.05 && !m.HasFiniteHorizon()
}

// SampleKronecker returns n low-discrepancy points of a box: the Kronecker sequence of the generalized
// golden ratio, whose prefixes and projections have low discrepancy too.
func SampleKronecker(box Box, n int) Batch { return SampleKroneckerFrom(box, 0, n) }

// SampleKroneckerFrom is [SampleKronecker] without its first skip points.
func SampleKroneckerFrom(box Box, skip, n int) Batch {
	ratio := 2.0
	for range 40 {
		ratio = math.Pow(1+ratio, 1/float64(len(box)+1))
	}
	points := NewBatch(len(box), n)
	for i, side := range box {
		stride := math.Pow(ratio, -float64(i+1))
		for k := range n {
			_, fraction := math.Modf(0.5 + stride*float64(skip+k+1))
			points[i][k] = side.Lo + fraction*side.Width()
		}
	}
	return points
}

// Box returns the ranges of the states.
func (s *Spec) Box() Box {
	box := make(Box, len(s.States))
	for i, state := range s.States {
		box[i] = state.Range
	}
	return box
}

// UsualBox returns the part of the box where runs usually begin.
func (s *Spec) UsualBox() Box {
	box := make(Box, len(s.States))
	for i, state := range s.States {
		box[i] = *state.Usual
	}
	return box
}

// measureScales fills in m.Scales.
func (m *Model) measureScales() error {
	n := max(512, len(m.Actions))
	x := m.sampleAllowedStates(n)
	m.SnapToValues(x)
	u := NewBatch(len(m.Controls), n)
	for k := range n {
		u.Set(k, m.Actions[k%len(m.Actions)])
	}
	dx := NewBatch(m.Dim()+1, n)
	m.System.Rates(x, u, dx[:m.Dim()], dx[m.Dim()])

	var sigma Batch
	if m.Noise != nil {
		sigma = m.NewDiffusionBatch(n)
		m.Noise.Matrix(x, u, sigma)
		dx = append(dx, sigma...)
	}

	variances := NewBatch(m.Dim(), 0)
	speeds := NewBatch(m.Dim(), 0)
	running := emptyInterval
	for k := range n {
		point, rates := x.Point(k, nil), dx.Point(k, nil)
		if m.FindRegion(point) >= 0 || !m.IsAdmissible(point, u.Point(k, nil)) {
			continue // formulas need not hold where no run goes
		}
		if slices.ContainsFunc(rates, func(v float64) bool { return !vec.IsFinite(v) }) {
			return m.NewNonFiniteError(point, u.Point(k, nil))
		}
		for i := range speeds {
			speeds[i] = append(speeds[i], math.Abs(rates[i]))
			if sigma != nil {
				variances[i] = append(variances[i], m.Noise.Covariance(sigma, i, i, k))
			}
		}
		running = running.Include(rates[m.Dim()])
	}
	if speeds.Len() == 0 {
		running = Interval{}
	}
	m.Scales = Scales{RunningPayoff: running, MinCrossingTime: math.Inf(1)}
	m.measureControlDependence(x, u, dx, sigma)
	m.Scales.TerminalRewards = m.measureTerminalRewards()
	for i, s := range m.States {
		variance := computeTrimmedMean(variances[i])
		if sigma != nil {
			m.Scales.variances = append(m.Scales.variances, variance)
			m.Scales.leastVariances = append(m.Scales.leastVariances, slices.Min(append(variances[i], variance)))
		}
		crossing := s.Range.Width() / (computeTrimmedMean(speeds[i]) + DiffusionSpeed(variance, s.Range.Width()))
		m.Scales.CrossingTimes = append(m.Scales.CrossingTimes, crossing)
		m.Scales.includeCrossingTime(crossing)
	}
	if err := m.measureEvents(x, u); err != nil {
		return err
	}
	if m.Scales.MaxCrossingTime == 0 {
		m.Scales.MinCrossingTime, m.Scales.MaxCrossingTime = 1, 1
	}
	return nil
}

// includeCrossingTime extends MinCrossingTime and MaxCrossingTime to a time, if that is finite.
func (s *Scales) includeCrossingTime(time float64) {
	if vec.IsFinite(time) {
		s.MinCrossingTime, s.MaxCrossingTime = min(s.MinCrossingTime, time), max(s.MaxCrossingTime, time)
	}
}

// measureControlDependence sets the scales that say what changes at the points x when their controls u, which
// give the rates and σ, are exchanged for others.
func (m *Model) measureControlDependence(x, u, rates, sigma Batch) {
	d, n := m.Dim(), x.Len()
	otherControls, otherRates := NewBatch(len(u), n), NewBatch(d+1, n)
	for k := range n {
		otherControls.Set(k, u.Point((k+1+k/len(m.Actions))%n, nil))
	}
	isDifferent := func(a, b []float64) bool {
		return !slices.EqualFunc(a, b, func(a, b float64) bool { return a == b || math.IsNaN(a+b) })
	}
	m.System.Rates(x, otherControls, otherRates[:d], otherRates[d])
	for i := range d {
		m.Scales.ControlDependentRates = append(m.Scales.ControlDependentRates, isDifferent(rates[i], otherRates[i]))
	}
	if m.Noise != nil {
		otherSigma := m.NewDiffusionBatch(n)
		m.Noise.Matrix(x, otherControls, otherSigma)
		m.Scales.ControlDependentDiffusion = isDifferent(slices.Concat(sigma...), slices.Concat(otherSigma...))
	}
}

// DiffusionSpeed is the speed at which noise of some variance per unit time counts as crossing a
// range. From the middle, it takes an eighth of width²/variance to come near an end.
func DiffusionSpeed(variance, width float64) float64 { return 8 * variance / width }

// computeTrimmedMean is the mean without the largest 2%, which a singularity would dominate.
func computeTrimmedMean(values []float64) float64 {
	slices.Sort(values)
	values = values[:len(values)-len(values)/50]
	mean := 0.0
	for _, v := range values {
		mean += v / float64(len(values))
	}
	return mean
}
