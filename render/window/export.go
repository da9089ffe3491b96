package window

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"bellmesh/control"
	"bellmesh/control/export"
	"bellmesh/internal/par"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// exportRuns exports every decision of every run, like `viz run --trace`. The user policy's runs follow, and then the driven run.
func (a *app) exportRuns() {
	solution := a.session.solution
	starts := a.session.player.starts()
	options := a.session.player.runOptions()
	formulas := a.session.player.userPolicy.getValidFormulas()
	driven := a.session.player.driven
	a.startExport("runs", ".csv", func(ctx context.Context, w *bytes.Buffer) error {
		runs, err := simulateWithCommonNoise(ctx, solution, starts, options) // the displayed runs may be from an earlier solution
		if err != nil {
			return err
		}
		if formulas != nil {
			if options, err = withLaw(options, solution, formulas); err != nil {
				return err
			}
			policyRuns, err := simulateWithCommonNoise(ctx, solution, starts, options)
			runs = append(runs, policyRuns...)
			if err != nil {
				return err
			}
		}
		if driven != nil {
			runs = append(runs, driven.run)
		}
		return export.NewTraceWriter(w, solution.Model).WriteRuns(runs)
	})
}

// simulateWithCommonNoise simulates every start on the same sample path, o.Path, as the player does.
func simulateWithCommonNoise(ctx context.Context, s *control.Solution, starts [][]float64, o control.RunOptions) ([]*sim.Run, error) {
	runs := make([]*sim.Run, len(starts))
	errs := make([]error, len(starts))
	err := par.For(ctx, 0, len(starts), func(_, k int) { runs[k], errs[k] = s.Simulate(ctx, starts[k], o) })
	return runs, cmp.Or(err, cmp.Or(errs...))
}

// canExport reports whether the displayed solution belongs to the current problem and no export is running.
func (a *app) canExport() bool {
	return !a.exportTask.isBusy() && a.session.solution != nil && !a.session.stale
}

// exportProgress is the state of the running export.
type exportProgress struct {
	cancel  context.CancelFunc
	stage   *atomic.Pointer[string] // written by the task
	elapsed time.Duration
	text    string
}

// newExportButton returns the header's button, which cancels an export while one is running, and adds the shortcuts.
func (a *app) newExportButton() *widget.Button {
	a.ui.AddShortcuts(&widget.Button{Key: "E", Help: "Export the plot at once", Action: func() { a.exportFigure() }, Disabled: !a.canExportFigure()})
	if a.exportTask.isBusy() {
		return a.newCancelExportButton()
	}
	return &widget.Button{
		Label: "Export…", Key: "Ctrl+E", Help: "Export a figure, with a preview", Tooltip: "Make a figure of what is on the screen. E saves the plot at once, and Shift+E the scene",
		Action: a.openExportDialog, Disabled: !a.canExportFigure(),
	}
}

func (a *app) newCancelExportButton() *widget.Button {
	return &widget.Button{Label: "Cancel export", Tooltip: "Stop the export, which then writes nothing", Action: a.exportProgress.cancel}
}

// exportFigure exports what is on the screen as a PNG in the dialog's style. Without kinds it exports the plot.
func (a *app) exportFigure(kinds ...figure.Kind) {
	settings := a.exportSettings
	settings.kinds = kinds
	settings.format = figure.PNG
	settings.animation = noAnimation
	settings.isSelectedOnly = false
	c := a.takeSnapshot()
	job := c.newJob(settings, c.newAdjustments(), a.figureTexts)
	a.startExport(job.formatSubject(), string(job.format), func(ctx context.Context, w *bytes.Buffer) error {
		return job.writeFigure(ctx, w, func(string) {})
	})
}

// startExport writes a file of the problem to the dialog's directory, under the first unused number.
func (a *app) startExport(subject, extension string, write func(context.Context, *bytes.Buffer) error) {
	directory := cmp.Or(strings.TrimSpace(a.exportSettings.directory), a.config.OutputDirectory)
	stem := formatStem(resolveTypedPath("", directory), a.session.problem.Name, subject)
	a.startExportTask(func(ctx context.Context, _ func(string)) ([]string, error) {
		var content bytes.Buffer
		if err := write(ctx, &content); err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		path, err := writeNumberedFile(stem, extension, content.Bytes())
		return []string{path}, err
	})
}

// startExportTask runs work, which may report its stages and returns the paths that it has written.
func (a *app) startExportTask(work func(ctx context.Context, report func(stage string)) ([]string, error)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(a.tasks.ctx)) // closing the window must not cancel the export
	stage := new(atomic.Pointer[string])
	a.exportProgress = exportProgress{cancel: cancel, stage: stage}
	a.exportTask.start(a.tasks, func(context.Context) ([]string, error) {
		defer cancel()
		return work(ctx, func(text string) { stage.Store(&text) })
	})
	a.updateExportProgress(0)
}

// updateExportProgress shows the running export's stage and duration, and reports whether that text has changed.
func (a *app) updateExportProgress(elapsed time.Duration) bool {
	if !a.exportTask.isBusy() {
		return false
	}
	p := &a.exportProgress
	p.elapsed += elapsed
	text := "Exporting…"
	if stage := p.stage.Load(); stage != nil {
		text = "Exporting: " + *stage + "…"
	}
	if p.elapsed >= time.Second {
		text += fmt.Sprintf(" %d s", p.elapsed/time.Second)
	}
	if text == p.text {
		return false
	}
	if a.notification.text == p.text || p.text == "" || a.notification.text == "" { // another message has precedence
		a.showNotification(text, widget.AccentColor)
	}
	p.text = text
	return true
}

func (a *app) pollExport() bool {
	result, finished := a.exportTask.pollResult()
	switch {
	case !finished:
		return false
	case errors.Is(result.err, context.Canceled):
		a.showNotification("Export cancelled", render.MutedColor)
	case result.err != nil:
		a.showNotification("Cannot export: "+result.err.Error(), widget.ErrorColor)
	default:
		text := "Saved " + result.value[0]
		for k, path := range result.value {
			if k > 0 {
				text += " and " + filepath.Base(path)
			}
			if a.config.OnExport != nil {
				a.config.OnExport(path)
			}
		}
		a.showNotification(text, widget.SuccessColor)
	}
	if d := a.exportDialog; d != nil {
		d.message = a.notification
		d.conflict, _ = errors.AsType[existingFilesError](result.err)
	}
	return true
}
