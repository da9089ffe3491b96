package render

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// Region is the intersection of a goal, an obstacle or an infeasible set with a slice.
type Region struct {
	Name    string
	Outcome sim.Outcome
	// LevelSet is at least 0 inside the region. It is nil if the region does not intersect the slice.
	LevelSet *Grid
	// Outline is the boundary of the intersection or, if that is empty, the bounding box of the region's projection.
	Outline [][]Point
	// EventNumber is that of the optional event that fires in the region, whose outcome is then [sim.Stopped], or 0.
	EventNumber int
}

func (r *Region) contains(p Point) bool {
	if r.LevelSet == nil {
		return false
	}
	if r.LevelSet.RowCount == 1 {
		p.Y = r.LevelSet.Bounds.Min.Y
	}
	return r.LevelSet.Bounds.Contains(p) && r.LevelSet.Interpolate(p) >= 0
}

// SliceRegions intersects the goals and obstacles with the full slice along axes through state.
func SliceRegions(model *sim.Model, axes [2]int, state []float64) []Region {
	x, y := ComputeAxisRange(&model.States[axes[0]]), ComputeAxisRange(&model.States[axes[1]])
	v := &View{Axes: axes, SliceState: state}
	v.bindValues(model)
	return sliceRegionsWithin(model, v, Rect{Point{x.Lo, y.Lo}, Point{x.Hi, y.Hi}})
}

// allRegions lists the infeasible set, if any, followed by the regions.
func (m *Map) allRegions() []Region {
	if m.InfeasibleSet == nil {
		return m.Regions
	}
	return append([]Region{*m.InfeasibleSet}, m.Regions...)
}

// sliceRegionsWithin samples each region on its own grid, so that a small region keeps its shape.
// Goals come first, since an obstacle takes precedence where they overlap.
func sliceRegionsWithin(model *sim.Model, v *View, bounds Rect) []Region {
	var regions []Region
	for r, region := range slices.Backward(model.Regions) {
		boundingBox := model.RegionBounds(r)
		if boundingBox == nil {
			continue
		}
		x, y := extendToBands(v.axisValues[0], boundingBox[v.Axes[0]]), extendToBands(v.axisValues[1], boundingBox[v.Axes[1]])
		projection := Rect{Point{x.Lo, y.Lo}, Point{x.Hi, y.Hi}}
		pad := Point{max(x.Width()/50, bounds.Width()*1e-9), max(y.Width()/50, bounds.Height()*1e-9)}
		gridBounds := Rect{
			Point{max(x.Lo-pad.X, bounds.Min.X), max(y.Lo-pad.Y, bounds.Min.Y)},
			Point{min(x.Hi+pad.X, bounds.Max.X), min(y.Hi+pad.Y, bounds.Max.Y)},
		}
		if gridBounds.Width() <= 0 || gridBounds.Height() <= 0 {
			continue
		}
		section := Region{Name: region.Name, Outcome: region.Outcome}
		if region.Outcome == sim.Infeasible {
			section.Name = DescribeInfeasibleSet(model)
		}
		countNodes := func(fraction float64) int { return 49 + 2*int(64*fraction) }
		levelSet := newGrid(gridBounds, countNodes(gridBounds.Width()/bounds.Width()), countNodes(gridBounds.Height()/bounds.Height()))
		if v.IsCurve(model) {
			levelSet = newGrid(gridBounds, 1001, 1)
		}
		if v.sampleLevelSet(region.Shape, boundingBox, levelSet) {
			section.LevelSet = levelSet
			section.Outline = traceIsolines(levelSet, 0, nil)
		} else {
			section.Outline = [][]Point{ClosePolygon(projection.Corners())}
		}
		regions = append(regions, section)
	}
	return regions
}

// sampleLevelSet fills g with a shape's level-set function, and reports whether any node is inside.
func (v *View) sampleLevelSet(shape sim.Shape, boundingBox sim.Box, g *Grid) (inside bool) {
	for i, side := range boundingBox {
		if !v.isAxis(i) && !side.Contains(v.SliceState[i]) {
			return false
		}
	}
	x := make([]float64, len(v.SliceState))
	for k := range g.Values {
		v.writeState(g.NodePosition(k), x)
		levelSet := shape.LevelSet(x)
		if math.IsNaN(levelSet) {
			levelSet = -1
		} else if v.hasBands() { // its boundary lies midway between an inner and an outer node
			levelSet = math.Copysign(1, levelSet+math.SmallestNonzeroFloat64)
		}
		g.Values[k] = float32(min(max(levelSet, -1e30), 1e30))
	}
	g.dilateThinRegions()
	return slices.Max(g.Values) >= 0
}

// dilateThinRegions widens a region that passes between nodes to one node. Across a thin region the level-set
// function rises and falls with the same slope, so its peak follows from the nearest node and its neighbors.
func (g *Grid) dilateThinRegions() {
	old := slices.Clone(g.Values)
	for k, levelSet := range old {
		for _, step := range []int{1, g.ColumnCount} {
			if k < step || k+step >= len(old) || step == 1 && (k%g.ColumnCount == 0 || k%g.ColumnCount == g.ColumnCount-1) {
				continue
			}
			higher, lower := max(old[k-step], old[k+step]), min(old[k-step], old[k+step])
			if slope := levelSet - lower; levelSet < 0 && levelSet >= higher && slope > 0 && levelSet+(higher-lower)/2 >= -slope/100 {
				g.Values[k] = slope / 8
			}
		}
	}
}
