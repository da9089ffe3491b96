package window

import (
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// workspace is everything that the user has set for one problem. It is kept while another problem is on show.
type workspace struct {
	config     Config
	session    *session
	comparison *session        // nil unless two solutions are compared
	setAside   *detachedSolver // the solution that the last comparison did not keep; may be nil
	rangeField *widget.Field   // nil unless a color range is being typed
	parameters parameterEditor
	plant      plantEditor
	sweep      parameterSweep
	display    displaySettings
	// isSwitchingOverlayAutomatic shows Γ whenever the slice has trajectories, until the user sets that overlay.
	isSwitchingOverlayAutomatic bool
	// timeWindow is the part of the selected run that the time plots show.
	timeWindow    timeWindow
	figureTexts   figureTexts
	legendEdits   []figure.LegendEdit
	referenceSpec *reference.Spec // nil without a reference

	entry     *problemEntry
	sheetView sheetView
	// isPlaceholder says that the entry has had no valid text, so the session has nothing to show.
	isPlaceholder bool
}

// openProblem shows a new workspace for c, which replaces any that the selected entry has.
func (a *app) openProblem(c Config, display displaySettings) {
	entry := a.problems[a.problemIndex]
	if entry.workspace != nil {
		entry.workspace.discard()
	}
	w := &workspace{config: c, session: newSession(a.tasks, c), display: display, figureTexts: figureTexts{}, referenceSpec: c.Reference}
	if c.legend != nil {
		w.legendEdits, a.exportSettings.legendPosition = c.legend.Edits, c.legend.Position
	}
	w.parameters.base = c.Problem
	w.plant.enabled = len(c.Plant) > 0
	w.plant.set(c.Plant)
	w.entry = entry
	w.isPlaceholder = c.Problem == getPlaceholderProblem()
	m := c.Problem.Model
	// Γ clutters a policy of many actions, and a continuous policy rarely has discontinuities, so the overlay is off
	// by default in those cases. With more than two states, only the trajectories' Γ is accurate enough.
	// A reachability problem shows its boundary instead. Γ bounds the regions of optional events.
	hasFewActions := render.Controller.HasFewActions(m) && m.Reachability == nil
	w.display.overlays &^= render.BoundaryOverlay
	if m.Reachability != nil {
		w.display.overlays |= render.BoundaryOverlay
	}
	w.setSwitchingOverlay(hasFewActions && m.Dim() <= 2 || m.HasTrigger(sim.Optional))
	w.isSwitchingOverlayAutomatic = hasFewActions && m.Dim() > 2 && !m.IsHybrid()
	entry.workspace = w
	a.showWorkspace(w)
	if err := a.restoreView(c); err != nil {
		a.showNotification("The saved view is not valid: "+err.Error(), widget.ErrorColor)
	}
}

// showWorkspace suspends the workspace on show, and resumes w.
func (a *app) showWorkspace(w *workspace) {
	if a.workspace == nil || a.entry != w.entry { // the editor keeps the keyboard when its text is compiled
		a.ui.Focus(nil)
		a.notification = notification{}
	}
	if a.workspace != nil {
		for _, s := range a.listSessions() {
			s.suspendSolver()
		}
		a.session.player.endPreview()
	}
	a.workspace = w
	for _, s := range w.listSessions() {
		s.resumeSolver()
	}
	a.closeMenu() // its items may act on the previous workspace
	a.drag = nil
	a.onDrag = nil
	a.updateLayout()
}

// listSessions returns the session, and that of the comparison if there is one.
func (w *workspace) listSessions() []*session {
	if w.comparison == nil {
		return []*session{w.session}
	}
	return []*session{w.session, w.comparison}
}

// discard cancels all of the workspace's background work.
func (w *workspace) discard() {
	for _, s := range w.listSessions() {
		s.cancel()
	}
	w.parameters.task.cancelWork()
	w.plant.task.cancelWork()
}

func (w *workspace) setSwitchingOverlay(isVisible bool) {
	w.display.overlays &^= render.SwitchingOverlay
	if isVisible {
		w.display.overlays |= render.SwitchingOverlay
	}
}
