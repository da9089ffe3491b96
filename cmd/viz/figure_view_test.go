package main

import (
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/render"
)

func TestFigureProjectionIsStoredAndCanChange(t *testing.T) {
	t.Chdir(t.TempDir())
	f := drawAndReadFigure(t, "a.png", "double-integrator --uniform 8,8 --evaluate mesh --aspect equal --angles=120,45")
	if m := f.Panels[0].Map; !m.EqualScales || m.View.Camera != (render.Camera{Azimuth: 120, Elevation: 45}) {
		t.Errorf("equal scales %t, camera %v; expected those of the flags", m.EqualScales, m.View.Camera)
	}
	f = drawAndReadFigure(t, "b.png", "a.png --aspect free")
	if m := f.Panels[0].Map; m.EqualScales || m.View.Camera.Azimuth != 120 {
		t.Errorf("drawn again: equal scales %t, camera %v; expected free scales and the stored camera", m.EqualScales, m.View.Camera)
	}
	for arguments, expected := range map[string]string{
		"a.png --aspect square":                   "expected auto, equal or free",
		"a.png --angles 30":                       "expected an azimuth and a positive elevation",
		"a.png --angles 30,90":                    "elevation from 5 to 85",
		"a.png --angles NaN,30":                   "finite azimuth",
		"car-on-hill --aspect equal --xlim 0,0.1": "within a factor of 20",
		"car-on-hill --field difference":          "exactly two",
		"car-on-hill a.png --field difference":    "exactly two",
		"car-on-hill pendulum --field difference": "the same states",
	} {
		checkRejected(t, "figure -o c.png "+arguments, expected)
	}
}

func TestFigureSubtractsSecondSource(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, cells := range map[string]string{"a.hjb": "16,16", "b.hjb": "6,6"} {
		if status, _, messages := executeLine(t, "solve car-on-hill --uniform "+cells+" -o "+name); status != 0 {
			t.Fatal(messages)
		}
	}
	panels := drawAndReadFigure(t, "a.png", "a.hjb b.hjb --field value,difference --evaluate mesh").Panels
	if len(panels) != 3 || panels[2].Title != "a − b" {
		t.Fatalf("got %d panels, expected the two values and a − b", len(panels))
	}
	p := render.Pt(0.3, 1)
	expected := panels[0].Map.Field.Interpolate(p) - panels[1].Map.Field.Interpolate(p)
	if m := panels[2].Map; expected == 0 || !scalar.EqualWithinAbs(m.Field.Interpolate(p), expected, 1e-6) || m.Scale.Range.Mid() != 0 {
		t.Errorf("the difference is %g on the scale %v, expected %g on a scale centered on 0", m.Field.Interpolate(p), m.Scale.Range, expected)
	}
}
