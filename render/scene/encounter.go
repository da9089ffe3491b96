package scene

import (
	"math"
	"slices"

	"bellmesh/render"
)

// encounter is what the scenes of two players in relative coordinates share: the controller's vehicle in gray, and
// the opponent at the states x and y of its frame, in the run's color.
type encounter struct {
	*movingFrame
	x, y   int
	radius float64 // of the circle around the vehicle in which the players meet
}

func newEncounter(b *binder) encounter {
	return encounter{x: b.findState("x"), y: b.findState("y"), movingFrame: newMovingFrame(b), radius: b.requireParameter("radius")}
}

// drawGround draws a grid over the whole area, and the length of a cell.
func drawGround(d *render.Drawing, vp *Viewport, background, gridColor render.Color) {
	if !vp.isPrint {
		d.Fill(vp.Area.Corners(), background)
	}
	lo, hi := vp.toScene(pt(vp.Area.Min.X, vp.Area.Max.Y)), vp.toScene(pt(vp.Area.Max.X, vp.Area.Min.Y))
	spacing := math.Pow(10, math.Floor(math.Log10(vp.scene.bounds.Width()/4)))
	if vp.scene.bounds.Width() > 20*spacing {
		spacing *= 5
	}
	if !(spacing*vp.scale >= 4) {
		return
	}
	for k := math.Ceil(lo.X / spacing); k*spacing < hi.X; k++ {
		d.DrawLine(1, gridColor, vp.toDrawing(k*spacing, lo.Y), vp.toDrawing(k*spacing, hi.Y))
	}
	for k := math.Ceil(lo.Y / spacing); k*spacing < hi.Y; k++ {
		d.DrawLine(1, gridColor, vp.toDrawing(lo.X, k*spacing), vp.toDrawing(hi.X, k*spacing))
	}
	caption := "seen from the ground; grid spacing " + render.FormatNumber(spacing, 3)
	d.DrawText(caption, pt(vp.Area.Min.X+8, vp.Area.Max.Y-12), render.AlignLeft, render.SmallFont, render.MutedColor)
}

func (e *encounter) locateTrail(vp *Viewport, x []float64, _ float64) render.Point {
	return e.getPose(vp, x).transformPoint(x[e.x], x[e.y])
}

// drawCircle draws the circle around the vehicle, more strongly while the opponent is within it. It returns the vehicle's pose.
func (e *encounter) drawCircle(d *render.Drawing, vp *Viewport, x []float64, c render.Color, style bodyStyle) pose {
	vehicle := e.getPose(vp, x)
	opacity := 0.1
	if math.Hypot(x[e.x], x[e.y]) <= e.radius*(1+1e-6) { // a run that ends on the circle has met it
		opacity = 0.35
	}
	if style.fadeFraction == 0 {
		d.FillCircle(vehicle.center, e.radius*vp.scale, c.ScaleAlpha(opacity))
		d.Stroke(1.3, c, render.Arc(vehicle.center, e.radius*vp.scale, 0, 2*math.Pi))
	}
	return vehicle
}

func (e *encounter) locateSecondTrail(vp *Viewport, x []float64, _ float64) render.Point {
	return e.getPose(vp, x).center
}

// air3D is a top view of two aircraft, with the collision circle around the one that evades.
type air3D struct {
	encounter
	heading int // the index of the pursuer's heading relative to the evader's
}

func newAir3D(b *binder) *Scene {
	a := &air3D{newEncounter(b), b.findState("psi")}
	xRange, yRange := b.States[a.x].Usual, b.States[a.y].Usual
	bounds := render.NewRect(xRange.Lo, yRange.Lo, xRange.Width(), yRange.Width())
	margin := max(math.Abs(a.radius), b.States[a.y].Range.Width()/10)
	return &Scene{
		Axes: [2]int{a.x, a.y}, PlaybackSpeed: 0.7, renderer: a, frame: a.movingFrame, bounds: bounds.Crop(-margin/2, -margin, -margin/2, -margin),
		Hint: "Drag a ring to place the pursuer, or its arrow to turn it", SteeringControls: []int{a.turnControl, slices.Index(b.ControlNames(), "d")},
	}
}

func (a *air3D) drawBackground(d *render.Drawing, vp *Viewport, _ [][]float64) {
	drawGround(d, vp, skyColor, skyGridColor)
}

func (a *air3D) drawBody(d *render.Drawing, vp *Viewport, x, _ []float64, style bodyStyle) {
	evader := a.drawCircle(d, vp, x, red, style)
	drawAircraft(d, vp, evader.center, evader.angle, style.fadeColor(darkGray))
	drawAircraft(d, vp, a.locateTrail(vp, x, 0), evader.angle+x[a.heading], style.primaryColor())
}

func (a *air3D) buildHandles(vp *Viewport, x []float64) []Handle {
	return vp.newCourseHandles(x, a.x, a.y, a.heading)
}

// chauffeur is a top view of a car that chases a pedestrian, with the circle of capture around it.
type chauffeur struct{ encounter }

func newChauffeur(b *binder) *Scene {
	c := &chauffeur{newEncounter(b)}
	bounds := b.planeBounds(c.x, c.y)
	return &Scene{
		Axes: [2]int{c.x, c.y}, PlaybackSpeed: 1.5, renderer: c, frame: c.movingFrame, bounds: bounds.Inset(min(bounds.Width(), bounds.Height()) / 10),
		Hint: "Drag a ring to place the pedestrian", SteeringControls: []int{c.turnControl},
	}
}

func (c *chauffeur) drawBackground(d *render.Drawing, vp *Viewport, _ [][]float64) {
	drawGround(d, vp, render.RGB(0xf1f2f0), render.RGB(0xe0e3df))
}

func (c *chauffeur) drawBody(d *render.Drawing, vp *Viewport, x, _ []float64, style bodyStyle) {
	car := c.drawCircle(d, vp, x, green, style)
	car.size = min(max(0.85*c.radius*vp.scale, 8), 22)
	d.Fill(car.transformSymmetric(1, 0, 0.97, 0.3, 0.8, 0.46, -0.85, 0.46, -1, 0.32, -1, 0), style.fadeColor(darkGray))
	d.Fill(car.transformSymmetric(0.55, 0, 0.48, 0.36, 0.18, 0.3, 0.2, 0), style.fadeColor(skyColor))
	d.Fill(car.transformSymmetric(-0.5, 0, -0.48, 0.3, -0.7, 0.33, -0.73, 0), style.fadeColor(skyColor))
	pedestrian := c.locateTrail(vp, x, 0)
	radius := 5.5
	if vp.isPrint {
		radius = 3
	}
	d.FillCircle(pedestrian, radius+1, render.White)
	d.FillCircle(pedestrian, radius, style.primaryColor())
}

func (c *chauffeur) buildHandles(vp *Viewport, x []float64) []Handle {
	return []Handle{vp.newPositionHandle(x, c.x, c.y)}
}
