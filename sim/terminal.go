package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// TerminalTolerance is the violation, as a fraction of its Span, up to which a run meets a [TerminalCondition].
const TerminalTolerance = 1e-3

// horizonSampleCount is the number of states at which functions of the final state are measured.
const horizonSampleCount = 2048

// TerminalCondition is a comparison that the state must meet at the horizon. It does not apply to a run that
// ends sooner, in a region or at an exit.
type TerminalCondition struct {
	Name string // for error messages
	// Residual must be at least 0, or 0 if IsEquality. It is best smooth, and must be safe to call concurrently.
	Residual   func(x []float64) float64
	IsEquality bool
	// Span is the width of Residual's range over the box at the horizon; 0 selects a measurement.
	Span float64
}

// ComputeViolation returns how far x is from meeting the condition, as a fraction of Span. It is 1 if Residual is NaN.
func (c *TerminalCondition) ComputeViolation(x []float64) float64 {
	switch residual := c.Residual(x) / c.Span; {
	case math.IsNaN(residual):
		return 1
	case c.IsEquality:
		return min(math.Abs(residual), 1)
	default:
		return min(max(-residual, 0), 1)
	}
}

// HasTerminalEquality reports whether a terminal condition is an equality.
func (m *Model) HasTerminalEquality() bool { return len(m.Terminal) > 0 && m.Terminal[0].IsEquality }

// MeasureTerminalDepth returns the largest margin, as a fraction of the spans, by which a sampled state meets every
// terminal inequality. It is 1 if there is none, and can be negative if they leave little room.
func (m *Model) MeasureTerminalDepth() float64 {
	depth := -1.0
	for _, x := range m.sampleHorizon(horizonSampleCount) {
		margin := 1.0
		for _, c := range m.Terminal {
			if !c.IsEquality {
				margin = min(margin, c.Residual(x)/c.Span)
			}
		}
		if margin > depth { // never for a NaN
			depth = margin
		}
	}
	return depth
}

// ComputeTerminalViolation returns the largest violation of a terminal condition at x, or 0 if there is none.
func (m *Model) ComputeTerminalViolation(x []float64) (largest float64) {
	for i := range m.Terminal {
		largest = max(largest, m.Terminal[i].ComputeViolation(x))
	}
	return largest
}

// sampleHorizon returns states at the horizon: the box's corners, its centre, and n low-discrepancy points.
func (m *Model) sampleHorizon(n int) (points [][]float64) {
	timeAxis := m.TimeAxis()
	box := m.Box()[:timeAxis]
	x := SampleKronecker(box, n)
	for k := range n {
		points = append(points, x.Point(k, nil))
	}
	for corner := range 1<<timeAxis + 1 {
		var point []float64
		for i, side := range box {
			point = append(point, [3]float64{side.Lo, side.Hi, side.Mid()}[corner>>i&1+2*(corner>>timeAxis)])
		}
		points = append(points, point)
	}
	for k, point := range points {
		points[k] = append(point, m.States[timeAxis].Range.Hi)
	}
	return points
}

// prepareTerminal validates the terminal conditions, measures their spans, and puts the equalities first.
func (m *Model) prepareTerminal() error {
	if len(m.Terminal) == 0 {
		return nil
	}
	if !m.HasFiniteHorizon() {
		return errors.New("Spec.Terminal holds at the horizon, so the last state needs the upper edge Deadline")
	}
	var equalities, inequalities []TerminalCondition
	for i, c := range m.Terminal {
		c.Name = cmp.Or(c.Name, fmt.Sprintf("Spec.Terminal[%d]", i))
		if c.Residual == nil || !vec.IsFinite(c.Span) || c.Span < 0 {
			return fmt.Errorf("the terminal condition %s needs a non-nil Residual and a finite Span of at least 0", c.Name)
		}
		if c.Span == 0 {
			c.Span = cmp.Or(m.MeasureSpan(c.Residual), 1)
		}
		if c.IsEquality {
			equalities = append(equalities, c)
		} else {
			inequalities = append(inequalities, c)
		}
	}
	m.Terminal = slices.Concat(equalities, inequalities)
	return nil
}

// MeasureSpan returns the width of the range of a function's finite values over the box at the horizon, or 0 if it has none.
func (m *Model) MeasureSpan(function func(x []float64) float64) float64 {
	values := Interval{math.Inf(1), math.Inf(-1)}
	for _, x := range m.sampleHorizon(horizonSampleCount) {
		if v := function(x); vec.IsFinite(v) {
			values = Interval{min(values.Lo, v), max(values.Hi, v)}
		}
	}
	if span := values.Width(); span > 0 && vec.IsFinite(span) {
		return span
	}
	return 0
}

// checkNoisyTerminal refuses a terminal condition that noise moves the state across, whatever the control.
// Every run may then break it, so the value would be infinite, though no mesh could show that.
func (m *Model) checkNoisyTerminal() error {
	if m.Noise == nil || m.HasContinuousControls() && m.Scales.ControlDependentDiffusion { // a control between the samples may make it vanish
		return nil
	}
	if m.mayAvoidNoise(func(system Bounded) bool { return system.ProveTerminalNoise(m) }) {
		return nil
	}
	for _, c := range m.Terminal {
		if boundary := m.sampleTerminalBoundary(c); len(boundary) > 0 && !slices.ContainsFunc(boundary, func(x []float64) bool { return m.canNoiseVanish(c, x) }) {
			return newSpecError(TerminalPart, c.Name, "no control can meet the terminal condition %s for certain, since noise moves the state across it; "+
				"charge for missing it in the final payoff", c.Name)
		}
	}
	return nil
}

// sampleTerminalBoundary returns states at the horizon where a condition's residual changes sign.
func (m *Model) sampleTerminalBoundary(c TerminalCondition) (boundary [][]float64) {
	var inside, outside [][]float64
	for _, x := range m.sampleHorizon(64) {
		if residual := c.Residual(x); residual >= 0 {
			inside = append(inside, x)
		} else if residual < 0 {
			outside = append(outside, x)
		}
	}
	for k := range min(len(inside), len(outside)) {
		boundary = append(boundary, bisectBoundary(c.Residual, inside[k], outside[k]))
	}
	return boundary
}

// canNoiseVanish reports whether, under some action, noise at x leaves a condition's residual unchanged.
func (m *Model) canNoiseVanish(c TerminalCondition, x []float64) bool {
	step := 1e-6 * math.Sqrt(m.States[m.TimeAxis()].Range.Width())
	sigma := m.NewDiffusionBatch(1)
	displaced := slices.Clone(x)
	return slices.ContainsFunc(m.Actions, func(u []float64) bool {
		m.Noise.Matrix(BatchOf(x), BatchOf(u), sigma)
		for source := range m.Noise.Sources {
			for i := range x {
				displaced[i] = x[i] + step*sigma[i*m.Noise.Sources+source][0]
			}
			// The standard deviation over the whole horizon, against a tenth of the tolerance.
			if 1e6*math.Abs(c.Residual(displaced)-c.Residual(x)) > TerminalTolerance/10*c.Span {
				return false
			}
		}
		return true
	})
}

// RelaxTerminal makes the integrator subtract a penalty, a function of the final state, from the reward of each trajectory
// that reaches the horizon, in place of checking the terminal conditions. A nil penalty restores the check.
func (g *Integrator) RelaxTerminal(penalty func(x []float64) float64) { g.terminalPenalty = penalty }
