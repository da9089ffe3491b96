package window

import (
	"slices"
	"strconv"

	"bellmesh/render"
	"bellmesh/render/widget"
)

var logoFont = render.Font{Size: 18, Bold: true}

// layoutHeader lays out the problems' tabs on the left, and the menus and the export on the right.
func (a *app) layoutHeader() {
	export := a.newExportButton()
	view := a.attachMenu(&widget.Button{Kind: widget.MenuButton, Label: "View", Tooltip: "The presentation mode, the size of the text, and help"}, a.newViewButtons)
	a.ui.AddShortcuts(a.newViewButtons()...)
	right := a.layoutHeaderButtons(a.newFileMenu(), export, view)

	x := float64(gutter - 8)
	if a.hasLogo() {
		x = 112
	}
	addTab := func(b *widget.Button, entries ...*problemEntry) {
		b.IsKeyHidden = a.size.X < compactWidth
		b.Box = render.NewRect(x, 0, b.MeasureWidth(), headerHeight)
		a.ui.Add(b)
		a.addModifiedMark(b, entries...)
		x = b.Box.Max.X
	}
	for k, entry := range a.problems[:problemTabCount] {
		addTab(&widget.Button{
			Kind: widget.Tab, Label: entry.formatLabel(), Key: strconv.Itoa(k + 1), Tooltip: "Show this task. Each keeps its own starts, parameters and view",
			On: k == a.problemIndex, Action: func() { a.selectProblem(k) },
		}, entry)
	}
	more := &widget.Button{Kind: widget.MenuTab, Label: "More", Tooltip: "Your own problems, and the other built-in ones", On: a.problemIndex >= problemTabCount}
	marked := a.problems[problemTabCount:]
	if more.On {
		marked = a.problems[a.problemIndex:][:1]
		more.Label = widget.BodyFont.Truncate(a.problems[a.problemIndex].formatLabel(), right-x-48)
	}
	addTab(a.attachMenu(more, func() (items []*widget.Button) {
		for k := problemTabCount; k < len(a.problems); k++ {
			label := widget.BodyFont.Truncate(a.problems[k].formatLabel(), 260)
			if a.problems[k].isModified() {
				label += " (unsaved)"
			}
			items = append(items, &widget.Button{Label: label, On: k == a.problemIndex, Action: func() { a.selectProblem(k) }})
		}
		return items
	}), marked...)
}

// layoutHeaderButtons lays out buttons at the right end of the header, and returns where they begin.
func (a *app) layoutHeaderButtons(buttons ...*widget.Button) (left float64) {
	left = a.size.X - gutter + widget.Gap
	for _, b := range slices.Backward(buttons) {
		b.IsKeyHidden = b.IsKeyHidden || a.size.X < compactWidth && !a.magnification.isPresenting
		left -= b.MeasureWidth() + widget.Gap
		b.Box = render.NewRect(left, (headerHeight-widget.ButtonHeight)/2, b.MeasureWidth(), widget.ButtonHeight)
		a.ui.Add(b)
	}
	return left
}

func (a *app) hasLogo() bool { return a.size.X >= compactWidth }

// drawHeader draws the header's background, the logo or the problem's title, and the description.
func (a *app) drawHeader(d *render.Drawing) {
	d.Fill(render.NewRect(0, 0, a.size.X, headerHeight+1).Corners(), render.GridColor)
	d.Fill(render.NewRect(0, 0, a.size.X, headerHeight).Corners(), render.White)
	switch at := render.Pt(gutter+4, headerHeight/2); {
	case a.magnification.isPresenting:
		d.DrawText(logoFont.Truncate(a.session.problem.Title, a.size.X-370), at, render.AlignLeft, logoFont, render.ForegroundColor)
		d.DrawText(a.formatClock(), render.Pt(a.size.X-300, at.Y), render.AlignLeft, widget.BodyFont, render.ForegroundColor)
	case a.hasLogo():
		d.DrawText("Bellmesh", at, render.AlignLeft, logoFont, render.ForegroundColor)
	}
	for k, line := range slices.Concat(a.layout.about, a.layout.remark) {
		color := render.RGB(0x3b4554)
		if k >= len(a.layout.about) {
			color = widget.AccentColor
		}
		d.DrawText(line, render.Pt(gutter+4, headerHeight+21+descriptionHeight*float64(k)), render.AlignLeft, widget.BodyFont, color)
	}
}
