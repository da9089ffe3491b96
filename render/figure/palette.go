package figure

import (
	"image"
	"image/color"
	"math"
)

// Reserved palette indices.
const (
	transparentIndex = iota
	whiteIndex
)

// palette is the color table of a GIF, with the index of the nearest entry for each color bin.
type palette struct {
	color.Palette
	nearest []uint8
}

// binCount is the number of colors with 6 bits per channel.
const binCount = 1 << 18

func computeBin(p []uint8) int { return int(p[0]>>2)<<12 | int(p[1]>>2)<<6 | int(p[2]>>2) }

func computeBinColor(b int) color.RGBA {
	widen := func(v int) uint8 { return uint8(v&63<<2 | v&63>>4) }
	return color.RGBA{widen(b >> 12), widen(b >> 6), widen(b), 255}
}

// newPalette quantizes by weighted farthest-point selection: it repeatedly adds the bin that maximizes
// √count × squared distance to the palette. Uniform areas keep their colors, and gradients get even steps.
func newPalette(samples []*image.RGBA) *palette {
	weights := make([]float32, binCount)
	for _, img := range samples {
		for k := 0; k < len(img.Pix); k += 4 {
			weights[computeBin(img.Pix[k:])]++
		}
	}
	for b, count := range weights {
		weights[b] = float32(math.Sqrt(float64(count)))
	}
	p := &palette{color.Palette{color.RGBA{}}, make([]uint8, binCount)}
	distances := make([]int32, binCount)
	for next := binCount - 1; len(p.Palette) < 256; { // white comes first
		selected := next
		index := uint8(len(p.Palette))
		maxError := float32(0)
		p.Palette = append(p.Palette, computeBinColor(selected))
		for b := range binCount {
			r := int32(b>>12 - selected>>12)
			g := int32(b>>6&63 - selected>>6&63)
			blue := int32(b&63 - selected&63)
			if d := 3*r*r + 4*g*g + 2*blue*blue; index == whiteIndex || d < distances[b] {
				distances[b] = d
				p.nearest[b] = index
			}
			if weightedError := weights[b] * float32(distances[b]); weightedError > maxError {
				next = b
				maxError = weightedError
			}
		}
	}
	return p
}

// quantize maps img to the palette, on a white background with the given bounds.
func (p *palette) quantize(img *image.RGBA, bounds image.Rectangle) *image.Paletted {
	out := image.NewPaletted(bounds, p.Palette)
	for k := range out.Pix {
		out.Pix[k] = whiteIndex
	}
	overlap := bounds.Intersect(img.Rect)
	for y := range overlap.Dy() {
		for x := range overlap.Dx() {
			out.Pix[y*out.Stride+x] = p.nearest[computeBin(img.Pix[y*img.Stride+4*x:])]
		}
	}
	return out
}
