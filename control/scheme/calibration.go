package scheme

import (
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// Calibration is what earlier solves have measured of a value function, and a grid's rows depend on.
// It makes them independent of an offset in the payoffs and of the size of the box. The zero value changes nothing.
type Calibration struct {
	Offset Offset
	// Attractor is a box around the states where optimal runs end or stay, or nil if it is unknown.
	Attractor sim.Box
	// HasDeepWell shortens the first step, since the time to leave a well is exponential in its error. See [ValueFunction.MeasureWell].
	HasDeepWell bool
	// RestPoints are the states at which an undiscounted run can stay for ever at no cost, which counts as its end.
	RestPoints [][]float64
}

// Offset is the part of the value that is kept in 64 bits, outside the MDP:
//
//	Φ = Level + Rate · (1 − e^(−βs))/β,
//
// where s is the time to the horizon. Without a horizon, Rate is 0. That form covers a constant in any payoff.
// The MDP is that of V − Φ, whose rows have the rewards r + e^(−βτ) Φ(end) − Φ(start).
type Offset struct{ Level, Rate float64 }

// evaluate returns Φ at a time to the horizon.
func (o Offset) evaluate(m *sim.Model, remainingTime float64) float64 {
	if o.Rate == 0 {
		return o.Level
	}
	return o.Level + o.Rate*m.IntegrateDiscount(remainingTime)
}

// ComputeMaximum returns the largest Φ at any time.
func (o Offset) ComputeMaximum(m *sim.Model) float64 {
	if o.Rate <= 0 {
		return o.Level
	}
	return o.evaluate(m, m.States[m.TimeAxis()].Range.Width())
}

// AddTo adds Φ at the points x to values.
func (o Offset) AddTo(m *sim.Model, x sim.Batch, values []float64) {
	for k := range values {
		values[k] += o.evaluate(m, m.RemainingTime(x, k))
	}
}

// WithCalibration returns the same grid with another calibration.
func (g *Grid) WithCalibration(c Calibration) *Grid {
	result := *g
	result.Calibration = c
	return &result
}

// centerReturn returns the expected return of trajectory k in the MDP of V − Φ, and 1 less its expected discount factor.
func (g *Grid) centerReturn(s *sim.Successors, k int) (reward, decay float64) {
	m, offset := g.Model, g.Offset
	for j, branch := range s.Branches {
		decay += s.Probability[j][k] * (1 - branch.Discount[k])
	}
	reward = s.Return[k] - decay*offset.Level
	if offset.Rate == 0 {
		return reward, decay
	}
	for j, branch := range s.Branches {
		remaining := m.RemainingTime(branch.X, k)
		change := branch.Discount[k]*m.IntegrateDiscount(remaining) - m.IntegrateDiscount(remaining+branch.Time[k])
		reward += s.Probability[j][k] * offset.Rate * change
	}
	return reward, decay
}

// The largest ratios of the stored values' magnitude to their variation, in the usual box and in the innermost start box.
const maxOffsetRatio, maxInnerOffsetRatio = 8, 100

// MeasureOffset returns the offset to add to the function's own, so that its values are near 0 in the innermost of
// the start boxes. That is zero if they are near enough.
func (v *ValueFunction) MeasureOffset() Offset {
	m := v.Model
	boxes := v.ListStartBoxes()
	if m.Noise != nil && v.Attractor != nil && !m.HasBoundedReturn() { // in a deep well the value is nearly constant, and its variation matters
		boxes = append(boxes, v.Attractor)
	}
	relaxed := *v // an equality would exclude every sample at the horizon
	relaxed.TerminalViolations = nil
	roundingError := offsetPrecision * max(math.Abs(v.Offset.Level), math.Abs(v.Offset.Rate)*m.Limit)
	// measure returns the best value in the innermost box and the largest magnitude that it may have, which is negative if there is no value.
	measure := func() (best, limit float64) {
		_, outerVariation := relaxed.measureVariation(boxes[0])
		best, variation := relaxed.measureVariation(boxes[len(boxes)-1])
		if variation < 0 {
			return best, variation
		}
		return best, min(maxOffsetRatio*max(outerVariation, variation), maxInnerOffsetRatio*variation) + roundingError
	}
	if !m.HasFiniteHorizon() {
		best, limit := measure()
		// Far from every terminal payoff the value tends to r/β, and the policy depends on the small remainder.
		farValue := m.Sense.Sign()*m.Scales.RunningPayoff.Lo/m.Discount - v.Offset.Level
		switch {
		case m.Scales.RunningPayoff.Width() == 0 && math.Abs(farValue-best) < maxOffsetRatio*v.ComputeScale():
			if math.Abs(farValue) > roundingError && math.Abs(best) > limit {
				return Offset{Level: farValue}
			}
		case limit >= 0 && math.Abs(best) > limit:
			return Offset{Level: best}
		}
		return Offset{}
	}
	measureAt := func(time float64) (best, limit float64) {
		for _, box := range boxes {
			box[m.TimeAxis()] = sim.Interval{Lo: time, Hi: time}
		}
		return measure()
	}
	times := m.States[m.TimeAxis()].Range
	first, firstLimit := measureAt(times.Lo)
	last, lastLimit := measureAt(times.Hi)
	if !(max(math.Abs(first), math.Abs(last)) > max(firstLimit, lastLimit)) || min(firstLimit, lastLimit) < 0 {
		return Offset{}
	}
	return Offset{Level: last, Rate: (first - last) / m.IntegrateDiscount(times.Width())}
}

// Shift returns the same function with an offset added to its own. Values at the stopping value stay there.
func (v *ValueFunction) Shift(change Offset) *ValueFunction {
	calibration := v.Calibration
	calibration.Offset.Level += change.Level
	calibration.Offset.Rate += change.Rate
	result := *v
	result.Grid = v.WithCalibration(calibration)
	result.Values = make([]float32, len(v.Values))
	for vertex, shift := range v.evaluateAtVertices(change) {
		result.Values[vertex] = v.Values[vertex]
		if v.IsFeasible(int32(vertex)) && !v.IsStopped(float64(v.Values[vertex])) {
			result.Values[vertex] = float32(float64(v.Values[vertex]) - shift)
		}
	}
	return &result
}

// evaluateAtVertices returns Φ at each vertex.
func (g *Grid) evaluateAtVertices(o Offset) []float64 {
	x := sim.NewBatch(g.Model.Dim(), g.Space.VertexCount())
	g.Space.Positions(0, x)
	values := make([]float64, x.Len())
	o.AddTo(g.Model, x, values)
	return values
}

// ComputeVertexOffsets returns Φ at each vertex, or nil if it is 0.
func (g *Grid) ComputeVertexOffsets() []float64 {
	if g.Offset == (Offset{}) {
		return nil
	}
	return g.evaluateAtVertices(g.Offset)
}

// computeDiffusionLength returns the distance along an axis over which a diffusion's value changes near point k of x,
// which sets its time steps. That is the range, but near a far smaller attractor it is the distance to that, or its size.
func (g *Grid) computeDiffusionLength(x sim.Batch, axis, k int) float64 {
	const attractorWidths, distanceFactor, minFraction = 8, 16, 1.0 / 512
	states := g.Model.States
	width := states[axis].Range.Width()
	if g.Attractor == nil {
		return width
	}
	fraction := max(minFraction, attractorWidths*g.Attractor[axis].Width()/width)
	for i := 0; i < len(states) && fraction < 1 && !states[i].IsTime(); i++ {
		distance := math.Abs(states[i].Difference(g.Attractor[i].Clamp(x[i][k]), x[i][k]))
		fraction = max(fraction, distanceFactor*distance/states[i].Range.Width())
	}
	return min(fraction, 1) * width
}

// ShiftLevel adds to the level of the offset without assembling the rows again. It needs d.Decays.
func (d *Discretization) ShiftLevel(change float64) {
	calibration := d.grid.Calibration
	calibration.Offset.Level += change
	d.grid = d.grid.WithCalibration(calibration)
	for block, rows := range d.Blocks {
		for row, reward := range rows.Reward {
			rows.Reward[row] = roundReward(float64(reward) - change*float64(d.Decays[block*mdp.BlockSize*d.ActionCount+row]))
		}
	}
}

// FindNearestVertices returns the vertex of greatest interpolation weight at each point.
func (g *Grid) FindNearestVertices(points [][]float64) []int32 {
	stencils := mdp.NewRows(len(points), g.Model.Dim()+1)
	g.Space.ComputeStencils(sim.BatchOf(points...), stencils.Next, stencils.Weight, nil)
	vertices := make([]int32, len(points))
	for k := range vertices {
		next, weights := stencils.Entries(k)
		vertices[k] = next[slices.Index(weights, slices.Max(weights))]
	}
	return vertices
}

// terminateAtRestPoints replaces the first choice of the vertex nearest to each rest point by one that ends there at no cost.
func (d *Discretization) terminateAtRestPoints() {
	g := d.grid
	if g.RestPoints == nil {
		return
	}
	for _, vertex := range g.FindNearestVertices(g.RestPoints) {
		rows := d.Rows(int(vertex), int(vertex)+1).Slice(0, d.ResponseCount, d.RowWidth)
		for row := range rows.Reward {
			rows.Reward[row] = roundReward(-g.Offset.Level)
		}
		clear(rows.Weight)
	}
}
