package control

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// RunGap compares a value with the returns of its policy's runs from the usual starts.
type RunGap struct {
	// Gap is the mean of |value − return| over the starts, as a fraction of the variation. A failed run counts as 1.
	// With noise the return is a start's mean, and Gap is the part of the difference that sampling does not explain.
	Gap float64 `json:"gap"`
	// StandardError is that of the mean difference, in the same unit; 0 without noise.
	StandardError float64 `json:"standard_error"`
	// MeanValue and MeanReturn are over the runs that did not fail, in the problem's own sense.
	MeanValue  float64 `json:"mean_value"`
	MeanReturn float64 `json:"mean_return"`
	RunCount   int     `json:"runs"`
	// FailedCount is the number of runs that were infeasible, met a formula that fails, or timed out without a discount.
	FailedCount int `json:"failed_runs"`
}

const (
	// The runs make about gapDecisionCount decisions if all time out, within the bounds on their number.
	gapDecisionCount           = 200_000
	minGapStarts, maxGapStarts = 16, 64
	minGapPaths, maxGapPaths   = 4, 16 // per start, with noise
	// A discounted run is cut off at the discount factor minGapDiscount, or after maxGapPeriods.
	minGapDiscount, maxGapPeriods = 0.01, 10_000
)

// measureRunGap simulates the policy from the first few starts.
func (s *Solution) measureRunGap(ctx context.Context, starts [][]float64, variation float64, workers int) (*RunGap, error) {
	m := *s.Model
	if m.Discount > 0 && !m.HasFiniteHorizon() {
		m.Limit = min(m.Limit, -math.Log(minGapDiscount)/m.Discount, maxGapPeriods*m.Period)
	}
	runCount := gapDecisionCount / m.MaxPeriods()
	pathCount := 1
	if m.IsStochastic() {
		pathCount = min(max(runCount/minGapStarts, minGapPaths), maxGapPaths)
	}
	starts = starts[:min(len(starts), max(runCount/pathCount, minGapStarts), maxGapStarts)]
	rollouts := make([]sim.Rollout, len(starts)*pathCount)
	for k := range rollouts {
		rollouts[k] = sim.Rollout{Start: starts[k/pathCount], Path: uint64(k), EndpointsOnly: true}
	}
	returns := make([]float64, len(rollouts))
	err := par.ForChunks(ctx, workers, len(rollouts), queryBatchSize/2, func(_, from, to int) error {
		s.computeReturns(ctx, &m, rollouts[from:to], returns[from:to])
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	return summarizeReturns(evaluateField(s.Value, starts), returns, variation), nil
}

// computeReturns writes the return of each rollout, or NaN if it fails. For a run that times out at the discount factor γ,
// the difference to the value so far is extrapolated by 1/(1 − γ), which is exact if the run has become stationary.
func (s *Solution) computeReturns(ctx context.Context, m *sim.Model, rollouts []sim.Rollout, returns []float64) {
	runs, err := s.simulateOptimalPlay(ctx, m, rollouts)
	for k := range rollouts {
		switch {
		case err != nil && len(rollouts) > 1: // one run's failure must not affect the others
			s.computeReturns(ctx, m, rollouts[k:k+1], returns[k:])
		case err != nil:
			returns[k] = math.NaN()
		case runs[k].Outcome != sim.Timeout:
			returns[k] = runs[k].Return
		case m.Discount == 0 && !m.HasFiniteHorizon():
			returns[k] = math.NaN()
		default:
			run := runs[k]
			value := s.Value.At(run.States[0])
			discount := math.Exp(-m.Discount * run.Duration())
			difference := run.Return + discount*s.Value.At(run.States[len(run.States)-1]) - value
			if !m.HasFiniteHorizon() {
				difference /= 1 - discount
			}
			returns[k] = value + difference
		}
	}
}

// summarizeReturns compares each start's value with its consecutive entries of returns, which are not finite for failed runs.
func summarizeReturns(values, returns []float64, variation float64) *RunGap {
	g := &RunGap{RunCount: len(returns)}
	pathCount := len(returns) / len(values)
	var meanReturns, differences, variances []float64 // per start that has a run without failure
	for k, value := range values {
		var finite []float64
		for _, r := range returns[k*pathCount:][:pathCount] {
			if vec.IsFinite(r) {
				finite = append(finite, r)
				g.MeanValue += value
				g.MeanReturn += r
			}
		}
		g.FailedCount += pathCount - len(finite)
		if len(finite) == 0 {
			continue
		}
		mean, variance := stat.PopMeanVariance(finite, nil)
		meanReturns = append(meanReturns, mean)
		differences = append(differences, mean-value)
		variances = append(variances, variance/float64(max(len(finite)-1, 1)))
	}
	g.Gap = float64(g.FailedCount) / float64(g.RunCount)
	if g.FailedCount == g.RunCount {
		return g
	}
	g.MeanValue /= float64(g.RunCount - g.FailedCount)
	g.MeanReturn /= float64(g.RunCount - g.FailedCount)
	variation = max(variation, ComputeCentralRange(meanReturns)) // a value that has learned nothing is flat
	standardError := math.Sqrt(stat.Mean(variances, nil) / float64(len(variances)))
	g.StandardError = ComputeRelativeError(standardError, variation)
	// A start's difference counts by what exceeds two of its standard errors. One that all share shows sooner in their mean.
	individual := 0.0
	for k, difference := range differences {
		individual += ComputeRelativeError(max(math.Abs(difference)-2*math.Sqrt(variances[k]), 0), variation) / float64(len(differences))
	}
	shared := ComputeRelativeError(max(math.Abs(stat.Mean(differences, nil))-standardError, 0), variation)
	g.Gap += (1 - g.Gap) * max(individual, shared)
	return g
}
