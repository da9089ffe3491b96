package render

import (
	"image"
)

// Drawing is a list of shapes, back to front. The zero value is empty.
type Drawing struct {
	Shapes []Shape
	clip   Rect
}

// ShapeKind is the type of a [Shape].
type ShapeKind uint8

// The kinds of shape.
const (
	Polygon  ShapeKind = iota // Points, a simple polygon, filled
	Polyline                  // Points, stroked Width wide
	Label                     // Text in Font, with its baseline starting at Points[0]
	Bitmap                    // Image, stretched from Points[0] to Points[1]
)

// Shape is one element of a [Drawing].
type Shape struct {
	Kind   ShapeKind
	Points []Point
	Color  Color
	Width  float64
	Text   string
	Font   Font
	Image  *image.RGBA
	// Clip, unless zero, is the clipping rectangle. Only the window clips text and images.
	Clip Rect
}

func (d *Drawing) addShape(s Shape) {
	s.Clip = d.clip
	d.Shapes = append(d.Shapes, s)
}

// WithClip calls draw, and clips the shapes that it adds to r.
func (d *Drawing) WithClip(r Rect, draw func()) {
	outer := d.clip
	d.clip = r
	if outer != (Rect{}) {
		d.clip = r.Intersect(outer)
	}
	draw()
	d.clip = outer
}

// Clip returns the clipping rectangle of the shapes that are added now, or the zero value if there is none.
func (d *Drawing) Clip() Rect { return d.clip }

// Fill adds a filled polygon, which must not cross itself.
func (d *Drawing) Fill(polygon []Point, c Color) {
	if len(polygon) > 2 && c.A > 0 {
		d.addShape(Shape{Kind: Polygon, Points: polygon, Color: c})
	}
}

// Stroke adds polylines.
func (d *Drawing) Stroke(width float64, c Color, lines ...[]Point) {
	for _, line := range lines {
		if len(line) > 1 && c.A > 0 {
			d.addShape(Shape{Kind: Polyline, Points: line, Color: c, Width: width})
		}
	}
}

// DrawLine adds a straight line.
func (d *Drawing) DrawLine(width float64, c Color, from, to Point) {
	d.Stroke(width, c, []Point{from, to})
}

// StrokeWithHalo adds polylines with a halo of another color, which keeps them visible on any background.
func (d *Drawing) StrokeWithHalo(width float64, c, halo Color, lines ...[]Point) {
	d.Stroke(width+1.8, halo, lines...)
	d.Stroke(width, c, lines...)
}

// FillCircle adds a filled circle.
func (d *Drawing) FillCircle(center Point, radius float64, c Color) {
	d.Fill(Circle(center, radius), c)
}

// DrawArrow adds an arrow whose shaft has the given width.
func (d *Drawing) DrawArrow(width float64, c Color, from, to Point) {
	length := to.Sub(from).Len()
	if length < 1 {
		return
	}
	direction := to.Sub(from).Unit()
	headLength := min(4+2.2*width, length)
	headBase := to.Sub(direction.Mul(headLength))
	shaftOffset := direction.Perp().Mul(width / 2)
	headOffset := direction.Perp().Mul(max(headLength/2, width/2))
	d.Fill([]Point{from.Add(shaftOffset), headBase.Add(shaftOffset), headBase.Add(headOffset), to, headBase.Sub(headOffset), headBase.Sub(shaftOffset), from.Sub(shaftOffset)}, c)
}

// DrawImage adds an image that fills r. The image must not change afterwards.
func (d *Drawing) DrawImage(img *image.RGBA, r Rect) {
	d.addShape(Shape{Kind: Bitmap, Points: []Point{r.Min, r.Max}, Image: img})
}

// Align is the horizontal alignment of a line of text relative to its anchor.
type Align float64

// The alignments, as the fraction of the text's width that precedes the anchor.
const (
	AlignLeft   Align = 0
	AlignCenter Align = 0.5
	AlignRight  Align = 1
)

// DrawText adds a line of text whose capitals are vertically centered on the anchor.
func (d *Drawing) DrawText(text string, anchor Point, align Align, f Font, c Color) {
	if text == "" {
		return
	}
	cursor := -float64(align) * f.MeasureWidth(text)
	for _, s := range f.parseSpans(text) {
		offset := Point{cursor, f.Size * (capHeight/2 + subscriptOffset*max(s.shift, 0) + superscriptOffset*min(s.shift, 0))}
		if f.Vertical {
			offset = offset.Perp().Mul(-1)
		}
		d.addShape(Shape{Kind: Label, Points: []Point{anchor.Add(offset)}, Text: s.text, Font: s.font(f), Color: c})
		cursor += s.font(f).MeasureWidth(s.text)
	}
}

// DrawStartMarker adds the marker of a run's initial state.
func (d *Drawing) DrawStartMarker(center Point, radius float64, c Color) {
	d.FillCircle(center, radius+1, White)
	d.FillCircle(center, radius, c)
	d.FillCircle(center, max(radius-2.2, 1), White)
}

// DrawStateMarker adds the marker of a run's current or final state.
func (d *Drawing) DrawStateMarker(center Point, radius float64, c Color) {
	d.FillCircle(center, radius+1.2, White)
	d.FillCircle(center, radius, c)
}
