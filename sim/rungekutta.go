package sim

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/vec"
)

// stageFractions are the fractions of a step at which the Runge-Kutta method looks at the rates.
var stageFractions = [4]float64{0, 0.5, 0.5, 1}

// edgeEvents gives the status with which each kind of edge terminates a trajectory, and the tolerance beyond the face,
// as a fraction of the range. Rounding must neither violate a constraint that a state rests on nor miss the horizon.
var edgeEvents = [Reject + 1]struct {
	status    Status
	tolerance float64
}{Exit: {AtExit, 0}, Constrain: {AtConstraint, 1e-9}, Deadline: {AtHorizon, -1e-9}}

// rungeKutta is the arithmetic of one Runge-Kutta step on a batch, column by column.
type rungeKutta struct {
	model  *Model
	axes   []axisStep
	payoff payoffStep
	// baseline is a constant in the running payoff that dwarfs its variation, or 0. The stages leave it out, or it would hide their errors.
	baseline    float64
	trialLimits []axisLimits // per axis, limits that let trial points pass an exit

	slope [4]Batch // dx/dt at each stage, then the running payoff
	end   Batch    // each stage's trial point, then the step's end
	// clearance is negative where the path may leave the box or meet a region.
	clearance, distance []float64

	columns Batch
	size    int // the length of the columns
}

func newRungeKutta(m *Model, n int, p Precision) *rungeKutta {
	d := m.Dim()
	payoffRange := m.Scales.RunningPayoff.Width()
	rk := &rungeKutta{
		model: m, axes: make([]axisStep, d), trialLimits: make([]axisLimits, d), columns: newColumns(4*(d+1)+4*d+6, n),
		payoff: payoffStep{
			sixth: m.Sense.Sign() / 6, nonlinearityTolerance: p.NonlinearityTolerance, absoluteTolerance: p.AbsoluteTolerance,
			typicalPayoff: payoffRange / 10, minError: p.AbsoluteTolerance*m.Scales.MinCrossingTime*payoffRange + 10*p.AbsoluteTolerance*m.estimateFeaturePayoff() + 1e-300,
		},
	}
	if nearest := m.Scales.RunningPayoff.Clamp(0); payoffRange > 0 && math.Abs(nearest) > payoffRange {
		rk.baseline = nearest
	}
	for i, s := range m.States {
		a := &rk.axes[i]
		a.limits = axisLimits{lo: s.Range.Lo, hi: s.Range.Hi}
		a.inverseWidth = 1 / s.Range.Width()
		a.exitLo = math.Inf(-1)
		a.exitHi = math.Inf(1)
		if s.IsPeriodic() {
			a.limits.period = s.Range.Width()
			a.limits.inversePeriod = a.inverseWidth
			a.limits.origin = s.Range.Lo
		}
		rk.trialLimits[i] = a.limits
		if e := edgeEvents[s.Edges[0]]; e.status != Active {
			a.exitLo = s.Range.Lo - e.tolerance*s.Range.Width()
			rk.trialLimits[i].lo = math.Inf(-1)
		}
		if e := edgeEvents[s.Edges[1]]; e.status != Active {
			a.exitHi = s.Range.Hi + e.tolerance*s.Range.Width()
			rk.trialLimits[i].hi = math.Inf(1)
		}
	}
	return rk
}

// resize assigns the columns for n trajectories.
func (rk *rungeKutta) resize(n int) {
	rk.columns.Resize(n)
	d := len(rk.axes)
	p := &rk.payoff
	c := rk.columns
	rk.size = n
	p.halfDiscount = c[0]
	p.reward = c[1]
	p.errorRatio = c[2]
	p.length = c[3]
	rk.clearance = c[4]
	rk.distance = c[5]
	c = c[6:]
	for stage := range rk.slope {
		rk.slope[stage], c = c[:d+1], c[d+1:]
	}
	rk.end, c = c[:d], c[d:]
	p.r1 = rk.slope[0][d]
	p.r2 = rk.slope[1][d]
	p.r3 = rk.slope[2][d]
	p.r4 = rk.slope[3][d]
	for i := range rk.axes {
		a := &rk.axes[i]
		a.k1 = rk.slope[0][i]
		a.k2 = rk.slope[1][i]
		a.k3 = rk.slope[2][i]
		a.k4 = rk.slope[3][i]
		a.end = rk.end[i]
		a.displacement = c[3*i]
		a.lo = c[3*i+1]
		a.hi = c[3*i+2]
		a.nonlinearity = p.errorRatio
		a.length = p.length
		a.clearance = rk.clearance
	}
}

// computeStep makes a step of the given size from each trajectory, of which there is at least one.
// The trial points of the confined trajectories stay in the box even at an exit.
func (rk *rungeKutta) computeStep(b *TrajectoryBatch, size []float64, confined []int32) {
	m := rk.model
	d := len(rk.axes)
	p := &rk.payoff
	if len(size) != rk.size {
		rk.resize(len(size))
	}
	for stage, slope := range rk.slope {
		x := b.X
		if stage > 0 {
			x = rk.end
			for i := range x {
				computeTrialPoints(x[i], b.X[i], rk.slope[stage-1][i], size, stageFractions[stage], &rk.trialLimits[i])
				for _, k := range confined {
					x[i][k] = m.States[i].Range.Clamp(x[i][k])
				}
			}
		}
		m.System.Rates(x, b.U, slope[:d], slope[d])
		m.cancelOutwardRates(b.X, rk.slope[0], slope)
		if rk.baseline != 0 {
			floats.AddConst(-rk.baseline, slope[d])
		}
	}

	clear(p.errorRatio)
	clear(p.length)
	for k, h := range size {
		rk.clearance[k] = 1
		p.halfDiscount[k] = -0.5 * m.Discount * h
	}
	for i := range rk.axes {
		a := &rk.axes[i]
		a.x = b.X[i]
		a.size = size
		combineStages(a)
	}
	p.size = size
	vec.Exp(p.halfDiscount, p.halfDiscount)
	estimateStepError(p)
	if m.Discount > 0 && m.Scales.RunningPayoff != (Interval{}) {
		rk.correctDiscountQuadrature()
	}
	for k := 0; k < len(size) && rk.baseline != 0; k++ {
		p.reward[k] += m.Sense.Sign() * rk.baseline * m.IntegrateDiscount(size[k])
	}
	for r, bounds := range m.shapeBounds {
		if !m.isClipped[r] {
			rk.flagProximity(bounds)
		}
	}
}

// correctDiscountQuadrature makes each step's reward exact for a constant running payoff, so that a large constant
// leaves no error in the return. With y = βh/2, Simpson's rule overestimates the integral of the discount by
// h e^(−y) ((cosh y + 2)/3 − sinh y / y), whose series this subtracts.
func (rk *rungeKutta) correctDiscountQuadrature() {
	p := &rk.payoff
	halfRate := rk.model.Discount / 2
	for k, h := range p.size {
		y2 := halfRate * h * halfRate * h
		excess := y2 * y2 * (1.0/180 + y2*(1.0/3780+y2*(1.0/181440+y2*(1.0/14968800))))
		p.reward[k] -= 6 * p.sixth * h * p.halfDiscount[k] * p.r2[k] * excess
	}
}

// flagProximity makes the clearance negative where a trajectory's path may meet a box.
func (rk *rungeKutta) flagProximity(box Box) {
	if box == nil {
		return
	}
	clear(rk.distance)
	for i, side := range box {
		if a := &rk.axes[i]; side.Lo > a.limits.lo || side.Hi < a.limits.hi {
			measureSeparation(rk.distance, a.lo, a.hi, side.Lo, side.Hi)
		}
	}
	for k, gap := range rk.distance {
		if gap == 0 {
			rk.clearance[k] = -1
		}
	}
}

// integrateRewardUpTo integrates trajectory k's discounted running reward over the first fraction of its step,
// along the parabola through its values at the start, middle and end. The part that is constant is integrated exactly.
func (rk *rungeKutta) integrateRewardUpTo(k int, fraction float64) float64 {
	p := &rk.payoff
	start, duration := p.r1[k], fraction*p.size[k]
	b := p.halfDiscount[k] * ((p.r2[k]+p.r3[k])/2 - start)
	c := p.halfDiscount[k] * p.halfDiscount[k] * (p.r4[k] - start)
	return 6 * p.sixth * ((start+rk.baseline)*rk.model.IntegrateDiscount(duration) + duration*fraction*((4*b-c)/2+fraction*(c-2*b)*2/3))
}
