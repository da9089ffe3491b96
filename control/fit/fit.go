// Package fit provides the function approximators, regressions and optimisers of the methods that learn or fit a function.
package fit

import "bellmesh/sim"

// Approximator is a family of functions V_α on a box. It holds no α, and is safe to use concurrently.
type Approximator interface {
	// Size is the length of α.
	Size() int
	// Start returns the initial α for a seed.
	Start(seed uint64) []float64
	// Evaluate writes V_α at each point.
	Evaluate(alpha []float64, x sim.Batch, out []float64)
	// Backward adds Σₖ weights[k] ∂V_α(xₖ)/∂α to gradient.
	Backward(alpha []float64, x sim.Batch, weights, gradient []float64)
}
