package reach

import (
	"errors"
	"math"

	"bellmesh/sim"
)

// substepCount is the number of parts of a step, at whose ends the bounds are evaluated.
const substepCount = 4

// unavailable is the value of a control that is not admissible. It is finite, so that it can be interpolated.
const unavailable = -1e30

// stepper integrates steps, and finds the extremes of the bounds along them. It is not safe to use concurrently.
type stepper struct {
	model        *sim.Model
	integrator   *sim.Integrator
	trajectories *sim.TrajectoryBatch
	// The bounds l and g of each trajectory. They are equal if it has ended.
	floor, ceiling []float64

	upper, lower [substepCount + 1][]float64
	durations    []float64
}

func newStepper(m *sim.Model, capacity int) *stepper {
	s := &stepper{model: m, integrator: m.NewIntegrator(capacity, sim.LowPrecision), trajectories: m.NewTrajectoryBatch(capacity)}
	columns := sim.NewBatch(2*len(s.upper)+3, capacity)
	s.floor, s.ceiling, s.durations = columns[0], columns[1], columns[2]
	copy(s.upper[:], columns[3:])
	copy(s.lower[:], columns[3+len(s.upper):])
	return s
}

// load starts a trajectory for each of the points x under each of the actions.
func (s *stepper) load(x sim.Batch, actions [][]float64) {
	b, n := s.trajectories, len(actions)
	b.Resize(x.Len() * n)
	for i, column := range b.X {
		for k, coordinate := range x[i] {
			for a := range n {
				column[k*n+a] = coordinate
			}
		}
	}
	for i, column := range b.U {
		for a, u := range actions {
			column[a] = u[i]
		}
		for filled := n; filled < len(column); filled *= 2 {
			copy(column[filled:], column[:filled])
		}
	}
}

// advance integrates the loaded trajectories, and sets their floor and ceiling. Leaving out the start ranks the
// actions where its bound would make them all equal.
func (s *stepper) advance(duration float64, includesStart bool) error {
	b, r := s.trajectories, s.model.Reachability
	n := b.Len()
	if err := s.integrator.Start(b); err != nil {
		return err
	}
	for k := range n {
		s.durations[k] = duration / substepCount
	}
	for j := range s.upper {
		if j > 0 {
			if err := s.integrator.Advance(b, s.durations); err != nil && !errors.Is(err, sim.ErrStiff) {
				return err
			}
		}
		r.EvaluateBounds(b.X, s.upper[j][:n], s.lower[j][:n])
	}
	first := 1
	if includesStart {
		first = 0
	}
	for k, status := range b.Status {
		floor, ceiling := s.measureBounds(k, first)
		switch {
		case math.IsNaN(floor) || math.IsNaN(ceiling):
			return s.model.NewNonFiniteError(b.X.Point(k, nil), nil)
		case math.IsInf(b.Return[k], -1):
			floor, ceiling = unavailable, unavailable
		case status != sim.Active && r.Target == nil:
			floor = ceiling
		case status != sim.Active:
			ceiling = floor
		}
		s.floor[k], s.ceiling[k] = floor, ceiling
	}
	return nil
}

// samples has a function's values at the start of a step and at the end of each substep.
type samples [substepCount + 1]float64

// measureBounds returns l and g of trajectory k, over its samples from the index first on.
func (s *stepper) measureBounds(k, first int) (floor, ceiling float64) {
	r, hasEnded := s.model.Reachability, s.trajectories.Status[k] != sim.Active
	var avoid, target samples
	for j := range avoid {
		avoid[j], target[j] = s.upper[j][k], -s.lower[j][k]
	}
	floor, ceiling = math.Inf(-1), math.Inf(1)
	for j := first; j <= substepCount; j++ {
		// A trajectory that has stopped would seem to turn.
		isResolved := j > first && !(hasEnded && j == substepCount)
		if r.Avoid != nil {
			ceiling = min(ceiling, avoid.findMinimum(j, isResolved))
		}
		if r.Target != nil {
			floor = max(floor, min(-target.findMinimum(j, isResolved), ceiling))
		}
	}
	return floor, ceiling
}

// findMinimum returns sample j or, if isResolved, any lower minimum between it and the previous one. That is the vertex of a
// parabola where the samples are smooth, and of a V where they have a kink, as a distance has that passes through a thin set.
func (s *samples) findMinimum(j int, isResolved bool) float64 {
	if !isResolved || j > 1 && !(s[j-2] > s[j-1]) || j < substepCount && !(s[j+1] > s[j]) {
		return s[j]
	}
	least, greatest, steepest := math.Inf(1), 0.0, 0.0
	for center := 1; center < substepCount; center++ {
		curvature := s[center-1] - 2*s[center] + s[center+1]
		least, greatest = min(least, curvature), max(greatest, curvature)
	}
	if !(greatest > 0) {
		return s[j]
	}
	for end := max(j-1, 1); end <= min(j+1, substepCount); end++ {
		steepest = max(steepest, math.Abs(s[end]-s[end-1]))
	}
	kink := (s[j-1] + s[j] - steepest) / 2
	smooth := min(s[j-1], s[j])
	center := min(j, substepCount-1)
	slope, curvature := (s[center+1]-s[center-1])/2, s[center-1]-2*s[center]+s[center+1]
	if -slope > curvature*float64(j-center-1) && -slope < curvature*float64(j-center) {
		smooth = s[center] - slope*slope/(2*curvature)
	}
	smoothness := min(2*max(least, 0)/greatest, 1)
	return kink + smoothness*(smooth-kink)
}
