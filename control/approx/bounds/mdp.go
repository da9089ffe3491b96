// Package bounds implements the theory of chapter 4 of Munos's habilitation (2004) on finite MDPs: approximate
// value and policy iteration, and the bounds on the loss of their policies. Numbers in parentheses are
// the habilitation's equations. Everything here is safe to call concurrently.
package bounds

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// MaxGamma is the largest discount factor. Linear systems are solved in about 37/(1 − γ) sweeps.
const MaxGamma = 0.9999

// Action is one control: the reward r(x, u) at each state, and the transitions p(y|x, u).
type Action struct {
	Reward []float64
	Kernel Kernel
}

// MDP is a finite decision process whose rewards are maximised under a constant discount factor.
type MDP struct {
	gamma   float64
	states  int
	actions []Action
}

// Policy is the index of an action for each state.
type Policy []int

// New returns the MDP with these actions, which it does not copy.
func New(gamma float64, actions ...Action) (*MDP, error) {
	if !(0 <= gamma && gamma <= MaxGamma) {
		return nil, fmt.Errorf("discount factor gamma is %v, expected 0 to %v", gamma, MaxGamma)
	}
	if len(actions) == 0 || len(actions[0].Reward) == 0 {
		return nil, errors.New("actions or the first Reward is empty, expected at least one action and one state")
	}
	m := &MDP{gamma, len(actions[0].Reward), actions}
	for u, a := range actions {
		if err := errors.Join(m.checkValues("reward", a.Reward), m.checkKernel(a.Kernel)); err != nil {
			return nil, fmt.Errorf("action %d: %w", u, err)
		}
	}
	return m, nil
}

// Gamma is the discount factor.
func (m *MDP) Gamma() float64 { return m.gamma }

// States is the number of states.
func (m *MDP) States() int { return m.states }

// Uniform returns the uniform distribution on the states.
func (m *MDP) Uniform() []float64 { return slices.Repeat([]float64{1 / float64(m.states)}, m.states) }

// Q returns r(x, u) + γ Σ p(y|x, u) V(y), indexed by u and then x.
func (m *MDP) Q(v []float64) ([][]float64, error) {
	if err := m.checkValues("value function", v); err != nil {
		return nil, err
	}
	q := make([][]float64, len(m.actions))
	for u, a := range m.actions {
		q[u] = m.newVector()
		a.Kernel.Expect(v, q[u])
		floats.AddScaledTo(q[u], a.Reward, m.gamma, q[u])
	}
	return q, nil
}

// Greedy returns a greedy policy for V (25), and TV (24). Of actions that differ only by rounding, it takes the first.
func (m *MDP) Greedy(v []float64) (Policy, []float64, error) {
	q, err := m.Q(v)
	if err != nil {
		return nil, nil, err
	}
	policy := make(Policy, m.states)
	best := q[0]
	rounding := 1e-13 * computeSupNorm(v)
	for u := 1; u < len(q); u++ {
		for x, qValue := range q[u] {
			if qValue > best[x]+rounding {
				policy[x], best[x] = u, qValue
			}
		}
	}
	return policy, best, nil
}

// Value returns V^π, to rounding.
func (m *MDP) Value(ctx context.Context, policy Policy) ([]float64, error) {
	if err := m.checkPolicy(policy); err != nil {
		return nil, err
	}
	c := m.newChain(policy)
	return c.applyResolvent(ctx, c.computeExpectation, c.collectRewards()), ctx.Err()
}

// Optimum is an MDP with its solution. The bounds that depend on π* are its methods.
type Optimum struct {
	MDP    *MDP
	Policy Policy
	Value  []float64
}

// Solve finds π* and V* by policy iteration.
func (m *MDP) Solve(ctx context.Context) (*Optimum, error) {
	best := &Optimum{MDP: m}
	v := m.newVector()
	for {
		policy, _, err := m.Greedy(v)
		if err != nil {
			return nil, err
		}
		if v, err = m.Value(ctx, policy); err != nil {
			return nil, err
		}
		// Every step improves the value until the policy is optimal, and strict improvements cannot cycle despite rounding.
		if best.Value != nil && floats.Sum(subtractVectors(v, best.Value)) <= 1e-15*floats.Norm(v, 1) {
			return best, nil
		}
		best.Policy, best.Value = policy, v
	}
}

// Loss returns V* − V^π.
func (o *Optimum) Loss(ctx context.Context, policy Policy) ([]float64, error) {
	v, err := o.MDP.Value(ctx, policy)
	if err != nil {
		return nil, err
	}
	return subtractVectors(o.Value, v), nil
}

// MaxPolicies is the maximum number of policies that [MDP.Policies] lists.
const MaxPolicies = 1 << 16

// Policies lists every policy.
func (m *MDP) Policies() ([]Policy, error) {
	count := math.Round(math.Pow(float64(len(m.actions)), float64(m.states)))
	if count > MaxPolicies {
		return nil, fmt.Errorf("%d actions at %d states give more than %d policies; the bounds also hold with just the policies of a run", len(m.actions), m.states, MaxPolicies)
	}
	policies := make([]Policy, int(count))
	for i := range policies {
		policies[i] = make(Policy, m.states)
		for x, digits := 0, i; digits > 0; x, digits = x+1, digits/len(m.actions) {
			policies[i][x] = digits % len(m.actions)
		}
	}
	return policies, nil
}

func (m *MDP) newVector() []float64 { return make([]float64, m.states) }

// newIndicator returns the indicator function of x, which is also the point mass at x.
func (m *MDP) newIndicator(x int) []float64 {
	v := m.newVector()
	v[x] = 1
	return v
}

func subtractVectors(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

func computeSupNorm(v []float64) float64 { return floats.Norm(v, math.Inf(1)) }
