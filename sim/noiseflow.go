package sim

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// NoiseFlow follows the integral curves of the columns of σ. By the support theorem of Stroock and Varadhan, noise
// carries a state any distance along them in any time with a positive probability, whatever the drift is. Only the part of
// σ that no control can cancel counts. It is not safe to use concurrently.
type NoiseFlow struct {
	model        *Model
	integrator   *Integrator
	trajectories *TrajectoryBatch
	controls     Batch
	sigma        Batch

	start, probe                          Batch
	direction, probeDirection, increments Batch
	changes, lengths, fractions           []float64
	wasActive                             []bool
}

// noiseFlowSteps are the longest steps along a curve, as fractions of the ranges, in a list for each point that is reported.
var noiseFlowSteps = [...][]float64{{1.0 / 32}, {1.0 / 16, 1.0 / 8}, {1.0 / 8, 1.0 / 8, 1.0 / 8, 1.0 / 4, 1.0 / 4, 1.0 / 4}}

// NoisePointCount is the number of points that [NoiseFlow.Follow] visits for each state.
func (s *Spec) NoisePointCount() int { return 2 * s.Noise.sourceCount() * len(noiseFlowSteps) }

// NewNoiseFlow returns the flow of a model with noise, for up to n states.
func (m *Model) NewNoiseFlow(n int) *NoiseFlow {
	d := m.Dim()
	return &NoiseFlow{
		model: m, integrator: m.NewIntegrator(n, HighPrecision), trajectories: m.NewTrajectoryBatch(n),
		controls: NewBatch(len(m.Controls), n), sigma: m.NewDiffusionBatch(n),
		start: NewBatch(d, n), probe: NewBatch(d, n), direction: NewBatch(d, n), probeDirection: NewBatch(d, n), increments: NewBatch(d, n),
		changes: make([]float64, n), lengths: make([]float64, n), fractions: make([]float64, n), wasActive: make([]bool, n),
	}
}

// Follow calls visit with points that noise can reach from each state of x, near and far, in both directions of each source.
// It sets isViolating for the states from which it reaches a violation of a constraint.
func (f *NoiseFlow) Follow(x Batch, isViolating []bool, visit func(index int, points Batch)) error {
	b := f.trajectories
	b.Resize(x.Len())
	for _, batch := range []Batch{f.controls, f.sigma, f.start, f.probe, f.direction, f.probeDirection, f.increments} {
		batch.Resize(x.Len())
	}
	for curve := range 2 * f.model.Noise.Sources {
		b.X.CopyFrom(x)
		b.Restart()
		if err := f.integrator.DetectInitialTermination(b); err != nil {
			return err
		}
		for index, steps := range noiseFlowSteps {
			for _, length := range steps {
				if err := f.takeStep(curve/2, float64(1-curve%2*2), length, isViolating); err != nil {
					return err
				}
			}
			visit(curve*len(noiseFlowSteps)+index, b.X)
		}
	}
	return nil
}

// takeStep moves the trajectories by at most maxLength along sign times a column of σ. The step is shorter where the
// column changes quickly, so that it never passes a point where the column vanishes.
func (f *NoiseFlow) takeStep(source int, sign, maxLength float64, isViolating []bool) error {
	const offset, maxRelativeChange = 1e-6, 0.4
	m, b := f.model, f.trajectories
	f.start.CopyFrom(b.X)
	f.evaluateColumn(b.X, source, f.direction)
	for k, status := range b.Status {
		f.wasActive[k] = status == Active
		f.lengths[k] = 1e-300
		for i, column := range f.direction {
			f.lengths[k] = math.Hypot(f.lengths[k], column[k]/m.States[i].Range.Width())
		}
		f.changes[k] = 0
	}
	for _, side := range [2]float64{-offset, offset} {
		for i, column := range f.probe {
			for k := range column {
				column[k] = m.States[i].Project(b.X[i][k] + side*f.direction[i][k]/f.lengths[k])
			}
		}
		f.evaluateColumn(f.probe, source, f.probeDirection)
		for i, column := range f.probeDirection {
			for k, entry := range column {
				f.changes[k] = max(f.changes[k], math.Abs(entry-f.direction[i][k])/m.States[i].Range.Width()/offset)
			}
		}
	}
	times := f.lengths[:b.Len()]
	for k, length := range times {
		times[k] = sign * min(maxLength/length, maxRelativeChange/f.changes[k])
		for i, column := range f.increments {
			column[k] = times[k] * f.direction[i][k]
		}
	}
	m.stopAtClampedEdges(b.X, f.increments)
	if err := f.integrator.ApplyDiffusionIncrement(b, f.increments, f.fractions); err != nil {
		return err
	}
	if slices.Contains(b.Return, math.Inf(-1)) {
		f.confirmViolations(source, times, isViolating)
	}
	return nil
}

// confirmViolations sets isViolating for the trajectories that the last step has made infeasible. A straight step can enter a region
// that the curve only approaches, so the noise must still lead inwards where it has entered. Otherwise the step is undone.
func (f *NoiseFlow) confirmViolations(source int, times []float64, isViolating []bool) {
	b := f.trajectories
	f.evaluateColumn(b.X, source, f.direction)
	var buffer [MaxAxes]float64
	for k, status := range b.Status {
		if !f.wasActive[k] || !math.IsInf(b.Return[k], -1) {
			continue
		}
		if status < InRegion {
			isViolating[k] = true
			continue
		}
		shape := f.model.Regions[status-InRegion].Shape
		x := b.X.Point(k, buffer[:0])
		entryLevel := shape.LevelSet(x)
		for i := range x {
			x[i] += 1e-3 * f.fractions[k] * times[k] * f.direction[i][k]
		}
		rise := 1e3 * (shape.LevelSet(x) - entryLevel)
		startLevel := shape.LevelSet(f.start.Point(k, x))
		if rise >= (entryLevel-startLevel)/100 {
			isViolating[k] = true
		} else {
			b.X.Set(k, x)
		}
	}
}

// evaluateColumn writes a source's column of σ at the points x. Each entry is the one nearest to 0 between
// its values for the model's actions, and 0 where it is not finite. In a game, it is the largest of those over the responses.
func (f *NoiseFlow) evaluateColumn(x Batch, source int, out Batch) {
	m := f.model
	if !m.Scales.ControlDependentDiffusion {
		f.evaluateLeastColumn(x, source, m.Actions[:1], 1, out)
		return
	}
	responseCount := m.ResponseCount()
	f.evaluateLeastColumn(x, source, m.Actions, responseCount, out)
	for response := 1; response < responseCount; response++ {
		other := NewBatch(len(out), out.Len())
		f.evaluateLeastColumn(x, source, m.Actions[response:], responseCount, other)
		for i, column := range other {
			for k, entry := range column {
				if math.Abs(entry) > math.Abs(out[i][k]) {
					out[i][k] = entry
				}
			}
		}
	}
}

// evaluateLeastColumn is evaluateColumn over every stride-th of some actions.
func (f *NoiseFlow) evaluateLeastColumn(x Batch, source int, actions [][]float64, stride int, out Batch) {
	m := f.model
	for a := 0; a < len(actions); a += stride {
		action := actions[a]
		for i, column := range f.controls {
			for k := range column {
				column[k] = action[i]
			}
		}
		m.Noise.Matrix(x, f.controls, f.sigma)
		for i, column := range out {
			for k, entry := range f.sigma[i*m.Noise.Sources+source] {
				switch {
				case !vec.IsFinite(entry), a > 0 && entry*column[k] <= 0:
					column[k] = 0
				case a == 0 || math.Abs(entry) < math.Abs(column[k]):
					column[k] = entry
				}
			}
		}
	}
}

// stopAtClampedEdges shortens the increments from x that would pass a clamped edge, so that they end on it and are not reflected.
func (m *Model) stopAtClampedEdges(x, increments Batch) {
	for i, s := range m.States {
		for k, coordinate := range x[i] {
			if s.Edges[0] == Clamp {
				increments[i][k] = max(increments[i][k], s.Range.Lo-coordinate)
			}
			if s.Edges[1] == Clamp {
				increments[i][k] = min(increments[i][k], s.Range.Hi-coordinate)
			}
		}
	}
}
