package bounds

import (
	"errors"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/sim"
)

// newFourStateChain returns Lagoudakis and Parr's chain, with the actions left and right, and quadratic features.
func newFourStateChain() (*MDP, *fit.Design) {
	newAction := func(right float64) Action {
		left := 1 - right
		return Action{[]float64{0, 1, 1, 0}, Matrix([][]float64{{left, right, 0, 0}, {left, 0, right, 0}, {0, left, 0, right}, {0, 0, left, right}})}
	}
	return must(New(0.9, newAction(0.1), newAction(0.9))), fit.DesignOf([][]float64{{1, 1, 1}, {1, 2, 4}, {1, 3, 9}, {1, 4, 16}})
}

func TestEveryIterationFindsRRLL(t *testing.T) {
	m, features := newFourStateChain()
	for _, sampling := range []Sampling{{}, {States: 2000, Seed: 1}} {
		for name, run := range map[string]Run{
			"value":    must(ValueIteration{Features: features, Steps: 100, Sampling: sampling}.Run(t.Context(), m)),
			"TD":       must(PolicyIteration{Features: features, Steps: 5, Sampling: sampling}.Run(t.Context(), m)),
			"residual": must(PolicyIteration{Features: features, Evaluator: QuadraticResidual, Steps: 5, Sampling: sampling}.Run(t.Context(), m)),
		} {
			// V* = (8.1, 9.1, 9.1, 8.1) is quadratic. The error is 2.4e-4 after 100 steps of value iteration, and 0.08 with sampling.
			tolerance := 5e-4
			if sampling.States > 0 {
				tolerance = 0.16
			}
			if v, policy := run.Last(); !slices.Equal(policy, Policy{1, 1, 0, 0}) || !(computeSupNorm(subtractVectors(v, []float64{8.1, 9.1, 9.1, 8.1})) <= tolerance) {
				t.Errorf("%s, %+v: got %v and %v, expected RRLL and V* within %v", name, sampling, policy, v, tolerance)
			}
		}
	}
}

// With φ = (1, 2) and every step to the second state, the system (34) is (1 − 2γ) + 2(2 − 2γ), which is 0 at γ = 5/6.
// Above that, fits by least squares diverge.
func TestSingularSystemsAndDivergenceAreReported(t *testing.T) {
	action := Action{[]float64{1, 1}, Matrix([][]float64{{0, 1}, {0, 1}})}
	features := fit.DesignOf([][]float64{{1}, {2}})
	m := must(New(5.0/6, action))
	if _, err := (PolicyIteration{Features: features}).Run(t.Context(), m); !errors.Is(err, fit.ErrSingular) {
		t.Errorf("TD: %v", err)
	}
	if err := errors.Join(
		getError(PolicyIteration{Features: features, Evaluator: QuadraticResidual}.Run(t.Context(), m)),
		getError(PolicyIteration{Features: features, Weights: m.Stationary}.Run(t.Context(), m)),
	); err != nil {
		t.Error(err)
	}
	if run, err := (ValueIteration{Features: features, Steps: 1000}).Run(t.Context(), must(New(0.95, action))); !errors.Is(err, ErrDiverged) || len(run.Values) < 10 {
		t.Errorf("after %d steps: %v", len(run.Values), err)
	}
}

func TestSampledIterationConvergesToExact(t *testing.T) {
	r := sim.NewRandomStream(7, 0)
	m := newRandomMDP(r, true)
	features := newRandomFeatures(r, m)
	mu := newRandomDistribution(r, m.states)
	for name, iterate := range map[string]func(Sampling) (Run, error){
		"value": func(s Sampling) (Run, error) { return ValueIteration{features, fit.L2, mu, 3, s}.Run(t.Context(), m) },
		"TD": func(s Sampling) (Run, error) {
			return PolicyIteration{features, TemporalDifference, Fixed(mu), nil, 0, s}.Run(t.Context(), m)
		},
		"residual": func(s Sampling) (Run, error) {
			return PolicyIteration{features, QuadraticResidual, Fixed(mu), nil, 0, s}.Run(t.Context(), m)
		},
	} {
		last := func(states int) []float64 {
			v, _ := must(iterate(Sampling{States: states, Draws: 2})).Last()
			return v
		}
		exact := last(0)
		smallSampleError := computeSupNorm(subtractVectors(last(200), exact))
		largeSampleError := computeSupNorm(subtractVectors(last(100_000), exact))
		if !(largeSampleError <= smallSampleError/3) || !floats.Equal(last(200), last(200)) {
			t.Errorf("%s: error goes from %v to %v, expected a reproducible reduction by a factor of 3", name, smallSampleError, largeSampleError)
		}
	}
}
