package control

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"bellmesh/sim"
)

// PlantRollouts are runs in progress on a plant, with the model's period and time limit.
type PlantRollouts struct {
	*sim.RolloutBatch
	solution           *Solution
	plant              *sim.Model
	rollouts           []sim.Rollout
	disturbanceStreams []*rand.Rand // per rollout; nil until one is drawn

	observed       sim.Batch
	state, control []float64
}

// StartRun returns a run from start at time 0, for a caller that supplies its controls period by period. Of o it uses Plant,
// Seed and Path. The result is that of [Solution.Simulate] with the same controls as its Law.
func (s *Solution) StartRun(start []float64, o RunOptions) (*PlantRollouts, error) {
	start, err := s.Model.ValidateInitialState(start)
	if err != nil {
		return nil, err
	}
	return s.startPlantRollouts(cmp.Or(o.Plant, s.Model), []sim.Rollout{{Start: start, Seed: o.Seed, Path: o.Path}})
}

// simulatePlant runs a plant under the laws of o until every rollout has ended.
func (s *Solution) simulatePlant(ctx context.Context, plant *sim.Model, rollouts []sim.Rollout, o RunOptions) ([]*sim.Run, error) {
	r, err := s.startPlantRollouts(plant, rollouts)
	if err != nil {
		return nil, err
	}
	policy, err := r.NewPolicy(o)
	if err != nil {
		return nil, err
	}
	return r.Complete(ctx, policy)
}

func (s *Solution) startPlantRollouts(plant *sim.Model, rollouts []sim.Rollout) (*PlantRollouts, error) {
	m := s.Model
	system := *plant
	if !slices.Equal(m.StateNames(), plant.StateNames()) || !slices.Equal(m.ControlNames(), plant.ControlNames()) {
		return nil, fmt.Errorf("the plant has the states %v and controls %v, expected the model's %v and %v", plant.StateNames(), plant.ControlNames(), m.StateNames(), m.ControlNames())
	}
	if plant.DisturbanceCount != m.DisturbanceCount {
		return nil, fmt.Errorf("the plant has %d disturbances, expected the model's %d", plant.DisturbanceCount, m.DisturbanceCount)
	}
	rollouts = slices.Clone(rollouts)
	for k, rollout := range rollouts {
		var err error
		if rollouts[k].Start, err = plant.ValidateInitialState(rollout.Start); err != nil {
			return nil, fmt.Errorf("in the plant, %w", err)
		}
	}
	system.Period, system.Limit = m.Period, m.Limit
	if axis := m.TimeAxis(); axis >= 0 && m.Limit >= m.States[axis].Range.Width() || m.Reachability != nil && m.Limit == m.Reachability.Horizon {
		system.Limit = min(max(m.Limit, plant.Limit), sim.MaxPeriodCount*m.Period) // its horizon may be later
	}
	batch, err := system.StartRollouts(rollouts)
	if err != nil {
		return nil, err
	}
	return &PlantRollouts{
		RolloutBatch: batch, solution: s, plant: plant, rollouts: rollouts,
		observed: sim.NewBatch(m.Dim(), len(rollouts)), state: make([]float64, m.Dim()), control: make([]float64, len(m.Controls)),
	}, nil
}

// AdaptPolicy returns a policy of the model as one of the plant. It sees the state from within the model's box, and
// the plant gets the nearest control that it allows.
func (r *PlantRollouts) AdaptPolicy(policy sim.Policy) sim.Policy { return r.adaptStages(policy) }

// adaptStages is AdaptPolicy for policies that act in turn. Each is given the controls of the one before, as the plant allows them.
func (r *PlantRollouts) adaptStages(stages ...sim.Policy) sim.Policy {
	return func(x, u sim.Batch) error {
		r.observed.Resize(x.Len())
		for k := range x.Len() {
			r.solution.Model.ProjectOntoDomain(x.Point(k, r.state))
			r.observed.Set(k, r.state)
		}
		for _, stage := range stages {
			if err := stage(r.observed, u); err != nil {
				return err
			}
			for k := range x.Len() {
				r.plant.Saturate(u.Point(k, r.control))
				u.Set(k, r.control)
			}
		}
		return nil
	}
}
