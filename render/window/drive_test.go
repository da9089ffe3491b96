package window

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// newDriveDriver returns a driver in the drive mode, with the greedy controller, which is quick.
func newDriveDriver(t *testing.T, c Config) *driver {
	skipIfShort(t)
	c.Controller = control.Greedy
	u := newDriver(t, c)
	u.waitUntilIdle()
	u.waitUntil("the plant", func() bool { return !u.isDriveOutdated() })
	u.pressKey("Enter")
	return u
}

func (u *driver) getDrive() *drive { return u.session.player.drive }

// holdKey presses a key and keeps it down.
func (u *driver) holdKey(key string) {
	u.in.HeldKeys = append(u.in.HeldKeys, key)
	u.pressKey(key)
}

// driveUntil ticks until the attempt has reached a time or has ended.
func (u *driver) driveUntil(simulatedTime float64) {
	u.t.Helper()
	for u.getDrive().phase == driveRunning && u.getDrive().clock < simulatedTime {
		if !u.tick() {
			u.t.Fatal("a tick of a running attempt changed nothing")
		}
	}
}

// finishAttempt drives to the end in long ticks, releases the keys, and returns the run.
func (u *driver) finishAttempt() *sim.Run {
	u.t.Helper()
	u.in.Elapsed = time.Second / 5
	u.driveUntil(math.Inf(1))
	u.in.Elapsed = time.Second / 60
	u.in.HeldKeys = nil
	p := &u.session.player
	u.waitUntil("the optimal run", func() bool { return p.getOptimalRun(p.selectedTrack()) != nil })
	return u.getDrive().run
}

func (u *driver) getAppliedControls() []float64 {
	controls := u.getDrive().run.Controls
	return controls[len(controls)-1]
}

func TestDrivenRunEqualsSimulationOfItsControls(t *testing.T) {
	c := newCoarseConfig("noisy-car")
	c.Plant = map[string]float64{"thrust": 4.5}
	c.Options.Seed = 7
	u := newDriveDriver(t, c)
	p := &u.session.player
	u.clickLabel("New noise")
	u.holdKey("Left")
	u.driveUntil(0.5)
	u.holdKey("Right")
	run := u.finishAttempt()
	if run.Switches() != 1 || p.options.Path != 1 || p.options.Plant == nil {
		t.Fatalf("the run has %d switches on the path %d, expected 1 on the plant's path 1", run.Switches(), p.options.Path)
	}
	period := 0
	o := p.options
	o.Law = func(_, controls sim.Batch) error {
		controls.Set(0, run.Controls[period])
		period++
		return nil
	}
	expected := must(u.session.solution.Simulate(t.Context(), p.selectedTrack().start, o))
	expected.Predicted = 0
	if !reflect.DeepEqual(run, expected) {
		t.Errorf("the driven run has the return %g at time %g, expected %g at %g", run.Return, run.Duration(), expected.Return, expected.Duration())
	}

	u.pressKey("Enter")
	u.holdKey(autopilotKey)
	if assisted, ghost := u.finishAttempt(), p.selectedTrack().predicted; !reflect.DeepEqual(assisted.States, ghost.States) {
		t.Errorf("the autopilot's return is %g, expected the ghost's %g on the same sample path", assisted.Return, ghost.Return)
	}
	u.expectText("As good as the optimum")
	if best := p.records.findBestRun(u.getDrive().key, render.Controller); best.Return != run.Return {
		t.Errorf("the best return is %g, expected the unassisted %g", best.Return, run.Return)
	}
	u.pressKey("Esc")
	p.replay()
	if u.tick(); p.driven == nil {
		t.Error("a replay dropped the driven run, expected it to keep the sample path")
	}
}

func TestDriveWaitsPausesAndKeepsResult(t *testing.T) {
	u := newDriveDriver(t, newCoarseConfig("car-on-hill"))
	p := &u.session.player
	u.expectText("u has no neutral value")
	u.waitUntil("an idle tick", func() bool { return !u.tick() })
	if u.getDrive().phase != driveReady || p.playbackTime != 0 || p.rate >= 1 {
		t.Fatalf("phase %d at time %g and rate %g, expected to wait at 0 with a rate below 1", u.getDrive().phase, p.playbackTime, p.rate)
	}
	u.pressKey("Right")
	u.driveUntil(0.2)
	if controls := u.getAppliedControls(); controls[0] != 1 {
		t.Errorf("the released control is %v, expected it to stay 1", controls)
	}
	u.expectText("(estimate)")
	actors := p.listActors()
	if len(actors) != 2 || !actors[0].IsGhost || actors[0].Run == nil || actors[0].Time != actors[1].Time || !slices.Equal(p.currentState(), actors[1].CurrentState(p.model)) {
		t.Errorf("actors are %+v, expected the ghost and the followed attempt at one time", actors)
	}
	u.pressKey("Space")
	clock := u.getDrive().clock
	if u.tick(); u.getDrive().clock != clock {
		t.Error("the clock advanced during a pause")
	}
	u.pressKey("Space")
	run := u.finishAttempt()
	u.expectText("Worse than the optimum")

	u.pressKey("Esc")
	u.expectText("you, start 1")
	if p.rate != 1 || len(p.listActors()) != len(p.tracks)+1 {
		t.Errorf("rate %g and %d actors after driving, expected 1 and the tracks with the driven run", p.rate, len(p.listActors()))
	}
	u.exportRuns()
	u.waitUntil("the export", func() bool { return !u.exportTask.isBusy() })
	file := must(os.Open(must(filepath.Glob(filepath.Join(u.config.OutputDirectory, "*.csv")))[0]))
	defer file.Close()
	rows := slices.DeleteFunc(must(csv.NewReader(file).ReadAll()), func(row []string) bool { return row[0] != strconv.Itoa(len(p.tracks)+1) })
	if len(rows) != len(run.Times) {
		t.Errorf("the CSV has %d rows of the driven run, expected %d", len(rows), len(run.Times))
	}

	// The best score belongs to the parameters' values, and the driven run to one compiled problem.
	for _, thrust := range []float64{5, 4} {
		u.parameters.set(map[string]float64{"thrust": thrust})
		u.waitUntil("the new solution", func() bool { return !u.isDriveOutdated() })
		u.pressKey("Enter")
		if best := p.records.findBestRun(u.getDrive().key, render.Controller); p.driven != nil || (best != nil) != (thrust == 4) {
			t.Errorf("with thrust %g the driven run is %v and the best is %v", thrust, p.driven, best)
		}
		u.pressKey("Esc")
	}
}

func TestDriveAppliesOnlyAllowedControlsAndKeepsTaps(t *testing.T) {
	u := newDriveDriver(t, newCoarseConfig("spacecraft"))
	expectControls := func(expected ...float64) {
		t.Helper()
		u.driveUntil(u.getDrive().run.Duration() + 0.15)
		if !slices.Equal(u.getAppliedControls(), expected) {
			t.Errorf("controls with the keys %v are %v, expected %v", u.in.HeldKeys, u.getAppliedControls(), expected)
		}
	}
	u.holdKey("Right")
	expectControls(1, 0)
	u.holdKey("Down") // both at once are not admissible, so the later wins
	expectControls(0, -1)
	u.in.HeldKeys = nil
	expectControls(0, 0)

	u.in.Elapsed = time.Microsecond // far shorter than a period
	u.pressKey("Left")
	u.tick()
	u.in.Elapsed = time.Second / 60
	expectControls(0, 0)
	if !slices.ContainsFunc(u.getDrive().run.Controls, func(controls []float64) bool { return controls[0] == -1 }) {
		t.Error("the tap of Left was not applied")
	}

	starts := u.session.player.starts()
	u.pressAt(u.getBodyLocator(false)(u.getDrive().getState()).Add(render.Pt(10, -60)))
	expectControls(0, 1)
	u.releaseButton()
	expectControls(0, 0)
	if !equalStarts(starts, u.session.player.starts()) {
		t.Error("a press in the scene moved a start")
	}

	u.pressKey("Tab")
	if d := u.getDrive(); d.phase != driveReady || !slices.Equal(d.getState(), starts[1]) {
		t.Errorf("phase %d at %v after Tab, expected to wait at %v", d.phase, d.getState(), starts[1])
	}
	u.in.size = render.Pt(minWidth, minHeight)
	for range 2 {
		u.tick()
		u.checkWidgets()
		findLabeled[*widget.Canvas](u, "Gauge uy")
		u.pressKey("F5")
	}
	if u.clickLabel("Problem"); u.getDrive() != nil {
		t.Error("the drive mode is on behind the Problem panel")
	}
}

func TestGaugeDrivesContinuousControlIntoConstraint(t *testing.T) {
	u := newDriveDriver(t, newCoarseConfig("savings"))
	d := u.getDrive()
	c := d.mapping.controls[0]
	if math.Abs(c.getValue()-1.16) > 0.011 {
		t.Errorf("the initial consumption is %g, expected the 1.16 that keeps the wealth", c.getValue())
	}
	u.pressKey("Shift+H")
	if d.hint == nil || d.hint[0] <= c.getValue() {
		t.Errorf("the hint is %v, expected to consume more than %g", d.hint, c.getValue())
	}
	track := d.gaugeTracks[c]
	u.clickAt(render.Pt(track.Max.X, track.Center().Y))
	u.driveUntil(1)
	if highest := c.levels[len(c.levels)-1]; u.getAppliedControls()[0] != highest || d.loss <= 0 {
		t.Errorf("controls %v with the loss %g, expected %g and a positive loss", u.getAppliedControls(), d.loss, highest)
	}
	u.finishAttempt()
	u.expectText("You broke a constraint")
	u.expectText("wealth ≥ 0")
	u.expectText("none yet")
}
