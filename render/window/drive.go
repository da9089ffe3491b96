package window

import (
	"math"
	"slices"
	"time"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
)

// drivePhase is the stage of an attempt.
type drivePhase uint8

const (
	driveReady drivePhase = iota // waiting for the first input
	driveRunning
	driveFinished
)

const (
	// minCrossingSeconds is the wall-clock time that the fastest state takes to cross its range, at the default speed.
	minCrossingSeconds = 3
	// maxDriveWorkTime bounds the integration in one tick.
	maxDriveWorkTime = 1500 * time.Microsecond
	// maxBacklogSeconds is the wall-clock time that later ticks make up for. Beyond it, the run slows down.
	maxBacklogSeconds = 0.1
)

// drive is the state of the drive mode, in which the user operates the controls.
type drive struct {
	key       runKey
	side      render.Player // that the user plays
	phase     drivePhase
	mapping   *controlMapping
	input     driveInput
	rollout   *control.PlantRollouts
	run       *sim.Run // so far
	clock     float64  // the time that run should have reached
	watchRate float64  // the player's rate outside the drive mode

	pendingEvent int // the number of the optional event that the next decision fires, or 0

	isAssisted  bool      // the autopilot has made some decisions
	isNewRecord bool      // the finished run has beaten an earlier one
	loss        float64   // see estimateLoss
	hint        []float64 // the policy's controls at the current state; nil unless shown

	evaluated *control.Solution // that loss and hint are from

	gaugeTracks map[*userControl]render.Rect // set by the layout
}

// driveSettings outlast the drive mode.
type driveSettings struct {
	rate        float64 // of playback; 0 selects a default
	isHintShown bool
	side        render.Player // that the user plays in a game
}

// runKey holds every input that a run depends on, apart from its controls.
type runKey struct {
	start        stateKey
	model, plant *sim.Model
	path         uint64
}

func newRunKey(m *sim.Model, start []float64, o control.RunOptions) runKey {
	key := runKey{model: m, plant: o.Plant, path: o.Path}
	copy(key.start[:], start)
	return key
}

// newRunKey returns the key of a run from start on the player's system and sample path.
func (p *player) newRunKey(start []float64) runKey { return newRunKey(p.model, start, p.options) }

func (d *drive) getState() []float64 { return d.run.States[len(d.run.States)-1] }

// isDriving reports whether an attempt sets the clock, which is until it ends.
func (p *player) isDriving() bool { return p.drive != nil && p.drive.phase != driveFinished }

// isSolutionCurrent reports whether the displayed solution is of the session's problem.
func (s *session) isSolutionCurrent() bool { return s.solution != nil && s.solution.Model == s.model }

// isDriveOutdated reports whether the attempt is of another problem than the user has set.
func (a *app) isDriveOutdated() bool {
	return !a.session.isSolutionCurrent() || a.isProblemChanging() || a.plant.isPending()
}

// prepareDrive enters the drive mode, if that is off, and waits at the selected start.
func (s *session) prepareDrive() {
	p := &s.player
	start := p.selectedTrack().start
	rollout, err := s.solution.StartRun(start, p.options)
	if err == nil && !rollout.IsActive() {
		s.pendingError = "There is nothing to drive: a run from this start ends at once"
	} else if err != nil {
		s.pendingError = "Cannot drive: " + err.Error()
	}
	if err != nil || !rollout.IsActive() {
		p.leaveDrive()
		return
	}
	d := &drive{key: p.newRunKey(start), rollout: rollout, run: rollout.Run(0), watchRate: p.rate}
	if s.model.HasOpponent() {
		d.side = p.driveSettings.side
	}
	d.mapping = newControlMapping(p.simulatedModel(), listUserControlIndices(s.model, d.side), start, s.scene, s.view.Axes)
	if previous := p.drive; previous != nil {
		d.watchRate = previous.watchRate
		for k, c := range d.mapping.controls {
			if old := previous.mapping.controls; previous.side == d.side && old[k].neutralIndex >= 0 {
				c.isLatched = c.neutralIndex < 0 || old[k].isLatched
			}
		}
	} else {
		p.rate = p.selectDriveRate()
	}
	for _, c := range d.mapping.controls {
		c.resetLevel(p.simulatedModel(), start)
	}
	d.mapping.writeControls(d.run.Controls[0])
	p.drive = d
	p.paused = false
	p.rewind()
	s.updateDriveEstimates()
}

// listUserControlIndices returns the indices of the controls that the user operates as one side.
func listUserControlIndices(m *sim.Model, side render.Player) (indices []int) {
	for i, end := side.GetControlSpan(m); i < end; i++ {
		if !m.Controls[i].IsEvent { // each event has a button
			indices = append(indices, i)
		}
	}
	return indices
}

// getDriveSpeed returns the simulated time per second at the rate 1.
func (p *player) getDriveSpeed() float64 {
	if p.speed > 0 {
		return p.speed
	}
	return min(p.model.Scales.MinCrossingTime/4, p.model.Limit/defaultPlaybackSeconds)
}

// selectDriveRate returns the rate that the user last drove at, or else the fastest below 1 that leaves time to react.
func (p *player) selectDriveRate() float64 {
	if p.driveSettings.rate > 0 {
		return p.driveSettings.rate
	}
	for _, rate := range []float64{0.5, 0.25} {
		if rate*p.getDriveSpeed()*minCrossingSeconds <= p.model.Scales.MinCrossingTime {
			return rate
		}
	}
	return 0.1
}

// leaveDrive ends the drive mode, and discards an unfinished attempt.
func (p *player) leaveDrive() {
	if p.drive == nil {
		return
	}
	p.driveSettings.rate = p.rate
	p.rate = p.drive.watchRate
	p.drive = nil
	p.paused = false
	p.rewind()
}

func (p *player) beginDrivenRun() {
	p.drive.phase = driveRunning
	p.paused = false
}

// synchronizeDrive drops the driven run, and starts the attempt again, if the start or the problem has changed.
// It also evaluates a new round of the solver. It reports whether anything changed.
func (s *session) synchronizeDrive() (changed bool) {
	p := &s.player
	if p.driven != nil && p.findDrivenTrack() == nil {
		p.driven = nil
		changed = true
	}
	if p.drive == nil {
		return changed
	}
	t := p.selectedTrack()
	if !p.isTrackCurrent(t) {
		t.run = nil // hides the ghost until its replacement has been simulated
	}
	switch {
	case !s.isSolutionCurrent():
		return changed
	case p.drive.key != p.newRunKey(t.start):
		s.prepareDrive()
	case p.drive.evaluated != s.solution:
		s.updateDriveEstimates()
	default:
		return changed
	}
	return true
}

// isTrackCurrent reports whether a track's latest run is on the player's system and sample path.
func (p *player) isTrackCurrent(t *track) bool {
	return t.predicted != nil && t.simulated == [2]*sim.Model{p.model, p.options.Plant} && t.pathIndex == p.options.Path
}

// advanceDrive advances the attempt by a wall-clock duration.
func (s *session) advanceDrive(seconds float64) {
	p := &s.player
	d := p.drive
	speed := p.rate * p.getDriveSpeed()
	d.clock += seconds * speed
	policy := s.newDrivePolicy()
	previousTime := d.rollout.Time()
	for began := time.Now(); d.rollout.IsActive() && d.rollout.Time() <= d.clock; {
		if err := d.rollout.Step(policy); err != nil {
			s.pendingError = "The driven run failed: " + err.Error()
			s.prepareDrive()
			return
		}
		if time.Since(began) > maxDriveWorkTime {
			break
		}
	}
	d.run = d.rollout.Run(0)
	d.clock = min(d.clock, d.run.Duration()+maxBacklogSeconds*speed)
	p.playbackTime = min(d.clock, d.run.Duration())
	if d.rollout.Time() > previousTime {
		d.input.consumePresses()
		s.updateDriveEstimates()
	}
	if !d.rollout.IsActive() {
		p.finishDrive()
	}
}

// newDrivePolicy returns the policy of the plant for the present input: the user's levels, and the solution's play for
// the other side, or for both while autopilotKey is held. It applies the nearest allowed controls.
func (s *session) newDrivePolicy() sim.Policy {
	d := s.player.drive
	plant := s.player.simulatedModel()
	isAutopilot := d.input.isKeyActive(autopilotKey)
	weights := slices.Repeat([]float64{1}, len(plant.Controls))
	for _, c := range d.mapping.controls {
		weights[c.index] = c.priority
	}
	return func(x, u sim.Batch) error {
		if isAutopilot || d.side == render.Opponent {
			if err := s.playOptimally(x, u); err != nil {
				return err
			}
		}
		controls := u.Point(0, nil)
		if isAutopilot {
			d.isAssisted = true
			for _, c := range d.mapping.controls { // a latched control goes on from there
				c.levelIndex = c.findNearestLevel(controls[c.index])
			}
		} else {
			d.mapping.writeControls(controls)
			if i := plant.EventControl(); i >= 0 && d.side == render.Controller {
				controls[i], d.pendingEvent = float64(d.pendingEvent), 0
				weights[i] = math.MaxInt16 // the other controls yield to it
			}
		}
		plant.ProjectOntoAdmissible(x.Point(0, nil), controls, weights)
		u.Set(0, controls)
		if !plant.HasOpponent() || d.side == render.Opponent || isAutopilot {
			return nil
		}
		return d.rollout.AdaptPolicy(func(x, u sim.Batch) error { return s.solution.Respond(d.rollout.Time(), x, u) })(x, u)
	}
}

// playOptimally writes both sides' optimal inputs at the attempt's present time, as the plant allows them.
func (s *session) playOptimally(x, u sim.Batch) error {
	rollout := s.player.drive.rollout
	policy := s.solution.NewRunPolicy()
	if policyAt := s.solution.PolicyAt; policyAt != nil {
		policy = func(x, u sim.Batch) error { return policyAt(rollout.Time(), x, u) }
	}
	return rollout.AdaptPolicy(policy)(x, u)
}

// updateDriveEstimates evaluates the solution at the attempt's current state.
func (s *session) updateDriveEstimates() {
	d := s.player.drive
	d.evaluated = s.solution
	d.loss = estimateLoss(s.solution, d.side, d.run)
	d.hint = nil
	if s.player.driveSettings.isHintShown && d.run.Outcome == sim.Running {
		u := sim.NewBatch(len(s.model.Controls), 1)
		if s.playOptimally(sim.BatchOf(d.getState()), u) == nil {
			d.hint = u.Point(0, nil)
		}
	}
}

// finishDrive keeps the attempt's run, and records it if it is the best so far.
func (p *player) finishDrive() {
	d := p.drive
	d.phase = driveFinished
	p.driven = &drivenRun{key: d.key, side: d.side, run: d.run, isAssisted: d.isAssisted}
	if !d.isAssisted {
		d.isNewRecord = p.records.addRun(d.key, d.side, d.run)
	}
}
