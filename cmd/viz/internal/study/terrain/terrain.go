// Package terrain generates random navigation problems whose transition probabilities must be
// estimated by sampling, for the study and the benchmark of resource allocation (§3.6).
package terrain

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/control/mdp"
	"bellmesh/control/mdp/belief"
)

// moves are both the actions and the entries of each row: every action can result in any of the moves.
var moves = [...][2]int{{1, 0}, {0, 1}, {-1, 0}, {0, -1}}

// The Dirichlet prior's counts, from which the true probabilities are also drawn.
const (
	intendedMoveCount = 2.5
	otherMoveCount    = 0.5
)

// Terrain is a square grid, row by row from the bottom, whose last cell is terminal with reward 1.
// Its beliefs are initially the prior, and runs start in the first cell.
type Terrain struct {
	belief.Model
	// TrueMDP has the true transition probabilities, which the beliefs estimate.
	TrueMDP *mdp.MDP

	rows     []belief.Dirichlet // the model's beliefs
	outcomes []distuv.Categorical
}

// New returns a terrain of side × side cells. Each row has its own random stream, so for a given seed
// its observations do not depend on how they are interleaved with those of other rows.
func New(side int, seed uint64) *Terrain {
	n := side * side
	discount := 1 - 0.4/float64(side) // makes the value of the first cell roughly independent of side
	t := &Terrain{TrueMDP: mdp.New(n, len(moves), len(moves))}
	// The beliefs replace every probability, so plans cannot access the true ones.
	t.MDP = t.TrueMDP
	t.Starts = make([]float32, n)
	t.Starts[0] = 1
	for s := range n {
		for a := range mdp.Action(len(moves)) {
			row := t.TrueMDP.Row(s, a)
			if s == n-1 {
				row.Reward[0] = 1
				continue
			}
			source := rand.NewPCG(seed, uint64(len(t.rows)))
			counts := slices.Repeat([]float64{otherMoveCount}, len(moves))
			counts[a] = intendedMoveCount
			p := make([]float64, len(counts))
			for j, count := range counts {
				p[j] = distuv.Gamma{Alpha: count, Beta: 1, Src: source}.Rand()
			}
			floats.Scale(1/floats.Sum(p), p)
			for j, move := range moves {
				x := min(max(s%side+move[0], 0), side-1)
				y := min(max(s/side+move[1], 0), side-1)
				row.Next[j] = int32(y*side + x)
				row.Weight[j] = float32(discount * p[j])
			}
			b := belief.Dirichlet{State: s, Action: a, Counts: counts}
			t.rows = append(t.rows, b)
			t.Beliefs = append(t.Beliefs, b)
			t.outcomes = append(t.outcomes, distuv.NewCategorical(p, source))
		}
	}
	return t
}

// Row returns the row of belief i.
func (t *Terrain) Row(i int) belief.Row { return t.rows[i].Row }

// Observe samples the row of belief i sampleCount times, and updates the belief.
func (t *Terrain) Observe(i, sampleCount int) {
	for range sampleCount {
		t.rows[i].Counts[int(t.outcomes[i].Rand())]++
	}
}

// ComputeEffectiveCounts returns each belief's sum of counts plus 1, as [belief.Allocate] expects.
func (t *Terrain) ComputeEffectiveCounts() []float64 {
	counts := make([]float64, len(t.rows))
	for i, b := range t.rows {
		counts[i] = floats.Sum(b.Counts) + 1
	}
	return counts
}
