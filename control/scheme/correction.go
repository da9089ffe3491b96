package scheme

import (
	"context"
	"math"

	"bellmesh/internal/par"
	"bellmesh/meshes"
)

// IsSecondOrder reports whether the rows correct their interpolation by the previous value function, and benefit from oriented simplices.
func (g *Grid) IsSecondOrder() bool { return g.layout.isCorrectable && g.Mesh != nil }

// Reconstruct estimates the gradients at the feasible vertices of a tree.
func (v *ValueFunction) Reconstruct(ctx context.Context, workers int) (*meshes.Reconstruction, error) {
	values := v.maskInfeasible()
	v.maskUnused(values)
	return v.Mesh.Reconstruct(ctx, values, v.thinWallCells, workers)
}

// maskInfeasible returns the values with NaN at the infeasible vertices.
func (v *ValueFunction) maskInfeasible() []float32 {
	values := make([]float32, len(v.Values))
	for vertex, value := range v.Values {
		values[vertex] = value
		if !v.IsFeasible(int32(vertex)) {
			values[vertex] = float32(math.NaN())
		}
	}
	return values
}

// sampleOnGrid returns the values at the vertices of a grid, with NaN wherever an infeasible vertex has weight.
// There the interpolant is of first order, and its differences say nothing about the gradient.
func (v *ValueFunction) sampleOnGrid(ctx context.Context, g *Grid, workers int) ([]float32, error) {
	if g.Space == v.Space {
		return v.maskInfeasible(), nil
	}
	values := make([]float32, g.Space.VertexCount())
	return values, g.visitVertices(ctx, workers, func(w *workspace, from, to int) error {
		interpolated := make([]float64, to-from)
		v.InterpolateBounded(w.positions, interpolated)
		isMixed := w.findInfeasibleStencils(v, w.positions)
		for k, value := range interpolated {
			values[from+k] = float32(value)
			if isMixed[k] {
				values[from+k] = float32(math.NaN())
			}
		}
		return nil
	})
}

// correctInterpolation improves the assembled rows with what the previous value function, which may be nil, tells of their stencils.
func (d *Discretization) correctInterpolation(ctx context.Context, previous *ValueFunction, workers int) error {
	if previous != nil && d.grid.Mesh == nil && d.grid.IsSmooth() {
		return d.cancelCloudDiffusion(ctx, previous, workers)
	}
	if previous == nil || !d.grid.IsSecondOrder() {
		return nil
	}
	values, err := previous.sampleOnGrid(ctx, d.grid, workers)
	if err == nil && d.grid.IsSmooth() {
		err = previous.correctSamples(ctx, d.grid, values, workers)
	}
	if err != nil {
		return err
	}
	d.grid.maskUnused(values)
	if !d.grid.Model.IsPiecewiseLinear {
		if err := d.cancelDiffusion(ctx, values, workers); err != nil {
			return err
		}
	}
	d.linkGhostVertices(values)
	return nil
}

// cancelDiffusion removes from each row the numerical diffusion that it has under the previous values.
//
// Linear interpolation misses a correction c of the order h², which adds up over the 1/h rows of a run. Added to
// the reward, c could give a cycle a profit that accumulates. So it reweights the stencil instead, by
// [meshes.Spread.ShiftMean]. The rows remain an MDP with the same rewards, discounts and successors.
func (d *Discretization) cancelDiffusion(ctx context.Context, values []float32, workers int) error {
	g := d.grid
	reconstruction, err := g.Mesh.Reconstruct(ctx, values, g.thinWallCells, workers)
	if err != nil {
		return err
	}
	correct := reconstruction.CorrectStencils
	if width := g.GroupWidth(); g.IsSmooth() {
		correct = func(_ int32, vertices []int32, weights []float32) {
			for first := 0; first < len(vertices); first += width {
				reweightSmoothStencil(reconstruction, values, vertices[first:][:width], weights[first:][:width])
			}
		}
	}
	return par.For(ctx, workers, len(d.Blocks), func(_, block int) {
		for vertex, end := d.BlockRange(block); vertex < end; vertex++ {
			rows := d.Rows(vertex, vertex+1)
			correct(int32(vertex), rows.Next, rows.Weight)
		}
	})
}
