package mdp

import (
	"context"
	"math"
	"slices"

	"bellmesh/internal/par"
)

// LocalErrors writes, for each row of a block, a bound e on how far the row's backup of the true
// value is from the true backup. It is called concurrently, once per block. Unavailable rows are ignored.
type LocalErrors func(block int, errors []float32)

// ComputeErrorBound returns a bound ε on the distance from value, which solves m, to the value of a true
// process whose rows are within the local errors of m's. It is equation (14) of Munos 2004, §3.5,
//
//	ε(s) = max over a of e(s,a) + Σⱼ Weight(s,a,j) · ε(Next(s,a,j)) − gap(s,a),
//
// in which the gap V(s) − Q(s,a) eliminates the actions: one counts only by as much as its error
// exceeds what it must make up to be the best. Dropping actions outright and taking two separate
// maxima over the rest, as the paper does, gives a bound that is never smaller. In a game the gap
// includes the opponent's, and the maximum is over the rows of both players.
//
// The result's policy attains the maximum, or is StopAction where ε is 0. The tolerance of o is relative
// to the median error of the best rows. ε is approached from below, and need not converge without a discount.
func (m *MDP) ComputeErrorBound(ctx context.Context, value []float32, local LocalErrors, o Options) ([]float32, Result, error) {
	const stride = 16 // between the states that the median is taken over
	errors := &MDP{StateCount: m.StateCount, ActionCount: m.ActionCount, RowWidth: m.RowWidth, Blocks: slices.Clone(m.Blocks)}
	// The bound starts from one step's error. From all zeros the solver would process the largest
	// values first, and a slow loop among those would starve the others.
	bound, samples := make([]float32, m.StateCount), make([][]float32, len(m.Blocks))
	err := par.For(ctx, o.Workers, len(m.Blocks), func(_, b int) {
		rows := m.Blocks[b]
		q := make([]float32, m.ActionCount)
		rewards := make([]float32, len(rows.Reward))
		local(b, rewards)
		for first := 0; first < len(rewards); first += m.ActionCount {
			rows.Slice(first, first+m.ActionCount, m.RowWidth).computeQValues(value, q)
			local := rewards[first : first+m.ActionCount]
			m.computeGaps(q)
			for a, gap := range q {
				if math.IsInf(float64(gap), 1) {
					local[a] = -gap
					continue
				}
				if gap == 0 && local[a] > 0 && (first/m.ActionCount%stride == 0 || samples[b] == nil) {
					samples[b] = append(samples[b], local[a])
				}
				local[a] -= gap
			}
			bound[b*BlockSize+first/m.ActionCount] = max(slices.Max(local), 0)
		}
		errors.Blocks[b].Reward = rewards
	})
	if err != nil {
		return nil, Result{}, err
	}
	var median float32
	if all := slices.Concat(samples...); len(all) > 0 {
		slices.Sort(all)
		median = all[len(all)/2]
	}
	o.Tolerance *= median
	result, err := new(Solver).Solve(ctx, errors, bound, o)
	return bound, result, err
}

// ComputeUniformBound is the classical bound on the same distance as [MDP.ComputeErrorBound], at all states at once:
// the largest e/(1 − γ) of any row, where γ is the sum of its weights. It is +Inf if a row with
// an error has no discount.
func (m *MDP) ComputeUniformBound(local LocalErrors) (bound float64) {
	for b, rows := range m.Blocks {
		errors := make([]float32, len(rows.Reward))
		local(b, errors)
		for row, e := range errors {
			if e > 0 && !math.IsInf(float64(rows.Reward[row]), -1) {
				contraction := 1.0
				for _, w := range rows.Weight[row*m.RowWidth:][:m.RowWidth] {
					contraction -= float64(w)
				}
				bound = max(bound, float64(e)/max(contraction, 0))
			}
		}
	}
	return bound
}
