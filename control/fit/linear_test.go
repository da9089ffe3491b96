package fit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
)

var linearFamilies = map[string]func([]sim.State, int) Linear{"polynomials": Polynomials, "cosines": Cosines, "radial": Radial}

// cylinder has a periodic axis between two nonperiodic ones.
var (
	cylinderBox = sim.Box{{Lo: -1, Hi: 3}, {Lo: 0, Hi: 2 * math.Pi}, {Lo: 10, Hi: 11}}
	cylinder    = []sim.State{{Range: cylinderBox[0]}, {Range: cylinderBox[1], Edges: [2]sim.Edge{sim.Wrap, sim.Wrap}}, {Range: cylinderBox[2]}}
)

func TestLinearFamiliesMatchGradientsAndDesignMatrices(t *testing.T) {
	const n = 9
	x := sim.SampleKronecker(cylinderBox, n)
	x.Set(0, []float64{3, 2 * math.Pi, 10})
	for name, build := range linearFamilies {
		for _, size := range []int{1, 2, 11, 30, 70, 220} {
			f := build(cylinder, size)
			random := sim.NewRandomStream(1, uint64(size))
			if f.Size() > size || 2*f.Size() <= size || !slices.Equal(build(cylinder, f.Size()).Counts(), f.Counts()) {
				t.Errorf("%s: size %d gives counts %v", name, size, f.Counts())
			}
			alpha := f.Start(0)
			gradient := f.Start(0)
			values := make([]float64, n)
			product := make([]float64, n)
			for j := range alpha {
				alpha[j] = random.NormFloat64()
			}
			f.Evaluate(alpha, x, values)
			f.Design(x).Apply(alpha, product)
			if !floats.EqualApprox(values, product, 1e-12) {
				t.Errorf("%s, %d: Φα is %v, expected V = %v", name, size, product, values)
			}
			weights := x[0]
			f.Backward(alpha, x, weights, gradient)
			numerical := fd.Gradient(nil, func(a []float64) float64 {
				f.Evaluate(a, x, values)
				return floats.Dot(weights, values)
			}, alpha, &fd.Settings{Step: 1e-3})
			if !floats.EqualApprox(gradient, numerical, 1e-8) {
				t.Errorf("%s, %d: the gradient is %v, expected %v from finite differences", name, size, gradient, numerical)
			}
		}
	}
}

func TestLinearFamiliesFitAcrossPeriodicBoundary(t *testing.T) {
	sample := func(x sim.Batch) (y []float64) {
		for k := range x.Len() {
			y = append(y, math.Cos(x[0][k]+1)/2+math.Sin(x[1][k]+1))
		}
		return y
	}
	x := sim.SampleKronecker(cylinderBox[:2], 2000)
	testPoints := sim.SampleKroneckerFrom(cylinderBox[:2], 2000, 200)
	testPoints.Set(0, []float64{0, 0})
	testPoints.Set(1, []float64{0, 2 * math.Pi})
	tolerances := map[string]float64{"polynomials": 1e-9, "cosines": 0.04, "radial": 0.009} // the errors are 2e-11 (rounding), 0.023 and 0.0042
	for name, build := range linearFamilies {
		f := build(cylinder[:2], 200)
		got := make([]float64, testPoints.Len())
		r, err := NewRegression(t.Context(), 0, f.Design(x), slices.Repeat([]float64{1}, x.Len()))
		if err != nil {
			t.Fatal(err)
		}
		alpha, _ := r.Fit(t.Context(), L2, sample(x))
		f.Evaluate(alpha, testPoints, got)
		if maxError := floats.Distance(got, sample(testPoints), math.Inf(1)); !(maxError <= tolerances[name]) || !scalar.EqualWithinAbs(got[0], got[1], 1e-12) {
			t.Errorf("%s: error %g, expected at most %g; jump of %g at the periodic boundary", name, maxError, tolerances[name], got[0]-got[1])
		}
	}
}

func TestClampingAndAveragingPreventOvershoot(t *testing.T) {
	const n = 400
	f := Radial(cylinder[:1], 20)
	x := sim.SampleKronecker(cylinderBox[:1], n)
	e := Evaluation{Phi: f.Design(x), Reward: make([]float64, n), Mu: slices.Repeat([]float64{1}, n)}
	e.Next = e.Phi.CombineRows(n, func(int, func(int, float64)) {})
	for k, position := range x[0] {
		e.Reward[k] = math.Copysign(1, position-1)
	}
	plain, _ := e.TemporalDifference(t.Context())
	averaged, _ := e.WithAveraging(slices.Repeat([]bool{true}, f.Size())).TemporalDifference(t.Context())
	clamped := slices.Clone(plain)
	supports := e.Phi.FindSupports()
	for j, coefficient := range plain {
		clamped[j] = supports.Clamp(j, coefficient, e.Reward)
	}
	if !(floats.Max(plain) >= 1.1) || !scalar.EqualWithinAbs(floats.Max(averaged), 1, 1e-9) || floats.Max(clamped) != 1 || floats.Min(clamped) != -1 {
		t.Errorf("plain %v, averaged %v, clamped %v; expected only plain to overshoot 1", plain, averaged, clamped)
	}
}
