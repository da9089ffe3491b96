package render

import "image/color"

// Color is an sRGB color with non-premultiplied alpha.
type Color color.NRGBA

// RGB returns the opaque color 0xRRGGBB.
func RGB(hex uint32) Color { return Color{uint8(hex >> 16), uint8(hex >> 8), uint8(hex), 255} }

// RGBA implements [color.Color].
func (c Color) RGBA() (r, g, b, a uint32) { return color.NRGBA(c).RGBA() }

// ScaleAlpha returns c with its alpha multiplied by a factor from 0 to 1.
func (c Color) ScaleAlpha(factor float64) Color {
	c.A = uint8(float64(c.A)*factor + 0.5)
	return c
}

// Mix interpolates linearly from c, at fraction 0, to other, at fraction 1.
func (c Color) Mix(other Color, fraction float64) Color {
	k := int32(fraction * 256)
	mix := func(a, b uint8) uint8 { return uint8(int32(a) + (int32(b)-int32(a))*k>>8) }
	return Color{mix(c.R, other.R), mix(c.G, other.G), mix(c.B, other.B), mix(c.A, other.A)}
}

// luma is the brightness, from 0 to 255.
func (c Color) luma() int { return (54*int(c.R) + 183*int(c.G) + 19*int(c.B)) >> 8 }

// The colors common to all drawings.
var (
	White           = RGB(0xffffff)
	ForegroundColor = RGB(0x1c2430)
	MutedColor      = RGB(0x5d6877)
	GridColor       = RGB(0xdde2e9)
)

// RunColor returns the color of run k, from Okabe and Ito's palette for color-blind readers.
func RunColor(k int) Color {
	palette := [...]uint32{0xd55e00, 0x0072b2, 0xcc79a7, 0x009e73, 0xe69f00, 0x56b4e9}
	return RGB(palette[k%len(palette)])
}

// Palette identifies a color map.
type Palette uint8

// The color maps. Viridis and Magma (Smith and van der Walt) are perceptually uniform, and keep
// their order in grayscale and for color-blind readers.
const (
	Viridis        Palette = iota
	Magma                  // for measures of error and importance
	LightDiverging         // blue through gray to orange, for the ordered levels of one control
	Qualitative            // Tol's light scheme, for up to maxCategories unordered classes
	Grays                  // for print
	LightGrays             // for classes in print, under dark lines
	Diverging              // [LightDiverging] with darker ends, for a continuous control of either sign
	Cyclic                 // for an angle: both ends have the same color
	RedBlue                // from bad to good, for a reachability value
)

const maxCategories = 9

var paletteStops = [...][]uint32{
	Viridis:        {0x440154, 0x482878, 0x3e4989, 0x31688e, 0x26828e, 0x1f9e89, 0x35b779, 0x6ece58, 0xb5de2b, 0xfde725},
	Magma:          {0x000004, 0x180f3d, 0x440f76, 0x721f81, 0x9e2f7f, 0xcd4071, 0xf1605d, 0xfd9668, 0xfeca8d, 0xfcfdbf},
	LightDiverging: {0x7fb0dc, 0xf1f1ee, 0xf6c478},
	Qualitative:    {0x77aadd, 0x44bb99, 0xdddddd, 0xeedd88, 0xee8866, 0x99ddff, 0xffaabb, 0xbbcc33, 0xaaaa00},
	Grays:          {0x3c3c3c, 0xeeeeee},
	LightGrays:     {0x9a9a9a, 0xf2f2f2},
	Diverging:      {0x3c78b5, 0x93bde0, 0xf1f1ee, 0xf6c478, 0xd4862a},
	Cyclic:         {0x6b4c9a, 0x4f74bd, 0x62a9cf, 0xa9d6d0, 0xeeeccb, 0xf2c57f, 0xe08a62, 0xb4567f, 0x6b4c9a},
	RedBlue:        {0xb83a36, 0xe88c6c, 0xf6f4f0, 0x84b6da, 0x2f6fb2},
}

// At returns the color at a fraction from 0 to 1 of the map.
func (p Palette) At(fraction float64) Color {
	stops := paletteStops[p]
	position := min(max(fraction, 0), 1) * float64(len(stops)-1)
	k := min(int(position), len(stops)-2)
	return RGB(stops[k]).Mix(RGB(stops[k+1]), position-float64(k))
}

// classColor returns the color of class k out of n.
func (p Palette) classColor(k, n int) Color {
	switch {
	case p == Qualitative:
		return RGB(paletteStops[p][k])
	case n == 1:
		return p.At(0.5)
	}
	return p.At(float64(k) / float64(n-1))
}
