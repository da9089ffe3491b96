package adaptive

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/scheme"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// richardsonSafetyFactor allows for errors that fall more slowly than the cell size, as they do beside an exit.
const richardsonSafetyFactor = 2.5

// smoothOrder is the order assumed for a smooth value, whose errors are of orders from 1 to 2.
const smoothOrder = 1.3

// richardsonEstimate estimates a value's error from a solution whose cells are r times as wide. If the error is
// of the order p in the cell size, it is |V − V_coarse|/(rᵖ − 1), whichever part of the scheme causes it.
type richardsonEstimate struct {
	fine, coarse *control.Solution
	factor       float64 // richardsonSafetyFactor/(rᵖ − 1)
	solverError  float64 // what the tolerance of Newton's method leaves in the two solutions together
}

// newRichardsonEstimate solves the problem of s, whose value function is v, with about a quarter of its vertices or fewer.
// If no coarser mesh exists or can be solved, the estimate is +Inf.
func newRichardsonEstimate(ctx context.Context, s *control.Solution, v *scheme.ValueFunction, workers int) (sim.Field, error) {
	d := v.Model.Dim()
	order := 1.0
	if v.IsSmooth() {
		order = smoothOrder
	}
	mesh, err := coarsenUniformly(ctx, v.Model, v.Mesh, max(2, 4/d))
	if err != nil {
		return nil, err
	}
	coarse, err := solveOnMesh(ctx, v.Model, mesh, v, control.Options{Method: s.Method, Workers: workers})
	if err != nil || mesh.CellCount() >= v.Mesh.CellCount() {
		return func(_ sim.Batch, out []float64) { copy(out, slices.Repeat([]float64{math.Inf(1)}, len(out))) }, ctx.Err()
	}
	r := math.Pow(float64(v.Mesh.CellCount())/float64(mesh.CellCount()), 1/float64(d))
	e := &richardsonEstimate{s, coarse, richardsonSafetyFactor / (math.Pow(r, order) - 1), 20 * finalTolerance * max(v.ComputeLeastScale(), 0)}
	return e.estimateErrors, nil
}

// coarsenUniformly returns a mesh whose cells are widthRatio times as wide as another's.
func coarsenUniformly(ctx context.Context, model *sim.Model, mesh *meshes.Tree, widthRatio int) (*meshes.Tree, error) {
	roots := getRootCounts(mesh)
	for i, count := range roots {
		roots[i] = max((count+widthRatio-1)/widthRatio, min(count, 2))
	}
	return newSizeLimits(mesh, float64(widthRatio)).buildMesh(ctx, model, roots)
}

// estimateErrors is a [sim.Field]. The two values can cross where the error does not vanish, so a point's difference counts as
// at least the smaller of those at its two neighbors along an axis. They are a tenth of the usual range away, within 2 to 16 cells.
func (e *richardsonEstimate) estimateErrors(x sim.Batch, out []float64) {
	m, n := e.fine.Model, len(out)
	inverseSpacing, neighbors := sim.NewBatch(len(x), n), sim.NewBatch(len(x), n)
	e.coarse.Mesh.ComputeInverseSpacing(x, inverseSpacing, make([]int32, n))
	differences, lowerBounds := sim.NewBatch(2, n), make([]float64, n)
	for i := range x {
		state := &m.States[i]
		neighbors.CopyFrom(x)
		for side, direction := range [2]float64{-1, 1} {
			for k, coordinate := range x[i] {
				cellSize := 1 / inverseSpacing[i][k]
				neighbors[i][k] = state.Project(coordinate + direction*min(max(state.Usual.Width()/10, 2*cellSize), 16*cellSize))
			}
			e.computeDifferences(neighbors, differences[side])
		}
		for k := range lowerBounds {
			if smaller := min(differences[0][k], differences[1][k]); vec.IsFinite(smaller) {
				lowerBounds[k] = max(lowerBounds[k], smaller)
			}
		}
	}
	values := make([]float64, n)
	e.fine.Value(x, values)
	e.computeDifferences(x, out)
	for k, value := range values {
		if !math.IsInf(value, 0) {
			out[k] = e.factor*max(out[k], lowerBounds[k]) + e.solverError
		}
	}
	m.VisitRegionPayoffs(x, func(k int, _ float64) { out[k] = 0 })
}

// computeDifferences writes |V − V_coarse|, which is 0 where both are infinite.
func (e *richardsonEstimate) computeDifferences(x sim.Batch, out []float64) {
	coarse := make([]float64, len(out))
	e.fine.Value(x, out)
	e.coarse.Value(x, coarse)
	for k, value := range out {
		out[k] = 0
		if value != coarse[k] {
			out[k] = math.Abs(value - coarse[k])
		}
	}
}
