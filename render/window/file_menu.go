package window

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control/archive"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// newFileMenu returns the File button, and makes the keys of its items work.
func (a *app) newFileMenu() *widget.Button {
	a.ui.AddShortcuts(a.newFileButtons()...)
	a.ui.AddShortcuts(
		&widget.Button{Key: "Ctrl+P", Help: "Edit the problem, or return to the runs", Action: a.toggleEditor},
		&widget.Button{Key: "Ctrl+Enter", Help: "Solve the edited text at once", Action: func() { a.entry.compiled.isForced = true }},
	)
	return a.attachMenu(&widget.Button{Kind: widget.MenuButton, Label: "File", Tooltip: "Write, open and save problems"}, func() []*widget.Button {
		return append(a.newFileButtons(), a.newRecentButtons()...)
	})
}

func (a *app) newFileButtons() []*widget.Button {
	e := a.entry
	savedText, isKnown := e.document.SavedText()
	return []*widget.Button{
		{Label: "New…", Key: "Ctrl+N", Help: "A new problem, blank or from a template", Action: a.openTemplateDialog},
		{Label: "Open…", Key: "Ctrl+O", Help: "Open a problem, a solution or a figure", Action: func() {
			extensions := []string{problemExtension, archive.Extension, string(figure.PNG)}
			a.openFileDialog(fileRequest{title: "Open a problem, a solution or a figure", directory: a.suggestDirectory(), extensions: extensions, onChoose: a.openFile})
		}},
		{Label: "Save", Key: "Ctrl+S", Help: "Save the problem's text", Action: func() { a.saveDocument(e, false) }},
		{Label: "Save as…", Key: "Ctrl+Shift+S", Help: "Save the problem's text under another name", Action: func() { a.openSaveDialog(e, "", false) }},
		{Label: "Revert", Tooltip: "Return to the saved or built-in text. Undo brings your changes back", Disabled: !isKnown || !e.isModified(), Action: func() {
			e.editor.ReplaceAll(savedText)
			a.showEditor()
		}},
		{Label: "Close", Tooltip: "Close this problem. The built-in ones stay open", Disabled: e.document.Builtin != "", Action: func() { a.closeDocument(e) }},
	}
}

func (a *app) newRecentButtons() (buttons []*widget.Button) {
	for _, path := range a.library.recentPaths {
		label := filepath.Base(path) + " in " + filepath.Base(filepath.Dir(path))
		buttons = append(buttons, &widget.Button{Label: widget.BodyFont.Truncate(label, 300), Tooltip: path, Action: func() { a.openFile(path) }})
	}
	if buttons == nil {
		return nil
	}
	return slices.Insert(buttons, 0, &widget.Button{Label: "Recent files", Disabled: true})
}

// suggestDirectory returns the directory of the file on show, or else of the most recent one, or else that of the exports.
func (a *app) suggestDirectory() string {
	if path := cmp.Or(a.entry.document.Path, a.entry.config.OriginPath, cmp.Or(a.library.recentPaths...)); path != "" {
		return filepath.Dir(path)
	}
	return a.initialConfig.OutputDirectory
}

// openTemplateDialog offers the blank problem and the built-in ones as the text of a new document.
func (a *app) openTemplateDialog() {
	const rowHeight, titleWidth = 26, 250
	templates := []problem.Builtin{{Title: "Blank problem", About: "Two states and a control, with comments that say what to change.", Source: blankSource}}
	for _, e := range a.problems {
		if e.document.Builtin != "" {
			templates = append(templates, e.builtin)
		}
	}
	var scroll widget.Scroll
	a.openStatelessDialog(func(dismiss func()) {
		r := a.ui.AddDialog("New problem from", render.Pt(860, rowHeight*float64(len(templates))), dismiss)
		c := a.newColumn(r)
		for k, template := range templates {
			row := &widget.Button{Kind: widget.Row, Label: template.Title, Tooltip: template.About, Action: func() {
				dismiss()
				a.createDocument(template.Source)
			}}
			if k == 0 {
				row.Key = "Enter"
			}
			c.AddRow(rowHeight, row)
			about := render.RegularFont.Truncate(template.About, r.Width()-titleWidth-10)
			c.AddOverlay(c.Height()-rowHeight, &widget.Canvas{Tooltip: template.About, OnDraw: func(d *render.Drawing, box render.Rect) {
				d.DrawText(about, render.Pt(box.Min.X+titleWidth, box.Center().Y), render.AlignLeft, render.RegularFont, render.MutedColor)
			}})
		}
		a.ui.AddColumn(c, r, &scroll)
	})
}

// capitalize makes a sentence of an error message, which begins with an ASCII letter.
func capitalize(message string) string { return strings.ToUpper(message[:1]) + message[1:] }

// addModifiedMark adds a dot to the corner of a tab if any of its entries has unsaved text. It takes no room, so no tab moves.
func (a *app) addModifiedMark(tab *widget.Button, entries ...*problemEntry) {
	if !slices.ContainsFunc(entries, (*problemEntry).isModified) {
		return
	}
	tab.Tooltip += ". The dot marks unsaved text"
	a.ui.Add(&widget.Canvas{OnDraw: func(d *render.Drawing, _ render.Rect) {
		d.FillCircle(render.Pt(tab.Box.Min.X+5, tab.Box.Center().Y), 3, widget.WarningColor)
	}})
}
