package adaptive

import (
	"cmp"
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/scheme"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// sizeLimits bounds the extents of the cells that hold some points.
type sizeLimits struct{ points, sizes sim.Batch }

// newSizeLimits returns the centres of a mesh's cells, with their extents times a factor.
func newSizeLimits(mesh *meshes.Tree, factor float64) sizeLimits {
	d := mesh.Dim()
	limits := sizeLimits{sim.NewBatch(d, mesh.CellCount()), sim.NewBatch(d, mesh.CellCount())}
	lo, hi := make([]float64, d), make([]float64, d)
	for cell := range mesh.CellCount() {
		mesh.Bounds(cell, lo, hi)
		for i := range d {
			limits.points[i][cell] = (lo[i] + hi[i]) / 2
			limits.sizes[i][cell] = factor * (hi[i] - lo[i])
		}
	}
	return limits
}

// mirror adds the reflection of each point in the plane where an axis has a coordinate.
func (l sizeLimits) mirror(axis int, coordinate float64) {
	n := l.points.Len()
	for i := range l.points {
		l.points[i] = slices.Repeat(l.points[i], 2)
		l.sizes[i] = slices.Repeat(l.sizes[i], 2)
	}
	for k := n; k < 2*n; k++ {
		l.points[axis][k] = 2*coordinate - l.points[axis][k]
	}
}

// retain keeps the points for which keep is true.
func (l sizeLimits) retain(keep func(k int) bool) {
	count := 0
	for k := range l.points.Len() {
		if !keep(k) {
			continue
		}
		for i := range l.points {
			l.points[i][count], l.sizes[i][count] = l.points[i][k], l.sizes[i][k]
		}
		count++
	}
	l.points.Resize(count)
	l.sizes.Resize(count)
}

// buildMesh returns the coarsest mesh of a model's box, with the given root cells, that meets the limits. It consumes them.
func (l sizeLimits) buildMesh(ctx context.Context, model *sim.Model, roots []int) (*meshes.Tree, error) {
	const roundingFactor = 1.001
	l.retain(func(k int) bool {
		for i, state := range model.States {
			if !state.Range.Contains(l.points[i][k]) {
				return false
			}
		}
		return true
	})
	mesh, err := meshes.NewGrid(control.BuildAxes(model, roots))
	cells := make([]int32, l.points.Len())
	for level := 0; err == nil && l.points.Len() > 0 && level < meshes.MaxLevel*len(roots); level++ {
		mesh.Locate(l.points, cells[:l.points.Len()])
		// A cell is split along an axis only if that is too long for all of its points, or else along the first
		// that is too long for any. Splitting along all of those would refine half of it needlessly.
		allAxes := slices.Repeat([]uint8{0xff}, mesh.CellCount())
		anyAxes := make([]uint8, mesh.CellCount())
		l.retain(func(k int) bool {
			var axes uint8
			for i := range roots {
				if mesh.CellSize(int(cells[k]), i) > roundingFactor*l.sizes[i][k] {
					axes |= 1 << i
				}
			}
			allAxes[cells[k]] &= axes
			anyAxes[cells[k]] |= axes
			return axes != 0
		})
		var splits []meshes.Split
		for cell, axes := range anyAxes {
			if shared := axes & allAxes[cell]; shared != 0 {
				axes = shared
			} else {
				axes &= -axes
			}
			for i := range roots {
				if axes>>i&1 == 1 {
					splits = append(splits, meshes.Split{Cell: int32(cell), Axis: uint8(i)})
				}
			}
		}
		mesh, _, err = mesh.Refine(ctx, splits, meshes.MaxVertices)
	}
	return mesh, err
}

func getRootCounts(mesh *meshes.Tree) (roots []int) {
	for _, axis := range mesh.Axes() {
		roots = append(roots, axis.RootCount)
	}
	return roots
}

// solveOnMesh solves a model on one mesh, starting from a value function of the same model, or from nil.
func solveOnMesh(ctx context.Context, model *sim.Model, mesh *meshes.Tree, guess *scheme.ValueFunction, o control.Options) (*control.Solution, error) {
	o.From = &control.Solution{Model: model, Method: o.Method, Mesh: mesh}
	o.Vertices = max(mesh.VertexCount(), 1<<model.Dim())
	if model.Reachability != nil {
		return solveReachability(ctx, model, o)
	}
	s, err := newSolver(ctx, methods[cmp.Or(o.Method, Adaptive)], model, guess, o)
	if err != nil {
		return nil, err
	}
	if guess != nil {
		s.iterate = *newInterpolatedIterate(guess, mesh)
	}
	if guess != nil && s.grid.IsSecondOrder() {
		reconstruction, err := mesh.Reconstruct(ctx, s.initialValues, nil, o.Workers)
		if err != nil {
			return nil, err
		}
		if mesh, err = reconstruction.OrientSimplices(ctx, o.Workers); err != nil {
			return nil, err
		}
		s.iterate = *newIterate(guess, mesh, s.initialValues)
	}
	if err := s.discretize(ctx); err != nil {
		return nil, err
	}
	if err := s.solveFully(ctx); err != nil {
		return nil, err
	}
	return s.getSolution(), nil
}
