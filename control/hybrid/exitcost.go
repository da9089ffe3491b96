package hybrid

import (
	"context"
	"math"
	"slices"
)

// Interpolation gives a chain a small probability of a costly exit that the true run avoids. So while a [sim.ExitBound] is
// active, the mesh is solved and refined with that bound as the value of the stop action. The vertices that cannot rule out
// stopping are then solved again with the true costs. The values of the others are exact, since their runs never see the bound.

// getStopActionValue returns the value of the stop action.
func (s *Solver) getStopActionValue() float64 {
	if s.exitBound.IsActive() {
		return max(s.exitBound.Value(), s.stoppingValue)
	}
	return s.stoppingValue
}

// setStopActionValue changes the value of the stop action. The values that were at the previous one move with it.
func (p *policyIteration) setStopActionValue(stopActionValue float64) {
	for vertex, value := range p.values {
		if value < stopActionValue || value <= p.stopActionValue && !math.IsInf(stopActionValue, -1) {
			p.values[vertex] = stopActionValue
		}
	}
	p.stopActionValue = stopActionValue
}

// findPayingVertices marks the feasible vertices whose chain more likely than not stops, if each step takes its worst outcome.
func (p *policyIteration) findPayingVertices(ctx context.Context) ([]bool, error) {
	e := &marginEquation{policyIteration: p, responses: [][]float64{p.newBlankVector()}}
	if err := e.assembleRows(ctx); err != nil {
		return nil, err
	}
	for index := range e.equation.Blocks {
		clear(e.equation.Blocks[index].Growth)
	}
	margins, err := e.solve(ctx, nil, 30*marginTolerance)
	isPaying := make([]bool, len(margins))
	for vertex, w := range margins {
		isPaying[vertex] = w < (greatestMargin-1)/2 && p.isFeasible(vertex)
	}
	return isPaying, err
}

// reviseExitBound lowers a bound that may have cut off the values of ordinary runs, and reports whether it has done so. It gives
// the bound up where chance leads most usual starts to an exit, since the value is then set by that probability.
func (s *Solver) reviseExitBound(p *policyIteration, isPaying []bool) (hasChanged bool) {
	least, atRiskWeight, clearWeight := math.Inf(1), 0.0, 0.0
	for vertex, value := range p.values {
		switch {
		case !p.isFeasible(vertex) || p.events[vertex] == stopAction && !p.isRestVertex(vertex):
		case isPaying[vertex]:
			atRiskWeight += p.usualWeights[vertex]
		default:
			least, clearWeight = min(least, value), clearWeight+p.usualWeights[vertex]
		}
	}
	switch {
	case s.Model.IsStochastic() && atRiskWeight > clearWeight:
		s.exitBound.Depth = 0
	case clearWeight == 0 || s.exitBound.IsTight(least-p.stopActionValue):
		s.exitBound.Lower()
	default:
		return false
	}
	return true
}

// restoreExitCosts returns the solution without the exit bound, in which the vertices that isPaying marks are solved again.
func (p *policyIteration) restoreExitCosts(ctx context.Context, isPaying []bool, worstExit float64) (*policyIteration, error) {
	const maxIterationCount, tolerance = 20, 1e-4 // of the mean relative change
	v, restored := *p.ValueFunction, *p
	v.values, v.events, v.controls = slices.Clone(v.values), slices.Clone(v.events), cloneBatch(v.controls)
	v.boundValue, v.ordinaryVariation = p.stopActionValue, max(v.variation, math.SmallestNonzeroFloat32)
	restored.ValueFunction, restored.evaluation, restored.eventControls = &v, &evaluation{}, cloneBatch(p.eventControls)
	restored.stopActionValue, restored.isSelected = p.stoppingValue, isPaying
	if v.Model.MustTerminate() {
		v.gain = -v.stoppingValue * v.extraDiscount
	}
	payingCount := 0
	for vertex := range v.values {
		if isPaying[vertex] {
			v.values[vertex], payingCount = worstExit, payingCount+1
		}
	}
	for iteration := 0; iteration < maxIterationCount && payingCount > 0; iteration++ {
		previous := slices.Clone(v.values)
		if err := v.prepare(ctx, p.workerCount); err != nil {
			return nil, err
		}
		if err := restored.improveAndEvaluate(ctx, searchScope{isGlobal: true}); err != nil {
			return nil, err
		}
		change := 0.0
		for vertex, value := range v.values {
			change += math.Abs(value-previous[vertex]) / (math.Abs(value) + math.Abs(worstExit))
		}
		if change <= tolerance*float64(payingCount) {
			break
		}
	}
	v.gain = p.gain
	return &restored, v.prepare(ctx, p.workerCount)
}
