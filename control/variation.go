package control

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// sampleFeasibleStarts returns up to count states that have a finite value and lie in no region: low-discrepancy points of
// the usual box, or if none of those qualifies, the listed starts.
func (s *Solution) sampleFeasibleStarts(count int) [][]float64 {
	const maxBatchCount = 8
	var starts [][]float64
	for batch := 0; batch < maxBatchCount && len(starts) < count/2; batch++ {
		starts = append(starts, s.selectFeasible(s.Model.SampleUsualStates(batch*count, count).Points())...)
	}
	if len(starts) == 0 {
		return s.selectFeasible(s.Model.Starts)
	}
	if s.PaysCostlyExit != nil {
		ordinary := slices.DeleteFunc(slices.Clone(starts), func(x []float64) bool { return s.PaysCostlyExit(s.Value.At(x)) })
		if len(ordinary) > 0 {
			starts = ordinary
		}
	}
	return starts[:min(len(starts), count)]
}

// selectFeasible returns the states that have a finite value and lie in no region.
func (s *Solution) selectFeasible(states [][]float64) (feasible [][]float64) {
	for k, value := range evaluateField(s.Value, states) {
		if vec.IsFinite(value) && s.Model.FindRegion(states[k]) < 0 {
			feasible = append(feasible, states[k])
		}
	}
	return feasible
}

func evaluateField(field sim.Field, states [][]float64) []float64 {
	values := make([]float64, len(states))
	if len(states) > 0 {
		field(sim.BatchOf(states...), values)
	}
	return values
}

// ComputeCentralRange returns the width of the central 90% of the finite values, or 0 without any. The whole range
// would be set by a singularity, or by a large penalty that few starts pay.
func ComputeCentralRange(values []float64) float64 {
	sorted := slices.DeleteFunc(slices.Clone(values), vec.IsNonFinite)
	if len(sorted) == 0 {
		return 0
	}
	slices.Sort(sorted)
	return stat.Quantile(0.95, stat.Empirical, sorted, nil) - stat.Quantile(0.05, stat.Empirical, sorted, nil)
}

// measureVariation returns the scale of [Accuracy]'s figures: the value's central range over the starts. Where they span
// under a tenth of its range along their runs, as a single start does, it is that range. For a single start that runs
// do not leave, it is the range over the box. It is never below s.MinVariation.
func (s *Solution) measureVariation(ctx context.Context, starts [][]float64) (float64, error) {
	const minFraction, runCount = 0.1, 4
	m := s.Model
	if m.Reachability != nil { // only the sign of this value counts, so its scale is its distance from 0 if that is larger
		values := evaluateField(s.Value, starts)
		return max(ComputeCentralRange(values), math.Abs(stat.Mean(values, nil)), s.MinVariation), nil
	}
	// The value at later times differs by the running payoff's offset.
	measure := func(states [][]float64) float64 {
		for k := 0; k < len(states) && m.HasFiniteHorizon(); k++ {
			states[k][m.TimeAxis()] = starts[0][m.TimeAxis()]
		}
		values := evaluateField(s.Value, states)
		if s.PaysCostlyExit != nil {
			values = slices.DeleteFunc(values, s.PaysCostlyExit)
		}
		return ComputeCentralRange(values)
	}
	variation := ComputeCentralRange(evaluateField(s.Value, starts))
	boxVariation := measure(sim.SampleKronecker(m.Box(), 64).Points())
	if variation >= minFraction*boxVariation {
		return max(variation, s.MinVariation), nil
	}
	runs, err := s.simulateCoarsely(ctx, starts[:min(len(starts), runCount)])
	var visited [][]float64
	for _, run := range runs {
		visited = append(visited, run.States...)
	}
	if variation == 0 && !slices.ContainsFunc(visited, func(x []float64) bool { return !isNear(m, x, starts[0]) }) {
		variation = boxVariation
	} else if runVariation := measure(visited); variation < minFraction*runVariation {
		variation = runVariation
	}
	return max(variation, s.MinVariation), err
}

// isNear reports whether two states differ by under 1% of each range, time aside.
func isNear(m *sim.Model, x, y []float64) bool {
	for i := range m.States {
		if state := &m.States[i]; !state.IsTime() && math.Abs(state.Difference(x[i], y[i])) > 0.01*state.Range.Width() {
			return false
		}
	}
	return true
}

// simulateCoarsely returns runs of the policy with a few hundred decisions at most, which show where runs go.
// It returns none if a formula fails, which is for a query or a run to report.
func (s *Solution) simulateCoarsely(ctx context.Context, starts [][]float64) ([]*sim.Run, error) {
	const maxPeriodCount = 200
	coarse := *s.Model
	if !coarse.HasFiniteHorizon() && (coarse.Reachability == nil || coarse.Reachability.Horizon == 0) {
		coarse.Limit = min(4/coarse.Discount, 8*coarse.Scales.MaxCrossingTime)
	}
	coarse.Period = max(coarse.Period, coarse.Limit/maxPeriodCount)
	rollouts := make([]sim.Rollout, len(starts))
	for k, start := range starts {
		rollouts[k] = sim.Rollout{Start: start, Path: uint64(k)}
	}
	runs, _ := s.simulateOptimalPlay(ctx, &coarse, rollouts)
	return runs, ctx.Err()
}
