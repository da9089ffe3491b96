package study

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestChain(t *testing.T) {
	s := mustSucceed(Find("chain"))
	directory := t.TempDir()
	s.run = chainStudy{sizes: []int{10, 200}, dpi: 72}.run
	report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory}))
	numbers := report.Numbers
	for _, n := range []float64{10, 200} {
		for norm, expected := range map[string]float64{"sup": 0.5, "l1": 2 / n, "l2": math.Sqrt(2*n-4) / n} {
			key := fmt.Sprintf("_%s_%v", norm, n)
			got := numbers["error"+key]
			loss := numbers["loss"+key]
			bound := numbers["bound"+key]
			if !scalar.EqualWithinAbs(got, expected, 1e-6) || !(0 < loss && loss < bound) {
				t.Errorf("%s: the error is %v, expected %v; the loss %v has the bound %v", key, got, expected, loss, bound)
			}
		}
	}
	// On a long chain an absorbing end has c(m) = 1 + 0.9m, so C = 1 + 0.9 (1 + γ)/(1 − γ).
	if c := numbers["c_200"]; !scalar.EqualWithinAbs(c, 18.1, 1e-8) {
		t.Errorf("C is %v, expected 18.1", c)
	}
	if numbers["td_loss"] != 0 || numbers["residual_loss"] != 0 || !strings.Contains(report.Table, "RRLL RRLL") || !(numbers["td_stationary_loss"] < numbers["td_stationary_bound"]) {
		t.Errorf("unexpected results of policy iteration:\n%s", report.Table)
	}
	checkFigure(t, directory, chainFigure)
}
