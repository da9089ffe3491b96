package window

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
)

// newSweepButtons returns the menu that chooses the swept parameter, and with one chosen, the menu of the exports.
func (a *app) newSweepButtons() []*widget.Button {
	buttons := []*widget.Button{a.attachMenu(&widget.Button{Label: "Sweep", Tooltip: "Plot the value at the selected start against a parameter"}, func() []*widget.Button {
		items := []*widget.Button{{Kind: widget.RadioButton, Label: "None", Tooltip: "Show no sweep", On: a.sweep.inputs.base == nil, Action: func() { a.sweep.name = "" }}}
		for _, p := range a.parameters.base.Parameters {
			items = append(items, &widget.Button{
				Kind: widget.RadioButton, Label: render.FormatSymbol(p.Name), Tooltip: "Solve over the range of this slider",
				On: a.sweep.name == p.Name, Action: func() { a.sweep.name = p.Name },
			})
		}
		return items
	})}
	if a.sweep.inputs.base == nil {
		return buttons
	}
	export := &widget.Button{Label: "Save sweep", Tooltip: "Export the sweep as a figure or a table", Disabled: !a.sweep.isComplete() || a.exportTask.isBusy()}
	if !a.sweep.isComplete() {
		export.Tooltip = fmt.Sprintf("A sweep can be saved once it is complete: %d of %d values are solved", a.sweep.drawnCount, sweepValueCount)
	}
	return append(buttons, a.attachMenu(export, func() (items []*widget.Button) {
		for _, extension := range []string{string(figure.PNG), string(figure.PDF), string(figure.SVG), ".csv"} {
			items = append(items, &widget.Button{Label: "As " + strings.ToUpper(extension[1:]), Tooltip: "Write a " + extension + " file", Action: func() { a.exportSweep(extension) }})
		}
		return items
	}))
}

// exportSweep exports a complete sweep, a figure in the export dialog's style.
func (a *app) exportSweep(extension string) {
	panels, table, _ := a.sweep.results.takeSnapshot()
	if !a.sweep.isComplete() { // it has restarted since the menu was opened
		return
	}
	settings := a.exportSettings
	settings.format = figure.PNG
	f := &figure.Figure{Page: settings.newPage(), NoLegend: settings.noLegend, Panels: panels}
	a.startExport("sweep", extension, func(ctx context.Context, w *bytes.Buffer) error {
		if extension == ".csv" {
			_, err := w.Write(table)
			return err
		}
		return f.Write(ctx, w, figure.Format(extension))
	})
}

// layoutSweep lays out the sweep's plot, if there is one, at the bottom of r. It returns the remaining area, and the
// height that is left for the sliders.
func (a *app) layoutSweep(r render.Rect, maxHeight float64) (render.Rect, float64) {
	if a.sweep.inputs.base == nil {
		return r, maxHeight
	}
	height := min(max(maxHeight-2*widget.SliderHeight, 110), 190)
	panels, _, firstError := a.sweep.results.takeSnapshot()
	c := a.newColumn(r)
	c.AddRow(height, &widget.Canvas{
		Tooltip: cmp.Or(firstError, "The value at the selected start, with its estimated error as a band. The dashed line is the slider's value"),
		OnDraw: func(d *render.Drawing, box render.Rect) {
			if panels == nil {
				d.DrawText(render.SmallFont.Truncate(cmp.Or(firstError, "Sweeping…"), box.Width()), box.Center(), render.AlignCenter, render.SmallFont, render.MutedColor)
			} else {
				a.drawSweep(d, box, panels[0])
			}
		},
	})
	return a.addAtBottom(r, c), max(maxHeight-height, 2*widget.SliderHeight)
}

// drawSweep draws a sweep in the selected start's color, and marks the parameter's current value.
func (a *app) drawSweep(d *render.Drawing, box render.Rect, panel figure.Panel) {
	chart := panel.Charts[0]
	chart.Series[0].Color = render.RunColor(a.session.player.selected)
	current, isSet := a.parameters.values[a.sweep.name]
	if !isSet {
		current, _ = a.parameters.base.Parameter(a.sweep.name)
	}
	chart.X.Range = chart.X.Range.Include(current)
	axes := chart.Draw(d, box.Crop(0, 14, 0, 0))
	x := axes.ToScreen(render.Pt(current, chart.Y.Range.Lo)).X
	d.Stroke(1, render.ForegroundColor, render.SplitIntoDashes([]render.Point{{X: x, Y: axes.Area.Min.Y}, {X: x, Y: axes.Area.Max.Y}}, 4, 3)...)
	d.DrawText(panel.LegendNote, render.Pt(axes.Area.Min.X, axes.Area.Min.Y-10), render.AlignLeft, render.SmallFont, render.MutedColor)
}
