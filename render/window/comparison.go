package window

import (
	"slices"
	"time"

	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// detachedSolver is a suspended solve with its rounds, which any session of the problem can take over.
type detachedSolver struct {
	solverState
	model       *sim.Model
	description string // from describeMethod
}

// detachSolver suspends the session's solve, and returns a copy of its state.
func (s *session) detachSolver() *detachedSolver {
	s.suspendSolver()
	if s.assessment.task.isBusy() {
		s.assessment.task.cancelWork()
		s.assessment.subject = nil
	}
	detached := &detachedSolver{s.solverState, s.model, s.describeMethod()}
	detached.rounds = slices.Clone(s.rounds)
	return detached
}

// attachSolver replaces the session's suspended solve, and resumes it, or restarts it if the problem has changed since.
func (s *session) attachSolver(detached *detachedSolver) {
	s.solverState = detached.solverState
	if detached.model == s.model {
		s.resumeSolver()
	} else {
		s.warmStart = nil
		s.startSolver(nil, roundInterval)
	}
	s.pollSolver()
}

// newComparisonButtons returns the button that opens and closes a comparison, and one that selects its other solution.
func (a *app) newComparisonButtons() []*widget.Button {
	buttons := []*widget.Button{{
		Kind: widget.CheckBox, Label: "Compare", Key: "Z", Help: "Two solutions side by side", On: a.comparison != nil, Action: a.toggleComparison,
		Tooltip: "Keep this solution on the left, and solve by another method on the right. Turning it off returns to the left one",
	}}
	switch s := a.session; {
	case a.comparison != nil:
		return append(buttons, &widget.Button{
			Label: "Keep right", Tooltip: "End the comparison, and go on with the solution on the right: " + s.describeMethod(),
			Action: func() { a.closeComparison(a.comparison.detachSolver()) },
		})
	case a.setAside != nil:
		return append(buttons, &widget.Button{
			Label: "Swap", Tooltip: "Go on with the other solution of the last comparison: " + a.setAside.description,
			Action: func() {
				current := s.detachSolver()
				s.attachSolver(a.setAside)
				a.setSolverAside(current)
			},
		})
	}
	return buttons
}

// toggleComparison opens a comparison, or closes it and returns to the solution from which it was opened.
func (a *app) toggleComparison() {
	if a.comparison == nil {
		a.openComparison()
		return
	}
	s := a.session
	other := s.detachSolver()
	s.attachSolver(a.comparison.detachSolver())
	s.renderer.task.cancelWork()
	s.renderer = sliceRenderer{current: a.comparison.renderer.current}
	a.closeComparison(other)
}

// openComparison moves the solve to a second session, and gives the main one the solution that was set aside, or else
// the next method.
func (a *app) openComparison() {
	s := a.session
	original := s.detachSolver()
	a.comparison = newSession(a.tasks, Config{Problem: s.problem, Starts: s.player.starts(), Controller: s.player.options.Controller, Options: s.options, AsSaved: true})
	a.comparison.focus.Store(s.focus.Load())
	a.comparison.attachSolver(original)
	a.comparison.renderer.current = s.renderer.current
	if a.setAside != nil && a.setAside.description != original.description {
		s.attachSolver(a.setAside)
	} else {
		s.selectNextMethod()
	}
	a.setAside = nil
	a.notification = notification{}
}

// closeComparison ends the comparison, and keeps the solution that is no longer shown for the next.
func (a *app) closeComparison(other *detachedSolver) {
	a.comparison.cancel()
	a.comparison = nil
	a.setSolverAside(other)
}

func (a *app) setSolverAside(other *detachedSolver) {
	a.setAside = other
	a.showNotification("Showing "+a.session.describeMethod()+". Swap, in the Solver panel, shows "+other.description, widget.AccentColor)
}

// showsDifference reports whether the plot shows the main solution's value less that of the comparison.
func (a *app) showsDifference() bool {
	return a.comparison != nil && render.IsDifference(a.session.model, a.display.field)
}

// isSideBySide reports whether each of two solutions has a plot.
func (a *app) isSideBySide() bool { return a.comparison != nil && !a.showsDifference() }

// newDifferenceButtons returns the field button for the difference, if there is a comparison or a reference for the value.
func (a *app) newDifferenceButtons() []*widget.Button {
	tooltip := "The value of the solution on the right less that of the solution on the left"
	if a.comparison == nil {
		tooltip = "The value less your reference"
	}
	if a.comparison == nil && !a.session.loadReference(a.referenceSpec).HasValue() || !render.IsDifference(a.session.model, render.DifferenceField) {
		return nil
	}
	isOn := a.display.field == render.DifferenceField
	return []*widget.Button{{
		Kind: widget.RadioButton, Label: "Difference", Key: "Shift+Z", On: isOn, Disabled: a.lacksField(render.DifferenceField),
		Tooltip: tooltip,
		Action: func() {
			if isOn {
				a.display.field = "value"
			} else {
				a.display.field = render.DifferenceField
			}
		},
	}}
}

// getDisplaySettings returns the settings for the slice of s, which depend on the other session of a comparison.
func (a *app) getDisplaySettings(s *session) displaySettings {
	settings := a.display
	settings.reference = s.loadReference(a.referenceSpec)
	other := a.comparison
	if s == a.comparison {
		other = a.session
		settings.room = a.layout.comparison.leftRoom
	}
	switch {
	case other == nil:
	case a.showsDifference() && s == a.session:
		settings.subtrahend = other.solution
	case a.showsDifference(): // not on show, but kept ready
		settings.field = "value"
	case other.renderer.current != nil && other.renderer.current.View.Field == settings.field:
		settings.sharedRange = other.renderer.current.FittedRange()
	}
	return settings
}

// updateComparison synchronizes the comparison session with the main session's starts, playback time and slice.
func (a *app) updateComparison(elapsed time.Duration) bool {
	other := a.comparison
	s := a.session
	if other == nil {
		return false
	}
	if starts := s.player.starts(); !s.player.dragging && !equalStarts(starts, other.player.starts()) {
		other.player.setStarts(starts)
	}
	other.setPlant(s.player.options.Plant)
	other.player.setSamplePath(s.player.options.Path)
	other.player.selected = min(s.player.selected, len(other.player.tracks)-1)
	other.view = s.view
	other.panning = s.panning || s.newSliceRequest(a.display).draft
	copy(other.view.At[:], s.computeSliceState())
	other.view.Pinned = true
	other.player.paused = true
	other.player.playbackTime = s.player.playbackTime
	changed := other.update(elapsed, a.getDisplaySettings(other))
	other.history.pruneResults(other.rounds)
	if a.layout.hasHistory && !s.player.dragging {
		changed = other.history.update(other.tasks, other.rounds, s.player.selectedTrack().start, s.player.options.Seed) || changed
	}
	return changed
}

// getComparisonRun returns the comparison's run from the selected start, or nil if there is none that is up to date.
func (a *app) getComparisonRun() *sim.Run {
	if a.comparison == nil || a.comparison.stale || a.session.player.dragging {
		return nil
	}
	return a.comparison.player.selectedTrack().predicted
}

// computePlottedSpan returns the duration that the time plots of run cover, which includes the comparison's run if that ends.
func (a *app) computePlottedSpan(run *sim.Run) float64 {
	span := a.session.player.computeTimeSpan(run)
	if other := a.getComparisonRun(); other != nil && other.Outcome != sim.Timeout {
		return max(span, other.Duration())
	}
	return span
}
