package bounds

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"bellmesh/control/fit"
	"bellmesh/control/mdp"
	"bellmesh/sim"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sampleNormals(r *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for x := range v {
		v[x] = r.NormFloat64()
	}
	return v
}

// newRandomDistribution is positive, and often far from uniform.
func newRandomDistribution(r *rand.Rand, n int) []float64 {
	mu := sampleNormals(r, n)
	sigma := 2 * r.Float64()
	for x := range mu {
		mu[x] = math.Exp(sigma * mu[x])
	}
	floats.Scale(1/floats.Sum(mu), mu)
	return mu
}

// newRandomMDP has 3 to 5 states. Unless ergodic is set, half of its rows are deterministic.
func newRandomMDP(r *rand.Rand, ergodic bool) *MDP {
	n := 3 + r.IntN(3)
	actions := make([]Action, 2+r.IntN(2))
	for u := range actions {
		p := make([][]float64, n)
		for x := range p {
			p[x] = newRandomDistribution(r, n)
			if !ergodic && r.IntN(2) == 0 {
				clear(p[x])
				p[x][r.IntN(n)] = 1
			}
		}
		actions[u] = Action{sampleNormals(r, n), Matrix(p)}
	}
	return must(New(0.05+0.85*r.Float64(), actions...))
}

// buildDenseKernel returns P^π.
func buildDenseKernel(m *MDP, policy Policy) *mat.Dense {
	p := mat.NewDense(m.states, m.states, nil)
	for x, u := range policy {
		for _, t := range m.actions[u].Kernel.(Sparse)[x] {
			p.Set(x, t.To, p.At(x, t.To)+t.Probability)
		}
	}
	return p
}

func TestOptimumDominatesEveryPolicy(t *testing.T) {
	for seed := range uint64(30) {
		m := newRandomMDP(sim.NewRandomStream(1, seed), false)
		o := must(m.Solve(t.Context()))
		if _, backedUp, _ := m.Greedy(o.Value); !floats.EqualApprox(backedUp, o.Value, 1e-12) {
			t.Errorf("seed %d: TV* is %v, expected V* = %v", seed, backedUp, o.Value)
		}
		for _, policy := range must(m.Policies()) {
			if loss := must(o.Loss(t.Context(), policy)); floats.HasNaN(loss) || floats.Min(loss) < -1e-12 {
				t.Errorf("seed %d: policy %v has loss %v, expected at least 0", seed, policy, loss)
			}
		}
	}
}

func TestStationary(t *testing.T) {
	computeStationary := func(p ...[]float64) ([]float64, error) {
		return must(New(0.5, Action{make([]float64, len(p)), Matrix(p)})).Stationary(make(Policy, len(p)))
	}
	if mu := must(computeStationary([]float64{0.7, 0.3, 0}, []float64{0.1, 0.9, 0}, []float64{0.3, 0.3, 0.4})); !floats.EqualApprox(mu, []float64{0.25, 0.75, 0}, 1e-14) || mu[2] != 0 {
		t.Errorf("got %v, expected [0.25 0.75 0]", mu)
	}
	if mu, err := computeStationary([]float64{1, 0}, []float64{0, 1}); err == nil {
		t.Errorf("two absorbing states give %v, expected an error", mu)
	}
}

func TestFromMDPPreservesValues(t *testing.T) {
	for seed := range uint64(20) {
		r := sim.NewRandomStream(2, seed)
		source := mdp.New(6, 2, 2)
		constantDiscount := seed%2 == 0
		rows := source.Rows(0, 6)
		for row := range rows.Reward {
			fraction := r.Float32()
			sum := float32(0.8)
			if !constantDiscount {
				sum *= r.Float32()
			}
			rows.Reward[row] = float32(r.NormFloat64())
			rows.Next[2*row], rows.Next[2*row+1] = r.Int32N(6), r.Int32N(6)
			rows.Weight[2*row], rows.Weight[2*row+1] = sum*fraction, sum*(1-fraction)
		}
		rows.Reward[2] = float32(math.Inf(-1))
		states := 6
		if !constantDiscount {
			source.StoppingValue = 0.1
			states = 7
		}
		expected := make([]float32, 6)
		for range 100 {
			source.Apply(rows, expected, make([]mdp.Action, 6), expected)
		}
		got := must(must(FromMDP(source)).Solve(t.Context())).Value
		if len(got) != states || !slices.EqualFunc(got[:6], expected, func(a float64, b float32) bool { return math.Abs(a-float64(b)) < 1e-5 }) {
			t.Errorf("seed %d: got %v, expected %v", seed, got, expected)
		}
	}
}

func getError[T any](_ T, err error) error { return err }

func TestInvalidInputIsRejected(t *testing.T) {
	ctx := t.Context()
	identity := Matrix([][]float64{{1, 0}, {0, 1}})
	m := must(New(0.5, Action{[]float64{0, 1}, identity}))
	features := fit.DesignOf([][]float64{{1}, {1}})
	o := must(m.Solve(ctx))
	wide := Action{make([]float64, 17), Sparse(slices.Repeat([][]Transition{{{0, 1}}}, 17))}
	for expected, err := range map[string]error{
		"is 1, expected 0 to 0.9999": getError(New(1, m.actions...)),
		"at least one action":        getError(New(0.5)),
		"reward is NaN at state 1":   getError(New(0.5, Action{[]float64{0, math.NaN()}, identity})),
		"kernel is nil":              getError(New(0.5, Action{Reward: []float64{0}})),
		"2 rows, expected 1":         getError(New(0.5, Action{[]float64{0}, identity})),
		"To = 1":                     getError(New(0.5, Action{[]float64{0}, Sparse{{{1, 1}}}})),
		"state 0 sum to 0.5":         getError(New(0.5, Action{[]float64{0}, Sparse{{{0, 0.5}}}})),
		"takes action 1":             getError(m.Value(ctx, Policy{0, 1})),
		"more than 65536 policies":   getError(must(New(0.5, wide, wide)).Policies()),
		"μ sums to 2":                getError(m.Density(ctx, []float64{1, 1})),
		"μ is 0 at state 1":          getError(m.Concentration(ctx, []float64{1, 0})),
		"policies is empty":          getError(m.Capacity(ctx, features, nil, nil)),
		"features is nil":            getError(ValueIteration{}.Run(ctx, m)),
		"unknown norm":               getError(ValueIteration{Features: features, Norm: "l3"}.Run(ctx, m)),
		"Draws = 2":                  getError(PolicyIteration{Features: features, Sampling: Sampling{States: math.MaxInt, Draws: 2}}.Run(ctx, m)),
		"0 Values and 0 Policies":    getError(o.Theorem5(ctx, Run{}, ValueError, m.Uniform())),
		`norm is "sup"`:              getError(o.Theorem8(ctx, o.Value, fit.Sup, m.Uniform())),
	} {
		if err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func TestCancellingReturnsContextError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	m := newRandomMDP(sim.NewRandomStream(3, 0), true)
	features := newRandomFeatures(sim.NewRandomStream(3, 1), m)
	for k, err := range []error{
		getError(m.Solve(ctx)), getError(m.Concentration(ctx, m.Uniform())),
		getError(ValueIteration{Features: features, Steps: math.MaxInt}.Run(ctx, m)),
		getError(PolicyIteration{Features: features, Steps: math.MaxInt}.Run(ctx, m)),
	} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: %v", k, err)
		}
	}
}
