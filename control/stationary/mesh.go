package stationary

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// particles are weighted points of one layer, by their continuous coordinates.
type particles struct {
	x       sim.Batch
	weights []float64
}

func (p *particles) add(point []float64, weight float64) {
	if p.x == nil {
		p.x = make(sim.Batch, len(point))
	}
	for i, coordinate := range point {
		p.x[i] = append(p.x[i], coordinate)
	}
	p.weights = append(p.weights, weight)
}

// rootCounts is the number of root cells along each axis, indexed by the number of continuous states.
var rootCounts = [sim.MaxStates + 1]int{1: 16, 2: 8, 3: 4, 4: 2, 5: 2, 6: 2}

// newRootMesh returns the coarsest mesh.
func (l *closedLoop) newRootMesh() (*control.Layers, error) {
	var root *meshes.Tree
	var err error
	if dim := len(l.continuousAxes); dim > 0 {
		root, err = meshes.NewGrid(control.BuildLayerAxes(l.model, slices.Repeat([]int{rootCounts[dim]}, dim)))
	}
	return control.NewLayers(l.model, slices.Repeat([]*meshes.Tree{root}, control.CountLayers(l.model))), err
}

// spread is the position and the size of a distribution along each continuous axis.
type spread struct{ means, deviations []float64 }

// measureSpread returns the spread of the particles of all layers. A deviation is at least minFraction of its range.
func (l *closedLoop) measureSpread(layers []particles, minFraction float64) (s spread) {
	for i, axis := range l.continuousAxes {
		var total moments
		for _, p := range layers {
			if p.weights != nil {
				mean, variance := stat.PopMeanVariance(p.x[i], p.weights)
				total.add(moments{floats.Sum(p.weights), mean, max(variance, 0)})
			}
		}
		s.means = append(s.means, total.mean)
		s.deviations = append(s.deviations, max(math.Sqrt(total.variance), minFraction*l.model.States[axis].Range.Width()))
	}
	return s
}

// buildMesh returns a mesh that has about vertexCount more vertices than the coarsest. It bisects the cells with the
// largest product of weight and size in units of lengths, which minimizes an error of first order, down to minSize.
func (l *closedLoop) buildMesh(ctx context.Context, layers []particles, lengths []float64, minSize float64, vertexCount int) (*control.Layers, error) {
	mesh, err := l.newRootMesh()
	if err != nil || mesh.Dim() == 0 {
		return mesh, err
	}
	trees, target := mesh.Trees, mesh.VertexCount()+vertexCount
	candidates := make([][]candidate, len(trees))
	for layer, tree := range trees {
		candidates[layer] = scoreCells(tree, layers[layer], lengths, minSize)
	}
	for mesh.VertexCount() < target {
		var scores []float64
		for _, c := range slices.Concat(candidates...) {
			scores = append(scores, c.score)
		}
		if scores == nil {
			break
		}
		slices.Sort(scores)
		maxSplitCount := 1 + (target-mesh.VertexCount())/mesh.Dim()
		threshold := max(scores[len(scores)-1]/3, scores[max(len(scores)-maxSplitCount, 0)])
		trees = slices.Clone(trees)
		for layer := range trees {
			var splits []meshes.Split
			for _, c := range candidates[layer] {
				if c.score >= threshold {
					splits = append(splits, c.split)
				}
			}
			if splits == nil {
				continue
			}
			if trees[layer], _, err = trees[layer].Refine(ctx, splits, meshes.MaxVertices); err != nil {
				return nil, err
			}
			candidates[layer] = scoreCells(trees[layer], layers[layer], lengths, minSize)
		}
		mesh = control.NewLayers(l.model, trees)
	}
	return mesh, nil
}

// candidate is a split with its priority.
type candidate struct {
	split meshes.Split
	score float64
}

// scoreCells returns a split along the longest axis of each cell that holds particles.
func scoreCells(tree *meshes.Tree, p particles, lengths []float64, minSize float64) (candidates []candidate) {
	const maxLevel = meshes.MaxLevel - 6 // leaves room for uniform refinement
	if p.weights == nil {
		return nil
	}
	cells, weights := make([]int32, len(p.weights)), make([]float64, tree.CellCount())
	tree.Locate(p.x, cells)
	for k, cell := range cells {
		weights[cell] += p.weights[k]
	}
	for cell, weight := range weights {
		best := candidate{}
		for axis, length := range lengths {
			if size := tree.CellSize(cell, axis) / length; size > minSize && weight*size > best.score && tree.Level(cell, axis) < maxLevel {
				best = candidate{meshes.Split{Cell: int32(cell), Axis: uint8(axis)}, weight * size}
			}
		}
		if best.score > 0 {
			candidates = append(candidates, best)
		}
	}
	return candidates
}

// bisectAll returns the mesh with every cell bisected along every axis.
func bisectAll(ctx context.Context, mesh *control.Layers) (_ *control.Layers, err error) {
	trees := slices.Clone(mesh.Trees)
	for layer := 0; layer < len(trees) && mesh.Dim() > 0 && err == nil; layer++ {
		var splits []meshes.Split
		for index := range trees[layer].CellCount() * mesh.Dim() {
			splits = append(splits, meshes.Split{Cell: int32(index / mesh.Dim()), Axis: uint8(index % mesh.Dim())})
		}
		trees[layer], _, err = trees[layer].Refine(ctx, splits, meshes.MaxVertices)
	}
	return control.NewLayers(mesh.Model, trees), err
}

// groupParticles sorts weighted states into the layers of a mesh.
func groupParticles(mesh *control.Layers, x sim.Batch, weights []float64) []particles {
	layers, point := make([]particles, len(mesh.Trees)), make([]float64, mesh.Dim())
	mesh.VisitRuns(x, func(layer, from, to int, points sim.Batch) {
		for k := from; k < to; k++ {
			layers[layer].add(points.Point(k-from, point), weights[k])
		}
	})
	return layers
}
