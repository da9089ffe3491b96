package belief

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/control/mdp"
)

// Model is an MDP of which some parameters are uncertain.
type Model struct {
	// MDP gives the successors, the discounts and every parameter that no belief covers. It is not changed.
	MDP *mdp.MDP
	// Starts is μ, a weight for each state.
	Starts []float32
	// Beliefs has, for any row, at most one on its reward and one on its probabilities.
	Beliefs []Belief
}

// binding is a belief with its original row and discount, and the range of its latent variables in a sample.
type binding struct {
	Belief
	row      Row
	original mdp.Rows
	gamma    float64
	from, to int
}

// bindBeliefs validates the beliefs against the MDP.
func (m *Model) bindBeliefs() ([]binding, error) {
	if m.MDP == nil || m.MDP.StateCount == 0 {
		return nil, errors.New("the model has no states")
	}
	bindings := make([]binding, len(m.Beliefs))
	latentCount := 0
	covered := make([][2]bool, m.MDP.StateCount*m.MDP.ActionCount)
	for i, b := range m.Beliefs {
		bound, err := m.bindBelief(b, covered)
		if err != nil {
			return nil, fmt.Errorf("belief %d: %w", i, err)
		}
		bound.from = latentCount
		bound.to = latentCount + bound.to
		bindings[i] = bound
		latentCount = bound.to
	}
	return bindings, nil
}

func (m *Model) bindBelief(b Belief, covered [][2]bool) (bound binding, err error) {
	if b == nil {
		return bound, errors.New("the belief is nil")
	}
	row := b.getRow()
	if row.State < 0 || row.State >= m.MDP.StateCount || row.Action < 0 || int(row.Action) >= m.MDP.ActionCount ||
		math.IsInf(float64(m.MDP.Row(row.State, row.Action).Reward[0]), -1) {
		return bound, fmt.Errorf("the MDP has no action %d in state %d", row.Action, row.State)
	}
	kind := 0
	switch b.(type) {
	case Reward, *Reward:
		kind = 1
	}
	isCovered := &covered[row.State*m.MDP.ActionCount+int(row.Action)][kind]
	if *isCovered {
		return bound, errors.New("an earlier belief covers the same parameters")
	}
	*isCovered = true
	bound = binding{Belief: b, row: row, original: m.MDP.Row(row.State, row.Action), gamma: m.MDP.Discount(row.State, row.Action)}
	bound.to, err = b.validate(bound.original)
	return bound, err
}

// Plan is the solution of the MDP whose parameters are the beliefs' means.
type Plan struct {
	MDP    *mdp.MDP
	Policy []mdp.Action // π̂
	Value  []float32
}

// Plan solves the MDP whose parameters are the beliefs' means. §3.6.4 uses the modes, but a uniform
// distribution has no unique mode, nor has a Dirichlet with a count below 1.
func (m *Model) Plan(ctx context.Context, workers int) (*Plan, error) {
	bindings, err := m.bindBeliefs()
	if err != nil {
		return nil, err
	}
	return m.solveMeanMDP(ctx, bindings, workers)
}

func (m *Model) solveMeanMDP(ctx context.Context, bindings []binding, workers int) (p *Plan, err error) {
	p = &Plan{MDP: cloneParameters(m.MDP), Value: make([]float32, m.MDP.StateCount)}
	for _, bound := range bindings {
		bound.writeMean(p.MDP.Row(bound.row.State, bound.row.Action), bound.original, bound.gamma)
	}
	if p.Policy, err = new(mdp.Solver).SolvePolicy(ctx, p.MDP, p.Value, mdp.Options{Workers: workers}); err != nil {
		return nil, err
	}
	return p, nil
}

// cloneParameters returns a copy of m that shares only the successor indices.
func cloneParameters(m *mdp.MDP) *mdp.MDP {
	clone := *m
	clone.Blocks = make([]mdp.Rows, len(m.Blocks))
	for b, rows := range m.Blocks {
		clone.Blocks[b] = mdp.Rows{Reward: slices.Clone(rows.Reward), Next: rows.Next, Weight: slices.Clone(rows.Weight)}
	}
	return &clone
}
