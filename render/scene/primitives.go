package scene

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

var (
	darkGray        = render.RGB(0x46505e)
	green           = render.RGB(0x1a8f62)
	red             = render.RGB(0xc2413b)
	backgroundColor = render.RGB(0xf6f8fb)
	pt              = render.Pt
	boldFont        = render.Font{Size: 12, Bold: true}
)

// bodyStyle is the coloring of a body. Fading blends with the background instead of reducing opacity,
// so that overlapping parts do not show through each other.
type bodyStyle struct {
	color        render.Color
	fadeFraction float64
}

func (style bodyStyle) fadeColor(c render.Color) render.Color {
	return c.Mix(backgroundColor, style.fadeFraction)
}
func (style bodyStyle) primaryColor() render.Color { return style.fadeColor(style.color) }
func (style bodyStyle) darkColor() render.Color {
	return style.fadeColor(style.color.Mix(render.ForegroundColor, 0.35))
}

// pose maps local coordinates (y up, in units of size, rotated counterclockwise by angle) to the drawing.
type pose struct {
	center      render.Point
	angle, size float64
}

func (p pose) transformPoint(x, y float64) render.Point {
	along := render.Polar(p.size, -p.angle)
	return p.center.Add(along.Mul(x)).Sub(along.Perp().Mul(y))
}

// transformPolygon transforms a polygon given as x, y, x, y, …
func (p pose) transformPolygon(xy ...float64) []render.Point {
	points := make([]render.Point, len(xy)/2)
	for k := range points {
		points[k] = p.transformPoint(xy[2*k], xy[2*k+1])
	}
	return points
}

// transformSymmetric transforms a polygon that is symmetric about its x axis, given the half from front to back.
func (p pose) transformSymmetric(xy ...float64) []render.Point {
	points := p.transformPolygon(xy...)
	for k := len(points) - 2; k > 0; k-- {
		points = append(points, p.transformPoint(xy[2*k], -xy[2*k+1]))
	}
	return points
}

// buildCapsule returns the outline of a bar with round ends.
func buildCapsule(from, to render.Point, radius float64) []render.Point {
	angle := to.Sub(from).Angle()
	return append(render.Arc(to, radius, angle-math.Pi/2, angle+math.Pi/2), render.Arc(from, radius, angle+math.Pi/2, angle+3*math.Pi/2)...)
}

// drawWheel draws a wheel that has rolled the given distance to the right.
func drawWheel(d *render.Drawing, center render.Point, radius, distance float64, style bodyStyle) {
	d.FillCircle(center, radius, style.fadeColor(render.ForegroundColor))
	d.FillCircle(center, 0.55*radius, style.fadeColor(render.GridColor))
	spoke := render.Polar(0.55*radius, distance/radius)
	d.DrawLine(radius/5, style.fadeColor(darkGray), center.Sub(spoke), center.Add(spoke))
}

// rulerHeight is the height of a ruler with its labels, in drawing units.
const rulerHeight = 44

// drawRuler draws the scale of the state along the scene's x axis, at drawing coordinate y.
func (vp *Viewport) drawRuler(d *render.Drawing, state int, y float64) {
	v := vp.scene.Model.States[state]
	inset := 10 / vp.scale // half the width of a tick label
	v.Range = sim.Interval{Lo: max(v.Range.Lo, vp.scene.bounds.Min.X+inset), Hi: min(v.Range.Hi, vp.scene.bounds.Max.X-inset)}
	if v.Range.Width() <= 0 {
		return
	}
	from, to := vp.toDrawing(v.Range.Lo, 0).X, vp.toDrawing(v.Range.Hi, 0).X
	d.DrawLine(1, darkGray, pt(from, y), pt(to, y))
	for _, t := range (&render.Axis{Range: v.Range}).ComputeTicks(int((to - from) / 60)) {
		x := vp.toDrawing(t.Value, 0).X
		d.DrawLine(1, darkGray, pt(x, y), pt(x, y+5))
		d.DrawText(t.Label, pt(x, y+14), render.AlignCenter, render.SmallFont, render.ForegroundColor)
	}
	d.DrawText(vp.scene.axisLabel(0, state), pt((from+to)/2, y+31), render.AlignCenter, render.LabelFont, render.ForegroundColor)
}

// drawLabel draws centered text, shifted horizontally to stay inside the area.
func (vp *Viewport) drawLabel(d *render.Drawing, text string, at render.Point, c render.Color) {
	half := render.SmallFont.MeasureWidth(text)/2 + 3
	if vp.Area.Contains(at) {
		at.X = sim.Interval{Lo: vp.Area.Min.X + half, Hi: vp.Area.Max.X - half}.Clamp(at.X)
		d.DrawText(text, at, render.AlignCenter, render.SmallFont, c)
	}
}

// minArrowLength keeps the tip of a zero-velocity arrow separately draggable from the body.
const minArrowLength = 30

// speedToLength and lengthToSpeed convert between a speed and its arrow; scale is in drawing units per unit of speed.
func speedToLength(speed, arrowScale float64) float64 { return minArrowLength + arrowScale*speed }
func lengthToSpeed(length, arrowScale float64) float64 {
	return max(length-minArrowLength, 0) / arrowScale
}

// newPositionHandle returns the handle that sets states i and j to a position in a top view.
func (vp *Viewport) newPositionHandle(x []float64, i, j int) Handle {
	return Handle{At: vp.toDrawing(x[i], x[j]), Move: func(x []float64, target render.Point) {
		p := vp.toScene(target)
		x[i], x[j] = p.X, p.Y
	}}
}

// computeAngleFromVertical returns the clockwise angle from the upward vertical to the line from pivot to p.
func computeAngleFromVertical(pivot, p render.Point) float64 {
	return math.Atan2(p.X-pivot.X, pivot.Y-p.Y)
}

// offsetFromVertical returns the point at distance length from pivot, at a clockwise angle from the upward vertical.
func offsetFromVertical(pivot render.Point, length, angle float64) render.Point {
	return pivot.Add(render.Polar(length, angle-math.Pi/2))
}

// drawGoalSector marks the angles from the upward vertical that a goal accepts.
func drawGoalSector(d *render.Drawing, pivot render.Point, length float64, angles sim.Interval) {
	if angles.Width() < math.Pi {
		d.Fill(append(render.Arc(pivot, length, angles.Lo-math.Pi/2, angles.Hi-math.Pi/2), pivot), green.ScaleAlpha(0.2))
		d.DrawText("goal", offsetFromVertical(pivot, length+11, angles.Mid()), render.AlignCenter, boldFont, green)
	}
}

// maxCoordinate bounds the coordinates that are drawn, since a formula is unbounded near a pole.
const maxCoordinate = 1e5

// isDrawable reports whether both coordinates of p are finite and within maxCoordinate.
func isDrawable(p render.Point) bool {
	return math.Abs(p.X) < maxCoordinate && math.Abs(p.Y) < maxCoordinate
}

// splitDrawable splits a polyline at the points that are not drawable, and omits parts of zero length.
func splitDrawable(line []render.Point) (parts [][]render.Point) {
	for len(line) > 0 {
		end := slices.IndexFunc(line, func(p render.Point) bool { return !isDrawable(p) })
		if end < 0 {
			end = len(line)
		}
		if slices.ContainsFunc(line[:end], func(p render.Point) bool { return p != line[0] }) {
			parts = append(parts, line[:end])
		}
		line = line[min(end+1, len(line)):]
	}
	return parts
}
