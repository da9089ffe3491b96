package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// marginFactor allows for the change of a trajectory after its margins are measured.
const marginFactor = 1.25

// measureDrops returns, per side of a state and then per output of the path, how far its value drops within each step:
// below the chord, as the sag of a parabola, or below its value at the start if it depends on the controls.
func (t *transcription) measureDrops() sim.Batch {
	m := t.model
	n := len(t.steps)
	d, count := len(t.x), len(t.pathScales)
	drops, values := sim.NewBatch(2*d+count, n), sim.NewBatch(count, n)
	for _, fraction := range [...]float64{0.2, 0.5, 0.8, 1} {
		t.interpolateSteps(fraction)
		parabola := 4 * fraction * (1 - fraction)
		for i, column := range t.points {
			for k := 0; k < n && fraction < 1; k++ {
				sag := marginFactor * (t.x[i][k] + fraction*(t.shooter.outputs[i][k]-t.x[i][k]) - column[k]) / parabola
				drops[2*i][k] = max(drops[2*i][k], sag)
				drops[2*i+1][k] = max(drops[2*i+1][k], -sag)
			}
			for k := 0; k < n && count > 0 && m.States[i].IsPeriodic(); k++ {
				column[k] = m.States[i].Project(column[k])
			}
		}
		if count > 0 {
			t.path.Evaluate(t.points, t.stepU, values)
		}
		for output, column := range values {
			for k, value := range column {
				nodes := t.pathValues[output]
				drop := nodes[k] - value
				if !t.isControlDependent[output] {
					drop = marginFactor * (drop + fraction*(nodes[k+1]-nodes[k])) / parabola
				}
				if drop > drops[2*d+output][k] && (fraction < 1 || t.isControlDependent[output]) {
					drops[2*d+output][k] = drop
				}
			}
		}
	}
	return drops
}

// updateMargins tightens each inequality by the clearance, and by as much as the trajectory may violate it
// between nodes at which it holds. It follows evaluate.
func (t *transcription) updateMargins() {
	n, d := len(t.steps), len(t.x)
	drops := t.measureDrops()
	for i := range t.rows {
		row := &t.rows[i]
		if row.isEquality || row.kind == controlRow {
			continue
		}
		margin := t.clearance
		before, after := max(row.node-1, 0), min(row.node, n-1)
		switch {
		case row.kind == stateRow:
			// A parabola with a sag s stays above 0 between the values a and b if √a + √b ≥ 2√s.
			computeMargin := func(step, otherNode int) float64 {
				sag := drops[row.slot][step] * math.Abs(row.factor)
				root := 2*math.Sqrt(sag) - math.Sqrt(max(0, row.factor*(t.x[row.index][otherNode]-row.bound)/marginFactor))
				return min(sag, root*max(root, 0))
			}
			// The barrier needs room beyond a face that a trajectory may stay on.
			if slices.Contains(t.absorbingFaces, row.slot) {
				margin = -minClearance
			} else if t.isClampRow(row) {
				margin = -minClearance / 100
			}
			margin += max(computeMargin(before, before), computeMargin(after, min(row.node+1, n)))
		case row.kind == pathRow && t.isControlDependent[row.index]:
			margin += drops[2*d+row.index][after] * row.factor
		case row.kind == pathRow:
			margin += max(drops[2*d+row.index][before], drops[2*d+row.index][after]) * row.factor
		}
		margin = min(margin, 0.1)
		row.value += row.margin - margin
		if row.slack > 2*math.Abs(row.margin-margin) {
			row.slack += row.margin - margin
		}
		row.margin = margin
	}
}

// findAbsorbingFaces sets absorbingFaces to the slots of the faces of the box on which the variables begin and end,
// and from which no action leads inwards, as when the fuel is spent. They leave no room for a clearance.
func (t *transcription) findAbsorbingFaces() {
	m := t.original
	d := m.Dim()
	start := t.variables[:d]
	end := t.getVector(t.variables, len(t.steps))
	t.absorbingFaces = t.absorbingFaces[:0]
	for i, s := range m.States {
		for side, bound := range [2]float64{s.Range.Lo, s.Range.Hi} {
			if start[i] != bound || math.Abs(end[i]-bound) > minClearance*s.Range.Width() {
				continue
			}
			rates := sim.NewBatch(d+1, len(m.Actions))
			m.System.Rates(sim.BatchOf(slices.Repeat([][]float64{start}, len(m.Actions))...), sim.BatchOf(m.Actions...), rates[:d], rates[d])
			if side == 0 && floats.Max(rates[i]) == 0 || side == 1 && floats.Min(rates[i]) == 0 {
				t.absorbingFaces = append(t.absorbingFaces, 2*i+side)
			}
		}
	}
}
