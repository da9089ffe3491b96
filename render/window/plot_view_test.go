package window

import (
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

func TestEqualScalesToggle(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("thin-wall"))
	for _, expected := range []bool{true, false, true} {
		u.waitUntilIdle()
		area := u.plot.Area
		view := u.takeSnapshot().view
		if scalar.EqualWithinAbs(area.Width(), area.Height(), 1.01/u.pixelScale) != expected || view.HasEqualScales(u.session.model) != expected {
			t.Errorf("the plot is %v with the aspect %q, expected equal scales: %t", area, view.Aspect, expected)
		}
		u.pressKey("Shift+A")
	}
}

func TestTypedColorRangeIsHeld(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	u.waitUntilIdle()
	fitted := u.plot.Map.Scale.Range
	u.clickLabel("Colour bar")
	u.checkWidgets()
	u.submitText("2, 1")
	if u.rangeField == nil || u.rangeField.Err == nil || u.isRangeHeld() {
		t.Fatal("a decreasing range was accepted")
	}
	u.pressKey("Ctrl+A")
	u.submitText("−1/4, 0.5")
	held := sim.Interval{Lo: -0.25, Hi: 0.5}
	for _, key := range []string{"J", "X"} { // other rounds, and another slice
		u.pressKey(key)
		u.waitUntilIdle()
		if actual := u.plot.Map.Scale.Range; actual != held || !u.showsText("above 0.5, up to") || u.takeSnapshot().scale != held {
			t.Errorf("after %s: the scale is %v, expected %v in the plot and the export", key, actual, held)
		}
	}
	u.pressKey("S")
	u.waitUntilIdle()
	if u.plot.Map.Scale.Range == held {
		t.Error("the value's range applies to σ")
	}
	u.pressKey("V")
	u.waitUntilIdle()
	u.clickLabel("Plot")
	u.checkWidgets()
	u.clickLabel("Hold colours")
	u.waitUntilIdle()
	if actual := u.plot.Map.Scale.Range; actual != fitted {
		t.Errorf("the released scale is %v, expected %v", actual, fitted)
	}
}

func TestDragTurnsSurfaceWithoutSamplingAgain(t *testing.T) {
	u := newDriver(t, newCoarseConfig("car-on-hill"))
	s := u.session
	u.waitUntilIdle()
	s.player.paused = true
	slice := s.renderer.current
	waitForSurface := func() {
		u.waitUntil("the surface", func() bool { return !s.surface.task.isBusy() && s.surface.current != nil })
	}
	u.pressKey("Shift+S")
	waitForSurface()
	center := findLabeled[*widget.Canvas](u, surfaceLabel).Box.Center()
	u.pressAt(center)
	u.movePointer(center.Add(render.Pt(50, 0)))
	u.movePointer(center.Add(render.Pt(100, 25)))
	waitForSurface()
	expected := render.Camera{Azimuth: -76, Elevation: 40}
	if r := s.surface.requested; r.camera != expected || !r.draft {
		t.Errorf("while dragging: camera %v, draft %t; expected a draft from %v", r.camera, r.draft, expected)
	}
	u.releaseButton()
	waitForSurface()
	if s.surface.requested.draft || s.renderer.current != slice || !u.showsText("value V") {
		t.Error("expected a final surface of the same slice after the release")
	}
	if c := u.takeSnapshot(); c.kind != figure.Surface || c.view.Camera != expected {
		t.Errorf("the export is a %s from %v, expected a surface from %v", c.kind, c.view.Camera, expected)
	}
	u.pressKey("P")
	u.waitUntilIdle()
	if u.plot == nil || u.takeSnapshot().kind != figure.Map {
		t.Error("a discrete policy is not shown as a map")
	}
}

func TestStrokeKeepsWidthAtSharpCorner(t *testing.T) {
	const width = 8
	for _, angle := range []float64{0.5, 1.5, 2.5, 3.1} {
		var mesh tessellator
		corner := render.Pt(100, 0)
		mesh.strokePolyline([]render.Point{{}, corner, corner.Add(render.Polar(100, angle))}, width, render.White)
		for _, v := range mesh.vertices[:8] { // the two ends of the first segment, which lies along the x axis
			expected := width/2 + 0.5
			if v.color.A > 0 {
				expected--
			}
			if !scalar.EqualWithinAbs(max(v.position.Y, -v.position.Y), expected, 1e-9) {
				t.Errorf("turn of %g: a vertex is at %v, expected %g from the segment", angle, v.position, expected)
			}
		}
	}
}
