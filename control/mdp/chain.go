package mdp

import (
	"cmp"
	"context"

	"bellmesh/internal/par"
)

// Chain is a Markov chain with rewards: an MDP with one action, whose weights are the
// discounted transition matrix Q.
type Chain struct {
	MDP
	// GroupWidth, if set, makes [Chain.ComputeVariance] count only the variance within each group of that many entries of a row.
	GroupWidth int
	// IsDiffusive says that the chain spreads mass in all directions, so that sweeps would move it slowly.
	IsDiffusive bool
	// Values, if set, are finite and mostly rise along the chain. They only speed up [Chain.ComputeInfluence].
	Values []float32
}

// NewChain returns a chain with all rows zero.
func NewChain(states, width int) *Chain { return &Chain{MDP: *New(states, 1, width)} }

// BuildChain returns the MDP's chain under a policy.
func (m *MDP) BuildChain(ctx context.Context, policy []Action, workers int) (*Chain, error) {
	c := NewChain(0, m.RowWidth)
	if err := c.Resize(ctx, m.StateCount, workers); err != nil {
		return nil, err
	}
	return c, par.For(ctx, workers, len(m.Blocks), func(_, b int) {
		from, to := m.BlockRange(b)
		m.SelectRows(c.Blocks[b], m.Blocks[b], policy[from:to])
	})
}

func (c *Chain) row(s int32) ([]int32, []float32) {
	rows := &c.Blocks[uint32(s)/BlockSize]
	entry := int(uint32(s)%BlockSize) * c.RowWidth
	return rows.Next[entry : entry+c.RowWidth], rows.Weight[entry : entry+c.RowWidth]
}

// ComputeVariance returns σ², the variance of the discounted return from each state, given the
// chain's value V (Munos 2004, §3.3.2). A row's weights are γ·p(y|x), and
//
//	σ²(x) = γ² Σ p(y|x) σ²(y) + e(x),   e(x) = Σ p(y|x) [γV(y) − V(x) + r(x)]².
//
// The tolerance of o is relative to the mean of e.
func (c *Chain) ComputeVariance(ctx context.Context, value []float32, o Options) ([]float32, error) {
	squared := New(c.StateCount, 1, c.RowWidth)
	group := cmp.Or(c.GroupWidth, c.RowWidth)
	sums := make([]float64, len(c.Blocks))
	err := par.For(ctx, o.Workers, len(c.Blocks), func(_, b int) {
		rows, out := c.Blocks[b], squared.Blocks[b]
		copy(out.Next, rows.Next)
		for s := range rows.Reward {
			next, weight := c.row(int32(b*BlockSize + s))
			var gamma, e float32
			for _, w := range weight {
				gamma += w
			}
			for first := 0; first < c.RowWidth; first += group {
				next, weight := next[first:][:group], weight[first:][:group]
				var total float32
				for _, w := range weight {
					total += w
				}
				// V(x) − r(x) is γ times the mean of V(y); using that keeps the solver's residual out.
				mean := dot(next, weight, value) / total
				for j, w := range weight {
					if w > 0 {
						deviation := value[next[j]] - mean
						e += w * gamma * deviation * deviation
					}
					out.Weight[s*c.RowWidth+first+j] = gamma * w
				}
			}
			out.Reward[s] = e
			sums[b] += float64(e)
		}
	})
	if err != nil {
		return nil, err
	}
	mean := 0.0
	for _, sum := range sums {
		mean += sum / float64(c.StateCount)
	}
	o.Tolerance *= float32(mean)
	variance := make([]float32, c.StateCount)
	for b, rows := range squared.Blocks { // from all zeros, the solver would assume a cold start
		copy(variance[b*BlockSize:], rows.Reward)
	}
	_, err = new(Solver).Solve(ctx, squared, variance, o)
	return variance, err
}
