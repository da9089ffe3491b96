package figure

import (
	"bytes"
	"encoding/binary"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/plot/vg"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

var columnPage = Page{Width: 8.5 * vg.Centimeter, DPI: 150}

func init() { samplingResolution = render.Resolution{Width: 420, Height: 315, NodeCount: 210} } // the tests use low resolutions

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newSyntheticSolution returns a solution of car-on-hill with the given value function.
func newSyntheticSolution(value func(y, v float64) float64) *control.Solution {
	return &control.Solution{Model: must(problem.Load("car-on-hill", nil)).Model, Value: func(x sim.Batch, out []float64) {
		for k := range out {
			out[k] = value(x[0][k], x[1][k])
		}
	}}
}

// newTestPanel returns a panel of the first two states of s, with runs from the problem's initial states.
func newTestPanel(t testing.TB, s *control.Solution, kind Kind, field string, overlays render.Overlays) Panel {
	view := render.View{Axes: [2]int{0, min(1, s.Model.Dim()-1)}, SliceState: s.Model.Starts[0], Field: field, Overlays: overlays}
	return must(NewPanel(t.Context(), s, Request{Kind: kind, View: view, Evaluation: control.EvaluateMesh, Starts: s.Model.Starts, RunOptions: control.RunOptions{Controller: control.Greedy}}))
}

func newValueFigure(t testing.TB, value func(y, v float64) float64) *Figure {
	p := newTestPanel(t, newSyntheticSolution(value), Map, "value", 0)
	p.Map.Source = "" // without a legend, the map fills the page
	return &Figure{Page: columnPage, Panels: []Panel{p}}
}

func drawStaticPage(t testing.TB, f *Figure) *pageDrawing {
	return must(f.computeLayout(t.Context())).drawPage(staticTime)
}

func encodeFigure(t testing.TB, f *Figure, format Format) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := f.Write(t.Context(), &file, format); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestPNGHasItsSizeAndResolution(t *testing.T) {
	file := encodeFigure(t, newValueFigure(t, math.Hypot), PNG)
	_, density, _ := bytes.Cut(file, []byte("pHYs"))
	if got := binary.BigEndian.Uint32(density); got != 5906 {
		t.Errorf("%d pixels per metre, expected 5906", got)
	}
	if got := must(png.Decode(bytes.NewReader(file))).Bounds().Dx(); got != 502 {
		t.Errorf("%d pixels wide, expected 502", got)
	}
}

func TestLabelsAreNotTruncatedOrOverlapping(t *testing.T) {
	if testing.Short() {
		t.Skip("solves four problems")
	}
	for _, b := range problem.Builtins()[:4] {
		m := must(problem.Load(b.Name, nil)).Model
		s := must(methods.Solve(t.Context(), m, control.Options{Vertices: 5000}))
		panels := map[string]Panel{}
		for _, kind := range listGeneralKinds()[1:] {
			panels[string(kind)] = newTestPanel(t, s, kind, "value", 0)
		}
		for _, field := range render.ListFields(s) {
			panels[field] = newTestPanel(t, s, Map, field, render.MeshOverlay|render.SwitchingOverlay|render.RunsOverlay)
		}
		for name, p := range panels {
			for _, width := range []vg.Length{ColumnWidth, FullWidth} {
				texts := checkLabels(t, b.Name+" "+name, &Figure{Page: Page{Width: width, DPI: 50}, Panels: []Panel{p}})
				if p.Map != nil && len(texts) < 6 {
					t.Errorf("%s %s has texts %q, expected at least 6", b.Name, name, texts)
				}
			}
		}
	}
}

// checkLabels returns the texts of f, and fails if one is truncated, leaves the page or overlaps another.
func checkLabels(t *testing.T, name string, f *Figure) (texts []string) {
	t.Helper()
	var boxes []render.Rect
	drawn := drawStaticPage(t, f)
	page := render.NewRect(0, 0, drawn.width(), drawn.height)
	for _, s := range drawn.Shapes {
		if s.Kind != render.Label {
			continue
		}
		at := s.Points[0]
		w := s.Font.MeasureWidth(s.Text)
		h := 0.7 * s.Font.Size
		box := render.NewRect(at.X, at.Y-h, w, h)
		if s.Font.Vertical {
			box = render.NewRect(at.X-h, at.Y-w, h, w)
		}
		if !page.Contains(box.Min) || !page.Contains(box.Max) || strings.HasSuffix(s.Text, "…") {
			t.Errorf("%s: %q is truncated or off the page", name, s.Text)
		}
		for k, other := range boxes {
			other = other.Inset(0.1)
			if box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y {
				t.Errorf("%s: %q overlaps %q", name, s.Text, texts[k])
			}
		}
		boxes = append(boxes, box)
		texts = append(texts, s.Text)
	}
	return texts
}

func TestLongLabelsWrap(t *testing.T) {
	s := solveCoarseCar(t)
	for _, kind := range []Kind{Surface, Time} {
		f := &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, s, kind, "value", 0)}}
		e := Edit{Titles: []string{strings.Repeat("A long title ", 9)}, Labels: [2]string{"distance along the road (m)", "speed along the road (m/s)"}}
		if kind == Time {
			e.Labels[1] = "a very long label for the position of the car on the road (m)"
		}
		if err := e.Apply(f); err != nil {
			t.Fatal(err)
		}
		if texts := strings.Join(checkLabels(t, string(kind), f), " "); !strings.Contains(texts, e.Labels[0]) || !strings.Contains(texts, e.Labels[1]) {
			t.Errorf("%s has texts %q, expected both axis labels", kind, texts)
		}
	}
}

func TestOneStateMapIsCurve(t *testing.T) {
	s := must(methods.Solve(t.Context(), must(problem.Load("plateau", nil)).Model, control.Options{Vertices: 100}))
	for _, field := range render.ListFields(s) {
		if field == "density" { // 40% of this problem's runs end, so it has none
			continue
		}
		f := &Figure{Page: columnPage, Panels: []Panel{newTestPanel(t, s, Map, field, render.MeshOverlay|render.SwitchingOverlay|render.RunsOverlay|render.FlowOverlay)}}
		restored := must(Read(encodeFigure(t, f, PNG)))
		if texts := checkLabels(t, field, restored); !slices.Contains(texts, f.Panels[0].Map.Scale.Label) {
			t.Errorf("%s has texts %q, expected the scale label", field, texts)
		}
		for name, rows := range readTables(t, restored) {
			if expected := map[string]int{"field.csv": 2, "mesh.csv": 2, "gamma.csv": 2, "flow.csv": 2, "runs.csv": 4}[name]; len(rows[0]) != expected {
				t.Errorf("%s of %s has columns %q, expected %d", name, field, rows[0], expected)
			}
		}
	}
}

func TestParseWidth(t *testing.T) {
	for _, text := range []string{"2.54cm", "25.4mm", "1in", "72 pt"} {
		if got := must(ParseWidth(text)); !scalar.EqualWithinAbs(float64(got), float64(vg.Inch), 1e-9) {
			t.Errorf("%s = %v pt, expected 72", text, got)
		}
	}
	for _, text := range []string{"8.5", "cm", "NaNcm", "-9cm", "Infcm", "4cm", "100cm"} {
		if width, err := ParseWidth(text); err == nil && (Page{Width: width, DPI: 300}).Validate() == nil {
			t.Errorf("%s is accepted, expected an error", text)
		}
	}
}
