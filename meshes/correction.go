package meshes

// CorrectStencils reweights consecutive stencils of d + 1 entries, at which moves from the vertex start end,
// so that each one's mean of the function includes the limited correction of its [Move].
func (r *Reconstruction) CorrectStencils(start int32, vertices []int32, weights []float32) {
	correctStencils(r, start, vertices, weights[:len(vertices)])
}

// correctStencils is the version in use. Processors with AVX2 replace it at start-up.
var correctStencils = correctStencilsGo

func correctStencilsGo(r *Reconstruction, start int32, vertices []int32, weights []float32) {
	width := r.tree.Dim() + 1
	for first := 0; first < len(vertices); first += width {
		vertices, weights := vertices[first:][:width], weights[first:][:width]
		var spread Spread
		if spread.Measure(r.values, vertices, weights) {
			move := r.MeasureMove(start, vertices, weights, spread.WeightSum)
			spread.ShiftMean(weights, limitCorrection(move, spread.Variance, spread.Highest-spread.Lowest))
		}
	}
}

// filterConstant bounds an upward correction, relative to a move's variation times its length.
const filterConstant = 10

// limitCorrection returns a move's correction, given the variance and the spread of its stencil's values.
//
// A policy avoids rows whose correction is too low, but collects those that are too high. So a downward correction
// includes its uncertainty, which is large at the foot of a jump, and an upward one has two limits.
// A row into a larger cell is interpolated however little it moves, and only the variance that the move explains is
// corrected. And as in a filtered scheme (Froese and Oberman, 2013) the correction is at most of second order in the
// move, so the scheme converges also where a run follows a kink, at which no estimate of the curvature is right.
func limitCorrection(m Move, variance, spread float32) float32 {
	if m.Correction < 0 {
		return m.Correction - 2*m.Uncertainty
	}
	return min(m.Correction, filterConstant*m.Variation*m.Length) * min(1, m.Variation*spread/variance)
}
