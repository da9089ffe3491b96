package scene

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

var area = render.NewRect(20, 30, 500, 480)

// runForBuiltinScenes runs test on the built-in problem with the name of each built-in scene.
func runForBuiltinScenes(t *testing.T, test func(t *testing.T, s *Scene)) {
	for name := range builders {
		t.Run(name, func(t *testing.T) { test(t, loadScene(t, name)) })
	}
}

// runForAllScenes runs test on the built-in scenes, on one with wind, and on several that are defined by shapes.
func runForAllScenes(t *testing.T, test func(t *testing.T, s *Scene)) {
	runForBuiltinScenes(t, test)
	for _, name := range []string{"aircraft-wind", "dubins", "brachistochrone", "thin-wall"} {
		t.Run(name, func(t *testing.T) { test(t, loadScene(t, name)) })
	}
	t.Run("arm", func(t *testing.T) { test(t, loadDocumentedArm(t)) })
}

func loadScene(t *testing.T, name string) *Scene {
	t.Helper()
	p, err := problem.Load(name, nil)
	if err != nil {
		t.Fatal(err)
	}
	return newTestScene(t, p)
}

func newTestScene(t *testing.T, p *problem.Problem) *Scene {
	t.Helper()
	s, err := New(p.Model)
	if s == nil {
		t.Fatalf("no scene: %v", err)
	}
	return s
}

// Dragging the handles of one state to those of another must reproduce the other's pose.
func TestHandlesMoveToTarget(t *testing.T) {
	runForAllScenes(t, func(t *testing.T, s *Scene) {
		viewport := s.NewViewport(area)
		targets := sim.SampleKronecker(s.Model.Box(), 50)
		for k := range targets.Len() {
			x := slices.Clone(s.Model.Starts[0])
			expected := viewport.Handles(targets.Point(k, nil))
			for i, h := range expected {
				viewport.Handles(x)[i].Move(x, h.At)
				s.Model.ProjectOntoDomain(x)
			}
			for i, h := range viewport.Handles(x) {
				if distance := h.At.Sub(expected[i].At).Len(); !(distance <= 0.5) {
					t.Fatalf("towards %v, handle %d is off by %.2f, expected at most 0.5", targets.Point(k, nil), i, distance)
				}
			}
		}
	})
}

func TestZeroVelocityHandleIsSeparateFromPosition(t *testing.T) {
	runForBuiltinScenes(t, func(t *testing.T, s *Scene) {
		handles := s.NewViewport(area).Handles(make([]float64, s.Model.Dim()))
		for _, h := range handles[1:min(2, len(handles))] {
			if distance := handles[0].At.Sub(h.At).Len(); !(distance >= 25) {
				t.Errorf("the handles are %.1f apart, expected at least 25", distance)
			}
		}
	})
}

func TestFramesAreFiniteAndDependOnTime(t *testing.T) {
	runForAllScenes(t, func(t *testing.T, s *Scene) {
		m := s.Model
		run, err := m.Simulate(t.Context(), m.Starts[0], func(_, u sim.Batch) error { u.Set(0, m.Actions[0]); return nil })
		if err != nil {
			t.Fatal(err)
		}
		collectPoints := func(draw func(*render.Drawing)) (all []render.Point) {
			var d render.Drawing
			draw(&d)
			for _, shape := range d.Shapes {
				all = append(all, shape.Points...)
			}
			if slices.ContainsFunc(all, func(p render.Point) bool { return !area.Inset(-200).Contains(p) }) {
				t.Error("a point is not finite, or far outside the viewport")
			}
			return all
		}
		drawFrame := func(time float64) []render.Point {
			return collectPoints(func(d *render.Drawing) {
				s.NewViewport(area).Draw(d, []Playback{{Run: run, Plan: run, Start: m.Starts[0], Time: time, Color: render.ForegroundColor, Selected: true}})
			})
		}
		if end := run.Duration(); !slices.Equal(drawFrame(end/3), drawFrame(end/3)) || slices.Equal(drawFrame(end/3), drawFrame(end/2)) {
			t.Error("expected a frame to depend on the time only")
		}
		collectPoints(func(d *render.Drawing) {
			s.NewViewport(area).DrawStroboscopic(d, []*sim.Run{run}, []render.Color{render.ForegroundColor})
		})
	})
}

func TestHillIsTheIntegralOfTheSlope(t *testing.T) {
	c := loadScene(t, "car-on-hill").renderer.(*car)
	for y, expected := range map[float64]float64{-0.5: -0.25, 0: 0, 0.7: 0.7 / math.Sqrt(1+5*0.49), 1: 1 / math.Sqrt(6)} {
		if got := c.interpolateHeight(y); !scalar.EqualWithinAbs(got, expected, 1.2e-5) { // twice the error of the midpoint rule with 120 steps
			t.Errorf("height at %v = %v, expected %v", y, got, expected)
		}
	}
}

func TestIncompatibleSceneIsRejected(t *testing.T) {
	source := loadScene(t, "pendulum").Model.System.(*problem.Problem).Source
	for name, expected := range map[string]string{
		"": "", "pendulm": `did you mean "pendulum"`, "spacecraft": "a state named x",
		"car-on-hill": "a state named y", "cart-pole": "a state named y", "aircraft": "a state named x",
	} {
		p, err := problem.Parse("p.toml", []byte(strings.Replace(source, `scene = "pendulum"`, `scene = "`+name+`"`, 1)), nil)
		if err != nil {
			t.Fatal(err)
		}
		s, err := New(p.Model)
		if s != nil || (err == nil) != (expected == "") || err != nil && !strings.Contains(err.Error(), expected) {
			t.Errorf("scene %q: got %v, %v; expected the error %q", name, s, err, expected)
		}
	}
}
