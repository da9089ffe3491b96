package render

import (
	"image"
	"math"
)

const (
	labelStartFraction = 0.42 // the fraction of a horizontal axis at which its label begins
	// An edge of the base plane that spans less of the width than steepFraction has a vertical label beside it.
	steepFraction = 0.25
)

// baseEdge is a near edge of a surface's base plane.
type baseEdge struct {
	axis       *Axis
	isReversed bool // the axis ends at the nearest corner
	isSteep    bool
}

// locate returns the position of a value along the edge, from 0 at the nearest corner to 1.
func (e baseEdge) locate(value float64) float64 {
	if e.isReversed {
		return 1 - e.axis.Normalize(value)
	}
	return e.axis.Normalize(value)
}

// computeTicks returns about targetCount ticks, but at least four, since the labels of those at the corners may be dropped.
func (e baseEdge) computeTicks(targetCount float64) []Tick {
	ticks := e.axis.ComputeTicks(int(targetCount))
	for count := 4; len(ticks) < 4 && count < 8; count++ {
		ticks = e.axis.ComputeTicks(count)
	}
	return ticks
}

// getEdges returns the edges along the surface's x and y.
func (s *Surface) getEdges() (right, left baseEdge) {
	axes := [2]*Axis{&s.source.X, &s.source.Y}
	k := s.quarterTurns
	return baseEdge{axes[k%2], k == 1 || k == 2, s.xFraction < steepFraction}, baseEdge{axes[1-k%2], k >= 2, 1-s.xFraction < steepFraction}
}

// measureSteepLabels returns the width of the ticks and the label beside a steep edge.
func (s *Surface) measureSteepLabels(e baseEdge) float64 {
	return measureWidestTick(computeVerticalTicks(e.axis, s.bounds.Height()/2)) + tickLength + lineHeight + 6
}

// computeArea returns the bounds less the space for the labels, if the z axis spans zFraction of the height.
func (s *Surface) computeArea(zFraction float64) Rect {
	right, left := s.getEdges()
	margin := measureWidestTick(computeVerticalTicks(&s.source.Scale, zFraction*s.bounds.Height())) + tickLength + lineHeight + 6
	r := s.bounds.Crop(margin, 4, 28, 28)
	// The margin beside an edge grows as the edge turns, so that the surface does not jump when it becomes steep.
	computeSteepness := func(widthFraction float64) float64 { return min(max((0.4-widthFraction)/(0.4-steepFraction), 0), 1) }
	r.Max.X -= computeSteepness(s.xFraction) * (s.measureSteepLabels(right) - 28)
	r.Min.X += computeSteepness(1-s.xFraction) * max(s.measureSteepLabels(left)-margin, 0)
	needsSecondLine := func(e baseEdge, widthFraction, overhang float64) bool {
		return !e.isSteep && LabelFont.MeasureWidth(e.axis.Label) > (1-labelStartFraction)*widthFraction*r.Width()+overhang
	}
	if needsSecondLine(right, s.xFraction, 14) || needsSecondLine(left, 1-s.xFraction, margin-8) {
		r.Max.Y -= labelLineHeight
	}
	// The label of a nearly horizontal edge has no corner below the edge to go in.
	rise := labelStartFraction * min(s.xFraction, 1-s.xFraction) * (1 - zFraction) * r.Height()
	r.Max.Y -= max(16-rise, 0)
	r.Max = Point{max(r.Max.X, r.Min.X+20), max(r.Max.Y, r.Min.Y+20)}
	return r
}

// computeBaseTicks returns the ticks along the surface's x and y.
func (s *Surface) computeBaseTicks() (xTicks, yTicks []Tick) {
	right, left := s.getEdges()
	return right.computeTicks(s.x.Len() / 36), left.computeTicks(s.y.Len() / 30)
}

// drawBaseGrid adds the grid lines of the base plane.
func (s *Surface) drawBaseGrid(d *Drawing) {
	right, left := s.getEdges()
	xTicks, yTicks := s.computeBaseTicks()
	for _, t := range xTicks {
		d.DrawLine(1, GridColor, s.toScreen(right.locate(t.Value), 0, 0), s.toScreen(right.locate(t.Value), 1, 0))
	}
	for _, t := range yTicks {
		d.DrawLine(1, GridColor, s.toScreen(0, left.locate(t.Value), 0), s.toScreen(1, left.locate(t.Value), 0))
	}
}

// Draw adds the back planes, the image from [Surface.Rasterize], and the three axes.
func (s *Surface) Draw(d *Drawing, img *image.RGBA) {
	m := s.source
	right, left := s.getEdges()
	xTicks, yTicks := s.computeBaseTicks()
	for _, t := range computeVerticalTicks(&m.Scale, s.height) {
		z := m.Scale.Normalize(t.Value)
		d.Stroke(1, GridColor, []Point{s.toScreen(0, 1, z), s.toScreen(1, 1, z), s.toScreen(1, 0, z)})
	}
	for _, t := range xTicks {
		x := right.locate(t.Value)
		d.DrawLine(1, GridColor, s.toScreen(x, 1, 0), s.toScreen(x, 1, 1))
	}
	for _, t := range yTicks {
		y := left.locate(t.Value)
		d.DrawLine(1, GridColor, s.toScreen(1, y, 0), s.toScreen(1, y, 1))
	}
	d.DrawImage(img, s.Area)

	top := s.toScreen(0, 1, 1)
	d.Stroke(1, ForegroundColor, []Point{top, s.toScreen(0, 1, 0), s.origin, s.toScreen(1, 0, 0)})
	labels := s.drawHeightAxis(d)
	labels = s.drawEdge(d, right, xTicks, s.x, s.y.Unit().Mul(-1), labels)
	s.drawEdge(d, left, yTicks, s.y, s.x.Unit().Mul(-1), labels)
}

// drawTick adds a tick and its label, unless that would overlap one of labels, to which it is appended.
func (d *Drawing) drawTick(from, to Point, text string, center Point, labels []Rect) []Rect {
	width := measureTickLabel(text) + 2
	box := NewRect(center.X-width/2, center.Y-5.5, width, 11)
	d.DrawLine(1, ForegroundColor, from, to)
	for _, other := range labels {
		if overlap := box.Intersect(other); overlap.Width() > 0 && overlap.Height() > 0 {
			return labels
		}
	}
	d.drawTickLabel(text, center, AlignCenter)
	return append(labels, box)
}

// drawHeightAxis adds the ticks and the label of the z axis, and returns the boxes of the ticks' labels.
func (s *Surface) drawHeightAxis(d *Drawing) (labels []Rect) {
	scale := &s.source.Scale
	ticks := computeVerticalTicks(scale, s.height)
	for _, t := range ticks {
		p := s.toScreen(0, 1, scale.Normalize(t.Value))
		labels = d.drawTick(p, p.Sub(Point{X: tickLength + 1}), t.Label, p.Sub(Point{X: tickLength + 4 + measureTickLabel(t.Label)/2}), labels)
	}
	center := s.toScreen(0, 1, 0.5).Sub(Point{X: tickLength + measureWidestTick(ticks) + 15})
	s.drawVerticalLabel(d, scale.Label, center)
	return labels
}

// drawVerticalLabel adds a label as near to center as the bounds allow.
func (s *Surface) drawVerticalLabel(d *Drawing, text string, center Point) {
	text = verticalLabelFont.Truncate(text, s.bounds.Height())
	halfLength := verticalLabelFont.MeasureWidth(text) / 2
	center.Y = min(max(center.Y, s.bounds.Min.Y+halfLength), s.bounds.Max.Y-halfLength)
	d.DrawText(text, center, AlignCenter, verticalLabelFont, ForegroundColor)
}

// drawEdge adds the outward ticks and the label of an edge whose projection is side. It extends labels as drawTick does.
func (s *Surface) drawEdge(d *Drawing, e baseEdge, ticks []Tick, side, outward Point, labels []Rect) []Rect {
	sign := math.Copysign(1, side.X)
	for _, t := range ticks {
		position := s.origin.Add(side.Mul(e.locate(t.Value)))
		end := position.Add(outward.Mul(tickLength + 1))
		offset := Point{sign * measureTickLabel(t.Label) / 2, 8}
		if e.isSteep {
			offset = Point{offset.X + 3*sign, 8 * outward.Y}
		} else {
			offset.X *= min(2*math.Abs(outward.X), 1)
		}
		labels = d.drawTick(position, end, t.Label, end.Add(offset), labels)
	}
	if e.isSteep {
		s.drawVerticalLabel(d, e.axis.Label, s.origin.Add(side.Mul(0.4)).Add(Point{X: sign * (s.measureSteepLabels(e) - 9 + 0.4*math.Abs(side.X))}))
		return labels
	}
	clearance := max(8, measureWidestTick(ticks)+8-20*math.Abs(side.X/side.Y)) // of the ticks further down the edge
	position := s.origin.Add(side.Mul(labelStartFraction)).Add(Point{clearance * sign, 36})
	align := AlignLeft
	maxWidth := s.bounds.Max.X - position.X
	if sign < 0 {
		align = AlignRight
		maxWidth = position.X - s.bounds.Min.X
	}
	for k, line := range LabelFont.Wrap(e.axis.Label, maxWidth, 2) {
		d.DrawText(line, position.Add(Point{Y: labelLineHeight * float64(k)}), align, LabelFont, ForegroundColor)
	}
	return labels
}
