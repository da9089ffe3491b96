package scheme

import (
	"context"
	"math"

	"bellmesh/control/mdp"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// Terminal conditions enter the solver here. No chain on a mesh meets an equality, so they are relaxed in two ways,
// both of which vanish as the mesh is refined.
//
// The first is a second value function, the least violation with which the chain can reach the horizon:
//
//	W(x) = min over rows of w + Σⱼ λⱼ W(yⱼ),
//
// where w is the violation of a row that ends there. A state is infeasible if W exceeds a bound of the size of a cell,
// and a row that exceeds the bound is unavailable, unless it is the state's best.
//
// The second is a penalty on the violations within that bound; see penalty.go. Values stay finite at infeasible
// vertices, so they can be interpolated and differentiated, and lead a search towards the feasible set.

// areInequalitiesTight reports whether the terminal inequalities leave so little room that on this grid they act as equalities.
func (g *Grid) areInequalitiesTight() bool { return g.terminalDepth < g.resolution/2 }

// isTargetThin reports whether the set that meets the terminal conditions has no interior on this grid.
func (g *Grid) isTargetThin() bool { return g.Model.HasTerminalEquality() || g.areInequalitiesTight() }

// MaxTerminalViolation is the largest W of a feasible state. Interpolation adds more to the W of a thin target.
func (g *Grid) MaxTerminalViolation() float32 {
	if g.isTargetThin() {
		return float32(max(g.resolution, sim.TerminalTolerance))
	}
	return float32(max(g.resolution/4, sim.TerminalTolerance))
}

// getPolicyViolationBound is the bound on a row's W in a policy. Its runs must meet the conditions' own tolerance,
// but with a thin target so low a bound would make the control chatter on W's interpolation error.
func (g *Grid) getPolicyViolationBound() float32 {
	if g.isTargetThin() {
		return g.MaxTerminalViolation()
	}
	return sim.TerminalTolerance / 2
}

// measureViolation returns the terminal violation of trajectory k, or 0 unless it has reached the horizon.
func (w *workspace) measureViolation(b *sim.TrajectoryBatch, k int) float64 {
	if b.Status[k] != sim.AtHorizon {
		return 0
	}
	return w.Model.ComputeTerminalViolation(b.X.Point(k, w.point[:0]))
}

// terminalWorkspace is the memory that solving for W keeps from one grid to the next.
type terminalWorkspace struct {
	mdp        mdp.MDP
	solver     mdp.Solver
	gameSolver mdp.GameSolver
}

// countTerminalBytes returns the memory per vertex of w, of a copy of the rows without their successors, and of a second solver.
func (d *Discretizer) countTerminalBytes() int {
	return d.ActionCount()*(8+4*d.RowWidth()) + 72 + 8*d.Model.Dim()
}

// buildViolationMDP returns the MDP whose value is −W: the available rows of d with the rewards −w, no discount,
// and a stopping value of −1. It is valid until the next call.
func (d *Discretization) buildViolationMDP(ctx context.Context, workers int) (*mdp.MDP, error) {
	m := &d.terminal.mdp
	m.Operator = d.Operator
	m.StoppingValue = -1
	m.StateCount = d.StateCount
	m.Blocks = append(m.Blocks, make([]mdp.Rows, max(0, len(d.Blocks)-len(m.Blocks)))...)[:len(d.Blocks)]
	return m, par.For(ctx, workers, len(d.Blocks), func(_, block int) {
		rows, out := d.Blocks[block], &m.Blocks[block]
		from, _ := d.BlockRange(block)
		*out = mdp.Rows{Reward: append(out.Reward[:0], rows.Reward...), Next: rows.Next, Weight: append(out.Weight[:0], rows.Weight...)}
		for row, reward := range out.Reward {
			if reward != infeasible {
				out.Reward[row] = -d.rowViolations[from*d.ActionCount+row]
				_, weights := out.Entries(row)
				scaleToSum(weights, 1)
			}
		}
	})
}

// relaxTerminal solves for W on the assembled rows, and removes those that exceed the bound.
func (d *Discretization) relaxTerminal(ctx context.Context, workers int) error {
	m, err := d.buildViolationMDP(ctx, workers)
	if err != nil {
		return err
	}
	violations := make([]float32, d.StateCount)
	options := mdp.Options{Tolerance: sim.TerminalTolerance / 100, Workers: workers}
	if _, err := d.terminal.gameSolver.Solve(ctx, m, violations, options, d.terminal.solver.Solve); err != nil {
		return err
	}
	for vertex, value := range violations {
		violations[vertex] = max(0, -value)
	}
	d.terminalViolations = violations
	v := d.NewValueFunction(nil)
	return par.For(ctx, workers, len(d.Blocks), func(_, block int) {
		for vertex, end := d.BlockRange(block); vertex < end; vertex++ {
			v.filterTerminalRows(d.Rows(vertex, vertex+1), d.rowViolations[vertex*d.ActionCount:], v.MaxTerminalViolation())
		}
	})
}

// computeRowViolation returns W after a row that has the violation w, or +Inf if the row is unavailable.
func (v *ValueFunction) computeRowViolation(rows mdp.Rows, row int, w float32) float32 {
	if rows.Reward[row] == infeasible {
		return -infeasible
	}
	next, weights := rows.Entries(row)
	var sum, total float32
	for j, weight := range weights {
		sum += weight * v.TerminalViolations[next[j]]
		total += weight
	}
	if sum == 0 {
		return w
	}
	return w + sum/total
}

// filterTerminalRows removes those of one point's rows whose W exceeds a bound, which it first raises to keep
// the best of them. It returns that bound. rowViolations has w for each row.
func (v *ValueFunction) filterTerminalRows(rows mdp.Rows, rowViolations []float32, bound float32) float32 {
	least := -computeMaximin(len(rows.Reward), v.ResponseCount(), func(row int) float32 {
		return -v.computeRowViolation(rows, row, rowViolations[row])
	})
	bound = max(bound, least+bound/100)
	v.removeViolatingRows(rows, rowViolations, 0, bound)
	return bound
}

// outlierRatio is the multiple of the bound on W from which a vertex loses its weight in the rows that are kept. The bound is
// on a mean, so a chain could otherwise leak a little weight to a cheap infeasible vertex at every step. Moving weight is a free
// push inwards, which a chain exploits if the ratio is 2 or less.
const outlierRatio = 4

// removeViolatingRows makes the rows whose W exceeds a bound unavailable, and moves the others' weight off the outliers.
// The rows' w begin at the index first of rowViolations.
func (v *ValueFunction) removeViolatingRows(rows mdp.Rows, rowViolations []float32, first int, bound float32) {
	if v.TerminalViolations == nil {
		return
	}
	for row := range rows.Reward {
		next, weights := rows.Entries(row)
		switch violation := v.computeRowViolation(rows, row, rowViolations[first+row]); {
		case violation > bound:
			clear(weights)
			rows.Reward[row] = infeasible
		case violation > 0:
			discount := rows.Discount(row)
			for j, vertex := range next {
				if v.TerminalViolations[vertex] > outlierRatio*max(bound, v.MaxTerminalViolation()) {
					weights[j] = 0
				}
			}
			scaleToSum(weights, discount)
		}
	}
}

// interpolateViolations writes W at each point, or +Inf where another constraint cannot be met.
func (v *ValueFunction) interpolateViolations(x sim.Batch, out []float64) {
	v.interpolateStencils(v.TerminalViolations, x, math.Inf(1), out)
	for k, violation := range out {
		out[k] = math.Abs(violation)
	}
}

// excludeTerminalViolations sets to −Inf the values of the points that cannot meet the terminal conditions.
func (v *ValueFunction) excludeTerminalViolations(x sim.Batch, values []float64) {
	if v.TerminalViolations == nil {
		return
	}
	violations := make([]float64, len(values))
	v.interpolateViolations(x, violations)
	m := v.Model
	for k, violation := range violations {
		isFeasible := violation <= float64(v.MaxTerminalViolation())
		if m.RemainingTime(x, k) <= 0 { // nothing needs relaxing
			point := x.Point(k, nil)
			isFeasible = m.ComputeTerminalViolation(point) <= sim.TerminalTolerance
			values[k] = m.Sense.Sign()*m.System.ExitPayoff(point) - v.Offset.Level
		}
		if !isFeasible {
			values[k] = math.Inf(-1)
		}
	}
}

// isCertainlyViolating reports whether a single point misses the terminal conditions by more than its cell can explain.
func (v *ValueFunction) isCertainlyViolating(x sim.Batch) bool {
	if v.TerminalViolations == nil {
		return false
	}
	if v.Model.RemainingTime(x, 0) <= 0 {
		return v.Model.ComputeTerminalViolation(x.Point(0, nil)) > sim.TerminalTolerance
	}
	inverseSpacing := sim.NewBatch(len(x), 1)
	v.Space.ComputeInverseSpacing(x, inverseSpacing, make([]int32, 1))
	cellSize := 0.0
	for i, state := range v.Model.States {
		cellSize = max(cellSize, 1/(inverseSpacing[i][0]*state.Range.Width()))
	}
	violation := sim.Field(v.interpolateViolations).At(x.Point(0, nil))
	return !math.IsInf(violation, 0) && violation > float64(v.MaxTerminalViolation())+cellSize
}
