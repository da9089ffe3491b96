package scheme

import (
	"context"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

// actionSet is the control vectors that are offered at each point. The first sharedCount are the
// model's Actions, and the others are local: generated for each point.
type actionSet interface {
	count() int
	sharedCount() int
	// responseCount is the number of consecutive vectors that differ only in their disturbances; 1 without an opponent.
	responseCount() int
	// prepare sets d.grid to g, and d.LocalControls for its vertices. See [Discretization.Assemble].
	prepare(ctx context.Context, d *Discretization, g *Grid, previous *ValueFunction, workers int) error
	newGenerator(w *workspace) actionGenerator
	bytesPerVertex(d *Discretizer) int
}

// actionGenerator is one worker's implementation of an [actionSet].
type actionGenerator interface {
	// generateControls returns the local controls of a batch of points for a value function, which may be nil.
	// They are valid until the next call.
	generateControls(v *ValueFunction, x sim.Batch) []float64
	// refineControls may improve the greedy controls u at the indexed points of the last generateControls.
	// It overwrites indices and the points' rows.
	refineControls(v *ValueFunction, x, u sim.Batch, rows mdp.Rows, indices []int) error
	// tuneResponses sets the disturbances in u to the tuned response to its other controls, and returns the
	// interpolation's error at each point. It returns nil if the opponent has no tuned response.
	tuneResponses(v *ValueFunction, x, u sim.Batch) []float64
}

func newActionSet(m *sim.Model) actionSet {
	if m.HasContinuousControls() {
		return newContinuousActions(m)
	}
	return discreteActions{len(m.Actions), m.ResponseCount()}
}

// discreteActions offers the model's Actions.
type discreteActions struct{ total, responses int }

func (a discreteActions) count() int                              { return a.total }
func (a discreteActions) sharedCount() int                        { return a.total }
func (a discreteActions) responseCount() int                      { return a.responses }
func (a discreteActions) newGenerator(*workspace) actionGenerator { return a }
func (discreteActions) bytesPerVertex(*Discretizer) int           { return 0 }

func (discreteActions) prepare(_ context.Context, d *Discretization, g *Grid, _ *ValueFunction, _ int) error {
	d.grid = g
	return nil
}

func (discreteActions) generateControls(*ValueFunction, sim.Batch) []float64 { return nil }

func (discreteActions) tuneResponses(_ *ValueFunction, _, _ sim.Batch) []float64 { return nil }

func (discreteActions) refineControls(_ *ValueFunction, _, _ sim.Batch, _ mdp.Rows, _ []int) error {
	return nil
}
