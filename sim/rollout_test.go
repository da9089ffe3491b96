package sim_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func parseRolloutModel(t *testing.T, source string) *sim.Model {
	t.Helper()
	p, err := problem.Parse("test.toml", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func newConstantPolicy(value float64) sim.Policy {
	return func(_, u sim.Batch) error {
		u[0][0] = value
		return nil
	}
}

const noisyLineSource = `
state = [{ name = "x", range = [0, 10], rate = "u", noise = [0.1] }]
control = [{ name = "u", values = [-1, 0, 1] }]
objective = { sense = "minimize", discount = 1, running = 1, exit = 0 }
run = { period = 0.1, limit = 2 }
`

func TestSteppedRunEqualsBatchRun(t *testing.T) {
	m := parseRolloutModel(t, noisyLineSource)
	rollouts := []sim.Rollout{{Start: []float64{5}, Seed: 3, Path: 4}}
	expected, err := m.SimulateAll(t.Context(), rollouts, newConstantPolicy(1))
	if err != nil {
		t.Fatal(err)
	}
	r, err := m.StartRollouts(rollouts)
	if err != nil {
		t.Fatal(err)
	}
	for period := 0; r.IsActive(); period++ {
		partial := r.Run(0)
		if partial.Outcome != sim.Running || partial.PeriodCount() != period || !slices.Equal(partial.States[period], expected[0].States[period]) {
			t.Fatalf("partial run after %d periods is %+v, expected a prefix of %+v", period, partial, expected[0])
		}
		if cost := 1 - math.Exp(-r.Time()); math.Abs(partial.Return-cost) > 1e-6 {
			t.Fatalf("return at time %g is %g, expected %g", r.Time(), partial.Return, cost)
		}
		if err := r.Step(newConstantPolicy(1)); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(r.Run(0), expected[0]) {
		t.Errorf("stepped run is %+v, expected %+v", r.Run(0), expected[0])
	}
}

// Near an exit, a run draws random numbers for its Brownian bridges, which must not shift its increments.
func TestSamplePathIsIndependentOfState(t *testing.T) {
	m := parseRolloutModel(t, noisyLineSource)
	var runs []*sim.Run
	for _, start := range []float64{0.1, 5} {
		run, err := m.Simulate(t.Context(), []float64{start}, newConstantPolicy(1))
		if err != nil {
			t.Fatal(err)
		}
		runs = append(runs, run)
	}
	if runs[0].Outcome != sim.Timeout {
		t.Fatalf("outcome is %v, expected timeout", runs[0].Outcome)
	}
	for k, x := range runs[0].States {
		if offset := runs[1].States[k][0] - x[0]; math.Abs(offset-4.9) > 1e-9 {
			t.Fatalf("offset between the runs in row %d is %g, expected 4.9", k, offset)
		}
	}
}

func TestProjectOntoAdmissible(t *testing.T) {
	const header = `
state = [{ name = "x", range = [0, 1], rate = "a - b" }]
objective = { sense = "minimize", discount = 1, running = 1, exit = 0 }
`
	exclusive := parseRolloutModel(t, header+`admissible = "a == 0 or b == 0"
control = [{ name = "a", values = [-1, 0, 1] }, { name = "b", values = [-1, 0, 1] }]`)
	bounded := parseRolloutModel(t, header+`admissible = "a <= x"
control = [{ name = "a", range = [0, 1] }, { name = "b", range = [0, 1] }]`)
	for _, c := range []struct {
		model                        *sim.Model
		requested, weights, expected []float64
	}{
		{exclusive, []float64{0, -1}, []float64{1, 1}, []float64{0, -1}},
		{exclusive, []float64{1, -1}, []float64{2, 1}, []float64{1, 0}},
		{exclusive, []float64{1, -1}, []float64{1, 2}, []float64{0, -1}},
		{bounded, []float64{0.2, 0.123}, []float64{1, 1}, []float64{0.2, 0.123}},
		{bounded, []float64{0.9, 0.123}, []float64{1, 1}, []float64{0.37, 0.123}},
	} {
		x := []float64{0.37}
		u := slices.Clone(c.requested)
		c.model.ProjectOntoAdmissible(x, u, c.weights)
		if !c.model.IsAdmissible(x, u) || math.Abs(u[0]-c.expected[0])+math.Abs(u[1]-c.expected[1]) > 1e-8 {
			t.Errorf("projection of %v with weights %v is %v, expected %v", c.requested, c.weights, u, c.expected)
		}
	}
}
