package plan

import (
	"math"

	"bellmesh/sim"
)

// computeHessians sets the Hessians of the Lagrangian, after a linearized evaluate.
func (t *transcription) computeHessians() {
	clear(t.hessians)
	n := len(t.steps)
	t.hessianRows.Resize(n)
	// Simpson's rule samples the points that the Runge-Kutta step does. The midpoint rule would give no curvature
	// to a control that alternates from step to step, which on a singular arc has no other.
	for i, weight := range [3]float64{1.0 / 6, 2.0 / 3, 1.0 / 6} {
		fraction := float64(i) / 2
		t.setHamiltonianWeights(fraction)
		t.dynamics.ComputeHessian(t.points, t.stepU, t.outputWeights, t.hessianRows)
		t.addStepCurvature(fraction, weight)
	}
	if t.scaleIndex >= 0 {
		t.addDurationCurvature()
	}
	for k := 0; k <= n && t.elapsedIndex >= 0; k++ {
		for i, derivative := range t.getVector(t.costGradients, k) {
			t.addHessianEntry(k, i, t.elapsedIndex, -t.model.Discount*derivative)
		}
	}
	t.addRowCurvature()
}

func (t *transcription) addHessianEntry(node, i, j int, value float64) {
	t.hessians[(node*t.size+max(i, j))*t.size+min(i, j)] += value
}

// setHamiltonianWeights sets points to the states at a fraction of each step, and outputWeights to the
// coefficients of the rates and of the running payoff in the discounted Hamiltonian there.
func (t *transcription) setHamiltonianWeights(fraction float64) {
	m := t.model
	t.interpolateSteps(fraction)
	for i, column := range t.outputWeights[:m.Dim()] {
		for k := range column {
			column[k] = (1-fraction)*t.computeStartCostate(k, i) + fraction*t.multipliers[(k+1)*t.size+i]
			if t.isProjected && t.jacobians[(k*t.size+i)*t.size+i] == 0 { // the edge cancels this rate
				column[k] = 0
			}
		}
	}
	for k, h := range t.durations {
		t.outputWeights[m.Dim()][k] = -m.Sense.Sign() * t.discounts[k]
		if m.Discount > 0 {
			t.outputWeights[m.Dim()][k] *= math.Exp(-m.Discount * fraction * h)
		}
	}
}

// addStepCurvature adds weight·h·GᵀHG to each step's Hessian, where H is the Hamiltonian's Hessian in hessianRows,
// and G the derivative of (x, u) at a fraction of the step by their values at its start.
func (t *transcription) addStepCurvature(fraction, weight float64) {
	type entry struct {
		i, j   int
		values []float64
	}
	entries := make([]entry, 0, 64)
	for a, i := range t.inputIndices {
		for b, j := range t.inputIndices[:a+1] {
			if values := t.hessianRows[getTriangleIndex(a, b)]; i >= 0 && j >= 0 && computeDot(values, values) > 0 {
				entries = append(entries, entry{i, j, values})
			}
		}
	}
	d := len(t.x)
	size := t.size
	var isUsed [maxNodeSize]bool
	for _, e := range entries {
		isUsed[e.i], isUsed[e.j] = true, true
	}
	var tangents, products [maxNodeSize][maxNodeSize]float64
	for k, h := range t.durations {
		jacobian, hessian := t.getMatrix(t.jacobians, k), t.getMatrix(t.hessians, k)
		for i := range size {
			if !isUsed[i] {
				continue
			}
			products[i] = [maxNodeSize]float64{}
			tangents[i][i] = 1
			if i < d {
				for j, derivative := range jacobian[i*size:][:size] {
					tangents[i][j] = fraction * derivative
				}
				tangents[i][i] += 1 - fraction
				if t.scaleIndex >= 0 {
					tangents[i][t.scaleIndex] = 0 // see addDurationCurvature
				}
			}
		}
		for _, e := range entries {
			value := h * weight * e.values[k]
			addMultiple(products[e.i][:size], value, tangents[e.j][:])
			if e.i != e.j {
				addMultiple(products[e.j][:size], value, tangents[e.i][:])
			}
		}
		for i := range size {
			for j := 0; j < size && isUsed[i]; j++ {
				if tangents[i][j] != 0 {
					addMultiple(hessian[j*size:][:j+1], tangents[i][j], products[i][:])
				}
			}
		}
	}
}

// addDurationCurvature adds the second derivatives by the time scale. The derivative of a step's Lagrangian
// by its duration is the Hamiltonian at its end, where the shooter's last stage is linearized.
func (t *transcription) addDurationCurvature() {
	m, s, size := t.model, t.shooter, t.size
	d := m.Dim()
	inputCount := len(t.inputIndices)
	t.setHamiltonianWeights(1)
	for k, step := range t.steps {
		slope := step.getDurationSlope()
		jacobian := t.getMatrix(t.jacobians, k)
		var gradient [maxNodeSize]float64
		for _, input := range s.inputs {
			derivative := 0.0
			for output, weights := range t.outputWeights {
				derivative += weights[k] * s.stage[d+1+output*inputCount+input][k]
			}
			if input < d {
				addMultiple(gradient[:size], derivative, jacobian[input*size:])
			} else {
				gradient[t.inputIndices[input]] += derivative
			}
		}
		gradient[t.scaleIndex] -= slope * m.Discount * t.outputWeights[d][k] * s.endRates[d][k]
		for i, derivative := range gradient[:size] {
			t.addHessianEntry(k, i, t.scaleIndex, slope*derivative)
		}
	}
}

// addRowCurvature adds the curvature of the path constraints and of the ending.
func (t *transcription) addRowCurvature() {
	n := len(t.steps)
	endWeights := sim.NewBatch(len(t.endValues), 1)
	for i := range t.rows {
		switch row := &t.rows[i]; row.kind {
		case pathRow:
			t.pathWeights[row.index][row.node] = -row.dual * row.factor
		case endingRow:
			endWeights[row.index][0] = -row.dual * row.factor
		}
	}
	add := func(f sim.SmoothFunction, x, u, weights sim.Batch, firstNode int) {
		if f.OutputCount() == 0 {
			return
		}
		t.hessianRows.Resize(x.Len())
		inputs := t.inputIndices[:len(x)+len(u)]
		f.ComputeHessian(x, u, weights[:f.OutputCount()], t.hessianRows[:getTriangleIndex(len(inputs), 0)])
		for a, i := range inputs {
			for b, j := range inputs[:a+1] {
				for k, value := range t.hessianRows[getTriangleIndex(a, b)] {
					if i >= 0 && j >= 0 && math.Abs(value) < math.Inf(1) {
						t.addHessianEntry(firstNode+k, i, j, value)
					}
				}
			}
		}
	}
	add(t.path, t.x, t.u, t.pathWeights, 0)
	if t.ending != nil {
		add(t.ending.Constraints, t.endX, t.endU, endWeights, n)
		add(t.ending.Payoff, t.endX, t.endU, sim.Batch{{-t.model.Sense.Sign() * t.discounts[n]}}, n)
	}
}
