package meshes

import (
	"context"
	"math"

	"bellmesh/internal/par"
	"bellmesh/internal/vec"
)

// ReconstructionBytes bounds the memory of [Tree.Reconstruct] per vertex and axis.
const ReconstructionBytes = 28

// chunkCellCount is the number of cells or vertices between two checks for cancellation.
const chunkCellCount = 4096

// Reconstruct estimates the gradients of a function from its values at the vertices, which are NaN where it is undefined.
// No difference is taken in a cell for which isDiscontinuous, unless nil, is true.
// It keeps values, which must not change, and fails only if ctx is cancelled.
func (t *Tree) Reconstruct(ctx context.Context, values []float32, isDiscontinuous []bool, workers int) (*Reconstruction, error) {
	d := t.Dim()
	differences := make([][][2]difference, d)
	if err := par.For(ctx, workers, d, func(_, axis int) { differences[axis] = t.computeEdgeDifferences(ctx, values, isDiscontinuous, axis) }); err != nil {
		return nil, err
	}
	r := &Reconstruction{tree: t, values: values, isDiscontinuous: isDiscontinuous, slopes: make([]slope, len(values)*d)}
	for i, a := range t.axes {
		r.stepFractions[i] = 1 / float32(a.RootCount<<t.maxLevel[i])
	}
	return r, par.ForChunks(ctx, workers, len(values), chunkCellCount, func(_, from, to int) error {
		for axis, sides := range differences {
			t.fillHangingDifferences(values, axis, from, sides[from:to])
			for v := from; v < to; v++ {
				r.slopes[v*d+axis] = combineDifferences(sides[v][0], sides[v][1])
			}
		}
		return nil
	})
}

// difference is the change of a function over some lattice steps to one side of a vertex, upper end less lower end.
// It has no steps if there is no edge on that side.
type difference struct {
	change float32
	steps  uint32
}

// computeEdgeDifferences returns, for each vertex, the differences over its shortest edges below and above it along an axis.
func (t *Tree) computeEdgeDifferences(ctx context.Context, values []float32, isDiscontinuous []bool, axis int) [][2]difference {
	differences, bit := vec.ResizeZeroed[[2]difference](nil, len(values)), 1<<axis
	for cell := range t.CellCount() {
		if cell%chunkCellCount == 0 && ctx.Err() != nil {
			break
		}
		corners, steps := t.Corners(cell), t.getLatticeWidth(cell, axis)
		var undefined float32
		if isDiscontinuous != nil && isDiscontinuous[cell] {
			undefined = float32(math.NaN())
		}
		for c := 0; c < len(corners); c = (c | bit + 1) &^ bit {
			lower, upper := corners[c], corners[c|bit]
			edge := difference{values[upper] - values[lower] + undefined, steps}
			if above := &differences[lower][1]; above.steps-1 >= steps { // 0 wraps around
				*above = edge
			}
			if below := &differences[upper][0]; below.steps-1 >= steps {
				*below = edge
			}
		}
	}
	return differences
}

// fillHangingDifferences completes the differences of consecutive vertices, starting at from. A vertex on the face of a
// larger cell has no edge on that side, so the function is interpolated there, as far away as on the other side.
func (t *Tree) fillHangingDifferences(values []float32, axis, from int, differences [][2]difference) {
	const batchSize = 256
	var hanging [batchSize]int
	var interpolated [batchSize]float64
	var columns [MaxDim][batchSize]float64
	x := make([][]float64, t.Dim())
	total := int64(t.axes[axis].RootCount) << t.maxLevel[axis]
	for k := 0; k < len(differences); {
		count := 0
		for ; k < len(differences) && count < batchSize; k++ {
			belowSteps, aboveSteps := differences[k][0].steps, differences[k][1].steps
			if belowSteps > 0 && aboveSteps > 0 {
				continue
			}
			point := t.latticePoint(int32(from + k))
			target := int64(point[axis]) + int64(belowSteps) - int64(aboveSteps)
			if t.axes[axis].Periodic {
				target = (target + total) % total
			}
			if target < 0 || target > total {
				continue
			}
			for i, steps := range point {
				if i == axis {
					steps = uint32(target)
				}
				columns[i][count] = t.coordinate(i, steps)
			}
			hanging[count] = k
			count++
		}
		for i := range x {
			x[i] = columns[i][:count]
		}
		t.Interpolate(values, x, interpolated[:count])
		for j, k := range hanging[:count] {
			change := float32(interpolated[j]) - values[from+k]
			if sides := &differences[k]; sides[0].steps == 0 {
				sides[0] = difference{-change, sides[1].steps}
			} else {
				sides[1] = difference{change, sides[0].steps}
			}
		}
	}
}

// combineDifferences returns the slope at a vertex. It is one-sided at the end of the box or of the function's domain.
func combineDifferences(below, above difference) slope {
	belowSteps, aboveSteps := float32(below.steps), float32(above.steps)
	a, b := below.change/belowSteps, above.change/aboveSteps // NaN without an edge
	switch {
	case a != a && b != b:
		return slope{}
	case a != a:
		return slope{b, b}
	case b != b:
		return slope{a, a}
	}
	s := slope{central: (a*aboveSteps + b*belowSteps) / (belowSteps + aboveSteps)}
	if (a > 0) == (b > 0) {
		bound := 2 * min(vec.Abs32(a), vec.Abs32(b))
		s.limited = min(max(s.central, -bound), bound)
	}
	return s
}
