package study

import (
	"math"
	"strings"
	"testing"

	"bellmesh/control/swing"
)

func TestSwing(t *testing.T) {
	s := mustSucceed(Find("swing"))
	s.run = swingStudy{dpi: 72}.run
	// The second contract leaves no choice, and so has no boundary.
	for _, maximum := range []float64{6, 4} {
		directory := t.TempDir()
		report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory, Set: map[string]float64{"days": 8, "effort": 0.03, "strike": 19.5, "daily_min": 12 - 2*maximum, "daily_max": maximum}}))
		for _, method := range swing.Methods() {
			if difference, ok := report.Numbers[method+"_gap"]; !ok || !(math.Abs(difference) <= 10) || !strings.Contains(report.Table, method) {
				t.Errorf("%s is %v%% from the tree:\n%s", method, difference, report.Table)
			}
		}
		checkFigure(t, directory, swingFigure)
	}
}
