package window

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

func readFile(path string) string { return string(must(os.ReadFile(path))) }

func (u *driver) waitUntilSaved() {
	u.t.Helper()
	u.waitForFileDialog()
	u.waitUntil("the save", func() bool { return u.findEntry(func(e *problemEntry) bool { return e.file.saveTask.isBusy() }) == nil })
	u.checkWidgets()
}

func (u *driver) saveAs(path string) {
	u.t.Helper()
	u.pressKey("Ctrl+Shift+S")
	u.waitForFileDialog()
	u.pressKey("Ctrl+A")
	u.submitText(path)
	u.waitUntilSaved()
}

func (u *driver) expectEditorText(expected string) {
	u.t.Helper()
	if got := u.entry.editor.Text(); got != expected {
		u.t.Fatalf("the editor has\n%s\nexpected\n%s", got, expected)
	}
}

func (u *driver) listModifiedLabels() (labels []string) {
	for _, e := range u.problems {
		if e.isModified() {
			labels = append(labels, e.formatLabel())
		}
	}
	slices.Sort(labels)
	return labels
}

// newFileConfig returns a configuration for a new file that holds the blank problem.
func newFileConfig(t *testing.T) Config {
	c := newEditingConfig("plateau")
	c.Path = filepath.Join(t.TempDir(), "mine.toml")
	writeFile(t, c.Path, blankSource)
	c.Problem = must(problem.Load(c.Path, nil))
	return c
}

func TestNewSaveAsOpenAndClose(t *testing.T) {
	c := newEditingConfig("plateau")
	c.StateDirectory = t.TempDir()
	u := newDriver(t, c)
	entryCount := len(u.problems)
	directory := u.initialConfig.OutputDirectory
	path := filepath.Join(directory, "lesson.toml")
	writeFile(t, path, "precious")

	u.pressKey("Ctrl+N")
	u.checkWidgets()
	u.pressKey("Enter")
	u.typeText("# Mine\n") // before the template has been compiled
	u.saveAs(filepath.Join("missing", "lesson"))
	u.expectText("was not saved")
	u.clickLabel("Cancel")
	u.saveAs("lesson")
	if u.expectText("Replace lesson.toml?"); readFile(path) != "precious" {
		t.Fatal("the file was replaced without asking")
	}
	u.clickLabel("Replace")
	u.waitUntilSaved()
	if readFile(path) != "# Mine\n"+blankSource || u.entry.isModified() {
		t.Fatalf("the file has %q, expected the editor's text", readFile(path))
	}

	u.typeText("# More\n")
	u.selectProblem(0)
	u.in.droppedPath = directory + "/../" + filepath.Base(directory) + "/lesson.toml"
	u.tick()
	u.waitUntilCompiled()
	if u.expectEditorText("# Mine\n# More\n" + blankSource); len(u.problems) != entryCount+1 {
		t.Fatalf("there are %d entries, expected %d", len(u.problems), entryCount+1)
	}
	u.clickLabel("File")
	u.clickLabel("Close")
	u.pressKey("Enter")
	u.waitUntilSaved()
	if !strings.Contains(readFile(path), "# More") || len(u.problems) != entryCount {
		t.Fatalf("the file has %q and there are %d entries, expected it saved and closed", readFile(path), len(u.problems))
	}

	u.close()
	u = newDriver(t, c)
	u.waitUntil("the recent files", func() bool { return !u.library.recentTask.isBusy() })
	u.clickLabel("File")
	u.clickAt(findWidget(u, func(b *widget.Button) bool { return b.Tooltip == path }).Box.Center())
	u.waitUntilCompiled()
	u.expectEditorText(readFile(path))
}

func TestSavingABuiltinProblemRestoresIt(t *testing.T) {
	skipIfShort(t)
	c := newEditingConfig("plateau")
	u := newDriver(t, c)
	u.pressKey("Ctrl+P")
	u.editText("[[state]]", "# Mine\n[[state]]")
	model := u.session.model
	u.pressKey("Ctrl+S")
	u.waitForFileDialog()
	u.pressKey("Enter")
	u.waitUntilSaved()
	u.waitUntilCompiled()
	u.expectEditorText(readFile(filepath.Join(u.initialConfig.OutputDirectory, "plateau.toml")))
	builtin := u.findEntry(func(e *problemEntry) bool { return e.document.Builtin == "plateau" })
	if builtin == u.entry || builtin.editor.Text() != c.Problem.Source || u.session.model != model || u.problems[u.problemIndex] != u.entry {
		t.Error("expected the built-in problem as it was, and the saved one selected with its solution")
	}
}

func TestOutsideChangeAndUnsavedTextNeverOverwriteEachOther(t *testing.T) {
	c := newFileConfig(t)
	u := newDriver(t, c)
	u.pressKey("Ctrl+P")
	u.typeText("# Mine\n")
	mine := u.entry.editor.Text()
	theirs := strings.Replace(blankSource, "effort = 0.2", "effort = 0.5", 1)
	writeFile(t, c.Path, theirs)
	u.waitUntil("the conflict", func() bool { return u.showsText("Another program") })
	u.checkWidgets()
	u.expectEditorText(mine)
	u.clickLabel("Take theirs")
	u.waitUntilCompiled()
	u.expectParameter("effort", 0.5)
	u.clickLabel("Undo")
	u.expectEditorText(mine)

	// Save finds the change before the watcher does, and so does Keep mine.
	writeFile(t, c.Path, "# Second")
	u.pressKey("Ctrl+S")
	u.waitUntilSaved()
	u.entry.file.stopWatching()
	writeFile(t, c.Path, "# Third")
	u.clickLabel("Keep mine")
	u.waitUntilSaved()
	if u.expectText("was not saved"); readFile(c.Path) != "# Third" {
		t.Fatalf("the file has %q, expected the unseen change", readFile(c.Path))
	}
	u.clickLabel("Keep mine")
	u.waitUntilSaved()
	if readFile(c.Path) != mine || u.entry.isModified() || u.showsText("Another program") {
		t.Fatalf("the file has %q, expected the editor's text and no conflict", readFile(c.Path))
	}
}

func TestUnsavedTextReturnsAtTheNextLaunch(t *testing.T) {
	c := newFileConfig(t)
	c.StateDirectory = t.TempDir()
	first := newDriver(t, c)
	first.pressKey("Ctrl+P")
	first.typeText("# File\n")
	first.createDocument(blankSource)
	first.updateLayout()
	first.typeText("not TOML yet")
	first.showEntry(first.problems[0])
	first.pressKey("Ctrl+P")
	first.typeText("# Built-in\n")
	first.waitUntil("the drafts", func() bool { return !first.library.draftTask.isBusy() })

	second := newDriver(t, c)
	if got := second.listModifiedLabels(); got != nil {
		t.Fatalf("a second window has taken the drafts %q", got)
	}
	second.pressKey("Ctrl+P")
	second.typeText("# Second window\n")
	second.close()
	first.library.store.Close() // as a crash does, with no final write
	first.library.store = nil

	third := newDriver(t, c)
	third.expectEditorText("# Second window\n" + blankSource)
	expected := []string{"Car on the hill", "Copy of mine.toml", "Untitled", "mine.toml"}
	if got := third.listModifiedLabels(); !slices.Equal(got, expected) || readFile(c.Path) != blankSource {
		t.Fatalf("the unsaved documents are %q, expected %q and an unchanged file", got, expected)
	}
	for label, prefix := range map[string]string{expected[0]: "# Built-in\n", expected[1]: "# File\n", expected[2]: "not TOML yet"} {
		if text := third.findEntry(func(e *problemEntry) bool { return e.formatLabel() == label }).editor.Text(); !strings.HasPrefix(text, prefix) {
			t.Errorf("%s begins with %.20q, expected %q", label, text, prefix)
		}
	}
	third.pressKey("Ctrl+S")
	third.close()
	if drafts := must(filepath.Glob(filepath.Join(c.StateDirectory, "drafts", "*.draft"))); len(drafts) != 3 || readFile(c.Path) == blankSource {
		t.Errorf("the drafts are %q, expected 3 after a save at the moment of closing", drafts)
	}
}

func TestQuittingAsksIfDraftsCannotBeWritten(t *testing.T) {
	skipIfShort(t)
	c := newEditingConfig("plateau")
	c.StateDirectory = filepath.Join(t.TempDir(), "a file")
	writeFile(t, c.StateDirectory, "")
	u := newDriver(t, c)
	u.pressKey("Ctrl+P")
	u.typeText("# Mine\n")
	u.waitUntil("the warning", func() bool { return u.showsText("will not survive") })
	if u.requestQuit(); u.library.isQuitConfirmed {
		t.Fatal("the window closes with text that no draft keeps")
	}
	u.clickLabel("Cancel")
	os.Remove(c.StateDirectory)
	u.waitUntil("the draft", func() bool { return u.library.draftErr == nil })
	if u.requestQuit(); !u.library.isQuitConfirmed {
		t.Fatal("the window stays open although the draft is written")
	}
}

func TestSavedSolutionOpensAsOneEditableDocument(t *testing.T) {
	skipIfShort(t)
	u := newDriver(t, newEditingConfig("plateau"))
	u.waitUntilIdle()
	u.pressKey("Ctrl+P")
	u.editText("[[state]]", "# Added after the solve\n[[state]]")
	text := u.entry.editor.Text()
	u.saveSolution()
	u.waitUntil("the export", func() bool { return !u.exportTask.isBusy() })
	entryCount := len(u.problems)
	for range 2 {
		u.openFile(filepath.Join(u.initialConfig.OutputDirectory, "plateau-solution-1.hjb"))
		u.waitUntilCompiled()
	}
	if u.expectEditorText(text); len(u.problems) != entryCount+1 || u.entry.document.Path != "" || u.session.runner != nil {
		t.Fatalf("there are %d entries, expected %d, with the solution shown as saved and no file to overwrite", len(u.problems), entryCount+1)
	}
	u.pressKey("Ctrl+P")
	u.editText(`title = "Plateau"`, `title = "Mine"`)
	u.waitUntilIdle()
	if got := u.session.solution.Model.System.(*problem.Problem).Title; got != "Mine" {
		t.Errorf("the solution's title is %q, expected that of the edited text", got)
	}
}

func TestSavingOverAnOpenFileKeepsItsUnsavedText(t *testing.T) {
	skipIfShort(t)
	c := newFileConfig(t)
	u := newDriver(t, c)
	u.pressKey("Ctrl+P")
	u.typeText("# First\n")
	first := u.entry
	u.createDocument("# Second\n")
	u.waitUntilCompiled()
	u.saveAs(c.Path)
	u.clickLabel("Replace")
	u.waitUntilSaved()
	if got := u.listModifiedLabels(); !slices.Equal(got, []string{"Copy of mine.toml"}) || first.editor.Text() != "# First\n"+blankSource || readFile(c.Path) != "# Second\n" {
		t.Errorf("the unsaved documents are %q and the file has %q, expected a copy of the first and the second's text", got, readFile(c.Path))
	}
}
