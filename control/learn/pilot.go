package learn

import (
	"context"
	"math"
	"slices"
)

// Pilot batches are transitions from uniformly random states. They replace the scales that a model provides.
const (
	calibrationBatches = 3
	pilotBatches       = 1 + calibrationBatches
)

// samplePilot observes n transitions under random actions, in pairs with the same initial state and action.
func (s *sampler) samplePilot(ctx context.Context, n int) (*sampleStream, error) {
	return s.getStream(0), s.distributeBatches(ctx, n, func(p *sampleStream, _ int) error {
		for k := 0; k < n; k += 2 {
			s.randomizeStart(p, k)
			p.From.Set(k+1, p.From.Point(k, nil))
			action := s.Actions[p.random.IntN(len(s.Actions))]
			p.U.Set(k, action)
			p.U.Set(k+1, action)
		}
		return s.observeTransitions(p)
	})
}

// detectNoise reports whether the two transitions of any pilot pair end in different states. n must be even.
func (s *sampler) detectNoise(ctx context.Context, n int) (bool, error) {
	p, err := s.samplePilot(ctx, n)
	for k := 0; k < n && err == nil; k += 2 {
		for i, column := range p.To {
			if math.Abs(column[k]-column[k+1]) > 1e-9*s.States[i].Range.Width() {
				return true, nil
			}
		}
	}
	return false, err
}

// calibrateDuration sets the duration in which the median transition crosses courantNumber cells, from pilot batches
// of n transitions. The duration is kept short relative to the time limit and to 1/β.
func (s *sampler) calibrateDuration(ctx context.Context, g *grid, courantNumber float64, n int) error {
	minDuration := s.Period / 1000
	maxDuration := s.Limit / 20
	if courantNumber >= 1 { // the scheme does not need short transitions, and the controller cannot switch sooner
		minDuration = s.Period
	}
	if s.Discount > 0 {
		maxDuration = min(maxDuration, 0.25/s.Discount)
	}
	for range calibrationBatches {
		p, err := s.samplePilot(ctx, n)
		if err != nil {
			return err
		}
		var speeds []float64
		for k, time := range p.Time[:n] {
			squared := 0.0
			for i, h := range g.spacing {
				squared += math.Pow(s.computeDisplacement(p, i, k)/h, 2)
			}
			if squared > 0 && time > 0 {
				speeds = append(speeds, math.Sqrt(squared)/time)
			}
		}
		slices.Sort(speeds)
		if speeds != nil {
			s.duration = max(min(courantNumber/speeds[len(speeds)/2], maxDuration), minDuration)
		}
	}
	return nil
}
