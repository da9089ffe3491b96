package study

import (
	"encoding/csv"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
)

func TestAllocation(t *testing.T) {
	s := mustSucceed(Find("allocation"))
	directory := t.TempDir()
	s.run = allocationStudy{
		side: 4, seedCount: 24, sampleCount: 30, doublingCount: 4, dpi: 72,
		meshes: criterionComparison{problems: []string{"pendulum"}, budgets: []int{600}, fineVertexCount: 3000, startCount: 10},
	}.run
	report := mustSucceed(s.Run(t.Context(), Options{OutputDirectory: directory}))
	n := report.Numbers
	for _, distribution := range startDistributions {
		first := n[distribution.key+"_even_60_mean"]
		byLoss := n[distribution.key+"_loss_960_mean"]
		uniformLoss := n[distribution.key+"_even_960_mean"]
		if !(0 < byLoss && byLoss < uniformLoss && uniformLoss < first) || first != n[distribution.key+"_loss_60_mean"] {
			t.Errorf("%s: the loss goes from %v to %v, and with uniform allocation to %v", distribution.key, first, byLoss, uniformLoss)
		}
		// The terrains come from the prior, so the beliefs' expectation is the true mean.
		if expected := n[distribution.key+"_loss_60_expected"]; !scalar.EqualWithinAbs(expected, first, 3*n[distribution.key+"_loss_60_error"]) {
			t.Errorf("%s: the beliefs expect a loss of %v, and it is %v", distribution.key, expected, first)
		}
	}
	if regret := n["pendulum_auto_median"]; !(regret > 0 && regret < 0.1) || !strings.Contains(report.Table, "of its budget") {
		t.Errorf("auto has the regret %v in\n%s", regret, report.Table)
	}
	if rows := mustSucceed(csv.NewReader(openFile(t, filepath.Join(directory, allocationData))).ReadAll()); len(rows) != 1+2*3*24*9 {
		t.Errorf("the CSV has %d rows", len(rows))
	}
	checkFigure(t, directory, allocationFigure)
}

func TestMatchInterpolatesBetweenBudgets(t *testing.T) {
	results := &allocationResults{seedCount: 1, budgets: []int{100, 400}}
	for strategy, losses := range [][]float64{byLoss: {8, 0.5}, byVisits: {8, 3}, uniformly: {8, 2}} {
		results.runs[0][strategy] = []allocationRun{{losses: losses}}
	}
	if match, noMatch := results.findMatchingBudget(0, byLoss), results.findMatchingBudget(0, byVisits); !scalar.EqualWithinAbs(match, 200, 1e-9) || !math.IsNaN(noMatch) {
		t.Errorf("the matches are %v and %v, expected 200 and none", match, noMatch)
	}
}
