package scene

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
)

// movingFrame is the frame of a vehicle with a constant speed, in which a problem's states are measured. A scene shows
// such a problem from the ground by appending the vehicle's pose (x, y and heading) to each state of a run. Every run
// begins with the vehicle at the origin, heading along x.
type movingFrame struct {
	speed, turnRate float64
	turnControl     int // the index of the control that multiplies turnRate
	stateCount      int
	extendedModel   *sim.Model // has only the map and the states, followed by those of the pose
}

func newMovingFrame(b *binder) *movingFrame {
	unbounded := sim.State{Range: sim.Interval{Lo: math.Inf(-1), Hi: math.Inf(1)}}
	return &movingFrame{
		speed: b.requireParameter("speed"), turnRate: b.requireParameter("turn_rate"), turnControl: b.findControl("u"), stateCount: b.Dim(),
		extendedModel: &sim.Model{Spec: sim.Spec{States: append(slices.Clip(b.States), unbounded, unbounded, unbounded), Map: b.Map}},
	}
}

// extendRun returns a copy of run with the vehicle's pose appended to each state. A nil frame returns run itself.
func (f *movingFrame) extendRun(run *sim.Run) *sim.Run {
	if f == nil || run == nil {
		return run
	}
	extended := *run
	extended.States = make([][]float64, len(run.States))
	values := make([]float64, 0, len(run.States)*(f.stateCount+3))
	var position render.Point
	heading := 0.0
	for k, x := range run.States {
		if k > 0 { // a held control drives along an arc, whose chord has the mean heading
			duration := run.Times[k] - run.Times[k-1]
			halfTurn := f.turnRate * run.Controls[k-1][f.turnControl] * duration / 2
			chord := f.speed * duration
			if halfTurn != 0 {
				chord *= math.Sin(halfTurn) / halfTurn
			}
			position = position.Add(render.Polar(chord, heading+halfTurn))
			heading += 2 * halfTurn
		}
		start := len(values)
		values = append(append(values, x...), position.X, position.Y, heading)
		extended.States[k] = slices.Clip(values[start:])
	}
	return &extended
}

// getPose returns the vehicle's frame at state x, which is the initial one unless x is from an extended run.
func (f *movingFrame) getPose(vp *Viewport, x []float64) pose {
	if len(x) == f.stateCount {
		return pose{vp.origin, 0, vp.scale}
	}
	return pose{vp.toDrawing(x[f.stateCount], x[f.stateCount+1]), x[f.stateCount+2], vp.scale}
}

// HasMovingFrame reports whether the states are relative to a vehicle that moves through the scene. [Viewport.Handles]
// then locates a state only as the start of a run.
func (s *Scene) HasMovingFrame() bool { return s.frame != nil }

// interpolateState returns the state of a run, which the scene's frame has extended, at time t.
func (s *Scene) interpolateState(run *sim.Run, t float64) []float64 {
	if s.frame == nil {
		return s.Model.InterpolateState(run, t)
	}
	return s.frame.extendedModel.InterpolateState(run, t)
}
