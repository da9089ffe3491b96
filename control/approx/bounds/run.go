package bounds

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/sim"
)

// Run is the iterates V₀ … Vₙ and π₀ … πₙ. In value iteration πₖ is greedy for Vₖ. In policy iteration Vₖ approximates
// the value of πₖ, and πₖ₊₁ is greedy for Vₖ. The bounds hold for any such run, however its values were computed.
type Run struct {
	Values   [][]float64
	Policies []Policy
}

// Last returns Vₙ and πₙ.
func (r Run) Last() ([]float64, Policy) {
	return r.Values[len(r.Values)-1], r.Policies[len(r.Policies)-1]
}

func (m *MDP) checkRun(r Run) error {
	if len(r.Values) == 0 || len(r.Values) != len(r.Policies) {
		return fmt.Errorf("run has %d Values and %d Policies, expected equal counts of at least 1", len(r.Values), len(r.Policies))
	}
	for k, v := range r.Values {
		if err := errors.Join(m.checkValues("value function", v), m.checkPolicy(r.Policies[k])); err != nil {
			return fmt.Errorf("step %d: %w", k, err)
		}
	}
	return nil
}

// MaxTransitions limits States × Draws in a [Sampling].
const MaxTransitions = 10_000_000

// Sampling replaces the model, in every fit, by newly sampled transitions. Greedy policies still use the model,
// as the bounds require. The zero value samples nothing.
type Sampling struct {
	// States is the number of states drawn from μ.
	States int
	// Draws is the number of successors drawn for each of those and each action. The default is 1.
	Draws int
	Seed  uint64
}

func (m *MDP) checkIteration(features *fit.Design, steps int, s Sampling) error {
	if steps < 0 {
		return fmt.Errorf("field Steps is %d, expected at least 0", steps)
	}
	if s.States < 0 || s.Draws < 0 || s.States > MaxTransitions/max(s.Draws, 1) {
		return fmt.Errorf("sampling has States = %d and Draws = %d, expected nonnegative values whose product is at most %d", s.States, s.Draws, MaxTransitions)
	}
	return m.checkFeatures(features)
}

func (m *MDP) checkFeatures(features *fit.Design) error {
	if features == nil {
		return errors.New("features is nil, expected a matrix with a row per state")
	}
	if features.Rows() != m.states || features.Columns() == 0 {
		return fmt.Errorf("features has %d rows and %d columns, expected %d rows and at least 1 column", features.Rows(), features.Columns(), m.states)
	}
	return nil
}

// sampleModel returns the model and the weights for a step's fit. With sampling, a state's weight is its sample count, and its
// rows are the frequencies of its successors. If policy is not nil, only its actions are sampled. Other rows are empty.
func (m *MDP) sampleModel(ctx context.Context, s Sampling, step int, mu []float64, policy Policy) (*MDP, []float64, error) {
	if s.States == 0 {
		return m, mu, ctx.Err()
	}
	random := sim.NewRandomStream(s.Seed, uint64(step))
	cumulative := floats.CumSum(m.newVector(), mu)
	draw := func() int {
		level := random.Float64() * cumulative[m.states-1]
		return sort.Search(m.states-1, func(y int) bool { return cumulative[y] > level })
	}
	counts := m.newVector()
	for k := 0; k < s.States && ctx.Err() == nil; k++ {
		counts[draw()]++
	}
	sampled := &MDP{m.gamma, m.states, slices.Clone(m.actions)}
	from := m.newVector()
	row := m.newVector()
	for u, a := range m.actions {
		kernel := make(Sparse, m.states)
		for x, count := range counts {
			if count == 0 || policy != nil && policy[x] != u || ctx.Err() != nil {
				continue
			}
			from[x] = 1
			a.Kernel.Advance(from, row)
			from[x] = 0
			floats.CumSum(cumulative, row)
			clear(row)
			draws := int(count) * max(s.Draws, 1)
			for k := 0; k < draws && ctx.Err() == nil; k++ {
				row[draw()] += 1 / float64(draws)
			}
			kernel[x] = Matrix([][]float64{row})[0]
		}
		sampled.actions[u].Kernel = kernel
	}
	return sampled, counts, ctx.Err()
}

// combineFeatures returns Φα.
func combineFeatures(features *fit.Design, alpha []float64) []float64 {
	v := make([]float64, features.Rows())
	features.Apply(alpha, v)
	return v
}

// projectOntoFeatures returns the combination of the features that is nearest to target.
func projectOntoFeatures(ctx context.Context, features *fit.Design, norm fit.Norm, weights, target []float64) ([]float64, error) {
	regression, err := fit.NewRegression(ctx, 0, features, weights)
	if err != nil {
		return nil, err
	}
	alpha, err := regression.Fit(ctx, norm, target)
	if err != nil {
		return nil, err
	}
	return combineFeatures(features, alpha), nil
}
