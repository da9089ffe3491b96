package trained

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestBaselineIsNonzeroOnlyForPayoffOffset(t *testing.T) {
	for _, c := range []struct {
		rewards, discounts []float64
		expected           float64
	}{
		{[]float64{9, 11}, []float64{0.5, 0.5}, 20},
		{[]float64{-9, -11}, []float64{0.5, 0.5}, -20},
		{[]float64{1, 11}, []float64{0.5, 0.5}, 0},
		{[]float64{9, 11}, []float64{0.5, 0}, 0},
		{[]float64{9, 11}, []float64{1, 1}, 0},
		{nil, nil, 0},
	} {
		if got := EstimateBaseline(c.rewards, c.discounts); got != c.expected {
			t.Errorf("rewards %v, discounts %v: baseline is %v, expected %v", c.rewards, c.discounts, got, c.expected)
		}
	}
}

func TestRolloutWithFallbackControl(t *testing.T) {
	p, err := problem.Parse("test.toml", []byte(`
admissible = "abs(u - x) <= 0.01"
state = [{name = "x", range = [0, 1], rate = "0*u", edge = "clamp"}]
control = [{name = "u", range = [0, 1]}]
objective = {sense = "maximize", discount = 1, running = "x"}
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	spec := &p.Model.Spec
	if actions := DiscretizeControls(spec, func(int) int { return 5 }); len(actions) != 5 || actions[3][0] != 0.75 {
		t.Errorf("actions are %v, expected 5 evenly spaced levels", actions)
	}
	rollout := Rollout{
		Environment: p.Model.Environment(), StepDuration: 0.1, MaxSteps: 10, FailureReward: func(float64) float64 { return -7 },
		Policy: func(x, u sim.Batch) error {
			for k := range x.Len() {
				u.Set(k, FindFallbackControl(spec, x.Point(k, nil)))
			}
			return nil
		},
	}
	starts := sim.Batch{{0.23, 0.64}}
	// The measured quadrature error is 2e-8.
	if total, sampleCount, err := rollout.Run(t.Context(), starts, 0, 0); err != nil || sampleCount != 20 || !scalar.EqualWithinAbs(total, 0.87*(1-math.Exp(-1)), 5e-8) {
		t.Errorf("total return %v from %d transitions, error %v; expected 0.87·(1 − 1/e) from 20", total, sampleCount, err)
	}
	rollout.Policy = func(_, u sim.Batch) error { clear(u[0]); return nil }
	if total, _, err := rollout.Run(t.Context(), starts, 0, 0); err != nil || total != -14 {
		t.Errorf("inadmissible trajectories return %v, error %v; expected -14", total, err)
	}
}

func TestTotalStepCostIsProportionalToSize(t *testing.T) {
	const maxSteps, overhead = 10_000, 300
	for _, size := range []int{10, 100, 1000, 100_000} {
		steps := CountSteps(size, maxSteps, overhead)
		if costPerCoefficient := steps * (size + overhead) / size; steps > maxSteps || costPerCoefficient < maxSteps || costPerCoefficient > maxSteps*101/100 {
			t.Errorf("size %d: %d steps cost %d per coefficient, expected %d", size, steps, costPerCoefficient, maxSteps)
		}
	}
}
