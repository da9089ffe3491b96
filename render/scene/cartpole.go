package scene

import (
	"bellmesh/render"
	"bellmesh/sim"
)

// cartPole is a side view of a pole hinged on a cart. The hinge moves along the scene's x axis.
type cartPole struct {
	y, theta, u int
	rail        sim.Interval
	length      float64
	unit        float64 // the cart's width
	maxForce    float64
	goal        sim.Box
}

func newCartPole(b *binder) *Scene {
	c := &cartPole{y: b.findState("y"), theta: b.findState("theta"), u: b.findControl("u"), goal: b.findGoalBounds()}
	c.rail = b.States[c.y].Range
	c.maxForce = b.computeMaxMagnitude(c.u)
	c.unit = c.rail.Width() / 8
	c.length = max(2*b.findParameter("half_length", 0.5), c.unit/2)
	return &Scene{
		Axes: [2]int{c.theta, b.findState("omega")}, PlaybackSpeed: 0.6, renderer: c, hasGround: true,
		Hint:   "Drag the rings to place the cart and the tip of the pole",
		bounds: render.Rect{Min: pt(c.rail.Lo-0.7*c.unit, -c.length-1.4*c.unit), Max: pt(c.rail.Hi+0.7*c.unit, c.length+0.8*c.unit)},
	}
}

func (c *cartPole) drawBackground(d *render.Drawing, vp *Viewport, _ [][]float64) {
	if !vp.isPrint {
		d.Fill(vp.Area.Corners(), backgroundColor)
		legend := vp.Area.Min.Add(pt(16, 20)) // in the corner, since the pole would occlude a label at the arrow
		d.DrawArrow(4, render.ForegroundColor, legend, legend.Add(pt(30, 0)))
		d.DrawText("force on the cart", legend.Add(pt(38, 0)), render.AlignLeft, render.SmallFont, render.ForegroundColor)
	}
	unit := c.unit * vp.scale
	railY := vp.toDrawing(0, -0.44*c.unit).Y
	from, to := vp.toDrawing(c.rail.Lo, 0).X-unit/2, vp.toDrawing(c.rail.Hi, 0).X+unit/2
	floor := vp.toDrawing(0, -c.length-0.3*c.unit).Y
	if !vp.isPrint {
		d.Fill(render.Rect{Min: pt(vp.Area.Min.X, floor), Max: vp.Area.Max}.Corners(), render.RGB(0xe9edf3))
	}
	for _, x := range []float64{from, to} {
		d.Fill(render.NewRect(x-0.05*unit, railY, 0.1*unit, floor-railY).Corners(), render.RGB(0xc3cbd6))
	}
	d.Fill(render.NewRect(from, railY, to-from, 0.08*unit).Corners(), render.RGB(0x8793a3))
	if c.goal != nil {
		goalRange := c.goal[c.y]
		d.Fill(render.NewRect(vp.toDrawing(goalRange.Lo, 0).X, railY, goalRange.Width()*vp.scale, 0.08*unit).Corners(), green)
		drawGoalSector(d, vp.toDrawing(goalRange.Mid(), 0), 1.14*c.length*vp.scale, c.goal[c.theta])
	}
	for _, x := range []float64{from, to} {
		d.Fill(render.NewRect(x-0.07*unit, railY-0.4*unit, 0.14*unit, 0.5*unit).RoundCorners(2), darkGray)
	}
	vp.drawRuler(d, c.y, floor)
}

func (c *cartPole) locateTrail(vp *Viewport, x []float64, _ float64) render.Point {
	return offsetFromVertical(vp.toDrawing(x[c.y], 0), c.length*vp.scale, x[c.theta])
}

func (c *cartPole) drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle) {
	p := pose{center: vp.toDrawing(x[c.y], 0), size: c.unit * vp.scale}
	if vp.isPrint && style.fadeFraction > 0 { // complete carts would occlude the earlier poles
		d.Fill(buildCapsule(p.center, c.locateTrail(vp, x, 0), 0.04*p.size), style.primaryColor())
		d.FillCircle(p.center, 0.08*p.size, style.fadeColor(darkGray))
		return
	}
	d.Fill(render.Rect{Min: p.transformPoint(-0.45, 0.12), Max: p.transformPoint(0.45, -0.3)}.RoundCorners(0.08*p.size), style.fadeColor(darkGray))
	for _, axle := range []float64{-0.26, 0.26} {
		drawWheel(d, p.transformPoint(axle, -0.31), 0.13*p.size, x[c.y]*vp.scale, style)
	}
	if u != nil && u[c.u] != 0 {
		normalizedControl := u[c.u] / c.maxForce
		side := 0.5
		if normalizedControl < 0 {
			side = -side
		}
		d.DrawArrow(0.09*p.size, render.ForegroundColor, p.transformPoint(side, -0.1), p.transformPoint(side+0.8*normalizedControl, -0.1))
	}
	tip := c.locateTrail(vp, x, 0)
	d.Fill(buildCapsule(p.center, tip, 0.065*p.size), style.primaryColor())
	d.FillCircle(p.center, 0.1*p.size, style.darkColor())
	d.FillCircle(p.center, 0.04*p.size, render.White)
}

func (c *cartPole) buildHandles(vp *Viewport, x []float64) []Handle {
	return []Handle{
		{At: vp.toDrawing(x[c.y], 0), Move: func(x []float64, target render.Point) { x[c.y] = vp.toScene(target).X }},
		{At: c.locateTrail(vp, x, 0), Move: func(x []float64, target render.Point) {
			x[c.theta] = computeAngleFromVertical(vp.toDrawing(x[c.y], 0), target)
		}},
	}
}
