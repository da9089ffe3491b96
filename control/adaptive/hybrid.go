package adaptive

import (
	"context"
	"fmt"
	"math"

	"bellmesh/control"
	"bellmesh/control/hybrid"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// hybridSolver is the [roundSolver] of the problems for which [sim.Spec.IsHybrid] holds.
type hybridSolver struct {
	*hybrid.Solver
	options   control.Options
	budget    *budget
	layers    *control.Layers
	goal      *toleranceGoal
	isResumed bool
	// firstImbalance is that of the solve that made the mesh; 0 until advance has measured it.
	firstImbalance float64
}

func solveHybrid(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	s, err := newHybridSolver(ctx, model, o)
	if err != nil {
		return nil, err
	}
	return s.run(ctx)
}

func (s *hybridSolver) run(ctx context.Context) (*control.Solution, error) {
	return runRounds(ctx, s, s.budget, s.goal, s.isResumed, s.options)
}

// newHybridSolver returns the solver with its first mesh.
func newHybridSolver(ctx context.Context, model *sim.Model, o control.Options) (*hybridSolver, error) {
	if o.Criterion != "" && o.Criterion != "auto" {
		return nil, fmt.Errorf("a problem with %s has its own refinement, so it takes no criterion, but got %s", model.NameHybridConstruct(), o.Criterion)
	}
	s := &hybridSolver{Solver: hybrid.NewDiscretizer(model).NewSolver(o.Workers), options: o}
	var err error
	if s.budget, err = newBudget(s.Dim(), s.getDefaultVertices(), uint64(s.BytesPerVertex()), o); err != nil {
		return nil, err
	}
	if s.Dim() > 1 { // one axis keeps the smaller factor, since a singular point needs many rounds
		s.budget.growthFactor = max(s.budget.growthFactor, 2)
	}
	if s.Dim() == 0 {
		s.budget.maxVertices = min(s.budget.maxVertices, control.CountLayers(model))
		s.budget.limitName, s.budget.isDefault = "every state solved", false
	}
	s.goal = newToleranceGoal(s.budget, Adaptive, o)
	s.isResumed = o.Uniform == nil && o.From != nil && o.From.Model == model && o.From.Layers != nil
	if s.isResumed {
		err = s.resume(o.From)
	} else {
		err = s.createFirstMesh(ctx)
	}
	return s, err
}

func (s *hybridSolver) getDefaultVertices() int {
	return max(s.DefaultVertices(), countLatticeVertices(s.Model))
}

func (s *hybridSolver) resume(from *control.Solution) error {
	v, err := s.Restore(from.Mesh, from.Data)
	if err != nil {
		return err
	}
	s.Resume(v)
	s.layers = v.Layers
	return s.budget.checkSize(s.layers.VertexCount())
}

// createFirstMesh makes a coarse grid in each layer, or the uniform one that the options ask for.
func (s *hybridSolver) createFirstMesh(ctx context.Context) (err error) {
	m, d, layerCount := s.Model, s.Dim(), control.CountLayers(s.Model)
	var axes []meshes.Axis
	switch {
	case d == 0:
	case s.options.Uniform != nil:
		if axes, _, err = control.BuildUniformAxes(control.ListContinuousStates(m), s.options.Uniform); err != nil {
			return err
		}
	default:
		axes = control.BuildLayerAxes(m, chooseRootCounts(m, d, s.budget.maxVertices/layerCount))
	}
	size := layerCount
	for _, axis := range axes {
		size *= axis.RootCount + 1
	}
	if err := s.budget.checkSize(size); err != nil {
		return err
	}
	if s.layers, err = s.NewGrid(axes); err != nil || d == 0 || s.options.Uniform != nil {
		return err
	}
	s.layers, err = refineLayersAroundGoals(ctx, s.layers, s.budget.maxVertices)
	return err
}

func (s *hybridSolver) solve(ctx context.Context) (*control.Solution, error) {
	b := s.budget
	vertexCount := s.layers.VertexCount()
	mayBeLast := b.isUniform || b.maxTime > 0 || s.options.Tolerance > 0 || float64(vertexCount) > 0.9*float64(b.maxVertices)
	v, err := s.Solve(ctx, s.layers, mayBeLast)
	if err != nil {
		return nil, err
	}
	b.lowerDefault(max(s.getDefaultVertices(), 3*vertexCount/2)) // so that this round is not the last
	return newHybridSolution(v, control.Status{Vertices: vertexCount, Cells: s.layers.CellCount(), Residual: v.Residual, Converged: v.Converged}), nil
}

func (s *hybridSolver) refine(ctx context.Context, target int) (isFiner bool, err error) {
	var focus [][]float64
	if s.options.Focus != nil {
		focus = s.options.Focus()
	}
	previousCount := s.layers.CellCount()
	s.layers, err = s.Refine(ctx, target, focus)
	return err == nil && s.layers.CellCount() > previousCount, err
}

func newHybridSolution(v *hybrid.ValueFunction, status control.Status) *control.Solution {
	s := &control.Solution{
		Model: v.Model, Method: Adaptive, Status: status, Layers: v.Layers, Data: v.Data(), Controller: control.Greedy,
		Value:          v.Evaluate,
		Policy:         sim.Policy(v.ChooseControls).IsolateFailures(),
		IsGuarded:      true,
		DefineC:        v.DefineC,
		LoadValueError: func(context.Context) (sim.Field, error) { return v.EstimateErrors, nil },
		MinVariation:   max(v.ComputeMinVariation(), math.SmallestNonzeroFloat32),
		AveragePayoff:  v.AveragePayoff(),
	}
	if len(v.Layers.DiscreteAxes) == 0 {
		s.Mesh = v.Layers.Trees[0]
	}
	if isCostly := newCostlyExitTest(v.Model); isCostly != nil && (v.IsBoundedAtExits() || !v.Model.IsStochastic()) {
		s.PaysCostlyExit, s.MinVariation = isCostly, math.SmallestNonzeroFloat32
	}
	if v.Model.HasOpponent() {
		s.Respond = func(_ float64, x, u sim.Batch) error { return v.Respond(x, u) }
	}
	return s
}

func restoreHybrid(model *sim.Model, mesh *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	v, err := hybrid.NewDiscretizer(model).Restore(mesh, data)
	if err != nil {
		return nil, err
	}
	status.Cells = v.Layers.CellCount()
	return newHybridSolution(v, status), nil
}
