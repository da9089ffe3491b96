// Package learn implements the model-free methods of chapter 2 of Munos 2004, which solve a problem on a uniform grid
// from observed transitions. Only this file accesses a model; the others use a [sim.Environment].
package learn

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// Solve is the [control.Solver] of [Direct], [Indirect] and [QLearning]. o.Method selects the method.
func Solve(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	return solveInEnvironment(ctx, model, model.Environment(), o)
}

// solveInEnvironment trains on env and returns the result as a solution of model.
func solveInEnvironment(ctx context.Context, model *sim.Model, env sim.Environment, o control.Options) (latest *control.Solution, err error) {
	if err := o.CheckMeshBudgets(); err != nil {
		return nil, err
	}
	if o.From != nil {
		name, _ := o.From.Data[variantArray].([]uint8)
		o.Variant = cmp.Or(o.Variant, string(name))
		if o.Variant != string(name) || !keepsGrid(o, model.States) {
			o.From = nil
		}
	}
	v := findVariant(o.Method, o.Variant)
	if v == nil {
		return nil, fmt.Errorf("unknown combination of method %q and variant %q", o.Method, o.Variant)
	}
	state, err := newTrainingState(ctx, env, v, o)
	if err != nil {
		return nil, err
	}
	neighbors := findActionNeighbors(state.grid.Spec)
	err = state.train(ctx, o, func(t *control.Training, learned learnedModel, status control.Status, data control.Data) {
		learned.encodeArrays(data)
		latest = t.Publish(learned.buildSolution(model, neighbors, data, status))
	})
	return latest, err
}

// keepsGrid reports whether the options request the same grid as that of o.From.
func keepsGrid(o control.Options, states []sim.State) bool {
	mesh := o.From.Mesh
	if mesh == nil {
		return false
	}
	if o.Uniform != nil {
		axes, _, _ := control.BuildUniformAxes(states, o.Uniform) // invalid counts are reported when the new grid is built
		return slices.Equal(axes, mesh.Axes())
	}
	return o.Vertices == 0 || o.Vertices >= mesh.VertexCount() &&
		control.ComputeUniformSide(len(states), o.Vertices) == control.ComputeUniformSide(len(states), mesh.VertexCount())
}

// Restore reconstructs a solution of this package from its mesh, data and status.
func Restore(method string, model *sim.Model, mesh *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	learned, err := decodeLearnedModel(method, model.Environment().Specification(), mesh, data)
	if err != nil {
		return nil, err
	}
	return learned.buildSolution(model, findActionNeighbors(learned.Spec), data, status), nil
}

func (m learnedModel) buildSolution(model *sim.Model, neighbors [][][2]int, data control.Data, status control.Status) *control.Solution {
	infeasibleThreshold := math.Inf(-1)
	if model.HasConstraints() || !model.HasBoundedReturn() { // trajectories can be infeasible or never terminate
		infeasibleThreshold = computeFailureReward(m.returnScale) / 2
	}
	return &control.Solution{
		Model: model, Method: m.method, Status: status, Mesh: m.mesh, Data: data,
		Value:  control.NewValueField(model, func(x sim.Batch, out []float64) { m.interpolateValues(x, infeasibleThreshold, out) }),
		Policy: controller{m.qTable, neighbors}.computeControls, Controller: control.Greedy,
	}
}
