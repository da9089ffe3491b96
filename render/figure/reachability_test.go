package figure

import (
	"bytes"
	"slices"
	"testing"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/sim/problem"
)

func TestReachabilityPanelsRedrawAndListTheirTables(t *testing.T) {
	m := must(problem.Load("../../control/methods/testdata/games/air3d.toml", nil)).Model
	s := must(methods.Solve(t.Context(), m, control.Options{Vertices: 1500}))
	f := &Figure{Page: Page{Width: FullWidth, DPI: 50}}
	var expectedFiles []string
	for k, kind := range []Kind{Isosurface, Map} {
		view := render.View{Axes: [2]int{0, 1}, SliceState: m.Starts[0], Field: []string{"value", "policy"}[k]}
		view.Overlays = render.BoundaryOverlay | render.OpponentSwitchingOverlay | render.RunsOverlay
		r := Request{Kind: kind, View: view, Starts: m.Starts}
		f.Panels = append(f.Panels, must(NewPanel(t.Context(), s, r)))
		expectedFiles = append(expectedFiles, r.ListTableFiles(k, 2, false)...)
	}
	file := encodeFigure(t, f, PNG)
	restored := must(Read(file))
	if !bytes.Equal(encodeFigure(t, restored, PNG), file) {
		t.Error("the figure differs when drawn from its recipe")
	}
	var files []string
	for _, table := range must(restored.ListTables()) {
		files = append(files, table.FileName)
	}
	slices.Sort(files)
	if !slices.Equal(files, expectedFiles) || !slices.Contains(files, "a-isosurface.csv") || !slices.Contains(files, "b-boundary.csv") {
		t.Errorf("the tables are %v, expected %v with the isosurface and the boundary", files, expectedFiles)
	}
}
