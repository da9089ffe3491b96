package dpomdp

import (
	"context"
	"fmt"
	"math"
	"slices"
)

// tolerance bounds |Σ p − 1|. It accepts 0.333 for a third.
const tolerance = 1.001e-3

func isNearOne(sum float64) bool { return math.Abs(sum-1) <= tolerance }

// probabilityTable accumulates the probabilities of T or O, sparsely.
type probabilityTable struct {
	model       *Model
	keyword     string
	columnCount int
	rows        []pendingRow
}

// pendingRow is a row whose overrides have not been applied.
type pendingRow struct {
	fill    float64   // of the columns that are not listed
	entries []Outcome // later ones override
	line    int       // of the last entry
}

func newProbabilityTable(m *Model, keyword string, columnCount int) *probabilityTable {
	return &probabilityTable{m, keyword, columnCount, make([]pendingRow, len(m.States)*m.Actions.Size)}
}

func (t *probabilityTable) set(line int, index tableIndex, p float64) (cellCount int) {
	for state, end := getIndexRange(int(index[1]), len(t.model.States)); state < end; state++ {
		for action, end := getIndexRange(int(index[0]), t.model.Actions.Size); action < end; action++ {
			row := &t.rows[t.model.Row(state, action)]
			row.line = line
			if index[2] == wildcard {
				row.fill = p
				row.entries = row.entries[:0]
			} else if p != 0 || row.fill != 0 || len(row.entries) > 0 {
				row.entries = append(row.entries, Outcome{int(index[2]), p})
			}
			cellCount++
		}
	}
	return cellCount
}

// buildDistributions applies the overrides and checks the sums.
func (t *probabilityTable) buildDistributions(ctx context.Context) ([]Distribution, error) {
	size := 0
	for _, row := range t.rows {
		if row.fill == 0 {
			size += len(row.entries)
		} else {
			size += t.columnCount
		}
		if size > maxNumbers {
			return nil, newLineError(row.line, "%s has more probabilities than the limit of %d", t.keyword, maxNumbers)
		}
	}
	resolved := make([]Distribution, len(t.rows))
	for i, row := range t.rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var sum float64
		resolved[i], sum = normalizeWeights(row.listOutcomes(t.columnCount))
		if isNearOne(sum) {
			continue
		}
		actions := &t.model.Actions
		name := fmt.Sprintf("%s: %s : %s", t.keyword, actions.formatName(i%actions.Size), t.model.States[i/actions.Size])
		if row.line == 0 {
			return nil, fmt.Errorf("no entry gives the probabilities of %.200q", name)
		}
		return nil, newLineError(row.line, "the probabilities of %.200q, last set here, sum to %.6g, not 1", name, sum)
	}
	return resolved, nil
}

// listOutcomes lists each column once, with the last probability assigned to it.
func (r pendingRow) listOutcomes(columnCount int) Distribution {
	if r.fill != 0 {
		distribution := newDenseDistribution(slices.Repeat([]float64{r.fill}, columnCount))
		for _, o := range r.entries {
			distribution[o.Index] = o
		}
		return distribution
	}
	slices.Reverse(r.entries)
	slices.SortStableFunc(r.entries, func(a, b Outcome) int { return a.Index - b.Index })
	return slices.CompactFunc(r.entries, func(a, b Outcome) bool { return a.Index == b.Index })
}

func newDenseDistribution(weights []float64) Distribution {
	distribution := make(Distribution, len(weights))
	for i, p := range weights {
		distribution[i] = Outcome{i, p}
	}
	return distribution
}

// normalizeWeights drops the outcomes of weight 0, and divides the others by their sum.
func normalizeWeights(distribution Distribution) (_ Distribution, sum float64) {
	distribution = slices.DeleteFunc(distribution, func(o Outcome) bool { return o.P == 0 })
	for _, o := range distribution {
		sum += o.P
	}
	for i := range distribution {
		distribution[i].P /= sum
	}
	return distribution, sum
}
