package hybrid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// The fractions of the starts on which errors count: the usual box, the listed starts, and the whole box.
// Starts in focus weigh as much as all of those.
const usualFraction, listedFraction, boxFraction = 0.8, 0.05, 0.15

// computeInfluence returns the discounted number of visits to each vertex from the starts (Munos 2004, §3.3.1).
// Visits later than a few crossings of the box are discounted in any case.
func (p *policyIteration) computeInfluence(ctx context.Context, focus [][]float64) ([]float64, error) {
	m := p.Model
	starts := make([]float64, len(p.values))
	p.addBoxWeights(starts, m.UsualBox(), usualFraction)
	p.addBoxWeights(starts, m.Box(), boxFraction)
	p.addPointWeights(starts, m.Starts, listedFraction)
	p.addPointWeights(starts, focus, 1)
	visits := p.chain.Transpose()
	if !m.HasFiniteHorizon() {
		rate := max(0.05/m.Scales.MaxCrossingTime-m.Discount, 0)
		for index, from := range visits.Next {
			visits.Weight[index] /= 1 + rate*p.elapsed[from]
		}
	}
	influence := make([]float64, len(starts))
	_, err := p.solver.Solve(ctx, visits, starts, influence, 1e-2)
	for vertex, weight := range starts {
		influence[vertex] = max(influence[vertex], weight)
	}
	return influence, err
}

// addPointWeights spreads a total weight over the stencils of some states.
func (v *ValueFunction) addPointWeights(weights []float64, states [][]float64, total float64) {
	if len(states) == 0 {
		return
	}
	v.visitStencils(sim.BatchOf(states...), func(s *stencils, j, _ int) {
		vertices, stencilWeights := s.getEntries(j)
		for _, e := range appendStencil(nil, vertices, stencilWeights, total/float64(len(states))) {
			weights[e.State] += e.Weight
		}
	})
}

// addBoxWeights spreads a total weight evenly over a box, whose sides may be points.
func (v *ValueFunction) addBoxWeights(weights []float64, box sim.Box, total float64) {
	l := v.Layers
	added, isInside := make([]float64, len(weights)), make([]bool, len(l.Trees))
	x := make([]float64, len(box))
	for layer := range l.Trees {
		l.WriteDiscreteCoordinates(layer, x)
		isInside[layer] = !slices.ContainsFunc(l.DiscreteAxes, func(axis int) bool {
			s := &v.Model.States[axis]
			return x[axis] < s.Project(box[axis].Lo) || x[axis] > s.Project(box[axis].Hi)
		})
		if l.Dim() == 0 && isInside[layer] {
			added[layer] = 1
		}
	}
	lo, hi := make([]float64, l.Dim()), make([]float64, l.Dim())
	v.visitCells(func(layer, cell, first int, corners []int32) {
		l.Trees[layer].Bounds(cell, lo, hi)
		volume := 1.0
		for i, axis := range l.ContinuousAxes {
			overlap := min(hi[i], box[axis].Hi) - max(lo[i], box[axis].Lo)
			if overlap == 0 && box[axis].Width() == 0 {
				overlap = 1
			}
			volume *= max(overlap, 0)
		}
		for _, corner := range corners {
			if isInside[layer] {
				added[first+int(corner)] += volume
			}
		}
	})
	if sum := floats.Sum(added); sum > 0 {
		floats.AddScaled(weights, total/sum, added)
	}
}

// scoreSplits returns, per layer, the benefit of halving each cell along each axis: the local interpolation error times
// the cell's influence. A change of the margin at the boundary of the feasible set, or of the disabled events, counts as an error too.
func (v *ValueFunction) scoreSplits(influence []float64) [][]float32 {
	d := v.Layers.Dim()
	cellCounts := make([]float64, len(influence))
	v.visitCells(func(_, _, first int, corners []int32) {
		for _, corner := range corners {
			cellCounts[first+int(corner)]++
		}
	})
	scores := make([][]float32, len(v.Layers.Trees))
	for layer, tree := range v.Layers.Trees {
		scores[layer] = make([]float32, tree.CellCount()*d)
	}
	var nearbyRisks []float64
	if v.margins != nil {
		nearbyRisks = v.reduceOverCells(v.risks, math.Max)
	}
	// Runs avoid the edge of the feasible set, so it has little influence of its own.
	meanInfluence := floats.Sum(influence) / float64(len(v.Layers.Trees))
	v.visitCells(func(layer, cell, first int, corners []int32) {
		tree, out := v.Layers.Trees[layer], scores[layer][cell*d:][:d]
		v.reconstructions[layer].EstimateEdgeErrors(cell, out)
		weight, evenWeight := 0.0, meanInfluence
		for _, corner := range corners {
			weight += influence[first+int(corner)] / cellCounts[first+int(corner)]
		}
		for i, axis := range tree.Axes() {
			evenWeight *= tree.CellSize(cell, i) / (axis.Hi - axis.Lo)
		}
		var buffer [meshes.MaxDim]float64
		marginChanges := buffer[:d]
		if v.isBesideBoundary(nearbyRisks, first, corners) {
			v.measureMarginChanges(first, corners, marginChanges)
		}
		totalChange, totalError := floats.Sum(marginChanges), 0.0
		for _, e := range out {
			totalError += float64(e)
		}
		for i := range out {
			localError, jump := float64(out[i]), 0.0
			if totalChange > 0 { // the boundary's staircase makes the value rough along it, but only splits across it help
				localError = totalError * marginChanges[i] / totalChange
			}
			for c, corner := range corners {
				if v.disabled != nil && v.disabled[first+int(corner)] != v.disabled[first+int(corners[c^1<<i])] { // the stencils there are of first order
					jump = tree.CellSize(cell, i) / (tree.Axes()[i].Hi - tree.Axes()[i].Lo)
				}
			}
			out[i] = float32((localError/v.variation+jump)*(weight+0.02*evenWeight) + 0.02*marginChanges[i]*(weight+evenWeight))
		}
	})
	return scores
}

// refineLayers returns a mesh of up to target vertices, with the best-scored splits of all layers. groups is as in groupLayers.
func (v *ValueFunction) refineLayers(ctx context.Context, scores [][]float32, groups []int, target, workerCount int) (*control.Layers, error) {
	sizes := make([]int, len(groups)) // of each group, at its first layer
	for layer, first := range groups {
		for k := 0; layer != first && k < min(len(scores[first]), len(scores[layer])); k++ {
			scores[first][k] += (scores[layer][k] - scores[first][k]) / float32(sizes[first]+1)
		}
		sizes[first]++
	}
	for layer, first := range groups {
		scores[layer] = scores[first]
	}
	addedCounts := apportionVertices(scores, sizes, target-v.Layers.VertexCount())
	trees := make([]*meshes.Tree, len(groups))
	err := par.TryFor(ctx, workerCount, len(trees), func(_, layer int) error {
		if groups[layer] != layer {
			return nil
		}
		tree, err := v.reconstructions[layer].OrientSimplices(ctx, 1)
		if err != nil {
			return err
		}
		size := tree.VertexCount() + addedCounts[layer]
		trees[layer], _, err = tree.Refine(ctx, v.repeatBoundarySplits(layer, tree.RankSplits(scores[layer], size), addedCounts[layer]), size)
		return err
	})
	if err != nil {
		return nil, err
	}
	for layer, first := range groups {
		trees[layer] = trees[first]
	}
	return control.NewLayers(v.Model, trees), nil
}

// repeatBoundarySplits puts before a layer's ranked splits a repetition of the few best that cross the boundary of the feasible set.
// The loss there is of first order, and one halving in each of a few rounds would not resolve a passage that all runs take.
func (v *ValueFunction) repeatBoundarySplits(layer int, splits []meshes.Split, addedCount int) []meshes.Split {
	if v.margins == nil {
		return splits
	}
	first, _ := v.Layers.VertexRange(layer)
	nearbyRisks := v.reduceOverCells(v.risks, math.Max)
	var repeated []meshes.Split
	for _, s := range splits[:min(addedCount/16, len(splits))] {
		changes, corners := make([]float64, v.Layers.Dim()), v.Layers.Trees[layer].Corners(int(s.Cell))
		if v.measureMarginChanges(first, corners, changes); v.isBesideBoundary(nearbyRisks, first, corners) && changes[s.Axis] > 2*(floats.Sum(changes)-changes[s.Axis]) {
			repeated = append(repeated, s)
		}
	}
	return append(repeated, splits...)
}

// apportionVertices divides a number of new vertices among the layers by their fractions of the best splits, ties included.
// It returns the number for each layer of a group at the group's first, given the groups' sizes there.
func apportionVertices(scores [][]float32, sizes []int, total int) []int {
	sorted := slices.Concat(scores...)
	slices.Sort(sorted)
	threshold := sorted[min(max(len(sorted)-total, len(sorted)/4), len(sorted)-1)]
	quotas := make([]float64, len(scores))
	for layer, size := range sizes {
		for _, score := range scores[layer] {
			if !(score < threshold) {
				quotas[layer] += float64(size)
			}
		}
	}
	floats.Scale(float64(total)/floats.Sum(quotas), quotas)
	counts := make([]int, len(scores))
	remainder := 0.0
	for layer, size := range sizes {
		if remainder += quotas[layer]; size > 0 {
			counts[layer] = int(remainder/float64(size) + 1e-9)
			remainder -= float64(counts[layer] * size)
		}
	}
	return counts
}
