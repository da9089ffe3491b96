package transition

import (
	"math"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// MeasureMotion returns the speed of each point along each axis, with diffusion as its [sim.DiffusionSpeed] over the usual
// range. It writes the total intensity of the random events. Both are 0 at a point where the run ends.
func (k *Kernel) MeasureMotion(x, u sim.Batch, intensities []float64) (speeds sim.Batch, err error) {
	b := k.load(x, u)
	if err := k.propagator.Start(b); err != nil {
		return nil, err
	}
	speeds = k.propagator.ComputeSpeeds(b, func(axis, _ int) float64 {
		s := &k.model.States[axis]
		return max(s.Usual.Width(), s.Range.Width()/4)
	})
	for _, column := range speeds {
		for j, speed := range column {
			if column[j] = math.Abs(speed); b.Status[j] != sim.Active || !(column[j] < math.MaxFloat32) {
				column[j] = 0
			}
		}
	}
	clear(intensities)
	if k.jumps != nil {
		err = k.jumps.evaluateIntensities(b, k.jumps.startRates, intensities)
	}
	return speeds, err
}

// Flow returns the transitions in continuous time that hold the controls for the given durations. A trajectory
// that reaches a constraining edge stops there, and breaks the constraint only if it does so within minDuration,
// or within a hundredth of its duration.
func (k *Kernel) Flow(x, u sim.Batch, durations []float64, minDuration float64) (*Rows, error) {
	b := k.load(x, u)
	n := b.Len()
	k.rows.reset(n)
	if err := k.propagator.Start(b); err != nil {
		return nil, err
	}
	k.recordInadmissible(b)
	if k.Tracker != nil {
		k.Tracker.Start(b)
	}
	if err := k.jumps.begin(b); err != nil {
		return nil, err
	}
	steps, minDurations := k.durations[:n], k.minDurations[:n]
	for j, duration := range durations {
		steps[j], minDurations[j] = duration, max(minDuration, duration/100)
	}
	k.integrator.LimitToAdmissible(b, steps, minDurations)
	k.propagator.SplitSteps(b, steps)
	if err := k.propagator.Advance(b, steps); err != nil {
		return nil, err
	}
	successors, err := k.propagator.Branch(b)
	if err != nil {
		return nil, err
	}
	for index, branch := range successors.Branches {
		probabilities := successors.Probability[index][:n]
		k.recordBlocked(branch, durations)
		if k.jumps != nil {
			if err := k.jumps.addBranch(branch, probabilities); err != nil {
				return nil, err
			}
			continue
		}
		for j, probability := range probabilities {
			if k.rows.Violation[j] == 0 {
				k.rows.addOutcome(j, probability, branch, j)
			}
		}
	}
	k.recordClearances(b)
	return &k.rows, k.jumps.finish(x, u)
}

// recordClearances sets the rows' clearances from their advanced trajectories, if there is a tracker.
func (k *Kernel) recordClearances(b *sim.TrajectoryBatch) {
	if k.Tracker == nil {
		return
	}
	k.Tracker.Update(b)
	k.rows.Clearance = append(k.rows.Clearance, k.Tracker.Least[:b.Len()]...)
	for j, violation := range k.rows.Violation {
		if violation > 0 {
			k.rows.Clearance[j] = k.Tracker.PredictViolation(b, j)
		}
	}
}

// recordBlocked adds the violations of a branch, and lets its other trajectories at a constraining edge go on.
func (k *Kernel) recordBlocked(branch *sim.TrajectoryBatch, durations []float64) {
	for j, status := range branch.Status {
		switch {
		case isInfeasible(branch, j):
			k.rows.addViolation(j, max(0, 1-branch.Time[j]/durations[j]))
		case status == sim.AtHorizon && branch.Time[j] > 0 && branch.Time[j] < k.minDurations[j] && k.measureOutwardSpeed(branch, j) > 0:
			k.rows.addViolation(j, 0) // it reaches both within the tolerance of their location, and a run may find the edge first
		case status != sim.AtConstraint:
		case branch.Time[j] >= k.minDurations[j]:
			branch.Status[j] = sim.Active
		default:
			k.rows.addViolation(j, k.measureOutwardSpeed(branch, j)*(k.minDurations[j]-branch.Time[j]))
		}
	}
}

// measureOutwardSpeed returns the speed, in ranges, at which trajectory j passes a constraining edge where it stands.
func (k *Kernel) measureOutwardSpeed(b *sim.TrajectoryBatch, j int) (speed float64) {
	for i := range k.model.States {
		s, x, rate := &k.model.States[i], b.X[i][j], b.Rate[i][j]
		if x <= s.Range.Lo && rate < 0 && s.Edges[0] == sim.Constrain || x >= s.Range.Hi && rate > 0 && s.Edges[1] == sim.Constrain {
			speed += math.Abs(rate) / s.Range.Width()
		}
	}
	return speed
}

// Wait returns the exact transitions in continuous time of a system without continuous states. Its next event, or a tick of
// a clock with the rate ν, comes after an exponential time. With the total rate Λ = ν + Σ λₑ,
//
//	Q(x, u) = (r + ν V(x) + Σ λₑ (payoffₑ + V(resetₑ))) / (β + Λ).
func (k *Kernel) Wait(x, u sim.Batch) (*Rows, error) {
	m, b := k.model, k.load(x, u)
	if err := k.startRows(b); err != nil {
		return nil, err
	}
	running, totalRates := k.durations[:b.Len()], k.minDurations[:b.Len()]
	m.System.Rates(b.X, b.U, b.Rate, running)
	clear(totalRates)
	if k.jumps != nil {
		if err := k.jumps.evaluateIntensities(b, k.jumps.endRates, totalRates); err != nil {
			return nil, err
		}
	}
	tickRate := 1 / m.Scales.MaxCrossingTime
	for j, status := range b.Status {
		totalRate := tickRate + totalRates[j]
		if totalRates[j] = 1 / totalRate; status == sim.Active {
			if vec.IsNonFinite(running[j]) {
				return nil, m.NewNonFiniteError(b.X.Point(j, nil), b.U.Point(j, nil))
			}
			b.Return[j] += m.Sense.Sign() * running[j] / (m.Discount + totalRate)
			b.Discount[j], b.Time[j] = totalRate/(m.Discount+totalRate), 1/totalRate
		}
		if isInfeasible(b, j) {
			k.rows.addViolation(j, 0)
		} else {
			k.rows.addOutcome(j, tickRate/totalRate, b, j)
		}
	}
	if k.jumps == nil {
		return &k.rows, nil
	}
	return &k.rows, k.jumps.addJumps(b, k.jumps.endRates, totalRates)
}
