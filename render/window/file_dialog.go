package window

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/render/widget"
)

// fileDialogMode is what a file dialog chooses.
type fileDialogMode uint8

const (
	openFileMode fileDialogMode = iota // an existing file
	saveFileMode                       // a file that may exist
	directoryMode
)

// fileRequest configures a file dialog.
type fileRequest struct {
	mode      fileDialogMode
	title     string
	directory string // shown first; "" is the working directory
	name      string // the initial file name
	// extensions are those of the listed files, in lower case. In saveFileMode, a name without one gets the first.
	extensions []string
	// onChoose receives an absolute path, after the dialog has closed.
	onChoose func(path string)
}

// fileDialog is the state of an open file dialog.
type fileDialog struct {
	dialog
	fileRequest
	close func()

	pathField, nameField widget.Field
	newDirectoryField    *widget.Field // replaces pathField while it has the focus
	scroll               widget.Scroll
	task                 task[fileLookup]
	listing              directoryListing
	matches              []directoryEntry // the entries that the typed name leaves
	knownName            string           // the text of nameField that matches and selected account for
	selected             directoryEntry
	err                  error
}

// fileLookup is the result of looking up a path: the user's choice, or else a directory to show.
type fileLookup struct {
	chosenPath string
	listing    directoryListing
}

// openFileDialog opens a dialog that chooses a file or a directory. It closes any other file dialog.
func (a *app) openFileDialog(request fileRequest) {
	if a.fileDialog != nil {
		a.fileDialog.close()
	}
	d := &fileDialog{fileRequest: request}
	d.close = func() {
		d.task.cancelWork()
		a.fileDialog = nil
		a.closeDialog(&d.dialog)
	}
	d.listing.path, _ = filepath.Abs(d.directory)
	d.pathField = widget.Field{Label: "Directory", Tooltip: "The directory that is listed. Type another and press Enter; ~ is your home directory"}
	d.pathField.SetText(d.listing.path)
	d.pathField.OnSubmit = func() { d.showDirectory(a.tasks, resolveTypedPath(d.listing.path, d.pathField.Text())) }
	d.nameField = widget.Field{Label: "Name", Tooltip: "The file's name in this directory, or a whole path", IsLive: true}
	d.nameField.Accept = func(text string) error {
		if text != d.knownName { // Enter keeps the selection
			d.filterEntries(text)
		}
		return nil
	}
	d.nameField.SetText(d.name)
	d.nameField.OnSubmit = func() { d.submitChoice(a.tasks) }
	d.nameField.OnKey = d.handleKey
	d.pathField.OnKey = d.handleKey
	d.showDirectory(a.tasks, d.listing.path)
	a.fileDialog = d
	d.layout = func() { a.layoutFileDialog(d) }
	a.openDialog(&d.dialog)
	if d.mode != directoryMode {
		a.ui.Focus(&d.nameField)
		d.nameField.Select(0, len(d.name)-len(filepath.Ext(d.name)))
	}
}

func (d *fileDialog) showDirectory(group taskGroup, path string) {
	d.task.start(group, func(ctx context.Context) (lookup fileLookup, err error) {
		lookup.listing, err = listDirectory(ctx, path, d.extensions)
		return lookup, err
	})
}

// filterEntries leaves the entries whose names contain text, when a file is being opened.
func (d *fileDialog) filterEntries(text string) {
	d.knownName = text
	d.matches = d.listing.entries
	d.selected = directoryEntry{}
	d.err = nil
	if text = strings.ToLower(text); d.mode == openFileMode && text != "" {
		d.matches = slices.DeleteFunc(slices.Clone(d.matches), func(e directoryEntry) bool { return !strings.Contains(e.lowercaseName, text) })
	}
}

// submitChoice chooses the selected entry or the typed name, or enters it if it is a directory.
func (d *fileDialog) submitChoice(group taskGroup) {
	path := resolveTypedPath(d.listing.path, d.nameField.Text())
	onlyMatch := ""
	switch {
	case d.selected.name != "":
		path = filepath.Join(d.listing.path, d.selected.name)
	case d.mode == directoryMode:
		path = resolveTypedPath(d.listing.path, d.pathField.Text())
	case d.mode == openFileMode && len(d.matches) == 1 && d.nameField.Text() != "":
		onlyMatch = filepath.Join(d.listing.path, d.matches[0].name)
	}
	d.task.start(group, func(ctx context.Context) (lookup fileLookup, err error) {
		info, err := os.Stat(path)
		if err != nil && onlyMatch != "" { // the typed name may be that of a file that is not listed
			path = onlyMatch
			info, err = os.Stat(path)
		}
		switch isDirectory := err == nil && info.IsDir(); {
		case d.mode == directoryMode || isDirectory:
			if lookup.listing, err = listDirectory(ctx, path, d.extensions); d.mode == directoryMode {
				lookup.chosenPath = path
			}
			return lookup, err
		case d.mode == openFileMode && err != nil:
			return lookup, describePathError("open", path, err)
		case d.mode == saveFileMode && !slices.Contains(d.extensions, strings.ToLower(filepath.Ext(path))):
			path += d.extensions[0]
		}
		return fileLookup{chosenPath: path}, nil
	})
}

// clickEntry selects an entry, or opens it if it is selected already.
func (d *fileDialog) clickEntry(group taskGroup, entry directoryEntry) {
	switch {
	case entry == d.selected && entry.isDirectory:
		d.showDirectory(group, filepath.Join(d.listing.path, entry.name))
	case entry == d.selected:
		d.submitChoice(group)
	}
	d.selectEntry(entry)
}

func (d *fileDialog) selectEntry(entry directoryEntry) {
	d.selected = entry
	if !entry.isDirectory {
		d.knownName = entry.name
		d.nameField.SetText(entry.name)
		d.nameField.Select(0, len(entry.name))
	}
}

// selectionSteps has the number of rows by which each key moves the selection.
var selectionSteps = map[string]int{"Up": -1, "Down": 1, "PageUp": -10, "PageDown": 10}

// handleKey closes the dialog or moves its selection, and reports whether the key does either.
func (d *fileDialog) handleKey(key string) bool {
	step := selectionSteps[key]
	switch {
	case key == "Esc":
		d.close()
	case step == 0:
		return false
	case len(d.matches) > 0:
		index := min(max(slices.Index(d.matches, d.selected)+step, 0), len(d.matches)-1)
		d.selectEntry(d.matches[index])
		d.scroll.RevealRow(fileRowHeight*float64(index), fileRowHeight)
	}
	return true
}

// promptNewDirectory asks for the name of a subdirectory, and then creates and lists it.
func (a *app) promptNewDirectory(d *fileDialog) {
	field := &widget.Field{Label: "New directory name", Placeholder: "Name of the new directory", Tooltip: "Enter creates the directory, and Esc cancels"}
	field.OnSubmit = func() {
		path := resolveTypedPath(d.listing.path, field.Text())
		d.task.start(a.tasks, func(ctx context.Context) (lookup fileLookup, err error) {
			if err = os.MkdirAll(path, 0o777); err != nil {
				return lookup, describePathError("create", path, err)
			}
			lookup.listing, err = listDirectory(ctx, path, d.extensions)
			return lookup, err
		})
	}
	d.newDirectoryField = field
	a.ui.Focus(field)
}

// updateFileDialog keeps the keyboard in the name field, applies a finished lookup, and reports whether there was one.
func (a *app) updateFileDialog() bool {
	d := a.fileDialog
	if d == nil {
		return false
	}
	if d.mode != directoryMode && a.ui.Focused() == nil && a.getTopDialog() == &d.dialog {
		a.ui.Focus(&d.nameField)
	}
	result, finished := d.task.pollResult()
	switch {
	case !finished:
		return false
	case result.err != nil:
		d.err = result.err
	case result.value.chosenPath != "":
		d.close()
		d.onChoose(result.value.chosenPath)
		return true
	default:
		isNameDirectory := resolveTypedPath(d.listing.path, d.nameField.Text()) == result.value.listing.path
		if isNameDirectory || d.mode == openFileMode && d.listing.path != result.value.listing.path {
			d.nameField.SetText(d.name)
		}
		d.listing = result.value.listing
		d.scroll = widget.Scroll{}
		d.pathField.SetText(d.listing.path)
		d.filterEntries(d.nameField.Text())
	}
	return true
}
