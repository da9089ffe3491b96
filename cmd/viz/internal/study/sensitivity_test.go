package study

import (
	"math"
	"strings"
	"testing"
)

func TestSensitivity(t *testing.T) {
	s := mustSucceed(Find("sensitivity"))
	directory := t.TempDir()
	s.run = sensitivityStudy{stepCounts: []int{16, 64}, dpi: 72}.run
	report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory, Set: map[string]float64{"paths": 2000}}))
	n := report.Numbers
	for _, c := range listSensitivityCases() {
		if key := c.key + "_malliavin"; !(math.Abs(n[key+"_estimate"]-c.exact) < 4*n[key+"_stderr"]) {
			t.Errorf("%s is not %v in\n%s", key, c.exact, report.Table)
		}
	}
	if coarse, fine := math.Abs(n["pathwise_16_plain_bias"]), math.Abs(n["pathwise_64_plain_bias"]); !(2*fine < coarse && 4*math.Abs(n["pathwise_64_bias"]) < fine) {
		t.Errorf("the bias does not shrink in\n%s", report.Table)
	}
	if _, ok := n["digital_rho_pathwise_estimate"]; ok || !strings.Contains(report.Table, "likelihood") {
		t.Error(report.Table)
	}
	checkFigure(t, directory, sensitivityFigure)
}
