package plan_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func loadModel(t testing.TB, name string) *sim.Model {
	p, err := problem.Load(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func solveBuiltin(t testing.TB, name string, vertices int) *control.Solution {
	s, err := methods.Solve(t.Context(), loadModel(t, name), control.Options{Vertices: vertices})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func simulate(t testing.TB, s *control.Solution, start []float64, o control.RunOptions) *sim.Run {
	run, err := s.Simulate(t.Context(), start, o)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestSearchIsAdmissibleRepeatableAndNoWorseThanGreedy(t *testing.T) {
	for _, name := range []string{"car-on-hill", "pendulum", "spacecraft", "plateau"} {
		s := solveBuiltin(t, name, 4000)
		m := s.Model
		starts := sim.SampleKronecker(s.Model.Box(), 4)
		for k := range starts.Len() {
			start := starts.Point(k, nil)
			o := control.RunOptions{Preview: k > 0}
			run := simulate(t, s, start, o)
			greedy := simulate(t, s, start, control.RunOptions{Controller: control.Greedy})
			if m.Sense.Sign()*(run.Return-greedy.Return) < -1e-9 {
				t.Errorf("%s from %v: search earns %v, greedy %v", name, start, run.Return, greedy.Return)
			}
			if !reflect.DeepEqual(run, simulate(t, s, start, o)) {
				t.Errorf("%s from %v: a second run differs", name, start)
			}
			remaining := run.Controls
			replay, err := m.Simulate(t.Context(), start, func(_, u sim.Batch) error {
				u.Set(0, remaining[0])
				remaining = remaining[1:]
				return nil
			})
			replay.Predicted = run.Predicted
			if err != nil || !reflect.DeepEqual(run, replay) {
				t.Errorf("%s from %v: the run's controls do not give the run (%v)", name, start, err)
			}
			for _, u := range run.Controls {
				if !slices.ContainsFunc(m.Actions, func(a []float64) bool { return slices.Equal(a, u) }) {
					t.Fatalf("%s: the control %v is not allowed", name, u)
				}
			}
		}
	}
}

// From (1, 0) the optimum pushes left, then brakes so as to touch the corner (−0.05, −0.05)
// or the edge v = −0.05 of the goal: 2·√(0.95 + 0.05²/2) − 0.05 seconds.
func TestSearchFindsTheBangBangOptimumOnACoarseMesh(t *testing.T) {
	s := solveBuiltin(t, "double-integrator", 600)
	run := simulate(t, s, []float64{1, 0}, control.RunOptions{})
	if expected := 2*math.Sqrt(0.95125) - 0.05; run.Outcome != sim.Goal || run.Switches() != 1 || run.Return < expected-1e-6 || run.Return > expected+2*s.Model.Period {
		t.Errorf("%v in %v s with %d switches, expected %v s", run.Outcome, run.Return, run.Switches(), expected)
	}
}

func BenchmarkSearch(b *testing.B) {
	s := solveBuiltin(b, "cart-pole", 100_000)
	for b.Loop() {
		simulate(b, s, s.Model.Starts[0], control.RunOptions{})
	}
}
