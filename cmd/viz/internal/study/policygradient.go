package study

import (
	"context"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/gradient/policy"
	"bellmesh/control/methods"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// policyGradientStudy is the study of §5.5, with its size parameters.
type policyGradientStudy struct {
	stepCounts    []int // to the horizon, for the comparison of estimators
	estimateCount int   // at each of those
	sampleCount   int   // of a training
	seedCount     int   // trainings with each estimator
	startCount    int   // at which policies are evaluated
	vertexCount   int   // of the solution that gives the optimum
	dpi           int
}

var fullPolicyGradient = policyGradientStudy{
	stepCounts: []int{10, 20, 40, 80, 160, 320, 640, 1280}, estimateCount: 256,
	sampleCount: 4_000_000, seedCount: 4, startCount: 32, vertexCount: 100_000, dpi: 300,
}

// policyLearners are the variants that train, each with its index in policyEstimators.
var policyLearners = [...]struct {
	variant   string
	estimator int
}{{policy.Pathwise, 0}, {policy.Likelihood, 2}}

// trainingRun is one training: the mean cost over the starts after each round, and its last solution.
type trainingRun struct {
	samples, costs []float64
	solution       *control.Solution
}

// policyGradientResults holds the study's measurements.
type policyGradientResults struct {
	policyGradientStudy
	horizon   float64
	errors    [len(policyEstimators)][]gradientError // by the number of steps
	trainings [len(policyLearners)][]trainingRun     // by seed
	optimum   float64                                // the mean cost of adaptive's search
	// The runs from the problem's starts, of the first policy learned by (48) and of adaptive's search.
	learned, optimal []*sim.Run
}

func (study policyGradientStudy) run(ctx context.Context, s *session) (report *Report, err error) {
	if err := s.prepareOutputs(policyGradientFigure); err != nil {
		return nil, err
	}
	m := s.model
	r := &policyGradientResults{policyGradientStudy: study, horizon: m.States[m.TimeAxis()].Range.Width()}
	starts := sim.SampleKronecker(m.UsualBox(), study.startCount)
	if r.errors, err = study.compareEstimators(ctx, s); err != nil {
		return nil, err
	}
	for i, learner := range policyLearners {
		s.logProgress("learning %d times by the %s estimator", study.seedCount, learner.variant)
		r.trainings[i] = make([]trainingRun, study.seedCount)
		err := par.TryFor(ctx, 0, study.seedCount, func(_, seed int) (err error) {
			r.trainings[i][seed], err = trainPolicy(ctx, m, starts, control.Options{Variant: learner.variant, Samples: study.sampleCount, Seed: uint64(s.parameterValues["seed"]) + uint64(seed), Workers: 1})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	s.logProgress("solving with the model, for the optimum")
	best, err := methods.Solve(ctx, m, control.Options{Vertices: study.vertexCount})
	if err != nil {
		return nil, err
	}
	costs, err := simulateSearchReturns(ctx, best, starts)
	if err != nil {
		return nil, err
	}
	r.optimum = stat.Mean(costs, nil)
	if r.optimal, err = simulateProblemStarts(ctx, best); err != nil {
		return nil, err
	}
	if r.learned, err = simulateProblemStarts(ctx, r.trainings[0][0].solution); err != nil {
		return nil, err
	}
	if err := s.writeFigure(ctx, policyGradientFigure, study.dpi, r.buildPanels(m)...); err != nil {
		return nil, err
	}
	return &Report{Table: r.formatTable(), Numbers: r.collectNumbers()}, nil
}

// trainPolicy trains a policy, and evaluates each round's policy on the true system.
func trainPolicy(ctx context.Context, m *sim.Model, starts sim.Batch, o control.Options) (training trainingRun, err error) {
	var rounds []*control.Solution
	o.Publish = func(s *control.Solution) { rounds = append(rounds, s) }
	if training.solution, err = policy.Solve(ctx, m, o); err != nil {
		return training, err
	}
	for _, s := range rounds {
		costs, _, err := simulateGreedyReturns(ctx, s, starts)
		if err != nil {
			return training, err
		}
		training.samples = append(training.samples, float64(s.Status.Samples))
		training.costs = append(training.costs, stat.Mean(costs, nil))
	}
	return training, nil
}

// simulateProblemStarts runs a solution's default controller from each of the problem's starts.
func simulateProblemStarts(ctx context.Context, s *control.Solution) ([]*sim.Run, error) {
	runs := make([]*sim.Run, len(s.Model.Starts))
	return runs, par.TryFor(ctx, 0, len(runs), func(_, k int) (err error) {
		runs[k], err = s.Simulate(ctx, s.Model.Starts[k], control.RunOptions{Controller: s.Controller, Evaluation: control.EvaluateMesh})
		return err
	})
}
