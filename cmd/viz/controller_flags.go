package main

import (
	"errors"
	"fmt"

	"bellmesh/control"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// controllerFlags are the flags that select the controller and the plant of a simulation, and the source of its prediction.
type controllerFlags struct {
	Controller string             `enum:",search,greedy" default:"" placeholder:"search|greedy" help:"Search over the true dynamics, or apply the policy (default: search for adaptive and the clouds, else greedy; with noise, an opponent or reachability, always greedy)."`
	Policy     []string           `sep:"none" placeholder:"u=FORMULA" help:"Drive with a formula of your own. Repeat it for each control, for each disturbance, or for both; the other player plays optimally."`
	Plant      map[string]float64 `mapsep:"," placeholder:"NAME=VALUE" help:"Change a parameter of the simulated system, but not of the controller's model."`
	evaluationFlag
}

func (f *controllerFlags) buildRunOptions(m *sim.Model) (o control.RunOptions, err error) {
	p := m.System.(*problem.Problem)
	o.Controller = control.Controller(f.Controller)
	o.Evaluation = f.Evaluate
	if f.Policy != nil {
		if f.Controller != "" {
			return o, errors.New("--policy replaces the controller, so it cannot be combined with --controller")
		}
		if o.Law, o.Disturbance, err = p.CompileLaws(f.Policy); err != nil {
			return o, fmt.Errorf("--policy: %w", err)
		}
	}
	if f.Plant != nil {
		plant, err := p.WithOverrides(f.Plant)
		if err != nil {
			return o, fmt.Errorf("--plant: %w", err)
		}
		o.Plant = plant.Model
	}
	return o, o.Validate(m)
}
