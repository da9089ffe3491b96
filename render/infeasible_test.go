package render

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// constrainedProblem has a constraint at the upper bound of y, and two continuous controls: an angle and a signed one.
const constrainedProblem = `
[[state]]
name = "x"
range = [-2, 2]
edge = "clamp"
rate = "cos(h)"
[[state]]
name = "y"
range = [-2, 2]
edge = ["clamp", "constrain"]
rate = "u"
[[control]]
name = "h"
range = ["-pi", "pi"]
wrap = true
[[control]]
name = "u"
range = [-4, 4]
[define]
effort = "u"
far = "x^2 + y^2"
[objective]
sense = "minimize"
discount = 1
running = 1
`

// newConstrainedSolution returns a solution whose value is infinite beyond the radius 1.5. Its
// angle passes through ±π along y = 0, and u increases with y and jumps at x = 0.5.
func newConstrainedSolution(t *testing.T) *control.Solution {
	t.Helper()
	p, err := problem.Parse("constrained.toml", []byte(constrainedProblem), nil)
	if err != nil {
		t.Fatal(err)
	}
	return &control.Solution{Model: p.Model, Value: func(x sim.Batch, out []float64) {
		for k := range out {
			out[k] = math.Hypot(x[0][k], x[1][k])
			if out[k] > 1.5 {
				out[k] = math.Inf(1)
			}
		}
	}, Policy: func(x, u sim.Batch) error {
		for k := range x.Len() {
			u[0][k] = p.Model.Controls[0].Project(math.Pi + x[1][k] - 0.003)
			u[1][k] = x[1][k] + math.Copysign(1.5, x[0][k]-0.5)
		}
		return nil
	}}
}

func sampleConstrainedMap(t *testing.T, field, control string, overlays Overlays) *Map {
	t.Helper()
	m, err := SampleView(t.Context(), newConstrainedSolution(t), View{Axes: [2]int{0, 1}, SliceState: []float64{0, 0}, Field: field, Control: control, Overlays: overlays}, testResolution)
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Validate(); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestInfeasibleSetIsHatchedForEveryField(t *testing.T) {
	for _, field := range []string{"value", "policy", "far", NoField} {
		m := sampleConstrainedMap(t, field, "", SwitchingOverlay|FlowOverlay)
		for _, p := range slices.Concat(m.InfeasibleSet.Outline...) {
			if !scalar.EqualWithinAbs(p.Len(), 1.5, 0.01) {
				t.Fatalf("%s: the boundary passes through %v, expected the radius 1.5", field, p)
			}
		}
		img := m.rasterize(200, 200, 1)
		hatchedCount := 0
		for y := range 200 {
			for x := range 200 {
				c := Color(img.RGBAAt(x, y))
				radius := math.Hypot(float64(x)-99.5, float64(y)-99.5) / 50
				if c == nonFiniteColor || radius > 1.52 && c != computeHatchColor(x, y, 1) {
					t.Fatalf("%s: the pixel at the radius %v is %v", field, radius, c)
				}
				if radius > 1.52 && c != hatchBackground {
					hatchedCount++
				}
			}
		}
		if hatchedCount == 0 {
			t.Errorf("%s: the hatching has no lines", field)
		}
		outside := func(p Point) bool { return !(p.Len() <= 1.52) }
		if slices.ContainsFunc(slices.Concat(m.SwitchingCurves...), outside) || slices.ContainsFunc(m.Flow, func(v Velocity) bool { return outside(v.Position) }) {
			t.Errorf("%s: Γ or the flow enters the infeasible set", field)
		}
		for _, text := range []string{"no admissible run", "constraint"} {
			if !slices.ContainsFunc(m.LegendEntries(), func(e LegendEntry) bool { return e.Text == text }) {
				t.Errorf("%s: the legend lacks %q", field, text)
			}
		}
	}
	if top := sampleConstrainedMap(t, "far", "", 0).DataRange.Hi; !scalar.EqualWithinAbs(top, 2.25, 0.015) { // the node spacing gives an error of 0.007
		t.Errorf("the data range ends at %v, expected 2.25, the maximum outside the infeasible set", top)
	}
}

func TestConstraintIsDrawnOnlyOnCoincidentFrameEdge(t *testing.T) {
	m := sampleConstrainedMap(t, "value", "", 0)
	if m.X.findConstrainedEnds() != [2]bool{} || m.Y.findConstrainedEnds() != [2]bool{false, true} {
		t.Errorf("the constrained ends are %v and %v, expected only the upper end of y", m.X.findConstrainedEnds(), m.Y.findConstrainedEnds())
	}
	if lower, _ := m.Crop([2]sim.Interval{{}, {Lo: -2, Hi: 1}}); lower.listConstraintEntries() != nil {
		t.Error("the legend lists a constraint that is outside the cropped range")
	}
}

func TestCurveIsHatchedWhereValueIsInfinite(t *testing.T) {
	p, err := problem.Load("savings", nil)
	if err != nil {
		t.Fatal(err)
	}
	m, err := SampleView(t.Context(), &control.Solution{Model: p.Model, Value: func(x sim.Batch, out []float64) {
		for k := range out {
			out[k] = math.Log(max(x[0][k]-4, 0))
		}
	}}, View{SliceState: []float64{1}, Field: "value"}, testResolution)
	if err != nil {
		t.Fatal(err)
	}
	var d Drawing
	plot := NewPlot(m, Layout{Bounds: NewRect(0, 0, 400, 300), PixelScale: 1, NoLegend: true})
	plot.Draw(&d, plot.Rasterize())
	k := slices.IndexFunc(d.Shapes, func(s Shape) bool { return s.Color == hatchBackground })
	if k < 0 || !scalar.EqualWithinAbs(plot.ToData(ComputeBoundingBox(d.Shapes[k].Points).Max).X, 4, 0.02) { // the node spacing gives an error of 0.01
		t.Error("no hatched band ends at 4")
	}
}

func TestSurfaceHatchesInfeasibleSet(t *testing.T) {
	s := NewSurface(sampleConstrainedMap(t, "value", "", 0), Layout{Bounds: NewRect(0, 0, 300, 240), PixelScale: 1})
	img := s.Rasterize(2)
	// The nearest corner of the base plane.
	x := int((1 - 0.58) * float64(img.Rect.Dx()))
	y := img.Rect.Dy() - 8
	if got := Color(img.RGBAAt(x, y)); got != computeHatchColor(x, y+1, 2) {
		t.Errorf("the base plane is %v, expected hatching", got)
	}
}
