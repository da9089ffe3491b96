package plan_test

import (
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/plan"
)

func TestContinuousRunsAttainTheOptimumAndAreNoWorseThanGreedy(t *testing.T) {
	for _, name := range []string{"savings", "epidemic"} {
		s := solveBuiltin(t, name, 1500)
		m := s.Model
		start := s.Model.Starts[0]
		planner := &plan.Planner{Model: m, Value: s.Value, Heuristic: s.Heuristic, Policy: s.Policy}
		optimum, err := planner.FindTrajectory(t.Context(), start)
		if err != nil || optimum == nil {
			t.Fatalf("%s: no optimum (%v)", name, err)
		}
		greedy := simulate(t, s, start, control.RunOptions{Controller: control.Greedy})
		for _, isPreview := range []bool{false, true} {
			run := simulate(t, s, start, control.RunOptions{Preview: isPreview})
			if !(m.Sense.Sign()*run.Return >= m.Sense.Sign()*greedy.Return) {
				t.Errorf("%s: with Preview %v the return is %v, and greedy's %v", name, isPreview, run.Return, greedy.Return)
			}
			if !isPreview && !scalar.EqualWithinRel(run.Return, optimum.Return, 3e-4) {
				t.Errorf("%s: the run's return is %v, expected %v", name, run.Return, optimum.Return)
			}
		}
	}
}
