package render

import (
	"math"
	"testing"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestReturnEstimateFormatting(t *testing.T) {
	for expected, returns := range map[string][]float64{
		"2.5 ± 0.6":  {1, 2, 3, 4},
		"0.25":       {0.25, 0.25},
		"7":          {7},
		"∞ (1 of 3)": {1, math.Inf(1), 2},
	} {
		var runs []*sim.Run
		for _, r := range returns {
			runs = append(runs, &sim.Run{Return: r})
		}
		if got := EstimateReturn(runs).String(); got != expected {
			t.Errorf("the mean of %v is %q, expected %q", returns, got, expected)
		}
	}
}

func TestEnsembleDownsamplingPreservesWraparounds(t *testing.T) {
	p, err := problem.Load("pendulum", nil)
	if err != nil {
		t.Fatal(err)
	}
	angle := p.Model.States[0].Range
	m := &Map{View: View{Axes: [2]int{0, 1}}, X: Axis{Range: angle, Period: angle.Width()}, Field: &Grid{ColumnCount: 2, RowCount: 2}}
	for _, step := range []float64{0.001, 0.3} {
		run := new(sim.Run)
		for k := range 1000 {
			jitter := 0.0004 * float64(k%2)
			run.Times = append(run.Times, float64(k))
			run.Controls = append(run.Controls, []float64{0})
			run.States = append(run.States, []float64{angle.Wrap(step*float64(k) + jitter), 0})
		}
		downsampled := NewEnsemble(p.Model, []*sim.Run{run}, 50)[0]
		if got, expected := len(m.projectTrajectory(downsampled.States)), len(m.projectTrajectory(run.States)); got != expected || len(downsampled.States) > 200 {
			t.Errorf("at %v a step, %d rows make %d lines, expected %d", step, len(downsampled.States), got, expected)
		}
	}
}
