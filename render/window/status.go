package window

import (
	"bellmesh/render"
	"bellmesh/render/widget"
)

// isProblemChanging reports whether the displayed solution is of other parameters than the user has set.
func (w *workspace) isProblemChanging() bool {
	return w.parameters.isPending() || w.session.stale
}

// formatStatus returns the text of the status line and the color of its indicator, which is not green while a
// number on the screen is out of date.
func (a *app) formatStatus() (string, render.Color) {
	s := a.session
	if text, color := a.formatTextStatus(); text != "" {
		return text, color
	}
	if a.parameters.isPending() && s.solution != nil {
		return resolvingStatus, widget.AccentColor
	}
	text, color := s.formatStatus()
	switch {
	case color != widget.SuccessColor:
	case a.comparison != nil && a.comparison.stale && a.comparison.runner != nil:
		return text + "  ·  solving the left side again…", widget.AccentColor
	case a.hasOutdatedRuns() || s.cloud.task.isBusy():
		return text + "  ·  updating the runs…", widget.AccentColor
	}
	return text, color
}

func (a *app) drawStatus(d *render.Drawing) {
	text, color := a.formatStatus()
	y := a.size.Y - statusHeight/2
	left := gutter + 20.0
	right := a.size.X - gutter - 4
	d.FillCircle(render.Pt(gutter+8, y), 4.5, color)
	// A notification takes the room that it needs from the status.
	message := render.RegularFont.Truncate(a.notification.text, right-left)
	d.DrawText(message, render.Pt(right, y), render.AlignRight, render.RegularFont, a.notification.color)
	if message != "" {
		right -= render.RegularFont.MeasureWidth(message) + 24
	}
	if right > left+60 {
		d.DrawText(render.RegularFont.Truncate(text, right-left), render.Pt(left, y), render.AlignLeft, render.RegularFont, render.ForegroundColor)
	}
}
