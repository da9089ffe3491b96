package control

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// ReturnLoss compares the runs of two policies from the same starts, with the same noise and against the same opponent.
type ReturnLoss struct {
	RunCount int // of each policy
	// FailedCounts has the number of runs that were infeasible, or timed out where only runs that end count: the solution's, then the other's.
	FailedCounts [2]int
	// MeanReturns are in the same order and in the problem's own sense, over the starts from which neither failed.
	MeanReturns [2]float64
	// Loss is by how much the second of those is worse, and StandardError is that of the starts' sample.
	Loss, StandardError float64
}

// MeasureReturnLoss simulates the policies of s and of another solution of its model from the usual starts, without search.
func (s *Solution) MeasureReturnLoss(ctx context.Context, other *Solution, workers int) (*ReturnLoss, error) {
	m, starts := s.Model, s.sampleFeasibleStarts(maxGapStarts)
	loss := &ReturnLoss{RunCount: len(starts)}
	var returns [2][]float64
	for side, solution := range [2]*Solution{s, other} {
		runs, err := s.SimulateAll(ctx, starts, RunOptions{Law: solution.NewRunPolicy(), Evaluation: EvaluateMesh, EndpointsOnly: true, Workers: workers})
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			result := run.Return
			if !vec.IsFinite(result) || run.Outcome == sim.Timeout && m.MustTerminate() && m.Reachability == nil {
				loss.FailedCounts[side]++
				result = math.NaN()
			}
			returns[side] = append(returns[side], result)
		}
	}
	var differences []float64
	var sums [2]float64
	for k, first := range returns[0] {
		if second := returns[1][k]; !math.IsNaN(first - second) {
			differences = append(differences, m.Sense.Sign()*(first-second))
			sums[0], sums[1] = sums[0]+first, sums[1]+second
		}
	}
	count := float64(len(differences))
	loss.MeanReturns = [2]float64{sums[0] / count, sums[1] / count}
	loss.Loss, loss.StandardError = stat.Mean(differences, nil)+0, stat.StdErr(stat.StdDev(differences, nil), count)
	return loss, nil
}
