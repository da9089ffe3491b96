package scene

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
	"bellmesh/sim"
)

// armProblem is a two-link arm, without its definitions and shapes.
const armProblem = `state = [
  { name = "a", range = ["-pi", "pi"], edge = "wrap", rate = 1 },
  { name = "b", range = ["-pi", "pi"], edge = "wrap", rate = "u" },
]
control = { name = "u", values = [-1, 1] }
objective = { sense = "minimize", running = 1 }
goal = { when = "hand_y > 1", value = 0 }
run = { period = 0.02, limit = 10, starts = [[0, 0]] }
`

// loadDocumentedArm returns the arm with the shapes from docs/reference/problem-file.md.
func loadDocumentedArm(t *testing.T) *Scene {
	manual, err := os.ReadFile("../../docs/reference/problem-file.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(manual), "## Animation")
	_, text, _ = strings.Cut(text, "```toml")
	text, _, _ = strings.Cut(text, "```")
	return parseScene(t, armProblem+text, nil)
}

func TestArmShapesMatchFormulas(t *testing.T) {
	s := loadDocumentedArm(t)
	viewport := s.NewViewport(area)
	var d render.Drawing
	s.renderer.drawBody(&d, viewport, []float64{math.Pi / 2, math.Pi / 2}, nil, bodyStyle{color: render.ForegroundColor})
	if len(d.Shapes) != 2 {
		t.Fatalf("the body has %d shapes, expected the links and the hand, without the background or a torque", len(d.Shapes))
	}
	expected := []render.Point{viewport.toDrawing(0, 0), viewport.toDrawing(1, 0), viewport.toDrawing(1, 1)}
	if links := d.Shapes[0]; links.Width != 6 || !slices.EqualFunc(links.Points, expected, func(p, q render.Point) bool { return p.Sub(q).Len() < 1e-9 }) {
		t.Errorf("the links are %+v, expected them through %v", links, expected)
	}
	if got := s.renderer.locateTrail(viewport, []float64{0, 0}, 0); got != viewport.toDrawing(0, -2) {
		t.Errorf("the trail is at %v, expected the hand", got)
	}
	if b := s.bounds; !b.Contains(pt(-2.1, -2.1)) || !b.Contains(pt(2.1, 2.1)) || !(b.Width() <= 5.5 && b.Height() <= 5.5) {
		t.Errorf("the bounds are %v, expected the arm's workspace with a small margin", b)
	}
}

func TestUnreachableTargetAlignsLink(t *testing.T) {
	viewport := loadDocumentedArm(t).NewViewport(area)
	x := []float64{0, 0}
	viewport.Handles(x)[1].Move(x, viewport.toDrawing(3, -1))
	if x[0] != 0 || !scalar.EqualWithinAbs(x[1], math.Pi/2, 1e-6) { // a minimizer is accurate to about √ε
		t.Errorf("the arm is at %v, expected only the second link rotated to horizontal", x)
	}
}

func TestCenterOfRotationHasNoHandle(t *testing.T) {
	s := parseScene(t, armProblem+"define = { hand_y = 0 }\nshape = { line = [[0, 0], [1, 0]], turn = 'b' }", nil)
	viewport := s.NewViewport(area)
	if handles := viewport.Handles([]float64{0, 0}); len(handles) != 1 || handles[0].At != viewport.toDrawing(1, 0) {
		t.Errorf("got the handles %v, expected one at the tip", handles)
	}
}

func TestNonFinitePointsAreSkipped(t *testing.T) {
	for shape, expected := range map[string]int{
		`line = [[0, 0], [1, "a"], ["0/0", 0], [2, 0], [3, "a"]]`:         2,
		`curve = ["s", "a + sqrt(s^2 - 1)"], over = { s = [-2, 2] }`:      2,
		`curve = ["s", "a"], over = { s = [0, "1/a"] }`:                   0,
		`polygon = [[0, 0], [1, 0], [1, 1], [0, "log(a)"]]`:               0,
		`circle = ["sqrt(a - 1)", 0], radius = 1`:                         0,
		`circle = [0, 0], radius = "1/a"`:                                 0,
		`circle = ["a + 0/0", 0], radius = 1`:                             0,
		`line = [[0, 0], ["a == 0 ? 1e300 : 1", 1]], at = ["b", "b + 1"]`: 0,
	} {
		s := parseScene(t, armProblem+"define = { hand_y = 0 }\nshape = { "+shape+" }", nil)
		viewport := s.NewViewport(area)
		x := []float64{0, 0}
		var d render.Drawing
		s.renderer.drawBody(&d, viewport, x, nil, bodyStyle{color: render.ForegroundColor})
		if len(d.Shapes) != expected {
			t.Errorf("%s is drawn in %d parts, expected %d", shape, len(d.Shapes), expected)
		}
		run, err := s.Model.Simulate(t.Context(), x, func(_, u sim.Batch) error { u[0][0] = 1; return nil })
		if err != nil {
			t.Fatal(err)
		}
		viewport.Draw(&d, []Playback{{Run: run, Plan: run, Start: x, Time: 5, Color: render.ForegroundColor, Selected: true}})
		viewport.DrawStroboscopic(&d, []*sim.Run{run}, []render.Color{render.ForegroundColor})
		var points []render.Point
		for _, part := range d.Shapes {
			points = append(points, part.Points...)
		}
		for _, h := range viewport.Handles(x) {
			h.Move(x, area.Center())
			points = append(points, h.At, pt(x[0], x[1]))
		}
		if slices.ContainsFunc(points, func(p render.Point) bool { return !isDrawable(p) }) {
			t.Errorf("%s gives a point that cannot be drawn", shape)
		}
	}
}

func TestViewOfAnyScaleFitsArea(t *testing.T) {
	for _, length := range []string{"1e-12", "1e15", "1e307"} {
		view := strings.ReplaceAll("x = [-r, r], y = [-r, r]", "r", length)
		s := parseScene(t, armProblem+"define = { hand_y = 0 }\nshape = { circle = ['a', 'b'], radius = 1 }\nanimation = { trail = ['a', 'b'], "+view+" }", nil)
		if got := s.NewViewport(area).Area; !area.Contains(got.Min) || !area.Contains(got.Max) || !(got.Width() >= area.Width()/2) {
			t.Errorf("a view of half-width %s occupies %v, expected at least half the width of %v", length, got, area)
		}
	}
}
