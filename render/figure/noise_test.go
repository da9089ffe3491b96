package figure

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim/problem"
)

func solveProblem(t *testing.T, name, method string) *control.Solution {
	return must(methods.Solve(t.Context(), must(problem.Load(name, nil)).Model, newSmallBudgetOptions(method)))
}

func newSmallBudgetOptions(method string) control.Options {
	if traits := methods.LookupTraits(method); traits.UsesTraining {
		return traits.FilterOptions(control.Options{Method: method, Vertices: 40, Samples: 3000})
	}
	return control.Options{Method: method, Vertices: 900}
}

func newTestRequest(s *control.Solution, kind Kind, field string, overlays render.Overlays) Request {
	return Request{Kind: kind, Starts: s.Model.Starts[:1], View: render.View{Axes: [2]int{0, 1}, SliceState: s.Model.Starts[0], Field: field, Overlays: overlays}}
}

// renderAfterRoundTrip returns the SVG of p as restored from a PNG, and fails if it differs from that of p.
func renderAfterRoundTrip(t *testing.T, p Panel) string {
	t.Helper()
	f := &Figure{Page: Page{Width: FullWidth, DPI: 60}, Panels: []Panel{p}}
	read := must(Read(encodeFigure(t, f, PNG)))
	svg := encodeFigure(t, read, SVG)
	if !bytes.Equal(svg, encodeFigure(t, f, SVG)) {
		t.Errorf("the kind %s is drawn differently from its recipe", p.Kind)
	}
	for _, table := range must(read.ListTables()) {
		if err := table.Write(io.Discard); err != nil {
			t.Errorf("%s: %v", table.FileName, err)
		}
	}
	return string(svg)
}

func TestEveryKindWithRunsDrawsSamplePaths(t *testing.T) {
	s := solveProblem(t, "noisy-car", "")
	runs := must(render.SimulateSamplePaths(t.Context(), s, s.Model.Starts[0], 6, control.RunOptions{Seed: 3}))
	for _, kind := range []Kind{Map, Contour, Mesh, Scene, Time} {
		r := newTestRequest(s, kind, "value", render.RunsOverlay)
		r.PathCount = 6
		r.RunOptions.Seed = 3
		p := must(NewPanel(t.Context(), s, r))
		if paths := p.listAllPaths(); len(paths) != 6 || paths[5].Return != runs[5].Return {
			t.Fatalf("kind %s has %d paths, expected the 6 paths of seed 3", kind, len(paths))
		}
		if text := renderAfterRoundTrip(t, p); !strings.Contains(text, render.EstimateReturn(runs).String()) || !strings.Contains(text, "6 sample paths") {
			t.Errorf("the legend of the kind %s lacks the mean or the number of paths", kind)
		}
	}
	r := newTestRequest(s, Convergence, "value", 0)
	r.PathCount = 6
	r.RunOptions.Seed = 3
	if got := must(r.MeasureRound(t.Context(), s)); got.Realized != render.EstimateReturn(runs).Mean {
		t.Errorf("the round is %+v, expected the mean of the paths", got)
	}
}

func TestComparedPoliciesUseCommonRandomNumbers(t *testing.T) {
	s := solveProblem(t, "noisy-car", "")
	r := newTestRequest(s, Time, "value", 0)
	r.Starts = [][]float64{{-0.5, 0}, {0, 1}}
	r.PathCount = 3
	r.RunOptions.Law = s.Policy
	p := must(NewPanel(t.Context(), s, r))
	if len(p.Runs) != 4 || !reflect.DeepEqual(p.Runs[2].Ensemble, p.Runs[3].Ensemble) || reflect.DeepEqual(p.Runs[2].Ensemble[0], p.Runs[2].Ensemble[1]) {
		t.Error("expected the same policy to reproduce the controller's paths, and those to be distinct")
	}
	r.PathCount = maxRunCount/4 + 1
	if r.Validate(s.Model) == nil {
		t.Error("expected an error for too many sample paths")
	}
}

func TestStencilMatchesFigure9(t *testing.T) {
	for name, branches := range map[string]int{"noisy-car": 4, "car-on-hill": 1} {
		s := solveProblem(t, name, "")
		r := newTestRequest(s, Map, render.NoField, render.StencilOverlay)
		r.View.SliceState = []float64{-0.3, 1.1}
		p := must(NewPanel(t.Context(), s, r))
		stencil := p.Map.Stencil
		var mean render.Point
		for k, vertex := range stencil.Vertices {
			mean = mean.Add(vertex.Mul(stencil.Weights[k]))
		}
		if len(stencil.Branches) != branches || !scalar.EqualWithinAbs(floats.Sum(stencil.Weights), 1, 1e-9) || !(mean.Sub(stencil.Mean).Len() <= 1e-6) || len(stencil.Cells) == 0 {
			t.Errorf("%s: the stencil is %+v, and the mean of its vertices %v", name, stencil, mean)
		}
		if shown := p.Map.X.Range; !(shown.Lo >= stencil.Bounds.Min.X && shown.Hi <= stencil.Bounds.Max.X) {
			t.Errorf("%s: without a field the view is %v, expected the stencil's frame", name, shown)
		}
		if text := renderAfterRoundTrip(t, p); !strings.Contains(text, "drifts") || strings.Contains(text, "diffuses") != (branches > 1) {
			t.Errorf("%s: the legend does not match the stencil", name)
		}
		stencil.Branches[0].VertexIndices[0] = 99
		if p.validate() == nil {
			t.Errorf("%s: expected an error for an out-of-range vertex index", name)
		}
	}
}

func TestEveryMethodDrawsEveryKind(t *testing.T) {
	if testing.Short() {
		t.Skip("too long for -short")
	}
	for _, method := range methods.Names() {
		s := solveProblem(t, "noisy-car", method)
		for _, kind := range listGeneralKinds() {
			r := newTestRequest(s, kind, "value", render.MeshOverlay|render.RunsOverlay)
			r.PathCount = 2
			p, err := NewPanel(t.Context(), s, r)
			if kind == Mesh && s.Mesh == nil && s.Cloud == nil {
				if err == nil || !strings.Contains(err.Error(), method+" has no mesh") {
					t.Errorf("%s: got %v, expected an error for the missing mesh", method, err)
				}
			} else if err != nil {
				t.Fatalf("%s, %s: %v", method, kind, err)
			}
			if kind == Mesh && s.Cloud != nil && (len(p.Map.CloudPoints) < 800 || renderAfterRoundTrip(t, p) == "") {
				t.Errorf("%s: %d of its %d points are drawn", method, len(p.Map.CloudPoints), s.Cloud.VertexCount())
			}
		}
		if !slices.Contains(s.FieldNames(), "criterion") {
			if _, err := NewPanel(t.Context(), s, newTestRequest(s, Map, "criterion", 0)); err == nil || !strings.Contains(err.Error(), method+` has no field "criterion"`) {
				t.Errorf("%s: got %v, expected an error for the missing field", method, err)
			}
		}
		if _, err := NewPanel(t.Context(), s, newTestRequest(s, Map, "value", render.StencilOverlay)); (err == nil) != (s.Stencil != nil) {
			t.Errorf("%s: got %v, expected an error only if the method has no stencil", method, err)
		}
	}
}

func TestCloudSliceSelectsNearbyPoints(t *testing.T) {
	s := solveProblem(t, "cart-pole", "point-cloud")
	countPoints := func(kind Kind) int {
		return len(must(NewPanel(t.Context(), s, newTestRequest(s, kind, render.NoField, render.MeshOverlay))).Map.CloudPoints)
	}
	if near, all := countPoints(Map), countPoints(Mesh); near == 0 || near > all/4 {
		t.Errorf("%d of %d points are near the slice, expected 1 to a quarter of them", near, all)
	}
}

func TestLegendNoteListsItsPanels(t *testing.T) {
	converged := preparedPanel{}
	unconverged := preparedPanel{entries: []render.LegendEntry{{Text: "not converged"}}}
	for expected, panels := range map[string][]preparedPanel{"(a, c) not converged": {unconverged, converged, unconverged}, "not converged": {unconverged, unconverged}} {
		if got := mergeLegends(panels); len(got) != 1 || got[0].Text != expected {
			t.Errorf("got %v, expected %q", got, expected)
		}
	}
}
