package scheme

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/margin"
	"bellmesh/control/mdp"
	"bellmesh/internal/par"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// viabilityKernel is the [RowFilter] of a constrained model. An infinite value cannot be interpolated,
// since it would spread by a cell with every row, so constraints are met in two steps without a penalty.
//
// The first solves for the margin W of marginsolve.go. A state is feasible where its interpolant is at least 0.
//
// The second keeps the interior rows, whose successors are all feasible by more than the error of W, and the rows of a point's
// greatest margin. The weight of those moves off the infeasible vertices. The MDP pays for that; see [margin.Charger].
type viabilityKernel struct {
	margins    []float32 // W at each vertex, or forbiddenVertex
	space      meshes.Space
	groupWidth int
	// responseCount is as in [mdp.Operator]. Removing one row makes its whole choice unavailable.
	responseCount int
	// isForPolicy lets rows end anywhere outside an infeasible region. A run gains nothing by the weight that moves,
	// and could not stay beside the region if it had to leave the cells on its boundary as fast as it can.
	isForPolicy bool
	// solverError is the part of W's error that its iteration leaves. Only a run can fail by it, so it is 0 for an MDP.
	solverError float32
}

const (
	// interiorLimit is the limit that keeps only interior rows, since it exceeds every margin.
	interiorLimit = 2
	// unavailableMargin is the margin of an unavailable row, and below every other.
	unavailableMargin = -2
)

func (g *Grid) newViabilityKernel(margins []float32) *viabilityKernel {
	return &viabilityKernel{margins: margins, space: g.Space, groupWidth: g.GroupWidth(), responseCount: g.ResponseCount()}
}

func (f *viabilityKernel) IsFeasible(vertex int32) bool { return f.margins[vertex] >= 0 }

func (f *viabilityKernel) Margins() []float32 { return f.margins }

// bytesPerVertex counts the rows' margins, growth and normalized weights, the copies of W, and the stencils that noise adds.
func (*viabilityKernel) bytesPerVertex(d *Discretizer) int {
	bytes := d.ActionCount()*(8+4*d.RowWidth()) + 60
	if d.Model.Noise != nil {
		bytes += d.ActionCount()*(4*d.RowWidth()+16*d.GroupWidth()) + 8*(1+d.Model.NoisePointCount())*(d.Model.Dim()+1)
	}
	return bytes
}

func (f *viabilityKernel) prepare(ctx context.Context, d *Discretization, previous *ValueFunction, workers int) (RowFilter, error) {
	g := d.grid
	regions := d.findForbiddingRegions()
	margins, err := d.solveMargins(ctx, f, regions, workers)
	solved := g.newViabilityKernel(margins)
	if err != nil || slices.Min(margins) >= 0 {
		return solved, err
	}
	stored := g.newViabilityKernel(slices.Clone(margins))
	return stored, par.For(ctx, workers, len(d.Blocks), func(_, block int) {
		charger := margin.Charger[float32]{States: g.Model.States, Position: g.Space.Position, IsFeasible: solved.IsFeasible}
		defer charger.ChargeRewards(previous.Interpolate)
		for vertex, end := d.BlockRange(block); vertex < end; vertex++ {
			rows := d.Rows(vertex, vertex+1)
			if solved.IsFeasible(int32(vertex)) {
				solved.removeRows(rows, solved.computeLimit(rows))
				for row := 0; row < len(rows.Reward) && previous != nil; row++ {
					next, weights := rows.Entries(row)
					charger.AddStencil(&rows.Reward[row], next, weights, 1)
				}
				solved.moveWeights(rows)
				continue
			}
			g.makeTerminal(rows, d.StoppingValue)
			if margins[vertex] <= -1 && regions != nil && regions[vertex] >= 0 {
				stored.margins[vertex] = forbiddenVertex
			}
		}
	})
}

// measureRow returns the interpolant of W after a row, at the worst of its branches, and whether the row is interior.
func (f *viabilityKernel) measureRow(rows mdp.Rows, row int) (margin float32, isInterior bool) {
	if rows.Reward[row] == infeasible {
		return unavailableMargin, false
	}
	next, weights := rows.Entries(row)
	margin, isInterior = 1, true
	for first := 0; first < len(next); first += f.groupWidth {
		stencil := measureStencil(f.margins, next[first:][:f.groupWidth], weights[first:][:f.groupWidth], f.isForPolicy)
		if stencil.greatest < 0 && !f.isForPolicy { // its weight has nowhere to move, so it ranks below every row whose weight has
			stencil.mean = stencil.mean/2 - 1
		}
		margin = min(margin, stencil.mean)
		isInterior = isInterior && stencil.least >= stencil.estimateError(f.solverError)
	}
	return margin, isInterior
}

// stencilMargins summarizes W on the vertices of a stencil that have weight. It is 1 throughout if there are none,
// and −1 if they are all ignored.
type stencilMargins struct{ mean, least, greatest float32 }

func measureStencil(margins []float32, vertices []int32, weights []float32, ignoresForbidden bool) stencilMargins {
	s := stencilMargins{least: 1, greatest: -1}
	var total float32
	for j, weight := range weights {
		if w := margins[vertices[j]]; weight > 0 && (w != forbiddenVertex || !ignoresForbidden) {
			w = max(w, -1)
			s.mean += weight * w
			s.least, s.greatest = min(s.least, w), max(s.greatest, w)
			total += weight
		}
	}
	switch {
	case total > 0:
	case slices.Max(weights) > 0:
		return stencilMargins{-1, -1, -1}
	default:
		return stencilMargins{1, 1, 1}
	}
	s.mean /= total
	return s
}

// estimateError returns the likely error of W: what its solver leaves, plus that of the mesh.
func (s stencilMargins) estimateError(solverError float32) float32 {
	return solverError + margin.EstimateError(s.greatest-s.least)
}

func (f *viabilityKernel) computeLimit(rows mdp.Rows) float32 {
	return computeMaximin(len(rows.Reward), f.responseCount, func(row int) float32 {
		margin, _ := f.measureRow(rows, row)
		return margin
	})
}

func (f *viabilityKernel) findViolatingRow(rows mdp.Rows) (worst int, isFound bool) {
	var least float32
	for row := range rows.Reward {
		if margin, _ := f.measureRow(rows, row); margin < least {
			worst, least = row, margin
		}
	}
	return worst, least < 0
}

func (f *viabilityKernel) filterRows(rows mdp.Rows, limit float32) {
	f.removeRows(rows, limit)
	f.moveWeights(rows)
}

// removeRows makes the rows below a limit unavailable, unless they are interior.
func (f *viabilityKernel) removeRows(rows mdp.Rows, limit float32) {
	for row := range rows.Reward {
		if margin, isInterior := f.measureRow(rows, row); !isInterior && margin < limit {
			_, weights := rows.Entries(row)
			rows.Reward[row] = infeasible
			clear(weights)
		}
	}
}

// moveWeights moves each row's weight from its infeasible vertices to the others.
func (f *viabilityKernel) moveWeights(rows mdp.Rows) {
	for row := range rows.Reward {
		next, weights := rows.Entries(row)
		discount := rows.Discount(row)
		for j, vertex := range next {
			if !f.IsFeasible(vertex) {
				weights[j] = 0
			}
		}
		scaleToSum(weights, discount)
	}
}

func (f *viabilityKernel) forPolicy() RowFilter {
	result := f.withSolverError()
	result.isForPolicy = true
	return result
}

// withSolverError returns the filter of a path that must not cross the boundary of the feasible set.
func (f *viabilityKernel) withSolverError() *viabilityKernel {
	result := *f
	result.solverError = 5e-4
	return &result
}

// interpolate ignores forbidden vertices, since membership of an infeasible region is tested exactly.
func (f *viabilityKernel) interpolate(values []float32, vertices []int32, weights []float32, penalty float64) float64 {
	var value, feasibleWeight, margin, allowedWeight float64
	for j, vertex := range vertices {
		weight, w := float64(weights[j]), float64(f.margins[vertex])
		if w >= 0 {
			value += weight * float64(values[vertex])
			feasibleWeight += weight
		}
		if w != forbiddenVertex {
			margin += weight * w
			allowedWeight += weight
		}
	}
	switch {
	case feasibleWeight == 0, math.IsInf(penalty, 1) && margin < 0:
		return math.Inf(-1)
	case math.IsInf(penalty, 1):
		return value / feasibleWeight
	}
	return value/feasibleWeight - penalty*(1-feasibleWeight/allowedWeight)
}

// findInfeasibleStencils reports, for each point, whether a vertex that is infeasible for v has weight in its stencil.
func (w *workspace) findInfeasibleStencils(v *ValueFunction, x sim.Batch) []bool {
	isInfeasible := make([]bool, x.Len())
	if v.Margins() == nil {
		return isInfeasible
	}
	w.computeStencils(v.Grid, x)
	for k := range isInfeasible {
		vertices, weights := w.stencils.Entries(k)
		isInfeasible[k] = measureStencil(v.Margins(), vertices, weights, false).least < 0
	}
	return isInfeasible
}

// isCertainlyInfeasible reports whether W at a single point is negative by far more than its likely error.
func (v *ValueFunction) isCertainlyInfeasible(x sim.Batch) bool {
	const safetyFactor, leastError = 2, 0.02
	if v.Margins() == nil {
		return false
	}
	row := mdp.NewRows(1, len(x)+1)
	v.Space.ComputeStencils(x, row.Next, row.Weight, nil)
	stencil := measureStencil(v.Margins(), row.Next, slices.Repeat([]float32{1}, len(row.Next)), false)
	return stencil.greatest+safetyFactor*stencil.estimateError(0)+leastError < 0
}

// makeTerminal leaves an infeasible point one action, which terminates at once. No feasible point
// reads its value, which only has to be finite.
func (d *Discretizer) makeTerminal(rows mdp.Rows, stoppingValue float32) {
	clear(rows.Weight)
	for row := range rows.Reward {
		rows.Reward[row] = infeasible
	}
	if stoppingValue == infeasible {
		clear(rows.Reward[:d.ResponseCount()])
	}
}

// scaleToSum makes weights add up to total, unless they are all 0.
func scaleToSum(weights []float32, total float32) {
	var sum float32
	for _, w := range weights {
		sum += w
	}
	if sum != total && sum > 0 {
		for j, w := range weights {
			weights[j] = w / sum * total
		}
	}
}
