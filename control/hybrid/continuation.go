package hybrid

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// Continue solves a model with the same box and controls on the latest mesh of s, starting from its values and
// decisions. It returns the solver of that model with its final solution, and leaves s unchanged.
func (s *Solver) Continue(ctx context.Context, model *sim.Model) (*Solver, *ValueFunction, error) {
	next := NewDiscretizer(model).NewSolver(s.workerCount)
	guess, oldCoarse := *s.current, s.earlier[0]
	guess.evaluation = &evaluation{}
	next.current = &guess
	next.scannedCount = len(guess.values) // the final solve still looks for better maxima
	if err := next.solveMesh(ctx, control.NewLayers(model, oldCoarse.Layers.Trees), false); err != nil {
		return nil, nil, err
	}
	// The change of the coarse solution predicts that of the fine one, unless values can be infinite.
	if coarse := next.current; coarse.margins == nil && guess.margins == nil && !oldCoarse.IsBoundedAtExits() && model.HasBoundedReturn() {
		predicted := *guess.ValueFunction
		predicted.values = slices.Clone(predicted.values)
		x := sim.NewBatch(model.Dim(), len(predicted.values))
		predicted.Layers.Positions(0, x)
		coarse.visitStencils(x, func(s *stencils, j, vertex int) { predicted.values[vertex] += s.interpolate(j, coarse.values) })
		oldCoarse.visitStencils(x, func(s *stencils, j, vertex int) { predicted.values[vertex] -= s.interpolate(j, oldCoarse.values) })
		predicted.orders, predicted.quadratureTolerance = coarse.orders, coarse.quadratureTolerance
		guess.ValueFunction, next.current = &predicted, &guess
	}
	v, err := next.Solve(ctx, control.NewLayers(model, guess.Layers.Trees), true)
	return next, v, err
}

// MeasureImbalance returns the latest solve's sum of split scores, divided by that of the best mesh with as many cells.
// It grows as a solution's features leave the cells that were refined for them. focus is as for [Solver.Refine].
//
// A cell's score is proportional to its volume to the power (d + 2)/d, so the best mesh has the sum n·mean(s^q)^(1/q), with q = d/(d + 2).
func (s *Solver) MeasureImbalance(ctx context.Context, focus [][]float64) (float64, error) {
	influence, err := s.current.computeInfluence(ctx, focus)
	if err != nil {
		return 0, err
	}
	d := s.Dim()
	q := float64(d) / float64(d+2)
	var sum, powerSum, count float64
	for scores := range slices.Chunk(slices.Concat(s.current.scoreSplits(influence)...), d) {
		score := float64(slices.Max(scores))
		sum, powerSum, count = sum+score, powerSum+math.Pow(score, q), count+1
	}
	if sum == 0 {
		return 1, nil
	}
	return sum / count / math.Pow(powerSum/count, 1/q), nil
}
