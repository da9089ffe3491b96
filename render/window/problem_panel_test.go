package window

import (
	"slices"
	"strings"
	"testing"
	"time"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// replaceText selects the first occurrence of old in the editor, which must have the keyboard, and types over it.
func (u *driver) replaceText(old, new string) {
	u.t.Helper()
	offset := strings.Index(u.entry.editor.Text(), old)
	if offset < 0 || u.ui.Focused() != widget.TextInput(&u.entry.editor) {
		u.t.Fatalf("cannot replace %q: its offset is %d and the focus is %T", old, offset, u.ui.Focused())
	}
	u.entry.editor.Select(offset, offset+len(old))
	u.typeText(new)
}

func (u *driver) waitUntilCompiled() {
	u.t.Helper()
	u.waitUntil("the text to be compiled", func() bool {
		return !u.openTask.isBusy() && !u.loadTask.isBusy() && !u.entry.isCompilationDue() && !u.parameters.isPending()
	})
}

func (u *driver) editText(old, new string) {
	u.t.Helper()
	u.replaceText(old, new)
	u.waitUntilCompiled()
}

func (u *driver) expectParameter(name string, expected float64) {
	u.t.Helper()
	if got, _ := u.session.model.System.(*problem.Problem).Parameter(name); got != expected {
		u.t.Fatalf("the solved %s is %v, expected %v", name, got, expected)
	}
}

// newEditingConfig returns a configuration with a small budget and runs that need no search.
func newEditingConfig(name string) Config {
	c := newCoarseConfig(name)
	c.Options.Vertices = 300
	c.Controller = control.Greedy
	return c
}

func TestEditingSolvesAgainAfterAPause(t *testing.T) {
	u := newDriver(t, newEditingConfig("pendulum"))
	u.pressKey("Ctrl+P")
	u.waitUntilIdle()
	solution := u.session.solution

	u.editText("g = 9.81", "# Earth\n\ng=9.81")
	if u.session.solution != solution || u.session.stale || !strings.Contains(u.session.problem.Source, "Earth") {
		t.Fatal("a comment has started a solve, or is not in the session's text")
	}
	u.replaceText("sin(theta)", "sin(thta)")
	if text, color := u.formatStatus(); u.loadTask.isBusy() || color != widget.AccentColor || !strings.Contains(text, "earlier text") {
		t.Fatalf("the status is %q, expected a pending edit that is not being compiled yet", text)
	}
	u.waitUntilCompiled()
	u.expectText(`Line 25: rate of omega`)
	u.expectText("solution of the earlier text")
	if _, color := u.formatStatus(); color != widget.ErrorColor || u.entry.editor.ErrorLine != 25 || u.session.solution != solution {
		t.Fatalf("the light is %v and the marked line %d, expected red and 25 beside the last solution", color, u.entry.editor.ErrorLine)
	}
	u.clickLabel("Undo")
	u.waitUntilCompiled()
	if u.session.solution != solution || u.showsText("earlier text") {
		t.Fatalf("the texts are %q, expected the same solution without a warning", u.listTexts())
	}

	u.in.Elapsed = time.Nanosecond // no pause
	u.replaceText("torque = 3.5", "torque = 5")
	u.pressKey("Ctrl+Enter")
	u.waitUntilCompiled()
	u.expectParameter("torque", 5)
	if title := u.formatTitle(); !strings.Contains(title, "(unsaved)") {
		t.Errorf("the title is %q, expected it to show unsaved text", title)
	}
}

func TestEditsKeepWhatStillApplies(t *testing.T) {
	skipIfShort(t)
	c := newEditingConfig("pendulum")
	c.Problem = must(problem.Load("pendulum", map[string]float64{"g": 5}))
	u := newDriver(t, c)
	starts := [][]float64{{1, 2}}
	u.session.player.setStarts(starts)
	u.session.view.zoomAndPan(u.session.model, render.Pt(0.5, 0.5), 0.5, render.Point{})
	view := u.session.view
	u.parameters.set(map[string]float64{"torque": 6, "length": 1.5})
	u.waitUntilCompiled()
	u.pressKey("Ctrl+P")
	u.expectText("g = 5, length = 1.5, torque = 6")

	u.editText("length = 1", "length = 2") // the later change wins
	u.entry.editor.ReplaceAll(strings.ReplaceAll(u.entry.editor.Text(), "omega", "w"))
	u.waitUntilCompiled()
	for name, expected := range map[string]float64{"g": 5, "length": 2, "torque": 6} {
		u.expectParameter(name, expected)
	}
	if s := u.session; s.model.States[1].Name != "w" || s.view != view || !equalStarts(s.player.starts(), starts) {
		t.Fatalf("the view is %+v and the starts %v, expected %+v and %v with the state renamed", s.view, s.player.starts(), view, starts)
	}
	u.editText(`[["pi", 0]]`, "[[3, 1]]")
	if got := u.session.player.starts(); !equalStarts(got, [][]float64{{3, 1}}) {
		t.Fatalf("the starts are %v, expected the typed one", got)
	}

	model := u.session.model
	u.clickLabel("Write into the text")
	u.waitUntilCompiled()
	if text := u.entry.editor.Text(); !strings.Contains(text, "g = 5\nlength = 2\ntorque = 6\n") || u.showsText("Solved with") {
		t.Fatalf("the text is\n%s\nexpected the overrides in it, and no notice", text)
	}
	u.expectParameter("torque", 6)
	u.parameters.set(map[string]float64{"torque": 1})
	u.waitUntilCompiled()
	u.clickLabel("Use the text's values")
	u.waitUntilCompiled()
	if u.expectParameter("torque", 6); u.session.model == model {
		t.Fatal("the slider has had no effect")
	}
}

func TestEquationsShowTheSolvedProblemAndLeadToTheirLines(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newEditingConfig("pendulum"))
	u.in.size = render.Pt(minWidth, minHeight)
	u.tick()
	u.parameters.set(map[string]float64{"torque": 6.25})
	u.clickLabel("Problem")
	u.waitUntilCompiled()
	u.waitUntil("the sheet", func() bool { return u.sheetView.requested == u.sheetView.needed && !u.sheetView.task.isBusy() })
	var d render.Drawing
	u.sheetView.sheet.Draw(&d, render.Point{})
	if !slices.ContainsFunc(d.Shapes, func(s render.Shape) bool { return strings.Contains(s.Text, "6.25") }) {
		t.Fatal("the sheet lacks the slider's value 6.25")
	}
	if u.pressKey("Space"); !u.session.player.paused {
		t.Fatal("Space does not pause the runs beside the equations")
	}
	const rateLine = 23
	at := render.Pt(100, 0)
	for ; u.sheetView.sheet.FindLine(at) != rateLine && at.Y < 1000; at.Y++ {
	}
	u.clickAt(findLabeled[*widget.Canvas](u, "Typeset equations").Box.Min.Add(at))
	u.clickLabel("αβ")
	u.clickLabel("θ")
	u.clickLabel("File")
	u.pressKey("Esc")
	u.clickLabel("Reference")
	u.typeText(" ")
	u.checkWidgets()
	if line := strings.Split(u.entry.editor.Text(), "\n")[rateLine-1]; !strings.HasPrefix(line, "θ rate = ") {
		t.Errorf("line %d is %q, expected the inserted and the typed text at its start", rateLine, line)
	}
}

func TestInvalidTextAtLaunchOpensTheEditor(t *testing.T) {
	c := newEditingConfig("pendulum")
	c.Source = strings.Replace(c.Problem.Source, "sin(theta)", "sin(thta)", 1)
	c.Problem = nil
	c.Overrides = map[string]float64{"torque": 6}
	c.Configure = func(c Config) (Config, error) {
		c.Starts = [][]float64{{1, c.Problem.Model.States[1].Range.Hi}}
		return c, nil
	}
	u := newDriver(t, c)
	u.waitUntilCompiled()
	u.expectText("Line 23: ")
	u.checkWidgets()
	if u.plot != nil || u.stage != nil || u.session.runner != nil || u.canExport() || u.showsText("earlier") || len(u.layout.about) > 0 {
		t.Fatalf("the texts are %q, expected no sign of a solution", u.listTexts())
	}
	u.pressKey("Right")
	u.pressKey("Right")
	u.typeText("e") // the caret was on the error
	u.waitUntilCompiled()
	u.expectParameter("torque", 6)
	u.waitUntil("the plot", func() bool { return u.plot != nil })
	if got := u.session.player.starts(); !equalStarts(got, [][]float64{{1, 10}}) || u.ui.Focused() == nil {
		t.Errorf("the starts are %v, expected the configured one, with the editor still focused", got)
	}
}
