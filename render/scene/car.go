package scene

import (
	"math"

	"bellmesh/render"
	"bellmesh/sim"
)

// car is a side view of car-on-hill. The terrain height is the integral of the problem's slope.
type car struct {
	y, v, u   int
	road      sim.Interval
	heights   []float64 // evenly spaced along the road
	minHeight float64
	unit      float64 // half the road's length, to which all sizes are proportional
	maxThrust float64
	maxSpeed  float64
}

func newCar(b *binder) *Scene {
	c := &car{y: b.findState("y"), v: b.findState("v"), u: b.findControl("u")}
	slope, ok := b.problem.CompileDefinition("slope")
	if !ok {
		b.recordMissing("a definition named slope")
		return nil
	}
	c.road = b.States[c.y].Range
	c.maxThrust = b.computeMaxMagnitude(c.u)
	c.maxSpeed = b.States[c.v].Range.Width() / 2
	c.unit = c.road.Width() / 2

	const stepCount = 120
	step := c.road.Width() / stepCount
	x := sim.NewBatch(b.Dim(), stepCount)
	u := sim.NewBatch(len(b.Controls), stepCount)
	slopes := make([]float64, stepCount)
	for k := range stepCount {
		x[c.y][k] = c.road.Lo + (float64(k)+0.5)*step
	}
	slope(x, u, slopes)
	c.heights = make([]float64, stepCount+1)
	maxHeight := 0.0
	for k, rise := range slopes {
		if rise-rise != 0 {
			b.recordMissing("a finite slope")
		}
		c.heights[k+1] = c.heights[k] + rise*step
		c.minHeight, maxHeight = min(c.minHeight, c.heights[k+1]), max(maxHeight, c.heights[k+1])
	}
	return &Scene{
		Axes: [2]int{c.y, c.v}, PlaybackSpeed: 0.7, renderer: c, hasGround: true, bottomMargin: 0.37 * c.unit,
		Hint:   "Drag a ring to place a car, or its arrow to give it speed",
		bounds: render.Rect{Min: pt(c.road.Lo-0.2*c.unit, c.minHeight-0.6*c.unit), Max: pt(c.road.Hi+0.2*c.unit, maxHeight+0.34*c.unit)},
	}
}

// interpolateHeight returns the road's height at position y.
func (c *car) interpolateHeight(y float64) float64 {
	stepCount := len(c.heights) - 1
	position := (c.road.Clamp(y) - c.road.Lo) / c.road.Width() * float64(stepCount)
	k := min(int(position), stepCount-1)
	rise := c.heights[k+1] - c.heights[k]
	return c.heights[k] + rise*(position-float64(k))
}

func (c *car) drawBackground(d *render.Drawing, vp *Viewport, _ [][]float64) {
	r := vp.Area
	unit := vp.scale * c.unit
	if !vp.isPrint {
		c.drawLandscape(d, vp)
	}
	var road []render.Point
	for k, h := range c.heights {
		road = append(road, vp.toDrawing(c.road.Lo+c.road.Width()*float64(k)/float64(len(c.heights)-1), h))
	}
	edge := road[0]
	top := road[len(road)-1]
	road = append(road, pt(r.Max.X+2, top.Y))
	cliff := []render.Point{
		pt(r.Max.X+2, r.Max.Y+2), pt(edge.X-0.15*unit, r.Max.Y+2),
		edge.Add(pt(-0.09*unit, 0.5*unit)), edge.Add(pt(-0.02*unit, 0.36*unit)), edge.Add(pt(0.015*unit, 0.2*unit)), edge.Add(pt(-0.012*unit, 0.1*unit)),
	}
	d.Fill(append(cliff, road...), render.RGB(0xe3ebd5))
	d.Stroke(3, render.RGB(0x5f8250), road)

	flag := pose{center: top, size: unit}
	d.DrawLine(2, darkGray, top, flag.transformPoint(0, 0.28))
	d.Fill(flag.transformPolygon(0, 0.28, 0.13, 0.235, 0, 0.19), green)
	sign := pose{center: edge, size: unit}
	d.DrawLine(2, darkGray, edge, sign.transformPoint(0, 0.14))
	d.Fill(sign.transformPolygon(-0.052, 0.13, 0.052, 0.13, 0, 0.22), red)
	d.Fill(sign.transformPolygon(-0.029, 0.143, 0.029, 0.143, 0, 0.193), render.White)
	vp.drawRuler(d, c.y, r.Max.Y-rulerHeight)
}

func (c *car) drawLandscape(d *render.Drawing, vp *Viewport) {
	r := vp.Area
	unit := vp.scale * c.unit
	d.Fill(r.Corners(), render.RGB(0xe9f3fc))
	horizon := vp.toDrawing(0, c.minHeight).Y
	for i, color := range []uint32{0xdce9f5, 0xcfe0ee} {
		layer := float64(i)
		ridge := []render.Point{r.Max, pt(r.Min.X, r.Max.Y)}
		for k := range 49 {
			along := float64(k) / 48
			height := 0.62 - 0.24*layer + 0.09*math.Sin(7*along+2.6*layer) + 0.035*math.Sin(17*along+layer)
			ridge = append(ridge, pt(r.Min.X+along*r.Width(), horizon-height*unit))
		}
		d.Fill(ridge, render.RGB(color))
	}
	for _, cloud := range []pose{{vp.toDrawing(c.road.Lo+0.25*c.unit, c.minHeight+0.92*c.unit), 0, unit}, {vp.toDrawing(c.road.Lo+1.05*c.unit, c.minHeight+1.03*c.unit), 0, 0.7 * unit}} {
		d.Fill(buildCapsule(cloud.transformPoint(-0.12, 0), cloud.transformPoint(0.12, 0), 0.035*cloud.size), render.White)
		d.FillCircle(cloud.transformPoint(-0.04, 0.035), 0.06*cloud.size, render.White)
		d.FillCircle(cloud.transformPoint(0.05, 0.022), 0.045*cloud.size, render.White)
	}
}

// locateTrail offsets the trail further below the road over time, so that reversals do not overlap.
func (c *car) locateTrail(vp *Viewport, x []float64, fraction float64) render.Point {
	h := c.interpolateHeight(x[c.y])
	return vp.toDrawing(x[c.y], h-c.unit*(0.06+0.16*fraction))
}

// computePose returns a pose with its origin on the road and the car's length as its unit.
func (c *car) computePose(vp *Viewport, y float64) pose {
	h := c.interpolateHeight(y)
	behind := c.interpolateHeight(y - 0.06*c.unit)
	ahead := c.interpolateHeight(y + 0.06*c.unit)
	dx := c.road.Clamp(y+0.06*c.unit) - c.road.Clamp(y-0.06*c.unit)
	return pose{vp.toDrawing(y, h), math.Atan2(ahead-behind, dx), 0.24 * c.unit * vp.scale}
}

func (c *car) drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle) {
	p := c.computePose(vp, x[c.y])
	if vp.isPrint {
		p.size *= 0.72 // reduces overlap between poses
	}
	d.Fill(p.transformPolygon(-0.48, 0.13, 0.48, 0.13, 0.51, 0.18, 0.5, 0.29, 0.45, 0.33, 0.25, 0.37, 0.12, 0.53, 0.06, 0.56,
		-0.24, 0.56, -0.3, 0.53, -0.41, 0.37, -0.48, 0.35, -0.51, 0.29, -0.51, 0.18), style.primaryColor())
	glass := style.fadeColor(render.RGB(0xeaf5fd))
	d.Fill(p.transformPolygon(-0.06, 0.37, 0.18, 0.37, 0.07, 0.505, -0.06, 0.505), glass)
	d.Fill(p.transformPolygon(-0.34, 0.37, -0.1, 0.37, -0.1, 0.505, -0.25, 0.505), glass)
	d.FillCircle(p.transformPoint(0.455, 0.265), 0.032*p.size, style.fadeColor(render.RGB(0xffe9a3)))
	for _, axle := range []float64{-0.28, 0.28} {
		drawWheel(d, p.transformPoint(axle, 0.14), 0.125*p.size, x[c.y]*vp.scale, style)
	}
	if u != nil && u[c.u] != 0 {
		normalizedControl := u[c.u] / c.maxThrust
		d.DrawArrow(0.065*p.size, style.fadeColor(render.ForegroundColor), p.transformPoint(-0.3*normalizedControl-0.06, 0.76), p.transformPoint(0.3*normalizedControl-0.06, 0.76))
		if !vp.isPrint {
			d.DrawText("thrust", p.transformPoint(-0.06, 0.76+19/p.size), render.AlignCenter, render.SmallFont, render.ForegroundColor)
		}
	}
}

func (c *car) buildHandles(vp *Viewport, x []float64) []Handle {
	const handleHeight = 0.27
	arrowScale := 0.4 * c.unit * vp.scale / c.maxSpeed
	p := c.computePose(vp, x[c.y])
	center := p.transformPoint(0, handleHeight)
	length := math.Copysign(speedToLength(math.Abs(x[c.v]), arrowScale), x[c.v])
	return []Handle{
		{At: center, Move: func(x []float64, target render.Point) {
			x[c.y] = vp.toScene(target).X
			for range 8 { // fixed-point iteration: on a slope the handle is not vertically above the contact point
				x[c.y] += 0.7 * (target.X - c.computePose(vp, x[c.y]).transformPoint(0, handleHeight).X) / vp.scale
			}
		}},
		{At: p.transformPoint(length/p.size, handleHeight), ArrowBase: &center, IsZeroVelocity: x[c.v] == 0, Move: func(x []float64, target render.Point) {
			p := c.computePose(vp, x[c.y])
			along := target.Sub(p.transformPoint(0, handleHeight)).Dot(render.Polar(1, -p.angle))
			x[c.v] = math.Copysign(lengthToSpeed(math.Abs(along), arrowScale), along)
		}},
	}
}
