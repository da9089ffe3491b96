package render

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// smoothPolyline removes the staircase from a line traced on a grid of unit spacing. It returns a smoothing spline
// that passes within about tolerance of every point, and keeps the corners and the endpoints.
func smoothPolyline(line []Point, tolerance float64) []Point {
	n := len(line) - 1
	if n < 3 {
		return slices.Clone(line)
	}
	if line[0] != line[n] {
		return fitSpline(line, tolerance)
	}
	// A closed line is fitted over three periods, so that its first point is smoothed like the others.
	fitted := fitSpline(slices.Concat(line[:n], line[:n], line), tolerance)[n : 2*n+1]
	fitted[n] = fitted[0]
	return fitted
}

// fitSpline minimizes Σ wₖ|pₖ − lineₖ|² + Σ |pₖ₋₁ − 2pₖ + pₖ₊₁|², without the second differences at corners.
// It raises the weights of the points that are further than tolerance from the curve until there are none.
func fitSpline(line []Point, tolerance float64) []Point {
	const maxIterations, endpointWeight = 16, 1e6
	n := len(line)
	isCorner := findCorners(line, int(5*tolerance)+2)
	weights := slices.Repeat([]float64{math.Pow(8*tolerance, -4)}, n) // w^(−1/4) is the smoothing length
	weights[0], weights[n-1] = endpointWeight, endpointWeight
	bending := make([]float64, 3*n) // the upper band of the second term's matrix
	stencil := [3]float64{1, -2, 1}
	for k := 1; k+1 < n; k++ {
		for i := 0; i < 3 && !isCorner[k]; i++ {
			for j := i; j < 3; j++ {
				bending[3*(k-1+i)+j-i] += stencil[i] * stencil[j]
			}
		}
	}
	fitted := slices.Clone(line)
	solution := blas64.General{Rows: n, Cols: 2, Stride: 2, Data: make([]float64, 2*n)}
	for range maxIterations {
		band := slices.Clone(bending)
		for k, w := range weights {
			band[3*k] += w
			solution.Data[2*k], solution.Data[2*k+1] = w*line[k].X, w*line[k].Y
		}
		// mat.BandCholesky would also estimate the condition number, in time that is quadratic in n.
		factor, isPositiveDefinite := lapack64.Pbtrf(blas64.SymmetricBand{Uplo: blas.Upper, N: n, K: 2, Stride: 3, Data: band})
		if !isPositiveDefinite {
			break
		}
		lapack64.Pbtrs(factor, solution)
		for k := 1; k+1 < n; k++ {
			fitted[k] = Point{solution.Data[2*k], solution.Data[2*k+1]}
		}
		isWithinTolerance := true
		for k := 1; k+1 < n; k++ {
			if fitted[k].Sub(line[k]).Len() > tolerance {
				weights[k] *= 4
				isWithinTolerance = false
			}
		}
		if isWithinTolerance {
			break
		}
	}
	return fitted
}

// findCorners marks the points where line turns sharply between the chords over span points. Doubling the span
// doubles the angle on an arc, and leaves it unchanged at a corner.
func findCorners(line []Point, span int) []bool {
	const minAngle, minRatio = math.Pi / 5, 0.7
	computeAngle := func(k, span int) float64 {
		before := line[k].Sub(line[max(k-span, 0)])
		after := line[min(k+span, len(line)-1)].Sub(line[k])
		return math.Abs(math.Atan2(before.Cross(after), before.Dot(after)))
	}
	angles := make([]float64, len(line))
	for k := span; k+span < len(line); k++ {
		angles[k] = computeAngle(k, span)
	}
	isCorner := make([]bool, len(line))
	for k := span; k+span < len(line); k++ {
		isLocalMaximum := angles[k] > slices.Max(angles[k-span:k]) && angles[k] >= slices.Max(angles[k:k+span])
		isCorner[k] = isLocalMaximum && angles[k] > max(minAngle, minRatio*computeAngle(k, 2*span))
	}
	return isCorner
}
