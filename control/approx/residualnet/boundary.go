package residualnet

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// conditionKind is the kind of boundary condition at a point.
type conditionKind uint8

const (
	dirichlet          conditionKind = iota // V = R
	dirichletIfOutflow                      // V ≥ R, and V = R if the best control exits
	neumann                                 // ∇V·n = 0
	neumannIfOutflow                        // ∇V·n = 0 if the best control points outward
)

// boundaryPoint is a collocation point on the boundary.
type boundaryPoint struct {
	x, normal []float64 // normal points out of the continuation region
	edge      sim.Edge  // a goal or an obstacle is an Exit, and an infeasible region is a Constrain
	reward    float64   // R
	condition conditionKind
}

// pointsPerSurface is the number of candidate points on each face and each region.
const pointsPerSurface = 1024

// sampleBoundary returns points on the faces and the regions' surfaces, except those that no trajectory can cross.
// If viscous is set, every state except time is noisy.
func sampleBoundary(m *sim.Model, viscous bool, random *rand.Rand) (points []boundaryPoint) {
	classifier := newBoundaryClassifier(m, viscous)
	addPoint := func(p boundaryPoint, ok bool) {
		if ok && classifier.classify(&p) {
			points = append(points, p)
		}
	}
	for range pointsPerSurface {
		for i := range m.States {
			addPoint(sampleFace(m, i, 0, random))
			addPoint(sampleFace(m, i, 1, random))
		}
		for r := range m.Regions {
			addPoint(sampleRegionSurface(m, r, random))
		}
	}
	return points
}

func samplePoint(box sim.Box, random *rand.Rand) []float64 {
	x := make([]float64, len(box))
	for i, side := range box {
		x[i] = side.Lo + random.Float64()*side.Width()
	}
	return x
}

func sampleFace(m *sim.Model, i, side int, random *rand.Rand) (boundaryPoint, bool) {
	s := &m.States[i]
	p := boundaryPoint{x: samplePoint(m.Box(), random), normal: make([]float64, m.Dim()), edge: s.Edges[side]}
	p.x[i] = [2]float64{s.Range.Lo, s.Range.Hi}[side]
	p.normal[i] = float64(2*side - 1)
	if p.edge == sim.Exit || p.edge == sim.Deadline {
		p.reward = m.Sense.Sign() * m.System.ExitPayoff(p.x)
	}
	return p, !s.IsPeriodic() && m.FindRegion(p.x) < 0 && p.reward-p.reward == 0
}

// sampleRegionSurface finds a point on a region's surface by bisection, between an interior and an exterior point.
func sampleRegionSurface(m *sim.Model, r int, random *rand.Rand) (boundaryPoint, bool) {
	region := &m.Regions[r]
	bounds := m.RegionBounds(r)
	if bounds == nil {
		return boundaryPoint{}, false
	}
	in := samplePoint(bounds, random)
	out := samplePoint(m.Box(), random)
	middle := make([]float64, m.Dim())
	for attempts := 0; attempts < 32 && m.FindRegion(in) != r; attempts++ {
		in = samplePoint(bounds, random)
	}
	if m.FindRegion(in) != r || m.FindRegion(out) >= 0 {
		return boundaryPoint{}, false
	}
	for range 24 {
		floats.Scale(0.5, floats.AddTo(middle, in, out))
		if m.FindRegion(middle) >= 0 {
			copy(in, middle)
		} else {
			copy(out, middle)
		}
	}
	p := boundaryPoint{x: out, normal: make([]float64, m.Dim()), edge: sim.Constrain}
	for i, s := range m.States {
		step := 1e-5 * s.Range.Width()
		copy(middle, out)
		middle[i] += step
		p.normal[i] = (region.Shape.LevelSet(middle) - region.Shape.LevelSet(out)) / step
	}
	if region.Outcome != sim.Infeasible {
		p.edge = sim.Exit
		p.reward = m.Sense.Sign() * region.Payoff(in)
	}
	return p, m.FindRegion(in) == r && p.reward-p.reward == 0
}

// boundaryClassifier evaluates the dynamics under a sample of the actions at a boundary point.
type boundaryClassifier struct {
	model              *sim.Model
	viscous            bool
	x, u, rates, sigma sim.Batch
}

func newBoundaryClassifier(m *sim.Model, viscous bool) *boundaryClassifier {
	u := sim.BatchOf(subsampleActions(m, 64)...)
	c := &boundaryClassifier{model: m, viscous: viscous, u: u, x: sim.NewBatch(m.Dim(), u.Len()), rates: sim.NewBatch(m.Dim()+1, u.Len())}
	if m.Noise != nil {
		c.sigma = m.NewDiffusionBatch(u.Len())
	}
	return c
}

// subsampleActions returns at most n evenly spaced actions, including the first and the last.
func subsampleActions(m *sim.Model, n int) [][]float64 {
	if len(m.Actions) <= n {
		return m.Actions
	}
	selected := make([][]float64, n)
	for a := range selected {
		selected[a] = m.Actions[a*(len(m.Actions)-1)/(n-1)]
	}
	return selected
}

// classify sets a point's condition, and reports whether it has one.
func (c *boundaryClassifier) classify(p *boundaryPoint) bool {
	m := c.model
	d := m.Dim()
	n := c.u.Len()
	for k := range n {
		c.x.Set(k, p.x)
	}
	m.System.Rates(c.x, c.u, c.rates[:d], c.rates[d])
	outflowCount := 0
	for k := range n {
		if p.computeNormalVelocity(c.rates, k) > 0 {
			outflowCount++
		}
	}
	diffusive := c.hasNormalDiffusion(p)
	switch {
	case p.edge != sim.Clamp && outflowCount == n:
		p.condition = dirichlet
	case p.edge == sim.Clamp && !diffusive:
		p.condition = neumannIfOutflow
	case p.edge == sim.Constrain: // the Hamiltonian already enforces the constraint
		return false
	case p.edge == sim.Clamp:
		p.condition = neumann
	case diffusive:
		p.condition = dirichlet
	default:
		p.condition = dirichletIfOutflow
	}
	return diffusive || outflowCount > 0
}

// hasNormalDiffusion reports whether the noise has a component normal to the boundary under every action.
func (c *boundaryClassifier) hasNormalDiffusion(p *boundaryPoint) bool {
	m := c.model
	if axis := m.TimeAxis(); c.viscous && !(axis >= 0 && floats.Norm(p.normal[:axis], 1) == 0) {
		return true
	}
	if m.Noise == nil {
		return false
	}
	m.Noise.Matrix(c.x, c.u, c.sigma)
	for k := range c.u.Len() {
		variance := 0.0
		for i, a := range p.normal {
			for j, b := range p.normal {
				variance += a * b * m.Noise.Covariance(c.sigma, i, j, k)
			}
		}
		if !(variance > 0) {
			return false
		}
	}
	return true
}

// computeNormalVelocity returns n·f for the rates of point k.
func (p *boundaryPoint) computeNormalVelocity(rates sim.Batch, k int) (velocity float64) {
	for i, n := range p.normal {
		velocity += n * rates[i][k]
	}
	return velocity
}
