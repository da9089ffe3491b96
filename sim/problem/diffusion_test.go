package problem

import (
	"math"
	"strings"
	"testing"
)

const controlledDiffusion = `
[parameters]
a = 2
b = "a^2"
[define]
pull = "b*x"
[[state]]
name = "x"
rate = "pull*t + u"
noise = [0, "a"]
[[control]]
name = "u"
range = [-1, 1]
`

func newTestQuestion() SensitivityQuery {
	return SensitivityQuery{Parameters: []string{"a", "b", "k", "noise", "x"}, Start: "max(a, 1)", Payoff: "u", Policy: []string{"k*x"}, Overrides: map[string]float64{"k": 7}}
}

func TestDiffusionDerivativesPropagateThroughParameters(t *testing.T) {
	d, err := ParseDiffusion("f.toml", []byte(controlledDiffusion), newTestQuestion())
	if err != nil || len(d.Noise) != 1 {
		t.Fatal(d, err)
	}
	// x, t and the offsets
	g := d.Graph
	at := []float64{3, 5, 0, 0, 0, 0, 0}
	for k, expected := range [][4]float64{{2, 60, 1, 1}, {4, 15, 0, 0}, {7, 3, 0, 0}, {1, 0, 2, 0}, {2, 0, 0, 1}} {
		actual := [4]float64{d.Values[k]}
		for i, slope := range g.Differentiate(g.Input(2+k), d.Drift[0], d.Noise[0][0], d.Start[0]) {
			actual[1+i] = g.CompileFunction(slope).At(at)
		}
		if actual != expected {
			t.Errorf("%s and the slopes of the drift, noise and start are %v, expected %v", d.Parameters[k], actual, expected)
		}
	}
}

func TestParseDiffusionErrors(t *testing.T) {
	for expected, invalidate := range map[string]func(*SensitivityQuery){
		"needs a policy":         func(q *SensitivityQuery) { q.Policy = nil },
		"depends on itself":      func(q *SensitivityQuery) { q.Policy = []string{"u = u"} },
		`no control "w"`:         func(q *SensitivityQuery) { q.Policy = []string{"w = 1"} },
		`no parameter "kk" to`:   func(q *SensitivityQuery) { q.Overrides["kk"] = 1 },
		"cannot be set to NaN":   func(q *SensitivityQuery) { q.Overrides["a"] = math.NaN() },
		"it is a state":          func(q *SensitivityQuery) { q.Overrides["x"] = 1 },
		`did you mean "noise"`:   func(q *SensitivityQuery) { q.Parameters = []string{"nois"} },
		"is a definition":        func(q *SensitivityQuery) { q.Parameters = []string{"pull"} },
		"named twice":            func(q *SensitivityQuery) { q.Parameters = []string{"a", "a"} },
		"start of x may depend":  func(q *SensitivityQuery) { q.Start = "x" },
		"for each state (x)":     func(q *SensitivityQuery) { q.Start = "1,2" },
		"there is no payoff":     func(q *SensitivityQuery) { q.Payoff = " " },
		`payoff, "y": unknown n`: func(q *SensitivityQuery) { q.Payoff = "y" },
	} {
		q := newTestQuestion()
		invalidate(&q)
		if _, err := ParseDiffusion("f.toml", []byte(controlledDiffusion), q); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}

func FuzzParseDiffusion(f *testing.F) {
	f.Add(controlledDiffusion, "1", "x > a")
	f.Fuzz(func(t *testing.T, text, start, payoff string) {
		q := newTestQuestion()
		q.Start = start
		q.Payoff = payoff
		if d, err := ParseDiffusion("f.toml", []byte(text), q); err == nil && (len(d.Start) != len(d.Drift) || len(d.Values) != len(q.Parameters)) {
			t.Errorf("%+v", d)
		}
	})
}
