package sim

import (
	"math/rand/v2"
	"slices"
)

// decideWithEvents asks the policy for the controls of a period. It fires the optional events that the policy
// selects, and asks again, until the policy selects none that changes a state.
func (r *RolloutBatch) decideWithEvents(policy Policy) error {
	m, b, j := r.model, r.trajectories, r.integrator.jumps
	control := m.EventControl()
	isSettled, x := make([]bool, b.Len()), make([]float64, len(b.X))
	for count := 0; ; count++ {
		if err := policy(b.X, b.U); err != nil {
			return err
		}
		r.integrator.TerminateInadmissible(b)
		hasFired := false
		for k, number := range b.U[control] {
			event := int(number) - 1
			x = b.X.Point(k, x)
			if event != noEvent && b.Status[k] == Active && !isSettled[k] && m.Events[event].Allows(x) {
				if count == maxInstantEvents {
					return m.NewEventLoopError(1<<event, x, "never ends under this policy")
				}
				b.Status[k] = m.getTriggerStatus(event)
				if err := j.fireTriggered(b, k); err != nil {
					return err
				}
				isSettled[k] = slices.Equal(x, b.X.Point(k, nil))
				hasFired = hasFired || b.Status[k] == Active
			}
			b.U[control][k] = 0
		}
		if !hasFired {
			return nil
		}
	}
}

// fireRandomEvents runs the chain of the random events for a duration, with the flow frozen. That is operator
// splitting: the events of a period happen at its end, so the controller reacts to them at once.
func (r *RolloutBatch) fireRandomEvents(duration float64) error {
	m, b, j := r.model, r.trajectories, r.integrator.jumps
	if r.intensities == nil {
		r.intensities = NewBatch(len(m.Events), len(r.rollouts))
	}
	r.intensities.Resize(b.Len())
	if err := m.evaluateAllIntensities(b, func(event int) []float64 { return r.intensities[event] }); err != nil {
		return err
	}
	// The number of draws depends on the state, so they come from a stream of their own, as in sdeIntegrator.
	var source rand.PCG
	random := rand.New(&source)
	rates := make([]float64, len(m.Events))
	for k := range b.Len() {
		seed := r.streams[k].Uint64()
		source.Seed(seed, seed)
		r.intensities.Point(k, rates)
		for remaining := duration; b.Status[k] == Active; {
			total := 0.0
			for _, rate := range rates {
				total += rate
			}
			if remaining -= random.ExpFloat64() / total; !(remaining > 0) {
				break
			}
			b.Status[k] = m.getTriggerStatus(selectByWeight(rates, total*random.Float64()))
			if err := j.fireTriggered(b, k); err != nil {
				return err
			}
			j.single.CopyTrajectory(0, b, k)
			if err := m.evaluateAllIntensities(j.single, func(event int) []float64 { return rates[event:][:1] }); err != nil {
				return err
			}
		}
	}
	return nil
}

// evaluateAllIntensities fills getRates(event) with the intensities at the states of b, for each random event.
func (m *Model) evaluateAllIntensities(b *TrajectoryBatch, getRates func(event int) []float64) error {
	for event := range m.Events {
		if m.Events[event].Trigger != Random {
			continue
		}
		if err := m.EvaluateIntensities(event, b, getRates(event)); err != nil {
			return err
		}
	}
	return nil
}

// recordFirings adds two rows for each event since the last call: the state before it, which names the event, and the state after.
// The latter is left out where the next row of the run has the same time anyway.
func (r *RolloutBatch) recordFirings(isFollowedByRow bool) {
	j := r.integrator.jumps
	if j == nil {
		return
	}
	for _, f := range j.firings {
		k := f.trajectory
		origin := r.origin[k]
		run := r.runs[origin]
		run.EventCount++
		if r.rollouts[origin].EndpointsOnly && len(run.Times) > 0 {
			continue
		}
		time := min(r.Time()+f.time-r.periodStartTimes[k], float64(r.period+1)*r.model.Period)
		if len(run.Times) > 0 {
			time = max(time, run.Duration())
		}
		r.appendRow(run, k, time, f.before, f.control, f.event+1)
		if !isFollowedByRow && !r.rollouts[origin].EndpointsOnly && f.time < r.trajectories.Time[k] {
			r.appendRow(run, k, time, f.after, f.control, 0)
		}
	}
	j.firings = j.firings[:0]
}
