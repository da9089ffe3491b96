package policy

import (
	"context"
	"math"

	"bellmesh/control/fit"
	"bellmesh/sim"
)

// rolloutWorker simulates trajectories from random initial states. From each new segment of them it estimates the
// gradient of the critic's squared error, and that of the return by the likelihood ratio with the critic as baseline:
//
//	∂V/∂α = E Σₜ ∂ log π_α(uₜ|Xₜ)/∂α · (Gₜ − critic(Xₜ)),
//
// where Gₜ is the λ-return from Xₜ.
type rolloutWorker struct {
	*tape
	box, usualBox sim.Box
	failureReward float64     // replaces a reward of −∞
	criticPasses  []*fit.Pass // by step, plus one for the current states
	values        sim.Batch   // the outputs of criticPasses
	advantages    sim.Batch   // by step: Gₜ − critic(Xₜ)
	timeToRestart []float64   // by trajectory: time until it restarts
}

func newRolloutWorker(t *tape, net *fit.Network, failureReward float64) *rolloutWorker {
	stepCount := len(t.passes)
	return &rolloutWorker{
		tape: t, box: t.spec.Box(), usualBox: t.spec.UsualBox(), failureReward: failureReward, timeToRestart: make([]float64, t.batchSize),
		criticPasses: newPasses(net, t.batchSize, stepCount+1), values: make(sim.Batch, stepCount+1), advantages: sim.NewBatch(stepCount, t.batchSize),
	}
}

// The fractions of initial states taken from Spec.Starts and from the whole box. The rest come from the usual box.
// Spec.Starts are often equilibria, at which an idle deterministic policy would stay indefinitely.
const (
	specStartFraction = 1.0 / 16
	boxStartFraction  = 1.0 / 4
)

// rolloutOptions configure one segment of a rollout worker's trajectories.
type rolloutOptions struct {
	explore      bool    // see [tape.recordStep]
	duration     float64 // of each transition
	meanLifetime float64 // mean time after which a trajectory restarts
	lambda       float64
}

// simulateSegment fills the tape, and adds the gradient of the critic's squared error to gradient.
func (w *rolloutWorker) simulateSegment(ctx context.Context, alpha []float64, c critic, o rolloutOptions, gradient []float64) error {
	restart := func(k int) {
		starts := w.spec.Starts
		q := w.random.Float64()
		switch {
		case q < specStartFraction && len(starts) > 0:
			w.transitions.From.Set(k, starts[w.random.IntN(len(starts))])
		case q < specStartFraction+boxStartFraction:
			w.randomizeState(k, w.box)
		default:
			w.randomizeState(k, w.usualBox)
		}
		w.timeToRestart[k] = 2 * o.meanLifetime * w.random.Float64()
	}
	stepCount := len(w.passes)
	// Trajectories are truncated only here, so on the tape a transition either ends where the next starts or has
	// discount 0.
	for k, remaining := range w.timeToRestart {
		if remaining <= 0 {
			restart(k)
		}
		w.timeToRestart[k] -= float64(stepCount) * o.duration
	}
	for t := range stepCount {
		w.values[t] = w.criticPasses[t].Forward(c.alpha, w.transitions.From)[0]
		if err := w.recordStep(ctx, alpha, t, o.duration, o.explore); err != nil {
			return err
		}
		for k, discount := range w.transitions.Discount {
			if discount == 0 {
				w.episodeCount++
				restart(k)
			}
		}
	}
	w.values[stepCount] = w.criticPasses[stepCount].Forward(c.alpha, w.transitions.From)[0]

	// The error is relative to the value's magnitude, so that the worst states do not dominate the critic's loss.
	lossDerivatives := w.maxLogits[:w.batchSize]
	for t := stepCount - 1; t >= 0; t-- {
		for k := range w.batchSize {
			reward := w.reward[t*w.batchSize+k]
			value := c.scale * w.values[t][k]
			nextReturn := c.scale * w.values[t+1][k]
			if math.IsInf(reward, -1) {
				reward = w.failureReward
				w.infeasibleCount++
			}
			if t+1 < stepCount {
				nextReturn += o.lambda * w.advantages[t+1][k]
			}
			target := reward + w.discount[t*w.batchSize+k]*nextReturn
			w.advantages[t][k] = target - value
			lossDerivatives[k] = (value - target) / (math.Abs(value) + 0.3*c.scale)
			w.targetSumSquares += target * target
			w.errorSumSquares += (target - value) * (target - value)
		}
		w.criticPasses[t].Backward(sim.Batch{lossDerivatives}, gradient, nil)
	}
	w.targetCount += stepCount * w.batchSize
	return nil
}

// accumulateGradient adds the likelihood-ratio estimate from the last segment, which must have used exploration.
func (w *rolloutWorker) accumulateGradient(barrier float64, gradient []float64) {
	for t, pass := range w.passes {
		for k, advantage := range w.advantages[t] {
			w.weightScore(t*w.batchSize+k, advantage, barrier)
		}
		pass.Backward(w.getView(w.scores, t*w.batchSize, (t+1)*w.batchSize), gradient, nil)
	}
}
