package scheme

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// visitLowerTriangle visits the lower triangle of a matrix, row by row.
func visitLowerTriangle(size int, visit func(entry, i, j int)) {
	for i := range size {
		for j := range i + 1 {
			visit(i*(i+1)/2+j, i, j)
		}
	}
}

// computeHessian returns the second derivatives at the points for which localInverseSpacing is set, in the order of
// visitLowerTriangle. They come from a square that reaches cellCount cells to each side, and is moved inwards at a face of the box.
func (d *differentiator) computeHessian(v *ValueFunction, x sim.Batch, cellCount float64) sim.Batch {
	n := x.Len()
	d.samplePoints.Resize(4 * n)
	span := func(i, k int) float64 {
		state := &v.Model.States[i]
		minSpan := state.Range.Width() / 256
		if !state.IsPeriodic() { // a value may be singular on a face
			minSpan = min(minSpan, (x[i][k]-state.Range.Lo)/16, (state.Range.Hi-x[i][k])/16)
		}
		return min(max(cellCount/d.localInverseSpacing[i][k], minSpan), state.Range.Width()/8)
	}
	visitLowerTriangle(len(x), func(entry, i, j int) {
		for axis, column := range x {
			state := &v.Model.States[axis]
			for k, coordinate := range column {
				var first, second float64
				if axis == i {
					first = span(i, k)
				}
				if axis == j {
					second = span(j, k)
				}
				if !state.IsPeriodic() {
					coordinate = min(max(coordinate, state.Range.Lo+first+second), state.Range.Hi-first-second)
				}
				for corner, offset := range [4]float64{first + second, first - second, second - first, -first - second} {
					d.samplePoints[axis][4*k+corner] = state.Project(coordinate + offset)
				}
			}
		}
		v.Interpolate(d.samplePoints, d.sampleValues[:4*n])
		for k := range n {
			corners := d.sampleValues[4*k:][:4]
			d.hessian[entry][k] = (corners[0] - corners[1] - corners[2] + corners[3]) / (4 * span(i, k) * span(j, k))
			if slices.Contains(corners, math.Inf(-1)) {
				d.hessian[entry][k] = 0
			}
		}
	})
	return d.hessian
}
