package window

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"bellmesh/control"
	"bellmesh/control/plan"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// debounceDelay is the time for which a slice must be unchanged before its trajectories are optimized.
const debounceDelay = 200 * time.Millisecond

// evaluationRequest holds every input that a slice's trajectories depend on.
type evaluationRequest struct {
	solution   *control.Solution
	evaluation control.Evaluation
	slice      plan.Slice
}

func (r evaluationRequest) equals(other evaluationRequest) bool {
	return r.solution == other.solution && r.evaluation == other.evaluation && reflect.DeepEqual(r.slice, other.slice)
}

// evaluationResult is a final or intermediate solution of a slice.
type evaluationResult struct {
	trajectories *plan.SliceSolution // nil selects the stored function
	progress     float64             // 1 if final
}

// sliceEvaluator optimizes the trajectories of the displayed slice in the background.
type sliceEvaluator struct {
	request evaluationRequest
	evaluationResult
	cache *render.SliceCache // of request.solution; exports share it

	stableTime time.Duration // for which request has been unchanged and enabled
	task       task[*plan.SliceSolution]
	published  *atomic.Pointer[evaluationResult] // written by the current task only
}

// update discards the result and cancels the work for any request other than r, and works on r while enabled.
// It reports whether the result or the progress changed.
func (e *sliceEvaluator) update(group taskGroup, r evaluationRequest, enabled bool, workerCount int, elapsed time.Duration) (changed bool, err error) {
	if !r.equals(e.request) || !enabled && e.progress < 1 {
		changed = e.task.isBusy() || e.trajectories != nil
		e.task.cancelWork()
		if r.solution != e.request.solution {
			e.cache = new(render.SliceCache)
		}
		*e = sliceEvaluator{request: r, cache: e.cache}
		return changed, nil
	}
	if result, finished := e.task.pollResult(); finished {
		e.evaluationResult = evaluationResult{result.value, 1}
		return true, result.err
	}
	if e.task.isBusy() {
		latest := e.published.Swap(nil)
		if latest != nil {
			e.evaluationResult = *latest
		}
		return latest != nil, nil
	}
	e.stableTime += elapsed
	if e.progress == 1 || e.stableTime < debounceDelay {
		return false, nil
	}
	published := new(atomic.Pointer[evaluationResult])
	cache := e.cache
	e.published = published
	e.task.start(group, func(ctx context.Context) (*plan.SliceSolution, error) {
		publish := func(coarse *plan.SliceSolution, progress float64) {
			published.Store(&evaluationResult{coarse, min(progress, 0.99)})
		}
		return cache.Evaluate(ctx, r.solution, r.evaluation, r.slice, plan.SliceOptions{Workers: workerCount, Publish: publish})
	})
	return true, nil
}

// replaceSolution keeps the trajectories of previous for next, which solves the same model on a rearranged mesh.
func (e *sliceEvaluator) replaceSolution(previous, next *control.Solution) {
	if previous != nil && e.request.solution == previous {
		e.request.solution = next
	}
}

// allowsTrajectories reports whether search, optimized trajectories and LQR stabilization apply to m.
func allowsTrajectories(m *sim.Model) bool { return !m.IsStochastic() && control.SupportsPlanning(m) }

// resolveEvaluation returns the evaluation that applies to the displayed round. It is the mesh while rounds
// arrive, and for an earlier round unless the user has selected trajectories.
func (s *session) resolveEvaluation(selected control.Evaluation) control.Evaluation {
	isRefining := s.runner != nil && !s.paused && s.solution != s.final
	if s.solution == nil || s.stale || isRefining || !allowsTrajectories(s.model) || s.roundOffset > 0 && selected != control.EvaluateTrajectory {
		return control.EvaluateMesh
	}
	return selected
}

// isSliceAtRest reports whether the slice neither follows a playing run nor is being panned.
func (s *session) isSliceAtRest() bool {
	followsRun := s.model.Dim() > 2 && !s.view.Pinned && (!s.player.paused || s.player.dragging)
	return !followsRun && !s.panning
}

// updateEvaluator keeps the evaluator on the displayed slice, and reports whether a redraw is needed.
func (s *session) updateEvaluator(elapsed time.Duration, settings displaySettings) bool {
	if s.solution == nil {
		return false
	}
	view := s.newSliceRequest(settings).buildView()
	r := evaluationRequest{s.solution, s.resolveEvaluation(settings.evaluation), view.ComputeSlice(s.solution.Model)}
	isNeeded := settings.subtrahend == nil && view.DependsOnEvaluation(s.solution) || s.evaluator.task.isBusy() // a change of field does not cancel the work
	enabled := r.evaluation != control.EvaluateMesh && isNeeded && s.isSliceAtRest()
	changed, err := s.evaluator.update(s.tasks, r, enabled, s.options.Workers, elapsed)
	if err != nil {
		s.pendingError = "Cannot optimise trajectories: " + err.Error()
	}
	return changed
}

// isEvaluationPending reports whether a more accurate picture of the displayed slice is being computed.
func (s *session) isEvaluationPending() bool {
	e := &s.evaluator
	shown := s.renderer.current
	if shown == nil || shown.request.subtrahend != nil || !shown.View.DependsOnEvaluation(shown.solution) {
		return false
	}
	return e.task.isBusy() || e.trajectories != nil && shown.trajectories != e.trajectories
}

// drawSource states above the plot where the displayed picture comes from, with the progress of its replacement.
func (s *session) drawSource(d *render.Drawing, plot *render.Plot) {
	shown := s.renderer.current
	text, color := shown.Source, render.MutedColor
	switch {
	case s.isEvaluationPending():
		progress := min(s.evaluator.progress, 0.99)
		text, color = fmt.Sprintf("%s, sharpening %.0f%%", text, 100*progress), widget.AccentColor
		d.Fill(render.NewRect(plot.Area.Min.X, plot.Area.Min.Y-4, progress*plot.Area.Width(), 3).Corners(), widget.AccentColor)
	case shown.trajectories != nil && shown.trajectories != s.evaluator.trajectories:
		text = "out of date"
	case shown.trajectories != nil:
		color = widget.SuccessColor
	}
	plot.DrawSource(d, text, color)
}

// newEvaluationButton returns the button that cycles through the evaluations.
func (a *app) newEvaluationButton() *widget.Button {
	evaluations := []control.Evaluation{control.EvaluateAuto, control.EvaluateMesh, control.EvaluateTrajectory}
	current := a.display.evaluation
	isMeshOnly := !allowsTrajectories(a.session.model)
	if isMeshOnly {
		current = control.EvaluateMesh
	}
	return &widget.Button{
		Label: "Evaluate: " + string(current), Key: "Shift+V", Help: "Value and policy: auto, mesh or trajectory", Disabled: isMeshOnly,
		Action: func() { a.display.evaluation = evaluations[(slices.Index(evaluations, current)+1)%len(evaluations)] },
	}
}
