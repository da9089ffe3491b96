package window

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

var kindTooltips = map[figure.Kind]string{
	figure.Map:         "The plot: the field and its overlays on the slice",
	figure.Contour:     "The field as filled contours",
	figure.Surface:     "The field as a shaded surface",
	figure.Isosurface:  "The zero level set of the value, in three states",
	figure.Mesh:        "Every cell of the mesh, projected on the axes",
	figure.Scene:       "The runs in the scene, with the selected one posed at equal times",
	figure.Time:        "The runs' states and controls against time",
	figure.Convergence: "The predicted and the realised return from the selected start, by round. With a reference, the true error of separate solves",
}

var textFieldLabels = [textRoleCount]struct{ label, tooltip string }{
	titleText:      {"Title", `The figure's title. x_1, s^2 and \theta are typeset`},
	xLabelText:     {"x label", "The label of the horizontal axis"},
	yLabelText:     {"y label", "The label of the vertical axis; in a stack of charts, of the top one"},
	scaleLabelText: {"Bar label", "The label of the colour bar"},
	scaleText:      {"Colour range", "The values at the ends of the colour bar, such as -1,2.5"},
	fileNameText:   {"File name", "The file's name; its extension selects the format. Without one it takes the first free number. Enter saves"},
}

// newChoiceButton returns a radio button, which a nonempty reason disables.
func newChoiceButton(label, tooltip, reason string, isOn bool, action func()) *widget.Button {
	if reason != "" {
		tooltip += ". " + reason
	}
	return &widget.Button{Kind: widget.RadioButton, Label: label, Tooltip: tooltip, On: isOn, Disabled: reason != "", Action: action}
}

// buildExportForm returns the dialog's settings as a column.
func (a *app) buildExportForm(d *exportDialog, width float64) *widget.Column {
	c := &widget.Column{Width: width, LabelWidth: 84}
	d.addContentRows(c)
	c.AddSpace(2 * widget.Gap)
	d.addStyleRows(c)
	c.AddSpace(2 * widget.Gap)
	d.addFormatRows(c)
	d.addTextRow(c, fileNameText, filepath.Base(d.destination.path))
	browse := &widget.Button{Label: "Choose…", Tooltip: "Choose the directory from a list", Action: func() {
		a.openFileDialog(fileRequest{mode: directoryMode, title: "Directory for figures", directory: resolveTypedPath("", d.newDestinationRequest().directory), onChoose: func(path string) {
			d.settings.directory = path
			d.directoryField.SetText(path)
		}})
	}}
	c.AddLabel(d.directoryField.Label, d.directoryField.Tooltip)
	c.AddSizedRow(widget.ButtonHeight, []float64{0, browse.MeasureWidth()}, &d.directoryField, browse)
	a.addLegendRows(d, c)
	return c
}

func addButtonRow(c *widget.Column, label string, buttons ...*widget.Button) {
	c.AddLabel(label, "")
	c.AddButtons(buttons)
	c.AddSpace(widget.Gap)
}

func (d *exportDialog) addTextRow(c *widget.Column, role textRole, placeholder string) {
	f := &d.textFields[role]
	f.Placeholder = placeholder
	c.AddLabel(f.Label, f.Tooltip)
	c.AddRow(widget.ButtonHeight, f)
	c.AddSpace(widget.Gap)
}

func (d *exportDialog) addContentRows(c *widget.Column) {
	s, j := d.settings, d.job
	var kinds []*widget.Button
	for _, kind := range figure.Kinds() {
		if kind == figure.Isosurface && j.problem.Model.Reachability == nil {
			continue
		}
		label := strings.ToUpper(string(kind[:1])) + string(kind[1:])
		kinds = append(kinds, newChoiceButton(label, kindTooltips[kind], j.explainMissingKind(kind), slices.Contains(j.kinds, kind), func() { d.selectKind(kind) }))
	}
	addButtonRow(c, "Kind", append(kinds, &widget.Button{
		Kind: widget.CheckBox, Label: "Several", Tooltip: "Select several kinds, as lettered panels of one figure", On: s.hasSeveralKinds,
		Action: func() {
			if s.hasSeveralKinds = !s.hasSeveralKinds; !s.hasSeveralKinds {
				d.selectKind(j.kinds[0])
			}
		},
	})...)
	reason := ""
	if j.hasOnlySelectedRun {
		reason = "A run that you drive is drawn with its own start only"
	}
	addButtonRow(c, "Runs",
		newChoiceButton("All", "The run from every start", reason, !j.isSelectedOnly, func() { s.isSelectedOnly = false }),
		newChoiceButton("Selected", "Only the run that is selected in the table", "", j.isSelectedOnly, func() { s.isSelectedOnly = true }),
	)
	addButtonRow(c, "Source", d.newEvaluationButton())
}

// newEvaluationButton returns the button that replaces the mesh's picture by that of optimized trajectories.
func (d *exportDialog) newEvaluationButton() *widget.Button {
	j := d.job
	isOn := j.sliceEvaluation != control.EvaluateMesh
	return &widget.Button{
		Kind: widget.CheckBox, Label: "Optimised trajectories where needed", On: isOn,
		Tooltip:  "Take the value and the policy from optimised trajectories if the mesh is not accurate on this slice, which takes some seconds. Off, they are the mesh's",
		Disabled: !allowsTrajectories(j.problem.Model) || !j.hasKind(figure.Kind.HasField) || !j.view.DependsOnEvaluation(j.sources[0].getSolution()) || j.isDifference || j.hasChangingSlice(),
		Action: func() {
			d.adjustments.evaluation = control.EvaluateMesh
			if !isOn {
				d.adjustments.evaluation = j.evaluation
			}
			if !isOn && j.evaluation == control.EvaluateMesh {
				d.adjustments.evaluation = control.EvaluateAuto
			}
		},
	}
}

func (d *exportDialog) addStyleRows(c *widget.Column) {
	s, j := d.settings, d.job
	d.textFields[scaleLabelText].Disabled = !j.hasColorBar()
	d.textFields[scaleText].Disabled = !j.hasColorBar()
	d.addTextRow(c, titleText, "none")
	for _, role := range []textRole{xLabelText, yLabelText, scaleLabelText} {
		d.addTextRow(c, role, "automatic")
	}
	d.addTextRow(c, scaleText, cmp.Or(formatInterval(j.edit.Scale), "fitted"))
	view := j.view
	view.Aspect = j.aspect
	hasEqualScales := view.HasEqualScales(j.problem.Model)
	view.Aspect = render.EqualAspect
	addButtonRow(c, "Style",
		&widget.Button{Kind: widget.CheckBox, Label: "Legend", Tooltip: "The figure’s legend. A warning that the solution has not converged always stays", On: !s.noLegend, Action: func() { s.noLegend = !s.noLegend }},
		&widget.Button{Kind: widget.CheckBox, Label: "Grey", Tooltip: "For print without colour: runs differ by their dashes", On: s.isGray, Action: func() { s.isGray = !s.isGray }},
		&widget.Button{
			Kind: widget.CheckBox, Label: "Equal scales", Tooltip: "Give a unit the same length along both axes of a map", On: hasEqualScales,
			Disabled: !view.HasEqualScales(j.problem.Model) || !j.hasKind(func(k figure.Kind) bool { return k.HasSlice() && !k.HasCamera() }),
			Action: func() {
				d.adjustments.aspect = render.EqualAspect
				if hasEqualScales {
					d.adjustments.aspect = render.FreeAspect
				}
			},
		},
	)
	if !j.hasKind(figure.Kind.HasCamera) {
		return
	}
	camera := cmp.Or(j.camera, render.DefaultCamera)
	c.AddRow(widget.SliderHeight,
		&widget.Slider{
			Label: "Azimuth", Tooltip: "Turn the surface, in degrees", Value: camera.Azimuth, Range: sim.Interval{Lo: -180, Hi: 180}, Step: 1,
			Set: func(angle float64) { d.adjustments.camera = render.Camera{Azimuth: angle, Elevation: camera.Elevation} },
		},
	)
	c.AddRow(widget.SliderHeight,
		&widget.Slider{
			Label: "Elevation", Tooltip: "The angle above the base from which the surface is seen, in degrees", Value: camera.Elevation, Step: 1,
			Range: sim.Interval{Lo: camera.Rotate(0, -90).Elevation, Hi: camera.Rotate(0, 90).Elevation},
			Set:   func(angle float64) { d.adjustments.camera = render.Camera{Azimuth: camera.Azimuth, Elevation: angle} },
		},
	)
}

func (d *exportDialog) addFormatRows(c *widget.Column) {
	s, j := d.settings, d.job
	var formats []*widget.Button
	for _, f := range []struct {
		label, tooltip string
		format         figure.Format
		animation      animation
	}{
		{"PNG", "An image that also holds its data, so that viz can draw it again in another style", figure.PNG, noAnimation},
		{"PDF", "Vector lines and text, for LaTeX", figure.PDF, noAnimation},
		{"SVG", "Vector lines and text, for the web or an editor", figure.SVG, noAnimation},
		{"Runs GIF", "An animation of the runs", figure.GIF, runAnimation},
		{"Rounds GIF", "An animation with a frame for each round so far", figure.GIF, roundAnimation},
	} {
		formats = append(formats, newChoiceButton(f.label, f.tooltip, j.explainMissingAnimation(f.animation, j.kinds), j.format == f.format && j.animation == f.animation, func() {
			s.format = f.format
			s.animation = f.animation
			d.reloadFields()
		}))
	}
	newWidthButton := func(width, tooltip string) *widget.Button {
		return newChoiceButton(strings.Replace(width, "cm", " cm", 1), tooltip, "", s.width == width, func() {
			s.width = width
			setFieldText(&d.widthField, width)
		})
	}
	narrow, full := newWidthButton(narrowWidth, "One column of most journals"), newWidthButton(fullWidth, "The full width of most journals")
	d.dpiField.Placeholder = strconv.Itoa(j.page.DPI)
	unit := &widget.Canvas{OnDraw: func(drawing *render.Drawing, box render.Rect) {
		drawing.DrawText("dpi", render.Pt(box.Min.X, box.Center().Y), render.AlignLeft, render.RegularFont, render.MutedColor)
	}}
	c.AddLabel("Size", "")
	c.AddSizedRow(widget.ButtonHeight, []float64{narrow.MeasureWidth(), full.MeasureWidth(), 0, 0, 22}, narrow, full, &d.widthField, &d.dpiField, unit)
	c.AddSpace(widget.Gap)
	addButtonRow(c, "Format", formats...)
}
