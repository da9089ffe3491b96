package methods_test

import (
	"math"
	"strings"
	"testing"

	"bellmesh/control"
)

// formatCart returns the minimum time for a cart to cover about 4 m and stop, with a clamped speed and perhaps an idle third state.
func formatCart(speedRange, extraState string) string {
	return formatState("x", "-6, 6", "v", "usual = [3, 5]") + formatState("v", speedRange, "u", "usual = [-0.2, 0.2]\nedge = 'clamp'") + extraState +
		"[[control]]\nname = 'u'\nvalues = [-1, 1]\n[[goal]]\nwhen = 'abs(x) <= 0.1 and abs(v) <= 0.1'\nvalue = 0\n" + minimizeObjective + "running = 1\nexit = 50\n"
}

func TestSpeedLimitIsNamedWithItsEffect(t *testing.T) {
	for extraState, start := range map[string]string{"": "4, 0", formatState("z", "-1, 1", "-z", "usual = [0, 0.5]"): "4, 0, 0"} {
		s := solveAndAssess(t, formatCart("-1, 1", extraState)+"[run]\nstarts = [["+start+"]]", control.Options{Vertices: 2000})
		remarks := s.ListRemarks()
		if len(remarks) != 1 || !strings.Contains(remarks[0], "edge v = -1. With the edge at -2, the value at x = 4, v = 0") {
			t.Fatalf("the remarks are %q, expected one on v = -1", remarks)
		}
		// To cover 3.9 m and arrive at 0.1 m/s takes 4.805 s at up to 1 m/s, and 2√3.905 − 0.1 without a limit.
		checkRelativeError(t, "the change", nil, s.Status.Accuracy.EdgeEffects[0].Change, 2*math.Sqrt(3.905)-0.1-4.805, 0.1) // from a coarse mesh
	}
}

// The time for Brownian motion to leave at 1, if it is reflected at a, is (1 − a)² − (x − a)².
func TestReflectingEdgeIsNamedWithItsEffect(t *testing.T) {
	for noise, movedTo := range map[string]float64{"1": -0.5, "'1 + 0*sqrt(x)'": 0.125} { // the second fails beyond the edge
		source := formatState("x", "0, 1", "u", "edge = ['clamp', 'exit']\nnoise = ["+noise+"]") + exitTime + "[run]\nstarts = [[0.5]]"
		effects := solveAndAssess(t, source, control.Options{Vertices: 200}).Status.Accuracy.EdgeEffects
		if len(effects) != 1 || effects[0].MovedTo == nil || *effects[0].MovedTo != movedTo {
			t.Fatalf("noise %s: the effects are %+v, expected one with the edge at %v", noise, effects, movedTo)
		}
		checkRelativeError(t, "the change", effects[0].Start, effects[0].Change, -2*movedTo*(1-effects[0].Start[0]), 0.1) // from a coarse mesh
	}
}

func TestHarmlessEdgesGetNoRemark(t *testing.T) {
	for name, source := range map[string]string{
		"not reached":    formatCart("-3, 3", ""),
		"seldom reached": formatScalarRegulator("usual = [-1, 1]\nnoise = [0.5]", "x^2 + u^2"),
		"built-in":       "car-on-hill",
		"built-in noise": "noisy-car",
	} {
		if remarks := solveAndAssess(t, source, control.Options{Vertices: 2000}).ListRemarks(); len(remarks) > 0 {
			t.Errorf("%s: the remarks are %q, expected none", name, remarks)
		}
	}
}

// The state drifts up to its clamped edge x = 2, which keeps it out of x > 2.5, but has no effect on staying out of x < −1.
func TestEdgeEffectOnReachability(t *testing.T) {
	const source = "[[state]]\nname = 'x'\nrange = [0, 2]\nedge = 'clamp'\nrate = '1 + u'\n[[control]]\nname = 'u'\nvalues = [0, 1]\n[reachability]\n"
	options := control.Options{Vertices: 200}
	if effects := solveAndAssess(t, source+"avoid = '2.5 - x'", options).Status.Accuracy.EdgeEffects; len(effects) != 1 || math.Abs(effects[0].Change+1) > 0.01 {
		t.Errorf("got the effects %+v, expected a change of -1 with the edge at 3", effects)
	}
	if effects := solveAndAssess(t, source+"avoid = 'x + 1'", options).Status.Accuracy.EdgeEffects; len(effects) != 0 {
		t.Errorf("got the effects %+v, expected none", effects)
	}
}
