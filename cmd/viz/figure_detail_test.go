package main

import (
	"slices"
	"testing"

	"bellmesh/render"
	"bellmesh/sim"
)

func TestFigureFlagsOfTheExportDialog(t *testing.T) {
	t.Chdir(t.TempDir())
	const source = "car-on-hill --vertices 300 --evaluate mesh --controller greedy "
	f := drawAndReadFigure(t, "a.png", source+"--width=17cm --kind map,time --field influence --target -0.5,0 --zoom y=-1/2,0.5 --stencil -0.25,-1 "+
		"--state 0,0 --state -0.5,0 --colours 2,1 --policy u=4 --legend off --heading Both --title A --title B")
	m := f.Panels[0].Map
	if m.X.Range != (sim.Interval{Lo: -0.5, Hi: 0.5}) || f.Panels[1].Charts[0].X.Range.Lo != 0 {
		t.Errorf("x ranges = %v and %v, expected --zoom to limit the map alone", m.X.Range, f.Panels[1].Charts[0].X.Range)
	}
	if v := m.View; !slices.Equal(v.Target, []float64{-0.5, 0}) || !slices.Equal(v.SliceState, []float64{-0.25, -1}) || !v.Overlays.Has(render.StencilOverlay) {
		t.Errorf("view = %+v, expected the target and the stencil of the flags", v)
	}
	if f.Title != "Both" || f.Panels[1].Title != "B" || f.Panels[0].Provenance.Starts[0][0] != -0.5 {
		t.Errorf("titles %q and %q, stored starts %v; expected Both, B and the starts by color", f.Title, f.Panels[1].Title, f.Panels[0].Provenance.Starts)
	}
	if !drawAndReadFigure(t, "b.png", "a.png").NoLegend || drawAndReadFigure(t, "b.png", "a.png --legend on").NoLegend {
		t.Error("a redrawn figure lost --legend off, or ignored --legend on")
	}
	for flags, expected := range map[string]string{
		"--zoom w=0,1": "one of the axes y, v", "--zoom y": "NAME=LO,HI", "--zoom y=0,9": "not within", "--kind time --zoom y=0,1": "apply to the kinds",
		"--stencil 0": "expected 2", "--stencil 9,0": "outside its range", "--target 0": "--target",
		"--state 0,0 --colours 1,2": "one for each", "--state 0,0 --colours 7": "from 1 to 6",
	} {
		checkRejected(t, "figure "+source+flags+" -o c.png", expected)
	}
}
