package residualnet

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// The initial and final strengths of the regularisations. A strong one penalises spurious solutions,
// and a weak one perturbs the problem little.
var (
	viscosity            = [2]float64{0.1, 0.004}
	discreteTimeStep     = [2]float64{0.3, 0.05} // in units of timeScale
	policyEvaluationTime = [2]float64{0.3, 0.08} // in units of timeScale
)

const (
	stepsPerPolicy = 30 // gradient steps between two policy improvements
	decisionCount  = 4  // evaluations of the policy in one transition
)

// annealStrength returns a regularisation's current strength. It decays geometrically over 70% of the training, and is then constant.
func (t *trainer) annealStrength(strength [2]float64) float64 {
	return strength[0] * math.Pow(strength[1]/strength[0], min(t.annealingProgress/0.7, 1))
}

// damping is κ times timeScale. A regularised variant minimises (residual − κ(V_α − V))², where V is the current V_α: an implicit
// step of ∂V/∂t = residual, which converges to the unique solution. Without it the descent stalls in local minima.
func (t *trainer) damping() float64 {
	if t.variant == Plain {
		return 0
	}
	return 2.5
}

// assembleViscosity gives each state except time the noise ½σ² = ε width²/crossing time.
func (s *sampler) assembleViscosity() {
	m := s.model
	epsilon := s.annealStrength(viscosity)
	for i, column := range s.interior.directions[1+countNoiseSources(m):] {
		if !m.States[i].IsTime() {
			floats.ScaleTo(column[i], m.States[i].Range.Width()*math.Sqrt(2*epsilon/min(m.Scales.CrossingTimes[i], m.Scales.MaxCrossingTime)), ones)
		}
	}
}

// lookahead integrates transitions from the sampled states.
type lookahead struct {
	actions           [][]float64
	candidates, best  *sim.TrajectoryBatch
	integrator        *sim.Integrator
	successor         *linearOperator // at the successor of the best transition
	durations, values []float64
	bestQValues       []float64
}

func (t *trainer) newLookahead() *lookahead {
	m := t.model
	return &lookahead{
		actions: subsampleActions(m, 5), integrator: m.NewIntegrator(batchSize, sim.LowPrecision),
		candidates: m.NewTrajectoryBatch(batchSize), best: m.NewTrajectoryBatch(batchSize), successor: t.newLinearOperator(0),
		durations: make([]float64, batchSize), values: make([]float64, batchSize), bestQValues: make([]float64, batchSize),
	}
}

// assembleDiscreteTime assembles (max over u of T_u V − V)/τ. The candidate controls are the actions; if those are many or
// discretise a range, a few of them and the maximiser of H. Noise acts at the initial state, through its term of H.
func (s *sampler) assembleDiscreteTime() {
	m := s.model
	l := s.lookahead
	tau := s.timeScale * s.annealStrength(discreteTimeStep)
	floats.ScaleTo(l.durations, tau, ones)
	floats.ScaleTo(l.best.Return, math.Inf(-1), ones)
	copy(l.bestQValues, l.best.Return)
	for _, action := range l.actions {
		for k := range batchSize {
			s.u.Set(k, action)
		}
		s.evaluateCandidate()
	}
	if m.HasContinuousControls() || len(l.actions) < len(m.Actions) {
		s.policy.computeControls(s.alpha, s.interior.x, s.u)
		s.evaluateCandidate()
	}
	s.assembleNoise(l.best.U)
	s.assembleTemporalDifference(tau)
}

// assemblePolicyEvaluation assembles the linear equation of the frozen policy, integrated along its trajectories for a time τ.
// In its differential form that equation has generalised solutions too, wherever the policy switches.
func (s *sampler) assemblePolicyEvaluation() {
	l := s.lookahead
	trajectories := l.best
	tau := s.timeScale * s.annealStrength(policyEvaluationTime)
	floats.ScaleTo(l.durations, tau/decisionCount, ones)
	trajectories.X.CopyFrom(s.interior.x)
	trajectories.Restart()
	for decision := range decisionCount {
		s.policy.computeControls(s.frozen, trajectories.X, trajectories.U)
		if decision == 0 {
			s.assembleNoise(trajectories.U)
		}
		l.advance(trajectories)
	}
	s.assembleTemporalDifference(tau)
}

// assembleTemporalDifference assembles (reward + discount·V(successor) − V(x))/τ for the best transitions.
func (s *sampler) assembleTemporalDifference(tau float64) {
	l := s.lookahead
	floats.ScaleTo(s.interior.value, -1/tau, ones)
	floats.ScaleTo(l.successor.value, 1/tau, l.best.Discount)
	floats.ScaleTo(s.residuals, 1/tau, l.best.Return)
	l.successor.x.CopyFrom(l.best.X)
	l.successor.addTo(s.residuals, s.alpha)
}

// advance ignores errors: a truncated transition is still valid, and a non-finite one is excluded from the loss.
func (l *lookahead) advance(trajectories *sim.TrajectoryBatch) {
	_ = l.integrator.Advance(trajectories, l.durations)
}

// evaluateCandidate integrates the controls s.u, and keeps the best transition so far from each state.
func (s *sampler) evaluateCandidate() {
	l := s.lookahead
	trajectories := l.candidates
	trajectories.X.CopyFrom(s.interior.x)
	trajectories.U.CopyFrom(s.u)
	trajectories.Restart()
	l.integrator.TerminateInadmissible(trajectories)
	l.advance(trajectories)
	s.evaluate(s.alpha, trajectories.X, l.values)
	for k, v := range l.values {
		if q := trajectories.Return[k] + trajectories.Discount[k]*v; q > l.bestQValues[k] {
			l.bestQValues[k] = q
			l.best.CopyTrajectory(k, trajectories, k)
		}
	}
}
