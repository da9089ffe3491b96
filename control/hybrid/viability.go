package hybrid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/margin"
	"bellmesh/control/transition"
	"bellmesh/sim"
)

// Constraints enter the solver as the signed margin W of package margin, and a state is feasible where its interpolant is
// at least 0. A vertex is at risk if its margin is below its likely error. A transition must keep clear of those vertices,
// and a state that has no such transition takes the one of the greatest margin.
const (
	// greatestMargin is where positive margins saturate. It is below 1, since a chain in trouble selects the transitions that blur most.
	greatestMargin = 0.7
	// toleratedRisk is the weight on vertices at risk up to which a successor counts as safe.
	toleratedRisk = 0.02
	// infeasibleDeficit is the deficit of the margin 0; see computeDeficit.
	infeasibleDeficit = 0.5
)

// viability describes the feasible set at the vertices. Its arrays are nil if all are feasible.
type viability struct {
	margins []float64
	risks   []float64 // 1 at a vertex at risk, and otherwise 0
}

func (v *viability) isFeasible(vertex int) bool { return v.margins == nil || v.margins[vertex] >= 0 }

// isBesideBoundary reports whether a cell, whose corners count from first, has a feasible corner and one with a nearby risk.
func (v *viability) isBesideBoundary(nearbyRisks []float64, first int, corners []int32) bool {
	return v.margins != nil && slices.ContainsFunc(corners, func(c int32) bool { return nearbyRisks[first+int(c)] > 0 }) &&
		slices.ContainsFunc(corners, func(c int32) bool { return v.isFeasible(first + int(c)) })
}

// measureMarginChanges adds the mean change of the margin along each axis of a cell to out.
func (v *viability) measureMarginChanges(first int, corners []int32, out []float64) {
	for i := range out {
		for c, corner := range corners {
			out[i] += math.Abs(v.margins[first+int(corner)]-v.margins[first+int(corners[c^1<<i])]) / float64(len(corners))
		}
	}
}

// computeDeficit ranks a point by its interpolated margin and risk. It is 0 if the point is safe, and otherwise up to 1.
func computeDeficit(margin, risk float64) float64 {
	if risk > toleratedRisk || margin < 0 {
		return infeasibleDeficit - margin/2
	}
	return 0
}

// chargeDisplacements makes rows, whose stencils are in w.stencils, pay for the weight that has moved off infeasible vertices.
// It leaves the amounts in w.charges.
func (w *worker) chargeDisplacements(rows *transition.Rows) {
	s := &w.stencils
	w.charges = append(w.charges[:0], rows.Reward...)
	defer floats.Sub(w.charges, rows.Reward)
	charger := margin.Charger[float64]{
		States:     w.Model.States,
		IsFeasible: func(vertex int32) bool { return w.isFeasible(int(vertex)) },
		Position: func(vertex int, x []float64) {
			w.Layers.Positions(vertex, w.position)
			w.position.Point(0, x)
		},
	}
	for j, deficit := range s.deficits {
		// A search discards the unsafe successors, unless it ranks by value alone.
		if origin := rows.Origin[j]; deficit == 0 || w.ranking == byValue {
			vertices, _ := s.getEntries(j)
			charger.AddStencil(&rows.Reward[origin], vertices, s.unmovedWeights[j*s.width:][:s.width], rows.Probability[j]*rows.Discount[j])
		}
	}
	charger.ChargeRewards(func(x sim.Batch, out []float64) {
		w.previous.interpolateRewards(x, out)
		for k, value := range out {
			if value < stoppingFraction*w.stoppingValue { // it mixes in the stopping value
				out[k] = math.NaN()
			}
		}
	})
}

// hasFeasibleViolation reports whether the decision of a vertex that counts as feasible breaks a constraint.
func (p *policyIteration) hasFeasibleViolation() bool {
	for vertex, isViolating := range p.isViolating {
		if isViolating && p.isFeasible(vertex) {
			return true
		}
	}
	return false
}

// solveViability sets the margins and the risks, and gives the vertices at risk their safest controls.
//
// The equation has a row for a few fixed controls, and one for each vertex's safest decision so far. Unless the fixed ones
// are all that there is to choose, a search improves that decision between solves, as in policy iteration.
func (p *policyIteration) solveViability(ctx context.Context, scope searchScope) error {
	const maxPassCount, tolerance = 30, 2e-3 // of the mean change
	n := len(p.values)
	v := *p.ValueFunction
	v.events, v.controls = slices.Repeat([]int8{continuation}, n), cloneBatch(p.controls)
	v.isCorrected, v.risks = false, make([]float64, n)
	safest := &policyIteration{ValueFunction: &v, evaluation: p.evaluation, eventControls: cloneBatch(p.eventControls), advantages: make([]float64, n), workerCount: p.workerCount, hasPlateau: p.hasPlateau, seeksSafety: true}
	e := safest.newMarginEquation()
	for pass := range maxPassCount {
		previous := v.margins
		if previous != nil && !e.isExhaustive {
			if err := safest.improveSafety(ctx, scope); err != nil {
				return err
			}
		}
		if err := e.solveViability(ctx); err != nil {
			return err
		}
		scope.isGlobal = scope.isGlobal && previous == nil
		if e.isExhaustive || slices.Min(v.margins) >= 0 || pass > 0 && measureMeanDistance(previous, v.margins) <= tolerance {
			break
		}
	}
	p.hasPlateau = safest.hasPlateau
	if p.viability = (viability{}); slices.Min(v.margins) < 0 {
		p.viability = viability{margins: v.margins, risks: v.markVerticesAtRisk(e.constraints != nil)}
		p.nearbyRisks = p.reduceOverCells(p.reduceOverCells(p.risks, math.Max), math.Max)
	}
	for vertex, risk := range p.risks {
		if risk > 0 {
			p.controls.Set(vertex, v.controls.Point(vertex, nil))
		}
	}
	return p.prepare(ctx, p.workerCount)
}

// improveSafety makes the decisions greedy for the margins.
func (p *policyIteration) improveSafety(ctx context.Context, scope searchScope) error {
	if err := p.improve(ctx, scope); err != nil || slices.Max(p.events) == continuation {
		return err
	}
	return p.assembleWithoutLoops(ctx) // a loop of events would keep any margin
}

// markVerticesAtRisk returns 1 for each vertex whose margin is below the error that its fall towards a neighbor suggests.
// isDistance says that the margins are distances and not only signs, so that even a coarse cell locates the boundary.
func (v *ValueFunction) markVerticesAtRisk(isDistance bool) []float64 {
	least := v.reduceOverCells(v.margins, math.Min)
	risks := make([]float64, len(least))
	for vertex, w := range v.margins {
		fall := w - least[vertex]
		likelyError := min(float64(margin.EstimateError(float32(fall))), (1-2*toleratedRisk)*greatestMargin)
		if isDistance {
			likelyError = min(likelyError, fall/4)
		}
		if w < likelyError {
			risks[vertex] = 1
		}
	}
	return risks
}

// reduceOverCells returns, for each vertex, the least or the greatest entry of an array in the cells around it.
func (v *ValueFunction) reduceOverCells(array []float64, choose func(a, b float64) float64) []float64 {
	result := slices.Clone(array)
	v.visitCells(func(_, _, first int, corners []int32) {
		chosen := array[first+int(corners[0])]
		for _, corner := range corners[1:] {
			chosen = choose(chosen, array[first+int(corner)])
		}
		for _, corner := range corners {
			result[first+int(corner)] = choose(result[first+int(corner)], chosen)
		}
	})
	return result
}

// interpolateViability returns the margins and the risks at the points x.
func (v *ValueFunction) interpolateViability(x sim.Batch) viability {
	result, plain := viability{make([]float64, x.Len()), make([]float64, x.Len())}, *v
	plain.viability, plain.isCorrected = viability{}, false
	plain.visitStencils(x, func(s *stencils, j, k int) {
		result.margins[k], result.risks[k] = s.interpolate(j, v.margins), s.interpolate(j, v.risks)
	})
	return result
}

func cloneBatch(b sim.Batch) sim.Batch {
	clone := sim.NewBatch(len(b), b.Len())
	clone.CopyFrom(b)
	return clone
}
