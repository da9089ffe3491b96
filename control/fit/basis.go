package fit

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// axisBasis appends to out those of an axis's n basis functions that are nonzero at t in [0, 1].
type axisBasis func(t float64, n int, periodic bool, out *sparseVector)

func evaluateLegendre(t float64, n int, out *sparseVector) {
	previous, p := 0.0, 1.0
	for j := range n {
		out.add(j, p)
		previous, p = p, (float64(2*j+1)*(2*t-1)*p-float64(j)*previous)/float64(j+1)
	}
}

func evaluateCosines(t float64, n int, out *sparseVector) {
	first := math.Cos(math.Pi * t)
	previous, c := first, 1.0
	for j := range n {
		out.add(j, c)
		previous, c = c, 2*first*c-previous
	}
}

// withFourierOnPeriodic replaces a basis by 1, cos 2πt, sin 2πt, cos 4πt, … on periodic axes.
func withFourierOnPeriodic(nonperiodic func(t float64, n int, out *sparseVector)) axisBasis {
	return func(t float64, n int, periodic bool, out *sparseVector) {
		if !periodic {
			nonperiodic(t, n, out)
			return
		}
		sin, cos := math.Sincos(2 * math.Pi * t)
		phasor := complex(1, 0)
		out.add(0, 1)
		for j := 1; j < n; j += 2 {
			phasor *= complex(cos, sin)
			out.add(j, real(phasor))
			if j+1 < n {
				out.add(j+1, imag(phasor))
			}
		}
	}
}

const (
	gaussianSupport = 4 // width of a Gaussian's support, in cells
	// gaussianDecay is 1/2σ², in cells. Narrower Gaussians ripple on a linear function; wider ones have a larger truncation error.
	gaussianDecay = 1.5
)

var (
	gaussianRatio  = math.Exp(-2 * gaussianDecay)
	gaussianOffset = math.Exp(-gaussianDecay * gaussianSupport * gaussianSupport / 4) // subtracted, so that the truncated Gaussian is continuous
)

// evaluateRadial is the basis of normalised Gaussians. The outermost centres lie half a cell outside the range, so that
// a linear function is reproduced up to the bounds.
func evaluateRadial(t float64, n int, periodic bool, out *sparseVector) {
	switch {
	case periodic:
		t *= float64(n)
	case n > 2:
		t = 0.5 + t*float64(n-2)
	}
	first := int(t) - 1
	// Successive Gaussians differ by a factor that itself changes by gaussianRatio.
	distance := t - float64(first)
	height, factor := math.Exp(-gaussianDecay*distance*distance), math.Exp(gaussianDecay*(2*distance-1))
	for j := first; j < first+gaussianSupport; j++ {
		value := max(height-gaussianOffset, 0)
		height, factor = height*factor, factor*gaussianRatio
		switch {
		case periodic && j-first >= n:
			out.value[(j-first)%n] += value
		case periodic:
			out.add(interleaveIndex((j+n)%n, n), value)
		case j >= 0 && j < n:
			out.add(j, value)
		}
	}
	floats.Scale(1/floats.Sum(out.value), out.value)
}

// interleaveIndex renumbers the n indices of a periodic axis so that neighbours stay close, which keeps systems banded.
func interleaveIndex(j, n int) int { return min(2*j, 2*(n-j)-1) }
