package adaptive

import (
	"context"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

// Interpolation gives a chain a small probability of a costly exit that the true run avoids. A huge cost turns that into a
// large error, and takes every vertex to the boundary of the states that must pay it. So the mesh is solved and refined with a
// stopping value just below the values of the states that need not pay. restoreExitCosts then gives the others their true values.

// computeStopProbabilities returns the probability that the policy's chain, without its discount, ever takes the stop action.
func (e *bellmanEquation) computeStopProbabilities(ctx context.Context, policy []mdp.Action) ([]float32, error) {
	chain, err := e.BuildChain(ctx, policy, e.workers)
	if err != nil {
		return nil, err
	}
	probabilities := make([]float32, e.StateCount)
	for vertex, action := range policy {
		row := chain.Rows(vertex, vertex+1)
		if action == mdp.StopAction {
			probabilities[vertex] = 1
		}
		row.Reward[0] = probabilities[vertex]
		discount := row.Discount(0)
		for j := 0; j < len(row.Weight) && discount > 0; j++ {
			row.Weight[j] /= discount
		}
	}
	_, err = e.solver.Solve(ctx, &chain.MDP, probabilities, mdp.Options{Tolerance: 1e-3, MaxSweeps: 1000, Workers: e.workers})
	return probabilities, err
}

// restoreExitCosts returns v without the exit bound, which is v itself if there is none. The vertices whose chain more likely
// than not stops at the bound are solved again with the true rewards, while the others keep their values.
func (e *bellmanEquation) restoreExitCosts(ctx context.Context, v *scheme.ValueFunction, policy []mdp.Action) (*scheme.ValueFunction, error) {
	if v.StoppingValue == e.stoppingValue {
		return v, nil
	}
	probabilities, err := e.computeStopProbabilities(ctx, policy)
	if err != nil {
		return nil, err
	}
	var paying []int32
	isBoundTight := false
	for vertex, probability := range probabilities {
		if probability > 0.5 && v.IsFeasible(int32(vertex)) {
			paying = append(paying, int32(vertex))
		}
		isBoundTight = isBoundTight || probability < 0.02 && e.exitBound.IsTight(float64(v.Values[vertex]-v.StoppingValue))
	}
	if isBoundTight { // some vertices may have stopped only because their runs are costly
		e.exitBound.Lower()
	}
	restored := *v
	restored.StoppingValue = e.stoppingValue
	restored.Values = slices.Clone(v.Values)
	if len(paying) == 0 {
		return &restored, nil
	}
	m := e.Restrict(paying, v.Values)
	m.StoppingValue = e.stoppingValue
	worstExit := float32(max(e.exitBound.WorstExit-v.Offset.Level, -1e30))
	values := slices.Repeat([]float32{worstExit}, len(paying))
	if v.Model.MustTerminate() && !canOpponentStallValues(v.Model) {
		values = slices.Repeat([]float32{e.stoppingValue}, len(paying))
	}
	options := mdp.Options{Tolerance: float32(roughTolerance * e.exitBound.Depth), MaxSweeps: 2000, Workers: e.workers}
	_, err = e.addStrategyIteration(e.solver.Solve)(ctx, m, values, options)
	for index, vertex := range paying {
		restored.Values[vertex] = values[index]
	}
	return &restored, err
}

// newCostlyExitTest returns [control.Solution.PaysCostlyExit] for a model, or nil if it has no costly exit.
func newCostlyExitTest(m *sim.Model) func(value float64) bool {
	b := m.EstimateExitBound()
	if !b.IsActive() {
		return nil
	}
	return func(value float64) bool { return b.IsFarBelow(m.Sense.Sign() * value) }
}
