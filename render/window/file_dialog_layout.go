package window

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/render/widget"
)

const fileRowHeight = 26

func (a *app) layoutFileDialog(d *fileDialog) {
	r := a.ui.AddDialog(d.title, render.Pt(620, 440), d.close)
	up := &widget.Button{Label: "Up", Tooltip: "Show the parent directory", Disabled: filepath.Dir(d.listing.path) == d.listing.path, Action: func() {
		d.showDirectory(a.tasks, filepath.Dir(d.listing.path))
	}}
	home := &widget.Button{Label: "Home", Tooltip: "Show your home directory", Action: func() { d.showDirectory(a.tasks, resolveTypedPath("", "~")) }}
	top := a.newColumn(r)
	buttons := []*widget.Button{up, home}
	if d.mode != openFileMode {
		buttons = append(buttons, &widget.Button{Label: "New directory", Tooltip: "Create a directory in this one", Action: func() { a.promptNewDirectory(d) }})
	}
	top.AddButtons(buttons)
	r = a.addAtTop(r, top)
	field := &d.pathField
	if a.ui.Focused() == widget.TextInput(d.newDirectoryField) {
		field = d.newDirectoryField
	}
	last := buttons[len(buttons)-1].Box
	field.Box = render.Rect{Min: render.Pt(last.Max.X+widget.Gap, last.Min.Y), Max: render.Pt(r.Max.X, last.Max.Y)}
	a.ui.Add(field)
	for _, key := range slices.Sorted(maps.Keys(selectionSteps)) { // for when no field has the keyboard
		a.ui.AddShortcuts(&widget.Button{Key: key, Action: func() { d.handleKey(key) }})
	}

	bottom := &widget.Column{Width: r.Width(), LabelWidth: 50}
	bottom.AddSpace(2 * widget.Gap)
	if d.err != nil {
		bottom.AddText(d.err.Error(), render.RegularFont, widget.ErrorColor, 3)
		bottom.AddSpace(widget.Gap)
	} else if d.listing.isTruncated {
		bottom.AddText(fmt.Sprintf("Only %d entries are listed. Type the name of any other.", len(d.listing.entries)), render.RegularFont, render.MutedColor, 1)
		bottom.AddSpace(widget.Gap)
	}
	if d.mode != directoryMode {
		bottom.AddLabel("Name", d.nameField.Tooltip)
		bottom.AddRow(widget.ButtonHeight, &d.nameField)
		bottom.AddSpace(2 * widget.Gap)
	}
	accept := &widget.Button{Kind: widget.PrimaryButton, Key: "Enter", IsKeyHidden: true, Action: func() { d.submitChoice(a.tasks) }}
	accept.Label = [...]string{openFileMode: "Open", saveFileMode: "Save", directoryMode: "Choose"}[d.mode]
	accept.Tooltip = accept.Label + " what is selected or typed"
	if d.selected.isDirectory && d.mode == saveFileMode {
		accept.Label = "Open"
	}
	bottom.AddButtons(nil, []*widget.Button{{Label: "Cancel", Tooltip: "Close without choosing", Action: d.close}, accept})
	a.layoutFileList(d, a.addAtBottom(r, bottom))
}

// layoutFileList lays out the rows that are in view, so that the cost does not depend on the size of the directory.
func (a *app) layoutFileList(d *fileDialog, r render.Rect) {
	a.ui.Add(&widget.Canvas{Box: r, OnDraw: func(drawing *render.Drawing, box render.Rect) {
		widget.DrawCard(drawing, box, 5, render.White, render.GridColor)
		if len(d.matches) == 0 && d.err == nil {
			drawing.DrawText(d.describeEmptyList(), box.Center(), render.AlignCenter, widget.BodyFont, render.MutedColor)
		}
	}})
	r = r.Crop(4, 4, 14, 4)
	rowCount := int(r.Height()/fileRowHeight) + 2
	first := max(min(int(d.scroll.Offset()/fileRowHeight), len(d.matches)-rowCount), 0)
	last := min(first+rowCount, len(d.matches))
	c := a.newColumn(r)
	c.AddSpace(fileRowHeight * float64(first))
	for _, entry := range d.matches[first:last] {
		row := &widget.Button{Kind: widget.Row, Label: entry.name, On: entry == d.selected, Action: func() { d.clickEntry(a.tasks, entry) }}
		if entry.isDirectory {
			row.Label += string(filepath.Separator)
		}
		c.AddRow(fileRowHeight, row)
	}
	c.AddSpace(fileRowHeight * float64(len(d.matches)-last))
	a.ui.AddColumn(c, r, &d.scroll)
}

func (d *fileDialog) describeEmptyList() string {
	switch {
	case d.task.isBusy():
		return "Reading the directory…"
	case len(d.listing.entries) > 0:
		return "No name here contains that text"
	case d.mode == directoryMode:
		return "No subdirectories"
	}
	return "No " + strings.Join(d.extensions, ", ") + " files here"
}
