package plan_test

import (
	"fmt"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// simulateFirstStart solves a problem file, and runs it from its first start.
func simulateFirstStart(t *testing.T, text string, vertices int) *sim.Run {
	t.Helper()
	p, err := problem.Parse("textbook.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := methods.Solve(t.Context(), p.Model, control.Options{Vertices: vertices})
	if err != nil {
		t.Fatal(err)
	}
	return simulate(t, s, p.Model.Starts[0], control.RunOptions{})
}

// Goddard's rocket peaks at 1.01283 radii of the Earth. The 1 must not count towards the tolerances.
func TestAConstantInThePayoffIsNotTradedForSmoothness(t *testing.T) {
	run := simulateFirstStart(t, `
state = [
  {name = "h", range = [1, 1.015], rate = "v"},
  {name = "v", range = [0, 0.15], rate = "(T - 310*v^2*exp(-500*(h - 1)))/m - 1/h^2"},
  {name = "m", range = [0.6, 1], rate = "-2*T", edge = "constrain"},
]
control = [{name = "T", range = [0, 3.5]}]
objective = {sense = "maximize", exit = "h"}
run = {starts = [[1, 0, 1]], period = 0.001}`, 5000)
	if !(run.Return > 1.0126 && run.Return < 1.01284) {
		t.Errorf("it peaks at %v", run.Return)
	}
}

// Clark's fishery rests at the stock 0.45, whose growth has the slope of the discount. An effort holds
// it there stably, and a quota unstably.
func TestASingularArcIsFollowedWithoutChatter(t *testing.T) {
	for catch, singular := range map[string]float64{"u*x": 0.55, "u": 0.2475} {
		run := simulateFirstStart(t, fmt.Sprintf(`
state = [{name = "x", range = [0, 1], rate = "x*(1 - x) - %s", edge = "constrain"}]
control = [{name = "u", range = [0, 1]}]
objective = {sense = "maximize", discount = 0.1, running = "%[1]s"}
run = {starts = [[0.1]], period = 0.01, limit = 80}`, catch), 500)
		for k := run.FindRow(5); k < run.PeriodCount(); k++ {
			if x, u := run.States[k][0], run.Controls[k][0]; !scalar.EqualWithinAbs(x, 0.45, 0.03) || !scalar.EqualWithinAbs(u, singular, 0.04) {
				t.Fatalf("catching %s: at time %v the stock is %v and the control %v", catch, run.Times[k], x, u)
			}
		}
	}
}

// A soft landing falls freely and then brakes from the speed √((v₀² + 2gh + 0.05²)/2), which takes the fuel 8.147.
// A mesh that is coarse beside the pad would pass harder landings, and promise less.
func TestAFlatGoalIsResolvedAlongItsOtherAxes(t *testing.T) {
	run := simulateFirstStart(t, `
state = [
  {name = "h", range = [0, 12], rate = "v", edge = "constrain"},
  {name = "v", range = [-6, 2], rate = "u - 1.5", edge = "constrain"},
]
control = [{name = "u", range = [0, 3]}]
objective = {sense = "minimize", running = "u"}
goal = [{when = "h <= 0 and abs(v) < 0.05", value = 0}]
run = {starts = [[10, -2]], limit = 10, period = 0.005}`, 10000)
	if run.Outcome != sim.Goal || !(run.Predicted > 8 && run.Predicted < 8.6 && run.Return < 8.6) {
		t.Errorf("%v with the fuel %v, and %v predicted", run.Outcome, run.Return, run.Predicted)
	}
}
