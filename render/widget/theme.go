package widget

import "bellmesh/render"

// The colors and fonts of the widgets.
var (
	BackgroundColor = render.RGB(0xeef1f5)
	AccentColor     = render.RGB(0x1f5fae)
	SelectionColor  = render.RGB(0xe4eefb)
	SuccessColor    = render.RGB(0x17794f)
	WarningColor    = render.RGB(0xd98a00)
	ErrorColor      = render.RGB(0xb3362f)

	hoverColor           = render.RGB(0xe6ebf2)
	borderColor          = render.RGB(0xcdd4de)
	textSelectionColor   = render.RGB(0xbfd8f8)
	errorBackgroundColor = render.RGB(0xfdf0ef)
	disabledColor        = render.MutedColor.ScaleAlpha(0.55)

	BodyFont    = render.Font{Size: 14}
	HeadingFont = render.Font{Size: 17, Bold: true}
	TinyFont    = render.Font{Size: 10.5}
	CodeFont    = render.Font{Size: 13, Family: render.Mono}
)

// Sizes, in drawing units.
const (
	ButtonHeight = 28
	SliderHeight = 24
	Gap          = 4  // between neighboring widgets
	Padding      = 12 // inside cards and dialogs
	lineHeight   = 18
)

// DrawCard draws a rounded rectangle with a thin border.
func DrawCard(d *render.Drawing, r render.Rect, radius float64, fill, border render.Color) {
	d.Fill(r.RoundCorners(radius), border)
	d.Fill(r.Inset(1).RoundCorners(radius-1), fill)
}

// drawFloatingCard draws a white card with a shadow.
func drawFloatingCard(d *render.Drawing, r render.Rect) {
	for width := 1.0; width < 8; width += 2 {
		d.Fill(r.Crop(-width, 2-width, -width, -2-width).RoundCorners(8+width), render.ForegroundColor.ScaleAlpha(0.035))
	}
	DrawCard(d, r, 8, render.White, render.GridColor)
}

// drawLines draws lines of text from the top left corner of r.
func drawLines(d *render.Drawing, r render.Rect, lines []string, font render.Font, color render.Color) {
	for k, line := range lines {
		d.DrawText(line, r.Min.Add(render.Pt(0, lineHeight*(float64(k)+0.5))), render.AlignLeft, font, color)
	}
}

// MeasureErrorPanel returns the height that [DrawErrorPanel] needs for some lines.
func MeasureErrorPanel(lines []string) float64 { return lineHeight*float64(len(lines)) + 16 }

// DrawErrorPanel draws lines in [BodyFont] in a red box. They are [Padding] from its sides.
func DrawErrorPanel(d *render.Drawing, box render.Rect, lines []string) {
	DrawCard(d, box, 6, errorBackgroundColor, ErrorColor)
	drawLines(d, box.Crop(Padding, 8, Padding, 8), lines, BodyFont, ErrorColor)
}
