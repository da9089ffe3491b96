package adaptive

import (
	"slices"

	"bellmesh/control/scheme"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// secant is what predicts the next model's value function from the last two.
type secant struct {
	earlier *scheme.ValueFunction
	// mesh is a coarsening of the meshes of both. Between its vertices their interpolation errors would not cancel.
	mesh *meshes.Tree
}

// extrapolate returns the values of latest plus their change since the earlier function. Infinite values do not change.
func (s secant) extrapolate(latest *scheme.ValueFunction) []float32 {
	x := listVertexPositions(latest.Model, s.mesh)
	var values [2][]float64
	for k, v := range [2]*scheme.ValueFunction{s.earlier, latest} {
		values[k] = make([]float64, x.Len())
		v.Interpolate(x, values[k])
		v.Offset.AddTo(v.Model, x, values[k])
	}
	changes := make([]float32, x.Len())
	for vertex := range changes {
		if change := values[1][vertex] - values[0][vertex]; vec.IsFinite(change) {
			changes[vertex] = float32(change)
		}
	}
	interpolated := make([]float64, len(latest.Values))
	s.mesh.Interpolate(changes, listVertexPositions(latest.Model, latest.Space), interpolated)
	predicted := slices.Clone(latest.Values)
	for vertex, change := range interpolated {
		if !latest.IsStopped(float64(predicted[vertex])) {
			predicted[vertex] += float32(change)
		}
	}
	return predicted
}

func listVertexPositions(model *sim.Model, space meshes.Space) sim.Batch {
	x := sim.NewBatch(model.Dim(), space.VertexCount())
	space.Positions(0, x)
	return x
}
