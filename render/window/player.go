package window

import (
	"cmp"
	"math"
	"slices"
	"time"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/sim"
)

// Wall-clock durations, in seconds.
const (
	endHoldSeconds         = 1.2 // the final frame is held before playback restarts
	outdatedTimeoutSeconds = 1.5 // a run keeps playing after a substantially different one is available
	maxPlaybackSeconds     = 14  // a longer run is sped up
	defaultPlaybackSeconds = 5   // duration of a run that has no scene to set its speed
)

// track is one initial state with its runs.
type track struct {
	start []float64
	// run is being played, and predicted is the latest simulation; either may be nil.
	run, predicted *sim.Run
	// nextRun is predicted as it will be played: extended by LQR stabilization in the goal where possible.
	nextRun *sim.Run
	// source is the solution last used to request a full run from start.
	source *control.Solution
	// hasRequestedRun is set once any run, even a preview, has been requested.
	hasRequestedRun bool
	// simulated are the solved model and the plant that predicted is of.
	simulated [2]*sim.Model
	// pathIndex identifies the sample path of predicted.
	pathIndex uint64
	fan       fan
}

// player simulates the runs and plays them in a loop on a common time axis.
type player struct {
	model         *sim.Model
	options       control.RunOptions // the controller, the plant and the sample path
	evaluation    control.Evaluation // of the tracks' predictions; previews, fans and clouds use the mesh
	tracks        []*track
	userPolicy    userPolicy
	drive         *drive     // nil outside the drive mode
	driven        *drivenRun // nil if there is none
	driveSettings driveSettings
	records       driveRecords
	initialStarts [][]float64
	undoStack     [][][]float64 // earlier sets of starts
	selected      int
	rate          float64 // user-selected multiplier of speed
	speed         float64 // simulated time per second; 0 selects defaultPlaybackSeconds per run
	disturbance   float64 // the last one applied, as a fraction of a state's range
	paused        bool
	dragging      bool // the selected start is being dragged
	// isDeferringWork limits each track to its first run, and slices to drafts; see [session.deferWork].
	isDeferringWork bool

	playbackTime      float64
	seek              *seekPosition // nil unless the user has set the time
	endHoldElapsed    float64
	outdatedElapsed   float64
	nextPathRequested bool // the next replay's sample path has been requested

	simulation      task[[2]*sim.Run] // computes a track's predicted and nextRun
	simulatedTrack  int               // index of the track of the current or last simulation
	simulatedModels [2]*sim.Model     // its solved model and plant
	simulatedPath   uint64            // sample path of that simulation
	preview         task[*sim.Run]
	previewStart    []float64
	warmStart       *sim.Run // the dragged track's last run, which is the initial guess of the next preview
}

func (p *player) selectedTrack() *track { return p.tracks[p.selected] }

// simulatedModel returns the plant if there is one, and otherwise the solved model.
func (p *player) simulatedModel() *sim.Model { return cmp.Or(p.options.Plant, p.model) }

func (p *player) newActor(k int) scene.Playback {
	t := p.tracks[k]
	actor := scene.Playback{Run: t.run, Start: t.start, Time: max(p.playbackTime+p.startOffset(k), 0), Color: render.RunColor(k), Selected: k == p.selected}
	if !p.isStochastic() { // a stochastic system has no single predicted path
		actor.Plan = t.predicted
	} else if actor.Selected {
		actor.Ensemble = t.fan.paths
	}
	return actor
}

// listActors lists the runs from back to front.
func (p *player) listActors() (actors []scene.Playback) {
	if p.drive != nil {
		return append([]scene.Playback{p.newGhostActor()}, p.listUserActors()...)
	}
	for _, k := range p.listDrawOrder() {
		if k == p.selected {
			actors = append(actors, p.listUserActors()...)
		}
		actors = append(actors, p.newActor(k))
	}
	return actors
}

// listDrawOrder lists the tracks from back to front, with the selected one last.
func (p *player) listDrawOrder() []int {
	order := make([]int, 0, len(p.tracks))
	for k := range p.tracks {
		if k != p.selected {
			order = append(order, k)
		}
	}
	return append(order, p.selected)
}

// currentState returns the followed run's state at the playback time.
func (p *player) currentState() []float64 {
	a := p.getFollowedActor()
	return a.CurrentState(p.simulatedModel())
}

// isMoving reports whether currentState is changing.
func (p *player) isMoving() bool {
	if p.isDriving() {
		return p.drive.phase == driveRunning && !p.paused
	}
	run := p.getFollowedActor().Run
	return p.dragging || !p.paused && run != nil && (p.playbackTime < run.Duration() || p.model.HasFiniteHorizon() && p.endHoldElapsed == 0)
}

// selectTrack selects a track and plays it from its start.
func (p *player) selectTrack(k int) {
	p.selected = k
	p.rewind()
}

// dragStartTo moves the selected start to x. The predicted path is previewed until endDrag.
func (p *player) dragStartTo(x []float64) {
	t := p.selectedTrack()
	if !p.dragging {
		p.pushUndo()
		p.simulation.cancelWork()
		p.tracks[p.simulatedTrack].source = nil
		p.warmStart = t.predicted
		p.previewStart, t.predicted = nil, nil
		p.rewind()
	}
	p.dragging = true
	t.start = x
	t.run = nil
	t.source = nil
}

// endDrag ends the drag and plays the run from the new start.
func (p *player) endDrag() {
	p.endPreview()
	p.paused = false
	p.prioritizeSelected()
}

func (p *player) endPreview() {
	p.preview.cancelWork()
	p.dragging = false
}

// prioritizeSelected schedules the selected track to be simulated next, since playback waits for it.
func (p *player) prioritizeSelected() {
	p.simulatedTrack = (p.selected + len(p.tracks) - 1) % len(p.tracks)
}

// pauseAt pauses playback at a time measured from the selected run's start.
func (p *player) pauseAt(playbackTime float64) {
	p.paused = true
	p.playbackTime = playbackTime
	p.endHoldElapsed = 0
}

// stepPeriods pauses playback and moves it by the given number of control periods.
func (p *player) stepPeriods(periods float64) {
	if run := p.selectedTrack().run; run != nil {
		p.paused = true
		p.playbackTime = min(max(math.Round(p.playbackTime/p.model.Period)+periods, 0)*p.model.Period, run.Duration())
	}
}

func (p *player) selectNextRate() {
	rates := []float64{1, 2, 4, 0.1, 0.25, 0.5}
	p.rate = rates[(slices.Index(rates, p.rate)+1)%len(rates)]
}

// setEvaluation selects the source of the predictions, and simulates again if it has changed.
func (p *player) setEvaluation(evaluation control.Evaluation) {
	if evaluation != p.evaluation {
		p.evaluation = evaluation
		p.invalidateRuns()
	}
}

// invalidateRuns marks every track for simulation.
func (p *player) invalidateRuns() {
	for _, t := range p.tracks {
		t.source = nil
	}
}

// rewind resets the playback time and switches each track to its latest run.
func (p *player) rewind() {
	p.playbackTime = 0
	p.seek = nil
	p.endHoldElapsed = 0
	p.outdatedElapsed = 0
	p.nextPathRequested = false
	for _, t := range p.tracks {
		if t.run != nil {
			t.run = t.nextRun
		}
	}
}

func (p *player) update(group taskGroup, s *control.Solution, elapsed time.Duration) (changed bool, err error) {
	if s == nil {
		return false, nil
	}
	if p.seek != nil && (!p.paused || p.playbackTime != p.seek.playbackTime) {
		p.seek = nil
	}
	policyChanged := p.userPolicy.update(group, s, p.selectedTrack().start, p.runOptions())
	if p.dragging {
		changed, err = p.updatePreview(group, s)
		return changed || policyChanged, err
	}
	changed, err = p.updateRuns(group, s)
	return p.advancePlayback(elapsed.Seconds()) || changed || policyChanged, err
}

// advancePlayback advances playback by a wall-clock duration and reports whether a redraw is needed.
func (p *player) advancePlayback(seconds float64) bool {
	if p.paused || p.isDriving() || p.selectedTrack().run == nil {
		return false
	}
	duration := p.getUserRunDuration()
	outdated := false
	for k, t := range p.tracks {
		if t.run == nil || k != p.selected && (t.run.Outcome == sim.Timeout || p.drive != nil) {
			continue // an unselected run that timed out or is hidden does not extend the loop
		}
		duration = max(duration, render.ComputeLegibleDuration(t.run)-p.startOffset(k))
		outdated = outdated || t.nextRun.Outcome != t.run.Outcome || math.Abs(t.nextRun.Duration()-t.run.Duration()) > t.run.Duration()/4
	}
	if outdated {
		p.outdatedElapsed += seconds
	}
	switch {
	case p.endHoldElapsed > endHoldSeconds:
		p.replay()
		return p.endHoldElapsed == 0
	case p.outdatedElapsed > outdatedTimeoutSeconds:
		p.rewind()
	case p.playbackTime >= duration:
		p.endHoldElapsed += seconds
		return false
	case p.speed == 0:
		p.playbackTime = min(p.playbackTime+seconds*p.rate*duration/defaultPlaybackSeconds, duration)
	default:
		p.playbackTime = min(p.playbackTime+seconds*p.rate*max(p.speed, duration/maxPlaybackSeconds), duration)
	}
	return true
}

// isStochastic reports whether the runs of the simulated system are random.
func (p *player) isStochastic() bool { return p.simulatedModel().IsStochastic() }

// runOptions returns the simulation options. Noise, even in the plant alone, a game or reachability selects the greedy controller.
func (p *player) runOptions() control.RunOptions {
	o := p.options
	if !allowsTrajectories(p.simulatedModel()) {
		o.Controller = control.Greedy
	}
	return o
}
