package fit

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/mat"

	"bellmesh/sim"
)

func computeFitError(t *testing.T, norm Norm, rows [][]float64, y, mu []float64) float64 {
	t.Helper()
	phi := DesignOf(rows)
	r, err := NewRegression(t.Context(), 0, phi, mu)
	if err != nil {
		t.Fatal(err)
	}
	alpha, err := r.Fit(t.Context(), norm, y)
	if err != nil {
		t.Fatal(err)
	}
	e := make([]float64, len(y))
	phi.Apply(alpha, e)
	return norm.Of(floats.SubTo(e, e, y), mu)
}

func TestChainFitErrorsMatchClosedForms(t *testing.T) {
	for _, n := range []int{5, 20, 201, 5000} {
		rows := make([][]float64, n)
		y := make([]float64, n)
		size := float64(n)
		for k := range rows {
			rows[k] = []float64{1, float64(k + 1), 2, 0} // the last two are redundant
		}
		y[0], y[n-1] = 1, 1
		for norm, expected := range map[Norm]float64{Sup: 0.5, L1: 2 / size, L2: math.Sqrt(2*size-4) / size} {
			if got := computeFitError(t, norm, rows, y, slices.Repeat([]float64{1}, n)); !scalar.EqualWithinAbs(got/expected, 1, 1e-7) {
				t.Errorf("%d states, %s: error %g, expected %g", n, norm, got, expected)
			}
		}
	}
}

// The best line in L1 passes through two points, and the best in the sup norm is the best for some three.
func TestFitsMatchExhaustiveSearch(t *testing.T) {
	for seed := range uint64(40) {
		const n = 12
		random := sim.NewRandomStream(seed, 0)
		rows := make([][]float64, n)
		y := make([]float64, n)
		mu := make([]float64, n)
		for k := range rows {
			rows[k] = []float64{1, float64(k)}
			y[k] = 1e3 * random.NormFloat64()
			mu[k] = random.Float64()
		}
		y[0], mu[0] = 1e9, 0
		expected := map[Norm]float64{L1: math.Inf(1)}
		e := make([]float64, n)
		for i := 1; i < n; i++ {
			for j := i + 1; j < n; j++ {
				for k := range e {
					e[k] = y[k] - y[i] - (y[j]-y[i])*float64(k-i)/float64(j-i)
				}
				expected[L1] = min(expected[L1], L1.Of(e, mu))
				expected[Sup] = max(expected[Sup], Sup.Of(e[i:j], mu[i:j])/2)
			}
		}
		for norm, minError := range expected {
			if got := computeFitError(t, norm, rows, y, mu); !scalar.EqualWithinAbs(got/minError, 1, 1e-7) {
				t.Errorf("seed %d, %s: error %g, expected %g", seed, norm, got, minError)
			}
		}
	}
}

// newBandedMatrix returns a random matrix with three entries near the diagonal of each row, in sparse and dense form.
func newBandedMatrix(random *rand.Rand, n, columns, offset int) (*Design, *mat.Dense) {
	rows := make([][]float64, n)
	dense := mat.NewDense(n, columns, nil)
	for k := range rows {
		rows[k] = dense.RawRowView(k)
		for j := range 3 {
			rows[k][(k*columns/n+offset+j)%columns] = random.NormFloat64()
		}
	}
	return DesignOf(rows), dense
}

func TestEvaluationsMatchDenseAlgebra(t *testing.T) {
	for seed := range uint64(40) {
		random := sim.NewRandomStream(seed, 1)
		columns := 1 + random.IntN(40)
		n := 4 * columns
		phi, densePhi := newBandedMatrix(random, n, columns, 0)
		next, difference := newBandedMatrix(random, n, columns, random.IntN(5))
		difference.Sub(densePhi, difference)
		e := Evaluation{Phi: phi, Next: next}
		for range n {
			e.Reward, e.Mu = append(e.Reward, random.NormFloat64()), append(e.Mu, random.Float64())
		}
		check := func(test *mat.Dense, got []float64, err error) {
			var weighted, a, b, expected mat.Dense
			weighted.Mul(test.T(), mat.NewDiagDense(n, e.Mu))
			a.Mul(&weighted, difference)
			b.Mul(&weighted, mat.NewVecDense(n, e.Reward))
			if err := errors.Join(err, expected.Solve(&a, &b)); err != nil || !floats.EqualApprox(got, expected.RawMatrix().Data, 1e-7) {
				t.Errorf("seed %d: got %v, %v; expected %v", seed, got, err, expected.RawMatrix().Data)
			}
		}
		alpha, err := e.Residual(t.Context())
		check(difference, alpha, err)
		alpha, err = e.TemporalDifference(t.Context())
		check(densePhi, alpha, err)
	}
}

// With φ = (1, 2), both states leading to the second and γ = 5/6, system (34) is 0·α = b.
func TestSingularSystemsAreReported(t *testing.T) {
	evaluation := func(rows ...[]float64) Evaluation {
		phi := DesignOf(rows)
		next := phi.CombineRows(2, func(_ int, add func(int, float64)) { add(1, 5.0/6) })
		return Evaluation{Phi: phi, Next: next, Reward: []float64{1, 1}, Mu: []float64{0.5, 0.5}}
	}
	e := evaluation([]float64{1}, []float64{2})
	if _, err := e.TemporalDifference(t.Context()); !errors.Is(err, ErrSingular) {
		t.Errorf("system (34): %v", err)
	}
	if alpha, err := e.Residual(t.Context()); err != nil || !(math.Abs(alpha[0]+0.6) <= 1e-12) {
		t.Errorf("system (33): %v, %v; expected −0.6", alpha, err)
	}
	if _, err := evaluation([]float64{1, 0.3}, []float64{2, 0.6}).Residual(t.Context()); !errors.Is(err, ErrSingular) {
		t.Errorf("system (33) with a repeated feature: %v", err)
	}
}
