package approx

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/sim"
)

// formatSmallGoalProblem returns a minimum-time problem with stateCount states. The first three move one at a time at unit
// speed, and the goal has 3·10⁻⁵ of the box's volume. The time to it is Σ max(|xᵢ − 0.3| − 0.03, 0) over those three.
func formatSmallGoalProblem(stateCount int) string {
	var text strings.Builder
	for i := range stateCount {
		fmt.Fprintf(&text, "[[state]]\nname = 'x%d'\nrange = [-1, 1]\nusual = [-0.5, 0.5]\nrate = 'sign(u)*max(1 - abs(abs(u) - %d), 0)'\n", i, i+1)
	}
	return text.String() + `
[[control]]
name = "u"
values = [-3, -2, -1, 1, 2, 3]
[objective]
sense = "maximize"
discount = 1
exit = 0
[[goal]]
name = "cube"
when = "abs(x0 - 0.3) <= 0.03 and abs(x1 - 0.3) <= 0.03 and abs(x2 - 0.3) <= 0.03"
value = 1
[run]
period = 0.02
limit = 4
`
}

func TestDefaultReachesSmallGoalWithFourStates(t *testing.T) {
	m := parseModel(t, formatSmallGoalProblem(4))
	s := mustSolve(t, m, control.Options{Method: FittedValue, Vertices: 60, Workers: 1})
	starts := sim.SampleKroneckerFrom(m.UsualBox(), 5000, 20).Points()
	runs, err := s.SimulateAll(t.Context(), starts, control.RunOptions{EndpointsOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	for k, run := range runs {
		minTime := 0.0
		for _, x := range starts[k][:3] {
			minTime += max(math.Abs(x-0.3)-0.03, 0)
		}
		if expected := math.Exp(-minTime); !(run.Return >= 0.85*expected) {
			t.Errorf("the return from %v is %v, expected at least 85%% of %v", starts[k], run.Return, expected)
		}
	}
}

// solveRounds returns the solution after roundCount rounds.
func solveRounds(t *testing.T, m *sim.Model, o control.Options, roundCount int) *control.Solution {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	count := 0
	o.Publish = func(*control.Solution) {
		if count++; count == roundCount {
			cancel()
		}
	}
	s, err := Solve(ctx, m, o)
	if s == nil {
		t.Fatalf("%+v: %v", o, err)
	}
	return s
}

func TestDefaultApproximator(t *testing.T) {
	threeStates, fourStates := parseModel(t, formatSmallGoalProblem(3)), parseModel(t, formatSmallGoalProblem(4))
	savedRadial := solveRounds(t, fourStates, control.Options{Method: FittedValue, Approximator: radial, Vertices: 20}, 2)
	for name, c := range map[string]struct {
		model    *sim.Model
		options  control.Options
		expected string
	}{
		"three states":   {threeStates, control.Options{Method: FittedValue, Approximator: auto, Vertices: 20}, radial},
		"four states":    {fourStates, control.Options{Method: FittedValue, Approximator: auto, Vertices: 20}, network},
		"no model":       {fourStates, control.Options{Method: FittedValue, Samples: 1000}, radial},
		"another method": {fourStates, control.Options{Method: BellmanResidual, Vertices: 20}, radial},
		"resumed":        {fourStates, control.Options{Method: FittedValue, From: savedRadial}, radial},
	} {
		if actual := string(solveRounds(t, c.model, c.options, 1).Data["approximator"].([]uint8)); actual != c.expected {
			t.Errorf("%s: the approximator is %s, expected %s", name, actual, c.expected)
		}
	}
}

func TestResamplingIsIndependentOfWorkers(t *testing.T) {
	m := loadBuiltin(t, "noisy-car")
	solve := func(workers int) control.Data {
		return solveRounds(t, m, control.Options{Method: FittedValue, Approximator: network, Vertices: 200, Workers: workers}, 6).Data
	}
	if !reflect.DeepEqual(solve(1), solve(3)) {
		t.Error("expected the same result with 1 and 3 workers")
	}
}
