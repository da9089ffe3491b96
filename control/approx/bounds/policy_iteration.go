package bounds

import (
	"context"
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
)

// Evaluator finds the coefficients of a policy's approximate value (§4.3.2).
type Evaluator func(fit.Evaluation, context.Context) ([]float64, error)

// The two evaluators.
var (
	// QuadraticResidual solves (33).
	QuadraticResidual Evaluator = fit.Evaluation.Residual
	// TemporalDifference solves (34).
	TemporalDifference Evaluator = fit.Evaluation.TemporalDifference
)

// PolicyIteration evaluates a policy with the features, takes the greedy policy of the result, and repeats (§4.3).
//
// With sampling, the system (34) is the paper's estimate from States transitions. The system (33) uses the mean over all
// the successors sampled from a state, so it is biased until each state has many.
type PolicyIteration struct {
	// Features has a row for each state.
	Features *fit.Design
	// Evaluator is TemporalDifference by default.
	Evaluator Evaluator
	// Weights gives μ_π. The default is uniform.
	Weights Weights
	// Start is π₀. The default takes the first action everywhere.
	Start    Policy
	Steps    int
	Sampling Sampling
}

// Run performs the steps; the policies may cycle. If a step fails, it returns those before it with the error,
// which wraps [fit.ErrSingular] if the system has no unique solution.
func (it PolicyIteration) Run(ctx context.Context, m *MDP) (run Run, err error) {
	if it.Evaluator == nil {
		it.Evaluator = TemporalDifference
	}
	if it.Start == nil {
		it.Start = make(Policy, m.states)
	}
	if err := errors.Join(m.checkIteration(it.Features, it.Steps, it.Sampling), m.checkPolicy(it.Start)); err != nil {
		return run, err
	}
	for step, policy := 0, it.Start; step <= it.Steps; step++ {
		v, err := it.evaluatePolicy(ctx, m, step, policy)
		if err != nil {
			return run, fmt.Errorf("step %d: %w", step, err)
		}
		run.Values, run.Policies = append(run.Values, v), append(run.Policies, policy)
		if policy, _, err = m.Greedy(v); err != nil {
			return run, err
		}
	}
	return run, nil
}

func (it PolicyIteration) evaluatePolicy(ctx context.Context, m *MDP, step int, policy Policy) ([]float64, error) {
	mu, err := m.computeWeights(it.Weights, policy)
	if err != nil {
		return nil, err
	}
	sampled, weights, err := m.sampleModel(ctx, it.Sampling, step, mu, policy)
	if err != nil {
		return nil, err
	}
	c := sampled.newChain(policy)
	next := c.computeNextFeatures(ctx, it.Features)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	alpha, err := it.Evaluator(fit.Evaluation{Phi: it.Features, Next: next, Reward: c.collectRewards(), Mu: weights}, ctx)
	if err != nil {
		return nil, err
	}
	return combineFeatures(it.Features, alpha), nil
}

// computeNextFeatures returns γP^πΦ, unless ctx is cancelled.
func (c *chain) computeNextFeatures(ctx context.Context, features *fit.Design) *fit.Design {
	rows := make([][]float64, c.states)
	alpha := make([]float64, features.Columns())
	column := c.newVector()
	for x := range rows {
		rows[x] = make([]float64, len(alpha))
	}
	for j := 0; j < len(alpha) && ctx.Err() == nil; j++ {
		clear(alpha)
		alpha[j] = c.gamma
		c.computeExpectation(combineFeatures(features, alpha), column)
		for x, e := range column {
			rows[x][j] = e
		}
	}
	return fit.DesignOf(rows)
}

// Measure selects the measure of the error of V as an approximation of V^π.
type Measure bool

// The two measures of Theorem 5.
const (
	// BellmanResidual is V − T^πV, as in (31).
	BellmanResidual Measure = false
	// ValueError is V − V^π, as in (32).
	ValueError Measure = true
)

// EvaluationErrors returns the measure at each step of a run of policy iteration.
func (m *MDP) EvaluationErrors(ctx context.Context, run Run, measure Measure) ([][]float64, error) {
	if err := m.checkRun(run); err != nil {
		return nil, err
	}
	epsilon := make([][]float64, len(run.Values))
	for k, v := range run.Values {
		c := m.newChain(run.Policies[k])
		target := m.newVector()
		if measure == ValueError {
			target = c.applyResolvent(ctx, c.computeExpectation, c.collectRewards())
		} else {
			c.computeExpectation(v, target)
			floats.AddScaledTo(target, c.collectRewards(), m.gamma, target)
		}
		epsilon[k] = subtractVectors(v, target)
	}
	return epsilon, ctx.Err()
}
