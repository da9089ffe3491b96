package policy

import (
	"context"
	"math"

	"bellmesh/control/trained"
	"bellmesh/sim"
)

const (
	// bundleSize is the number of trajectories with the same initial state. They stay close, so they use one
	// regression.
	bundleSize = 8
	// windowSize is the number of steps in one regression: the k of (49).
	windowSize = 5
)

// pathwiseWorker estimates the gradient by (48), from bundles of trajectories to the horizon. The accumulated reward
// is an additional state Y, and the sensitivity Z = ∂(X, Y)/∂α follows
//
//	Z ← Z + Δ(X, Y) (∂ log π/∂α + ∇ₓ log π Z) + ∇ₓf Δt Z.
//
// Z has a column per coefficient, and only ∇r Z is needed. The worker therefore iterates backward with the adjoint p:
//
//	s = p·ΔX + ΔY,   gradient += s ∂ log π/∂α,   p ← p + s ∇ₓ log π + (∇ₓf Δt)′ (p, 1),
//
// from p = ∇r at the horizon. This gives the same result with one backward pass of the network per step.
type pathwiseWorker struct {
	*tape
	stepCount, timeAxis   int
	advantageScale        float64      // moving average of the RMS of s
	regressions           []regression // by bundle
	length                []int        // by trajectory: number of valid transitions
	cumulativeDiscount    []float64    // by transition, at its start
	increments, baselines sim.Batch    // by transition: Δ(X, Y) with Y at the time axis's index, and its moving average
	adjoint, dx           sim.Batch    // by trajectory
	terminalReward        []float64    // by trajectory: discounted terminal reward
}

func newPathwiseWorker(t *tape) *pathwiseWorker {
	d := len(t.spec.States)
	n := len(t.reward)
	w := &pathwiseWorker{
		tape: t, timeAxis: t.spec.TimeAxis(), regressions: make([]regression, t.batchSize/bundleSize),
		length: make([]int, t.batchSize), terminalReward: make([]float64, t.batchSize),
		cumulativeDiscount: make([]float64, n), increments: sim.NewBatch(d, n), baselines: sim.NewBatch(d, n),
		adjoint: sim.NewBatch(d, t.batchSize), dx: sim.NewBatch(d, t.batchSize),
	}
	for b := range w.regressions {
		w.regressions[b] = regression{termCount: d + 1, groupIndex: make([]int32, len(t.spec.Actions))}
	}
	return w
}

// startBundle sets the initial state of bundle b to x. All bundles must start at the same time.
func (w *pathwiseWorker) startBundle(b int, x []float64) {
	for k := b * bundleSize; k < (b+1)*bundleSize; k++ {
		w.transitions.From.Set(k, x)
	}
}

// simulateToHorizon simulates the trajectories to the horizon in stepCount steps.
func (w *pathwiseWorker) simulateToHorizon(ctx context.Context, alpha []float64, stepCount int) error {
	w.stepCount = stepCount
	horizon := w.spec.States[w.timeAxis].Range.Hi
	duration := (horizon - w.transitions.From[w.timeAxis][0]) / float64(stepCount)
	for t := range stepCount {
		if t == stepCount-1 {
			duration *= 2 // so that rounding cannot end the trajectories before the horizon
		}
		if err := w.recordStep(ctx, alpha, t, duration, true); err != nil {
			return err
		}
	}
	return w.probeTerminalReward(horizon)
}

// accumulateGradient adds the estimates of the last trajectories to gradient, and overwrites their scores. barrier is
// the weight in [tape.weightScore], in units of the RMS of s.
func (w *pathwiseWorker) accumulateGradient(ctx context.Context, barrier float64, gradient []float64) error {
	sumSquares := 0.0
	w.computeIncrements()
	for hi := w.stepCount; hi > 0 && ctx.Err() == nil; hi -= windowSize {
		lo := max(hi-windowSize, 0)
		w.fitRegressions(lo, hi)
		for t := hi - 1; t >= lo; t-- {
			sumSquares += w.backpropagateStep(t, barrier*w.advantageScale, gradient)
		}
	}
	w.advantageScale += (math.Sqrt(sumSquares/float64(w.stepCount*w.batchSize)) - w.advantageScale) / 10
	return ctx.Err()
}

// probeTerminalReward observes the terminal reward of each trajectory and its finite-difference gradient, using
// transitions of duration 0. It subtracts that reward from the last transition's. A trajectory that ended early gets
// neither.
func (w *pathwiseWorker) probeTerminalReward(horizon float64) error {
	const perturbation = 1e-7 // relative to the state's range, toward its midpoint
	p := w.transitions
	for k := range w.batchSize {
		t := 0
		discount := 1.0
		for ; ; t++ {
			w.cumulativeDiscount[t*w.batchSize+k] = discount
			if t == w.stepCount-1 || w.discount[t*w.batchSize+k] == 0 {
				break
			}
			discount *= w.discount[t*w.batchSize+k]
		}
		w.length[k] = t + 1
		if last := t*w.batchSize + k; w.to[w.timeAxis][last] < horizon || math.IsInf(w.reward[last], 0) {
			w.length[k] = t
			w.earlyExitCount++
		}
		p.From[w.timeAxis][k] = horizon
	}
	w.episodeCount += w.batchSize
	if err := w.observeTransitions(0); err != nil {
		return err
	}
	copy(w.terminalReward, p.Reward)
	for i := range w.timeAxis {
		state := &w.spec.States[i]
		finalStates := w.to[i][(w.stepCount-1)*w.batchSize:][:w.batchSize]
		for k, x := range finalStates {
			p.From[i][k] = x + math.Copysign(perturbation*state.Range.Width(), state.Range.Mid()-x)
		}
		if err := w.observeTransitions(0); err != nil {
			return err
		}
		for k, x := range finalStates {
			w.adjoint[i][k] = (p.Reward[k] - w.terminalReward[k]) / (p.From[i][k] - x)
		}
		copy(p.From[i], finalStates)
	}
	for k := range w.batchSize {
		last := (w.stepCount-1)*w.batchSize + k
		decay := math.Exp(-w.spec.Discount * w.time[last])
		w.reward[last] -= decay * w.terminalReward[k]
		w.terminalReward[k] *= decay * w.cumulativeDiscount[last]
		for _, p := range w.adjoint[:w.timeAxis] {
			p[k] *= decay * w.cumulativeDiscount[last]
			if w.length[k] < w.stepCount || !trained.AllBounded(p[k]) {
				p[k] = 0
			}
		}
	}
	return nil
}

// computeIncrements fills in increments and baselines. The score has mean 0, so subtracting a baseline that was known
// before the action was sampled lowers the variance without adding bias.
func (w *pathwiseWorker) computeIncrements() {
	for i, increments := range w.increments {
		for k, length := range w.length {
			baseline := 0.0
			for t := range length {
				n := t*w.batchSize + k
				increments[n] = w.reward[n]
				if i != w.timeAxis {
					increments[n] = w.spec.States[i].Difference(w.from[i][n], w.to[i][n])
				}
				w.baselines[i][n] = baseline
				baseline += (increments[n] - baseline) / float64(min(t+1, 3))
			}
		}
	}
}

// fitRegressions fits each bundle's increments over the steps [lo, hi). Time and its square absorb the variation
// along the trajectories, so the slopes are determined by the variation across them.
func (w *pathwiseWorker) fitRegressions(lo, hi int) {
	var x, y vector
	for b := range w.regressions {
		fit := &w.regressions[b]
		center := (lo+hi)/2*w.batchSize + b*bundleSize
		fit.reset()
		for k := b * bundleSize; k < (b+1)*bundleSize; k++ {
			for t := lo; t < min(hi, w.length[k]); t++ {
				n := t*w.batchSize + k
				for i := range w.increments {
					state := &w.spec.States[i]
					x[i] = state.Difference(w.from[i][center], w.from[i][n]) / state.Range.Width()
					y[i] = w.increments[i][n]
				}
				x[w.timeAxis] = float64(t-lo)/windowSize - 0.5
				x[w.timeAxis+1] = x[w.timeAxis] * x[w.timeAxis]
				fit.addObservation(w.action[n], &x, &y)
			}
		}
		fit.solveSlopes()
	}
}

// backpropagateStep propagates the adjoint back through step t, and returns the sum of s².
func (w *pathwiseWorker) backpropagateStep(t int, barrier float64, gradient []float64) (sumSquares float64) {
	for k, length := range w.length {
		n := t*w.batchSize + k
		s := 0.0
		if t < length {
			var p vector
			w.adjoint[w.timeAxis][k] = w.cumulativeDiscount[n] // adjoint of Y
			for i, adjoint := range w.adjoint {
				p[i] = adjoint[k]
				s += p[i] * (w.increments[i][n] - w.baselines[i][n])
			}
			slope := w.regressions[k/bundleSize].getSlope(w.action[n])
			for j, adjoint := range w.adjoint[:w.timeAxis] {
				for i := range w.adjoint {
					adjoint[k] += p[i] * slope[i][j] / w.spec.States[j].Range.Width()
				}
			}
		}
		w.weightScore(n, s, barrier)
		sumSquares += s * s
	}
	w.passes[t].Backward(w.getView(w.scores, t*w.batchSize, (t+1)*w.batchSize), gradient, w.dx)
	for i, adjoint := range w.adjoint[:w.timeAxis] {
		for k, dx := range w.dx[i] {
			adjoint[k] += dx
		}
	}
	return sumSquares
}
