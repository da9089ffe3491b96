package methods_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const (
	clampedBounds     = `edge = "clamp"`
	maximizeObjective = "[objective]\nsense = 'maximize'\n"
)

func formatDiscreteControl(name, values string) string {
	return fmt.Sprintf("[[control]]\nname = %q\nvalues = [%s]\n", name, values)
}

func formatRegion(kind, when, value string) string {
	return fmt.Sprintf("[[%s]]\nwhen = %q\nvalue = %q\n", kind, when, value)
}

// knownCase is a problem with its value at one start.
type knownCase struct {
	name, source        string
	vertexCount         int
	start               []float64
	expected, tolerance float64
}

// checkKnownCases checks the mesh's value and the return of the default controller.
func checkKnownCases(t *testing.T, cases []knownCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			s := solveAndReopen(t, c.source, control.Options{Vertices: c.vertexCount})
			run := simulate(t, s, c.start, control.RunOptions{Preview: true})
			checkRelativeError(t, "the value", c.start, run.Predicted, c.expected, c.tolerance)
			checkRelativeError(t, "the return", c.start, run.Return, c.expected, c.tolerance)
		})
	}
}

func TestNarrowControlMaximaAreFound(t *testing.T) {
	decay := formatState("x", "-1, 1", "-x", clampedBounds)
	objective := maximizeObjective + "discount = 1\nrunning = %q\n[run]\nperiod = 0.01\nlimit = 10"
	checkKnownCases(t, []knownCase{
		{"fixed", decay + formatContinuousControl("u", "-100, 100") + fmt.Sprintf(objective, "max(1 - (u + 0.5)^2, 2 - 800*(u - 0.63)^2)"), 100, []float64{0.2}, 2, 1e-3},
		{"moving", decay + formatContinuousControl("u", "-1, 1") + fmt.Sprintf(objective, "max(1 - u^2, 2 - 800*(u - 0.5 - 0.3*x)^2)"), 300, []float64{0.5}, 2, 2e-3},
		{"two controls", decay + formatContinuousControl("u", "-1, 1") + formatContinuousControl("v", "-1, 1") +
			fmt.Sprintf(objective, "max(1 - u^2 - v^2, 2 - 800*(u - 0.63)^2 - 3000*(v + 0.37)^2)"), 100, []float64{0.2}, 2, 1e-3},
		{"in a rate", formatState("x", "0, 2", "max(0, 1 - 100*abs(u - 0.63))", clampedBounds) + formatContinuousControl("u", "-1, 1") +
			minimizeObjective + "running = 1\n" + formatRegion("goal", "x >= 1.5", "0"), 100, []float64{0.2}, 1.3, 1e-3},
	})
}

func TestWideControlRangeChangesNothing(t *testing.T) {
	for _, c := range []struct {
		state, objective    string
		lo, hi              float64
		start               []float64
		value, firstControl float64
	}{
		{formatState("x", "-2, 2", "u", clampedBounds), minimizeObjective + "discount = 0.5\nrunning = 'x^2 + u^2'", -20, 20, []float64{1}, 0.780776, -0.780776},
		{formatState("x", "0, 3", "u", clampedBounds), minimizeObjective + "running = '3 + u^4'\n" + formatRegion("goal", "x >= 2.5", "0"), -3, 5, []float64{0.5}, 8, 1},
		{formatState("x", "0, 10", "0.03*x - u", constrainedEdges), maximizeObjective + "discount = 0.1\nrunning = '2*sqrt(u)'", 0, 2, []float64{5}, 2 * math.Sqrt(5/0.17), 0.85},
	} {
		var actions [][][]float64
		for _, factor := range []float64{1, 100, 10_000} {
			source := c.state + formatContinuousControl("u", fmt.Sprint(factor*c.lo, ", ", factor*c.hi)) + c.objective
			s := solveAndReopen(t, source, control.Options{Vertices: 400})
			checkRelativeError(t, fmt.Sprint("the value for the factor ", factor), c.start, s.Value.At(c.start), c.value, 2e-3)
			checkRelativeError(t, fmt.Sprint("the control for the factor ", factor), c.start, evaluatePolicy(s, c.start)[0], c.firstControl, 0.02)
			actions = append(actions, s.Model.Actions[:5])
		}
		if !slices.EqualFunc(actions[1], actions[2], slices.Equal) {
			t.Errorf("the fixed levels are %v and %v for two wide ranges, expected the same", actions[1], actions[2])
		}
	}
}

func TestNarrowPayoffsAreFound(t *testing.T) {
	walk := formatState("x", "-5, 5", "u", clampedBounds)
	steps := formatDiscreteControl("u", "-1, 0, 1")
	discounted := maximizeObjective + "discount = 2\nrunning = %q\n"
	// Walking a distance to a Gaussian of width w and resting on it earns e^(−2·distance) (1/2 + w√π/2), to first order in w.
	computeValue := func(distance, width float64) float64 { return math.Exp(-2*distance) * (1 + width*math.SqrtPi) / 2 }
	goal := formatRegion("goal", "x >= 1.5", "0")
	checkKnownCases(t, []knownCase{
		{"peak", formatState("x", "-500, 500", "u", clampedBounds) + steps + fmt.Sprintf(discounted, "exp(-((x - 1.3)/0.02)^2)"), 500, []float64{2}, computeValue(0.7, 0.02), 0.01},
		{"peak in a plane", walk + formatState("y", "-5, 5", "v", clampedBounds) + steps + formatDiscreteControl("v", "-1, 0, 1") +
			fmt.Sprintf(discounted, "exp(-((x - 1.3)^2 + (y + 0.7)^2)/0.02^2)"), 2500, []float64{2, -0.5}, computeValue(0.7, 0.02), 0.03},
		{"ridge", walk + steps + minimizeObjective + "running = '1 + 1e3*exp(-((x - 0.7013)/1e-3)^2)'\n" + goal, 500, []float64{0.3}, 1.2 + math.SqrtPi, 2e-3},
		{"final payoff", walk + formatContinuousControl("u", "-3, 3") + maximizeObjective + "horizon = 1\nrunning = '-0.1*u^2'\nfinal = 'exp(-((x - 1.3)/0.01)^2)'",
			3000, []float64{0, 0}, 1 - 0.1*1.3*1.3, 0.01},
	})
}

func TestThinWallsAreNotCrossed(t *testing.T) {
	line := formatState("x", "-1, 2", "u", "") + formatDiscreteControl("u", "-1, 1") + minimizeObjective + "running = 1\nexit = 10\n" + formatRegion("goal", "x >= 1.2", "0")
	plane := formatState("x", "-1, 1", "cos(h)", clampedBounds) + formatState("y", "-1, 1", "sin(h)", clampedBounds) + headingControl +
		minimizeObjective + "running = 1\n" + formatRegion("goal", "hypot(x - 0.6, y + 0.5) <= 0.05", "0")
	checkKnownCases(t, []knownCase{
		{"product", line + formatRegion("obstacle", "(x > 0.7013)*(x < 0.70131)", "100"), 100, []float64{0.7}, 11.7, 1e-3},
		{"goal", line + formatRegion("goal", "floor(1e5*x) == 70130", "5"), 100, []float64{0.3}, 5.4013, 1e-4},
		{"admissible", "admissible = '(x > 0.7013)*(x < 0.70131) == 0'\n" + line, 100, []float64{0.3}, 11.3, 1e-4},
	})
	// Around the wall's end, with vertices exactly on its face.
	s := solveAndReopen(t, plane+formatRegion("obstacle", "(x > 0.3*y)*(x < 0.3*y + 1e-5)*(y < 0.5)", "30"), control.Options{Vertices: 1800})
	start := []float64{-0.5, -0.5}
	checkRelativeError(t, "the value", start, s.Value.At(start), math.Hypot(0.65, 1)+math.Hypot(0.45, 1)-0.05, 0.01)

	// Beside a wall that holds a whole line of vertices, whose payoff must not be interpolated.
	s = solveAndReopen(t, plane+formatRegion("obstacle", "abs(x) <= 1e-4 and y <= 0.5", "30"), control.Options{Vertices: 900})
	const cellDiagonal = math.Sqrt2 / 8 // of the first mesh
	for y := -0.9; y < 0.4; y += 0.13 {
		for x, distance := range map[float64]float64{-2e-4: 0.5 - y + math.Hypot(0.6, 1), 2e-4: math.Hypot(0.6, y+0.5)} {
			if actual := s.Value.At([]float64{x, y}); !(math.Abs(actual-(distance-0.05)) < cellDiagonal) {
				t.Errorf("the value at (%v, %v) is %v, expected %v", x, y, actual, distance-0.05)
			}
		}
	}
}

// The shortest path from outside a ring to its center is a tangent, an arc to the gap, and a radius.
func TestRunsAlongACurvedWallGainNoTime(t *testing.T) {
	source := formatState("x", "-1, 1", "cos(h)", clampedBounds) + formatState("y", "-1, 1", "sin(h)", clampedBounds) +
		"[[control]]\nname = 'h'\nrange = [0, '2*pi*23/24']\nlevels = 24\n" + minimizeObjective + "running = 1\n" +
		formatRegion("goal", "hypot(x, y) <= 0.05", "0") + formatRegion("obstacle", "abs(hypot(x, y) - 0.5) <= 1e-4 and abs(atan2(y, x)) >= 0.3", "20")
	start := []float64{-0.8, 0.1}
	radius := math.Hypot(start[0], start[1])
	arc := 0.5 * (math.Atan2(start[1], start[0]) - math.Acos(0.5/radius) - 0.3)
	s := solveAndReopen(t, source, control.Options{Vertices: 2500})
	checkRelativeError(t, "the value", start, s.Value.At(start), math.Sqrt(radius*radius-0.25)+arc+0.45, 0.012)
}

func TestGoalOfTwoEqualitiesIsReached(t *testing.T) {
	source := formatState("x", "-2, 2", "v", "") + formatState("v", "-2, 2", "u", "") + formatDiscreteControl("u", "-1, 1") +
		minimizeObjective + "running = 1\nexit = 10\n" + formatRegion("goal", "x == 0 and v == 0", "0")
	checkKnownCases(t, []knownCase{{"double integrator", source, 6000, []float64{1, 0}, 2, 0.015}})
}

func TestOptimizerKeepsTheNarrowMaximum(t *testing.T) {
	for _, c := range []struct {
		rate, running, final string
		expected             float64
	}{
		{"u", "max(1 - (u + 0.5)^2, 2 - 800*(u - 0.63)^2)", "-0.1*x^2", 2 - 0.63*0.63*80/800.1},
		{"max(0.3 - 0.1*(u + 0.5)^2, 1 - 800*(u - 0.63)^2)", "0", "x", 1},
	} {
		p, err := problem.Parse("test.toml", fmt.Appendf(nil, "%s%s%shorizon = 1\nrunning = %q\nfinal = %q",
			formatState("x", "-2, 2", c.rate, clampedBounds), formatContinuousControl("u", "-1, 1"), maximizeObjective, c.running, c.final), nil)
		if err != nil {
			t.Fatal(err)
		}
		s, err := methods.Solve(t.Context(), p.Model, control.Options{Vertices: 300})
		if err != nil {
			t.Fatal(err)
		}
		start := []float64{0, 0}
		r, err := s.Query(t.Context(), sim.BatchOf(start), control.QueryOptions{Evaluation: control.EvaluateTrajectory})
		if err != nil || r.TrajectoryCount != 1 {
			t.Fatalf("%+v: the result is %+v with the error %v, expected an optimized trajectory", c, r, err)
		}
		checkRelativeError(t, "the value", start, r.Values[0], c.expected, 1e-4)
	}
}

func TestValuesDoNotPassThroughAnUnresolvedRidge(t *testing.T) {
	source := formatState("x", "-1, 1", "cos(h)", clampedBounds) + formatState("y", "-1, 1", "sin(h)", clampedBounds) + headingControl + minimizeObjective +
		"running = '1 + 1e5*exp(-((hypot(x, y) - 0.5)/5e-6)^2)'\n" + formatRegion("goal", "hypot(x, y) <= 0.1", "0") + "[run]\nperiod = 0.01\nlimit = 3"
	s := solveAndReopen(t, source, control.Options{Vertices: 1500})
	start := []float64{0.7, 0.3}
	checkRelativeError(t, "the value", start, s.Value.At(start), math.Hypot(0.7, 0.3)-0.1+math.SqrtPi/2, 0.04)
}

func TestNarrowPayoffUnderNoise(t *testing.T) {
	source := formatState("x", "-4, 4", "-x", clampedBounds+"\nnoise = 0.5") + formatDiscreteControl("u", "0") +
		maximizeObjective + "discount = 0.5\nrunning = '100*exp(-((x - 0.2137)/0.003)^2)'"
	// The mean payoff at the time t is a convolution of two Gaussians.
	expected := quad.Fixed(func(t float64) float64 {
		spread := 0.25*(1-math.Exp(-2*t)) + 0.003*0.003
		return 0.3 / math.Sqrt(spread) * math.Exp(-t/2-math.Pow(math.Exp(-t)-0.2137, 2)/spread)
	}, 0, 30, 300, nil, 0)
	s := solveAndReopen(t, source, control.Options{Vertices: 500})
	checkRelativeError(t, "the value", []float64{1}, s.Value.At([]float64{1}), expected, 0.015)
}

func TestWideBangBangRangeKeepsTheSingularArc(t *testing.T) {
	// The stock grows to 375, at the time 50 ln 1.8, and is then harvested at the rate 4.6875.
	source := formatState("x", "0, 1000", "0.02*x*(1 - x/1000) - u", constrainedEdges) + formatContinuousControl("u", "0, 1e5") +
		maximizeObjective + "discount = 0.005\nrunning = 'u'"
	run := simulate(t, solveAndReopen(t, source, control.Options{Vertices: 500}), []float64{250}, control.RunOptions{Controller: control.Greedy})
	checkRelativeError(t, "the value", run.States[0], run.Predicted, 937.5/math.Pow(1.8, 0.25), 2e-3)
	checkRelativeError(t, "the return", run.States[0], run.Return, 937.5/math.Pow(1.8, 0.25), 0.015)
}
