package fit

import (
	"context"
	"fmt"
	"math"
)

// Evaluation is the problem of approximating a policy's value by Φα (Munos 2004, §4.3.2).
type Evaluation struct {
	// Phi is Φ and Next is γPΦ. Both have a row for each state.
	Phi, Next *Design
	// IndependentNext, if set, is a second estimate of γPΦ, sampled independently of Next and Reward (double sampling).
	// With the same sample in both factors, system (33) would also minimise the variance of the next value.
	IndependentNext *Design
	// Reward is r and Mu is μ, which need not add up to 1.
	Reward, Mu []float64
	// Workers is the number of threads; 0 uses all processors.
	Workers int
}

// Residual solves system (33), for the α with the least quadratic Bellman residual.
// If there are several, the error wraps [ErrSingular].
func (e Evaluation) Residual(ctx context.Context) ([]float64, error) {
	difference := e.Phi.subtract(e.Next)
	test := difference
	if e.IndependentNext != nil {
		test = e.Phi.subtract(e.IndependentNext)
	}
	return e.solve(ctx, "quadratic-residual system (33)", test, difference)
}

// TemporalDifference solves system (34), for the fixed point of the projected Bellman operator.
// If there is none, or several, the error wraps [ErrSingular].
func (e Evaluation) TemporalDifference(ctx context.Context) ([]float64, error) {
	return e.solve(ctx, "temporal-difference system (34)", e.Phi, e.Phi.subtract(e.Next))
}

// solve makes the residual orthogonal to the columns of test.
func (e Evaluation) solve(ctx context.Context, name string, test, difference *Design) ([]float64, error) {
	a, err := computeWeightedProduct(ctx, e.Workers, test, difference, e.Mu)
	if err != nil {
		return nil, err
	}
	// Scaling by the features' norms makes a pivot independent of their units and of μ's, and
	// small if Φ and γPΦ cancel.
	const rounding = 1e-13
	b := test.applyTransposed(e.Mu, e.Reward)
	norms := e.computeColumnNorms()
	minPivots := make([]float64, len(a))
	for i, norm := range norms {
		for e := range a[i].value {
			a[i].value[e] /= norm
		}
		b[i] /= norm
		minPivots[i] = rounding * norm
	}
	entries, _, factorizationCost := a.estimateCosts()
	s, err := newLinearSolver(ctx, a, minPivots, factorizationCost > 1000*entries)
	if err == nil {
		b, err = s.solve(ctx, b)
	}
	if err != nil {
		return nil, fmt.Errorf("the %s: %w", name, err)
	}
	return b, nil
}

// computeColumnNorms returns the L2(μ) norm of each column of Φ and γPΦ stacked, or 1 if both are zero.
func (e Evaluation) computeColumnNorms() []float64 {
	norms := make([]float64, e.Phi.columns)
	for _, d := range []*Design{e.Phi, e.Next} {
		for k, mu := range e.Mu {
			row := d.row(k)
			for i, j := range row.index {
				norms[j] += mu * row.value[i] * row.value[i]
			}
		}
	}
	for j, squaredNorm := range norms {
		norms[j] = math.Sqrt(squaredNorm)
		if squaredNorm == 0 {
			norms[j] = 1
		}
	}
	return norms
}
