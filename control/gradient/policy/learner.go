package policy

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	taskCount = 4 // per update, independent of the worker count
	// A rollout worker's maximum transitions per update, and its step counts for exploration and for evaluation.
	maxRolloutSamples = 256
	explorationSteps  = 16
	evaluationSteps   = 32
	// A pathwise worker's trajectory count, and the bounds on its step count to the horizon.
	pathwiseBatchSize = 2 * bundleSize
	minPathwiseSteps  = 50
	maxPathwiseSteps  = 200
	// An action is initially held for 1/16 of the crossing time, which explores well, and finally for a third of that,
	// which is closer to a controller's period.
	stepsPerCrossing  = 16
	durationReduction = 3

	criticLearningRate = 0.02
	lambda             = 0.9
)

// schedule holds the training hyperparameters of an estimator.
type schedule struct {
	learningRate float64 // Adam's learning rate before annealing
	barrier      float64 // initial weight of the log barrier of [tape.weightScore]; it decays to 0
	// logitGrowth is the total factor by which the later updates scale the logits. Ascent alone leaves two equally
	// good actions mixed, and the more probable one approximates that mixture poorly.
	logitGrowth float64
}

var (
	likelihoodSchedule = schedule{learningRate: 0.01, barrier: 0.03, logitGrowth: 3}
	pathwiseSchedule   = schedule{learningRate: 0.02, barrier: 0.1, logitGrowth: 10}
)

// learner improves a policy and a critic by stochastic gradient, using only a [sim.Environment].
type learner struct {
	actorCritic
	calibration
	workerCount                           int
	explorationWorkers, evaluationWorkers []*rolloutWorker
	pathwiseWorkers                       []*pathwiseWorker // nil if the estimator is the likelihood ratio
	// The gradients of the policy's return and of the critic's loss, by task.
	policyGradients, criticGradients sim.Batch
	policyOptimizer, criticOptimizer *normalizedAdam
	duration                         float64 // of the initial exploration transitions
	errorScale                       float64 // moving average of the critic's RMS error
	updateCount                      int
	progress                         float64 // completed fraction of the policy updates
	diverged                         bool
}

// newLearner returns a learner whose rollout workers each observe sampleCount transitions per update; that must be a
// power of two. It uses the pathwise estimator unless the calibration has a fallbackReason.
func newLearner(env sim.Environment, ac actorCritic, c calibration, sampleCount, workerCount int, seed uint64) *learner {
	l := &learner{
		actorCritic: ac, calibration: c, workerCount: workerCount, duration: max(c.crossingTime/stepsPerCrossing, ac.policy.spec.Period),
		policyGradients: sim.NewBatch(taskCount, len(ac.alpha)), criticGradients: sim.NewBatch(taskCount, len(ac.critic.alpha)),
		policyOptimizer: &normalizedAdam{Adam: fit.NewAdam(len(ac.alpha))}, criticOptimizer: &normalizedAdam{Adam: fit.NewAdam(len(ac.critic.alpha))},
	}
	spec := ac.policy.spec
	for task := range uint64(taskCount) {
		newWorker := func(stepCount int, path uint64) *rolloutWorker {
			stepCount = min(stepCount, sampleCount)
			return newRolloutWorker(newTape(env, ac.policy, sampleCount/stepCount, stepCount, seed, 6*task+path), ac.critic.net, c.failureReward())
		}
		l.explorationWorkers = append(l.explorationWorkers, newWorker(explorationSteps, 2))
		l.evaluationWorkers = append(l.evaluationWorkers, newWorker(evaluationSteps, 4))
		if c.fallbackReason == "" {
			horizonSteps := min(max(int(spec.States[spec.TimeAxis()].Range.Width()/l.duration), minPathwiseSteps), maxPathwiseSteps)
			l.pathwiseWorkers = append(l.pathwiseWorkers, newPathwiseWorker(newTape(env, ac.policy, pathwiseBatchSize, horizonSteps, seed, 6*task+6)))
		}
	}
	return l
}

// countRolloutSamples returns the number of transitions in one update by the rollout workers.
func (l *learner) countRolloutSamples() int { return taskCount * len(l.explorationWorkers[0].reward) }

// countUpdateSamples returns an upper bound on the number of transitions that updatePolicy observes.
func (l *learner) countUpdateSamples() int {
	if l.pathwiseWorkers == nil {
		return l.countRolloutSamples()
	}
	return l.countRolloutSamples() + taskCount*(len(l.pathwiseWorkers[0].reward)+pathwiseBatchSize*len(l.policy.spec.States))
}

// updatePolicy makes one policy update. progress is the completed fraction of the updates.
func (l *learner) updatePolicy(ctx context.Context, progress float64) (stats statistics, err error) {
	settings := likelihoodSchedule
	barrierDecay := (1 - progress) * (1 - progress)
	l.updateCount++
	if l.pathwiseWorkers == nil {
		// Transitions shorten after the first quarter, once the long ones have had time to find a small goal.
		reductionExponent := max(min(3*progress-0.75, float64(l.updateCount)/targetUpdateCount-0.8), 0)
		duration := max(l.duration/math.Pow(durationReduction, reductionExponent), l.minDuration())
		o := rolloutOptions{explore: true, duration: duration, meanLifetime: 2 * l.crossingTime, lambda: lambda}
		stats, err = l.runRolloutWorkers(ctx, o, criticLearningRate*fit.ComputeAnnealingFactor(0.8*progress), settings.barrier*barrierDecay)
	} else {
		settings = pathwiseSchedule
		if l.updateCount%2 == 1 { // so that published solutions have a value function
			stats, err = l.updateCritic(ctx, progress/2)
			stats.episodeCount = 0
		}
		if err == nil {
			err = l.runPathwiseWorkers(ctx, settings.barrier*barrierDecay, &stats)
		}
	}
	if err != nil {
		return stats, err
	}
	l.applyGradients(l.policyOptimizer, l.alpha, l.policyGradients, -settings.learningRate*fit.ComputeAnnealingFactor(progress))
	computeGrowthExponent := func(progress float64) float64 { return max(progress-0.4, 0) / 0.6 }
	growth := math.Pow(settings.logitGrowth, computeGrowthExponent(progress)-computeGrowthExponent(l.progress))
	scaleOutputs(l.policy.net, l.alpha, len(l.policy.phi), growth)
	l.progress = progress
	return stats, nil
}

// minDuration is the duration of the shortest transitions, which the deterministic policy uses.
func (l *learner) minDuration() float64 {
	return max(l.duration/durationReduction, l.policy.spec.Period)
}

// updateCritic makes one critic update toward the returns of the deterministic policy. progress anneals the
// learning rate.
func (l *learner) updateCritic(ctx context.Context, progress float64) (statistics, error) {
	o := rolloutOptions{duration: l.minDuration(), meanLifetime: 2 * l.crossingTime, lambda: 1}
	return l.runRolloutWorkers(ctx, o, criticLearningRate/2*fit.ComputeAnnealingFactor(progress), 0)
}

// runRolloutWorkers updates the critic. If o.explore is set, it also writes the likelihood-ratio estimates to
// policyGradients.
func (l *learner) runRolloutWorkers(ctx context.Context, o rolloutOptions, learningRate, barrier float64) (stats statistics, err error) {
	workers := l.evaluationWorkers
	if o.explore {
		workers = l.explorationWorkers
	}
	err = par.TryFor(ctx, l.workerCount, taskCount, func(_, task int) error {
		w := workers[task]
		w.statistics = statistics{}
		clear(l.criticGradients[task])
		err := w.simulateSegment(ctx, l.alpha, l.critic, o, l.criticGradients[task])
		if err == nil && o.explore {
			clear(l.policyGradients[task])
			w.accumulateGradient(barrier*l.errorScale, l.policyGradients[task])
		}
		return err
	})
	if err != nil {
		return stats, err
	}
	for _, w := range workers {
		stats.add(w.statistics)
	}
	l.applyGradients(l.criticOptimizer, l.critic.alpha, l.criticGradients, learningRate)
	// Both scales are moving averages, since returns can change by orders of magnitude during training.
	const averagingRate = 0.05
	computeRMS := func(sumSquares, minFraction float64) float64 {
		return max(math.Sqrt(sumSquares/float64(stats.targetCount)), minFraction*l.returnRange.Width())
	}
	l.errorScale += (computeRMS(stats.errorSumSquares, 1e-6) - l.errorScale) * max(averagingRate, 1/float64(l.updateCount+1))
	l.critic.setScale(l.critic.scale + averagingRate*(computeRMS(stats.targetSumSquares, 0.02)-l.critic.scale))
	return stats, nil
}

// runPathwiseWorkers writes the estimates (48) to policyGradients.
func (l *learner) runPathwiseWorkers(ctx context.Context, barrier float64, stats *statistics) error {
	err := par.TryFor(ctx, l.workerCount, taskCount, func(_, task int) error {
		w := l.pathwiseWorkers[task]
		usualBox := l.explorationWorkers[task].usualBox
		w.statistics = statistics{}
		clear(l.policyGradients[task])
		var x vector
		for b := range w.regressions {
			for i, interval := range usualBox {
				x[i] = sampleUniform(interval, w.random)
			}
			x[w.timeAxis] = usualBox[w.timeAxis].Lo // all trajectories start at the same time
			w.startBundle(b, x[:len(usualBox)])
		}
		if err := w.simulateToHorizon(ctx, l.alpha, len(w.passes)); err != nil {
			return err
		}
		return w.accumulateGradient(ctx, barrier, l.policyGradients[task])
	})
	for _, w := range l.pathwiseWorkers {
		stats.add(w.statistics)
	}
	return err
}

// normalizedAdam is Adam on gradients divided by a moving average of their norm. Early gradients can be so much
// larger than later ones that plain Adam would stall.
type normalizedAdam struct {
	*fit.Adam
	meanNorm float64
}

// applyGradients takes a descent step on alpha along the sum of the tasks' gradients.
func (l *learner) applyGradients(optimizer *normalizedAdam, alpha []float64, gradients sim.Batch, learningRate float64) {
	const averagingRate = 0.1 // a rare event, such as reaching a small goal, can then weigh up to ten updates
	for _, g := range gradients[1:] {
		floats.Add(gradients[0], g)
	}
	optimizer.meanNorm += averagingRate * (floats.Norm(gradients[0], 2) - optimizer.meanNorm)
	if optimizer.meanNorm > 1e-300 {
		floats.Scale(1/optimizer.meanNorm, gradients[0])
	}
	l.diverged = !optimizer.Step(alpha, gradients[0], learningRate) || l.diverged
}
