package study

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestReplacement(t *testing.T) {
	s := mustSucceed(Find("replacement"))
	directory := t.TempDir()
	s.run = replacementStudy{sizes: []int{50, 250}, stepCount: 12, fineCellCount: 3000, coarseCellCount: 100, sampleCounts: []int{1000}, seedCount: 3, dpi: 72}.run
	n := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory})).Numbers
	// On 3000 cells, the measured errors of the threshold and the value are 5e-6 and 3e-5.
	if !scalar.EqualWithinAbs(n["threshold"], 4.8665, 1e-5) || !scalar.EqualWithinAbs(n["threshold_fitted"], 4.8665, 0.2) || !(n["value_error"] <= 6e-5) {
		t.Errorf("the thresholds are %v and %v, and the value error is %v", n["threshold"], n["threshold_fitted"], n["value_error"])
	}
	if !(5 < n["c_50"] && n["c_250"] < 6.02 && n["scaled_l1_250"] < n["scaled_l1_50"]/2 && n["scaled_l2_250"] < n["scaled_l2_50"] && n["scaled_sup_250"] > 12) {
		t.Errorf("the results do not show the trends of Table 1: %v", n)
	}
	for _, file := range []string{replacementFigure, replacementNormsFigure, thresholdFigure} {
		checkFigure(t, directory, file)
	}
}

func TestThresholdMatchesClosedFormForAllCosts(t *testing.T) {
	for _, cost := range []float64{0, 0.5, 12, 200, 10_000} {
		results := &replacementResults{fineCellCount: 5000, coarseCellCount: 2}
		if err := results.solvePlainAsset(t.Context(), cost); err != nil || !scalar.EqualWithinAbs(results.threshold, results.exactThreshold, 0.01) {
			t.Errorf("cost %v: got %v (%v), expected %v", cost, results.threshold, err, results.exactThreshold)
		}
	}
}

func TestSolverMatchesClosedFormOfReplacement(t *testing.T) {
	overrides := map[string]float64{"cost": 40, "slope": 3, "lambda": 0.8, "gamma": 0.7}
	g := mustSucceed(discretizeAsset(overrides, 2))
	s := mustSucceed(methods.Solve(t.Context(), mustSucceed(problem.Load("replacement", overrides)).Model, control.Options{Vertices: 300}))
	threshold := g.computeExactThreshold()
	for _, x := range []float64{0, 2, threshold - 0.2, threshold + 0.2} {
		u := sim.NewBatch(1, 1)
		err := s.Policy(sim.Batch{{x}}, u)
		actual, expected := s.Value.At([]float64{x}), -g.computeExactValue(threshold, x)
		if err != nil || !scalar.EqualWithinRel(actual, expected, 1e-3) || (u[0][0] == 1) != (x > threshold) {
			t.Errorf("x = %v: V is %v and replace is %v (%v), expected %v and the threshold %v", x, actual, u[0][0], err, expected, threshold)
		}
	}
}

func TestWearKernelMatchesProblemFile(t *testing.T) {
	const cellCount, shockCount = 8, 20_000
	overrides := map[string]float64{"x_max": 4}
	g := mustSucceed(discretizeAsset(overrides, cellCount))
	m := mustSucceed(problem.Load("replacement", overrides)).Model
	shock := m.Map.Shocks[0]
	w := floats.Span(make([]float64, shockCount), shock.Center-shock.Scale, shock.Center+shock.Scale)
	q := mustSucceed(g.Q(g.wear))
	next, running := sim.NewBatch(1, shockCount), make([]float64, shockCount)
	for action, u := range m.Actions {
		for cell, x := range g.wear {
			m.Map.Next(sim.Batch{slices.Repeat([]float64{x}, shockCount)}, sim.Batch{slices.Repeat(u, shockCount)}, sim.Batch{w}, next, running)
			expected := 0.0
			for k, wear := range next[0] {
				expected += (g.Gamma()*g.wear[int(wear/g.limit*cellCount)] - running[k]) / shockCount
			}
			if !scalar.EqualWithinAbs(q[action][cell], expected, 1e-3) {
				t.Errorf("replace = %v at x = %v: Q is %v, expected %v", u, x, q[action][cell], expected)
			}
		}
	}
}

func TestWearKernelMatchesWrappedExponential(t *testing.T) {
	const cells = 5
	const rate = 0.4 // per cell
	for _, restart := range []bool{false, true} {
		kernel := wearKernel{cells, math.Exp(-rate), restart}
		for x := range cells {
			expected := make([]float64, cells)
			row := make([]float64, cells)
			column := make([]float64, cells)
			start := float64(x) + 0.5
			if restart {
				start = 0
			}
			for y := range 100 {
				expected[y%cells] += math.Exp(-rate*max(0, float64(y)-start)) - math.Exp(-rate*max(0, float64(y+1)-start))
			}
			unitMass := make([]float64, cells)
			unitMass[x] = 1
			kernel.Advance(unitMass, row)
			v := []float64{3, -1, 4, 1, -5}
			kernel.Expect(v, column)
			if !floats.EqualApprox(row, expected, 1e-12) || !scalar.EqualWithinAbs(column[x], floats.Dot(expected, v), 1e-12) {
				t.Errorf("restart %v, row %d: got %v and the mean %v, expected %v", restart, x, row, column[x], expected)
			}
		}
	}
}
