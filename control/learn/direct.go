package learn

import (
	"context"
	"math"

	"bellmesh/control"
)

// directLearner updates Q at a vertex ξ from each transition observed near it, and stores no transitions.
type directLearner struct {
	*stepSchedule
	// computeTargets overwrites the rewards of a stream's transitions with the update targets of their rows.
	computeTargets func(p *sampleStream, first int)
}

func newDirectLearner(state *trainingState) learner {
	d := &directLearner{stepSchedule: &stepSchedule{trainingState: state}}
	d.computeTargets = d.computeBarycentricTargets
	if state.name == finiteDifference {
		d.computeTargets = d.computeUpwindTargets
	}
	return d
}

func (d *directLearner) processSamples(ctx context.Context, maxSamples int, progress float64) (int, error) {
	stepSize := d.advanceSchedule(progress)
	from, to, err := d.sweepRows(ctx, d.grid, maxSamples, func(p *sampleStream, first int) {
		d.computeTargets(p, first)
		for k, q := range d.q[first:][:p.Len()] {
			d.q[first+k] += stepSize * (float32(p.Reward[k]) - q)
		}
	})
	d.updateValues(from, to)
	d.recordUpdates(to-from, stepSize)
	return to - from, err
}

// computeBarycentricTargets translates each transition from x to y so that it starts at its vertex ξ. The target is
//
//	reward + e^(−βτ) V(ξ + y − x).
func (d *directLearner) computeBarycentricTargets(p *sampleStream, first int) {
	for i, column := range p.points {
		state := &d.grid.States[i]
		positions := d.positions[i]
		visitRows(first, p.Len(), len(d.grid.Actions), func(k, vertex, _ int) {
			column[k] = state.Project(positions[vertex] + p.To[i][k] - p.From[i][k])
		})
	}
	s := p.locatePoints(d.grid, p.points)
	for k, discount := range p.Discount {
		p.Reward[k] += discount * s.interpolate(k, d.values, 1)
	}
}

// computeUpwindTargets implements the upwind finite-difference scheme. With the displacement m in cells, the target
// is
//
//	reward + e^(−βτ) [V(ξ) + Σᵢ |mᵢ| (V(ξ ± hᵢeᵢ) − V(ξ))].
//
// A transition with Σ|mᵢ| > 1 is scaled down so that the sum is 1, which keeps all weights non-negative.
func (d *directLearner) computeUpwindTargets(p *sampleStream, first int) {
	n := p.Len()
	actionCount := len(d.grid.Actions)
	var neighborWeights [batchSize]float64 // weight of a neighbor per cell of displacement toward it
	visitRows(first, n, actionCount, func(k, vertex, _ int) {
		if p.Discount[k] == 0 {
			return
		}
		length := 0.0
		for i, h := range d.spacing {
			length += math.Abs(d.computeDisplacement(p, i, k)) / h
		}
		fraction := 1 / max(length, 1)
		discount := p.Discount[k]
		if length > 1 {
			discount = math.Exp(-d.grid.Discount * fraction * p.Time[k])
		}
		neighborWeights[k] = discount * fraction
		p.Reward[k] = fraction*p.Reward[k] + discount*(1-fraction*length)*float64(d.values[vertex])
	})
	for i, h := range d.spacing {
		for j, column := range p.points {
			visitRows(first, n, actionCount, func(k, vertex, _ int) { column[k] = d.positions[j][vertex] })
		}
		for k, x := range p.points[i] {
			p.points[i][k] = d.grid.States[i].Project(x + math.Copysign(h, d.computeDisplacement(p, i, k)))
		}
		s := p.locatePoints(d.grid, p.points)
		for k := range n {
			p.Reward[k] += neighborWeights[k] * math.Abs(d.computeDisplacement(p, i, k)) / h * s.interpolate(k, d.values, 1)
		}
	}
}

// stepSchedule holds the step-size schedule and the convergence test of a learner that updates Q in place.
type stepSchedule struct {
	*trainingState
	inSecondHalf   bool      // the second half of the training has begun
	midpointValues []float32 // V at the start of the second half
	stepSizeSum    float64   // sum of the step sizes since then, per row
}

// advanceSchedule returns a step size that decays from 1 to 0: early updates propagate values, and late ones average.
func (s *stepSchedule) advanceSchedule(progress float64) float32 {
	if !s.inSecondHalf {
		s.inSecondHalf = progress >= 0.5
		s.midpointValues = append(s.midpointValues[:0], s.values...)
		s.stepSizeSum = 0
	}
	return float32((1 - progress) * (1 - progress))
}

func (s *stepSchedule) recordUpdates(sampleCount int, stepSize float32) {
	s.stepSizeSum += float64(stepSize) * float64(sampleCount) / float64(len(s.q))
}

// finishRound sets the residual to the mean change of V over the second half of the training. Small step sizes alone
// would make that change small, so it is scaled up to updates that propagate values over the whole horizon.
func (s *stepSchedule) finishRound(_ context.Context, _ bool, status *control.Status, _ control.Data) error {
	tolerance := 0.01
	if s.noisy { // part of the change is sampling noise
		tolerance = 0.05
	}
	meanChange := 0.0
	for node, v := range s.midpointValues {
		meanChange += math.Abs(float64(s.values[node]-v)) / float64(len(s.values))
	}
	status.Residual = meanChange * max(1, s.effectiveHorizon()/(max(s.stepSizeSum, 1)*s.duration))
	status.Converged = s.stepSizeSum >= 4 && status.Residual <= tolerance*s.computeValueScale()
	return nil
}
