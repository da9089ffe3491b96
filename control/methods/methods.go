// Package methods maps a method's name to its solver and its decoder.
package methods

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/stationary"
	"bellmesh/internal/spell"
	"bellmesh/meshes"
	"bellmesh/sim"
)

type method struct {
	name    string
	solve   control.Solver
	restore func(method string, model *sim.Model, mesh *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error)
	Traits
}

// Names lists the methods, the default first.
func Names() []string {
	names := make([]string, len(registry))
	for i, m := range registry {
		names[i] = m.name
	}
	return names
}

func findMethod(name string) (method, error) {
	i := slices.Index(Names(), cmp.Or(name, registry[0].name))
	if i < 0 {
		return method{}, fmt.Errorf("unknown method %q%s", name, spell.FormatHint(name, Names()))
	}
	return registry[i], nil
}

// ValidateOptions reports an unknown method, or an option that it does not take.
func ValidateOptions(o control.Options) error {
	m, err := findMethod(o.Method)
	if err != nil {
		return err
	}
	return m.validateOptions(m.name, o)
}

// Validate reports the reason, if any, for which [Solve] refuses a model and options before it starts.
func Validate(model *sim.Model, o control.Options) error {
	m, err := findMethod(o.Method)
	if err != nil {
		return err
	}
	if err := cmp.Or(m.validateOptions(m.name, o), m.checkModel(m.name, model), model.CheckWellPosed()); err != nil {
		return err
	}
	if o.Criterion == "loss" && model.HasOpponent() {
		return errors.New("the criterion loss measures one player's policy, and cannot refine a game; use the default criterion")
	}
	return nil
}

// Solve is the [control.Solver] that runs the method named in the options. When it resumes from Options.From, the
// method, criterion and form default to those of that solution.
func Solve(ctx context.Context, model *sim.Model, o control.Options) (*control.Solution, error) {
	if o.From != nil && cmp.Or(o.Method, o.From.Method) == o.From.Method {
		o = o.WithDefaultsFrom(o.From)
	}
	m, err := findMethod(o.Method)
	if err != nil {
		return nil, err
	}
	if o.From != nil && m.AcceptsCriterion { // also when the method changes
		o.Criterion = cmp.Or(o.Criterion, o.From.Criterion)
	}
	if err := Validate(model, o); err != nil {
		return nil, err
	}
	o.Method = m.name
	if o.From != nil && (m.UsesTraining || LookupTraits(o.From.Method).UsesTraining) && (o.From.Model != model || o.From.Method != m.name) {
		o.From = nil
	}
	if publish := o.Publish; publish != nil {
		o.Publish = func(s *control.Solution) {
			stationary.AttachDensity(s)
			publish(s)
		}
	}
	return attachDensity(m.solve(ctx, model, o))
}

// attachDensity passes on a solver's results, with the field of the stationary distribution.
func attachDensity(s *control.Solution, err error) (*control.Solution, error) {
	if s != nil {
		stationary.AttachDensity(s)
	}
	return s, err
}

// Restore reconstructs a solution from its stored mesh, data and status, and validates them against the model.
func Restore(name string, model *sim.Model, mesh *meshes.Tree, data control.Data, status control.Status) (*control.Solution, error) {
	m, err := findMethod(name)
	if err != nil {
		return nil, err
	}
	if len(model.Terminal) > 0 && data["violation"] == nil {
		status.Converged = false
		status.Remark = fmt.Sprintf("This solution ignores the terminal condition %s. Solve the problem again.", model.Terminal[0].Name)
	}
	return attachDensity(m.restore(m.name, model, mesh, data, status))
}
