package fit

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// buildShiftMatrix returns Φ′(Φ − γΦ₊) for a shift along a cylinder.
func buildShiftMatrix(t *testing.T, gamma, shift float64) sparseMatrix {
	states := []sim.State{{Range: sim.Interval{Hi: 1}, Edges: [2]sim.Edge{sim.Wrap, sim.Wrap}}, {Range: sim.Interval{Hi: 1}}}
	family := Radial(states, 400)
	x := sim.SampleKronecker(sim.Box{{Hi: 1}, {Hi: 1}}, 3200)
	phi := family.Design(x)
	ones := slices.Repeat([]float64{1}, x.Len())
	floats.AddConst(shift, x[0])
	next := family.Design(x).CombineRows(x.Len(), func(k int, add func(int, float64)) { add(k, gamma) })
	a, err := computeWeightedProduct(t.Context(), 0, phi, phi.subtract(next), ones)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestGMRESMatchesBandLU(t *testing.T) {
	for _, gamma := range []float64{0, 0.9} {
		a := buildShiftMatrix(t, gamma, 0.13)
		expected, b := make([]float64, len(a)), make([]float64, len(a))
		for i := range expected {
			expected[i] = math.Sin(float64(i))
		}
		a.apply(expected, b)
		for _, iterative := range []bool{false, true} {
			s, err := newLinearSolver(t.Context(), a, make([]float64, len(a)), iterative)
			if err != nil {
				t.Fatal(err)
			}
			got, err := s.solve(t.Context(), b)
			if maxError := floats.Distance(got, expected, math.Inf(1)); err != nil || !(maxError < 1e-5) || iterative != (s.factors == nil) {
				t.Errorf("γ = %v, iterative %v: error %v, expected below 1e-5; %v, factorized %v", gamma, iterative, maxError, err, s.factors != nil)
			}
		}
	}
}

func TestGMRESFallbackDetectsSingularSystem(t *testing.T) {
	a := buildShiftMatrix(t, 1, 0.13) // constants are in its null space
	s, err := newLinearSolver(t.Context(), a, slices.Repeat([]float64{1e-11}, len(a)), true)
	if err == nil {
		_, err = s.solve(t.Context(), slices.Repeat([]float64{1}, len(a)))
	}
	if !errors.Is(err, ErrSingular) {
		t.Errorf("got %v, expected ErrSingular", err)
	}
}
