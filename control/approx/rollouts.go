package approx

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/trained"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// selectCheckpoint returns the checkpoint whose policy has the highest return, among a few spaced geometrically over
// the history. If the remaining samples do not allow rollouts, it returns the one with the least Bellman residual.
func (s *solver) selectCheckpoint(ctx context.Context) (checkpoint, error) {
	const maxCandidates = 6
	var candidates []checkpoint // the latest first, so that it wins a tie
	for age := 0; age < len(s.history); age = 2*age + 1 {
		candidates = append(candidates, s.history[len(s.history)-1-age])
	}
	candidates = candidates[:min(len(candidates), maxCandidates)]
	starts := s.chooseInitialStates(len(candidates), 96)
	if starts == nil || len(candidates) == 1 {
		return slices.MinFunc(candidates, func(a, b checkpoint) int { return cmp.Compare(a.residualSum, b.residualSum) }), nil
	}
	returns := make([]float64, len(candidates))
	sampleCounts := make([]int, len(candidates))
	err := par.TryFor(ctx, s.options.Workers, len(candidates), func(_, i int) (err error) {
		returns[i], sampleCounts[i], err = s.newRollout(candidates[i].estimate).Run(ctx, starts, s.options.Seed, rolloutStream)
		return err
	})
	for _, sampleCount := range sampleCounts {
		if s.isModelFree() {
			s.training.AddSamples(sampleCount)
		}
	}
	return candidates[floats.MaxIdx(returns)], err
}

// chooseInitialStates returns up to maxCount initial states in the usual box, shared by policyCount policies,
// or nil if the sample budget allows too few.
func (s *solver) chooseInitialStates(policyCount, maxCount int) sim.Batch {
	const minCount = 8
	sampleCount := policyCount * s.computeRolloutSteps()
	transitionBudget := 1_000_000
	if s.resamples { // a third of the training's, of which runs that end early use little
		transitionBudget = resampledIterations * len(s.table.reward) / 3
	}
	n := max(minCount, transitionBudget/(sampleCount*s.transitionsPerPoint()))
	if s.isModelFree() {
		n = s.training.RemainingSamples() / sampleCount
	}
	if n < minCount {
		return nil
	}
	return sim.SampleKronecker(s.spec.UsualBox(), min(n, maxCount))
}

func (s *solver) computeRolloutSteps() int {
	const maxTimeSteps = 400
	duration := min(s.spec.Limit, 3*computeHorizon(s.spec), maxTimeSteps*s.timeStep)
	return int(math.Ceil(duration/s.decisionPeriod - 1e-9))
}

// newRollout returns the rollout of an estimate's policy.
func (s *solver) newRollout(e *estimate) trained.Rollout {
	return trained.Rollout{
		Environment: s.environment, Policy: e.newPolicy(s.spec, s.cubature), StepDuration: s.decisionPeriod, MaxSteps: s.computeRolloutSteps(),
		FailureReward: func(time float64) float64 { return computeInfeasibleReward(e.valueBounds, time, s.timeStep) },
	}
}
