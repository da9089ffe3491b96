package adaptive

import (
	"context"

	"bellmesh/control"
	"bellmesh/control/criteria"
	"bellmesh/control/scheme"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// uniformRefiner uses regular grids with the same number of vertices along each axis.
type uniformRefiner struct{ budget *budget }

func newUniformRefiner(*criteria.Criterion, control.Options) refiner { return &uniformRefiner{} }

func (*uniformRefiner) getBudgetFraction(m *sim.Model) float64 {
	if m.Dim() == 1 {
		return getProfile(m).uniformFraction1D
	}
	return 1
}

func (r *uniformRefiner) initialize(ctx context.Context, d *scheme.Discretizer, b *budget, o control.Options) (iterate, bool, error) {
	r.budget = b
	canResume := o.From != nil && o.From.Method == FiniteDifference && o.From.Model == d.Model
	if o.Uniform == nil && !canResume {
		dim := d.Model.Dim()
		o.Uniform = []int{min(rootCellCounts[dim]+1, control.ComputeUniformSide(dim, b.maxVertices))}
	}
	return treeRefiner{}.initialize(ctx, d, b, o)
}

func (r *uniformRefiner) refine(_ context.Context, in *criteria.Input, target int) (*iterate, error) {
	dim := in.Model.Dim()
	vertexCount := in.Space.VertexCount()
	if r.budget.maxTime == 0 { // no iteration tells the next where to refine, so a few suffice
		for target = r.budget.maxVertices; target > 6*vertexCount; {
			target /= 4
		}
	}
	side := max(control.ComputeUniformSide(dim, target), control.ComputeUniformSide(dim, vertexCount)+1)
	mesh, err := newUniformMesh(in.Model, []int{side}, r.budget)
	if err != nil {
		return nil, nil // it exceeds the budget
	}
	return newInterpolatedIterate(in.ValueFunction, mesh), nil
}

// newUniformMesh returns the grid with the given number of vertices along all axes, or along each.
func newUniformMesh(model *sim.Model, counts []int, b *budget) (*meshes.Tree, error) {
	axes, vertexCount, err := control.BuildUniformAxes(model.States, counts)
	if err == nil {
		err = b.checkSize(vertexCount)
	}
	if err != nil {
		return nil, err
	}
	return meshes.NewGrid(axes)
}
