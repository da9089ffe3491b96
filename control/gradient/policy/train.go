package policy

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"bellmesh/control"
	"bellmesh/control/trained"
	"bellmesh/sim"
)

const (
	// A first round of a single update is followed by rounds of equal budget. Those after improvingRounds only fit the
	// value of the final policy.
	roundCount      = 20
	improvingRounds = 18
	// targetUpdateCount is approximately the minimum number of updates needed to learn a policy.
	targetUpdateCount = 1500
	// maxEarlyFraction is the fraction of trajectories that may end before the horizon while (48) is in use.
	maxEarlyFraction = 0.02
	// minSamples suffices for the smallest calibration and one update.
	minSamples = 50
)

// computeDefaultSamples returns a budget that takes a few seconds. A small network needs fewer samples, and the cost
// of a sample grows with the action count.
func computeDefaultSamples(ac actorCritic) int {
	return min(5000*ac.coefficientCount(), 6_000_000, 2_000_000_000/(len(ac.policy.spec.Actions)*len(ac.policy.phi)))
}

// trainer runs the training rounds of a learner.
type trainer struct {
	*learner
	training   *control.Training
	selector   *checkpointSelector
	roundStats statistics // since the last published round
}

// train learns until a budget is exhausted, and passes a copy of the parameters to publish after each round.
func train(ctx context.Context, env sim.Environment, o control.Options, publish func(*control.Training, actorCritic, control.Status)) error {
	ac, err := initializeActorCritic(env.Specification(), &o)
	if err != nil {
		return err
	}
	t := &trainer{training: control.NewTraining(o, computeDefaultSamples(ac))}
	if t.learner, err = prepareLearner(ctx, env, ac, t.training, o); err != nil {
		return err
	}
	t.selector = newCheckpointSelector(env, t.learner, min(t.training.RemainingSamples(), computeDefaultSamples(ac))/(2*roundCount), o.Seed)
	if o.From != nil {
		if err := t.selector.evaluateCheckpoint(ctx, t.alpha, t.training); err != nil {
			return err
		}
	}
	lastValid := t.clone()
	status := control.Status{Vertices: ac.coefficientCount()}
	for round := 0; status.Stopped == ""; round++ {
		if round < improvingRounds {
			err = t.improveUntil(ctx, float64(round)/roundCount)
		} else {
			err = t.fitCriticUntil(ctx, float64(round)/roundCount)
		}
		if err != nil {
			return err
		}
		if t.diverged || !t.isValid() || !trained.AllBounded(math.Sqrt(t.roundStats.errorSumSquares)) {
			status.Stopped = "diverged"
			copy(t.alpha, lastValid.alpha)
			t.selector.restoreBest(t.alpha)
			lastValid.alpha = t.alpha
		} else {
			lastValid = t.clone()
			status.Stopped = t.findExhaustedBudget()
			if t.roundStats.targetCount > 0 {
				status.Residual = math.Sqrt(t.roundStats.errorSumSquares / float64(t.roundStats.targetCount))
			}
		}
		if status.Stopped != "" {
			status.Progress = 1
		}
		status.Remark = t.formatRemark(t.roundStats)
		t.roundStats = statistics{}
		publish(t.training, lastValid, status)
	}
	return nil
}

// findExhaustedBudget is [control.Training.ExhaustedBudget], except that too few samples for one update count as
// none.
func (t *trainer) findExhaustedBudget() string {
	if t.training.RemainingSamples() < t.countRolloutSamples() {
		return "sample budget"
	}
	return t.training.ExhaustedBudget()
}

// improveUntil updates the policy until the used fraction of the budget reaches targetProgress. After the last such
// round it restores the best checkpoint.
func (t *trainer) improveUntil(ctx context.Context, targetProgress float64) error {
	const finalProgress = float64(improvingRounds-1) / roundCount
	for more := true; more && t.countUpdateSamples() <= t.training.RemainingSamples() && !t.diverged; more = t.training.Progress() < targetProgress {
		stats, err := t.updatePolicy(ctx, min(t.training.Progress()/finalProgress, 1))
		if err != nil {
			return err
		}
		t.training.AddSamples(stats.sampleCount)
		t.roundStats.add(stats)
		episodeCount := max(t.roundStats.episodeCount, 4*taskCount*pathwiseBatchSize)
		if t.pathwiseWorkers != nil && float64(t.roundStats.earlyExitCount) > maxEarlyFraction*float64(episodeCount) {
			t.pathwiseWorkers = nil
			t.fallbackReason = reasonEarlyExit
			if t.variant == Pathwise {
				return newPathwiseError(t.fallbackReason)
			}
		}
	}
	if targetProgress < finalProgress/2 || t.diverged {
		return nil
	}
	err := t.selector.evaluateCheckpoint(ctx, t.alpha, t.training)
	if targetProgress >= finalProgress || t.findExhaustedBudget() != "" {
		t.selector.restoreBest(t.alpha)
	}
	return err
}

// fitCriticUntil fits the value of the final policy until the used fraction of the budget reaches targetProgress.
func (t *trainer) fitCriticUntil(ctx context.Context, targetProgress float64) error {
	for t.training.Progress() < targetProgress && t.findExhaustedBudget() == "" {
		const criticFraction = float64(roundCount-improvingRounds+1) / roundCount
		stats, err := t.updateCritic(ctx, max(1-0.7*(1-t.training.Progress())/criticFraction, 0.3))
		if err != nil {
			return err
		}
		t.training.AddSamples(stats.sampleCount)
		t.roundStats.add(stats)
	}
	return nil
}

// initializeActorCritic returns the parameters of o.From if they match the options. Otherwise it clears o.From and
// returns random ones.
func initializeActorCritic(spec *sim.Spec, o *control.Options) (actorCritic, error) {
	if o.From != nil {
		ac, err := decodeActorCritic(spec, o.From.Data)
		if err != nil || cmp.Or(o.Variant, ac.variant) == ac.variant && cmp.Or(o.Vertices, ac.coefficientCount()) >= ac.coefficientCount() {
			return ac.clone(), err
		}
		o.Variant = cmp.Or(o.Variant, ac.variant)
		o.From = nil
	}
	return newActorCritic(spec, cmp.Or(o.Variant, autoVariant), o.Vertices, o.Seed)
}

// prepareLearner calibrates on env, and returns a learner whose update size is matched to the budget.
func prepareLearner(ctx context.Context, env sim.Environment, ac actorCritic, training *control.Training, o control.Options) (*learner, error) {
	if training.RemainingSamples() < minSamples {
		return nil, fmt.Errorf("the budget is %d samples, expected at least %d for the method %s", training.RemainingSamples(), minSamples, Method)
	}
	seed := o.Seed
	if o.From != nil {
		seed = sim.NewRandomStream(seed, uint64(o.From.Status.Rounds)).Uint64() // a resumed training must not repeat the same samples
	}
	c, sampleCount, err := calibrate(ctx, env, min(max(training.RemainingSamples()/(10*calibrationSamplesPerPoint), 2), 256), seed)
	training.AddSamples(sampleCount)
	if err != nil {
		return nil, err
	}
	switch {
	case ac.variant == Pathwise && c.fallbackReason != "":
		return nil, newPathwiseError(c.fallbackReason)
	case ac.variant == Likelihood:
		c.fallbackReason = "the variant asks for it"
	}
	ac.critic.scale = cmp.Or(ac.critic.scale, c.returnRange.Width()/2)
	// A small budget is better used for many small updates.
	rolloutSamples := 8
	for rolloutSamples < maxRolloutSamples && 2*rolloutSamples*taskCount*targetUpdateCount <= training.RemainingSamples() {
		rolloutSamples *= 2
	}
	if required := estimateMemory(ac, c); o.Memory > 0 && required > o.Memory {
		return nil, fmt.Errorf("the method %s needs about %d MB, but the memory budget is %d MB", Method, required>>20+1, o.Memory>>20)
	}
	return newLearner(env, ac, c, rolloutSamples, o.Workers, seed), nil
}

// estimateMemory returns an upper bound on a learner's memory in bytes.
func estimateMemory(ac actorCritic, c calibration) uint64 {
	sampleCount := 5 * maxRolloutSamples
	if c.fallbackReason == "" {
		sampleCount += pathwiseBatchSize * maxPathwiseSteps
	}
	floatCount := 80 + 4*len(ac.policy.phi) // on the tapes, per transition
	for _, width := range ac.critic.net.HiddenWidths() {
		floatCount += 3 * width
	}
	return uint64(8 * taskCount * (sampleCount*floatCount + 2*maxRolloutSamples*len(ac.policy.spec.Actions) + 3*ac.coefficientCount()))
}

func newPathwiseError(reason string) error {
	return fmt.Errorf("the variant %s does not apply, since %s; use %s or %s", Pathwise, reason, autoVariant, Likelihood)
}

// formatRemark reports a fallback estimator, and constraint violations in the last round.
func (l *learner) formatRemark(stats statistics) (text string) {
	if l.fallbackReason != "" && l.variant == autoVariant {
		text = "Uses the likelihood-ratio estimator, as " + l.fallbackReason + ". "
	}
	if stats.infeasibleCount > 0 {
		text += "Some runs break a constraint, which the value counts as a finite penalty. "
	}
	return strings.TrimSpace(text)
}
