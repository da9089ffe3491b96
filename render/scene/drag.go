package scene

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// dragPoint is a point of a shape, with the indices of the states that dragging it changes.
type dragPoint struct {
	point  problem.Point
	states []int
}

// findDragPoints selects, in file order, each point that depends on states not assigned to an earlier one.
// A kinematic chain thus gets one per joint, and dragging one does not move the earlier ones.
func findDragPoints(m *sim.Model, a *problem.Animation) (dragPoints []dragPoint) {
	var assignedMask uint64
	if m.HasFiniteHorizon() { // dragging does not change time
		assignedMask = 1 << m.TimeAxis()
	}
	for _, shape := range a.Shapes {
		for _, p := range shape.Anchors {
			if p.InputMask>>m.Dim() != 0 { // depends on a control
				continue
			}
			dp := dragPoint{point: p}
			for i := range m.Dim() {
				if (p.InputMask&^assignedMask)>>i&1 == 1 && dependsOnState(m, p, i) {
					dp.states = append(dp.states, i)
					assignedMask |= 1 << i
				}
			}
			if dp.states != nil {
				dragPoints = append(dragPoints, dp)
			}
		}
	}
	return dragPoints
}

// dependsOnState reports whether p moves when the state changes. A shape's center of rotation does not.
func dependsOnState(m *sim.Model, p problem.Point, state int) bool {
	samples := sampleStates(m, 16)
	for n := range samples.Len() - 1 {
		x := samples.Point(n, nil)
		before := p.At(x)
		x[state] = samples[state][n+1]
		if after := p.At(x); math.Hypot(after[0]-before[0], after[1]-before[1]) > 0 {
			return true
		}
	}
	return false
}

func (r *shapeRenderer) buildHandles(vp *Viewport, x []float64) []Handle {
	handles := make([]Handle, len(r.dragPoints))
	for n, dp := range r.dragPoints {
		at := vp.locatePoint(dp.point, x)
		if !isDrawable(at) {
			at = vp.Area.Min.Sub(pt(1000, 1000)) // off screen, since the number of handles is fixed
		}
		handles[n] = Handle{At: at, Move: func(x []float64, target render.Point) { dp.moveTo(vp, x, target) }}
	}
	return handles
}

// moveTo solves the inverse kinematics for x by multistart local search. It keeps the solution
// found from the current x unless another is closer to target by more than tolerance drawing units.
func (dp dragPoint) moveTo(vp *Viewport, x []float64, target render.Point) {
	const tolerance = 0.25
	distance := dp.minimizeDistance(vp, x, target)
	seeds := sampleStates(vp.scene.Model, 8)
	for n := 0; n < seeds.Len() && distance > tolerance; n++ {
		candidate := slices.Clone(x)
		for _, i := range dp.states {
			candidate[i] = seeds[i][n]
		}
		if candidateDistance := dp.minimizeDistance(vp, candidate, target); candidateDistance < distance-tolerance {
			distance = candidateDistance
			copy(x, candidate)
		}
	}
}

// minimizeDistance takes damped Gauss-Newton steps on x, with each state normalized by its range.
// It returns the remaining distance to target, or +Inf if the point is not drawable.
func (dp dragPoint) minimizeDistance(vp *Viewport, x []float64, target render.Point) float64 {
	const differenceStep = 1e-6
	m := vp.scene.Model
	candidate := slices.Clone(x)
	jacobian := make([]render.Point, len(dp.states))
	at := vp.locatePoint(dp.point, x)
	if !isDrawable(at) {
		return math.Inf(1)
	}
	damping := 1e-3
	for range 40 {
		residual := target.Sub(at)
		var xx, xy, yy float64 // J·Jᵀ, which is 2 × 2 for any number of states
		for n, i := range dp.states {
			copy(candidate, x)
			step := math.Copysign(differenceStep, m.States[i].Range.Mid()-x[i])
			candidate[i] += step * m.States[i].Range.Width()
			column := vp.locatePoint(dp.point, candidate).Sub(at).Mul(1 / step)
			jacobian[n] = column
			xx += column.X * column.X
			xy += column.X * column.Y
			yy += column.Y * column.Y
		}
		if residual.Len() < 0.01 || !(xx+yy > 0) {
			break
		}
		xx, yy = xx+damping*(xx+yy), yy+damping*(xx+yy)
		multiplier := pt(yy*residual.X-xy*residual.Y, xx*residual.Y-xy*residual.X).Mul(1 / (xx*yy - xy*xy))
		copy(candidate, x)
		for n, i := range dp.states {
			candidate[i] = m.States[i].Project(x[i] + jacobian[n].Dot(multiplier)*m.States[i].Range.Width())
		}
		if next := vp.locatePoint(dp.point, candidate); target.Sub(next).Len() < residual.Len() {
			copy(x, candidate)
			at = next
			damping = max(damping/3, 1e-9)
		} else {
			damping *= 6
		}
	}
	return target.Sub(at).Len()
}
