package sim

import (
	"math"
	"math/rand/v2"
	"slices"
)

// sdeIntegrator advances trajectories along sample paths by Strang splitting: each substep is half of
// its drift, the diffusion increment of its whole duration, and the other half.
type sdeIntegrator struct {
	*Integrator
	maxVariance          float64 // the most that noise adds to a variance per unit time, in ranges squared
	sigma, increments    Batch
	fractions, halfSteps []float64
	start, end           []float64
	probe                []float64
	low, high            []float64
	// bridgeSource decides the bridges' crossings, and is seeded by each increment. The number of its draws depends on the
	// state, so taking them from a path's stream would give two policies different increments on the same sample path.
	bridgeSource rand.PCG
}

// pathSampler integrates each trajectory for its duration, drawing any noise from the trajectory's stream.
type pathSampler func(b *TrajectoryBatch, durations []float64, streams []*rand.Rand) error

// newPathSampler returns the sampler for up to n trajectories of the integrator's model.
func (g *Integrator) newPathSampler(n int) pathSampler {
	if g.model.Map != nil {
		return g.newMapSampler(n)
	}
	if g.model.Noise != nil {
		return newSDEIntegrator(g, n).advance
	}
	return func(b *TrajectoryBatch, durations []float64, _ []*rand.Rand) error { return g.Advance(b, durations) }
}

func newSDEIntegrator(integrator *Integrator, n int) *sdeIntegrator {
	m := integrator.model
	d := integrator.model.Dim()
	maxVariance := 0.0
	for i, variance := range m.Scales.variances {
		maxVariance = max(maxVariance, variance/math.Pow(m.States[i].Range.Width(), 2))
	}
	points := NewBatch(5, d)
	return &sdeIntegrator{
		Integrator: integrator, maxVariance: maxVariance, sigma: m.NewDiffusionBatch(n), increments: NewBatch(d, n),
		fractions: make([]float64, n), halfSteps: make([]float64, n),
		start: points[0], end: points[1], probe: points[2], low: points[3], high: points[4],
	}
}

// advance integrates each trajectory for its duration, with its own random stream.
func (s *sdeIntegrator) advance(b *TrajectoryBatch, durations []float64, streams []*rand.Rand) error {
	const maxIncrement = 0.01 // as a fraction of a range, unless that takes over 8 substeps
	m := s.model
	sources := s.model.Noise.Sources
	substeps := int(min(1+s.maxVariance*slices.Max(durations)/(maxIncrement*maxIncrement), 8))
	for range substeps {
		for k := range b.Status {
			s.halfSteps[k] = min(durations[k]/float64(2*substeps), m.RemainingTime(b.X, k)/2)
		}
		if err := s.Advance(b, s.halfSteps); err != nil {
			return err
		}
		if err := m.EvaluateDiffusion(b, s.sigma); err != nil {
			return err
		}
		for k, status := range b.Status {
			if status != Active {
				continue
			}
			for _, column := range s.increments {
				column[k] = 0
			}
			var increment float64
			for j := range sources {
				increment = streams[k].NormFloat64()
				for i, column := range s.increments {
					s.sigma[i*sources+j][k] *= math.Sqrt(2 * s.halfSteps[k])
					column[k] += s.sigma[i*sources+j][k] * increment
				}
			}
			s.bridgeSource.Seed(math.Float64bits(increment), math.Float64bits(increment))
			s.checkBrownianBridge(b, k)
		}
		if err := s.ApplyDiffusionIncrement(b, s.increments, s.fractions); err != nil {
			return err
		}
		if err := s.Advance(b, s.halfSteps); err != nil {
			return err
		}
	}
	return nil
}

// checkBrownianBridge lets trajectory k reach the exits and regions that its straight increment misses
// but its continuous path may touch.
func (s *sdeIntegrator) checkBrownianBridge(b *TrajectoryBatch, k int) {
	m := s.model
	for i, column := range b.X {
		radius := 4 * math.Sqrt(m.Noise.Covariance(s.sigma, i, i, k))
		s.start[i] = column[k]
		s.end[i] = column[k] + s.increments[i][k]
		s.low[i] = column[k] - radius
		s.high[i] = column[k] + radius
	}
	for r, bounds := range m.shapeBounds {
		if bounds.intersects(s.low, s.high) && s.sampleBridgeCrossing(k, m.shapes[r].LevelSet) {
			return
		}
	}
	for i := range m.States {
		state := &m.States[i]
		if state.Edges[0] == Exit && s.low[i] < state.Range.Lo && s.sampleBridgeCrossing(k, func(x []float64) float64 { return state.Range.Lo - x[i] }) ||
			state.Edges[1] == Exit && s.high[i] > state.Range.Hi && s.sampleBridgeCrossing(k, func(x []float64) float64 { return x[i] - state.Range.Hi }) {
			return
		}
	}
}

// sampleBridgeCrossing draws whether a Brownian bridge from s.start to s.end reaches the level 0, and if so
// redirects trajectory k's increment there. From the level a to b, with the variance v, the probability is e^(−2ab/v).
func (s *sdeIntegrator) sampleBridgeCrossing(k int, level func([]float64) float64) bool {
	const step = 1e-3
	a := level(s.start)
	b := level(s.end)
	sources := s.model.Noise.Sources
	var slopes [MaxSources]float64
	variance := 0.0
	for j := range sources {
		for i, v := range s.start {
			s.probe[i] = v + step*s.sigma[i*sources+j][k]
		}
		slopes[j] = (level(s.probe) - a) / step
		variance += slopes[j] * slopes[j]
	}
	// A discontinuous level-set function has a huge slope, which is no measure of distance.
	if !(a < 0 && b < 0 && variance < 1e4*(a*a+b*b) && rand.New(&s.bridgeSource).Float64() < math.Exp(-2*a*b/variance)) {
		return false
	}
	for i, column := range s.increments {
		column[k] = 0
		for j, slope := range slopes[:sources] {
			column[k] += 1.5 * -a * slope / variance * s.sigma[i*sources+j][k]
		}
	}
	return true
}
