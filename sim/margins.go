package sim

import (
	"math"

	"bellmesh/internal/vec"
)

// MarginTracker follows the margins of the forcing constraints along the trajectories of a batch.
// It is not safe to use concurrently.
type MarginTracker struct {
	// Least has, per trajectory, the least margin so far, and at most the limit. A margin that is rising counts as what it
	// will be a little later. Otherwise a state on a boundary would have none even if it moves inwards.
	Least []float64

	model       *Model
	constraints []StateConstraint
	isForcing   bool // some constraint is
	limit       float64

	start, startRate, eulerPoints Batch
	// The trajectories as of the last call, and their rates at the present one.
	previous, previousRate, rate Batch
	previousTime, running        []float64

	curve                [MaxAxes]cubic
	point                [MaxAxes]float64
	pointState           Batch // for the rates at a single point
	pointControl         Batch
	pointRate, pointCost Batch
}

// NewMarginTracker returns a tracker for up to n trajectories, which does not resolve margins above a limit.
func (m *Model) NewMarginTracker(constraints []StateConstraint, limit float64, n int) *MarginTracker {
	d := m.Dim()
	return &MarginTracker{
		Least: make([]float64, n), model: m, constraints: constraints, limit: limit,
		isForcing: HasForcingConstraint(constraints),
		previous:  NewBatch(d, n), previousRate: NewBatch(d, n), rate: NewBatch(d, n), previousTime: make([]float64, n), running: make([]float64, n),
		start: NewBatch(d, n), startRate: NewBatch(d, n), eulerPoints: NewBatch(d, n),
		pointState: NewBatch(d, 1), pointControl: NewBatch(len(m.Controls), 1), pointRate: NewBatch(d, 1), pointCost: NewBatch(1, 1),
	}
}

// Start begins with trajectories that have just started, and whose Rate is set.
func (t *MarginTracker) Start(b *TrajectoryBatch) {
	for k := range b.Status {
		t.Least[k] = t.limit
	}
	for _, batch := range []Batch{t.start, t.startRate, t.eulerPoints, t.previous, t.previousRate, t.rate} {
		batch.Resize(b.Len())
	}
	t.start.CopyFrom(b.X)
	t.startRate.CopyFrom(b.Rate)
	t.rate.CopyFrom(b.Rate)
	t.remember(b)
}

// ComputeEulerPoints returns where the trajectories would be if their rates had kept their initial values.
// The points are in the box, and valid until the next call.
func (t *MarginTracker) ComputeEulerPoints(b *TrajectoryBatch) Batch {
	for i, column := range t.eulerPoints {
		for k, time := range b.Time {
			column[k] = t.start[i][k]
			if time > 0 {
				column[k] = t.model.States[i].Project(column[k] + time*t.startRate[i][k])
			}
		}
	}
	return t.eulerPoints
}

func (t *MarginTracker) remember(b *TrajectoryBatch) {
	t.previous.CopyFrom(b.X)
	t.previousRate.CopyFrom(t.rate)
	copy(t.previousTime, b.Time)
}

// Update adds to Least the paths since the last call, each approximated by a cubic Hermite curve.
func (t *MarginTracker) Update(b *TrajectoryBatch) {
	if !t.isForcing {
		return
	}
	t.model.Rates(b.X, b.U, t.rate, t.running[:b.Len()])
	for k, time := range b.Time {
		duration := time - t.previousTime[k]
		if duration == 0 || math.IsInf(b.Return[k], -1) {
			continue
		}
		for i, column := range t.previous {
			move := t.model.States[i].Difference(column[k], b.X[i][k])
			first, last := duration*t.previousRate[i][k], duration*t.rate[i][k]
			if !vec.IsFinite(last) { // a formula need not hold where the trajectory has ended
				last = 2*move - first
			}
			t.curve[i] = cubic{column[k], first, 3*move - 2*first - last, first + last - 2*move}
		}
		for index := range t.constraints {
			if c := &t.constraints[index]; c.IsForcing {
				// The integrator has found no violation, and is more accurate than the curve.
				t.Least[k] = max(0, t.minimizeOnCurve(c, t.model.Scales.MinCrossingTime/4/duration, t.Least[k]))
			}
		}
	}
	t.remember(b)
}

// evaluateOnCurve returns a constraint's margin at a fraction of the curve.
func (t *MarginTracker) evaluateOnCurve(c *StateConstraint, fraction float64) float64 {
	if c.shape == nil {
		return c.scale * (t.curve[c.axis].at(fraction) - c.face)
	}
	for i := range t.model.States {
		t.point[i] = t.curve[i].at(fraction)
		if s := &t.model.States[i]; s.IsPeriodic() {
			t.point[i] = s.Project(t.point[i])
		}
	}
	return c.ComputeMargin(t.point[:t.model.Dim()])
}

// minimizeOnCurve returns the least of a bound and a constraint's margins on the curve, each raised by what it gains in the
// lookahead, which is a fraction of the curve.
func (t *MarginTracker) minimizeOnCurve(c *StateConstraint, lookahead, bound float64) float64 {
	const last, offset = 4, 1e-4
	var samples [last + 1]float64
	for j := 0; j <= last; j += 2 {
		samples[j] = t.evaluateOnCurve(c, float64(j)/last)
	}
	if min(samples[0], samples[2], samples[4])-math.Abs(samples[0]-2*samples[2]+samples[4]) >= bound {
		return bound
	}
	samples[1], samples[3] = t.evaluateOnCurve(c, 0.25), t.evaluateOnCurve(c, 0.75)
	initialRise := (t.evaluateOnCurve(c, offset) - samples[0]) / offset
	bound = min(bound, samples[0]+lookahead*max(initialRise, 0))
	for j := 1; j <= last; j++ {
		bound = min(bound, samples[j]+lookahead*last*max(samples[j]-samples[j-1], 0))
	}
	for j := 1; j < last; j++ { // a minimum between samples, which may be in the first or the last interval
		below, above := samples[j-1], samples[j+1]
		curvature := below - 2*samples[j] + above
		shift := (below - above) / (2 * curvature)
		if curvature > 0 && math.Abs(shift) < 1 {
			bound = min(bound, t.evaluateOnCurve(c, (float64(j)+shift)/last))
		}
	}
	return bound
}

// PredictViolation returns the least margin that trajectory k would reach if it went on beyond the forcing constraint that
// has stopped it. That continues the margin smoothly to negative values. It is −Inf if anything else has stopped the trajectory,
// or if the margin has no minimum. The path is extrapolated as a parabola, since formulas need not hold beyond a constraint.
func (t *MarginTracker) PredictViolation(b *TrajectoryBatch, k int) float64 {
	const contact = 1e-6 // the margin up to which a trajectory is at a constraint
	if !t.isForcing {
		return math.Inf(-1)
	}
	m := t.model
	var buffer [MaxAxes]float64
	x := b.X.Point(k, buffer[:0])
	step := 1e-4 * m.Scales.MinCrossingTime
	least, hasCurve := math.Inf(1), false
	for index := range t.constraints {
		c := &t.constraints[index]
		margin := c.ComputeMargin(x)
		if margin > contact {
			continue
		}
		if !hasCurve {
			t.extrapolate(b, k, step)
			hasCurve = true
		}
		before, after := t.evaluateOnCurve(c, -1), t.evaluateOnCurve(c, 1)
		slope, curvature := (after-before)/2, before-2*margin+after
		switch {
		case !(slope < 0) && margin > -contact && (c.shape == nil || margin > 0):
		case !c.IsForcing:
			return math.Inf(-1)
		case slope < 0:
			stepCount := m.RemainingTime(b.X, k) / step
			if curvature > 0 {
				stepCount = min(stepCount, -slope/curvature)
			} else if math.IsInf(stepCount, 1) {
				return math.Inf(-1)
			}
			least = min(least, margin+stepCount*(slope+stepCount*curvature/2))
		default:
			least = min(least, margin)
		}
	}
	if math.IsInf(least, 1) {
		return math.Inf(-1)
	}
	return least
}

// extrapolate sets the curve to the parabola that continues trajectory k, with the time in units of step. It is
// a single point if the rates are not finite.
func (t *MarginTracker) extrapolate(b *TrajectoryBatch, k int, step float64) {
	m := t.model
	for i, column := range b.X {
		t.pointState[i][0] = m.States[i].Project(column[k] - step*t.rate[i][k])
	}
	for i, column := range b.U {
		t.pointControl[i][0] = column[k]
	}
	m.Rates(t.pointState, t.pointControl, t.pointRate, t.pointCost[0])
	for i, column := range b.X {
		t.curve[i] = cubic{column[k]}
		if change := t.rate[i][k] - t.pointRate[i][0]; vec.IsFinite(change) {
			t.curve[i] = cubic{column[k], step * t.rate[i][k], step * change / 2}
		}
	}
}
