package window

import (
	"cmp"
	"fmt"
	"strings"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// heldRange is a color range that stays the same across slices, rounds and parameters. Its JSON keys are part of the
// .hjb format.
type heldRange struct {
	Field string       `json:"field"` // the only field to which Range applies
	Range sim.Interval `json:"range"`
}

func (h heldRange) appliesTo(field string) bool { return h.Field == field && h.Range.Width() > 0 }

// restoreProjection sets the aspect, the surface and the held range from a figure's view.
func (v *viewport) restoreProjection(view *render.View) {
	v.Aspect = view.Aspect
	v.Camera = view.Camera
	v.IsSurface = view.Camera != render.Camera{}
	if view.ScaleRange != (sim.Interval{}) {
		v.Held = heldRange{view.Field, view.ScaleRange}
	}
}

// layoutPlot lays out the plot, or both plots of a comparison, in r.
func (a *app) layoutPlot(r render.Rect) {
	if a.isScoreAbovePlot() {
		r = a.layoutScoreboard(r)
	}
	if a.isSideBySide() {
		a.layoutComparison(r)
	} else {
		a.display.room = render.Layout{Bounds: r, PixelScale: a.pixelScale, FixedMargins: true}
		if a.showsDifference() {
			a.display.room.Bounds.Min.Y += captionHeight / 2
			a.layout.comparison = comparisonLayout{bounds: r, leftRoom: a.display.room}
		}
		a.plot = a.layoutSessionPlot(a.session, a.display.room)
	}
	a.layoutColorRange(r)
}

// layoutSessionPlot returns the plot of a session's slice, or nil if it has none or shows a surface instead.
func (a *app) layoutSessionPlot(s *session, room render.Layout) *render.Plot {
	switch shown := s.renderer.current; {
	case shown == nil:
		return nil
	case a.showsSurface():
		a.ui.Add(a.newSurfaceCanvas(s, room.Bounds))
		return nil
	case room.NoLegend:
		return render.NewPlot(removeCaption(shown.Map), room)
	default:
		return render.NewPlot(shown.Map, room)
	}
}

// getScaledMap returns the map on show if it is of the selected field and has a color range, and otherwise nil.
func (a *app) getScaledMap() *render.Map {
	if shown := a.session.renderer.current; shown != nil && shown.IsContinuous() && shown.View.Field == a.display.field {
		return shown.Map
	}
	return nil
}

func (a *app) isRangeHeld() bool { return a.session.view.Held.appliesTo(a.display.field) }

// layoutColorRange makes the color bar a button that asks for its range, and lays out that question at the bottom of r.
func (a *app) layoutColorRange(r render.Rect) {
	if a.plot != nil && a.getScaledMap() != nil && !a.plot.Map.IsCurve() {
		area := a.plot.Area
		a.ui.Add(&widget.Canvas{
			Label: "Colour bar", Tooltip: "Click to type the colour range", Box: render.NewRect(area.Max.X+hitRadius/2, area.Min.Y, 50, area.Height()),
			OnDrag: func(render.Rect, render.Point, render.Point) { a.promptColorRange() },
			OnDraw: func(d *render.Drawing, box render.Rect) {
				if a.isRangeHeld() {
					d.DrawText("held", render.Pt(box.Min.X+14, box.Max.Y+20), render.AlignLeft, render.SmallFont, widget.AccentColor)
				}
			},
		})
	}
	if a.rangeField == nil || a.ui.Focused() != widget.TextInput(a.rangeField) {
		a.rangeField = nil
		return
	}
	box := render.NewRect(r.Center().X-170, r.Max.Y-widget.ButtonHeight-4, 340, widget.ButtonHeight+8)
	a.rangeField.Box = box.Crop(104, 5, 6, 5)
	a.ui.Add(&widget.Canvas{Box: box, OnDraw: func(d *render.Drawing, box render.Rect) {
		widget.DrawCard(d, box, 6, render.White, render.GridColor)
		d.DrawText(a.rangeField.Label, render.Pt(box.Min.X+widget.Padding, box.Center().Y), render.AlignLeft, render.RegularFont, render.ForegroundColor)
	}}, a.rangeField)
}

// promptColorRange asks for the range to hold. An empty answer releases it.
func (a *app) promptColorRange() {
	m := a.getScaledMap()
	if m == nil || a.rangeField != nil {
		return
	}
	view := &a.session.view
	unscaled := a.session.renderer.current.unscaled
	a.rangeField = &widget.Field{
		Label: "Colour range", Placeholder: "fitted to the field", Tooltip: "The lowest and the highest value, such as -1, 2.5. Leave it empty to fit the range again",
		Accept: func(text string) error {
			limits, err := figure.ParseLimits(strings.ReplaceAll(text, "−", "-"))
			if err != nil {
				return err
			}
			if limits == (sim.Interval{}) {
				view.Held = heldRange{}
			} else if _, err = unscaled.WithScaleRange(limits); err == nil {
				view.Held = heldRange{m.View.Field, limits}
			}
			return err
		},
	}
	a.rangeField.SetText(fmt.Sprintf("%.10g, %.10g", m.Scale.Range.Lo, m.Scale.Range.Hi))
	a.rangeField.Select(0, len(a.rangeField.Text()))
	a.ui.Focus(a.rangeField)
}

// newViewMenuButton returns the button for the plot's rarer settings, whose shortcuts it adds.
func (a *app) newViewMenuButton() *widget.Button {
	a.ui.AddShortcuts(a.listViewItems()...)
	return a.attachMenu(&widget.Button{Kind: widget.MenuButton, Label: "Plot", Tooltip: "A surface, equal scales, the colour range, the source of the value, and your reference"}, a.listViewItems)
}

func (a *app) listViewItems() []*widget.Button {
	s := a.session
	view := &s.view
	scaled := a.getScaledMap()
	hasEqualScales, allowsEqualScales := false, false
	if shown := s.renderer.current; shown != nil && !shown.IsCurve() {
		hasEqualScales = view.Aspect == render.EqualAspect || view.Aspect == render.AutoAspect && shown.EqualScales
		allowsEqualScales = hasEqualScales || render.ValidateEqualScales(shown.X.Range, shown.Y.Range) == nil
	}
	return append([]*widget.Button{
		{
			Label: "Surface", Key: "Shift+S", Help: "The field as a surface", On: a.showsSurface(), Disabled: !s.canBeSurface(),
			Tooltip: "Show a continuous field as a height, or a reachability value of three states as its zero level set. Drag to turn it", Action: func() { view.IsSurface = !view.IsSurface },
		},
		{
			Label: "Equal scales", Key: "Shift+A", Help: "Equal scales along both axes", On: hasEqualScales, Disabled: !allowsEqualScales || a.showsSurface(),
			Tooltip: "Give a unit the same length along both axes, so that a circle is round",
			Action: func() {
				view.Aspect = render.EqualAspect
				if hasEqualScales {
					view.Aspect = render.FreeAspect
				}
			},
		},
		{
			Label: "Hold colours", On: a.isRangeHeld(), Disabled: scaled == nil,
			Tooltip: "Keep this field's present colour range while the slice, the round or a parameter changes",
			Action: func() {
				if a.isRangeHeld() {
					view.Held = heldRange{}
				} else {
					view.Held = heldRange{scaled.View.Field, scaled.Scale.Range}
				}
			},
		},
		{Label: "Colour range…", Key: "Shift+R", Help: "Type a colour range to hold", Disabled: scaled == nil, Action: a.promptColorRange},
		a.newEvaluationButton(),
	}, a.listReferenceItems()...)
}

// capturePlotSettings adds the plot's color range, surface and difference to a snapshot that has its sources.
func (a *app) capturePlotSettings(c *snapshot) {
	shown := a.session.renderer.current
	c.isScaleHeld = c.isContinuous && shown.request.Held.appliesTo(shown.View.Field)
	isWidened := shown.View.IncludedRange != nil && a.session.model.Dim() > 2 // by earlier slices
	if c.isContinuous && (c.isScaleHeld || isWidened || a.isSideBySide()) {
		c.scale = shown.Scale.Range
	}
	if a.showsSurface() {
		c.kind = figure.Surface
		if a.showsIsosurface() {
			c.kind = figure.Isosurface
		}
		c.view.Camera = cmp.Or(a.session.view.Camera, render.DefaultCamera)
	}
	if other := shown.request.subtrahend; other != nil {
		subtrahend := figureSource{title: other.Method, rounds: []*control.Solution{other}}
		if len(c.sources) == 2 && c.sources[0].getSolution() == other {
			subtrahend = c.sources[0]
		}
		c.sources = []figureSource{c.sources[len(c.sources)-1], subtrahend}
		c.sources[0].reference, c.sources[1].reference = nil, nil // with it, a command would subtract the user's reference
		c.isDifference = true
	}
}
