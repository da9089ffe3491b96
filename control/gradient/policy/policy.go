// Package policy learns a feedback law by gradient ascent on a stochastic policy, from observed transitions alone
// (Munos 2004, §5.5).
package policy

import (
	"context"

	"bellmesh/control"
	"bellmesh/meshes"
	"bellmesh/sim"
)

// Method is the name of the method.
const Method = "policy-gradient"

// The variants, which choose the estimator.
const (
	// autoVariant is Pathwise where that is valid, and Likelihood otherwise.
	autoVariant = "auto"
	// Pathwise is (48) with the regression (49). It requires a finite horizon that trajectories reach, continuous
	// payoffs and no noise.
	Pathwise = "pathwise"
	// Likelihood is the likelihood ratio, with a learned value as its baseline.
	Likelihood = "likelihood"
)

// Variants lists the variants, the default first.
func Variants() []string { return []string{autoVariant, Pathwise, Likelihood} }

// Solve is the [control.Solver] of the method. The learner accesses only the model's [sim.Environment].
func Solve(ctx context.Context, model *sim.Model, o control.Options) (last *control.Solution, err error) {
	err = train(ctx, model.Environment(), o, func(training *control.Training, ac actorCritic, status control.Status) {
		last = training.Publish(buildSolution(model, ac, status))
	})
	return last, err
}

// Restore reconstructs a solution from its data.
func Restore(_ string, model *sim.Model, _ *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	ac, err := decodeActorCritic(model.Environment().Specification(), data)
	if err != nil {
		return nil, err
	}
	return buildSolution(model, ac, status), nil
}

func buildSolution(model *sim.Model, ac actorCritic, status control.Status) *control.Solution {
	return &control.Solution{
		Model: model, Method: Method, Status: status, Data: ac.encodeArrays(), Controller: control.Greedy,
		Value: control.NewValueField(model, ac.critic.evaluateValues), Policy: ac.policy.newDeterministicPolicy(ac.alpha),
	}
}
