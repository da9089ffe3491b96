package render

import (
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

var curveGoalFill = RGB(0xcfe9dc) // white would be invisible on a curve's white background

// drawCurve draws a view of one state: regions as bands, the mesh as a rug plot, Γ as vertical lines.
func (p *Plot) drawCurve(d *Drawing) {
	m := p.Map
	r := p.Area
	toScreenX := func(x float64) float64 { return p.ToScreen(Point{X: x}).X }
	p.DrawGrid(d, GridColor.ScaleAlpha(0.6))
	for _, region := range m.allRegions() {
		for _, band := range p.findBands(region.LevelSet) {
			m.fillRegion(d, band, region.Outcome)
		}
	}
	for _, region := range m.EventRegions {
		for _, band := range p.findBands(region.LevelSet) {
			d.Fill(band.Corners(), m.getRegionTint(&region).ScaleAlpha(0.75))
		}
	}
	if m.RewardSign != 0 {
		p.fillCurveBySign(d)
	}
	for _, set := range m.ReachabilitySets {
		for _, band := range p.findBands(set.LevelSet) {
			set.fillSetPattern(d, band)
		}
		set.strokeSetOutline(d, p.toVerticalLines(set.Outline)...)
	}
	p.drawRug(d, m.Cells, r.Max.Y, 10, MutedColor)
	for _, point := range m.CloudPoints {
		d.FillCircle(Point{toScreenX(point.X), r.Max.Y - 5}, 1, MutedColor)
	}
	m.strokeSwitchingCurves(d, p.toVerticalLines(m.SwitchingCurves)...)
	m.strokeOpponentCurves(d, p.toVerticalLines(m.OpponentCurves)...)
	strokeBoundary(d, p.toVerticalLines(m.Boundary)...)
	if m.Family != nil {
		p.drawFamily(d)
	} else {
		width, color := m.selectCurveStyle()
		p.drawGraph(d, m.Field, width, color)
	}
}

const curveWidth = 1.6

// drawGraph draws a curve's field as a line, or as a point at each value of a discrete state.
func (p *Plot) drawGraph(d *Drawing, field *Grid, width float64, c Color) {
	if p.X.Values == nil {
		for _, line := range p.PolylinesToScreen(findSegments(field, vec.IsFinite)) {
			d.Stroke(width, c, line)
			if p.Map.UnusedControlName != "" && line[0].Sub(line[len(line)-1]).Len() < 4*width { // an event may fire at a single state
				d.FillCircle(line[0], width/2+2.5, c)
			}
		}
		return
	}
	radius := min(max(p.Area.Width()/float64(len(p.X.Values))/2.5, 1), 2*curveWidth) + (width-curveWidth)/2
	for at, value := range p.Map.IterateSamples(field) {
		if vec.IsFinite(value) {
			d.FillCircle(p.ToScreen(Point{at.X, float64(value)}), radius, c)
		}
	}
}

// drawRug marks the ends of a curve's cells, upwards from y. A discrete state has no cells.
func (p *Plot) drawRug(d *Drawing, cells []Rect, y, height float64, c Color) {
	last := p.Area.Min.X
	for k := 0; k < len(cells) && p.X.Values == nil; k++ {
		if x := p.ToScreen(Point{X: cells[k].Max.X}).X; x-last >= 1 || x < last {
			d.DrawLine(0.7, c, Point{x, y}, Point{x, y - height})
			last = x
		}
	}
}

// toVerticalLines returns a line across the plot for each of the single points of a curve's overlay.
func (p *Plot) toVerticalLines(points [][]Point) (lines [][]Point) {
	for _, point := range points {
		x := p.ToScreen(Point{X: point[0].X}).X
		lines = append(lines, []Point{{x, p.Area.Min.Y}, {x, p.Area.Max.Y}})
	}
	return lines
}

// findBands returns the vertical bands of the plot in which levelSet, which may be nil, is at least 0.
func (p *Plot) findBands(levelSet *Grid) (bands []Rect) {
	if levelSet == nil {
		return nil
	}
	for _, segment := range findSegments(levelSet, func(value float32) bool { return value >= 0 }) {
		from, to := p.ToScreen(Point{X: segment[0].X}).X, p.ToScreen(Point{X: segment[len(segment)-1].X}).X
		if from, to = max(from, p.Area.Min.X), min(to, p.Area.Max.X); to >= from {
			bands = append(bands, NewRect(from, p.Area.Min.Y, max(to-from, 1), p.Area.Height()))
		}
	}
	return bands
}

// fillCurveBySign colors the area between a reachability value and 0.
func (p *Plot) fillCurveBySign(d *Drawing) {
	for _, sign := range []float32{-1, 1} {
		for _, segment := range findSegments(p.Map.Field, func(value float32) bool { return sign*value > 0 && vec.IsFinite(value) }) {
			polygon := append(segment, Point{X: segment[len(segment)-1].X}, Point{X: segment[0].X})
			d.Fill(p.PolylinesToScreen([][]Point{polygon})[0], p.Map.getFaceColor(float64(sign)).ScaleAlpha(0.5))
		}
	}
	d.DrawLine(0.8, MutedColor, p.ToScreen(Point{X: p.X.Range.Lo}), p.ToScreen(Point{X: p.X.Range.Hi}))
}

// findSegments returns the maximal contiguous parts of a curve's graph whose values satisfy keep.
func findSegments(g *Grid, keep func(float32) bool) [][]Point {
	var lines [][]Point
	for k, v := range g.Values {
		if !keep(v) {
			continue
		}
		if k == 0 || !keep(g.Values[k-1]) {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], Point{g.NodePosition(k).X, float64(v)})
	}
	return lines
}

// fillRegion fills r in the style of a region with this outcome.
func (m *Map) fillRegion(d *Drawing, r Rect, outcome sim.Outcome) {
	switch {
	case outcome == sim.Infeasible:
		d.fillHatched(r)
	case outcome == sim.Obstacle:
		d.Fill(r.Corners(), obstacleFill)
	case m.IsCurve():
		d.Fill(r.Corners(), curveGoalFill)
	default:
		d.Fill(r.Corners(), goalFill)
	}
}

// DrawControlLaw plots the control of a run against its state, up to time t. It returns false, and draws
// nothing, unless the map is the curve of a policy on a numerical scale, and runs have no jumps.
func (p *Plot) DrawControlLaw(d *Drawing, run *sim.Run, t float64, c Color) bool {
	m := p.Map
	if !m.IsCurve() || m.EventNames != nil || m.IsDiscreteTime || m.ControlNames == nil || !m.IsContinuous() || m.ControlIndex < 0 || m.ControlIndex >= len(run.Controls[0]) {
		return false
	}
	var line []Point
	for k := range SelectRows(run, t) {
		line = append(line, Point{run.States[k][m.View.Axes[0]], run.Controls[k][m.ControlIndex]})
	}
	d.WithClip(p.Area, func() { d.StrokeWithHalo(2, c, White, p.PolylinesToScreen([][]Point{line})...) })
	return true
}
