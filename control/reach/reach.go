// Package reach solves reachability problems on a kd-tree, by semi-Lagrangian steps of one duration Δ.
//
// In terms of rewards, with the bounds of [sim.Reachability.EvaluateBounds], the value for the horizon τ obeys
//
//	W(x, τ + Δ) = max over u of min over d of max(l, min(g, W(y, τ))),
//
// where y is the end of the step from x, g the least upper bound along it, and l the greatest lower bound that it
// secures. The steps do not depend on τ, so they are integrated once, and no stability condition limits Δ.
// Both players hold their inputs for the same Δ, which shrinks with the cells, so neither gains by it in the limit.
package reach

import (
	"math"
	"slices"
	"sync"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// Discretizer holds what the meshes of one problem share. It is safe to use concurrently.
type Discretizer struct {
	Model *sim.Model
	// isSampledFinely marks the continuous inputs whose best value need not be an end of their range.
	isSampledFinely []bool
	// scale is the variation of the bounds over the box.
	scale float64
	// getSetFeatures returns the narrow features of the bounds.
	getSetFeatures func() []sim.Feature
}

// NewDiscretizer returns the discretizer of a model that has a Reachability.
func NewDiscretizer(m *sim.Model) *Discretizer {
	x := sim.SampleKronecker(m.Box(), 256)
	d := &Discretizer{Model: m, isSampledFinely: findNonAffineInputs(m, x)}
	d.getSetFeatures = sync.OnceValue(func() []sim.Feature {
		if system, ok := m.System.(sim.BoundedGame); ok {
			return system.FindSetFeatures(m)
		}
		return nil
	})
	values := make([]float64, x.Len())
	d.evaluateInitialValues(x, values)
	values = slices.DeleteFunc(values, func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) })
	d.scale = 1
	if slices.Sort(values); len(values) > 1 && values[0] < values[len(values)-1] {
		d.scale = values[len(values)-1] - values[0]
	}
	return d
}

// evaluateInitialValues writes W for the horizon 0.
func (d *Discretizer) evaluateInitialValues(x sim.Batch, out []float64) {
	other := make([]float64, len(out))
	if r := d.Model.Reachability; r.Target == nil {
		r.EvaluateBounds(x, out, other)
	} else {
		r.EvaluateBounds(x, other, out)
	}
}

// hasTimeToGo reports whether the value depends on a remaining time that is not a state.
func (d *Discretizer) hasTimeToGo() bool {
	return d.Model.Reachability.Horizon > 0 && !d.Model.HasFiniteHorizon()
}

// computeResolution returns the spacing of a uniform mesh with as many vertices, as a fraction of the ranges.
func computeResolution(mesh *meshes.Tree) float64 {
	return math.Pow(float64(mesh.VertexCount()), -1/float64(mesh.Dim()))
}

// chooseStep returns Δ for a mesh. Holding an input costs a power of Δ, and interpolating costs a power of the
// spacing in each of 1/Δ steps, so the best Δ spans more cells on a finer mesh.
func (d *Discretizer) chooseStep(mesh *meshes.Tree) float64 {
	const stepFactor = 0.8
	step := stepFactor * d.Model.Scales.MinCrossingTime * math.Pow(computeResolution(mesh), 2.0/3)
	if horizon := d.Model.Reachability.Horizon; horizon > 0 {
		return horizon / math.Ceil(horizon/step)
	}
	return step
}

// DefaultVertices is the vertex budget that takes a few seconds.
func (d *Discretizer) DefaultVertices() int {
	vertices := [...]int{1: 2000, 2: 40_000, 3: 200_000, 4: 400_000, 5: 400_000, 6: 400_000}[d.Model.Dim()]
	if !d.hasTimeToGo() { // it takes more steps
		vertices /= 2
	}
	return max(min(vertices, 4_000_000/len(d.listActions(0).vectors)), 4<<d.Model.Dim())
}

// BytesPerVertex bounds the peak memory of a refinement: the rows, the stored horizons of two solutions, two meshes and the gradients.
func (d *Discretizer) BytesPerVertex() int {
	dim := d.Model.Dim()
	return len(d.listActions(0).vectors)*(16+8*dim) + 8*maxSnapshotCount + 120 + (30+2*meshes.ReconstructionBytes)*dim
}
