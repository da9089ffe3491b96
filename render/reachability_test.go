package render

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/spatial/r3"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

const ballGameStates = `
[[state]]
name = "x"
range = [-2, 2]
rate = "u"
[[state]]
name = "y"
range = [-2, 2]
rate = "d"
[[state]]
name = "z"
range = [-2, 2]
rate = "0.1*u"
[[control]]
name = "u"
values = [-1, 1]
[[disturbance]]
name = "d"
values = [-0.5, 0.5]
[reachability]
`

// newBallSolution returns a solution whose value is the distance from the unit ball around (0.5, 0, 0), up to maxValue.
// Its control switches at x = 0.5, and its disturbance at y = 0. setKey is "avoid" or "target".
func newBallSolution(t *testing.T, setKey string, maxValue float64) *control.Solution {
	t.Helper()
	p, err := problem.Parse("ball.toml", []byte(ballGameStates+setKey+` = "hypot(x, y) - 0.25"`), nil)
	if err != nil {
		t.Fatal(err)
	}
	return &control.Solution{
		Model: p.Model,
		Value: func(x sim.Batch, out []float64) {
			for k := range out {
				out[k] = min(r3.Norm(r3.Vec{X: x[0][k] - 0.5, Y: x[1][k], Z: x[2][k]})-1, maxValue)
			}
		},
		Policy: func(x, u sim.Batch) error {
			for k := range x.Len() {
				u[0][k], u[1][k] = math.Copysign(1, x[0][k]-0.5), math.Copysign(0.5, -x[1][k])
			}
			return nil
		},
	}
}

// checkPoints fails unless lines has points, and residual is within tolerance of 0 at each.
func checkPoints(t *testing.T, name string, lines [][]Point, tolerance float64, residual func(Point) float64) {
	t.Helper()
	points := slices.Concat(lines...)
	if len(points) == 0 {
		t.Errorf("%s has no points", name)
	}
	if k := slices.IndexFunc(points, func(p Point) bool { return math.Abs(residual(p)) > tolerance }); k >= 0 {
		t.Errorf("%s has the point %v with the residual %g, expected at most %g", name, points[k], residual(points[k]), tolerance)
	}
}

func TestBoundaryIsZeroLevelSetUnderEveryField(t *testing.T) {
	s := newBallSolution(t, "avoid", 10)
	for _, field := range []string{"value", "policy", NoField} {
		m := sampleMap(t, s, newXYView(field, 0.6, BoundaryOverlay))
		checkPoints(t, "boundary", m.Boundary, 2e-3, func(p Point) float64 { return p.Sub(Point{X: 0.5}).Len() - 0.8 })
		checkPoints(t, "set to avoid", m.ReachabilitySets[0].Outline, 5e-3, func(p Point) float64 { return p.Len() - 0.25 })
	}
}

func TestGoodValuesAreBlueForEitherSenseAndAnyRange(t *testing.T) {
	for setKey, goodSign := range map[string]float64{"avoid": 1, "target": -1} {
		for _, scale := range []sim.Interval{{}, {Lo: -0.1, Hi: 5}} {
			v := newXYView("value", 0, 0)
			v.ScaleRange = scale
			m := sampleMap(t, newBallSolution(t, setKey, 10), v)
			for _, m.Contours = range []bool{false, true} {
				colorAt := m.newColorFunc()
				good, bad := colorAt(m.Scale.Normalize(0.01*goodSign)), colorAt(m.Scale.Normalize(-0.01*goodSign))
				if good.B <= good.R || bad.B >= bad.R {
					t.Errorf("%s, range %v, contours %t: good is %v and bad is %v, expected blue and red", setKey, scale, m.Contours, good, bad)
				}
			}
		}
	}
}

func TestEachPlayerHasOwnPolicyAndSwitchingCurve(t *testing.T) {
	v := newXYView("policy", 0, SwitchingOverlay|OpponentSwitchingOverlay)
	s := newBallSolution(t, "avoid", 10)
	m := sampleMap(t, s, v)
	checkPoints(t, "controller's Γ", m.SwitchingCurves, 0.05, func(p Point) float64 { return p.X - 0.5 })
	checkPoints(t, "opponent's Γ", m.OpponentCurves, 0.05, func(p Point) float64 { return p.Y })
	if !slices.Equal(m.ControlNames, []string{"u"}) || len(m.Scale.Classes) != 2 {
		t.Errorf("the policy shows %v in the classes %v, expected u in two", m.ControlNames, m.Scale.Classes)
	}
	v.Control = "d"
	m = sampleMap(t, s, v)
	if d := m.ClassControls[int(m.Field.Interpolate(Point{1.5, 1}))][0]; d != -0.5 || m.Scale.Label != "opponent’s policy d" {
		t.Errorf("%q is %g at (1.5, 1), expected the opponent's policy, -0.5", m.Scale.Label, d)
	}
}

func TestPolicyIsIndifferentOnPlateau(t *testing.T) {
	m := sampleMap(t, newBallSolution(t, "avoid", 0.2), newXYView("policy", 0, SwitchingOverlay))
	for point, expected := range map[Point]bool{{-1.5, 1.5}: true, {0.5, 1.8}: true, {1, 0}: false, {0.5, 0.5}: false} {
		if m.IndifferentSet.contains(point) != expected {
			t.Errorf("the indifferent set contains %v: %t, expected %t", point, !expected, expected)
		}
	}
	checkPoints(t, "Γ", m.SwitchingCurves, 1.35, func(p Point) float64 { return p.Y })
}

func TestIsosurfaceIsClosedOrientedSphere(t *testing.T) {
	v := newXYView("value", 0, 0)
	v.VerticalState = "z"
	m := sampleMap(t, newBallSolution(t, "avoid", 10), v)
	volume := 0.0 // by the divergence theorem, which needs a closed surface with outward normals
	for _, vertices := range m.Volume.ListTriangles() {
		var triangle r3.Triangle
		for k, p := range vertices {
			triangle[k] = r3.Vec{X: p[0], Y: p[1], Z: p[2]}
		}
		volume += r3.Dot(triangle[0], triangle.Normal()) / 6
	}
	if expected := 4 * math.Pi / 3; math.Abs(volume/expected-1) > 0.02 {
		t.Errorf("the enclosed volume is %g, expected %g", volume, expected)
	}
	center := r3.Vec{X: 0.625, Y: 0.5, Z: 0.5}
	for _, azimuth := range []float64{-36, 40, 130, -120} {
		m.View.Camera = Camera{Azimuth: azimuth, Elevation: 25}
		s := NewIsosurface(m, Layout{Bounds: NewRect(0, 0, 300, 300), PixelScale: 1}, 1)
		p := s.toPixel(center)
		if c := s.image.RGBAAt(int(p.X), int(p.Y)); c.A == 0 || c.R <= c.B {
			t.Errorf("azimuth %g: the ball's center has the color %v, expected red", azimuth, c)
		}
		front := r3.Add(center, r3.Scale(0.3, s.viewer))
		if s.toPixel(front).Sub(p).Len() > 1e-6 || !s.isVisible(front, 0) || s.isVisible(center, 0) || front.Z <= center.Z {
			t.Errorf("azimuth %g: expected %v to be above the center, to cover it and to be visible", azimuth, front)
		}
	}
}
