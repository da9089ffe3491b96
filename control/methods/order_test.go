package methods_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
)

// TestSchemeConvergenceOrder halves the cell size h of a uniform mesh, and compares the rate at
// which the mean absolute error of V falls with the theoretical order.
//
// A semi-Lagrangian transition of duration τ ∝ h has an interpolation error of O(h²), and a
// trajectory takes O(1/τ) transitions, so the error is O(h). With noise, the two-point increments
// add a weak error of O(τ), which is O(h) too, or O(τ²) for a quadratic V. Upwind differences have a truncation error of O(h),
// which exponential fitting makes O(h²) with noise.
// The correction of `adaptive` cancels the leading interpolation error, which leaves O(h²), unless
// holding a control for τ keeps it from reacting to noise.
func TestSchemeConvergenceOrder(t *testing.T) {
	const (
		discreteControl = "[[control]]\nname = 'u'\nvalues = [1, 2]\n" // u = 2 is optimal everywhere
		objective       = minimizeObjective + "discount = 1\n"
		noise           = "noise = [0.5]"
	)
	riccatiSolution := (math.Sqrt(5) - 1) / 2 // p² + βp = 1
	constantControlOrders := map[string]float64{"adaptive": 2, "paper": 1, "finite-difference": 1}
	for _, c := range []struct {
		name, source string
		orders       map[string]float64 // by method
		exactValue   func(x []float64) float64
		cellCount    int     // per axis, on the coarsest of three meshes
		tolerance    float64 // covers the higher-order terms on these meshes
	}{
		{
			// Two states, because in one a transition can end on a vertex, with no interpolation error.
			name: "deterministic",
			source: formatState("x", "-1, 1", "u", "") + formatState("y", "-1, 1", "-y", "") +
				discreteControl + objective + "running = 'y^2'\nexit = 0",
			orders:     constantControlOrders,
			exactValue: func(x []float64) float64 { return -x[1] * x[1] * math.Expm1(1.5*(x[0]-1)) / 3 },
			cellCount:  40, tolerance: 0.06,
		},
		{
			name:       "noise",
			source:     formatState("x", "-3, 3", "-u*x", clampedEdges+noise) + discreteControl + objective + "running = 'x^2'",
			orders:     map[string]float64{"adaptive": 2, "paper": 1, "finite-difference": 2},
			exactValue: func(x []float64) float64 { return (x[0]*x[0] + 0.25) / 5 },
			cellCount:  256, tolerance: 0.12,
		},
		{
			// The correction is limited near the minimum at x = 0, so the observed order is 1.8.
			name:       "continuous control",
			source:     formatState("x", "-1, 1", "u", clampedEdges) + formatContinuousControl("u", "-2, 2") + objective + "running = 'x^2 + u^2'",
			orders:     map[string]float64{"adaptive": 2},
			exactValue: func(x []float64) float64 { return riccatiSolution * x[0] * x[0] },
			cellCount:  64, tolerance: 0.3,
		},
		{
			name:       "continuous control and noise",
			source:     formatState("x", "-4, 4", "u", clampedEdges+noise) + formatContinuousControl("u", "-5, 5") + objective + "running = 'x^2 + u^2'",
			orders:     map[string]float64{"adaptive": 1},
			exactValue: func(x []float64) float64 { return riccatiSolution * (x[0]*x[0] + 0.25) },
			cellCount:  512, tolerance: 0.2,
		},
	} {
		for method, expectedOrder := range c.orders {
			t.Run(c.name+"/"+method, func(t *testing.T) {
				computeError := func(cellCount int) float64 {
					s := solveAndReopen(t, c.source, control.Options{Method: method, Uniform: []int{cellCount + 1}})
					states := sampleStates(500, []float64{-1, 1, -1, 1}[:2*s.Model.Dim()]...)
					sum := 0.0
					for _, x := range states {
						sum += math.Abs(s.Value.At(x) - c.exactValue(x))
					}
					return sum / float64(len(states))
				}
				coarse := computeError(c.cellCount)
				for _, cellCount := range []int{2 * c.cellCount, 4 * c.cellCount} {
					fine := computeError(cellCount)
					order := math.Log2(coarse / fine)
					t.Logf("%d cells per axis: error %.3g, order %.2f", cellCount, fine, order)
					if !scalar.EqualWithinAbs(order, expectedOrder, c.tolerance) {
						t.Errorf("the order is %.2f, expected %g ± %g", order, expectedOrder, c.tolerance)
					}
					coarse = fine
				}
			})
		}
	}
}

// With one diagonal in all cells, negating an axis of the double integrator changes its error by more than half.
func TestErrorDoesNotDependOnTheSignOfAnAxis(t *testing.T) {
	var meanErrors []float64
	for _, sign := range []float64{1, -1} {
		source := formatState("x", "-2, 2", fmt.Sprint(sign, "*v"), "usual = [-1, 1]") + formatState("v", "-2, 2", "u", "usual = [-1, 1]") +
			"[[control]]\nname = 'u'\nvalues = [-1, 1]\n" + minimizeObjective + "running = 1\nexit = 10\n" +
			"[[goal]]\nwhen = 'abs(x) <= 0.05 and abs(v) <= 0.05'\nvalue = 0\n"
		s := solveAndReopen(t, source, control.Options{Vertices: 10_000})
		states := sampleStates(1000, -1, 1, -1, 1)
		meanError := 0.0
		for _, x := range states {
			meanError += math.Abs(s.Value.At(x)-computeMinimumTime([]float64{x[0], sign * x[1]})) / float64(len(states))
		}
		meanErrors = append(meanErrors, meanError)
	}
	t.Log(meanErrors)
	if !(slices.Max(meanErrors) < 1.2*slices.Min(meanErrors) && slices.Max(meanErrors) < 0.005) {
		t.Errorf("the mean errors are %.2g, expected under 0.005 and within 20%% of each other", meanErrors)
	}
}
