package window

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/internal/document"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// problemTabCount is the number of problems that have a tab of their own.
const problemTabCount = 4

// problemEntry is a selectable problem: a document, its editor, and the workspace that solves it.
type problemEntry struct {
	// document lags behind the editor, so its text is read through syncDocument.
	document *document.Document
	editor   widget.Editor
	builtin  problem.Builtin // zero unless the document is a built-in problem
	// config opens the first workspace. Its Problem may be nil, or of another text than the document's.
	config    Config
	workspace *workspace // nil until the problem is first shown
	compiled  compiledText
	file      fileActivity
}

func newProblemEntry(d *document.Document, c Config) *problemEntry {
	e := &problemEntry{config: c, editor: newProblemEditor()}
	e.setDocument(d)
	return e
}

func newBuiltinEntry(b problem.Builtin, c Config) *problemEntry {
	e := newProblemEntry(document.New(b.Name+problemExtension, b.Source), c.withProblem(nil))
	e.document.Builtin = b.Name
	e.builtin = b
	return e
}

func (e *problemEntry) setDocument(d *document.Document) {
	e.document = d
	e.editor.SetText(d.Text)
}

// syncDocument returns the document, with the editor's present text.
func (e *problemEntry) syncDocument() *document.Document {
	e.document.Text = e.editor.Text()
	return e.document
}

func (e *problemEntry) isModified() bool { return e.syncDocument().IsModified() }

// formatLabel returns a built-in problem's title, or else the document's name.
func (e *problemEntry) formatLabel() string {
	if e.document.Builtin != "" {
		return e.builtin.Title
	}
	return e.document.Name
}

// formatFilename returns the name of the document's file, or the one to suggest for it.
func (e *problemEntry) formatFilename() string {
	d := e.document
	if d.Path != "" {
		return d.Name
	}
	return strings.TrimSuffix(d.Name, filepath.Ext(d.Name)) + problemExtension
}

// listProblems lists the built-in problems, and returns the entry of c's problem, which it adds unless it is one of them.
func (a *app) listProblems(c Config) *problemEntry {
	if c.Problem != nil {
		c.Source = c.Problem.Source
	}
	var initial *problemEntry
	for _, b := range problem.Builtins() {
		e := newBuiltinEntry(b, c)
		a.problems = append(a.problems, e)
		if b.Source == c.Source && c.Path == "" && c.OriginPath == "" {
			e.config = c
			initial = e
		}
	}
	if initial != nil {
		return initial
	}
	d, err := document.Open(c.Path)
	if err != nil { // there is no file, or it is a pipe that has been read
		d = document.New(a.nameUntitled(c.OriginPath), c.Source)
	}
	return a.addEntry(d, c)
}

// nameUntitled returns the name of a new document without a file, which came from the solution or figure at originPath, if any.
func (a *app) nameUntitled(originPath string) string {
	if originPath != "" {
		return filepath.Base(originPath)
	}
	name := "Untitled"
	for number := 2; a.findEntry(func(e *problemEntry) bool { return e.document.Name == name }) != nil; number++ {
		name = fmt.Sprint("Untitled ", number)
	}
	return name
}

// findEntry returns the first entry that matches, or nil.
func (a *app) findEntry(matches func(*problemEntry) bool) *problemEntry {
	if k := slices.IndexFunc(a.problems, matches); k >= 0 {
		return a.problems[k]
	}
	return nil
}

// addEntry lists a document ahead of the built-in problems that have no tab.
func (a *app) addEntry(d *document.Document, c Config) *problemEntry {
	e := newProblemEntry(d, c)
	a.setProblems(slices.Insert(slices.Clone(a.problems), problemTabCount, e))
	a.watchFile(e)
	a.library.addRecent(d.Path)
	a.library.addRecent(c.OriginPath)
	return e
}

// setProblems replaces the list, and keeps its selection unless that has been removed.
func (a *app) setProblems(problems []*problemEntry) {
	a.problemIndex = max(slices.Index(problems, a.problems[a.problemIndex]), 0)
	a.problems = problems
}

// removeEntry closes a document that is not a built-in problem. If it is on show, another is selected.
func (a *app) removeEntry(e *problemEntry) {
	wasSelected := e == a.entry || e == a.problems[a.problemIndex]
	a.setProblems(slices.DeleteFunc(slices.Clone(a.problems), func(other *problemEntry) bool { return other == e }))
	if wasSelected {
		next := a.problems[problemTabCount]
		if next.document.Builtin != "" {
			next = a.problems[max(slices.IndexFunc(a.problems, func(e *problemEntry) bool { return e.workspace != nil }), 0)]
		}
		a.showEntry(next)
	}
	e.file.stopWatching()
	if e.workspace != nil {
		e.workspace.discard()
	}
}

// selectProblem switches to the problem at index. The current problem keeps playing until the new one is compiled.
func (a *app) selectProblem(index int) {
	a.problemIndex = index
	a.loadTask.cancelWork()
	switch e := a.problems[index]; {
	case e.workspace == nil && e.config.Problem != nil && document.Decode([]byte(e.config.Problem.Source)).Text == e.editor.Text():
		e.compiled = compiledText{text: e.editor.Text(), filename: e.formatFilename()}
		a.openProblem(e.config, a.getDisplay())
	case e.workspace == nil:
		a.startCompiling(e)
	case e.workspace != a.workspace:
		a.showWorkspace(e.workspace)
	}
}

// showEntry switches to a problem at once, so that the next key goes to its editor even while it is being compiled.
func (a *app) showEntry(e *problemEntry) {
	a.selectProblem(slices.Index(a.problems, e))
	if e.workspace == nil {
		a.openPlaceholder()
	}
}

// getDisplay returns the display settings that a new workspace starts with.
func (a *app) getDisplay() displaySettings {
	if a.workspace == nil {
		return displaySettings{field: "value", overlays: render.MeshOverlay | render.RunsOverlay, evaluation: cmp.Or(a.initialConfig.Evaluation, control.EvaluateAuto)}
	}
	return a.display
}

// withProblem returns c for problem p. It clears the fields that apply only to the initial problem: the starts,
// paths, view, policy, plant, saved solution and uniform grid sizes.
func (c Config) withProblem(p *problem.Problem) Config {
	c.Problem = p
	c.Path = ""
	c.OriginPath = ""
	c.Source = ""
	c.Overrides = nil
	c.Configure = nil
	c.Starts = nil
	c.AsSaved = false
	c.Options.From = nil
	c.Options.Uniform = nil
	c.view = nil
	c.Policy = nil
	c.Reference, c.legend = nil, nil
	c.Plant = nil
	return c
}

// updateDocuments polls the work on all documents, and reports whether anything changed.
func (a *app) updateDocuments(in input) (changed bool) {
	changed = a.updateFileDialog()
	changed = a.pollOpenedFile() || changed
	for _, e := range a.problems {
		changed = a.pollFile(e) || changed
	}
	changed = a.updateCompilation(in.Elapsed) || changed
	changed = a.updateLibrary(in.Elapsed) || changed
	changed = a.updateSheet() || changed
	return a.restoreEditorFocus() || changed
}
