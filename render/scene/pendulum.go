package scene

import (
	"math"

	"bellmesh/render"
	"bellmesh/sim"
)

// pendulum is a rod driven at its pivot, drawn one unit long.
type pendulum struct {
	theta, omega, u     int
	maxTorque, maxSpeed float64
	goal                sim.Box
}

func newPendulum(b *binder) *Scene {
	p := &pendulum{theta: b.findState("theta"), omega: b.findState("omega"), u: b.findControl("u"), goal: b.findGoalBounds()}
	p.maxTorque = b.computeMaxMagnitude(p.u)
	p.maxSpeed = b.States[p.omega].Range.Width() / 2
	return &Scene{
		Axes: [2]int{p.theta, p.omega}, PlaybackSpeed: 1, renderer: p,
		Hint:   "Drag a ring to lift the pendulum, or its arrow to swing it",
		bounds: render.NewRect(-1.5, -1.35, 3, 2.8),
	}
}

func (p *pendulum) drawBackground(d *render.Drawing, vp *Viewport, _ [][]float64) {
	if !vp.isPrint {
		d.Fill(vp.Area.Corners(), backgroundColor)
	}
	pivot := vp.toDrawing(0, 0)
	d.Stroke(1, render.GridColor, render.ClosePolygon(render.Circle(pivot, vp.scale)))
	for k := range 24 {
		angle := float64(k) * math.Pi / 12
		d.DrawLine(1, render.RGB(0xb9c2ce), offsetFromVertical(pivot, vp.scale, angle), offsetFromVertical(pivot, 1.04*vp.scale, angle))
	}
	if p.goal != nil {
		drawGoalSector(d, pivot, 1.2*vp.scale, p.goal[p.theta])
	}
	d.FillCircle(pivot, 0.12*vp.scale, render.RGB(0xc3cbd6))
}

// locateTrail increases the radius over time, so that successive swings do not overlap.
func (p *pendulum) locateTrail(vp *Viewport, x []float64, fraction float64) render.Point {
	return offsetFromVertical(vp.toDrawing(0, 0), vp.scale*(0.5+0.5*fraction), x[p.theta])
}

func (p *pendulum) drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle) {
	pivot := vp.toDrawing(0, 0)
	bob := offsetFromVertical(pivot, vp.scale, x[p.theta])
	d.Fill(buildCapsule(pivot, bob, 0.02*vp.scale), style.fadeColor(darkGray))
	d.FillCircle(bob, 0.11*vp.scale, style.primaryColor())
	d.FillCircle(pivot, 0.055*vp.scale, style.fadeColor(darkGray))
	d.FillCircle(pivot, 0.02*vp.scale, render.White)
	if u != nil && u[p.u] != 0 && !vp.isPrint {
		sweep := 1.1 * u[p.u] / p.maxTorque
		radius := 0.24 * vp.scale
		opposite := x[p.theta] + math.Pi/2 // opposite the rod
		arc := render.Arc(pivot, radius, opposite-sweep, opposite+sweep)
		end := arc[len(arc)-1]
		tangent := end.Sub(pivot).Unit().Perp().Mul(math.Copysign(12, sweep))
		d.Stroke(3.5, render.ForegroundColor, arc)
		d.DrawArrow(3.5, render.ForegroundColor, end.Sub(tangent.Mul(0.1)), end.Add(tangent))
		d.DrawText("torque", pivot.Add(pt((radius+26)*math.Cos(opposite), (radius+14)*math.Sin(opposite))), render.AlignCenter, render.SmallFont, render.ForegroundColor)
	}
}

func (p *pendulum) buildHandles(vp *Viewport, x []float64) []Handle {
	pivot := vp.toDrawing(0, 0)
	arrowScale := 0.6 * vp.scale / p.maxSpeed
	bob := offsetFromVertical(pivot, vp.scale, x[p.theta])
	length := math.Copysign(speedToLength(math.Abs(x[p.omega]), arrowScale), x[p.omega])
	return []Handle{
		{At: bob, Move: func(x []float64, target render.Point) { x[p.theta] = computeAngleFromVertical(pivot, target) }},
		{At: bob.Add(render.Polar(length, x[p.theta])), ArrowBase: &bob, IsZeroVelocity: x[p.omega] == 0, Move: func(x []float64, target render.Point) {
			along := target.Sub(pivot).Dot(render.Polar(1, x[p.theta]))
			x[p.omega] = math.Copysign(lengthToSpeed(math.Abs(along), arrowScale), along)
		}},
	}
}
