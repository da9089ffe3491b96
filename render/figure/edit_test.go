package figure

import (
	"math"
	"strings"
	"testing"

	"bellmesh/render"
	"bellmesh/sim"
)

func TestParseLimits(t *testing.T) {
	for text, expected := range map[string]sim.Interval{
		"": {}, " ": {}, "-1,2.5": {Lo: -1, Hi: 2.5}, " 0 , 1e3": {Hi: 1000}, "-pi/2:pi": {Lo: -math.Pi / 2, Hi: math.Pi},
	} {
		if got, err := ParseLimits(text); err != nil || got != expected {
			t.Errorf("%q gave %v, %v, expected %v", text, got, err, expected)
		}
	}
	for _, text := range []string{"1", "1,", "1,2,3", "2,1", "1,1", "a,b", "0,1/0", "0,0/0", "-1e308,1e308", "1,1.0000000000000002"} {
		if got, err := ParseLimits(text); err == nil {
			t.Errorf("%q gave %v, expected an error", text, got)
		}
	}
}

func TestEditCropsAndRescalesCopy(t *testing.T) {
	original := newValueFigure(t, topLeftIndicator)
	f := *original
	e := Edit{Limits: [2]sim.Interval{{Lo: -1, Hi: -0.2}, {Lo: -1, Hi: 4}}, Scale: sim.Interval{Lo: -1, Hi: 3}}
	if err := e.Apply(&f); err != nil {
		t.Fatal(err)
	}
	if img := drawStaticPage(t, &f).rasterize(); !hasColorAt(img, 0.65, 0.55, render.Viridis.At(0.5)) || !hasColorAt(img, 0.65, 0.8, render.Viridis.At(0.25)) {
		t.Error("expected the top left quadrant to fill the top four fifths, in the middle color")
	}
	if m := original.Panels[0].Map; m.X.Range.Hi != 1 || m.Scale.Range.Hi != 1 {
		t.Errorf("the original figure has x range %v and color range %v, expected no change", m.X.Range, m.Scale.Range)
	}
}

func TestCroppingOmitsFlowOutsideLimits(t *testing.T) {
	countShapes := func(top float64) int {
		f := &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, solveCoarseCar(t), Map, render.NoField, render.FlowOverlay)}}
		if err := (&Edit{Limits: [2]sim.Interval{1: {Lo: top - 4, Hi: top}}}).Apply(f); err != nil {
			t.Fatal(err)
		}
		return len(drawStaticPage(t, f).Shapes)
	}
	total := len(drawStaticPage(t, &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, solveCoarseCar(t), Map, render.NoField, render.FlowOverlay)}}).Shapes)
	if upper, lower := countShapes(4), countShapes(0); max(upper, lower) > total*2/3 {
		t.Errorf("the halves have %d and %d shapes, expected at most two thirds of %d", upper, lower, total)
	}
}

func TestApplyRejectsInvalidEdits(t *testing.T) {
	s := solveCoarseCar(t)
	for _, c := range []struct {
		kind            Kind
		field, expected string
		edit            Edit
	}{
		{Map, "value", "not within", Edit{Limits: [2]sim.Interval{{Hi: 2}}}},
		{Map, "policy", "continuous field", Edit{Scale: sim.Interval{Hi: 1}}},
		{Map, "influence", "must be positive", Edit{Scale: sim.Interval{Lo: -1, Hi: 1}}},
		{Convergence, "", "must be positive", Edit{Limits: [2]sim.Interval{{Hi: 100}}}},
		{Map, "value", "one title", Edit{Titles: []string{"a", "b"}}},
		{Map, "value", "font has", Edit{ScaleLabel: "値"}},
	} {
		f := &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, s, c.kind, c.field, 0)}}
		if err := c.edit.Apply(f); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v gave %v, expected %q", c.edit, err, c.expected)
		}
	}
}
