// Package residualnet fits a neural network to the Hamilton-Jacobi-Bellman equation by gradient descent
// on its squared residual (Munos 2004, §4.1).
//
// The equation has many solutions that hold almost everywhere, and the value function is only one of them.
// So a small residual does not bound the error, and no solution of this package is marked as converged.
package residualnet

import (
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/trained"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// Name is the method's name.
const Name = "residual-net"

// The variants: the descent on (22), and the three remedies that give the equation a unique solution.
const (
	Plain  = "plain"
	Noise  = "noise"  // adds viscosity
	Time   = "time"   // discretises time
	Policy = "policy" // iterates on policies, whose equations are linear
)

// Variants lists the variants, the default first.
func Variants() []string { return []string{Plain, Noise, Time, Policy} }

const (
	defaultSize, maxSize = 800, 5000 // coefficients
	maxSteps             = 11_000
	stepOverhead         = 300 // the cost of a step apart from the network's, in coefficients
	roundCount           = 30
)

// Solve is the method's [control.Solver].
func Solve(ctx context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
	if o.From != nil && !canResume(o) {
		o.From = nil
	}
	training := control.NewTraining(o, 0)
	t, err := newTrainer(m, o)
	if err != nil {
		return nil, err
	}
	steps := trained.CountSteps(len(t.alpha), maxSteps, stepOverhead)
	progress := func() float64 { return float64(t.stepCount) / float64(steps) }
	budget := "step budget"
	if o.Time > 0 {
		progress = training.Progress
		budget = control.StoppedByTime
	}
	var last *control.Solution
	for target := 0.0; ; target = min(progress()+1.0/roundCount, 1) {
		finite, err := t.trainUntil(ctx, o.Workers, progress, target)
		switch fraction := progress(); {
		case err != nil:
			return last, err
		case !finite:
			return training.Publish(t.takeSnapshot(fraction, "diverged")), nil
		case fraction >= 1:
			return training.Publish(t.takeSnapshot(1, budget)), nil
		default:
			last = training.Publish(t.takeSnapshot(fraction, ""))
		}
	}
}

// trainUntil takes at least one step, and continues until progress reaches target or a gradient is not finite.
func (t *trainer) trainUntil(ctx context.Context, workers int, progress func() float64, target float64) (finite bool, err error) {
	pool := par.NewPool(min(par.ResolveWorkerCount(workers), len(t.samplers)))
	defer pool.Close()
	for {
		if finite, err = t.step(ctx, pool, progress()); !finite || progress() >= target {
			return finite, err
		}
	}
}

// canResume reports whether o.From has the requested variant and is within the requested size.
func canResume(o control.Options) bool {
	variant, _ := o.From.Data["variant"].([]uint8)
	return (o.Variant == "" || o.Variant == string(variant)) && (o.Vertices == 0 || o.Vertices >= o.From.Status.Vertices)
}

func (t *trainer) takeSnapshot(progress float64, stopped string) *control.Solution {
	remark := "A small residual does not make this the value function: the equation has many other solutions. The variants noise, time and policy aim at the right one."
	if t.variant != Plain {
		remark = "A small residual does not bound this function's error: the descent may end in a local minimum."
	}
	return t.newSolution(t.variant, slices.Clone(t.alpha), control.Status{
		Vertices: len(t.alpha), Progress: progress, Residual: t.computeRMSResidual(), Stopped: stopped, Remark: remark,
	})
}

// Hamiltonian returns H(V_α, x) of the problem itself, without a remedy, for a solution of this method.
// It is NaN in a region.
func Hamiltonian(s *control.Solution) (sim.Field, error) {
	f, _, alpha, err := decode(s.Model, s.Data)
	if err != nil {
		return nil, err
	}
	t := &trainer{family: f, variant: Plain, alpha: alpha}
	return func(x sim.Batch, out []float64) { t.newSampler(nil).evaluateResiduals(x, out) }, nil
}
