package bounds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"bellmesh/control/fit"
)

// ErrDiverged reports that value iteration stopped early because its fits grew without bound.
var ErrDiverged = errors.New("value iteration diverged")

// ValueIteration is Vₙ₊₁ = 𝒜TVₙ (26) from V₀ = 0, where 𝒜 is a regression on the features (§4.2.1).
type ValueIteration struct {
	// Features has a row for each state.
	Features *fit.Design
	// Norm is that of the fits. The default is fit.L2.
	Norm fit.Norm
	// Mu is the distribution μ of the fits. The default is uniform.
	Mu       []float64
	Steps    int
	Sampling Sampling
}

// Run performs the steps; they need not converge. If a step fails, it returns those before it with the error.
func (it ValueIteration) Run(ctx context.Context, m *MDP) (run Run, err error) {
	it.Norm = cmp.Or(it.Norm, fit.L2)
	if it.Mu == nil {
		it.Mu = m.Uniform()
	}
	if math.IsNaN(getExponent(it.Norm)) {
		return run, fmt.Errorf("unknown norm %q; choose from %s, %s, %s", it.Norm, fit.L1, fit.L2, fit.Sup)
	}
	if err := errors.Join(m.checkIteration(it.Features, it.Steps, it.Sampling), m.checkDistribution(it.Mu)); err != nil {
		return run, err
	}
	maxValue := 0.0 // bounds the value of every policy
	for _, a := range m.actions {
		maxValue = max(maxValue, computeSupNorm(a.Reward)/(1-m.gamma))
	}
	for step, v := 0, m.newVector(); ; step++ {
		policy, _, err := m.Greedy(v)
		if err != nil {
			return run, err
		}
		run.Values, run.Policies = append(run.Values, v), append(run.Policies, policy)
		if step == it.Steps {
			return run, nil
		}
		if v, err = it.fitBackup(ctx, m, step, v); err != nil {
			return run, err
		}
		if magnitude := computeSupNorm(v); magnitude > 1e6*maxValue {
			return run, fmt.Errorf("%w: sup norm at step %d is %.3g, and no policy's value exceeds %.3g", ErrDiverged, step+1, magnitude, maxValue)
		}
	}
}

func (it ValueIteration) fitBackup(ctx context.Context, m *MDP, step int, v []float64) ([]float64, error) {
	sampled, weights, err := m.sampleModel(ctx, it.Sampling, step, it.Mu, nil)
	if err != nil {
		return nil, err
	}
	_, target, err := sampled.Greedy(v)
	if err != nil {
		return nil, err
	}
	return projectOntoFeatures(ctx, it.Features, it.Norm, weights, target)
}

// FitErrors returns εₖ = TVₖ − Vₖ₊₁ for each step of a run of value iteration. They include the errors of sampling.
func (m *MDP) FitErrors(run Run) ([][]float64, error) {
	if err := m.checkRun(run); err != nil {
		return nil, err
	}
	epsilon := make([][]float64, len(run.Values)-1)
	for k := range epsilon {
		_, target, err := m.Greedy(run.Values[k])
		if err != nil {
			return nil, err
		}
		epsilon[k] = subtractVectors(target, run.Values[k+1])
	}
	return epsilon, nil
}

// getExponent returns the i of a norm Lᵢ, or NaN.
func getExponent(norm fit.Norm) float64 {
	switch norm {
	case fit.L1:
		return 1
	case fit.L2:
		return 2
	case fit.Sup:
		return math.Inf(1)
	}
	return math.NaN()
}
