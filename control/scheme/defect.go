package scheme

import (
	"math"
	"slices"

	"bellmesh/control/mdp"
	"bellmesh/sim"
)

const (
	// A path is truncated once its discount factor is below minDefectDiscount, or after fineDefectSteps rows. If most
	// of its return is then still to come, as when it slides along a constraint, it goes on up to maxDefectSteps
	// with rows of a whole period.
	fineDefectSteps, maxDefectSteps = 768, 1024
	minDefectDiscount               = 0.005
	// minDefectStep is the shortest row, in periods. Shorter ones would linger in the finest cells,
	// and longer ones would add a loss that V does not have.
	minDefectStep = 0.125
)

// ErrorEstimator estimates |V(x) − V*(x)| for a deterministic model, from the Bellman defects along the path of greedy
// rows from x; see [defectPath.estimateError]. It reads no more of the mesh than the path does, and a point's estimate
// does not depend on the other points. It is safe to use concurrently.
type ErrorEstimator struct{ v *ValueFunction }

// NewErrorEstimator returns the function's estimator. Its rows are integrated more precisely than the MDP's, so that
// the defects include the integrator's error. Its paths keep a run's margin, or rounding would take them across the
// boundary of the feasible set.
func (v *ValueFunction) NewErrorEstimator() ErrorEstimator {
	precise, grid := *v, *v.Grid
	precise.Grid = &grid
	if kernel, ok := v.RowFilter.(*viabilityKernel); ok {
		precise.RowFilter = kernel.withSolverError()
	}
	grid.Discretizer = NewDiscretizer(v.Model, v.Scheme)
	grid.precision.NonlinearityTolerance /= 4
	grid.precision.AbsoluteTolerance /= 100
	grid.precision.MaxSteps *= 4
	grid.precision.LocateEvents = true
	return ErrorEstimator{&precise}
}

// EstimateErrors is a [sim.Field]. Where V is −Inf it is 0 if every nearby vertex is certain to be infeasible, and
// otherwise +Inf. In a region it is 0.
func (e ErrorEstimator) EstimateErrors(x sim.Batch, out []float64) {
	e.EstimateErrorsUpTo(x, slices.Repeat([]float64{math.Inf(1)}, len(out)), out)
}

// EstimateErrorsUpTo is EstimateErrors, except that it writes some number above a point's limit as soon as
// the estimate is certain to exceed that limit.
func (e ErrorEstimator) EstimateErrorsUpTo(x sim.Batch, limits, out []float64) {
	v := e.v
	values := make([]float64, len(out))
	v.Interpolate(x, values)
	v.excludeTerminalViolations(x, values)
	isExact := make([]bool, len(out))
	v.Model.VisitRegionPayoffs(x, func(k int, _ float64) { isExact[k] = true })
	var paths []defectPath
	for k, value := range values {
		out[k] = 0
		switch {
		case isExact[k]:
		case !math.IsInf(value, -1):
			paths = append(paths, defectPath{index: k, state: x.Point(k, nil), discount: 1, limit: limits[k]})
		case !v.isCertainlyInfeasible(x.View(k, k+1, nil)) && !v.isCertainlyViolating(x.View(k, k+1, nil)):
			out[k] = math.Inf(1)
		}
	}
	v.followGreedyRows(paths, out)
	v.addRelaxationErrors(x, values, out)
}

// followGreedyRows advances the paths side by side, and writes the estimate of each to out once it ends.
func (v *ValueFunction) followGreedyRows(paths []defectPath, out []float64) {
	x := sim.NewBatch(v.Model.Dim(), len(paths))
	values := make([]float64, len(paths))
	starts := make([][]float64, len(out))
	for _, path := range paths {
		starts[path.index] = slices.Clone(path.state)
	}
	for step := 1; len(paths) > 0; step++ {
		x.Resize(len(paths))
		for k := range paths {
			x.Set(k, paths[k].state)
		}
		v.InterpolateBounded(x, values[:len(paths)])
		minStep := minDefectStep * v.Model.Period
		if step > fineDefectSteps {
			minStep = v.Model.Period
		}
		v.advancePaths(paths, x, values, minStep)
		unfinished := paths[:0]
		for k := range paths {
			path := &paths[k]
			estimate, lowerBound := path.estimateError()
			out[path.index] = estimate
			isLongEnough := step == maxDefectSteps || step >= fineDefectSteps && path.discount < 0.5
			if isLongEnough && v.Model.TimeBreakpoints != nil {
				out[path.index] *= v.computeExtrapolationFactor(starts[path.index], path.state)
			}
			if !(path.discount < minDefectDiscount || isLongEnough || lowerBound > path.limit) {
				unfinished = append(unfinished, *path)
			}
		}
		paths = unfinished
	}
}

// computeExtrapolationFactor returns the ratio of the discounted time from start to the horizon, to that from start to
// the end of a truncated path. Over a long series, the defects accumulate at a steady rate.
func (v *ValueFunction) computeExtrapolationFactor(start, end []float64) float64 {
	m := v.Model
	total := m.RemainingTime(sim.BatchOf(start), 0)
	covered := max(total-m.RemainingTime(sim.BatchOf(end), 0), m.Period)
	return max(1, m.IntegrateDiscount(total)/m.IntegrateDiscount(covered))
}

// advancePaths moves each path, which is at the point x with the given value, along its greedy row.
func (v *ValueFunction) advancePaths(paths []defectPath, x sim.Batch, values []float64, minStep float64) {
	operator := v.newOperator(v.ActionCount())
	doneCount := 0
	err := v.visitRows(x, minStep, func(w *workspace, rows mdp.Rows, localControls []float64, from, to int) error {
		actions := w.bestActions[:to-from]
		operator.Apply(rows, v.Values, actions, w.bestValues)
		u := sim.NewBatch(len(v.Model.Controls), to-from)
		for k, action := range actions {
			u.Set(k, v.GetControl(action, localControls, k))
		}
		if optimizer, ok := w.generator.(*controlOptimizer); ok {
			v.addHoldLosses(paths[from:to], w.stateView, u, optimizer.gradient)
		}
		for k, action := range actions {
			path := &paths[from+k]
			if action == mdp.StopAction || w.marginLimits[k] < 0 {
				v.failPath(path)
				continue
			}
			pointRows := rows.Slice(k*operator.ActionCount, (k+1)*operator.ActionCount, operator.RowWidth)
			action = v.choosePathAction(pointRows, action, path.recentDefect)
			row := pointRows.Slice(int(action), int(action)+1, operator.RowWidth)
			path.addDefect(float64(row.ComputeQValue(0, v.Values)) - values[from+k])
			v.followRow(path, row, v.GetControl(action, localControls, k))
		}
		doneCount = to
		return nil
	})
	switch {
	case err == nil:
	case len(paths) == 1:
		v.failPath(&paths[0])
	default: // a formula fails at some point, which must not affect the others
		for k := doneCount; k < len(paths); k++ {
			v.advancePaths(paths[k:k+1], x.View(k, k+1, nil), values[k:], minStep)
		}
	}
}

// choosePathAction returns the longest row of the greedy control whose Q-value is within a margin of the greedy row's,
// which halves the rows of a path, or else a terminal row as in [ValueFunction.GreedyPolicy].
// The loss of holding a continuous control is measured at the next row, so with one the last row is the shortest.
func (v *ValueFunction) choosePathAction(rows mdp.Rows, greedy mdp.Action, margin float64) mdp.Action {
	minQValue := rows.ComputeQValue(int(greedy), v.Values) - float32(margin)
	action := greedy + mdp.Action(v.StepCount()-1-int(greedy)%v.StepCount())
	for action > greedy && !(rows.ComputeQValue(int(action), v.Values) >= minQValue) {
		action--
	}
	if !v.Model.HasFiniteHorizon() {
		action, _ = v.preferTerminalAction(rows, action)
	}
	for v.DependsOnValue() && rows.Discount(int(action)) == 0 && int(action)%v.StepCount() > 0 && rows.Reward[action-1] != infeasible {
		action--
	}
	return action
}

// failPath ends a path that cannot continue. Nothing confirms the value that it was yet to collect.
func (v *ValueFunction) failPath(p *defectPath) {
	p.addDefect(-v.ComputePenaltyWeight())
	p.discount = 0
}

// followRow moves a path to the point that its row interpolates, which is the weighted mean of the row's vertices.
func (v *ValueFunction) followRow(p *defectPath, row mdp.Rows, control []float64) {
	p.hasSwitched = p.hasSwitched || p.control != nil && v.Model.IsSwitch(p.control, control)
	p.control = append(p.control[:0], control...)
	p.discount *= float64(row.Discount(0))
	if p.discount == 0 {
		return
	}
	x := p.state
	var vertex, displacement [sim.MaxStates]float64
	total := 0.0
	for j, weight := range row.Weight {
		if weight == 0 {
			continue
		}
		v.Space.Position(int(row.Next[j]), vertex[:len(x)])
		for i := range x {
			displacement[i] += float64(weight) * v.Model.States[i].Difference(x[i], vertex[i])
		}
		total += float64(weight)
	}
	for i := range x {
		p.displacement[i] = displacement[i] / total
		x[i] = v.Model.States[i].Project(x[i] + p.displacement[i])
	}
}
