package render

import (
	"math"
	"slices"
)

var (
	diffusionColor   = RGB(0xc2410c)
	vertexColor      = RGB(0x1f5fae)
	stencilMeshColor = RGB(0xb4bcc8)
	stencilFont      = Font{Size: TextSize + 1, Math: true}
	weightFont       = Font{Size: 10.5}
)

// DrawStencil adds a stencil at its position if it is large enough there, and otherwise as a
// magnified inset in the farthest corner.
func (p *Plot) DrawStencil(d *Drawing, st *Stencil) {
	bounds := ComputeBoundingBox([]Point{p.ToScreen(st.Bounds.Min), p.ToScreen(st.Bounds.Max)})
	if p.Map.IsCurve() {
		y := p.StateToScreen([]float64{st.Origin.X}).Y
		bounds.Min.Y, bounds.Max.Y = y-4, y+4
	}
	if !p.Map.IsCurve() && bounds.Width() > 0.45*p.Area.Width() && bounds.Height() > 0.45*p.Area.Height() {
		d.WithClip(p.Area, func() {
			d.Fill(bounds.Corners(), White.ScaleAlpha(0.85))
			st.draw(d, &p.Axes)
		})
		return
	}
	side := min(0.48*p.Area.Width(), 0.6*p.Area.Height(), 270)
	inset := NewRect(p.Area.Min.X+6, p.Area.Min.Y+6, side, side)
	if p.Map.IsCurve() {
		inset.Max.Y -= 0.4 * side
	}
	var shift Point
	if bounds.Center().X < p.Area.Center().X {
		shift.X = p.Area.Width() - 12 - inset.Width()
	}
	if bounds.Center().Y < p.Area.Center().Y {
		shift.Y = p.Area.Height() - 12 - inset.Height()
	}
	inset = Rect{inset.Min.Add(shift), inset.Max.Add(shift)}
	clampToRect := func(r Rect, to Point) Point {
		return Point{min(max(to.X, r.Min.X), r.Max.X), min(max(to.Y, r.Min.Y), r.Max.Y)}
	}
	d.WithClip(p.Area, func() {
		from := clampToRect(bounds, inset.Center())
		d.StrokeWithHalo(1, ForegroundColor, White.ScaleAlpha(0.8), ClosePolygon(bounds.Corners()), []Point{from, clampToRect(inset, from)})
	})
	d.Fill(inset.Corners(), White)
	limits := st.limits()
	d.WithClip(inset, func() { st.draw(d, &Axes{X: Axis{Range: limits[0]}, Y: Axis{Range: limits[1]}, Area: inset}) })
	d.Stroke(1, ForegroundColor, ClosePolygon(inset.Corners()))
}

// draw adds the stencil over its cells. The area of a vertex's marker is proportional to its probability.
func (st *Stencil) draw(d *Drawing, a *Axes) {
	for _, cell := range st.Cells {
		d.Stroke(0.7, stencilMeshColor, ClosePolygon(ComputeBoundingBox([]Point{a.ToScreen(cell.Min), a.ToScreen(cell.Max)}).Corners()))
	}
	for _, p := range st.CloudPoints {
		d.FillCircle(a.ToScreen(p), 1.6, stencilMeshColor)
	}
	x, y := a.ToScreen(st.Origin), a.ToScreen(st.Mean)
	labels := labelPlacer{area: a.Area, segments: [][2]Point{{x, y}}}
	for _, b := range st.Branches {
		z := a.ToScreen(b.Position)
		var corners []Point
		for _, k := range b.VertexIndices {
			if corner := a.ToScreen(st.Vertices[k]); !slices.Contains(corners, corner) {
				corners = append(corners, corner)
			}
		}
		if len(corners) == 3 && len(b.VertexIndices) == 3 { // a triangle, not the projection of a higher-dimensional simplex
			d.Fill(corners, vertexColor.ScaleAlpha(0.13))
		}
		for _, corner := range corners {
			d.Stroke(0.8, vertexColor, SplitIntoDashes([]Point{z, corner}, 2, 2)...)
			labels.segments = append(labels.segments, [2]Point{z, corner})
		}
		d.DrawLine(1.3, diffusionColor, y, z)
		labels.segments = append(labels.segments, [2]Point{y, z})
	}
	maxRadius := min(a.Area.Width(), a.Area.Height()) / 17
	radius := func(k int) float64 { return max(maxRadius*math.Sqrt(st.Weights[k]), 1.3) }
	for k, vertex := range st.Vertices {
		d.DrawStateMarker(a.ToScreen(vertex), radius(k), vertexColor)
		labels.addMarker(a.ToScreen(vertex), radius(k))
	}
	d.DrawArrow(1.7, ForegroundColor, x, y.Sub(y.Sub(x).Unit().Mul(min(3.5, y.Sub(x).Len()))))
	for _, b := range st.Branches {
		if len(st.Branches) > 1 {
			d.DrawMarker(DiamondMarker, a.ToScreen(b.Position), 3.2, diffusionColor)
			labels.addMarker(a.ToScreen(b.Position), 4)
		}
	}
	d.DrawStartMarker(x, 3.6, ForegroundColor)
	d.DrawMarker(SquareMarker, y, 2.8, ForegroundColor)
	labels.addMarker(x, 4)
	labels.addMarker(y, 4)
	labels.drawLabel(d, "x", x, 4, stencilFont, ForegroundColor)
	labels.drawLabel(d, "y", y, 4, stencilFont, ForegroundColor)
	for _, b := range st.Branches {
		if len(st.Branches) > 1 && a.ToScreen(b.Position).Sub(y).Len() > 6 {
			labels.drawLabel(d, "z", a.ToScreen(b.Position), 4, stencilFont, diffusionColor)
		}
	}
	for k, vertex := range st.Vertices {
		if st.Weights[k] >= 0.005 && a.Area.Width()*a.Area.Height() > 3000*float64(len(st.Vertices)) { // otherwise the labels would be too dense
			labels.drawLabel(d, FormatFixed(st.Weights[k], 0.01), a.ToScreen(vertex), radius(k), weightFont, vertexColor)
		}
	}
}

// legendEntries returns the legend entries of the stencil's markers.
func (st *Stencil) legendEntries() []LegendEntry {
	entries := []LegendEntry{NewMarkerEntry("y, where x drifts", SquareMarker, ForegroundColor)}
	if len(st.Branches) > 1 {
		entries = append(entries, NewMarkerEntry("z, where y diffuses", DiamondMarker, diffusionColor))
	}
	return append(entries, NewMarkerEntry("vertex, sized by its probability", CircleMarker, vertexColor))
}
