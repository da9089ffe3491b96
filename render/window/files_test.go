package window

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/control/methods"
	"bellmesh/render/figure"
)

func (u *driver) dropFile(name string, content []byte) {
	u.t.Helper()
	old := u.session
	path := filepath.Join(u.config.OutputDirectory, name)
	if err := os.WriteFile(path, content, 0o666); err != nil {
		u.t.Fatal(err)
	}
	u.in.droppedPath = path
	u.waitUntil(name, func() bool { return u.session != old })
}

func TestDroppedSolutionRestartsWithSavedOptions(t *testing.T) {
	skipIfShort(t)
	c := newCoarseConfig("car-on-hill")
	saved := must(methods.Solve(t.Context(), c.Problem.Model, control.Options{Method: "fitted-value", Vertices: 40, Samples: 4000}))
	var file bytes.Buffer
	if err := archive.Write(&file, saved); err != nil {
		t.Fatal(err)
	}
	c.Options.Vertices = 100
	c.Options.Workers = 1
	c.Options.Memory = 1 << 30
	c.Options.Method = "fitted-value"
	c.Options.Norm = methods.LookupTraits("fitted-value").Norms[1]
	u := newDriver(t, c)
	u.dropFile("saved.hjb", file.Bytes())
	u.waitUntilIdle()

	panel := u.buildPanel(figure.Time)
	if o := panel.Provenance; o.Vertices != saved.Status.Vertices || o.Samples != saved.Status.Samples {
		t.Errorf("the recipe has %d coefficients and %d samples, expected %s", o.Vertices, o.Samples, saved.FormatSize())
	}

	u.pressKey("J")
	u.waitUntilIdle()
	if u.session.solveErr != nil || u.session.solution.Status.Samples == 0 || u.session.solution.Form != saved.Form {
		t.Errorf("after a restart: form %v, size %s, error %v; expected %v with samples", u.session.solution.Form, u.session.solution.FormatSize(), u.session.solveErr, saved.Form)
	}

	file.Reset()
	f := figure.Figure{Page: figure.Page{Width: figure.ColumnWidth, DPI: figure.MinDPI}, Panels: []figure.Panel{panel}}
	if err := f.Write(t.Context(), &file, figure.PNG); err != nil {
		t.Fatal(err)
	}
	u.dropFile("figure.png", file.Bytes())
	if u.session.options.Workers != 1 || u.session.options.Memory != 1<<30 {
		t.Errorf("options of a dropped figure = %+v, expected Workers and Memory to be kept", u.session.options)
	}
}
