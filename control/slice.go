package control

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/plan"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// sliceSampleCount is the number of points at which [Solution.UsesTrajectories] estimates the error.
const sliceSampleCount = 64

// UsesTrajectories reports whether an evaluation takes a slice from optimized trajectories. [EvaluateAuto] decides
// for the whole slice, by the mean estimated error of its finite values, so that a picture has a single source.
// The slice may have any number of axes.
func (s *Solution) UsesTrajectories(evaluation Evaluation, slice plan.Slice) (bool, error) {
	if err := evaluation.Validate(s.Model); err != nil || !s.mayUseTrajectories(evaluation) {
		return false, err
	}
	if evaluation == EvaluateTrajectory {
		return true, nil
	}
	x := SampleSlice(slice, sliceSampleCount)
	values := make([]float64, sliceSampleCount)
	s.Value(x, values)
	finiteValues := slices.DeleteFunc(slices.Clone(values), vec.IsNonFinite)
	finiteCount := float64(len(finiteValues))
	var sumLimit float64
	if finiteCount > 0 {
		sumLimit = finiteCount * s.newErrorLimit()(floats.Norm(finiteValues, 1)/finiteCount)
	}
	valueErrors := make([]float64, sliceSampleCount)
	s.EstimateErrorUpTo(x, slices.Repeat([]float64{sumLimit}, sliceSampleCount), valueErrors)
	errorSum := 0.0
	for k, value := range values {
		// Every constrained slice has a boundary, so its uncertain infinite values count only if there are no others.
		if vec.IsFinite(value) || finiteCount == 0 {
			errorSum += valueErrors[k]
		}
	}
	return errorSum > sumLimit, nil
}

// SampleSlice returns n states of a low-discrepancy sequence on a slice.
func SampleSlice(slice plan.Slice, n int) sim.Batch {
	x := sim.BatchOf(slices.Repeat([][]float64{slice.At}, n)...)
	for side, coordinates := range sim.SampleKronecker(slice.Ranges, n) {
		copy(x[slice.Axes[side]], coordinates)
	}
	return x
}

// SolveSlice optimizes trajectories over a slice. [Solution.WithSlice] applies the result.
func (s *Solution) SolveSlice(ctx context.Context, slice plan.Slice, o plan.SliceOptions) (*plan.SliceSolution, error) {
	if err := EvaluateTrajectory.Validate(s.Model); err != nil {
		return nil, err
	}
	return s.newPlanner().SolveSlice(ctx, slice, o)
}

// WithSlice returns a copy of the solution whose Value, Policy and value error come from a slice's trajectories, or from
// the mesh where there are none. They are valid only at points of that slice, so the copy must not be simulated.
func (s *Solution) WithSlice(slice *plan.SliceSolution) *Solution {
	sliced := *s
	sliced.Value = func(x sim.Batch, out []float64) {
		missing := s.visitSlice(slice, x, func(k int, value, _ float64, _ []float64) { out[k] = value })
		missing.fillField(s.Value, out)
		visitFinalPayoffs(s.Model, x, func(k int, payoff float64) { out[k] = payoff })
	}
	sliced.Policy = func(x, u sim.Batch) error {
		missing := s.visitSlice(slice, x, func(k int, _, _ float64, control []float64) { u.Set(k, control) })
		return missing.fillControls(s.Policy, u)
	}
	sliced.LoadValueError = func(ctx context.Context) (sim.Field, error) {
		estimateErrors, err := s.LoadErrorField(ctx)
		if err != nil {
			return nil, err
		}
		return func(x sim.Batch, out []float64) {
			missing := s.visitSlice(slice, x, func(k int, _, valueError float64, _ []float64) { out[k] = valueError })
			missing.fillField(estimateErrors, out)
			visitFinalPayoffs(s.Model, x, func(k int, _ float64) { out[k] = 0 })
		}, nil
	}
	return &sliced
}

// visitSlice calls visit for each point x that the slice's trajectories cover, and returns the others.
func (s *Solution) visitSlice(slice *plan.SliceSolution, x sim.Batch, visit func(k int, value, valueError float64, control []float64)) pointSubset {
	missing := pointSubset{points: make(sim.Batch, len(x))}
	point, control := make([]float64, len(x)), make([]float64, len(s.Model.Controls))
	for k := range x.Len() {
		if value, valueError, ok := slice.Evaluate(x.Point(k, point), control); ok {
			visit(k, value, valueError, control)
			continue
		}
		missing.addPoint(x, k)
	}
	return missing
}

// pointSubset is some points of a batch, with their indices in it.
type pointSubset struct {
	points  sim.Batch
	indices []int
}

// addPoint adds point k of x.
func (p *pointSubset) addPoint(x sim.Batch, k int) {
	p.indices = append(p.indices, k)
	for i, column := range x {
		p.points[i] = append(p.points[i], column[k])
	}
}

// fillField writes a field at the subset's indices of out.
func (p pointSubset) fillField(field sim.Field, out []float64) {
	if len(p.indices) == 0 {
		return
	}
	values := make([]float64, len(p.indices))
	field(p.points, values)
	p.scatter(values, out)
}

// fillControls writes a policy's controls at the subset's indices of u.
func (p pointSubset) fillControls(policy sim.Policy, u sim.Batch) error {
	if len(p.indices) == 0 {
		return nil
	}
	controls := sim.NewBatch(len(u), len(p.indices))
	err := policy(p.points, controls)
	for i, column := range controls {
		p.scatter(column, u[i])
	}
	return err
}

func (p pointSubset) scatter(values, out []float64) {
	for j, k := range p.indices {
		out[k] = values[j]
	}
}
