package scheme

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"bellmesh/meshes"
	"bellmesh/sim"
)

// slopePerMultiplier is the ratio Λ/λ of the terminal penalty. A lower one leaves more violation,
// and a higher one more interpolation error.
const slopePerMultiplier = 4

// computePenalty is what a row pays for reaching the horizon at x. For each violation g it is the pseudo-Huber function
//
//	Λ (√(g² + δ²) − δ),
//
// which leaves a violation of about δλ/Λ if the condition's Lagrange multiplier λ is below the slope Λ.
// Interpolation blurs a final state over a cell. An inequality has room for that on one side, so its δ is small.
// An equality would pay for the blur at the slope Λ, so its δ spans cells.
func (g *Grid) computePenalty(x []float64) (penalty float64) {
	for i := range g.Model.Terminal {
		c := &g.Model.Terminal[i]
		width := g.getPenaltyWidth(c)
		violation := c.ComputeViolation(x)
		penalty += math.Sqrt(violation*violation+width*width) - width
	}
	return g.PenaltySlope * penalty
}

// getPenaltyWidth returns δ.
func (g *Grid) getPenaltyWidth(c *sim.TerminalCondition) float64 {
	if c.IsEquality || g.areInequalitiesTight() {
		return 2 * g.resolution
	}
	return g.resolution / 10
}

// addRelaxationErrors adds to the errors of finite values what the penalty lets a run save: δλ²/2Λ for each
// condition, and Λ times the violation that the run cannot avoid.
func (v *ValueFunction) addRelaxationErrors(x sim.Batch, values, errors []float64) {
	if v.TerminalViolations == nil {
		return
	}
	saving := 0.0
	for i := range v.Model.Terminal {
		saving += v.getPenaltyWidth(&v.Model.Terminal[i]) / (2 * slopePerMultiplier * slopePerMultiplier)
	}
	violations := make([]float64, len(values))
	v.interpolateViolations(x, violations)
	for k, value := range values {
		if !math.IsInf(value, -1) && v.Model.RemainingTime(x, k) > 0 && v.Model.FindRegion(x.Point(k, nil)) < 0 {
			errors[k] += v.PenaltySlope * (saving + violations[k])
		}
	}
}

// estimatePayoffSpread returns how far the payoffs of runs to the horizon can differ, or 1 if they are all equal.
func estimatePayoffSpread(m *sim.Model) float64 {
	final := m.MeasureSpan(m.System.ExitPayoff)
	return cmp.Or(m.Scales.RunningPayoff.Width()*m.States[m.TimeAxis()].Range.Width()+final, 1)
}

// NewSuccessorGrid returns the grid on another space that follows v in a refinement. Its penalty is sized from v.
func (v *ValueFunction) NewSuccessorGrid(space meshes.Space) *Grid {
	g := v.NewGrid(space)
	if v.TerminalViolations != nil {
		// The estimate depends on the previous slope, so both its change and its range are bounded.
		slope := min(max(slopePerMultiplier*v.estimateMultiplier(), v.PenaltySlope/4), 4*v.PenaltySlope)
		g.PenaltySlope = min(max(slope, 1e-6*v.payoffSpread), 16*v.payoffSpread)
	}
	return g
}

// estimateMultiplier returns the typical size of a terminal condition's Lagrange multiplier. That is the costate at the
// horizon, so it takes the upper quartile of |∇V|, per range, over the sampled states that meet the conditions best.
func (v *ValueFunction) estimateMultiplier() float64 {
	const sampleCount, step = 1024, 1.0 / 64
	m := v.Model
	x := sim.SampleKronecker(m.Box(), sampleCount)
	violations, squaredNorms := make([]float64, sampleCount), make([]float64, sampleCount)
	below, above := make([]float64, sampleCount), make([]float64, sampleCount)
	v.interpolateViolations(x, violations)
	for i, state := range m.States[:m.TimeAxis()] {
		centers := slices.Clone(x[i])
		for side, out := range [2][]float64{below, above} {
			for k, center := range centers {
				x[i][k] = state.Project(center + float64(2*side-1)*step*state.Range.Width())
			}
			v.Interpolate(x, out)
		}
		for k := range centers {
			derivative := (above[k] - below[k]) / (2 * step)
			squaredNorms[k] += derivative * derivative
		}
		x[i] = centers
	}
	order := make([]int, sampleCount)
	floats.ArgsortStable(violations, order)
	var norms []float64
	for rank, k := range order {
		// A flat value says that no condition is active.
		norm := math.Sqrt(squaredNorms[k]) * math.Exp(m.Discount*m.RemainingTime(x, k))
		if norm > 1e-3*v.PenaltySlope && !math.IsInf(norm, 0) && (len(norms) < 16 || violations[rank] <= float64(v.MaxTerminalViolation())/8) {
			norms = append(norms, norm)
		}
	}
	if norms == nil {
		return 0
	}
	slices.Sort(norms)
	return stat.Quantile(0.75, stat.Empirical, norms, nil)
}
