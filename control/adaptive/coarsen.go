package adaptive

import (
	"cmp"
	"slices"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// maxMergedFraction is the fraction of the cells that one iteration may merge away.
const maxMergedFraction = 0.15

// getMinImprovement is the fraction of the total score that an iteration must be expected to remove.
// With more axes, the same vertices achieve less.
func getMinImprovement(dim int) float64 { return 1 / float64(max(4, dim*dim)) }

// markForCoarsening returns the sibling leaves to merge, in cell order: those of lowest cost, for as long as
// a split elsewhere has a higher benefit. It returns none if the total improvement is small.
func markForCoarsening(model *sim.Model, mesh *meshes.Tree, scores []float32) []meshes.Split {
	type candidate struct {
		meshes.Split
		cost float32
	}
	d := mesh.Dim()
	var candidates []candidate
	for _, sibling := range mesh.FindSiblingLeaves() {
		if isResolvingGoal(model, mesh, sibling) {
			continue
		}
		candidates = append(candidates, candidate{sibling, computeMergeCost(scores, sibling, d)})
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.cost, b.cost), int(a.Cell-b.Cell)) })
	maxCount := min(len(candidates), int(maxMergedFraction*float64(mesh.CellCount())))
	splits := mesh.RankSplits(scores, mesh.VertexCount()+maxCount)
	var siblings []meshes.Split
	var improvement, total float64
	for k, c := range candidates[:min(maxCount, len(splits))] {
		benefit := scores[int(splits[k].Cell)*d+int(splits[k].Axis)] - c.cost
		if !(benefit > 0) {
			break
		}
		siblings = append(siblings, c.Split)
		improvement += float64(benefit)
	}
	for _, score := range scores {
		total += float64(score)
	}
	if improvement < getMinImprovement(d)*total {
		return nil
	}
	slices.SortFunc(siblings, func(a, b meshes.Split) int { return int(a.Cell - b.Cell) })
	return siblings
}

// computeMergeCost returns the error that merging two sibling leaves adds. That along the axis grows fourfold.
// The other axes' scores count once, since a score that is sampled can be 0 by chance.
func computeMergeCost(scores []float32, sibling meshes.Split, d int) float32 {
	both := scores[int(sibling.Cell)*d:][:2*d]
	axis := int(sibling.Axis)
	cost := 3 * (both[axis] + both[d+axis])
	for _, score := range both {
		cost += score
	}
	return cost
}

// isResolvingGoal reports whether two sibling leaves lie at a goal that is narrower than their union.
// No score shows that rows would then miss it; see newInitialMesh.
func isResolvingGoal(model *sim.Model, mesh *meshes.Tree, sibling meshes.Split) bool {
	cell, axis := int(sibling.Cell), int(sibling.Axis)
	for r, region := range model.Regions {
		bounds := model.RegionBounds(r)
		if region.Outcome != sim.Goal || bounds == nil || 2*mesh.CellSize(cell, axis) <= bounds[axis].Width() {
			continue
		}
		var lo, hi [sim.MaxStates]float64
		mesh.Bounds(cell, lo[:], hi[:])
		hi[axis] += mesh.CellSize(cell, axis)
		near := true
		for i, side := range bounds {
			margin := (hi[i] - lo[i]) / 4
			near = near && side.Lo <= hi[i]+margin && side.Hi >= lo[i]-margin
		}
		if near {
			return true
		}
	}
	return false
}

// mergeScores returns the scores for the mesh in which the siblings are merged. Merged cells score 0.
func mergeScores(scores []float32, siblings []meshes.Split, d int) []float32 {
	merged := make([]float32, 0, len(scores))
	from := 0
	for _, sibling := range siblings {
		merged = append(append(merged, scores[from:int(sibling.Cell)*d]...), make([]float32, d)...)
		from = int(sibling.Cell+2) * d
	}
	return append(merged, scores[from:]...)
}
