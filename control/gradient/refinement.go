package gradient

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// chooseStepCount returns the requested step count, or else one that keeps the O(h²) bias proportional to the
// standard error.
func (j *job) chooseStepCount(paths int) int {
	return roundStepCount(cmp.Or(float64(j.Steps), max(minDefaultSteps, j.requiredSteps*max(0.5, math.Pow(float64(paths)/defaultPaths, 0.25)))))
}

func roundStepCount(steps float64) int {
	return min(maxSteps, coarseStepRatio*int(math.Ceil(steps/coarseStepRatio)))
}

// choosePathCount returns the requested path count, or else one that takes at most a few seconds.
func (j *job) choosePathCount(p *plan) int {
	return cmp.Or(j.Paths, int(max(minDefaultPaths, min(defaultPaths, operationBudget/p.operationCount))))
}

// runEstimator draws three samples: a trial and a pilot, which fit the control variates and test the step count, then
// the final one. A sample with significant bias is redrawn with more steps.
func (j *job) runEstimator(estimator string) (*Result, error) {
	chains, err := j.buildChains(estimator)
	if err != nil {
		return nil, err
	}
	p := j.compilePlan(chains, j.chooseStepCount(defaultPaths)) // only to estimate the cost of a path
	p = j.compilePlan(chains, j.chooseStepCount(j.choosePathCount(p)))
	j.beta = slices.Repeat([][]float64{make([]float64, p.controlVariateCount)}, len(j.Parameters))
	stepLimit := cmp.Or(j.Steps, min(maxSteps, maxRefinementFactor*p.stepCount))
	const (
		trialStage = iota
		pilotStage
		finalStage
	)
	for stage := trialStage; ; {
		paths := j.choosePathCount(p)
		stats, err := j.samplePaths(p, [...]int{trialStage: trialPaths, pilotStage: max(trialPaths, paths/16), finalStage: paths}[stage])
		factor := 1.0
		switch {
		case err == errNonFinitePaths && 16*p.stepCount <= stepLimit:
			factor = 4
		case err == errNonFinitePaths:
			return nil, fmt.Errorf("%w with %d steps: %s", err, p.stepCount, nonFiniteHint)
		case err == errNonFiniteEstimate, err == nil && stats.isSingular():
			return nil, &InapplicableError{Estimator: estimator, Cause: nonFiniteCauses[estimator]}
		case err != nil:
			return nil, err
		default:
			j.fitControlVariates(stats)
			factor = computeRefinementFactor(stats, paths)
		}
		switch {
		case factor > 1 && p.stepCount < stepLimit:
			p = j.compilePlan(chains, roundStepCount(min(float64(stepLimit), factor*float64(p.stepCount))))
		case stage == finalStage:
			r := newResult(estimator, p.stepCount, stats)
			if j.Estimator == "" && estimator == pathwise && p.kernels[0][0].hasNonzeroEstimate && r.hasUndetectedJump() {
				return nil, &InapplicableError{Estimator: estimator, Cause: "the derivative is 0 on every path"}
			}
			return r, nil
		case p.controlVariateCount == 0 && j.Steps > 0: // a pilot would have nothing to fit or refine
			stage = finalStage
		default:
			stage++
		}
	}
}

// fitControlVariates updates the control variate coefficients. They apply to later samples only, so they add no bias.
func (j *job) fitControlVariates(stats statistics) {
	for k, beta := range j.beta {
		j.beta[k] = floats.AddTo(make([]float64, len(beta)), beta, stats[k].solveRegression(firstControlVariate))
	}
}

// computeSignificantBias returns the part of the measured bias that exceeds twice its standard error.
func (m *moments) computeSignificantBias() float64 {
	return max(0, math.Abs(m.mean[residualBias])-2*m.getMean(residualBias).Error)
}

// computeRefinementFactor returns the factor by which the step count must grow for the given path count.
func computeRefinementFactor(stats statistics, paths int) float64 {
	factor := 1.0
	for _, m := range stats.estimates() {
		allowed := max(biasErrorRatio*m.getMean(extrapolated).Error*math.Sqrt(m.count/float64(paths)), relativeBiasTolerance*math.Abs(m.mean[extrapolated]))
		if m.computeSignificantBias()-m.getMean(residualBias).Error > allowed {
			factor = max(factor, 1.5, min(8, 1.2*math.Sqrt(math.Abs(m.mean[residualBias])/allowed)))
		}
	}
	return factor
}

// computeMeanWithTotalError returns the extrapolated mean, with an error that includes bias and rounding.
func (m *moments) computeMeanWithTotalError() Mean {
	mean := m.getMean(extrapolated)
	mean.Error = max(math.Hypot(mean.Error, 2*m.computeSignificantBias()), minRelativeError*math.Abs(mean.Value))
	return mean
}

func newResult(estimator string, steps int, stats statistics) *Result {
	r := &Result{Estimator: estimator, Paths: int(stats[0].count), Steps: steps, Payoff: stats.payoff().computeMeanWithTotalError()}
	for _, m := range stats.estimates() {
		r.Derivatives = append(r.Derivatives, Derivative{
			Mean: m.computeMeanWithTotalError(), Variance: m.products[extrapolated][extrapolated] / (m.count - 1),
			Bias: m.getMean(residualBias), Unextrapolated: m.getMean(finestLevel),
		})
	}
	return r
}
