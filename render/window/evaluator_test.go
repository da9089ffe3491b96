package window

import (
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

const (
	meshSource       = "source: mesh"
	trajectorySource = "source: optimised trajectories"
)

// showsLabel reports whether one of the window's labels equals text.
func (u *driver) showsLabel(text string) bool { return slices.Contains(u.listTexts(), text) }

// waitForLabel waits for a label of the plot, with playback paused.
func (u *driver) waitForLabel(text string) {
	u.t.Helper()
	u.session.player.paused = true
	u.waitUntil(text, func() bool { return !u.session.renderer.task.isBusy() && u.showsLabel(text) })
}

// newSharpenedDriver shows the trajectories of a part of the double integrator that has no switching curve.
func newSharpenedDriver(t *testing.T) *driver {
	c := newCoarseConfig("double-integrator")
	c.Evaluation = ""
	u := newDriver(t, c)
	u.session.view.Limits = [2]sim.Interval{{Lo: 0.5, Hi: 1.1}, {Lo: -0.25, Hi: 0.25}}
	u.waitForLabel(trajectorySource)
	return u
}

func TestSharpenedPlotAgreesWithReadoutTableAndExport(t *testing.T) {
	u := newSharpenedDriver(t)
	s := u.session
	u.waitUntilIdle()
	expected := 2*math.Sqrt(0.95+0.05*0.05/2) - 0.05 // the time from (1, 0) to the goal's corner (0.05, −0.05)
	shown := u.plot.Map.Field.Interpolate(render.Pt(1, 0))
	predicted := s.player.tracks[0].predicted.Predicted
	if !(math.Abs(shown/expected-1) < 0.003 && math.Abs(predicted/expected-1) < 0.003) {
		t.Errorf("the plot shows %v and the table %v, expected %v", shown, predicted, expected)
	}
	u.movePointer(u.plot.StateToScreen([]float64{1, 0}))
	if text := "V = " + render.FormatNumber(shown, 4); !u.showsText(text) {
		t.Errorf("readout = %q, expected %q", u.formatReadout(), text)
	}

	trajectories := s.evaluator.trajectories
	for _, key := range []string{"S", "G", "P", "F"} {
		u.pressKey(key)
		u.waitUntilIdle()
		if s.evaluator.task.isBusy() || s.evaluator.trajectories != trajectories {
			t.Fatalf("key %s discarded the trajectories", key)
		}
	}
	if testing.Short() {
		return
	}
	u.pressKey("E")
	u.waitUntil("the export", func() bool { return !u.exportTask.isBusy() })
	path := filepath.Join(u.config.OutputDirectory, "double-integrator-policy-1.png")
	if source := must(figure.Open(path)).Panels[0].Map.Source; source != trajectorySource {
		t.Errorf("exported source = %q, expected %q", source, trajectorySource)
	}
	if c := must(newCoarseConfig("pendulum").WithFigure(path)); c.Evaluation != control.EvaluateAuto {
		t.Errorf("reopened evaluation = %q, expected auto", c.Evaluation)
	}
}

func TestChangesInvalidateSharpenedPlot(t *testing.T) {
	u := newSharpenedDriver(t)
	s := u.session
	trajectories := s.evaluator.trajectories
	limits := s.view.Limits
	for name, change := range map[string]func(){
		"zoom":          func() { s.view.zoomAndPan(s.model, render.Point{}, 0.5, render.Point{}) },
		"axes":          func() { s.view.selectNextAxis(s.model, 0) },
		"mesh selected": func() { u.findShortcut("Shift+V").Action() },
	} {
		change()
		u.tick()
		if u.showsLabel(trajectorySource) {
			t.Errorf("%s: the previous picture is labeled as current", name)
		}
		s.view = viewport{Axes: [2]int{0, 1}, Limits: limits}
		u.display.evaluation = control.EvaluateAuto
		u.waitForLabel(trajectorySource)
		if s.evaluator.trajectories != trajectories {
			t.Errorf("%s: returning to the slice solved it again", name)
		}
	}

	s.editStarts([][]float64{{-1.5, 1}}, 0)
	u.waitUntilIdle()
	if s.evaluator.trajectories != trajectories {
		t.Error("moving vertices to a start discarded the trajectories")
	}

	s.setSolverPaused(true)
	u.pressKey("J")
	if u.showsLabel(trajectorySource) || s.evaluator.trajectories != nil {
		t.Error("the previous picture is labeled as current after a restart")
	}
}

func TestDefaultSliceRestsUntilItFollowsTheRun(t *testing.T) {
	c := newCoarseConfig("dubins")
	c.Evaluation = control.EvaluateTrajectory
	u := newDriver(t, c)
	s := u.session
	u.waitUntil("the optimization to start", func() bool { return s.evaluator.task.isBusy() && u.plot != nil })
	if s.player.paused || !u.showsText("sharpening") || !slices.Equal(u.plot.Map.View.SliceState[2:], s.model.Starts[0][2:]) {
		t.Errorf("texts = %q, expected the progress of the slice through the first start, during playback", u.listTexts())
	}
	u.waitUntil("Γ of the trajectories", func() bool { return u.plot.Map.SwitchingCurves != nil })
	if !strings.HasPrefix(u.plot.Map.Source, trajectorySource) {
		t.Errorf("Γ is shown with %q, expected it only with trajectories", u.plot.Map.Source)
	}
	u.clickLabel("Follow run")
	if s.evaluator.task.isBusy() {
		t.Error("the optimization continues on a slice that follows the run")
	}
	u.waitUntil("the mesh's picture", func() bool { return u.showsLabel(meshSource) })
}

func TestNoiseIsEvaluatedOnMesh(t *testing.T) {
	c := newCoarseConfig("noisy-car")
	c.Evaluation = control.EvaluateTrajectory // as when the user switches from another problem
	u := newDriver(t, c)
	u.waitUntilIdle()
	if b := u.findShortcut("Shift+V"); !b.Disabled || b.Label != "Evaluate: mesh" || u.notification.text != "" {
		t.Errorf("button %q, disabled %t, notification %q; expected the mesh without an error", b.Label, b.Disabled, u.notification.text)
	}
}
