package widget

import (
	"fmt"
	"strings"
	"unicode"

	"bellmesh/render"
)

// maxFieldLength is the most bytes that a field holds.
const maxFieldLength = 4096

// Field is a single-line text input. The application keeps it across layouts.
type Field struct {
	Base
	Buffer
	// Placeholder is shown while the text is empty.
	Placeholder string
	// Accept, if set, applies the text or rejects it. It is called on Enter, and when an edited field loses the focus.
	Accept func(text string) error
	// IsLive calls Accept after every edit as well.
	IsLive bool
	// OnSubmit, if set, is called after Enter has been accepted and the field has lost the focus.
	OnSubmit func()
	// OnKey, if set, receives each key before the field does, and reports whether it has handled it.
	OnKey func(key string) bool
	// Err is the last result of Accept. It marks the field, and its message is shown while that has the focus.
	Err error

	initialText string  // when it gained the focus
	shift       float64 // of the text to the left, which keeps the caret in view
}

func (f *Field) getCursor(render.Point) Cursor { return TextCursor }

func (f *Field) getTextArea() render.Rect { return f.Box.Crop(7, 1, 7, 1) }

// measureTo returns the position of an offset on the screen.
func (f *Field) measureTo(offset int) float64 {
	return f.getTextArea().Min.X - f.shift + render.RegularFont.MeasureWidth(f.text[:offset])
}

// findOffset returns the offset that is nearest to a position on the screen.
func (f *Field) findOffset(x float64) int {
	left := f.measureTo(0)
	for offset, r := range f.text {
		width := render.RegularFont.MeasureWidth(string(r))
		if x < left+width/2 {
			return offset
		}
		left += width
	}
	return len(f.text)
}

func (f *Field) press(u *UI, in Input) func(render.Point) {
	offset := f.findOffset(in.Pointer.X)
	u.Focus(f)
	f.selectAt(offset, u.clicks.count, in.IsHeld("Shift"))
	return func(to render.Point) {
		f.moveCaret(f.findOffset(to.X), true)
		f.revealCaret()
	}
}

func (f *Field) gainFocus() {
	f.initialText = f.text
	f.Select(0, len(f.text))
}

func (f *Field) loseFocus() {
	if f.text != f.initialText && !f.IsLive {
		f.accept()
	}
	f.shift = 0
}

func (f *Field) accept() {
	if f.Accept != nil {
		f.Err = f.Accept(f.text)
	}
}

func (f *Field) sanitize(text string) (string, error) {
	if from, to := f.Selection(); len(f.text)-(to-from)+len(text) > maxFieldLength {
		return "", fmt.Errorf("a field holds at most %d bytes", maxFieldLength)
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "), nil
	}
	return text, nil
}

func (f *Field) typeText(text string) error {
	defer f.finishEdit(f.revision)
	return f.Buffer.typeText(text, f.sanitize)
}

func (f *Field) handleKey(u *UI, key string) (bool, error) {
	defer f.finishEdit(f.revision)
	if f.OnKey != nil && f.OnKey(key) {
		return true, nil
	}
	switch key {
	case "Esc":
		f.ReplaceAll(f.initialText)
		f.Err = nil
		u.Focus(nil)
	case "Enter":
		initialText := f.initialText
		f.initialText = f.text // Accept may focus another field, which must not call it again
		if f.accept(); f.Err != nil {
			f.initialText = initialText
			break
		}
		if u.focus == TextInput(f) {
			u.Focus(nil)
		}
		if f.OnSubmit != nil {
			f.OnSubmit()
		}
	default:
		return f.Buffer.handleKey(key, u.Clipboard, f.sanitize)
	}
	return true, nil
}

// finishEdit follows an event that may have changed the text since a revision.
func (f *Field) finishEdit(revision int) {
	if f.revision != revision {
		f.Err = nil
		if f.IsLive {
			f.accept()
		}
	}
	f.revealCaret()
}

func (f *Field) revealCaret() {
	area, x := f.getTextArea(), f.measureTo(f.caret)
	f.shift += max(x-area.Max.X+1, 0) + min(x-area.Min.X, 0)
	f.shift = max(min(f.shift, render.RegularFont.MeasureWidth(f.text)-area.Width()+1), 0)
}

func (f *Field) getCaretBounds() render.Rect {
	return render.NewRect(f.measureTo(f.caret), f.Box.Center().Y-8, 1, 16)
}

func (f *Field) draw(d *render.Drawing, s state) {
	border, color := borderColor, render.ForegroundColor
	switch {
	case f.Disabled:
		border, color = render.GridColor, disabledColor
	case f.Err != nil:
		border = ErrorColor
	case s.isFocused:
		border = AccentColor
	}
	DrawCard(d, f.Box, 5, render.White, border)
	area := f.getTextArea()
	at := render.Pt(f.measureTo(0), area.Center().Y)
	if f.text == "" && s.composition == "" {
		d.DrawText(render.RegularFont.Truncate(f.Placeholder, area.Width()), at, render.AlignLeft, render.RegularFont, disabledColor)
	}
	if !s.isFocused {
		d.DrawText(render.RegularFont.Truncate(f.text, area.Width()), render.Pt(area.Min.X, at.Y), render.AlignLeft, render.RegularFont, color)
		return
	}
	d.WithClip(area.Crop(-1, 0, -1, 0), func() {
		from, to := f.Selection()
		d.Fill(render.NewRect(f.measureTo(from), at.Y-8, f.measureTo(to)-f.measureTo(from), 16).Corners(), textSelectionColor)
		d.DrawText(f.text, at, render.AlignLeft, render.RegularFont, color)
		drawCaret(d, f.getCaretBounds(), s.composition, render.RegularFont)
	})
}

// drawCaret draws a caret, after any uncommitted text of an input method, which is underlined and covers what follows it.
func drawCaret(d *render.Drawing, caret render.Rect, composition string, font render.Font) {
	box := caret
	box.Max.X = box.Min.X + font.MeasureWidth(composition)
	if composition != "" {
		d.Fill(box.Corners(), SelectionColor)
		d.DrawText(composition, render.Pt(box.Min.X, box.Center().Y), render.AlignLeft, font, render.ForegroundColor)
		d.DrawLine(1, AccentColor, render.Pt(box.Min.X, box.Max.Y), box.Max)
	}
	d.DrawLine(1, render.ForegroundColor, render.Pt(box.Max.X, box.Min.Y), box.Max)
}
