package swing

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/internal/par"
)

// trainablePolicy is a policy whose decisions are differentiable in its coefficients and in the cumulative volume.
type trainablePolicy interface {
	policy
	// gradientSize returns the length of a gradient.
	gradientSize() int
	// setSmoothing sets the width, in z-scores, over which a decision goes from its minimum to its maximum.
	setSmoothing(width float64)
	// newAdjoint returns the decision rule's adjoint, for one worker.
	newAdjoint() adjoint
	// applyGradient takes an ascent step, or returns false if gradient is not finite.
	applyGradient(gradient []float64, rate float64) bool
}

// adjoint differentiates Σ weights[i] next[i] for a decision rule on day k. It adds the derivative with respect
// to the coefficients to gradient, and replaces weights by the derivatives with respect to cumulative.
type adjoint func(k int, z, cumulative, weights, gradient []float64)

// trainingSchedule holds the hyperparameters of a training. The smoothing width decays geometrically.
type trainingSchedule struct {
	steps, learningRate      float64
	initialWidth, finalWidth float64
}

// restrictFinalVolume returns the problem with its total fixed at the optimal end of its range, if every likely
// price is on one side of the strike. Gas left in storage loses its whole price, which may far exceed the trading
// profit, so an unrestricted policy would learn never to store.
func (p *problem) restrictFinalVolume() *problem {
	isAlwaysPositive, isAlwaysNegative := true, true
	for _, d := range p.days {
		isAlwaysPositive = isAlwaysPositive && d.computeBreakEven() <= -extremeScore
		isAlwaysNegative = isAlwaysNegative && d.computeBreakEven() >= extremeScore
	}
	restricted := *p
	final := p.bounds[len(p.days)]
	if isAlwaysPositive {
		restricted.bounds = p.bounds.restrictToFinal(final.Hi)
	} else if isAlwaysNegative && final.Lo > 0 { // with no minimum, the rare positive payoffs are the whole price
		restricted.bounds = p.bounds.restrictToFinal(final.Lo)
	}
	return &restricted
}

// trainPolicy runs stochastic gradient ascent on the mean payoff, with new paths at each step (Munos 2004, §5.4).
func (p *problem) trainPolicy(ctx context.Context, policy trainablePolicy, s trainingSchedule) error {
	batches := make([]gradientBatch, min(max(730/len(p.days), 2), 8)) // short contracts can afford more paths
	for b := range batches {
		batches[b] = p.newGradientBatch(policy)
	}
	pool := par.NewPool(min(par.ResolveWorkerCount(p.Workers), len(batches)))
	defer pool.Close()
	steps := p.scaleByEffort(s.steps)
	scale := p.days[0].forward + math.Abs(p.days[0].strike)
	for step := range steps {
		fraction := float64(step+1) / float64(steps)
		policy.setSmoothing(s.initialWidth * math.Pow(s.finalWidth/s.initialWidth, fraction))
		if err := pool.For(ctx, len(batches), func(_, b int) {
			w := &batches[b]
			w.simulate(p.newRandomStream(trainingStreams, step*len(batches)+b), w.decide)
			w.computeGradient()
		}); err != nil {
			return err
		}
		gradient := batches[0].gradient
		for _, w := range batches[1:] {
			floats.Add(gradient, w.gradient)
		}
		floats.Scale(1/scale, gradient)
		if !policy.applyGradient(gradient, s.learningRate*fit.ComputeAnnealingFactor(fraction)) {
			return fmt.Errorf("the training diverged: the gradient at step %d is not finite; try another seed or method", step+1)
		}
		p.reportProgress(fraction)
	}
	return nil
}

// gradientBatch is the workspace of one of a step's path batches.
type gradientBatch struct {
	*pathBatch
	decide   decisionRule
	adjoint  adjoint
	gradient []float64
	hedges   []hedge // of each day
}

func (p *problem) newGradientBatch(policy trainablePolicy) gradientBatch {
	return gradientBatch{newPathBatch(p.days), policy.newRule(), policy.newAdjoint(), make([]float64, policy.gradientSize()), make([]hedge, len(p.days))}
}

// computeGradient sets the pathwise gradient (40) of Σ payoffₖ (cumulativeₖ₊₁ − cumulativeₖ), summed over the paths.
// Prices do not depend on the policy, so the only adjoint is that of the cumulative volume.
func (b *gradientBatch) computeGradient() {
	clear(b.gradient)
	var weights [batchSize]float64
	for k, payoff := range slices.Backward(b.payoff) {
		floats.Add(weights[:], payoff)
		b.adjoint(k, b.score[k], b.cumulative[k], weights[:], b.gradient)
		floats.Sub(weights[:], payoff)
		if b.days[k].logStdDev >= minLogStdDev {
			b.hedges[k].reduceVariance(weights[:], b.innovation[k])
		}
	}
}

// hedge is a control variate that subtracts from the adjoint its regression on a day's innovation. That is independent
// of earlier decisions, so the gradient stays unbiased. With slow mean reversion it removes nearly all the variance.
type hedge struct{ covariance, variance float64 }

// reduceVariance applies the hedge ratio of earlier steps to weights, and updates the ratio's moments.
func (h *hedge) reduceVariance(weights, innovation []float64) {
	const decay = 0.95
	ratio := 0.0
	if h.variance > 0 {
		ratio = h.covariance / h.variance
	}
	h.covariance = decay*h.covariance + floats.Dot(weights, innovation) - floats.Sum(weights)*floats.Sum(innovation)/batchSize
	h.variance = decay*h.variance + floats.Dot(innovation, innovation)
	floats.AddScaled(weights, -ratio, innovation)
}
