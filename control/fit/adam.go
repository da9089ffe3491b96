package fit

import "math"

// The decay rates per step of Adam's moment estimates, β₁ and β₂.
const firstMomentDecay, secondMomentDecay = 0.9, 0.999

// Adam is gradient descent in which each coefficient moves by the first moment estimate of its derivative
// over the root of the second. Its steps do not depend on the scale of the loss.
type Adam struct {
	firstMoment, secondMoment []float64
	stepCount                 float64
	decay                     float64 // decay rate of secondMoment
}

// NewAdam returns an optimiser for size coefficients.
func NewAdam(size int) *Adam {
	return &Adam{firstMoment: make([]float64, size), secondMoment: make([]float64, size), decay: secondMomentDecay}
}

// Step moves alpha against the gradient, each coefficient by about rate at most; a negative rate maximises.
// If the gradient is not finite it changes nothing, and returns false.
func (a *Adam) Step(alpha, gradient []float64, rate float64) bool {
	for _, g := range gradient {
		if !(g*g <= math.MaxFloat64) {
			return false
		}
	}
	a.stepCount++
	// Bias correction: both moment estimates are initialised to zero.
	rate *= math.Sqrt(1-math.Pow(a.decay, a.stepCount)) / (1 - math.Pow(firstMomentDecay, a.stepCount))
	first, second := a.firstMoment[:len(gradient)], a.secondMoment[:len(gradient)]
	for i, g := range gradient {
		first[i] += (1 - firstMomentDecay) * (g - first[i])
		second[i] += (1 - a.decay) * (g*g - second[i])
		if second[i] > 0 {
			alpha[i] -= rate * first[i] / math.Sqrt(second[i])
		}
	}
	return true
}

// ComputeAnnealingFactor returns the factor on the learning rate at a progress from 0 to 1: a short linear warm-up,
// then cosine annealing from 1 to 0.01.
func ComputeAnnealingFactor(progress float64) float64 {
	const warmUp, minFactor = 0.02, 0.01
	return min(minFactor+progress/warmUp, minFactor+(1-minFactor)*(1+math.Cos(math.Pi*progress))/2)
}
