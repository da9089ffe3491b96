package render

import (
	"image"
	"math"

	"bellmesh/sim"
)

// Plot is a [Map] laid out in a drawing.
type Plot struct {
	Axes
	Map *Map
	// pixelScale is the number of pixels per drawing unit.
	pixelScale float64
	// barTickWidth is the least space for the ticks' labels along the color bar.
	barTickWidth float64
	hasColorBar  bool

	bounds Rect
	legend []LegendEntry
}

// Layout specifies the layout of a plot.
type Layout struct {
	Bounds Rect
	// PixelScale is the number of pixels per drawing unit. The map is aligned to whole pixels.
	PixelScale float64
	// FixedMargins reserves wide margins, so that the map does not move when its labels change.
	FixedMargins bool
	// NoLegend leaves the legend to the caller, who may share one between plots.
	NoLegend bool
	// MinMargins are the least margins within Bounds, which align the plot with others.
	MinMargins Margins
	// NoYLabels and NoColorBar leave those parts to an adjacent plot with the same scales.
	NoYLabels, NoColorBar bool
}

// MeasureMargins returns the margins of the map's plot, without its legend, in bounds of the given height.
func (m *Map) MeasureMargins(height float64) Margins {
	captionHeight := 0.0
	if m.Caption != "" {
		captionHeight = captionLineHeight
	}
	margins := (&Axes{Y: m.Y}).MeasureMargins(height - captionHeight)
	margins.Top += captionHeight
	if !m.IsCurve() && !m.OverlaysOnly {
		margins.Right = colorBarGap + colorBarWidth + tickLength + lineHeight + 6
		margins.TickWidths[1] = measureWidestTick(computeVerticalTicks(&m.Scale, height-margins.Height()))
	}
	return margins
}

const captionLineHeight = lineHeight - 4

// MeasurePlotMargins returns the margins of [NewPlot], including the legend below.
func MeasurePlotMargins(m *Map, layout Layout) Margins {
	legendHeight := 0.0
	if !layout.NoLegend {
		legendHeight = MeasureLegendHeight(m.LegendEntries(), layout.Bounds.Width())
	}
	if layout.FixedMargins {
		legendHeight = max(legendHeight, lineHeight)
	}
	margins := m.MeasureMargins(layout.Bounds.Height() - legendHeight)
	margins.Bottom += legendHeight
	if layout.FixedMargins {
		margins.Left = max(margins.Left, 58-margins.TickWidths[0])
		if margins.TickWidths[1] > 0 {
			margins.Right = max(margins.Right, 86-margins.TickWidths[1])
		}
		if m.Source != "" {
			margins.Top = axesMargins.Top + captionLineHeight
		}
	}
	margins = margins.Union(layout.MinMargins)
	if layout.NoYLabels {
		margins.Left = axesMargins.Right
		margins.TickWidths[0] = 0
	}
	if layout.NoColorBar {
		margins.Right = axesMargins.Right
		margins.TickWidths[1] = 0
	}
	return margins
}

// NewPlot lays out a map with its caption, axes, color bar and legend.
func NewPlot(m *Map, layout Layout) *Plot {
	tickWidths := layout.MinMargins.TickWidths
	p := &Plot{X: m.X, Y: m.Y, MinTickWidth: tickWidths[0], barTickWidth: tickWidths[1], Map: m, pixelScale: layout.PixelScale, bounds: layout.Bounds}
	p.NoYLabels = layout.NoYLabels
	p.hasColorBar = !m.OverlaysOnly && !layout.NoColorBar
	if !layout.NoLegend {
		p.legend = m.LegendEntries()
	}
	snapToPixel := func(p Point) Point {
		return Point{math.Round(p.X * layout.PixelScale), math.Round(p.Y * layout.PixelScale)}.Mul(1 / layout.PixelScale)
	}
	area := MeasurePlotMargins(m, layout).Crop(layout.Bounds)
	area.Max = Point{max(area.Max.X, area.Min.X+20), max(area.Max.Y, area.Min.Y+20)}
	if ratio := m.AspectRatio(); ratio > 0 {
		fitted := area.FitAspect(ratio)
		p.bounds.Max.Y -= area.Max.Y - fitted.Max.Y // keeps the legend next to the map
		area = fitted
	}
	p.Area = Rect{snapToPixel(area.Min), snapToPixel(area.Max)}
	return p
}

// Rasters holds the parts of a plot that are expensive to compute.
type Rasters struct {
	Field, colorBar  *image.RGBA
	contours         [][]Point
	eventLabels      []Point
	referenceLines   [][]Point
	referenceMarkers []ReferenceSample
}

// Rasterize computes the plot's images and contours. It is far slower than Draw, so the window calls it in the background.
func (p *Plot) Rasterize() Rasters {
	w, h := int(p.Area.Width()*p.pixelScale+0.5), int(p.Area.Height()*p.pixelScale+0.5) // the image fills the area exactly
	m := p.Map
	return Rasters{
		m.rasterize(w, h, p.pixelScale), m.rasterizeColorBar(int(colorBarWidth*p.pixelScale+0.5), h), m.traceLevels(m.Field), m.placeEventLabels(),
		m.traceReference(), p.selectReferenceMarkers(),
	}
}

// Draw adds everything except the runs and the stencil, which the caller draws on top.
func (p *Plot) Draw(d *Drawing, rasters Rasters) {
	m := p.Map
	r := p.Area
	if m.IsCurve() {
		d.WithClip(r, func() { p.drawCurve(d) })
	} else {
		d.DrawImage(rasters.Field, r)
		d.WithClip(r, func() {
			m.strokeContours(d, p.PolylinesToScreen(rasters.contours)...)
			p.drawBandEdges(d)
			p.drawBoundaries(d)
		})
		for k, position := range rasters.eventLabels {
			p.drawEventLabel(d, m.EventRegions[k].Name, p.ToScreen(position))
		}
		if p.hasColorBar {
			p.drawColorBar(d, rasters.colorBar)
		}
	}
	d.WithClip(r, func() { p.drawFlow(d) })
	p.Axes.Draw(d)
	p.drawReference(d, rasters.referenceLines, rasters.referenceMarkers)
	p.drawConstraintBounds(d)
	d.DrawText(smallLabelFont.Truncate(m.Caption, p.bounds.Max.X-r.Min.X), Point{r.Min.X, r.Min.Y - 12}, AlignLeft, smallLabelFont, ForegroundColor)
	d.DrawLegend(p.legend, p.bounds, r.Center().X)
}

// DrawSource adds text at the right end of the caption's line, which [Layout.FixedMargins] reserves for [Map.Source].
func (p *Plot) DrawSource(d *Drawing, text string, c Color) {
	left := p.Area.Min.X + smallLabelFont.MeasureWidth(p.Map.Caption) + legendEntryGap
	text = smallLabelFont.Truncate(text, p.bounds.Max.X-left)
	right := max(left+smallLabelFont.MeasureWidth(text), p.Area.Max.X)
	d.DrawText(text, Point{right, p.Area.Min.Y - 12}, AlignRight, smallLabelFont, c)
}

func (p *Plot) drawColorBar(d *Drawing, img *image.RGBA) {
	m := p.Map
	r := p.Area
	bar := NewRect(r.Max.X+colorBarGap, r.Min.Y, colorBarWidth, r.Height())
	d.DrawImage(img, bar)
	d.Stroke(1, ForegroundColor, ClosePolygon(bar.Inset(-0.3).Corners()))
	exceeded := m.findExceededEnds()
	for end, tip := range []Point{{bar.Center().X, bar.Max.Y + 7}, {bar.Center().X, bar.Min.Y - 7}} {
		if m.Scale.Log || exceeded[end] { // an arrowhead indicates values beyond the scale
			y := bar.Max.Y - float64(end)*bar.Height()
			arrowhead := []Point{{bar.Min.X, y}, tip, {bar.Max.X, y}}
			d.Fill(arrowhead, m.getExtendedColor(end))
			d.Stroke(1, ForegroundColor, arrowhead)
		}
	}
	d.drawVerticalAxis(&m.Scale, bar, 1, max(measureWidestTick(computeVerticalTicks(&m.Scale, bar.Height())), p.barTickWidth), 1)
}

func (p *Plot) drawBoundaries(d *Drawing) {
	p.Map.strokeSwitchingCurves(d, p.PolylinesToScreen(p.Map.SwitchingCurves)...)
	p.Map.strokeOpponentCurves(d, p.PolylinesToScreen(p.Map.OpponentCurves)...)
	if infeasible := p.Map.InfeasibleSet; infeasible != nil {
		d.Stroke(0.9, ForegroundColor, p.PolylinesToScreen(infeasible.Outline)...)
	}
	for _, r := range p.Map.Regions {
		outline := p.PolylinesToScreen(r.Outline)
		switch {
		case r.LevelSet != nil:
			d.Stroke(1.2, ForegroundColor, outline...)
			if box := (Rect{p.ToScreen(r.LevelSet.Bounds.Min), p.ToScreen(r.LevelSet.Bounds.Max)}); max(box.Width(), -box.Height()) < 5 {
				d.StrokeWithHalo(1, ForegroundColor, White, ClosePolygon(Circle(box.Center(), 6))) // highlights a region that is too small to notice
			}
		case r.Outcome == sim.Goal:
			strokeProjectedGoal(d, outline[0])
		}
	}
	for _, r := range p.Map.ReachabilitySets {
		r.strokeSetOutline(d, p.PolylinesToScreen(r.Outline)...)
	}
	strokeBoundary(d, p.PolylinesToScreen(p.Map.Boundary)...)
}

// strokeProjectedGoal draws the outline of a goal that does not intersect the slice.
func strokeProjectedGoal(d *Drawing, outline []Point) {
	d.Stroke(1.4, White, outline)
	d.Stroke(1.4, ForegroundColor, SplitIntoDashes(outline, 3, 3)...)
}

// hasLightBackground reports whether the map is white or has the light colors of a policy.
func (m *Map) hasLightBackground() bool {
	return m.OverlaysOnly || m.Scale.Classes != nil || m.Palette == Diverging || m.Palette == Cyclic || m.Palette == RedBlue
}

// strokeSwitchingCurves draws Γ dark on a light background, and light otherwise.
func (m *Map) strokeSwitchingCurves(d *Drawing, lines ...[]Point) {
	switch {
	case m.Family != nil:
		d.Stroke(1.1, ForegroundColor, lines...)
	case m.IsCurve():
		d.Stroke(1, RGB(0xa9b2bf), lines...)
	case m.hasLightBackground():
		d.Stroke(1.1, ForegroundColor, lines...)
	default:
		d.Stroke(2.4, ForegroundColor.ScaleAlpha(0.55), lines...)
		d.Stroke(1.1, White, lines...)
	}
}

// strokeOpponentCurves draws the opponent's Γ, whose dashes distinguish it in grayscale too.
func (m *Map) strokeOpponentCurves(d *Drawing, lines ...[]Point) {
	d.Stroke(2.4, White.ScaleAlpha(0.7), lines...)
	for _, line := range lines {
		d.Stroke(1.3, RGB(0x7b2d8e), SplitIntoDashes(line, 2.5, 2.5)...)
	}
}

// StateToScreen returns the drawing coordinates of the state x.
func (p *Plot) StateToScreen(x []float64) Point { return p.ToScreen(p.Map.projectState(x)) }
