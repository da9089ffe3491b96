package hybrid

import (
	"context"
	"slices"

	"bellmesh/sim"
)

// The value jumps across a thin wall, and across the condition of a forced event that does not fire inside it.
// A stencil leaves out the vertices on the other side, or values would pass through.

// discontinuities says which vertices lie beside such a jump. Its arrays are nil if none does.
type discontinuities struct {
	disabled []uint64 // see [sim.Integrator.FindDisabledEvents]
	// isBesideWall marks the corners of the cells that one of the regions in walls may cut in two.
	isBesideWall []bool
	walls        []int
}

// findDiscontinuities sets v.discontinuities.
func (v *ValueFunction) findDiscontinuities(ctx context.Context, workerCount int) error {
	v.findWalls()
	if !v.Model.HasTrigger(sim.Forced) || v.Layers.Dim() == 0 {
		return nil
	}
	disabled := make([]uint64, v.Layers.VertexCount())
	v.batchSize = maxBatchSize
	err := v.visitVertices(ctx, workerCount, func(w *worker, from, to int) error {
		for k := range to - from {
			disabled[from+k] = w.integrator.FindDisabledEvents(w.continuing.x.Point(k, w.point), true)
		}
		return nil
	})
	if slices.Max(disabled) > 0 {
		v.disabled = disabled
	}
	return err
}

// findWalls sets v.walls and v.isBesideWall. In discrete time a state jumps over a wall.
func (v *ValueFunction) findWalls() {
	m, l := v.Model, v.Layers
	lo, hi := make([]float64, m.Dim()), make([]float64, m.Dim())
	cellLo, cellHi := make([]float64, l.Dim()), make([]float64, l.Dim())
	for r, region := range m.Regions {
		isThin := m.NewThinnessTest(r)
		if isThin == nil || m.Map != nil {
			continue
		}
		v.visitCells(func(layer, cell, first int, corners []int32) {
			l.WriteDiscreteCoordinates(layer, lo)
			l.WriteDiscreteCoordinates(layer, hi)
			l.Trees[layer].Bounds(cell, cellLo, cellHi)
			for i, axis := range l.ContinuousAxes {
				lo[axis], hi[axis] = cellLo[i], cellHi[i]
			}
			if level := region.Shape.LevelSetRange(lo, hi); level.Hi < 0 || level.Lo >= 0 || !isThin(lo, hi) {
				return
			}
			if v.isBesideWall == nil {
				v.isBesideWall = make([]bool, l.VertexCount())
			}
			if !slices.Contains(v.walls, r) {
				v.walls = append(v.walls, r)
			}
			for _, corner := range corners {
				v.isBesideWall[first+int(corner)] = true
			}
		})
	}
}

// mayStraddle reports whether some vertices, which count from first, may lie on both sides of a jump.
func (d *discontinuities) mayStraddle(first int, vertices []int32) bool {
	return d.disabled != nil && slices.ContainsFunc(vertices, func(v int32) bool { return d.disabled[first+int(v)] != d.disabled[first+int(vertices[0])] }) ||
		d.walls != nil && !slices.ContainsFunc(vertices, func(v int32) bool { return !d.isBesideWall[first+int(v)] })
}

// findDiscontinuousCells marks the cells of a layer that a jump may cut, or returns nil.
func (v *ValueFunction) findDiscontinuousCells(layer int) []bool {
	if v.disabled == nil && v.walls == nil {
		return nil
	}
	tree := v.Layers.Trees[layer]
	first, _ := v.Layers.VertexRange(layer)
	isDiscontinuous := make([]bool, tree.CellCount())
	for cell := range isDiscontinuous {
		isDiscontinuous[cell] = v.mayStraddle(first, tree.Corners(cell))
	}
	return isDiscontinuous
}

// keepSameSide removes from the stencils of the points x the vertices across a jump.
func (w *worker) keepSameSide(x sim.Batch) {
	s := &w.stencils
	for j := 0; j < x.Len() && (w.disabled != nil || w.walls != nil); j++ {
		if vertices, _ := s.getEntries(j); !w.mayStraddle(0, vertices) {
			continue
		}
		point := x.Point(j, w.point)
		if w.disabled != nil {
			disabled := w.integrator.FindDisabledEvents(point, false)
			s.keepVertices(j, func(vertex int32) bool { return w.disabled[vertex] == disabled })
		}
		if w.walls != nil {
			position := sim.NewBatch(len(x), 1)
			s.keepVertices(j, func(vertex int32) bool {
				w.Layers.Positions(int(vertex), position)
				return !slices.ContainsFunc(w.walls, func(r int) bool { return w.integrator.SegmentCrossesRegion(r, point, position.Point(0, nil)) })
			})
		}
	}
}
