package window

import (
	"context"
	"sync"
	"time"

	"bellmesh/control/stationary"
	"bellmesh/internal/document"
	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/render/widget"
)

// input holds the events of one tick, and the state of the screen.
type input struct {
	widget.Input
	size        render.Point // in drawing units
	scale       float64      // pixels per drawing unit
	droppedPath string       // of a file dropped on the window
}

// notification is a temporary message in the status bar.
type notification struct {
	text      string
	color     render.Color
	remaining time.Duration
}

// app is the window's state and logic, independent of the display backend.
type app struct {
	initialConfig Config
	tasks         taskGroup
	cancel        context.CancelFunc
	problems      []*problemEntry
	problemIndex  int
	*workspace    // of the problem on show

	loadTask       task[compilation] // of the selected entry
	openTask       task[openedFile]
	library        library
	exportTask     task[[]string] // returns the paths that it has written
	exportProgress exportProgress
	exportSettings exportSettings
	exportDialog   *exportDialog // nil unless it is open
	notification   notification

	ui           widget.UI
	panel        panelKind
	panelScroll  widget.Scroll
	problemPanel problemPanelState
	popups
	fileDialog    *fileDialog   // nil unless one is open
	prompt        *widget.Field // replaces the hint while it has the focus
	magnification magnification
	drag          *dragState
	onDrag        func(render.Point) // moves the prop being dragged; nil if there is none

	// Derived state, recomputed by updateLayout.
	layout layout
	stage  *scene.Viewport // nil without a scene
	plot   *render.Plot    // nil before the first slice

	drawing render.Drawing // of the last frame

	size, pointer render.Point
	pixelScale    float64
}

func newApp(ctx context.Context, c Config) *app {
	c.Path = document.MakeAbsolute(c.Path)
	c.OriginPath = document.MakeAbsolute(c.OriginPath)
	a := &app{initialConfig: c, panel: runsPanel, exportSettings: newExportSettings()}
	a.ui.Clipboard = systemClipboard{}
	a.ui.OnError = func(err error) { a.showNotification(err.Error(), widget.ErrorColor) }
	a.tasks.ctx, a.cancel = context.WithCancel(ctx)
	a.tasks.running = new(sync.WaitGroup)
	a.openDocuments(c)
	return a
}

// close cancels all tasks and waits for them. A running export completes first.
func (a *app) close() {
	a.cancel()
	a.tasks.running.Wait()
	a.closeLibrary()
	a.pollExport()
}

// update processes one tick and reports whether a redraw is needed.
func (a *app) update(in input) (changed bool) {
	if in.size != a.size || in.scale != a.pixelScale {
		a.size = in.size
		a.pixelScale = in.scale
		changed = true
		a.updateLayout()
	}
	changed = a.handleInput(in) || changed
	changed = a.updateDocuments(in) || changed
	changed = a.updateParameters() || changed
	changed = a.updatePlant() || changed
	changed = a.updateExportDialog(in.Elapsed) || changed
	changed = a.pollExport() || changed
	changed = a.updateExportProgress(in.Elapsed) || changed
	a.display.sliding = a.onDrag != nil || a.ui.Dragged() != nil && !a.isRotatingSurface()

	s := a.session
	changed = s.pollSolver() || changed
	changed = a.comparison != nil && a.comparison.pollSolver() || changed
	if a.lacksField(a.display.field) || a.display.field == s.refusedField && s.refusedField == stationary.FieldName(s.model) {
		a.display.field = "value"
	}
	s.refusedField = ""
	a.display.overlays &^= render.ListInapplicableOverlays(s.model)
	if a.lacksStencil() {
		a.display.overlays &^= render.StencilOverlay
	}
	changed = s.update(in.Elapsed, a.getDisplaySettings(s)) || changed
	if a.isSwitchingOverlayAutomatic {
		a.setSwitchingOverlay(s.evaluator.trajectories != nil)
	}
	changed = a.updateComparison(in.Elapsed) || changed
	changed = a.updateSurfaces() || changed
	changed = s.updateReadoutFields(a.isOverPlot(a.pointer) && (s.runner == nil || s.paused)) || changed
	s.history.pruneResults(s.rounds)
	if a.layout.hasHistory && !s.player.dragging {
		changed = s.history.update(s.tasks, s.rounds, s.player.selectedTrack().start, s.player.options.Seed) || changed
	}
	changed = a.updateSweep() || changed
	changed = a.updateNotification(in.Elapsed) || changed
	if changed {
		a.updateLayout()
	}
	return changed
}

func (a *app) showNotification(text string, color render.Color) {
	a.notification = notification{text, color, 15 * time.Second}
}

// updateNotification shows the session's pending error, removes an expired notification, and reports whether it did either.
func (a *app) updateNotification(elapsed time.Duration) bool {
	a.notification.remaining -= elapsed
	switch s := a.session; {
	case s.pendingError != "":
		a.showNotification(s.pendingError, widget.ErrorColor)
		s.pendingError = ""
	case a.notification.text != "" && a.notification.remaining <= 0:
		a.notification = notification{}
	default:
		return false
	}
	return true
}

// formatTitle returns the window title, which shows in the task bar whether the text is saved and the solver is running.
func (a *app) formatTitle() string {
	title := a.entry.formatLabel()
	if a.entry.isModified() {
		title += " (unsaved)"
	}
	if a.entry.document.Builtin == "" && !a.isPlaceholder {
		title += " - " + a.session.problem.Title
	}
	if a.session.runner != nil {
		title += " (solving)"
	}
	return title + " - Bellmesh"
}
