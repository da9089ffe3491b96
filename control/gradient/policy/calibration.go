package policy

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"bellmesh/sim"
)

// calibration holds the properties of an environment that are measured before training.
type calibration struct {
	// crossingTime is the minimum over the states of range divided by mean speed.
	crossingTime float64
	// returnRange approximately bounds the returns of feasible trajectories.
	returnRange sim.Interval
	// fallbackReason explains why (48) does not apply, or is "".
	fallbackReason string
}

// failureReward is the finite reward that replaces −∞. It is below every feasible return, but close enough not to
// dominate their differences.
func (c calibration) failureReward() float64 { return c.returnRange.Lo - c.returnRange.Width()/4 }

// Reasons why (48) does not apply.
const (
	reasonNoHorizon     = "the problem has no horizon"
	reasonNoise         = "the dynamics are noisy"
	reasonEarlyExit     = "runs can end before the horizon"
	reasonDiscontinuity = "a payoff jumps"
	reasonSmallBudget   = "the budget is too small to find out whether the payoffs are smooth"
)

const (
	bisectionCount = 24 // of a segment, in the search for a discontinuity
	// calibrationSamplesPerPoint bounds the number of transitions that calibration observes per point.
	calibrationSamplesPerPoint = 3 + 2*(3+2*bisectionCount)
	// minContinuityPoints is the number of points needed to accept the payoffs as continuous.
	minContinuityPoints = 8
)

// calibrator observes single transitions from points distributed over the box.
type calibrator struct {
	*sim.Spec
	transitions *sim.Transitions
	observe     sim.Observer
	random      *rand.Rand
	err         error // first error
	sampleCount int
}

// calibrate probes env at n points, and also returns the number of transitions observed.
func calibrate(ctx context.Context, env sim.Environment, n int, seed uint64) (result calibration, sampleCount int, err error) {
	spec := env.Specification()
	c := &calibrator{Spec: spec, transitions: spec.NewTransitions(n), observe: env.NewObserver(n, seed, 0), random: sim.NewRandomStream(seed, 1)}
	p := c.transitions
	points := sim.SampleKronecker(spec.Box(), n)
	x := make([]float64, len(c.States))
	for k := range n {
		first := c.random.IntN(len(c.Actions))
		for a := range c.Actions {
			p.U.Set(k, c.Actions[(first+a)%len(c.Actions)])
			if c.IsAdmissible(points.Point(k, x), c.Actions[(first+a)%len(c.Actions)]) {
				break
			}
		}
	}

	c.observeTransitions(ctx, points, c.Period)
	result.crossingTime = c.estimateCrossingTime()
	result.returnRange = c.estimateReturnRange()
	finalStates := slices.Concat(p.To...)
	startsInRegion := false
	for k, discount := range p.Discount {
		startsInRegion = startsInRegion || discount == 0 && p.Time[k] == 0 && c.IsAdmissible(points.Point(k, x), p.U.Point(k, nil))
	}
	c.observeTransitions(ctx, points, c.Period)
	noisy := !slices.Equal(finalStates, slices.Concat(p.To...))

	// Longer transitions sample the terminal rewards.
	c.observeTransitions(ctx, points, min(result.crossingTime/2, c.Limit))
	terminal := sim.Interval{}
	for k, reward := range p.Reward {
		if p.Discount[k] == 0 && !math.IsInf(reward, 0) {
			terminal = sim.Interval{Lo: min(terminal.Lo, reward), Hi: max(terminal.Hi, reward)}
		}
	}
	result.returnRange = sim.Interval{Lo: result.returnRange.Lo + terminal.Lo, Hi: result.returnRange.Hi + terminal.Hi}
	if result.returnRange.Width() == 0 {
		result.returnRange.Hi = 1
	}

	switch {
	case !c.HasFiniteHorizon():
		result.fallbackReason = reasonNoHorizon
	case noisy:
		result.fallbackReason = reasonNoise
	case startsInRegion:
		result.fallbackReason = reasonEarlyExit
	case n < minContinuityPoints:
		result.fallbackReason = reasonSmallBudget
	case c.detectDiscontinuity(ctx, true) || c.detectDiscontinuity(ctx, false):
		result.fallbackReason = reasonDiscontinuity
	}
	return result, c.sampleCount, c.err
}

// observeTransitions simulates the current controls from the given states. It does nothing after an error.
func (c *calibrator) observeTransitions(ctx context.Context, from sim.Batch, duration float64) {
	c.transitions.From.CopyFrom(from)
	for k := range c.transitions.Duration {
		c.transitions.Duration[k] = duration
	}
	if c.err == nil {
		c.err = ctx.Err()
	}
	if c.err == nil {
		c.err = c.observe(c.transitions)
		c.sampleCount += c.transitions.Len()
	}
}

// estimateCrossingTime estimates [calibration.crossingTime] from the last transitions, capped at the time limit.
func (c *calibrator) estimateCrossingTime() float64 {
	p := c.transitions
	minTime := c.Limit
	for i := range c.States {
		var distance, time float64
		for k, t := range p.Time {
			distance += math.Abs(c.States[i].Difference(p.From[i][k], p.To[i][k]))
			time += t
		}
		if distance > 0 && time > 0 {
			minTime = min(minTime, c.States[i].Range.Width()*time/distance)
		}
	}
	return minTime
}

// estimateReturnRange bounds the return of a whole trajectory at the reward rates of the last transitions.
func (c *calibrator) estimateReturnRange() (bounds sim.Interval) {
	p := c.transitions
	horizon := min(c.Limit, 1/math.Abs(c.Discount))
	for k, reward := range p.Reward {
		if p.Discount[k] > 0 {
			extrapolated := reward / p.Time[k] * horizon
			bounds = sim.Interval{Lo: min(bounds.Lo, extrapolated), Hi: max(bounds.Hi, extrapolated)}
		}
	}
	return bounds
}

// detectDiscontinuity searches random segments for a jump of the terminal payoff if final is set, or else of the
// running payoff. It bisects each segment repeatedly, keeping the half whose midpoint deviates more from its chord.
// That deviation tends to 0 unless the segment contains a jump.
func (c *calibrator) detectDiscontinuity(ctx context.Context, final bool) bool {
	n := c.transitions.Len()
	d := len(c.States)
	a := sim.NewBatch(d, n)
	b := sim.NewBatch(d, n)
	x := sim.NewBatch(d, n)
	for i, state := range c.States {
		for k := range n {
			a[i][k], b[i][k] = sampleUniform(state.Range, c.random), sampleUniform(state.Range, c.random)
			if final && i == c.TimeAxis() {
				a[i][k], b[i][k] = state.Range.Hi, state.Range.Hi
			}
		}
	}
	duration := 0.0
	if !final {
		duration = 1e-9 * c.Period // short enough not to smooth a jump
	}
	// The retained subsegments, as fractions of their segments.
	from := make([]float64, n)
	length := 1.0
	samplePayoffs := func(fraction float64) []float64 {
		for i := range x {
			for k := range n {
				x[i][k] = a[i][k] + (from[k]+fraction*length)*(b[i][k]-a[i][k])
			}
		}
		c.observeTransitions(ctx, x, duration)
		return slices.Clone(c.transitions.Reward)
	}
	lo := samplePayoffs(0)
	mid := samplePayoffs(0.5)
	hi := samplePayoffs(1)
	computeDeviation := func(lo, mid, hi float64) float64 { return math.Abs(mid - (lo+hi)/2) }
	meanMagnitude := 0.0
	for _, payoff := range slices.Concat(lo, mid, hi) {
		if !math.IsInf(payoff, 0) {
			meanMagnitude += math.Abs(payoff) / float64(3*n)
		}
	}
	for range bisectionCount {
		left, right := samplePayoffs(0.25), samplePayoffs(0.75)
		length /= 2
		for k := range n {
			if computeDeviation(lo[k], left[k], mid[k]) > computeDeviation(mid[k], right[k], hi[k]) {
				mid[k], hi[k] = left[k], mid[k]
			} else {
				lo[k] = mid[k]
				mid[k] = right[k]
				from[k] += length
			}
		}
	}
	for k := range n {
		// An infinite payoff comes from an inadmissible control, which the policy never selects.
		if jump := computeDeviation(lo[k], mid[k], hi[k]); jump > 1e-4*meanMagnitude && !math.IsInf(jump, 0) {
			return true
		}
	}
	return false
}

func sampleUniform(span sim.Interval, random *rand.Rand) float64 {
	return span.Lo + random.Float64()*span.Width()
}
