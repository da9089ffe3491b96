package window

import (
	"bytes"
	"image"
	"image/draw"
	"image/gif"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// newExportDriver returns an idle driver whose figures are small and whose runs are quick.
func newExportDriver(t *testing.T, c Config) *driver {
	c.Controller = control.Greedy
	u := newDriver(t, c)
	u.exportSettings.width = narrowWidth
	u.exportSettings.printDPI = 60
	u.exportSettings.animationDPI = 30
	u.waitUntilIdle()
	return u
}

// buildPanel returns the first panel of a figure of the screen.
func (u *driver) buildPanel(kind figure.Kind) figure.Panel {
	c := u.takeSnapshot()
	settings := newExportSettings()
	settings.kinds = []figure.Kind{kind}
	return must(c.newJob(settings, c.newAdjustments(), nil).buildFigure(u.t.Context())).Panels[0]
}

// fillField replaces the text of a field, which keeps the focus.
func (u *driver) fillField(label, text string) {
	u.clickAt(findLabeled[*widget.Field](u, label).Box.Center())
	u.pressKey("Ctrl+A")
	u.pressKey("Backspace")
	u.typeText(text)
}

func (u *driver) waitForPreview() {
	u.t.Helper()
	u.tick()
	u.waitUntil("the preview", func() bool {
		d := u.exportDialog
		return d.isPreviewCurrent() && (!d.preview.isDraft || d.preview.err != nil) && d.isLocated()
	})
}

// waitForExport waits until the running export has saved the named file, and returns its path.
func (u *driver) waitForExport(name string) string {
	u.t.Helper()
	u.waitUntil(name, func() bool { return !u.exportTask.isBusy() })
	path := filepath.Join(u.config.OutputDirectory, name)
	if _, err := os.Stat(path); err != nil || u.notification.color != widget.SuccessColor {
		u.t.Fatalf("message = %q, expected %s to be saved (%v)", u.notification.text, name, err)
	}
	return path
}

func (u *driver) listOutputFiles() (names []string) {
	for _, entry := range must(os.ReadDir(u.config.OutputDirectory)) {
		names = append(names, entry.Name())
	}
	return names
}

func readPixels(path string) *image.RGBA {
	decoded := must(png.Decode(bytes.NewReader(must(os.ReadFile(path)))))
	pixels := image.NewRGBA(decoded.Bounds())
	draw.Draw(pixels, pixels.Rect, decoded, image.Point{}, draw.Src)
	return pixels
}

func equalPixels(a, b *image.RGBA) bool { return a.Rect == b.Rect && bytes.Equal(a.Pix, b.Pix) }

func TestPreviewIsTheSavedFigure(t *testing.T) {
	skipIfShort(t)
	u := newExportDriver(t, newCoarseConfig("car-on-hill"))
	u.movePointer(u.plot.Area.Center())
	u.in.Wheel = 3
	u.pressKey("A")
	u.waitUntilIdle()
	u.in.size = render.Pt(minWidth, minHeight)
	u.exportSettings.printDPI = 100 // more than the screen's, so that a draft comes first
	u.pressKey("Ctrl+E")
	u.clickLabel("Contour")
	u.fillField("Colour range", "1,0")
	if !u.showsText("increasing") || !findLabeled[*widget.Button](u, "Save").Disabled {
		t.Fatal("the reversed range 1,0 was accepted, expected an error")
	}
	u.fillField("Colour range", "0,1")
	u.fillField("Title", "V_0 < 1")
	u.waitForPreview()
	withLegend := u.exportDialog.preview.full
	u.clickLabel("Grey")
	u.clickLabel("Legend")
	u.checkWidgets()
	u.waitForPreview()
	u.clickLabel("Save")

	path := u.waitForExport("car-on-hill-contour-1.png")
	if preview := u.exportDialog.preview.full; !equalPixels(preview, readPixels(path)) || preview.Rect.Dy() >= withLegend.Rect.Dy() {
		t.Errorf("the preview of %v differs from the file, or is as tall as the %v with a legend", preview.Rect, withLegend.Rect)
	}
	f := must(figure.Open(path))
	if p := f.Panels[0]; f.Page.DPI != 100 || !f.Page.Grayscale || !f.NoLegend || p.Kind != figure.Contour ||
		p.Title != "V_0 < 1" || p.Map.Scale.Range != (sim.Interval{Hi: 1}) || p.Map.X.Range != u.plot.X.Range {
		t.Errorf("kind %s, title %q, page %+v, x range %v, color range %v; expected the dialog's settings", p.Kind, p.Title, f.Page, p.Map.X.Range, p.Map.Scale.Range)
	}
	reopened := newDriver(t, must(newBuiltinConfig("pendulum").WithFigure(path)))
	reopened.waitUntilIdle()
	if reopened.plot.X.Range != u.plot.X.Range || !equalStarts(reopened.session.player.starts(), u.session.player.starts()) {
		t.Errorf("reopened x range %v, starts %v; expected %v, %v", reopened.plot.X.Range, reopened.session.player.starts(), u.plot.X.Range, u.session.player.starts())
	}
}

func TestExportTakesTheSliceAndRoundOnScreen(t *testing.T) {
	skipIfShort(t)
	u := newExportDriver(t, newCoarseConfig("cart-pole"))
	u.pressKey("L")
	u.pressKey("Q")
	u.pressKey("J")
	for k, key := range []string{"E", "Ctrl+E"} {
		previous := u.plot.Map.View.SliceState
		u.waitUntil("another slice", func() bool {
			return u.canExportFigure() && !slices.Equal(u.session.renderer.current.View.SliceState[:], previous)
		})
		shown := u.session.renderer.current
		u.pressKey(key)
		if u.exportDialog != nil {
			u.session.setSolverPaused(false)
			u.waitUntil("a later slice and round", func() bool {
				return u.session.renderer.current.solution != shown.solution && !slices.Equal(u.session.renderer.current.View.SliceState, shown.View.SliceState)
			})
			u.pressKey("Enter")
		}
		p := must(figure.Open(u.waitForExport([]string{"cart-pole-value-1.png", "cart-pole-value-2.png"}[k]))).Panels[0]
		for i, x := range shown.View.SliceState {
			if got := p.Map.View.SliceState[i]; got != x && !slices.Contains(shown.View.Axes[:], i) {
				t.Errorf("%s: coordinate %d of the slice = %v, expected %v", key, i, got, x)
			}
		}
		x := slices.Clone(shown.View.SliceState)
		at := p.Map.Field.NodePosition(len(p.Map.Field.Values) / 3)
		x[shown.View.Axes[0]], x[shown.View.Axes[1]] = at.X, at.Y
		if got, expected := float32(p.Map.Field.Values[len(p.Map.Field.Values)/3]), float32(shown.solution.Value.At(x)); got != expected {
			t.Errorf("%s: value at %v = %v, expected %v as in the round on the screen", key, x, got, expected)
		}
	}
}

func TestSceneExportPosesTheSelectedRun(t *testing.T) {
	u := newExportDriver(t, newCoarseConfig("car-on-hill"))
	u.pressKey("A")
	u.waitUntilIdle()
	p := &u.session.player
	u.pressKey("Shift+E")
	panel := must(figure.Open(u.waitForExport("car-on-hill-scene-1.png"))).Panels[0]
	if p.selected == 0 || len(panel.Runs) != len(p.tracks) || !slices.Equal(panel.Runs[0].States[0], p.selectedTrack().start) || panel.ColorIndices[0] != p.selected {
		t.Errorf("the first of %d runs starts at %v with colors %v, expected run %d from %v", len(panel.Runs), panel.Runs[0].States[0], panel.ColorIndices, p.selected, p.selectedTrack().start)
	}
}

func TestDialogExportsEveryFormat(t *testing.T) {
	skipIfShort(t)
	c := newCoarseConfig("car-on-hill")
	c.Options.Vertices = 500
	u := newExportDriver(t, c)
	u.clickLabel("Export…")
	u.clickLabel("Scene")
	for _, c := range []struct{ label, name, prefix string }{
		{"PDF", "car-on-hill-scene-1.pdf", "%PDF"}, {"SVG", "car-on-hill-scene-1.svg", "<?xml"}, {"Runs GIF", "car-on-hill-scene-1.gif", "GIF89a"},
	} {
		u.clickLabel(c.label)
		u.clickLabel("Save")
		if file := must(os.ReadFile(u.waitForExport(c.name))); !bytes.HasPrefix(file, []byte(c.prefix)) {
			t.Errorf("%s begins with %.8q, expected %q", c.name, file, c.prefix)
		}
	}
	u.clickLabel("Convergence")
	if u.exportDialog.job.format != figure.PNG || !findLabeled[*widget.Button](u, "Runs GIF").Disabled {
		t.Errorf("format of a kind without runs = %s, expected .png", u.exportDialog.job.format)
	}
	u.clickLabel("Rounds GIF")
	u.clickLabel("Save")
	file := must(os.ReadFile(u.waitForExport("car-on-hill-convergence-rounds-1.gif")))
	if frameCount := len(must(gif.DecodeAll(bytes.NewReader(file))).Image); frameCount != len(u.session.rounds) {
		t.Errorf("frame count = %d, expected %d", frameCount, len(u.session.rounds))
	}
}

func TestDialogAsksBeforeReplacingAndReportsFailure(t *testing.T) {
	u := newExportDriver(t, newCoarseConfig("car-on-hill"))
	u.exportSettings.kinds = []figure.Kind{figure.Time}
	path := filepath.Join(u.config.OutputDirectory, "mine.svg")
	if err := os.WriteFile(path, []byte("mine"), 0o666); err != nil {
		t.Fatal(err)
	}
	u.pressKey("Ctrl+E")
	u.fillField("File name", "mine.svg")
	for _, answer := range []string{"Keep the old file", "Replace"} {
		u.pressKey("Enter")
		u.waitUntil("the question", func() bool { return u.showsText("mine.svg already exists") && !u.exportTask.isBusy() })
		if content := must(os.ReadFile(path)); string(content) != "mine" {
			t.Fatalf("before %q the file begins with %.8q, expected it to be unchanged", answer, content)
		}
		u.clickLabel(answer)
	}
	if content := must(os.ReadFile(u.waitForExport("mine.svg"))); !bytes.HasPrefix(content, []byte("<?xml")) {
		t.Errorf("the replaced file begins with %.8q, expected an SVG", content)
	}

	u.fillField("Directory", filepath.Join(u.config.OutputDirectory, "absent"))
	u.clickLabel("Save")
	u.waitUntil("the failure", func() bool { return u.showsText("Cannot export") })
	subdirectory := t.TempDir()
	u.fillField("Directory", subdirectory)
	u.clickLabel("Close")
	u.pressKey("Shift+E")
	u.waitUntil("the export", func() bool { return !u.exportTask.isBusy() })
	if width := readPixels(filepath.Join(subdirectory, "car-on-hill-scene-1.png")).Rect.Dx(); width != 201 || len(u.listOutputFiles()) != 1 {
		t.Errorf("width = %d pixels, other files %v; expected 201 as in the dialog, and mine.svg", width, u.listOutputFiles())
	}
}

func TestCanceledExportWritesNothing(t *testing.T) {
	u := newExportDriver(t, newCoarseConfig("car-on-hill"))
	u.exportSettings.kinds = []figure.Kind{figure.Scene}
	u.exportSettings.animationDPI = 200
	u.pressKey("Ctrl+E")
	u.clickLabel("Runs GIF")
	u.clickLabel("Save")
	u.pressKey("Esc")
	u.pressKey("P")
	if !u.showsText("Exporting") || u.display.field != "policy" {
		t.Errorf("message %q, field %s; expected progress, and input to be handled", u.notification.text, u.display.field)
	}
	u.clickLabel("Cancel export")
	u.waitUntil("the cancellation", func() bool { return u.showsText("Export cancelled") })
	if names := u.listOutputFiles(); names != nil {
		t.Errorf("files = %v, expected none", names)
	}
}

func TestTypedTextsStayWithTheirSubject(t *testing.T) {
	skipIfShort(t)
	u := newExportDriver(t, newCoarseConfig("car-on-hill"))
	u.pressKey("Ctrl+E")
	labels := []string{"Title", "x label", "Bar label", "Colour range", "File name"}
	for _, label := range labels {
		u.fillField(label, "0,1")
	}
	for _, step := range []struct {
		key      string
		expected []string // the labels of the fields that keep their text
	}{{"S", []string{"x label"}}, {"X", nil}, {"V", []string{"Title", "Bar label", "Colour range", "File name"}}, {"X", labels}, {"2", nil}} {
		u.clickLabel("Close")
		previous := u.workspace
		u.pressKey(step.key)
		u.waitUntil("the problem", func() bool { return step.key != "2" || u.workspace != previous })
		u.waitUntilIdle()
		u.pressKey("Ctrl+E")
		got := slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return findLabeled[*widget.Field](u, label).Text() == "" })
		if !slices.Equal(got, step.expected) {
			t.Errorf("after key %s the filled fields are %q, expected %q", step.key, got, step.expected)
		}
	}
}

func TestFigureShowsAFinishedDrivenRunAndNamesAnUnfinishedOne(t *testing.T) {
	u := newDriveDriver(t, newCoarseConfig("car-on-hill"))
	u.holdKey("Left")
	u.driveUntil(0.1)
	if c := u.takeSnapshot(); c.driven != nil || !strings.Contains(c.omission, "driving") {
		t.Errorf("omission during the attempt = %q, expected the driven run", c.omission)
	}
	driven := u.finishAttempt()
	p := u.buildPanel(figure.Time)
	if len(p.Runs) != 2 || !strings.HasPrefix(p.Runs[0].Label, "optimal") || !strings.HasPrefix(p.Runs[1].Label, "driven by hand") ||
		p.Runs[1].Return != driven.Return || len(p.Charts[0].Series) != 2 {
		t.Fatalf("the figure has %d runs, the last %q; expected the optimal and the driven one", len(p.Runs), p.Runs[len(p.Runs)-1].Label)
	}
	c := u.takeSnapshot()
	if input, _ := c.newJob(newExportSettings(), c.newAdjustments(), nil).selectInput(true); input != recipeInput {
		t.Errorf("the command's input = %d, expected the figure's data", input)
	}
}
