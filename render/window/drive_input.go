package window

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/widget"
)

// autopilotKey hands the controls to the solution's policy while it is held.
const autopilotKey = "O"

// fullPushDistance is the distance of the pointer from the body at which a control reaches its bound.
const fullPushDistance = 30

// driveInput is the state of the keys and the pointer. A press stays active until a period has used it, so that none is lost.
type driveInput struct {
	heldKeys    []string // the most recent last
	pressedKeys []string // since the last period
	newKeys     []string // pressed in this tick

	pointer          render.Point
	pointerTarget    pointerTarget // zero unless the button was pressed on one, and is down or unused
	isPointerPending bool          // no period has used the press
}

// pointerTarget is what the pointer operates. At most one field is set.
type pointerTarget struct {
	gauge            *userControl
	isScene, isPlane bool
}

// pressKey records a key that was pressed in this tick.
func (in *driveInput) pressKey(key string) {
	in.newKeys = append(in.newKeys, key)
	in.pressedKeys = append(removeKey(in.pressedKeys, key), key)
}

func removeKey(keys []string, key string) []string {
	return slices.DeleteFunc(keys, func(k string) bool { return k == key })
}

// update records which keys and buttons are down.
func (in *driveInput) update(events widget.Input) {
	for _, key := range slices.Concat(events.HeldKeys, in.newKeys) {
		if !slices.Contains(in.heldKeys, key) || slices.Contains(in.newKeys, key) {
			in.heldKeys = append(removeKey(in.heldKeys, key), key)
		}
	}
	in.heldKeys = slices.DeleteFunc(in.heldKeys, func(key string) bool { return !events.IsHeld(key) })
	if events.Down || events.Pressed {
		in.pointer = events.Pointer
	} else if !in.isPointerPending {
		in.pointerTarget = pointerTarget{}
	}
}

// consumePresses marks the presses so far as used.
func (in *driveInput) consumePresses() {
	in.pressedKeys = nil
	in.isPointerPending = false
}

// getKeyRank returns −1 for an inactive key, and otherwise a number that is higher for a more recent one.
func (in *driveInput) getKeyRank(key string) int {
	if k := slices.Index(in.pressedKeys, key); k >= 0 {
		return len(in.heldKeys) + k
	}
	return slices.Index(in.heldKeys, key)
}

func (in *driveInput) isKeyActive(key string) bool { return in.getKeyRank(key) >= 0 }

// findActiveKey returns the most recent active key of the pairs, its side in its pair and its rank, which is −1 if there is none.
func (in *driveInput) findActiveKey(pairs ...keyPair) (key string, side, rank int) {
	rank = -1
	for _, pair := range pairs {
		for s, k := range pair {
			if r := in.getKeyRank(k); r > rank {
				key, side, rank = k, s, r
			}
		}
	}
	return key, side, rank
}

// applyKeys sets the levels for the keys, after some seconds at the state x. It skips a control whose gauge the pointer holds.
func (m *controlMapping) applyKeys(in *driveInput, locate stateLocator, x []float64, seconds float64) {
	for _, c := range m.controls {
		key, side, rank := in.findActiveKey(c.keyPairs...)
		c.priority = float64(2 + rank)
		switch {
		case c == in.pointerTarget.gauge:
			c.priority = math.MaxInt8
		case rank < 0:
			c.releaseLevel()
		case c.isCircular:
			var direction [2]float64
			for orientation, pair := range c.keyPairs {
				if _, side, rank := in.findActiveKey(pair); rank >= 0 {
					direction[orientation] = float64(2*side - 1)
				}
			}
			c.levelIndex, _ = findFarthestLevel(m.measureLevels(c, locate, x), render.Pt(direction[horizontal], -direction[vertical]), c.levelIndex)
		case slices.Contains(in.newKeys, key):
			c.applyKey(side, true, 0)
		case slices.Contains(in.heldKeys, key):
			c.applyKey(side, false, seconds)
		}
	}
}

// measureLevels returns the displacement from x for each level of c, with the other controls as they are, or nil.
func (m *controlMapping) measureLevels(c *userControl, locate stateLocator, x []float64) []render.Point {
	u := slices.Clone(m.probe.model.Actions[0])
	m.writeControls(u)
	return m.probe.measureDisplacements(locate, x, u, c.index, c.levels)
}

// pushTowards sets the levels that move the body at the state x towards a point. A control with a neutral level
// takes part as far as it helps, and gently if the point is near.
func (m *controlMapping) pushTowards(target render.Point, locate stateLocator, x []float64) {
	offset := target.Sub(locate(x))
	advantages := make([]float64, len(m.controls))
	for k, c := range m.controls {
		if c.neutralIndex >= 0 {
			c.levelIndex = c.neutralIndex
		}
		c.levelIndex, advantages[k] = findFarthestLevel(m.measureLevels(c, locate, x), offset, c.levelIndex)
	}
	for k, c := range m.controls {
		if advantages[k] == 0 {
			c.priority = 1
			continue
		}
		share := advantages[k] / slices.Max(advantages)
		c.priority = 1 + share
		if c.neutralIndex >= 0 {
			c.levelIndex = c.neutralIndex + int(math.Round(float64(c.levelIndex-c.neutralIndex)*share*min(offset.Len()/fullPushDistance, 1)))
		}
	}
}

// handleDriveInput applies a tick's input to the drive mode, if that is on. It returns the input that is left, and
// whether to redraw.
func (a *app) handleDriveInput(in widget.Input) (unused widget.Input, changed bool) {
	s := a.session
	d := s.player.drive
	if d == nil {
		return in, false
	}
	if a.panel == problemPanel && !a.magnification.isPresenting { // it covers the scene and the gauges
		s.player.leaveDrive()
		return in, true
	}
	if target := a.findPointerTarget(in.Pointer); in.Pressed && target != (pointerTarget{}) {
		d.input.pointerTarget = target
		d.input.isPointerPending = true
		in.Pressed = false
	} else if in.Pressed && a.findHandle(in.Pointer) != nil { // a hidden ring reaches beyond the plot's edge
		in.Pressed = false
	}
	previousKeys := slices.Clone(d.input.heldKeys)
	previousTarget := d.input.pointerTarget
	d.input.update(in)
	changed = !slices.Equal(previousKeys, d.input.heldKeys) || previousTarget != d.input.pointerTarget
	isBlocked := a.isDriveOutdated() || a.ui.IsModal() || a.ui.Focused() != nil
	if d.phase == driveReady && !isBlocked && d.hasInput() {
		s.player.beginDrivenRun()
	}
	if d.phase == driveRunning && !isBlocked && !s.player.paused {
		a.applyDriveInput(in.Elapsed.Seconds())
		s.advanceDrive(in.Elapsed.Seconds())
		changed = true
	} else {
		d.input.consumePresses()
	}
	d.input.newKeys = nil
	return in, changed
}

// hasInput reports whether the user has just pressed something that operates a control.
func (d *drive) hasInput() bool { return len(d.input.pressedKeys) > 0 || d.input.isPointerPending }

// findPointerTarget returns what a press at a point would operate in the drive mode.
func (a *app) findPointerTarget(at render.Point) pointerTarget {
	d := a.session.player.drive
	if d == nil || a.ui.IsModal() {
		return pointerTarget{}
	}
	for c, track := range d.gaugeTracks {
		if track.Crop(-keyCapSize-gaugeMargin, 0, -keyCapSize-gaugeMargin, 0).Contains(at) {
			return pointerTarget{gauge: c}
		}
	}
	return pointerTarget{isScene: a.stage != nil && a.stage.Area.Contains(at), isPlane: a.isOverPlot(at)}
}

// getBodyLocator returns the locator of the driven body in the plot or else the scene, or nil if that does not show it.
func (a *app) getBodyLocator(isPlane bool) stateLocator {
	switch handleIndex := a.session.player.drive.mapping.handleIndex; {
	case isPlane && a.plot != nil:
		return a.plot.StateToScreen
	case !isPlane && a.stage != nil && handleIndex >= 0:
		return newHandleLocator(a.stage, handleIndex)
	}
	return nil
}

// applyDriveInput sets the levels of the user's controls for a tick that lasted some seconds.
func (a *app) applyDriveInput(seconds float64) {
	s := a.session
	d := s.player.drive
	x := d.getState()
	target := d.input.pointerTarget
	locate := a.getBodyLocator(target.isPlane)
	if (target.isScene || target.isPlane) && locate != nil {
		d.mapping.pushTowards(d.input.pointer, locate, x)
		return
	}
	if track, ok := d.gaugeTracks[target.gauge]; ok {
		target.gauge.selectGaugeFraction((d.input.pointer.X - track.Min.X) / track.Width())
	}
	if locate == nil {
		locate = newPlaneLocator(s.model, s.view.Axes)
	}
	d.mapping.applyKeys(&d.input, locate, x, seconds)
}
