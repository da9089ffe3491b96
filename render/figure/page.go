package figure

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"

	"bellmesh/render"
)

// unit is the physical length of a drawing unit, chosen so that regular text is 8.5 pt.
const unit = vg.Length(8.5) / render.TextSize

// margin is the blank border of a figure, in drawing units.
const margin = 3

// Limits on a [Page].
const (
	minWidth      = 5 * vg.Centimeter // any narrower, and the labels leave no space for the plot
	MinDPI        = 30
	MaxPixels     = 8000        // width in pixels
	maxPixelCount = 100_000_000 // total pixels
)

// Page is the size of a figure. Its height follows from its content.
type Page struct {
	Width vg.Length
	DPI   int
	// Grayscale selects grayscale, with dash patterns in place of colors.
	Grayscale bool
}

// The column and page widths of most journals.
const (
	ColumnWidth = 8.5 * vg.Centimeter
	FullWidth   = 17 * vg.Centimeter
)

// The default resolutions.
const (
	PrintDPI     = 300
	AnimationDPI = 130
)

// ParseWidth parses a length such as "8.5cm", in cm, mm, in or pt.
func ParseWidth(text string) (vg.Length, error) {
	for suffix, length := range map[string]vg.Length{"cm": vg.Centimeter, "mm": vg.Millimeter, "in": vg.Inch, "pt": 1} {
		if number, ok := strings.CutSuffix(text, suffix); ok {
			if x, err := strconv.ParseFloat(strings.TrimSpace(number), 64); err == nil {
				return vg.Length(x) * length, nil
			}
		}
	}
	return 0, fmt.Errorf("width %q is not a length such as 8.5cm, 170mm, 3.4in or 240pt", text)
}

// Validate returns an error if the width or resolution is out of range.
func (p Page) Validate() error {
	switch pixels := p.Width.Dots(float64(p.DPI)); {
	case !(p.Width >= minWidth-1e-6):
		return fmt.Errorf("width is %.3g cm, expected at least %g cm", p.Width/vg.Centimeter, minWidth/vg.Centimeter)
	case p.DPI < MinDPI:
		return fmt.Errorf("resolution is %d dpi, expected at least %d", p.DPI, MinDPI)
	case pixels > MaxPixels:
		return fmt.Errorf("width %.4g cm at %d dpi is %.0f pixels, expected at most %d pixels", p.Width/vg.Centimeter, p.DPI, pixels, MaxPixels)
	}
	return nil
}

// pixelsPerUnit returns the number of pixels per drawing unit.
func (p Page) pixelsPerUnit() float64 { return unit.Dots(float64(p.DPI)) }

// ceilToPixel rounds a length in drawing units up to a whole number of pixels.
func (p Page) ceilToPixel(length float64) float64 {
	return math.Ceil(length*p.pixelsPerUnit()) / p.pixelsPerUnit()
}

// contentBounds returns the rectangle of the given height within the margins.
func (p Page) contentBounds(height float64) render.Rect {
	return render.NewRect(margin, margin, float64(p.Width/unit)-2*margin, height)
}
