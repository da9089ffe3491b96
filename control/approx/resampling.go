package approx

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/control/trained"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// The dimensions of fitted value iteration with new points in every iteration.
const (
	resampledSize       = 1300 // default number of coefficients
	resampledIterations = 1000
	// batchesPerStep is the number of minibatches in a gradient step. They are the parallel tasks.
	batchesPerStep = 4
)

// countGradientSteps returns the gradient steps per iteration for a network of size coefficients. They stop growing
// at the default size, beyond which the cost of SOAP grows faster than the size.
func countGradientSteps(size int) int {
	const maxSteps, overhead = 49, 700
	return trained.CountSteps(min(size, resampledSize), maxSteps, overhead)
}

// countResampledPoints returns the points per iteration. The gradient steps draw each about twice, or more often
// where many actions or branches make a backup expensive.
func countResampledPoints(size, transitionsPerPoint int) int {
	const transitionsPerDraw, minTransitions, minPoints = 2, 4, 256
	drawCount := countGradientSteps(size) * batchesPerStep * batchSize
	return max(drawCount*transitionsPerDraw/max(transitionsPerPoint, minTransitions), minPoints)
}

// chooseResampledTimeStep returns a fraction of crossingTime, the time to cross the fastest state's range. It is shorter
// if the actions would displace a state by more than a goal's width, since all their successors could then miss the goal.
func chooseResampledTimeStep(m *sim.Model, actions [][]float64, crossingTime float64) float64 {
	const minFraction, maxFraction = 0.015, 0.06
	timeStep := maxFraction * crossingTime
	centers, rates := sim.NewBatch(m.Dim(), len(actions)), sim.NewBatch(m.Dim()+1, len(actions))
	for _, goal := range slices.DeleteFunc(listGoalBoxes(m), m.IsSlab) { // no step can pass beside a slab
		for i, side := range goal {
			copy(centers[i], slices.Repeat([]float64{side.Mid()}, len(actions)))
		}
		m.Rates(centers, sim.BatchOf(actions...), rates[:m.Dim()], rates[m.Dim()])
		for i, side := range goal {
			if speed := (floats.Max(rates[i]) - floats.Min(rates[i])) / 2; speed*timeStep > side.Width() {
				timeStep = side.Width() / speed
			}
		}
	}
	return max(timeStep, minFraction*crossingTime)
}

// newResampledIteration returns fitted value iteration (26) for a network. Each iteration moves the network towards
// the backup by a few steps of SOAP, and then replaces the table's points. Successive values belong to different
// points, so there is no convergence test.
func (s *solver) newResampledIteration() algorithm {
	maxRate := 0.005
	if s.previous != nil {
		maxRate /= 4
	}
	batches := make([]*minibatch, batchesPerStep)
	for j := range batches {
		batches[j] = s.newMinibatch(0, sim.NewRandomStream(s.sampler.random.Uint64(), descentStream))
	}
	optimizer := fit.NewLayerAdam(s.family.(*fit.Network))
	descend := func(ctx context.Context, f fittedFunction, rate float64) error {
		pool := par.NewPool(min(par.ResolveWorkerCount(s.options.Workers), len(batches)))
		defer pool.Close()
		for range countGradientSteps(len(f.alpha)) {
			if err := pool.For(ctx, len(batches), func(_, j int) { batches[j].computeGradient(f) }); err != nil {
				return err
			}
			for _, m := range batches[1:] {
				floats.Add(batches[0].gradient, m.gradient)
			}
			optimizer.Step(f.alpha, batches[0].gradient, rate)
		}
		return nil
	}
	update := func(ctx context.Context, i int, f fittedFunction) (fittedFunction, error) {
		f.alpha = slices.Clone(f.alpha)
		progress := max(float64(i)/resampledIterations, s.training.Progress())
		err := descend(ctx, f, maxRate*fit.ComputeAnnealingFactor(progress))
		return f, cmp.Or(err, s.sampler.resample(ctx, s.table, s.backup.greedyRows))
	}
	return algorithm{update: update, maxIterations: resampledIterations, minIterations: resampledIterations}
}
