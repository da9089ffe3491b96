package window

import (
	"context"
	"errors"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/internal/document"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestPlaybackStartsAndLoopsWithoutInput(t *testing.T) {
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	p := &u.session.player
	u.waitUntil("the car to move", func() bool { return p.currentState()[0] != p.selectedTrack().start[0] })
	u.waitUntilIdle()
	u.waitUntil("the run to end", func() bool { return p.endHoldElapsed > 0 })
	u.waitUntil("the run to begin again", func() bool { return p.playbackTime == 0 })
	expected := must(u.session.solution.Simulate(t.Context(), p.selectedTrack().start, control.RunOptions{}))
	if got := p.selectedTrack().run; got.Return != expected.Return {
		t.Errorf("played return = %v, expected the last solution's %v", got.Return, expected.Return)
	}
	if !u.showsText("stopped: vertex budget") || strings.Contains(u.formatTitle(), "solving") {
		t.Errorf("title %q, texts %q; expected a stopped solver", u.formatTitle(), u.listTexts())
	}
}

func TestDragStartInPlot(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("car-on-hill"))
	u.waitUntilIdle()
	p := &u.session.player
	u.movePointer(u.plot.StateToScreen(p.tracks[1].start))
	if u.selectCursor() != widget.MoveCursor {
		t.Errorf("cursor over a start = %d, expected widget.MoveCursor", u.selectCursor())
	}
	u.pressAt(u.in.Pointer)
	u.movePointer(u.plot.StateToScreen([]float64{0.5, 2}))
	dragged := p.tracks[1]
	u.waitUntil("the predicted path", func() bool {
		return dragged.predicted != nil && slices.Equal(dragged.predicted.States[0], dragged.start)
	})
	if !(floats.Distance(dragged.start, []float64{0.5, 2}, 1) <= 1e-9) || p.selected != 1 || dragged.run != nil || p.playbackTime != 0 {
		t.Fatalf("during the drag: start %v, selected %d, playbackTime %v; expected [0.5 2], 1, 0 and no run", dragged.start, p.selected, p.playbackTime)
	}
	u.movePointer(render.Pt(1e4, -1e4))
	u.releaseButton()
	u.waitUntil("the run", func() bool { return dragged.run != nil })
	if got := dragged.run.States[0]; !slices.Equal(got, []float64{1, 4}) {
		t.Errorf("start after a drag outside the window = %v, expected [1 4]", got)
	}
	u.pressKey("0")
	if got := p.tracks[1].start; !slices.Equal(got, p.model.Starts[1]) {
		t.Errorf("start after a reset = %v, expected %v", got, p.model.Starts[1])
	}
}

func TestDragEverySceneHandle(t *testing.T) {
	skipIfShort(t)
	for _, name := range []string{"car-on-hill", "cart-pole", "spacecraft", "aircraft", "pendulum"} {
		u := newDriver(t, newCoarseConfig(name))
		u.waitUntilIdle()
		dragged := u.session.player.selectedTrack()
		for k := range u.stage.Handles(dragged.start) {
			before := dragged.start
			u.pressAt(u.stage.Handles(before)[k].At.Add(render.Pt(2, 1)))
			if !slices.Equal(dragged.start, before) {
				t.Errorf("%s: start after pressing handle %d = %v, expected %v", name, k, dragged.start, before)
			}
			u.movePointer(u.in.Pointer.Add(render.Pt(-70, -25)))
			u.releaseButton()
			u.waitUntil("the run", func() bool { return dragged.run != nil })
			if slices.Equal(dragged.run.States[0], before) {
				t.Errorf("%s: start after dragging handle %d = %v, expected a change", name, k, before)
			}
		}
	}
}

func TestResultsArriveDuringContinuousDrag(t *testing.T) {
	u := newDriver(t, newCoarseConfig("cart-pole"))
	u.clickLabel("Follow run")
	u.waitUntilIdle()
	handle := u.stage.Handles(u.session.player.selectedTrack().start)[0].At
	u.pressAt(handle)
	predictions := map[*sim.Run]bool{}
	rendered := map[*renderedSlice]bool{}
	step := 0.0
	u.waitUntil("previews and slices", func() bool {
		step++
		u.in.Pointer = handle.Add(render.Pt(60*math.Sin(step), 0))
		predictions[u.session.player.selectedTrack().predicted], rendered[u.session.renderer.current] = true, true
		return len(predictions) > 4 && len(rendered) > 4
	})
}

func TestSliceFollowsTheState(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("aircraft"))
	u.clickLabel("Follow run")
	u.waitUntilIdle()
	p := &u.session.player
	u.waitUntil("playback to advance", func() bool { return p.playbackTime > 0.5 })
	u.pressKey("Space")
	u.waitUntilIdle()
	if got, expected := u.plot.Map.View.SliceState[2:], p.currentState()[2:]; !slices.Equal(got, expected) {
		t.Errorf("slice coordinates = %v, expected the current state's %v", got, expected)
	}
	for range 20 {
		if u.tick() {
			t.Fatal("tick requested a redraw, expected none while paused and solved")
		}
	}
}

func TestFieldsAndOverlaysByKeyAndButton(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("car-on-hill"))
	u.waitUntilIdle()
	for _, activate := range []func(key string){u.pressKey, u.clickKey} {
		for key, field := range map[string]string{"V": "value", "P": "policy", "S": "sigma", "I": "influence", "C": "criterion"} {
			activate(key)
			u.waitUntilIdle()
			if u.plot.Map.View.Field != field {
				t.Errorf("key %s shows field %s, expected %s", key, u.plot.Map.View.Field, field)
			}
		}
		for key, isDrawn := range map[string]func() bool{
			"M": func() bool { return len(u.plot.Map.Cells) > 0 },
			"G": func() bool { return len(u.plot.Map.SwitchingCurves) > 0 },
			"R": func() bool {
				return slices.ContainsFunc(u.buildDrawing().Shapes, func(s render.Shape) bool { return s.Clip == u.plot.Area && s.Color == render.RunColor(0) })
			},
		} {
			before := isDrawn()
			activate(key)
			u.waitUntilIdle()
			if isDrawn() == before {
				t.Errorf("key %s did not toggle its overlay", key)
			}
		}
	}
}

func TestSwitchingProblemsStopsTheOldSolver(t *testing.T) {
	c := newBuiltinConfig("car-on-hill")
	stopped := make(chan struct{}, 9)
	c.Solve = func(ctx context.Context, _ *sim.Model, _ control.Options) (*control.Solution, error) {
		<-ctx.Done()
		stopped <- struct{}{}
		return nil, ctx.Err()
	}
	u := newDriver(t, c)
	u.pressKey("3")
	u.waitUntil("the spacecraft", func() bool { return u.session.problem.Name == "spacecraft" && len(stopped) == 1 })
	u.clickLabel("More")
	u.clickLabel("Double integrator")
	u.waitUntil("the double integrator", func() bool { return u.session.problem.Name == "double-integrator" && len(stopped) == 2 })
	if u.ui.IsModal() || u.stage != nil {
		t.Errorf("menu open = %v, stage = %v; expected neither", u.ui.IsModal(), u.stage)
	}
	u.close()
	if len(stopped) != 3 {
		t.Errorf("%d solvers stopped after close, expected 3", len(stopped))
	}
}

func TestStatusReportsNonConvergenceAndFailure(t *testing.T) {
	skipIfShort(t)
	c := newBuiltinConfig("car-on-hill")
	unconverged := *must(c.Solve(t.Context(), c.Problem.Model, c.Options))
	unconverged.Status.Converged = false
	unconverged.Diagnostics = nil
	c.Options.From = &unconverged
	c.AsSaved = true
	u := newDriver(t, c)
	u.pressKey("S")
	u.waitUntilAssessed()
	if !u.showsText("not converged") || u.showsText("  accurate") || u.display.field != "value" {
		t.Errorf("field %s, texts %q; expected value and \"not converged\"", u.display.field, u.listTexts())
	}

	c = newBuiltinConfig("car-on-hill")
	c.Solve = func(context.Context, *sim.Model, control.Options) (*control.Solution, error) {
		return nil, errors.New("the rate is NaN")
	}
	u = newDriver(t, c)
	u.waitUntil("the failure", func() bool { return u.showsText("The solver failed: the rate is NaN") })
}

func TestExportKeepsEarlierFiles(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("car-on-hill"))
	earlier := filepath.Join(u.config.OutputDirectory, "car-on-hill-value-1.png")
	if err := os.WriteFile(earlier, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	u.waitUntilIdle()
	u.pressKey("E")
	u.waitUntil("the exported path", func() bool { return u.showsText("car-on-hill-value-2.png") })
	u.pressKey("Shift+E")
	u.close() // closing immediately must not cancel the export
	for _, name := range []string{"car-on-hill-value-2.png", "car-on-hill-scene-1.png"} {
		file := must(os.Open(filepath.Join(u.config.OutputDirectory, name)))
		defer file.Close()
		if size, err := png.DecodeConfig(file); err != nil || size.Width != 2008 {
			t.Errorf("%s: width %d, error %v; expected 2008 pixels", name, size.Width, err)
		}
	}
	if string(must(os.ReadFile(earlier))) != "mine" {
		t.Error("an earlier file was overwritten")
	}
}

func TestOneToSixStatesWithoutAScene(t *testing.T) {
	skipIfShort(t)
	for dim := 1; dim <= sim.MaxStates; dim++ {
		text := "[[control]]\nname='u'\nvalues=[-1,1]\n[objective]\nsense='minimize'\ndiscount=1\nrunning='x1^2'\n[run]\nlimit=1\nperiod=0.05\n"
		for i := 1; i <= dim; i++ {
			text += fmt.Sprintf("[[state]]\nname='x%d'\nrange=[-1,1]\nedge='clamp'\nrate='u/%d'\n", i, i)
		}
		c := newBuiltinConfig("car-on-hill")
		c.Problem = must(problem.Parse("mine.toml", []byte(text), nil))
		u := newDriver(t, c)
		u.waitUntilIdle()
		u.pressAt(u.plot.Area.Min.Lerp(u.plot.Area.Max, 0.75))
		u.releaseButton()
		u.waitUntilIdle()
		start := u.session.player.selectedTrack().run.States[0]
		if !scalar.EqualWithinAbs(start[0], 0.5, 1e-9) || u.plot.Map.IsCurve() != (dim == 1) || !(findLabeled[*widget.Canvas](u, "Time plots").Box.Height() >= 400) || !u.showsText("x1") {
			t.Errorf("%d states: start %v, plot width %v; expected x1 = 0.5 and time plots", dim, start, u.plot.Area.Width())
		}
	}
}

func TestButtonsFitWithManyProblems(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("spacecraft"))
	for k := range 40 {
		u.addEntry(document.New(strings.Repeat("Long title ", k%9+1), blankSource), u.initialConfig.withProblem(nil))
	}
	u.showEntry(u.problems[problemTabCount+4])
	for _, size := range []render.Point{{X: minWidth, Y: minHeight}, {X: 3840, Y: 2160}} {
		u.in.size = size
		u.tick()
		u.checkWidgets()
		findWidget(u, func(b *widget.Button) bool { return b.Kind == widget.MenuTab }).Action()
		u.updateLayout()
		u.checkWidgets()
		u.pressKey("Esc")
	}
}

func TestTessellationCoversConcavePolygonOnce(t *testing.T) {
	polygon := []render.Point{{X: 0, Y: 0}, {X: 50, Y: 0}, {X: 50, Y: 40}, {X: 40, Y: 40}, {X: 40, Y: 10}, {X: 10, Y: 10}, {X: 10, Y: 40}, {X: 0, Y: 40}}
	for range 2 {
		var mesh tessellator
		mesh.fillPolygon(polygon, render.ForegroundColor)
		area := 0.0
		for indices := range slices.Chunk(mesh.indices, 3) {
			a := mesh.vertices[indices[0]]
			b := mesh.vertices[indices[1]]
			c := mesh.vertices[indices[2]]
			opacity := (float64(a.color.A) + float64(b.color.A) + float64(c.color.A)) / (3 * 255)
			area += opacity * math.Abs(b.position.Sub(a.position).Cross(c.position.Sub(a.position))) / 2
		}
		if !scalar.EqualWithinAbs(area, 1100, 0.7) { // the antialiasing fringe adds 1/3 at the corners
			t.Errorf("alpha-weighted area = %v, expected 1100", area)
		}
		slices.Reverse(polygon)
	}
}
