package learn

import "math"

// Method names.
const (
	Direct    = "learn-direct"
	Indirect  = "learn-indirect"
	QLearning = "q-learning"
)

// Variants that need special cases beyond their entry in [variants].
const (
	finiteDifference = "finite-difference"
	perCell          = "per-cell"
)

// variant describes one learning algorithm.
type variant struct {
	method, name  string
	interpolation interpolation
	newLearner    func(*trainingState) learner
	// courantNumber is the length of a typical transition in cells, given the cell count per axis.
	courantNumber func(cellsPerAxis float64) float64
	// samplesPerRow is the number of transitions that each row needs on such a grid.
	samplesPerRow func(cellsPerAxis float64, noisy bool) float64
	// nominalSamples is the default budget for a system with at most two states and no noise.
	nominalSamples float64
}

// variants lists each method's default variant first.
var variants = []variant{
	{Direct, "multilinear", multilinearInterpolation, newDirectLearner, computeSqrtCourant, countPropagationSamples, 48e6},
	{Direct, "simplex", simplexInterpolation, newDirectLearner, computeSqrtCourant, countPropagationSamples, 48e6},
	{Direct, finiteDifference, simplexInterpolation, newDirectLearner, newConstantCourant(0.8), newSubcellSampleCounter(20), 36e6},
	{Indirect, "", simplexInterpolation, newIndirectLearner, computeSqrtCourant, countAveragingSamples, 16e6},
	{QLearning, perCell, constantInterpolation, newQLearner, newConstantCourant(0.3), newSubcellSampleCounter(50), 48e6},
	{QLearning, "fixed-step", constantInterpolation, newQLearner, computeSqrtCourant, countPropagationSamples, 48e6},
}

// Variants lists the names of a method's variants, its default first.
func Variants(method string) (names []string) {
	for _, v := range variants {
		if v.method == method && v.name != "" {
			names = append(names, v.name)
		}
	}
	return names
}

// findVariant returns the named variant of method, or nil. The empty name selects the default.
func findVariant(method, name string) *variant {
	for i, v := range variants {
		if v.method == method && (name == "" || name == v.name) {
			return &variants[i]
		}
	}
	return nil
}

// computeSqrtCourant gives transitions of length O(√h). Holding a control for τ causes an error of O(τ), and
// interpolating after each transition O(h²/τ) or more, so both vanish with h.
func computeSqrtCourant(cellsPerAxis float64) float64 { return max(1, 0.3*math.Sqrt(cellsPerAxis)) }

func newConstantCourant(cells float64) func(float64) float64 {
	return func(float64) float64 { return cells }
}

// countPropagationSamples lets values cross the grid many times, at one transition per sweep.
func countPropagationSamples(cellsPerAxis float64, _ bool) float64 {
	return 50 * math.Sqrt(cellsPerAxis)
}

// newSubcellSampleCounter is the equivalent for values that need several sweeps to cross one cell.
func newSubcellSampleCounter(sweepsPerCell float64) func(float64, bool) float64 {
	return func(cellsPerAxis float64, noisy bool) float64 {
		return max(sweepsPerCell*cellsPerAxis, countPropagationSamples(cellsPerAxis, noisy))
	}
}

// countAveragingSamples suffices to estimate means; the MDP solver propagates the values.
func countAveragingSamples(cellsPerAxis float64, noisy bool) float64 {
	if noisy {
		return 20 * math.Sqrt(cellsPerAxis)
	}
	return 1.5 * math.Sqrt(cellsPerAxis)
}
