package render

import "image"

// runDashPatterns holds the dash and gap lengths that replace each run color in grayscale; the first is solid.
var runDashPatterns = [...][2]float64{{}, {7, 3}, {1.5, 3}, {14, 3}, {3.5, 3}, {3.5, 8}}

// ConvertToGrayscale converts the drawing to grayscale, for print. Polylines in a run color become dark, with
// one dash pattern per color. Images are copied, since they may be shared.
func (d *Drawing) ConvertToGrayscale() {
	shapes := d.Shapes
	d.Shapes = nil
	for _, s := range shapes {
		lines := [][]Point{s.Points}
		for k, pattern := range runDashPatterns {
			if s.Kind == Polyline && s.Color == RunColor(k) {
				s.Color = ForegroundColor
				s.Width = 0.8 * s.Width
				if k > 0 {
					lines = SplitIntoDashes(s.Points, pattern[0], pattern[1])
				}
			}
		}
		s.Color = s.Color.toGray()
		if s.Image != nil {
			s.Image = convertImageToGray(s.Image)
		}
		for _, line := range lines {
			s.Points = line
			d.Shapes = append(d.Shapes, s)
		}
	}
}

func (c Color) toGray() Color {
	y := uint8(c.luma())
	return Color{y, y, y, c.A}
}

func convertImageToGray(source *image.RGBA) *image.RGBA {
	img := image.NewRGBA(source.Rect)
	for k := 0; k < len(img.Pix); k += 4 {
		p := source.Pix[k : k+4]
		c := Color{p[0], p[1], p[2], p[3]}.toGray()
		img.Pix[k] = c.R
		img.Pix[k+1] = c.G
		img.Pix[k+2] = c.B
		img.Pix[k+3] = c.A
	}
	return img
}
