package mdp

import (
	"cmp"
	"context"
	"slices"
)

// sortByDescendingValue returns the states in order of descending value.
func sortByDescendingValue(value []float32) []int32 {
	order := make([]int32, len(value))
	for s := range order {
		order[s] = int32(s)
	}
	slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(value[b], value[a]) })
	return order
}

// presolveInOrder brings value near the MDP's solution, for [Solver] to finish, by sweeps in a given order.
// Where every transition can also go backwards, the successors have no topological order, but
// trajectories still drift towards higher values.
func (m *MDP) presolveInOrder(ctx context.Context, value []float32, order []int32, tolerance float32) {
	const improvements, evaluations = 30, 8
	chain := NewRows(m.StateCount, m.RowWidth)
	policy := make([]Action, m.StateCount)
	best := make([]float32, m.StateCount)
	sweep := func() float32 {
		copy(best, value)
		m.sweepChain(&chain, order, value, value)
		return measureLargestChange(best, value)
	}
	for round := 0; round < improvements && ctx.Err() == nil; round++ {
		if round == 0 || m.ActionCount > 1 {
			for b, rows := range m.Blocks {
				from, to := m.BlockRange(b)
				m.Apply(rows, value, policy[from:to], best[from:to])
			}
			for k, s := range order {
				m.selectRow(&chain, k, &m.Blocks[s/BlockSize], int(s%BlockSize), policy[s])
			}
		}
		if sweep() <= tolerance {
			return
		}
		for remaining := evaluations; remaining > 0 && sweep() > tolerance; remaining-- {
		}
	}
}
