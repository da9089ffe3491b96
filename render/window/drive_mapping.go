package window

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/scene"
	"bellmesh/sim"
)

// The orientations of a key pair.
const (
	horizontal = iota
	vertical
)

// driveKeyPairs lists the key pairs of each orientation, in the order in which controls get them.
var driveKeyPairs = [2][]keyPair{
	horizontal: {{"Left", "Right"}, {"A", "D"}, {"J", "L"}},
	vertical:   {{"Down", "Up"}, {"S", "W"}, {"K", "I"}},
}

// controlMapping relates the keys and the pointer to the controls that the user operates. The solution's policy sets any others.
type controlMapping struct {
	controls []*userControl
	probe    *motionProbe
	// handleIndex selects the handle of the scene that stands for the body, or is −1 if there is none.
	handleIndex int
}

// newControlMapping derives the mapping for the controls of m at controlIndices from their effects around start, as
// seen in the scene or, if that is nil, in the plane of two states.
func newControlMapping(m *sim.Model, controlIndices []int, start []float64, s *scene.Scene, axes [2]int) *controlMapping {
	mapping := &controlMapping{handleIndex: -1}
	levelCount := 0
	for _, index := range controlIndices {
		c := newUserControl(m, index)
		mapping.controls = append(mapping.controls, c)
		levelCount = max(levelCount, len(c.levels))
	}
	mapping.probe = newMotionProbe(m, levelCount)
	var effects []controlEffect
	if s != nil && !s.HasMovingFrame() {
		effects = mapping.selectHandle(s.NewViewport(render.NewRect(0, 0, initialWidth, initialHeight)), start)
	}
	if effects == nil {
		effects = mapping.measureEffects(newPlaneLocator(m, axes), start)
		for k, c := range mapping.controls {
			if c.levels[0] >= 0 && !effects[k].isCircular { // an amount, which rises in its time plot
				effects[k] = controlEffect{direction: render.Pt(0, -1)}
			}
		}
	}
	for k, c := range mapping.controls {
		if s != nil && slices.Contains(s.SteeringControls, c.index) {
			effects[k] = controlEffect{clockwiseTurn: -1}
		}
	}
	mapping.assignKeys(effects)
	return mapping
}

// newPlaneLocator returns the locator of a square plot of two states, or of the horizontal axis of a single state.
func newPlaneLocator(m *sim.Model, axes [2]int) stateLocator {
	return func(x []float64) render.Point {
		at := render.Pt(x[axes[0]]/m.States[axes[0]].Range.Width(), 0)
		if axes[1] != axes[0] {
			at.Y = -x[axes[1]] / m.States[axes[1]].Range.Width()
		}
		return at
	}
}

func newHandleLocator(stage *scene.Viewport, handleIndex int) stateLocator {
	return func(x []float64) render.Point { return stage.Handles(x)[handleIndex].At }
}

func (m *controlMapping) measureEffects(locate stateLocator, start []float64) (effects []controlEffect) {
	for _, c := range m.controls {
		effects = append(effects, m.probe.measureEffect(locate, start, c.index, c.levels))
	}
	return effects
}

// selectHandle chooses the first point of the body that a control moves in the same way at all states, such as a cart,
// or else the last, such as the end of a linkage. It returns the effects on that point, or nil if the scene has none.
func (m *controlMapping) selectHandle(stage *scene.Viewport, start []float64) (effects []controlEffect) {
	for k, h := range stage.Handles(start) {
		if h.ArrowBase != nil {
			continue
		}
		m.handleIndex = k
		effects = m.measureEffects(newHandleLocator(stage, k), start)
		if slices.ContainsFunc(effects, func(e controlEffect) bool { return e.isCircular || e.isDirectional() || e.isSteering() }) {
			break
		}
	}
	return effects
}

// assignKeys gives each control the first free key pair that points the way it pushes. Left steers counterclockwise.
func (m *controlMapping) assignKeys(effects []controlEffect) {
	free := driveKeyPairs
	takePair := func(c *userControl, orientation int) {
		c.keyPairs = append(c.keyPairs, free[orientation][0])
		free[orientation] = free[orientation][1:]
	}
	for k, c := range m.controls {
		if effects[k].isCircular && len(free[horizontal]) > 0 {
			c.isCircular = true
			c.isLatched = true
			c.neutralIndex = -1
			takePair(c, horizontal)
			takePair(c, vertical)
		}
	}
	// The arrows are to the right of the letters, so of two controls that push alike, the later gets them.
	for k, c := range slices.Backward(m.controls) {
		e := &effects[k]
		push := cmp.Or(e.startDirection, e.direction)
		if e.isDirectional() {
			push = e.direction
		} else if e.isSteering() {
			push = render.Pt(e.clockwiseTurn, 0)
		}
		orientation, component := horizontal, push.X
		if math.Abs(push.Y) > math.Abs(push.X) {
			orientation, component = vertical, -push.Y
		}
		if !c.isCircular && component != 0 && len(free[orientation]) > 0 {
			c.isReversed = component < 0
			takePair(c, orientation)
		}
	}
	for _, c := range m.controls {
		orientation := horizontal
		if len(free[vertical]) > len(free[horizontal]) {
			orientation = vertical
		}
		if c.keyPairs == nil && len(free[orientation]) > 0 {
			takePair(c, orientation)
		}
	}
	if len(m.controls) == 1 && len(free[horizontal]) == len(driveKeyPairs[horizontal]) { // the gauge is horizontal
		takePair(m.controls[0], horizontal)
	}
}

// listKeys returns the keys of all controls.
func (m *controlMapping) listKeys() (keys []string) {
	for _, c := range m.controls {
		for _, pair := range c.keyPairs {
			keys = append(keys, pair[:]...)
		}
	}
	return keys
}

// writeControls sets the user's controls in u to their present levels.
func (m *controlMapping) writeControls(u []float64) {
	for _, c := range m.controls {
		u[c.index] = c.getValue()
	}
}
