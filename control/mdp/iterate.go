package mdp

import (
	"context"
	"slices"
)

// IterateValues is the textbook method, on one thread: it backs up every state from the previous
// values until none moves by more than the tolerance, or for maxSweeps. It starts from value, and
// returns the result and the number of sweeps. It is the reference for [Solver].
func (m *MDP) IterateValues(ctx context.Context, value []float32, tolerance float32, maxSweeps int) ([]float32, int, error) {
	old := slices.Clone(value)
	updated := make([]float32, m.StateCount)
	q := make([]float32, min(m.StateCount, BlockSize)*m.ActionCount)
	policy := make([]Action, BlockSize)
	reducer := m.newMaximizer[float32]()
	for sweeps := 1; ; sweeps++ {
		var largest float32
		for b, rows := range m.Blocks {
			from, to := m.BlockRange(b)
			entry := 0
			for row, qValue := range rows.Reward {
				for range m.RowWidth {
					qValue += rows.Weight[entry] * old[rows.Next[entry]]
					entry++
				}
				q[row] = qValue
			}
			reducer.consume(q[:len(rows.Reward)], policy, updated[from:to])
			for s := from; s < to; s++ {
				if delta := measureChange(old[s], updated[s]); delta > largest {
					largest = delta
				}
				updated[s] = flushSubnormal(updated[s])
			}
		}
		if err := ctx.Err(); err != nil || largest <= tolerance || sweeps >= maxSweeps {
			return updated, sweeps, err
		}
		old, updated = updated, old
	}
}
