package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

const (
	// returnTolerance is the discretization error at which refinement stops, relative to the cost scale.
	returnTolerance = 1e-4
	// stateTolerance bounds a step's integration error, as a fraction of a state's range.
	stateTolerance = 1e-6
	maxGridSteps   = 600
)

// estimateErrors returns per step the cost of its discretization, and its integration error relative to stateTolerance.
// The cost has three parts: holding the controls constant, integration, and the constraints' margins.
// It follows a linearized evaluate, and overwrites the shooter's results.
func (t *transcription) estimateErrors() (costErrors, stateErrors []float64) {
	m := t.model
	s := t.shooter
	n := len(t.steps)
	d := m.Dim()
	costErrors = t.estimateControlErrors()
	stateErrors = make([]float64, n)
	for i := range t.rows {
		if row := &t.rows[i]; row.margin > t.clearance {
			cost := row.dual * (row.margin - t.clearance)
			costErrors[max(row.node-1, 0)] += cost / 2
			costErrors[min(row.node, n-1)] += cost / 2
		}
	}
	// Two half steps are 16 times as accurate as the whole one.
	differences := sim.NewBatch(d+1, n)
	halves := make([]float64, n)
	differences.CopyFrom(s.outputs)
	floats.ScaleTo(halves, 0.5, t.durations)
	t.integrateSteps(t.stepX, halves, false)
	floats.Sub(differences[d], s.outputs[d])
	t.points.CopyFrom(s.outputs)
	t.integrateSteps(t.points, halves, false)
	for k, h := range halves {
		cost := -m.Sense.Sign() * t.discounts[k] * (differences[d][k] - math.Exp(-m.Discount*h)*s.outputs[d][k])
		for i := range d {
			difference := differences[i][k] - s.outputs[i][k]
			cost += t.multipliers[(k+1)*t.size+i] * difference
			stateErrors[k] = max(stateErrors[k], math.Abs(difference)/t.widths[i]/stateTolerance)
		}
		costErrors[k] += math.Abs(cost)
	}
	return costErrors, stateErrors
}

// estimateControlErrors returns per step what the Hamiltonian would gain if the continuous controls could vary within it.
func (t *transcription) estimateControlErrors() []float64 {
	m := t.model
	n := len(t.steps)
	d := m.Dim()
	inputCount := len(t.inputIndices)
	// The Hamiltonian's slope by a control has the mean that the bounds' duals give, and changes linearly over the step.
	meanSlopes, slopeChanges := sim.NewBatch(t.size, n), sim.NewBatch(t.size, n)
	for i := range t.rows {
		if row := &t.rows[i]; row.kind == controlRow {
			meanSlopes[row.index][row.node] += row.dual * row.factor / t.durations[row.node]
		}
	}
	linearization := sim.NewBatch((d+1)*(1+inputCount), n)
	for side, fraction := range [2]float64{0, 1} {
		t.setHamiltonianWeights(fraction)
		t.dynamics.Linearize(t.points, t.stepU, linearization)
		for output, weights := range t.outputWeights {
			for _, i := range t.continuous {
				for k, derivative := range linearization[d+1+output*inputCount+d+i] {
					slopeChanges[t.inputIndices[d+i]][k] += (float64(side) - 0.5) * weights[k] * derivative
				}
			}
		}
	}
	t.hessianRows.Resize(n)
	t.dynamics.ComputeHessian(t.points, t.stepU, t.outputWeights, t.hessianRows)
	errors := make([]float64, n)
	for _, i := range t.continuous {
		c := &m.Controls[i]
		index := t.inputIndices[d+i]
		for k, h := range t.durations {
			curvature := max(t.hessianRows[getTriangleIndex(d+i, d+i)][k], 1e-300)
			room := sim.Interval{Lo: c.Range.Lo - t.u[i][k], Hi: c.Range.Hi - t.u[i][k]}
			if c.Periodic {
				room = sim.Interval{Lo: -c.Range.Width() / 4, Hi: c.Range.Width() / 4}
			}
			computeGain := func(slope float64) float64 {
				change := room.Clamp(-slope / curvature)
				return -change * (slope + curvature*change/2)
			}
			// Simpson's rule, less the gain at the mean slope, which is the barrier's.
			mean, change := meanSlopes[index][k], slopeChanges[index][k]
			errors[k] += h * max(0, computeGain(mean-change)+computeGain(mean+change)-2*computeGain(mean)) / 6
		}
	}
	return errors
}

// refineGrid splits the steps so that the sum of their errors falls to about 0.5, given that splitting a step
// in p divides its error by p², and so that their state errors, which fall as p⁻⁵, are below 1.
func refineGrid(durations, errors, stateErrors []float64) timeGrid {
	const maxParts = 6
	sum := 0.0
	for _, e := range errors {
		sum += math.Cbrt(e)
	}
	density := min(math.Sqrt(sum/0.5), maxGridSteps/sum)
	parts := make([]float64, len(durations))
	for k, e := range errors {
		parts[k] = min(maxParts, max(1, math.Round(math.Cbrt(e)*density+0.2), math.Ceil(math.Pow(2*stateErrors[k], 0.2))))
	}
	grid := timeGrid{0}
	end := 0.0
	for k, h := range durations {
		count := parts[k]
		// A switch or a junction may move into the neighbour of the step that has it now.
		if slices.Max(parts[max(k-1, 0):min(k+2, len(parts))]) > 3 {
			count = max(count, 2)
		}
		for part := count - 1; part >= 0; part-- {
			grid = append(grid, end+h-h*part/count)
		}
		end += h
	}
	return grid
}

// coarsenGrid joins the pairs of steps whose errors would still be small, so that grids do not grow from one warm start to the next.
func coarsenGrid(durations, errors []float64) timeGrid {
	nodes := accumulateDurations(durations)
	grid := timeGrid{0}
	for k := 0; k < len(durations); k++ {
		if k > 0 && k+1 < len(durations) && durations[k]+durations[k+1] < nodes.getEnd()/16 &&
			slices.Max(errors[k-1:min(k+3, len(errors))]) < 0.05/float64(len(errors)) {
			k++
		}
		grid = append(grid, nodes[k+1])
	}
	return grid
}
