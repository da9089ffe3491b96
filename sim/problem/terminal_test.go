package problem_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// parseWithHorizon parses x' = u, angle' = 0 with lines added to the top level, to x and to [objective].
func parseWithHorizon(topLevel, state, objective string) (*problem.Problem, error) {
	return problem.Parse("f.toml", fmt.Appendf(nil, `%s
[[state]]
name = "x"
range = [-1, 3]
edge = "clamp"
rate = "u"
%s
[[state]]
name = "angle"
range = ["-pi", "pi"]
edge = "wrap"
rate = 0
[[control]]
name = "u"
range = [-3, 3]
[objective]
sense = "minimize"
running = "u^2"
%s`, topLevel, state, objective), nil)
}

func TestTerminalConditionsInRunsAndSmoothForm(t *testing.T) {
	type run struct {
		u, angle float64
		isMet    bool
	}
	atLeastOne := []run{{1, 0, true}, {0.997, 0, true}, {0.995, 0, false}, {2, 0, true}}
	for _, c := range []struct {
		admissible, terminal                      string
		equalityCount, inequalityCount, pathCount int
		runs                                      []run
	}{
		{"1", "x == 1", 1, 0, 0, []run{{1.0039, 0, true}, {0.9961, 0, true}, {1.0041, 0, false}, {0.9959, 0, false}}},
		{"1", "x >= t", 0, 1, 0, atLeastOne},
		{"1", "abs(x) < 1 and angle == pi", 1, 2, 0, []run{{0, -3.14, true}, {0, 3.14, true}, {0, 3.1, false}, {1.1, 3.14, false}}},
		{"t < 1 or x >= 1", "1", 0, 1, 0, atLeastOne},
		{"x >= (t == 1 ? 1 : -0.5)", "1", 0, 1, 1, atLeastOne},
		{"x >= floor(t)", "1", 0, 1, 1, atLeastOne},
		{"t < 1 or x == 1 and u < 0", "1", 1, 0, 0, []run{{1, 0, true}, {1.1, 0, false}}},
		{"t < 1 ? u <= x + 2 : x + u >= 4", "1", 0, 1, 1, []run{{1.01, 0, true}, {0.9, 0, false}}},
		{"x >= t - 1", "1", 0, 0, 1, []run{{0.1, 0, true}}},
	} {
		p, err := parseWithHorizon(fmt.Sprintf("admissible = %q", c.admissible), "", fmt.Sprintf("horizon = 1\nterminal = %q", c.terminal))
		if err != nil {
			t.Fatal(err)
		}
		form := p.Model.SmoothForm()
		final := form.Horizon.Constraints
		if final.EqualityCount != c.equalityCount || final.OutputCount() != c.equalityCount+c.inequalityCount || form.Path.OutputCount() != c.pathCount {
			t.Errorf("%v: %d equalities of %d terminal constraints, and %d path constraints", c, final.EqualityCount, final.OutputCount(), form.Path.OutputCount())
		}
		for _, r := range c.runs {
			result, err := p.Model.Simulate(t.Context(), []float64{0, r.angle, 0}, func(_, u sim.Batch) error { u[0][0] = r.u; return nil })
			if err != nil {
				t.Fatal(err)
			}
			outcome, cost := sim.Horizon, r.u*r.u
			if !r.isMet {
				outcome, cost = sim.Infeasible, math.Inf(1)
			}
			if result.Outcome != outcome || result.Duration() != 1 || result.Return != cost && !(math.Abs(result.Return-cost) < 1e-7) {
				t.Errorf("%q, %q, %v: outcome %v at %v with return %v", c.admissible, c.terminal, r, result.Outcome, result.Duration(), result.Return)
			}
		}
	}
}

func TestTerminalErrors(t *testing.T) {
	for _, c := range [][4]string{
		{"", "", `terminal = "x == 0"`, `f.toml:19: "terminal" must hold at the horizon, so [objective] needs "horizon"`},
		{"", "", "horizon = 1\nterminal = \"x == u\"", "f.toml:20: terminal, \"x == u\", may depend on the state only, but uses the control u"},
		{"", "", "horizon = 1\nterminal = \"x\"", `must be comparisons`},
		{"", "", "horizon = 1\nterminal = \"x != 0\"", `must be comparisons`},
		{"", "", "horizon = 1\nterminal = \"x < 0 or x > 1\"", `must be comparisons`},
		{"", "", "horizon = 1\nterminal = \"x == 0 and t < 1\"", `is false for every state at the horizon`},
		{"", "noise = [0.1]", "horizon = 1\nterminal = \"x == 0\"", `no control can meet the terminal condition "x == 0" for certain`},
		{"", "noise = [0.1]", "horizon = 1\nterminal = \"x >= 0\"", `no control can meet the terminal condition "x >= 0" for certain`},
		{`admissible = "t < 1 or u > 4"`, "", "horizon = 1", `f.toml:1: admissible, "t < 1 or u > 4", is false for every state at the horizon`},
	} {
		if _, err := parseWithHorizon(c[0], c[1], c[2]); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%q: error %v, expected %q", c[:3], err, c[3])
		}
	}
}

func TestTerminalAllowsNoiseThatDoesNotCrossIt(t *testing.T) {
	for noise, terminal := range map[string]string{"0.1": "angle == 0", "'x'": "x >= 0", "'u'": "x == 0"} {
		if _, err := parseWithHorizon("", "noise = ["+noise+"]", "horizon = 1\nterminal = '"+terminal+"'"); err != nil {
			t.Errorf("noise %s: %v", noise, err)
		}
	}
}

func TestSensitivityRefusesTerminal(t *testing.T) {
	p, err := parseWithHorizon("", "", "horizon = 1\nterminal = 'x == 0'")
	if err != nil {
		t.Fatal(err)
	}
	query := problem.SensitivityQuery{Parameters: []string{"x"}, Start: "0, 0", Payoff: "x", Policy: []string{"u=1"}}
	if _, err := problem.ParseDiffusion("f.toml", []byte(p.Source), query); err == nil || !strings.Contains(err.Error(), `do not support "terminal"`) {
		t.Errorf("error %v, expected a refusal of terminal", err)
	}
}
