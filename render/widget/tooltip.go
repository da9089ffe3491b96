package widget

import (
	"cmp"
	"time"

	"bellmesh/render"
)

const (
	tooltipDelay = 500 * time.Millisecond
	tooltipWidth = 320
)

// tooltip is the text for the widget under the pointer, which appears once that has stayed the same for a while.
type tooltip struct {
	text        string
	box         render.Rect // of the widget
	elapsed     time.Duration
	isDismissed bool // by input, until the pointer reaches another widget
}

// FormatTooltip returns a widget's tooltip, with the shortcut if a button does not show it.
func FormatTooltip(w Widget) string {
	b, ok := w.(*Button)
	if !ok {
		return w.Common().Tooltip
	}
	text := cmp.Or(b.Tooltip, b.Help)
	if b.IsKeyHidden && b.Key != "" && text != "" {
		text += " (" + b.Key + ")"
	}
	return text
}

func (t *tooltip) isVisible() bool {
	return t.text != "" && t.elapsed >= tooltipDelay && !t.isDismissed
}

// updateTooltip reports whether the tooltip has appeared or disappeared.
func (u *UI) updateTooltip(in Input) bool {
	t := &u.tooltip
	wasVisible := t.isVisible()
	var current tooltip
	if w := u.findWidget(func(w Widget) bool { return FormatTooltip(w) != "" }); w != nil {
		current = tooltip{text: FormatTooltip(w), box: w.Common().Box}
	}
	if current.box != t.box {
		*t = current
	}
	t.text = current.text
	t.elapsed += in.Elapsed
	t.isDismissed = t.isDismissed || in.Down || in.Panning || in.Wheel != 0 || len(in.Keys) > 0 || in.Text != ""
	return t.isVisible() != wasVisible
}

// positionPopup returns a box of some size below anchor, or above it if only that fits, with its left side near x.
func (u *UI) positionPopup(anchor render.Rect, x float64, size render.Point) render.Rect {
	screen := u.screen.Inset(Gap)
	y := anchor.Max.Y + 6
	if y+size.Y > screen.Max.Y {
		y = anchor.Min.Y - 6 - size.Y
	}
	return render.NewRect(max(min(x, screen.Max.X-size.X), screen.Min.X), max(y, screen.Min.Y), size.X, size.Y)
}

func measureLines(lines []string, font render.Font) (width float64) {
	for _, line := range lines {
		width = max(width, font.MeasureWidth(line))
	}
	return width
}

// drawPopups draws the focused field's error, or else the tooltip.
func (u *UI) drawPopups(d *render.Drawing) {
	if f, ok := u.focus.(*Field); ok && f.Err != nil {
		lines := BodyFont.Wrap(f.Err.Error(), max(f.Box.Width()-2*Padding, tooltipWidth), 5)
		DrawErrorPanel(d, u.positionPopup(f.Box, f.Box.Min.X, render.Pt(measureLines(lines, BodyFont)+2*Padding, MeasureErrorPanel(lines))), lines)
		return
	}
	if !u.tooltip.isVisible() {
		return
	}
	anchor := u.tooltip.box
	if anchor.Height() > 2*ButtonHeight {
		anchor = render.Rect{Min: u.pointer, Max: u.pointer}.Inset(-14)
	}
	lines := render.SmallFont.Wrap(u.tooltip.text, tooltipWidth, 8)
	box := u.positionPopup(anchor, max(anchor.Min.X, u.pointer.X-120), render.Pt(measureLines(lines, render.SmallFont)+18, lineHeight*float64(len(lines))+10))
	d.Fill(box.RoundCorners(5), render.ForegroundColor)
	drawLines(d, box.Crop(9, 5, 9, 5), lines, render.SmallFont, render.White)
}
