package plan_test

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// newGoalRun is a run that entered a goal at x.
func newGoalRun(m *sim.Model, x ...float64) *sim.Run {
	return &sim.Run{Times: []float64{0}, States: [][]float64{x}, Controls: m.Actions[:1], Outcome: sim.Goal}
}

// loadVariant is a built-in problem with pairs of texts replaced.
func loadVariant(t *testing.T, name string, pairs ...string) *sim.Model {
	source := loadModel(t, name).System.(*problem.Problem).Source
	p, err := problem.Parse("p.toml", []byte(strings.NewReplacer(pairs...).Replace(source)), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

func TestStabilizeHoldsFromEveryCornerOfTheGoal(t *testing.T) {
	for _, name := range []string{"pendulum", "cart-pole", "double-integrator"} {
		m := loadModel(t, name)
		strongest := slices.Max(sim.BatchOf(m.Actions...)[0])
		for corner := range 1 << m.Dim() {
			var x []float64
			for i, side := range m.RegionBounds(0) {
				x = append(x, side.Mid()+0.49*side.Width()*float64(corner>>i&1*2-1))
			}
			held := plan.Stabilize(t.Context(), m, newGoalRun(m, x...), 10)
			if held == nil {
				t.Errorf("%s falls from %v", name, x)
				continue
			}
			end := held.States[held.PeriodCount()]
			if !slices.Equal(held.States[0], x) || held.Times[0] != 0 || held.Times[1] != m.Period || !scalar.EqualWithinAbs(held.Duration(), 10, m.Period) {
				t.Errorf("%s from %v: starts at %v and lasts %v", name, x, held.States[0], held.Duration())
			}
			if slices.ContainsFunc(end, func(v float64) bool { return !(math.Abs(v) <= 0.01) }) {
				t.Errorf("%s from %v ends at %v", name, x, end)
			}
			if slices.ContainsFunc(held.Controls, func(u []float64) bool { return !(math.Abs(u[0]) <= strongest) }) {
				t.Errorf("%s from %v uses too strong a control", name, x)
			}
		}
	}
}

func TestStabilizeContinuesASolvedRunForAShortTime(t *testing.T) {
	s := solveBuiltin(t, "pendulum", 4000)
	run := simulate(t, s, s.Model.Starts[0], control.RunOptions{Preview: true})
	held := plan.Stabilize(t.Context(), s.Model, run, 3*s.Model.Period)
	if held == nil || held.PeriodCount() != 3 || held.Region != "upright" {
		t.Errorf("got %+v, expected three periods upright", held)
	}
}

func TestStabilizeHoversAgainstGravityWithinTheHullOfTheControls(t *testing.T) {
	m := loadModel(t, "spacecraft")
	held := plan.Stabilize(t.Context(), m, newGoalRun(m, -5.3, 4.7, 0.2, 0.2), 100)
	if held == nil {
		t.Fatal("Stabilize returned nil")
	}
	for _, u := range held.Controls {
		if math.Abs(u[0])+math.Abs(u[1]) > 1+1e-5 {
			t.Fatalf("the control %v is no mixture of single thrusters", u)
		}
	}
	if x, u := held.States[held.PeriodCount()], held.Controls[held.PeriodCount()]; !(math.Hypot(x[0]+5, x[1]-5) <= 0.1) || u[0] > -0.1 || u[1] < 0.1 {
		t.Errorf("ends at %v under %v, expected the target and a thrust away from the planet", x, u)
	}
}

func TestStabilizeDoesNotDependOnUnits(t *testing.T) {
	metres := loadModel(t, "double-integrator")
	scaled := loadVariant(t, "double-integrator", "name = \"x\"\nrange = [-2, 2]", "name = \"x\"\nrange = [-2000, 2000]",
		`rate = "v"`, `rate = "1000*v"`, "abs(x) <= 0.05", "abs(x) <= 50", `rate = "u"`, `rate = "u/7"`, "values = [-1, 1]", "values = [-7, 7]")
	a := plan.Stabilize(t.Context(), metres, newGoalRun(metres, 0.05, 0.04), 1)
	b := plan.Stabilize(t.Context(), scaled, newGoalRun(scaled, 50, 0.04), 1)
	if a == nil || b == nil {
		t.Fatal("Stabilize returned nil")
	}
	for k, x := range a.States {
		if !scalar.EqualWithinAbs(x[0], b.States[k][0]/1000, 1e-4) {
			t.Fatalf("row %d is %v in metres but %v in millimetres", k, x, b.States[k])
		}
	}
}

func TestStabilizeDeclines(t *testing.T) {
	pendulum := loadModel(t, "pendulum")
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	timedOut := newGoalRun(pendulum, 0, 0)
	timedOut.Outcome = sim.Timeout
	if plan.Stabilize(cancelled, pendulum, newGoalRun(pendulum, 0, 0), 1) != nil || plan.Stabilize(t.Context(), pendulum, timedOut, 1) != nil ||
		plan.Stabilize(t.Context(), pendulum, newGoalRun(pendulum, 0, 0), math.NaN()) != nil {
		t.Error("stabilized although cancelled, short of the goal, or for no time")
	}
	for why, c := range map[string]struct {
		m *sim.Model
		x []float64
	}{
		"cannot stop":         {loadModel(t, "aircraft"), []float64{5.6, 0, 0, 22}},
		"cannot stand":        {loadModel(t, "thin-wall"), []float64{0.6, -0.46}},
		"cannot climb":        {loadModel(t, "brachistochrone"), []float64{2, -1}},
		"is too fast":         {loadModel(t, "spacecraft"), []float64{-5, 4.6, 0, 1.9}},
		"rests elsewhere":     {loadVariant(t, "double-integrator", "abs(v) <=", "abs(v - 1) <="), []float64{0, 1}},
		"has a useless motor": {loadVariant(t, "double-integrator", `rate = "u"`, `rate = "x"`), []float64{0.04, 0.04}},
	} {
		if plan.Stabilize(t.Context(), c.m, newGoalRun(c.m, c.x...), 0.1) != nil {
			t.Errorf("stabilized a system that %s", why)
		}
	}
}
