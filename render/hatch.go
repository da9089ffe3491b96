package render

import "math"

// The hatching of infeasible sets. It has the opposite slope to an obstacle's, on a lighter background.
var (
	hatchBackground = RGB(0xf7f7f8)
	hatchLineColor  = RGB(0x7c8593)
)

// The dimensions of the hatching, in drawing units.
const (
	hatchSpacing = 7 // along an axis
	hatchWidth   = 0.7
)

// computeHatchColor returns the hatching's color at the pixel (x, y), with scale pixels per drawing unit.
func computeHatchColor(x, y int, scale float64) Color {
	spacing := max(int(hatchSpacing*scale+0.5), 2)
	phase := ((x-y)%spacing + spacing) % spacing
	distance := float64(min(phase, spacing-phase)) / math.Sqrt2
	return hatchBackground.Mix(hatchLineColor, min(max(hatchWidth*scale/2+0.5-distance, 0), 1))
}

// fillHatched fills r with hatching.
func (d *Drawing) fillHatched(r Rect) {
	d.Fill(r.Corners(), hatchBackground)
	for shift := math.Ceil((r.Min.X-r.Max.Y)/hatchSpacing) * hatchSpacing; shift < r.Max.X-r.Min.Y; shift += hatchSpacing {
		top, bottom := max(r.Min.Y, r.Min.X-shift), min(r.Max.Y, r.Max.X-shift)
		d.DrawLine(hatchWidth, hatchLineColor, Point{top + shift, top}, Point{bottom + shift, bottom})
	}
}
