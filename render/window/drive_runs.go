package window

import (
	"math"
	"slices"
	"strconv"

	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/render/widget"
	"bellmesh/sim"
)

// drivenColor is the color of the run that the user drives.
var drivenColor = render.RGB(0xd6007a)

// drivenRun is the user's last finished attempt.
type drivenRun struct {
	key        runKey
	side       render.Player
	run        *sim.Run
	isAssisted bool
}

// findDrivenTrack returns the track that the driven run is comparable with, or nil if there is none or no driven run.
func (p *player) findDrivenTrack() *track {
	for _, k := range slices.Backward(p.listDrawOrder()) {
		if t := p.tracks[k]; p.driven != nil && p.driven.key == p.newRunKey(t.start) {
			return t
		}
	}
	return nil
}

// getOptimalRun returns the controller's run from a track's start on the present system and sample path, or nil if it is not ready.
func (p *player) getOptimalRun(t *track) *sim.Run {
	if t.run == nil || !p.isTrackCurrent(t) {
		return nil
	}
	return t.predicted
}

func (p *player) newDrivenActor(run *sim.Run) scene.Playback {
	return scene.Playback{Start: run.States[0], Run: run, Time: p.playbackTime, Color: drivenColor, Selected: true}
}

// listUserActors lists the user's runs from the selected start: that of the user policy, and the driven one.
// In the drive mode it is only the attempt.
func (p *player) listUserActors() (actors []scene.Playback) {
	if p.drive != nil {
		return []scene.Playback{p.newDrivenActor(p.drive.run)}
	}
	if actor, ok := p.newUserPolicyActor(); ok {
		actors = append(actors, actor)
	}
	if p.findDrivenTrack() == p.selectedTrack() {
		actors = append(actors, p.newDrivenActor(p.driven.run))
	}
	return actors
}

// getUserRunDuration returns the duration of the longest of the user's runs. One that the user policy did not end is left out.
func (p *player) getUserRunDuration() (duration float64) {
	for _, actor := range p.listUserActors() {
		if run := actor.Run; run != nil && (run.Outcome != sim.Timeout || run != p.userPolicy.run) {
			duration = max(duration, run.Duration())
		}
	}
	return duration
}

// newGhostActor returns the optimal run as it accompanies an attempt. Its future is shown only as a hint, or afterwards.
func (p *player) newGhostActor() scene.Playback {
	ghost := p.newActor(p.selected)
	ghost.IsGhost = true
	ghost.Color = ghost.Color.ScaleAlpha(0.6)
	ghost.Ensemble = nil
	if ghost.Run == nil || p.isGhostFutureHidden() {
		ghost.Plan = nil
	}
	return ghost
}

func (p *player) isGhostFutureHidden() bool { return p.isDriving() && !p.driveSettings.isHintShown }

// getFollowedActor returns the run that the slice and the time plots follow: the attempt in the drive mode, and otherwise the selected one.
func (p *player) getFollowedActor() scene.Playback {
	if p.drive != nil {
		return p.newDrivenActor(p.drive.run)
	}
	return p.newActor(p.selected)
}

// addDrivenRow adds the driven run's row to the run table, if there is one.
func (a *app) addDrivenRow(c *widget.Column) {
	if a.session.player.findDrivenTrack() != nil {
		c.AddRow(rowHeight, &widget.Canvas{Tooltip: "The run that you drove last. It is dropped when its start or the problem changes"})
	}
}

// drawDrivenRow draws the driven run from the start of t below the tracks, with the cells of its result and its gap to the optimum.
func (a *app) drawDrivenRow(d *render.Drawing, l table, t *track, result []string) {
	p := &a.session.player
	m := p.simulatedModel()
	name := "you"
	if p.driven.side == render.Opponent {
		name = "you as opponent"
	}
	if len(p.tracks) > 1 {
		name += ", start " + strconv.Itoa(slices.Index(p.tracks, t)+1)
	}
	if p.driven.isAssisted {
		name += ", helped"
	}
	if p.isStochastic() { // one path has no mean
		result[len(result)-1] = ""
	}
	cells := append([]string{name}, result...)
	if optimal := p.getOptimalRun(t); a.isOutdated(t) {
		cells = []string{name, "…"}
	} else if optimal != nil && rankRun(m, optimal) == rankRun(m, p.driven.run) {
		cells = append(cells, formatGap(m, p.driven.side, p.driven.run.Return, optimal.Return))
	}
	k := len(p.tracks)
	d.FillCircle(render.Pt(l.Min.X+13, l.rowBounds(k).Center().Y), 4.5, drivenColor)
	l.drawRow(d, k, render.SmallFont, drivenColor, cells...)
}

// drawPointerPush draws a line from the driven body to the pointer while that pushes it.
func (a *app) drawPointerPush(drawing *render.Drawing) {
	d := a.session.player.drive
	target := d.input.pointerTarget
	if locate := a.getBodyLocator(target.isPlane); locate != nil && d.phase == driveRunning && (target.isScene || target.isPlane) {
		body := locate(a.session.player.currentState())
		if body.Sub(d.input.pointer).Len() < math.Hypot(a.size.X, a.size.Y) { // a scene's formula may be unbounded
			drawing.Stroke(1.5, drivenColor.ScaleAlpha(0.8), render.SplitIntoDashes([]render.Point{body, d.input.pointer}, 2, 5)...)
			drawing.DrawStartMarker(d.input.pointer, 5, drivenColor)
		}
	}
}

// drawGhostLabel names the ghost in the scene, once it is apart from the driven body.
func (a *app) drawGhostLabel(d *render.Drawing) {
	const minSeparation, text = 36, "optimum"
	p := &a.session.player
	ghost := p.newGhostActor()
	locate := a.getBodyLocator(false)
	if locate == nil || ghost.Run == nil {
		return
	}
	at := locate(ghost.CurrentState(p.simulatedModel()))
	if !a.stage.Area.Contains(at) || at.Sub(locate(p.currentState())).Len() < minSeparation {
		return
	}
	width := widget.TinyFont.MeasureWidth(text) + 10
	box := render.NewRect(min(max(at.X-width/2, a.stage.Area.Min.X), a.stage.Area.Max.X-width), at.Y+17, width, 15)
	d.Fill(box.RoundCorners(7), render.White.ScaleAlpha(0.8))
	d.DrawText(text, box.Center(), render.AlignCenter, widget.TinyFont, render.RunColor(p.selected))
}
