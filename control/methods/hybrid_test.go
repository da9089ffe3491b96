package methods_test

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
)

// idleEvent never fires, so a problem with it keeps its answer, and goes to the solver of hybrid problems.
const idleEvent = "[[event]]\nname = 'idle'\nwhen = '0 > 1'\noptional = true\nstop = true\n"

func formatBall(value string) string {
	return formatState("h", "0, 8", "v", `edge = "clamp"`) + formatState("v", "-13, 13", "-10", `edge = "clamp"`) +
		"[[event]]\nname = 'bounce'\nwhen = 'h <= 0 and v < 0'\nreset = { v = '-0.5*v' }\nvalue = '" + value + "'\n" +
		"[objective]\nsense = 'maximize'\ndiscount = 0.3\n[run]\nlimit = 5\n"
}

func TestAccumulatingImpactsAreLocatedAndSummed(t *testing.T) {
	run, err := loadModel(t, formatBall("-v")).Simulate(t.Context(), []float64{5, 0}, func(_, u sim.Batch) error { return nil })
	if err != nil {
		t.Fatal(err)
	}
	expected := 0.0
	for k := range 50 { // impact k is at the time 3 − 2·2⁻ᵏ, with the speed 10·2⁻ᵏ
		expected += math.Ldexp(10, -k) * math.Exp(-0.3*(3-math.Ldexp(2, -k)))
	}
	checkRelativeError(t, "the return", run.States[0], run.Return, expected, 1e-3)
	impact := 0
	for row, number := range run.Events {
		if expected := 3 - math.Ldexp(2, -impact); number != 0 && math.Abs(run.Times[row]-expected) > 1e-5 {
			t.Errorf("impact %d is at %.8g, expected %.8g", impact, run.Times[row], expected)
		}
		impact += number
	}
	if last := run.States[len(run.States)-1]; impact < 8 || impact > 20 || run.Duration() != 5 || math.Hypot(last[0], last[1]) > 0.01 {
		t.Errorf("%d impacts, and the state %v at %v; expected about 10, and rest at 5", impact, last, run.Duration())
	}
}

func TestHybridProblemsWithoutValueAreRefusedByName(t *testing.T) {
	decay := formatState("x", "0, 1", "-x", `edge = "clamp"`) + "[[state]]\nname = 'held'\nvalues = [0, 1]\n"
	const objective = "[objective]\nsense = 'maximize'\ndiscount = 0.1\n"
	formatEvent := func(name, keys string, held int) string {
		return fmt.Sprintf("[[event]]\nname = %q\nwhen = 'held != %d'\nreset = { held = %[2]d }\n%s\n", name, held, keys)
	}
	for _, c := range []struct{ source, method, expected string }{
		{formatBall("1"), "", `events ("bounce") earns without bound`},
		{decay + formatEvent("buy", "optional = true\nvalue = -1", 1) + formatEvent("sell", "optional = true\nvalue = '0.5 + x'", 0) + objective, "", `events ("buy", "sell") earns without bound`},
		{decay + formatEvent("on", "", 1) + formatEvent("off", "", 0) + objective, "", `events ("on", "off") never ends`},
		{decay + "[[event]]\nname = 'arrival'\nintensity = 1\nreset = { held = 'held + 1' }\n" + objective, "", "held becomes 2, outside its values 0, 1"},
		{decay + idleEvent + "[objective]\nsense = 'maximize'\nrunning = 1\n", "", "grows without bound"},
		{decay + idleEvent + objective, "paper", `cannot solve a problem with the event "idle"`},
	} {
		_, err := methods.Solve(t.Context(), loadModel(t, c.source), control.Options{Method: c.method, Vertices: 300})
		if err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("got the error %v, expected %q", err, c.expected)
		}
	}
}

// TestHybridSolverOnHardFlows has the kinds of problem on which policy iteration with a corrected interpolant can go wrong.
func TestHybridSolverOnHardFlows(t *testing.T) {
	const walk = "[[control]]\nname = 'u'\nvalues = [-1, 0, 1]\n"
	for name, c := range map[string]struct {
		source    string
		x         []float64
		expected  float64
		tolerance float64
	}{
		// No harvest until the stock is 375, and then the sustainable one.
		"singular arc with many steps per discount time": {
			formatState("stock", "0, 1000", "0.02*stock*(1 - stock/1000) - harvest", constrainedEdges) + formatContinuousControl("harvest", "0, 1000") +
				"[objective]\nsense = 'maximize'\ndiscount = 0.005\nrunning = 'harvest'\n", []float64{250}, 937.5 / math.Pow(1.8, 0.25), 1e-3},
		// The goal lies behind the wall, so the best run exits on the left.
		"thin wall": {
			formatState("x", "-1, 2", "u", "") + walk + minimizeObjective + "running = 1\nexit = 10\n[[goal]]\nwhen = 'x >= 1.2'\nvalue = 0\n" +
				"[[obstacle]]\nwhen = '0.7013 < x < 0.70131'\nvalue = 100\n", []float64{0.3}, 11.3, 1e-4},
		"free waiting before a goal": {
			formatState("x", "-1, 2", "u", `edge = "clamp"`) + walk + minimizeObjective + "running = 'abs(u)'\n[[goal]]\nwhen = 'x >= 1'\nvalue = 0\n", []float64{0}, 1, 1e-3},
	} {
		s := solveAndReopen(t, c.source+idleEvent, control.Options{Vertices: 300})
		checkRelativeError(t, name, c.x, s.Value.At(c.x), c.expected, c.tolerance)
	}
}

func TestHybridFeasibleSetOfBraking(t *testing.T) {
	source := formatState("x", "0, 50", "v", constrainedEdges) + formatState("v", "0, 40", "a", `edge = ["clamp", "constrain"]`) +
		"[[control]]\nname = 'a'\nvalues = [-5, 0, 2]\n" + minimizeObjective + "discount = 0.1\nrunning = 'a^2'\n[run]\nlimit = 10\n" + idleEvent
	s := solveAndReopen(t, source, control.Options{Vertices: 2500})
	for _, x := range sampleStates(200, 0, 50, 0, 25) {
		margin := 50 - x[0] - x[1]*x[1]/10 // the distance left after braking
		if isFeasible := !math.IsInf(s.Value.At(x), 0); math.Abs(margin) > 1 && isFeasible != (margin > 0) {
			t.Errorf("%.4g has the margin %.3g, but the value %v", x, margin, s.Value.At(x))
		}
	}
	if run := simulate(t, s, []float64{8, 20}, control.RunOptions{}); run.Outcome == sim.Infeasible {
		t.Errorf("a run with the margin 2 is infeasible at %v", run.States[len(run.States)-1])
	}
}

// TestRunsWithRandomEventsMatchValue also holds runs to the borrowing limit, where the income can fall at any time.
func TestRunsWithRandomEventsMatchValue(t *testing.T) {
	source := formatState("wealth", "0, 4", "income - c", constrainedEdges) + "[[state]]\nname = 'income'\nvalues = [0.5, 1.5]\n" + formatContinuousControl("c", "0.05, 3") +
		"[[event]]\nname = 'change'\nintensity = 1\nreset = { income = '2 - income' }\n[objective]\nsense = 'maximize'\nhorizon = 3\nrunning = 'log(c)'\n[run]\nperiod = 0.03\n"
	s := solveAndReopen(t, source, control.Options{Vertices: 1000})
	runs, err := s.SimulateAll(t.Context(), slices.Repeat([][]float64{{0, 1.5, 0}}, 1000), control.RunOptions{EndpointsOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	var returns, counts []float64
	for _, run := range runs {
		returns, counts = append(returns, run.Return), append(counts, float64(run.EventCount))
	}
	for name, c := range map[string]struct {
		samples  []float64
		expected float64
	}{"return": {returns, runs[0].Predicted}, "number of events": {counts, 3}} {
		if mean, deviation := stat.MeanStdDev(c.samples, nil); !(math.Abs(mean-c.expected) < 3*stat.StdErr(deviation, 1000)) {
			t.Errorf("the mean %s is %.4g with the deviation %.3g, expected %.4g", name, mean, deviation, c.expected)
		}
	}
}

func TestHybridSolutionIsReproducibleAndValidated(t *testing.T) {
	m := loadModel(t, "two-incomes")
	var solutions [2]*control.Solution
	for k := range solutions {
		var err error
		if solutions[k], err = methods.Solve(t.Context(), m, control.Options{Vertices: 400, Workers: 1 + 2*k}); err != nil {
			t.Fatal(err)
		}
	}
	s := solutions[0]
	if !reflect.DeepEqual(s.Data, solutions[1].Data) {
		t.Error("the solution depends on the number of workers")
	}
	if trees := s.Layers.Trees; slices.Equal(trees[0].Encode(), trees[1].Encode()) {
		t.Error("both incomes have the same mesh, expected each its own")
	}
	for name, array := range s.Data {
		damaged := maps.Clone(s.Data)
		damaged[name] = reflect.ValueOf(array).Slice(0, reflect.ValueOf(array).Len()-1).Interface()
		if _, err := methods.Restore(s.Method, m, nil, damaged, s.Status); err == nil {
			t.Errorf("the array %q was accepted without its last entry", name)
		}
	}
	resumed, err := methods.Solve(t.Context(), m, control.Options{Vertices: 800, From: s})
	if err != nil || resumed.Status.Vertices <= 400 || resumed.Status.Rounds <= s.Status.Rounds {
		t.Fatalf("resuming gives %v", err)
	}
	checkRelativeError(t, "the resumed value", m.Starts[0], resumed.Value.At(m.Starts[0]), s.Value.At(m.Starts[0]), 1e-3)
}

// TestAverageWithSeveralRecurrentClasses has a choice between a large payoff once and a better absorbing state.
func TestAverageWithSeveralRecurrentClasses(t *testing.T) {
	s := solveAndReopen(t, "[[state]]\nname = 's'\nvalues = [0, 1, 2]\nnext = 's == 1 ? 2*u : s'\n[[control]]\nname = 'u'\nvalues = [0, 1]\n"+
		"[objective]\nsense = 'maximize'\naverage = true\nrunning = 's == 1 ? 10*(1 - u) : 1 + s/2'\n[run]\nstarts = [[1]]\n", control.Options{})
	checkRelativeError(t, "the average payoff", nil, s.AveragePayoff, 2, 1e-6)
	checkRelativeError(t, "the relative value", []float64{2}, s.Value.At([]float64{2}), 2, 1e-6)
	if value, u := s.Value.At([]float64{0}), evaluatePolicy(s, []float64{1}); !math.IsInf(value, -1) || u[0] != 1 {
		t.Errorf("the poorer class has the value %v, and the choice is %v; expected −Inf and 1", value, u)
	}
}

// TestDistantViolationIsInfeasible has thousands of steps between a state and the constraint that it must break.
func TestDistantViolationIsInfeasible(t *testing.T) {
	source := formatState("x", "0, 1", "-1", constrainedEdges) + formatContinuousControl("u", "-1, 1") +
		"[[event]]\nname = 'refill'\noptional = true\nwhen = 'x > 0.9'\nreset = { x = 1 }\nvalue = 1\n" + minimizeObjective + "discount = 0.1\nrunning = 'u^2'\n"
	s := solveAndReopen(t, source, control.Options{Uniform: []int{4000}})
	if infeasible, feasible := s.Value.At([]float64{0.8}), s.Value.At([]float64{0.95}); !math.IsInf(infeasible, 1) || math.IsInf(feasible, 0) {
		t.Errorf("the values at 0.8 and 0.95 are %v and %v, expected +Inf and a finite one", infeasible, feasible)
	}
}
