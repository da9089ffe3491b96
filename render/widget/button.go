package widget

import (
	"math"

	"bellmesh/render"
)

// ButtonKind selects a button's appearance.
type ButtonKind uint8

// The kinds of button.
const (
	PushButton    ButtonKind = iota
	PrimaryButton            // a dialog's main action
	RadioButton              // one of an exclusive group
	CheckBox
	MenuButton // opens a menu
	Tab        // underlined while on
	MenuTab    // a tab that opens a menu
	Row        // of a menu, a list or a table
)

// Button is a widget that a click or a shortcut key activates.
type Button struct {
	Base
	Kind ButtonKind
	On   bool
	// Key is the shortcut, which a badge shows unless IsKeyHidden.
	Key         string
	IsKeyHidden bool
	// Help describes Key in a few words. It is also the tooltip, if there is no other.
	Help   string
	Action func()
}

func (b *Button) getCursor(render.Point) Cursor { return HandCursor }

func (b *Button) press(*UI, Input) func(render.Point) {
	b.Action()
	return nil
}

func (b *Button) measureKeyWidth() float64 {
	if b.Key == "" || b.IsKeyHidden {
		return 0
	}
	return math.Ceil(max(TinyFont.MeasureWidth(b.Key)+7, 15)) + 2
}

func (b *Button) getFont() render.Font {
	if b.Kind >= Tab {
		return BodyFont
	}
	return render.RegularFont
}

// MeasureWidth returns the width that the button needs.
func (b *Button) MeasureWidth() float64 {
	margins := [...]float64{PushButton: 20, PrimaryButton: 28, RadioButton: 20, CheckBox: 35, MenuButton: 35, Tab: 24, MenuTab: 40, Row: 20}
	width := math.Ceil(b.getFont().MeasureWidth(b.Label)) + b.measureKeyWidth() + margins[b.Kind]
	if b.Kind == Tab && b.measureKeyWidth() > 0 {
		width += 5
	}
	return width
}

func (b *Button) draw(d *render.Drawing, s state) {
	r, y := b.Box, b.Box.Center().Y
	fill, foreground := render.White, render.ForegroundColor
	switch {
	case b.Disabled:
		foreground = disabledColor
	case b.On && b.Kind >= Tab:
		foreground = AccentColor
	}
	if s.isHovered {
		fill = hoverColor
	}
	switch b.Kind {
	case Row:
		if b.On {
			fill = SelectionColor
		}
		d.Fill(r.RoundCorners(4), fill)
		d.DrawText(BodyFont.Truncate(b.Label, r.Width()-20-b.measureKeyWidth()), render.Pt(r.Min.X+10, y), render.AlignLeft, BodyFont, foreground)
		b.drawKey(d, r.Max.X-8, render.MutedColor)
	case Tab, MenuTab:
		margin := max(2, (r.Height()-32)/2)
		d.Fill(r.Crop(2, margin, 2, margin).RoundCorners(6), fill)
		if b.On {
			d.Fill(render.NewRect(r.Min.X+8, r.Max.Y-3, r.Width()-16, 3).Corners(), AccentColor)
		}
		d.DrawText(b.Label, render.Pt(r.Min.X+12, y), render.AlignLeft, BodyFont, foreground)
		if b.Kind == MenuTab {
			drawChevron(d, render.Pt(r.Max.X-17, y), foreground)
		}
		b.drawKey(d, r.Max.X-12, render.MutedColor)
	default:
		b.drawFramed(d, fill, foreground)
	}
}

func (b *Button) drawFramed(d *render.Drawing, fill, foreground render.Color) {
	border, keyColor := borderColor, render.MutedColor
	switch {
	case b.Disabled:
		border, keyColor = render.GridColor, disabledColor
	case b.On && b.Kind == RadioButton, b.Kind == PrimaryButton:
		fill, border = AccentColor, AccentColor
		foreground, keyColor = render.White, render.White
	}
	DrawCard(d, b.Box, 6, fill, border)
	at, right := render.Pt(b.Box.Min.X+10, b.Box.Center().Y), b.Box.Max.X-6
	switch b.Kind {
	case PrimaryButton:
		at.X += 4
	case MenuButton:
		drawChevron(d, render.Pt(right-8, at.Y), foreground)
		right -= 17
	case CheckBox:
		box := render.NewRect(at.X-2, at.Y-6, 12, 12)
		if b.On && !b.Disabled {
			d.Fill(box.RoundCorners(3), AccentColor)
			d.Stroke(1.6, render.White, []render.Point{box.Min.Add(render.Pt(2.7, 6.2)), box.Min.Add(render.Pt(5, 8.6)), box.Min.Add(render.Pt(9.3, 3.5))})
		} else {
			DrawCard(d, box, 3, render.White, keyColor)
		}
		at.X += 15
	}
	d.DrawText(b.Label, at, render.AlignLeft, render.RegularFont, foreground)
	b.drawKey(d, right, keyColor)
}

func drawChevron(d *render.Drawing, center render.Point, color render.Color) {
	d.Stroke(1.5, color, []render.Point{center.Add(render.Pt(-4, -2)), center.Add(render.Pt(0, 2)), center.Add(render.Pt(4, -2))})
}

// drawKey draws the shortcut's badge, if it is shown, with its right edge at x.
func (b *Button) drawKey(d *render.Drawing, x float64, foreground render.Color) {
	if width := b.measureKeyWidth() - 2; width > 0 {
		box := render.NewRect(x-width, b.Box.Center().Y-8, width, 16)
		d.Fill(box.RoundCorners(3), foreground.ScaleAlpha(0.14))
		d.DrawText(b.Key, box.Center(), render.AlignCenter, TinyFont, foreground)
	}
}
