package study

import (
	"context"
	"slices"
	"sync/atomic"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// simulateGreedyReturns returns the return of the [control.Greedy] run from each start, and the timeout count.
// It integrates the runs in batches, which is several times as fast as [control.Solution.Simulate] on each.
func simulateGreedyReturns(ctx context.Context, s *control.Solution, starts sim.Batch) ([]float64, int, error) {
	var timeouts atomic.Int64
	m := s.Model
	returns := make([]float64, starts.Len())
	err := par.ForChunks(ctx, 0, len(returns), 256, func(_, from, to int) error {
		n := to - from
		trajectories := m.NewTrajectoryBatch(n)
		integrator := m.NewIntegrator(n, sim.HighPrecision)
		periods := slices.Repeat([]float64{m.Period}, n)
		startIndices := make([]int, n) // by trajectory
		active := make([]int32, 0, n)
		for k := range startIndices {
			startIndices[k] = from + k
			trajectories.X.Set(k, starts.Point(from+k, nil))
			trajectories.U.Set(k, m.Actions[0])
		}
		trajectories.Restart()
		if err := integrator.DetectInitialTermination(trajectories); err != nil {
			return err
		}
		for remaining := m.MaxPeriods(); ctx.Err() == nil; remaining-- {
			active = active[:0]
			for k, status := range trajectories.Status {
				returns[startIndices[k]] = m.Sense.Sign() * trajectories.Return[k]
				if status == sim.Active {
					startIndices[len(active)] = startIndices[k]
					active = append(active, int32(k))
				}
			}
			if remaining == 0 || len(active) == 0 {
				timeouts.Add(int64(len(active)))
				break
			}
			trajectories.Gather(trajectories, active)
			if err := s.Policy(trajectories.X, trajectories.U); err != nil {
				return err
			}
			if err := integrator.Advance(trajectories, periods[:len(active)]); err != nil {
				return err
			}
		}
		return nil
	})
	return returns, int(timeouts.Load()), err
}

// scaleControlRate returns a copy of s whose control period is divided by factor,
// which brings its runs closer to the optimum in continuous time.
func scaleControlRate(s *control.Solution, factor float64) *control.Solution {
	model := *s.Model
	scaled := *s
	model.Period /= factor
	scaled.Model = &model
	return &scaled
}

// simulateSearchReturns returns the return of the [control.Search] run from each start.
// These returns are realized, so unlike a value function they are never better than the optimum.
func simulateSearchReturns(ctx context.Context, s *control.Solution, starts sim.Batch) ([]float64, error) {
	returns := make([]float64, starts.Len())
	return returns, par.TryFor(ctx, 0, len(returns), func(_, k int) error {
		run, err := s.Simulate(ctx, starts.Point(k, nil), control.RunOptions{Controller: control.Search, Evaluation: control.EvaluateMesh})
		if err == nil {
			returns[k] = run.Return
		}
		return err
	})
}
