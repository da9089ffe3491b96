package window

import (
	"math"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// driftGameSource has V = x − 0.5: the controller flees at the speed 0.5, and the opponent pushes back at 1, for one time unit.
const driftGameSource = `
[run]
starts = [[0.8, 0, 0]]
[[state]]
name = "x"
range = [-3, 3]
rate = "u + d"
[[state]]
name = "y"
range = [-1, 1]
rate = "-y"
[[state]]
name = "z"
range = [-1, 1]
rate = "-z"
[[control]]
name = "u"
values = [-0.5, 0, 0.5]
[[disturbance]]
name = "d"
values = [-1, 0, 1]
[reachability]
avoid = "x"
horizon = 1
`

func newDriftGameConfig() Config {
	c := newCoarseConfig("car-on-hill")
	c.Problem = must(problem.Parse("drift.toml", []byte(driftGameSource), nil))
	return c
}

func TestUserPlaysEitherSideOfReachabilityGame(t *testing.T) {
	u := newDriveDriver(t, newDriftGameConfig())
	for _, c := range []struct {
		side           render.Player
		inputs         []float64
		expectedReturn float64
		expectedLoss   float64
		headline       string
	}{
		{render.Controller, []float64{0, -1}, -0.2, 0.5, "You lost. Worse than the optimum by 0.5"},
		{render.Opponent, []float64{0.5, 0}, 0.8, 0.5, "You lost. Worse than the optimum by 0.5"},
	} {
		u.pressKey("Enter") // the user's input stays at 0
		u.driveUntil(0.5)
		d := u.getDrive()
		if d.side != c.side || !slices.Equal(u.getAppliedControls(), c.inputs) || math.Abs(d.loss-d.run.Duration()*[]float64{0.5, 1}[c.side]) > 0.03 {
			t.Errorf("side %d applies %v with the loss %g at t = %g, expected side %d and %v", d.side, u.getAppliedControls(), d.loss, d.run.Duration(), c.side, c.inputs)
		}
		if run := u.finishAttempt(); math.Abs(run.Return-c.expectedReturn) > 1e-6 || math.Abs(d.loss-c.expectedLoss) > 0.01 {
			t.Errorf("side %d returns %g with the loss %g, expected %g and %g", c.side, run.Return, d.loss, c.expectedReturn, c.expectedLoss)
		}
		u.expectText(c.headline)
		u.clickLabel("Swap sides")
	}
}

func TestReachabilityGameHasVerdictsOpponentFormulaAndIsosurface(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newDriftGameConfig())
	u.waitUntilIdle()
	s := u.session
	for x, verdict := range map[float64]control.Verdict{1.5: control.Safe, 0.1: control.Unsafe} {
		u.movePointer(u.plot.StateToScreen([]float64{x, 0.5, 0}))
		u.waitUntil("the value's error", func() bool { return s.valueError.field != nil })
		if text := u.formatReadout(); !strings.Contains(text, ", "+string(verdict)+" ") {
			t.Errorf("the readout at x = %g is %q, expected %s", x, text, verdict)
		}
	}

	u.pressKey("=")
	u.submitText("")
	u.submitText("-0.75")
	u.waitUntil("the formula's run", func() bool { return s.player.userPolicy.run != nil })
	if run, gap := s.player.userPolicy.run, s.player.formatPolicyGap(); run.Controls[0][0] != 0.5 || gap != equalGapText { // −0.75 saturates to −1
		t.Errorf("the formula's run applies %v with the gap %q, expected the optimal run", run.Controls[0], gap)
	}

	u.pressKey("Shift+P")
	u.waitUntil("the opponent's policy", func() bool { return slices.Equal(u.plot.Map.ControlNames, []string{"d"}) })
	u.pressKey("V")
	u.waitUntil("the value", func() bool { return len(u.plot.Map.Boundary) > 0 && u.plot.Map.IsContinuous() })
	u.pressKey("Shift+S")
	u.waitUntil("the isosurface", func() bool { return s.surface.current != nil && s.surface.current.isosurface != nil })
	u.checkWidgets()
	if kind := u.takeSnapshot().kind; kind != figure.Isosurface {
		t.Errorf("the export has the kind %s, expected %s", kind, figure.Isosurface)
	}
}

func TestOpponentRanksUnfinishedRunsFirst(t *testing.T) {
	m := must(problem.Load("double-integrator", nil)).Model
	optimal := &sim.Run{Outcome: sim.Goal, Return: 2}
	for run, expected := range map[*sim.Run]int{{Outcome: sim.Goal, Return: 1}: -1, {Outcome: sim.Goal, Return: 3}: 1, {Outcome: sim.Timeout, Return: 1}: 1, {Outcome: sim.Infeasible}: 1} {
		if text, order := describeGap(m, render.Opponent, run, optimal); order != expected {
			t.Errorf("%s with the cost %g has the order %d (%s), expected %d", run.Outcome, run.Return, order, text, expected)
		}
	}
}
