package plan

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// shooter integrates all the steps of a multiple-shooting transcription as one batch, each by one classical
// Runge-Kutta step, with exact sensitivities. It is not safe to use concurrently.
//
// A step maps the state x, the controls u and the duration h to d + 1 outputs: the next state, which is not
// wrapped, and the running payoff, in the problem's own sense and discounted to the start of the step.
type shooter struct {
	model    *sim.Model
	dynamics sim.SmoothFunction
	// inputs are the indices in z = (x, u) to differentiate by: all the states, then any controls.
	inputs []int

	// outputs has a column per output, and jacobian one per output and parameter: the inputs, then h.
	outputs, jacobian sim.Batch
	// startRates and endRates are the rates and the running payoff at the first and the last stage.
	startRates, endRates sim.Batch
	// nonlinearity is the second difference of the rates over the step's length, both relative to the
	// ranges of the states. The step's relative error is about its square over 10.
	nonlinearity []float64

	points, stage, pointTangents, stageTangents, secondDifference sim.Batch
	halfDiscounts, weights                                        []float64
	columns                                                       sim.Batch
	capacity, stepCount                                           int
}

// newShooter returns a shooter that differentiates by the states and the indexed controls.
func newShooter(m *sim.Model, controls ...int) *shooter {
	s := &shooter{model: m, dynamics: m.SmoothForm().Dynamics}
	for i := range m.Dim() {
		s.inputs = append(s.inputs, i)
	}
	for _, i := range controls {
		s.inputs = append(s.inputs, m.Dim()+i)
	}
	return s
}

// getSensitivity returns the column of the derivatives of an output by a parameter: an index in inputs, or len(inputs) for h.
func (s *shooter) getSensitivity(output, parameter int) []float64 {
	return s.jacobian[output*(len(s.inputs)+1)+parameter]
}

func (s *shooter) resize(n int) {
	d, parameterCount := s.model.Dim(), len(s.inputs)+1
	inputCount := d + len(s.model.Controls)
	batches := [...]*sim.Batch{&s.outputs, &s.jacobian, &s.startRates, &s.endRates, &s.points, &s.stage, &s.pointTangents, &s.stageTangents, &s.secondDifference}
	sizes := [len(batches)]int{d + 1, (d + 1) * parameterCount, d + 1, d + 1, d, (d + 1) * (1 + inputCount), d * parameterCount, (d + 1) * parameterCount, d}
	if n > s.capacity {
		total := 3
		for _, size := range sizes {
			total += size
		}
		s.capacity = 2 * n
		s.columns = sim.NewBatch(total, s.capacity)
	} else if n == len(s.weights) {
		return
	}
	s.columns.Resize(n)
	s.nonlinearity = s.columns[0]
	s.halfDiscounts, s.weights = s.columns[1], s.columns[2]
	rest := s.columns[3:]
	for i, batch := range batches {
		*batch, rest = rest[:sizes[i]], rest[sizes[i]:]
	}
}

// The fraction of the step at which each Runge-Kutta stage is evaluated, and its weight.
var (
	stageFractions = [4]float64{0, 0.5, 0.5, 1}
	stageWeights   = [4]float64{1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}
)

// integrate sets the outputs of the steps from the points x, and also the Jacobian if isLinearized.
func (s *shooter) integrate(x, u sim.Batch, durations []float64, isLinearized bool) {
	d := len(x)
	s.resize(len(durations))
	s.stepCount += len(durations) + 16 // a batch has the overhead of that many steps
	for k, h := range durations {
		s.halfDiscounts[k] = -0.5 * s.model.Discount * h
	}
	vec.Exp(s.halfDiscounts, s.halfDiscounts)
	for _, batch := range [...]sim.Batch{s.outputs, s.secondDifference, s.jacobian} {
		for _, column := range batch {
			clear(column)
		}
	}
	for stage, fraction := range stageFractions {
		points := x
		if stage > 0 {
			points = s.points
			if isLinearized {
				s.advanceTangents(durations, fraction)
			}
			for i, column := range points {
				start, rates := x[i][:len(column)], s.stage[i][:len(column)]
				for k, h := range durations[:len(column)] {
					column[k] = start[k] + fraction*h*rates[k]
				}
			}
		}
		if isLinearized {
			s.dynamics.Linearize(points, u, s.stage)
			s.differentiateStage(stage)
		} else {
			s.dynamics.Evaluate(points, u, s.stage[:d+1])
		}
		s.accumulateStage(stage, isLinearized)
	}
	s.finishSteps(x, durations, isLinearized)
}

// advanceTangents sets the derivatives of the next stage's point x + fraction·h·f from those of the last stage's rates f.
func (s *shooter) advanceTangents(durations []float64, fraction float64) {
	parameterCount := len(s.inputs) + 1
	for index, column := range s.pointTangents {
		i, parameter := index/parameterCount, index%parameterCount
		tangents := s.stageTangents[index][:len(column)]
		if parameter == len(s.inputs) {
			rates := s.stage[i][:len(column)]
			for k, h := range durations[:len(column)] {
				column[k] = fraction * (h*tangents[k] + rates[k])
			}
			continue
		}
		identity := 0.0
		if parameter == i {
			identity = 1
		}
		for k, h := range durations[:len(column)] {
			column[k] = identity + fraction*h*tangents[k]
		}
	}
}

// differentiateStage sets the derivatives of the stage's rates by the chain rule.
func (s *shooter) differentiateStage(stage int) {
	d, parameterCount := s.model.Dim(), len(s.inputs)+1
	inputCount := d + len(s.model.Controls)
	for output := range d + 1 {
		tangents := s.stageTangents[output*parameterCount:][:parameterCount]
		for _, column := range tangents {
			clear(column)
		}
		for position, input := range s.inputs {
			if !s.dynamics.DependsOn(output, input) {
				continue
			}
			entry := s.stage[d+1+output*inputCount+input]
			if stage == 0 || input >= d {
				floats.Add(tangents[position], entry)
				continue
			}
			for parameter, column := range tangents {
				addProduct(column, entry, s.pointTangents[input*parameterCount+parameter])
			}
		}
	}
}

// addProduct adds a·b to sum, element by element.
func addProduct(sum, a, b []float64) {
	a, b = a[:len(sum)], b[:len(sum)]
	for k := range sum {
		sum[k] += a[k] * b[k]
	}
}

// accumulateStage adds a stage to the weighted sums of the rates and of their derivatives.
func (s *shooter) accumulateStage(stage int, isLinearized bool) {
	d, parameterCount := s.model.Dim(), len(s.inputs)+1
	weight := stageWeights[stage]
	for i := range d {
		floats.AddScaled(s.outputs[i], weight, s.stage[i])
		floats.AddScaled(s.secondDifference[i], [4]float64{1, -1, -1, 1}[stage], s.stage[i])
	}
	for k, halfDiscount := range s.halfDiscounts {
		s.weights[k] = weight * [4]float64{1, halfDiscount, halfDiscount, halfDiscount * halfDiscount}[stage]
	}
	addProduct(s.outputs[d], s.weights, s.stage[d])
	if stage == 0 {
		s.startRates.CopyFrom(s.stage)
	} else if stage == 3 {
		s.endRates.CopyFrom(s.stage)
	}
	if !isLinearized {
		return
	}
	for index, column := range s.jacobian {
		if index < d*parameterCount {
			floats.AddScaled(column, weight, s.stageTangents[index])
		} else {
			addProduct(column, s.weights, s.stageTangents[index])
		}
	}
	byDuration := s.getSensitivity(d, len(s.inputs))
	for k, running := range s.stage[d] {
		byDuration[k] -= s.model.Discount * stageFractions[stage] * s.weights[k] * running
	}
}

// finishSteps turns the weighted sums into the outputs and their derivatives.
func (s *shooter) finishSteps(x sim.Batch, durations []float64, isLinearized bool) {
	lengths := s.weights
	clear(lengths)
	clear(s.nonlinearity)
	for i, column := range s.outputs {
		if isLinearized {
			for parameter := range len(s.inputs) + 1 {
				floats.Mul(s.getSensitivity(i, parameter), durations)
			}
			floats.Add(s.getSensitivity(i, len(s.inputs)), column)
		}
		floats.Mul(column, durations)
		if i == len(x) {
			break
		}
		inverseWidth := 1 / s.model.States[i].Range.Width()
		for k, h := range durations {
			lengths[k] += math.Abs(column[k]) * inverseWidth
			s.nonlinearity[k] += math.Abs(h*s.secondDifference[i][k]) * inverseWidth
		}
		floats.Add(column, x[i])
		if isLinearized {
			floats.AddConst(1, s.getSensitivity(i, i))
		}
	}
	for k, length := range lengths {
		s.nonlinearity[k] /= length + 1e-5
	}
}
