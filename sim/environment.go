package sim

import (
	"math/rand/v2"
	"slices"
)

// Environment is a system for model-free methods: its variables are known and its equations are not.
// Rates, noise, regions and payoffs are available only through observed [Transitions].
type Environment interface {
	// Specification describes the variables, the admissible controls and the discount. It has no regions and no noise.
	Specification() *Spec
	// NewObserver returns an observer of up to n transitions at a time. The seed and the path select its noise.
	NewObserver(n int, seed, path uint64) Observer
}

// Observer applies each transition's control from its start for its duration, and fills in the result.
// It is not safe to call concurrently.
type Observer func(*Transitions) error

// Transitions is a batch of observed transitions.
type Transitions struct {
	// The caller sets these. A duration of 0 tests whether the start is terminal.
	From, U  Batch
	Duration []float64

	To       Batch     // periodic coordinates are wrapped
	Time     []float64 // the duration, or less if the run ended
	Reward   []float64 // the discounted payoff, a terminal one included, signed for maximization; −Inf if infeasible
	Discount []float64 // the discount e^(−β Time); 0 if the run ended
}

// NewTransitions returns n transitions, which is also the capacity.
func (s *Spec) NewTransitions(n int) *Transitions {
	d := len(s.States)
	numbers := NewBatch(4, n)
	return &Transitions{
		From: NewBatch(d, n), U: NewBatch(len(s.Controls), n), To: NewBatch(d, n),
		Duration: numbers[0], Time: numbers[1], Reward: numbers[2], Discount: numbers[3],
	}
}

// Len is the number of transitions.
func (p *Transitions) Len() int { return len(p.Duration) }

// Resize changes the number of transitions.
func (p *Transitions) Resize(n int) {
	p.From.Resize(n)
	p.U.Resize(n)
	p.To.Resize(n)
	p.Duration = p.Duration[:n]
	p.Time = p.Time[:n]
	p.Reward = p.Reward[:n]
	p.Discount = p.Discount[:n]
}

// Environment hides the model's equations.
func (m *Model) Environment() Environment { return modelEnvironment{m} }

type modelEnvironment struct{ model *Model }

func (w modelEnvironment) Specification() *Spec {
	spec := w.model.Spec
	spec.Regions, spec.Noise = nil, nil
	return &spec
}

func (w modelEnvironment) NewObserver(n int, seed, path uint64) Observer {
	m := w.model
	b := m.NewTrajectoryBatch(n)
	integrator := m.NewIntegrator(n, HighPrecision)
	advance := integrator.newPathSampler(n)
	streams := slices.Repeat([]*rand.Rand{NewRandomStream(seed, path)}, n)
	return integrator.NewObserver(b, func(b *TrajectoryBatch, durations []float64) error { return advance(b, durations, streams) })
}

// NewObserver returns an observer that starts its transitions in b, and integrates them with advance.
func (g *Integrator) NewObserver(b *TrajectoryBatch, advance func(b *TrajectoryBatch, durations []float64) error) Observer {
	return func(p *Transitions) error {
		b.Resize(p.Len())
		b.X.CopyFrom(p.From)
		b.U.CopyFrom(p.U)
		if err := g.Start(b); err != nil {
			return err
		}
		err := advance(b, p.Duration)
		p.To.CopyFrom(b.X)
		copy(p.Time, b.Time)
		copy(p.Reward, b.Return)
		copy(p.Discount, b.Discount)
		return err
	}
}
