package equation

import (
	"math"
	"slices"

	"bellmesh/render"
)

// This file draws the signs that the fonts lack, or have in one size only.

// bracket is a pair of delimiters.
type bracket uint8

const (
	parentheses bracket = iota
	squareBrackets
	braces
	bars
	floorBrackets
)

// bracketGlyphs has the left and the right glyph of the brackets that the font has.
var bracketGlyphs = map[bracket][2]string{parentheses: {"(", ")"}, squareBrackets: {"[", "]"}, braces: {"{", "}"}}

// maxBracketWidth is a fraction of the font size.
const maxBracketWidth = 0.62

// layout returns the left or the right bracket for material of the height of extent.
func (kind bracket) layout(extent *box, isRight bool, s style) *box {
	if glyphs, ok := bracketGlyphs[kind]; ok && extent.height() <= 1.35*s.size {
		glyph := glyphs[0]
		if isRight {
			glyph = glyphs[1]
		}
		return layoutText(glyph, render.Font{Size: s.size, Family: render.Serif}, s)
	}
	b := &box{ascent: extent.ascent + 0.04*s.size, descent: extent.descent + 0.04*s.size}
	b.width = min(0.34*s.size+0.06*b.height(), maxBracketWidth*s.size)
	if kind == bars {
		b.width = 0.3 * s.size
	}
	outline := render.Rect{Min: render.Pt(0.12*s.size, -b.ascent), Max: render.Pt(b.width-0.1*s.size, b.descent)}
	kind.drawLeft(&b.Drawing, outline, s)
	if isRight {
		for _, shape := range b.Shapes {
			for i := range shape.Points {
				shape.Points[i].X = b.width - shape.Points[i].X
			}
		}
	}
	return b
}

// drawLeft draws the left bracket so that it fills r.
func (kind bracket) drawLeft(d *render.Drawing, r render.Rect, s style) {
	top := render.Pt(r.Min.X, r.Min.Y)
	bottom := render.Pt(r.Min.X, r.Max.Y)
	switch kind {
	case parentheses:
		d.Fill(traceStroke(0.03*s.size, 0.085*s.size, func(t float64) render.Point {
			return render.Pt(r.Min.X+r.Width()*math.Pow(math.Abs(2*t-1), 2.4), r.Min.Y+t*r.Height())
		}), s.color)
	case braces:
		middle := r.Center()
		radius := min(0.3*s.size, r.Height()/4)
		for _, end := range []float64{r.Min.Y, r.Max.Y} {
			bend := math.Copysign(radius, end-middle.Y)
			d.Stroke(0.065*s.size, s.color, slices.Concat(
				traceBezier(render.Pt(r.Min.X, middle.Y), middle, render.Pt(middle.X, middle.Y+bend)),
				traceBezier(render.Pt(middle.X, end-bend), render.Pt(middle.X, end), render.Pt(r.Max.X, end))))
		}
	case bars:
		d.DrawLine(ruleWidth, s.color, render.Pt(r.Center().X, r.Min.Y), render.Pt(r.Center().X, r.Max.Y))
	case squareBrackets:
		d.DrawLine(ruleWidth, s.color, top, render.Pt(r.Max.X, r.Min.Y))
		fallthrough
	case floorBrackets:
		d.DrawLine(ruleWidth, s.color, top, bottom)
		d.DrawLine(ruleWidth, s.color, bottom, r.Max)
	}
}

// traceBezier returns points along a quadratic Bézier curve.
func traceBezier(from, control, to render.Point) (points []render.Point) {
	const segmentCount = 5
	for i := range segmentCount + 1 {
		t := float64(i) / segmentCount
		points = append(points, from.Lerp(control, t).Lerp(control.Lerp(to, t), t))
	}
	return points
}

// traceStroke returns the outline of a pen stroke along a curve on [0, 1], which is thickest at its middle.
func traceStroke(endWidth, middleWidth float64, curve func(t float64) render.Point) []render.Point {
	const segmentCount = 20
	outline := make([]render.Point, 2*segmentCount+2)
	for i := range segmentCount + 1 {
		t := float64(i) / segmentCount
		normal := curve(min(t+1e-3, 1)).Sub(curve(max(t-1e-3, 0))).Unit().Perp()
		offset := normal.Mul((endWidth + (middleWidth-endWidth)*math.Sin(math.Pi*t)) / 2)
		outline[i] = curve(t).Add(offset)
		outline[len(outline)-1-i] = curve(t).Sub(offset)
	}
	return outline
}

// drawRadicalSign draws the sign in the left signWidth of r, and its bar along the top.
func drawRadicalSign(d *render.Drawing, r render.Rect, signWidth float64, s style) {
	hook := render.Pt(0.25*signWidth, r.Max.Y-min(0.5*r.Height(), 0.7*s.size))
	vertex := render.Pt(0.55*signWidth, r.Max.Y)
	corner := render.Pt(signWidth, r.Min.Y)
	d.DrawLine(0.05*s.size, s.color, hook.Add(render.Pt(-0.2*signWidth, 0.08*s.size)), hook)
	d.DrawLine(0.085*s.size, s.color, hook, vertex)
	d.DrawLine(0.05*s.size, s.color, vertex, corner)
	d.DrawLine(ruleWidth, s.color, corner, render.Pt(r.Max.X, r.Min.Y))
}

// layoutIntegralSign returns the tall, slanted sign of a displayed integral.
func layoutIntegralSign(s style) *box {
	halfHeight := 1.05 * s.size
	b := &box{width: 0.85 * s.size, ascent: halfHeight + axisHeight*s.size, descent: halfHeight - axisHeight*s.size}
	center := render.Pt(b.width/2, -axisHeight*s.size)
	curve := func(t float64) render.Point {
		u := 2*t - 1
		return center.Add(render.Pt(b.width*(0.16*u+0.27*math.Pow(u, 5)), -halfHeight*math.Sin(1.85*u)))
	}
	b.Fill(traceStroke(0.03*s.size, 0.11*s.size, curve), s.color)
	b.FillCircle(curve(0), 0.06*s.size, s.color)
	b.FillCircle(curve(1), 0.06*s.size, s.color)
	return b
}

// layoutSummationSign returns the large Σ of a displayed sum.
func layoutSummationSign(s style) *box {
	halfHeight := 0.65 * s.size
	b := &box{width: 1.15 * s.size, ascent: halfHeight + axisHeight*s.size, descent: halfHeight - axisHeight*s.size}
	left, right, serif := 0.08*s.size, b.width-0.08*s.size, 0.22*s.size
	top, middle, bottom := render.Pt(left, -b.ascent), render.Pt(b.width/2, -axisHeight*s.size), render.Pt(left, b.descent)
	b.Stroke(0.06*s.size, s.color, []render.Point{
		{X: right, Y: top.Y + serif}, {X: right - serif/3, Y: top.Y}, top, middle, bottom, {X: right - serif/3, Y: bottom.Y}, {X: right, Y: bottom.Y - serif},
	})
	thickness := render.Pt(0.14*s.size, 0)
	b.Fill([]render.Point{top, top.Add(thickness), middle.Add(thickness.Mul(0.3)), middle.Add(render.Pt(-0.04*s.size, 0.08*s.size))}, s.color)
	return b
}

// elementSign is ∈.
type elementSign struct{}

func (elementSign) typeset(p *paragraph) {
	b := &box{width: 0.58 * p.size, ascent: textAscent * p.size, descent: textDescent * p.size}
	radius := 0.25 * p.size
	center := render.Pt(radius+0.04*p.size, -0.27*p.size)
	right := b.width - 0.04*p.size
	bowl := slices.Concat([]render.Point{{X: right, Y: center.Y + radius}}, render.Arc(center, radius, math.Pi/2, 3*math.Pi/2), []render.Point{{X: right, Y: center.Y - radius}})
	b.Stroke(0.055*p.size, p.color, bowl, []render.Point{{X: center.X - radius, Y: center.Y}, {X: right, Y: center.Y}})
	p.addBox(b)
}
