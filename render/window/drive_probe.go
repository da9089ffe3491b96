package window

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// stateLocator returns the point of the screen that shows a state. Periodic coordinates may lie outside their range.
type stateLocator func(x []float64) render.Point

// motionProbe measures how controls move a point of the screen, by integrating the drift for a short time.
type motionProbe struct {
	model        *sim.Model
	integrator   *sim.Integrator
	trajectories *sim.TrajectoryBatch
	durations    []float64
}

// newMotionProbe returns a probe for controls with at most levelCount levels.
func newMotionProbe(m *sim.Model, levelCount int) *motionProbe {
	return &motionProbe{
		model: m, integrator: m.NewIntegrator(levelCount, sim.LowPrecision), trajectories: m.NewTrajectoryBatch(levelCount),
		durations: slices.Repeat([]float64{max(m.Scales.MinCrossingTime/20, m.Period)}, levelCount),
	}
}

// measureDisplacements returns how far locate moves from the state x, for each of levels in place of u[controlIndex].
// It returns nil if the integration fails.
func (p *motionProbe) measureDisplacements(locate stateLocator, x, u []float64, controlIndex int, levels []float64) []render.Point {
	b := p.trajectories
	b.Resize(len(levels))
	for k, level := range levels {
		b.X.Set(k, x)
		b.U.Set(k, u)
		b.U[controlIndex][k] = level
	}
	b.Restart()
	if p.integrator.Advance(b, p.durations[:len(levels)]) != nil {
		return nil
	}
	origin := locate(x)
	displacements := make([]render.Point, len(levels))
	end := make([]float64, len(x))
	for k := range levels {
		for i := range x {
			end[i] = x[i] + p.model.States[i].Difference(x[i], b.X[i][k])
		}
		displacements[k] = locate(end).Sub(origin)
		if length := displacements[k].Len(); math.IsNaN(length) || math.IsInf(length, 0) {
			return nil
		}
	}
	return displacements
}

// controlEffect summarizes what raising a control does to a point of the screen, over a sample of states.
type controlEffect struct {
	// direction is the mean unit vector of the push, so its length is 1 if the push is the same everywhere.
	direction render.Point
	// clockwiseTurn is the mean sine of the angle from the motion to the push, so it is ±1 for a steering control.
	clockwiseTurn float64
	// startDirection is the unit vector of the push at the start, or zero.
	startDirection render.Point
	// isCircular says that the levels push in all directions, and that the last adjoins the first.
	isCircular bool
}

// minConsistency is the mean of unit vectors, or of sines, from which an effect counts as the same at all states.
const minConsistency = 0.8

func (e *controlEffect) isDirectional() bool { return e.direction.Len() >= minConsistency }
func (e *controlEffect) isSteering() bool    { return math.Abs(e.clockwiseTurn) >= minConsistency }

// measureEffect probes a control at start and at a sample of the usual states, with the other controls from the actions.
func (p *motionProbe) measureEffect(locate stateLocator, start []float64, controlIndex int, levels []float64) (e controlEffect) {
	const sampleCount = 24
	m := p.model
	states := sim.SampleKronecker(m.UsualBox(), sampleCount)
	states.Set(0, start)
	pushCount, circleCount := 0.0, 0.0
	for k, x := range states.Points() {
		if m.FindRegion(x) >= 0 {
			continue
		}
		u := m.Actions[(len(m.Actions)/2+k*len(m.Actions)/sampleCount)%len(m.Actions)]
		displacements := p.measureDisplacements(locate, x, u, controlIndex, levels)
		if displacements == nil {
			continue
		}
		low, high := displacements[0], displacements[len(levels)-1]
		if isClosedCurve(displacements) {
			circleCount++
		} else if push := high.Sub(low).Unit(); high != low {
			pushCount++
			e.direction = e.direction.Add(push)
			e.clockwiseTurn += high.Add(low).Unit().Cross(push)
			if k == 0 {
				e.startDirection = push
			}
		}
	}
	e.direction = e.direction.Mul(1 / max(pushCount, 1))
	e.clockwiseTurn /= max(pushCount, 1)
	e.isCircular = circleCount > pushCount
	return e
}

// isClosedCurve reports whether the points enclose an area, with the last about as near to the first as neighbors are.
func isClosedCurve(points []render.Point) bool {
	var longestStep, length, area float64
	for k, p := range points[1:] {
		step := p.Sub(points[k]).Len()
		longestStep = max(longestStep, step)
		length += step
		area += points[k].Sub(points[0]).Cross(p.Sub(points[0])) / 2
	}
	gap := points[len(points)-1].Sub(points[0]).Len()
	return len(points) > 3 && gap <= 1.5*longestStep && math.Abs(area) > length*length/50 // a circle has 1/4π
}

// findFarthestLevel returns the index of the displacement that goes farthest along direction, and how much
// farther that is than the one at currentIndex, which wins ties.
func findFarthestLevel(displacements []render.Point, direction render.Point, currentIndex int) (index int, advantage float64) {
	index = currentIndex
	for k, d := range displacements {
		if a := d.Sub(displacements[currentIndex]).Dot(direction); a > advantage {
			index, advantage = k, a
		}
	}
	return index, advantage
}
