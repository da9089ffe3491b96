package transition

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/sim"
)

// newMidpointRule returns at least 2 evenly spaced nodes of a normal shock, scaled to have its variance.
func newMidpointRule(s *sim.Shock, order int) rule {
	r := rule{make([]float64, order), make([]float64, order)}
	halfWidth := min(math.Sqrt(math.Pi*float64(order)/2), sim.MaxDeviations) // balances the errors of the spacing and of the tails
	for index := range order {
		z := halfWidth * (float64(2*index+1)/float64(order) - 1)
		r.values[index], r.weights[index] = z, normalDensity(z)
	}
	floats.Scale(1/floats.Sum(r.weights), r.weights)
	floats.Scale(s.Scale/stat.PopStdDev(r.values, r.weights), r.values)
	floats.AddConst(s.Center, r.values)
	return r
}
