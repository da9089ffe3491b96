package study

import (
	"context"
	"fmt"

	"bellmesh/control/approx/bounds"
	"bellmesh/control/fit"
	"bellmesh/internal/par"
)

// fitNorms are in the order of the paper's Table 1.
var fitNorms = [...]struct {
	norm fit.Norm
	name string
}{{fit.Sup, "sup"}, {fit.L1, "L1"}, {fit.L2, "L2"}}

// normResult is value iteration with the fits of one norm, measured in that norm under the uniform μ.
type normResult struct {
	run bounds.Run
	// epsilon is the largest error of a fit in the run's second half, which approximates the limit superior.
	epsilon float64
	// scaled is C^(1/i) epsilon, and bound is (27) or (29).
	scaled, bound float64
	loss          float64 // of the last policy
}

// normComparison compares the three norms on one MDP, for the studies of the chain and of replacement.
type normComparison struct {
	optimum       *bounds.Optimum
	concentration float64
	results       [len(fitNorms)]normResult
}

func compareNorms(ctx context.Context, m *bounds.MDP, features *fit.Design, steps int) (c normComparison, err error) {
	mu := m.Uniform()
	if c.optimum, err = m.Solve(ctx); err != nil {
		return c, err
	}
	if c.concentration, err = m.Concentration(ctx, mu); err != nil {
		return c, err
	}
	err = par.TryFor(ctx, 0, len(fitNorms), func(_, i int) (err error) {
		r := &c.results[i]
		norm := fitNorms[i].norm
		if r.run, err = (bounds.ValueIteration{Features: features, Norm: norm, Steps: steps}).Run(ctx, m); err != nil {
			return err
		}
		epsilon, err := m.FitErrors(r.run)
		if err != nil {
			return err
		}
		for _, e := range epsilon[steps/2:] {
			r.epsilon = max(r.epsilon, norm.Of(e, mu))
		}
		loss, err := c.optimum.Loss(ctx, r.run.Policies[steps])
		if err != nil {
			return err
		}
		r.loss = norm.Of(loss, mu)
		r.bound = bounds.Theorem4(m.Gamma(), c.concentration, norm, r.epsilon)
		r.scaled = r.bound / bounds.SupBound(m.Gamma(), 1)
		return nil
	})
	return c, err
}

func (c *normComparison) stateCount() int { return c.optimum.MDP.States() }

// addNumbers adds the results to numbers, under keys that end in the state count.
func (c *normComparison) addNumbers(numbers map[string]float64) {
	numbers[fmt.Sprintf("c_%d", c.stateCount())] = c.concentration
	for i, r := range c.results {
		for name, x := range map[string]float64{"error": r.epsilon, "scaled": r.scaled, "bound": r.bound, "loss": r.loss} {
			numbers[fmt.Sprintf("%s_%s_%d", name, fitNorms[i].norm, c.stateCount())] = x
		}
	}
}
