package fit

import (
	"context"
	"math"

	"bellmesh/internal/par"
)

// Norm measures the error of a fit.
type Norm string

// The norms. L1 and L2 are weighted by a distribution μ; Sup is over the support of μ.
const (
	L2  Norm = "l2"
	L1  Norm = "l1"
	Sup Norm = "sup"
)

// Of returns the norm of v. The weights mu need not add up to 1.
func (n Norm) Of(v, mu []float64) float64 {
	var total, absoluteSum, squareSum, largest float64
	for k, weight := range mu {
		if magnitude := math.Abs(v[k]); weight > 0 {
			total += weight
			absoluteSum += weight * magnitude
			squareSum += weight * magnitude * magnitude
			largest = max(largest, magnitude)
		}
	}
	switch {
	case n == Sup || total == 0:
		return largest
	case n == L1:
		return absoluteSum / total
	}
	return math.Sqrt(squareSum / total)
}

// Regression is the approximation operator 𝒜 of Munos 2004, §4.2.1, for a linear family: it fits
// Φα to values at fixed points. It is safe to use concurrently.
type Regression struct {
	// Tolerance is the fraction by which the error of an L1 or sup-norm fit may exceed the minimum.
	Tolerance float64

	phi               *Design
	weightedTranspose *Design // Φ′ diag(μ)
	mu                []float64
	workers           int
	gram              *linearSolver
}

// NewRegression prepares fits with the weights mu, one for each row, on workers threads; 0 uses all processors.
// If several α fit equally well, they return one of them.
func NewRegression(ctx context.Context, workers int, phi *Design, mu []float64) (*Regression, error) {
	r := &Regression{Tolerance: 1e-9, phi: phi, mu: mu, workers: workers}
	r.weightedTranspose = phi.transpose(func(k int, value float64) float64 { return mu[k] * value })
	a, err := r.buildNormalMatrix(ctx, mu)
	if err != nil {
		return nil, err
	}
	// The factors are reused for many fits, so the cost of a solve decides: one pass over the band, or about ten over the entries.
	entries, banded, _ := a.estimateCosts()
	r.gram, err = newLinearSolver(ctx, a, nil, banded > 10*entries)
	return r, err
}

// buildNormalMatrix returns Φ′ diag(weights) Φ, with a ridge just above the rounding error for linearly dependent features.
func (r *Regression) buildNormalMatrix(ctx context.Context, weights []float64) (sparseMatrix, error) {
	a, err := computeWeightedProduct(ctx, r.workers, r.phi, r.phi, weights)
	if err != nil {
		return nil, err
	}
	for i := range a {
		if d := &a[i].value[a.findDiagonal(i)]; *d == 0 {
			*d = 1
		} else {
			*d *= 1 + 1e-13
		}
	}
	return a, nil
}

// Fit returns the α that minimises the norm of Φα − y. It fails only if ctx is cancelled.
func (r *Regression) Fit(ctx context.Context, norm Norm, y []float64) ([]float64, error) {
	return r.Refit(ctx, norm, y, nil)
}

// Refit is [Regression.Fit] for a sequence of fits. Unless guess is nil, an iterative solver starts from it and stops
// when it has removed most of its error. So a sequence whose y converges still converges to the exact fit.
func (r *Regression) Refit(ctx context.Context, norm Norm, y, guess []float64) ([]float64, error) {
	b := make([]float64, r.phi.columns)
	err := par.ForChunks(ctx, r.workers, len(b), rowsPerTask, func(_, from, to int) error {
		r.weightedTranspose.applyRows(from, to, y, b)
		return nil
	})
	if err != nil {
		return nil, err
	}
	alpha, err := r.gram.improve(ctx, r.workers, b, guess)
	if norm == L2 || err != nil {
		return alpha, err
	}
	return r.solveLinearProgram(ctx, norm, y, alpha)
}
