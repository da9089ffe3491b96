package control

import (
	"cmp"
	"context"
	"math"
	"slices"

	"bellmesh/control/plan"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// EdgeEffect is how the value would change if a clamped edge that runs reach were moved, or were a constraint.
type EdgeEffect struct {
	// State and Bound name the edge.
	State string  `json:"state"`
	Bound float64 `json:"bound"`
	// MovedTo is the bound that it was compared with, or nil if it was compared with a constraint at Bound.
	MovedTo *float64 `json:"moved_to"`
	// Effect is the mean magnitude of the change, as a fraction of the value's variation: over the usual starts or
	// over the listed ones, whichever is larger.
	Effect float64 `json:"effect"`
	// Change is the change of the value at Start, in the problem's own sense.
	Start  []float64 `json:"start"`
	Change float64   `json:"change"`
}

// EdgeSurvey says which clamped edges a solution's runs reach.
type EdgeSurvey struct {
	// Starts has ListedCount of the problem's listed starts, and then points of the usual box.
	Starts      [][]float64
	ListedCount int
	// Variation is the scale of the figures of [Accuracy].
	Variation float64
	Contacts  []EdgeContact
}

// EdgeContact describes the runs that reach one clamped edge.
type EdgeContact struct {
	Axis, Side int // Side is the index in [sim.State.Edges]
	Bound      float64
	// IsReached says, per start, whether its run may reach the edge. With noise every run may, once one does.
	IsReached []bool
	// TimeFraction is the mean fraction of a run's discounted duration that it spends on the edge.
	TimeFraction float64
}

// SurveyEdges simulates the policy from a few starts, unless the model has no clamped edge.
func (s *Solution) SurveyEdges(ctx context.Context) (*EdgeSurvey, error) {
	const maxListedCount, usualCount = 4, 28
	m := s.Model
	survey := &EdgeSurvey{}
	if !slices.ContainsFunc(m.States, func(state sim.State) bool { return isClamped(state, 0) || isClamped(state, 1) }) {
		return survey, nil
	}
	usual := s.sampleFeasibleStarts(maxErrorStarts)
	if len(usual) == 0 {
		return survey, nil
	}
	listed := s.selectFeasible(m.Starts)
	survey.ListedCount = min(len(listed), maxListedCount)
	survey.Starts = slices.Concat(listed[:survey.ListedCount], usual[:min(len(usual), usualCount)])
	runs, err := s.simulateCoarsely(ctx, survey.Starts)
	if err != nil {
		return nil, err
	}
	for axis, state := range m.States {
		for side := range state.Edges {
			if !isClamped(state, side) {
				continue
			}
			if contact := measureContact(m, runs, axis, side); slices.Contains(contact.IsReached, true) {
				survey.Contacts = append(survey.Contacts, contact)
			}
		}
	}
	if len(survey.Contacts) > 0 {
		survey.Variation, err = s.measureVariation(ctx, usual)
	}
	return survey, err
}

func isClamped(state sim.State, side int) bool {
	return state.Edges[side] == sim.Clamp && !state.IsTime() && !state.IsDiscrete()
}

// measureContact finds the rows of the runs from which the unclamped dynamics pass an edge within the next
// period, or come within two standard deviations of it.
func measureContact(m *sim.Model, runs []*sim.Run, axis, side int) EdgeContact {
	bound, outward := m.States[axis].Range.Lo, -1.0
	if side == 1 {
		bound, outward = m.States[axis].Range.Hi, 1
	}
	contact := EdgeContact{Axis: axis, Side: side, Bound: bound, IsReached: make([]bool, len(runs))}
	for r, run := range runs {
		x, u := sim.BatchOf(run.States...), sim.BatchOf(run.Controls...)
		rates := sim.NewBatch(m.Dim()+1, x.Len())
		m.System.Rates(x, u, rates[:m.Dim()], rates[m.Dim()])
		sigma := m.NewDiffusionBatch(x.Len())
		if m.Noise != nil {
			m.Noise.Matrix(x, u, sigma)
		}
		var contactTime, totalTime float64
		for k := range run.PeriodCount() {
			duration := run.Times[k+1] - run.Times[k]
			weight := duration * math.Exp(-m.Discount*run.Times[k])
			totalTime += weight
			displacement := outward*rates[axis][k]*duration + 2*math.Sqrt(m.Noise.Covariance(sigma, axis, axis, k)*duration)
			hasJumpedThere := m.Map != nil && x[axis][k+1] == bound // the rates leave the shocks out
			if displacement > outward*(bound-x[axis][k]) || hasJumpedThere {
				contactTime += weight
			}
		}
		if contactTime > 0 {
			contact.IsReached[r] = true
			contact.TimeFraction += contactTime / totalTime / float64(len(runs))
		}
	}
	if m.IsStochastic() && contact.TimeFraction > 0 {
		contact.IsReached = slices.Repeat([]bool{true}, len(runs))
	}
	return contact
}

// OptimizeInBox returns the return and the states of an optimized trajectory of a deterministic model that has the solution's system
// in another box, or NaN if it finds none. The solution, extended as a constant beyond its own box, supplies the guesses.
// It needs [SupportsPlanning].
func (s *Solution) OptimizeInBox(ctx context.Context, variant *sim.Model, start []float64) (payoff float64, states sim.Batch) {
	project := func(x sim.Batch) sim.Batch {
		projected := sim.NewBatch(len(x), x.Len())
		for i, column := range x {
			for k, coordinate := range column {
				projected[i][k] = s.Model.States[i].Project(coordinate)
			}
		}
		return projected
	}
	planner := &plan.Planner{
		Model:  variant,
		Value:  func(x sim.Batch, out []float64) { s.Value(project(x), out) },
		Policy: func(x, u sim.Batch) error { return s.Policy(project(x), u) },
	}
	if s.Heuristic != nil {
		planner.Heuristic = func(x sim.Batch, out []float64) { s.Heuristic(project(x), out) }
	}
	if t := findTrajectory(ctx, planner, start); t != nil {
		return t.Return, t.States
	}
	// The optimizer for discrete controls can fail on an arc along a clamped edge.
	if run, err := planner.Search(ctx, start, plan.FullEffort); err == nil && run.Outcome != sim.Timeout {
		return run.Return, sim.BatchOf(run.States...)
	}
	return math.NaN(), nil
}

// Summarize returns an edge's effect, given the change of the value at each start, which is not finite where it is unknown.
// The starts whose runs reach the edge are taken to be like those of them with a known change. The example is the listed
// start that changes most, or if the listed ones change far less than the usual ones, the upper quartile.
func (s *EdgeSurvey) Summarize(m *sim.Model, contact EdgeContact, changes []float64) EdgeEffect {
	effect := EdgeEffect{State: m.States[contact.Axis].Name, Bound: contact.Bound}
	var known []int
	for k, change := range changes {
		if vec.IsFinite(change) {
			known = append(known, k)
		}
	}
	computeEffect := func(from, to int) float64 {
		var sum, count float64
		for _, k := range known {
			if from <= k && k < to {
				sum += ComputeRelativeError(changes[k], s.Variation)
				count++
			}
		}
		return sum / max(count, 1) * float64(countTrue(contact.IsReached[from:to])) / float64(max(to-from, 1))
	}
	listedEffect, usualEffect := computeEffect(0, s.ListedCount), computeEffect(s.ListedCount, len(s.Starts))
	effect.Effect = max(listedEffect, usualEffect)
	if effect.Effect == 0 {
		return effect
	}
	known = slices.DeleteFunc(known, func(k int) bool { return changes[k] == 0 })
	slices.SortStableFunc(known, func(a, b int) int { return cmp.Compare(math.Abs(changes[b]), math.Abs(changes[a])) })
	example := known[len(known)/4]
	if listedEffect > usualEffect/2 {
		example = known[slices.IndexFunc(known, func(k int) bool { return k < s.ListedCount })]
	}
	effect.Start, effect.Change = s.Starts[example], changes[example]
	return effect
}
