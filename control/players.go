package control

import (
	"context"
	"errors"
	"math/rand/v2"

	"bellmesh/sim"
)

// disturbanceSeedMask separates the random disturbances of a run from its noise, so that they leave the sample path unchanged.
const disturbanceSeedMask = 0x6a09e667f3bcc908

// HasLaw reports whether the options replace the optimal play of either player.
func (o RunOptions) HasLaw() bool { return o.Law != nil || o.Disturbance != nil || o.RandomDisturbance }

// WithoutLaws returns the options with both players playing optimally.
func (o RunOptions) WithoutLaws() RunOptions {
	o.Law, o.Disturbance, o.RandomDisturbance, o.Filter = nil, nil, false, nil
	return o
}

// validateLaws reports the options for the players' inputs that do not apply to a model.
func (o RunOptions) validateLaws(m *sim.Model) error {
	switch {
	case (o.Disturbance != nil || o.RandomDisturbance) && !m.HasOpponent():
		return errors.New("the problem has no disturbance to choose")
	case o.Disturbance != nil && o.RandomDisturbance:
		return errors.New("the disturbances cannot both follow a formula and be random")
	case o.Filter != nil && o.Law == nil:
		return errors.New("the safety filter needs a policy for the controls to guard")
	case o.Filter != nil && o.Filter.solution.Model != m:
		return errors.New("RunOptions.Filter belongs to a solution of another model")
	}
	return nil
}

// NewPolicy returns the policy for [sim.RolloutBatch.Step] that plays both sides as the options' Law, Filter, Disturbance and
// RandomDisturbance say, and optimally, without search, where they say nothing. It reads the runs' time when it is called.
func (r *PlantRollouts) NewPolicy(o RunOptions) (sim.Policy, error) {
	s := r.solution
	if err := o.validateLaws(s.Model); err != nil {
		return nil, err
	}
	controller := o.Law
	if controller == nil {
		optimal := s.getRunPolicy(s.Model)
		controller = func(x, u sim.Batch) error { return optimal(r.Time(), x, u) }
	}
	stages := []sim.Policy{controller}
	if o.Filter != nil {
		isFiltered := make([]bool, len(r.rollouts))
		stages = append(stages, func(x, u sim.Batch) error {
			err := o.Filter.Apply(r.Time(), x, u, isFiltered[:x.Len()])
			r.MarkFiltered(isFiltered)
			return err
		})
	}
	switch {
	case o.RandomDisturbance:
		stages = append(stages, r.drawDisturbances)
	case o.Disturbance != nil:
		stages = append(stages, o.Disturbance)
	case s.Model.HasOpponent() && (o.Law != nil || r.plant != s.Model): // the optimal policy has answered only its own control
		stages = append(stages, func(x, u sim.Batch) error { return s.Respond(r.Time(), x, u) })
	}
	return r.adaptStages(stages...), nil
}

// drawDisturbances replaces the disturbances in u by uniform samples of those that the plant allows, from each run's own stream.
func (r *PlantRollouts) drawDisturbances(_, u sim.Batch) error {
	if r.disturbanceStreams == nil {
		r.disturbanceStreams = make([]*rand.Rand, len(r.rollouts))
		for k, rollout := range r.rollouts {
			r.disturbanceStreams[k] = sim.NewRandomStream(rollout.Seed^disturbanceSeedMask, rollout.Path)
		}
	}
	responses := r.plant.Actions[:r.plant.ResponseCount()]
	for k, index := range r.GetRolloutIndices() {
		stream := r.disturbanceStreams[index]
		response := responses[stream.IntN(len(responses))]
		for i := r.plant.OwnControlCount(); i < len(u); i++ {
			u[i][k] = response[i]
			if bounds := r.plant.Controls[i].Range; bounds != nil {
				u[i][k] = bounds.Lo + stream.Float64()*bounds.Width()
			}
		}
	}
	return nil
}

// evaluatePolicyAt is the solution's policy at a time since the start of a run.
func (s *Solution) evaluatePolicyAt(elapsed float64, x, u sim.Batch) error {
	if s.PolicyAt != nil {
		return s.PolicyAt(elapsed, x, u)
	}
	return s.Policy(x, u)
}

// getRunPolicy returns the feedback law of runs that do not search, for the period of m, which is the model or a copy.
func (s *Solution) getRunPolicy(m *sim.Model) TimedPolicy {
	if !s.IsGuarded || m.Noise == nil || !m.HasConstraints() {
		return s.evaluatePolicyAt
	}
	guarded := m.GuardPolicy(s.Policy)
	return func(elapsed float64, x, u sim.Batch) error {
		if err := guarded(x, u); err != nil || !m.HasOpponent() {
			return err
		}
		return s.Respond(elapsed, x, u) // the guard may have changed the controls
	}
}

// NewRunPolicy returns the feedback law that runs without search apply at their start. See also [PlantRollouts.NewPolicy].
func (s *Solution) NewRunPolicy() sim.Policy {
	policy := s.getRunPolicy(s.Model)
	return func(x, u sim.Batch) error { return policy(0, x, u) }
}

// simulateOptimalPlay runs m, which is the model or a copy with another period or limit, under the solution's policy.
func (s *Solution) simulateOptimalPlay(ctx context.Context, m *sim.Model, rollouts []sim.Rollout) ([]*sim.Run, error) {
	r, err := m.StartRollouts(rollouts)
	if err != nil {
		return nil, err
	}
	policy := s.getRunPolicy(m)
	return r.Complete(ctx, func(x, u sim.Batch) error { return policy(r.Time(), x, u) })
}
