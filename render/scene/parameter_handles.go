package scene

import (
	"math"

	"bellmesh/render"
	"bellmesh/sim"
)

// ParameterHandle is a draggable object whose position is a pair of problem parameters.
type ParameterHandle struct {
	At render.Point
	// Move returns the parameter overrides that position the object near a point of the drawing,
	// clamped to the axis ranges and rounded.
	Move func(target render.Point) map[string]float64
}

// movableObject is an object of a top view, positioned by the parameters name_x and name_y.
type movableObject struct {
	name string
	x, y float64
}

// findMovableObjects returns the named objects for which the problem has both parameters.
func (b *binder) findMovableObjects(names ...string) (found []movableObject) {
	for _, name := range names {
		x, hasX := b.problem.Parameter(name + "_x")
		y, hasY := b.problem.Parameter(name + "_y")
		if hasX && hasY {
			found = append(found, movableObject{name, x, y})
		}
	}
	return found
}

// ParameterHandles returns the handles that change problem parameters. Their number and order do not depend on the values.
func (vp *Viewport) ParameterHandles() []ParameterHandle {
	var handles []ParameterHandle
	for _, p := range vp.scene.movableObjects {
		handles = append(handles, ParameterHandle{At: vp.toDrawing(p.x, p.y), Move: func(target render.Point) map[string]float64 {
			at := vp.toScene(target)
			axes := vp.buildAxes()
			return map[string]float64{p.name + "_x": roundWithinRange(at.X, axes.X.Range), p.name + "_y": roundWithinRange(at.Y, axes.Y.Range)}
		}})
	}
	return handles
}

// roundWithinRange returns the multiple of a step that is nearest to x within bounds.
// The step is the power of ten that divides bounds into 100 to 1,000 intervals.
func roundWithinRange(x float64, bounds sim.Interval) float64 {
	perUnit := math.Pow(10, math.Ceil(2-math.Log10(bounds.Width())))
	steps := sim.Interval{Lo: math.Ceil(bounds.Lo * perUnit), Hi: math.Floor(bounds.Hi * perUnit)}
	return steps.Clamp(math.Round(x*perUnit))/perUnit + 0 // adding 0 turns −0 into 0
}
