package mdp

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
)

// ErrNotConverged reports values or influences that did not converge.
var ErrNotConverged = errors.New("the values do not converge: some policy never ends, or the discount is too near 1")

// Sensitivity is the gradient of a policy's return J = Σₓ μ(x) V(x) from the starts μ. For an optimal
// policy it is the gradient of the value (Munos 2004, §3.6.3, Theorem 1):
//
//	dJ = Σₓ I(x|μ) [dr(x, π(x)) + γ Σ_y V(y) dp(y|x, π(x))].
type Sensitivity struct {
	// Policy is π, and Value its V.
	Policy []Action
	Value  []float32
	// Influence is I(·|μ) under π.
	Influence []float32

	mdp *MDP
}

// Sensitivity returns the gradient of a policy's return, given the policy's value. starts weighs each
// state, and must not be negative. The result shares the MDP, the policy and the value.
func (m *MDP) Sensitivity(ctx context.Context, policy []Action, value, starts []float32) (*Sensitivity, error) {
	chain, err := m.buildValidatedChain(ctx, policy, value, starts, 1)
	if err != nil {
		return nil, err
	}
	influence, err := chain.computePreciseInfluence(ctx, starts)
	if err != nil {
		return nil, err
	}
	return &Sensitivity{policy, value, influence, m}, nil
}

// Reward returns ∂J/∂r(s, a).
func (g *Sensitivity) Reward(s int, a Action) float64 {
	if a != g.Policy[s] {
		return 0
	}
	return float64(g.Influence[s])
}

// Probability returns ∂J/∂p(to|s, a), for any state to. The row's other probabilities are held,
// so moving probability between two successors changes J by the difference of theirs.
func (g *Sensitivity) Probability(s int, a Action, to int) float64 {
	return g.mdp.Discount(s, a) * g.Reward(s, a) * float64(g.Value[to])
}

// Row returns the row of a state's action, sharing its memory.
func (m *MDP) Row(s int, a Action) Rows { return m.Rows(s, s+1).Slice(int(a), int(a)+1, m.RowWidth) }

// Discount returns a row's γ, the sum of its weights. Its probabilities are its weights over γ.
func (m *MDP) Discount(s int, a Action) (gamma float64) {
	if a == StopAction {
		return 0
	}
	for _, w := range m.Blocks[s/BlockSize].Weight[(s%BlockSize*m.ActionCount+int(a))*m.RowWidth:][:m.RowWidth] {
		gamma += float64(w)
	}
	return gamma
}

// buildValidatedChain is BuildChain for a caller's policy, which has to fit the MDP, as do the value and the starts.
func (m *MDP) buildValidatedChain(ctx context.Context, policy []Action, value, starts []float32, workers int) (*Chain, error) {
	if len(policy) != m.StateCount || len(value) != m.StateCount || len(starts) != m.StateCount {
		return nil, fmt.Errorf("policy, value and starts have %d, %d and %d entries, expected %d each", len(policy), len(value), len(starts), m.StateCount)
	}
	for s, a := range policy {
		if a < StopAction || int(a) >= m.ActionCount || math.IsInf(float64(m.computeQValue(&m.Blocks[s/BlockSize], s%BlockSize, a, value)), -1) {
			return nil, fmt.Errorf("state %d has no action %d", s, a)
		}
		if !(starts[s] >= 0 && starts[s] <= math.MaxFloat32) {
			return nil, fmt.Errorf("starts[%d] is %g, expected a finite weight of at least 0", s, starts[s])
		}
	}
	return m.BuildChain(ctx, policy, workers)
}

// computePreciseInfluence is ComputeInfluence to about float32's precision. That stops after a fixed number of
// sweeps, too few for a discount near 1, so the residual f + Q′I − I is pushed on while it matters.
func (c *Chain) computePreciseInfluence(ctx context.Context, f []float32) ([]float32, error) {
	const tolerance, repeats = 1e-6, 30
	influence := make([]float32, c.StateCount)
	source := slices.Clone(f)
	residual := make([]float64, c.StateCount)
	for range repeats {
		increment, err := c.ComputeInfluence(ctx, source, tolerance)
		if err != nil {
			return nil, err
		}
		for s := range influence {
			influence[s] += increment[s]
			residual[s] = float64(f[s]) - float64(influence[s])
		}
		var total, remaining float64
		for s, mass := range influence {
			next, weight := c.row(int32(s))
			for j, to := range next {
				residual[to] += float64(mass) * float64(weight[j])
			}
			total += float64(mass)
		}
		for s, r := range residual {
			source[s] = float32(max(r, 0))
			remaining += r
		}
		if remaining <= tolerance*total {
			return influence, nil
		}
	}
	return nil, ErrNotConverged
}
