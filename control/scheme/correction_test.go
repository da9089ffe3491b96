package scheme

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"bellmesh/internal/vec"
	"bellmesh/meshes"
)

// Whatever the previous values, the corrected rows must be an MDP with the same rewards, discounts and successors.
func TestCorrectionKeepsDiscountsAndSuccessors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, name := range []string{"pendulum", "double-integrator", "noisy-car"} {
		g, plain := buildMDP(t, name, SemiLagrangian{CourantNumbers: []float64{1.3, 4}}, 12, 12)
		previous := &ValueFunction{Grid: g, RowFilter: unconstrained{}, Values: make([]float32, plain.StateCount), StoppingValue: infeasible}
		for vertex := range previous.Values {
			previous.Values[vertex] = float32(math.Exp(min(30*random.NormFloat64(), 69))) // up to the largest reward
		}
		d := g.NewDiscretization()
		if err := d.Assemble(t.Context(), g, previous, 0); err != nil {
			t.Fatal(err)
		}
		before, after := plain.Blocks[0], d.Blocks[0]
		if !slices.Equal(before.Reward, after.Reward) || !slices.Equal(before.Next, after.Next) || slices.Equal(before.Weight, after.Weight) {
			t.Fatalf("%s: expected the weights to change, and nothing else", name)
		}
		for row := range before.Reward {
			if difference := after.Discount(row) - before.Discount(row); !(vec.Abs32(difference) < 5e-7) { // a few roundings in float32
				t.Fatalf("%s: the discount of row %d changes by %g", name, row, difference)
			}
		}
		for k, weight := range before.Weight {
			if !(after.Weight[k] >= 0.99*(1-meshes.MaxWeightLoss)*weight) || weight == 0 && after.Weight[k] != 0 {
				t.Fatalf("%s: weight %d goes from %g to %g", name, k, weight, after.Weight[k])
			}
		}
	}
}
