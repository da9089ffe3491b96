// Package scene animates problems: it converts runs and parameters to shapes and drag handles.
//
// Each built-in scene is one file. It looks up its states and controls by name, so that a user's
// variant of a built-in problem keeps its scene. A problem file may instead define its own shapes.
package scene

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"bellmesh/internal/spell"
	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// Scene is an animation bound to one problem. It is immutable and safe for concurrent use.
type Scene struct {
	Model *sim.Model
	// Axes are the indices of the two states that make the most informative plane.
	Axes [2]int
	// PlaybackSpeed is the simulated time per second of playback.
	PlaybackSpeed float64
	// Hint tells the user what can be dragged.
	Hint string
	// SteeringControls are the indices of the controls that turn a body counterclockwise, where the handles do not show that.
	SteeringControls []int

	renderer renderer
	// frame is set if the states are relative to a moving vehicle. The renderer then gets extended states along runs.
	frame *movingFrame
	// bounds is the rectangle in scene coordinates (y up) that is always visible.
	bounds render.Rect
	// isTopView marks a view of the plane of Axes, which has coordinate axes and animates all runs.
	// In a side view the bodies would overlap, so only the selected run is animated.
	isTopView bool
	// hasGround marks a scene with a floor at the bottom.
	hasGround bool
	// bottomMargin is the height at the bottom of bounds that holds only the ruler.
	bottomMargin   float64
	movableObjects []movableObject
	labels         [2]string // override the labels of the states along the axes
}

// TrimBottomMargin returns a copy whose bottom margin just fits the ruler at the given width.
func (s *Scene) TrimBottomMargin(width float64) *Scene {
	trimmed := *s
	trimmed.bounds.Min.Y += max(s.bottomMargin-rulerHeight*s.bounds.Width()/width, 0)
	return &trimmed
}

// WithAxes returns a copy with the given axis limits and labels. Zero limits are ignored,
// and an empty label selects the state's own.
func (s *Scene) WithAxes(limits [2]sim.Interval, labels [2]string) *Scene {
	modified := *s
	if x := limits[0]; x.Width() > 0 {
		modified.bounds.Min.X, modified.bounds.Max.X = x.Lo, x.Hi
	}
	if y := limits[1]; y.Width() > 0 {
		modified.bounds.Min.Y, modified.bounds.Max.Y = y.Lo, y.Hi
	}
	modified.labels = labels
	return &modified
}

// axisLabel returns the label of axis 0 (x) or 1 (y), which shows the given state.
func (s *Scene) axisLabel(axis, state int) string {
	return cmp.Or(s.labels[axis], render.FormatAxisLabel(s.Model.States[state].Name, s.Model.States[state].Label))
}

// renderer draws one type of scene. Its points are in drawing coordinates.
type renderer interface {
	// drawBackground draws what is behind the bodies, given their current states (nil in a static figure).
	drawBackground(d *render.Drawing, vp *Viewport, states [][]float64)
	// locateTrail returns the trail point for state x, at a fraction of the run's duration.
	locateTrail(vp *Viewport, x []float64, fraction float64) render.Point
	// drawBody draws the system at state x with controls u, which are nil if none are applied.
	drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle)
	// buildHandles returns the drag handles of state x.
	buildHandles(vp *Viewport, x []float64) []Handle
}

// trailDecorator is a renderer that adds marks along a trail, up to time t.
type trailDecorator interface {
	decorateTrail(d *render.Drawing, vp *Viewport, run *sim.Run, t float64)
}

// secondTrailLocator is a renderer with a second body, whose trail is gray.
type secondTrailLocator interface {
	locateSecondTrail(vp *Viewport, x []float64, fraction float64) render.Point
}

var builders = map[string]func(*binder) *Scene{
	"air3d":       newAir3D,
	"chauffeur":   newChauffeur,
	"aircraft":    newAircraft,
	"car-on-hill": newCar,
	"cart-pole":   newCartPole,
	"pendulum":    newPendulum,
	"spacecraft":  newSpacecraft,
}

// New returns the scene that the problem of m names or defines by shapes, or nil, nil if it has none.
// It returns an error if the named scene is unknown or requires something that the problem lacks.
func New(m *sim.Model) (*Scene, error) {
	p, ok := m.System.(*problem.Problem)
	if ok && p.Animation != nil {
		return newShapeScene(m, p.Animation), nil
	}
	if !ok || p.Scene == "" {
		return nil, nil
	}
	build, ok := builders[p.Scene]
	if !ok {
		return nil, fmt.Errorf("unknown scene %q%s", p.Scene, spell.FormatHint(p.Scene, slices.Sorted(maps.Keys(builders))))
	}
	b := &binder{Model: m, problem: p}
	s := build(b)
	if b.missing != "" {
		return nil, fmt.Errorf("scene %q requires %s", p.Scene, b.missing)
	}
	s.Model = m
	return s, nil
}

// binder looks up the variables that a scene requires, and records the first that is missing.
type binder struct {
	*sim.Model
	problem *problem.Problem
	missing string
}

func (b *binder) recordMissing(requirement string) {
	if b.missing == "" {
		b.missing = requirement
	}
}

func (b *binder) findIndex(kind, name string, names []string) int {
	i := slices.Index(names, name)
	if i < 0 {
		b.recordMissing(fmt.Sprintf("a %s named %s", kind, name))
	}
	return max(i, 0)
}

func (b *binder) findState(name string) int   { return b.findIndex("state", name, b.StateNames()) }
func (b *binder) findControl(name string) int { return b.findIndex("control", name, b.ControlNames()) }

// findParameter returns the value of the named parameter, or fallback if there is none.
func (b *binder) findParameter(name string, fallback float64) float64 {
	if value, ok := b.problem.Parameter(name); ok {
		return value
	}
	return fallback
}

func (b *binder) requireParameter(name string) float64 {
	value, ok := b.problem.Parameter(name)
	if !ok {
		b.recordMissing("a parameter named " + name)
	}
	return value
}

// computeMaxMagnitude returns the largest magnitude of a control, or 1 if it is always 0.
func (b *binder) computeMaxMagnitude(control int) float64 {
	magnitude := 0.0
	for _, u := range b.Actions {
		magnitude = max(magnitude, u[control], -u[control])
	}
	if magnitude == 0 {
		return 1
	}
	return magnitude
}

// findGoalBounds returns the bounding box of the first goal that has one, or nil.
func (b *binder) findGoalBounds() sim.Box {
	for r, region := range b.Regions {
		if region.Outcome == sim.Goal && b.RegionBounds(r) != nil {
			return b.RegionBounds(r)
		}
	}
	return nil
}

// planeBounds returns the ranges of states x and y as a rectangle.
func (b *binder) planeBounds(x, y int) render.Rect {
	xRange, yRange := b.States[x].Range, b.States[y].Range
	return render.NewRect(xRange.Lo, yRange.Lo, xRange.Width(), yRange.Width())
}
