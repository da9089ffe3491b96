package bounds

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
)

// Bound is a bound on a policy's loss, in a norm under μ.
type Bound struct {
	Loss float64
	// Distributions are those under which each step's error is measured. They show where an error matters.
	// If μ is the point mass at x, they are the rows x of the theorem's stochastic matrices.
	Distributions [][]float64
}

// Theorem3 bounds the loss of the last policy πₙ of a run of value iteration, in the L1 or L2 norm. It is (28) before the limit:
//
//	‖V* − V^πₙ‖ⁱ ≤ (2γ)ⁱ/(1 − γ)²ⁱ⁻¹ Σ γⁿ⁻¹⁻ᵏ ‖εₖ‖ⁱ under μSₙₖ,  Sₙₖ = (1 − γ)/2 (I − γPₙ)⁻¹ [P*ⁿ⁻ᵏ + Pₙ Pₙ₋₁ … Pₖ₊₁]
//
// for k from −1 to n − 1. The term of ε₋₁ = V* − V₀ vanishes as n grows. The distributions are those of k ≥ 0.
func (o *Optimum) Theorem3(ctx context.Context, run Run, norm fit.Norm, mu []float64) (Bound, error) {
	m := o.MDP
	epsilon, err := m.FitErrors(run)
	if err := errors.Join(err, checkWeightedNorm(norm), m.checkDistribution(mu)); err != nil {
		return Bound{}, err
	}
	epsilon = append([][]float64{subtractVectors(o.Value, run.Values[0])}, epsilon...) // so εₖ is at k + 1, as is Pₖ₊₁
	n := len(epsilon) - 1
	i := getExponent(norm)
	optimalChain := m.newChain(o.Policy)
	optimal := m.newChain(run.Policies[n]).computeOccupancy(ctx, mu)
	actual := optimal
	distributions := make([][]float64, n+1)
	sum := 0.0
	for j := n; j >= 0 && ctx.Err() == nil; j-- {
		optimal = optimalChain.computeNextDistribution(optimal)
		actual = m.newChain(run.Policies[j]).computeNextDistribution(actual)
		distributions[j] = averageDistributions(optimal, actual)
		sum += math.Pow(m.gamma, float64(n-j)) * math.Pow(norm.Of(epsilon[j], distributions[j]), i)
	}
	return Bound{SupBound(m.gamma, math.Pow((1-m.gamma)*sum, 1/i)), distributions[1:]}, ctx.Err()
}

// Theorem5 bounds the L2 norm of the loss of the last policy πₙ of a run of policy iteration. With the errors eₖ of either measure,
//
//	‖V* − V^πₙ‖ ≤ 2γ/(1 − γ) Σ γⁿ⁻¹⁻ᵏ ‖eₖ‖ under μP*ⁿ⁻¹⁻ᵏQₖ  +  γⁿ ‖V* − V^π₀‖ under μP*ⁿ
//
// for k from 0 to n − 1, where (1 − γ)(I − γP*)⁻¹Qₖ is the paper's Sₖ or S̃ₖ. Unlike [Optimum.PrintedTheorem5] it holds for every run.
func (o *Optimum) Theorem5(ctx context.Context, run Run, measure Measure, mu []float64) (Bound, error) {
	m := o.MDP
	epsilon, err := m.EvaluationErrors(ctx, run, measure)
	if err := errors.Join(err, m.checkDistribution(mu)); err != nil {
		return Bound{}, err
	}
	initialLoss, err := o.Loss(ctx, run.Policies[0])
	if err != nil {
		return Bound{}, err
	}
	n := len(epsilon) - 1
	optimalChain := m.newChain(o.Policy)
	discount := 1.0
	b := Bound{Distributions: make([][]float64, n)}
	for k := n - 1; k >= 0 && ctx.Err() == nil; k-- {
		b.Distributions[k] = o.computeImprovementDistribution(ctx, mu, run.Policies[k], run.Policies[k+1], measure)
		b.Loss += 2 * m.gamma / (1 - m.gamma) * discount * fit.L2.Of(epsilon[k], b.Distributions[k])
		mu = optimalChain.computeNextDistribution(mu)
		discount *= m.gamma
	}
	b.Loss += discount * fit.L2.Of(initialLoss, mu)
	return b, ctx.Err()
}

// PrintedTheorem5 returns the right side of (31) or (32) at the last step of a run of policy iteration. It bounds the loss
// if the run has converged, so that πₙ is greedy for Vₙ. If the policies cycle, even its limit superior can be below the loss's.
func (o *Optimum) PrintedTheorem5(ctx context.Context, run Run, measure Measure, mu []float64) (Bound, error) {
	m := o.MDP
	if err := errors.Join(m.checkRun(run), m.checkDistribution(mu)); err != nil {
		return Bound{}, err
	}
	v, policy := run.Last()
	epsilon, err := m.EvaluationErrors(ctx, Run{[][]float64{v}, []Policy{policy}}, measure)
	if err != nil {
		return Bound{}, err
	}
	improved, _, err := m.Greedy(v)
	if err != nil {
		return Bound{}, err
	}
	weights := o.computeImprovementDistribution(ctx, m.newChain(o.Policy).computeOccupancy(ctx, mu), policy, improved, measure)
	return Bound{SupBound(m.gamma, fit.L2.Of(epsilon[0], weights)), [][]float64{weights}}, ctx.Err()
}

// computeImprovementDistribution returns μQ for the step from a policy, with the matrix P, to the improved one, with P₊:
//
//	Q = (1 − γ)/2 [P₊(I − γP₊)⁻¹ + P*(I − γP)⁻¹]   for the Bellman residual,
//	Q = (1 − γ)/2 [P₊(I − γP₊)⁻¹(I + γP) + P*]     for the value's error.
func (o *Optimum) computeImprovementDistribution(ctx context.Context, mu []float64, policy, improved Policy, measure Measure) []float64 {
	m := o.MDP
	before, after := m.newChain(policy), m.newChain(improved)
	actual := after.computeOccupancy(ctx, after.computeNextDistribution(mu))
	optimal := m.newChain(o.Policy).computeNextDistribution(mu)
	if measure == BellmanResidual {
		return averageDistributions(actual, before.computeOccupancy(ctx, optimal))
	}
	floats.AddScaled(actual, m.gamma, before.computeNextDistribution(actual))
	floats.Scale(1-m.gamma, optimal)
	return averageDistributions(actual, optimal)
}

// Theorem8 bounds the loss of V's greedy policy π, in the L1 or L2 norm, by
//
//	2/(1 − γ) ‖TV − V‖ under μS,  S = (1 − γ)/2 [(I − γP*)⁻¹ + (I − γP^π)⁻¹].
func (o *Optimum) Theorem8(ctx context.Context, v []float64, norm fit.Norm, mu []float64) (Bound, error) {
	m := o.MDP
	policy, target, err := m.Greedy(v)
	if err := errors.Join(err, checkWeightedNorm(norm), m.checkDistribution(mu)); err != nil {
		return Bound{}, err
	}
	weights := averageDistributions(m.newChain(o.Policy).computeOccupancy(ctx, mu), m.newChain(policy).computeOccupancy(ctx, mu))
	return Bound{ResidualBound(m.gamma, norm.Of(subtractVectors(target, v), weights)), [][]float64{weights}}, ctx.Err()
}

func checkWeightedNorm(norm fit.Norm) error {
	if norm != fit.L1 && norm != fit.L2 {
		return fmt.Errorf("norm is %q, expected %s or %s for this theorem", norm, fit.L1, fit.L2)
	}
	return nil
}
