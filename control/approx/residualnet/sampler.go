package residualnet

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// sampler draws batches of states, and computes the gradient of their squared residuals.
type sampler struct {
	*trainer
	random             *rand.Rand
	policy             *greedyPolicy
	interior, boundary *linearOperator
	lookahead          *lookahead // for the variants that integrate transitions
	u, rates           sim.Batch
	sigma              sim.Batch // the model's σ, by state and source
	lattice            sim.Batch
	point              []float64
	residuals          []float64 // in value per unit time inside, and in value on the boundary
	gradient           []float64
}

func (t *trainer) newSampler(random *rand.Rand) *sampler {
	m := t.model
	d := m.Dim()
	diffusionColumns := countNoiseSources(m)
	if t.variant == Noise {
		diffusionColumns += d
	}
	s := &sampler{
		trainer: t, random: random, policy: t.newGreedyPolicy(), interior: t.newLinearOperator(diffusionColumns), boundary: t.newLinearOperator(0),
		u: sim.NewBatch(len(m.Controls), batchSize), rates: sim.NewBatch(d+1, batchSize),
		lattice: sim.SampleKronecker(m.Box(), batchSize), point: make([]float64, d), residuals: make([]float64, batchSize), gradient: make([]float64, t.net.Size()),
	}
	for i := range d {
		for _, column := range s.interior.directions[1 : 1+countNoiseSources(m)] {
			s.sigma = append(s.sigma, column[i])
		}
	}
	if t.variant == Time || t.variant == Policy {
		s.lookahead = t.newLookahead()
	}
	return s
}

func countNoiseSources(m *sim.Model) int {
	if m.Noise == nil {
		return 0
	}
	return m.Noise.Sources
}

// computeInteriorGradient sets the gradient from states in the box. A randomly shifted low-discrepancy set has less variance than independent samples.
func (s *sampler) computeInteriorGradient() {
	for i, state := range s.model.States {
		width := state.Range.Width()
		shift := s.random.Float64() * width
		for k, v := range s.lattice[i] {
			v += shift
			if v > state.Range.Hi {
				v -= width
			}
			s.interior.x[i][k] = v
		}
	}
	s.computeResiduals()
	s.differentiateLoss(s.timeScale)
	floats.AddConst(-s.damping()/s.timeScale, s.interior.value)
	s.interior.backward(s.residuals, s.gradient)
	if s.lookahead != nil {
		s.lookahead.successor.backward(s.residuals, s.gradient)
	}
}

// computeResiduals sets the residuals of the variant's equation at interior.x. They are NaN where it does not apply.
func (s *sampler) computeResiduals() {
	switch s.variant {
	case Plain:
		s.assembleHamiltonian()
	case Noise:
		s.assembleHamiltonian()
		s.assembleViscosity()
	case Time:
		s.assembleDiscreteTime()
	case Policy:
		s.assemblePolicyEvaluation()
	}
	s.interior.addTo(s.residuals, s.alpha)
	for k := range batchSize {
		if len(s.model.Regions) > 0 && s.model.FindRegion(s.interior.x.Point(k, s.point)) >= 0 {
			s.residuals[k] = math.NaN()
		}
	}
}

// assembleHamiltonian assembles −βV + ∇V·f + ½ tr(σσ′∇²V) + r for the best controls.
func (s *sampler) assembleHamiltonian() {
	m := s.model
	s.policy.computeControls(s.alpha, s.interior.x, s.u)
	m.Rates(s.interior.x, s.u, s.interior.drift, s.residuals)
	floats.Scale(m.Sense.Sign(), s.residuals)
	floats.ScaleTo(s.interior.value, -m.Discount, ones)
	s.assembleNoise(s.u)
}

// assembleNoise adds the model's own noise under the controls u.
func (s *sampler) assembleNoise(u sim.Batch) {
	if s.model.Noise != nil {
		s.model.Noise.Matrix(s.interior.x, u, s.sigma)
	}
}

// differentiateLoss replaces the residuals, times factor, by the derivatives of the loss, and clears the gradient.
func (s *sampler) differentiateLoss(factor float64) {
	const clipLimit = 4 // in units of scale, so that a singular payoff does not dominate the gradient
	clear(s.gradient)
	for k, e := range s.residuals {
		s.residuals[k] = 0
		if e-e == 0 {
			s.residuals[k] = factor * min(max(factor*e/s.scale, -clipLimit), clipLimit)
		}
	}
}

// computeBoundaryGradient sets the gradient from points of the boundary.
func (s *sampler) computeBoundaryGradient() {
	const neumannLength = 0.05 // fraction of a range: the distance that converts a normal derivative to a value
	m := s.model
	d := m.Dim()
	operator := s.boundary
	var points [batchSize]*boundaryPoint
	needsControls := false
	for k := range points {
		points[k] = &s.boundaryPoints[s.random.IntN(len(s.boundaryPoints))]
		operator.x.Set(k, points[k].x)
		needsControls = needsControls || points[k].condition == dirichletIfOutflow || points[k].condition == neumannIfOutflow
	}
	if needsControls {
		s.policy.computeControls(s.alpha, operator.x, s.u)
		m.System.Rates(operator.x, s.u, s.rates[:d], s.rates[d])
	}
	for k, p := range points {
		operator.value[k] = 1
		s.residuals[k] = -p.reward
		operator.drift.Set(k, zeros[:d])
		if p.edge == sim.Constrain {
			s.residuals[k] = s.scale - s.offset // the lowest value of the output scaling replaces −∞
		} else if p.edge == sim.Clamp {
			operator.value[k] = 0
			for i, n := range p.normal {
				operator.drift[i][k] = n * m.States[i].Range.Width() * neumannLength
			}
		}
	}
	operator.addTo(s.residuals, s.alpha)
	for k, p := range points {
		if needsOutflow := p.condition == neumannIfOutflow || p.condition == dirichletIfOutflow && s.residuals[k] > 0; needsOutflow && !(p.computeNormalVelocity(s.rates, k) > 0) {
			s.residuals[k] = 0
		}
	}
	s.differentiateLoss(math.Sqrt(1 + s.damping())) // balances the damping of the interior loss
	operator.backward(s.residuals, s.gradient)
}
