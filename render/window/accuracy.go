package window

import (
	"context"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/render"
	"bellmesh/render/widget"
)

// assessment measures the accuracy of a session's last round in the background.
type assessment struct {
	// tolerance stays the threshold of accuracy after a larger budget has replaced it as the solver's goal.
	tolerance float64
	task      task[*control.Solution]
	subject   *control.Solution // the round that is being assessed, or was last
	result    *control.Solution // subject with its accuracy; nil until that is known
	err       error
	previous  *control.Solution // the last result, which may be of another subject
}

// updateAssessment starts the assessment of a new last round, and reports whether one has finished.
func (s *session) updateAssessment() (changed bool) {
	a := &s.assessment
	if result, finished := a.task.pollResult(); finished {
		a.err = result.err
		if result.err == nil {
			a.result, a.previous = result.value, result.value
		}
		changed = true
	}
	if s.runner != nil || s.stale || s.solveErr != nil || len(s.rounds) == 0 || s.latestRound() == a.subject {
		return changed
	}
	subject, o := s.latestRound(), control.Options{Tolerance: a.tolerance, Workers: s.options.Workers}
	a.subject = subject
	a.result, a.err = nil, nil
	a.task.start(s.tasks, func(ctx context.Context) (*control.Solution, error) { return methods.Assess(ctx, subject, o) })
	return changed
}

// getAssessedSolution returns the displayed round, with its accuracy once that is known.
func (s *session) getAssessedSolution() *control.Solution {
	if a := &s.assessment; a.subject == s.solution && a.result != nil {
		return a.result
	}
	return s.solution
}

// listRemarks returns the remarks on the displayed round. The effects of edges are a property of the
// model, so they stay while it is solved further.
func (s *session) listRemarks() []string {
	if s.solution == nil || s.stale {
		return nil
	}
	solution := *s.getAssessedSolution()
	if a := &s.assessment; (a.subject != s.solution || a.result == nil) && a.previous != nil && a.previous.Model == solution.Model {
		known := a.previous.Status.Accuracy
		solution.Status.Accuracy = &control.Accuracy{Tolerance: known.Tolerance, EdgeEffects: known.EdgeEffects}
	}
	return solution.ListRemarks()
}

// formatAccuracy returns the verdict on the last round and the color of its indicator, which is green only if it is accurate.
func (s *session) formatAccuracy() (string, render.Color) {
	switch a := &s.assessment; {
	case a.subject == s.solution && a.err != nil:
		return "accuracy unknown: " + a.err.Error(), widget.WarningColor
	case a.subject != s.solution || a.result == nil:
		return "estimating the error…", widget.AccentColor
	case a.result.Status.IsAccurate():
		return a.result.Status.DescribeAccuracy(), widget.SuccessColor
	default:
		return a.result.Status.DescribeAccuracy(), widget.WarningColor
	}
}
