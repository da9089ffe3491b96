package approx

import (
	"context"
	"math"

	"bellmesh/control"
)

// coarseningFactor is the ratio of the numbers of coefficients of two successive levels.
const coarseningFactor = 4

// hasCoarseLevel reports whether value iteration should start from the solution for a smaller family (nested iteration).
// That family must still resolve the longest time step. Up to the default size, it would save about what it costs.
func (s *solver) hasCoarseLevel() bool {
	cells := math.Pow(float64(s.family.Size()/coarseningFactor), 1/float64(len(s.spec.States)))
	return s.options.Method == FittedValue && s.approximator == radial && s.previous == nil && !s.isModelFree() &&
		s.family.Size() > defaultSizes[radial] && cellsPerStep/cells <= maxStepFraction
}

// solveCoarseLevel returns the coefficients of the fit to a smaller family's solution. The time step shrinks as a
// family grows, so from zero the sweeps would grow in number as well as in cost.
func (s *solver) solveCoarseLevel(ctx context.Context) ([]float64, error) {
	var solution *estimate
	coarse := &solver{
		environment: s.environment, cubature: s.cubature, options: s.options, training: s.training,
		publish: func(e *estimate, _ control.Status) { solution = e }, isCoarseLevel: true,
	}
	coarse.options.Vertices = s.family.Size() / coarseningFactor
	if err := coarse.solve(ctx); err != nil {
		return nil, err
	}
	return s.project(ctx, solution.value)
}
