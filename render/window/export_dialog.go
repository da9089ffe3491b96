package window

import (
	"cmp"
	"context"
	"errors"
	"image"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
)

// exportDialog is the state of the open export dialog.
type exportDialog struct {
	dialog
	snapshot    *snapshot
	settings    *exportSettings
	texts       figureTexts
	adjustments figureAdjustments
	job         *figureJob // of the three above; replaced only when they change it

	widthField, dpiField, directoryField widget.Field
	textFields                           [textRoleCount]widget.Field
	legend                               legendForm
	scroll, commandScroll                widget.Scroll

	preview          figurePreview
	previewSize      image.Point // set by the layout
	optimizedPercent int         // of the trajectories that the preview waits for; 0 if it waits for none

	// destination is that of located, once destinationTask is idle.
	destination     figureDestination
	destinationErr  error
	located         destinationRequest
	destinationTask task[figureDestination]

	conflict existingFilesError // the files that await the user's consent to replace them
	message  notification       // the result of the last action
}

// destinationRequest holds every input that a destination depends on.
type destinationRequest struct {
	job             *figureJob
	directory, name string
}

// openExportDialog opens the dialog for what is on the screen now.
func (a *app) openExportDialog() {
	c := a.takeSnapshot()
	s := &a.exportSettings
	d := &exportDialog{snapshot: c, settings: s, texts: a.figureTexts, adjustments: c.newAdjustments()}
	if len(s.kinds) == 1 && s.kinds[0].HasField() && s.kinds[0] != c.kind && (s.kinds[0].HasCamera() || c.kind.HasCamera()) {
		s.kinds = nil // the plot decides between a surface and a flat map
	}
	d.widthField = widget.Field{Label: "Width", Tooltip: "The width on paper, in cm, mm, in or pt. Text is 8.5 pt at any width", IsLive: true, Accept: s.setWidth}
	d.dpiField = widget.Field{Label: "Resolution", Tooltip: "Pixels per inch. In a PDF or an SVG it applies to the field's image only", IsLive: true, Accept: s.setDPI}
	d.directoryField = widget.Field{Label: "Directory", Tooltip: "Where the file goes, also for the keys that export at once. ~ is your home directory", IsLive: true}
	d.directoryField.Accept = func(text string) error {
		s.directory = text
		return nil
	}
	d.directoryField.Placeholder, _ = filepath.Abs(a.config.OutputDirectory)
	d.directoryField.SetText(s.directory)
	d.widthField.SetText(s.width)
	for role := range textRoleCount {
		d.textFields[role] = widget.Field{Label: textFieldLabels[role].label, Tooltip: textFieldLabels[role].tooltip, IsLive: true}
		d.textFields[role].Accept = func(text string) error { return d.setText(role, strings.TrimSpace(text)) }
	}
	d.textFields[fileNameText].OnSubmit = func() { a.saveFromDialog(nil) }
	d.reloadFields()
	a.exportDialog = d
	d.layout = func() { a.layoutExportDialog(d) }
	a.openDialog(&d.dialog)
}

func (a *app) closeExportDialog() {
	a.exportDialog.preview.task.cancelWork()
	a.exportDialog.destinationTask.cancelWork()
	a.closeDialog(&a.exportDialog.dialog)
	a.exportDialog = nil
}

// updateJob applies the settings to d.job.
func (d *exportDialog) updateJob() {
	d.updateLegendForm()
	if job := d.snapshot.newJob(*d.settings, d.adjustments, d.texts); !job.equals(d.job) {
		d.job = job
	}
}

// reloadFields shows the texts and the resolution that belong to the selected kinds and format.
func (d *exportDialog) reloadFields() {
	d.updateJob()
	for role := range textRoleCount {
		setFieldText(&d.textFields[role], d.getText(role))
	}
	if name := d.getText(fileNameText); name != "" {
		setFieldText(&d.textFields[fileNameText], replaceFormat(name, d.job.format))
	}
	d.reloadFormat()
}

// reloadFormat adopts the job's format, which is PNG if the kinds lack the selected animation.
func (d *exportDialog) reloadFormat() {
	d.updateJob()
	d.settings.format = d.job.format
	d.settings.animation = d.job.animation
	setFieldText(&d.dpiField, "")
	if dpi := *d.settings.getDPI(); dpi > 0 {
		setFieldText(&d.dpiField, strconv.Itoa(dpi))
	}
}

func setFieldText(f *widget.Field, text string) {
	f.SetText(text)
	f.Err = nil
}

func (d *exportDialog) getText(role textRole) string {
	return d.texts[d.snapshot.newTextKey(role, d.job.kinds)]
}

// setText stores a valid text. A file name's extension selects the format.
func (d *exportDialog) setText(role textRole, text string) error {
	if err := validateText(role, text); err != nil {
		return err
	}
	if format, err := figure.DetectFormat(text); role == fileNameText && err == nil && format != d.job.format {
		shown := noAnimation
		if format == figure.GIF {
			shown = runAnimation
		}
		if reason := d.snapshot.explainMissingAnimation(shown, d.job.kinds); reason != "" {
			return errors.New(reason + " for a GIF")
		}
		d.settings.format = format
		d.settings.animation = shown
		d.reloadFormat()
	}
	d.texts[d.snapshot.newTextKey(role, d.job.kinds)] = text
	return nil
}

// selectKind selects a kind alone, or toggles it if several may be selected.
func (d *exportDialog) selectKind(kind figure.Kind) {
	d.settings.kinds = []figure.Kind{kind}
	if d.settings.hasSeveralKinds && !slices.Equal(d.job.kinds, d.settings.kinds) {
		d.settings.kinds = slices.DeleteFunc(figure.Kinds(), func(k figure.Kind) bool { return slices.Contains(d.job.kinds, k) == (k == kind) })
	}
	d.reloadFields()
}

// findInvalidField returns the first field whose text has been rejected, or nil.
func (d *exportDialog) findInvalidField() *widget.Field {
	fields := []*widget.Field{&d.widthField, &d.dpiField}
	for role := range d.textFields {
		fields = append(fields, &d.textFields[role])
	}
	for index := range d.legend.fields {
		fields = append(fields, &d.legend.fields[index])
	}
	if k := slices.IndexFunc(fields, func(f *widget.Field) bool { return f.Err != nil }); k >= 0 {
		return fields[k]
	}
	return nil
}

func (d *exportDialog) newDestinationRequest() destinationRequest {
	return destinationRequest{d.job, cmp.Or(strings.TrimSpace(d.settings.directory), d.directoryField.Placeholder), d.getText(fileNameText)}
}

// isLocated reports whether the destination and its command are those of the present settings.
func (d *exportDialog) isLocated() bool {
	return d.located == d.newDestinationRequest() && !d.destinationTask.isBusy() && d.destinationErr == nil
}

// isPreviewCurrent reports whether the preview, or its error, is that of the present settings.
func (d *exportDialog) isPreviewCurrent() bool { return d.preview.finished.job == d.job }

// updateExportDialog keeps the preview and the destination up to date, and reports whether either has changed.
func (a *app) updateExportDialog(elapsed time.Duration) bool {
	d := a.exportDialog
	if d == nil {
		return false
	}
	d.updateJob()
	result, changed := d.destinationTask.pollResult()
	if changed {
		d.destination, d.destinationErr = result.value, result.err
	}
	if r := d.newDestinationRequest(); r != d.located {
		if d.located.job != nil { // the message and the question were about other settings
			d.conflict = nil
			d.message = notification{}
		}
		d.located = r
		d.destinationTask.start(a.tasks, func(context.Context) (figureDestination, error) { return r.job.findDestination(r.directory, r.name) })
	}
	if percent := a.measureOptimizedPercent(d.job); percent != d.optimizedPercent {
		d.optimizedPercent = percent
		changed = true
	}
	return d.previewSize != image.Point{} && d.preview.update(a.tasks, previewRequest{d.job, d.previewSize}, elapsed) || changed
}

// measureOptimizedPercent returns the progress of the trajectories that a job needs, or 0 if none are being optimized.
// The plot may have begun to optimize them, and then the job waits for it.
func (a *app) measureOptimizedPercent(j *figureJob) int {
	if j.sliceEvaluation == control.EvaluateMesh || !j.hasKind(figure.Kind.HasField) {
		return 0
	}
	if e := &a.session.evaluator; e.task.isBusy() {
		return int(100 * e.progress)
	}
	return int(j.optimizedPercent.Load())
}

// saveFromDialog starts the export, which may replace the replaceable files.
func (a *app) saveFromDialog(replaceable []string) {
	d := a.exportDialog
	d.updateJob()
	d.conflict = nil
	if a.exportTask.isBusy() || d.findInvalidField() != nil {
		return
	}
	r := d.newDestinationRequest()
	savesCompanions := d.settings.savesCompanions
	if d.isLocated() { // the number on show, even if it has been used since
		r.name = filepath.Base(d.destination.path)
	}
	a.startExportTask(func(ctx context.Context, report func(string)) ([]string, error) {
		destination, err := r.job.findDestination(r.directory, r.name)
		if err != nil {
			return nil, err
		}
		paths := []string{destination.path}
		if savesCompanions {
			paths = append(paths, destination.command.companions...)
		}
		return paths, r.job.saveFigure(ctx, paths, replaceable, report)
	})
}

func (a *app) copyCommand() {
	d := a.exportDialog
	d.message = notification{text: "Copied the command", color: widget.SuccessColor}
	if err := a.ui.Clipboard.WriteText(d.destination.command.line); err != nil {
		d.message = notification{text: "Cannot copy: " + err.Error(), color: widget.ErrorColor}
	}
}

// formatExportDialogStatus returns the text and the color of the dialog's status line.
func (a *app) formatExportDialogStatus() (string, render.Color) {
	switch d := a.exportDialog; {
	case a.exportTask.isBusy():
		return a.exportProgress.text, widget.AccentColor
	case d.conflict != nil:
		return d.conflict.Error() + ". Replace?", widget.ErrorColor
	case d.findInvalidField() != nil:
		return d.findInvalidField().Label + ": " + d.findInvalidField().Err.Error(), widget.ErrorColor
	case d.destinationErr != nil:
		return d.destinationErr.Error(), widget.ErrorColor
	case d.message.text != "":
		return d.message.text, d.message.color
	case d.snapshot.omission != "":
		return "The figure leaves out " + d.snapshot.omission + ".", widget.WarningColor
	}
	return "", render.MutedColor
}
