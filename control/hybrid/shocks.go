package hybrid

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/transition"
	"bellmesh/sim"
)

// gaussOrders are the Gauss rules that a continuous shock may get, if one is accurate enough. They are far cheaper
// than adaptive quadrature, but converge slowly at a kink.
var gaussOrders = []int32{3, 5, 9}

// hasContinuousShocks reports whether any shock needs a quadrature rule.
func hasContinuousShocks(m *sim.Model) bool {
	return m.Map != nil && slices.ContainsFunc(m.Map.Shocks, func(s sim.Shock) bool { return s.Distribution != sim.Categorical })
}

// calibrateQuadrature gives each continuous shock the cheapest rule whose mean error, at vertices that are sampled by
// their influence, is small beside that of interpolation. It reports whether any order has risen.
func (p *policyIteration) calibrateQuadrature(ctx context.Context, influence []float64) (hasRisen bool, err error) {
	const sampleCount = 32
	tolerance := p.variation * max(0.02/math.Pow(p.computeResolution(), 2), 1e-6)
	if p.Layers.Dim() == 0 {
		tolerance = 1e-6 * p.variation
	}
	p.quadratureTolerance, p.quadratureError = tolerance, 0
	trial := *p.ValueFunction
	w := trial.acquireWorker(0)
	defer w.release()
	p.loadSample(w, sampleByWeight(influence, sampleCount))
	points := w.continuing
	// The other shocks have their cheapest rule meanwhile.
	computeScores := func(shock int, order int32) []float64 {
		trial.orders = p.getInitialOrders()
		trial.orders[shock] = order
		err = cmp.Or(err, ctx.Err(), w.scoreOption(continuation, points))
		return slices.Clone(points.scores)
	}
	orders := slices.Clone(p.orders)
	adaptiveCount := 0
	for shock, s := range p.Model.Map.Shocks {
		if s.Distribution == sim.Categorical {
			continue
		}
		reference := computeScores(shock, transition.Adaptive)
		var distance float64 // of the last rule tried
		index := slices.IndexFunc(gaussOrders, func(order int32) bool {
			if p.orders[shock] != transition.Adaptive && order < p.orders[shock] {
				return false
			}
			distance = measureMeanDistance(computeScores(shock, order), reference)
			return distance <= 4*tolerance
		})
		if index < 0 && adaptiveCount < maxAdaptiveShocks {
			orders[shock] = transition.Adaptive
			adaptiveCount++
			distance = 2 * tolerance
		} else if index < 0 {
			orders[shock] = gaussOrders[len(gaussOrders)-1]
		} else {
			orders[shock] = gaussOrders[index]
		}
		p.quadratureError += 2 * distance
		hasRisen = hasRisen || orders[shock] != p.orders[shock] && p.orders[shock] != transition.Adaptive
	}
	p.orders = orders
	return hasRisen, cmp.Or(err, p.prepare(ctx, p.workerCount))
}

// maxAdaptiveShocks bounds the shocks with adaptive quadrature, each of which multiplies the work by about 50.
const maxAdaptiveShocks = 2

// measureMeanDistance returns the mean distance of two lists of scores where both are feasible.
func measureMeanDistance(a, b []float64) (mean float64) {
	for k, score := range a {
		if min(score, b[k]) > minFeasibleScore {
			mean += math.Abs(score-b[k]) / float64(len(a))
		}
	}
	return mean
}

// sampleByWeight returns count indices at evenly spaced levels of the weights' cumulative sum.
func sampleByWeight(weights []float64, count int) []int {
	sums := floats.CumSum(make([]float64, len(weights)), weights)
	indices := make([]int, count)
	for k := range indices {
		index, _ := slices.BinarySearch(sums, sums[len(sums)-1]*(float64(k)+0.5)/float64(count))
		indices[k] = min(index, len(sums)-1)
	}
	return indices
}
