package adaptive

import (
	"cmp"
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/internal/par"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

const (
	// maxEdgeCount is the number of edges that are measured: those on which runs spend the most time.
	maxEdgeCount = 4
	// minRestingFraction is the [control.EdgeContact.TimeFraction] from which an edge is also compared with a constraint.
	minRestingFraction = 0.05
	// An edge moves outwards by a fraction of its range, or inwards if the formulas fail beyond it.
	outwardFraction, inwardFraction = 0.5, 0.125
	// maxTrajectoryCount is the number of starts per edge from which trajectories are optimized.
	maxTrajectoryCount = 3
)

// MeasureEdgeEffects returns the effect on the value of the clamped edges that the runs of a solution reach, whatever its
// method, by comparing the problem with variants of it. The result is not nil, and does not depend on workers.
//
// One variant has the edge farther out. That changes nothing for runs that rest on the edge, like a household that
// consumes for free at any lower bound on its wealth, so the other variant forbids passing the edge.
func MeasureEdgeEffects(ctx context.Context, s *control.Solution, workers int) ([]control.EdgeEffect, error) {
	survey, err := s.SurveyEdges(ctx)
	if err != nil {
		return nil, err
	}
	m := s.Model
	c := &edgeComparison{EdgeSurvey: survey, solution: s, options: control.Options{
		Method: Adaptive, Vertices: max(DefaultVertices(m)/64, 250*m.Dim()), Workers: 1,
	}}
	c.solveCoarsely = par.Memoize(func(ctx context.Context) (*control.Solution, error) { return Solve(ctx, m, c.options) })
	compareMoved := c.compareMovedOnMesh
	if m.Noise == nil && m.Dim() > 2 && control.SupportsPlanning(m) { // on a coarse mesh, interpolation would carry every run to the edges
		compareMoved = c.compareMovedByTrajectories
	}
	if m.IsHybrid() {
		compareMoved = c.compareMovedOnOwnMeshes
		c.options.Vertices = max(s.Status.Vertices/8, control.CountLayers(m)*(16<<s.Layers.Dim()))
	}
	contacts := survey.Contacts
	slices.SortStableFunc(contacts, func(a, b control.EdgeContact) int { return cmp.Compare(b.TimeFraction, a.TimeFraction) })
	effects := make([]control.EdgeEffect, min(len(contacts), maxEdgeCount))
	err = par.For(ctx, workers, len(effects), func(_, k int) {
		contact := contacts[k]
		bound, changes := compareMoved(ctx, contact, outwardFraction)
		if !slices.ContainsFunc(changes, vec.IsFinite) {
			bound, changes = compareMoved(ctx, contact, -inwardFraction)
		}
		effects[k] = survey.Summarize(m, contact, changes)
		effects[k].MovedTo = &bound
		if contact.TimeFraction < minRestingFraction {
			return
		}
		if constrained := survey.Summarize(m, contact, c.compareConstrained(ctx, contact)); constrained.Effect > effects[k].Effect {
			effects[k] = constrained
		}
	})
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(effects, func(e control.EdgeEffect) bool { return e.Effect == 0 }), nil
}

// edgeComparison compares a problem with variants of it. Its methods return the change of the value at each of the
// survey's starts, which is NaN where it is unknown, or nil if the variant cannot be solved.
type edgeComparison struct {
	*control.EdgeSurvey
	solution      *control.Solution
	options       control.Options // of the coarse solves
	solveCoarsely func(context.Context) (*control.Solution, error)
}

// moveEdge returns the model with an edge moved outwards by a fraction of its range, and the new bound.
func moveEdge(m *sim.Model, contact control.EdgeContact, fraction float64) (variant *sim.Model, bound float64, err error) {
	state := m.States[contact.Axis]
	bounds := [2]float64{state.Range.Lo, state.Range.Hi}
	bounds[contact.Side] += float64(2*contact.Side-1) * fraction * state.Range.Width()
	variant, err = m.WithState(contact.Axis, sim.Interval{Lo: bounds[0], Hi: bounds[1]}, state.Edges)
	return variant, bounds[contact.Side], err
}

// compareMovedByTrajectories optimizes trajectories from the first few starts whose runs reach an edge.
func (c *edgeComparison) compareMovedByTrajectories(ctx context.Context, contact control.EdgeContact, fraction float64) (bound float64, changes []float64) {
	s := c.solution
	variant, bound, err := moveEdge(s.Model, contact, fraction)
	if err != nil {
		return bound, nil
	}
	changes = slices.Repeat([]float64{math.NaN()}, len(c.Starts))
	isOnEdge := func(x float64) bool {
		return math.Abs(x-contact.Bound) <= 0.01*s.Model.States[contact.Axis].Range.Width()
	}
	count := 0
	for k, x := range c.Starts {
		if count == maxTrajectoryCount || !contact.IsReached[k] || !variant.States[contact.Axis].Range.Contains(x[contact.Axis]) {
			continue
		}
		count++
		payoff, states := s.OptimizeInBox(ctx, s.Model, x)
		switch {
		case states == nil:
		case slices.ContainsFunc(states[contact.Axis], isOnEdge):
			movedPayoff, _ := s.OptimizeInBox(ctx, variant, x)
			changes[k] = movedPayoff - payoff
		default: // only the policy's run reaches the edge, and another local optimum would be no effect of it
			changes[k] = 0
		}
	}
	return bound, changes
}

// compareMovedOnMesh moves an edge by whole root cells of a coarse solution, and keeps its other cells so that their errors cancel.
func (c *edgeComparison) compareMovedOnMesh(ctx context.Context, contact control.EdgeContact, fraction float64) (bound float64, changes []float64) {
	original, err := c.solveCoarsely(ctx)
	if err != nil {
		return 0, nil
	}
	roots := getRootCounts(original.Mesh)
	addedCount := math.Copysign(math.Ceil(math.Abs(fraction)*float64(roots[contact.Axis])), fraction)
	variant, bound, err := moveEdge(original.Model, contact, addedCount/float64(roots[contact.Axis]))
	if err != nil {
		return bound, nil
	}
	roots[contact.Axis] += int(addedCount)
	limits := newSizeLimits(original.Mesh, 1)
	limits.mirror(contact.Axis, contact.Bound)
	mesh, err := limits.buildMesh(ctx, variant, roots)
	if err != nil {
		return bound, nil
	}
	moved, err := solveOnMesh(ctx, variant, mesh, nil, c.options)
	if err != nil {
		return bound, nil
	}
	return bound, c.subtractValues(ctx, contact, moved, original)
}

// compareMovedOnOwnMeshes moves an edge, and compares the solution with a coarse one that is refined by itself.
func (c *edgeComparison) compareMovedOnOwnMeshes(ctx context.Context, contact control.EdgeContact, fraction float64) (bound float64, changes []float64) {
	variant, bound, err := moveEdge(c.solution.Model, contact, fraction)
	if err != nil {
		return bound, nil
	}
	moved, err := Solve(ctx, variant, c.options)
	if err != nil {
		return bound, nil
	}
	return bound, c.subtractValues(ctx, contact, moved, c.solution)
}

// compareConstrained makes an edge a constraint, and solves both problems on the mesh that suits that variant.
func (c *edgeComparison) compareConstrained(ctx context.Context, contact control.EdgeContact) []float64 {
	m := c.solution.Model
	if m.IsHybrid() && m.Noise != nil && !m.Scales.ControlDependentDiffusion { // noise reflects runs there, and no control rests on it
		return nil
	}
	state := m.States[contact.Axis]
	state.Edges[contact.Side] = sim.Constrain
	variant, err := m.WithState(contact.Axis, state.Range, state.Edges)
	if err != nil { // as when no control can stop the noise there
		return nil
	}
	constrained, err := Solve(ctx, variant, c.options)
	if err != nil {
		return nil
	}
	if m.IsHybrid() {
		return c.subtractValues(ctx, contact, constrained, c.solution)
	}
	original, err := solveOnMesh(ctx, m, constrained.Mesh, nil, c.options)
	if err != nil {
		return nil
	}
	return c.subtractValues(ctx, contact, constrained, original)
}

// subtractValues returns the differences of two solutions, with 0 for those that their errors can explain.
// On like meshes most of an error e cancels, the more so the smaller it is: what remains is taken to be e·min(1, 4e/variation).
func (c *edgeComparison) subtractValues(ctx context.Context, contact control.EdgeContact, variant, original *control.Solution) []float64 {
	sharesMesh := original != c.solution
	coarse := original
	if !sharesMesh {
		coarse = variant
	}
	estimateErrors, err := coarse.LoadErrorField(ctx)
	if err != nil {
		return nil
	}
	changes := slices.Repeat([]float64{math.NaN()}, len(c.Starts))
	for k, x := range c.Starts {
		if !contact.IsReached[k] || !variant.Model.States[contact.Axis].Range.Contains(x[contact.Axis]) {
			continue
		}
		changes[k] = variant.Value.At(x) - original.Value.At(x)
		e := estimateErrors.At(x)
		if sharesMesh {
			e *= control.ComputeRelativeError(4*e, c.Variation)
		}
		if math.Abs(changes[k]) <= e {
			changes[k] = 0
		}
	}
	return changes
}
