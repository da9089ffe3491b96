package belief

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// Law is the distribution of a scalar: a [Gaussian], a [Uniform] or a [Beta].
type Law interface {
	isValid() bool
	mean() float64
	support() (lo, hi float64)
	// sample returns a sample α, and stores in latent the variables that differentiateSample needs.
	sample(r *rand.Rand, latent []float64) float64
	// differentiateSample returns the pathwise derivative ∂α/∂ln σ at a fixed mean.
	// For a location-scale family it is α minus the mean, which gives estimator (19).
	differentiateSample(latent []float64) float64
}

// maxLatentCount is the largest number of latent variables of a [Law].
const maxLatentCount = 2

func validateDistribution(law Law) error {
	if law == nil {
		return errors.New("the field Law is nil")
	}
	if !law.isValid() {
		return fmt.Errorf("%#v is not a valid distribution", law)
	}
	return nil
}

// isFiniteFloat32 reports whether x is finite as a float32, the type of an MDP's entries.
func isFiniteFloat32(x float64) bool { return math.Abs(x) <= math.MaxFloat32 }

// Gaussian is the normal distribution.
type Gaussian struct{ Mean, Sigma float64 }

func (g Gaussian) isValid() bool {
	return isFiniteFloat32(g.Mean) && isFiniteFloat32(g.Sigma) && g.Sigma >= 0
}
func (g Gaussian) mean() float64                              { return g.Mean }
func (Gaussian) support() (lo, hi float64)                    { return math.Inf(-1), math.Inf(1) }
func (Gaussian) differentiateSample(latent []float64) float64 { return latent[0] }

func (g Gaussian) sample(r *rand.Rand, latent []float64) float64 {
	latent[0] = distuv.Normal{Sigma: g.Sigma, Src: r}.Rand()
	return g.Mean + latent[0]
}

// Uniform is the uniform distribution on [Min, Max].
type Uniform struct{ Min, Max float64 }

func (u Uniform) isValid() bool {
	return isFiniteFloat32(u.Min) && isFiniteFloat32(u.Max) && u.Min <= u.Max
}
func (u Uniform) mean() float64                              { return (u.Min + u.Max) / 2 }
func (u Uniform) support() (lo, hi float64)                  { return u.Min, u.Max }
func (Uniform) differentiateSample(latent []float64) float64 { return latent[0] }

func (u Uniform) sample(r *rand.Rand, latent []float64) float64 {
	x := distuv.Uniform{Min: u.Min, Max: u.Max, Src: r}.Rand()
	latent[0] = x - u.mean()
	return x
}

// Beta is the beta distribution on [0, 1]. Its counts are the prior counts plus the observed outcomes.
type Beta struct{ Successes, Failures float64 }

func (b Beta) isValid() bool           { return validateCounts([]float64{b.Successes, b.Failures}) == nil }
func (b Beta) mean() float64           { return b.Successes / (b.Successes + b.Failures) }
func (Beta) support() (lo, hi float64) { return 0, 1 }

func (b Beta) sample(r *rand.Rand, latent []float64) float64 {
	sampleGammas(r, []float64{b.Successes, b.Failures}, latent)
	return latent[0] / (latent[0] + latent[1])
}

func (b Beta) differentiateSample(latent []float64) float64 {
	return differentiateDirichletSample([]float64{b.Successes, b.Failures}, latent, func(j int) float64 { return float64(1 - j) })
}
