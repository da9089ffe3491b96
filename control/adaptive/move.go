package adaptive

import (
	"cmp"
	"context"
	"slices"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// retainedFraction is the part of the target size that a continued mesh is coarsened to. The rest goes to the best splits.
const retainedFraction = 0.8

// scoredMesh is a mesh with the benefit of bisecting each cell along each axis.
type scoredMesh struct {
	*meshes.Tree
	scores []float32
}

// refine returns a mesh of up to target vertices, unless m has more. It resolves the model's goals and narrow
// features, and then bisects the cells of highest score.
func (m scoredMesh) refine(ctx context.Context, model *sim.Model, target int) (*meshes.Tree, error) {
	resolved, _, err := resolveGoals(ctx, model, 0, m.Tree, nil, target)
	if err != nil {
		return nil, err
	}
	for finer := resolved; ; {
		m = m.transferScores(finer)
		if finer, _, err = m.Refine(ctx, m.RankSplits(m.scores, target), max(target, m.VertexCount())); err != nil {
			return nil, err
		}
		// A pass bisects a cell at most once along each axis, which may be too little.
		if finer.CellCount() == m.CellCount() || finer.VertexCount() >= target-target/50 {
			return finer, nil
		}
	}
}

// coarsen merges sibling leaves until about target vertices remain. A pass takes at most the cheaper half of them,
// because merging those exposes further siblings, which may be cheaper than the rest.
func (m scoredMesh) coarsen(ctx context.Context, target int) (scoredMesh, error) {
	d := m.Dim()
	for m.VertexCount() > target+target/50 {
		siblings := m.FindSiblingLeaves()
		if len(siblings) == 0 {
			break
		}
		costs := make([]float32, m.CellCount())
		for _, sibling := range siblings {
			costs[sibling.Cell] = computeMergeCost(m.scores, sibling, d)
		}
		slices.SortFunc(siblings, func(a, b meshes.Split) int {
			return cmp.Or(cmp.Compare(costs[a.Cell], costs[b.Cell]), int(a.Cell-b.Cell))
		})
		excessCells := (m.VertexCount() - target) * m.CellCount() / m.VertexCount()
		siblings = siblings[:max(min(len(siblings)/2, excessCells), 1)]
		slices.SortFunc(siblings, func(a, b meshes.Split) int { return int(a.Cell - b.Cell) })
		coarser, _, err := m.Coarsen(ctx, siblings)
		if err != nil {
			return m, err
		}
		scores := mergeScores(m.scores, siblings, d)
		for k, sibling := range siblings {
			merged, both := scores[(int(sibling.Cell)-k)*d:][:d], m.scores[int(sibling.Cell)*d:]
			for i := range merged {
				merged[i] = both[i] + both[d+i]
			}
			merged[sibling.Axis] *= 4
		}
		m = scoredMesh{coarser, scores}
	}
	return m, nil
}

// transferScores returns a refinement of the mesh with scores, which are proportional to a cell's volume and to the square of its size along the axis.
func (m scoredMesh) transferScores(finer *meshes.Tree) scoredMesh {
	if finer == m.Tree {
		return m
	}
	d := m.Dim()
	centers, parents := newSizeLimits(finer, 1), make([]int32, finer.CellCount())
	m.Locate(centers.points, parents)
	scores := make([]float32, d*len(parents))
	for cell, parent := range parents {
		volumeRatio := 1.0
		for i := range d {
			ratio := centers.sizes[i][cell] / m.CellSize(int(parent), i)
			volumeRatio *= ratio
			scores[cell*d+i] = m.scores[int(parent)*d+i] * float32(ratio*ratio)
		}
		for i := range d {
			scores[cell*d+i] *= float32(volumeRatio)
		}
	}
	return scoredMesh{finer, scores}
}
