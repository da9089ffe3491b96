package bounds

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"bellmesh/control/fit"
)

// Weights gives the distribution μ_π under which a policy's value is approximated. [MDP.Stationary] is one,
// and nil is the uniform distribution.
type Weights func(Policy) ([]float64, error)

// Fixed gives every policy the weights mu.
func Fixed(mu []float64) Weights { return func(Policy) ([]float64, error) { return mu, nil } }

func (m *MDP) computeWeights(weights Weights, policy Policy) ([]float64, error) {
	if weights == nil {
		return m.Uniform(), nil
	}
	mu, err := weights(policy)
	if err != nil {
		return nil, err
	}
	return mu, m.checkDistribution(mu)
}

// MaxStationary is the maximum number of states for [MDP.Stationary], which factorises a dense matrix.
const MaxStationary = 1000

// Stationary returns a policy's stationary distribution, or an error if it is not unique.
func (m *MDP) Stationary(policy Policy) ([]float64, error) {
	if m.states > MaxStationary {
		return nil, fmt.Errorf("MDP has %d states, expected at most %d for a stationary distribution", m.states, MaxStationary)
	}
	if err := m.checkPolicy(policy); err != nil {
		return nil, err
	}
	// μ (P − I + 11′) = 1′ implies both μP = μ and Σμ = 1.
	c := m.newChain(policy)
	a := mat.NewDense(m.states, m.states, nil)
	for x := range m.states {
		column := c.computeNextDistribution(m.newIndicator(x))
		floats.AddConst(1, column)
		column[x]--
		a.SetCol(x, column)
	}
	var lu mat.LU
	lu.Factorize(a)
	mu := m.newVector()
	ones := mat.NewVecDense(m.states, slices.Repeat([]float64{1}, m.states))
	if lu.Cond() > 1e13 || lu.SolveVecTo(mat.NewVecDense(m.states, mu), false, ones) != nil {
		return nil, errors.New("policy has several stationary distributions: its chain has more than one recurrent class")
	}
	for x := range mu {
		if mu[x] < 0x1p-52*lu.Cond()/float64(m.states) { // rounding error at a transient state
			mu[x] = 0
		}
	}
	floats.Scale(1/floats.Sum(mu), mu)
	return mu, nil
}

var errNoPolicies = errors.New("policies is empty, expected at least one policy")

// Kappa returns the least κ for which each policy's stationary distribution is at least μ/κ. It may be +Inf.
// The paper takes all of [MDP.Policies]; those of a run suffice for that run.
func (m *MDP) Kappa(ctx context.Context, mu []float64, policies []Policy) (kappa float64, err error) {
	if len(policies) == 0 {
		return 0, errNoPolicies
	}
	if err := m.checkDistribution(mu); err != nil {
		return 0, err
	}
	for _, policy := range policies {
		stationary, err := m.Stationary(policy)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return 0, err
		}
		for x, mass := range mu {
			if mass > 0 {
				kappa = max(kappa, mass/stationary[x])
			}
		}
	}
	return kappa, nil
}

// Capacity returns ε_Φ (35): the largest distance, in the L2 norm of its weights, from a policy's value to the span
// of the features. The paper takes all of [MDP.Policies]; those of a run suffice for that run.
func (m *MDP) Capacity(ctx context.Context, features *fit.Design, weights Weights, policies []Policy) (capacity float64, err error) {
	if len(policies) == 0 {
		return 0, errNoPolicies
	}
	if err := m.checkFeatures(features); err != nil {
		return 0, err
	}
	for _, policy := range policies {
		v, err := m.Value(ctx, policy)
		if err != nil {
			return 0, err
		}
		mu, err := m.computeWeights(weights, policy)
		if err != nil {
			return 0, err
		}
		projection, err := projectOntoFeatures(ctx, features, fit.L2, mu, v)
		if err != nil {
			return 0, err
		}
		capacity = max(capacity, fit.L2.Of(subtractVectors(projection, v), mu))
	}
	return capacity, nil
}
