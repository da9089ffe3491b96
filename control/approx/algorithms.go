package approx

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// selectAlgorithm returns the algorithm for the method and the approximator.
func (s *solver) selectAlgorithm() algorithm {
	horizonSteps := computeHorizon(s.spec) / s.timeStep
	sweeps := s.computeMaxSweeps()
	policyIteration := algorithm{tolerance: 1e-3}
	for s.computeExtraDiscount(policyIteration.minIterations) < 1 {
		policyIteration.minIterations++
	}
	policyIteration.maxIterations = policyIteration.minIterations + 12
	switch method := s.options.Method; {
	case s.resamples:
		return s.newResampledIteration()
	case s.fitter == nil:
		return s.newGradientDescent(min(sweeps, 150), method == BellmanResidual)
	case method == FittedValue:
		if s.norm != fit.L2 {
			sweeps = min(sweeps, 80)
		}
		valueIteration := algorithm{update: s.fitBackup, maxIterations: sweeps, tolerance: 3e-3 / horizonSteps}
		if s.isCoarseLevel { // the change of family perturbs the values by far more
			valueIteration.tolerance *= 30
		} else if s.hasCoarseLevel() { // its solution may be within the tolerance, and yet less accurate than this family allows
			valueIteration.minReduction = 100
		}
		return valueIteration
	case method == PolicyTD:
		policyIteration.update = s.newTemporalDifferenceStep()
	case method == PolicyResidual:
		policyIteration.update = s.stepQuadraticResidual
	default:
		policyIteration.update = s.stepGaussNewton
	}
	return policyIteration
}

// computeMaxSweeps returns the iteration limit of value iteration. A sweep propagates values by one time step,
// and their errors decay over the horizon.
func (s *solver) computeMaxSweeps() int {
	return int(min(max(min(1.5*s.spec.Limit, 8*computeHorizon(s.spec))/s.timeStep, 60), 400))
}

// usesWarmStart reports whether the method needs [solver.computeWarmStart] and supports it: only radial fits cannot diverge.
func (s *solver) usesWarmStart() bool { return s.minimizesResidual() && s.approximator == radial }

// computeWarmStart runs fitted value iteration to initialise the minimisation of the residual, which has many local minima.
// It also lowers μ where the residual stays large: no fit resolves a discontinuity there, and minimising it would flatten V elsewhere.
func (s *solver) computeWarmStart(ctx context.Context, f fittedFunction) (_ fittedFunction, err error) {
	for i := 0; ; i++ {
		if err := s.computeBackup(ctx, f); err != nil {
			return f, err
		}
		if i == min(s.computeMaxSweeps(), 100) || s.training.ExhaustedBudget() == control.StoppedByTime {
			break
		}
		if f, err = s.fitBackup(ctx, i, f); err != nil {
			return f, err
		}
	}
	b := s.backup
	for k, v := range b.values {
		s.mu[k] = math.Abs(b.target[k] - v)
	}
	threshold := 5*slices.Sorted(slices.Values(s.mu))[len(s.mu)/2] + 1e-4*s.table.valueBounds.Width()
	for k, residual := range s.mu {
		s.mu[k] = math.Pow(threshold/max(threshold, residual), 2)
	}
	return f, nil
}

// fitBackup is a step of fitted value iteration (26), V ← 𝒜𝒯V. Radial coefficients are clamped to prevent overshoot.
func (s *solver) fitBackup(ctx context.Context, i int, f fittedFunction) (fittedFunction, error) {
	unclamped, err := s.fitter.Refit(ctx, s.norm, s.backup.target, s.lastFit)
	if err != nil {
		return f, err
	}
	s.lastFit = unclamped
	alpha := slices.Clone(unclamped)
	if s.approximator == radial {
		err = par.ForChunks(ctx, s.options.Workers, len(alpha), chunkSize, func(_, from, to int) error {
			for j := from; j < to; j++ {
				alpha[j] = s.supports.Clamp(j, alpha[j], s.backup.target)
			}
			return nil
		})
	}
	// Under-relaxation in late sweeps preserves the fixed points, and damps limit cycles around them.
	const dampingStart, damping = 60, 0.25
	if i >= dampingStart || s.previous != nil {
		floats.Scale(1-damping, alpha)
		floats.AddScaled(alpha, damping, f.alpha)
	}
	return fittedFunction{f.family, alpha, 1}, err
}

// newTemporalDifferenceStep returns a step of policy iteration by system (34). A radial coefficient that
// has once overshot the nearby backups is replaced by their mean in all later steps.
func (s *solver) newTemporalDifferenceStep() func(context.Context, int, fittedFunction) (fittedFunction, error) {
	overshot := make([]bool, s.family.Size())
	return func(ctx context.Context, i int, f fittedFunction) (_ fittedFunction, err error) {
		if s.approximator == radial {
			margin := 0.01 * s.backup.targetRange()
			for j, coefficient := range f.alpha {
				overshot[j] = overshot[j] || i > 0 && coefficient > s.supports.Clamp(j, coefficient, s.backup.target)+margin
			}
		}
		f.alpha, err = s.buildEvaluation(s.computeExtraDiscount(i)).WithAveraging(overshot).TemporalDifference(ctx)
		return f, err
	}
}

// stepQuadraticResidual is a step of policy iteration by system (33).
func (s *solver) stepQuadraticResidual(ctx context.Context, i int, f fittedFunction) (_ fittedFunction, err error) {
	f.alpha, err = s.buildEvaluation(s.computeExtraDiscount(i)).Residual(ctx)
	return f, err
}

// computeExtraDiscount returns an additional discount factor per step for iteration i. The first policies may never
// terminate, so they are evaluated over a short horizon, which doubles until it exceeds the problem's.
func (s *solver) computeExtraDiscount(i int) float64 {
	steps := math.Ldexp(4, i)
	if s.previous != nil || s.usesWarmStart() || steps*s.timeStep > 2*computeHorizon(s.spec) {
		return 1
	}
	return 1 - 1/steps
}

// buildEvaluation returns the evaluation problem of the backup's greedy policy. With double sampling each point
// has two rows, in which the two halves of its samples alternate as Next and IndependentNext.
func (s *solver) buildEvaluation(extraDiscount float64) fit.Evaluation {
	t := s.table
	greedyRows := s.backup.greedyRows
	estimateCount := s.residualEstimateCount()
	successors := sim.NewBatch(len(t.to), len(greedyRows)*t.branchCount)
	for i, column := range t.to {
		for k, row := range greedyRows {
			copy(successors[i][k*t.branchCount:], column[row*t.branchCount:][:t.branchCount])
		}
	}
	n := estimateCount * len(greedyRows)
	groupSize := t.branchCount / estimateCount
	features := s.fitter.family.Design(successors)
	transitionIndex := func(successor int) int {
		return greedyRows[successor/t.branchCount]*t.branchCount + successor%t.branchCount
	}
	buildNext := func(half int) *fit.Design {
		return features.CombineRows(n, func(k int, add func(int, float64)) {
			for successor := (k ^ half) * groupSize; successor < (k^half+1)*groupSize; successor++ {
				if discount := t.discount[transitionIndex(successor)]; discount > 0 {
					add(successor, extraDiscount*discount/float64(groupSize))
				}
			}
		})
	}
	e := fit.Evaluation{Phi: s.fitter.phi, Next: buildNext(0), Reward: make([]float64, n), Mu: make([]float64, n), Workers: s.options.Workers}
	for successor := range successors.Len() {
		e.Reward[successor/groupSize] += t.reward[transitionIndex(successor)] / float64(groupSize)
		e.Mu[successor/groupSize] = s.mu[successor/t.branchCount]
	}
	if estimateCount == 2 {
		e.Phi = e.Phi.CombineRows(n, func(k int, add func(int, float64)) { add(k/2, 1) })
		e.IndependentNext = buildNext(1)
	}
	return e
}

// residualEstimateCount is the number of independent estimates in a squared residual: 2 with double sampling.
func (s *solver) residualEstimateCount() int {
	if s.hasSampledNoise() && s.minimizesResidual() {
		return 2
	}
	return 1
}

// stepGaussNewton reduces ‖𝒯V − V‖² (37) in a linear family. System (33) gives the minimum for a fixed
// greedy policy, so it defines the direction of a backtracking line search.
func (s *solver) stepGaussNewton(ctx context.Context, i int, f fittedFunction) (fittedFunction, error) {
	initialResidual := s.computeSquaredResidual()
	direction, err := s.buildEvaluation(s.computeExtraDiscount(i)).Residual(ctx)
	if err != nil || s.computeExtraDiscount(i-1) < 1 {
		return fittedFunction{f.family, direction, 1}, err
	}
	floats.Sub(direction, f.alpha)
	for stepLength := 1.0; stepLength > 1e-3; stepLength /= 2 {
		candidate := fittedFunction{f.family, floats.AddScaledTo(slices.Clone(direction), f.alpha, stepLength, direction), 1}
		if err := s.computeBackup(ctx, candidate); err != nil || s.computeSquaredResidual() < initialResidual {
			return candidate, err
		}
	}
	return f, nil
}

// computeSquaredResidual returns Σ μ (𝒯V − V)² for the backup, without the variance of the samples.
func (s *solver) computeSquaredResidual() (sum float64) {
	b := s.backup
	groupSize := s.branchCount / s.residualEstimateCount()
	for k, row := range b.greedyRows {
		returns := b.returns[row*s.branchCount:][:s.branchCount]
		first := floats.Sum(returns[:groupSize])/float64(groupSize) - b.values[k]
		second := floats.Sum(returns[s.branchCount-groupSize:])/float64(groupSize) - b.values[k]
		sum += s.mu[k] * first * second
	}
	return sum
}
