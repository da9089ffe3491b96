package adaptive

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// Continuation solves a sequence of similar models, each from the last one's values, on a mesh that follows the solution.
// It is not safe for concurrent use.
type Continuation struct {
	options control.Options
	last    continuedSolver // nil unless the last solve succeeded and can be continued
}

// continuedSolver is a solver that has finished.
type continuedSolver interface {
	// acceptsModel reports whether its mesh and its solution are a valid guess for a model.
	acceptsModel(model *sim.Model) bool
	// advance solves a step's model from that guess. It cannot be called again.
	advance(ctx context.Context, step Step, o control.Options) (continuedSolver, *control.Solution, error)
}

// focusFactor multiplies the weight of the states in focus, which otherwise weigh as much as all other starts.
const focusFactor = 6

// NewContinuation returns a continuation whose cold solves have the given options.
func NewContinuation(o control.Options) *Continuation { return &Continuation{options: o} }

// SupportsContinuation reports whether a [Continuation] applies. A reachability problem is always solved from the horizon 0.
func SupportsContinuation(model *sim.Model, o control.Options) bool {
	return cmp.Or(o.Method, Adaptive) == Adaptive && o.Uniform == nil && model.Reachability == nil
}

// Start is [Solve] for a model for which [SupportsContinuation] holds.
func (c *Continuation) Start(ctx context.Context, model *sim.Model) (solution *control.Solution, err error) {
	c.last = nil
	var s interface {
		continuedSolver
		run(context.Context) (*control.Solution, error)
	}
	if model.IsHybrid() {
		s, err = newHybridSolver(ctx, model, c.options)
	} else {
		s, err = newSolver(ctx, methods[Adaptive], model, nil, c.options)
	}
	if err == nil {
		solution, err = s.run(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.last = s
	return solution, nil
}

// CanAdvance reports whether the last solution is a valid guess for a model. It is not if the box or the discrete values differ.
func (c *Continuation) CanAdvance(model *sim.Model) bool {
	return c.last != nil && c.last.acceptsModel(model)
}

// CanMoveVertices reports whether Advance adapts the mesh. For a hybrid problem it keeps the mesh, and fails once that needs rebuilding.
func (c *Continuation) CanMoveVertices() bool {
	_, isMovable := c.last.(*solver)
	return isMovable
}

// Step is a warm solve of a [Continuation].
type Step struct {
	// Model may be the last one again.
	Model *sim.Model
	// VertexCount bounds the size of the mesh, whose vertices are placed by the last solution, for the error at the states in Focus.
	VertexCount int
	Focus       [][]float64
	// RepeatsChange says that Model differs from the last model as that did from the one before it.
	RepeatsChange bool
	// ExpectedError is that of the mesh, as a fraction of the value's variation, or 0. The controls converge until they lose little beside it.
	ExpectedError float64
}

// Advance solves a model for which CanAdvance holds. After an error, only Start can follow.
func (c *Continuation) Advance(ctx context.Context, step Step) (*control.Solution, error) {
	next, solution, err := c.last.advance(ctx, step, c.options)
	if err != nil {
		c.last = nil
		return nil, err
	}
	c.last = next
	return solution, nil
}

// hasSameDomain reports whether two models have the same axes, breakpoints in time, and kind of equation.
func hasSameDomain(a, b *sim.Model) bool {
	return a.IsHybrid() == b.IsHybrid() && a.NoiseRank() == b.NoiseRank() && a.HasBoundedReturn() == b.HasBoundedReturn() &&
		a.FindTimeLattice() == b.FindTimeLattice() && slices.EqualFunc(a.States, b.States, func(s, t sim.State) bool {
		return s.Range == t.Range && s.Edges == t.Edges && slices.Equal(s.Values, t.Values)
	})
}

func (s *solver) acceptsModel(model *sim.Model) bool { return hasSameDomain(s.bounded.Model, model) }

func (s *solver) advance(ctx context.Context, step Step, o control.Options) (continuedSolver, *control.Solution, error) {
	model := step.Model
	s.focus = step.Focus
	in, err := s.buildCriterionInput(ctx)
	if err != nil {
		return nil, nil, err
	}
	in.FocusFactor = focusFactor
	scores, err := s.criterion.Score(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	mesh, err := orientSimplices(ctx, in)
	if err != nil {
		return nil, nil, err
	}
	coarser, err := scoredMesh{mesh, scores}.coarsen(ctx, int(retainedFraction*float64(step.VertexCount)))
	if err == nil {
		mesh, err = coarser.refine(ctx, model, step.VertexCount)
	}
	if err != nil {
		return nil, nil, err
	}
	s.equation = nil // frees its rows, so that the memory budget holds
	o.From, o.Vertices, o.Time, o.Tolerance = &control.Solution{Model: model, Mesh: mesh}, mesh.VertexCount(), 0, 0
	next, err := newSolver(ctx, s.method, model, nil, o)
	if err != nil {
		return nil, nil, err
	}
	next.guessTolerance = min(math.Sqrt(step.ExpectedError/20), 0.02) // the loss is about its square
	// Sweeps shrink a guess's error by one step's discount at a time, and on one axis the steps at a focused steady state are tiny.
	next.equation.prefersNewton = model.Dim() == 1
	if s.bounded.Model == model {
		next.iterate, next.secant = *newInterpolatedIterate(s.bounded, mesh), s.secant
	} else if guess, err := loadValueFunction(next.equation.discretizer.NewGrid(s.bounded.Mesh), s.getSolution().Data, nil); err == nil {
		next.secant, guess.Values = secant{s.bounded, coarser.Tree}, s.bounded.Values
		// convergeControls checks such a prediction, so it can stand in for a first solve. Without a discount, cycles would preserve its overshoot.
		if step.RepeatsChange && s.secant.earlier != nil && next.grid.DependsOnValue() && model.HasBoundedReturn() {
			guess.Values, next.followsSolve = s.secant.extrapolate(s.bounded), true
		}
		next.initialValues, next.previous = newInterpolatedIterate(guess, mesh).initialValues, guess
	}
	solution, err := next.run(ctx)
	return next, solution, err
}

// acceptsModel also requires the same controls, since the last decisions are part of the guess. The boundary of an
// optional event's region moves by about a cell per iteration, so coarser meshes find it sooner than a guess does.
func (s *hybridSolver) acceptsModel(model *sim.Model) bool {
	return s.Dim() > 0 && !model.HasTrigger(sim.Optional) && hasSameDomain(s.Model, model) && reflect.DeepEqual(s.Model.Controls, model.Controls)
}

// maxImbalanceGrowth bounds [hybrid.Solver.MeasureImbalance], relative to that of the solve that made the mesh.
const maxImbalanceGrowth = 1.2

// advance keeps the mesh, for as long as it suits the solution. The scores of a hybrid problem omit the error of the time
// step, so merging the cells that they rate lowest would lose accuracy.
func (s *hybridSolver) advance(ctx context.Context, step Step, _ control.Options) (_ continuedSolver, _ *control.Solution, err error) {
	if s.firstImbalance == 0 {
		if s.firstImbalance, err = s.MeasureImbalance(ctx, step.Focus); err != nil {
			return nil, nil, err
		}
	}
	solver, v, err := s.Continue(ctx, step.Model)
	if err != nil {
		return nil, nil, err
	}
	imbalance, err := solver.MeasureImbalance(ctx, step.Focus)
	if err != nil {
		return nil, nil, err
	}
	if growth := imbalance / s.firstImbalance; !(growth <= maxImbalanceGrowth) {
		return nil, nil, fmt.Errorf("the mesh no longer suits the solution: its imbalance has grown by the factor %.2g", growth)
	}
	status := control.Status{Rounds: 1, Vertices: v.Layers.VertexCount(), Cells: v.Layers.CellCount(), Residual: v.Residual, Converged: v.Converged}
	return &hybridSolver{Solver: solver, firstImbalance: s.firstImbalance}, newHybridSolution(v, status), nil
}
