// Package trained holds the code shared by the methods that learn or fit a function: action discretization, policy
// rollouts, and array serialization. It needs no model.
package trained

import (
	"math"

	"bellmesh/sim"
)

// EstimateBaseline returns a constant initial value, given the rewards and discount factors of sampled transitions. It is 0
// unless the running payoff has an offset that is large relative to its variation; the error from such an offset
// would decay only at the discount rate.
func EstimateBaseline(rewards, discounts []float64) float64 {
	values := sim.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)} // return of repeating one transition indefinitely
	for k, discount := range discounts {
		if discount == 0 || discount == 1 { // terminal or undiscounted transition
			return 0
		}
		value := rewards[k] / (1 - discount)
		values = sim.Interval{Lo: min(values.Lo, value), Hi: max(values.Hi, value)}
	}
	if !(values.Width() > 0) || math.Abs(values.Clamp(0)) < values.Width() {
		return 0
	}
	return values.Mid()
}

// CountSteps returns the number of gradient steps, at most maxSteps, for a network of size coefficients. The cost of
// a step is proportional to size + overhead, so that of all the steps is proportional to size.
func CountSteps(size, maxSteps, overhead int) int {
	return (maxSteps*size-1)/(size+overhead) + 1
}
