package adaptive

import (
	"context"
	"errors"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/reach"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// reachabilitySolver is the [roundSolver] of a reachability problem. Each round is solved from the horizon 0.
type reachabilitySolver struct {
	discretizer *reach.Discretizer
	workers     int
	mesh        *meshes.Tree
	latest      *reach.ValueFunction
	earlier     []*reach.ValueFunction // of the last few rounds, coarsest first
}

// coarseningFactor is the least ratio of vertices between a mesh and the one that its error is estimated from.
const coarseningFactor = 3

func solveReachability(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	if o.Criterion != "" && o.Criterion != "auto" {
		return nil, errors.New("reachability has its own refinement, so it takes no criterion, but got " + o.Criterion)
	}
	s := &reachabilitySolver{discretizer: reach.NewDiscretizer(model), workers: o.Workers}
	b, err := newBudget(model.Dim(), s.discretizer.DefaultVertices(), uint64(s.discretizer.BytesPerVertex()), o)
	if err != nil {
		return nil, err
	}
	b.growthFactor = max(b.growthFactor, 2)
	goal := newToleranceGoal(b, Adaptive, o)
	isResumed := o.Uniform == nil && o.From != nil && o.From.Model == model && o.From.Mesh != nil
	switch {
	case isResumed:
		s.mesh, err = o.From.Mesh, b.checkSize(o.From.Mesh.VertexCount())
	case o.Uniform != nil:
		s.mesh, err = newUniformMesh(model, o.Uniform, b)
	default:
		s.mesh, err = newInitialMesh(ctx, model, b.maxVertices)
	}
	if err != nil {
		return nil, err
	}
	return runRounds(ctx, s, b, goal, isResumed, o)
}

func (s *reachabilitySolver) solve(ctx context.Context) (*control.Solution, error) {
	v, err := s.discretizer.Solve(ctx, s.mesh, s.workers)
	if err != nil {
		return nil, err
	}
	coarse, err := s.findCoarseSolution(ctx, s.mesh)
	if err != nil {
		return nil, err
	}
	s.earlier = append(s.earlier, v)
	if s.latest, err = v.WithErrors(ctx, coarse, s.workers); err != nil {
		return nil, err
	}
	return newReachabilitySolution(s.latest, control.Status{Vertices: s.mesh.VertexCount(), Cells: s.mesh.CellCount(), Residual: v.Residual, Converged: v.Converged}), nil
}

// findCoarseSolution returns the finest earlier solution that is coarse enough beside a mesh, and forgets those before
// it. If there is none, it solves on the mesh with cells twice as wide.
func (s *reachabilitySolver) findCoarseSolution(ctx context.Context, mesh *meshes.Tree) (*reach.ValueFunction, error) {
	for k, v := range slices.Backward(s.earlier) {
		if coarseningFactor*v.Mesh.VertexCount() <= mesh.VertexCount() || k == 0 {
			s.earlier = slices.Delete(s.earlier, 0, k)
			return v, nil
		}
	}
	coarser, err := coarsenUniformly(ctx, s.discretizer.Model, mesh, 2)
	if err != nil {
		return nil, err
	}
	v, err := s.discretizer.Solve(ctx, coarser, s.workers)
	s.earlier = append(s.earlier, v)
	return v, err
}

func (s *reachabilitySolver) refine(ctx context.Context, target int) (isFiner bool, err error) {
	scores, err := s.latest.ScoreCells(ctx, s.workers)
	if err != nil {
		return false, err
	}
	mesh, err := s.latest.Orient(ctx, s.workers)
	if err != nil {
		return false, err
	}
	s.mesh, _, err = mesh.Refine(ctx, mesh.RankSplits(scores, target), target)
	return err == nil && s.mesh.CellCount() > mesh.CellCount(), err
}

func newReachabilitySolution(v *reach.ValueFunction, status control.Status) *control.Solution {
	m := v.Model
	s := &control.Solution{
		Model: m, Method: Adaptive, Status: status, Mesh: v.Mesh, Data: v.Data(), Controller: control.Greedy,
		Value:          v.Evaluate,
		Policy:         sim.Policy(func(x, u sim.Batch) error { return v.ChooseInputs(0, x, u) }).IsolateFailures(),
		EvaluateHold:   v.EvaluateHold,
		DefineC:        v.DefineC,
		LoadValueError: func(context.Context) (sim.Field, error) { return v.EstimateErrors, nil },
		MinVariation:   math.SmallestNonzeroFloat32,
	}
	if m.Reachability.Horizon > 0 && !m.HasFiniteHorizon() {
		s.PolicyAt = v.ChooseInputs
	}
	if m.HasOpponent() {
		s.Respond = v.Respond
	}
	return s
}

func restoreReachability(model *sim.Model, mesh *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	if mesh == nil {
		return nil, errors.New(`array "mesh" is missing, which a reachability problem needs`)
	}
	v, err := reach.NewDiscretizer(model).Restore(mesh, data)
	if err != nil {
		return nil, err
	}
	return newReachabilitySolution(v, status), nil
}
