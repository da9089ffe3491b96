package render

import (
	"context"
	"image"
	"image/draw"
	"math"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

var (
	nonFiniteColor = RGB(0xc9ced6) // where a field is not finite
	obstacleFill   = RGB(0x8a929e)
	goalFill       = White
)

// rasterize paints the field, the regions' interiors and the mesh on w × h pixels, with scale
// pixels per drawing unit. It returns nil for a curve.
func (m *Map) rasterize(w, h int, scale float64) *image.RGBA {
	if m.IsCurve() {
		return nil
	}
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	if m.OverlaysOnly || m.HasPointDifferences() && !m.Reference.IsLattice {
		draw.Draw(img, img.Rect, image.White, image.Point{}, draw.Src)
	} else {
		m.paintField(img)
	}
	if len(m.ClassBoundaries) > 0 {
		m.paintClassBoundaries(img)
	}
	if m.IndifferentSet != nil {
		m.paintIndifferentSet(img)
	}
	m.paintEventRegions(img, scale)
	if len(m.Cells) > 0 {
		m.paintMesh(img, scale)
	}
	if len(m.CloudPoints) > 0 {
		m.paintCloud(img, scale)
	}
	if m.InfeasibleSet != nil {
		m.paintRegion(img, m.InfeasibleSet, scale)
	}
	for i := range m.Regions {
		m.paintRegion(img, &m.Regions[i], scale)
	}
	for i := range m.ReachabilitySets {
		m.paintReachabilitySet(img, &m.ReachabilitySets[i], scale)
	}
	return img
}

func setPixel(pixel []uint8, c Color) {
	pixel[0] = c.R
	pixel[1] = c.G
	pixel[2] = c.B
	pixel[3] = 255
}

func (m *Map) paintField(img *image.RGBA) {
	// Colors come from a lookup table, indexed by class or by quantized scale value.
	table := make([]Color, 1024)
	levels := m.extrapolateField()
	exceeded := m.findExceededEnds()
	if n := len(m.Scale.Classes); n > 0 {
		for k := range n {
			table[k] = m.Palette.classColor(k, n)
		}
	} else {
		colorAt := m.newColorFunc()
		if m.Contours { // with a coarser table, band edges would deviate from their contours where the field is nearly constant
			table = make([]Color, 1<<16)
		}
		for k := range table {
			table[k] = colorAt((float64(k) + 0.5) / float64(len(table)-1))
		}
		field := levels
		level := func(v float64) float64 { return m.Scale.Normalize(v) * float64(len(table)-1) }
		levels = newGrid(field.Bounds, field.ColumnCount, field.RowCount)
		indexRange := sim.Interval{Hi: float64(len(table) - 1)}
		if exceeded != [2]bool{} {
			indexRange = padInterval(indexRange, 1)
		}
		if field.PeriodicRange.Width() > 0 {
			indexRange = sim.Interval{Lo: level(field.PeriodicRange.Lo), Hi: level(field.PeriodicRange.Hi)}
			levels.PeriodicRange = indexRange
		}
		for k, v := range field.Values {
			levels.Values[k] = float32(indexRange.Clamp(level(float64(v)))) + (v - v) // NaN unless v is finite
		}
	}
	w := img.Rect.Dx()
	h := img.Rect.Dy()
	columns := make([]gridPosition, w)
	interpolate := levels.interpolateBilinear
	if m.Scale.Classes != nil {
		interpolate = levels.interpolateClass
	}
	for x := range columns {
		columns[x] = locateFraction((float64(x)+0.5)/float64(w), levels.ColumnCount)
	}
	extendedColors := [2]Color{m.getExtendedColor(0), m.getExtendedColor(1)}
	tolerance := scaleTolerance * float32(len(table))
	_ = par.For(context.Background(), 0, h, func(_, y int) { // fails only if the context is cancelled
		row := locateFraction(1-(float64(y)+0.5)/float64(h), levels.RowCount)
		pixels := img.Pix[y*img.Stride:]
		for x, column := range columns {
			c := nonFiniteColor
			switch level := interpolate(column, row); {
			case exceeded[0] && level < -tolerance:
				c = extendedColors[0]
			case exceeded[1] && level > float32(len(table)-1)+tolerance:
				c = extendedColors[1]
			case level == level: // not NaN
				c = table[min(max(int(level), 0), len(table)-1)]
			}
			setPixel(pixels[4*x:4*x+4], c)
		}
	})
}

// toPixelRect converts r from data coordinates to pixels of img, without clipping.
func (m *Map) toPixelRect(img *image.RGBA, r Rect) image.Rectangle {
	column := func(x float64) int { return int(math.Round(m.X.Normalize(x) * float64(img.Rect.Dx()))) }
	row := func(y float64) int { return int(math.Round((1 - m.Y.Normalize(y)) * float64(img.Rect.Dy()))) }
	return image.Rect(column(r.Min.X), row(r.Max.Y), column(r.Max.X), row(r.Min.Y))
}

// paintRegion fills a goal, and hatches an obstacle or an infeasible set, so that they differ in grayscale too.
func (m *Map) paintRegion(img *image.RGBA, r *Region, scale float64) {
	if r.LevelSet == nil {
		return
	}
	spacing := int(7*scale) + 1
	m.visitRegionPixels(img, r, func(x, y int) {
		c := goalFill
		switch r.Outcome {
		case sim.Infeasible:
			c = computeHatchColor(x, y, scale)
		case sim.Obstacle:
			c = obstacleFill
			if (x+y)%spacing <= spacing/6 {
				c = c.Mix(ForegroundColor, 0.45)
			}
		}
		setPixel(img.Pix[img.PixOffset(x, y):], c)
	})
}

// visitRegionPixels calls visit for each pixel of img that is in r, which must have a level-set grid.
func (m *Map) visitRegionPixels(img *image.RGBA, r *Region, visit func(x, y int)) {
	w, h := float64(img.Rect.Dx()), float64(img.Rect.Dy())
	box := m.toPixelRect(img, r.LevelSet.Bounds).Intersect(img.Rect)
	for y := box.Min.Y; y < box.Max.Y; y++ {
		for x := box.Min.X; x < box.Max.X; x++ {
			p := Point{m.X.Range.Lo + m.X.Range.Width()*(float64(x)+0.5)/w, m.Y.Range.Hi - m.Y.Range.Width()*(float64(y)+0.5)/h}
			if r.LevelSet.Interpolate(p) >= 0 {
				visit(x, y)
			}
		}
	}
}

// rasterizeColorBar returns the scale as an image of w × h pixels, with the upper bound on top.
func (m *Map) rasterizeColorBar(w, h int) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	colorAt := m.newColorFunc()
	for y := range h {
		fraction := 1 - (float64(y)+0.5)/float64(h)
		c := colorAt(fraction)
		if n := len(m.Scale.Classes); n > 0 {
			c = m.Palette.classColor(int(fraction*float64(n)), n)
		}
		for x := range w {
			setPixel(img.Pix[img.PixOffset(x, y):], c)
		}
	}
	return img
}
