// Package approx solves problems by dynamic programming with a fitted value function (Munos 2004,
// §4.2 to §4.4). All its methods use one table of transitions: each of a few actions, held
// for a time step from each of many points. The table comes from the model or from samples.
package approx

import (
	"context"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/sim"
)

// The methods.
const (
	FittedValue     = "fitted-value"
	PolicyTD        = "policy-td"
	PolicyResidual  = "policy-residual"
	BellmanResidual = "bellman-residual"
)

// The names that the options accept, the default first.
var (
	LinearApproximators      = []string{radial, polynomials, cosines}
	Approximators            = []string{radial, polynomials, cosines, network}
	FittedValueApproximators = append([]string{auto}, Approximators...)
	Norms                    = []string{string(fit.L2), string(fit.L1), string(fit.Sup)}
)

// Solve is the [control.Solver] of all four methods. The options name the one to run.
func Solve(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	training := control.NewTraining(o, 0)
	var last *control.Solution
	s := &solver{environment: model.Environment(), options: o, training: training, publish: func(e *estimate, status control.Status) {
		last = training.Publish(e.newSolution(o.Method, model, status))
	}}
	if o.Samples == 0 {
		s.cubature = cubature{model}
	}
	if o.From != nil {
		var err error
		if s.previous, err = decodeEstimate(&model.Spec, o.From.Data); err != nil {
			return nil, err
		}
		if s.previous.approximator != s.chooseApproximator() {
			s.previous = nil
		}
	}
	err := s.solve(ctx)
	if ctx.Err() != nil {
		return last, ctx.Err()
	}
	if err != nil {
		return nil, err
	}
	return last, nil
}
