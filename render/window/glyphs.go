package window

import (
	"image"
	"math"

	"github.com/hajimehoshi/ebiten/v2"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"

	"bellmesh/render"
)

const (
	// phaseCount is the number of horizontal positions within a pixel at which a glyph is rasterized.
	phaseCount = 4
	// maxGlyphCount bounds the cache, which resizing the window fills with sizes that are no longer drawn.
	maxGlyphCount = 8000
)

// glyphCache draws text at exactly the advances of [render.Font.MeasureWidth]. Ebitengine's text package takes
// the advances of the next whole size, which would make text up to a tenth wider than its layout.
type glyphCache map[glyphKey]glyph

type glyphKey struct {
	font      *sfnt.Font
	pixelSize float64
	character rune
	phase     int
}

type glyph struct {
	image   *ebiten.Image // nil for a space
	corner  image.Point   // relative to the pixel of its origin
	advance float64       // in pixels
}

// loadGlyph rasterizes a glyph on first use.
func (c glyphCache) loadGlyph(key glyphKey, font render.Font) glyph {
	g, ok := c[key]
	if ok {
		return g
	}
	if len(c) >= maxGlyphCount {
		clear(c)
	}
	font.Size = key.pixelSize
	g.advance = font.MeasureWidth(string(key.character))
	face, _ := opentype.NewFace(key.font, &opentype.FaceOptions{Size: key.pixelSize, DPI: 72}) // it has no errors
	bounds, mask, _, _, _ := face.Glyph(fixed.Point26_6{X: fixed.Int26_6(64 * key.phase / phaseCount)}, key.character)
	if !bounds.Empty() {
		g.image, g.corner = ebiten.NewImageFromImage(mask), bounds.Min
	}
	c[key] = g
	return g
}

// visitGlyphs loads the visible glyphs of a label, and calls visit with each one's corner, in pixels from the rounded
// start of the baseline.
func (c glyphCache) visitGlyphs(s *render.Shape, scale float64, visit func(image *ebiten.Image, corner render.Point)) {
	key := glyphKey{font: s.Font.SFNT(), pixelSize: s.Font.Size * scale}
	x := s.Points[0].X * scale
	x -= math.Round(x)
	for _, key.character = range s.Text {
		position := math.Round(x * phaseCount)
		pixel := math.Floor(position / phaseCount)
		key.phase = int(position - pixel*phaseCount)
		g := c.loadGlyph(key, s.Font)
		x += g.advance
		if g.image != nil {
			visit(g.image, render.Pt(pixel+float64(g.corner.X), float64(g.corner.Y)))
		}
	}
}

// drawLabel draws a label at scale pixels per drawing unit.
func (c glyphCache) drawLabel(screen *ebiten.Image, s *render.Shape, scale float64) {
	origin := roundPoint(s.Points[0].Mul(scale))
	var options ebiten.DrawImageOptions
	options.ColorScale.ScaleWithColor(s.Color)
	c.visitGlyphs(s, scale, func(image *ebiten.Image, corner render.Point) {
		options.GeoM.Reset()
		options.GeoM.Translate(corner.X, corner.Y)
		if s.Font.Vertical {
			options.GeoM.Rotate(-math.Pi / 2)
		}
		options.GeoM.Translate(origin.X, origin.Y)
		screen.DrawImage(image, &options)
	})
}
