package render

import (
	"context"
	"image"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/sim"
)

// The names of the sets of a reachability problem.
const (
	AvoidSetName  = "set to avoid"
	TargetSetName = "target"
)

var (
	avoidSetColor  = RGB(0x4a1420)
	targetSetColor = RGB(0x00623f)
)

// HasBoundary reports whether [BoundaryOverlay] applies to m.
func HasBoundary(m *sim.Model) bool {
	return m.Reachability != nil || m.HasConstraints() || len(m.Terminal) > 0
}

// describeBoundary returns the legend text of [BoundaryOverlay].
func describeBoundary(m *sim.Model) string {
	switch r := m.Reachability; {
	case r == nil:
		return "edge of the feasible set"
	case r.Target == nil:
		return "V = 0, edge of the safe set"
	}
	return "V = 0, edge of the winning set"
}

// sampleBoundary sets the curves of [BoundaryOverlay]. It must follow the sampling of the field, which it may reuse
// in place of filling g.
func (m *Map) sampleBoundary(ctx context.Context, s *control.Solution, g *Grid) (err error) {
	m.BoundaryName = describeBoundary(s.Model)
	if s.Model.Reachability == nil {
		infeasible := m.InfeasibleSet
		if IsDifference(s.Model, m.View.Field) {
			infeasible, err = m.View.sampleInfeasibleSet(ctx, s, g)
		}
		if infeasible != nil {
			m.Boundary = traceZeroLevel(infeasible.LevelSet)
		}
		return err
	}
	if m.RewardSign != 0 {
		g = new(*m.Field)
		g.Values = slices.Clone(g.Values)
	} else if err := m.View.fillGrid(ctx, g, s.Value); err != nil {
		return err
	}
	for k := range g.Values { // puts a plateau at 0 inside the set {V ≤ 0}
		g.Values[k] *= -1
	}
	m.Boundary = traceZeroLevel(g)
	return nil
}

// traceZeroLevel returns the boundary of the set where g is at least 0: polylines, or single points for a curve.
func traceZeroLevel(g *Grid) (lines [][]Point) {
	if g.RowCount > 1 {
		return traceIsolines(g, 0, nil)
	}
	for k, b := range g.Values[1:] {
		if a := g.Values[k]; (a >= 0) != (b >= 0) {
			lines = append(lines, []Point{g.toData(Point{X: float64(k) + float64(a/(a-b))})})
		}
	}
	return lines
}

func strokeBoundary(d *Drawing, lines ...[]Point) {
	d.StrokeWithHalo(2, ForegroundColor, White.ScaleAlpha(0.85), lines...)
}

// SliceReachabilitySets intersects the set to avoid and the target with the full slice along axes through state.
func SliceReachabilitySets(model *sim.Model, axes [2]int, state []float64) []Region {
	x, y := model.States[axes[0]].Range, model.States[axes[1]].Range
	v := View{Axes: axes, SliceState: state}
	sets, _ := v.sampleReachabilitySets(context.Background(), model, newGrid(Rect{Point{x.Lo, y.Lo}, Point{x.Hi, y.Hi}}, 201, 201)) // fails only if the context is cancelled
	return sets
}

// sampleReachabilitySets returns the target and the set to avoid, as far as the model has them, on grids with the
// geometry of template.
func (v *View) sampleReachabilitySets(ctx context.Context, model *sim.Model, template *Grid) (sets []Region, err error) {
	r := model.Reachability
	if r == nil {
		return nil, nil
	}
	for k, field := range []sim.Field{r.Target, r.Avoid} {
		if field == nil {
			continue
		}
		g := newGrid(template.Bounds, template.ColumnCount, template.RowCount)
		if err := v.fillGrid(ctx, g, field); err != nil {
			return nil, err
		}
		for i, value := range g.Values {
			g.Values[i] = min(max(-value, -1e30), 1e30)
		}
		g.dilateThinRegions()
		set := []Region{{Name: TargetSetName, Outcome: sim.Goal}, {Name: AvoidSetName, Outcome: sim.Obstacle}}[k]
		set.LevelSet = g
		set.Outline = traceZeroLevel(g)
		sets = append(sets, set)
	}
	return sets, nil
}

func (r *Region) getSetColor() Color {
	if r.Outcome == sim.Goal {
		return targetSetColor
	}
	return avoidSetColor
}

// strokeSetOutline draws the outline of a reachability set, which is dashed for the target.
func (r *Region) strokeSetOutline(d *Drawing, lines ...[]Point) {
	for _, line := range lines {
		if r.Outcome == sim.Goal {
			d.StrokeWithHalo(1.3, targetSetColor, White.ScaleAlpha(0.5), SplitIntoDashes(line, 5, 2)...)
		} else {
			d.Stroke(1.1, avoidSetColor, line)
		}
	}
}

// paintReachabilitySet stipples the target, or hatches the set to avoid. The field stays visible, since it is defined there.
func (m *Map) paintReachabilitySet(img *image.RGBA, r *Region, scale float64) {
	spacing := hatchSpacing * scale
	m.visitRegionPixels(img, r, func(x, y int) {
		distance := math.Abs(math.Remainder(float64(x+y), spacing)) / math.Sqrt2
		radius := hatchWidth / 2
		if r.Outcome == sim.Goal {
			distance = math.Hypot(distance, math.Remainder(float64(x-y), spacing)/math.Sqrt2)
			radius = hatchWidth
		}
		pixel := img.Pix[img.PixOffset(x, y):]
		setPixel(pixel, Color{pixel[0], pixel[1], pixel[2], 255}.Mix(r.getSetColor(), 0.5*min(max(radius*scale+0.5-distance, 0), 1)))
	})
}

// fillSetPattern fills box with the pattern of [Map.paintReachabilitySet].
func (r *Region) fillSetPattern(d *Drawing, box Rect) {
	c := r.getSetColor().ScaleAlpha(0.5)
	if r.Outcome == sim.Goal {
		for y := box.Min.Y + 2.5; y < box.Max.Y; y += 5 {
			for x := box.Min.X + 2.5; x < box.Max.X; x += 5 {
				d.Fill(Rect{Point{x, y}, Point{x, y}}.Inset(-0.6).Corners(), c)
			}
		}
		return
	}
	for sum := box.Min.X + box.Min.Y; sum < box.Max.X+box.Max.Y; sum += hatchSpacing {
		top, bottom := max(box.Min.Y, sum-box.Max.X), min(box.Max.Y, sum-box.Min.X)
		d.DrawLine(hatchWidth, c, Point{sum - top, top}, Point{sum - bottom, bottom})
	}
}

// listBoundaryEntries returns the legend entries of the boundary and of the reachability sets that meet the slice.
func (m *Map) listBoundaryEntries() (entries []LegendEntry) {
	if slices.ContainsFunc(m.ListCurves(), func(c Curve) bool { return len(c.Boundary) > 0 }) {
		entries = append(entries, LegendEntry{Text: m.BoundaryName, DrawSymbol: func(d *Drawing, box Rect) { strokeBoundary(d, m.getLegendLine(box)) }})
	}
	for _, r := range m.ReachabilitySets {
		if len(r.Outline) > 0 || r.LevelSet.Values[0] >= 0 {
			entries = append(entries, LegendEntry{Text: r.Name, DrawSymbol: func(d *Drawing, box Rect) {
				r.fillSetPattern(d, box)
				r.strokeSetOutline(d, ClosePolygon(box.Corners()))
			}})
		}
	}
	return entries
}

// getLegendLine returns the line of a legend symbol: vertical for a curve, as its overlays are, and otherwise horizontal.
func (m *Map) getLegendLine(box Rect) []Point {
	if m.IsCurve() {
		return []Point{{box.Center().X, box.Min.Y - 1}, {box.Center().X, box.Max.Y + 1}}
	}
	return horizontalMidline(box)
}
