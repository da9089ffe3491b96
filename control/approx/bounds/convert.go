package bounds

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/control/mdp"
)

// FromMDP converts an MDP whose weights include the discount, and preserves its optimal values. γ is the largest row sum.
// If some rows sum to less, the remainder leads to an additional absorbing state with zero reward, the last. A finite
// stopping value becomes an additional action, the last. An unavailable action duplicates the state's first available one.
func FromMDP(source *mdp.MDP) (*MDP, error) {
	const rounding = 1e-6 // of sums of 32-bit weights
	rows := make([][]weightedRow, source.StateCount)
	gamma := 0.0
	minSum := 1.0
	for x := range rows {
		rows[x] = extractRows(source, x)
		if rows[x] == nil {
			return nil, fmt.Errorf("state %d has no available action", x)
		}
		for _, row := range rows[x] {
			gamma = max(gamma, row.sum)
			minSum = min(minSum, row.sum)
		}
	}
	if len(rows) == 0 {
		return New(gamma)
	}
	absorbing := len(rows)
	needsAbsorbing := minSum <= gamma*(1-rounding)
	actions := make([]Action, len(rows[0]))
	for u := range actions {
		var reward []float64
		var kernel Sparse
		for x := range rows {
			row := rows[x][u]
			total := row.sum
			next := slices.Clone(row.next)
			if gamma == 0 {
				next = []Transition{{absorbing, 1}}
				total = 1
			} else if needsAbsorbing {
				next = append(next, Transition{absorbing, gamma - row.sum})
				total = gamma
			}
			for j := range next {
				next[j].Probability /= total
			}
			reward, kernel = append(reward, row.reward), append(kernel, next)
		}
		if needsAbsorbing {
			reward, kernel = append(reward, 0), append(kernel, []Transition{{absorbing, 1}})
		}
		actions[u] = Action{reward, kernel}
	}
	return New(gamma, actions...)
}

// weightedRow is an action of a state, with weights in place of probabilities.
type weightedRow struct {
	reward, sum float64
	next        []Transition
}

// extractRows returns a row for each action of state x and for a finite stopping value, or nil if no action is available.
func extractRows(source *mdp.MDP, x int) []weightedRow {
	flat := source.Rows(x, x+1)
	rows := make([]weightedRow, source.ActionCount)
	for u := range rows {
		rows[u].reward = float64(flat.Reward[u])
		for j := u * source.RowWidth; j < (u+1)*source.RowWidth; j++ {
			if weight := float64(flat.Weight[j]); weight != 0 {
				rows[u].next = append(rows[u].next, Transition{int(flat.Next[j]), weight})
				rows[u].sum += weight
			}
		}
	}
	isAvailable := func(row weightedRow) bool { return !math.IsInf(row.reward, -1) }
	if stop := (weightedRow{reward: float64(source.StoppingValue)}); isAvailable(stop) {
		rows = append(rows, stop)
	}
	first := slices.IndexFunc(rows, isAvailable)
	if first < 0 {
		return nil
	}
	for u, row := range rows {
		if !isAvailable(row) {
			rows[u] = rows[first]
		}
	}
	return rows
}
