package window

import (
	"maps"
	"math"
	"testing"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

var panelLabels = []string{"Runs", "Time", "Solver", "Parameters"}

func (u *driver) listTabBounds() map[string]render.Rect {
	bounds := map[string]render.Rect{}
	for _, w := range u.ui.Widgets() {
		if b, ok := w.(*widget.Button); ok && b.Kind == widget.Tab {
			bounds[b.Label] = b.Box
		}
	}
	return bounds
}

func TestEveryPanelFitsAndLeavesTheTabsInPlace(t *testing.T) {
	skipIfShort(t)
	for _, name := range []string{"spacecraft", "noisy-car"} {
		u := newDriver(t, newCoarseConfig(name))
		for range maxStarts {
			u.pressKey("A")
		}
		for _, size := range []render.Point{{X: minWidth, Y: minHeight}, {X: compactWidth, Y: compactHeight}, {X: 1280, Y: 650}, {X: 1576, Y: 886}} {
			u.in.size = size
			u.tick()
			tabs := u.listTabBounds()
			for _, label := range panelLabels {
				u.clickAt(tabs[label].Center())
				u.checkWidgets()
				if height := u.layout.hint.Min.Y - u.layout.sceneCard.Min.Y; height < 270 || !maps.Equal(u.listTabBounds(), tabs) {
					t.Errorf("%s at %v, %s: the scene and its toolbar are %v high, expected at least 270 and the same tabs", name, size, label, height)
				}
			}
		}
	}
}

func TestScaleFollowsTheWindowAndTheUser(t *testing.T) {
	for _, c := range []struct {
		magnification
		width, height, deviceScale, expected float64
	}{
		{magnification{}, 1280, 800, 1, 1},
		{magnification{}, 2560, 1440, 1, 1.625},
		{magnification{}, 2560, 1600, 2, 2},
		{magnification{}, 1536, 768, 1.5, 1.2}, // too small for its scale
		{magnification{stepCount: 2}, 1280, 800, 1, 1.21},
		{magnification{stepCount: 9}, 1280, 800, 1, 1.25},
		{magnification{isPresenting: true}, 1760, 1080, 1, 2},
	} {
		if got := c.computeScale(render.Pt(c.width, c.height), c.deviceScale); !(math.Abs(got-c.expected) < 1e-12) {
			t.Errorf("%+v: the scale is %v", c, got)
		}
	}
}

func TestPresentationHasNoPanelsAndKeepsTheShortcuts(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.pressKey("F5")
	u.in.size = presentationSize
	u.pressKey("P")
	u.waitUntilIdle()
	if u.plot.Map.View.Field != "policy" || u.showsText("Solver") || !u.showsText("Car on the hill") || u.stage == nil || u.plot.Area.Height() < 280 {
		t.Errorf("the field is %s and the texts are %q, expected the policy with the title and no tabs", u.plot.Map.View.Field, u.listTexts())
	}
	if u.pressKey("Esc"); !u.showsText("Solver") {
		t.Error("Esc did not return to the panels")
	}
}

func TestTimePlotsFitTheTransientAndZoom(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.waitUntilIdle()
	u.clickLabel("Time")
	run, whole := u.getPlottedRun()
	area := computeCurveArea(findLabeled[*widget.Canvas](u, "Time plots").Box)
	u.in.Wheel = 3
	u.movePointer(render.Pt(area.Min.X+area.Width()/4, area.Center().Y))
	if _, shown := u.getPlottedRun(); whole.Hi != run.Duration() || math.Abs(shown.Width()/whole.Hi-0.512) > 1e-9 || math.Abs(shown.Lo+shown.Width()/4-whole.Hi/4) > 1e-9 {
		t.Errorf("%v zooms to %v, expected 0.512 of the run about its first quarter", whole, shown)
	}
	u.clickAt(area.Center())
	u.pressAt(area.Center())
	if _, shown := u.getPlottedRun(); shown != whole {
		t.Errorf("a double click shows %v, expected %v", shown, whole)
	}

	// e^(−t) is within a hundredth of its limit from t = ln 100.
	decay := &sim.Run{Outcome: sim.Timeout}
	for k := range 5001 {
		decay.Times = append(decay.Times, float64(k)/100)
		decay.States = append(decay.States, []float64{math.Exp(-float64(k) / 100), 1})
	}
	if shown := new(timeWindow).getInterval(u.session.model, decay, 50); !(math.Abs(shown.Hi-1.5*math.Log(100)) < 0.02) {
		t.Errorf("a decay is shown over %v, expected 1.5 ln 100", shown)
	}
}
