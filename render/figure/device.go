package figure

import (
	"bytes"
	"image"
	"image/png"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"bellmesh/render"
)

// device is the drawing backend of a format. Coordinates are in drawing units with y down. Lines have round joins.
type device interface {
	fillPolygon(polygon []render.Point, c render.Color)
	strokePolyline(line []render.Point, width float64, c render.Color)
	// drawLabel draws a [render.Label].
	drawLabel(s *render.Shape)
	drawImage(r render.Rect, img *image.RGBA)
}

// width returns the page width in drawing units.
func (d *pageDrawing) width() float64 { return float64(d.page.Width / unit) }

// drawTo sends the shapes to out. It clips them, so that devices need not.
func (d *pageDrawing) drawTo(out device) {
	for k := range d.Shapes {
		switch shape := &d.Shapes[k]; shape.Kind {
		case render.Polygon:
			if polygon := clipShape(shape); len(polygon[0]) > 2 {
				out.fillPolygon(polygon[0], shape.Color)
			}
		case render.Polyline:
			for _, line := range clipShape(shape) {
				out.strokePolyline(line, shape.Width, shape.Color)
			}
		case render.Label:
			out.drawLabel(shape)
		case render.Bitmap:
			out.drawImage(render.Rect{Min: shape.Points[0], Max: shape.Points[1]}, shape.Image)
		}
	}
}

// clipShape returns the parts of s inside its clip rectangle: one polygon, or any number of polylines.
func clipShape(s *render.Shape) (parts [][]render.Point) {
	if s.Clip == (render.Rect{}) {
		return [][]render.Point{s.Points}
	}
	convertPoint := func(p render.Point) vg.Point { return vg.Point{X: vg.Length(p.X), Y: vg.Length(p.Y)} }
	clipArea := draw.Canvas{Min: convertPoint(s.Clip.Min), Max: convertPoint(s.Clip.Max)}
	points := make([]vg.Point, len(s.Points))
	for k, p := range s.Points {
		points[k] = convertPoint(p)
	}
	var clipped [][]vg.Point
	if s.Kind == render.Polygon {
		clipped = append(clipped, clipArea.ClipPolygonXY(points))
	} else {
		clipped = clipArea.ClipLinesXY(points)
	}
	for _, line := range clipped {
		part := make([]render.Point, len(line))
		for k, p := range line {
			part[k] = render.Pt(float64(p.X), float64(p.Y))
		}
		parts = append(parts, part)
	}
	return parts
}

// encodePNG returns img as a PNG file.
func encodePNG(img image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, img) // fails only for an empty image, which the page limits exclude
	return file.Bytes()
}
