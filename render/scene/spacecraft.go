package scene

import (
	"math"
	"math/rand/v2"

	"bellmesh/render"
	"bellmesh/sim"
)

// spacecraft is a top view of a spacecraft with a planet, a dust cloud and a target.
type spacecraft struct {
	x, y, vx, vy, ux, uy int
	planet, dust, target disk
	maxSpeed             float64
}

// disk is a circular object. Its radius is 0 if the problem does not have it.
type disk struct{ x, y, radius float64 }

var (
	flameOuter = render.RGB(0xf59e2c)
	flameInner = render.RGB(0xfff1b8)
)

func newSpacecraft(b *binder) *Scene {
	findDisk := func(name string) disk {
		return disk{b.findParameter(name+"_x", 0), b.findParameter(name+"_y", 0), b.findParameter(name+"_radius", 0)}
	}
	c := &spacecraft{
		x: b.findState("x"), y: b.findState("y"), vx: b.findState("vx"), vy: b.findState("vy"), ux: b.findControl("ux"), uy: b.findControl("uy"),
		planet: findDisk("planet"), dust: findDisk("dust"), target: findDisk("target"),
	}
	c.maxSpeed = b.States[c.vx].Range.Width() / 2
	return &Scene{
		Axes: [2]int{c.x, c.y}, PlaybackSpeed: 5, renderer: c, isTopView: true, bounds: b.planeBounds(c.x, c.y), movableObjects: b.findMovableObjects("planet", "dust", "target"),
		Hint: "Drag a ring to place a spacecraft, or its arrow to set its velocity",
	}
}

func (c *spacecraft) drawBackground(d *render.Drawing, vp *Viewport, _ [][]float64) {
	random := rand.New(rand.NewPCG(1, 2)) // fixed seed, so that every frame has the same stars
	text := render.MutedColor
	dust := render.RGB(0x7d62b0)
	target := green
	if vp.isPrint {
		vp.buildAxes().DrawGrid(d, render.GridColor.ScaleAlpha(0.6))
	} else {
		text = render.RGB(0xb4bfd6)
		dust = render.RGB(0xb79be8)
		target = render.RGB(0x55e0a8)
		d.Fill(vp.Area.Corners(), render.RGB(0x0e1530))
		vp.buildAxes().DrawGrid(d, render.White.ScaleAlpha(0.06))
		for range 110 {
			star := vp.Area.Min.Add(pt(random.Float64()*vp.Area.Width(), random.Float64()*vp.Area.Height()))
			size := random.Float64()
			d.FillCircle(star, 0.5+0.7*size*size, render.White.ScaleAlpha(0.25+0.5*size))
		}
	}
	drawObject := func(object disk, name string, labelDirection render.Point, draw func(center render.Point, radius float64)) {
		if object.radius > 0 {
			center := vp.toDrawing(object.x, object.y)
			radius := object.radius * vp.scale
			draw(center, radius)
			vp.drawLabel(d, name, center.Add(pt(labelDirection.X*(radius+8+render.SmallFont.MeasureWidth(name)/2), labelDirection.Y*(radius+12))), text)
		}
	}
	drawObject(c.dust, "dust cloud", pt(0, 1), func(center render.Point, radius float64) {
		for k := range 8 {
			d.FillCircle(center, radius*(1-float64(k)/9), dust.ScaleAlpha(0.055))
		}
		for range 90 {
			d.FillCircle(center.Add(render.Polar(radius*math.Pow(random.Float64(), 0.65), 2*math.Pi*random.Float64())), 0.7, dust.ScaleAlpha(0.7))
		}
	})
	drawObject(c.planet, "planet", pt(-1, 0), func(center render.Point, radius float64) {
		for k := range 4 {
			d.FillCircle(center, radius*(1.12+0.14*float64(k)), render.RGB(0x6fb1ff).ScaleAlpha(0.07))
		}
		d.FillCircle(center, radius, render.RGB(0x35619f))
		d.FillCircle(center.Sub(pt(0.11*radius, 0.11*radius)), 0.84*radius, render.RGB(0x5b98dd))
		d.FillCircle(center.Sub(pt(0.35*radius, 0.3*radius)), 0.27*radius, render.RGB(0x8fc1f2))
		d.FillCircle(center.Add(pt(0.2*radius, 0.22*radius)), 0.17*radius, render.RGB(0x8fc1f2))
	})
	drawObject(c.target, "target", pt(0, -1), func(center render.Point, radius float64) { drawTarget(d, center, radius, target) })
}

// drawTarget marks a goal position.
func drawTarget(d *render.Drawing, center render.Point, radius float64, c render.Color) {
	d.FillCircle(center, radius, c.ScaleAlpha(0.22))
	d.Stroke(1.5, c, render.ClosePolygon(render.Circle(center, radius)))
	d.FillCircle(center, min(2, radius/2), c)
}

func (c *spacecraft) locateTrail(vp *Viewport, x []float64, _ float64) render.Point {
	return vp.toDrawing(x[c.x], x[c.y])
}

// computeExhaustPose returns the pose whose x axis is opposite to the thrust, and whether the thrust is nonzero.
func (c *spacecraft) computeExhaustPose(center render.Point, u []float64, size float64) (pose, bool) {
	if u == nil || u[c.ux] == 0 && u[c.uy] == 0 {
		return pose{}, false
	}
	return pose{center, math.Atan2(-u[c.uy], -u[c.ux]), size}, true
}

// decorateTrail draws a small flame wherever a thruster fired.
func (c *spacecraft) decorateTrail(d *render.Drawing, vp *Viewport, run *sim.Run, t float64) {
	last := pt(math.Inf(1), 0)
	for k := range render.SelectRows(run, t) {
		at := c.locateTrail(vp, run.States[k], 0)
		if p, firing := c.computeExhaustPose(at, run.Controls[k], min(max(vp.Area.Width()/27, 11), 20)); firing && at.Sub(last).Len() > 0.65*p.size {
			d.Fill(p.transformSymmetric(0, 0, 0.2, 0.13, 0.42, 0.16, 1, 0), flameOuter.ScaleAlpha(0.9))
			d.Fill(p.transformSymmetric(0.05, 0, 0.28, 0.07, 0.6, 0), flameInner)
			last = at
		}
	}
}

func (c *spacecraft) drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle) {
	size := min(max(vp.Area.Width()/36, 8), 18)
	p := pose{c.locateTrail(vp, x, 0), math.Pi / 4, size}
	if vp.isPrint {
		d.DrawStateMarker(p.center, 2.4, style.color) // the complete body would occlude the flames
		return
	}
	if e, firing := c.computeExhaustPose(p.center, u, size); firing {
		d.Fill(e.transformSymmetric(0.4, 0, 0.6, 0.24, 1, 0.3, 2.1, 0), flameOuter)
		d.Fill(e.transformSymmetric(0.4, 0, 0.85, 0.15, 1.4, 0), flameInner)
	}
	hull := render.RGB(0xe8edf5)
	d.DrawLine(0.14*size, hull, p.transformPoint(-0.8, 0), p.transformPoint(0.8, 0))
	for _, labelDirection := range []float64{-1, 1} {
		d.Fill(p.transformPolygon(0.62*labelDirection, -0.3, 1.35*labelDirection, -0.3, 1.35*labelDirection, 0.3, 0.62*labelDirection, 0.3), vp.adjustForBackground(style.color))
	}
	d.FillCircle(p.center, 0.48*size, hull)
	d.FillCircle(p.center, 0.27*size, style.color)
}

func (c *spacecraft) buildHandles(vp *Viewport, x []float64) []Handle {
	arrowScale := 0.3 * vp.Area.Width() / c.maxSpeed
	center := c.locateTrail(vp, x, 0)
	velocity := pt(x[c.vx], -x[c.vy])
	return []Handle{
		vp.newPositionHandle(x, c.x, c.y),
		{At: center.Add(velocity.Unit().Mul(speedToLength(velocity.Len(), arrowScale))), ArrowBase: &center, IsZeroVelocity: velocity.Len() == 0, Move: func(x []float64, target render.Point) {
			arrow := target.Sub(c.locateTrail(vp, x, 0))
			v := arrow.Unit().Mul(lengthToSpeed(arrow.Len(), arrowScale))
			x[c.vx], x[c.vy] = v.X, -v.Y
		}},
	}
}
