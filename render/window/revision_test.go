package window

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"bellmesh/control"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// newBlankDriver returns a driver with the solved blank problem.
func newBlankDriver(t *testing.T) *driver {
	c := newEditingConfig("pendulum")
	c.Problem = must(problem.Parse("blank.toml", []byte(blankSource), nil))
	u := newDriver(t, c)
	u.waitUntilIdle()
	return u
}

// reviseText replaces every old by new in the editor, for pairs of them, and waits until the result has been solved.
func (u *driver) reviseText(pairs ...string) {
	u.t.Helper()
	u.pressKey("Ctrl+P")
	text := strings.NewReplacer(pairs...).Replace(u.entry.editor.Text())
	u.pressKey("Ctrl+A")
	u.typeText(text)
	u.pressKey("Ctrl+Enter")
	u.waitUntilCompiled()
	if err := u.entry.compiled.err; err != nil {
		u.t.Fatal(err)
	}
	u.pressKey("Ctrl+P")
	u.waitUntil("the plant", func() bool { return !u.plant.isPending() })
	u.waitUntilIdle()
}

func TestRenamingAStateKeepsTheSettings(t *testing.T) {
	u := newBlankDriver(t)
	u.pressKey("A")
	u.pressKey("=")
	u.submitText("-x")
	u.clickLabel("Parameters")
	u.clickLabel("Plant only")
	u.pressKey("Z")
	u.waitUntilIdle()
	u.pressKey("Ctrl+E")
	u.clickLabel("Title")
	u.submitText("A spring")
	u.pressKey("Esc")
	methods := []string{u.comparison.method(), u.session.method()}

	u.reviseText(`"v"`, `"w"`, "v^2", "w^2")
	p := &u.session.player
	if !slices.Equal(p.userPolicy.formulas, []string{"u=-x"}) || !u.plant.enabled || p.selected != 1 {
		t.Errorf("the policy is %q, Plant only is %v and run %d is selected, expected u=-x, true and 1", p.userPolicy.formulas, u.plant.enabled, p.selected)
	}
	if u.comparison == nil || !slices.Equal([]string{u.comparison.method(), u.session.method()}, methods) {
		t.Errorf("the comparison of %q has ended", methods)
	}
	if u.pressKey("0"); len(p.tracks) != 1 {
		t.Errorf("Reset leaves %d starts, expected the text's one", len(p.tracks))
	}
	u.saveAs("spring")
	u.waitUntilCompiled()
	u.pressKey("Ctrl+E")
	if title := u.exportDialog.getText(titleText); title != "A spring" {
		t.Errorf("the figure's title is %q, expected the typed one", title)
	}
}

func TestExportsLeaveOutAPolicyThatAnEditHasBroken(t *testing.T) {
	u := newBlankDriver(t)
	u.exportSettings.printDPI = 50
	u.pressKey("=")
	u.submitText("-effort*x")
	u.reviseText("effort", "price")
	u.waitUntil("the policy's error", func() bool { return u.session.player.userPolicy.err != nil })
	u.pressKey("E")
	u.waitForExport("Untitled-value-1.png")
	u.pressKey("Shift+C")
	u.waitForExport("Untitled-runs-1.csv")
	u.pressKey("Ctrl+E")
	u.expectText("leaves out your policy")
	u.pressKey("Esc")
	u.pressKey("Ctrl+P")
	u.typeText("[")
	u.pressKey("Ctrl+E")
	u.expectText("leaves out your latest edits")
}

func TestPlantOfAnEarlierTextIsDropped(t *testing.T) {
	u := newBlankDriver(t)
	u.clickLabel("Parameters")
	u.clickLabel("Plant only")
	u.dragSlider("effort", 0)
	u.waitUntil("the plant", func() bool { return u.session.player.options.Plant != nil && !u.plant.isPending() })
	u.reviseText("limit = 12", `limit = "60*effort"`) // not valid for effort = 0
	if u.session.player.options.Plant != nil || len(u.plant.values) > 0 {
		t.Errorf("the runs are on the earlier text's plant, with %v", u.plant.values)
	}
}

func TestRemovingTheNoiseKeepsOtherSliderValues(t *testing.T) {
	u := newBlankDriver(t)
	u.reviseText(`rate = "v"`, "noise = 0.1\nrate = \"v\"")
	u.clickLabel("Parameters")
	u.dragSlider("noise", 1)
	u.dragSlider("effort", 1)
	u.waitUntilCompiled()
	u.reviseText("noise = 0.1\n", "")
	u.expectParameter("effort", 0.4)
}

func TestCloudFollowsAnEditedRange(t *testing.T) {
	u := newBlankDriver(t)
	u.pressKey("K")
	u.reviseText("[-2, 2]", "[-1.6, 1.6]")
	u.waitUntil("the cloud", func() bool { return u.session.cloud.source == u.session.solution && !u.session.cloud.task.isBusy() })
	for _, x := range u.session.cloud.starts {
		if _, err := u.session.model.ValidateInitialState(x); err != nil {
			t.Fatal(err)
		}
	}
	if len(u.session.cloud.outcomes) != cloudSize {
		t.Errorf("the cloud has %d outcomes, expected %d", len(u.session.cloud.outcomes), cloudSize)
	}
}

func TestComparisonWithAnOutdatedSideIsNotFinished(t *testing.T) {
	u := newBlankDriver(t)
	u.pressKey("Z")
	u.pressKey("Shift+Z")
	u.waitUntilIdle()
	release := make(chan struct{})
	u.comparison.solve = func(ctx context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return nil, errors.New("refused")
	}
	u.session.assessment.tolerance = 1e9 // any solution is accurate
	u.reviseText("effort = 0.2", "effort = 0.3")
	u.waitUntilAssessed()
	if text, color := u.formatStatus(); color != widget.AccentColor || u.canExportFigure() {
		t.Errorf("the status is %q and canExportFigure is %v, expected work in progress and false", text, u.canExportFigure())
	}
	close(release)
	u.waitUntil("the left solver's error", func() bool { return u.comparison.solveErr != nil })
	if u.tick(); u.showsDifference() {
		t.Error("the plot shows the difference from the earlier text's solution")
	}
}

func TestEditingAnOpenedSolutionOrFigure(t *testing.T) {
	skipIfShort(t)
	u := newBlankDriver(t)
	u.exportSettings.printDPI = 50
	u.pressKey("W")
	solutionPath := u.waitForExport("blank-solution-1.hjb")
	u.pressKey("E")
	for _, path := range []string{u.waitForExport("blank-value-1.png"), solutionPath} {
		u.in.droppedPath = path
		u.waitUntil("the opened file", func() bool { return u.entry.config.OriginPath == path })
		u.waitUntilIdle()
		u.reviseText("effort = 0.2", "effort = 0.4")
		u.expectParameter("effort", 0.4)
		u.pressKey("Ctrl+E")
		u.waitUntil("the command", u.exportDialog.isLocated)
		if command := u.exportDialog.destination.command; len(command.companions) != 1 || strings.Contains(command.line, " "+path+" ") {
			t.Errorf("the command is %q, expected one that reads a new solution and not %s", command.line, path)
		}
		u.pressKey("Esc")
	}
}
