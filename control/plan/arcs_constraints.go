package plan

import (
	"math"

	"bellmesh/sim"
)

// Constraints are scaled to distances in fractions of the ranges. These margins keep the replay on the right side of them.
const (
	finalMargin = 1e-7
	pathMargin  = 2e-5
	// A path constraint that is farther than this gets no row.
	maxPathDistance = 0.1
)

// constraintKind says where a constraint comes from.
type constraintKind uint8

const (
	faceConstraint   constraintKind = iota // a face of the box: 2·axis + side
	pathConstraint                         // an output of SmoothForm.Path
	endingConstraint                       // an output of the ending's constraints
	finalConstraint                        // one that a status implies
)

// constraintID identifies a constraint from one iterate to the next. An equality is two, of opposite signs.
type constraintID struct {
	kind  constraintKind
	index int
	sign  float64
}

// arcRow is the linearization of value ≥ 0 at a fraction of a step.
type arcRow struct {
	constraintID
	step           int
	fraction, time float64
	// scale converts the constraint to a distance. It is included in the other fields.
	scale, value float64
	// startNormal and endNormal are its derivatives by the state and time at the two ends of the step.
	startNormal, endNormal state
	// slopeChange is that of its derivative by the fraction over the step, if it has a minimum within the step; else 0.
	slopeChange float64
	offset      int // of its derivatives by the durations, in the iterate's rowStore
	multiplier  float64
}

func (it *arcIterate) getRowGradient(row *arcRow) []float64 {
	return it.rowStore[row.offset:][:len(it.durations)]
}

// addRow scales and appends a row whose value and normals are set, unless it is a path constraint that is far away.
func (o *arcOptimizer) addRow(it *arcIterate, row arcRow, margin float64) {
	d, norm := o.dim, 0.0
	for i := range d {
		entry := (row.startNormal[i] + row.fraction*(row.endNormal[i]-row.startNormal[i])) / o.inverseWidths[i]
		norm += entry * entry
	}
	row.scale = 1 / math.Sqrt(norm)
	if norm == 0 {
		row.scale = 1 / o.timeScale
	}
	row.value = row.scale*row.value - margin
	if row.kind <= pathConstraint && !(row.value < maxPathDistance) {
		return
	}
	for i := range d + 1 {
		row.startNormal[i] *= row.scale
		row.endNormal[i] *= row.scale
	}
	it.nodeError += min(row.value, 0) * min(row.value, 0)
	row.slopeChange *= row.scale
	row.time = it.steps[row.step].startTime + row.fraction*it.grid[row.step].duration
	row.offset = len(it.rowStore)
	after := it.getTangents(row.step + 1)
	for column, before := range it.getTangents(row.step) {
		change := (1-row.fraction)*dot(before[:d+1], row.startNormal[:]) + row.fraction*dot(after[column][:d+1], row.endNormal[:])
		if column == 0 {
			row.value += change
		} else {
			it.rowStore = append(it.rowStore, change)
		}
	}
	it.violation = max(it.violation, -row.value)
	it.rows = append(it.rows, row)
}

// finalRelation says how a function of the final state compares with 0.
type finalRelation uint8

const (
	isAbove finalRelation = iota
	isEqual
	isJustAbove // where a trajectory ends as soon as it gets there, even if it would gain by going on
)

// addFinalRow adds the rows of a condition on the final state.
func (o *arcOptimizer) addFinalRow(it *arcIterate, kind constraintKind, index int, value float64, normal state, relation finalRelation) {
	row := arcRow{constraintID: constraintID{kind, index, 1}, step: len(it.steps) - 1, fraction: 1, value: value, endNormal: normal}
	margin := finalMargin * o.marginFactor
	if relation == isEqual {
		margin = 0
	} else if kind == endingConstraint {
		margin += o.extraFinalMargin
	}
	o.addRow(it, row, margin)
	if relation == isAbove {
		return
	}
	row.sign, row.value = -1, -value
	for i := range normal {
		row.endNormal[i] = -normal[i]
	}
	o.addRow(it, row, -2*margin)
}

// readNormal returns the gradient by the state of an output at point k of a function's linearization.
func (o *arcOptimizer) readNormal(f sim.SmoothFunction, linearization sim.Batch, output, k int) (normal state) {
	for i := range o.dim {
		if f.DependsOn(output, i) {
			normal[i] = linearization[f.OutputCount()+output*len(o.point)+i][k]
		}
	}
	return normal
}

// evaluateConstraints sets an iterate's rows and violation. The optimizer's batch and shooter must hold its steps.
func (o *arcOptimizer) evaluateConstraints(it *arcIterate) {
	it.rows, it.rowStore = it.rows[:0], it.rowStore[:0]
	it.violation = 0
	o.addEndingRows(it)
	o.addFaceRows(it)
	o.addPathRows(it)
}

func (o *arcOptimizer) addEndingRows(it *arcIterate) {
	m, last := o.model, len(it.steps)-1
	end := &it.grid[last+1].start
	var normal state
	switch o.status {
	case sim.Active, sim.AtHorizon:
		normal[o.dim] = 1
		o.addFinalRow(it, finalConstraint, 0, it.steps[last].startTime+it.grid[last].duration-o.finalTime, normal, isEqual)
	case sim.AtExit:
		// The trajectory ends beyond the face and moves outwards, which excludes a kink of the payoff at zero speed.
		axis, outward := o.exitFace/2, float64(o.exitFace%2*2-1)
		normal[axis] = outward
		o.addFinalRow(it, finalConstraint, 0, outward*(end[axis]-getFacePosition(m, o.exitFace)), normal, isJustAbove)
		normal = o.readNormal(o.shooter.dynamics, o.shooter.stage, axis, last)
		for i := range normal {
			normal[i] *= outward
		}
		if normal != (state{}) {
			o.addFinalRow(it, finalConstraint, 1, outward*it.steps[last].endRates[axis], normal, isAbove)
		}
	}
	if o.ending == nil {
		return
	}
	c := o.ending.Constraints
	out := o.linearizeAtEnd(it, c)
	for output := range c.OutputCount() {
		relation := isAbove
		if output < c.EqualityCount {
			relation = isEqual
		} else if c.OutputCount() == 1 && o.status >= sim.InRegion && !o.planner.isGoal(o.status) {
			relation = isJustAbove
		}
		o.addFinalRow(it, endingConstraint, output, out[output][0], o.readNormal(c, out, output, 0), relation)
	}
}

func getFacePosition(m *sim.Model, face int) float64 {
	if face%2 == 0 {
		return m.States[face/2].Range.Lo
	}
	return m.States[face/2].Range.Hi
}

// multiplier is the Lagrange multiplier of a constraint, at a fraction of the trajectory's duration.
type multiplier struct {
	constraintID
	fraction, value float64
}

// assignMultipliers gives each multiplier to the row of its constraint that is nearest in time.
func (it *arcIterate) assignMultipliers(multipliers []multiplier) {
	for i := range it.rows {
		it.rows[i].multiplier = 0
	}
	duration := it.grid.sumDurations(0, len(it.steps))
	for _, m := range multipliers {
		var nearest *arcRow
		for i := range it.rows {
			row := &it.rows[i]
			if row.constraintID == m.constraintID && (nearest == nil || math.Abs(row.time-m.fraction*duration) < math.Abs(nearest.time-m.fraction*duration)) {
				nearest = row
			}
		}
		if nearest != nil {
			nearest.multiplier += m.value
		}
	}
}
