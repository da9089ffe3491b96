package window

import (
	"fmt"
	"image"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
)

const (
	exportFormWidth   = 410
	commandLineHeight = 16
)

var commandFont = render.Font{Size: 11.5, Family: render.Mono}

// layoutExportDialog lays out the settings on the left, the preview and the command on the right, and the status below.
func (a *app) layoutExportDialog(d *exportDialog) {
	d.updateJob()
	size := render.Pt(min(max(a.size.X-140, minWidth), 1600), min(max(a.size.Y-150, minHeight), 1000))
	r := a.ui.AddDialog("Export a figure", size, a.closeExportDialog)
	r = a.layoutExportActions(d, r)
	a.ui.AddColumn(a.buildExportForm(d, exportFormWidth), render.NewRect(r.Min.X, r.Min.Y, exportFormWidth, r.Height()), &d.scroll)
	r = a.layoutCommand(d, r.Crop(exportFormWidth+20, 0, 0, 0))
	room := computePreviewRoom(r)
	d.previewSize = image.Pt(int(room.Width()*a.pixelScale), int(room.Height()*a.pixelScale))
	a.ui.Add(&widget.Canvas{Box: r, Label: "Preview", OnDraw: d.drawPreview})
}

// layoutExportActions lays out the status and the buttons at the bottom of r, and returns the remaining area.
func (a *app) layoutExportActions(d *exportDialog, r render.Rect) render.Rect {
	dismiss := &widget.Button{Label: "Close", Tooltip: "Return to the window. The settings stay, and an export goes on", Action: a.closeExportDialog}
	buttons := []*widget.Button{dismiss, {
		Kind: widget.PrimaryButton, Label: "Save", Key: "Enter", Tooltip: "Write the file", Action: func() { a.saveFromDialog(nil) },
		Disabled: d.findInvalidField() != nil || d.isPreviewCurrent() && d.preview.err != nil,
	}}
	switch conflict := d.conflict; {
	case a.exportTask.isBusy():
		buttons = []*widget.Button{a.newCancelExportButton(), dismiss}
	case conflict != nil: // Keep takes the position of Save, so that a double click replaces nothing
		buttons = []*widget.Button{
			{Kind: widget.PrimaryButton, Label: "Replace", Tooltip: "Write over what exists", Action: func() { a.saveFromDialog(conflict) }},
			{Label: "Keep the old file", Tooltip: "Write nothing", Action: func() {
				d.conflict = nil
				d.message = notification{}
			}},
		}
	}
	text, color := a.formatExportDialogStatus()
	c := a.newCaptionedRow(r, text, render.RegularFont, color, buttons)
	return a.addAtBottom(r, c)
}

// layoutCommand lays out the equivalent command at the bottom of r, and returns the remaining area.
func (a *app) layoutCommand(d *exportDialog, r render.Rect) render.Rect {
	command := d.destination.command
	isComplete := command.line != "" && (command.companions == nil || d.settings.savesCompanions)
	height := commandLineHeight*min(max(math.Floor(r.Height()/130), 4), 6) + 2*widget.Gap
	box := render.NewRect(r.Min.X, r.Max.Y-height, r.Width(), height)
	a.ui.Add(&widget.Canvas{Box: box, OnDraw: func(drawing *render.Drawing, box render.Rect) {
		widget.DrawCard(drawing, box, 5, widget.BackgroundColor, render.GridColor)
	}})
	color := render.ForegroundColor
	if !isComplete {
		color = render.MutedColor.ScaleAlpha(0.6)
	}
	box = box.Crop(8, widget.Gap, 14, widget.Gap)
	lines := wrapCommand(command.line, int(box.Width()/commandFont.MeasureWidth("0")))
	text := a.newColumn(box)
	text.AddRow(commandLineHeight*float64(len(lines)), &widget.Canvas{OnDraw: func(drawing *render.Drawing, box render.Rect) {
		for k, line := range lines {
			drawing.DrawText(line, box.Min.Add(render.Pt(0, commandLineHeight*(float64(k)+0.5))), render.AlignLeft, commandFont, color)
		}
	}})
	a.ui.AddColumn(text, box, &d.commandScroll)

	r.Max.Y -= height
	buttons := []*widget.Button{{
		Label: "Copy", Tooltip: "Copy the command that writes the same file from a terminal", Action: a.copyCommand,
		Disabled: !isComplete || !d.isLocated() || d.findInvalidField() != nil || d.job.legend.Edits != nil && !d.isPreviewCurrent(),
	}}
	if command.companions != nil {
		buttons = slices.Insert(buttons, 0, &widget.Button{
			Kind: widget.CheckBox, Label: "Save " + filepath.Ext(command.companions[0]) + " too", On: d.settings.savesCompanions,
			Tooltip: "With the figure, save what the command reads: " + strings.Join(command.companions, " and "),
			Action:  func() { d.settings.savesCompanions = !d.settings.savesCompanions },
		})
	}
	c := a.newCaptionedRow(r, command.formatCaption(), render.SmallFont, render.MutedColor, buttons)
	c.AddSpace(widget.Gap)
	return a.addAtBottom(r, c)
}

// formatCaption returns the caption of the command.
func (c *figureCommand) formatCaption() string {
	switch c.input {
	case solutionInput:
		if len(c.companions) > 1 {
			return c.reason + ", so the command reads them from files."
		}
		return c.reason + ", so the command reads the saved solution."
	case recipeInput:
		return c.reason + ", so the command reads the data in the figure's PNG."
	case noInput:
		return c.reason + ", so no command draws this animation."
	}
	return "This command writes the same file:"
}

// wrapCommand breaks text into lines of at most columnCount characters, before a flag where possible.
func wrapCommand(text string, columnCount int) (lines []string) {
	for rest := []rune(text); len(rest) > 0; {
		end := min(len(rest), max(columnCount, 1))
		for k := end; end < len(rest) && k > columnCount/2; k-- {
			if rest[k] == '-' && rest[k-1] == ' ' {
				end = k
				break
			}
		}
		lines = append(lines, string(rest[:end]))
		rest = rest[end:]
	}
	return lines
}

// computePreviewRoom returns the part of the preview's box that the figure may fill.
func computePreviewRoom(box render.Rect) render.Rect { return box.Crop(10, 10, 10, 26) }

func (d *exportDialog) drawPreview(drawing *render.Drawing, box render.Rect) {
	widget.DrawCard(drawing, box, 6, render.GridColor, render.GridColor)
	p := &d.preview
	room := computePreviewRoom(box)
	isCurrent := d.isPreviewCurrent()
	if isCurrent && p.err != nil {
		lines := widget.BodyFont.Wrap(p.err.Error(), room.Width()-2*widget.Padding, 8)
		height := widget.MeasureErrorPanel(lines)
		widget.DrawErrorPanel(drawing, render.NewRect(room.Min.X, room.Center().Y-height/2, room.Width(), height), lines)
		return
	}
	if p.reduced != nil {
		pixels := p.reduced.Rect.Size()
		size := render.Pt(float64(pixels.X), float64(pixels.Y)).Mul(computeFitScale(pixels, render.Pt(room.Width(), room.Height())))
		page := render.NewRect(math.Round(room.Center().X-size.X/2), math.Round(room.Center().Y-size.Y/2), size.X, size.Y)
		drawing.DrawImage(p.reduced, page)
		if !isCurrent {
			drawing.Fill(page.Corners(), render.White.ScaleAlpha(0.35))
		}
	}
	caption, color := "Updating the preview…", widget.AccentColor
	if d.optimizedPercent > 0 {
		caption = fmt.Sprintf("Updating the preview: optimising trajectories, %d%%", d.optimizedPercent)
	}
	if isCurrent && !p.isDraft {
		caption, color = d.job.describeSize(p.full.Rect.Size()), render.MutedColor
	}
	drawing.DrawText(render.SmallFont.Truncate(caption, room.Width()), render.Pt(box.Center().X, box.Max.Y-13), render.AlignCenter, render.SmallFont, color)
}

// describeSize returns the size of the job's figure, whose preview has the given pixels.
func (j *figureJob) describeSize(pixels image.Point) string {
	width := float64(j.page.Width / vg.Centimeter)
	text := fmt.Sprintf("%.1f × %.1f cm", width, width*float64(pixels.Y)/float64(pixels.X))
	if j.format == figure.PNG || j.format == figure.GIF {
		text += fmt.Sprintf("  ·  %d × %d pixels", pixels.X, pixels.Y)
	}
	if j.format == figure.GIF {
		text += "  ·  the last frame"
	}
	return text
}

// newCaptionedRow returns a column as wide as r, with a caption of up to two lines to the left of buttons.
func (a *app) newCaptionedRow(r render.Rect, caption string, font render.Font, color render.Color, buttons []*widget.Button) *widget.Column {
	widgets := []widget.Widget{&widget.Canvas{Tooltip: caption, OnDraw: func(d *render.Drawing, box render.Rect) {
		lines := font.Wrap(caption, box.Width(), 2)
		for k, line := range lines {
			d.DrawText(line, render.Pt(box.Min.X, box.Center().Y+(font.Size+2)*(float64(k)-float64(len(lines)-1)/2)), render.AlignLeft, font, color)
		}
	}}}
	widths := []float64{0}
	for _, b := range buttons {
		widgets = append(widgets, b)
		widths = append(widths, b.MeasureWidth())
	}
	c := a.newColumn(r)
	c.AddSpace(2 * widget.Gap)
	c.AddSizedRow(widget.ButtonHeight, widths, widgets...)
	return c
}
