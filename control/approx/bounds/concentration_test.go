package bounds

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

func computeConstants(t *testing.T, m *MDP, mu []float64) []float64 {
	return []float64{must(m.PrintedConcentration(t.Context(), mu)), must(m.Concentration(t.Context(), mu)), must(m.Density(t.Context(), mu))}
}

func TestConstantsRangeFromOneToN(t *testing.T) {
	for expected, row := range map[float64][]float64{1: {0.25, 0.25, 0.25, 0.25}, 4: {0, 1, 0, 0}} {
		m := must(New(0.9, Action{make([]float64, 4), Matrix(slices.Repeat([][]float64{row}, 4))}))
		if got := computeConstants(t, m, m.Uniform()); !floats.EqualApprox(got, []float64{expected, expected, expected}, 1e-9) {
			t.Errorf("got %v, expected %v", got, expected)
		}
	}
}

// Enumerates all sequences of policies, up to a depth beyond which the discounted tail is negligible.
func TestConcentrationAgainstAllSequences(t *testing.T) {
	const depth, gamma = 5, 0.05
	for seed := range uint64(40) {
		r := sim.NewRandomStream(6, seed)
		m := newRandomMDP(r, false)
		m.gamma = gamma
		if len(must(m.Policies())) > 8 {
			continue
		}
		mu := newRandomDistribution(r, m.states)
		printed := 0.0
		maxima := make([]float64, depth)
		weights := make([]float64, depth)
		policies := must(m.Policies())
		var enumerate func(k int, distribution, sum []float64)
		enumerate = func(k int, distribution, sum []float64) {
			printed = max(printed, floats.Max(sum))
			if k == depth {
				return
			}
			weights[k] = (1 - gamma) * (1 - gamma) * float64(k+1) * math.Pow(gamma, float64(k))
			for _, policy := range policies {
				next := m.newChain(policy).computeNextDistribution(distribution)
				density := floats.DivTo(m.newVector(), next, mu)
				maxima[k] = max(maxima[k], floats.Max(density))
				enumerate(k+1, next, floats.AddScaledTo(density, sum, weights[k], density))
			}
		}
		enumerate(0, mu, m.newVector())
		got := computeConstants(t, m, mu)
		for i, lower := range []float64{printed, floats.Dot(weights, maxima)} {
			if upper := lower + (1-floats.Sum(weights))*got[2] + 1e-6; !(lower-1e-12 <= got[i] && got[i] <= upper && got[i] <= got[i+1]+1e-9) {
				t.Errorf("seed %d: expected constant %d of %v to be from %v to %v, and at most the next", seed, i, got, lower, upper)
			}
		}
	}
}
