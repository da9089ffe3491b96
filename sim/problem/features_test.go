package problem

import (
	"math"
	"slices"
	"strings"
	"testing"

	"bellmesh/sim"
)

const constrainedProblem = `
admissible = "a + b <= x + 2 and x*x >= 0.01 and gear != 2 and a*a + b*b <= 1"
[parameters]
k = 3
[[state]]
name = "x"
range = [-1, 1]
edge = ["constrain", "exit"]
rate = "gear*a + b*t"
[[control]]
name = "a"
range = [-1, 1]
[[control]]
name = "b"
range = [-1, 1]
[[control]]
name = "gear"
values = [1, 2, 3]
[define]
lead = "x - t"
push = "2*a"
[objective]
sense = "minimize"
exit = 7
horizon = "k"
final = "x + t"
[run]
starts = [[0.5], [0.5, 1]]
`

func parseConstrainedProblem(t *testing.T) *Problem {
	p, err := Parse("posed.toml", []byte(constrainedProblem), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAdmissibleIsSplitIntoConjuncts(t *testing.T) {
	m := parseConstrainedProblem(t).Model
	if len(m.Actions) != 5*2 || slices.ContainsFunc(m.Actions, func(u []float64) bool { return u[2] == 2 }) {
		t.Errorf("the actions are %v", m.Actions)
	}
	for x, expected := range map[float64]int{0: 0, 0.09: 0, -0.11: -1, 0.5: -1} {
		if actual := m.FindRegion([]float64{x, 0}); actual != expected {
			t.Errorf("x = %v is in the region %d", x, actual)
		}
	}
	for _, c := range []struct {
		x, a, b  float64
		expected bool
	}{{0.5, 0.7, 0.7, true}, {-0.9, 0.7, 0.7, false}, {0.5, 0.8, 0.7, false}} {
		if m.IsAdmissible([]float64{c.x, 0}, []float64{c.a, c.b, 1}) != c.expected {
			t.Errorf("%+v: IsAdmissible returned the opposite", c)
		}
	}
}

func TestHorizonAddsATimeState(t *testing.T) {
	p := parseConstrainedProblem(t)
	m := p.Model
	if !m.HasFiniteHorizon() || m.States[1].Name != timeName || m.Limit != 3 || !slices.EqualFunc(m.Starts, [][]float64{{0.5, 0}, {0.5, 1}}, slices.Equal) {
		t.Errorf("states %v, limit %v, starts %v", m.States, m.Limit, m.Starts)
	}
	for _, c := range []struct {
		a       float64
		outcome sim.Outcome
		payoff  float64
	}{{0, sim.Horizon, 3.5}, {1, sim.Exited, 7}, {-1, sim.Infeasible, math.Inf(1)}, {1.5, sim.Infeasible, math.Inf(1)}} {
		run, err := m.Simulate(t.Context(), m.Starts[0], func(_, u sim.Batch) error { u.Set(0, []float64{c.a, 0, 1}); return nil })
		if err != nil || run.Outcome != c.outcome || run.Return != c.payoff {
			t.Errorf("a = %v: %v with the return %v, %v", c.a, run.Outcome, run.Return, err)
		}
	}
}

func TestLaw(t *testing.T) {
	p := parseConstrainedProblem(t)
	law, err := p.CompileLaw([]string{"gear = x == 1", " b=min(k, lead)", "a=-x"})
	if err != nil {
		t.Fatal(err)
	}
	u := sim.NewBatch(3, 1)
	law(sim.BatchOf([]float64{1, 0.25}), u)
	if !slices.Equal(u.Point(0, nil), []float64{-1, 0.75, 1}) {
		t.Errorf("the law gives %v", u)
	}
	for cause, assignments := range map[string][]string{
		"does not name its control": {"x == 1"},
		`did you mean "gear"`:       {"gaer=1"},
		"two formulas":              {"a=1", "a=2"},
		"b needs a formula":         {"a=1"},
		"uses the control a":        {"b=push"},
		`unknown name "y"`:          {"a=y"},
	} {
		_, err := p.CompileLaw(assignments)
		expectError(t, err, cause)
	}
}

func TestNoiseMatrix(t *testing.T) {
	const text = `
[[state]]
name = "x"
range = [0, 1]
edge = ["constrain", "clamp"]
rate = "u"
noise = [0, "x*u", 0]
[[state]]
name = "y"
range = [0, 1]
edge = "clamp"
rate = 0
noise = [0, 2, 0, 3]
[[control]]
name = "u"
values = [1, 2]
[objective]
sense = "minimize"
discount = 1
`
	p, err := Parse("n.toml", []byte(text), map[string]float64{NoiseScale: 2})
	if err != nil {
		t.Fatal(err)
	}
	sigma := p.Model.NewDiffusionBatch(1)
	p.Model.Noise.Matrix(sim.BatchOf([]float64{0.25, 0}), sim.BatchOf([]float64{2}), sigma)
	if !slices.Equal(sigma.Point(0, nil), []float64{1, 0, 4, 6}) || !p.Model.Scales.ControlDependentDiffusion {
		t.Errorf("σ is %v; it depends on the control: %v", sigma, p.Model.Scales.ControlDependentDiffusion)
	}
	for entry, cause := range map[string]string{"1": "its noise does not vanish there", "sqrt(x - 0.5)": `noise 2 of x, "sqrt(x - 0.5)", is NaN`} {
		_, err = Parse("n.toml", []byte(strings.Replace(text, "x*u", entry, 1)), nil)
		expectError(t, err, cause)
	}
}
