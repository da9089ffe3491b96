package study

import (
	"strings"
	"testing"
)

func TestPolicyGradient(t *testing.T) {
	s := mustSucceed(Find("policy-gradient"))
	directory := t.TempDir()
	s.run = policyGradientStudy{stepCounts: []int{10, 320}, estimateCount: 32, sampleCount: 200_000, seedCount: 1, startCount: 2, vertexCount: 3000, dpi: 72}.run
	report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory}))
	n := report.Numbers
	for _, pair := range [][2]string{
		{"pathwise_320_error", "pathwise_10_error"}, {"pathwise_320_variance", "pathwise_10_variance"},
		{"likelihood_10_variance", "likelihood_320_variance"}, {"centred_320_variance", "likelihood_320_variance"},
		{"pathwise_cost", "first_cost"},
	} {
		if small, large := n[pair[0]], n[pair[1]]; !(0 < small && 2*small < large) {
			t.Errorf("%s is %v, and %s is %v", pair[0], small, pair[1], large)
		}
	}
	if !(n["pathwise_320_error"] <= 0.1) || !(n["optimal_cost"] > 0) || !strings.Contains(report.Table, "adaptive") {
		t.Error(report.Table)
	}
	checkFigure(t, directory, policyGradientFigure)
}
