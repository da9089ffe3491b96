package plan

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

type rowKind uint8

const (
	controlRow rowKind = iota // a bound on a control or a time scale, which every iterate satisfies
	stateRow                  // a bound on a state
	pathRow                   // an output of the path constraints
	endingRow                 // an output of the ending's constraints
)

// constraintRow is one constraint of a transcription: value = factor·(function − bound) − margin must be at least 0,
// or equal to 0. The factor makes it vary by about 1 over the box.
type constraintRow struct {
	kind       rowKind
	isEquality bool
	node       int
	index      int // of the variable or the output
	slot       int // identifies the constraint among those of a node, whatever the grid

	factor, bound, margin float64
	weight                float64 // of its logarithmic barrier
	value                 float64
	gradient              []float64 // by the node's variables; nil for a bound

	slack, dual, slackStep, dualStep float64
}

const (
	// One solve may scale the duration of an arc by these factors; the second applies after a solve has failed.
	minTimeScale      = 0.6
	minRetryTimeScale = 0.9
	maxTimeScale      = 8

	endWeight = 0.1 // of the barriers at the last node, relative to a constraint along the whole trajectory
)

// getTimeScaleBounds returns the trust region of the time scales. Only one of several arcs may vanish: a
// trajectory that shrinks at once to where it cannot reach its goal does not recover.
func (t *transcription) getTimeScaleBounds() sim.Interval {
	if slices.ContainsFunc(t.steps[1:], func(s gridStep) bool { return s.isArcStart }) {
		return sim.Interval{Hi: maxTimeScale}
	}
	return sim.Interval{Lo: t.minTimeScale, Hi: maxTimeScale}
}

// isTimeScaleLimited reports whether the trust region keeps an arc from its best duration.
func (t *transcription) isTimeScaleLimited() bool {
	return slices.ContainsFunc(t.rows, func(row constraintRow) bool {
		return row.kind == controlRow && row.index == t.scaleIndex && row.bound > 0 && row.value < 0.01
	})
}

// getSlotCount returns a bound on the slots of the rows: two per input and for the time scale, then the outputs.
func (t *transcription) getSlotCount() int {
	count := 2*len(t.inputIndices) + 2 + len(t.pathScales)
	if t.ending != nil {
		count += t.ending.Constraints.OutputCount()
	}
	return count
}

// buildRows lists the constraints. The variables must be set, since they select the exit face and scale the ending.
func (t *transcription) buildRows() {
	m := t.model
	n := len(t.steps)
	d := m.Dim()
	firstPathSlot := 2*len(t.inputIndices) + 2
	t.rows = t.rows[:0]
	addBounds := func(kind rowKind, node, index, slot int, bounds sim.Interval, weight float64) {
		factor := 1 / t.widths[index]
		t.rows = append(t.rows,
			constraintRow{kind: kind, node: node, index: index, slot: slot, factor: factor, bound: bounds.Lo, weight: weight},
			constraintRow{kind: kind, node: node, index: index, slot: slot + 1, factor: -factor, bound: bounds.Hi, weight: weight})
	}
	for k, weight := range t.weights {
		for i := range m.States {
			if s := &m.States[i]; k > 0 && !s.IsPeriodic() && (!s.IsTime() || k == n && t.scaleIndex >= 0) {
				addBounds(stateRow, k, i, 2*i, s.Range, weight)
			}
		}
		for _, i := range t.continuous {
			if c := &m.Controls[i]; k < n && !c.Periodic {
				addBounds(controlRow, k, t.inputIndices[d+i], 2*(d+i), *c.Range, weight)
			}
		}
		if t.stateCounts[k] < t.controlIndex {
			addBounds(controlRow, k, t.scaleIndex, firstPathSlot-2, t.getTimeScaleBounds(), weight)
		}
		for output, scale := range t.pathScales {
			if t.isControlDependent[output] && k < n || !t.isControlDependent[output] && k > 0 {
				t.rows = append(t.rows, constraintRow{kind: pathRow, node: k, index: output, slot: firstPathSlot + output, factor: 1 / scale, weight: weight})
			}
		}
	}
	if t.ending != nil {
		t.addEndingRows(firstPathSlot + len(t.pathScales))
	}
	if t.isProjected {
		t.rows = slices.DeleteFunc(t.rows, func(row constraintRow) bool { return t.isClampRow(&row) && !row.isEquality })
	}
	t.rowGradients = vec.ResizeZeroed(t.rowGradients, ((n+1)*len(t.pathScales)+len(t.endValues))*t.size)
	unused := t.rowGradients
	for i := range t.rows {
		if row := &t.rows[i]; row.kind >= pathRow {
			row.gradient, unused = unused[:t.size], unused[t.size:]
		}
	}
}

// addEndingRows adds the ending's constraints, and turns the face of the box on which the trajectory ends into an equality.
func (t *transcription) addEndingRows(firstSlot int) {
	m := t.model
	n := len(t.steps)
	constraints := t.ending.Constraints
	count := constraints.OutputCount()
	inputCount := m.Dim() + len(t.endU)
	t.unpack(t.variables)
	constraints.Linearize(t.endX, t.endU, t.endValues)
	end := t.endX.Point(0, nil)
	var faces []*constraintRow
	var exit *constraintRow
	for i := range t.rows {
		if row := &t.rows[i]; row.kind == stateRow && row.node == n {
			faces = append(faces, row)
			row.value = row.factor * (end[row.index] - row.bound)
			edge := m.States[row.index].Edges[row.slot%2]
			if (edge == sim.Exit && t.status == sim.AtExit || edge == sim.Deadline && t.status == sim.AtHorizon) && (exit == nil || row.value < exit.value) {
				exit = row
			}
		}
	}
	if exit != nil {
		exit.isEquality = true
	}
	var rows []constraintRow
	for output := range count {
		gradient := t.endValues[count+output*inputCount:]
		scale := 0.0
		for i := range end {
			scale += math.Abs(gradient[i][0]) * t.widths[i]
		}
		value := t.endValues[output][0]
		scale = max(scale, math.Abs(value))
		if !(scale > 0) {
			scale = 1
		}
		row := constraintRow{kind: endingRow, isEquality: output < constraints.EqualityCount, node: n, index: output, slot: firstSlot + output, factor: 1 / scale, weight: endWeight}
		// A constraint that holds only on and beyond a face leaves no interior, so the face's equality replaces it.
		face := slices.IndexFunc(faces, func(face *constraintRow) bool {
			slope := gradient[face.index][0]
			return math.Abs(slope)*t.widths[face.index] > (1-1e-9)*scale && (row.isEquality || slope*face.factor < 0) &&
				math.Abs(value+slope*(face.bound-end[face.index])) < 1e-8*scale
		})
		if face >= 0 {
			faces[face].isEquality = true
		} else {
			rows = append(rows, row)
		}
	}
	t.rows = append(t.rows, rows...)
}

// evaluateRows sets the rows' values, and their gradients if isLinearized, from the evaluated functions.
func (t *transcription) evaluateRows(variables []float64, isLinearized bool) {
	for i := range t.rows {
		row := &t.rows[i]
		if row.kind <= stateRow {
			row.value = row.factor*(variables[row.node*t.size+row.index]-row.bound) - row.margin
			continue
		}
		values := t.pathValues
		point := row.node
		inputs := t.inputIndices
		if row.kind == endingRow {
			values = t.endValues
			point = 0
			inputs = inputs[:len(t.x)+len(t.endU)]
		}
		row.value = min(row.factor*values[row.index][point], 1e6) - row.margin // a condition that holds may have an infinite margin
		jacobian := values[len(values)/(1+len(inputs))+row.index*len(inputs):]
		for input, index := range inputs {
			if isLinearized && index >= 0 {
				row.gradient[index] = row.factor * jacobian[input][point]
			}
		}
	}
}

// computeRowChange returns the change of a row's linearization along the Newton direction.
func (t *transcription) computeRowChange(row *constraintRow) float64 {
	if row.gradient == nil {
		return row.factor * t.direction[row.node*t.size+row.index]
	}
	return computeDot(row.gradient, t.direction[row.node*t.size:])
}
