package window

import (
	"path/filepath"
	"testing"

	"bellmesh/render/widget"
)

func TestQuestionOverAFileDialog(t *testing.T) {
	u := newBlankDriver(t)
	u.pressKey("Ctrl+P")
	u.typeText("#")
	u.pressKey("Ctrl+S")
	u.waitForFileDialog()
	u.requestQuit()
	u.requestQuit()
	u.tick()
	if u.pressKey("Esc"); u.fileDialog == nil || u.showsText("would be lost") {
		t.Fatalf("the texts are %q, expected the file dialog after one Esc", u.listTexts())
	}
	u.pressKey("Enter")
	u.requestQuit() // the file dialog closes beneath it
	u.waitUntilSaved()
	u.expectText("would be lost")
	if u.pressKey("Esc"); u.ui.IsModal() || u.ui.Focused() != widget.TextInput(&u.entry.editor) {
		t.Fatalf("the texts are %q, expected no dialog and the focus in the editor", u.listTexts())
	}
	u.pressKey("F5")
	if u.pressKey("F5"); u.ui.Focused() != widget.TextInput(&u.entry.editor) {
		t.Fatal("the editor lacks the focus after the presentation mode")
	}
}

func TestMenuClosesWhenAnotherProblemIsShown(t *testing.T) {
	u := newBlankDriver(t)
	u.clickLabel("Solver")
	u.clickLabel("Method: adaptive")
	u.in.droppedPath = filepath.Join(t.TempDir(), "dropped.toml")
	writeFile(t, u.in.droppedPath, blankSource)
	u.waitUntil("the dropped file", func() bool { return u.entry.document.Name == "dropped.toml" })
	if u.ui.IsModal() {
		t.Fatal("the method menu of the hidden problem is still open")
	}
}

func TestRunButtonsStayInViewInTheSmallestWindow(t *testing.T) {
	u := newDriver(t, newEditingConfig("noisy-car"))
	u.in.size.X, u.in.size.Y = minWidth, minHeight
	for range maxStarts {
		u.pressKey("A")
	}
	u.pressKey("=")
	u.submitText("1")
	if u.clickLabel("Clear"); u.session.player.userPolicy.formulas != nil {
		t.Fatal("a click on Clear leaves the policy")
	}
	u.checkWidgets()
}
