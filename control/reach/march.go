package reach

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/margin"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/meshes"
	"bellmesh/sim"
)

const (
	// maxTrajectories is the size of a trajectory batch that stays in the fastest caches.
	maxTrajectories = 384
	// chunkSize is the number of vertices in a task.
	chunkSize = 1024
	// maxSnapshotCount bounds the horizons whose values are kept for runs.
	maxSnapshotCount = 17
	// Without a horizon, W has converged once no value changes by more than this fraction of the scale per crossing of the box.
	convergenceTolerance = 1e-3
	// maxCrossingCount bounds the horizon, in crossings of the box, at which that is given up.
	maxCrossingCount = 40
)

// Solve returns the value function on a mesh. Its error has not been estimated; see [ValueFunction.WithErrors].
func (d *Discretizer) Solve(ctx context.Context, mesh *meshes.Tree, workers int) (*ValueFunction, error) {
	v := &ValueFunction{Discretizer: d, Mesh: mesh, step: d.chooseStep(mesh)}
	rows, values, err := v.assemble(ctx, workers)
	if err != nil {
		return nil, err
	}
	horizon, crossingTime := d.Model.Reachability.Horizon, d.Model.Scales.MaxCrossingTime
	if !d.hasTimeToGo() {
		horizon = max(2*horizon, maxCrossingCount*crossingTime)
	}
	stepCount := int(math.Round(horizon / v.step))
	v.Converged = d.hasTimeToGo()
	v.snapshots = []snapshot{{values: values}}
	for step, stride := 1, 1; step <= stepCount; step++ {
		var change float32
		v.previousValues = values
		if values, change, err = v.march(ctx, rows, values, workers); err != nil {
			return nil, err
		}
		if !d.hasTimeToGo() {
			v.Residual = float64(change)
			v.Converged = v.Residual*crossingTime <= convergenceTolerance*d.scale*v.step && float64(step)*v.step >= d.Model.Reachability.Horizon
		}
		isLast := step == stepCount || v.Converged && !d.hasTimeToGo()
		if step%stride != 0 && !isLast {
			continue
		}
		if len(v.snapshots) == maxSnapshotCount { // every other one is kept
			for k := range len(v.snapshots)/2 + 1 {
				v.snapshots[k] = v.snapshots[2*k]
			}
			v.snapshots = v.snapshots[:len(v.snapshots)/2+1]
			stride *= 2
		}
		if step%stride == 0 || isLast {
			v.snapshots = append(v.snapshots, snapshot{horizon: float64(step) * v.step, values: values})
		}
		if isLast {
			break
		}
	}
	v.prepare()
	return v, nil
}

// assemble returns the steps from all vertices, and the values for the horizon 0.
func (v *ValueFunction) assemble(ctx context.Context, workers int) (*margin.Block, []float32, error) {
	m, vertexCount := v.Model, v.Mesh.VertexCount()
	actions := v.listActions(computeResolution(v.Mesh))
	actionCount, width := len(actions.vectors), m.Dim()+1
	groupCount := vertexCount * actionCount
	rows := &margin.Block{
		RowCount: actionCount / actions.responseCount, GroupCount: actions.responseCount, GroupWidth: width,
		Floor: make([]float32, groupCount), Ceiling: make([]float32, groupCount), Next: make([]int32, groupCount*width), Weight: make([]float32, groupCount*width),
	}
	values := make([]float32, vertexCount)
	batchSize := max(maxTrajectories/actionCount, 1)
	steppers := make([]*stepper, par.ResolveWorkerCount(workers))
	return rows, values, par.ForChunks(ctx, workers, vertexCount, batchSize, func(worker, from, to int) error {
		if steppers[worker] == nil {
			steppers[worker] = newStepper(m, batchSize*actionCount)
		}
		s := steppers[worker]
		positions, initialValues := sim.NewBatch(m.Dim(), to-from), make([]float64, to-from)
		v.Mesh.Positions(from, positions)
		v.evaluateInitialValues(positions, initialValues)
		for k, value := range initialValues {
			values[from+k] = roundValue(value)
		}
		s.load(positions, actions.vectors)
		if err := s.advance(v.step, true); err != nil {
			return err
		}
		first := from * actionCount
		v.Mesh.ComputeStencils(s.trajectories.X, rows.Next[first*width:], rows.Weight[first*width:], nil)
		for k := range s.trajectories.Len() {
			rows.Floor[first+k], rows.Ceiling[first+k] = roundValue(s.floor[k]), roundValue(s.ceiling[k])
		}
		return nil
	})
}

// roundValue keeps a huge value finite in 32 bits.
func roundValue(x float64) float32 { return float32(min(max(x, unavailable), -unavailable)) }

// march returns the values for a horizon that is one step longer, and their largest change beyond what interpolation
// explains. Along a closed orbit, that part would go on for ever.
func (v *ValueFunction) march(ctx context.Context, rows *margin.Block, values []float32, workers int) (next []float32, largestChange float32, err error) {
	reconstruction, err := v.Mesh.Reconstruct(ctx, values, nil, workers)
	if err != nil {
		return nil, 0, err
	}
	next = make([]float32, len(values))
	changes := make([]float32, (len(values)+chunkSize-1)/chunkSize)
	hasTarget, width := v.Model.Reachability.Target != nil, rows.GroupWidth
	err = par.ForChunks(ctx, workers, len(values), chunkSize, func(_, from, to int) error {
		var largest float32
		for vertex := from; vertex < to; vertex++ {
			group, value := rows.BackUp(vertex, values)
			var uncertainty float32
			if rows.Floor[group] < rows.Ceiling[group] {
				value, uncertainty = interpolate(reconstruction, values, rows.Next[group*width:][:width], rows.Weight[group*width:][:width], value)
			}
			// More time can only help to reach a target, and only hinder staying out of a set.
			previous := values[vertex]
			if value = rows.Clamp(group, value); value < previous == hasTarget {
				value = previous
			}
			next[vertex] = value
			if change := vec.Abs32(value-previous) - uncertainty; change > largest {
				largest = change
			}
		}
		changes[from/chunkSize] = largest
		return nil
	})
	return next, slices.Max(changes), err
}

// interpolate corrects a stencil's linear interpolant to second order where the values are smooth. The correction
// is the smaller of two estimates, and the result stays within the stencil's values, so a kink causes no oscillation.
// The uncertainty is the size of the corrections.
func interpolate(r *meshes.Reconstruction, values []float32, vertices []int32, weights []float32, linear float32) (value, uncertainty float32) {
	move := r.MeasureMove(vertices[0], vertices, weights, 1)
	uncertainty = vec.Abs32(move.Correction) + move.Uncertainty
	value = linear + min(max(move.Correction, 0), move.Correction+move.Uncertainty)
	least, greatest := linear, linear
	for _, vertex := range vertices {
		if w := values[vertex]; w < least {
			least = w
		} else if w > greatest {
			greatest = w
		}
	}
	if !(value >= least) {
		return least, uncertainty
	}
	return min(value, greatest), uncertainty
}
