package render

import (
	"slices"

	"bellmesh/sim"
)

// LegendEntry is one item of a legend.
type LegendEntry struct {
	Text string
	// DrawSymbol draws the entry's symbol in box. It is nil for a text-only entry.
	DrawSymbol func(d *Drawing, box Rect)
	// StaticOnly marks an entry that animations omit.
	StaticOnly bool
	// CanWrap continues a text that is too long for a row on the next, instead of truncating it.
	CanWrap bool
}

const (
	legendSymbolWidth  = 24
	legendEntryGap     = 14
	maxLegendLineCount = 5 // of one entry
)

// indent is the horizontal offset of the text.
func (e LegendEntry) indent() float64 {
	if e.DrawSymbol == nil {
		return 0
	}
	return legendSymbolWidth + 5
}

func (e LegendEntry) width() float64 { return e.indent() + smallLabelFont.MeasureWidth(e.Text) }

func horizontalMidline(box Rect) []Point {
	return []Point{{box.Min.X, box.Center().Y}, {box.Max.X, box.Center().Y}}
}

// NewRunEntry returns the legend entry of a run: its start marker on a line segment.
func NewRunEntry(text string, c Color) LegendEntry {
	return LegendEntry{Text: text, DrawSymbol: func(d *Drawing, box Rect) {
		line := horizontalMidline(box.Crop(3, 0, 0, 0))
		d.Stroke(2, c, line)
		d.DrawStartMarker(line[0], 3.5, c)
	}}
}

// LegendEntries returns the legend entries of the map's overlays and regions.
func (m *Map) LegendEntries() []LegendEntry {
	entries := slices.Concat(m.listCurveEntries(), m.listReferenceEntries(), m.listEventRegionEntries())
	if m.View.Overlays.Has(RunsOverlay) {
		entries = append(ListEventEntries(m.EventNames), entries...)
	}
	if slices.ContainsFunc(m.ListCurves(), func(c Curve) bool { return len(c.SwitchingCurves) > 0 }) {
		entries = append(entries, LegendEntry{Text: "Γ, policy switches", DrawSymbol: func(d *Drawing, box Rect) {
			if m.IsCurve() {
				m.strokeSwitchingCurves(d, m.getLegendLine(box))
				return
			}
			if !m.hasLightBackground() {
				d.Fill(box.Corners(), m.Palette.At(0.4))
			}
			m.strokeSwitchingCurves(d, []Point{box.Min.Add(Point{2, 7}), box.Center().Add(Point{-3, -2}), box.Center().Add(Point{3, 2}), box.Max.Sub(Point{2, 7})})
		}})
	}
	if slices.ContainsFunc(m.ListCurves(), func(c Curve) bool { return len(c.OpponentCurves) > 0 }) {
		entries = append(entries, LegendEntry{Text: "Γ, opponent switches", DrawSymbol: func(d *Drawing, box Rect) { m.strokeOpponentCurves(d, m.getLegendLine(box)) }})
	}
	if m.IndifferentSet != nil && !m.IsCurve() {
		entries = append(entries, m.newIndifferentSetEntry())
	}
	entries = append(entries, m.listBoundaryEntries()...)
	var regionNames [sim.Infeasible + 1]string
	hasProjectedGoal := false
	for _, r := range m.allRegions() {
		switch {
		case r.LevelSet == nil:
			hasProjectedGoal = hasProjectedGoal || r.Outcome == sim.Goal
		case r.Outcome == sim.Infeasible:
			regionNames[r.Outcome] = r.Name
		default:
			regionNames[r.Outcome] = r.Outcome.String()
		}
	}
	entries = append(entries, m.listExceededScaleEntries()...)
	entries = append(entries, m.listConstraintEntries()...)
	for _, outcome := range []sim.Outcome{sim.Infeasible, sim.Obstacle, sim.Goal} {
		if regionNames[outcome] != "" {
			entries = append(entries, m.newRegionEntry(regionNames[outcome], outcome))
		}
	}
	if hasProjectedGoal && !m.IsCurve() {
		text := "goal, off the slice"
		if m.View.Projected {
			text = "goal, projected"
		}
		entries = append(entries, LegendEntry{Text: text, DrawSymbol: func(d *Drawing, box Rect) { strokeProjectedGoal(d, ClosePolygon(box.Corners())) }})
	}
	if m.Stencil != nil {
		entries = append(entries, m.Stencil.legendEntries()...)
	}
	return entries
}

func (m *Map) newRegionEntry(text string, outcome sim.Outcome) LegendEntry {
	return LegendEntry{Text: text, DrawSymbol: func(d *Drawing, box Rect) {
		m.fillRegion(d, box, outcome)
		d.Stroke(1, ForegroundColor, ClosePolygon(box.Corners()))
	}}
}

// SurfaceEntries returns the legend entries of the map as a [Surface], or as an [Isosurface] if it has a volume.
func (m *Map) SurfaceEntries() []LegendEntry {
	entries := m.listExceededScaleEntries()
	if m.Volume != nil {
		entries = m.listIsosurfaceEntries()
	}
	if m.InfeasibleSet != nil {
		entries = append(entries, m.newRegionEntry(m.InfeasibleSet.Name, sim.Infeasible))
	}
	entries = append(entries, m.listDifferenceEntries()...)
	if m.Caption != "" {
		entries = append(entries, LegendEntry{Text: m.Caption})
	}
	return entries
}

// wrapLegend breaks entries into rows that fit width, and returns the width of each row.
func wrapLegend(entries []LegendEntry, width float64) (rows [][]LegendEntry, widths []float64) {
	for _, e := range entries {
		if e.CanWrap && e.width() > width {
			for _, line := range smallLabelFont.Wrap(e.Text, width-e.indent(), maxLegendLineCount) {
				e.Text = line
				rows, widths = append(rows, []LegendEntry{e}), append(widths, width)
				if e.DrawSymbol != nil {
					e.DrawSymbol = func(*Drawing, Rect) {} // keeps the indent
				}
			}
			continue
		}
		e.Text = smallLabelFont.Truncate(e.Text, width-e.indent())
		if last := len(rows) - 1; last >= 0 && widths[last]+legendEntryGap+e.width() <= width {
			rows[last] = append(rows[last], e)
			widths[last] = widths[last] + legendEntryGap + e.width()
		} else {
			rows = append(rows, []LegendEntry{e})
			widths = append(widths, e.width())
		}
	}
	return rows, widths
}

// MeasureLegendHeight returns the height of a legend that is wrapped to width.
func MeasureLegendHeight(entries []LegendEntry, width float64) float64 {
	rows, _ := wrapLegend(entries, width)
	return lineHeight * float64(len(rows))
}

// DrawLegend adds entries along the bottom of bounds, centered on x as far as bounds allow.
func (d *Drawing) DrawLegend(entries []LegendEntry, bounds Rect, x float64) {
	rows, widths := wrapLegend(entries, bounds.Width())
	for i, row := range rows {
		cursor := Point{
			max(min(x-widths[i]/2, bounds.Max.X-widths[i]), bounds.Min.X),
			bounds.Max.Y - lineHeight*(float64(len(rows)-i)-0.5),
		}
		for _, e := range row {
			if e.DrawSymbol != nil {
				e.DrawSymbol(d, NewRect(cursor.X, cursor.Y-5, legendSymbolWidth, 10))
			}
			d.DrawText(e.Text, cursor.Add(Point{X: e.indent()}), AlignLeft, smallLabelFont, ForegroundColor)
			cursor.X += e.width() + legendEntryGap
		}
	}
}

// LegendColumn is a legend with its entries one below the other.
type LegendColumn struct {
	entries []LegendEntry
	lines   [][]string // of each entry's text
	// Size is the width and the height.
	Size Point
}

// legendLineHeight is the distance between the lines of one entry's text.
const legendLineHeight = lineHeight - 4

// NewLegendColumn wraps the entries' texts to maxWidth.
func NewLegendColumn(entries []LegendEntry, maxWidth float64) *LegendColumn {
	c := &LegendColumn{entries: entries}
	for _, e := range entries {
		lines := smallLabelFont.Wrap(e.Text, maxWidth-e.indent(), maxLegendLineCount)
		for _, line := range lines {
			c.Size.X = max(c.Size.X, e.indent()+smallLabelFont.MeasureWidth(line))
		}
		c.lines = append(c.lines, lines)
		c.Size.Y += lineHeight + legendLineHeight*float64(len(lines)-1)
	}
	return c
}

// Draw adds the legend with its top left corner at origin.
func (c *LegendColumn) Draw(d *Drawing, origin Point) {
	cursor := origin.Add(Point{Y: lineHeight / 2})
	for k, e := range c.entries {
		if e.DrawSymbol != nil {
			e.DrawSymbol(d, NewRect(cursor.X, cursor.Y-5, legendSymbolWidth, 10))
		}
		for _, line := range c.lines[k] {
			d.DrawText(line, cursor.Add(Point{X: e.indent()}), AlignLeft, smallLabelFont, ForegroundColor)
			cursor.Y += legendLineHeight
		}
		cursor.Y += lineHeight - legendLineHeight
	}
}
