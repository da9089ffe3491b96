package residualnet

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// interiorBatchCount is the number of batches per step from inside the box. One more comes from the boundary.
const interiorBatchCount = 3

// maxInitialScale is the largest factor on the first layer's initial weights, since value functions have kinks.
const maxInitialScale = 6

// trainer is the state of a descent, which its samplers read.
type trainer struct {
	*family
	variant           string
	alpha, frozen     []float64 // frozen gives the policy under evaluation
	boundaryPoints    []boundaryPoint
	timeScale         float64 // converts a Hamiltonian to a value, for the loss
	annealingProgress float64 // progress of the annealing of the regularisation, from 0 to 1
	stepCount         int
	samplers          []*sampler
	adam              *fit.LayerAdam
}

// newTrainer starts from random weights, or from those of o.From.
func newTrainer(m *sim.Model, o control.Options) (t *trainer, err error) {
	t = &trainer{}
	var stream uint64
	if o.From != nil {
		if t.family, t.variant, t.alpha, err = decode(m, o.From.Data); err != nil {
			return nil, err
		}
		t.alpha = slices.Clone(t.alpha)
		t.annealingProgress = 1
		stream = uint64(o.From.Status.Rounds) << 8
	} else {
		t.variant = cmp.Or(o.Variant, Plain)
	}
	t.boundaryPoints = sampleBoundary(m, t.variant == Noise, sim.NewRandomStream(o.Seed, stream+1))
	if o.From == nil {
		net, err := fit.NewNetworkWithin(m.States, min(cmp.Or(o.Vertices, defaultSize), maxSize), 1)
		if err != nil {
			return nil, err
		}
		t.family = newFamily(m, net, t.boundaryPoints)
		t.alpha = net.Start(o.Seed)
		net.ScaleFirstLayer(t.alpha, maxInitialScale)
	}
	t.timeScale = computeTimeScale(m)
	t.frozen = slices.Clone(t.alpha)
	t.adam = fit.NewLayerAdam(t.net)
	for job := range uint64(interiorBatchCount + min(len(t.boundaryPoints), 1)) {
		t.samplers = append(t.samplers, t.newSampler(sim.NewRandomStream(o.Seed, stream+2+job)))
	}
	return t, nil
}

// computeTimeScale returns the time in which a value changes by its own size, through the discount or by crossing the box.
func computeTimeScale(m *sim.Model) float64 {
	rate := m.Discount
	for _, crossingTime := range m.Scales.CrossingTimes {
		rate += 1 / crossingTime
	}
	return 1 / cmp.Or(rate, 1/m.Limit)
}

// newFamily maps the network's outputs from −1 to 1 onto the returns of runs that last one crossing of the box.
func newFamily(m *sim.Model, net *fit.Network, points []boundaryPoint) *family {
	var lo, hi float64
	for _, p := range points {
		lo, hi = min(lo, p.reward), max(hi, p.reward)
	}
	signedDuration := m.Sense.Sign() * min(1/m.Discount, m.Scales.MaxCrossingTime)
	a, b := signedDuration*m.Scales.RunningPayoff.Lo, signedDuration*m.Scales.RunningPayoff.Hi
	lo, hi = lo+min(a, b, 0), hi+max(a, b, 0)
	return &family{m, net, (lo + hi) / 2, cmp.Or((hi-lo)/2, 1)}
}

// step takes one gradient step at a progress from 0 to 1. It reports whether the gradient was finite.
func (t *trainer) step(ctx context.Context, pool *par.Pool, progress float64) (bool, error) {
	const rate = 0.02
	t.annealingProgress = max(t.annealingProgress, progress)
	t.stepCount++
	if t.stepCount%stepsPerPolicy == 0 {
		copy(t.frozen, t.alpha)
	}
	err := pool.For(ctx, len(t.samplers), func(_, job int) {
		if job < interiorBatchCount {
			t.samplers[job].computeInteriorGradient()
		} else {
			t.samplers[job].computeBoundaryGradient()
		}
	})
	if err != nil {
		return false, err
	}
	gradient := t.samplers[0].gradient
	for _, s := range t.samplers[1:] {
		floats.Add(gradient, s.gradient)
	}
	return t.adam.Step(t.alpha, gradient, rate*fit.ComputeAnnealingFactor(progress)), nil
}

// evaluateResiduals writes the residuals of the variant's equation at any number of points.
func (s *sampler) evaluateResiduals(x sim.Batch, out []float64) {
	for from := 0; from < len(out); from += batchSize {
		for k := range batchSize {
			s.interior.x.Set(k, x.Point(min(from+k, len(out)-1), s.point))
		}
		s.computeResiduals()
		copy(out[from:], s.residuals)
	}
}

// computeRMSResidual returns the root mean square of the residuals at low-discrepancy states in the box.
func (t *trainer) computeRMSResidual() float64 {
	residuals := make([]float64, 32*batchSize)
	t.samplers[0].evaluateResiduals(sim.SampleKronecker(t.model.Box(), len(residuals)), residuals)
	residuals = slices.DeleteFunc(residuals, func(e float64) bool { return e-e != 0 })
	return floats.Norm(residuals, 2) / math.Sqrt(float64(max(len(residuals), 1)))
}
