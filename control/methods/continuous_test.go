package methods_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestContinuousControlHasTheRiccatiGain(t *testing.T) {
	for name, o := range map[string]control.Options{"refined": {Vertices: 10_000}, "uniform": {Uniform: []int{101}}} {
		s := solveAndReopen(t, doubleIntegrator+"discount = 0.5\n[run]\nlimit = 5", o)
		for _, x := range sampleStates(300, -1, 1, -1, 1) {
			u := evaluatePolicy(s, x)[0]
			expected := stationaryRiccati.computeControl(x)
			// The numerical gradient on 100 cells per axis has an error of up to 1%.
			if !scalar.EqualWithinAbs(u, expected, 0.02*max(math.Abs(expected), 0.5)) {
				t.Errorf("%s: u at %.3g is %.4f, expected %.4f", name, x, u, expected)
			}
		}
		run := simulate(t, s, []float64{1, 0}, control.RunOptions{})
		for k := 1; k < run.PeriodCount(); k++ {
			if step := run.Controls[k][0] - run.Controls[k-1][0]; !(math.Abs(step) <= 0.02) {
				t.Fatalf("%s: the control jumps by %v at the time %v", name, step, run.Times[k])
			}
		}
	}
}

// Zermelo's boat in a steady current goes straight, whether it is steered by an angle or by a
// velocity within a disc.
func TestHeadingAndDiscOfControls(t *testing.T) {
	commonTables := minimizeObjective + "running = 1\nexit = 20\n[[goal]]\nwhen = 'hypot(x, y) <= 0.1'\nvalue = 0\n"
	for name, text := range map[string]string{
		"angle": formatState("x", "-2, 2", "cos(h) + 0.5", "") + formatState("y", "-2, 2", "sin(h)", "") + headingControl + commonTables,
		"disc": "admissible = 'a^2 + b^2 <= 1'\n" + formatState("x", "-2, 2", "a + 0.5", "") + formatState("y", "-2, 2", "b", "") +
			formatContinuousControl("a", "-1, 1") + formatContinuousControl("b", "-1, 1") + commonTables,
	} {
		s := solveAndReopen(t, text, control.Options{Vertices: 8000})
		for _, x := range [][]float64{{1.2, 0.01}, {1.2, -0.01}, {-1, 0.7}, {0.3, -1.4}, {0.9, 0.9}} {
			b := x[0] - 0.2 // of the time's equation, |x + (t/2, 0)| = t + 0.1
			time := (b + math.Sqrt(b*b+3*(x[0]*x[0]+x[1]*x[1]-0.01))) / 1.5
			run := simulate(t, s, x, control.RunOptions{Controller: control.Greedy})
			checkRelativeError(t, name+": the value", x, run.Predicted, time, 0.0016) // interpolation of a cone
			checkRelativeError(t, name+": the return", x, run.Return, time, 0.0014)   // the heading follows that value
		}
	}
}

func TestThreeContinuousControlsAndADiscreteOne(t *testing.T) {
	s := solveAndReopen(t, formatState("x", "-1, 1", "gear*(a + b + c)", constrainedEdges)+formatContinuousControl("a", "-2, 2")+formatContinuousControl("b", "-2, 2")+formatContinuousControl("c", "-2, 2")+
		"[[control]]\nname = 'gear'\nvalues = [2, 1]\n"+minimizeObjective+"discount = 1\nrunning = 'x^2 + a^2 + 2*b^2 + 2*c^2'", control.Options{Vertices: 500})
	p := (math.Sqrt(33) - 1) / 16 // solves p = 1 − 8p²
	for _, x := range [][]float64{{0.8}, {-0.4}} {
		checkRelativeError(t, "the value", x, s.Value.At(x), p*x[0]*x[0], 0.0003) // second order, with 500 vertices
		for i, expected := range []float64{-2 * p * x[0], -p * x[0], -p * x[0], 2} {
			checkRelativeError(t, s.Model.Controls[i].Name, x, evaluatePolicy(s, x)[i], expected, 1e-4) // the Hamiltonian is quadratic, so parabolic search is exact
		}
	}
}

func TestLawAndPlant(t *testing.T) {
	s := solveAndReopen(t, "[parameters]\npush = 1\n"+formatState("x", "-2, 2", "push*u", constrainedEdges)+formatContinuousControl("u", "-3, 3")+
		minimizeObjective+"discount = 1\nrunning = 'x^2 + u^2'\n[run]\nperiod = 0.002\nlimit = 8", control.Options{Vertices: 500})
	p := s.Model.System.(*problem.Problem)
	x := []float64{1}
	optimal := (math.Sqrt(5) - 1) / 2
	cost := func(gain, push float64) float64 { return (1 + gain*gain) / (1 + 2*gain*push) } // of u = −gain·x
	law, err := p.CompileLaw([]string{"u = -2*x"})
	if err != nil {
		t.Fatal(err)
	}
	plant, err := p.WithOverrides(map[string]float64{"push": 0.5})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		options             control.RunOptions
		expected, tolerance float64 // the zero-order hold adds an error of O(period), larger for a higher gain
	}{
		"law":            {control.RunOptions{Law: law}, cost(2, 1), 0.003},
		"plant":          {control.RunOptions{Plant: plant.Model}, cost(optimal, 0.5), 1e-4},
		"greedy plant":   {control.RunOptions{Plant: plant.Model, Controller: control.Greedy}, cost(optimal, 0.5), 1e-4},
		"law on a plant": {control.RunOptions{Law: law, Plant: plant.Model}, cost(2, 0.5), 0.002},
	} {
		run := simulate(t, s, x, c.options)
		checkRelativeError(t, name+": the return", x, run.Return, c.expected, c.tolerance)
		checkRelativeError(t, name+": the prediction", x, run.Predicted, optimal, 5e-5) // second order, with 500 vertices
	}
}

// Without replanning, a plan for the model would miss the goal on this plant.
func TestSearchReplansOnAPlant(t *testing.T) {
	s := solveAndReopen(t, "pendulum", control.Options{Vertices: 10_000})
	plant, err := s.Model.System.(*problem.Problem).WithOverrides(map[string]float64{"length": 0.95})
	if err != nil {
		t.Fatal(err)
	}
	if run := simulate(t, s, s.Model.Starts[0], control.RunOptions{Plant: plant.Model}); run.Outcome != sim.Goal {
		t.Errorf("the run ends as %v", run.Outcome)
	}
}

// A fishery is best driven to the stock (1 − β)/2 as fast as possible, which takes the largest admissible harvest.
func TestControlReachesTheAdmissibleBoundary(t *testing.T) {
	s := solveAndReopen(t, "admissible = 'h <= x'\n"+formatState("x", "0, 1", "x*(1 - x) - h", constrainedEdges)+formatContinuousControl("h", "0, 1")+
		"[objective]\nsense = 'maximize'\ndiscount = 0.1\nrunning = 'h'", control.Options{})
	for _, x := range sampleStates(40, 0.46, 1) {
		checkRelativeError(t, "the harvest", x, evaluatePolicy(s, x)[0], x[0], 1e-6)
	}
}
