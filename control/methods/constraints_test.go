package methods_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/sim"
)

// computeSavingsOptimum returns the wealth from which the built-in household reaches its limit in a given
// time, with its consumption and value there. By Euler's equation, consumption falls at the rate
// (ρ − r)/γ until it equals the income of 1.
func computeSavingsOptimum(time float64) (wealth, c, value float64) {
	const r, rho, decayRate = 0.02, 0.08, (0.08 - 0.02) / 2
	annuity := func(rate float64) float64 { return -math.Expm1(-rate*time) / rate }
	c = math.Exp(decayRate * time)
	return c*annuity(r+decayRate) - annuity(r), c, -annuity(rho-decayRate)/c - math.Exp(-rho*time)/rho
}

func TestSavingsRespectTheBorrowingLimit(t *testing.T) {
	s := solveAndReopen(t, "savings", control.Options{})
	for _, time := range []float64{0, 0.5, 2, 5, 10, 20} {
		wealth, c, value := computeSavingsOptimum(time)
		x := []float64{wealth}
		checkRelativeError(t, "the value", x, s.Value.At(x), value, 2e-5)          // the solver's residual
		checkRelativeError(t, "consumption", x, evaluatePolicy(s, x)[0], c, 0.001) // from a numerical gradient
	}
	if c := evaluatePolicy(s, []float64{0})[0]; !(c <= 1) {
		t.Errorf("consumption is %v with no wealth, expected at most the income of 1", c)
	}
	for _, controller := range []control.Controller{control.Greedy, control.Search} {
		run := simulate(t, s, []float64{3}, control.RunOptions{Controller: controller})
		checkRelativeError(t, "the return", run.States[0], run.Return, run.Predicted, 0.0002) // the time limit truncates e^(−9.6)
		for k, u := range run.Controls[:run.PeriodCount()] {
			if wealth := run.States[k][0]; !((u[0]-1-0.02*wealth)*s.Model.Period <= wealth+1e-12) || k > 0 && !(u[0] <= run.Controls[k-1][0]+1e-3) {
				t.Fatalf("%s: at the time %v consumption is %v with the wealth %v", controller, run.Times[k], u[0], wealth)
			}
		}
	}
}

// The range starts at 0, where the logarithm fails, and the value has a pole at the constraint.
// The policy's rows have another width than those of the finite differences.
func TestFiniteDifferencePolicyMeetsAConstraint(t *testing.T) {
	s := solveAndReopen(t, "savings", control.Options{Method: "finite-difference", Vertices: 600})
	if run := simulate(t, s, []float64{2}, control.RunOptions{Controller: control.Greedy}); math.Abs(run.Return/run.Predicted-1) > 0.01 {
		t.Errorf("the return is %v, expected %v within 1%%", run.Return, run.Predicted)
	}
}

func TestCakeEating(t *testing.T) {
	s := solveAndReopen(t, formatState("w", "0, 10", "-c", constrainedEdges)+formatContinuousControl("c", "0, 2")+
		"[objective]\nsense = 'maximize'\ndiscount = 0.1\nrunning = 'log(c)'", control.Options{})
	for _, x := range sampleStates(10, 0.2, 10) {
		checkRelativeError(t, "the value", x, s.Value.At(x), (math.Log(x[0]/10)-1)*10, 0.0007) // largest near the pole
		checkRelativeError(t, "consumption", x, evaluatePolicy(s, x)[0], x[0]/10, 0.0025)      // from a numerical gradient
	}
}

// A mass between two walls is infeasible exactly where full braking cannot stop it.
func TestValueIsInfiniteExactlyWhereNoRunIsAdmissible(t *testing.T) {
	for name, u := range map[string]string{"discrete": "[[control]]\nname = 'u'\nvalues = [-1, 0, 1]\n", "continuous": formatContinuousControl("u", "-1, 1")} {
		s := solveAndReopen(t, formatState("x", "-1, 1", "v", constrainedEdges)+formatState("v", "-2.5, 2.5", "u", constrainedEdges)+u+
			minimizeObjective+"discount = 0.5\nrunning = 1\n[run]\nlimit = 6", control.Options{Vertices: 20_000})
		for k, x := range sampleStates(2000, -1, 1, -2.5, 2.5) {
			value := s.Value.At(x)
			margin := 1 - math.Abs(x[0]+x[1]*math.Abs(x[1])/2)
			switch {
			case math.Abs(margin) < 0.04:
				if math.IsNaN(value) {
					t.Fatalf("%s: the value at %v is NaN", name, x)
				}
				continue
			case margin > 0: // every admissible run costs 1/β, so V has no interpolation error
				checkRelativeError(t, name+": the value", x, value, 2, 2e-5) // the solver's residual
			case !math.IsInf(value, 1):
				t.Errorf("%s: the value at %v is %v", name, x, value)
			}
			if k < 12 {
				run := simulate(t, s, x, control.RunOptions{})
				if isInfeasible := run.Outcome == sim.Infeasible; isInfeasible != (margin < 0) || isInfeasible != math.IsInf(run.Return, 1) {
					t.Errorf("%s: the run from %v ends as %v with the return %v", name, x, run.Outcome, run.Return)
				}
			}
		}
	}
}

// One speed limit, posed in three ways. The optimal control reaches it and holds it.
func TestSpeedLimit(t *testing.T) {
	commonTables := "[[control]]\nname = 'u'\nvalues = [-1, 0, 1]\n" + minimizeObjective + "running = 1\nexit = 0\n"
	position := formatState("x", "-3, 0", "v", `edge = ["constrain", "exit"]`)
	wideSpeed := formatState("v", "-1, 1.1", "u", constrainedEdges)
	// The value is most accurate where the limit is an edge, which has vertices on it. A control
	// constraint lets a transition overshoot the limit.
	for name, c := range map[string]struct {
		text                              string
		adaptiveTolerance, paperTolerance float64
	}{
		"edge":    {position + formatState("v", "-1, 0.6", "u", constrainedEdges) + commonTables, 2e-5, 0.0016},
		"state":   {"admissible = 'v <= 0.6'\n" + position + wideSpeed + commonTables, 1e-4, 0.002},
		"control": {"admissible = 'v < 0.6 or u <= 0'\n" + position + wideSpeed + commonTables, 0.006, 0.04},
	} {
		for method, tolerance := range map[string]float64{"adaptive": c.adaptiveTolerance, "paper": c.paperTolerance} {
			s := solveAndReopen(t, c.text, control.Options{Vertices: 10_000, Method: method})
			for _, x := range sampleStates(4, -2.4, -1, -1, 0.6) {
				run := simulate(t, s, x, control.RunOptions{Preview: true})
				expected := 0.6 - x[1] + (-x[0]-(0.36-x[1]*x[1])/2)/0.6
				checkRelativeError(t, name+", "+method+": the value", x, run.Predicted, expected, tolerance)
				checkRelativeError(t, name+", "+method+": the return", x, run.Return, expected, 0.03) // the speed changes in steps of a period
				for k, u := range run.Controls[:run.PeriodCount()] {
					if v := run.States[k][1]; !(v <= 0.6+1e-9) && (name != "control" || u[0] > 0) {
						t.Fatalf("%s: u = %v at the speed %v", name, u, v)
					}
				}
			}
		}
	}
}

func TestNothingAdmissibleIsNotAnError(t *testing.T) {
	s := solveAndReopen(t, formatState("x", "0, 1", "2 + u", constrainedEdges)+formatContinuousControl("u", "-1, 1")+minimizeObjective+"running = 1", control.Options{Vertices: 200})
	if run := simulate(t, s, []float64{0.5}, control.RunOptions{}); run.Outcome != sim.Infeasible || !math.IsInf(run.Predicted, 1) {
		t.Errorf("the run ends as %v, and was predicted to cost %v", run.Outcome, run.Predicted)
	}
}

// Under the strictest measures I + S − S* log S is conserved, and infections peak at S* = 2/3.
func TestEpidemicStaysUnderItsCap(t *testing.T) {
	s := solveAndReopen(t, "epidemic", control.Options{Vertices: 30_000})
	for _, x := range sampleStates(200, 0.7, 1, 0.01, 0.1, 0, 0) {
		peak := x[1] + x[0] - 2.0/3*(1+math.Log(1.5*x[0]))
		if value := s.Value.At(x); !scalar.EqualWithinAbs(peak, 0.1, 0.01) && math.IsInf(value, 1) != (peak > 0.1) {
			t.Errorf("from %v infections can peak at %v, but the value is %v", x, peak, value)
		}
	}
	for _, start := range s.Model.Starts {
		run := simulate(t, s, start, control.RunOptions{Evaluation: control.EvaluateAuto})
		checkRelativeError(t, "the return", start, run.Return, run.Predicted, 0.001)
		if run.Outcome != sim.Horizon {
			t.Errorf("the run from %v ends as %v", start, run.Outcome)
		}
	}
}
