package methods

import (
	"cmp"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/criteria"
	"bellmesh/control/stationary"
	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// Traits describes a method, and which of the method-specific [control.Options] it accepts.
type Traits struct {
	// UsesTraining is set if it learns or fits with a [control.Training]. It then resumes only from
	// a solution of the same method and model.
	UsesTraining bool
	// UsesPointCloud is set if its vertices are scattered points.
	UsesPointCloud bool

	// Whether it solves problems with an opponent, and with [sim.Reachability] as their objective.
	PlaysGames, SolvesReachability bool
	// SolvesHybrid is set if it solves the problems for which [sim.Spec.IsHybrid] holds.
	SolvesHybrid bool
	// Diagnostics names the fields of its solutions beyond the value and the policy.
	Diagnostics []string

	// Whether it accepts Options.Criterion, Options.Uniform and Options.Samples.
	AcceptsCriterion, AcceptsUniform, AcceptsSamples bool
	// The names that it accepts for each option, its default first.
	Variants, Approximators, Norms []string
}

// LookupTraits returns the traits of a method; "" is the default method. An unknown method has the zero Traits.
func LookupTraits(name string) Traits {
	m, _ := findMethod(name)
	return m.Traits
}

// ListDiagnostics names the fields beyond the value and the policy that a method's solutions of a model may have.
func ListDiagnostics(method string, model *sim.Model) []string {
	names := slices.Clip(LookupTraits(method).Diagnostics)
	if model.IsHybrid() {
		names = nil
	}
	if name := stationary.FieldName(model); name != "" {
		return append(names, name)
	}
	return names
}

// Choice is an option whose value is one of a list of names.
type Choice struct {
	Option    string
	Requested *string  // the option's field
	Supported []string // the default first
}

// Name returns the requested name, or the default.
func (c Choice) Name() string { return cmp.Or(*c.Requested, c.Supported[0]) }

func (t Traits) listAllChoices(o *control.Options) []Choice {
	var criterionNames []string
	if t.AcceptsCriterion {
		criterionNames = criteria.Names()
	}
	return []Choice{
		{"criterion", &o.Criterion, criterionNames}, {"variant", &o.Variant, t.Variants},
		{"approximator", &o.Approximator, t.Approximators}, {"norm", &o.Norm, t.Norms},
	}
}

// ListChoices lists the named-value options that the method supports.
func (t Traits) ListChoices(o *control.Options) []Choice {
	return slices.DeleteFunc(t.listAllChoices(o), func(c Choice) bool { return c.Supported == nil })
}

// FilterOptions returns o without the options that the method rejects.
func (t Traits) FilterOptions(o control.Options) control.Options {
	if !t.AcceptsUniform {
		o.Uniform = nil
	}
	if !t.AcceptsSamples {
		o.Samples = 0
	}
	for _, c := range t.listAllChoices(&o) {
		if !slices.Contains(c.Supported, *c.Requested) {
			*c.Requested = ""
		}
	}
	return o
}

// checkModel returns an error for a feature of the model that the method cannot honor.
func (t Traits) checkModel(method string, model *sim.Model) error {
	switch {
	case model.Reachability != nil && !t.SolvesReachability:
		return fmt.Errorf("the method %s does not solve reachability problems; use the default method", method)
	case model.IsHybrid() && !t.SolvesHybrid:
		return fmt.Errorf("the method %s cannot solve a problem with %s; use the default method", method, model.NameHybridConstruct())
	case model.Reachability == nil && model.HasOpponent() && !t.PlaysGames:
		return fmt.Errorf("the method %s cannot play against the disturbance %s; use the default method", method, model.Controls[model.OwnControlCount()].Name)
	case t.UsesTraining && len(model.Terminal) > 0:
		return fmt.Errorf("the method %s does not support the terminal condition %s; use a mesh method, such as the default", method, model.Terminal[0].Name)
	}
	return nil
}

// validateOptions returns an error for an option that the method does not support.
func (t Traits) validateOptions(method string, o control.Options) error {
	reject := func(option string, value any) error {
		return fmt.Errorf("the method %s takes no %s, but got %v", method, option, value)
	}
	switch {
	case o.Uniform != nil && !t.AcceptsUniform:
		return reject("uniform mesh", o.Uniform)
	case o.Samples != 0 && !t.AcceptsSamples:
		return reject("samples", o.Samples)
	case o.Samples < 0:
		return fmt.Errorf("Options.Samples is %d, expected at least 0", o.Samples)
	}
	if o.Criterion == criteria.Names()[0] { // "auto" is valid for every method
		o.Criterion = ""
	}
	for _, c := range t.listAllChoices(&o) {
		switch {
		case *c.Requested == "" || slices.Contains(c.Supported, *c.Requested):
		case c.Supported == nil:
			return reject(c.Option, *c.Requested)
		default:
			return fmt.Errorf("unknown %s %q for the method %s%s", c.Option, *c.Requested, method, spell.FormatHint(*c.Requested, c.Supported))
		}
	}
	return nil
}
