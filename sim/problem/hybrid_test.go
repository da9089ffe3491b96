package problem

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

const eventExample = `[[state]]
name = "gear"
values = [3, 1, 2, 1]
[[state]]
name = "v"
range = [0, 10]
edge = "clamp"
rate = "gear*u"
[[control]]
name = "u"
values = [-1, 1]
[[control]]
name = "q"
range = [0, 4]
[[disturbance]]
name = "wind"
values = [0, 2]
[[event]]
name = "shift"
when = "gear == 1 and v >= 3"
reset = { gear = "gear + 1" }
[[event]]
name = "push hard"
optional = true
when = "v < 5"
reset = { v = "v + q", gear = "v > 1 ? 2 : 1" }
value = "v - wind"
[[event]]
name = "stall"
intensity = "1 + wind"
value = 7
[objective]
sense = "minimize"
horizon = 2
running = "v"
`

const mapExample = `[[state]]
name = "x"
range = [-5, 5]
edge = "clamp"
next = "x/2 + u + total"
[[state]]
name = "mode"
values = [0, 1]
[[control]]
name = "u"
values = [0, 1]
[[shock]]
name = "a"
normal = [1, 0.5]
[[shock]]
name = "b"
values = [10, 20, 30]
probabilities = [0.333, 0.333, 0.333]
[define]
total = "a + b/10"
twice = "2*x"
[objective]
sense = "maximize"
discount_factor = 0.5
horizon = 3
running = "a*t"
`

// parseVariant parses a text with pairs of old and new text replaced.
func parseVariant(t *testing.T, text string, pairs ...string) (*Problem, error) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the text has no %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return Parse("f.toml", []byte(text), nil)
}

func mustParseVariant(t *testing.T, text string, pairs ...string) *Problem {
	t.Helper()
	p, err := parseVariant(t, text, pairs...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEventsAndDiscreteStates(t *testing.T) {
	m := mustParseVariant(t, eventExample).Model
	expectEqual(t, "values", m.States[0].Values, []float64{1, 2, 3})
	expectEqual(t, "edges", m.States[0].Edges, [2]sim.Edge{sim.Reject, sim.Reject})
	expectEqual(t, "controls", m.ControlNames(), []string{"u", "q", "event", "wind"})
	expectEqual(t, "event values", slices.Compact(slices.Sorted(slices.Values(sim.BatchOf(m.Actions...)[m.EventControl()]))), []float64{0, 2})
	expectEqual(t, "controls that the flow ignores", m.IgnoredControls, 0b0010)
	expectEqual(t, "controls that the push ignores", m.Events[1].IgnoredControls, 0b0001)
	expectEqual(t, "contact axes", []uint64{m.Events[0].ContactAxes, m.Events[1].ContactAxes}, []uint64{0b10, 0})

	x, u := sim.BatchOf([]float64{3, 0.5, 1.5}), sim.BatchOf([]float64{1, 4, 2, 2})
	out := sim.NewBatch(5, 1)
	m.Events[1].Apply(x, u, out[:3], out[3])
	m.Events[2].Intensity(x, u, out[4])
	expectEqual(t, "simultaneous reset, value and intensity", out.Point(0, nil), []float64{1, 4.5, 1.5, -1.5, 3})

	shift := m.Events[0]
	expectEqual(t, "margin in gear 1", shift.When.LevelSet([]float64{1, 9, 0}), 6)
	expectEqual(t, "conditions", []bool{shift.Allows([]float64{1, 3, 0}), shift.Allows([]float64{2, 9, 0}), m.Events[1].Allows([]float64{1, 5, 0})}, []bool{true, false, false})

	m = mustParseVariant(t, eventExample, `name = "q"`, "name = 'q'\nadmissible = 'q <= v'").Model
	expectEqual(t, "ignored controls beside admissible", m.IgnoredControls, 0)
}

func TestConditionsOnDiscreteStatesAreExact(t *testing.T) {
	for condition, expected := range map[string][3]bool{
		"gear < 2": {true, false, false}, "gear <= 2": {true, true, false}, "not gear == 2": {true, false, true},
		"gear - 1": {false, true, true}, "sqrt(gear - 2) >= 0": {false, true, true}, "gear == 2 and v == 4 and t == 1": {false, true, false},
		"gear < 3 and v == 4 and t == 1": {true, true, false}, "(gear == 3)*v > 3": {false, false, true},
	} {
		shape := mustParseVariant(t, eventExample+fmt.Sprintf("[[goal]]\nwhen = %q\nvalue = 0", condition)).Model.Regions[0].Shape
		for index, holds := range expected {
			x := []float64{float64(index + 1), 4, 1}
			if level := shape.LevelSet(x); level >= 0 != holds || !shape.LevelSetRange([]float64{1, 0, 0}, []float64{3, 10, 2}).Contains(level) {
				t.Errorf("%q has the level %v at %v, expected it to hold: %v", condition, level, x, holds)
			}
		}
	}
}

func TestFeaturesAreNarrowOnlyAlongContinuousStates(t *testing.T) {
	features := mustParseVariant(t, eventExample, `running = "v"`, `running = "exp(-1e4*(v - 5)^2) + (abs(gear - 2) < 0.01)"`).Model.Features()
	if len(features) != 1 || math.Abs(features[0].Widths[1]-0.02*math.Sqrt(math.Ln2)) > 1e-3 {
		t.Errorf("the features are %+v, expected only the peak along v", features)
	}
}

func TestFileKeepsItsOwnNames(t *testing.T) {
	p := mustParseVariant(t, eventExample+"[parameters]\nevent = 4\nnext = 1\ntable = 2", `running = "v"`, `running = "event + next + table"`)
	expectEqual(t, "controls", p.Model.ControlNames(), []string{"u", "q", "event_2", "wind"})
	expectEqual(t, "running payoff", evaluateRates(p, []float64{1, 1, 0}, []float64{1, 0, 2, 0})[3], 7)
}

func TestLawFiresEvents(t *testing.T) {
	p := mustParseVariant(t, eventExample)
	x := sim.BatchOf([]float64{1, 1, 0}, []float64{1, 3, 0}, []float64{1, 6, 0})
	for assignment, expected := range map[string][]float64{"push hard = v > 2": {0, 2, 0}, "wind = u": {0, 0, 0}} {
		law, _, err := p.CompileLaws([]string{"u = 1", "q = v", assignment})
		u := sim.NewBatch(4, 3)
		if err != nil || law(x, u) != nil {
			t.Fatal(err)
		}
		expectEqual(t, assignment, u[2], expected)
	}
	for assignment, cause := range map[string]string{"shift = 1": "no control", "event = 2": "no control", "push hard = q > 1": "uses the control q"} {
		_, err := p.CompileLaw([]string{"u = 1", "q = v", assignment})
		expectError(t, err, cause)
	}
	_, err := mustParseVariant(t, mapExample).CompileLaw([]string{"total"})
	expectError(t, err, "uses the shock a")
}

func TestDiscreteTime(t *testing.T) {
	p := mustParseVariant(t, mapExample+"[[shape]]\ncurve = ['s', 'u']\nover = { s = [0, 'x'] }")
	m := p.Model
	expectEqual(t, "discount", m.Discount, math.Ln2)
	expectEqual(t, "times", m.States[2].Values, []float64{0, 1, 2, 3})
	expectEqual(t, "definitions without shocks", p.Definitions(), []string{"twice"})
	if probabilities := m.Map.Shocks[1].Probabilities; !floats.EqualApprox(probabilities, []float64{1. / 3, 1. / 3, 1. / 3}, 1e-15) {
		t.Errorf("the probabilities are %v, expected thirds", probabilities)
	}
	x, u := []float64{4, 1, 2}, []float64{1}
	out := sim.NewBatch(4, 1)
	m.Map.Next(sim.BatchOf(x), sim.BatchOf(u), sim.BatchOf([]float64{-3, 20}), out[:3], out[3])
	expectEqual(t, "step", out.Point(0, nil), []float64{2, 1, 3, -6})
	expectEqual(t, "typical change", evaluateRates(p, x, u), []float64{1, 0, 1, 2})
	points, _ := p.Animation.Shapes[0].ComputeOutline(slices.Concat(x, u))
	expectEqual(t, "end of a curve", points[len(points)-1], [2]float64{4, 1})

	m = mustParseVariant(t, mapExample, "[[control]]\nname = \"u\"\nvalues = [0, 1]", "[parameters]\nu = 0").Model
	expectEqual(t, "actions without a control", m.Actions, [][]float64{{0}})
}

// errorCase is an edit of a text, with the line and the cause of the expected error.
type errorCase struct {
	old, new string
	line     int
	cause    string
}

func checkErrorCases(t *testing.T, text string, cases []errorCase) {
	t.Helper()
	for _, c := range cases {
		_, err := parseVariant(t, text, c.old, c.new)
		expectError(t, err, fmt.Sprintf("f.toml:%d: ", c.line), c.cause)
	}
}

func TestHybridErrorsGiveLineAndCause(t *testing.T) {
	checkErrorCases(t, eventExample, []errorCase{
		{"[3, 1, 2, 1]", "[1, 1]", 1, "at least 2 different values"},
		{"[3, 1, 2, 1]", "[1, 2]\nrate = 0", 4, `has no "rate"`},
		{"[3, 1, 2, 1]", "[1, 2]\nnoise = 1", 4, `has no "noise"`},
		{"[3, 1, 2, 1]", "[1, 2, 4]\nedge = 'wrap'", 4, "evenly spaced"},
		{"values = [3, 1, 2, 1]", "range = [1, 2000]\nlevels = 2000", 1, "1024 combinations"},
		{`"stall"`, `"shift"`, 29, "used twice"},
		{`"stall"`, `" "`, 29, "cannot be empty"},
		{`intensity = "1 + wind"`, "optional = false", 28, "needs a trigger"},
		{"value = 7", "optional = true", 30, "two triggers"},
		{"value = 7", "stop = false", 28, "no effect"},
		{"value = 7", `stop = "yes"`, 31, "true or false"},
		{`"1 + wind"`, "-1", 30, "at least 0"},
		{`"1 + wind"`, `"v - 20"`, 30, "at least 0"},
		{"v >= 3", "v == 3", 20, "<= or >="},
		{"v >= 3", "(v < 1 or 2*v == 3)", 20, "<= or >="},
		{"v >= 3", "u > 0", 20, "uses the control u"},
		{`gear = "gear + 1"`, "gaer = 2", 21, `did you mean "gear"`},
		{`gear = "gear + 1"`, "gear = 1.5", 21, "none of its values"},
		{`gear = "gear + 1"`, "t = 0", 21, "cannot reset the time"},
		{`gear = "gear + 1"`, "u = 0", 21, "not the control u"},
		{`{ gear = "gear + 1" }`, `"gear = 2"`, 21, "reset must give"},
		{`"v - wind"`, `"event"`, 27, "unknown name"},
		{"horizon = 2", "discount_factor = 0.9", 34, "needs discrete time"},
		{"horizon = 2", "horizon = 2\nterminal = 'v == 0'", 35, "cannot be combined"},
		{"horizon = 2", "horizon = 2\naverage = true", 34, `no "horizon"`},
		{"[objective]\nsense = \"minimize\"\nhorizon = 2\nrunning", "[reachability]\navoid", 18, "cannot be combined"},
		{"[objective]", "[[shock]]\n[objective]", 32, "needs discrete time"},
	})
	checkErrorCases(t, strings.Replace(eventExample, "horizon = 2", "average = true", 1), []errorCase{
		{`edge = "clamp"`, "", 4, "they exit where v"},
		{"value = 7", "stop = true", 31, "stops them"},
		{"[objective]", "[[goal]]\n[objective]", 32, "ends them"},
	})
	checkErrorCases(t, mapExample, []errorCase{
		{"values = [0, 1]", "range = [0, 1]\nrate = 1", 9, `line 5 has "next"`},
		{"values = [0, 1]", "range = [0, 1]", 6, `needs "next"`},
		{`edge = "clamp"`, "noise = 1", 4, "use a [[shock]]"},
		{"[define]", "[[event]]\nname = 'e'\nintensity = 1\n[define]", 21, "use a [[shock]]"},
		{"discount_factor", "discount", 24, "discount_factor = 0.95"},
		{"factor = 0.5", "factor = 0", 24, "above 0 and at most 1"},
		{"horizon = 3", "horizon = 2.5", 25, "whole number of steps"},
		{"horizon = 3", "horizon = 3\nfinal = 'total'", 26, "uses the shock a"},
		{"[1, 0.5]", "[1, -1]", 14, "sd at least 0"},
		{"[1, 0.5]", "[1, 'x']", 14, "uses the state x"},
		{"normal = [1, 0.5]", "uniform = [1, 0]", 14, "in order"},
		{"normal = [1, 0.5]", "", 12, "exactly one distribution"},
		{"0.333, 0.333, 0.333", "0.3, 0.3, 0.3", 18, "must sum to 1"},
		{"0.333, 0.333, 0.333", "0.5, 0.25, 0.2", 18, "must sum to 1"},
		{"0.333, 0.333, 0.333", "0.5, 0.5", 18, "3 values but 2"},
		{"0.333, 0.333, 0.333", "2, 0, -1", 18, "at least 0"},
		{"x/2", "sqrt(x)", 5, "next of x"},
		{"[define]", "[run]\nperiod = 0.1\n[define]", 20, "one step"},
	})
	_, err := ParseDiffusion("f.toml", []byte(mapExample), SensitivityQuery{})
	expectError(t, err, "f.toml:5: ", "discrete time")
}
