package window

import (
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// popups holds the open menu, or the stack of open dialogs. Background work may open or close a dialog at any time.
type popups struct {
	layoutMenu func()    // nil unless a menu is open
	dialogs    []*dialog // only the last is on show
}

// dialog is an entry of the stack of dialogs.
type dialog struct {
	layout   func()
	question string // the title, if askUser opened it
}

// openDialog shows d in place of any menu or dialog. That dialog returns when d closes.
func (p *popups) openDialog(d *dialog) {
	p.layoutMenu = nil
	p.dialogs = append(p.dialogs, d)
}

func (p *popups) closeDialog(d *dialog) {
	p.dialogs = slices.DeleteFunc(p.dialogs, func(other *dialog) bool { return other == d })
}

// getTopDialog returns the dialog on show, or nil.
func (p *popups) getTopDialog() *dialog {
	if len(p.dialogs) == 0 {
		return nil
	}
	return p.dialogs[len(p.dialogs)-1]
}

func (p *popups) closeMenu() { p.layoutMenu = nil }

func (p *popups) hasPopup() bool { return p.layoutMenu != nil || len(p.dialogs) > 0 }

func (p *popups) layoutPopup() {
	if d := p.getTopDialog(); d != nil {
		d.layout()
	} else if p.layoutMenu != nil {
		p.layoutMenu()
	}
}

// openStatelessDialog opens a dialog whose layout function is all its state, and passes that a function that closes it.
func (p *popups) openStatelessDialog(layout func(dismiss func())) {
	d := new(dialog)
	d.layout = func() { layout(func() { p.closeDialog(d) }) }
	p.openDialog(d)
}

// attachMenu makes b open a menu, whose items are listed anew for each layout, and returns b.
func (a *app) attachMenu(b *widget.Button, listItems func() []*widget.Button) *widget.Button {
	b.Action = func() { a.layoutMenu = func() { a.ui.AddMenu(b.Box, listItems(), a.closeMenu) } }
	return b
}

// askUser opens a dialog with a message, a Cancel button and choices, each of which closes it. It replaces any
// question with the same title.
func (a *app) askUser(title, message string, choices ...*widget.Button) {
	const width = 460
	a.dialogs = slices.DeleteFunc(a.dialogs, func(d *dialog) bool { return d.question == title })
	d := &dialog{question: title}
	dismiss := func() { a.closeDialog(d) }
	for _, b := range choices {
		action := b.Action
		b.Action = func() {
			dismiss()
			action()
		}
	}
	choices = slices.Insert(choices, 0, &widget.Button{Label: "Cancel", Tooltip: "Change nothing", Action: dismiss})
	d.layout = func() {
		c := &widget.Column{Width: width}
		c.AddText(message, widget.BodyFont, render.ForegroundColor, 8)
		c.AddSpace(18)
		c.AddButtons(nil, choices)
		a.ui.AddColumn(c, a.ui.AddDialog(title, render.Pt(width, c.Height()), dismiss), nil)
	}
	a.openDialog(d)
}
