package fit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

func sampleNormals(n int, stream uint64) []float64 {
	random := sim.NewRandomStream(1, stream)
	values := make([]float64, n)
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

func TestTabulationMatchesEvaluation(t *testing.T) {
	const n = 30
	for dim := 1; dim <= len(cylinder); dim++ {
		x := sim.SampleKronecker(cylinderBox[:dim], n)
		x.Set(0, []float64{3, 2 * math.Pi, 10}[:dim])
		for name, build := range linearFamilies {
			for _, size := range []int{1, 9, 18, 30, 70, 220} {
				f := build(cylinder[:dim], size)
				alpha := sampleNormals(f.Size(), 0)
				actual, expected := make([]float64, n), make([]float64, n)
				f.Tabulate(x).Apply(alpha, actual)
				f.Evaluate(alpha, x, expected)
				if !floats.EqualApprox(actual, expected, 1e-12) {
					t.Errorf("%s with the counts %v: the values are %v, expected %v", name, f.Counts(), actual, expected)
				}
			}
		}
	}
}

func TestRefitConvergesToTheExactFit(t *testing.T) {
	x := sim.SampleKronecker(cylinderBox[:2], 3200)
	r, err := NewRegression(t.Context(), 0, Radial(cylinder[:2], 400).Design(x), slices.Repeat([]float64{1}, x.Len()))
	if err != nil {
		t.Fatal(err)
	}
	y := sampleNormals(x.Len(), 0)
	expected, _ := r.Fit(t.Context(), L2, y)
	if r.gram, err = newLinearSolver(t.Context(), r.gram.a, nil, true); err != nil {
		t.Fatal(err)
	}
	alpha := make([]float64, len(expected))
	for range 10 {
		alpha, _ = r.Refit(t.Context(), L2, y, alpha)
	}
	if maxError := floats.Distance(alpha, expected, math.Inf(1)); !(maxError < 1e-6) {
		t.Errorf("the error after 10 fits is %g, expected below 1e-6", maxError)
	}
}

func TestSupportsClampToTheLocalRange(t *testing.T) {
	supports := DesignOf([][]float64{{0.5, 0}, {0.005, 0.005}, {0.2, 0}, {1, 0}}).FindSupports()
	y := []float64{2, 100, 3, 1}
	for _, coefficient := range []float64{-5, 1, 1.5, 2, 2.5, 3, 50} {
		if actual, expected := supports.Clamp(0, coefficient, y), min(max(coefficient, 1), 3); actual != expected {
			t.Errorf("%v is clamped to %v, expected %v", coefficient, actual, expected)
		}
		if actual := supports.Clamp(1, coefficient, y); actual != coefficient {
			t.Errorf("%v is clamped to %v by an empty support, expected no change", coefficient, actual)
		}
	}
}
