package window

import (
	"bellmesh/render"
	"bellmesh/render/widget"
)

// buildDrawing returns the window's contents, to be drawn over widget.BackgroundColor. The next call reuses its memory.
func (a *app) buildDrawing() *render.Drawing {
	d := &a.drawing
	clear(d.Shapes)
	d.Shapes = d.Shapes[:0]
	l := &a.layout
	a.drawHeader(d)
	drawLargeCard(d, l.plotCard)
	drawLargeCard(d, l.sceneCard)
	s := a.session
	if a.stage != nil {
		a.stage.Draw(d, s.player.listActors())
	}
	if a.comparison != nil {
		a.drawComparison(d)
	}
	a.drawPlot(d)
	if l.readout != (render.Rect{}) {
		d.DrawText(render.SmallFont.Truncate(a.formatReadout(), l.readout.Width()), l.readout.Center(), render.AlignCenter, render.SmallFont, render.ForegroundColor)
	}
	if s.player.drive == nil {
		a.drawHandles(d)
	} else {
		a.drawGhostLabel(d)
		a.drawPointerPush(d)
	}
	if a.plot != nil {
		a.drawStencil(d, s, a.plot)
	}
	s.drawSolverError(d, a.display.room.Bounds)
	a.drawHint(d)
	a.drawStatus(d)
	a.drawEarlierTextLabel(d)
	a.ui.Draw(d)
	return d
}

// drawLargeCard draws a white card. Unlike [widget.DrawCard] it paints each pixel once, since the time of a software
// OpenGL driver is proportional to the painted area.
func drawLargeCard(d *render.Drawing, r render.Rect) {
	outline := r.Inset(0.5).RoundCorners(8.5)
	d.Fill(outline, render.White)
	d.Stroke(1, render.GridColor, append(outline, outline[0]))
}

func (a *app) drawPlot(d *render.Drawing) {
	s := a.session
	bounds := a.display.room.Bounds
	if a.plot == nil {
		if s.solveErr == nil && !a.isPlaceholder && s.renderer.current == nil {
			d.DrawText("Solving…", bounds.Center(), render.AlignCenter, widget.BodyFont, render.MutedColor)
		}
		return
	}
	a.drawSlice(d, s, a.plot)
	if s.renderer.isFieldPending() {
		text := "Working out the " + a.display.field + " field…"
		width := render.RegularFont.MeasureWidth(text) + 24
		box := render.NewRect(a.plot.Area.Center().X-width/2, a.plot.Area.Min.Y+10, width, widget.ButtonHeight)
		widget.DrawCard(d, box, 6, render.White, render.GridColor)
		d.DrawText(text, box.Center(), render.AlignCenter, render.RegularFont, render.ForegroundColor)
	}
}

// drawSlice draws a session's slice with its runs.
func (a *app) drawSlice(d *render.Drawing, s *session, plot *render.Plot) {
	plot.Draw(d, s.renderer.current.pictures)
	s.drawSource(d, plot)
	for _, actor := range s.player.listActors() {
		if a.display.overlays.Has(render.RunsOverlay) {
			plot.DrawEnsemble(d, actor.Ensemble, actor.Ensemble.Duration(), actor.Color)
			plot.DrawSampleStates(d, actor.Ensemble.InterpolateStates(s.player.simulatedModel(), actor.Time), actor.Color)
		}
	}
	for _, actor := range s.player.listActors() {
		if actor.Color == userPolicyColor && a.display.overlays.Has(render.RunsOverlay) && plot.DrawControlLaw(d, s.player.userPolicy.run, s.player.userPolicy.run.Duration(), userPolicyColor) {
			continue
		}
		if actor.Plan != nil && a.display.overlays.Has(render.RunsOverlay) {
			plot.DrawPlan(d, render.CollectTrajectory(s.player.simulatedModel(), actor.Plan, actor.Plan.Duration()), actor.Color)
		}
		if actor.Run != nil && a.display.overlays.Has(render.RunsOverlay) {
			plot.DrawTrajectory(d, render.CollectTrajectory(s.player.simulatedModel(), actor.Run, actor.Time), actor.Color, render.HasFailed(actor.Run, actor.Time))
		}
	}
	s.cloud.draw(d, plot)
	if v := plot.Map.View; v.Field == "influence" && v.Target != nil && plot.Area.Contains(plot.StateToScreen(v.Target)) {
		at := plot.StateToScreen(v.Target)
		d.StrokeWithHalo(2, render.White, render.ForegroundColor, []render.Point{at.Add(render.Pt(-6, -6)), at.Add(render.Pt(6, 6))}, []render.Point{at.Add(render.Pt(-6, 6)), at.Add(render.Pt(6, -6))})
	}
}

// drawSolverError shows the solver's error, if any, centered in r.
func (s *session) drawSolverError(d *render.Drawing, r render.Rect) {
	if s.solveErr == nil {
		return
	}
	lines := widget.BodyFont.Wrap(s.solveErr.Error(), r.Width()-104, 8)
	if s.stale && s.solution != nil {
		lines = append(lines, "The picture is of the earlier solution.")
	}
	widget.DrawErrorPanel(d, render.NewRect(r.Min.X+40, r.Center().Y-widget.MeasureErrorPanel(lines)/2, r.Width()-80, widget.MeasureErrorPanel(lines)), lines)
}

// drawHandles draws the drag handles and highlights the one under the pointer.
func (a *app) drawHandles(d *render.Drawing) {
	if found := a.findHandle(a.pointer); found != nil && a.drag == nil && !a.ui.IsModal() {
		d.FillCircle(found.At, hitRadius, render.White.ScaleAlpha(0.45))
		d.FillCircle(found.At, hitRadius, render.RunColor(found.trackIndex).ScaleAlpha(0.25))
	}
	if prop := a.findProp(a.pointer); prop != nil && a.drag == nil && !a.ui.IsModal() {
		d.FillCircle(prop.At, hitRadius, render.White.ScaleAlpha(0.45))
	}
	for _, h := range a.listStartHandles() {
		color := render.RunColor(h.trackIndex)
		if h.ArrowBase == nil {
			d.DrawStartMarker(h.At, 6, color)
			continue
		}
		direction := h.At.Sub(*h.ArrowBase).Unit()
		from, tip := h.ArrowBase.Add(direction.Mul(7)), h.At.Add(direction.Mul(5))
		if h.IsZeroVelocity { // a dotted shaft indicates zero velocity
			d.Stroke(1.5, color, render.SplitIntoDashes([]render.Point{from, h.At}, 1.5, 2.5)...)
			from = tip.Sub(direction.Mul(9))
		}
		d.DrawArrow(3.8, render.White.ScaleAlpha(0.9), from, tip.Add(direction.Mul(2.2)))
		d.DrawArrow(2.2, color, from, tip)
	}
}
