package problem

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
)

// example uses every key. Tests of errors rely on its line numbers.
const example = `format = 1
admissible = "not (u == 0 and w == 0)"
[parameters]
twice = "2*k"
k = { value = 1.5, range = [0, "2*pi"] }
"β" = 0.25
[[state]]
name = "x"
range = [-2, "twice"]
edge = ["clamp", "exit"]
usual = [-1, 1]
rate = "pull + u"
[[state]]
name = "θ"
label = "angle"
range = ["-pi", "pi"]
edge = "wrap"
rate = "w"
[[control]]
name = "u"
values = [-1, 0]
[[control]]
name = "w"
range = [0, 1]
levels = 3
wrap = false
admissible = "w < 1"
[define]
pull = "-k*sign"
sign = "x*cos(θ)"
[objective]
sense = "minimize"
discount = "β"
running = "u^2"
exit = "x + 1"
[[goal]]
name = "home"
when = "abs(x) < 0.5"
value = "2*x"
[[obstacle]]
when = "x > 2"
value = 7
[run]
period = 0.01
limit = 1_0
scene = "pendulum"
starts = [
  [1, 0],
  [1.5, "pi"],
]
`

// parseEdited parses the example with pairs of old and new text replaced.
func parseEdited(t *testing.T, pairs ...string) (*Problem, error) {
	t.Helper()
	text := example
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the example has no %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return Parse("dir/my.toml", []byte(text), nil)
}

func mustParseEdited(t *testing.T, pairs ...string) *Problem {
	t.Helper()
	p, err := parseEdited(t, pairs...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// evaluateRates returns the rates and then the running payoff.
func evaluateRates(p *Problem, x, u []float64) []float64 {
	out := sim.NewBatch(len(x)+1, 1)
	p.Rates(sim.BatchOf(x), sim.BatchOf(u), out[:len(x)], out[len(x)])
	return out.Point(0, nil)
}

func expectEqual[T any](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s: got %+v, expected %+v", description, actual, expected)
	}
}

func checkExample(t *testing.T, p *Problem) {
	t.Helper()
	m := p.Model
	expectEqual(t, "head", []string{p.Name, p.Title, p.Scene}, []string{"my", "my", "pendulum"})
	expectEqual(t, "parameters", p.Parameters, []Parameter{{"twice", 3, nil}, {"k", 1.5, &sim.Interval{Hi: 2 * math.Pi}}, {"β", 0.25, nil}})
	expectEqual(t, "states", p.Spec().States, []sim.State{
		{Name: "x", Range: sim.Interval{Lo: -2, Hi: 3}, Usual: &sim.Interval{Lo: -1, Hi: 1}, Edges: [2]sim.Edge{sim.Clamp, sim.Exit}},
		{Name: "θ", Label: "angle", Range: sim.Interval{Lo: -math.Pi, Hi: math.Pi}, Edges: [2]sim.Edge{sim.Wrap, sim.Wrap}},
	})
	expectEqual(t, "actions", m.Actions, [][]float64{{-1, 0}, {-1, 0.5}, {0, 0.5}})
	expectEqual(t, "scalars", []float64{m.Sense.Sign(), m.Discount, m.Period, m.Limit}, []float64{-1, 0.25, 0.01, 10})
	expectEqual(t, "starts", m.Starts, [][]float64{{1, 0}, {1.5, math.Pi}})
	expectEqual(t, "rates", evaluateRates(p, []float64{2, 0}, []float64{-1, 0.5}), []float64{-4, 0.5, 1})
	x := []float64{0.25, 0}
	obstacle := m.Regions[0]
	goal := m.Regions[1]
	expectEqual(t, "regions", []any{obstacle.Outcome, goal.Outcome, goal.Name}, []any{sim.Obstacle, sim.Goal, "home"})
	expectEqual(t, "payoffs", []float64{p.ExitPayoff(x), obstacle.Payoff(x), goal.Payoff(x)}, []float64{1.25, 7, 0.5})
	expectEqual(t, "level set", goal.Shape.LevelSet(x), 0.25)
	expectEqual(t, "level set range", goal.Shape.LevelSetRange(x, []float64{1, 0}), sim.Interval{Lo: -0.5, Hi: 0.25})
}

func TestExample(t *testing.T) {
	p := mustParseEdited(t)
	checkExample(t, p)
	expectEqual(t, "source", p.Source, example)
	expectEqual(t, "definitions", p.Definitions(), []string{"pull", "sign"})
	pull, _ := p.CompileDefinition("pull")
	out := make([]float64, 2)
	pull(sim.BatchOf([]float64{2, 0}, []float64{-1, 0}), nil, out)
	expectEqual(t, "pull", out, []float64{-3, 1.5})
	if _, ok := p.CompileDefinition("k"); ok {
		t.Error("a parameter is not a definition")
	}
}

func TestEncodingsAndAlternativeSyntax(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(example)
	for name, pairs := range map[string][]string{
		"BOM":         {"format", "\ufeffformat"},
		"CRLF":        {example, strings.ReplaceAll(example, "\n", "\r\n")},
		"CR":          {example, strings.ReplaceAll(example, "\n", "\r")},
		"UTF-16":      {example, utf16},
		"case":        {"[objective]", "[Objective]", "rate =", "RATE =", "minimize", "Minimize", " and ", " AND ", `"wrap"`, `"Wrap"`},
		"typeset":     {"-k*sign", "−k × sign", "u^2", "u²", `"-pi"`, `"–π"`},
		"other forms": {"[[goal]]", "[goal]", `k = { value = 1.5, range = [0, "2*pi"] }`, "k.value = 1.5\nk.range = [0, '2*pi']"},
	} {
		t.Run(name, func(t *testing.T) { checkExample(t, mustParseEdited(t, pairs...)) })
	}
}

func TestWith(t *testing.T) {
	p := mustParseEdited(t)
	q, err := p.WithOverrides(map[string]float64{"k": 1, "β": 0})
	if err == nil {
		q, err = q.WithOverrides(map[string]float64{"k": 2})
	}
	if err != nil {
		t.Fatal(err)
	}
	twice, _ := q.Parameter("twice")
	expectEqual(t, "dependent values", []float64{twice, q.Model.States[0].Range.Hi, q.Model.Discount}, []float64{4, 4, 0})
	expectEqual(t, "overrides", q.Overrides, map[string]float64{"k": 2, "β": 0})
	checkExample(t, p)

	_, err = p.WithOverrides(map[string]float64{"twise": 1})
	expectError(t, err, `did you mean "twice"`)
	_, err = p.WithOverrides(map[string]float64{"k": math.NaN()})
	expectError(t, err, "cannot be set to NaN")
}

func TestLoad(t *testing.T) {
	var names []string
	for _, b := range Builtins() {
		p := mustLoad(t, b.Name)
		expectEqual(t, b.Name, Builtin{p.Name, p.Title, p.About, p.Source}, b)
		names = append(names, b.Name)
	}
	expectEqual(t, "order", names, append(slices.Clone(featured), slices.Sorted(slices.Values(names[len(featured):]))...))

	path := filepath.Join(t.TempDir(), "my.toml")
	if err := os.WriteFile(path, []byte(example), 0o600); err != nil {
		t.Fatal(err)
	}
	checkExample(t, mustLoad(t, path))
	_, err := Load("cartpole", nil)
	expectError(t, err, `did you mean "cart-pole"`)
	_, err = Load(path+"x", nil)
	expectError(t, err, "my.tomlx")
}

func TestCartPoleRatesConcurrently(t *testing.T) {
	m := mustLoad(t, "cart-pole").Model
	var group sync.WaitGroup
	for _, n := range []int{1, 7, 64, 600} {
		group.Go(func() {
			x, u := sim.SampleKronecker(m.Box(), n), sim.SampleKronecker(sim.Box{{Lo: -1, Hi: 1}}, n)
			dx := sim.NewBatch(5, n)
			m.System.Rates(x, u, dx[:4], dx[4])
			for k := range n {
				sin, cos := math.Sincos(x[1][k])
				acceleration := (10*u[0][k] + 0.05*x[3][k]*x[3][k]*sin) / 1.1
				angularAcceleration := (9.8*sin - cos*acceleration) / (0.5 * (4.0/3 - 0.1*cos*cos/1.1))
				for i, expected := range []float64{x[2][k], x[3][k], acceleration - 0.05*angularAcceleration*cos/1.1, angularAcceleration, 0} {
					if !scalar.EqualWithinAbs(dx[i][k], expected, 1e-13) { // a few roundings of terms up to 30
						t.Errorf("rate %d of point %d is %v, expected %v", i, k, dx[i][k], expected)
					}
				}
			}
		})
	}
	group.Wait()
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	m := mustLoad(t, "aircraft").Model
	x := sim.SampleKronecker(m.Box(), 9)
	u := sim.NewBatch(1, 9)
	dx := sim.NewBatch(5, 9)
	point := x.Point(0, nil)
	goal := m.Regions[len(m.Regions)-1]
	for name, call := range map[string]func(){
		"Rates":         func() { m.System.Rates(x, u, dx[:4], dx[4]) },
		"LevelSet":      func() { goal.Shape.LevelSet(point) },
		"LevelSetRange": func() { goal.Shape.LevelSetRange(point, point) },
		"Payoff":        func() { goal.Payoff(point); m.System.ExitPayoff(point) },
	} {
		// Under the race detector a pool drops items at random, so the best run counts.
		minimum := math.Inf(1)
		for range 30 {
			minimum = min(minimum, testing.AllocsPerRun(1, call))
		}
		expectEqual(t, "allocations of "+name, minimum, 0)
	}
}

func TestPendulumNeedsThreeSwings(t *testing.T) {
	p := mustLoad(t, "pendulum")
	const h = 1e-3
	x := []float64{math.Pi, 0}
	u := 1.0
	swings := 1
	for time := 0.0; math.Abs(x[0]-math.Pi) < math.Pi && time < p.Model.Limit; time += h {
		if x[1]*u < 0 { // pushing along the motion adds energy fastest
			u = -u
			swings++
		}
		x[1] += h * evaluateRates(p, x, []float64{u})[1]
		x[0] += h * x[1]
	}
	expectEqual(t, "swings", swings, 3)
}

func TestManualExampleLoads(t *testing.T) {
	for page, exampleCount := range map[string]int{"reference/problem-file.md": 1, "guides/games.md": 2, "guides/hybrid.md": 6} {
		manual, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range strings.Split(string(manual), "```toml")[1:][:exampleCount] {
			text, _, _ = strings.Cut(text, "```")
			if _, err := Parse(page, []byte(text), nil); err != nil {
				t.Error(err)
			}
		}
	}
}
