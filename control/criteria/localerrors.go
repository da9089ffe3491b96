package criteria

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// localErrors is the input of equation (14) for an iteration (§3.5).
type localErrors struct {
	*curvature
	rows     *mdp.MDP
	policy   []mdp.Action // greedy in rows
	residual []float32    // how far each vertex's value is from solving rows, rounding included
	scale    float32      // of the value
}

func (in *Input) estimateLocalErrors(ctx context.Context) (l *localErrors, err error) {
	n := in.Mesh.VertexCount()
	l = &localErrors{policy: make([]mdp.Action, n), residual: make([]float32, n), scale: float32(in.ComputePenaltyWeight())}
	if l.rows, err = in.GetMDP(ctx); err != nil {
		return nil, err
	}
	if l.curvature, err = in.estimateCurvature(ctx); err != nil {
		return nil, err
	}
	return l, par.For(ctx, in.Workers, len(l.rows.Blocks), func(_, b int) {
		from, to := l.rows.BlockRange(b)
		l.rows.Apply(l.rows.Blocks[b], in.Values, l.policy[from:to], l.residual[from:to])
		for v := from; v < to; v++ {
			l.residual[v] = FiniteMagnitude(l.residual[v]-in.Values[v]) + 0x1p-23*vec.Abs32(in.Values[v])
			if !in.IsFeasible(int32(v)) {
				l.residual[v] = 0
			}
		}
	})
}

// maxSmoothErrorRatio bounds a row's error relative to the row's cost, in payoff and in discount.
// For a smooth value the error is O(h²) and the cost O(h). At a discontinuity or a cusp the error is
// larger, and equation (14) would accumulate it over a cycle.
const maxSmoothErrorRatio = 0.25

// computeRowError returns the error of row k of a block's rows, which is a vertex's, and its limit by maxSmoothErrorRatio.
func (l *localErrors) computeRowError(rows *mdp.Rows, k, vertex int) (e, limit float32) {
	if math.IsInf(float64(rows.Reward[k]), -1) {
		return 0, 0
	}
	discount := rows.Discount(k)
	e = l.residual[vertex] + max(l.estimateRowError(rows.Entries(k)), discount*l.holdErrors[vertex])
	return e, maxSmoothErrorRatio * (vec.Abs32(rows.Reward[k]) + max(1-discount, 0)*l.scale)
}

// writeSmoothErrors is the [mdp.LocalErrors] that any policy may collect.
func (l *localErrors) writeSmoothErrors(block int, errors []float32) {
	from, _ := l.rows.BlockRange(block)
	for k := range errors {
		e, limit := l.computeRowError(&l.rows.Blocks[block], k, from+k/l.rows.ActionCount)
		errors[k] = min(e, limit)
	}
}

// estimatePolicyErrors returns, per vertex, the errors that are charged along the greedy policy only:
// its row's beyond the limit, and those of the levels and of the integrator.
func (in *Input) estimatePolicyErrors(ctx context.Context, l *localErrors, chain *mdp.Chain) (errors []float32, err error) {
	greedy := *in
	greedy.Policy = l.policy
	greedy.Chain = chain
	if in.DependsOnValue() && in.Model.Discount > 0 { // the MDP does not record its local controls
		if err := greedy.computeGreedyChain(ctx); err != nil {
			return nil, err
		}
	}
	if errors, err = greedy.estimateIntegrationErrors(ctx); err != nil {
		return nil, err
	}
	m := l.rows
	levels := findAdjacentLevels(in.Model)
	stepCount := in.StepCount()
	return errors, par.For(ctx, in.Workers, len(m.Blocks), func(_, b int) {
		from, to := m.BlockRange(b)
		for v := from; v < to; v++ {
			a := int(l.policy[v])
			rows := &m.Blocks[b]
			if l.policy[v] == mdp.StopAction {
				continue
			}
			row := (v-from)*m.ActionCount + a
			e, limit := l.computeRowError(rows, row, v)
			// Second differences also see a jump that the row stays clear of, as along a wall.
			errors[v] += min(max(e-limit, 0), l.residual[v]+safetyFactor*computeMeanDeviation(rows, row, in.Values))
			// A tuned response shifts the rows from the indices of the model's Actions.
			if a/stepCount >= len(levels) || in.Model.HasOpponent() && in.DependsOnValue() {
				continue
			}
			// A parabola rises above the best of evenly spaced samples by at most an eighth of their second difference.
			for _, sides := range levels[a/stepCount] {
				secondDifference := computeActionGap(rows, row, row+sides[0]*stepCount, in.Values) + computeActionGap(rows, row, row+sides[1]*stepCount, in.Values)
				if in.Model.HasOpponent() { // an opponent's parabola opens upwards
					secondDifference = vec.Abs32(secondDifference)
				}
				errors[v] += min(secondDifference/8, limit)
			}
		}
	})
}

// computeActionGap is the Q-value of row k less that of another, scaled to the same duration; 0 if the other is unavailable.
func computeActionGap(rows *mdp.Rows, k, other int, value []float32) float32 {
	gap := FiniteMagnitude(rows.ComputeQValue(k, value) - rows.ComputeQValue(other, value))
	if discount, otherDiscount := rows.Discount(k), rows.Discount(other); 0 < discount && discount < otherDiscount && otherDiscount < 1-1e-6 {
		gap *= (1 - discount) / (1 - otherDiscount)
	}
	return gap
}

// computeMeanDeviation is the weighted mean absolute deviation of the values that row k reads.
func computeMeanDeviation(rows *mdp.Rows, k int, value []float32) (sum float32) {
	next, weights := rows.Entries(k)
	discount := rows.Discount(k)
	mean := float32(0)
	for j, w := range weights {
		mean += w * value[next[j]] / max(discount, 1e-30)
	}
	for j, w := range weights {
		sum += w * vec.Abs32(value[next[j]]-mean)
	}
	return sum
}

// minSampledLevels is the number of values from which a discrete control is taken to stand for a range.
const minSampledLevels = 5

// findAdjacentLevels returns, per action and control of at least minSampledLevels values, the index offsets
// of the actions with the next lower and the next higher level, if both exist.
func findAdjacentLevels(m *sim.Model) [][][2]int {
	indices := map[string]int{}
	adjacent := make([][][2]int, len(m.Actions))
	for a, u := range m.Actions {
		indices[fmt.Sprint(u)] = a
	}
	for i, column := range sim.BatchOf(m.Actions...) {
		levels := slices.Compact(slices.Sorted(slices.Values(column)))
		if m.Controls[i].Range != nil || len(levels) < minSampledLevels {
			continue
		}
		for a, u := range m.Actions {
			at := func(level int) (int, bool) {
				index, ok := indices[fmt.Sprint(slices.Replace(slices.Clone(u), i, i+1, levels[level]))]
				return index - a, ok
			}
			if level, _ := slices.BinarySearch(levels, u[i]); level > 0 && level < len(levels)-1 {
				below, hasBelow := at(level - 1)
				if above, hasAbove := at(level + 1); hasBelow && hasAbove {
					adjacent[a] = append(adjacent[a], [2]int{below, above})
				}
			}
		}
	}
	return adjacent
}

// estimateIntegrationErrors returns how much the Q-value of each row of the chain changes when it is integrated
// in finer steps. A row's duration is known from its discount alone, so this is 0 for one
// that has none or that ends the run, and for rows that are not single trajectories.
func (in *Input) estimateIntegrationErrors(ctx context.Context) ([]float32, error) {
	const size, substeps = mdp.BlockSize / 8, 3
	m := in.Model
	gaps := make([]float32, in.Mesh.VertexCount())
	if m.Discount == 0 || in.Chain.RowWidth != m.Dim()+1 {
		return gaps, nil
	}
	fine := sim.LowPrecision
	fine.NonlinearityTolerance, fine.AbsoluteTolerance = fine.NonlinearityTolerance/2, fine.AbsoluteTolerance/16
	integrators := make([]*sim.Integrator, par.ResolveWorkerCount(in.Workers))
	batches := make([]*sim.TrajectoryBatch, par.ResolveWorkerCount(in.Workers))
	return gaps, par.ForChunks(ctx, in.Workers, len(gaps), size, func(worker, from, to int) error {
		if integrators[worker] == nil {
			integrators[worker], batches[worker] = m.NewIntegrator(size, fine), m.NewTrajectoryBatch(size)
		}
		integrator := integrators[worker]
		trajectories := batches[worker]
		rows := in.Chain.Rows(from, to)
		var store [2][size]float64
		durations, ends := store[0][:to-from], store[1][:to-from]
		trajectories.Resize(to - from)
		trajectories.Restart()
		in.Mesh.Positions(from, trajectories.X)
		for k := range durations {
			discount := rows.Discount(k)
			trajectories.U.Set(k, in.GetVertexControl(int32(from+k)))
			if discount > 0 && discount < 1 {
				durations[k] = -math.Log(float64(discount)) / m.Discount / substeps
			}
		}
		for range substeps {
			if err := integrator.Advance(trajectories, durations); err != nil && !errors.Is(err, sim.ErrStiff) {
				return nil // a formula fails between the rows' own steps, which says nothing of their error
			}
		}
		in.InterpolateBounded(trajectories.X, ends)
		for k, end := range ends {
			if gap := trajectories.Return[k] + trajectories.Discount[k]*end - float64(rows.ComputeQValue(k, in.Values)); durations[k] > 0 && !math.IsNaN(gap) {
				gaps[from+k] = FiniteMagnitude(float32(safetyFactor * gap))
			}
		}
		return nil
	})
}
