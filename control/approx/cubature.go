package approx

import (
	"errors"
	"math"

	"bellmesh/sim"
)

// cubature computes the model's transitions with deterministic branches instead of sampled noise. With q noise
// sources, transition k takes branch k mod 2q: half the drift, an increment of ±√(qτ) σⱼ, and the other half.
// The mean over the branches approximates the expectation (Munos 2004, §3.4).
type cubature struct{ model *sim.Model }

// precision is low, because the approximation error dominates the integration error.
var precision = sim.Precision{NonlinearityTolerance: 0.3, AbsoluteTolerance: 1e-5, MaxSteps: 48, LocateEvents: true}

func (c cubature) branchCount() int {
	if c.model.Noise == nil {
		return 1
	}
	return 2 * c.model.Noise.Sources
}

// newObserver has the signature of [sim.Environment.NewObserver].
func (c cubature) newObserver(n int, _, _ uint64) sim.Observer {
	m := c.model
	integrator := m.NewIntegrator(n, precision)
	advance := func(batch *sim.TrajectoryBatch, durations []float64) error {
		if err := integrator.Advance(batch, durations); !errors.Is(err, sim.ErrStiff) {
			return err
		}
		return nil // a transition that exceeds MaxSteps is used with its shorter duration
	}
	if m.Noise != nil {
		advance = c.withDiffusion(n, integrator, advance)
	}
	return integrator.NewObserver(m.NewTrajectoryBatch(n), advance)
}

type advanceFunc = func(batch *sim.TrajectoryBatch, durations []float64) error

// withDiffusion inserts the diffusion increment between two half steps of drift (Strang splitting).
func (c cubature) withDiffusion(n int, integrator *sim.Integrator, drift advanceFunc) advanceFunc {
	m := c.model
	sources := m.Noise.Sources
	sigma := m.NewDiffusionBatch(n)
	increment := sim.NewBatch(m.Dim(), n)
	halfSteps := make([]float64, n)
	fractions := make([]float64, n)
	return func(batch *sim.TrajectoryBatch, durations []float64) error {
		halfSteps := halfSteps[:len(durations)]
		for k, duration := range durations {
			halfSteps[k] = min(duration, m.RemainingTime(batch.X, k)*(1+1e-9)) / 2
		}
		if err := drift(batch, halfSteps); err != nil {
			return err
		}
		if err := m.EvaluateDiffusion(batch, sigma); err != nil {
			return err
		}
		for k, halfStep := range halfSteps {
			scale := float64(1-k%2*2) * math.Sqrt(2*halfStep*float64(sources))
			for i := range increment {
				increment[i][k] = scale * sigma[i*sources+k/2%sources][k]
			}
		}
		if err := integrator.ApplyDiffusionIncrement(batch, increment, fractions[:len(halfSteps)]); err != nil {
			return err
		}
		return drift(batch, halfSteps)
	}
}
