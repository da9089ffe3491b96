package adaptive

import (
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/criteria"
	"bellmesh/control/scheme"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// treeRefiner bisects the cells of a kd-tree that a criterion scores highest.
type treeRefiner struct{ criterion *criteria.Criterion }

func newTreeRefiner(c *criteria.Criterion, _ control.Options) refiner { return treeRefiner{c} }

func (treeRefiner) getBudgetFraction(*sim.Model) float64 { return 1 }

func (treeRefiner) initialize(ctx context.Context, d *scheme.Discretizer, b *budget, o control.Options) (first iterate, isResumed bool, err error) {
	var mesh *meshes.Tree
	switch {
	case o.Uniform != nil:
		mesh, err = newUniformMesh(d.Model, o.Uniform, b)
	case o.From != nil && o.From.Mesh != nil && coversBox(o.From.Mesh, d.Model):
		mesh = o.From.Mesh
		if previous, err := loadValueFunction(d.NewGrid(mesh), o.From.Data, nil); err == nil {
			first = iterate{initialValues: previous.Values, previous: previous}
		}
		isResumed = o.From.Model == d.Model
		if !isResumed { // the goals may have moved
			mesh, first.initialValues, err = refineAroundGoals(ctx, d.Model, mesh, first.initialValues, b.maxVertices)
		}
	default:
		mesh, err = newInitialMesh(ctx, d.Model, b.maxVertices)
	}
	if err == nil {
		first.grid = d.NewGrid(mesh)
	}
	return first, isResumed, err
}

// coversBox reports whether a mesh covers exactly a model's box.
func coversBox(mesh *meshes.Tree, model *sim.Model) bool {
	return slices.EqualFunc(mesh.Axes(), model.States, func(a meshes.Axis, s sim.State) bool {
		return a.Lo == s.Range.Lo && a.Hi == s.Range.Hi && a.Periodic == s.IsPeriodic()
	})
}

func (r treeRefiner) refine(ctx context.Context, in *criteria.Input, target int) (*iterate, error) {
	scores, err := r.criterion.Score(ctx, in)
	if err != nil {
		return nil, err
	}
	target = in.LimitGrowth(target)
	splits := in.Mesh.RankSplits(scores, target)
	mesh, err := orientSimplices(ctx, in)
	if err != nil {
		return nil, err
	}
	finer, prolongation, err := mesh.Refine(ctx, splits, target)
	if err != nil || finer.CellCount() == in.Mesh.CellCount() {
		return nil, err
	}
	// Initial values that are too low recover in a sweep, while cycles preserve those that are too high.
	return newIterate(in.ValueFunction, finer, prolongation.Apply(in.Values)), nil
}

// redistribute merges the cells of lowest score and bisects others, within maxVertices.
// It returns nil if that would improve the mesh little.
func (r treeRefiner) redistribute(ctx context.Context, in *criteria.Input, maxVertices int) (*iterate, error) {
	scores, err := r.criterion.Score(ctx, in)
	if err != nil {
		return nil, err
	}
	siblings := markForCoarsening(in.Model, in.Mesh, scores)
	if len(siblings) == 0 {
		return nil, nil
	}
	mesh, err := orientSimplices(ctx, in)
	if err != nil {
		return nil, err
	}
	coarser, restriction, err := mesh.Coarsen(ctx, siblings)
	if err != nil {
		return nil, err
	}
	splits := coarser.RankSplits(mergeScores(scores, siblings, coarser.Dim()), maxVertices)
	finer, prolongation, err := coarser.Refine(ctx, splits, maxVertices)
	if err != nil {
		return nil, err
	}
	return newIterate(in.ValueFunction, finer, prolongation.Apply(restriction.Apply(in.Values))), nil
}

// orientSimplices returns the input's mesh, oriented for its values if the scheme is of second order.
func orientSimplices(ctx context.Context, in *criteria.Input) (*meshes.Tree, error) {
	if !in.IsSecondOrder() {
		return in.Mesh, nil
	}
	reconstruction, err := in.GetReconstruction(ctx)
	if err != nil {
		return nil, err
	}
	return reconstruction.OrientSimplices(ctx, in.Workers)
}
