package policy

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// Estimates holds three estimates of the gradient of the return in α, all from the same eight trajectories.
type Estimates struct {
	// Pathwise is (48) with the regression (49).
	Pathwise []float64
	// Likelihood weights each action's score by the subsequent return. The next field subtracts a baseline: the mean
	// of that return over the other trajectories.
	Likelihood, Centered []float64
}

// NewEstimator returns a function that simulates new trajectories from start to the horizon of env, in stepCount equal
// steps, at each call. The function is not safe for concurrent use. seed and path select the random streams, and path
// must be even.
func (s *Softmax) NewEstimator(env sim.Environment, stepCount int, seed, path uint64) func(ctx context.Context, alpha, start []float64) (Estimates, error) {
	worker := newPathwiseWorker(newTape(env, s, bundleSize, stepCount, seed, path))
	scores := sim.NewBatch(len(s.phi), bundleSize*stepCount)
	return func(ctx context.Context, alpha, start []float64) (Estimates, error) {
		if !s.spec.HasFiniteHorizon() {
			return Estimates{}, errors.New(reasonNoHorizon)
		}
		sums := sim.NewBatch(3, len(alpha))
		worker.statistics = statistics{}
		worker.startBundle(0, start)
		if err := worker.simulateToHorizon(ctx, alpha, stepCount); err != nil {
			return Estimates{}, err
		}
		if worker.earlyExitCount > 0 {
			return Estimates{}, errors.New(reasonEarlyExit)
		}
		scores.CopyFrom(worker.scores)
		if err := worker.accumulateGradient(ctx, 0, sums[0]); err != nil {
			return Estimates{}, err
		}
		returnsToGo := worker.terminalReward
		weights := sim.NewBatch(len(scores), bundleSize)
		for t := stepCount - 1; t >= 0; t-- {
			for k := range returnsToGo {
				returnsToGo[k] += worker.cumulativeDiscount[t*bundleSize+k] * worker.reward[t*bundleSize+k]
			}
			total := floats.Sum(returnsToGo)
			for useBaseline, sum := range sums[1:] {
				for j, w := range weights {
					for k, returnToGo := range returnsToGo {
						w[k] = scores[j][t*bundleSize+k] * (returnToGo - float64(useBaseline)*(total-returnToGo)/(bundleSize-1))
					}
				}
				worker.passes[t].Backward(weights, sum, nil)
			}
		}
		for _, sum := range sums {
			floats.Scale(1.0/bundleSize, sum)
		}
		return Estimates{sums[0], sums[1], sums[2]}, nil
	}
}
