package mdp

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// newRandomMDP has self-loops, terminal rows, missing actions and successors within spread of their state.
func newRandomMDP(r *rand.Rand, states, actions, spread int) *MDP {
	m := New(states, actions, 3)
	for s := range states {
		rows := m.Rows(s, s+1)
		for a := range actions {
			rows.Reward[a] = float32(r.NormFloat64())
			if a > 0 && r.IntN(10) == 0 {
				rows.Reward[a] = float32(math.Inf(-1))
			}
			discount := 0.7 + 0.28*r.Float32()
			fractions := []float32{r.Float32(), r.Float32(), r.Float32()}
			if r.IntN(20) == 0 {
				discount = 0
			}
			for j, fraction := range fractions {
				rows.Next[3*a+j] = int32(min(max(s+r.IntN(2*spread+1)-spread, 0), states-1))
				rows.Weight[3*a+j] = discount * fraction / (fractions[0] + fractions[1] + fractions[2])
			}
		}
	}
	return m
}

// solveReference is value iteration in float64, written from the equation alone.
func solveReference(m *MDP) []float64 {
	value := make([]float64, m.StateCount)
	for change := 1.0; change > 1e-9; {
		old := slices.Clone(value)
		change = 0
		for s := range value {
			rows := m.Rows(s, s+1)
			value[s] = float64(m.StoppingValue)
			for a, reward := range rows.Reward {
				q := float64(reward)
				for j := a * m.RowWidth; j < (a+1)*m.RowWidth; j++ {
					q += float64(rows.Weight[j]) * old[rows.Next[j]]
				}
				value[s] = max(value[s], q)
			}
			change = max(change, math.Abs(value[s]-old[s]))
		}
	}
	return value
}

func TestSolverEqualsValueIteration(t *testing.T) {
	var solver Solver // reused, as between rounds
	for seed := range uint64(12) {
		r := rand.New(rand.NewPCG(seed, 0))
		m := newRandomMDP(r, 1+r.IntN(4*BlockSize), 1+r.IntN(4), []int{2, 50, 5000}[seed%3])
		if seed%4 == 0 {
			m.StoppingValue = -0.5
		}
		start := make([]float32, m.StateCount)
		for s := range start {
			start[s] = float32(10 * r.NormFloat64())
		}
		if seed%2 == 1 { // a cold start, which advances a front if the rows are short
			start = slices.Repeat(start[:1], len(start))
		}
		expected := solveReference(m)
		// The residual and the allowance for rounding, over 1 less the largest discount.
		tolerance := (1e-5 + 0x1p-20*max(slices.Max(expected), -slices.Min(expected))) / 0.02
		iterated, _, _ := m.IterateValues(t.Context(), start, 1e-5, 1000)
		var first []float32
		for _, workers := range []int{1, 3} {
			value := slices.Clone(start)
			result, err := solver.Solve(t.Context(), m, value, Options{Tolerance: 1e-5, Workers: workers})
			if err != nil || !result.Converged || result.Residual > 1e-5 {
				t.Fatalf("seed %d: residual %v, error %v", seed, result.Residual, err)
			}
			for s, v := range value {
				rows := m.Rows(s, s+1)
				for _, got := range []float32{v, iterated[s], m.computeQValue(&rows, 0, result.Policy[s], value)} {
					if !scalar.EqualWithinAbs(float64(got), expected[s], tolerance) {
						t.Fatalf("seed %d, state %d: %v, expected %v", seed, s, got, expected[s])
					}
				}
			}
			if first == nil {
				first = value
			} else if !slices.Equal(first, value) {
				t.Fatalf("seed %d: the values depend on the number of workers", seed)
			}
		}
	}
}

func TestSolverReportsNonConvergence(t *testing.T) {
	m := New(2, 1, 1) // two states that form a cycle with positive reward
	copy(m.Blocks[0].Reward, []float32{1, 1})
	copy(m.Blocks[0].Next, []int32{1, 0})
	copy(m.Blocks[0].Weight, []float32{1, 1})
	result, err := new(Solver).Solve(t.Context(), m, make([]float32, 2), Options{Tolerance: 1e-6, MaxSweeps: 100})
	if err != nil || result.Converged || result.Residual < 1 {
		t.Errorf("got %+v, %v", result, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := new(Solver).Solve(ctx, m, make([]float32, 2), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled solve returned %v", err)
	}
}

func newSolvedChain(t *testing.T, seed uint64, states int) (*Chain, []float32) {
	m := newRandomMDP(rand.New(rand.NewPCG(seed, 0)), states, 2, 10)
	value := make([]float32, states)
	result, err := new(Solver).Solve(t.Context(), m, value, Options{Tolerance: 1e-7})
	chain, failure := m.BuildChain(t.Context(), result.Policy, 0)
	if err = errors.Join(err, failure); err != nil {
		t.Fatal(err)
	}
	return chain, value
}

func TestInfluenceIsARowOfTheResolvent(t *testing.T) {
	const n = 60
	chain, _ := newSolvedChain(t, 1, n)
	resolvent := mat.NewDense(n, n, nil)
	for x := range n {
		resolvent.Set(x, x, 1)
		next, weight := chain.row(int32(x))
		for j, y := range next {
			resolvent.Set(x, int(y), resolvent.At(x, int(y))-float64(weight[j]))
		}
	}
	if err := resolvent.Inverse(resolvent); err != nil {
		t.Fatal(err)
	}
	for x := range n {
		source := make([]float32, n)
		source[x] = 1
		influence, err := chain.ComputeInfluence(t.Context(), source, 1e-6)
		for y, got := range influence {
			if expected := resolvent.At(x, y); err != nil || !scalar.EqualWithinAbs(float64(got), expected, 1e-4) {
				t.Fatalf("I(%d|%d) = %v, expected %v (%v)", y, x, got, expected, err)
			}
		}
	}
}

func TestVarianceEqualsMonteCarlo(t *testing.T) {
	chain, value := newSolvedChain(t, 2, 30)
	variance, err := chain.ComputeVariance(t.Context(), value, Options{Tolerance: 1e-6})
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(3, 0))
	for x := 0; x < chain.StateCount; x += 5 {
		returns := make([]float64, 20_000)
		for k := range returns {
			for s, weight := int32(x), 1.0; weight > 1e-5; {
				next, w := chain.row(s)
				returns[k] += weight * float64(chain.Blocks[0].Reward[s])
				discount := w[0] + w[1] + w[2]
				j := 0
				for pick := r.Float32()*discount - w[0]; pick > 0 && j < 2; pick -= w[j] {
					j++
				}
				s = next[j]
				weight *= float64(discount)
			}
		}
		// The estimate's standard error is about 1%.
		if expected := stat.Variance(returns, nil); !scalar.EqualWithinAbs(float64(variance[x]), expected, 0.05*expected+1e-9) {
			t.Errorf("σ²(%d) = %v, sampled %v", x, variance[x], expected)
		}
	}
}

// A discounted reward at the end of a corridor, along which each state can step either way.
func TestColdStartBacksUpEachStateFewTimes(t *testing.T) {
	const stateCount, discount = 8 * BlockSize, 0.9999
	m := New(stateCount, 2, 3)
	for s := range stateCount {
		rows := m.Rows(s, s+1)
		copy(rows.Next, []int32{int32(max(s-1, 0)), int32(s), int32(s), int32(min(s+1, stateCount-1)), int32(s), int32(s)})
		copy(rows.Weight, []float32{discount, 0, 0, discount, 0, 0})
		if s == 0 {
			rows.Reward[0], rows.Weight[0] = 1, 0
		}
	}
	value := make([]float32, stateCount)
	result, err := new(Solver).Solve(t.Context(), m, value, Options{Tolerance: 1e-6})
	if err != nil || !result.Converged || result.Sweeps > 5 {
		t.Fatalf("converged: %v, sweeps: %v, error: %v; expected convergence within 5 sweeps", result.Converged, result.Sweeps, err)
	}
	for s, v := range value {
		if expected := math.Pow(discount, float64(s)); math.Abs(float64(v)-expected) > 1e-3*expected || result.Policy[s] != 0 {
			t.Fatalf("state %d has the value %v and the action %d, expected %v and 0", s, v, result.Policy[s], expected)
		}
	}
}
