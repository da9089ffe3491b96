package hybrid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/margin"
	"bellmesh/sim"
)

// richardsonSafetyFactor allows for errors that fall more slowly than the cell size.
const richardsonSafetyFactor = 2

// estimateVertexErrors sets the errors from solutions whose cells are r times as wide. If the error is proportional to the
// cell size, it is |V − V_coarse|/(r − 1). Two can agree where the error does not vanish, so the largest of several counts, and
// at least half the mean over the usual starts. The local error of interpolation, the solver's and that of quadrature are added.
func (p *policyIteration) estimateVertexErrors(coarser []*ValueFunction) {
	v := p.ValueFunction
	n := len(v.values)
	// The errors of quadrature in successive steps have either sign.
	stepCount := min(1/v.Model.Discount, v.Model.Limit)
	v.errors = slices.Repeat([]float64{2*v.Residual + 1e-7*v.variation + p.quadratureError*math.Sqrt(1+stepCount)}, n)
	floats.Add(v.errors, p.changes)
	if p.oscillations != nil {
		floats.Add(v.errors, p.oscillations)
	}
	for vertex := 0; vertex < n && !math.IsInf(v.stoppingValue, -1); vertex++ { // the extra discount's contribution, over a run of ordinary length
		v.errors[vertex] += 2e-5 * math.Abs(v.values[vertex])
	}
	if v.Layers.Dim() == 0 {
		return
	}
	x := sim.NewBatch(v.Model.Dim(), n)
	v.Layers.Positions(0, x)
	differences := make([]float64, n) // the largest of the estimates from each coarser solution
	gainError := 0.0                  // as a payoff over a crossing of the box
	for _, coarse := range coarser {
		factor := richardsonSafetyFactor / max(v.computeResolution()/coarse.computeResolution()-1, 0.1)
		gainError = max(gainError, factor*math.Abs(v.gain-coarse.gain)*v.Model.Scales.MaxCrossingTime)
		coarse.visitStencils(x, func(s *stencils, j, vertex int) {
			if v.isFinite(vertex) {
				differences[vertex] = max(differences[vertex], factor*math.Abs(v.values[vertex]-s.interpolate(j, coarse.values)))
			}
		})
	}
	meanDifference := 0.0
	for vertex, difference := range differences {
		meanDifference += min(difference, v.variation/50) * p.usualWeights[vertex]
	}
	nearbyDifferences, linearErrors := make([]float64, n), make([]float64, n) // the largest in the cells around each vertex
	edgeErrors := make([]float32, v.Layers.Dim())
	v.visitCells(func(layer, cell, first int, corners []int32) {
		v.reconstructions[layer].EstimateEdgeErrors(cell, edgeErrors)
		largest := meanDifference / 2
		for _, corner := range corners {
			largest = max(largest, differences[first+int(corner)])
		}
		for _, corner := range corners {
			vertex := first + int(corner)
			nearbyDifferences[vertex] = max(nearbyDifferences[vertex], largest)
			linearErrors[vertex] = max(linearErrors[vertex], float64(slices.Max(edgeErrors)))
		}
	})
	// The differences miss the cells that both meshes share. What the correction leaves of the error of linear
	// interpolation there is judged by the mean difference, which includes the coarse mesh's part of it.
	remainingFraction := 0.25
	if meanLinearError := floats.Dot(linearErrors, p.usualWeights); meanLinearError > 0 {
		remainingFraction = min(max(meanDifference/meanLinearError, 0.01), remainingFraction)
	}
	floats.Add(v.errors, nearbyDifferences)
	floats.AddScaled(v.errors, remainingFraction, linearErrors)
	floats.AddConst(gainError, v.errors)
}

// chargeErrorFraction is the relative error of the slopes that price displacements. Its effect falls too slowly for two meshes to show it.
const chargeErrorFraction = 0.15

// addChargeErrors adds to errors a fraction of what the runs from each vertex pay for displacements.
func (p *policyIteration) addChargeErrors(ctx context.Context, errors []float64) error {
	if slices.Max(p.charges) == 0 {
		return nil
	}
	totals := make([]float64, len(errors))
	_, err := p.solver.Solve(ctx, &p.chain, p.charges, totals, 1e-3)
	for vertex, total := range totals {
		errors[vertex] += chargeErrorFraction * min(math.Abs(total), p.variation)
	}
	return err
}

// EstimateErrors is the [sim.Field] of the value's estimated absolute error. It is +Inf where it is uncertain whether the value is finite.
func (v *ValueFunction) EstimateErrors(x sim.Batch, out []float64) {
	v.visitStencils(x, func(s *stencils, j, k int) {
		out[k] = s.interpolate(j, v.errors)
		if len(s.deficits) == 0 || s.deficits[j] == 0 {
			return
		}
		vertices, _ := s.getEntries(j)
		least, greatest := greatestMargin, -1.0
		for _, vertex := range vertices {
			least, greatest = min(least, v.margins[vertex]), max(greatest, v.margins[vertex])
		}
		if w := 2 * (infeasibleDeficit - s.deficits[j]); math.Abs(w) < min(float64(margin.EstimateError(float32(greatest-least))), greatestMargin/2) {
			out[k] = math.Inf(1)
		} else if w < 0 {
			out[k] = 0
		}
	})
	v.Model.VisitRegionPayoffs(x, func(k int, _ float64) { out[k] = 0 })
}
