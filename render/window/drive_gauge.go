package window

import (
	"slices"
	"strings"

	"bellmesh/render"
	"bellmesh/render/widget"
)

const (
	gaugeHeight = 26
	keyCapSize  = 20
	gaugeMargin = 12 // between a key cap and the track
)

// arrowKeyDirections has the direction that each arrow key's cap shows.
var arrowKeyDirections = map[string]render.Point{"Left": {X: -1}, "Right": {X: 1}, "Up": {Y: -1}, "Down": {Y: 1}}

// layoutGauge lays out a control's name, keys, track and value in r, with a check box that latches it.
func (a *app) layoutGauge(c *userControl, r render.Rect) {
	s := a.session
	d := s.player.drive
	control := s.model.Controls[c.index]
	latch := &widget.Button{
		Kind: widget.CheckBox, Label: "Stays", On: c.isLatched, Action: func() { c.isLatched = !c.isLatched },
		Tooltip: "Keep this control where you leave it. Otherwise it returns to its neutral value when you let go",
	}
	if c.neutralIndex >= 0 {
		r.Max.X -= latch.MeasureWidth() + widget.Gap
		latch.Box = render.NewRect(r.Max.X+widget.Gap, r.Min.Y+1, latch.MeasureWidth(), r.Height()-2)
		a.ui.Add(latch)
	}
	nameWidth := 0.0
	for _, name := range s.model.ControlNames() {
		nameWidth = max(nameWidth, min(render.RegularFont.MeasureWidth(render.FormatSymbol(name)), 70))
	}
	const valueWidth = 46
	track := r.Crop(nameWidth+10+keyCapSize+gaugeMargin, 0, valueWidth+keyCapSize+gaugeMargin, 0)
	d.gaugeTracks[c] = track
	a.ui.Add(&widget.Canvas{
		Box: r, Label: "Gauge " + control.Name,
		Tooltip: render.FormatAxisLabel(control.Name, control.Label) + ": the control that is being applied. Press and hold here to set it. With Hint on, the green ring is the optimal one",
		OnDraw: func(drawing *render.Drawing, box render.Rect) {
			y := box.Center().Y
			value := d.run.Controls[d.run.FindRow(s.player.playbackTime)][c.index] // not the level, which may not be allowed
			drawing.DrawText(render.RegularFont.Truncate(render.FormatSymbol(control.Name), 70), render.Pt(box.Min.X+2, y), render.AlignLeft, render.RegularFont, render.ForegroundColor)
			drawing.DrawText(render.FormatNumber(value, 3), render.Pt(box.Max.X-4, y), render.AlignRight, render.RegularFont, render.ForegroundColor)
			d.drawGaugeTrack(drawing, c, track, value)
			if c.keyPairs == nil || c.isCircular {
				return
			}
			for side, x := range [2]float64{track.Min.X - gaugeMargin - keyCapSize/2, track.Max.X + gaugeMargin + keyCapSize/2} {
				isDown := slices.ContainsFunc(c.keyPairs, func(pair keyPair) bool { return d.input.isKeyActive(pair[side]) })
				drawKeyCap(drawing, c.keyPairs[0][side], render.Pt(x, y), isDown)
			}
		},
	})
}

func (d *drive) drawGaugeTrack(drawing *render.Drawing, c *userControl, track render.Rect, value float64) {
	locate := func(value float64) render.Point {
		return render.Pt(track.Min.X+c.toGaugeFraction(value)*track.Width(), track.Center().Y)
	}
	drawing.DrawLine(5, render.GridColor, locate(c.levels[0]), locate(c.levels[len(c.levels)-1]))
	for k, level := range c.levels {
		if at := locate(level); len(c.levels) <= 25 || k == c.neutralIndex {
			drawing.DrawLine(1.5, render.MutedColor.ScaleAlpha(0.5), at.Sub(render.Pt(0, 5)), at.Add(render.Pt(0, 5)))
		}
	}
	if origin := locate(0); !c.isCircular && origin != locate(value) {
		drawing.DrawLine(5, drivenColor.Mix(render.White, 0.45), origin, locate(value))
	}
	if d.hint != nil {
		drawing.Stroke(2.2, widget.SuccessColor, render.ClosePolygon(render.Circle(locate(d.hint[c.index]), 9.5)))
	}
	drawing.DrawStateMarker(locate(value), 6, drivenColor)
}

func drawKeyCap(d *render.Drawing, key string, center render.Point, isDown bool) {
	fill, foreground := widget.BackgroundColor, render.ForegroundColor
	if isDown {
		fill, foreground = drivenColor, render.White
	}
	widget.DrawCard(d, render.Rect{Min: center, Max: center}.Inset(-keyCapSize/2), 4, fill, render.MutedColor.ScaleAlpha(0.5))
	if direction, ok := arrowKeyDirections[key]; ok {
		d.DrawArrow(1.6, foreground, center.Sub(direction.Mul(6)), center.Add(direction.Mul(6.5)))
	} else {
		d.DrawText(key, center, render.AlignCenter, render.SmallFont, foreground)
	}
}

// describeControls says which controls do not return to a neutral value, and how a circular one is operated.
func (m *controlMapping) describeControls() (sentences []string) {
	var latched []string
	for _, c := range m.controls {
		name := render.FormatSymbol(m.probe.model.Controls[c.index].Name)
		if c.isCircular {
			keys := slices.Concat(c.keyPairs[horizontal][:], c.keyPairs[vertical][:])
			sentences = append(sentences, strings.Join(keys, ", ")+" point "+name+" that way.")
		} else if c.neutralIndex < 0 {
			latched = append(latched, name)
		}
	}
	switch len(latched) {
	case 0:
		return sentences
	case 1:
		return append(sentences, latched[0]+" has no neutral value: it stays where you leave it.")
	}
	return append(sentences, strings.Join(latched, " and ")+" have no neutral value: they stay where you leave them.")
}
