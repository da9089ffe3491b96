package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bellmesh/internal/document"
	"bellmesh/render/widget"
)

// draftRetryInterval is the time between attempts to write drafts after a failure.
const draftRetryInterval = 2 * time.Second

// library is the persistent state: the drafts of unsaved text, and the list of recent files.
type library struct {
	directory string
	store     *document.Store // nil without a directory; only draftTask uses it

	draftTask  task[struct{}]
	drafts     []document.Draft // as last sent to the store
	draftErr   error
	retryDelay time.Duration

	recentTask  task[[]string]
	recentPaths []string
	addedPaths  []string // not yet in the stored list

	isQuitConfirmed bool
}

func (l *library) addRecent(path string) {
	if path != "" && l.store != nil {
		l.addedPaths = append(l.addedPaths, path)
	}
}

// openDocuments lists the problems, restores the drafts among them, and shows the first problem.
func (a *app) openDocuments(c Config) {
	l := &a.library
	var restored []*document.Document
	var err error
	if l.directory = c.StateDirectory; l.directory != "" {
		l.store = document.NewStore(l.directory)
		restored, err = l.store.Restore()
		a.startRecentUpdate()
	}
	first := a.listProblems(c)
	var labels []string
	for _, d := range restored {
		if e := a.restoreDocument(d); e != nil {
			if labels = append(labels, e.formatLabel()); len(labels) == 1 && c.ShowsLatestDraft {
				first = e
			}
		}
	}
	a.showEntry(first)
	if first.isModified() {
		a.showEditor()
	}
	if err != nil {
		a.showNotification("Some unsaved text was not restored: "+strings.ReplaceAll(err.Error(), "\n", "; "), widget.ErrorColor)
	} else if len(labels) > 0 {
		a.showNotification("Restored the unsaved text of "+strings.Join(labels, ", "), widget.AccentColor)
	}
	l.drafts = make([]document.Draft, len(restored)) // differs from any list, so that drafts that proved saved are deleted
}

// restoreDocument gives a restored document its entry, or returns nil if its text proves to be saved. Of two drafts
// of one file or built-in problem, the second becomes a copy.
func (a *app) restoreDocument(d *document.Document) *problemEntry {
	e := a.findEntry(func(e *problemEntry) bool {
		return d.Builtin != "" && d.Builtin == e.document.Builtin || document.IsSameFile(d.Path, e.document.Path)
	})
	if e != nil && d.Builtin != "" {
		d.SetSavedText(e.builtin.Source)
	}
	switch {
	case !d.IsModified():
		return nil
	case e != nil && !e.isModified():
		e.setDocument(d)
		a.watchFile(e)
		return e
	case e != nil || d.Builtin != "":
		d.Detach()
	}
	return a.addEntry(d, a.initialConfig.withProblem(nil))
}

func (a *app) listDrafts() []document.Draft {
	documents := make([]*document.Document, len(a.problems))
	for k, e := range a.problems {
		documents[k] = e.syncDocument()
	}
	return document.ListDrafts(documents...)
}

func (a *app) startRecentUpdate() {
	directory := a.library.directory
	paths := a.library.addedPaths
	a.library.addedPaths = nil
	a.library.recentTask.start(a.tasks, func(context.Context) ([]string, error) { return document.UpdateRecent(directory, paths...) })
}

// updateLibrary writes every change of a draft as soon as the last write has ended, and reports whether anything on show changed.
func (a *app) updateLibrary(elapsed time.Duration) (changed bool) {
	l := &a.library
	if l.store == nil {
		return false
	}
	if result, finished := l.recentTask.pollResult(); finished && result.err != nil {
		a.showNotification("The recent files: "+result.err.Error(), widget.ErrorColor)
		changed = true
	} else if finished {
		l.recentPaths = result.value
		changed = true
	}
	if l.addedPaths != nil && !l.recentTask.isBusy() {
		a.startRecentUpdate()
	}

	l.retryDelay -= elapsed
	if result, finished := l.draftTask.pollResult(); finished {
		changed = changed || fmt.Sprint(result.err) != fmt.Sprint(l.draftErr)
		l.draftErr = result.err
		l.retryDelay = draftRetryInterval
	}
	if drafts := a.listDrafts(); !l.draftTask.isBusy() && (!slices.Equal(drafts, l.drafts) || l.draftErr != nil && l.retryDelay <= 0) {
		l.drafts = drafts
		l.draftTask.start(a.tasks, func(context.Context) (struct{}, error) { return struct{}{}, l.store.Sync(drafts) })
	}
	return changed
}

// requestQuit lets the window close, but asks first if there is unsaved text that no draft can keep.
func (a *app) requestQuit() {
	l := &a.library
	if l.store != nil && l.draftErr == nil || len(a.listDrafts()) == 0 {
		l.isQuitConfirmed = true
		return
	}
	cause := cmp.Or(l.draftErr, errNoStateDirectory)
	a.askUser("Unsaved text would be lost", "It cannot be kept for the next launch: "+cause.Error()+". Cancel, and save it to a file.",
		&widget.Button{Label: "Quit anyway", Tooltip: "Close the window, and lose the unsaved text", Action: func() { l.isQuitConfirmed = true }})
	a.updateLayout()
}

var errNoStateDirectory = errors.New("there is no configuration directory")

// closeLibrary writes the final drafts and leaves them to the next launch. All tasks must have ended.
func (a *app) closeLibrary() {
	l := &a.library
	if l.store == nil {
		return
	}
	for _, e := range a.problems {
		if result, finished := e.file.saveTask.pollResult(); finished && result.err == nil {
			e.syncDocument().CompleteSave(e.file.saving.path, result.value.content)
			l.addRecent(e.file.saving.path)
		}
	}
	l.draftErr = l.store.Sync(a.listDrafts())
	l.store.Close()
	l.store = nil
	if l.addedPaths != nil {
		document.UpdateRecent(l.directory, l.addedPaths...)
	}
}
