package methods_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/sim"
)

var doubleIntegrator = formatState("x", "-2, 2", "v", "usual = [-1, 1]") + formatState("v", "-2, 2", "u", "usual = [-1, 1]") +
	formatContinuousControl("u", "-4, 4") + minimizeObjective + "running = 'x^2 + v^2 + u^2'\nexit = 50\n"

func TestFiniteHorizonFollowsRiccati(t *testing.T) {
	s := solveAndReopen(t, doubleIntegrator+"horizon = 2\nfinal = '2*x^2 + v^2'", control.Options{})
	for _, x := range [][]float64{{1, 0, 0}, {-0.7, -0.7, 0}, {0.5, -1, 0}, {0, 0.6, 0}, {0.8, 0.3, 0.7}, {-0.9, 0.2, 1.5}, {0.5, 0.5, 2}} {
		cost := solveRiccati(0, 2-x[2]).computeCost(x)
		run := simulate(t, s, x, control.RunOptions{})
		checkRelativeError(t, "the value", x, run.Predicted, cost, 0.008) // first-order interpolation in three axes
		checkRelativeError(t, "the return", x, run.Return, cost, 1e-4)    // quadratic in the control's error
		if run.Outcome != sim.Horizon || !scalar.EqualWithinAbs(run.Duration()+x[2], 2, 1e-6) || run.States[run.PeriodCount()][2] != 2 {
			t.Errorf("the run from %v ends as %v after %v", x, run.Outcome, run.Duration())
		}
	}
}

func TestRunAvoidsAMovingObstacle(t *testing.T) {
	s := solveAndReopen(t, formatState("x", "-1, 5", "cos(h)", constrainedEdges)+formatState("y", "-2, 2", "sin(h)", constrainedEdges)+headingControl+minimizeObjective+`
running = 1
horizon = 8
final = 20
[[goal]]
when = "hypot(x - 4, y) <= 0.2"
value = 0
[[obstacle]] # crosses the straight path just as a run would get there
when = "hypot(x - 2, y - 1 + t/2) <= 0.6"
value = 20`, control.Options{Vertices: 30_000})
	// From t = 4 the straight path is free.
	for start, upperBound := range map[float64]float64{0: 4.15, 4: 3.82} {
		run := simulate(t, s, []float64{0, 0, start}, control.RunOptions{})
		if run.Outcome != sim.Goal || !scalar.EqualWithinAbs(run.Return, upperBound-0.125, 0.125) {
			t.Errorf("the run from the time %v ends as %v after %v", start, run.Outcome, run.Return)
		}
		for _, x := range run.States {
			if !(math.Hypot(x[0]-2, x[1]-1+x[2]/2) > 0.6) {
				t.Fatalf("the run passes through %v", x)
			}
		}
	}
}
