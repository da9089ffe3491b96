package study

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"bellmesh/control/gradient/policy"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// policyEstimators are the fields of [policy.Estimates].
var policyEstimators = [...]struct {
	key, name string
	metric    func(policy.Estimates) []float64
}{
	{"pathwise", "(48) with (49)", func(e policy.Estimates) []float64 { return e.Pathwise }},
	{"likelihood", "likelihood ratio", func(e policy.Estimates) []float64 { return e.Likelihood }},
	{"centred", "likelihood ratio, baseline", func(e policy.Estimates) []float64 { return e.Centered }},
}

// gradientError describes an estimator at one Δt, in units of the exact gradient's norm.
type gradientError struct {
	meanError float64 // the distance of the estimates' mean from the exact gradient
	variance  float64 // of one estimate, summed over the coefficients
}

// compareEstimators measures each estimator at each number of steps, for one small random policy from the first start.
func (study policyGradientStudy) compareEstimators(ctx context.Context, s *session) (errs [len(policyEstimators)][]gradientError, err error) {
	environment := s.model.Environment()
	start := s.model.Starts[0]
	family, err := policy.NewSoftmax(environment.Specification(), 80)
	if err != nil {
		return errs, err
	}
	alpha := family.InitializeCoefficients(1)
	floats.Scale(2, alpha) // so that the action probabilities vary clearly with the state
	meanDynamicsReturn := newMeanDynamicsReturn(s.model, family, start)
	exact := fd.Gradient(nil, meanDynamicsReturn, alpha, &fd.Settings{Formula: fd.Central})
	for _, steps := range study.stepCounts {
		s.logProgress("%d estimates with %d steps", study.estimateCount, steps)
		estimates := make([]policy.Estimates, study.estimateCount)
		err := par.ForChunks(ctx, 0, len(estimates), 16, func(_, from, to int) (err error) {
			estimate := family.NewEstimator(environment, steps, uint64(s.parameterValues["seed"])<<32+uint64(steps), uint64(2*from))
			for k := from; k < to && err == nil; k++ {
				estimates[k], err = estimate(ctx, alpha, start)
			}
			return err
		})
		if err != nil {
			return errs, err
		}
		for i, estimator := range policyEstimators {
			mean := make([]float64, len(alpha))
			sumOfSquares := 0.0
			norm := floats.Norm(exact, 2)
			for _, e := range estimates {
				floats.AddScaled(mean, 1/float64(len(estimates)), estimator.metric(e))
			}
			for _, e := range estimates {
				sumOfSquares += math.Pow(floats.Distance(estimator.metric(e), mean, 2)/norm, 2)
			}
			errs[i] = append(errs[i], gradientError{floats.Distance(mean, exact, 2) / norm, sumOfSquares / float64(len(estimates)-1)})
		}
	}
	return errs, nil
}

// newMeanDynamicsReturn returns the function whose gradient is estimated: the signed return from start under
// f(x, α) = Σ π_α(u|x) f(x, u). It integrates the true equations, which must have no discount, by the classical Runge-Kutta method.
func newMeanDynamicsReturn(m *sim.Model, family *policy.Softmax, start []float64) func(alpha []float64) float64 {
	const steps = 100
	d := m.Dim()
	u := sim.BatchOf(family.Actions()...)
	computeProbabilities := family.NewProbabilityFunction(1)
	x := sim.NewBatch(d, u.Len())
	rates := sim.NewBatch(d+1, u.Len())
	timeAxis := m.TimeAxis()
	endTime := m.States[timeAxis].Range.Hi
	h := (endTime - start[timeAxis]) / steps
	return func(alpha []float64) float64 {
		state := append(slices.Clone(start), 0) // the last entry is the accumulated payoff
		stageState := make([]float64, d+1)
		rate := make([]float64, d+1)
		for range steps {
			from := slices.Clone(state)
			for _, stage := range [...]struct{ node, weight float64 }{{0, 1}, {0.5, 2}, {0.5, 2}, {1, 1}} {
				floats.AddScaledTo(stageState, from, stage.node*h, rate)
				for a := range u.Len() {
					x.Set(a, stageState[:d])
				}
				m.Rates(x, u, rates[:d], rates[d])
				p := computeProbabilities(alpha, sim.BatchOf(stageState[:d])).Point(0, nil)
				for i := range rate {
					rate[i] = floats.Dot(p, rates[i])
				}
				floats.AddScaled(state, stage.weight*h/6, rate)
			}
		}
		state[timeAxis] = endTime
		return m.Sense.Sign() * (state[d] + m.System.ExitPayoff(state[:d]))
	}
}
