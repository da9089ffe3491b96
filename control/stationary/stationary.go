// Package stationary computes the long-run distribution of a closed loop: the limit of the time averages of its runs from
// the usual starts. A random system with few continuous states becomes a Markov chain on a mesh, and any other is simulated.
package stationary

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	// tolerance is the estimated error, as in [Statistic.Error], at which refinement stops.
	tolerance = 0.003
	// maxChainDim is the largest number of continuous states for a Markov chain.
	maxChainDim = 3
)

// Method names how a distribution was computed.
type Method string

// The methods.
const (
	MarkovChain Method = "Markov chain"
	Simulation  Method = "simulation"
)

// Statistic is a named result, such as mean_x, sd_x or rate_order.
type Statistic struct {
	Name  string
	Value float64
	// Error is the estimated error relative to the variable's standard deviation, or for a mean or a rate, to its
	// magnitude if that is larger. It does not include the error of the policy.
	Error float64
}

// Distribution is a stationary distribution.
type Distribution struct {
	// Statistics has mean_NAME and sd_NAME of each state, control and definition, mean_running, and rate_NAME of each event.
	// A control that only optional events use is averaged over their firings, and is NaN if there are none.
	Statistics []Statistic
	// Density is the probability per unit volume of the continuous states, or without any, the probability.
	Density sim.Field
	// EndedFraction of the runs end, and the distribution is that of the others.
	EndedFraction float64
	Method        Method
	// Size is the number of vertices of the chain, or of simulated periods.
	Size int
}

// Validate reports why a model cannot have a stationary distribution, as far as that is known before solving.
func Validate(m *sim.Model) error {
	switch {
	case m.Reachability != nil:
		return errors.New("a reachability problem has no stationary distribution")
	case m.HasFiniteHorizon():
		return errors.New("a problem with a horizon has no stationary distribution")
	}
	return nil
}

var errNoFeasibleStart = errors.New("there is no stationary distribution: none of the usual starts is feasible")

// Compute returns the stationary distribution under a solution's policy. It does not depend on the number of workers.
func Compute(ctx context.Context, s *control.Solution, workers int) (*Distribution, error) {
	if err := Validate(s.Model); err != nil {
		return nil, err
	}
	loop, err := newClosedLoop(s, workers)
	if err != nil {
		return nil, err
	}
	// Interpolation would blur the points and cycles of a deterministic system, which a run finds exactly.
	if dim := len(loop.continuousAxes); dim > maxChainDim || dim > 0 && !s.Model.IsStochastic() {
		return loop.simulate(ctx)
	}
	d, err := loop.refineChain(ctx)
	if errors.Is(err, errNotSolved) {
		return loop.simulate(ctx)
	}
	return d, err
}

// FieldName returns the name of a model's density field, or "" if its runs are meant to end. That is "density", or
// "viz.density" if the problem uses the name itself.
func FieldName(m *sim.Model) string {
	switch {
	case m.HasTarget() || Validate(m) != nil:
		return ""
	case slices.Contains(slices.Concat(m.StateNames(), m.ControlNames(), listDefinitions(m)), "density"):
		return "viz.density"
	}
	return "density"
}

// AttachDensity adds the diagnostic that [FieldName] names, unless the solution has it. The solution must not yet be shared.
func AttachDensity(s *control.Solution) {
	name := FieldName(s.Model)
	if name == "" || slices.Contains(s.FieldNames(), name) {
		return
	}
	s.Diagnostics = append(slices.Clip(s.Diagnostics), control.Diagnostic{Name: name, Load: par.Memoize(func(ctx context.Context) (sim.Field, error) {
		d, err := Compute(ctx, s, 0)
		if err != nil {
			return nil, fmt.Errorf("the field %s: %w", name, err)
		}
		return d.Density, nil
	})})
}
