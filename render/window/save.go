package window

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"bellmesh/internal/document"
	"bellmesh/render/widget"
)

// fileActivity is the background work on an entry's file. The file is either watched or being saved, never both.
type fileActivity struct {
	observations chan document.Observation // nil unless the file is watched
	cancelWatch  context.CancelFunc

	saveTask task[savedFile]
	saving   saveJob
	// queuedSave, if set, is called when the save in progress has succeeded.
	queuedSave func()
}

// saveJob is a save, and what follows it.
type saveJob struct {
	path string
	// replacedDigest, if set, is that of the content that the user has agreed to overwrite.
	replacedDigest string
	closesEntry    bool
}

// savedFile is the result of a save.
type savedFile struct {
	content document.Content
	aliases []string // as in openedFile
}

func (f *fileActivity) stopWatching() {
	if f.observations != nil {
		f.cancelWatch()
		f.observations = nil
	}
}

// watchFile begins to watch an entry's file, if it has one.
func (a *app) watchFile(e *problemEntry) {
	e.file.stopWatching()
	path := e.document.Path
	if path == "" {
		return
	}
	last := e.document.LastObservation()
	observations := make(chan document.Observation)
	ctx, cancel := context.WithCancel(a.tasks.ctx)
	e.file.observations = observations
	e.file.cancelWatch = cancel
	a.tasks.running.Go(func() { document.Watch(ctx, path, last, observations) })
}

// pollFile applies an outside change or a finished save, and reports whether there was either.
func (a *app) pollFile(e *problemEntry) bool {
	select {
	case o := <-e.file.observations:
		e.observeFile(o.Content, o.Err)
		if e == a.entry {
			a.notification = notification{} // an earlier "Saved" is no longer true
		}
		return true
	default:
	}
	result, finished := e.file.saveTask.pollResult()
	if !finished {
		return false
	}
	queuedSave := e.file.queuedSave
	e.file.queuedSave = nil
	if result.err != nil {
		a.handleSaveError(e, e.file.saving, result.err)
	} else {
		a.completeSave(e, e.file.saving, result.value)
	}
	if result.err == nil && queuedSave != nil {
		queuedSave()
	}
	if !e.file.saveTask.isBusy() && slices.Contains(a.problems, e) {
		a.watchFile(e)
	}
	return true
}

func (e *problemEntry) observeFile(content document.Content, err error) {
	if e.syncDocument().Observe(content, err) {
		e.reloadText()
	}
}

// reloadText gives the editor the text that the document has taken from its file, as an edit that can be undone.
func (e *problemEntry) reloadText() {
	e.editor.ReplaceAll(e.document.Text)
	e.compiled.isReloaded = true
}

// saveDocument saves to the document's file, or asks for one.
func (a *app) saveDocument(e *problemEntry, closesEntry bool) {
	switch {
	case e.file.saveTask.isBusy():
		e.file.queuedSave = func() { a.saveDocument(e, closesEntry) }
	case e.document.Path == "":
		a.openSaveDialog(e, "", closesEntry)
	default:
		a.startSave(e, saveJob{path: e.document.Path, closesEntry: closesEntry})
	}
}

// openSaveDialog asks where to save, and suggests path unless that is "".
func (a *app) openSaveDialog(e *problemEntry, path string, closesEntry bool) {
	if path == "" {
		path = filepath.Join(a.suggestDirectory(), e.formatFilename())
	}
	a.openFileDialog(fileRequest{
		mode: saveFileMode, title: "Save the problem as", directory: filepath.Dir(path), name: filepath.Base(path), extensions: []string{problemExtension},
		onChoose: func(path string) { a.startSave(e, saveJob{path: path, closesEntry: closesEntry}) },
	})
}

func (a *app) startSave(e *problemEntry, job saveJob) {
	if e.file.saveTask.isBusy() {
		e.file.queuedSave = func() { a.startSave(e, job) }
		return
	}
	request := e.syncDocument().PrepareSave(job.path)
	if job.replacedDigest != "" {
		request.ReplacedDigest = job.replacedDigest
	}
	openPaths := a.listOpenPaths()
	e.file.stopWatching()
	e.file.saving = job
	e.file.saveTask.start(a.tasks, func(context.Context) (f savedFile, err error) {
		f.content, err = request.Execute()
		f.aliases = listAliases(job.path, openPaths)
		return f, err
	})
}

func (a *app) completeSave(e *problemEntry, job saveJob, f savedFile) {
	if e.document.Builtin != "" { // the edited text becomes the user's own, and the built-in problem is restored
		problems := slices.Clone(a.problems)
		problems[slices.Index(problems, e)] = newBuiltinEntry(e.builtin, a.initialConfig)
		a.setProblems(slices.Insert(problems, problemTabCount, e))
	}
	e.syncDocument().CompleteSave(job.path, f.content)
	e.config.OriginPath = ""
	a.library.addRecent(job.path)
	// A file has one entry.
	switch other := a.findEntry(func(o *problemEntry) bool { return o != e && slices.Contains(f.aliases, o.document.Path) }); {
	case other == nil:
	case other.isModified():
		other.document.Detach()
		other.file.stopWatching()
	default:
		a.removeEntry(other)
	}
	if job.closesEntry && !e.isModified() {
		a.removeEntry(e)
	}
	if overrides := e.formatOverrides(); overrides != "" && !job.closesEntry {
		a.showNotification("Saved the text of "+e.document.Name+", which does not have "+overrides, widget.WarningColor)
	} else {
		a.showNotification("Saved "+job.path, widget.SuccessColor)
	}
}

func (a *app) handleSaveError(e *problemEntry, job saveJob, err error) {
	a.notification = notification{}
	name := filepath.Base(job.path)
	conflict, isConflict := errors.AsType[*document.ConflictError](err)
	saveAs := &widget.Button{Label: "Save as…", Tooltip: "Save under another name, or in another directory", Action: func() { a.openSaveDialog(e, "", job.closesEntry) }}
	switch {
	case !isConflict:
		a.askUser(name+" was not saved", capitalize(err.Error())+". Your text is still in the editor.", saveAs)
	case job.path != e.document.Path:
		job.replacedDigest = conflict.Found.Digest
		saveAs.Action = func() { a.openSaveDialog(e, job.path, job.closesEntry) }
		replace := &widget.Button{Label: "Replace", Tooltip: "Overwrite that file with your text", Action: func() { a.startSave(e, job) }}
		a.askUser("Replace "+name+"?", job.path+" already exists, and its present content would be lost.", saveAs, replace)
	default:
		if e.observeFile(conflict.Found, nil); e.document.Conflict != nil {
			a.askUser(name+" was not saved", conflictMessage, a.newConflictButtons(e, job.closesEntry)...)
		} else if e.isModified() { // only the file's encoding has changed
			a.startSave(e, saveJob{path: job.path, closesEntry: job.closesEntry})
		}
	}
}

const conflictMessage = "Another program has changed the file, and you have unsaved changes. Both versions are intact."

// newConflictButtons returns the ways to resolve the conflict that the document has now. If the file changes again, Keep mine asks again.
func (a *app) newConflictButtons(e *problemEntry, closesEntry bool) []*widget.Button {
	job := saveJob{e.document.Path, e.document.Conflict.Digest, closesEntry}
	return []*widget.Button{
		{Label: "Keep mine", Tooltip: "Save your text over the other program's", Action: func() { a.startSave(e, job) }},
		{Label: "Take theirs", Tooltip: "Load the file into the editor. Undo brings your text back", Action: func() {
			if e.document.Conflict != nil {
				e.document.TakeTheirs()
				e.reloadText()
			}
		}},
		{Label: "Save as…", Tooltip: "Keep both: save your text under another name", Action: func() { a.openSaveDialog(e, "", closesEntry) }},
	}
}

// closeDocument closes an entry, but asks first if its text is in no file.
func (a *app) closeDocument(e *problemEntry) {
	switch {
	case e.file.saveTask.isBusy():
		e.file.queuedSave = func() { a.closeDocument(e) }
	case e.isModified() || e.document.ReadErr != nil:
		a.askUser("Save "+e.document.Name+"?", "Its unsaved text is lost if you discard it.",
			&widget.Button{Label: "Discard", Tooltip: "Close without saving", Action: func() { a.removeEntry(e) }},
			&widget.Button{Kind: widget.PrimaryButton, Label: "Save", Key: "Enter", IsKeyHidden: true, Tooltip: "Save, and then close", Action: func() { a.saveDocument(e, true) }})
	default:
		a.removeEntry(e)
	}
}
