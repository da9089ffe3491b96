package widget

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// numberWidth is the width of the number at the end of a slider.
const numberWidth = 58

// Slider sets a number by its knob, or by typing after a click on the number. Its Label identifies it across layouts.
type Slider struct {
	Base
	Value float64
	Range sim.Interval
	// Step is what a dragged value is a multiple of; 0 is the power of ten nearest below a hundredth of the range.
	Step float64
	// Values, if set, are the only values that can be chosen, in increasing order.
	Values []float64
	// IsUnbounded lets a typed value lie outside Range.
	IsUnbounded bool
	Set         func(value float64)
}

// Track returns the horizontal extent of the knob's travel.
func (s *Slider) Track() sim.Interval {
	return sim.Interval{Lo: s.Box.Min.X + s.measureLabelWidth() + 12, Hi: s.Box.Max.X - numberWidth - 10}
}

// NumberBox returns the bounds of the number.
func (s *Slider) NumberBox() render.Rect { return s.Box.Crop(s.Box.Width()-numberWidth, 2, 0, 2) }

func (s *Slider) measureLabelWidth() float64 { return min(98, 0.22*s.Box.Width()-6) }

func (s *Slider) getStep() float64 {
	if s.Step > 0 {
		return s.Step
	}
	return math.Pow10(int(math.Floor(math.Log10(s.Range.Width() / 100))))
}

// round returns the multiple of the step that is nearest to value. Dividing by 1/step makes it the nearest to a short decimal.
// With Values it returns the nearest of those.
func (s *Slider) round(value float64) float64 {
	if s.Values != nil {
		return s.Values[(&sim.State{Values: s.Values}).FindNearestValue(value)]
	}
	return math.Round(value/s.getStep()) / (1 / s.getStep())
}

func (s *Slider) getCursor(at render.Point) Cursor {
	switch {
	case at.X >= s.NumberBox().Min.X:
		return TextCursor
	case at.X < s.Track().Lo-8:
		return ArrowCursor
	}
	return HandCursor
}

func (s *Slider) press(u *UI, in Input) func(render.Point) {
	if s.getCursor(in.Pointer) == TextCursor {
		u.number = &Field{Label: s.Label}
		u.number.SetText(strconv.FormatFloat(s.Value, 'g', 10, 64))
		u.attachNumberField(s)
		u.Focus(u.number)
		return nil
	}
	dragTo := func(to render.Point) {
		track := s.Track()
		s.Set(s.Range.Clamp(s.round(s.Range.Lo + s.Range.Width()*(to.X-track.Lo)/track.Width())))
	}
	dragTo(in.Pointer)
	return dragTo
}

// acceptText sets the value from a number or a formula of numbers.
func (s *Slider) acceptText(text string) error {
	value, err := ParseNumber(text)
	switch {
	case err != nil:
		return err
	case !s.IsUnbounded && !s.Range.Contains(value):
		return fmt.Errorf("%s must be from %s to %s", s.Label, render.FormatNumber(s.Range.Lo, 6), render.FormatNumber(s.Range.Hi, 6))
	case s.Values != nil && math.Abs(s.round(value)-value) > 1e-9*s.Range.Width():
		return fmt.Errorf("%s has no value %s; the nearest is %s", s.Label, render.FormatNumber(value, 6), render.FormatNumber(s.round(value), 6))
	}
	s.Set(value)
	return nil
}

// ParseNumber returns the finite value of a typed number, or of a formula of numbers such as pi/4.
func ParseNumber(text string) (float64, error) {
	value, err := formula.EvaluateConstant(strings.ReplaceAll(text, "−", "-"))
	if err == nil && (math.IsNaN(value) || math.IsInf(value, 0)) {
		return 0, fmt.Errorf("%q is not a finite number", text)
	}
	return value, err
}

func (s *Slider) formatValue() string {
	text := render.FormatFixed(s.Value, s.getStep())
	if s.Values != nil || s.IsUnbounded && s.round(s.Value) != s.Value { // a listed or typed value keeps its digits
		text = render.FormatNumber(s.Value, 6)
	}
	for digits := 5; digits > 0 && render.SmallFont.MeasureWidth(text) > numberWidth-8; digits-- {
		text = render.FormatNumber(s.Value, digits)
	}
	return text
}

func (s *Slider) draw(d *render.Drawing, st state) {
	y, track, color := s.Box.Center().Y, s.Track(), AccentColor
	if s.Disabled {
		color = disabledColor
	}
	d.DrawText(render.SmallFont.Truncate(s.Label, s.measureLabelWidth()), render.Pt(track.Lo-12, y), render.AlignRight, render.SmallFont, render.ForegroundColor)
	d.Fill(render.NewRect(track.Lo, y-2, track.Width(), 4).RoundCorners(2), render.GridColor)
	for k := 0; k < len(s.Values) && float64(4*len(s.Values)) < track.Width(); k++ {
		x := track.Lo + track.Width()*(s.Values[k]-s.Range.Lo)/s.Range.Width()
		d.DrawLine(1, render.MutedColor.ScaleAlpha(0.5), render.Pt(x, y-4), render.Pt(x, y+4))
	}
	knob := render.Pt(track.Lo+track.Width()*(s.Range.Clamp(s.Value)-s.Range.Lo)/s.Range.Width(), y)
	if st.isHovered {
		d.FillCircle(knob, 10, color.ScaleAlpha(0.2))
	}
	d.DrawStateMarker(knob, 5.5, color)
	DrawCard(d, s.NumberBox(), 4, render.White, render.GridColor)
	d.DrawText(s.formatValue(), s.NumberBox().Center(), render.AlignCenter, render.SmallFont, render.ForegroundColor)
}
