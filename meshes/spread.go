package meshes

import "bellmesh/internal/vec"

// MaxWeightLoss is the fraction of its weight that a vertex may lose. At 1, a chain without a discount could be closed into a cycle.
const MaxWeightLoss = 0.9

// A deviation below relativeRounding times the mean, plus absoluteRounding, is rounding error.
const relativeRounding, absoluteRounding = 1e-6, 1e-15

// Spread describes how the values Vⱼ of a stencil with the weights λⱼ lie around their mean V̄.
type Spread struct {
	WeightSum, Variance float32
	// Lowest and Highest are the extremes of Vⱼ − V̄.
	Lowest, Highest float32
	deviations      [MaxDim + 1]float32
}

// Measure sets the spread of a stencil. It reports false if there is no more than rounding, no weight or an undefined value.
func (s *Spread) Measure(values []float32, vertices []int32, weights []float32) bool {
	var total, mean float32
	for j, weight := range weights {
		s.deviations[j] = 0
		if weight > 0 {
			s.deviations[j] = values[vertices[j]]
			mean += weight * s.deviations[j]
			total += weight
		}
	}
	mean /= total
	var variance, lowest, highest float32
	for j, weight := range weights {
		if weight > 0 {
			deviation := s.deviations[j] - mean
			s.deviations[j] = deviation
			variance += weight * deviation * deviation
			if deviation < lowest {
				lowest = deviation
			} else if deviation > highest {
				highest = deviation
			}
		}
	}
	s.WeightSum, s.Variance, s.Lowest, s.Highest = total, variance/total, lowest, highest
	return min(highest, -lowest) > relativeRounding*vec.Abs32(mean)+absoluteRounding
}

// ShiftMean changes the measured weights so that their mean changes by c:
//
//	λⱼ′ = λⱼ (1 + κ (Vⱼ − V̄)),   κ = c / Σⱼ λⱼ (Vⱼ − V̄)²,
//
// with κ limited so that no weight vanishes. Their sum stays, and the mean never leaves the range of the values.
func (s *Spread) ShiftMean(weights []float32, c float32) {
	slope := c / s.Variance
	if !vec.IsFinite(slope) { // the squares of huge values overflow
		return
	}
	slope = min(max(slope, -MaxWeightLoss/s.Highest), -MaxWeightLoss/s.Lowest)
	var sum float32 // WeightSum, but for rounding
	for j := range weights {
		weights[j] *= 1 + slope*s.deviations[j]
		sum += weights[j]
	}
	for j := range weights {
		weights[j] *= s.WeightSum / sum
	}
}
