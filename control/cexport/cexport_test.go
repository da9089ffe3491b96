package cexport

import (
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

var (
	strictCompiler     = strings.Fields("cc -std=c99 -Wall -Wextra -pedantic -Werror")
	sanitizingCompiler = append(slices.Clip(strictCompiler), "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
)

func requireCompiler(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("the C compiler cc is not installed")
	}
}

func solveProblem(t *testing.T, source string, o control.Options) *control.Solution {
	t.Helper()
	p, err := problem.Load(source, nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := methods.Solve(t.Context(), p.Model, o)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func buildController(t *testing.T, source string, o control.Options) *Controller {
	t.Helper()
	c, err := New(t.Context(), solveProblem(t, source, o), "2 θ-double")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// moveToFaces puts a tenth of the coordinates on a face of the box, which uniform samples never hit.
func moveToFaces(m *sim.Model, x sim.Batch) {
	random := rand.New(rand.NewPCG(3, 4))
	for i, s := range m.States {
		for k := range x[i] {
			if side := random.IntN(20); side < 2 {
				x[i][k] = [2]float64{s.Range.Lo, s.Range.Hi}[side]
			}
		}
	}
}

// Each solver's runtime is compiled once with sanitizers. cmd/viz compiles one with optimization, for 10,000 states.
func TestCompiledControllerEqualsSolution(t *testing.T) {
	requireCompiler(t)
	for _, c := range []struct {
		name       string
		options    control.Options
		stateCount int
		compiler   []string
		hasFilter  bool
	}{
		{"operations", control.Options{Uniform: []int{4}}, 40, strictCompiler, false},
		{"storage", control.Options{Vertices: 100}, 1000, strictCompiler, false},
		{"noisy-game", control.Options{Uniform: []int{5}}, 50, sanitizingCompiler, true},
		{"events", control.Options{Uniform: []int{9}}, 100, sanitizingCompiler, false},
		{"shocks", control.Options{Uniform: []int{6}}, 100, strictCompiler, false},
		{"reach-avoid", control.Options{Vertices: 100}, 500, sanitizingCompiler, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			controller := buildController(t, "testdata/"+c.name+".toml", c.options)
			x, proposed := sampleInputs(controller.Solution.Model, c.stateCount)
			moveToFaces(controller.Solution.Model, x)
			a, err := controller.compare(t.Context(), c.compiler, x, proposed, 1)
			if err != nil {
				t.Fatal(err)
			}
			if a.FirstMismatch != "" || controller.HasFilter() != c.hasFilter {
				t.Errorf("the agreement is %+v, and HasFilter is %v", a, controller.HasFilter())
			}
			checkSourceText(t, controller)
		})
	}
}

// checkSourceText checks that the files are ASCII, and have no mutable static data, no allocation and no name that a prefix could produce.
func checkSourceText(t *testing.T, c *Controller) {
	t.Helper()
	text := strings.ReplaceAll(string(c.FormatSource())+string(c.FormatHeader()), c.Prefix+"_", "")
	for _, pattern := range []string{`[^\n -~]`, `\?\?`, `alloc[a]?\(`, `\w_(policy|value|filter)\(`, `(?m)^ +static `, `(?m)^static (?:[^c(]|c[^o])[^(]*[=;]`} {
		if match := regexp.MustCompile(pattern).FindString(text); match != "" {
			t.Errorf("the source contains %q", match)
		}
	}
}

// A car at x ≥ 0 with the speed v can stop before the wall at 0 if v ≥ −√(2x).
const brakingProblem = `
[[state]]
name = "x"
range = [0, 2]
edge = ["constrain", "clamp"]
rate = "v"
[[state]]
name = "v"
range = [-2, 2]
edge = "clamp"
rate = "u"
[[state]]
name = "angle"
range = [0, 1]
edge = "wrap"
rate = 0
[[state]]
name = "mode"
values = [1, 3]
[[control]]
name = "u"
values = [-1, 1]
[objective]
sense = "minimize"
discount = 1
running = "mode"
`

func TestResultCodes(t *testing.T) {
	requireCompiler(t)
	p, err := problem.Parse("braking.toml", []byte(brakingProblem), nil)
	if err != nil {
		t.Fatal(err)
	}
	s, err := methods.Solve(t.Context(), p.Model, control.Options{Uniform: []int{9, 9, 3}, Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	c, err := New(t.Context(), s, "braking")
	if err != nil {
		t.Fatal(err)
	}
	nan, inf := math.NaN(), math.Inf(1)
	cases := []struct {
		state         []float64
		result, value float64
	}{
		{[]float64{1.5, 0.5, 0.5, 1}, succeeded, 1},
		{[]float64{2, 2, -7.25, 3}, succeeded, 3},
		{[]float64{1.5, 0.5, 1e300, 3}, succeeded, 3},
		{[]float64{0.1, -1.9, 0.5, 1}, infeasibleState, inf},
		{[]float64{2.000001, 0, 0.5, 1}, invalidState, nan},
		{[]float64{1, -1e300, 0.5, 1}, invalidState, nan},
		{[]float64{1, 0, 0.5, 2}, invalidState, nan},
		{[]float64{nan, 0, 0.5, 1}, invalidState, nan},
		{[]float64{1, 0, inf, 1}, invalidState, nan},
		{[]float64{1, 0, 0.5, nan}, invalidState, nan},
	}
	var states [][]float64
	for _, c := range cases {
		states = append(states, c.state)
	}
	records, _, err := c.runDriver(t.Context(), strictCompiler, sim.BatchOf(states...), sim.NewBatch(1, len(states)))
	if err != nil {
		t.Fatal(err)
	}
	for k, c := range cases {
		value, result, control := records[k][0], records[k][1], records[k][2]
		isSameValue := value == c.value || math.Abs(value-c.value) < 1e-3 || math.IsNaN(value) && math.IsNaN(c.value)
		if result != c.result || !isSameValue || (control == 0) != (result == invalidState) {
			t.Errorf("the state %v has the result %v, the value %v and the control %v, expected %v and %v", c.state, result, value, control, c.result, c.value)
		}
	}
}

func TestComparisonSeparatesTiesFromMismatches(t *testing.T) {
	m := &sim.Model{Spec: sim.Spec{States: []sim.State{{Range: sim.Interval{Hi: 1}}}, Controls: []sim.Control{{}, {Range: &sim.Interval{Hi: 2}}}}}
	for u, expected := range map[[2]float64]bool{{1, 0.5001}: true, {1, 0.501}: false, {1.000001, 0.5}: false, {1, math.NaN()}: false} {
		if areSameControls(m, u[:], []float64{1, 0.5}) != expected {
			t.Errorf("areSameControls of %v is not %v", u, expected)
		}
	}
	switchAtHalf := func(x, u sim.Batch) error {
		for k, coordinate := range x[0] {
			u[0][k] = math.Round(coordinate)
		}
		return nil
	}
	for x, expected := range map[float64]bool{0.5: true, 0.5 + 1e-8: false} {
		if isTie(m, switchAtHalf, []float64{x}, []float64{0, 0}, []float64{1}) != expected {
			t.Errorf("isTie at %v is not %v", x, expected)
		}
	}
}
