package window

import (
	"context"
	"strings"

	"bellmesh/internal/document"
	"bellmesh/render"
	"bellmesh/render/equation"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// editorCardFraction is the part of the window's width that the left card takes while it holds the editor.
const editorCardFraction = 0.5

// problemPanelState is the state of the Problem panel that all problems share.
type problemPanelState struct {
	isEditing, showsReference bool
	referenceScroll           widget.Scroll
	// wasCovered says that a popup or the presentation mode covered the panel, and hadFocus that the editor had the keyboard before that.
	hadFocus, wasCovered bool
}

// sheetView typesets the solved problem in the background.
type sheetView struct {
	sheet  *equation.Sheet // nil before the first result
	scroll widget.Scroll
	task   task[*equation.Sheet]
	// needed is set by each layout that shows the sheet, and requested is what the task was last started on.
	needed, requested sheetKey
}

type sheetKey struct {
	problem *problem.Problem
	width   float64
}

var tokenColors = [...]render.Color{
	problem.CommentToken: render.RGB(0x6b7686), problem.HeadingToken: render.RGB(0x7a3fb0), problem.KeyToken: widget.AccentColor,
	problem.StringToken: render.RGB(0x17694a), problem.NumberToken: render.RGB(0xa5520a),
}

func newProblemEditor() widget.Editor {
	const maxCachedLineCount = 500
	cache := map[string][]widget.Span{} // every frame asks for all the visible lines
	return widget.Editor{Label: "Problem text", MaxLength: document.MaxTextLength, Highlight: func(line string) []widget.Span {
		spans, isCached := cache[line]
		if isCached {
			return spans
		}
		for _, token := range problem.TokenizeLine(line) {
			spans = append(spans, widget.Span{From: token.From, To: token.To, Color: tokenColors[token.Kind]})
		}
		if len(cache) >= maxCachedLineCount {
			clear(cache)
		}
		cache[strings.Clone(line)] = spans
		return spans
	}}
}

func (a *app) isEditorVisible() bool {
	return a.isPlaceholder || a.panel == problemPanel && a.problemPanel.isEditing && !a.magnification.isPresenting
}

// showEditor opens the editor and gives it the keyboard.
func (a *app) showEditor() {
	a.magnification.isPresenting = false
	a.panel = problemPanel
	a.problemPanel.isEditing = true
	a.problemPanel.hadFocus = true
	a.ui.Focus(&a.entry.editor)
}

// showEditorAt is showEditor with the caret at a position, unless its line is 0.
func (a *app) showEditorAt(line, column int) {
	if a.showEditor(); line > 0 {
		a.updateLayout()
		a.entry.editor.GoTo(line+5, 1) // brings the following lines into view too
		a.entry.editor.GoTo(line, max(column, 1))
	}
}

func (a *app) toggleEditor() {
	if a.ui.Focused() == widget.TextInput(&a.entry.editor) {
		a.selectPanel(runsPanel)
	} else {
		a.showEditor()
	}
}

// restoreEditorFocus returns the keyboard to the editor after a menu, a dialog or the presentation mode, since the next
// keys would otherwise be shortcuts. It reports whether it did.
func (a *app) restoreEditorFocus() bool {
	p := &a.problemPanel
	editor := widget.TextInput(&a.entry.editor)
	isCovered := a.hasPopup() || a.magnification.isPresenting
	isRestored := !isCovered && p.wasCovered && p.hadFocus && a.isEditorVisible()
	if isRestored {
		a.ui.Focus(editor)
	}
	if p.wasCovered = isCovered; !isCovered {
		p.hadFocus = a.ui.Focused() == editor
	}
	return isRestored
}

// layoutPlaceholder lays out the editor beside an empty card, for a document that has had no valid text.
func (a *app) layoutPlaceholder() {
	a.layoutCards(0, editorCardFraction)
	a.layoutProblemPanel(a.layout.sceneCard.Inset(widget.Padding))
	text := "Reading the problem…"
	if a.entry.compiled.err != nil {
		text = "It will be solved here as soon as the error is corrected."
	}
	a.ui.Add(&widget.Canvas{Box: a.layout.plotCard, OnDraw: func(d *render.Drawing, box render.Rect) {
		d.DrawText(text, box.Center(), render.AlignCenter, widget.BodyFont, render.MutedColor)
	}})
}

// layoutProblemPanel lays out the equations or the editor, between the toolbar and any notices.
func (a *app) layoutProblemPanel(r render.Rect) {
	e := a.entry
	isEditing := a.isEditorVisible()
	views := []*widget.Button{
		{Kind: widget.RadioButton, Label: "Equations", Tooltip: "The problem that is being solved, typeset", On: !isEditing, Disabled: a.isPlaceholder, Action: func() { a.problemPanel.isEditing = false }},
		{Kind: widget.RadioButton, Label: "Edit", Tooltip: "Change the problem's text (Ctrl+P). It is solved again when you pause", On: isEditing, Action: a.showEditor},
	}
	toolbar := a.newColumn(r)
	if isEditing {
		toolbar.AddButtons(views, a.newEditorButtons())
	} else {
		toolbar.AddButtons(views)
	}
	r = a.layoutNotices(a.addAtTop(r, toolbar))
	if !isEditing {
		a.layoutSheet(r)
		return
	}
	if a.problemPanel.showsReference {
		r = a.layoutReference(r)
	}
	e.editor.ErrorLine, e.editor.ErrorColumn = 0, 0
	if err := a.findTextError(); err != nil && e.compiled.text == e.editor.Text() { // an edit may have moved its line
		e.editor.ErrorLine, e.editor.ErrorColumn = err.Line, err.Column
	}
	isResized := e.editor.Box != r
	e.editor.Box = r
	a.ui.Add(&e.editor)
	if isResized && a.ui.Focused() == widget.TextInput(&e.editor) {
		e.editor.RevealCaret()
	}
}

var greekLetterNames = strings.Fields(`alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega
	Gamma Delta Theta Lambda Sigma Phi Psi Omega`)

func (a *app) newEditorButtons() []*widget.Button {
	editor := &a.entry.editor
	keepFocus := func(action func()) func() {
		return func() {
			action()
			a.showEditor()
			editor.RevealCaret()
		}
	}
	greek := a.attachMenu(&widget.Button{Kind: widget.MenuButton, Label: "αβ", Tooltip: `Insert a Greek letter, or type its name as \theta and press Tab`}, func() (items []*widget.Button) {
		for _, name := range greekLetterNames {
			letter := render.FormatSymbol(name)
			items = append(items, &widget.Button{Label: letter, Key: `\` + name, Action: keepFocus(func() { editor.Insert(letter) })})
		}
		return items
	})
	p := &a.problemPanel
	return []*widget.Button{
		{Label: "Undo", Tooltip: "Undo the last edit (Ctrl+Z)", Disabled: !editor.CanUndo(), Action: keepFocus(editor.Undo)},
		{Label: "Redo", Tooltip: "Redo the edit that was undone (Ctrl+Shift+Z)", Disabled: !editor.CanRedo(), Action: keepFocus(editor.Redo)},
		greek,
		{Kind: widget.CheckBox, Label: "Reference", Tooltip: "List the keys, operators and functions", On: p.showsReference, Action: keepFocus(func() { p.showsReference = !p.showsReference })},
	}
}

func (a *app) layoutSheet(r render.Rect) {
	v := &a.sheetView
	v.needed = sheetKey{a.session.problem, r.Width()}
	sheet := v.sheet
	if sheet == nil {
		return
	}
	c := a.newColumn(r)
	canvas := &widget.Canvas{Label: "Typeset equations", OnDraw: func(d *render.Drawing, box render.Rect) { sheet.Draw(d, box.Min) }}
	canvas.OnDrag = func(box render.Rect, start, _ render.Point) {
		if !a.isEditorVisible() {
			a.showEditorAt(sheet.FindLine(start.Sub(box.Min)), 1)
		}
	}
	c.AddRow(sheet.Height(), canvas)
	hint := a.newColumn(r)
	hint.AddSpace(widget.Gap)
	hint.AddText("Click an equation to edit it", render.SmallFont, widget.AccentColor, 1)
	a.ui.AddColumn(c, a.addAtBottom(r, hint), &v.scroll)
}

// updateSheet typesets the problem again when it or the width changes, and reports whether a sheet has arrived.
func (a *app) updateSheet() bool {
	v := &a.sheetView
	result, finished := v.task.pollResult()
	if finished {
		v.sheet = result.value
	}
	if key := v.needed; key != v.requested && !v.task.isBusy() {
		v.requested = key
		v.task.start(a.tasks, func(context.Context) (*equation.Sheet, error) { return equation.Layout(key.problem, key.width), nil })
	}
	return finished
}
