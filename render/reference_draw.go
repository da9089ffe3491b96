package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// referenceColor differs from every run's color and from the palettes of the value.
var referenceColor = RGB(0xe0154f)

const referenceMarkerRadius = 3.2

// hasReferenceLines reports whether the map draws a reference as curves or contours.
func (m *Map) hasReferenceLines() bool { return m.Reference != nil && m.Reference.Grids != nil }

// traceReference returns the reference's lines: its graphs, its contours at the levels of the field's, or the
// boundaries between its classes.
func (m *Map) traceReference() (lines [][]Point) {
	if !m.hasReferenceLines() {
		return nil
	}
	for _, g := range m.Reference.Grids {
		if m.IsCurve() {
			lines = append(lines, findSegments(&g, vec.IsFinite)...)
		} else if m.Scale.Classes != nil {
			lines = append(lines, m.traceClassChanges(&g)...)
		} else {
			lines = append(lines, m.traceLevels(&g)...)
		}
	}
	return lines
}

// traceClassChanges returns the boundaries between the classes of g.
func (m *Map) traceClassChanges(g *Grid) [][]Point {
	classes := make([]int32, len(g.Values))
	for k, value := range g.Values {
		if classes[k] = maskedClass; vec.IsFinite(value) && !m.isOccluded(g.NodePosition(k)) {
			classes[k] = int32(value)
		}
	}
	lines := traceBoundaries(classes, g.ColumnCount, nil, func(_, _ int) float64 { return 0.5 })
	for i, line := range lines {
		lines[i] = simplifyPolyline(line, 0.75) // removes the staircase of the nodes
		for k, p := range lines[i] {
			lines[i][k] = g.toData(p)
		}
	}
	return lines
}

// selectReferenceMarkers returns the samples to draw. Of those that would overlap it keeps the largest in magnitude.
func (p *Plot) selectReferenceMarkers() (markers []ReferenceSample) {
	m := p.Map
	if m.Reference == nil || m.Reference.IsLattice {
		return nil
	}
	samples := m.ListReferenceSamples()
	slices.SortStableFunc(samples, func(a, b ReferenceSample) int { return cmp.Compare(math.Abs(b.Value), math.Abs(a.Value)) })
	const spacing = 2 * referenceMarkerRadius
	occupied := map[[2]int]Point{} // by square of that side
	for _, s := range samples {
		at := p.locateSample(s)
		square := [2]int{int(at.X / spacing), int(at.Y / spacing)}
		_, overlaps := occupied[square]
		for k := range 9 {
			other, isOccupied := occupied[[2]int{square[0] + k%3 - 1, square[1] + k/3 - 1}]
			overlaps = overlaps || isOccupied && other.Sub(at).Len() < spacing
		}
		if !overlaps {
			occupied[square] = at
			markers = append(markers, s)
		}
	}
	return markers
}

func (p *Plot) locateSample(s ReferenceSample) Point {
	if p.Map.IsCurve() {
		s.Position.Y = s.Value
	}
	return p.ToScreen(s.Position)
}

// drawReference draws the lines and the markers of the map's reference.
func (p *Plot) drawReference(d *Drawing, lines [][]Point, markers []ReferenceSample) {
	m := p.Map
	if m.IsCurve() && m.Reference != nil && m.Reference.IsSubtracted {
		d.WithClip(p.Area, func() {
			d.DrawLine(0.8, MutedColor, p.ToScreen(Point{X: p.X.Range.Lo}), p.ToScreen(Point{X: p.X.Range.Hi}))
		})
	}
	if m.IsCurve() && m.X.Values != nil && m.hasReferenceLines() {
		lines = nil
		for k := range m.Reference.Grids {
			for at, value := range m.IterateSamples(&m.Reference.Grids[k]) {
				markers = append(markers, ReferenceSample{at, float64(value), k})
			}
		}
	}
	d.WithClip(p.Area, func() {
		for _, line := range lines {
			screen := make([]Point, len(line))
			for k, point := range line {
				screen[k] = p.ToScreen(point)
				screen[k].Y = min(max(screen[k].Y, p.Area.Min.Y-1e3), p.Area.Max.Y+1e3) // a pole would have countless dashes
			}
			m.strokeReference(d, simplifyPolyline(screen, 0.05))
		}
	})
	for _, s := range markers {
		if at := p.locateSample(s); p.Area.Inset(-1).Contains(at) {
			m.drawReferenceMarker(d, at, s)
		}
	}
}

// selectCurveStyle returns the line of a single curve. In grayscale it is wide and light under a reference's dashes.
func (m *Map) selectCurveStyle() (width float64, color Color) {
	if m.hasReferenceLines() && (m.Palette == Grays || m.Palette == LightGrays) {
		return 2.5 * curveWidth, RGB(0xb4b4b4)
	}
	return curveWidth, ForegroundColor
}

func (m *Map) strokeReference(d *Drawing, line []Point) {
	if m.IsCurve() {
		dashes := SplitIntoDashes(line, 5, 6)
		d.Stroke(2.2, White, dashes...)
		d.Stroke(1.5, referenceColor, dashes...)
		return
	}
	dashes := SplitIntoDashes(line, 4.5, 7)
	d.Stroke(2.6, White.ScaleAlpha(0.9), dashes...)
	d.Stroke(1.5, referenceColor, dashes...)
}

// drawReferenceMarker draws a ring. On a map it is filled with the color of the sample's value.
func (m *Map) drawReferenceMarker(d *Drawing, at Point, s ReferenceSample) {
	outline := referenceColor
	switch fraction := m.Scale.Normalize(s.Value); {
	case m.Family != nil && m.Reference.IsSubtracted:
		outline = m.Family.getCurveColor(s.CurveIndex)
	case m.IsCurve():
	default:
		fill := m.getColor(min(max(fraction, 0), 1))
		if classCount := len(m.Scale.Classes); classCount > 0 {
			fill = m.Palette.classColor(min(max(int(s.Value), 0), classCount-1), classCount)
		} else if isBeyondScale(fraction) {
			fill = m.getExtendedColor(min(max(int(fraction), 0), 1))
		}
		d.FillCircle(at, referenceMarkerRadius+1.2, White)
		d.FillCircle(at, referenceMarkerRadius, fill)
		d.Stroke(0.7, ForegroundColor, ClosePolygon(Circle(at, referenceMarkerRadius)))
		return
	}
	d.Stroke(1.1, outline, ClosePolygon(Circle(at, referenceMarkerRadius)))
}

// listReferenceEntries returns the legend entries of the result and its reference, or the size of their difference.
func (m *Map) listReferenceEntries() (entries []LegendEntry) {
	layer := m.Reference
	switch {
	case layer == nil:
		return nil
	case layer.DataCount > 0 && layer.Samples == nil:
		return []LegendEntry{{Text: fmt.Sprintf("%s: none of its %d points is on the slice", layer.Label, layer.DataCount)}}
	case layer.IsSubtracted:
		return m.listDifferenceEntries()
	case m.IsCurve() && m.Family == nil && m.X.Values == nil:
		entries = append(entries, LegendEntry{Text: "computed", DrawSymbol: func(d *Drawing, box Rect) {
			width, color := m.selectCurveStyle()
			d.Stroke(width, color, horizontalMidline(box))
		}})
	case !m.IsCurve() && m.hasReferenceLines() && m.IsContinuous():
		entries = append(entries, LegendEntry{Text: "computed", DrawSymbol: func(d *Drawing, box Rect) { m.strokeContours(d, horizontalMidline(box)) }})
	}
	return append(entries, LegendEntry{Text: layer.Label, DrawSymbol: func(d *Drawing, box Rect) {
		if m.hasReferenceLines() && (!m.IsCurve() || m.X.Values == nil) {
			m.strokeReference(d, horizontalMidline(box.Crop(4, 0, 4, 0)))
		} else {
			m.drawReferenceMarker(d, box.Center(), ReferenceSample{Value: m.Scale.Range.Mid()})
		}
	}})
}
