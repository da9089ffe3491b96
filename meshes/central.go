package meshes

// ComputeCentralCorrection is the correction of [Reconstruction.MeasureMove] for the central gradients alone.
// It has no bias where the function is smooth, but overshoots beside a jump.
func (r *Reconstruction) ComputeCentralCorrection(vertices []int32, weights []float32, weightSum float32) float32 {
	t := r.tree
	d := len(t.axes)
	weights = weights[:len(vertices)]
	inverseSum := 1 / weightSum
	var sum float32
	for i, origin := range t.latticePoint(vertices[0]) {
		var meanOffset, mean, moment float32
		for j, v := range vertices {
			k := int(v)*d + i
			slope := weights[j] * r.slopes[k].central
			steps := float32(wrapSteps(int32(t.lattice[k]-origin), t.periods[i]))
			meanOffset += weights[j] * steps
			mean += slope
			moment += slope * steps
		}
		sum += meanOffset*inverseSum*mean - moment
	}
	return sum * inverseSum / 2
}
