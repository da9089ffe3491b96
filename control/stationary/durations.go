package stationary

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// A step of the duration τ holds the controls, which is an error of the order τ, and ends between vertices a distance h apart,
// which adds a variance of the order h². With τ in proportion to h both are of first order, and extrapolation removes them.
// A step that overshoots a boundary makes an error in proportion to its length, so beside one it spans a cell at most.

// minCourantNumber is the number of cells by which the drift of a step moves beside a boundary.
const minCourantNumber = 0.7

// chooseDurations returns the duration of a step of the flow from each of the states x under the controls u.
func (c *chain) chooseDurations(x, u sim.Batch) ([]float64, error) {
	m, n := c.model, x.Len()
	b := m.NewTrajectoryBatch(n)
	b.X.CopyFrom(x)
	b.U.CopyFrom(u)
	b.Restart()
	buffer := make([]float64, n)
	m.Rates(x, u, b.Rate, buffer)
	// The reciprocals of the longest durations for each cause add up.
	rates := slices.Repeat([]float64{c.resolution.cellCount / (10 * m.Scales.MaxCrossingTime)}, n)
	probe := newBoundaryProbe(c, x, b.Rate)
	probe.addDriftRates(b.Rate, rates)
	if m.Noise != nil {
		sigma := m.NewDiffusionBatch(n)
		if err := m.EvaluateDiffusion(b, sigma); err != nil {
			return nil, err
		}
		probe.addDiffusionRates(sigma, rates)
	}
	for event, e := range m.Events {
		if e.Trigger != sim.Random {
			continue
		}
		if err := m.EvaluateIntensities(event, b, buffer); err != nil {
			return nil, err
		}
		for k, intensity := range buffer {
			rates[k] += c.resolution.cellCount * intensity
		}
	}
	for k, rate := range rates {
		if rates[k] = 1 / rate; !(rates[k] > 0) { // the kernel reports a formula that fails
			rates[k] = m.Period
		}
	}
	return rates, nil
}

// boundaryProbe finds how far steps from a batch of states may go.
type boundaryProbe struct {
	*chain
	states         sim.Batch
	inverseSpacing sim.Batch // per continuous axis and state, 1 over the size of its cell
	start, end     []float64
	endView        sim.Batch // shares the memory of end
}

// measureEnteredCells returns, per continuous axis and state, 1 over the size of the cell that its velocity leads into.
func (c *chain) measureEnteredCells(x, velocities sim.Batch) sim.Batch {
	ahead, inverseSpacing := sim.NewBatch(len(x), x.Len()), sim.NewBatch(c.mesh.Dim(), x.Len())
	c.model.OffsetUpwind(x, velocities, ahead)
	c.mesh.VisitRuns(ahead, func(layer, from, to int, points sim.Batch) {
		c.mesh.Trees[layer].ComputeInverseSpacing(points, inverseSpacing.View(from, to, nil), make([]int32, to-from))
	})
	return inverseSpacing
}

func newBoundaryProbe(c *chain, x, velocities sim.Batch) *boundaryProbe {
	p := &boundaryProbe{chain: c, states: x, inverseSpacing: c.measureEnteredCells(x, velocities), end: make([]float64, len(x))}
	p.endView = slices.Collect(slices.Chunk(p.end, 1))
	return p
}

// addDriftRates limits the drift of a step to the resolution's Courant number.
func (p *boundaryProbe) addDriftRates(velocities sim.Batch, rates []float64) {
	velocity := make([]float64, len(velocities))
	for k := range rates {
		speed := 0.0 // in cells
		for i, axis := range p.continuousAxes {
			speed += math.Abs(velocities[axis][k]) * p.inverseSpacing[i][k]
		}
		velocities.Point(k, velocity)
		length := p.resolution.courantNumber
		for length > minCourantNumber && speed > 0 && p.reachesBoundary(k, velocity, length/speed) {
			length = max(length/2, minCourantNumber)
		}
		rates[k] += speed / length
	}
}

// addDiffusionRates limits the noise of a step to √cellCount cells.
func (p *boundaryProbe) addDiffusionRates(sigma sim.Batch, rates []float64) {
	m := p.model
	direction := make([]float64, m.Dim())
	for k := range rates {
		varianceRate := 0.0 // the largest along an axis, in cells squared
		for i, axis := range p.continuousAxes {
			varianceRate = max(varianceRate, m.Noise.Covariance(sigma, axis, axis, k)*math.Pow(p.inverseSpacing[i][k], 2))
		}
		variance := p.resolution.cellCount
		for _, axis := range p.continuousAxes {
			direction[axis] = math.Sqrt(m.Noise.Covariance(sigma, axis, axis, k) * float64(m.NoiseRank()) / varianceRate)
			for variance > 1 && direction[axis] > 0 && (p.reachesBoundary(k, direction, math.Sqrt(variance)) || p.reachesBoundary(k, direction, -math.Sqrt(variance))) {
				variance = max(variance/2, 1)
			}
			direction[axis] = 0
		}
		rates[k] += varianceRate / variance
	}
}

// reachesBoundary reports whether a move from state k by scale·direction leaves the box or the feasible set, enters a
// region, or fires an event.
func (p *boundaryProbe) reachesBoundary(k int, direction []float64, scale float64) bool {
	m := p.model
	p.start = p.states.Point(k, p.start)
	for i := range p.end {
		state, coordinate := &m.States[i], p.start[i]+scale*direction[i]
		if math.IsNaN(coordinate) || !state.IsPeriodic() && !state.Range.Contains(coordinate) {
			return true
		}
		p.end[i] = state.Project(coordinate)
	}
	isEntered := func(e sim.Event) bool { return e.Trigger == sim.Forced && e.Allows(p.end) && !e.Allows(p.start) }
	if m.FindRegion(p.end) >= 0 || slices.ContainsFunc(m.Events, isEntered) {
		return true
	}
	var vertices [sim.MaxStates + 1]int32
	var weights [sim.MaxStates + 1]float32
	p.mesh.ComputeStencils(p.endView, vertices[:], weights[:])
	for j, vertex := range vertices[:p.mesh.Dim()+1] {
		if weights[j] > minStencilWeight && (!p.isFeasible[vertex] || p.getOptionalEvent(int(vertex)) != noEvent) {
			return true
		}
	}
	return false
}
