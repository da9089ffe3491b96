package fit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// linearProgram is the linear program of an L1 or a sup-norm fit: minimise the bounds t on the errors
// e = y − Φα, where t is a scalar for the sup norm and has an entry per point for L1. It is solved by
// Mehrotra's interior-point method, in which each step is a weighted least-squares fit.
type linearProgram struct {
	*Regression
	isSupNorm bool
	points    []int // indices of the points with positive weight
	// Entries 2i and 2i+1 belong to points[i]: the slacks t − e and t + e, their multipliers, and
	// their fractions of the duality gap on the central path.
	slack, multiplier, gapFraction []float64
}

// newtonStep is a search direction of the interior-point method.
type newtonStep struct{ alpha, slack, multiplier []float64 }

// solveLinearProgram starts from the least-squares fit alpha, and returns the iterate with the smallest error.
func (r *Regression) solveLinearProgram(ctx context.Context, norm Norm, y, alpha []float64) ([]float64, error) {
	const maxSteps, relativeRounding = 80, 1e-12
	e := make([]float64, len(y))
	computeError := func() float64 {
		r.phi.Apply(alpha, e)
		return norm.Of(floats.SubTo(e, y, e), r.mu)
	}
	best := slices.Clone(alpha)
	minError := computeError()
	p := newLinearProgram(r, norm, e, minError)
	absoluteTolerance := relativeRounding * norm.Of(y, r.mu)
	for i := 0; i < maxSteps && floats.Dot(p.slack, p.multiplier) > r.Tolerance*minError+absoluteTolerance; i++ {
		if err := p.step(ctx, alpha); err != nil {
			return nil, err
		}
		if errorNorm := computeError(); errorNorm < minError {
			minError = errorNorm
			copy(best, alpha)
		}
	}
	return best, ctx.Err()
}

// newLinearProgram starts from a feasible point, given the errors and their norm.
func newLinearProgram(r *Regression, norm Norm, e []float64, errorNorm float64) *linearProgram {
	p := &linearProgram{Regression: r, isSupNorm: norm == Sup}
	for k, mu := range r.mu {
		if mu <= 0 {
			continue
		}
		bound := math.Abs(e[k]) + errorNorm
		if p.isSupNorm {
			bound = 1.5 * errorNorm
			mu = 1
		}
		p.points = append(p.points, k)
		p.slack = append(p.slack, bound-e[k], bound+e[k])
		p.gapFraction = append(p.gapFraction, mu, mu)
	}
	floats.Scale(1/floats.Sum(p.gapFraction), p.gapFraction)
	p.multiplier = slices.Clone(p.gapFraction)
	return p
}

// step takes a predictor-corrector step, and updates alpha.
func (p *linearProgram) step(ctx context.Context, alpha []float64) error {
	weights := make([]float64, len(p.mu))
	for i, k := range p.points {
		above, below := p.computeBarrierWeights(i)
		weights[k] = above + below
		if !p.isSupNorm {
			weights[k] = 4 * above * below / (above + below) // the point's own t is eliminated
		}
	}
	normal, err := p.buildNormalMatrix(ctx, weights)
	if err != nil {
		return err
	}
	a := normal.toBand() // too ill-conditioned for an iterative solver
	if err := a.factorize(ctx, nil); err != nil {
		return err
	}
	target := make([]float64, len(p.slack))
	direction := p.computeNewtonStep(a, target)
	primal, dual := computeStepLength(p.slack, direction.slack), computeStepLength(p.multiplier, direction.multiplier)
	gap := floats.Dot(p.slack, p.multiplier)
	predicted := 0.0
	for c := range target {
		predicted += (p.slack[c] + primal*direction.slack[c]) * (p.multiplier[c] + dual*direction.multiplier[c])
	}
	centering := gap * math.Pow(predicted/gap, 3)
	for c := range target {
		target[c] = centering*p.gapFraction[c] - primal*dual*direction.slack[c]*direction.multiplier[c]
	}
	const boundaryFraction = 0.995
	direction = p.computeNewtonStep(a, target)
	primal = boundaryFraction * computeStepLength(p.slack, direction.slack)
	dual = boundaryFraction * computeStepLength(p.multiplier, direction.multiplier)
	floats.AddScaled(alpha, primal, direction.alpha)
	floats.AddScaled(p.slack, primal, direction.slack)
	floats.AddScaled(p.multiplier, dual, direction.multiplier)
	return nil
}

func (p *linearProgram) computeBarrierWeights(i int) (above, below float64) {
	return p.multiplier[2*i] / p.slack[2*i], p.multiplier[2*i+1] / p.slack[2*i+1]
}

// computeNewtonStep returns the step that takes each slack × multiplier to its target, to first order.
func (p *linearProgram) computeNewtonStep(a bandMatrix, target []float64) newtonStep {
	n := len(p.points)
	// With q = ΦΔα, the optimality conditions are boundRHS = sum·Δt + skew·q for each t, and
	// Φ′(alphaRHS − skew·Δt − sum·q) = 0.
	sum, boundRHS := make([]float64, n), make([]float64, n)
	skew := make([]float64, len(p.mu))
	alphaRHS := make([]float64, len(p.mu))
	ones := make([]float64, len(p.mu))
	for i, k := range p.points {
		above, below := p.computeBarrierWeights(i)
		up := target[2*i] / p.slack[2*i]
		down := target[2*i+1] / p.slack[2*i+1]
		sum[i] = above + below
		boundRHS[i] = up + down - p.multiplier[2*i] - p.multiplier[2*i+1]
		skew[k] = above - below
		alphaRHS[k] = up - down
		ones[k] = 1
		if !p.isSupNorm {
			alphaRHS[k] -= skew[k] * boundRHS[i] / sum[i]
		}
	}
	direction := newtonStep{a.solve(p.phi.applyTransposed(ones, alphaRHS)), make([]float64, 2*n), make([]float64, 2*n)}
	var bound float64
	if p.isSupNorm {
		coupling := p.phi.applyTransposed(ones, skew)
		shift := a.solve(coupling)
		bound = (floats.Sum(boundRHS) - floats.Dot(coupling, direction.alpha)) / (floats.Sum(sum) - floats.Dot(coupling, shift))
		floats.AddScaled(direction.alpha, -bound, shift)
	}
	q := alphaRHS
	p.phi.Apply(direction.alpha, q)
	for i, k := range p.points {
		if !p.isSupNorm {
			bound = (boundRHS[i] - skew[k]*q[k]) / sum[i]
		}
		direction.slack[2*i], direction.slack[2*i+1] = bound+q[k], bound-q[k]
	}
	for c, slack := range p.slack {
		direction.multiplier[c] = (target[c]-p.multiplier[c]*direction.slack[c])/slack - p.multiplier[c]
	}
	return direction
}

// computeStepLength returns the largest length, at most 1, for which v + length × direction is nonnegative.
func computeStepLength(v, direction []float64) float64 {
	length := 1.0
	for c, change := range direction {
		if v[c]+length*change < 0 {
			length = -v[c] / change
		}
	}
	return length
}
