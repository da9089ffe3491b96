package window

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bellmesh/render/figure"
	"bellmesh/render/widget"
)

// legendForm is the export dialog's list of the legend's entries.
type legendForm struct {
	originals []string       // the automatic texts, from the last preview
	fields    []widget.Field // for the text of each
}

// addLegendRows adds the legend's position, and a row for each entry that hides, renames or moves it.
func (a *app) addLegendRows(d *exportDialog, c *widget.Column) {
	s, form := d.settings, &d.legend
	if s.noLegend {
		return
	}
	var positions []*widget.Button
	for _, position := range figure.LegendPositions() {
		name := strings.ReplaceAll(position.String(), "-", " ")
		positions = append(positions, newChoiceButton(strings.ToUpper(name[:1])+name[1:], "The legend’s position. The corners are those of the first panel", "", s.legendPosition == position, func() { s.legendPosition = position }))
	}
	c.AddSpace(3 * widget.Gap)
	addButtonRow(c, "Legend at", positions...)

	matchEdits := func() ([]figure.LegendEdit, []int) {
		return figure.Legend{Edits: d.adjustments.legendEdits}.MatchEdits(form.originals)
	}
	changeEdits := func(change func(edits []figure.LegendEdit, order []int)) {
		edits, order := matchEdits()
		change(edits, order)
		var legend figure.Legend
		legend.SetEdits(edits, order)
		for _, edit := range d.adjustments.legendEdits { // those of other kinds and fields stay
			if !slices.Contains(form.originals, edit.Original) {
				legend.Edits = append(legend.Edits, edit)
			}
		}
		d.adjustments.legendEdits, a.legendEdits = legend.Edits, legend.Edits
	}
	edits, order := matchEdits()
	for row, index := range order {
		name := fmt.Sprintf("entry %d", index+1)
		field := &form.fields[index]
		if field.Accept == nil {
			*field = widget.Field{Label: "Text of " + name, Tooltip: `The entry’s text. x_1, s^2 and \theta are typeset`, Placeholder: form.originals[index], IsLive: true}
			field.SetText(edits[index].Text)
			field.Accept = func(text string) error {
				err := figure.ValidateText(text)
				if err == nil {
					changeEdits(func(edits []figure.LegendEdit, _ []int) { edits[index].Text = strings.TrimSpace(text) })
				}
				return err
			}
		}
		show := &widget.Button{Kind: widget.CheckBox, Label: strconv.Itoa(index + 1), Tooltip: "Show " + name, On: !edits[index].IsHidden, Action: func() {
			changeEdits(func(edits []figure.LegendEdit, _ []int) { edits[index].IsHidden = !edits[index].IsHidden })
		}}
		raise := &widget.Button{Label: "↑", Tooltip: "Move " + name + " before the previous one", Disabled: row == 0, Action: func() {
			changeEdits(func(_ []figure.LegendEdit, order []int) { order[row-1], order[row] = order[row], order[row-1] })
		}}
		label := ""
		if row == 0 {
			label = "Entries"
		}
		c.AddLabel(label, "")
		c.AddSizedRow(widget.ButtonHeight, []float64{show.MeasureWidth(), 0, raise.MeasureWidth()}, show, field, raise)
		c.AddSpace(widget.Gap)
	}
}

// updateLegendForm adopts the entries of the last preview.
func (d *exportDialog) updateLegendForm() {
	if texts := d.preview.legendTexts; !slices.Equal(texts, d.legend.originals) {
		d.legend = legendForm{texts, make([]widget.Field, len(texts))}
		d.adjustments.legendTexts = texts
	}
}

func (j *figureJob) addLegendFlags(args *arguments) {
	if j.noLegend {
		args.addText("legend", "off")
		return
	}
	args.addText("legend", string(j.legend.Position))
	edits, order := j.legend.MatchEdits(j.legendTexts)
	var hidden []int
	for index, edit := range edits {
		if edit.IsHidden {
			hidden = append(hidden, index)
		}
		args.addIf(edit.Text != "", "legend-text", strconv.Itoa(index+1)+"="+edit.Text)
	}
	args.addText("legend-hide", joinIntegers(hidden, 1))
	args.addIf(!slices.IsSorted(order), "legend-order", joinIntegers(order, 1))
}
