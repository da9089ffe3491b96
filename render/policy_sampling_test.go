package render

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
)

func TestContinuousControlIsInterpolatedInPolicyAndDefinitions(t *testing.T) {
	for _, m := range []*Map{sampleConstrainedMap(t, "policy", "u", 0), sampleConstrainedMap(t, "effort", "", 0)} {
		for y := -1.0; y < 1; y += 0.037 {
			if got := m.Field.Interpolate(Point{-0.3, y}); !scalar.EqualWithinAbs(got, y-1.5, 1e-6) { // float32 rounding
				t.Fatalf("%s is %v at y = %v", m.View.Field, got, y)
			}
		}
	}
	if m := sampleConstrainedMap(t, "policy", "u", 0); m.Palette != Diverging || m.Scale.Range.Mid() != 0 {
		t.Errorf("a signed control has the palette %d on %v", m.Palette, m.Scale.Range)
	}
}

func TestPeriodicControlHasNoColorDiscontinuity(t *testing.T) {
	m := sampleConstrainedMap(t, "policy", "h", 0)
	img := m.rasterize(10, 1200, 1)
	for y := 300; y < 900; y++ {
		if a, b := Color(img.RGBAAt(4, y)), Color(img.RGBAAt(4, y+1)); max(a.luma()-b.luma(), b.luma()-a.luma()) > 3 {
			t.Fatalf("the color jumps from %v to %v in row %d", a, b, y)
		}
	}
	m.Contours = true
	if slices.ContainsFunc(slices.Concat(m.traceLevels(m.Field)...), func(p Point) bool { return !(math.Abs(p.Y) >= 0.1) }) {
		t.Error("contours run along the wraparound")
	}
}

func TestSwitchingCurveOfContinuousControlsIsTheirDiscontinuity(t *testing.T) {
	points := slices.Concat(sampleConstrainedMap(t, "value", "", SwitchingOverlay).SwitchingCurves...)
	if len(points) == 0 {
		t.Fatal("there is no Γ")
	}
	if box := ComputeBoundingBox(points); !(box.Min.X >= 0.48 && box.Max.X <= 0.52 && box.Height() >= 2.7) {
		t.Errorf("Γ covers %v, expected the chord x = 0.5", box)
	}
}

func TestContinuousControlCurvesAndSwitchCount(t *testing.T) {
	m := newConstrainedSolution(t).Model
	x := []float64{0, 0}
	run := &sim.Run{Times: []float64{0, 1, 2, 3}, States: [][]float64{x, x, x, x}, Controls: [][]float64{{3, 0}, {-3, 0.1}, {-3, 0.2}, {-3, 4}}}
	variables := ListVariables(m)
	if curve := variables[3].ComputeCurve(run, 100); len(curve) != 4 {
		t.Errorf("u is drawn through %v", curve)
	}
	if lines := SplitAtNonFinite(variables[2].ComputeCurve(run, 100)); len(lines) != 2 {
		t.Errorf("the angle is drawn as %v, expected a break at its wraparound", lines)
	}
	if got := m.CountSwitches(run); got != 1 {
		t.Errorf("%d switches, expected 1", got)
	}
}
