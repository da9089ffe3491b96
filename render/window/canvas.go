package window

import (
	"bytes"
	"image"
	"math"

	"github.com/hajimehoshi/ebiten/v2"

	"bellmesh/render"
)

// canvas renders drawings to the screen.
type canvas struct {
	white    *ebiten.Image
	glyphs   glyphCache
	textures []texture // one per image of a drawing, in order

	pending  tessellator
	vertices []ebiten.Vertex
	points   []render.Point
}

// texture is an image uploaded to the GPU.
type texture struct {
	source *image.RGBA
	image  *ebiten.Image
}

func newCanvas() *canvas {
	white := ebiten.NewImage(3, 3)
	// Fill would make it a render target, with an atlas of its own, and so end a batch at every label.
	white.WritePixels(bytes.Repeat([]byte{255}, 4*3*3))
	return &canvas{white: white, glyphs: glyphCache{}}
}

// clipImage returns the part of screen within clip, or all of it for a zero clip.
func clipImage(screen *ebiten.Image, clip render.Rect, scale float64) *ebiten.Image {
	if clip == (render.Rect{}) {
		return screen
	}
	from, to := roundPoint(clip.Min.Mul(scale)), roundPoint(clip.Max.Mul(scale))
	return screen.SubImage(image.Rect(int(from.X), int(from.Y), int(to.X), int(to.Y))).(*ebiten.Image)
}

// draw renders d at scale pixels per drawing unit. Consecutive polygons and polylines form one batch.
func (c *canvas) draw(screen *ebiten.Image, d *render.Drawing, scale float64) {
	var clip render.Rect
	textureIndex := 0
	for _, s := range d.Shapes {
		if s.Clip != clip || s.Kind == render.Label || s.Kind == render.Bitmap {
			c.flushTriangles(screen, clip, scale)
			clip = s.Clip
		}
		c.points = c.points[:0]
		for _, p := range s.Points {
			c.points = append(c.points, p.Mul(scale))
		}
		switch s.Kind {
		case render.Polygon:
			c.pending.fillPolygon(c.points, s.Color)
		case render.Polyline:
			c.pending.strokePolyline(snapToPixels(c.points, s.Width*scale), s.Width*scale, s.Color)
		case render.Label:
			c.glyphs.drawLabel(clipImage(screen, clip, scale), &s, scale)
		case render.Bitmap:
			options := ebiten.DrawImageOptions{Filter: ebiten.FilterLinear}
			from := roundPoint(c.points[0])
			to := roundPoint(c.points[1])
			size := s.Image.Rect.Size()
			options.GeoM.Scale((to.X-from.X)/float64(size.X), (to.Y-from.Y)/float64(size.Y))
			options.GeoM.Translate(from.X, from.Y)
			clipImage(screen, clip, scale).DrawImage(c.uploadTexture(textureIndex, s.Image), &options)
			textureIndex++
		}
	}
	c.flushTriangles(screen, clip, scale)
}

// preloadGlyphs rasterizes the glyphs that drawing d at scale needs.
func (c *canvas) preloadGlyphs(d *render.Drawing, scale float64) {
	for _, s := range d.Shapes {
		if s.Kind == render.Label {
			c.glyphs.visitGlyphs(&s, scale, func(*ebiten.Image, render.Point) {})
		}
	}
}

func roundPoint(p render.Point) render.Point { return render.Pt(math.Round(p.X), math.Round(p.Y)) }

// snapToPixels aligns a horizontal or vertical segment, such as an axis tick, with the pixel grid.
func snapToPixels(line []render.Point, width float64) []render.Point {
	snap := func(x float64) float64 { return math.Round(x-width/2) + width/2 }
	switch {
	case len(line) != 2 || width != math.Round(width):
	case line[0].X == line[1].X:
		line[0].X, line[1].X = snap(line[0].X), snap(line[0].X)
	case line[0].Y == line[1].Y:
		line[0].Y, line[1].Y = snap(line[0].Y), snap(line[0].Y)
	}
	return line
}

func (c *canvas) flushTriangles(screen *ebiten.Image, clip render.Rect, scale float64) {
	if len(c.pending.indices) == 0 {
		return
	}
	c.vertices = c.vertices[:0]
	for _, v := range c.pending.vertices {
		c.vertices = append(c.vertices, ebiten.Vertex{
			DstX: float32(v.position.X), DstY: float32(v.position.Y), SrcX: 1.5, SrcY: 1.5,
			ColorR: float32(v.color.R) / 255, ColorG: float32(v.color.G) / 255, ColorB: float32(v.color.B) / 255, ColorA: float32(v.color.A) / 255,
		})
	}
	clipImage(screen, clip, scale).DrawTriangles32(c.vertices, c.pending.indices, c.white, nil)
	c.pending.reset()
}

// uploadTexture returns the texture at index, and uploads source to it only if source has changed.
func (c *canvas) uploadTexture(index int, source *image.RGBA) *ebiten.Image {
	if index == len(c.textures) {
		c.textures = append(c.textures, texture{})
	}
	t := &c.textures[index]
	if t.source == source {
		return t.image
	}
	if t.image == nil || t.image.Bounds() != source.Rect {
		if t.image != nil {
			t.image.Deallocate()
		}
		t.image = ebiten.NewImageWithOptions(source.Rect, &ebiten.NewImageOptions{Unmanaged: true})
	}
	t.source = source
	t.image.WritePixels(source.Pix)
	return t.image
}
