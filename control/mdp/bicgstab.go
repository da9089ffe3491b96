package mdp

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const maxKrylovSteps = 3000

// bicgstab is the method of van der Vorst (1992) for A x = b. The zero value is ready to use, and keeps its memory.
type bicgstab struct{ x, r, shadow, p, v, t []float64 }

// linearOperator writes A in to out.
type linearOperator func(in, out []float64) error

// solve returns an x whose residual is at most reduction times b, or nil if the method does not converge.
func (k *bicgstab) solve(b []float64, reduction float64, apply linearOperator) ([]float64, error) {
	for _, vector := range []*[]float64{&k.x, &k.r, &k.shadow, &k.p, &k.v, &k.t} {
		*vector = resize(*vector, len(b))
	}
	clear(k.x)
	copy(k.r, b)
	tolerance := reduction * computeNorm(b)
	rho := 0.0
	shadowSize := 0.0
	for steps := 0; ; steps++ {
		size := computeNorm(k.r)
		if size <= tolerance {
			return k.x, nil
		}
		if steps == maxKrylovSteps || !(size < 1e12*tolerance) {
			return nil, nil
		}
		if steps == 0 || !(math.Abs(rho) > 1e-12*size*shadowSize) { // start, or start again after a breakdown
			copy(k.shadow, k.r)
			copy(k.p, k.r)
			rho = size * size
			shadowSize = size
		}
		if err := apply(k.p, k.v); err != nil {
			return nil, err
		}
		alpha := rho / floats.Dot(k.shadow, k.v)
		floats.AddScaled(k.x, alpha, k.p)
		floats.AddScaled(k.r, -alpha, k.v)
		if computeNorm(k.r) <= tolerance {
			return k.x, nil
		}
		if err := apply(k.r, k.t); err != nil {
			return nil, err
		}
		omega := floats.Dot(k.t, k.r) / floats.Dot(k.t, k.t)
		floats.AddScaled(k.x, omega, k.r)
		floats.AddScaled(k.r, -omega, k.t)
		next := floats.Dot(k.shadow, k.r)
		floats.AddScaled(k.p, -omega, k.v)
		floats.AddScaledTo(k.p, k.r, next/rho*alpha/omega, k.p)
		rho = next
	}
}

func computeNorm(v []float64) float64 { return math.Sqrt(floats.Dot(v, v)) }
