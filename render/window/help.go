package window

import (
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// gestureHelp holds the help lines that do not come from a button.
var gestureHelp = [][2]string{
	{"Drag", "A ring, an arrow's tip or a moving body: start there"},
	{"Drag", "The planet, target or meeting point: solve again"},
	{"Drag", "Across the time plots: move the clock"},
	{"Click", "In the plot: bring the selected start there"},
	{"Click", "In the influence field: the influence on that state"},
	{"Click", "A slider's number: type it"},
	{"Hover", "Read the value, control, σ and cell size"},
	{"Wheel", "Zoom the plot or the time plots at the pointer"},
	{"Right drag", "Pan the plot"},
	{"Drop", "A .toml, .hjb or exported .png file: open it"},
	{"1 to 4", "The main tasks"},
	{"V P S I C %", "Value, policy, σ, influence, criterion, error bound"},
	{"M G R F", "Mesh, Γ, runs, flow"},
	{"Arrows", "While driving: the controls. Hold O for the optimum's"},
	{"Tab", "Select the next run"},
	{"Esc", "Close this, or return to the whole influence"},
}

// openHelp opens a dialog that lists all gestures, and every shortcut that has a help text.
func (a *app) openHelp() {
	const columnWidth, keyWidth, lineHeight = 450, 92, 22
	lines := slices.Clone(gestureHelp)
	var scroll widget.Scroll
	a.openStatelessDialog(func(dismiss func()) {
		lines = lines[:len(gestureHelp)]
		for _, b := range a.ui.Shortcuts() {
			if b.Help != "" && !slices.Contains(lines, [2]string{b.Key, b.Help}) {
				lines = append(lines, [2]string{b.Key, b.Help})
			}
		}
		rowCount := (len(lines) + 1) / 2
		r := a.ui.AddDialog("Gestures and keys", render.Pt(2*columnWidth, lineHeight*float64(rowCount)), dismiss)
		a.ui.AddShortcuts(&widget.Button{Key: "?", Action: dismiss})
		c := a.newColumn(r)
		c.AddRow(lineHeight*float64(rowCount), &widget.Canvas{OnDraw: func(d *render.Drawing, box render.Rect) {
			for k, line := range lines {
				at := box.Min.Add(render.Pt(box.Width()/2*float64(k/rowCount)+keyWidth, lineHeight*(float64(k%rowCount)+0.5)))
				d.DrawText(line[0], at, render.AlignRight, render.Font{Size: render.TextSize, Bold: true}, widget.AccentColor)
				d.DrawText(render.RegularFont.Truncate(line[1], box.Width()/2-keyWidth-12), at.Add(render.Pt(12, 0)), render.AlignLeft, render.RegularFont, render.ForegroundColor)
			}
		}})
		a.ui.AddColumn(c, r, &scroll)
	})
}
