package window

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"bellmesh/control"
	"bellmesh/control/adaptive"
	"bellmesh/render"
	"bellmesh/render/widget"
	"bellmesh/sim/problem"
)

// roundInterval is the minimum time between displayed rounds, so that refinement is visible.
var roundInterval = 100 * time.Millisecond

// solverState is a session's background solve with the rounds that it has published.
type solverState struct {
	solve           control.Solver
	options         control.Options   // without From
	initialVertices int               // Options.Vertices when the session was opened
	runner          *control.Runner   // nil unless the solver is running
	idleRunner      *control.Runner   // the runner after its last round, while it can still be refocused
	final           *control.Solution // the last round, which each refocusing replaces
	cancelSolve     context.CancelFunc
	solveErr        error
	paused          bool
	// While the session is not on show, its solver holds no memory. These say whether it was running, or could be refocused.
	wasRunning, wasIdle bool
	resumed             bool         // rounds began with an earlier solution, so options does not give the total budget
	isFromScratch       bool         // the solve began without any earlier solution
	focusUse            *atomic.Bool // set once the solve, or one that it resumes, has read a focus
	// maxCloudVertices bounds the growth of a point cloud due to user-defined starts; 0 until a solve has ended.
	maxCloudVertices int

	assessment assessment

	warmStart   *control.Solution // see applyProblemVariant
	rounds      []*control.Solution
	stale       bool // rounds belong to an earlier solve, and are displayed until this one publishes
	roundOffset int  // number of rounds between the displayed one and the last
}

// startSolver starts a solve, which resumes from the solution from unless that is nil.
func (s *session) startSolver(from *control.Solution, interval time.Duration) {
	s.startSolverWith(s.supportedOptions(), from, interval)
}

func (s *session) startSolverWith(o control.Options, from *control.Solution, interval time.Duration) {
	if s.cancelSolve != nil {
		s.cancelSolve()
	}
	o.From = from
	hasFollowedStarts := new(atomic.Bool)
	hasFollowedStarts.Store(from != nil && s.hasFollowedStarts())
	s.focusUse = hasFollowedStarts
	s.isFromScratch = from == nil
	o.Focus = func() [][]float64 {
		starts := *cmp.Or(s.focus.Load(), new([][]float64))
		if starts != nil {
			hasFollowedStarts.Store(true)
		}
		return starts
	}
	ctx, cancel := context.WithCancel(s.tasks.ctx)
	runner := control.Start(s.solve, s.model, o, control.Pacing{Interval: interval, Paused: s.paused, Follow: true, KeepsRounds: true})
	s.runner = runner
	s.cancelSolve = cancel
	s.solveErr = nil
	s.roundOffset = 0
	s.idleRunner, s.final = nil, nil
	s.wasRunning, s.wasIdle = false, false
	s.stale = from == nil || from.Model != s.model
	s.resumed = !s.stale
	s.tasks.running.Go(func() {
		<-ctx.Done()
		runner.Close()
	})
}

// suspendSolver stops the solver and the optimization of trajectories, and keeps their results so far.
func (s *session) suspendSolver() {
	s.wasRunning = s.runner != nil
	s.wasIdle = s.wasIdle || s.idleRunner != nil
	s.runner, s.idleRunner = nil, nil
	if s.cancelSolve != nil {
		s.cancelSolve()
	}
	s.evaluator.task.cancelWork()
}

// resumeSolver continues a solve that suspendSolver has interrupted.
func (s *session) resumeSolver() {
	switch {
	case !s.wasRunning:
	case s.stale || s.traits().UsesTraining: // training does not know how much of its budget is left
		s.startSolver(s.warmStart, roundInterval)
	default:
		s.startSolver(s.latestRound(), roundInterval)
	}
}

func (s *session) pollSolver() (changed bool) {
	if runner := s.runner; runner != nil {
		if runner.Resting() {
			s.runner = nil
			s.idleRunner = runner
			s.solveErr = runner.Err()
			changed = true
		}
		for _, round := range runner.TakeRounds() {
			s.addRound(round)
			changed = true
		}
	}
	if len(s.rounds) > 0 {
		s.solution = s.rounds[len(s.rounds)-1-s.roundOffset]
	}
	return s.updateAssessment() || changed
}

// addRound appends a published round, in place of those that it supersedes.
func (s *session) addRound(latest *control.Solution) {
	if s.stale {
		s.rounds = nil
		s.stale = false
		s.roundOffset = 0
	}
	s.rounds = append(slices.DeleteFunc(s.rounds, func(r *control.Solution) bool {
		if s.traits().UsesTraining {
			return r.Status.Rounds >= latest.Status.Rounds
		}
		// A resumed solve publishes its initial mesh again.
		return r == s.final || r.Status.Vertices >= latest.Status.Vertices
	}), latest)
	if latest.Status.Stopped != "" {
		s.evaluator.replaceSolution(s.final, latest)
		s.final = latest
	}
	if s.roundOffset > 0 {
		s.roundOffset = min(s.roundOffset+1, len(s.rounds)-1)
	}
}

func (s *session) latestRound() *control.Solution { return s.rounds[len(s.rounds)-1] }

// canExtendBudget reports whether the last round can be refined or trained further.
func (s *session) canExtendBudget() bool {
	continuous, _ := s.model.ListAxes()
	return continuous != nil && len(s.rounds) > 0 && !s.stale && s.solveErr == nil && (s.supportedOptions().Uniform == nil || s.traits().UsesTraining)
}

// doubleBudget doubles the sample count of a sampling method, the coefficient count of a model-based fit, or the
// vertex count of a mesh.
func (s *session) doubleBudget() {
	switch latest := s.latestRound(); {
	case latest.Status.Samples > 0:
		o := s.supportedOptions()
		o.Samples = latest.Status.Samples
		o.Time = 0
		s.startSolverWith(o, latest, roundInterval)
	case s.traits().UsesTraining:
		s.options.Vertices = 2 * max(s.options.Vertices, latest.Status.Vertices)
		s.startSolver(nil, roundInterval)
	default:
		s.maxCloudVertices = 0
		s.scaleVertexBudget(2)
	}
}

// scaleVertexBudget multiplies the vertex budget by factor. After the solver has stopped, the budget is the last
// round's vertex count.
func (s *session) scaleVertexBudget(factor float64) {
	if s.runner != nil {
		s.options.Vertices = cmp.Or(s.options.Vertices, adaptive.DefaultVertices(s.model))
	} else {
		s.options.Vertices = 0
	}
	s.options.Vertices = int(factor * float64(max(s.options.Vertices, s.latestRound().Status.Vertices)))
	s.options.Time = 0
	s.options.Tolerance = 0
	s.startSolver(s.latestRound(), roundInterval)
}

// updateFocus focuses refinement on the trajectories from the user-defined starts. A mesh at its vertex budget
// coarsens elsewhere to refine there. A point cloud cannot coarsen, so it grows by an eighth, up to twice its
// budget.
func (s *session) updateFocus() {
	var userStarts [][]float64
	for _, t := range s.player.tracks {
		if !containsState(s.player.initialStarts, t.start) {
			userStarts = append(userStarts, t.start)
		}
	}
	s.focus.Store(&userStarts)
	if s.paused {
		return
	}
	if s.wasIdle && userStarts != nil && s.traits().AcceptsCriterion && s.canExtendBudget() {
		s.startSolver(s.latestRound(), roundInterval)
	}
	if runner := cmp.Or(s.runner, s.idleRunner); runner != nil && s.traits().AcceptsCriterion {
		s.runner, s.idleRunner = runner, nil
		runner.Refocus()
	}
	if userStarts == nil || s.runner != nil || s.cancelSolve == nil || !s.canExtendBudget() || s.latestRound().Cloud == nil {
		return
	}
	vertexCount := s.latestRound().Status.Vertices
	s.maxCloudVertices = cmp.Or(s.maxCloudVertices, 2*vertexCount)
	if vertexCount+vertexCount/8 <= s.maxCloudVertices {
		s.scaleVertexBudget(1.125)
	}
}

// applyProblemVariant switches to p, which has the same states and controls. It warm-starts from an early round,
// which solves faster than the last and whose mesh is less adapted to the old parameters.
func (s *session) applyProblemVariant(p *problem.Problem) {
	s.setProblem(p)
	// All variants use one warm start; otherwise each would inherit the refinement around its predecessor's goals.
	if s.warmStart == nil && len(s.rounds) > 3 {
		s.warmStart = s.rounds[min(2, len(s.rounds)/4)]
	}
	s.startSolver(s.warmStart, roundInterval/4)
}

func (s *session) setSolverPaused(paused bool) {
	s.paused = paused
	if s.runner != nil {
		s.runner.Pause(paused)
	}
	if !paused && s.traits().AcceptsCriterion {
		s.updateFocus() // for starts edited while paused
	}
}

func (s *session) stepSolver() {
	if !s.paused {
		s.setSolverPaused(true)
		return
	}
	s.runner.Step()
}

const resolvingStatus = "Solving again; the picture is of the earlier solution…"

// formatStatus returns the solver's status text and the color of its indicator.
func (s *session) formatStatus() (string, render.Color) {
	switch {
	case s.solveErr != nil:
		return "The solver failed: " + s.solveErr.Error(), widget.ErrorColor
	case s.solution == nil:
		return "Solving the first round…", widget.AccentColor
	case s.stale:
		return resolvingStatus, widget.AccentColor
	}
	st := s.solution.Status
	text := fmt.Sprintf("Round %d  ·  %s  ·  %.1f s  ·  ", st.Rounds, s.solution.FormatSize(), st.Elapsed.Seconds())
	if s.model.IsAverage {
		text += "average payoff " + render.FormatNumber(s.solution.AveragePayoff, 5) + "  ·  "
	}
	switch {
	case s.roundOffset > 0:
		return text + "an earlier round", widget.AccentColor
	case s.runner != nil && s.paused:
		return text + "solver paused", widget.AccentColor
	case s.runner != nil && s.traits().UsesTraining:
		return text + "learning…", widget.AccentColor
	case s.runner != nil && s.final != nil:
		return text + "moving vertices to the starts…", widget.AccentColor
	case s.runner != nil:
		return text + "refining…", widget.AccentColor
	}
	verdict, color := s.formatAccuracy()
	if shown := s.renderer.current; color == widget.WarningColor && shown != nil && shown.trajectories != nil {
		verdict = "mesh " + verdict + ", so the plot shows optimised trajectories"
	}
	text += verdict
	if !st.Converged {
		text += "  ·  not converged, residual " + render.FormatNumber(st.Residual, 2)
		color = widget.ErrorColor
	}
	text += "  ·  stopped"
	if st.Stopped != "" {
		text += ": " + st.Stopped
	}
	return text, color
}
