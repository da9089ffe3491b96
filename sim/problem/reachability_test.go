package problem

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bellmesh/sim"
)

const reachabilityExample = `[[state]]
name = "x"
range = [-3, 3]
rate = "u + d"
# state keys
[[control]]
name = "u"
values = [-1, 1]
[[disturbance]]
name = "d"
values = [-0.5, 0, 0.5]
# disturbance keys
[reachability]
avoid = "x + 2"
target = "2 - x"
horizon = 4
# tables
`

// parseReachability parses reachabilityExample with pairs of old and new text replaced once.
func parseReachability(edits ...string) (*Problem, error) {
	text := reachabilityExample
	for pair := range slices.Chunk(edits, 2) {
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return Parse("game.toml", []byte(text), nil)
}

func TestGameErrorsGiveLineAndCause(t *testing.T) {
	const continuous = "[[disturbance]]\nname = '%s'\nrange = [0, 1]\n"
	for _, c := range []struct {
		line  int
		cause string
		edits []string
	}{
		{13, `did you mean "reachability"`, []string{"[reachability]", "[reachabilty]"}},
		{9, `did you mean "disturbance"`, []string{"[[disturbance]]", "[[disturbances]]"}},
		{15, `did you mean "target"`, []string{"target", "targets"}},
		{13, `needs "avoid", "target" or both`, []string{"avoid", "#", "target", "#"}},
		{17, "not both", []string{"# tables", "[objective]"}},
		{14, "uses the control u", []string{"x + 2", "x + u"}},
		{15, "uses the disturbance d", []string{"2 - x", "d - x"}},
		{14, "is a condition", []string{"x + 2", "x > 1"}},
		{15, "is a condition", []string{"2 - x", "near*(x > 0)", "# tables", "[define]\nnear = 'abs(x) < 1e-9'"}},
		{14, `avoid, "sqrt(x)", is NaN at x = -`, []string{"x + 2", "sqrt(x)"}},
		{15, "is -Inf at x = -3", []string{"2 - x", "log(x + 3)"}},
		{14, `the time t needs "horizon"`, []string{"x + 2", "x + t", "horizon", "#"}},
		{15, `unknown name "y"`, []string{"x + 2", "x + t", "2 - x", "y"}},
		{16, "positive time", []string{"horizon = 4", "horizon = 0"}},
		{5, "no noise", []string{"# state keys", "noise = 1"}},
		{5, `no "constrain" edge`, []string{"# state keys", "edge = ['exit', 'constrain']"}},
		{17, `no [[goal]]; write it into "target"`, []string{"# tables", "[[goal]]"}},
		{17, `no [[obstacle]]; write it into "avoid"`, []string{"# tables", "[[obstacle]]"}},
		{1, "no constraints on the state", []string{"[[state]]", "admissible = 'u < 2 and x > 0'\n[[state]]"}},
		{6, "at least one [[control]]", []string{"[[control]]", "[[disturbance]]"}},
		{9, `the disturbance d needs "values"`, []string{"values = [-0.5", "#"}},
		{12, "couples the disturbance d with the state x", []string{"# disturbance keys", "admissible = 'd < x'"}},
		{12, "couples the disturbance d with the control u", []string{"# disturbance keys", "admissible = 'd < u'"}},
		{12, "no combination of disturbances", []string{"# disturbance keys", "admissible = 'd > 1'"}},
		{12, "continuous disturbance d", []string{"# disturbance keys", "admissible = 'd > 0'", "values = [-0.5, 0,", "range = [-0.5,"}},
		{21, "3 continuous controls and disturbances", []string{"# disturbance keys", fmt.Sprintf(strings.Repeat(continuous, 4), "a", "b", "c", "e")}},
	} {
		_, err := parseReachability(c.edits...)
		expectError(t, err, fmt.Sprintf("game.toml:%d: ", c.line), c.cause)
	}
}

func TestReachabilityHasClockOnlyIfFormulaUsesTime(t *testing.T) {
	for _, c := range []struct {
		hasClock bool
		edits    []string
	}{
		{false, []string{"# tables", "# t"}},
		{true, []string{"x + 2", "x + t²"}},
		{true, []string{"u + d", "u + gust", "# tables", "[define]\ngust = 'd*sin(t)'"}},
		{false, []string{"x + 2", "x + t", "# tables", "[parameters]\nt = 2"}},
		{false, []string{"# tables", "[[shape]]\ncurve = ['t', 'x']\nover = { t = [0, 1] }"}},
	} {
		p, err := parseReachability(c.edits...)
		if err != nil {
			t.Fatal(err)
		}
		if m := p.Model; m.HasFiniteHorizon() != c.hasClock || m.Reachability.Horizon != 4 || m.Limit != 4 {
			t.Errorf("%q: states %v, horizon %v and limit %v; expected a clock: %v", c.edits, m.StateNames(), m.Reachability.Horizon, m.Limit, c.hasClock)
		}
	}
}

func TestAdmissibleFiltersDiscreteDisturbances(t *testing.T) {
	p, err := parseReachability("# disturbance keys", "admissible = 'hypot(d, e) <= 0.5'\n[[disturbance]]\nname = 'e'\nvalues = [-0.5, 0, 0.5]")
	if err != nil {
		t.Fatal(err)
	}
	expectEqual(t, "responses", p.Model.ResponseCount(), 5)
	expectEqual(t, "actions", len(p.Model.Actions), 10)
}

func TestSignedSetsAreNotConditions(t *testing.T) {
	for text, expected := range map[string]float64{"x > 1 ? -1 : 1": 1, "abs(x)/3": 0.1, "min(1, 1e9*abs(x) - 1)": 1, "1": 1} {
		p, err := parseReachability("x + 2", text)
		if err != nil {
			t.Fatal(err)
		}
		values := []float64{0}
		p.Model.Reachability.Avoid(sim.Batch{{0.3}}, values)
		expectEqual(t, text, float32(values[0]), float32(expected))
	}
}

func TestReuseModelComparesReachabilityKeys(t *testing.T) {
	previous, _ := parseReachability()
	for replacement, expected := range map[[2]string]bool{{"x + 2", "x+2"}: true, {"x + 2", "x + 1"}: false, {"0, 0.5]", "0.5]"}: false, {"= 4", "= 5"}: false} {
		p, _ := parseReachability(replacement[:]...)
		_, isReused := p.ReuseModel(previous)
		expectEqual(t, replacement[1], isReused, expected)
	}
}
