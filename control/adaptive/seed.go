package adaptive

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// rootCellCounts is the first grid's cells along each axis, by the number of axes.
var rootCellCounts = [...]int{1: 32, 2: 16, 3: 8, 4: 6, 5: 4, 6: 2}

// chooseRootCount returns the first grid's cells along each of dim axes, for a vertex budget.
func chooseRootCount(dim, budget int) int {
	roots := rootCellCounts[dim]
	for roots > 1 && math.Pow(float64(roots+1), float64(dim)) > float64(budget)/4 {
		roots--
	}
	return roots
}

// newInitialMesh returns a coarse grid, refined until each goal and narrow feature holds vertices: until then
// hardly a row would reach one that is smaller than a cell, and the value would stay flat.
func newInitialMesh(ctx context.Context, model *sim.Model, budget int) (*meshes.Tree, error) {
	mesh, err := meshes.NewGrid(control.BuildAxes(model, chooseRootCounts(model, model.Dim(), budget)))
	if err != nil {
		return nil, err
	}
	mesh, _, err = refineAroundGoals(ctx, model, mesh, nil, budget)
	return mesh, err
}

// chooseRootCounts returns the first grid's cells along each of d continuous axes. The value can have a kink at each breakpoint
// in time, and a policy would exploit its interpolation, so cells end there if the budget allows.
func chooseRootCounts(model *sim.Model, d, budget int) []int {
	roots, timeRoots := chooseRootCount(d, budget), model.FindTimeLattice()
	if timeRoots == 0 || timeRoots > budget>>d {
		return slices.Repeat([]int{roots}, d)
	}
	for 2*timeRoots <= roots {
		timeRoots *= 2
	}
	for roots > 1 && float64(timeRoots+1)*math.Pow(float64(roots+1), float64(d-1)) > float64(budget)/2 {
		roots /= 2
	}
	return append(slices.Repeat([]int{roots}, d-1), timeRoots)
}

// refineAroundGoals refines a mesh around the goals and narrow features, and transfers its values unless they are nil.
func refineAroundGoals(ctx context.Context, model *sim.Model, mesh *meshes.Tree, value []float32, budget int) (*meshes.Tree, []float32, error) {
	return refineLayerAroundGoals(ctx, model, 0, mesh, value, budget)
}

// refineLayersAroundGoals is refineAroundGoals for each layer.
func refineLayersAroundGoals(ctx context.Context, layers *control.Layers, budget int) (_ *control.Layers, err error) {
	trees := slices.Clone(layers.Trees)
	for layer := 0; layer < len(trees) && err == nil; layer++ {
		trees[layer], _, err = refineLayerAroundGoals(ctx, layers.Model, layer, trees[layer], nil, budget/len(trees))
	}
	if err != nil {
		return nil, err
	}
	return control.NewLayers(layers.Model, trees), nil
}

// refineLayerAroundGoals is refineAroundGoals for the tree of a layer, which is 0 without discrete states.
func refineLayerAroundGoals(ctx context.Context, model *sim.Model, layer int, mesh *meshes.Tree, value []float32, budget int) (*meshes.Tree, []float32, error) {
	limit := min(max(budget/3, mesh.VertexCount()), 8*mesh.VertexCount()+2000<<(mesh.Dim()/2))
	if len(model.Features()) > 0 { // values would pass through a ridge wherever it is not resolved
		limit = max(limit, budget/2)
	}
	return resolveGoals(ctx, model, layer, mesh, value, limit)
}

// resolveGoals bisects the cells that markAroundGoals lists, until there are none or the mesh has limit vertices.
func resolveGoals(ctx context.Context, model *sim.Model, layer int, mesh *meshes.Tree, value []float32, limit int) (*meshes.Tree, []float32, error) {
	for {
		finer, prolongation, err := mesh.Refine(ctx, markAroundGoals(model, layer, mesh), limit)
		if err != nil || finer.CellCount() == mesh.CellCount() {
			return mesh, value, err
		}
		mesh = finer
		if value != nil {
			value = prolongation.Apply(value)
		}
	}
}

// A narrow feature gets cellsPerFeature cells across its width, wherever it changes by minFeatureVariation of its height.
const (
	cellsPerFeature     = 2
	minFeatureVariation = 0.25
)

// markAroundGoals lists the cells near a goal or a narrow feature that are too wide for it, each with its worst axis.
// "Near" is relative to the cell's own size, which grades the mesh outwards.
func markAroundGoals(model *sim.Model, layer int, mesh *meshes.Tree) (splits []meshes.Split) {
	d := model.Dim()
	lo, hi := model.GetInputRanges()
	layers := control.NewLayers(model, nil)
	layers.WriteDiscreteCoordinates(layer, lo)
	layers.WriteDiscreteCoordinates(layer, hi)
	cellLo, cellHi := make([]float64, mesh.Dim()), make([]float64, mesh.Dim())
	sizes := make([]float64, d) // of the cell along each state; 0 along a discrete one
	for cell := range mesh.CellCount() {
		mesh.Bounds(cell, cellLo, cellHi)
		for j, i := range layers.ContinuousAxes {
			margin := (cellHi[j] - cellLo[j]) / 4
			lo[i] = max(cellLo[j]-margin, model.States[i].Range.Lo)
			hi[i] = min(cellHi[j]+margin, model.States[i].Range.Hi)
			sizes[i] = mesh.CellSize(cell, j)
		}
		axis, worst := -1, 1.0
		for r, region := range model.Regions {
			bounds := model.RegionBounds(r)
			if region.Outcome != sim.Goal || bounds == nil {
				continue
			}
			if level := region.Shape.LevelSetRange(lo[:d], hi[:d]); level.Hi < 0 || level.Lo >= 0 {
				continue
			}
			for i := range bounds {
				// A goal that is a slab across the other axes cannot be missed, however thin.
				if ratio := sizes[i] / computeExtent(model, bounds, i); ratio > worst && !model.IsSlab(bounds) {
					axis, worst = i, ratio
				}
			}
		}
		for _, feature := range model.Features() {
			if feature.MovesWithControls || !(feature.MeasureVariation(lo, hi) > minFeatureVariation) {
				continue
			}
			for i, width := range feature.Widths {
				if ratio := cellsPerFeature * sizes[i] / width; ratio > worst {
					axis, worst = i, ratio
				}
			}
			// Noise spreads a feature of the final payoff, so the value changes fastest just before the horizon.
			if i := model.TimeAxis(); i >= 0 && feature.IsTerminal && hi[i] == model.States[i].Range.Hi {
				if ratio := sizes[i] / model.ComputeDiffusionTime(&feature); ratio > worst {
					axis, worst = i, ratio
				}
			}
		}
		if axis >= 0 {
			splits = append(splits, meshes.Split{Cell: int32(cell), Axis: uint8(slices.Index(layers.ContinuousAxes, axis))})
		}
	}
	return splits
}

// computeExtent is a goal's width along an axis. Along a degenerate axis, as of a landing pad, no cell is thin enough,
// and endless bisection would leave the other axes coarse; there it is as wide as along its narrowest other axis.
func computeExtent(model *sim.Model, bounds sim.Box, axis int) float64 {
	if !model.IsDegenerate(bounds, axis) {
		return bounds[axis].Width()
	}
	fraction := 1.0
	for i, side := range bounds {
		if !model.IsDegenerate(bounds, i) {
			fraction = min(fraction, side.Width()/model.States[i].Range.Width())
		}
	}
	return fraction * model.States[axis].Range.Width()
}
