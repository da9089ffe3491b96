package learn

import (
	"math"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"bellmesh/control"
	_ "bellmesh/internal/seeded"
	"bellmesh/sim"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// exitEnvironment is an environment without a model: dx = u dt + σ dW on [0, 1], with β = 1. Exiting at x = 1 pays 1,
// and the state is clamped at x = 0.
type exitEnvironment struct {
	sigma       float64
	sampleCount atomic.Int64
}

func (e *exitEnvironment) Specification() *sim.Spec {
	return &sim.Spec{
		States:   []sim.State{{Name: "x", Range: sim.Interval{Hi: 1}, Edges: [2]sim.Edge{sim.Clamp, sim.Exit}}},
		Controls: []sim.Control{{Name: "u"}}, Actions: [][]float64{{-1}, {1}},
		Discount: 1, Period: 0.001, Limit: 10, Starts: [][]float64{{0.5}},
	}
}

func (e *exitEnvironment) NewObserver(_ int, seed, path uint64) sim.Observer {
	random := sim.NewRandomStream(seed, path)
	return func(p *sim.Transitions) error {
		e.sampleCount.Add(int64(p.Len()))
		for k, time := range p.Duration {
			x := p.From[0][k]
			y := x + p.U[0][k]*time + e.sigma*math.Sqrt(time)*random.NormFloat64()
			p.To[0][k] = min(max(y, 0), 1)
			p.Time[k] = time
			p.Reward[k] = 0
			p.Discount[k] = math.Exp(-time)
			if y > 1 {
				p.Time[k] *= (1 - x) / (y - x)
				p.Reward[k] = math.Exp(-p.Time[k])
				p.Discount[k] = 0
			}
		}
		return nil
	}
}

// computeExactValue is exact away from x = 0: e^(−λ(1 − x)), where σ²λ²/2 + λ = 1.
func (e *exitEnvironment) computeExactValue(x float64) float64 {
	return math.Exp(-2 / (1 + math.Sqrt(1+2*e.sigma*e.sigma)) * (1 - x))
}

// solveWithoutModel passes a model with a nil system, so that any use of the equations panics.
func (e *exitEnvironment) solveWithoutModel(t *testing.T, o control.Options) (*control.Solution, error) {
	return solveInEnvironment(t.Context(), &sim.Model{Spec: *e.Specification()}, e, o)
}

func TestLearnsWithoutModel(t *testing.T) {
	for _, v := range variants {
		for _, sigma := range []float64{0, 0.3} {
			env := &exitEnvironment{sigma: sigma}
			s, err := env.solveWithoutModel(t, control.Options{Method: v.method, Variant: v.name, Uniform: []int{41}, Samples: 200_000})
			if expectsError := sigma > 0 && v.name == finiteDifference; expectsError != (err != nil) {
				t.Fatalf("%s with σ = %v: error is %v, expected an error: %t", v.name, sigma, err, expectsError)
			} else if expectsError {
				continue
			}
			if observed := env.sampleCount.Load(); observed != 200_000 || s.Status.Samples != 200_000 {
				t.Errorf("%s %s observed %d transitions and reports %d, expected 200000", v.method, v.name, observed, s.Status.Samples)
			}
			tolerance := 0.0015 // the measured errors are 0.0007, 0.009 for Q-learning, and 0.018 with noise
			if sigma > 0 {
				tolerance = 0.03
			} else if v.method == QLearning {
				tolerance = 0.02
			}
			for _, x := range []float64{0.3, 0.55, 0.8} {
				u := sim.NewBatch(1, 1)
				s.Policy(sim.BatchOf([]float64{x}), u)
				got := s.Value.At([]float64{x})
				if u[0][0] != 1 || v.name != perCell && !scalar.EqualWithinAbs(got, env.computeExactValue(x), tolerance) {
					t.Errorf("%s %s with σ = %v: at %v, u = %v and V = %v, expected 1 and %v", v.method, v.name, sigma, x, u[0][0], got, env.computeExactValue(x))
				}
			}
		}
	}
}

func TestEstimatesDriftAndNoise(t *testing.T) {
	s := must((&exitEnvironment{sigma: 0.3}).solveWithoutModel(t, control.Options{Method: Indirect, Uniform: []int{11}, Samples: 200_000}))
	n := countEstimateColumns(1, true)
	middle := s.Data[estimateArray].([]float32)[5*2*n:]
	for action, expected := range []float64{-1, 1} {
		e := estimate(middle[action*n:][:n])
		f := float64(e[driftColumn])
		sigma := e.factorCovariance(1)[0][0]
		// The measured sampling errors are 0.017 and 0.003.
		if !scalar.EqualWithinAbs(f, expected, 0.035) || !scalar.EqualWithinAbs(sigma, 0.3, 0.006) {
			t.Errorf("f = %v and σ = %v, expected %v and 0.3", f, sigma, expected)
		}
	}
}

// Two or three transitions make the covariance singular.
func TestFactorMatchesSampleCovariance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const duration = 0.5
		dim := rapid.IntRange(1, 4).Draw(t, "dim")
		n := rapid.IntRange(2, 20).Draw(t, "transitions")
		random := sim.NewRandomStream(rapid.Uint64().Draw(t, "seed"), 0)
		e := make(estimate, countEstimateColumns(dim, true))
		w := sim.NewBatch(dim, n)
		for k := range n {
			for i := range w {
				w[i][k] = 3 + random.NormFloat64()
			}
			e.addNonterminal(0, w.Point(k, nil), duration)
		}
		sigma := e.factorCovariance(dim)
		for i := range dim {
			for j := range dim {
				got := 0.0
				expected := duration * stat.Covariance(w[i], w[j], nil) * float64(n-1) / float64(n)
				for k := range dim {
					got += sigma[i][k] * sigma[j][k]
				}
				tolerance := 1e-6 // float32 rounding
				if pivot := min(i, j); sigma[pivot][pivot] == 0 {
					tolerance = 0.05 // dropping a pivot below 10⁻⁴ of its variance changes a correlation by up to 0.01
				}
				if !scalar.EqualWithinAbs(got, expected, tolerance) {
					t.Fatalf("entry %d, %d is %v, expected %v", i, j, got, expected)
				}
			}
		}
	})
}

func TestFewSamplesDoNotConverge(t *testing.T) {
	for _, v := range variants {
		for _, samples := range []int{1, 300} {
			s := must(new(exitEnvironment).solveWithoutModel(t, control.Options{Method: v.method, Variant: v.name, Uniform: []int{200}, Samples: samples}))
			if st := s.Status; st.Converged || st.Remark == "" || st.Samples != samples || math.IsNaN(st.Residual) {
				t.Errorf("%s %s ends with %+v, expected a remark and no convergence", v.method, v.name, st)
			}
		}
	}
}
