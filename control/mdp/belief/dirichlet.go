package belief

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// A Dirichlet sample is pⱼ = gⱼ/Σg, with gⱼ ~ Gamma(countⱼ).

// minTotalCount keeps the gamma variates of a row from all underflowing.
const minTotalCount = 0.05

func validateCounts(counts []float64) error {
	if total := floats.Sum(counts); !(slices.Min(counts) >= 0 && total >= minTotalCount && isFiniteFloat32(total)) {
		return fmt.Errorf("the counts %v must be finite and nonnegative, with a sum of at least %g", slices.Clone(counts), minTotalCount)
	}
	return nil
}

func sampleGammas(r *rand.Rand, counts, gammas []float64) {
	for j, count := range counts {
		gammas[j] = 0
		if count > 0 {
			gammas[j] = distuv.Gamma{Alpha: count, Beta: 1, Src: r}.Rand()
		}
	}
}

// differentiateDirichletSample returns Σⱼ slope(j) ∂pⱼ/∂ln σ for a sample. σ grows at a fixed mean as the counts
// shrink proportionally. That also changes the shape, so each gⱼ is differentiated at a fixed quantile:
//
//	∂pⱼ/∂ln n = pⱼ (eⱼ − Σ pₖeₖ),   eⱼ = ∂ln gⱼ/∂ln countⱼ,   σ ∝ 1/√(n + 1),   n = Σ counts.
func differentiateDirichletSample(counts, gammas []float64, slope func(j int) float64) float64 {
	var meanSlope, meanE, meanProduct float64
	n, total := floats.Sum(counts), floats.Sum(gammas)
	for j, g := range gammas {
		if g > 0 {
			p := g / total
			s := slope(j)
			e := computeElasticity(counts[j], g)
			meanSlope += p * s
			meanE += p * e
			meanProduct += p * s * e
		}
	}
	return -2 * (n + 1) / n * (meanProduct - meanSlope*meanE)
}

// computeElasticity returns ∂ln g/∂ln a along the quantile of Gamma(a) that passes through g.
func computeElasticity(a, g float64) float64 {
	// The series takes about √a terms. For large a, the Wilson–Hilferty normal approximation of ∛g is accurate enough.
	if a >= 30 {
		root := math.Cbrt(g / a)
		return 1 + (1/(6*a)-1.5*(root-1))/root
	}
	// Holding the CDF, g^a e^(−g) Σₖ gᵏ/Γ(a + k + 1), constant gives
	// Σₖ gᵏ (ψ(a + k + 1) − ln g) / ((a + 1)…(a + k)).
	sum := 0.0
	term := 1.0
	difference := mathext.Digamma(a+1) - math.Log(g)
	for next := a + 1; term > 1e-9; next++ {
		inverse := 1 / next
		sum += term * difference
		term = term * g * inverse
		difference += inverse
	}
	return sum
}
