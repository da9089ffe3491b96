package scheme

import (
	"context"
	"slices"

	"bellmesh/control/margin"
	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// solveMargins returns W at each vertex of the assembled MDP.
func (d *Discretization) solveMargins(ctx context.Context, previous *viabilityKernel, regions []int32, workers int) ([]float32, error) {
	e, err := d.poseMarginEquation(ctx, regions, workers)
	if err != nil {
		return nil, err
	}
	if e == nil {
		return slices.Repeat([]float32{d.grid.getGreatestMargin()}, d.StateCount), nil
	}
	estimate, err := previous.estimateMargins(ctx, d.grid, workers)
	if err != nil {
		return nil, err
	}
	if estimate != nil && len(e.Blocks) > len(d.Blocks) { // a vertex is two states
		estimate = slices.Concat(estimate, make([]float32, len(d.Blocks)*mdp.BlockSize-len(estimate)), estimate)
	}
	if d.hasPlateau && estimate != nil {
		return d.solveSigns(ctx, e, estimate, workers)
	}
	margins, err := d.solveEquation(ctx, e, estimate, workers)
	if err != nil || !sim.HasForcingConstraint(d.grid.getConstraints()) {
		return margins, err
	}
	// A plateau is near 0 or has sunk below it. Only the signs can tell whether it makes feasible vertices negative.
	isSuspect := margin.CountFeasible(margins) < len(margins)/4 || d.grid.isMostlyNearZero(margins)
	if estimate != nil && (previous.space == d.grid.Space || !isSuspect) {
		return margins, nil
	}
	signs, err := d.solveSigns(ctx, e, nil, workers)
	d.hasPlateau = err == nil && e.HasPlateau(margins, signs)
	if d.hasPlateau {
		return signs, err
	}
	return margins, err
}

// solveSigns solves the equation with the signs of its rows' margins alone; see [margin.Block.KeepSigns].
func (d *Discretization) solveSigns(ctx context.Context, e *margin.Equation, estimate []float32, workers int) ([]float32, error) {
	for _, b := range d.marginBlocks {
		b.KeepSigns(e.Limit)
	}
	return d.solveEquation(ctx, e, estimate, workers)
}

// solveEquation returns the margins of the vertices. Their accuracy matters only near 0.
func (d *Discretization) solveEquation(ctx context.Context, e *margin.Equation, estimate []float32, workers int) ([]float32, error) {
	margins, err := e.Solve(ctx, estimate, margin.Options{Tolerance: 1e-4, RelativeTolerance: 3e-3, Workers: workers})
	return slices.Clone(margins[:d.StateCount]), err
}

// estimateMargins interpolates W at the vertices of the next grid, or returns nil if its solve must start from above. A cycle keeps
// its initial margin, so that is until a mesh is fine enough to have found the feasible cycles.
func (f *viabilityKernel) estimateMargins(ctx context.Context, g *Grid, workers int) ([]float32, error) {
	minVertexCount := 250 << (2 * g.Model.Dim())
	if f.space != g.Space && (len(f.margins) < minVertexCount || slices.Max(f.margins) < g.getGreatestMargin()/2) {
		return nil, nil
	}
	estimate := make([]float32, g.Space.VertexCount())
	return estimate, g.visitVertices(ctx, workers, func(w *workspace, from, to int) error {
		f.space.ComputeStencils(w.positions, w.stencils.Next, w.stencils.Weight, nil)
		for k := range to - from {
			vertices, weights := w.stencils.Entries(k)
			stencil := measureStencil(f.margins, vertices, weights, true)
			estimate[from+k] = stencil.mean
			if g.Model.Noise != nil { // the opponent would spread any underestimate
				estimate[from+k] = stencil.greatest
			}
		}
		return nil
	})
}

// isMostlyNearZero reports whether over half of the feasible set's volume has a small fraction of the greatest margin.
func (g *Grid) isMostlyNearZero(margins []float32) bool {
	const sampleCount, minFeasibleCount, fraction = 1024, 32, 0.25
	samples := make([]float64, sampleCount)
	g.Space.Interpolate(margins, sim.SampleKronecker(g.Model.Box(), sampleCount), samples)
	samples = slices.DeleteFunc(samples, func(w float64) bool { return w < 0 })
	slices.Sort(samples)
	return len(samples) >= minFeasibleCount && samples[len(samples)/2] < fraction*float64(g.getGreatestMargin())
}
