package window

import (
	"bellmesh/render"
	"bellmesh/render/widget"
)

const hintHeight = 30

// layoutHint lays out the hint, or the prompt that replaces it, at the bottom of r, and returns the remaining area.
func (a *app) layoutHint(r render.Rect) render.Rect {
	if a.session.player.drive != nil && a.prompt == nil { // the dashboard has both
		return r
	}
	r.Max.Y -= hintHeight
	box := render.NewRect(r.Min.X, r.Max.Y+3, r.Width(), hintHeight-6)
	if a.prompt == nil {
		a.layout.hint = box
		return r
	}
	label := render.RegularFont.Truncate(a.prompt.Label, 140) + " ="
	a.prompt.Box = box.Crop(render.RegularFont.MeasureWidth(label)+12, 0, 0, 0)
	a.ui.Add(a.prompt, &widget.Canvas{OnDraw: func(d *render.Drawing, _ render.Rect) {
		d.DrawText(label, render.Pt(box.Min.X+4, box.Center().Y), render.AlignLeft, render.RegularFont, render.ForegroundColor)
	}})
	return r
}

// formatHint returns what the user can do next, or what the picture shows.
func (a *app) formatHint() string {
	switch s, isOverPlot := a.session, a.isOverPlot(a.pointer); {
	case a.display.field == "influence" && isOverPlot:
		return "Click for the influence on one state; Esc for the whole"
	case a.showsSurface() && a.display.room.Bounds.Contains(a.pointer):
		return "Drag to turn the surface; a double click turns it back"
	case a.drag != nil && s.player.isStochastic():
		return "The faint lines are sample paths from here. Release to run one"
	case a.drag != nil:
		return "The dashes show the predicted path. Release to run it"
	case a.display.overlays.Has(render.StencilOverlay) && isOverPlot:
		return s.formatStencilHint()
	case isOverPlot:
	case s.player.options.Plant != nil:
		return "The runs are on the plant, which the controller was not solved for"
	case s.player.isStochastic() && s.player.driven != nil:
		return "Replays keep the sample path that you drove, until you press Clear"
	case s.player.isStochastic():
		return "The faint lines are other sample paths, and each replay draws a new one"
	case a.stage != nil && s.scene.Hint != "":
		return s.scene.Hint
	}
	return "Drag a ring, or click in the plot, to start a run there"
}

func (a *app) formatClock() string {
	return "t = " + render.FormatFixed(a.session.player.absoluteTime(), a.session.model.Limit/2000)
}

// drawHint draws the hint, and the clock at its right.
func (a *app) drawHint(d *render.Drawing) {
	r := a.layout.hint
	if r == (render.Rect{}) {
		return
	}
	const clockWidth = 66
	d.DrawText(render.SmallFont.Truncate(a.formatHint(), r.Width()-clockWidth-4), render.Pt(r.Min.X+4, r.Center().Y), render.AlignLeft, render.SmallFont, widget.AccentColor)
	d.DrawText(a.formatClock(), render.Pt(r.Max.X-4, r.Center().Y), render.AlignRight, render.RegularFont, render.ForegroundColor)
}
