package window

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"bellmesh/control"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// session is one open problem: its solver, its runs and the displayed slice.
type session struct {
	problem *problem.Problem
	model   *sim.Model
	scene   *scene.Scene // nil if there is none
	tasks   taskGroup
	cancel  context.CancelFunc

	solverState
	focus        atomic.Pointer[[][]float64] // the starts toward which the solver refines
	solution     *control.Solution           // the displayed round
	pendingError string                      // a non-solver error that the app has not shown yet
	refusedField string                      // a field that could not be drawn, which the app has not deselected yet

	view           viewport
	panning        bool
	player         player
	renderer       sliceRenderer
	surface        surfaceRenderer
	evaluator      sliceEvaluator
	sigma          fieldCache
	valueError     fieldCache
	stencils       stencilCache
	referenceCache referenceCache
	cloud          startCloud
	history        convergenceHistory
}

func newSession(parent taskGroup, c Config) *session {
	ctx, cancel := context.WithCancel(parent.ctx)
	s := &session{tasks: taskGroup{ctx, parent.running}, cancel: cancel, solution: c.Options.From}
	s.setProblem(c.Problem)
	s.solve = c.Solve
	s.options = c.Options
	s.assessment.tolerance = c.Options.Tolerance
	s.initialVertices = c.Options.Vertices
	s.player.rate = 1
	s.player.options.Controller = c.Controller
	s.player.userPolicy.formulas = c.Policy
	s.player.options.Evaluation = control.EvaluateMesh
	s.player.options.Seed = c.Options.Seed
	if s.model.IsHybrid() && c.Controller == control.Search {
		s.pendingError = "With " + s.model.NameHybridConstruct() + " there is no search: the runs follow the policy"
	} else if s.model.IsStochastic() && c.Controller == control.Search {
		s.pendingError = "With noise there is no search: the runs follow the policy"
	} else if !allowsTrajectories(s.model) && c.Controller == control.Search {
		s.pendingError = "Games and reachability have no search: the runs follow the policy"
	}
	s.options.From = nil
	if s.solution != nil {
		s.rounds = []*control.Solution{s.solution}
		s.resumed = true
	}
	sameMethod := s.solution != nil && cmp.Or(s.options.Method, s.solution.Method) == s.solution.Method
	if sameMethod {
		s.options = s.options.WithDefaultsFrom(s.solution)
	}
	s.view.Axes = render.DefaultAxes(s.model)
	if s.scene != nil {
		s.view.Axes = s.scene.Axes
	}
	s.view.CurveState = render.SelectCurveState(s.model, s.view.Axes)
	starts := c.Starts
	if len(starts) == 0 {
		starts = s.model.Starts
	}
	if len(starts) > maxStarts {
		s.pendingError = fmt.Sprintf("Showing the first %d of %d starts", maxStarts, len(starts))
	}
	s.player.initialStarts = starts[:min(len(starts), maxStarts)]
	s.player.setStarts(s.player.initialStarts)
	s.player.prioritizeSelected()
	if render.CountNonTimeStates(s.model) > 2 { // trajectories are optimized only for a slice at rest
		s.pinSlice()
	}
	if !c.AsSaved {
		s.startSolver(c.Options.From, roundInterval)
	}
	if sameMethod { // otherwise a restart would fit to the model instead of learning from samples
		s.options.Samples = cmp.Or(s.options.Samples, s.solution.Status.Samples)
	}
	return s
}

// update polls and starts background tasks and advances playback. It reports whether anything changed.
func (s *session) update(elapsed time.Duration, settings displaySettings) bool {
	s.player.setEvaluation(s.resolveEvaluation(settings.evaluation))
	playerChanged, err := s.player.update(s.tasks, s.solution, elapsed)
	if err != nil && !s.stale {
		s.pendingError = "The run failed: " + err.Error()
	}
	playerChanged = s.synchronizeDrive() || playerChanged
	fansChanged := s.player.updateFans(s.tasks, s.solution, s.runner == nil || s.paused)
	cloudChanged, err := s.cloud.update(s.tasks, s.solution, s.player.runOptions())
	if err != nil && !s.stale {
		s.pendingError = "A run of the cloud failed: " + err.Error()
	}
	evaluatorChanged := s.updateEvaluator(elapsed, settings)
	sliceChanged, err := s.renderer.update(s.tasks, s.newSliceRequest(settings), elapsed)
	if err != nil {
		s.pendingError = "Cannot draw the field: " + err.Error()
		s.refusedField = s.renderer.requested.field
	}
	return playerChanged || fansChanged || cloudChanged || evaluatorChanged || sliceChanged
}

// displaySettings holds the user's display options. A problem that is opened starts with those of the last.
type displaySettings struct {
	field      string
	overlays   render.Overlays
	evaluation control.Evaluation
	room       render.Layout
	// With a comparison: the subtrahend of the difference if that is the field, and otherwise the other plot's color range.
	subtrahend  *control.Solution
	sharedRange sim.Interval
	reference   *reference.Reference // the user's, for the displayed solution
	sliding     bool                 // a slider or prop is being dragged
}

// newSliceRequest returns the request for the slice that should be displayed.
func (s *session) newSliceRequest(settings displaySettings) sliceRequest {
	moving := s.hasContinuousSliceState() && !s.view.Pinned && s.player.isMoving()
	r := sliceRequest{solution: s.solution, displaySettings: settings, viewport: s.view, draft: moving || s.panning || settings.sliding || s.player.isDeferringWork}
	r.overlays &^= render.StencilOverlay // drawn over the slice in every frame
	if len(s.model.Events) == 0 {        // likewise, but the slice's legend names the events on runs
		r.overlays &^= render.RunsOverlay
	}
	r.IsSurface = r.IsSurface && render.ValidateIsosurface(s.model, r.field) == nil // any other surface is drawn from the same slice
	r.Camera = render.Camera{}
	for i, x := range s.computeSliceState() {
		r.At[i] = x
		if r.showsState(s.model, i) {
			r.At[i] = s.model.States[i].Range.Lo
		}
	}
	if view := (render.View{Field: r.field, Overlays: r.overlays}); s.solution != nil && r.subtrahend == nil && view.DependsOnEvaluation(s.solution) {
		r.trajectories = s.evaluator.trajectories
	}
	return r
}

func (s *session) setProblem(p *problem.Problem) {
	s.problem = p
	s.model = p.Model
	s.player.model = p.Model
	s.updateScene()
	for _, t := range s.player.tracks {
		t.start = slices.Clone(t.start)
		s.model.ProjectOntoDomain(t.start)
	}
	if !s.cloud.isWithinDomain(s.model) {
		s.sampleCloud()
	}
}

// updateScene rebuilds the scene for the simulated system.
func (s *session) updateScene() {
	var err error
	if s.scene, err = scene.New(s.player.simulatedModel()); err != nil {
		s.pendingError = "No animation: " + err.Error()
	}
	s.player.speed = 0
	if s.scene != nil {
		s.player.speed = s.scene.PlaybackSpeed
	}
}
