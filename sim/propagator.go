package sim

import (
	"errors"
	"slices"
)

// Propagator computes the distribution of the state after a time step, as a few weighted branches.
// It is where noise enters a discretization scheme. It advances trajectories in place, so one
// integration serves several step lengths. It is not safe to use concurrently.
type Propagator interface {
	// Start restarts the trajectories from b.X and b.U, and evaluates b.Rate.
	Start(b *TrajectoryBatch) error
	// ComputeSpeeds returns, per axis, a value whose magnitude is the speed of each trajectory, diffusion included.
	// Diffusion counts as its [DiffusionSpeed] over the length that getLength returns for an axis and a trajectory.
	ComputeSpeeds(b *TrajectoryBatch, getLength func(axis, k int) float64) Batch
	// ComputeVarianceRates writes the variance that noise adds to each trajectory per unit time, summed over the axes,
	// in cells of the given inverse spacing.
	ComputeVarianceRates(inverseSpacing Batch, out []float64)
	// SplitSteps reduces each step's duration to the part that precedes branching.
	SplitSteps(b *TrajectoryBatch, durations []float64)
	// LimitSpread shortens the split steps, to 0 if need be, so that their noise adds a variance of at most maxVariance
	// along each axis since the start, in cells of the given inverse spacing.
	LimitSpread(b *TrajectoryBatch, inverseSpacing Batch, maxVariance float64, durations []float64)
	// Advance integrates the drift. A trajectory that is too stiff to finish takes a shorter step.
	Advance(b *TrajectoryBatch, durations []float64) error
	// Branch completes the steps without changing b. The result is valid until the next call.
	Branch(b *TrajectoryBatch) (*Successors, error)
}

// Successors is the distribution of the end state of each trajectory of a batch.
type Successors struct {
	// Branches has a batch per branch, each with the trajectories in their original order.
	Branches []*TrajectoryBatch
	// Probability has a column per branch.
	Probability Batch
	// Return is the expected return of each trajectory.
	Return []float64
	// IsTruncated marks the trajectories whose branches lack part of their variance, because of a boundary.
	IsTruncated []bool
}

// Splitting says when a step with noise branches.
type Splitting uint8

// The splitting schemes.
const (
	LieSplitting    Splitting = iota // after the drift; first order in the step
	StrangSplitting                  // after half the drift; second order
)

// BranchCount is the number of branches of a [Propagator]'s successors.
func (s *Spec) BranchCount() int { return max(1, 2*s.NoiseRank()) }

// NewPropagator returns the propagator of the integrator's model, for up to n trajectories.
func (g *Integrator) NewPropagator(n int, splitting Splitting) Propagator {
	drift := &driftPropagator{integrator: g, successors: Successors{
		Branches:    make([]*TrajectoryBatch, 1),
		Probability: Batch{slices.Repeat([]float64{1}, n)},
		IsTruncated: make([]bool, n),
	}}
	if g.model.Noise != nil {
		return newDiffusionPropagator(drift, n, splitting)
	}
	return drift
}

// driftPropagator is the [Propagator] of a deterministic system.
type driftPropagator struct {
	integrator *Integrator
	successors Successors
}

func (p *driftPropagator) Start(b *TrajectoryBatch) error {
	err := p.integrator.Start(b)
	if err == nil {
		p.integrator.EvaluateDerivatives(b)
	}
	return err
}

func (*driftPropagator) ComputeSpeeds(b *TrajectoryBatch, _ func(axis, k int) float64) Batch {
	return b.Rate
}

func (*driftPropagator) ComputeVarianceRates(_ Batch, out []float64) { clear(out) }

func (*driftPropagator) SplitSteps(*TrajectoryBatch, []float64) {}

func (*driftPropagator) LimitSpread(*TrajectoryBatch, Batch, float64, []float64) {}

func (p *driftPropagator) Advance(b *TrajectoryBatch, durations []float64) error {
	if err := p.integrator.Advance(b, durations); !errors.Is(err, ErrStiff) {
		return err
	}
	return nil
}

func (p *driftPropagator) Branch(b *TrajectoryBatch) (*Successors, error) {
	p.successors.Branches[0] = b
	p.successors.Return = b.Return
	return &p.successors, nil
}
