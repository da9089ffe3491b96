package reach

import (
	"context"
	"math"
	"slices"

	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// ScoreCells returns, per cell and axis, the benefit of a bisection: the interpolation error times the volume, and
// mostly near the zero level set. W is constant along an optimal run, so that set depends only on its own
// surroundings, but on those for every shorter horizon too.
func (v *ValueFunction) ScoreCells(ctx context.Context, workers int) ([]float32, error) {
	// The weight halves where |W| is bandFraction of the scale, and falls to farWeight.
	const bandFraction, farWeight = 0.07, 0.02
	d, last := v.Mesh.Dim(), len(v.snapshots)-1
	scores := make([]float32, v.Mesh.CellCount()*d)
	bandwidth := float32(bandFraction * v.scale)
	for _, index := range slices.Compact([]int{last / 3, 2 * last / 3, last}) {
		s := &v.snapshots[index]
		reconstruction := s.getReconstruction()
		err := par.ForChunks(ctx, workers, v.Mesh.CellCount(), chunkSize, func(_, from, to int) error {
			var edgeErrors [meshes.MaxDim]float32
			for cell := from; cell < to; cell++ {
				least, greatest := float32(math.Inf(1)), float32(math.Inf(-1))
				for _, vertex := range v.Mesh.Corners(cell) {
					least, greatest = min(least, s.values[vertex]), max(greatest, s.values[vertex])
				}
				distance := max(least, -greatest, 0) / bandwidth
				weight := farWeight + 1/(1+distance*distance*distance*distance)
				for axis, a := range v.Mesh.Axes() {
					weight *= float32(v.Mesh.CellSize(cell, axis) / (a.Hi - a.Lo))
				}
				reconstruction.EstimateEdgeErrors(cell, edgeErrors[:d])
				for axis, edgeError := range edgeErrors[:d] {
					scores[cell*d+axis] += weight * min(edgeError, float32(v.scale))
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return scores, nil
}

// Orient returns the mesh with the simplices that interpolate the value best.
func (v *ValueFunction) Orient(ctx context.Context, workers int) (*meshes.Tree, error) {
	return v.getLastSnapshot().getReconstruction().OrientSimplices(ctx, workers)
}

// WithErrors returns the function with an estimate of its error, from the difference to a solution on a coarser mesh.
// If the error is proportional to the spacing, it is that difference over r − 1, for the ratio r of the spacings.
// The two values can cross where the error does not vanish, so each vertex also takes the mean difference in its cells.
func (v *ValueFunction) WithErrors(ctx context.Context, coarse *ValueFunction, workers int) (*ValueFunction, error) {
	const safetyFactor = 0.8
	mesh, values := v.Mesh, v.getLastSnapshot().values
	differences := make([]float32, len(values))
	err := par.ForChunks(ctx, workers, len(values), chunkSize, func(_, from, to int) error {
		x, coarseValues := sim.NewBatch(mesh.Dim(), to-from), make([]float64, to-from)
		mesh.Positions(from, x)
		coarse.evaluateRewards(x, coarseValues)
		for k, value := range coarseValues {
			differences[from+k] = float32(min(math.Abs(float64(values[from+k])-value), v.scale))
		}
		return nil
	})
	factor := float32(safetyFactor / max(computeResolution(coarse.Mesh)/computeResolution(mesh)-1, 0.05))
	// Without a horizon, the values may go on changing at their last rate for a few crossings, or for far longer if they have not converged.
	var remainingStepCount float32
	if !v.hasTimeToGo() {
		remainingStepCount = float32(4 * v.Model.Scales.MaxCrossingTime / v.step)
	}
	if !v.Converged {
		remainingStepCount *= maxCrossingCount
	}
	estimated := *v
	estimated.errors = make([]float32, len(values))
	for range 2 {
		for cell := range mesh.CellCount() {
			corners := mesh.Corners(cell)
			var mean float32
			for _, vertex := range corners {
				mean += differences[vertex] / float32(len(corners))
			}
			for _, vertex := range corners {
				estimated.errors[vertex] = max(estimated.errors[vertex], differences[vertex], mean)
			}
		}
		copy(differences, estimated.errors)
	}
	leastError := float32(1e-6*v.scale + v.measureUnresolvedFeatures())
	for vertex, difference := range differences {
		estimated.errors[vertex] = factor*difference + remainingStepCount*vec.Abs32(values[vertex]-v.previousValues[vertex]) + leastError
	}
	return &estimated, err
}

// measureUnresolvedFeatures returns the greatest height of a peak or trough of the bounds that fits between the samples of a step.
// A run from any state may cross it unseen, on both meshes of the comparison.
func (v *ValueFunction) measureUnresolvedFeatures() (height float64) {
	m := v.Model
	bounds := sim.NewBatch(2, 3)
	for _, f := range v.getSetFeatures() {
		for i, width := range f.Widths {
			state, peak := &m.States[i], f.Peak[:m.Dim()]
			if spacing := state.Range.Width() / m.Scales.CrossingTimes[i] * v.step / substepCount; !(width < 2*spacing) {
				continue
			}
			x := sim.BatchOf(peak, peak, peak)
			x[i][1], x[i][2] = state.Project(peak[i]-1.5*width), state.Project(peak[i]+1.5*width)
			m.Reachability.EvaluateBounds(x, bounds[0], bounds[1])
			for _, b := range bounds {
				if change := math.Abs((b[1]+b[2])/2 - b[0]); change > height && vec.IsFinite(change) {
					height = change
				}
			}
		}
	}
	return height
}

// EstimateErrors is the [sim.Field] of the value's estimated error.
func (v *ValueFunction) EstimateErrors(x sim.Batch, out []float64) {
	v.Mesh.Interpolate(v.errors, x, out)
}
