package adaptive

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

	"bellmesh/control"
	"bellmesh/control/criteria"
	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// iterate is the starting point of one refinement iteration.
type iterate struct {
	grid          *scheme.Grid
	initialValues []float32             // nil for a cold start
	previous      *scheme.ValueFunction // what the rows' controls and correction are computed for; nil at first
	followsSolve  bool                  // previous is this solver's own result, not a guess from another model
}

// newIterate returns the iterate that follows a solved value function, on another space.
func newIterate(previous *scheme.ValueFunction, space meshes.Space, initialValues []float32) *iterate {
	return &iterate{previous.NewSuccessorGrid(space), initialValues, previous, true}
}

// newInterpolatedIterate is newIterate with the previous values interpolated at the new vertices.
func newInterpolatedIterate(previous *scheme.ValueFunction, space meshes.Space) *iterate {
	x := listVertexPositions(previous.Model, space)
	interpolated := make([]float64, x.Len())
	previous.Space.Interpolate(previous.Values, x, interpolated)
	values := make([]float32, x.Len())
	for vertex, value := range interpolated {
		values[vertex] = float32(value)
	}
	return newIterate(previous, space, values)
}

// refiner is a way of placing vertices, and of adding more.
type refiner interface {
	// initialize returns the first iterate, and whether it resumes the options' From.
	initialize(ctx context.Context, d *scheme.Discretizer, b *budget, o control.Options) (first iterate, isResumed bool, err error)
	// refine estimates the error, marks, and returns an iterate of up to target vertices, or nil if none fits.
	refine(ctx context.Context, in *criteria.Input, target int) (*iterate, error)
	// getBudgetFraction returns the fraction of the default vertex budget that takes it a few seconds.
	getBudgetFraction(m *sim.Model) float64
}

// solver is the state of the main loop.
type solver struct {
	discreteSolution // as of the last solve
	iterate
	options  control.Options
	budget   *budget
	goal     *toleranceGoal
	refiner  refiner
	equation *bellmanEquation
	bounded  *scheme.ValueFunction // the last solve's values before restoreExitCosts, which the refinement goes by
	policy   []mdp.Action
	solution *control.Solution // of the last solve, from getSolution until it is published
	secant   secant            // zero unless this solver continues that of another model
	// guessTolerance, if larger, replaces controlTolerance.
	guessTolerance float64
}

// newSolver returns the solver before its first iteration. guess is nil, or a value function of the same model, whose rest points it reuses.
func newSolver(ctx context.Context, method method, model *sim.Model, guess *scheme.ValueFunction, o control.Options) (*solver, error) {
	s := &solver{options: o, method: method, methodName: cmp.Or(o.Method, Adaptive), criterionName: o.Criterion, workers: o.Workers}
	var err error
	if s.criterion, err = criteria.Find(o.Criterion); err != nil {
		return nil, err
	}
	discretizer := method.newDiscretizer(model, method.chooseCourantNumbers(model))
	s.refiner = method.newRefiner(s.criterion, o)
	if s.budget, err = newBudget(model.Dim(), int(s.refiner.getBudgetFraction(model)*float64(DefaultVertices(model))), estimateBytesPerVertex(discretizer), o); err != nil {
		return nil, err
	}
	s.goal = newToleranceGoal(s.budget, s.methodName, o)
	var isResumed bool
	if s.iterate, isResumed, err = s.refiner.initialize(ctx, discretizer, s.budget, o); err != nil {
		return nil, err
	}
	s.equation = newBellmanEquation(discretizer, o.Workers)
	s.equation.exitBound = model.EstimateExitBound()
	if guess != nil {
		s.equation.restPoints = guess.RestPoints
	} else if s.equation.restPoints, err = findRestPoints(ctx, discretizer, o.Workers); err != nil {
		return nil, err
	}
	if isResumed {
		s.status.Rounds = o.From.Status.Rounds
		s.status.History = o.From.Status.History
		return s, s.budget.checkSize(s.grid.Space.VertexCount())
	}
	return s, nil
}

// discretize begins an iteration by assembling the MDP of the current iterate.
func (s *solver) discretize(ctx context.Context) error {
	s.status.Rounds++
	s.collectGarbage()
	return s.equation.Assemble(ctx, s.grid, s.previous, s.workers)
}

// collectGarbage frees the last iteration's buffers before a large mesh's rows are allocated. The collector
// would otherwise let the heap double first. It has few pointers to follow, so this is quick.
func (s *solver) collectGarbage() {
	if s.grid.Space.VertexCount() > 100_000 {
		runtime.GC()
	}
}

// solve solves the assembled MDP, to the final tolerance or a rough one.
func (s *solver) solve(ctx context.Context, isFinal bool) error {
	valueFunction, result, err := s.equation.solve(ctx, s.initialValues, isFinal)
	if err != nil {
		return err
	}
	if s.valueFunction, err = s.equation.restoreExitCosts(ctx, valueFunction, result.Policy); err != nil {
		return err
	}
	s.bounded = valueFunction
	s.solution = nil
	s.initialValues = valueFunction.Values
	s.policy = result.Policy
	s.status.Residual = float64(result.Residual)
	s.status.Converged = result.Converged && isFinal
	return nil
}

// solveRound solves the assembled MDP as precisely as its role needs. It returns the next mesh's size, or why there is none.
func (s *solver) solveRound(ctx context.Context) (target int, stopReason string, err error) {
	vertexCount := s.grid.Space.VertexCount()
	target, stopReason = s.budget.planNextSize(vertexCount)
	isEstimateDue := s.goal.isEstimateDue(vertexCount, stopReason != "")
	if stopReason == "" && !isEstimateDue {
		return target, "", s.solve(ctx, false)
	}
	if err := s.solveFully(ctx); err != nil || !isEstimateDue {
		return target, stopReason, err
	}
	solution := s.getSolution()
	if solution.Status.Accuracy, err = solution.MeasureAccuracy(ctx, s.options.Tolerance, s.workers); err != nil {
		return 0, "", err
	}
	target, stopReason = s.goal.revisePlan(solution.Status, target, stopReason)
	return target, stopReason, nil
}

// solveFully solves the assembled MDP to the final tolerance, and iterates on its continuous controls.
func (s *solver) solveFully(ctx context.Context) error {
	passCount := 1
	if s.previous == nil && s.grid.IsSmooth() { // without the correction, its short steps leave errors that spoil the next correction
		passCount = 3
	}
	if s.followsSolve || !s.grid.IsSecondOrder() {
		passCount = 0
	}
	for range passCount {
		if err := s.repeatDiscretization(ctx); err != nil {
			return err
		}
	}
	if err := s.solve(ctx, true); err != nil {
		return err
	}
	return s.convergeControls(ctx)
}

// repeatDiscretization solves the assembled MDP roughly, and assembles it again with the simplices and the correction for those values.
func (s *solver) repeatDiscretization(ctx context.Context) error {
	if err := s.solve(ctx, false); err != nil {
		return err
	}
	mesh, err := orientSimplices(ctx, new(s.newCriterionInput(s.bounded)))
	if err != nil {
		return err
	}
	s.iterate = *newIterate(s.bounded, mesh, s.bounded.Values)
	return s.equation.Assemble(ctx, s.grid, s.previous, s.workers)
}

// buildCriterionInput reads the current focus, and builds the policy's chain.
func (s *solver) buildCriterionInput(ctx context.Context) (*criteria.Input, error) {
	if s.options.Focus != nil {
		s.focus = s.options.Focus()
	}
	in := s.newCriterionInput(s.bounded)
	in.Policy = s.policy
	in.LocalControls = s.equation.LocalControls
	in.GetMDP = func(context.Context) (*mdp.MDP, error) { return s.equation.MDP, nil }
	var err error
	if in.Chain, err = s.equation.BuildChain(ctx, s.policy, s.workers); err == nil {
		in.Chain.IsDiffusive, in.Chain.Values = s.grid.Model.Noise != nil, in.Values
	}
	return &in, err
}

// getSolution returns the last solve's solution, which is the same one until the next solve.
func (s *solver) getSolution() *control.Solution {
	if s.solution == nil {
		s.status.Vertices = s.grid.Space.VertexCount()
		if s.grid.Mesh != nil {
			s.status.Cells = s.grid.Mesh.CellCount()
		}
		s.solution = s.newSolution()
	}
	return s.solution
}

// publish hands out the last solve's solution. The solver never writes to published arrays again.
func (s *solver) publish() *control.Solution {
	solution := s.getSolution()
	s.solution = nil
	solution.Status.Stopped = s.status.Stopped
	s.status.History = s.budget.publish(solution, s.options)
	return solution
}

// Continuous controls have converged once the values are this close to those that they were optimized
// for, relative to the value's scale. The resulting loss is about the square of that.
const (
	controlTolerance     = 3e-3
	maxControlIterations = 30
)

// convergeControls is policy iteration over the continuous controls, on the last mesh.
// The earlier refinement iterations have usually done that work.
func (s *solver) convergeControls(ctx context.Context) error {
	lastChange, tolerance := math.Inf(1), max(controlTolerance, s.guessTolerance)
	for iteration := 0; s.grid.DependsOnValue(); iteration++ {
		if s.previous != nil {
			changes := s.bounded.MeasureChange(s.previous)
			change := slices.Max(changes)
			// In a tiny box around the attractor the variation can be at the level of rounding, and the change then stops falling.
			if change <= tolerance || change >= lastChange && changes[0] <= tolerance {
				break
			}
			lastChange = change
			if iteration == maxControlIterations {
				s.status.Converged = false
				s.status.Residual = max(s.status.Residual, change*s.bounded.ComputeLeastScale())
				break
			}
		}
		s.previous = s.bounded
		s.goal.chargeRepetition()
		if err := s.equation.Assemble(ctx, s.grid, s.previous, s.workers); err != nil {
			return err
		}
		if err := s.solve(ctx, true); err != nil {
			return err
		}
	}
	return nil
}
