package figure

import (
	"io"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim/problem"
)

var fullWidthPage = Page{Width: 17 * vg.Centimeter, DPI: 100}

func solveCoarseCar(t testing.TB) *control.Solution {
	return must(methods.Solve(t.Context(), must(problem.Load("car-on-hill", nil)).Model, control.Options{Uniform: []int{4}}))
}

func TestPanelGridAndSharedLegend(t *testing.T) {
	s := solveCoarseCar(t)
	value := newTestPanel(t, s, Map, "value", 0)
	value.Markers = [][]float64{{0, 0}}
	value.MarkerLabel = "origin"
	value.DashedLabel = "other"
	axis := render.NewLogAxis("n", []float64{1, 100})
	chart := Panel{Title: "A chart", Charts: []render.Chart{{X: axis, Y: axis, Series: []render.Series{{Name: "line"}}}}}
	f := &Figure{Page: fullWidthPage, Panels: []Panel{newTestPanel(t, s, Surface, "value", 0), value, chart, chart}}

	texts := checkLabels(t, "panels", f)
	for _, once := range []string{"line", "origin", "other"} {
		if k := slices.Index(texts, once); k < 0 || slices.Contains(texts[k+1:], once) {
			t.Errorf("expected %q once in %q", once, texts)
		}
	}
	at := map[string]render.Point{}
	for _, s := range drawStaticPage(t, f).Shapes {
		at[s.Text] = s.Points[0]
	}
	a, b := at["(a)"], at["(b)"]
	c, d := at["(c)"], at["(d)"]
	if a.Y != b.Y || a.X != c.X || b.X <= a.X || c.Y <= a.Y || d != render.Pt(b.X, c.Y) {
		t.Errorf("the letters are at %v, %v, %v and %v, expected a 2 × 2 grid", a, b, c, d)
	}
}

func TestLegendMergesIdenticalRuns(t *testing.T) {
	newPanel := func(run string) preparedPanel {
		return preparedPanel{specificEntries: []render.LegendEntry{render.NewRunEntry(run, render.ForegroundColor)}}
	}
	var got []string
	for _, e := range mergeLegends([]preparedPanel{newPanel("goal"), newPanel("goal"), newPanel("exit"), newPanel("exit"), {}}) {
		got = append(got, e.Text)
	}
	if expected := []string{"(a, b) goal", "(c, d) exit"}; !slices.Equal(got, expected) {
		t.Errorf("the legend is %q, expected %q", got, expected)
	}
}

func TestMeshPanelHasNoLetterColorBarOrField(t *testing.T) {
	f := &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, solveCoarseCar(t), Mesh, "value", 0)}}
	if slices.Contains(checkLabels(t, "mesh", f), "(a)") {
		t.Error("expected no letter on a single panel")
	}
	images := slices.DeleteFunc(drawStaticPage(t, f).Shapes, func(s render.Shape) bool { return s.Kind != render.Bitmap })
	if len(images) != 1 {
		t.Fatalf("got %d images, expected only the mesh", len(images))
	}
	img := images[0].Image
	lines := 0
	for x := range img.Rect.Dx() {
		if img.RGBAAt(x, img.Rect.Dy()/2).R < 255 {
			lines++
		}
	}
	if lines != 3 {
		t.Errorf("a row of three cells has %d dark pixels, expected one for each left side", lines)
	}
}

func TestWriteRejectsInvalidFigures(t *testing.T) {
	p := newTestPanel(t, solveCoarseCar(t), Map, "policy", 0)
	for expected, f := range map[string]Figure{
		"1 to 26 panels":          {Page: fullWidthPage},
		"4 columns require":       {Page: fullWidthPage, Columns: 4, Panels: []Panel{p, p, p, p}},
		"has no map or charts":    {Page: fullWidthPage, Panels: []Panel{{}}},
		"at most 100 million pix": {Page: Page{Width: FullWidth, DPI: 1100}, Columns: 1, Panels: []Panel{p, p, p}},
	} {
		if err := f.Write(t.Context(), io.Discard, PNG); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
