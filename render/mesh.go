package render

import (
	"context"
	"image"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// sliceMesh returns the cells that intersect the slice, merging those too small to see.
func sliceMesh(ctx context.Context, s *control.Solution, v *View, bounds Rect, resolution Resolution) []Rect {
	lo, hi := make([]float64, len(v.SliceState)), make([]float64, len(v.SliceState))
	v.writeState(bounds.Min, lo)
	v.writeState(bounds.Max, hi)
	for i, state := range s.Model.States {
		if !v.isAxis(i) && v.Projected {
			lo[i], hi[i] = state.Range.Lo, state.Range.Hi
		} else if !v.isAxis(i) && !state.IsDiscrete() {
			// A slice along a face would intersect the cells on both sides of it.
			epsilon := 1e-9 * state.Range.Width()
			lo[i] = min(lo[i]+epsilon, state.Range.Hi-epsilon)
			hi[i] = lo[i]
		}
	}
	minSize := Point{2.5 * bounds.Width() / float64(resolution.Width), 2.5 * bounds.Height() / float64(resolution.Height)}
	var cells []Rect
	seen := map[Rect]bool{} // in a projection, many cells coincide
	walkMesh(s, lo, hi, func(lo, hi []float64, leaf bool) bool {
		x, y := sim.Interval{Lo: lo[v.Axes[0]], Hi: hi[v.Axes[0]]}, sim.Interval{Lo: lo[v.Axes[1]], Hi: hi[v.Axes[1]]}
		if leaf || x.Width() < minSize.X && y.Width() < minSize.Y {
			x, y = extendToBands(v.axisValues[0], x), extendToBands(v.axisValues[1], y)
			cell := Rect{Point{x.Lo, y.Lo}, Point{x.Hi, y.Hi}}
			if !seen[cell] {
				cells = append(cells, cell)
			}
			if v.Projected {
				seen[cell] = true
			}
			return false
		}
		return ctx.Err() == nil
	})
	return cells
}

// walkMesh is the Walk of a solution's tree, or of the tree of each layer between lo and hi, in the coordinates of all states.
// A layer without continuous states is one leaf.
func walkMesh(s *control.Solution, lo, hi []float64, visit func(lo, hi []float64, leaf bool) bool) {
	layers := s.Layers
	if s.Mesh != nil {
		s.Mesh.Walk(lo, hi, visit)
		return
	}
	var treeLo, treeHi []float64
	for _, axis := range layers.ContinuousAxes {
		treeLo, treeHi = append(treeLo, lo[axis]), append(treeHi, hi[axis])
	}
	cellLo, cellHi := make([]float64, len(lo)), make([]float64, len(hi))
	for layer, tree := range layers.Trees {
		layers.WriteDiscreteCoordinates(layer, cellLo)
		copy(cellHi, cellLo)
		switch {
		case slices.ContainsFunc(layers.DiscreteAxes, func(axis int) bool {
			state := &s.Model.States[axis]
			return cellLo[axis] < state.Project(lo[axis]) || cellLo[axis] > state.Project(hi[axis])
		}):
		case tree == nil:
			visit(cellLo, cellHi, true)
		default:
			tree.Walk(treeLo, treeHi, func(lo, hi []float64, leaf bool) bool {
				for i, axis := range layers.ContinuousAxes {
					cellLo[axis], cellHi[axis] = lo[i], hi[i]
				}
				return visit(cellLo, cellHi, leaf)
			})
		}
	}
}

// paintMesh draws the cell edges. Small cells get a lower opacity, so that the field stays visible under a dense mesh.
func (m *Map) paintMesh(img *image.RGBA, scale float64) {
	w := img.Rect.Dx()
	thickness := max(1, int(0.45*scale+0.5))
	if m.OverlaysOnly { // without a field, thinner lines are visible
		thickness = max(1, int(0.3*scale+0.5))
	}
	coverage := make([]uint8, w*img.Rect.Dy())
	coverEdge := func(r image.Rectangle, spacing int) {
		opacity := uint8(min(44+5*float64(spacing)/float64(thickness), 100*max(1, 0.55*scale/float64(thickness))))
		r = r.Intersect(img.Rect)
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for k := y*w + r.Min.X; k < y*w+r.Max.X; k++ {
				coverage[k] = max(coverage[k], opacity)
			}
		}
	}
	for _, cell := range m.Cells {
		r := m.toPixelRect(img, cell)
		coverEdge(image.Rect(r.Min.X, r.Min.Y, r.Min.X+thickness, r.Max.Y), r.Dx())
		coverEdge(image.Rect(r.Min.X, r.Min.Y, r.Max.X, r.Min.Y+thickness), r.Dy())
	}
	for k, opacity := range coverage {
		if opacity > 0 {
			pixel := img.Pix[4*k : 4*k+4]
			background := Color{pixel[0], pixel[1], pixel[2], 255}
			fraction := float64(opacity) / 255
			// Lines have one color across a map, since a change from dark to light would look like a contour.
			switch {
			case m.OverlaysOnly:
				setPixel(pixel, ForegroundColor.Mix(White, 0.2))
			case m.Palette == Magma:
				setPixel(pixel, background.Mix(White, 0.7*fraction))
			default:
				setPixel(pixel, background.Mix(RGB(0), min(fraction*(0.8+float64(max(130-background.luma(), 0))/100), 1)))
			}
		}
	}
}
