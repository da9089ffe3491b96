package bounds

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/par"
)

// Density returns C̃ (36), the largest p(y|x, u)/μ(y). It is +Inf if μ is zero at a state that some transition enters.
func (m *MDP) Density(ctx context.Context, mu []float64) (float64, error) {
	if err := m.checkDistribution(mu); err != nil {
		return 0, err
	}
	densities := m.newVector()
	err := par.For(ctx, 0, m.states, func(_, y int) {
		p := m.newProbabilityMaximizer()
		p.values[y] = 1
		p.applyBackup()
		if floats.Max(p.values) > 0 {
			densities[y] = floats.Max(p.values) / mu[y]
		}
	})
	return floats.Max(densities), err
}

// Concentration returns the constant that [Theorem4] needs,
//
//	C = (1 − γ)² Σ m γ^(m−1) c(m),  c(m) = max over y and π₁ … πₘ of Pr{xₘ = y | x₀ ∼ μ} / μ(y).
//
// Each maximum is exact, by dynamic programming. The tail of the sum is bounded with C̃, so the result is above C
// by at most 10⁻⁶. μ must be positive. It takes about 20/(1 − γ) sweeps for each state.
func (m *MDP) Concentration(ctx context.Context, mu []float64) (float64, error) {
	weights, tail, err := m.computeConcentrationWeights(ctx, mu)
	if err != nil {
		return 0, err
	}
	maxima := make([][]float64, par.ResolveWorkerCount(0)) // c(m), over the states that each worker has processed
	for worker := range maxima {
		maxima[worker] = make([]float64, len(weights))
	}
	_ = par.For(ctx, len(maxima), m.states, func(worker, y int) { // ctx is checked below
		p := m.newProbabilityMaximizer()
		p.values[y] = 1
		for k := 0; k < len(weights) && ctx.Err() == nil; k++ {
			p.applyBackup()
			maxima[worker][k] = max(maxima[worker][k], floats.Dot(mu, p.values)/mu[y])
		}
	})
	for _, other := range maxima[1:] {
		updateMaxima(maxima[0], other)
	}
	return floats.Dot(weights, maxima[0]) + tail, ctx.Err()
}

// PrintedConcentration returns C as §4.2.2 defines it, with one y and one sequence of policies for the whole sum:
//
//	max over y and π₁, π₂, … of (1 − γ)² Σ m γ^(m−1) Pr{xₘ = y | x₀ ∼ μ} / μ(y).
//
// It is as exact as [MDP.Concentration], and never larger. Theorem 4 can fail with it.
func (m *MDP) PrintedConcentration(ctx context.Context, mu []float64) (float64, error) {
	weights, tail, err := m.computeConcentrationWeights(ctx, mu)
	if err != nil {
		return 0, err
	}
	sums := m.newVector()
	_ = par.For(ctx, 0, m.states, func(_, y int) { // ctx is checked below
		// The maximising sequence solves a finite-horizon problem with the reward weights[m−1] for being at y at time m.
		p := m.newProbabilityMaximizer()
		for k := len(weights) - 1; k >= 0 && ctx.Err() == nil; k-- {
			p.values[y] += weights[k]
			p.applyBackup()
		}
		sums[y] = floats.Dot(mu, p.values) / mu[y]
	})
	return floats.Max(sums) + tail, ctx.Err()
}

// computeConcentrationWeights returns (1 − γ)² m γ^(m−1) for m = 1, 2, …, and a small bound on the tail of C's sum.
func (m *MDP) computeConcentrationWeights(ctx context.Context, mu []float64) (weights []float64, tail float64, err error) {
	density, err := m.Density(ctx, mu)
	if err != nil {
		return nil, 0, err
	}
	if x := floats.MinIdx(mu); math.IsInf(1/mu[x], 0) {
		return nil, 0, fmt.Errorf("μ is %v at state %d, expected a positive value for the constant C", mu[x], x)
	}
	g := m.gamma
	for step, power := 1.0, 1.0; ; step++ {
		weights = append(weights, (1-g)*(1-g)*step*power)
		power *= g
		tail = density * power * (1 + step*(1-g))
		if tail <= 1e-6 {
			return weights, tail, nil
		}
	}
}

// probabilityMaximizer maximises the probability of a state over policies, by dynamic programming without rewards or discount.
type probabilityMaximizer struct {
	actions               []Action
	values, best, product []float64
}

func (m *MDP) newProbabilityMaximizer() *probabilityMaximizer {
	return &probabilityMaximizer{m.actions, m.newVector(), m.newVector(), m.newVector()}
}

// applyBackup replaces values by max over u of Pᵤ values.
func (p *probabilityMaximizer) applyBackup() {
	p.actions[0].Kernel.Expect(p.values, p.best)
	for _, a := range p.actions[1:] {
		a.Kernel.Expect(p.values, p.product)
		updateMaxima(p.best, p.product)
	}
	p.values, p.best = p.best, p.values
}

// updateMaxima sets v to the elementwise maximum of v and other.
func updateMaxima(v, other []float64) {
	for x, e := range other {
		if e > v[x] {
			v[x] = e
		}
	}
}
