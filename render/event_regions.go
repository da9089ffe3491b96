package render

import (
	"image"
	"math"
	"slices"

	"bellmesh/sim"
)

// noEventName stands for the choice to fire no optional event.
const noEventName = "continue"

// FormatControl formats a value of the control at index, which for the event control is the event's name.
func FormatControl(m *sim.Model, index int, value float64) string {
	switch {
	case !m.Controls[index].IsEvent:
		return FormatNumber(value, 3)
	case value == 0:
		return noEventName
	}
	return m.GetEventName(int(value))
}

// getSelectedEvent returns the number of the optional event that the controls u select, or 0.
func getSelectedEvent(m *sim.Model, u []float64) int {
	if i := m.EventControl(); i >= 0 {
		return int(u[i])
	}
	return 0
}

// IsControlUsed reports whether the control at index has an effect, given the event that the controls u select.
func IsControlUsed(m *sim.Model, index int, u []float64) bool {
	ignored := m.IgnoredControls
	if number := getSelectedEvent(m, u); number > 0 {
		ignored = m.Events[number-1].IgnoredControls
	}
	return m.Controls[index].IsEvent || ignored>>index&1 == 0
}

// maskUnusedControl sets g, which is a field of the control at index, to NaN where that control has no effect.
func (m *Map) maskUnusedControl(policy *controlGrids, index int, g *Grid) {
	u := make([]float64, len(policy.grids))
	hasEvents := policy.model.EventControl() >= 0
	for k := range g.Values {
		if policy.isAtHorizon(k) || hasEvents && !IsControlUsed(policy.model, index, policy.readControls(k, u)) {
			g.Values[k] = float32(math.NaN())
			m.UnusedControlName = policy.model.Controls[index].Name
		}
	}
}

// findEventRegions returns the part of the slice in which the policy fires each optional event, unless that is empty.
func (m *Map) findEventRegions(policy *controlGrids) (regions []Region) {
	model := policy.model
	if model.EventControl() < 0 {
		return nil
	}
	choices := policy.grids[model.EventControl()]
	for index, event := range model.Events {
		if event.Trigger != sim.Optional {
			continue
		}
		g := newGrid(choices.Bounds, choices.ColumnCount, choices.RowCount)
		for k, number := range choices.Values {
			g.Values[k] = -1
			if int(number) == index+1 && !m.isOccluded(g.NodePosition(k)) {
				g.Values[k] = 1
			}
		}
		if slices.Max(g.Values) > 0 {
			regions = append(regions, Region{Name: event.Name, Outcome: sim.Stopped, LevelSet: g, EventNumber: index + 1})
		}
	}
	return regions
}

// getRegionTint returns the light color of a region under a curve.
func (m *Map) getRegionTint(r *Region) Color {
	switch r.Outcome {
	case sim.Goal:
		return curveGoalFill
	case sim.Stopped:
		tints := [...]uint32{0xf9dcae, 0xc9e2f5, 0xf3cfe0, 0xdbe8b8, 0xdcd3f0}
		return RGB(tints[(r.EventNumber-1)%len(tints)])
	}
	return obstacleFill
}

// hasEventClasses reports whether the field's own colors tell the events' regions apart.
func (m *Map) hasEventClasses() bool {
	return !m.IsCurve() && len(m.Scale.Classes) > 0 && m.Scale.Classes[0] == noEventName
}

const (
	highlightWidth   = 8 // of a region along a curve
	eventLineSpacing = 7
)

// paintEventRegions hatches the events' regions in white or black, which leaves the field readable.
func (m *Map) paintEventRegions(img *image.RGBA, scale float64) {
	for i := 0; i < len(m.EventRegions) && !m.hasEventClasses(); i++ {
		r := &m.EventRegions[i]
		m.visitRegionPixels(img, r, func(x, y int) {
			distance := math.Abs(math.Remainder(float64(x+r.getHatchSlope()*y), eventLineSpacing*scale)) / math.Sqrt2
			pixel := img.Pix[img.PixOffset(x, y):]
			background := Color{pixel[0], pixel[1], pixel[2], 255}
			setPixel(pixel, background.Mix(m.getEventHatchColor(), 0.5*min(max(0.35*scale+0.5-distance, 0), 1)))
		})
	}
}

// getHatchSlope alternates the direction of the hatching between events. The first differs from that of an infeasible set.
func (r *Region) getHatchSlope() int { return 1 - 2*(r.EventNumber%2) }

func (m *Map) getEventHatchColor() Color {
	if m.hasLightBackground() {
		return MutedColor
	}
	return White
}

// placeEventLabels returns for each event's region the visible point that is furthest inside it, in data coordinates.
func (m *Map) placeEventLabels() (positions []Point) {
	const n = 31
	getPosition := func(k int) Point {
		return Point{m.X.Range.Lo + m.X.Range.Width()*(float64(k%n)+0.5)/n, m.Y.Range.Lo + m.Y.Range.Width()*(float64(k/n)+0.5)/n}
	}
	for _, r := range m.EventRegions {
		var inside, outside []int
		for k := range n * n {
			if r.contains(getPosition(k)) {
				inside = append(inside, k)
			} else {
				outside = append(outside, k)
			}
		}
		position, greatest := Point{math.NaN(), math.NaN()}, 0.0
		for _, k := range inside {
			column, row := float64(k%n), float64(k/n)
			depth := min(column+1, n-column, 2*(row+1), 2*(n-row)) // a label is wider than it is high
			for _, j := range outside {
				depth = min(depth, math.Hypot(float64(j%n)-column, 2*(float64(j/n)-row)))
			}
			if depth -= math.Hypot(column-n/2, row-n/2) / 100; depth > greatest { // ties go to the center
				position, greatest = getPosition(k), depth
			}
		}
		positions = append(positions, position)
	}
	return positions
}

// drawEventLabel names an event's region, if center is in the plot.
func (p *Plot) drawEventLabel(d *Drawing, name string, center Point) {
	if !p.Area.Contains(center) {
		return
	}
	name = SmallFont.Truncate(name, p.Area.Width()/2)
	width := SmallFont.MeasureWidth(name) + 10
	center.X = min(max(center.X, p.Area.Min.X+width/2+3), p.Area.Max.X-width/2-3)
	d.Fill(NewRect(center.X-width/2, center.Y-8, width, 16).RoundCorners(3), White.ScaleAlpha(0.85))
	d.DrawText(name, center, AlignCenter, SmallFont, ForegroundColor)
}

// listEventRegionEntries returns the legend entries of the events' regions, and of where the field's control has no effect.
func (m *Map) listEventRegionEntries() (entries []LegendEntry) {
	for _, curve := range m.ListCurves() {
		for _, r := range curve.Regions {
			text := r.Name + " region"
			if m.hasEventClasses() || slices.ContainsFunc(entries, func(e LegendEntry) bool { return e.Text == text }) {
				continue
			}
			entries = append(entries, LegendEntry{Text: text, DrawSymbol: func(d *Drawing, box Rect) {
				if m.IsCurve() {
					d.Fill(box.Corners(), m.getRegionTint(&r))
					return
				}
				background := m.Palette.At(0.5)
				if m.OverlaysOnly {
					background = White
				}
				d.Fill(box.Corners(), background)
				offset := Point{-float64(r.getHatchSlope()), 1}.Mul(box.Height() / 2)
				for x := box.Min.X + box.Height()/2; x <= box.Max.X-box.Height()/2; x += eventLineSpacing {
					center := Point{x, box.Center().Y}
					d.DrawLine(0.7, m.getEventHatchColor(), center.Sub(offset), center.Add(offset))
				}
				d.Stroke(0.6, MutedColor, ClosePolygon(box.Corners()))
			}})
		}
	}
	if m.UnusedControlName != "" && !m.IsCurve() {
		entries = append(entries, LegendEntry{Text: FormatSymbol(m.UnusedControlName) + " is not used", DrawSymbol: func(d *Drawing, box Rect) { d.Fill(box.Corners(), nonFiniteColor) }})
	}
	return entries
}
