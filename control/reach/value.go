package reach

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"bellmesh/control"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// ValueFunction is W on a mesh, for several horizons. It is immutable and safe to use concurrently.
type ValueFunction struct {
	*Discretizer
	Mesh *meshes.Tree
	// Converged says that the horizon was reached, or that without one the values have stopped changing. Residual is their last change.
	Converged bool
	Residual  float64

	step           float64
	snapshots      []snapshot // by increasing horizon, from 0
	errors         []float32  // per vertex; nil until estimated
	previousValues []float32  // one step before the last horizon; nil in a restored function
	planners       *sync.Pool
}

// snapshot is W for one horizon.
type snapshot struct {
	horizon           float64
	values            []float32
	getReconstruction func() *meshes.Reconstruction
}

// prepare completes a function whose snapshots have their values.
func (v *ValueFunction) prepare() {
	for k := range v.snapshots {
		s := &v.snapshots[k]
		s.getReconstruction = sync.OnceValue(func() *meshes.Reconstruction {
			r, _ := v.Mesh.Reconstruct(context.Background(), s.values, nil, 0) // it fails only if cancelled
			return r
		})
	}
	actions := v.listActions(0)
	v.planners = &sync.Pool{New: func() any { return newPlanner(v, actions) }}
}

func (v *ValueFunction) getLastSnapshot() *snapshot { return &v.snapshots[len(v.snapshots)-1] }

// stencils has the simplices of some points.
type stencils struct {
	width    int
	vertices []int32
	weights  []float32
}

func (s *stencils) locate(mesh *meshes.Tree, x sim.Batch) {
	s.width = len(x) + 1
	size := x.Len() * s.width
	s.vertices, s.weights = slices.Grow(s.vertices[:0], size)[:size], slices.Grow(s.weights[:0], size)[:size]
	mesh.ComputeStencils(x, s.vertices, s.weights, nil)
}

// evaluate returns a snapshot's value at point k.
func (s *stencils) evaluate(k int, w *snapshot) float64 {
	vertices, weights := s.vertices[k*s.width:][:s.width], s.weights[k*s.width:][:s.width]
	var linear float32
	for j, vertex := range vertices {
		linear += weights[j] * w.values[vertex]
	}
	value, _ := interpolate(w.getReconstruction(), w.values, vertices, weights, linear)
	return float64(value)
}

// Evaluate is the [sim.Field] of the value for the whole horizon, in the problem's own sense.
func (v *ValueFunction) Evaluate(x sim.Batch, out []float64) {
	v.evaluateRewards(x, out)
	for k, w := range out {
		out[k] = v.Model.Sense.Sign()*w + 0 // adding 0 turns −0 into 0
	}
}

// evaluateRewards writes W, within the exact bounds at each point.
func (v *ValueFunction) evaluateRewards(x sim.Batch, out []float64) {
	var s stencils
	s.locate(v.Mesh, x)
	lower := make([]float64, len(out))
	v.Model.Reachability.EvaluateBounds(x, out, lower)
	for k, upper := range out {
		out[k] = max(min(s.evaluate(k, v.getLastSnapshot()), upper), lower[k])
		if out[k] < unavailable*1e-9 { // near a state without an admissible control
			out[k] = math.Inf(-1)
		}
	}
}

// Data returns the arrays from which [Discretizer.Restore] rebuilds the function.
func (v *ValueFunction) Data() control.Data {
	var horizons []float64
	var earlierValues []float32
	for _, s := range v.snapshots[:len(v.snapshots)-1] {
		horizons = append(horizons, s.horizon)
		earlierValues = append(earlierValues, s.values...)
	}
	last := v.getLastSnapshot()
	return control.Data{"value": last.values, "earlier": earlierValues, "horizons": append(horizons, last.horizon), "step": []float64{v.step}, "error": v.errors}
}

// Restore is the inverse of [ValueFunction.Data].
func (d *Discretizer) Restore(mesh *meshes.Tree, data control.Data) (*ValueFunction, error) {
	v := &ValueFunction{Discretizer: d, Mesh: mesh}
	horizons, _ := data["horizons"].([]float64)
	step, _ := data["step"].([]float64)
	if len(horizons) < 2 || horizons[0] != 0 || slices.ContainsFunc(horizons, vec.IsNonFinite) || !slices.IsSorted(horizons) || len(slices.Compact(slices.Clone(horizons))) < len(horizons) {
		return nil, fmt.Errorf(`array "horizons" is %.4g, expected at least 2 numbers that increase from 0`, horizons[:min(len(horizons), 4)])
	}
	if len(step) != 1 || !(step[0] > 0) || !vec.IsFinite(step[0]) {
		return nil, fmt.Errorf(`array "step" is %.4g, expected one positive number`, step[:min(len(step), 4)])
	}
	v.step = step[0]
	n := mesh.VertexCount()
	values, err := data.ReadFiniteArray("value", n)
	if err != nil {
		return nil, err
	}
	earlierValues, err := data.ReadFiniteArray("earlier", n*(len(horizons)-1))
	if err != nil {
		return nil, err
	}
	if v.errors, err = data.ReadFiniteArray("error", n); err != nil {
		return nil, err
	}
	for k, chunk := range append(slices.Collect(slices.Chunk(earlierValues, n)), values) {
		v.snapshots = append(v.snapshots, snapshot{horizon: horizons[k], values: chunk})
	}
	v.prepare()
	return v, nil
}
