package approx

import (
	"context"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	auto        = "auto" // resolved by [solver.chooseApproximator]
	radial      = "radial"
	polynomials = "polynomials"
	cosines     = "cosines"
	network     = "network"
)

// newFamily returns the named approximator with at most size coefficients.
func newFamily(name string, states []sim.State, size int) (fit.Approximator, error) {
	switch name {
	case radial:
		return fit.Radial(states, size), nil
	case polynomials:
		return fit.Polynomials(states, size), nil
	case cosines:
		return fit.Cosines(states, size), nil
	case network:
		return fit.NewNetworkWithin(states, size, 1)
	}
	return nil, fmt.Errorf("unknown approximator %.40q, expected one of %v", name, Approximators)
}

// fittedFunction is scale × V_α, signed for maximisation. The scale is 1 for a linear family.
type fittedFunction struct {
	family fit.Approximator
	alpha  []float64
	scale  float64
}

func (f fittedFunction) evaluate(x sim.Batch, out []float64) {
	f.family.Evaluate(f.alpha, x, out)
	floats.Scale(f.scale, out[:x.Len()])
}

// chunkSize is the number of points in a parallel task.
const chunkSize = 1024

// evaluateParallel is evaluate on several threads.
func (f fittedFunction) evaluateParallel(ctx context.Context, workers int, x sim.Batch, out []float64) error {
	return par.ForChunks(ctx, workers, len(out), chunkSize, func(_, from, to int) error {
		f.evaluate(x.View(from, to, nil), out[from:to])
		return nil
	})
}
