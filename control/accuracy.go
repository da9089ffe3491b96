package control

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

// DefaultTolerance is the relative error up to which a solution is accurate, unless [Options.Tolerance] is set.
const DefaultTolerance = 0.01

// Accuracy is what is known of a solution's error at the usual starts. Its figures are fractions of the value's
// variation there, so an offset in the payoff hides nothing. Its JSON keys are part of the .hjb format.
type Accuracy struct {
	Tolerance float64 `json:"tolerance"`
	// ValueError is the mean estimated error of the value. It is nil if the method cannot estimate it, if no usual start
	// is feasible, or if the value is constant although the problem has a goal.
	ValueError *float64 `json:"value_error"`
	// UncertainFraction, set for reachability, is the fraction of the usual starts whose verdict is [Uncertain].
	UncertainFraction *float64 `json:"uncertain_fraction,omitempty"`
	// RunGap is set for the methods without a kd-tree discretization of the model: clouds, learners and fits.
	// It is also set for a game with an objective.
	RunGap *RunGap `json:"run_gap,omitempty"`
	// EdgeEffects has an entry for each clamped edge that was found to change the value. It is nil until they have been measured.
	EdgeEffects []EdgeEffect `json:"edge_effects"`
}

// IsAccurate reports whether the values have converged and their error is known to be within the tolerance.
// A small gap between a value and its own runs does not show that, since both can be far from optimal.
func (s Status) IsAccurate() bool {
	a := s.Accuracy
	return s.Converged && a != nil && a.ValueError != nil && a.GetLargestError() <= a.Tolerance
}

// GetLargestError returns the larger of the value's error and its gap to the runs, or 0 if neither is known.
func (a *Accuracy) GetLargestError() (largest float64) {
	if a.ValueError != nil {
		largest = *a.ValueError
	}
	if a.RunGap != nil {
		largest = max(largest, a.RunGap.Gap)
	}
	return largest
}

// MeasureAccuracy estimates the value's error, and its gap to runs where that applies, at a few percent of the cost
// of a solve. It leaves EdgeEffects nil. A tolerance of 0 is [DefaultTolerance]. The result does not depend on workers.
func (s *Solution) MeasureAccuracy(ctx context.Context, tolerance float64, workers int) (*Accuracy, error) {
	a := &Accuracy{Tolerance: cmp.Or(tolerance, DefaultTolerance)}
	starts := s.sampleFeasibleStarts(maxErrorStarts)
	if len(starts) == 0 {
		return a, nil
	}
	variation, err := s.measureVariation(ctx, starts)
	// A mesh that misses a goal altogether has a constant value, and nothing on it shows the error.
	mayMissGoal := variation <= s.MinVariation && slices.ContainsFunc(s.Model.Regions, func(r sim.Region) bool { return r.Outcome == sim.Goal })
	if err == nil && s.LoadValueError != nil && !mayMissGoal {
		a.ValueError, err = s.estimateMeanError(ctx, starts, variation, tolerance, workers)
	}
	if err == nil && s.Model.Reachability != nil {
		a.UncertainFraction, err = s.measureUncertainFraction(ctx)
	}
	// A game's runs follow kinks of the value, where the error falls too slowly for a coarser solve to show it.
	isGame := s.Model.HasOpponent() && s.Model.Reachability == nil
	if err == nil && (s.LoadValueError == nil || s.Cloud != nil || isGame) {
		a.RunGap, err = s.measureRunGap(ctx, starts, variation, workers)
	}
	if err != nil {
		return nil, err
	}
	return a, nil
}

// The mean error is over minErrorStarts to maxErrorStarts starts. To keep its cost a few percent of a solve's, they are
// one per verticesPerErrorStart vertices at first, up to maxFirstErrorStarts, and later at most 8 times that rate. A requested tolerance
// ends a solve by that mean, so it gets at least minToleranceStarts, and no such bound.
const (
	minErrorStarts, maxErrorStarts = 16, 512
	minToleranceStarts             = 64
	maxFirstErrorStarts            = 128
	verticesPerErrorStart          = 2000
)

// estimateMeanError returns the mean relative error at the first few starts. It doubles their number while
// the mean is within two standard errors of the tolerance, for which 0 is the default.
func (s *Solution) estimateMeanError(ctx context.Context, starts [][]float64, variation, tolerance float64, workers int) (*float64, error) {
	estimateErrors, err := s.LoadValueError(ctx)
	if err != nil {
		return nil, err
	}
	count := min(max(minErrorStarts, s.Status.Vertices/verticesPerErrorStart), maxFirstErrorStarts)
	switch {
	case s.EstimateErrorUpTo == nil: // the estimate is an interpolation
		count = len(starts)
	case tolerance > 0:
		count = max(count, minToleranceStarts)
	default:
		starts = starts[:min(len(starts), max(count, 8*s.Status.Vertices/verticesPerErrorStart))]
	}
	var relativeErrors []float64
	for ; ; count *= 2 {
		x := sim.BatchOf(starts[len(relativeErrors):min(count, len(starts))]...)
		errors := make([]float64, x.Len())
		err := par.ForChunks(ctx, workers, len(errors), queryBatchSize/2, func(_, from, to int) error {
			estimateErrors(x.View(from, to, nil), errors[from:to])
			return nil
		})
		if err != nil {
			return nil, err
		}
		for _, e := range errors {
			relativeErrors = append(relativeErrors, ComputeRelativeError(e, variation))
		}
		mean, deviation := stat.PopMeanStdDev(relativeErrors, nil)
		if count >= len(starts) || math.Abs(mean-cmp.Or(tolerance, DefaultTolerance)) > 2*stat.StdErr(deviation, float64(count)) {
			return &mean, nil
		}
	}
}

// ComputeRelativeError returns |difference| as a fraction of a variation. It is at most 1, also for NaN,
// so that one start beside a singularity does not decide a mean.
func ComputeRelativeError(difference, variation float64) float64 {
	switch magnitude := math.Abs(difference); {
	case magnitude == 0:
		return 0
	case magnitude < variation:
		return magnitude / variation
	}
	return 1
}

// FormatPercent prints a fraction as a percentage with two significant digits.
func FormatPercent(fraction float64) string { return formatPercent(fraction, 2) }

func formatPercent(fraction float64, digitCount int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*fraction, 'g', digitCount, 64), 64)
	if rounded != 0 && rounded < 1e-4 {
		return "under 0.0001%"
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}
