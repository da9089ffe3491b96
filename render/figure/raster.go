package figure

import (
	"image"
	"math"

	"golang.org/x/image/draw"
	"golang.org/x/image/font/sfnt"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"

	"bellmesh/render"
)

// rasterDevice is the device for PNG and GIF.
type rasterDevice struct {
	*pageDrawing
	canvas *vgimg.Canvas
}

// rasterize renders the drawing on a white background.
func (d *pageDrawing) rasterize() *image.RGBA {
	out := rasterDevice{d, vgimg.NewWith(vgimg.UseWH(d.page.Width, vg.Length(d.height)*unit), vgimg.UseDPI(d.page.DPI))}
	d.drawTo(out)
	return out.canvas.Image().(*image.RGBA)
}

func (d rasterDevice) convertPoint(at render.Point) vg.Point {
	return vg.Point{X: vg.Length(at.X) * unit, Y: vg.Length(d.height-at.Y) * unit}
}

func (d rasterDevice) buildPath(line []render.Point) (path vg.Path) {
	path.Move(d.convertPoint(line[0]))
	for _, at := range line[1:] {
		path.Line(d.convertPoint(at))
	}
	return path
}

func (d rasterDevice) fillPolygon(polygon []render.Point, c render.Color) {
	d.canvas.SetColor(c)
	d.canvas.Fill(d.buildPath(polygon))
}

func (d rasterDevice) strokePolyline(line []render.Point, width float64, c render.Color) {
	path := d.buildPath(line)
	if len(line) > 3 && line[0] == line[len(line)-1] {
		path.Line(d.convertPoint(line[1])) // so that the last corner is joined like the others
	}
	d.canvas.SetColor(c)
	d.canvas.SetLineWidth(vg.Length(width) * unit)
	d.canvas.Stroke(path)
}

func (d rasterDevice) drawImage(r render.Rect, img *image.RGBA) {
	pixel := func(x float64) int { return int(math.Round(x * d.page.pixelsPerUnit())) }
	box := image.Rect(pixel(r.Min.X), pixel(r.Min.Y), pixel(r.Max.X), pixel(r.Max.Y))
	if box.Size() == img.Rect.Size() {
		draw.Draw(d.canvas.Image(), box, img, image.Point{}, draw.Over)
	} else {
		draw.ApproxBiLinear.Scale(d.canvas.Image(), box, img, img.Rect, draw.Over, nil)
	}
}

// drawLabel fills glyph outlines, which unlike the canvas's text stay sharp when rotated.
func (d rasterDevice) drawLabel(s *render.Shape) {
	const em = 2048
	outlines := s.Font.SFNT()
	scale := s.Font.Size / em
	advance := 0.0
	var path vg.Path
	var buffer sfnt.Buffer
	for _, r := range s.Text {
		glyph, _ := outlines.GlyphIndex(&buffer, r) // a missing character maps to the .notdef glyph
		segments, _ := outlines.LoadGlyph(&buffer, glyph, em, nil)
		for _, segment := range segments {
			var at [3]vg.Point
			for k, arg := range segment.Args {
				offset := render.Pt(advance+float64(arg.X)*scale, float64(arg.Y)*scale)
				if s.Font.Vertical {
					offset = offset.Perp().Mul(-1)
				}
				at[k] = d.convertPoint(s.Points[0].Add(offset))
			}
			switch segment.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(at[0])
			case sfnt.SegmentOpLineTo:
				path.Line(at[0])
			case sfnt.SegmentOpQuadTo:
				path.QuadTo(at[0], at[1])
			case sfnt.SegmentOpCubeTo:
				path.CubeTo(at[0], at[1], at[2])
			}
		}
		advance += s.Font.MeasureWidth(string(r))
	}
	d.canvas.SetColor(s.Color)
	d.canvas.Fill(path)
}
