package window

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// minNoticeRoom is the height that the tallest notice needs, with a few lines of the editor above it.
const minNoticeRoom = 220

// notice is a message about the text on show, with the actions that answer it.
type notice struct {
	text    string
	color   render.Color
	buttons []*widget.Button
	onClick func()
}

// findTextError returns the error of the text as it was last compiled, or else a solver error that has a line, or nil.
func (a *app) findTextError() *problem.Error {
	s := a.session
	if a.entry.compiled.err != nil || s.solveErr == nil {
		return a.entry.compiled.err
	}
	if line := s.problem.FindErrorLine(s.solveErr); line > 0 {
		return &problem.Error{Line: line, Message: "the solver refuses this line, for the reason shown over the plot"}
	}
	return nil
}

func formatTextError(err *problem.Error) string {
	if err.Line == 0 {
		return err.Message
	}
	return fmt.Sprintf("Line %d: %s", err.Line, err.Message)
}

// formatTextStatus returns the status line while the solution on show is not that of the editor's text, and otherwise "".
func (a *app) formatTextStatus() (string, render.Color) {
	suffix := "; the picture is of the earlier text"
	if a.session.solution == nil {
		suffix = ""
	}
	switch e := a.entry; {
	case e.compiled.text != e.editor.Text() && e.compiled.filename != "":
		return "Solving when you pause" + suffix, widget.AccentColor
	case e.compiled.err != nil:
		return "The text has an error" + suffix, widget.ErrorColor
	case a.isPlaceholder:
		return "Reading the problem…", widget.AccentColor
	}
	return "", render.Color{}
}

// formatOverrides lists the parameters whose solved values are set by a slider or by the command, and not by the text.
func (e *problemEntry) formatOverrides() string {
	if e.workspace == nil {
		return ""
	}
	overrides := e.workspace.session.problem.Overrides
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		parts = append(parts, name+" = "+render.FormatNumber(overrides[name], 6))
	}
	return strings.Join(parts, ", ")
}

// listAlerts returns the notices that must be seen whichever panel is open, the most urgent first.
func (a *app) listAlerts() (notices []notice) {
	e := a.entry
	switch d := e.document; {
	case d.Conflict != nil:
		notices = append(notices, notice{text: conflictMessage, color: widget.WarningColor, buttons: a.newConflictButtons(e, false)})
	case d.ReadErr != nil:
		notices = append(notices, notice{text: capitalize(d.ReadErr.Error()) + ". Its text is still in the editor.", color: widget.WarningColor})
	}
	if err := a.findTextError(); err != nil {
		notices = append(notices, notice{text: formatTextError(err), color: widget.ErrorColor, onClick: func() { a.showEditorAt(err.Line, err.Column) }})
	}
	if err := a.library.draftErr; err != nil {
		notices = append(notices, notice{text: "Unsaved text will not survive a close or a crash: " + err.Error(), color: widget.WarningColor})
	}
	return notices
}

// newOverrideNotice returns the notice that the solved parameters are not those of the text.
func (a *app) newOverrideNotice() notice {
	e := a.entry
	p := a.session.problem
	isCurrent := !e.isCompilationDue() && e.compiled.err == nil && !a.parameters.isPending()
	isInText := func(name string) bool { // an implicit noise scale is not
		return slices.ContainsFunc(p.Formulation.Parameters, func(written problem.NamedExpression) bool { return written.Name == name })
	}
	isWritable := slices.ContainsFunc(slices.Collect(maps.Keys(p.Overrides)), isInText)
	return notice{text: "Solved with " + e.formatOverrides() + ". The text differs, and Save writes only the text.", color: widget.AccentColor, buttons: []*widget.Button{
		{Label: "Write into the text", Tooltip: "Put these values under [parameters]", Disabled: !isCurrent || !isWritable, Action: func() {
			e.editor.ReplaceAll(p.WriteOverrides())
			a.removeOverrides(isInText)
		}},
		{Label: "Use the text's values", Tooltip: "Undo the changes made with the sliders or --set", Disabled: !isCurrent, Action: func() {
			a.removeOverrides(func(string) bool { return true })
		}},
	}}
}

// removeOverrides returns the parameters that match to the values of the text, which it compiles again.
func (a *app) removeOverrides(matches func(name string) bool) {
	base := *a.parameters.base
	base.Overrides = maps.Clone(base.Overrides)
	for _, values := range []map[string]float64{base.Overrides, a.parameters.values} {
		maps.DeleteFunc(values, func(name string, _ float64) bool { return matches(name) })
	}
	a.parameters.base = &base
	a.entry.compiled.isForced = true
	if a.isEditorVisible() {
		a.showEditor()
	}
}

// layoutNotices lays out the notices at the bottom of the Problem panel, and returns the remaining area.
func (a *app) layoutNotices(r render.Rect) render.Rect {
	notices := a.listAlerts()
	if len(a.session.problem.Overrides) > 0 {
		notices = append(notices, a.newOverrideNotice())
	}
	for _, n := range notices {
		if r.Height() >= minNoticeRoom {
			r = a.layoutNotice(r, n)
		}
	}
	return r
}

// layoutNotice lays out a notice at the bottom of r, and returns the remaining area.
func (a *app) layoutNotice(r render.Rect, n notice) render.Rect {
	const margin = 8
	c := a.newColumn(r.Inset(margin))
	c.AddText(n.text, render.RegularFont, n.color.Mix(render.ForegroundColor, 0.45), 4)
	if n.buttons != nil {
		c.AddSpace(widget.Gap)
		c.AddButtons(n.buttons)
	}
	card := &widget.Canvas{Label: "Notice", Tooltip: n.text, OnDraw: func(d *render.Drawing, box render.Rect) {
		widget.DrawCard(d, box, 6, n.color.Mix(render.White, 0.92), n.color.Mix(render.White, 0.3))
	}}
	if n.onClick != nil {
		card.Tooltip += ". Click to go there"
		card.OnDrag = func(render.Rect, render.Point, render.Point) { n.onClick() }
	}
	card.Box = r.Crop(0, r.Height()-c.Height()-2*margin, 0, 0)
	a.ui.Add(card)
	a.ui.AddColumn(c, card.Box.Inset(margin), nil)
	r.Max.Y = card.Box.Min.Y - 2*widget.Gap
	return r
}

// layoutStageAlerts lays out the alerts at the bottom of the stage, and returns the remaining area.
func (a *app) layoutStageAlerts(r render.Rect) render.Rect {
	if alerts := a.listAlerts(); len(alerts) > 0 { // the stage has room for one, and the Problem panel has the rest
		return a.layoutNotice(r, alerts[0])
	}
	return r
}

// drawEarlierTextLabel marks the plot while the text has an error.
func (a *app) drawEarlierTextLabel(d *render.Drawing) {
	if a.entry.compiled.err == nil || a.session.renderer.current == nil {
		return
	}
	area := a.display.room.Bounds // of a surface
	if a.plot != nil {
		area = a.plot.Area
	}
	if left := a.layout.comparison.leftPlot; left != nil {
		area.Min.X = left.Area.Min.X
	}
	const text = "This is the solution of the earlier text"
	width := render.RegularFont.MeasureWidth(text) + 24
	box := render.NewRect(area.Center().X-width/2, area.Max.Y-widget.ButtonHeight-10, width, widget.ButtonHeight)
	widget.DrawCard(d, box, 6, render.White, widget.ErrorColor)
	d.DrawText(text, box.Center(), render.AlignCenter, render.RegularFont, widget.ErrorColor)
}
