package scheme

import (
	"context"
	"math"

	"bellmesh/meshes"
)

// This file holds what [SemiLagrangian] does differently for a value that noise makes smooth.

// IsSmooth reports whether the scheme relies on a smooth value.
func (d *Discretizer) IsSmooth() bool { return d.layout.isSmooth }

// A smooth value's Courant number is the scheme's times smoothStepFactor·√Pe, with that ratio within these bounds. In shorter steps the
// correction would have to cancel more than the second differences of 32-bit values can measure.
const smoothStepFactor, minStepRatio, maxStepRatio = 0.6, 0.12, 2

// minCloudStepRatio replaces minStepRatio on a cloud, whose gaps can leave an extremum that no reweighting reaches.
const minCloudStepRatio = 0.4

// computeSmoothDurations is the [stepRule] of a smooth value's rows.
//
// Holding a control against the noise, and replacing the noise by a few branches, are errors of first order in the step τ, while
// the corrected interpolation is nearly exact. The cell's Péclet number Pe is the time in which the noise spreads over it,
// divided by the time to cross it. So τ shrinks like h^1.5 at most, and h²/τ still vanishes.
func (a *characteristicAssembler) computeSmoothDurations(g *Grid, durations []float64) {
	minRatio := minStepRatio
	if g.Mesh == nil {
		minRatio = minCloudStepRatio
	}
	courantNumber := a.Scheme.(SemiLagrangian).CourantNumbers[0]
	varianceRates := a.varianceRates[:len(durations)]
	a.propagator.ComputeVarianceRates(a.inverseSpacing, varianceRates)
	for k, squaredSpeed := range durations {
		speed, ratio := math.Sqrt(squaredSpeed), float64(maxStepRatio)
		if varianceRates[k] > 0 {
			ratio = min(max(smoothStepFactor*math.Sqrt(speed/varianceRates[k]), minRatio), maxStepRatio)
		}
		durations[k] = ratio * courantNumber / speed
	}
}

// reweightSmoothStencil is [meshes.Reconstruction.CorrectStencils] for one stencil, without limiters. They err low at every
// extremum along an axis, and short steps would add that up.
func reweightSmoothStencil(r *meshes.Reconstruction, values []float32, vertices []int32, weights []float32) {
	var spread meshes.Spread
	if spread.Measure(values, vertices, weights) {
		spread.ShiftMean(weights, r.ComputeCentralCorrection(vertices, weights, spread.WeightSum))
	}
}

// correctSamples makes the function's interpolated values at the vertices of another grid exact for quadratics.
// Otherwise their second differences would alternate between 0 and twice the curvature.
func (v *ValueFunction) correctSamples(ctx context.Context, g *Grid, values []float32, workers int) error {
	if v.Mesh == nil || v.Space == g.Space {
		return nil
	}
	reconstruction, err := v.Reconstruct(ctx, workers)
	if err != nil {
		return err
	}
	return g.visitVertices(ctx, workers, func(w *workspace, from, to int) error {
		w.computeStencils(v.Grid, w.positions)
		for k := range to - from {
			vertices, weights := w.stencils.Entries(k)
			values[from+k] += reconstruction.ComputeCentralCorrection(vertices, weights, 1)
		}
		return nil
	})
}
