package sim

import (
	"errors"
	"fmt"
	"math"

	"bellmesh/internal/vec"
)

// Precision holds the tolerances of an [Integrator].
type Precision struct {
	// NonlinearityTolerance bounds the second difference of the rates over a step, relative to
	// the step's length. The step's relative error is about its square over 10.
	NonlinearityTolerance float64
	// AbsoluteTolerance is an error, as a fraction of a state's range, that any step may make. It lets steps
	// cross a discontinuity.
	AbsoluteTolerance float64
	// MaxSteps is the most steps that one Advance may take per trajectory.
	MaxSteps int
	// LocateEvents spends an extra step on each boundary crossing.
	LocateEvents bool
	// stopsAtConstraint makes a trajectory that reaches a [Constrain] edge keep its return and discount,
	// instead of becoming infeasible.
	stopsAtConstraint bool
}

// The precisions in use.
var (
	// HighPrecision is for simulated runs.
	HighPrecision = Precision{NonlinearityTolerance: 0.03, AbsoluteTolerance: 1e-7, MaxSteps: 5000, LocateEvents: true}
	// LowPrecision is for transitions whose end states are interpolated anyway.
	LowPrecision = Precision{NonlinearityTolerance: 0.3, AbsoluteTolerance: 1e-5, MaxSteps: 48, stopsAtConstraint: true}
)

// ErrStiff is the cause of an Advance that ran out of steps.
var ErrStiff = errors.New("the dynamics are too stiff to integrate")

// Integrator applies the classical Runge-Kutta method to batches, with a step size per trajectory,
// and stops each trajectory where it first leaves the box or enters a region.
// It does not allocate, and is not safe to use concurrently.
type Integrator struct {
	// LocatesInBatches takes the entries into barriers from the test of the whole batch, which saves searching each again.
	// They are as precise, but an exported controller does not repeat them, so at [LowPrecision] it is false at first.
	LocatesInBatches bool

	model     *Model
	precision Precision
	stages    *rungeKutta
	locator   eventLocator
	limiter   featureLimiter
	clipper   *pathClipper // nil unless the model has barriers
	// jumps is nil unless the model has events or a map.
	jumps           *jumper
	hasForcedEvents bool
	stepCount       int // of the current Advance
	// terminalPenalty is nil unless the terminal conditions are relaxed.
	terminalPenalty func(x []float64) float64

	remaining, stepSizes []float64        // per trajectory: the remaining time, and the next step size
	unfinished           *TrajectoryBatch // the trajectories that one step did not finish
	origin               []int32          // their indices in the caller's batch
	indices              []int32
}

// NewIntegrator returns an integrator for up to n trajectories.
func (m *Model) NewIntegrator(n int, precision Precision) *Integrator {
	g := &Integrator{
		model: m, precision: precision, hasForcedEvents: m.HasTrigger(Forced), LocatesInBatches: precision.LocateEvents,
		stages: newRungeKutta(m, n, precision), locator: eventLocator{model: m, precision: precision}, limiter: newFeatureLimiter(m),
		remaining: make([]float64, n), stepSizes: newColumns(1, n)[0],
		unfinished: m.NewTrajectoryBatch(n), origin: make([]int32, 0, n), indices: make([]int32, 0, n),
	}
	if m.barrierParts != nil {
		g.clipper = newPathClipper(&g.locator, n)
	}
	if len(m.Events) > 0 || m.Map != nil {
		g.jumps = newJumper(g, n)
	}
	return g
}

// DetectInitialTermination ends the trajectories that start inside a region or at the horizon.
func (g *Integrator) DetectInitialTermination(b *TrajectoryBatch) error {
	timeAxis := g.model.TimeAxis()
	if len(g.model.Regions) == 0 && timeAxis < 0 {
		return nil
	}
	previous := -1 // the last trajectory that remains active: one start often has a trajectory per control
	for k, status := range b.Status {
		if status != Active || previous >= 0 && b.X.areEqual(previous, k) {
			continue
		}
		x := b.X.Point(k, g.locator.point[:0])
		if r := g.model.FindRegion(x); r >= 0 {
			status = InRegion + Status(r)
		} else if timeAxis >= 0 && x[timeAxis] >= g.stages.axes[timeAxis].exitHi {
			status = AtHorizon
			x[timeAxis] = g.model.States[timeAxis].Range.Hi
		} else {
			previous = k
			continue
		}
		if err := g.terminate(b, k, x, status); err != nil {
			return err
		}
	}
	return nil
}

// Start restarts the trajectories from b.X and b.U: it terminates those that begin in a terminal set
// or with an inadmissible control.
func (g *Integrator) Start(b *TrajectoryBatch) error {
	b.Restart()
	err := g.DetectInitialTermination(b)
	if err == nil {
		g.TerminateInadmissible(b)
	}
	return err
}

// EvaluateDerivatives sets b.Rate to dx/dt at the trajectories' states.
func (g *Integrator) EvaluateDerivatives(b *TrajectoryBatch) {
	g.model.Rates(b.X, b.U, b.Rate, g.stepSizes[:b.Len()])
}

// Advance integrates each active trajectory for its duration, or until it terminates, and fires the forced events on its way.
// A trajectory that exceeds MaxSteps keeps the state it has reached, and the error wraps [ErrStiff].
func (g *Integrator) Advance(b *TrajectoryBatch, durations []float64) error {
	if g.hasForcedEvents {
		return g.jumps.advanceWithEvents(b, durations)
	}
	return g.advanceFlow(b, durations)
}

// advanceFlow is Advance up to the first forced event of each trajectory.
func (g *Integrator) advanceFlow(b *TrajectoryBatch, durations []float64) error {
	if b.Len() == 0 {
		return nil
	}
	remaining, sizes := g.remaining[:b.Len()], g.stepSizes[:b.Len()]
	for k, status := range b.Status {
		remaining[k] = durations[k]
		if status != Active || remaining[k] <= 0 {
			remaining[k] = 0
		}
	}
	copy(sizes, remaining)
	g.stepCount = 0
	if err := g.takeStep(b); err != nil {
		return err
	}
	g.origin = append(g.origin[:0], g.compactUnfinished(b)...)
	if len(g.origin) == 0 {
		return nil
	}
	g.unfinished.Gather(b, g.origin)
	for len(g.origin) > 0 {
		if err := g.takeStep(g.unfinished); err != nil {
			return err
		}
		isExhausted := g.stepCount >= g.precision.MaxSteps
		for j, k := range g.origin {
			if isExhausted || g.remaining[j] == 0 {
				b.CopyTrajectory(int(k), g.unfinished, j)
			}
		}
		indices := g.compactUnfinished(g.unfinished)
		if len(indices) == len(g.origin) && !isExhausted {
			continue
		}
		for j, index := range indices {
			g.origin[j] = g.origin[index]
		}
		g.origin = g.origin[:len(indices)]
		g.unfinished.Gather(g.unfinished, indices)
		if isExhausted && len(indices) > 0 {
			return g.newStiffnessError()
		}
	}
	return nil
}

// compactUnfinished returns the indices of the trajectories with time remaining, and moves their step data to the front.
func (g *Integrator) compactUnfinished(b *TrajectoryBatch) []int32 {
	indices := g.indices[:b.Len()]
	size := g.stepSizes[:b.Len()]
	n := 0
	for k, remaining := range g.remaining[:b.Len()] {
		g.remaining[n] = remaining
		size[n] = size[k]
		indices[n] = int32(k)
		n += int(-math.Float64bits(remaining) >> 63) // 1 if remaining is positive, without a branch
	}
	return indices[:n]
}

// newStiffnessError reports the first trajectory that exceeded MaxSteps.
func (g *Integrator) newStiffnessError() error {
	m, b := g.model, g.unfinished
	return fmt.Errorf("%w near %s", ErrStiff, formatAssignments(m.StateNames(), b.X.Point(0, nil)))
}

// takeStep tries one step per trajectory, and keeps those that are accurate.
func (g *Integrator) takeStep(b *TrajectoryBatch) error {
	n := b.Len()
	rk := g.stages
	remaining, size := g.remaining[:n], g.stepSizes[:n]
	if g.model.TimeBreakpoints != nil {
		g.limitToTimeBreakpoints(b)
	}
	rk.computeStep(b, size, nil)
	errorRatio := rk.payoff.errorRatio[:n]
	reward := rk.payoff.reward[:n]
	halfDiscount := rk.payoff.halfDiscount[:n]
	clearance := rk.clearance[:n]
	g.stepCount++
	failed := g.indices[:0]
	for k, e := range errorRatio {
		if !vec.IsFinite(e) && size[k] > 0 {
			failed = append(failed, int32(k))
		}
	}
	if len(failed) > 0 { // a formula may fail just outside the box, where only the trial points go
		rk.computeStep(b, size, failed)
	}
	if g.clipper != nil {
		g.clipper.clipSteps(rk)
	}
	for i := range g.limiter.features {
		rk.flagProximity(g.limiter.features[i].Bounds)
	}
	times := b.Time[:n]
	returns := b.Return[:n]
	discounts := b.Discount[:n]
	for k, h := range size {
		if h == 0 || !(errorRatio[k] <= 1) || clearance[k] < 0 {
			isAccepted, err := g.handleEvents(b, k)
			if err != nil {
				return err
			}
			if !isAccepted {
				for i, column := range rk.end {
					column[k] = b.X[i][k]
				}
				continue
			}
		}
		times[k] += h
		returns[k] += discounts[k] * reward[k]
		discounts[k] *= halfDiscount[k] * halfDiscount[k]
		remaining[k] -= h
		if remaining[k] < 1e-9*h {
			remaining[k] = 0
		} else {
			size[k] = chooseStepSize(h, errorRatio[k], remaining[k])
		}
	}
	for i, column := range rk.end {
		copy(b.X[i], column)
		copy(b.Rate[i], rk.slope[3][i])
	}
	return nil
}

// chooseStepSize returns the step to try after one of size h with the given error ratio, which
// grows as h² where the rates are smooth. It divides the remaining time into equal steps.
func chooseStepSize(h, errorRatio, remaining float64) float64 {
	factor := 0.85 / math.Sqrt(errorRatio)
	if !(factor > 0.125) {
		factor = 0.125
	} else if factor > 3 {
		factor = 3
	}
	return remaining / math.Ceil(remaining/(h*factor))
}

// handleEvents processes trajectory k if it is idle, or its step is inaccurate or near a boundary.
// It reports whether the step is accepted unchanged.
func (g *Integrator) handleEvents(b *TrajectoryBatch, k int) (isAccepted bool, err error) {
	rk := g.stages
	h := g.stepSizes[k]
	if h == 0 {
		return false, nil
	}
	errorRatio := rk.payoff.errorRatio[k]
	g.locator.loadStep(rk.axes, k)
	if g.limiter.features != nil && vec.IsFinite(errorRatio) && g.stepCount < maxLimitedSteps {
		if fraction := g.limiter.limitStep(&g.locator, b.U, k); fraction < 1 {
			g.stepSizes[k] = fraction * h
			return false, nil
		}
		if g.limiter.isCrossingJump(&g.locator) {
			errorRatio = 0
			rk.payoff.errorRatio[k] = 0
		}
	}
	if !(errorRatio <= 1) {
		if !vec.IsFinite(errorRatio) {
			err = g.diagnoseNonFinite(b, k)
		}
		if b.Status[k] != Active {
			g.remaining[k] = 0
		} else {
			g.stepSizes[k] = chooseStepSize(h, errorRatio, g.remaining[k])
		}
		return false, err
	}
	var clipped clipResult
	if g.clipper != nil {
		clipped = g.clipper.results[k]
	}
	if clipped.outcome == clipHit && !g.LocatesInBatches {
		clipped.outcome = clipUndecided
	}
	fraction, status := g.locator.searchCurve(rk, clipped)
	if status == Active {
		return true, nil
	}
	// Dense output is less accurate than the end of a step, especially if the rates change
	// abruptly beyond the crossing, so the step is repeated to end just past the crossing.
	if g.precision.LocateEvents && fraction > 1e-6 && fraction < 0.9 && rk.payoff.errorRatio[k] > 0.01 {
		g.stepSizes[k] = 1.05 * fraction * h
		return false, nil
	}
	g.remaining[k] = 0
	b.Time[k] += fraction * h
	b.Return[k] += b.Discount[k] * rk.integrateRewardUpTo(k, fraction)
	b.Discount[k] *= math.Exp(-g.model.Discount * fraction * h)
	return false, g.terminate(b, k, g.locator.point[:len(b.X)], status)
}

// diagnoseNonFinite returns an error if a NaN or infinity in trajectory k's step comes from the system.
// It returns nil if the step only overshot, into a region or off the trajectory, which shorter steps reveal.
// If the control is inadmissible there, the trajectory becomes infeasible instead.
func (g *Integrator) diagnoseNonFinite(b *TrajectoryBatch, k int) error {
	m, rk := g.model, g.stages
	x := b.X.Point(k, g.locator.point[:0])
	for stage, slope := range rk.slope {
		for _, column := range slope {
			if vec.IsFinite(column[k]) {
				continue
			}
			distance := 0.0
			for i := range x {
				if stage > 0 {
					move := stageFractions[stage] * g.stepSizes[k] * rk.slope[stage-1][i][k]
					x[i] += move
					distance = max(distance, math.Abs(move)/m.States[i].Range.Width())
				}
			}
			m.ProjectOntoDomain(x)
			if distance > g.precision.AbsoluteTolerance || stage > 0 && m.FindRegion(x) >= 0 {
				return nil
			}
			if !m.IsAdmissible(x, b.U.Point(k, nil)) {
				b.markInfeasible(k, AtConstraint)
				return nil
			}
			return m.NewNonFiniteError(x, b.U.Point(k, nil))
		}
	}
	return nil
}

// terminate ends trajectory k at x and adds its terminal payoff.
func (g *Integrator) terminate(b *TrajectoryBatch, k int, x []float64, status Status) error {
	b.X.Set(k, x)
	var payoff float64
	switch outcome, _ := g.model.GetOutcome(status); {
	case status == AtConstraint && g.precision.stopsAtConstraint, outcome == Running:
		b.Status[k] = status
		return nil
	case outcome == Infeasible:
		b.markInfeasible(k, status)
		return nil
	case status == AtHorizon && g.terminalPenalty != nil:
		payoff = g.model.System.ExitPayoff(x) - g.model.Sense.Sign()*g.terminalPenalty(x)
	case status == AtHorizon && g.model.ComputeTerminalViolation(x) > TerminalTolerance:
		b.markInfeasible(k, AtConstraint)
		return nil
	case status < InRegion:
		payoff = g.model.System.ExitPayoff(x)
	default:
		payoff = g.model.Regions[status-InRegion].Payoff(x)
	}
	if !vec.IsFinite(payoff) {
		return g.model.NewNonFiniteError(x, nil)
	}
	b.Return[k] += b.Discount[k] * g.model.Sense.Sign() * payoff
	b.Discount[k] = 0
	b.Status[k] = status
	return nil
}
