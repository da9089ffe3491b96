package window

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// computeCurveArea returns the part of r that holds the curves of the time plots.
func computeCurveArea(r render.Rect) render.Rect { return r.Crop(82, 2, 56, 20) }

// measureTimePlots returns the height at which each time plot has room for its limits.
func (a *app) measureTimePlots() float64 {
	return labeledStripHeight*float64(len(a.listPlottedVariables(0))) + 22
}

// getPlottedRun returns the run of the time plots and the interval that they show, or nil if there is none to plot.
func (a *app) getPlottedRun() (*sim.Run, sim.Interval) {
	p := &a.session.player
	run := p.getFollowedActor().Run
	if p.dragging {
		run = p.selectedTrack().predicted
	}
	if run == nil || p.computeTimeSpan(run) == 0 {
		return nil, sim.Interval{}
	}
	if ghost := p.selectedTrack().run; p.drive != nil && ghost != nil && a.timeWindow.zoomed.Width() == 0 { // the attempt is still growing
		return run, a.timeWindow.getInterval(p.simulatedModel(), ghost, a.computePlottedSpan(run)).Include(run.Duration())
	}
	return run, a.timeWindow.getInterval(p.simulatedModel(), run, a.computePlottedSpan(run))
}

// newTimePlots returns the time plots. A drag moves the playback time, and the wheel zooms.
func (a *app) newTimePlots() *widget.Canvas {
	p := &a.session.player
	getFraction := func(box render.Rect, pointer render.Point) float64 {
		area := computeCurveArea(box)
		return min(max((pointer.X-area.Min.X)/area.Width(), 0), 1)
	}
	return &widget.Canvas{
		Label: "Time plots", Tooltip: "Drag to move the clock. The wheel zooms, and a double click fits the run again",
		OnDraw:        a.drawTimePlots,
		OnDoubleClick: func() { a.timeWindow.zoomed = sim.Interval{} },
		OnDrag: func(box render.Rect, _, pointer render.Point) {
			if run, shown := a.getPlottedRun(); run != nil {
				p.pauseAt(shown.Lo + getFraction(box, pointer)*shown.Width())
			}
		},
		OnWheel: func(box render.Rect, pointer render.Point, steps float64) {
			if run, shown := a.getPlottedRun(); run != nil {
				a.timeWindow.zoom(shown, getFraction(box, pointer), math.Pow(0.8, steps), 4*p.model.Period, a.computePlottedSpan(run))
			}
		},
	}
}

// computeTimeSpan returns the duration that the plots cover: the longest of run, its fan, the selected run and the user's runs.
func (p *player) computeTimeSpan(run *sim.Run) float64 {
	t := p.selectedTrack()
	span := max(run.Duration(), t.fan.paths.Duration(), p.getUserRunDuration())
	if t.run != nil {
		return max(span, t.run.Duration())
	}
	return span
}

const (
	// minStripHeight is the minimum height of a time plot when optional definitions are added.
	minStripHeight = 64
	// labeledStripHeight is the height from which a time plot shows its limits.
	labeledStripHeight = 48
	// maxStripGap is the part of that height which separates a time plot's lower limit from the next one's upper limit.
	maxStripGap = 9
)

// listPlottedVariables lists the states, the controls, the definition displayed as a field, and as many other
// definitions as fit in height.
func (a *app) listPlottedVariables(height float64) []render.Variable {
	m := a.session.player.simulatedModel()
	variables := render.ListVariables(m)
	names := render.ListDefinitions(m)
	freeStrips := int(height/minStripHeight) - len(variables)
	if slices.Contains(names, a.display.field) {
		freeStrips--
	}
	for _, name := range names {
		if name != a.display.field {
			freeStrips--
			if freeStrips < 0 {
				continue
			}
		}
		v, _ := render.FindDefinedVariable(m, name)
		variables = append(variables, v)
	}
	return variables
}

// drawTimePlots plots the selected run's variables against time, with their current values.
func (a *app) drawTimePlots(d *render.Drawing, r render.Rect) {
	p := &a.session.player
	area := computeCurveArea(r)
	run, shown := a.getPlottedRun()
	if run == nil {
		d.DrawText("No run to plot yet", area.Center(), render.AlignCenter, render.SmallFont, render.MutedColor)
		return
	}
	if entries := render.ListEventEntries(render.ListFiredEventNames(p.simulatedModel(), []*sim.Run{run})); entries != nil {
		legend := render.NewRect(area.Min.X, area.Min.Y-2, area.Width(), render.MeasureLegendHeight(entries, area.Width()))
		d.DrawLegend(entries, legend, legend.Center().X)
		area.Min.Y = legend.Max.Y
	}
	timeAxis := render.Axis{Range: shown}
	timeToX := func(t float64) float64 { return area.Min.X + area.Width()*timeAxis.Normalize(t) }
	startTime := p.startTime(p.selected)
	ticks := (&render.Axis{Range: sim.Interval{Lo: startTime + shown.Lo, Hi: startTime + shown.Hi}}).ComputeTicks(int(area.Width() / 60))
	variables := a.listPlottedVariables(area.Height())
	gap := min(area.Height()/float64(len(variables))/labeledStripHeight, 1) * maxStripGap
	height := (area.Height() - 3 + gap) / float64(len(variables)) // the last plot needs no gap
	for i, v := range variables {
		strip := render.NewRect(area.Min.X, area.Min.Y+height*float64(i), area.Width(), height-gap)
		d.Fill(strip.Corners(), render.RGB(0xf3f5f9))
		for _, tick := range ticks {
			x := timeToX(tick.Value - startTime)
			d.DrawLine(1, render.White, render.Pt(x, strip.Min.Y), render.Pt(x, strip.Max.Y))
		}
		a.drawTimeStrip(d, strip, timeAxis, &v, run)
	}
	for _, tick := range ticks {
		d.DrawText(tick.Label, render.Pt(timeToX(tick.Value-startTime), area.Max.Y+8), render.AlignCenter, render.SmallFont, render.MutedColor)
	}
	d.DrawText("time", render.Pt(r.Max.X-4, area.Max.Y+8), render.AlignRight, render.SmallFont, render.MutedColor)
	getVerticalLine := func(t float64) []render.Point {
		return []render.Point{{X: timeToX(t), Y: area.Min.Y}, {X: timeToX(t), Y: area.Max.Y - 3}}
	}
	if t := p.selectedTrack(); t.predicted != nil && run == t.nextRun && t.predicted.Duration() < run.Duration() && shown.Contains(t.predicted.Duration()) {
		d.Stroke(1, widget.SuccessColor, render.SplitIntoDashes(getVerticalLine(t.predicted.Duration()), 3, 3)...) // where stabilization begins
	}
	if t := min(p.playbackTime, a.computePlottedSpan(run)); shown.Contains(t) {
		d.Stroke(1, render.ForegroundColor, getVerticalLine(t))
	}
}

// drawTimeStrip plots one variable of a run, over those of the other runs from its start, with its name on the left and its current value on the right.
func (a *app) drawTimeStrip(d *render.Drawing, strip render.Rect, timeAxis render.Axis, v *render.Variable, run *sim.Run) {
	p := &a.session.player
	followed := p.getFollowedActor()
	color := followed.Color
	computeCurve := func(run *sim.Run) []render.Point {
		return v.ComputeCurve(cropRun(run, timeAxis.Range), 2*int(strip.Width())+1)
	}
	curve := computeCurve(run)
	fan := followed.Ensemble.ComputeCurves(v)
	others := a.listComparedRuns()
	curves := [][]render.Point{curve}
	for _, other := range others {
		curves = append(curves, computeCurve(other.Run))
	}
	extent := v.ComputeRange(slices.Concat(curves, fan)...)
	axes := render.Axes{X: timeAxis, Y: render.Axis{Range: extent}, Area: strip.Crop(0, 2, 0, 2)}
	value := v.Evaluate(p.simulatedModel().InterpolateState(run, p.playbackTime), run.Controls[run.FindRow(p.playbackTime)])
	d.WithClip(strip, func() {
		axes.DrawEnsembleCurves(d, fan, color)
		for k, other := range others {
			if p.isGhostFutureHidden() { // it still sets the range, which therefore holds still
				curves[k+1] = slices.DeleteFunc(curves[k+1], func(at render.Point) bool { return at.X > p.playbackTime })
			}
			d.Stroke(1.5, other.Color, axes.PolylinesToScreen(render.SplitAtNonFinite(curves[k+1]))...)
		}
		lines := axes.PolylinesToScreen(render.SplitAtNonFinite(curve))
		if fan != nil {
			d.Stroke(3.2, render.White.ScaleAlpha(0.85), lines...)
		}
		d.Stroke(1.5, color, lines...)
	})
	axes.DrawJumps(d, v.ListJumps(cropRun(run, timeAxis.Range)), color, render.Color{})
	if t := min(p.playbackTime, run.Duration()); vec.IsFinite(value) && timeAxis.Range.Contains(t) {
		d.FillCircle(axes.ToScreen(render.Pt(t, extent.Clamp(value))), 2.5, render.ForegroundColor)
	}
	left := strip.Min.X - 7
	d.DrawText(render.SmallFont.Truncate(render.FormatSymbol(v.Name), 76), render.Pt(strip.Min.X-80, strip.Center().Y), render.AlignLeft, render.SmallFont, render.ForegroundColor)
	if v.Player == render.Opponent && strip.Height() >= labeledStripHeight-4 {
		d.DrawText("opponent", render.Pt(strip.Min.X-80, strip.Center().Y+12), render.AlignLeft, widget.TinyFont, render.MutedColor)
	}
	if !math.IsNaN(value) {
		d.DrawText(v.FormatValue(value, extent.Width()/100), render.Pt(strip.Max.X+52, strip.Center().Y), render.AlignRight, render.SmallFont, render.ForegroundColor)
	}
	if strip.Height() < labeledStripHeight-maxStripGap {
		return
	}
	for side, limit := range [2]float64{extent.Hi, extent.Lo} {
		y := [2]float64{strip.Min.Y + 6, strip.Max.Y - 6}[side]
		d.DrawText(v.FormatValue(limit, extent.Width()/30), render.Pt(left, y), render.AlignRight, widget.TinyFont, render.MutedColor)
	}
}

// listComparedRuns lists the other runs from the selected start, which the time plots draw behind its own.
func (a *app) listComparedRuns() (runs []scene.Playback) {
	p := &a.session.player
	if p.drive != nil {
		return slices.DeleteFunc([]scene.Playback{p.newGhostActor()}, func(ghost scene.Playback) bool { return ghost.Run == nil })
	}
	for _, actor := range p.listUserActors() {
		actor.Run = cmp.Or(actor.Run, p.userPolicy.run) // also while its start is dragged
		runs = append(runs, actor)
	}
	if run := a.getComparisonRun(); run != nil {
		runs = append(runs, scene.Playback{Run: run, Color: comparisonColor})
	}
	return runs
}
