package criteria

import (
	"context"
	"math"

	"bellmesh/internal/par"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// curvature holds the sizes of the entries of the value's Hessian at each vertex: the lower triangle,
// row by row, with lengths in fractions of the box. Sizes, since estimates of opposite sign must not cancel.
type curvature struct {
	mesh      *meshes.Tree
	pairCount int // entries per vertex
	entries   []float32
	// holdErrors is, per vertex, Σ Hᵢᵢhᵢ²/16: about the most that a smooth value loses when a control is held
	// across a cell. It is the least error of a row, and matters for those that end on a vertex.
	holdErrors []float32
}

func (c *curvature) at(vertex int32) []float32 {
	return c.entries[int(vertex)*c.pairCount:][:c.pairCount]
}

// getDiagonalIndex is the index of entry (i, i) in a lower triangle.
func getDiagonalIndex(i int) int { return i * (i + 3) / 2 }

// estimateCurvature takes second differences of the interpolant. They span two cells: a whole number lands
// on vertices, and one alone would see mostly the values' own errors. Beside a face of the box
// they move inwards, and one that meets an infinite value counts as 0.
func (in *Input) estimateCurvature(ctx context.Context) (*curvature, error) {
	const size = 128
	d := in.Mesh.Dim()
	spans := in.computeSpans()
	c := &curvature{mesh: in.Mesh, pairCount: d * (d + 1) / 2}
	c.entries, c.holdErrors = make([]float32, in.Mesh.VertexCount()*c.pairCount), make([]float32, in.Mesh.VertexCount())
	samplesPerVertex := 1 + 2*c.pairCount // the centre, and a step each way along each axis and each diagonal of two
	points := make([]sim.Batch, par.ResolveWorkerCount(in.Workers))
	samples := make([][]float64, par.ResolveWorkerCount(in.Workers))
	return c, par.ForChunks(ctx, in.Workers, in.Mesh.VertexCount(), size, func(worker, from, to int) error {
		if points[worker] == nil {
			points[worker] = sim.NewBatch(d, size*samplesPerVertex)
			samples[worker] = make([]float64, size*samplesPerVertex)
		}
		x := points[worker]
		values := samples[worker][:(to-from)*samplesPerVertex]
		x.Resize(len(values))
		for v := from; v < to; v++ {
			in.writeStencilPoints(v, spans[v*d:][:d], x, (v-from)*samplesPerVertex)
		}
		in.Interpolate(x, values)
		for k, value := range values {
			if math.IsInf(value, -1) {
				values[k] = math.NaN()
			}
		}
		for v := from; v < to; v++ {
			computeHessianMagnitudes(values[(v-from)*samplesPerVertex:][:samplesPerVertex], spans[v*d:][:d], c.at(int32(v)))
			for i, span := range spans[v*d:][:d] {
				c.holdErrors[v] += c.at(int32(v))[getDiagonalIndex(i)] * span * span / 64
			}
		}
		return nil
	})
}

// computeSpans returns, per vertex and axis, twice the width of its widest cell as a fraction of the box, at most a quarter.
func (in *Input) computeSpans() []float32 {
	d := in.Mesh.Dim()
	spans := make([]float32, in.Mesh.VertexCount()*d)
	var cellSpans [sim.MaxStates]float32
	for cell := range in.Mesh.CellCount() {
		for i := range d {
			cellSpans[i] = min(2*float32(in.computeWidthFraction(cell, i)), 0.25)
		}
		for _, v := range in.Mesh.Corners(cell) {
			for i, span := range spans[int(v)*d:][:d] {
				if cellSpans[i] > span {
					spans[int(v)*d+i] = cellSpans[i]
				}
			}
		}
	}
	return spans
}

// computeWidthFraction is a cell's extent along an axis as a fraction of the box's.
func (in *Input) computeWidthFraction(cell, axis int) float64 {
	return 1 / float64(in.Mesh.Axes()[axis].RootCount<<in.Mesh.Level(cell, axis))
}

// writeStencilPoints writes to x, from a index on, the points that a vertex's differences need.
func (in *Input) writeStencilPoints(vertex int, spans []float32, x sim.Batch, index int) {
	var position [sim.MaxStates]float64
	in.Mesh.Position(vertex, position[:])
	for axis, column := range x {
		state := &in.Model.States[axis]
		centre := position[axis]
		step := float64(spans[axis]) * state.Range.Width()
		if !state.IsPeriodic() {
			centre = min(max(centre, state.Range.Lo+step), state.Range.Hi-step)
		}
		below, above := state.Project(centre-step), state.Project(centre+step)
		out := column[index:]
		out[0], out = centre, out[1:]
		for i := range x {
			for k := range i + 1 {
				out[0], out[1] = centre, centre
				if axis == i || axis == k {
					out[0], out[1] = below, above
				}
				out = out[2:]
			}
		}
	}
}

// computeHessianMagnitudes turns the values at the points of writeStencilPoints into a vertex's entries.
func computeHessianMagnitudes(values []float64, spans, out []float32) {
	second := func(i, k int) float64 {
		pair := i*(i+1)/2 + k
		return values[1+2*pair] + values[2+2*pair] - 2*values[0]
	}
	for i := range spans {
		for k := range i + 1 {
			secondDifference := second(i, k)
			if k < i {
				secondDifference = (secondDifference - second(i, i) - second(k, k)) / 2
			}
			if !math.IsNaN(secondDifference) {
				out[i*(i+1)/2+k] = float32(min(math.Abs(secondDifference)/float64(spans[i]*spans[k]), 1e30))
			}
		}
	}
}

// safetyFactor multiplies equation (16), which is exact to leading order: without it the bound would fall
// short wherever the curvature is underrated at all.
const safetyFactor = 2

// estimateInterpolationError estimates by equation (16) how far Σⱼ wⱼ V(yⱼ) is from Σⱼ wⱼ V(y), where the yⱼ interpolate y:
//
//	½ Σⱼ wⱼ (yⱼ − y)′ D²V(y) (yⱼ − y).
func (c *curvature) estimateInterpolationError(vertices []int32, weights []float32) float32 {
	var store [meshes.MaxPairs]float64
	scatter := store[:c.pairCount]
	c.mesh.ComputeScatterMatrix(vertices, weights, scatter)
	for i := range c.mesh.Dim() {
		scatter[getDiagonalIndex(i)] /= 2 // the entries off the diagonal stand for two
	}
	var sum, total float64
	for j, w := range weights {
		if w > 0 {
			trace := 0.0
			for pair, h := range c.at(vertices[j]) {
				trace += float64(h) * math.Abs(scatter[pair])
			}
			sum += float64(w) * trace
			total += float64(w)
		}
	}
	if total == 0 {
		return 0
	}
	return float32(safetyFactor * sum / total)
}

// estimateRowError is the sum of the errors at the points that a row interpolates, each with d + 1 of its entries.
func (c *curvature) estimateRowError(vertices []int32, weights []float32) (sum float32) {
	group := c.mesh.Dim() + 1
	for j := 0; j < len(vertices); j += group {
		sum += c.estimateInterpolationError(vertices[j:j+group], weights[j:j+group])
	}
	return sum
}
