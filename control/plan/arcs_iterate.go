package plan

import (
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// arcIterate is a grid with its linearization, condensed to the durations of its arcs. The nodes need not
// satisfy the dynamics: their defects are propagated linearly, as in the lifted Newton method, so cost and
// constraints are those of a single shooting to second order in the defects.
//
// Costs are minimized, and discounted to time 0.
type arcIterate struct {
	grid      arcGrid
	steps     []linearStep
	durations []float64 // per arc
	// tangents has, per node, the change of the state that closes the defects, and then the derivative of the
	// state and the time by each arc's duration.
	tangents []state

	cost      float64
	gradient  []float64 // of the cost, per arc
	hessian   []float64 // of the Lagrangian, by rows; only the lower triangle is set
	rows      []arcRow
	rowStore  []float64
	violation float64 // the largest, as a distance in fractions of the ranges
	defect    float64 // the largest of one step, in the same unit
	// nodeError is the sum of the squares of the defects and of the violations at the nodes as they are.
	nodeError float64

	finalDiscount, finalCost float64
	finalGradient            state
	costates                 []state // per node: the derivative of the Lagrangian by the state, then by the time
}

// linearStep is the linearization of one step.
type linearStep struct {
	arc int
	// fraction is the derivative of its duration by its arc's.
	fraction, startTime, discount, nonlinearity float64
	// These have the state's entries, then that of the running cost. end is not wrapped.
	end, startRates, endRates state
	// jacobian has a row per entry of end, with the derivatives by the state and then by the duration.
	jacobian [len(state{})]state
}

// getTangents returns the tangents of node k.
func (it *arcIterate) getTangents(k int) []state {
	count := 1 + len(it.durations)
	return it.tangents[k*count:][:count]
}

// loadBatch sets the optimizer's batch to the start, the control and the duration of each step.
func (o *arcOptimizer) loadBatch(g arcGrid) {
	n := g.stepCount()
	o.batch = resizeBatch(o.batch, o.dim+len(o.model.Controls)+1, n)
	o.x, o.u = o.batch[:o.dim], o.batch[o.dim:len(o.batch)-1]
	o.h = o.batch[len(o.batch)-1]
	for k := range n {
		o.x.Set(k, g[k].start[:])
		o.u.Set(k, o.model.Actions[g[k].action])
		o.h[k] = g[k].duration
	}
}

// resizeBatch returns a batch of the given size, in the memory of b if that suffices.
func resizeBatch(b sim.Batch, columnCount, n int) sim.Batch {
	if len(b) != columnCount || columnCount > 0 && cap(b[0]) < n {
		b = sim.NewBatch(columnCount, 2*n)
	}
	b.Resize(n)
	return b
}

// linearize evaluates an iterate's grid, and reports whether the result is finite.
func (o *arcOptimizer) linearize(it *arcIterate) bool {
	o.evaluationCount++
	for k := range it.grid[1:] {
		for i := range o.dim {
			if s := &o.model.States[i]; s.IsPeriodic() {
				it.grid[k+1].start[i] = s.Project(it.grid[k+1].start[i])
			}
		}
	}
	o.integrateSteps(it)
	o.condense(it)
	o.evaluateConstraints(it)
	sum := it.cost + it.violation + it.defect + dot(it.gradient, it.gradient)
	return vec.IsFinite(sum)
}

func (o *arcOptimizer) integrateSteps(it *arcIterate) {
	d, g, s := o.dim, it.grid, o.shooter
	o.loadBatch(g)
	s.integrate(o.x, o.u, o.h, true)
	it.steps = slices.Grow(it.steps[:0], g.stepCount())[:g.stepCount()]
	for output := range d + 1 {
		sign := 1.0
		if output == d {
			sign = o.costSign
		}
		for k := range it.steps {
			step := &it.steps[k]
			step.end[output] = sign * s.outputs[output][k]
			step.startRates[output] = sign * s.startRates[output][k]
			step.endRates[output] = sign * s.endRates[output][k]
		}
		for parameter := range d + 1 {
			for k, derivative := range s.getSensitivity(output, parameter) {
				it.steps[k].jacobian[output][parameter] = sign * derivative
			}
		}
	}
	it.durations = it.durations[:0]
	time, discount := 0.0, 1.0
	for from := 0; from < g.stepCount(); {
		to := g.findArcEnd(from)
		duration := g.sumDurations(from, to)
		for k := from; k < to; k++ {
			step := &it.steps[k]
			step.arc = len(it.durations)
			step.fraction = 1 / float64(to-from)
			if duration > 0 {
				step.fraction = g[k].duration / duration
			}
			step.startTime, step.discount = time, discount
			step.nonlinearity = s.nonlinearity[k]
			time += g[k].duration
			discount *= s.halfDiscounts[k] * s.halfDiscounts[k]
		}
		it.durations = append(it.durations, duration)
		from = to
	}
	it.finalDiscount = discount
}

// condense propagates the tangents, and sets the cost and its gradient.
func (o *arcOptimizer) condense(it *arcIterate) {
	d, beta := o.dim, o.model.Discount
	count := 1 + len(it.durations)
	it.tangents = vec.ResizeZeroed(it.tangents, len(it.grid)*count)
	changes := vec.ResizeZeroed(o.changes, count) // of the cost, along each tangent
	o.changes = changes
	it.defect, it.nodeError = 0, 0
	for k := range it.steps {
		step := &it.steps[k]
		before, after := it.getTangents(k), it.getTangents(k+1)
		for column := range step.arc + 2 {
			in, out := &before[column], &after[column]
			for i := range d {
				out[i] = dot(in[:d], step.jacobian[i][:])
			}
			out[d] = in[d]
			changes[column] += step.discount * (dot(in[:d], step.jacobian[d][:]) - beta*step.end[d]*in[d])
		}
		own := &after[1+step.arc]
		for i := range d {
			own[i] += step.fraction * step.jacobian[i][d]
			defect := step.end[i] - it.grid[k+1].start[i]
			if math.Abs(defect)*o.inverseWidths[i] > 0.5 {
				defect = o.model.States[i].Difference(it.grid[k+1].start[i], step.end[i])
			}
			after[0][i] += defect
			defect *= o.inverseWidths[i]
			it.defect, it.nodeError = max(it.defect, math.Abs(defect)), it.nodeError+defect*defect
		}
		own[d] += step.fraction
		changes[1+step.arc] += step.discount * step.fraction * step.jacobian[d][d]
		changes[0] += step.discount * step.end[d]
	}
	it.finalCost, it.finalGradient = 0, state{}
	if o.ending != nil {
		out := o.linearizeAtEnd(it, o.ending.Payoff)
		it.finalCost = o.costSign * it.finalDiscount * out[0][0]
		for i := range d {
			if o.ending.Payoff.DependsOn(0, i) {
				it.finalGradient[i] = o.costSign * it.finalDiscount * out[1+i][0]
			}
		}
		it.finalGradient[d] = -beta * it.finalCost
	}
	for column, tangent := range it.getTangents(len(it.steps)) {
		changes[column] += dot(tangent[:d+1], it.finalGradient[:])
	}
	it.cost = changes[0] + it.finalCost
	it.gradient = append(it.gradient[:0], changes[1:]...)
}

// loadPoint sets the optimizer's single point, and returns its state and control.
func (o *arcOptimizer) loadPoint(x *state, action int) (sim.Batch, sim.Batch) {
	o.point[:o.dim].Set(0, x[:])
	o.point[o.dim:].Set(0, o.model.Actions[action])
	return o.point[:o.dim], o.point[o.dim:]
}

// linearizeAtEnd linearizes a function at the final state. The result is valid until the next call.
func (o *arcOptimizer) linearizeAtEnd(it *arcIterate, f sim.SmoothFunction) sim.Batch {
	n := len(it.steps)
	return o.linearizeAt(f, &it.grid[n].start, it.grid[n-1].action)
}

// linearizeAt linearizes a function at one point. The result is valid until the next call.
func (o *arcOptimizer) linearizeAt(f sim.SmoothFunction, point *state, action int) sim.Batch {
	out := o.getPointOutputs(f.OutputCount() * (1 + len(o.point)))
	x, u := o.loadPoint(point, action)
	f.Linearize(x, u, out)
	return out
}

// getPointOutputs returns a batch of one point, which is valid until the next call.
func (o *arcOptimizer) getPointOutputs(columnCount int) sim.Batch {
	if len(o.pointOutputs) < columnCount {
		o.pointOutputs = sim.NewBatch(columnCount, 1)
	}
	return o.pointOutputs[:columnCount]
}

// applyStep writes to out the grid after a change of the arcs' durations, with the defects closed to first order.
// It shortens a step that would move a node too far for the linearization, and returns the fraction taken
// and the largest movement in the whole step.
func (o *arcOptimizer) applyStep(it *arcIterate, change []float64, out *arcIterate) (fraction, largest float64) {
	out.grid = append(out.grid[:0], it.grid...)
	for k := range it.steps {
		tangents := it.getTangents(k + 1)
		move := &out.grid[k+1].start
		*move = tangents[0]
		for arc := range it.steps[k].arc + 1 {
			addScaled(move[:o.dim], change[arc], tangents[1+arc][:])
		}
		for i, v := range move[:o.dim] {
			if distance := math.Abs(v) * o.inverseWidths[i]; distance > largest {
				largest = distance
			}
		}
	}
	fraction = min(1, o.maxMove/largest)
	for k := range it.steps {
		step, node := &it.steps[k], &out.grid[k+1].start
		for i := range o.dim {
			node[i] = it.grid[k+1].start[i] + fraction*node[i]
		}
		out.grid[k].duration = step.fraction * max(0, it.durations[step.arc]+fraction*change[step.arc])
	}
	return fraction, largest
}

// measureDefectMove returns the largest movement of a node that closes the defects, as a fraction of the ranges.
func (o *arcOptimizer) measureDefectMove(it *arcIterate) (largest float64) {
	for k := range it.grid {
		for i, v := range it.getTangents(k)[0][:o.dim] {
			largest = max(largest, math.Abs(v)*o.inverseWidths[i])
		}
	}
	return largest
}
