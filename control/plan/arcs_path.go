package plan

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// pathSample is a path constraint at one end of a step.
type pathSample struct {
	value  float64
	normal state
}

// addPathConstraint adds a row at each local minimum in time of a path constraint, and at each switch.
// The final state is left to the ending, which may lie on a constraint.
func (o *arcOptimizer) addPathConstraint(it *arcIterate, id constraintID, sample func(k, side int) pathSample) {
	d, previousSlope := o.dim, 0.0
	margin := pathMargin * o.marginFactor
	// A trajectory that ends by crossing this constraint approaches it during its last step.
	isCrossed := id.kind == faceConstraint && o.status == sim.AtExit && id.index == o.exitFace || id.kind == pathConstraint && !o.endsOutsideObstacles
	last := len(it.steps) - 1
	for isCrossed && last > 0 && it.grid.sumDurations(last, len(it.steps)) < o.timeScale/50 {
		last--
	}
	for k := range last + 1 {
		step, h := &it.steps[k], it.grid[k].duration
		start, end := sample(k, 0), sample(k, 1)
		if k == 0 { // a start may lie on the constraint
			norm := 0.0
			for i := range d {
				norm += math.Abs(start.normal[i]) / o.inverseWidths[i]
			}
			margin = min(margin, start.value/max(norm, 1e-300))
		}
		startSlope, endSlope := dot(start.normal[:d], step.startRates[:]), dot(end.normal[:d], step.endRates[:])
		row := arcRow{constraintID: id, step: k, startNormal: start.normal, endNormal: end.normal}
		if k > 0 && (it.grid.startsArc(k) || previousSlope < 0 && startSlope >= 0) {
			row.value = start.value
			o.addRow(it, row, margin)
		}
		if isCrossed && k == last {
			break
		}
		if startSlope < 0 && endSlope >= 0 && h > 0 {
			row.fraction = startSlope / (startSlope - endSlope)
			row.value = interpolateHermite(start.value, end.value, h*startSlope, h*endSlope, row.fraction)
			row.slopeChange = h * (endSlope - startSlope)
			if id.kind == pathConstraint {
				o.locateMinimum(it, &row, (start.value-end.value+h*endSlope)/row.slopeChange)
			}
			o.addRow(it, row, margin)
		} else if k == last {
			row.fraction, row.value = 1, end.value
			o.addRow(it, row, -4*finalMargin*o.marginFactor)
		}
		previousSlope = endSlope
	}
}

// locateMinimum sets the value of a path constraint's row within a step. If the constraint is lower where its tangents
// at the step's ends meet, it has a kink there, as at an obstacle's corner, which a golden-section search locates.
func (o *arcOptimizer) locateMinimum(it *arcIterate, row *arcRow, tangentFraction float64) {
	evaluate := func(fraction float64) float64 { return o.evaluatePath(it, row.index, row.step, fraction) }
	row.value = evaluate(row.fraction)
	best := min(max(tangentFraction, 0), 1)
	value := evaluate(best)
	if !(value < row.value-row.slopeChange/100) {
		// Along a third face of the obstacle the constraint is flat, and the normals at the ends say nothing.
		if math.Abs(evaluate(0.9*row.fraction+0.1*float64(1-int(2*row.fraction)))-row.value) < 1e-4*row.slopeChange {
			path, point := o.model.SmoothForm().Path, o.interpolateState(it, row.step, row.fraction)
			row.startNormal = o.readNormal(path, o.linearizeAt(path, &point, it.grid[row.step].action), row.index, 0)
			row.endNormal, row.slopeChange = row.startNormal, 0
		}
		return
	}
	for lo, hi := 0.0, 1.0; hi-lo > 1e-5; {
		if hi-best < best-lo {
			lo, hi = hi, lo
		}
		probe := best + (hi-best)*(2-math.Phi)
		if probed := evaluate(probe); probed < value {
			lo, best, value = best, probe, probed
		} else {
			hi = probe
		}
		lo, hi = min(lo, hi), max(lo, hi)
	}
	row.value, row.slopeChange = value, 0
}

// evaluatePath returns a path constraint at a fraction of step k.
func (o *arcOptimizer) evaluatePath(it *arcIterate, output, k int, fraction float64) float64 {
	path := o.model.SmoothForm().Path
	point := o.interpolateState(it, k, fraction)
	x, u := o.loadPoint(&point, it.grid[k].action)
	out := o.getPointOutputs(path.OutputCount())
	path.Evaluate(x, u, out)
	return out[output][0]
}

func (o *arcOptimizer) addFaceRows(it *arcIterate) {
	for face := range 2 * o.dim {
		axis, inward := face/2, float64(1-face%2*2)
		if s := &o.model.States[axis]; s.IsPeriodic() || s.IsTime() && (o.status == sim.AtHorizon || inward > 0) {
			continue
		}
		position, nearest := getFacePosition(o.model, face), math.Inf(1)
		for k := range it.grid {
			if distance := inward * (it.grid[k].start[axis] - position); distance < nearest {
				nearest = distance
			}
		}
		if nearest*o.inverseWidths[axis] > maxPathDistance {
			continue
		}
		o.addPathConstraint(it, constraintID{faceConstraint, face, 1}, func(k, side int) (s pathSample) {
			s.value = inward * (it.grid[k+side].start[axis] - position)
			s.normal[axis] = inward
			return s
		})
	}
}

func (o *arcOptimizer) addPathRows(it *arcIterate) {
	path := o.model.SmoothForm().Path
	if path.OutputCount() == 0 {
		return
	}
	for side := range o.pathOutputs { // both ends of a step have its control
		for k := range it.steps {
			o.x.Set(k, it.grid[k+side].start[:])
		}
		o.pathOutputs[side] = resizeBatch(o.pathOutputs[side], path.OutputCount()*(1+len(o.point)), len(it.steps))
		path.Linearize(o.x, o.u, o.pathOutputs[side])
	}
	for output := range path.OutputCount() {
		o.addPathConstraint(it, constraintID{pathConstraint, output, 1}, func(k, side int) pathSample {
			return pathSample{o.pathOutputs[side][output][k], o.readNormal(path, o.pathOutputs[side], output, k)}
		})
	}
}

// touchesClampEarly reports whether a clamped edge is an active constraint within the first three arcs.
func (o *arcOptimizer) touchesClampEarly(it *arcIterate) bool {
	return slices.ContainsFunc(it.rows, func(row arcRow) bool {
		return row.kind == faceConstraint && o.model.States[row.index/2].Edges[row.index%2] == sim.Clamp && row.value < 10*pathMargin && it.steps[row.step].arc < 3
	})
}
