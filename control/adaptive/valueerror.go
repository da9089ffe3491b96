package adaptive

import (
	"context"
	"math"
	"sync"

	"bellmesh/control"
	"bellmesh/control/scheme"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// attachErrorEstimate adds the value's estimated error to a solution, unless it is that of a cloud with noise.
// Bellman defects miss the error of the time step under noise, and finite differences have none between vertices.
// In a game, optimal paths follow kinks of the value, where the defects' sum does not fall with the cells' size.
func attachErrorEstimate(s *control.Solution, v *scheme.ValueFunction, workers int) {
	if s.PaysCostlyExit == nil {
		s.MinVariation = computeMinVariation(v)
	}
	if v.Model.Noise == nil && !v.Model.HasOpponent() && methods[s.Method].hasRowsBetweenVertices {
		getEstimator := sync.OnceValue(v.NewErrorEstimator)
		s.LoadValueError = func(context.Context) (sim.Field, error) { return getEstimator().EstimateErrors, nil }
		s.EstimateErrorUpTo = func(x sim.Batch, limits, out []float64) { getEstimator().EstimateErrorsUpTo(x, limits, out) }
	} else if v.Mesh != nil {
		s.LoadValueError = par.Memoize(func(ctx context.Context) (sim.Field, error) { return newRichardsonEstimate(ctx, s, v, workers) })
	}
}

// computeMinVariation returns a few hundred times the error that rounding leaves in a constant value:
// in its 64-bit offset, and in its 32-bit remainder at the first start.
func computeMinVariation(v *scheme.ValueFunction) float64 {
	start := sim.BatchOf(v.Model.Starts[0])
	var remainder, offset [1]float64
	v.Interpolate(start, remainder[:])
	v.Offset.AddTo(v.Model, start, offset[:])
	if math.IsInf(remainder[0], 0) {
		remainder[0] = 0
	}
	return 1e-2*math.Abs(remainder[0]) + 1e-8*math.Abs(offset[0])
}
