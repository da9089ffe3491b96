package render

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// cylinderProblem has a periodic axis, a goal far smaller than a pixel, and a spherical obstacle.
const cylinderProblem = `
[[state]]
name = "theta"
range = ["-pi", "pi"]
edge = "wrap"
rate = "u"
[[state]]
name = "y"
range = [-2, 2]
edge = "clamp"
rate = "u"
[[state]]
name = "z"
range = [-1, 1]
edge = "clamp"
rate = "u"
[[control]]
name = "u"
values = [-1, 1]
[define]
work = "u*y"
[objective]
sense = "maximize"
discount = 1
[[goal]]
when = "hypot(theta + 2, y - 1) < 0.001 and abs(z) < 0.1"
value = 1
[[obstacle]]
when = "(theta - 1)^2 + y^2 + z^2 < 0.25"
value = -1
`

var testResolution = Resolution{Width: 400, Height: 400, NodeCount: 400}

// newAnalyticSolution returns a solution with the value θ + 10y + 100z, and u = 1 inside the unit
// circle. It also returns a counter of policy evaluations.
func newAnalyticSolution(t *testing.T) (*control.Solution, *atomic.Int64) {
	t.Helper()
	p, err := problem.Parse("cylinder.toml", []byte(cylinderProblem), nil)
	if err != nil {
		t.Fatal(err)
	}
	evaluationCount := new(atomic.Int64)
	return &control.Solution{
		Model: p.Model, Method: "known",
		Value: func(x sim.Batch, out []float64) {
			for k := range out {
				out[k] = x[0][k] + 10*x[1][k] + 100*x[2][k]
			}
		},
		Policy: func(x, u sim.Batch) error {
			evaluationCount.Add(int64(x.Len()))
			for k := range u[0] {
				u[0][k] = math.Copysign(1, 1-math.Hypot(x[0][k], x[1][k]))
			}
			return nil
		},
	}, evaluationCount
}

func sampleMap(t *testing.T, s *control.Solution, v View) *Map {
	t.Helper()
	m, err := SampleView(t.Context(), s, v, testResolution)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func newXYView(field string, z float64, overlays Overlays) View {
	return View{Axes: [2]int{0, 1}, SliceState: []float64{0, 0, z}, Field: field, Overlays: overlays}
}

func TestSliceFollowsAxesAndLimits(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	m := sampleMap(t, s, View{Axes: [2]int{2, 0}, Limits: [2]sim.Interval{{Lo: 0, Hi: 0.5}}, SliceState: []float64{0, -1.5, 0}, Field: "value"})
	if got, expected := m.Field.Interpolate(Pt(0.2, 3)), 3-15+20.0; !scalar.EqualWithinAbs(got, expected, 2e-6) { // float32 rounding
		t.Errorf("value = %v, expected %v", got, expected)
	}
	if m.X.Range.Hi != 0.5 || !m.Y.Angular || m.Caption != "slice at y = −1.50" {
		t.Errorf("axes %+v, %+v and caption %q", m.X, m.Y, m.Caption)
	}
}

func TestRasterHasHighYOnTop(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	img := sampleMap(t, s, newXYView("value", 0.9, 0)).rasterize(60, 40, 1)
	luma := func(x, y int) int { return Color(img.RGBAAt(x, y)).luma() }
	if !(luma(0, 39) < luma(59, 39) && luma(59, 39) < luma(0, 0) && luma(0, 0) < luma(59, 0)) {
		t.Errorf("corners from the bottom left: %d, %d, %d, %d", luma(0, 39), luma(59, 39), luma(0, 0), luma(59, 0))
	}
}

func TestPolicyIsExactFromFewSamples(t *testing.T) {
	s, evaluationCount := newAnalyticSolution(t)
	m := sampleMap(t, s, newXYView("policy", 0.9, 0))
	mismatchCount := 0
	for k, class := range m.Field.Values {
		if (class == 1) != (m.Field.NodePosition(k).Len() <= 1) {
			mismatchCount++
		}
	}
	// A node can be misclassified only where the circle intersects a block without separating its corners.
	if n := len(m.Field.Values); mismatchCount > 8 || int(evaluationCount.Load()) > n/10 {
		t.Errorf("%d of %d nodes are misclassified after %d policy evaluations", mismatchCount, n, evaluationCount.Load())
	}
	if !slices.Equal(m.Scale.Classes, []string{"−1", "1"}) {
		t.Errorf("classes = %q", m.Scale.Classes)
	}
}

func TestSwitchingCurveIsAccurateAndExcludesRegions(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	for _, z := range []float64{0.9, 0} { // the second slice intersects the obstacle, which straddles the circle
		m := sampleMap(t, s, newXYView("value", z, SwitchingOverlay))
		if len(m.SwitchingCurves) != 1 {
			t.Fatalf("z = %v: Γ has %d lines, expected 1", z, len(m.SwitchingCurves))
		}
		line := m.SwitchingCurves[0]
		if closed := line[0] == line[len(line)-1]; closed != (z != 0) {
			t.Errorf("z = %v: closed = %v", z, closed)
		}
		for _, p := range line {
			if !scalar.EqualWithinAbs(p.Len(), 1, 0.02) || z == 0 && p.Sub(Pt(1, 0)).Len() < 0.5 { // nodes are 0.03 apart
				t.Fatalf("z = %v: Γ passes through %v", z, p)
			}
		}
	}
}

func TestThreeClassBoundariesShareJunction(t *testing.T) {
	lines := traceBoundaries([]int32{0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2}, 4, nil, func(int, int) float64 { return 0.5 })
	if len(lines) != 3 {
		t.Fatalf("lines = %v", lines)
	}
	for _, line := range lines {
		if junction := Pt(1.5, 1.5); line[0] != junction && line[len(line)-1] != junction {
			t.Errorf("%v does not end at the junction", line)
		}
	}
}

func TestRegionsAreIntersectedWithSlice(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	checkCircle := func(r Region, center Point, radius float64) {
		t.Helper()
		if r.LevelSet == nil || len(r.Outline) != 1 {
			t.Fatalf("%v has the outline %v", r.Outcome, r.Outline)
		}
		for _, p := range r.Outline[0] {
			if got := p.Sub(center).Len(); !scalar.EqualWithinAbs(got/radius, 1, 4e-4) { // linear interpolation gives an error of 2e-4
				t.Fatalf("%v has the radius %v, expected %v", r.Outcome, got, radius)
			}
		}
	}
	checkCircle(sampleMap(t, s, newXYView("value", 0, 0)).Regions[0], Pt(-2, 1), 0.001)
	regions := sampleMap(t, s, newXYView("value", 0.3, 0)).Regions
	checkCircle(regions[1], Pt(1, 0), 0.4)
	if regions[0].LevelSet != nil {
		t.Error("the goal has a level-set grid in a slice that does not intersect it")
	}
}

func TestDefinitionUsesPolicyControls(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	work := sampleMap(t, s, newXYView("work", 0.9, 0)).Field
	if in, out := work.Interpolate(Pt(0, 0.5)), work.Interpolate(Pt(0, 1.5)); !scalar.EqualWithinAbs(in, 0.5, 1e-6) || !scalar.EqualWithinAbs(out, -1.5, 1e-6) {
		t.Errorf("u·y = %v and %v, expected 0.5 and −1.5", in, out)
	}
}

func TestMeshTilesASliceAlongAFace(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	s, err := methods.Solve(t.Context(), s.Model, control.Options{Vertices: 4000})
	if err != nil {
		t.Fatal(err)
	}
	for _, z := range []float64{-1, 0, 1} {
		area := 0.0
		for _, cell := range sampleMap(t, s, newXYView("value", z, MeshOverlay)).Cells {
			area += cell.Width() * cell.Height()
		}
		if !scalar.EqualWithinAbs(area, 8*math.Pi, 1e-12) {
			t.Errorf("z = %v: cells cover %v, expected 8π", z, area)
		}
	}
}

func TestTrajectoryBreaksAtPeriodicBoundary(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	lines := sampleMap(t, s, newXYView("value", 0, 0)).projectTrajectory([][]float64{{2.9, 0, 0}, {3.1, 1, 0}, {-3.1, 2, 0}, {-2.9, 2, 0}})
	if len(lines) != 2 || !(lines[0][2].X >= math.Pi && lines[1][0].X <= -math.Pi) {
		t.Errorf("lines = %v", lines)
	}
}

func TestStateOnPeriodicBoundaryHasTwoImages(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	m := sampleMap(t, s, newXYView("value", 0, 0))
	if on, off := m.FindPeriodicImages([]float64{math.Pi, 2, 0}), m.FindPeriodicImages([]float64{3, 2, 0}); len(on) != 2 || on[1][0] != -math.Pi || len(off) != 1 {
		t.Errorf("periodic images %v and %v", on, off)
	}
}

func TestLongRunIsSubsampled(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	run := new(sim.Run)
	for k := range 100_001 {
		run.Times = append(run.Times, float64(k))
		run.States = append(run.States, []float64{0, 0, float64(k) / 1e5})
	}
	states := CollectTrajectory(s.Model, run, 50_000).States
	if n := len(states); n < 1000 || n > 4000 || states[0][2] != 0 || states[n-1][2] != 0.5 {
		t.Errorf("%d states, from %v to %v", n, states[0], states[n-1])
	}
}

func TestScalesOfDegenerateFields(t *testing.T) {
	for name, c := range map[string]struct {
		field  string
		value  func(theta float64) float64
		lo, hi float64
	}{
		"constant": {"sigma", func(float64) float64 { return 5 }, 4.5, 5.5},
		"zero":     {"influence", func(float64) float64 { return 0 }, 1e-6, 1},
		"infinite": {"sigma", func(x float64) float64 { return math.Inf(int(x)) }, 0, 1},
	} {
		s, _ := newAnalyticSolution(t)
		s.Diagnostics = []control.Diagnostic{{Name: c.field, Load: func(context.Context) (sim.Field, error) {
			return func(x sim.Batch, out []float64) {
				for k := range out {
					out[k] = c.value(x[0][k])
				}
			}, nil
		}}}
		m := sampleMap(t, s, newXYView(c.field, 0.9, 0))
		if expected := (sim.Interval{Lo: c.lo, Hi: c.hi}); m.Scale.Range != expected {
			t.Errorf("%s: scale %v, expected %v", name, m.Scale.Range, expected)
		}
		if isNonFinite := Color(m.rasterize(9, 9, 1).RGBAAt(4, 4)) == nonFiniteColor; isNonFinite != (name == "infinite") {
			t.Errorf("%s: drawn as having no value = %v", name, isNonFinite)
		}
	}
}

func TestLogScaleIgnoresOutlier(t *testing.T) {
	g := newGrid(NewRect(0, 0, 1, 1), 70, 70)
	for k := range g.Values {
		g.Values[k] = float32(k % 3)
	}
	g.Values[7] = 1e12
	if got := g.computeQuantileRange(); got != (sim.Interval{Lo: 1, Hi: 2}) {
		t.Errorf("quantile range = %v, expected [1, 2]", got)
	}
}

func TestSampleReportsUnknownFieldAndCancellation(t *testing.T) {
	s, _ := newAnalyticSolution(t)
	if _, err := SampleView(t.Context(), s, newXYView("valeu", 0, 0), testResolution); err == nil || !strings.Contains(err.Error(), `did you mean "value"`) {
		t.Errorf("misspelt field: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := SampleView(ctx, s, newXYView("value", 0, SwitchingOverlay), testResolution); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestSubpixelObstacleIsDrawn(t *testing.T) {
	p, err := problem.Load("thin-wall", nil)
	if err != nil {
		t.Fatal(err)
	}
	regions := SliceRegions(p.Model, [2]int{0, 1}, []float64{0, 0})
	lo, hi := 1.0, -1.0
	for _, line := range regions[len(regions)-1].Outline {
		for _, point := range line {
			lo, hi = min(lo, point.Y), max(hi, point.Y)
			if !scalar.EqualWithinAbs(point.X, 0.3*point.Y, 0.01) {
				t.Fatalf("the outline deviates to %v", point)
			}
		}
	}
	if !(lo <= -0.95 && hi >= 0.48) {
		t.Errorf("the outline goes from y = %v to %v", lo, hi)
	}
}
