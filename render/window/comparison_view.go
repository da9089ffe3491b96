package window

import (
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// comparisonColor marks the left solution of a comparison in the charts. The right one has the selected run's color.
var comparisonColor = render.RGB(0x39424f)

// captionHeight is the height of the two lines above each plot of a comparison.
const captionHeight = 34

// comparisonLayout is the geometry of a comparison. The right plot is the main one, in displaySettings.room.
type comparisonLayout struct {
	bounds   render.Rect // of both plots, with their captions and legend
	leftRoom render.Layout
	leftPlot *render.Plot // nil unless it is on show
	captions [2]render.Rect
	legend   []render.LegendEntry
}

// computeLeftFraction returns the left card's fraction of the window's width: the usual one, or less beside two plots.
func (a *app) computeLeftFraction(usual float64) float64 {
	if a.comparison == nil {
		return usual
	}
	if a.magnification.isPresenting {
		return 0.32
	}
	return max(0.34, usual*minWidth/a.size.X)
}

// layoutComparison lays out two equal plots in r, with one y axis, one color bar and one legend.
func (a *app) layoutComparison(r render.Rect) {
	const maxHeightRatio = 1.35 // of a plot's area
	l := &a.layout.comparison
	room := render.Layout{Bounds: r.Crop(0, captionHeight, 0, 0), PixelScale: a.pixelScale, FixedMargins: true, NoLegend: true}
	l.bounds = r
	l.legend = a.listComparisonEntries()
	// The plots reserve the legend's first line.
	room.Bounds.Max.Y -= max(render.MeasureLegendHeight(l.legend, r.Width())-render.MeasureLegendHeight([]render.LegendEntry{{}}, r.Width()), 0)
	var maps []*render.Map
	for _, s := range a.listSessions() {
		if shown := s.renderer.current; shown != nil {
			maps = append(maps, removeCaption(shown.Map))
			room.MinMargins = render.MeasurePlotMargins(maps[len(maps)-1], room)
		}
	}
	left, right := room, room
	split := r.Center().X
	if maps != nil && !a.showsSurface() {
		left.NoColorBar = true
		right.NoYLabels = true
		leftMargins, rightMargins := render.MeasurePlotMargins(maps[0], left), render.MeasurePlotMargins(maps[0], right)
		width := (r.Width() - leftMargins.Width() - rightMargins.Width()) / 2
		split = r.Min.X + leftMargins.Width() + width
		ratio := maxHeightRatio
		if maps[0].AspectRatio() > 0 {
			ratio = maps[0].AspectRatio()
		}
		excess := max(room.Bounds.Height()-leftMargins.Height()-ratio*width, 0) / 2
		l.bounds = r.Crop(0, excess, 0, excess)
		left.Bounds = room.Bounds.Crop(0, excess, 0, excess)
		right.Bounds = left.Bounds
	}
	left.Bounds.Max.X = split
	right.Bounds.Min.X = split
	l.leftRoom = left
	a.display.room = right
	l.leftPlot = a.layoutSessionPlot(a.comparison, left)
	a.plot = a.layoutSessionPlot(a.session, right)
	for side, plot := range []*render.Plot{l.leftPlot, a.plot} {
		l.captions[side] = []render.Rect{left.Bounds, right.Bounds}[side].Crop(8, 0, 0, 0)
		if plot != nil {
			l.captions[side].Min.X = min(plot.Area.Min.X, l.captions[side].Max.X-180)
		}
		l.captions[side].Min.Y = l.bounds.Min.Y
	}
}

// removeCaption returns a copy of m without the slice's coordinates, which the legend gives once for both plots.
func removeCaption(m *render.Map) *render.Map {
	m = new(*m)
	m.Caption = ""
	return m
}

// listComparisonEntries returns the legend of both plots.
func (a *app) listComparisonEntries() (entries []render.LegendEntry) {
	var both *render.Map
	for _, s := range a.listSessions() {
		shown := s.renderer.current
		switch {
		case shown == nil:
		case both == nil:
			both = new(*shown.Map)
		case shown.View.Field == both.View.Field:
			both.DataRange = both.DataRange.Include(shown.DataRange.Lo).Include(shown.DataRange.Hi)
			both.SwitchingCurves = slices.Concat(both.SwitchingCurves, shown.SwitchingCurves)
			if both.InfeasibleSet == nil {
				both.InfeasibleSet = shown.InfeasibleSet
			}
		}
	}
	switch {
	case both == nil:
		return nil
	case a.showsSurface():
		return both.SurfaceEntries()
	case both.Caption != "":
		return append(both.LegendEntries(), render.LegendEntry{Text: both.Caption})
	}
	return both.LegendEntries()
}

// drawComparison draws the left plot, the captions and the legend, or the caption of the difference.
func (a *app) drawComparison(d *render.Drawing) {
	l := &a.layout.comparison
	other := a.comparison
	if a.showsDifference() {
		text := a.session.describeMethod() + "  −  " + other.describeMethod()
		if other.runner != nil {
			text += " (solving…)"
		}
		d.DrawText(captionFont.Truncate(text, l.bounds.Width()), render.Pt(l.bounds.Center().X, l.bounds.Min.Y+8), render.AlignCenter, captionFont, render.ForegroundColor)
		return
	}
	if l.leftPlot != nil {
		a.drawSlice(d, other, l.leftPlot)
		for k, start := range other.player.starts() {
			if at := l.leftPlot.StateToScreen(start); a.display.overlays.Has(render.RunsOverlay) && l.leftPlot.Area.Inset(-1).Contains(at) {
				d.DrawStartMarker(at, 4.5, render.RunColor(k))
			}
		}
		a.drawStencil(d, other, l.leftPlot)
		if main := a.session.renderer.current; main != nil && main.View.Field != l.leftPlot.Map.View.Field { // the color bar is not this plot's
			d.Fill(l.leftPlot.Area.Corners(), render.White.ScaleAlpha(0.8))
		}
	}
	other.drawSolverError(d, l.leftRoom.Bounds)
	other.drawCaption(d, l.captions[0], comparisonColor)
	a.session.drawCaption(d, l.captions[1], render.RunColor(a.session.player.selected))
	d.DrawLegend(l.legend, l.bounds, l.bounds.Center().X)
}

var captionFont = render.Font{Size: render.TextSize, Bold: true}

// drawCaption names the session's method, beside its color in the charts, and gives the selected run's return.
func (s *session) drawCaption(d *render.Drawing, r render.Rect, color render.Color) {
	at := r.Min.Add(render.Pt(0, 8))
	d.DrawLine(2.5, color, at, at.Add(render.Pt(14, 0)))
	title := s.describeMethod()
	if s.runner != nil && !s.paused {
		title += " (solving…)"
	}
	d.DrawText(captionFont.Truncate(title, r.Width()-20), at.Add(render.Pt(20, 0)), render.AlignLeft, captionFont, render.ForegroundColor)
	text, textColor := "", render.ForegroundColor
	switch t := s.player.selectedTrack(); {
	case s.solveErr != nil:
		text, textColor = "has no solution", widget.ErrorColor
	case t.predicted == nil || s.stale:
	case t.fan.mean.PathCount > 0:
		text = "mean " + t.fan.mean.String() + ", predicted " + t.fan.mean.FormatValue(t.predicted.Predicted)
	default:
		text = "return " + render.FormatNumber(t.predicted.Return, 4) + ", predicted " + render.FormatNumber(t.predicted.Predicted, 4)
	}
	d.DrawText(render.SmallFont.Truncate(text, r.Width()), at.Add(render.Pt(0, 18)), render.AlignLeft, render.SmallFont, textColor)
}
