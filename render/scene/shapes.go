package scene

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// shapeRenderer draws an animation that a problem file defines by shapes.
type shapeRenderer struct {
	*problem.Animation
	model        *sim.Model
	dragPoints   []dragPoint
	dependencies []dependency   // per shape
	trail        *problem.Point // nil if no point depends on the state
}

func newShapeScene(m *sim.Model, a *problem.Animation) *Scene {
	r := &shapeRenderer{Animation: a, model: m, dragPoints: findDragPoints(m, a), dependencies: classifyShapes(m, a), trail: a.Trail}
	s := &Scene{Model: m, Axes: render.DefaultAxes(m), PlaybackSpeed: cmp.Or(a.Speed, m.Limit/10), renderer: r}
	if len(r.dragPoints) > 0 {
		s.Hint = "Drag a ring to set where a run starts"
		r.trail = cmp.Or(r.trail, &r.dragPoints[len(r.dragPoints)-1].point)
	}
	view := r.computeExtent()
	for axis := range view {
		if a.Plane != nil {
			view[axis] = m.States[a.Plane[axis]].Range
		}
		view[axis] = *cmp.Or(a.View[axis], &view[axis])
	}
	if a.Plane != nil {
		s.Axes = *a.Plane
		s.isTopView = true
	}
	s.bounds = render.NewRect(view[0].Lo, view[1].Lo, view[0].Width(), view[1].Width())
	return s
}

// sampleStates returns evenly distributed states, whose discrete coordinates have listed values.
func sampleStates(m *sim.Model, count int) sim.Batch {
	states := sim.SampleKronecker(m.Box(), count)
	m.SnapToValues(states)
	return states
}

// joinInputs concatenates x and u. Missing values are 0.
func (r *shapeRenderer) joinInputs(x, u []float64) []float64 {
	in := make([]float64, r.model.Dim()+len(r.model.Controls))
	copy(in, x)
	copy(in[r.model.Dim():], u)
	return in
}

// computeExtent returns the x and y intervals that the shapes cover at the initial states
// and at a sample of the domain, plus a margin.
func (r *shapeRenderer) computeExtent() [2]sim.Interval {
	const sampleCount, maxMagnitude = 128, 1e100
	empty := sim.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	view := [2]sim.Interval{empty, empty}
	m := r.model
	includePoint := func(p [2]float64, radius float64) {
		if math.Abs(p[0])+math.Abs(p[1])+radius < maxMagnitude {
			for axis, v := range view {
				view[axis] = sim.Interval{Lo: min(v.Lo, p[axis]-radius), Hi: max(v.Hi, p[axis]+radius)}
			}
		}
	}
	states := sampleStates(m, sampleCount)
	for n := range min(len(m.Starts), sampleCount/2) {
		states.Set(sampleCount-1-n, m.Starts[n])
	}
	for n := range sampleCount {
		in := r.joinInputs(states.Point(n, nil), m.Actions[n%len(m.Actions)])
		for i := range r.Shapes {
			points, radius := r.Shapes[i].ComputeOutline(in)
			for _, p := range points {
				includePoint(p, radius)
			}
		}
		if r.trail != nil {
			includePoint(r.trail.At(in), 0)
		}
	}
	if view[0] == empty {
		includePoint([2]float64{}, 1)
	}
	margin := cmp.Or(0.08*max(view[0].Width(), view[1].Width()), 1)
	for axis, v := range view {
		padding := max(margin, 1e-9*math.Abs(v.Lo)) // keeps the width positive after rounding
		view[axis] = sim.Interval{Lo: v.Lo - padding, Hi: v.Hi + padding}
	}
	return view
}

func (r *shapeRenderer) drawBackground(d *render.Drawing, vp *Viewport, states [][]float64) {
	if !vp.isPrint {
		d.Fill(vp.Area.Corners(), backgroundColor)
	}
	if vp.scene.isTopView {
		vp.buildAxes().DrawGrid(d, render.GridColor.ScaleAlpha(0.6))
	}
	r.drawShapes(d, vp, constantShape, r.joinInputs(nil, nil), bodyStyle{color: defaultShapeColor})
	if len(states) > 0 { // use the latest time, since a run's time stops when it ends
		latest := slices.MaxFunc(states, func(a, b []float64) int {
			return cmp.Compare(render.GetTimeCoordinate(r.model, a), render.GetTimeCoordinate(r.model, b))
		})
		r.drawShapes(d, vp, timeDependent, r.joinInputs(latest, nil), bodyStyle{color: defaultShapeColor})
	}
}

var defaultShapeColor = render.RGB(0xaab4c2)

func (r *shapeRenderer) drawBody(d *render.Drawing, vp *Viewport, x, u []float64, style bodyStyle) {
	r.drawShapes(d, vp, stateDependent, r.joinInputs(x, u), style)
}

// drawShapes draws the shapes with the selected dependency.
func (r *shapeRenderer) drawShapes(d *render.Drawing, vp *Viewport, selected dependency, inputs []float64, style bodyStyle) {
	for i := range r.Shapes {
		shape := &r.Shapes[i]
		if r.dependencies[i] != selected {
			continue
		}
		color := style.primaryColor()
		if shape.Color != nil {
			color = style.fadeColor(render.RGB(*shape.Color))
		}
		points, radius := shape.ComputeOutline(inputs)
		line := make([]render.Point, len(points))
		for n, p := range points {
			line[n] = vp.toDrawing(p[0], p[1])
		}
		if shape.Kind == problem.Circle {
			if !(radius > 0 && radius*vp.scale < maxCoordinate) {
				continue
			}
			line = render.Circle(line[0], radius*vp.scale)
		}
		width := cmp.Or(shape.Width, 2)
		switch parts := splitDrawable(line); {
		case shape.Kind == problem.Line || shape.Kind == problem.Curve:
			d.Stroke(width, color, parts...)
		case len(parts) != 1 || len(parts[0]) < len(line): // skip a closed shape unless all of it is drawable
		case selected == timeDependent && vp.isPrint: // outline only, so that the poses at different times do not occlude each other
			d.Stroke(1, color, render.SplitIntoDashes(render.ClosePolygon(line), 3, 2)...)
			d.DrawTimeLabel(inputs[r.model.TimeAxis()], render.ComputeBoundingBox(line).Center(), vp.Area)
		case shape.Filled:
			d.Fill(line, color)
		default:
			d.Stroke(width, color, render.ClosePolygon(line))
		}
	}
}

func (r *shapeRenderer) locateTrail(vp *Viewport, x []float64, _ float64) render.Point {
	if r.trail == nil {
		return pt(math.NaN(), math.NaN())
	}
	return vp.locatePoint(*r.trail, x)
}

// locatePoint returns the drawing coordinates at state x of p, which must not depend on a control.
func (vp *Viewport) locatePoint(p problem.Point, x []float64) render.Point {
	at := p.At(x)
	return vp.toDrawing(at[0], at[1])
}
