package criteria

import (
	"context"

	"bellmesh/internal/par"
	"bellmesh/internal/vec"
)

// smoothScores returns, for each score, a mean over the cells that share a corner with its own.
//
// A split adds up to 2^(d−1) vertices, which neighbors share if they are split too. With noisy scores they seldom are,
// and in four dimensions a mesh then has three vertices for each cell. What is averaged is the score divided by
// the cell's volume and squared width, which for a smooth function does not depend on the cell.
func (in *Input) smoothScores(ctx context.Context, scores []float32) ([]float32, error) {
	mesh := in.Mesh
	d := mesh.Dim()
	sums, counts := vec.ResizeZeroed[float64](nil, mesh.VertexCount()*d), vec.ResizeZeroed[float32](nil, mesh.VertexCount())
	scale := func(volume float64, cell, axis int) float64 {
		return volume / float64(int(1)<<(2*mesh.Level(cell, axis)))
	}
	densities := make([]float64, d)
	const workers = 1 // cells share their corners' sums
	err := par.ForChunks(ctx, workers, mesh.CellCount(), cellsPerTask, func(_, from, to int) error {
		for cell := from; cell < to; cell++ {
			volume := in.computeVolumeFraction(cell)
			for axis := range densities {
				densities[axis] = float64(scores[cell*d+axis]) / scale(volume, cell, axis)
			}
			for _, v := range mesh.Corners(cell) {
				counts[v]++
				for axis, density := range densities {
					sums[int(v)*d+axis] += density
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return in.scoreCells(ctx, func(cell int, smoothed []float32) {
		volume, corners := in.computeVolumeFraction(cell), mesh.Corners(cell)
		for axis := range smoothed {
			var sum float64
			for _, v := range corners {
				sum += sums[int(v)*d+axis] / float64(counts[v])
			}
			smoothed[axis] = float32(sum * scale(volume, cell, axis) / float64(len(corners)))
		}
	})
}
