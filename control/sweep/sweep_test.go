package sweep

import (
	"context"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// regulatorText has the value P·x² + σ²P/β, where P solves P²/r + βP = 1. Its box and its noise depend on parameters.
const regulatorText = `
[parameters]
r = 1
sigma = 0.3
width = 4
[[state]]
name = "x"
edge = "clamp"
range = ["-width", "width"]
usual = [-1, 1]
rate = "u"
noise = "sigma"
[[control]]
name = "u"
range = [-8, 8]
[objective]
sense = "minimize"
discount = 0.5
running = "x^2 + r*u^2"
`

func computeRegulatorValue(r, sigma, x float64) float64 {
	p := r * (math.Sqrt(0.25+4/r) - 0.5) / 2
	return p * (x*x + sigma*sigma/0.5)
}

func newSweep(t *testing.T, text string, vertexCount int, states [][]float64, ranges ...Range) *Sweep {
	t.Helper()
	p, err := problem.Parse("test.toml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &Sweep{Problem: p, Ranges: ranges, States: states, Options: control.Options{Vertices: vertexCount}, Evaluation: control.EvaluateMesh}
	if err := s.Validate(); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWarmSolvesMatchClosedFormInSnakeOrder(t *testing.T) {
	s := newSweep(t, regulatorText, 200, [][]float64{{0.8}}, Range{"sigma", 0.3, 0.4, 2}, Range{"r", 0.8, 1.2, 3})
	var tables [2]strings.Builder
	for k, workers := range []int{1, 3} {
		s.Options.Workers = workers
		rows, _ := s.NewRowWriter(&tables[k])
		var order [][]int
		for p := range s.Solve(t.Context()) {
			if p.Err != nil || rows.WritePoint(p) != nil || p.IsWarm != (order != nil) {
				t.Fatalf("%s: error %v, IsWarm %t", s.FormatPoint(p), p.Err, p.IsWarm)
			}
			order = append(order, p.Indices)
			result, expected := p.Answers[0].Result, computeRegulatorValue(p.Parameters[1], p.Parameters[0], 0.8)
			if e := math.Abs(result.Values[0] - expected); e > result.ValueErrors[0] || result.ValueErrors[0] > 0.02*expected {
				t.Errorf("%s: value %g ± %g, expected %g", s.FormatPoint(p), result.Values[0], result.ValueErrors[0], expected)
			}
		}
		if expected := [][]int{{0, 0}, {0, 1}, {0, 2}, {1, 2}, {1, 1}, {1, 0}}; !reflect.DeepEqual(order, expected) {
			t.Errorf("order is %v, expected %v", order, expected)
		}
	}
	if tables[0].String() != tables[1].String() {
		t.Errorf("the rows depend on the workers:\n%s\n%s", &tables[0], &tables[1])
	}
}

func TestFailureCostsOnlyItsOwnRows(t *testing.T) {
	s := newSweep(t, regulatorText, 60, [][]float64{{0.5}, {3}}, Range{"width", -2, 4, 4})
	points := slices.Collect(s.Solve(t.Context()))
	if points[0].Err == nil || points[1].Err == nil || points[2].Err != nil || points[3].Err != nil {
		t.Fatalf("errors are %v, %v, %v and %v, expected them for the empty boxes alone", points[0].Err, points[1].Err, points[2].Err, points[3].Err)
	}
	if a := points[2].Answers; a[0].Err != nil || a[1].Err == nil || points[3].Answers[1].Err != nil || points[3].IsWarm {
		t.Errorf("answers are %v and %v, expected x = 3 outside the smaller box, and a cold solve of the larger", a, points[3].Answers)
	}
}

func TestMeshFollowsMovingKink(t *testing.T) {
	// Runs go to c at speed 1, so the value at the distance d is d/β − (1 − e^(−βd))/β², with β = 1.
	const text = `
[parameters]
c = 0
[[state]]
name = "x"
edge = "clamp"
range = [-2, 2]
rate = "u"
[[control]]
name = "u"
values = [-1, 0, 1]
[objective]
sense = "minimize"
discount = 1
running = "abs(x - c)"
`
	s := newSweep(t, text, 150, [][]float64{{1.5}}, Range{"c", -1.03, 0.97, 9})
	last := slices.Collect(s.Solve(t.Context()))[8]
	separate, err := methods.Solve(t.Context(), last.Solution.Model, s.Options)
	if err != nil {
		t.Fatal(err)
	}
	expected := 0.53 - 1 + math.Exp(-0.53)
	got, limit := last.Answers[0].Result.Values[0], 2*math.Abs(separate.Value.At([]float64{1.5})-expected)+1e-4
	if math.Abs(got-expected) > limit || !last.IsWarm {
		t.Errorf("value is %g with IsWarm %t, expected %g ± %g from a warm start", got, last.IsWarm, expected, limit)
	}
	spacing := sim.NewBatch(1, 2)
	last.Solution.Mesh.ComputeInverseSpacing(sim.Batch{{-1.03, 0.97}}, spacing, make([]int32, 2))
	if spacing[0][1] < 2*spacing[0][0] {
		t.Errorf("inverse spacings at the first and the last kink are %v, expected a finer mesh at the last", spacing[0])
	}
}

func TestHybridWarmStartMatchesClosedForm(t *testing.T) {
	const text = `
[parameters]
r = 1
[[state]]
name = "x"
edge = "clamp"
range = [-2, 2]
next = "x + u"
[[control]]
name = "u"
range = [-3, 3]
[objective]
sense = "minimize"
discount_factor = 0.9
running = "x^2 + r*u^2"
`
	s := newSweep(t, text, 120, [][]float64{{1}}, Range{"r", 1, 1.4, 3})
	for p := range s.Solve(t.Context()) {
		r, expected := p.Parameters[0], 0.0
		for range 200 { // the Riccati recursion
			expected = 1 + r*0.9*expected/(r+0.9*expected)
		}
		if p.Err != nil || p.IsWarm != (p.Indices[0] > 0) || math.Abs(p.Answers[0].Result.Values[0]-expected) > 1e-4 {
			t.Errorf("r = %g: %+v, expected the value %g, from a warm start after the first", r, p, expected)
		}
	}
}

func TestCancellationEndsSweep(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pointCount := 0
	for range newSweep(t, regulatorText, 40, [][]float64{{0}}, Range{"r", 1, 2, 5}).Solve(ctx) {
		pointCount++
		cancel()
	}
	if pointCount != 1 {
		t.Errorf("%d points were yielded, expected 1", pointCount)
	}
}

func TestRangeValuesAreRoundDecimals(t *testing.T) {
	r, err := ParseRange("a=-0.3:0.7:11")
	for index, expected := range []float64{-0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7} {
		if got := r.ComputeValue(index); err != nil || math.Float64bits(got) != math.Float64bits(expected) {
			t.Errorf("value %d is %v (%v), expected %v", index, got, err, expected)
		}
	}
}

func FuzzParseRange(f *testing.F) {
	p, err := problem.Parse("regulator.toml", []byte(regulatorText), nil)
	if err != nil {
		f.Fatal(err)
	}
	for _, text := range []string{"r=0:1:11", " r = -pi/2 : 1e300 : 3", "r=1e-320:0:4", "r=2:2:1", "r=1:1.00000000000001:9", "r=1:2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := ParseRange(text)
		if err != nil || (&Sweep{Problem: p, Ranges: []Range{r}, States: p.Model.Starts}).Validate() != nil {
			return
		}
		for index := range min(r.Count, 50) {
			expected := r.First + (r.Last-r.First)*(float64(index)/float64(max(r.Count-1, 1)))
			if actual := r.ComputeValue(index); !(math.Abs(actual-expected) <= 1e-3*math.Abs(r.Last-r.First)+2e-16*math.Abs(expected)) {
				t.Fatalf("value %d of %q is %v, expected %v", index, text, actual, expected)
			}
		}
	})
}
