package policy

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/trained"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// checkpointSelector retains the deterministic policy with the best return from fixed initial states and fixed noise,
// since the last iterate of a stochastic ascent need not be the best.
type checkpointSelector struct {
	*learner
	env        sim.Environment
	seed       uint64
	starts     sim.Batch // nil if the budget is too small for a reliable evaluation
	maxSteps   int       // per rollout
	bestAlpha  []float64
	bestReturn float64
}

// newCheckpointSelector returns a selector that uses at most maxSamples transitions per evaluation.
func newCheckpointSelector(env sim.Environment, l *learner, maxSamples int, seed uint64) *checkpointSelector {
	const (
		minStarts = 32
		maxStarts = 512
	)
	spec := l.policy.spec
	horizon := min(spec.Limit, 7/math.Abs(spec.Discount)) // the discount factor is then below 0.001
	s := &checkpointSelector{learner: l, env: env, seed: seed, maxSteps: int(horizon/l.minDuration()) + 2, bestReturn: math.Inf(-1)}
	if n := min(maxSamples/s.maxSteps, maxStarts); n >= minStarts {
		s.starts = sim.SampleKronecker(spec.UsualBox(), n)
		for k := 0; k < int(specStartFraction*float64(n)) && len(spec.Starts) > 0; k++ {
			s.starts.Set(k, spec.Starts[k%len(spec.Starts)])
		}
	}
	return s
}

// evaluateCheckpoint evaluates the policy alpha if the budget allows, and retains it if it is the best so far.
func (s *checkpointSelector) evaluateCheckpoint(ctx context.Context, alpha []float64, training *control.Training) error {
	if s.starts == nil || s.starts.Len()*s.maxSteps > training.RemainingSamples() || training.ExhaustedBudget() != "" {
		return nil
	}
	var returns [taskCount]float64
	var sampleCounts [taskCount]int
	err := par.TryFor(ctx, s.workerCount, taskCount, func(_, task int) (err error) {
		n := s.starts.Len()
		returns[task], sampleCounts[task], err = s.runRollouts(ctx, alpha, s.starts.View(task*n/taskCount, (task+1)*n/taskCount, nil), ^uint64(task))
		return err
	})
	total := 0.0
	for task, taskReturn := range returns {
		total += taskReturn
		training.AddSamples(sampleCounts[task])
	}
	if err == nil && total > s.bestReturn {
		s.bestAlpha = slices.Clone(alpha)
		s.bestReturn = total
	}
	return err
}

// restoreBest overwrites alpha with the best checkpoint, if there is one.
func (s *checkpointSelector) restoreBest(alpha []float64) { copy(alpha, s.bestAlpha) }

// runRollouts returns the sum of the returns from starts, and the number of transitions observed.
func (s *checkpointSelector) runRollouts(ctx context.Context, alpha []float64, starts sim.Batch, path uint64) (total float64, sampleCount int, err error) {
	e := s.policy.newEvaluator(starts.Len())
	return trained.Rollout{
		Environment: s.env, Policy: func(x, u sim.Batch) error {
			e.computeControls(alpha, x, u)
			return nil
		},
		StepDuration: s.minDuration(), MaxSteps: s.maxSteps, FailureReward: func(float64) float64 { return s.failureReward() },
	}.Run(ctx, starts, s.seed, path)
}
