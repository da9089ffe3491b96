package window

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func TestZoomKeepsThePointUnderThePointer(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("car-on-hill"))
	u.waitUntilIdle()
	u.movePointer(u.plot.StateToScreen([]float64{0.5, 1}))
	u.waitUntil("σ", func() bool { return u.showsText("σ = ") })
	if !u.showsText("y = 0.500    v = 1.00    V = 0.7") || !u.showsText("cell ") {
		t.Errorf("readout = %q, expected the state, value and cell size", u.formatReadout())
	}
	u.in.Wheel = 5
	u.tick()
	u.waitUntilIdle()
	x := u.computeStateAt(u.pointer) // exact up to rounding
	width := u.plot.X.Range.Width()
	if !(floats.Distance(x, []float64{0.5, 1}, 1) <= 1e-12) || !scalar.EqualWithinAbs(width, 2*math.Pow(0.8, 5), 1e-9) {
		t.Errorf("state under the pointer %v, view width %v; expected [0.5 1], %v", x, width, 2*math.Pow(0.8, 5))
	}
	u.in.Panning = true
	u.tick()
	u.movePointer(u.pointer.Add(render.Pt(-5000, 0)))
	u.in.Panning = false
	u.waitUntilIdle()
	if u.plot.X.Range.Hi != 1 || !(u.plot.X.Range.Lo >= 0.3) {
		t.Errorf("x range after panning = %v, expected it to end at 1", u.plot.X.Range)
	}
	u.pressKey("H")
	u.pressKey("F")
	u.waitUntilIdle()
	if u.plot.X.Range.Width() != 2 || len(u.plot.Map.Flow) == 0 {
		t.Fatalf("x range %v, %d flow arrows; expected the whole domain with arrows", u.plot.X.Range, len(u.plot.Map.Flow))
	}
	for _, v := range u.plot.Map.Flow {
		if v.Rate.X != v.Position.Y { // dy/dt = v
			t.Fatalf("flow at %v = %v, expected dy/dt = v", v.Position, v.Rate)
		}
	}
}

func TestAxesAndSlidersChooseTheSlice(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("spacecraft"))
	u.waitUntilIdle()
	u.pressKey("Y")
	u.dragSlider("vy", 0.75)
	u.waitUntilIdle()
	if v := u.plot.Map.View; v.Axes != [2]int{0, 2} || v.SliceState[3] != 1 || !u.showsText("vy = 1.0") {
		t.Fatalf("view = %+v, expected axes [0 2] and vy = 1", v)
	}
	u.pressAt(u.plot.Area.Min.Add(render.Pt(30, 30)))
	u.releaseButton()
	if u.session.player.selectedTrack().start[3] != 1 {
		t.Errorf("start after a click = %v, expected vy = 1 as in the slice", u.session.player.selectedTrack().start)
	}
	u.pressKey("L")
	u.waitUntilIdle()
	if u.session.view.Pinned {
		t.Error("the slice is pinned, expected it to follow the run")
	}
}

func TestEditingStartsAndUndoing(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	p := &u.session.player
	u.pressKey("A")
	u.pressKey("T")
	u.typeText("9, 0")
	u.pressKey("Enter")
	if u.prompt == nil || !u.showsText("outside its range") {
		t.Fatal("a start outside the domain was accepted, expected an error")
	}
	for range 4 {
		u.pressKey("Backspace")
	}
	u.typeText("-0.25, 1.5")
	u.pressKey("Enter")
	u.pressKey("Tab")
	u.pressKey("D")
	u.waitUntilIdle()
	if expected := append(slices.Clone(p.initialStarts[1:]), []float64{-0.25, 1.5}); !equalStarts(p.starts(), expected) || p.tracks[2].run == nil {
		t.Fatalf("starts = %v, expected %v", p.starts(), expected)
	}
	for range 5 {
		u.pressKey("U")
	}
	if !equalStarts(p.starts(), p.initialStarts) {
		t.Errorf("starts after undo = %v, expected %v", p.starts(), p.initialStarts)
	}
	u.pressKey("K")
	u.waitUntil("the cloud", func() bool { return u.showsText(" exit at y = 1") && u.showsText(" exit at y = −1") })
}

func TestUserStartFocusesRefinement(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("double-integrator"))
	u.waitUntilIdle()
	far := []float64{-1.9, 1.8}
	before := u.session.solution
	countNearbyCells := func(s *control.Solution) (cells int) {
		s.Mesh.Walk([]float64{-2, 1.5}, []float64{-1, 2}, func(_, _ []float64, leaf bool) bool {
			if leaf {
				cells++
			}
			return true
		})
		return cells
	}
	u.pressAt(u.plot.StateToScreen(far))
	u.releaseButton()
	u.waitUntilIdle()
	if after := u.session.solution; countNearbyCells(after) < 3*countNearbyCells(before)/2 || after.Status.Vertices > 5700 {
		t.Errorf("cells near the start: %d before, %d after, with %d vertices; expected 50%% more within the budget", countNearbyCells(before), countNearbyCells(after), after.Status.Vertices)
	}
	u.pressKey("I")
	u.pressAt(u.plot.StateToScreen([]float64{1, 1}))
	u.releaseButton()
	u.waitUntilIdle()
	if f := u.plot.Map.Field; !(f.Interpolate(render.Pt(1, 1)) > 0) || f.Interpolate(render.Pt(-1, -1)) != 0 {
		t.Errorf("influence = %v at the target and %v opposite, expected positive and 0", f.Interpolate(render.Pt(1, 1)), f.Interpolate(render.Pt(-1, -1)))
	}
}

func TestSteppingAndScrubbing(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.waitUntilIdle()
	p := &u.session.player
	u.clickLabel("Time")
	u.scrubTo(0.5)
	if !p.paused || !scalar.EqualWithinAbs(p.playbackTime, p.selectedTrack().run.Duration()/2, 1e-9) {
		t.Fatalf("playbackTime = %v, expected a pause at half the run's duration", p.playbackTime)
	}
	u.scrubTo(0)
	for _, key := range []string{".", ".", ".", ","} {
		u.pressKey(key)
	}
	if p.playbackTime != 2*p.model.Period {
		t.Errorf("playbackTime = %v, expected %v", p.playbackTime, 2*p.model.Period)
	}
	u.pressKey("/")
	u.pressKey("Space")
	if got := (p.playbackTime - 2*p.model.Period) / u.in.Elapsed.Seconds(); !scalar.EqualWithinAbs(got, 2*p.speed, 1e-6) {
		t.Errorf("playback speed = %v, expected %v", got, 2*p.speed)
	}
}

func TestSolverControls(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("pendulum"))
	s := u.session
	u.pressKey("Q")
	u.pressKey("J")
	waitForRound := func(n int) {
		u.waitUntil("a round", func() bool { return !s.stale && s.solution != nil && s.solution.Status.Rounds == n })
	}
	waitForRound(1)
	u.pressKey("N")
	waitForRound(2)
	if !u.showsText("solver paused") {
		t.Errorf("texts = %q, expected \"solver paused\"", u.listTexts())
	}
	u.pressKey("Q")
	u.waitUntilIdle()
	u.pressKey("B")
	u.clickLabel("Solver")
	u.waitUntilAssessed()
	if s.solution.Status.Vertices < 9900 || !u.showsText("estimated error") {
		t.Fatalf("status with twice the budget = %+v, expected convergence with at least 9900 vertices", s.solution.Status)
	}
	u.waitUntil("the chart", func() bool { return len(s.history.results) == len(s.rounds) && u.showsText("realised") })
	u.dragSlider("Round", 0)
	u.waitUntilIdle()
	if s.renderer.current.solution.Status.Rounds != 1 || u.showsText("estimated error") {
		t.Errorf("displayed status = %+v, expected round 1", s.renderer.current.solution.Status)
	}
	u.pressKey("Z")
	u.waitUntilIdle()
	u.waitUntil("both captions", func() bool {
		return u.showsText("adaptive, auto\nreturn") && u.showsText("paper, auto\nreturn") && u.comparison.renderer.current != nil
	})
	if u.comparison.solution.Method != "adaptive" || s.solution.Method != "paper" || !equalStarts(u.comparison.player.starts(), s.player.starts()) {
		t.Errorf("comparing %s with %s, expected adaptive with paper from the same starts", u.comparison.solution.Method, s.solution.Method)
	}
}

func TestParameterChangeKeepsPlotVisible(t *testing.T) {
	u := newDriver(t, newCoarseConfig("spacecraft"))
	u.waitUntilIdle()
	waitForParameter := func(name string, expected float64) {
		u.waitUntil(name, func() bool {
			if u.plot == nil {
				t.Fatal("plot is nil, expected the previous slice during the solve")
			}
			got, _ := u.session.renderer.current.solution.Model.System.(*problem.Problem).Parameter(name)
			return math.Abs(got-expected) < 0.11*math.Abs(expected)
		})
	}
	u.clickLabel("Parameters")
	u.dragSlider("thrust", 1)
	waitForParameter("thrust", 0.16)
	planet := u.stage.ParameterHandles()[0]
	u.pressAt(planet.At)
	u.movePointer(planet.At.Add(render.Pt(0, 60)))
	u.releaseButton()
	waitForParameter("planet_y", planet.Move(u.pointer)["planet_y"])
	u.clickLabel("Restore")
	waitForParameter("thrust", 0.08)
}

func TestReloadErrorKeepsLastValidProblem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.toml")
	text := newBuiltinConfig("pendulum").Problem.Source
	saveFile := func(old, new string) { // replaces the file atomically, as editors do
		if err := os.WriteFile(path+"~", []byte(strings.ReplaceAll(text, old, new)), 0o666); err != nil || os.Rename(path+"~", path) != nil {
			t.Fatal(err)
		}
	}
	saveFile("Pendulum swing-up", "Mine")
	u := newDriver(t, newBuiltinConfig("car-on-hill"))
	u.in.droppedPath = path
	u.tick()
	u.waitUntil("the dropped file", func() bool { return u.session.problem.Title == "Mine" })
	saveFile("sin(theta)", "sin(thta)")
	u.waitUntil("the reload error", func() bool { return u.entry.compiled.err != nil })
	u.waitUntilIdle()
	if !u.showsText("Line 23: ") || !u.showsText("solution of the earlier text") || u.session.player.selectedTrack().run.Outcome != sim.Goal {
		t.Fatalf("the texts are %q, expected the error's line and the last valid problem running", u.listTexts())
	}
	saveFile("[-10, 10]", "[-8, 8]")
	u.waitUntil("the new domain", func() bool { return u.entry.compiled.err == nil && u.plot.Y.Range.Hi == 8 })
	saveFile("omega", "spin")
	u.waitUntil("the new states", func() bool { return u.session.model.States[1].Name == "spin" })
}

func TestSavedSolutionRestoresStartsAndView(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("cart-pole"))
	u.pressKey("A")
	u.pressKey("X")
	u.dragSlider("θ", 0.25)
	u.waitUntilIdle()
	u.pressKey("P")
	for key, name := range map[string]string{"W": "solution-1.hjb", "Shift+C": "runs-1.csv"} {
		u.pressKey(key)
		u.waitUntil(name, func() bool { return u.showsText(name) })
	}
	if trace := string(must(os.ReadFile(filepath.Join(u.config.OutputDirectory, "cart-pole-runs-1.csv")))); !strings.HasPrefix(trace, "run,time,y,theta,v,omega,u\n") || !strings.Contains(trace, "\n2,0,") {
		t.Errorf("the CSV begins with %.60q, expected the trace header and a run 2", trace)
	}
	saved := must(archive.Open(filepath.Join(u.config.OutputDirectory, "cart-pole-solution-1.hjb")))
	c := Config{Problem: saved.Model.System.(*problem.Problem), Options: control.Options{From: saved}, AsSaved: true}
	reopened := newDriver(t, c)
	reopened.waitUntilIdle()
	if reopened.session.view != u.session.view || reopened.plot.Map.View.Field != "policy" || !equalStarts(reopened.session.player.starts(), u.session.player.starts()) {
		t.Errorf("reopened view %+v, starts %v; expected %+v, %v", reopened.session.view, reopened.session.player.starts(), u.session.view, u.session.player.starts())
	}
	saved.View = []byte(`{"starts":[[0,0,0,0]],"viewport":{"axes":[0,9]}}`)
	reopened = newDriver(t, c)
	if !reopened.showsText("saved view is not valid") {
		t.Errorf("texts = %q, expected an invalid view error", reopened.listTexts())
	}
}

func TestShortcutsAreUniqueAndDocumented(t *testing.T) {
	u := newDriver(t, newBuiltinConfig("spacecraft"))
	shortcuts := u.ui.Shortcuts()
	u.pressKey("?")
	help := " " + strings.Join(u.listTexts()[slices.Index(u.listTexts(), "Gestures and keys"):], " ") + " "
	seen := map[string]bool{"": true}
	for _, b := range shortcuts {
		if b.Key != "" && (seen[b.Key] || b.Kind != widget.Tab && b.Key != "?" && b.Key != "Ctrl+0" && !strings.Contains(help, " "+b.Key+" ")) {
			t.Errorf("key %s of %q is a duplicate or is missing from the help", b.Key, b.Label)
		}
		seen[b.Key] = true
	}
}

func TestRapidSwitchingLeaksNoGoroutines(t *testing.T) {
	before := runtime.NumGoroutine()
	u := newDriver(t, newBuiltinConfig("car-on-hill"))
	for k := range 24 {
		u.pressKey("Z")
		u.pressKey("K")
		u.pressKey(string(rune('1' + k%4)))
		u.waitUntil("the problem", func() bool { return !u.loadTask.isBusy() })
	}
	u.close()
	u.waitUntil("the goroutines to end", func() bool { return runtime.NumGoroutine() <= before })
}

func TestPendulumIsStabilizedAfterGoal(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newBuiltinConfig("pendulum"))
	u.waitUntilIdle()
	selected := u.session.player.selectedTrack()
	// The final angle is about 6e-6; it scales with the state at which the search enters the goal.
	if last := selected.run.States[selected.run.PeriodCount()]; !(selected.run.Duration() >= 1.9*selected.predicted.Duration()) || !(math.Abs(last[0]) <= 1e-4) {
		t.Errorf("duration %v s, played for %v s to state %v; expected twice the duration, ending upright", selected.predicted.Duration(), selected.run.Duration(), last)
	}
	u.session.player.playbackTime = selected.run.Duration()
	u.pressKey("!")
	u.waitUntilIdle()
	if run := u.session.player.selectedTrack().predicted; !scalar.EqualWithinAbs(run.States[0][1], 1.2, 0.05) || run.Outcome != sim.Goal {
		t.Errorf("disturbed start %v, outcome %v; expected omega = 1.2 and the goal", run.States[0], run.Outcome)
	}
}
