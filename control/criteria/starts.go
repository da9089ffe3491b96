package criteria

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Weights of the start distribution. Most runs begin in the usual box, but the
// listed starts are shown first, and a user may drag a start anywhere.
const (
	usualStartWeight   = 0.9
	listedStartWeight  = 0.05
	uniformStartWeight = 0.05
	focusWeight        = 1 // on top of those, if there is a focus
)

// The number of vertices for a box around the attractor, as a fraction of those for the usual box. The runs
// of a diffusion collect most of their payoff in the innermost.
const innerBoxFraction, diffusionBoxFraction = 0.07, 0.5

// maxVariationRatio is how far the value's variation in the whole box may exceed that in the usual one before
// the whole box loses weight.
const maxVariationRatio = 32

// startBox is a box in which starts are uniformly distributed.
type startBox struct {
	sim.Box
	weight float64
	// errorFactor converts an error in the box to one of the same relative size in the usual box.
	errorFactor float64
}

// listStartBoxes returns the whole box, the usual one and those around the attractor, each within the one before.
// An error counts relative to the value's variation in its box, or the outskirts of a wide box would take every vertex.
func (in *Input) listStartBoxes() []startBox {
	nested := in.ListStartBoxes()
	boxes := []startBox{{in.Model.Box(), uniformStartWeight, 1}, {nested[0], usualStartWeight, 1}}
	scale := in.ComputeScale()
	if !(scale > 0) {
		return boxes
	}
	if variation := in.ComputeVariation(boxes[0].Box); variation > maxVariationRatio*scale {
		boxes[0].errorFactor = maxVariationRatio * scale / variation
	}
	for level, box := range nested[1:] {
		fraction := innerBoxFraction
		if level == len(nested)-2 && in.Model.Noise != nil {
			fraction = diffusionBoxFraction
		}
		// An error of the order h² is least if the vertices are divided as the weights to the power d/(d + 2).
		weight := math.Pow(fraction, 1+2/float64(in.Model.Dim()))
		// The bound allows for a value that is a cubic, and guards against one that is flat.
		outerFactor := boxes[len(boxes)-1].errorFactor
		factor := min(max(scale/in.ComputeVariation(box), outerFactor), 64*outerFactor)
		boxes = append(boxes, startBox{box, weight, factor})
	}
	return boxes
}

// computeOverlap returns the fraction of a box's starts that lie in the cell from lo to hi.
func (in *Input) computeOverlap(box sim.Box, lo, hi []float64) float64 {
	overlap := 1.0
	for i, side := range box {
		switch state := &in.Model.States[i]; {
		case state.IsTime(): // half of the starts are made as the time state begins
			extent := (hi[i] - lo[i]) / state.Range.Width() / 2
			if lo[i] == state.Range.Lo {
				extent += 0.5
			}
			overlap *= extent
		case hi[i] < side.Lo || lo[i] > side.Hi:
			return 0
		case side.Width() > 0:
			overlap *= (min(hi[i], side.Hi) - max(lo[i], side.Lo)) / side.Width()
		case side.Lo == hi[i] && hi[i] < state.Range.Hi:
			return 0
		}
	}
	return overlap
}

// computeStartMass returns the distribution of starts, spread over the vertices.
func (in *Input) computeStartMass() []float32 {
	d := in.Mesh.Dim()
	boxes := in.listStartBoxes()
	mass := vec.ResizeZeroed[float32](nil, in.Mesh.VertexCount())
	lo, hi := make([]float64, d), make([]float64, d)
	for cell := range in.Mesh.CellCount() {
		in.Mesh.Bounds(cell, lo, hi)
		cellMass := 0.0
		for _, box := range boxes {
			overlap := in.computeOverlap(box.Box, lo, hi)
			if overlap == 0 {
				break
			}
			cellMass += box.weight * box.errorFactor * overlap
		}
		for _, v := range in.Mesh.Corners(cell) {
			mass[v] += float32(cellMass / float64(int(1)<<d))
		}
	}
	in.completeStartMass(mass, boxes)
	return mass
}

// SampleStartMass returns the start distribution on the vertices of a space without cells.
func (in *Input) SampleStartMass() []float32 {
	n := in.Space.VertexCount()
	boxes := in.listStartBoxes()
	mass := make([]float32, n)
	for _, box := range boxes {
		sampleCount := n/4 + 1
		if box.weight == usualStartWeight {
			sampleCount = n
		}
		in.addMass(mass, sim.SampleKronecker(box.Box, sampleCount).Points(), box.weight*box.errorFactor)
	}
	in.completeStartMass(mass, boxes)
	return mass
}

// completeStartMass reduces the mass of infeasible starts, and adds that of the listed starts and the focus.
func (in *Input) completeStartMass(mass []float32, boxes []startBox) {
	in.discountInfeasibleStarts(mass)
	in.weighDeepWell(mass)
	addStates := func(states [][]float64, total float64) {
		for _, x := range states {
			factor := 1.0
			for _, box := range boxes[2:] {
				if slices.EqualFunc(box.Box, x, sim.Interval.Contains) {
					factor = box.errorFactor
				}
			}
			in.addMass(mass, [][]float64{x}, factor*total/float64(len(states)))
		}
	}
	addStates(in.Model.Starts, listedStartWeight)
	addStates(in.Focus, focusWeight*max(in.FocusFactor, 1))
}

// weighDeepWell multiplies the mass by the number of visits that an undiscounted diffusion pays each vertex before it leaves
// a deep well, which is too many to propagate. That is about inversely proportional to the value's distance from the well's.
func (in *Input) weighDeepWell(mass []float32) {
	level, spread, depth := in.MeasureWell()
	if depth == 0 {
		return
	}
	for vertex, value := range in.Values {
		mass[vertex] *= float32(depth / (math.Abs(float64(value)-level) + spread))
	}
}
