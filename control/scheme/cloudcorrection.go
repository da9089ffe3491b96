package scheme

import (
	"context"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// cloudHessianSpan is the span of a cloud's second differences, in its spacings. With a shorter one, the
// irregular errors of the values would feed back through the correction.
const cloudHessianSpan = 2

// cancelCloudDiffusion is cancelDiffusion for a smooth value on a cloud, which has no edges to take gradients along. With the
// previous value function's Hessian H at a row's start, the correction at y = Σⱼ λⱼ yⱼ is −½ Σⱼ λⱼ (yⱼ − y)′ H (yⱼ − y).
func (d *Discretization) cancelCloudDiffusion(ctx context.Context, previous *ValueFunction, workers int) error {
	g := d.grid
	values, err := previous.sampleOnGrid(ctx, g, workers)
	if err != nil {
		return err
	}
	width, positions := g.GroupWidth(), sim.NewBatch(g.Model.Dim(), len(values))
	g.Space.Positions(0, positions)
	return g.visitVertices(ctx, workers, func(w *workspace, from, to int) error {
		if w.cloudDifferentiator == nil {
			w.cloudDifferentiator = new(newDifferentiator(g.Model.Dim(), g.batchSize))
		}
		previous.Space.ComputeInverseSpacing(w.positions, w.cloudDifferentiator.localInverseSpacing, nil)
		hessians := w.cloudDifferentiator.computeHessian(previous, w.positions, cloudHessianSpan)
		var spread meshes.Spread
		var buffer [meshes.MaxPairs]float64
		for k := range to - from {
			rows, hessian := d.Rows(from+k, from+k+1), hessians.Point(k, buffer[:0])
			for first := 0; first < len(rows.Next); first += width {
				vertices, weights := rows.Next[first:][:width], rows.Weight[first:][:width]
				if spread.Measure(values, vertices, weights) {
					spread.ShiftMean(weights, float32(-computeScatterProduct(g.Model, positions, vertices, weights, hessian)/2))
				}
			}
		}
		return nil
	})
}

// computeScatterProduct returns Σⱼ λⱼ (yⱼ − y)′ H (yⱼ − y), given weights in proportion to λⱼ and the lower triangle of H.
func computeScatterProduct(m *sim.Model, positions sim.Batch, vertices []int32, weights []float32, hessian []float64) (product float64) {
	var offsets [sim.MaxStates][sim.MaxStates + 1]float64
	var weightSum float64
	for _, weight := range weights {
		weightSum += float64(weight)
	}
	entry := 0
	for i, column := range positions {
		mean := 0.0
		for j, vertex := range vertices {
			offsets[i][j] = m.States[i].Difference(column[vertices[0]], column[vertex])
			mean += float64(weights[j]) * offsets[i][j] / weightSum
		}
		for j := range vertices {
			offsets[i][j] -= mean
		}
		for other := range i + 1 {
			sum := 0.0
			for j, weight := range weights {
				sum += float64(weight) * offsets[i][j] * offsets[other][j]
			}
			if other < i {
				sum *= 2
			}
			product += hessian[entry] * sum
			entry++
		}
	}
	return product / weightSum
}
