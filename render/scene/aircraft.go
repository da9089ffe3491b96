package scene

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

var (
	skyColor     = render.RGB(0xeef5fa)
	skyGridColor = render.RGB(0xdde7f0)
)

// aircraft is a top view of the rendezvous. The zones and the meeting point are the problem's regions.
type aircraft struct {
	x, y, heading, t int
	windDirection    int          // the index of that disturbance, or −1 if there is none
	timeRange        sim.Interval // range of state t
	zones            []render.Region
	goal             sim.Box
}

func newAircraft(b *binder) *Scene {
	a := &aircraft{x: b.findState("x"), y: b.findState("y"), heading: b.findState("heading"), t: b.findState("t"), goal: b.findGoalBounds()}
	if b.missing != "" {
		return nil
	}
	a.windDirection = slices.Index(b.ControlNames(), "wind_direction")
	a.timeRange = b.States[a.t].Range
	for _, r := range render.SliceRegions(b.Model, [2]int{a.x, a.y}, b.Starts[0]) {
		if r.Outcome == sim.Obstacle && r.LevelSet != nil {
			a.zones = append(a.zones, r)
		}
	}
	return &Scene{
		Axes: [2]int{a.x, a.y}, PlaybackSpeed: 3, renderer: a, isTopView: true, bounds: b.planeBounds(a.x, a.y), movableObjects: b.findMovableObjects("meet"),
		Hint: "Drag a ring to place an aircraft, or its arrow to turn it",
	}
}

func (a *aircraft) drawBackground(d *render.Drawing, vp *Viewport, states [][]float64) {
	if !vp.isPrint {
		d.Fill(vp.Area.Corners(), skyColor)
	}
	vp.buildAxes().DrawGrid(d, skyGridColor)
	for _, zone := range a.zones {
		a.drawZone(d, vp, zone)
	}
	if m := a.goal; m != nil {
		center := vp.toDrawing(m[a.x].Mid(), m[a.y].Mid())
		radius := m[a.x].Width() / 2 * vp.scale
		drawTarget(d, center, radius, green)
		if m[a.heading].Width() < math.Pi {
			course := pose{center, m[a.heading].Mid(), 1}
			d.DrawArrow(2, green, course.transformPoint(radius+3, 0), course.transformPoint(radius+25, 0))
		}
		vp.drawLabel(d, "meet at t = "+render.FormatNumber(m[a.t].Mid(), 3), center.Add(pt(14, radius+18)), green.Mix(render.ForegroundColor, 0.3))
	}
	if len(states) > 0 {
		t := a.timeRange.Lo
		for _, x := range states {
			t = max(t, x[a.t])
		}
		a.drawClock(d, vp, t)
	}
	if a.windDirection >= 0 {
		d.DrawText("grey arrows: wind", vp.Area.Max.Sub(pt(8, 12)), render.AlignRight, render.SmallFont, darkGray)
	}
}

func (a *aircraft) drawZone(d *render.Drawing, vp *Viewport, zone render.Region) {
	middle := zone.LevelSet.Bounds.Center()
	containsCenter := zone.LevelSet.Interpolate(middle) >= 0 // false for a complement, such as the outside of a circle
	for _, outline := range zone.Outline {
		line := make([]render.Point, len(outline))
		for k, p := range outline {
			line[k] = vp.toDrawing(p.X, p.Y)
		}
		if containsCenter && len(zone.Outline) == 1 && line[0] == line[len(line)-1] {
			d.Fill(line[1:], render.RGB(0xf5d9d6))
		}
		d.Stroke(1.3, red, line)
	}
	if containsCenter {
		lines := render.SmallFont.Wrap(zone.Name, max(zone.LevelSet.Bounds.Width()*vp.scale-12, 34), 2)
		for k, text := range lines {
			vp.drawLabel(d, text, vp.toDrawing(middle.X, middle.Y).Add(pt(0, 13*float64(k)-6.5*float64(len(lines)-1))), red.Mix(render.ForegroundColor, 0.25))
		}
	}
}

// drawClock draws a dial with one revolution per timeRange, and marks the goal's time interval.
func (a *aircraft) drawClock(d *render.Drawing, vp *Viewport, t float64) {
	const radius = 25
	center := pt(vp.Area.Max.X-radius-14, vp.Area.Min.Y+radius+12)
	angle := func(t float64) float64 {
		return 2 * math.Pi * (a.timeRange.Clamp(t) - a.timeRange.Lo) / a.timeRange.Width()
	}
	d.FillCircle(center, radius+1.5, darkGray)
	d.FillCircle(center, radius, render.White)
	if a.goal != nil {
		goalTime := a.goal[a.t]
		d.Fill(append(render.Arc(center, radius, angle(goalTime.Lo)-math.Pi/2, angle(goalTime.Hi)-math.Pi/2), center), green.ScaleAlpha(0.6))
	}
	for k := range 12 {
		d.DrawLine(1, darkGray, offsetFromVertical(center, radius-4, float64(k)*math.Pi/6), offsetFromVertical(center, radius, float64(k)*math.Pi/6))
	}
	d.Fill(buildCapsule(center, offsetFromVertical(center, radius-6, angle(t)), 1.2), render.ForegroundColor)
	d.FillCircle(center, 2.6, render.ForegroundColor)
	d.DrawText("t = "+render.FormatFixed(t, 0.1), center.Add(pt(0, radius+13)), render.AlignCenter, boldFont, render.ForegroundColor)
}

func (a *aircraft) locateTrail(vp *Viewport, x []float64, _ float64) render.Point {
	return vp.toDrawing(x[a.x], x[a.y])
}

func (a *aircraft) drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle) {
	center := a.locateTrail(vp, x, 0)
	drawAircraft(d, vp, center, x[a.heading], style.primaryColor())
	if a.windDirection >= 0 && u != nil { // the arrow blows onto the aircraft
		wind := pose{center, u[a.windDirection], computeAircraftSize(vp)}
		d.DrawArrow(wind.size/8, style.fadeColor(darkGray), wind.transformPoint(-2.7, 0), wind.transformPoint(-1.2, 0))
	}
}

func computeAircraftSize(vp *Viewport) float64 {
	size := min(max(vp.Area.Width()/28, 9), 22)
	if vp.isPrint {
		return 0.65 * size // reduces overlap between poses
	}
	return size
}

func drawAircraft(d *render.Drawing, vp *Viewport, center render.Point, heading float64, c render.Color) {
	outline := pose{center, heading, computeAircraftSize(vp)}.transformSymmetric(1, 0, 0.93, 0.08, 0.75, 0.13, 0.28, 0.13, -0.25, 0.98, -0.43, 0.98, -0.16, 0.13,
		-0.64, 0.1, -0.88, 0.42, -1.01, 0.42, -0.9, 0)
	d.Stroke(2, render.White, render.ClosePolygon(outline))
	d.Fill(outline, c)
}

func (a *aircraft) buildHandles(vp *Viewport, x []float64) []Handle {
	return vp.newCourseHandles(x, a.x, a.y, a.heading)
}

// newCourseHandles returns the handles that set states i and j to a position, and a third to a heading.
func (vp *Viewport) newCourseHandles(x []float64, i, j, heading int) []Handle {
	center := vp.toDrawing(x[i], x[j])
	return []Handle{
		vp.newPositionHandle(x, i, j),
		{At: pose{center, x[heading], 1}.transformPoint(40, 0), ArrowBase: &center, Move: func(x []float64, target render.Point) {
			x[heading] = -target.Sub(vp.toDrawing(x[i], x[j])).Angle()
		}},
	}
}
