package problem

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, expected an error with %q", err, part)
		}
	}
}

func TestErrorsGiveLineAndCause(t *testing.T) {
	var chain, controls strings.Builder
	for i := range 300 {
		fmt.Fprintf(&chain, "d%d = 'd%d'\n", i, i+1)
	}
	for i := range 3 {
		fmt.Fprintf(&controls, "[[control]]\nname = 'c%d'\nrange = [0, 1]\nlevels = 200\n", i)
	}
	for _, c := range []struct {
		old, new string
		line     int
		cause    string
	}{
		{example, "", 1, "at least one [[state]]"},
		{"format = 1", "future = 1\nformat = 2", 2, "has format 2"},
		{"[objective]", "[objectve]", 31, `did you mean "objective"`},
		{"usual", "usuel", 11, `did you mean "usual"`},
		{"usual", "RANGE", 11, "another letter case"},
		{"usual", "range", 11, "already"},
		{`rate = "w"`, "", 13, `needs "rate"`},
		{"pull + u", "pul + u", 12, `did you mean "pull"`},
		{"pull + u", "2x", 12, "write a product with *"},
		{"minimize", "minimise", 32, `did you mean "minimize"`},

		{`[-2, "twice"]`, "[2, 2]", 9, "from a lower to a higher"},
		{`[-2, "twice"]`, "[]", 9, "two numbers"},
		{`[-2, "twice"]`, "[0, inf]", 9, "not a finite number"},
		{`[-2, "twice"]`, `[0, "x"]`, 9, "uses the state x"},
		{"[-1, 1]", "[-5, 1]", 11, "within its range"},
		{`"clamp", "exit"`, `"wrap", "exit"`, 10, "both edges"},
		{"[-1, 0]", "[]", 21, "at least one value"},
		{"levels = 3", "levels = 2.5", 25, "whole number"},
		{"w < 1", "w > 1", 27, "no combination"},
		{`name = "u"`, `name = "x"`, 20, "used twice"},
		{`name = "u"`, `name = "time"`, 20, "column"},
		{`name = "u"`, `name = "or"`, 20, "reserved"},
		{`name = "u"`, `name = "my u"`, 20, "not a name"},
		{"[define]", "[define]\nadmissible = 'u > 0'", 29, "above the first table"},
		{"x*cos(θ)", "pull", 29, "pull → sign → pull"},
		{"value = 1.5", `value = "twice"`, 4, "twice → k → twice"},
		{`discount = "β"`, "discount = -1", 33, "at least 0"},
		{`exit = "x + 1"`, "", 31, `needs "exit"`},
		{"x + 1", "pull + w", 35, "uses the control w"},
		{"x > 2", "x > u", 41, "uses the control u"},
		{"2*x", "u", 39, "uses the control u"},
		{"[1.5,", "[9,", 49, "outside its range"},
		{"[1, 0],", "[1],", 48, "2 coordinates"},
		{"[1, 0],", "1, 0,", 48, "one inner list per start"},
		{"period = 0.01", "period = 0", 44, "positive time"},
		{"period = 0.01", "period = 1e-9", 44, "decisions"},
		{"x*cos(θ)", "sqrt(x)", 12, `rate of x, "pull + u", is NaN (from sign, "sqrt(x)", on line 30) at x = `},

		{"usual = [-1, 1]", "noise = ['1/0']", 11, "not a finite number"},
		{`running = "u^2"`, "horizon = -1", 34, "positive time"},
		{`running = "u^2"`, "final = 1", 34, `needs "horizon"`},

		{"format = 1", strings.Repeat("#", maxFileSize), 1, "at most 256 KiB"},
		{"[define]\n", "[define]\n" + chain.String(), 229, "levels deep"},
		{"[define]\n", controls.String() + "[define]\n", 32, "combinations"},
		{"[define]\n", strings.Repeat("[[obstacle]]\nwhen = 'big < 0'\nvalue = 0\n", 9) + "[define]\nbig = '" + strings.Repeat("x + ", 15_000) + "1'\n", 38, "operations in all"},
		{"levels = 3", "levels = 4096", 22, "the limit is 4096"},

		{`"angle"`, "“angle”", 15, "typographic quotes"},
		{`"angle"`, "\"\xe9\"", 15, "UTF-8"},
		{`"β" =`, "β′ =", 6, `"β′" is not a name`},
		{`"β" = 0.25`, "β = 0,25", 6, "`β = 0,25` is not TOML"},
		{"0.25", "0,25", 6, "decimals with a point"},
		{"0.25", ".25", 6, "digit on both sides"},
		{`"u^2"`, "u^2", 34, "formulas in quotes"},
		{`["-pi", "pi"]`, "[-pi, pi]", 16, "formulas in quotes"},
	} {
		_, err := parseEdited(t, c.old, c.new)
		expectError(t, err, fmt.Sprintf("dir/my.toml:%d: ", c.line), c.cause)
	}
}

func TestExplainTerminalPayoffs(t *testing.T) {
	p := mustParseEdited(t, "2*x", "1/x", "x + 1", "sqrt(x)")
	expectEqual(t, "goal", p.Explain([]float64{0, 0}, nil), `dir/my.toml:39: value of the goal "home", "1/x", is +Inf`)
	expectEqual(t, "exit", p.Explain([]float64{-2, 0}, nil), `dir/my.toml:35: exit payoff, "sqrt(x)", is NaN`)
	expectEqual(t, "finite", p.Explain([]float64{1, 0}, nil)+p.Explain([]float64{0, 0}, []float64{0, 0}), "")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(example))
	f.Add([]byte(animated))
	f.Add([]byte(eventExample))
	f.Add([]byte(mapExample))
	f.Add([]byte(tableExample))
	f.Add([]byte(reachabilityExample))
	f.Add([]byte(strings.Replace(reachabilityExample, "x + 2", "x + t", 1)))
	for _, b := range Builtins() {
		f.Add([]byte(b.Source))
	}
	located := regexp.MustCompile(`^f\.toml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text []byte) {
		p, err := ParseWithLoader("f.toml", text, nil, NewStoredLoader(nil))
		if err == nil {
			evaluateRates(p, p.Model.Starts[0], p.Model.Actions[0])
			if p.Animation != nil {
				for _, s := range p.Animation.Shapes {
					s.ComputeOutline(slices.Concat(p.Model.Starts[0], p.Model.Actions[0]))
				}
			}
		} else if _, ok := errors.AsType[*Error](err); !ok || !located.MatchString(err.Error()) {
			t.Errorf("no line in %q", err)
		}
	})
}

func TestNormalizeTypographyKeepsStringsAndComments(t *testing.T) {
	const kept = `"a \" – b", """"c" − d"""", 'x−1', '''it's –'''`
	actual := string(normalizeTypography([]byte("# it's −1\nx =\u00a0[−2.5e–3, " + kept + ", –1]")))
	if expected := "# it's −1\nx = [-2.5e-3, " + kept + ", -1]"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
