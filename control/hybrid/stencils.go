package hybrid

import (
	"slices"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// stencils holds the vertices and weights that interpolate each point of a batch.
type stencils struct {
	width    int
	vertices []int32
	weights  []float32 // in proportion to the true ones, whose sum is 1
	// deficits has the result of computeDeficit for each point. It is empty if all vertices are feasible.
	deficits []float64
	// unmovedWeights has, beside deficits, the weights before those of infeasible vertices have moved to the others.
	unmovedWeights []float32
}

func (s *stencils) isInfeasible(j int) bool {
	return len(s.deficits) > 0 && s.deficits[j] > infeasibleDeficit
}

func (s *stencils) getEntries(j int) (vertices []int32, weights []float32) {
	return s.vertices[j*s.width:][:s.width], s.weights[j*s.width:][:s.width]
}

// interpolate returns the interpolant of an array at point j.
func (s *stencils) interpolate(j int, array []float64) float64 {
	vertices, weights := s.getEntries(j)
	var sum, total float64
	for index, vertex := range vertices {
		sum += float64(weights[index]) * array[vertex]
		total += float64(weights[index])
	}
	return sum / total
}

// keepVertices moves the weight of point j to the vertices that keep accepts, if it has any weight on those.
func (s *stencils) keepVertices(j int, keep func(vertex int32) bool) {
	vertices, weights := s.getEntries(j)
	hasWeight := false
	for index, vertex := range vertices {
		hasWeight = hasWeight || weights[index] > 0 && keep(vertex)
	}
	for index, vertex := range vertices {
		if hasWeight && !keep(vertex) {
			weights[index] = 0
		}
	}
}

// computeStencils is computePlainStencils with the second-order correction. The value's interpolant is then exact
// for quadratics, while it stays a mean of its vertices' values.
// getOrigin returns the vertex from which a flow or a map has led to point j, or −1.
func (w *worker) computeStencils(x sim.Batch, getOrigin func(j int) int) {
	w.computePlainStencils(x)
	if w.isCorrected {
		w.correctStencils(x.Len(), getOrigin)
	}
}

// computePlainStencils sets w.stencils for the points. A point takes no weight from an infeasible vertex, nor from one across
// a jump of the value.
func (w *worker) computePlainStencils(x sim.Batch) {
	s, n := &w.stencils, x.Len()
	s.width = w.Layers.Dim() + 1
	s.vertices, s.weights = slices.Grow(s.vertices[:0], n*s.width)[:n*s.width], slices.Grow(s.weights[:0], n*s.width)[:n*s.width]
	w.Layers.ComputeStencils(x, s.vertices, s.weights)
	w.keepSameSide(x)
	if s.deficits = s.deficits[:0]; w.margins != nil {
		s.unmovedWeights = append(s.unmovedWeights[:0], s.weights...)
	}
	for j := 0; j < n && w.margins != nil; j++ {
		deficit := 0.0
		if risk := 1.0; w.ranking == bySafety {
			deficit = computeDeficit(s.interpolate(j, w.margins), risk)
		} else if risk = s.interpolate(j, w.risks); risk > 0 {
			deficit = computeDeficit(s.interpolate(j, w.margins), risk)
			s.keepVertices(j, func(vertex int32) bool { return w.margins[vertex] >= 0 })
		}
		s.deficits = append(s.deficits, deficit)
	}
}

// interpolateValues is the [sim.Field] of the values as the rows see them. It overwrites w.stencils.
func (w *worker) interpolateValues(x sim.Batch, out []float64) {
	w.computeStencils(x, nil)
	for j := range out {
		out[j] = w.stencils.interpolate(j, w.values)
	}
}

// correctStencils adds to each stencil's mean what linear interpolation misses.
//
// The correction also shifts the mean state. A policy could exploit that by many short moves, as by harvesting a stock that
// the shift restores, and would so create the kink that it feeds on. So a gain is at most a fraction of what the move itself
// changes, and that fraction vanishes as the mesh is refined.
func (w *worker) correctStencils(n int, getOrigin func(j int) int) {
	maxFraction := float32(min(20/w.resolution, 0.5))
	var spread meshes.Spread
	var buffer [meshes.MaxDim + 1]int32
	var reconstruction *meshes.Reconstruction
	s := &w.stencils
	local := buffer[:s.width]
	for j, from, to := 0, 0, 0; j < n; j++ {
		vertices, weights := s.getEntries(j)
		if !spread.Measure(w.centered, vertices, weights) {
			continue
		}
		if first := int(vertices[0]); first < from || first >= to {
			layer := w.Layers.FindVertexLayer(first)
			from, to = w.Layers.VertexRange(layer)
			reconstruction = w.reconstructions[layer]
		}
		for index, vertex := range vertices {
			local[index] = vertex - int32(from)
		}
		origin := -1
		if getOrigin != nil && w.Model.Noise == nil { // noise would smooth such a kink
			origin = getOrigin(j)
		}
		if origin < from || origin >= to {
			spread.ShiftMean(weights, reconstruction.MeasureMove(local[0], local, weights, spread.WeightSum).Correction)
		} else {
			move := reconstruction.MeasureMove(int32(origin-from), local, weights, spread.WeightSum)
			spread.ShiftMean(weights, min(move.Correction, maxFraction*move.Variation))
		}
	}
}
