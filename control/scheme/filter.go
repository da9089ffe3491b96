package scheme

import (
	"context"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// RowFilter is where constraints enter the solver: it knows the feasible vertices of a grid, and removes
// the rows that lead away from them. It is immutable.
type RowFilter interface {
	// IsFeasible reports whether an admissible run starts from a vertex.
	IsFeasible(vertex int32) bool
	// Margins returns the stored form, or nil without constraints. It has W for each vertex, from −1 to 1,
	// or less for some that lie in an infeasible region.
	Margins() []float32

	// prepare returns the filter of a newly assembled MDP, and applies it to that MDP.
	// The receiver is the filter of the previous grid, and previous is as in [Discretization.Assemble].
	prepare(ctx context.Context, d *Discretization, previous *ValueFunction, workers int) (RowFilter, error)
	// computeLimit returns the least margin that a point with these rows may accept. It is negative if the point is infeasible.
	computeLimit(rows mdp.Rows) float32
	// filterRows makes the rows below a limit unavailable, unless they are interior, and leaves the others only feasible successors.
	filterRows(rows mdp.Rows, limit float32)
	// findViolatingRow returns the row that leads farthest out of the feasible set, and whether any leads out of it.
	findViolatingRow(rows mdp.Rows) (row int, isFound bool)
	// forPolicy returns the filter for the rows of a run, which moves by the true dynamics.
	forPolicy() RowFilter
	// interpolate returns the value of one stencil; see [ValueFunction.InterpolatePenalized].
	interpolate(values []float32, vertices []int32, weights []float32, penalty float64) float64
	bytesPerVertex(d *Discretizer) int
}

func newRowFilter(m *sim.Model) RowFilter {
	if m.HasConstraints() {
		return &viabilityKernel{}
	}
	return unconstrained{}
}

// unconstrained is the [RowFilter] that keeps every row.
type unconstrained struct{}

func (unconstrained) IsFeasible(int32) bool           { return true }
func (unconstrained) Margins() []float32              { return nil }
func (unconstrained) computeLimit(mdp.Rows) float32   { return 0 }
func (unconstrained) filterRows(mdp.Rows, float32)    {}
func (unconstrained) bytesPerVertex(*Discretizer) int { return 0 }

func (unconstrained) findViolatingRow(mdp.Rows) (int, bool) { return 0, false }

func (f unconstrained) forPolicy() RowFilter { return f }

func (f unconstrained) prepare(context.Context, *Discretization, *ValueFunction, int) (RowFilter, error) {
	return f, nil
}

func (unconstrained) interpolate(values []float32, vertices []int32, weights []float32, _ float64) float64 {
	var sum, total float64
	for j, vertex := range vertices {
		sum += float64(weights[j]) * float64(values[vertex])
		total += float64(weights[j])
	}
	return sum / total
}
