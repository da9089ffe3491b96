package plan

import (
	"math"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// computeCostates integrates the adjoint equation of the Lagrangian, cost − Σ multiplier·constraint, backwards.
func (o *arcOptimizer) computeCostates(it *arcIterate) {
	d := o.dim
	it.costates = vec.ResizeZeroed(it.costates, len(it.grid))
	it.costates[len(it.steps)] = it.finalGradient
	for i := range it.rows {
		if row := &it.rows[i]; row.multiplier > 0 {
			addScaled(it.costates[row.step][:d+1], -row.multiplier*(1-row.fraction), row.startNormal[:])
			addScaled(it.costates[row.step+1][:d+1], -row.multiplier*row.fraction, row.endNormal[:])
		}
	}
	for k := len(it.steps) - 1; k >= 0; k-- {
		step := &it.steps[k]
		before, after := &it.costates[k], &it.costates[k+1]
		for i := range d {
			addScaled(before[:d], after[i], step.jacobian[i][:])
		}
		addScaled(before[:d], step.discount, step.jacobian[d][:])
		before[d] += after[d] - o.model.Discount*step.discount*step.end[d]
	}
}

// quadraticForm is a symmetric matrix over the state and the time.
type quadraticForm [len(state{})]state

// addQuadraticForm adds TᵀMT to the iterate's Hessian, where T holds the tangents of the first arcs.
func (o *arcOptimizer) addQuadraticForm(it *arcIterate, form *quadraticForm, tangents []state) {
	size, n := o.dim+1, len(it.durations)
	for a := range tangents {
		var product state
		for i := range size {
			product[i] = dot(tangents[a][:size], form[i][:])
		}
		row := it.hessian[a*n:][:a+1]
		for b := range row {
			row[b] += dot(product[:size], tangents[b][:])
		}
	}
}

// readHessian returns factor times the block by the state of point k of a lower triangle.
func (o *arcOptimizer) readHessian(triangle sim.Batch, k int, factor float64) (form quadraticForm) {
	for i := range o.dim {
		for j := range i + 1 {
			form[i][j] = factor * triangle[i*(i+1)/2+j][k]
			form[j][i] = form[i][j]
		}
	}
	return form
}

// interpolateTangents returns the derivatives by the durations at a fraction of step k. They are valid until the next call.
func (o *arcOptimizer) interpolateTangents(it *arcIterate, k int, fraction float64) []state {
	o.tangents = append(o.tangents[:0], it.getTangents(k)[1:it.steps[k].arc+2]...)
	after := it.getTangents(k + 1)[1:]
	for arc := range o.tangents {
		tangent := &o.tangents[arc]
		for i := range o.dim + 1 {
			tangent[i] += fraction * (after[arc][i] - tangent[i])
		}
	}
	return o.tangents
}

// computeHessian sets the Hessian of the Lagrangian by the durations, from the rows' multipliers.
// Each step counts as h·H at its midpoint, where H = λ·f + e^(−βt) r is the Hamiltonian, which is exact to second order in h.
func (o *arcOptimizer) computeHessian(it *arcIterate) {
	d, n := o.dim, len(it.durations)
	beta, dynamics := o.model.Discount, o.shooter.dynamics
	o.computeCostates(it)
	it.hessian = vec.ResizeZeroed(it.hessian, n*n)
	o.loadBatch(it.grid)
	o.weights = resizeBatch(o.weights, d+1, len(it.steps))
	for k := range it.steps {
		step := &it.steps[k]
		for i := range d {
			o.x[i][k] = (o.x[i][k]+step.end[i])/2 + o.h[k]*(step.startRates[i]-step.endRates[i])/8
			o.weights[i][k] = (it.costates[k][i] + it.costates[k+1][i]) / 2
		}
		o.weights[d][k] = o.costSign * step.discount / (1 + beta*o.h[k]/2)
	}
	inputCount := len(o.point)
	o.stage = resizeBatch(o.stage, (d+1)*(1+inputCount), len(it.steps))
	o.triangle = resizeBatch(o.triangle, inputCount*(inputCount+1)/2, len(it.steps))
	dynamics.Linearize(o.x, o.u, o.stage)
	dynamics.ComputeHessian(o.x, o.u, o.weights, o.triangle)
	for k := range it.steps {
		step, h := &it.steps[k], o.h[k]
		form := o.readHessian(o.triangle, k, h)
		var gradient state // of H
		for _, entry := range o.nonZeros {
			output, i := entry[0], entry[1]
			term := o.weights[output][k] * o.stage[d+1+output*inputCount+i][k]
			gradient[i] += term
			if output == d {
				form[i][d], form[d][i] = -beta*h*term, -beta*h*term
			}
		}
		gradient[d] = -beta * o.weights[d][k] * o.stage[d][k]
		form[d][d] = -beta * h * gradient[d]
		tangents := o.interpolateTangents(it, k, 0.5)
		o.addQuadraticForm(it, &form, tangents)
		for arc := range tangents {
			term := step.fraction * dot(gradient[:d+1], tangents[arc][:])
			if arc == step.arc {
				term *= 2
			}
			it.hessian[step.arc*n+arc] += term
		}
	}
	o.addFinalCurvature(it)
	o.addConstraintCurvature(it)
}

// computePointHessian returns weight times the Hessian by the state of one output of a function, at a fraction of step k.
func (o *arcOptimizer) computePointHessian(it *arcIterate, f sim.SmoothFunction, output, k int, fraction, weight float64) quadraticForm {
	point := o.interpolateState(it, k, fraction)
	out := o.getPointOutputs(f.OutputCount() + len(o.triangle))
	weights, triangle := out[:f.OutputCount()], out[f.OutputCount():]
	for _, column := range weights {
		column[0] = 0
	}
	weights[output][0] = weight
	x, u := o.loadPoint(&point, it.grid[k].action)
	f.ComputeHessian(x, u, weights, triangle)
	return o.readHessian(triangle, 0, 1)
}

func (o *arcOptimizer) addFinalCurvature(it *arcIterate) {
	if o.ending == nil {
		return
	}
	d, last := o.dim, len(it.steps)-1
	form := o.computePointHessian(it, o.ending.Payoff, 0, last, 1, o.costSign*it.finalDiscount)
	for i := range d + 1 {
		form[i][d] = -o.model.Discount * it.finalGradient[i]
		form[d][i] = form[i][d]
	}
	o.addQuadraticForm(it, &form, it.getTangents(last + 1)[1:])
}

func (o *arcOptimizer) addConstraintCurvature(it *arcIterate) {
	d, n := o.dim, len(it.durations)
	for i := range it.rows {
		row := &it.rows[i]
		if row.multiplier == 0 {
			continue
		}
		if row.kind == pathConstraint || row.kind == endingConstraint {
			f := o.model.SmoothForm().Path
			if row.kind == endingConstraint {
				f = o.ending.Constraints
			}
			if form := o.computePointHessian(it, f, row.index, row.step, row.fraction, -row.multiplier*row.sign*row.scale); form != (quadraticForm{}) {
				o.addQuadraticForm(it, &form, o.interpolateTangents(it, row.step, row.fraction))
			}
		}
		if row.slopeChange == 0 {
			continue
		}
		// The time of a minimum moves with the durations, which adds −(δġ)²/g̈ to its second differential.
		slopes := vec.ResizeZeroed(o.changes, n)
		o.changes = slopes
		before, after := it.getTangents(row.step)[1:], it.getTangents(row.step + 1)[1:]
		for a := range slopes {
			slopes[a] = dot(row.endNormal[:d], after[a][:]) - dot(row.startNormal[:d], before[a][:])
			addScaled(it.hessian[a*n:][:a+1], row.multiplier*slopes[a]/row.slopeChange, slopes)
		}
	}
}

// estimateIntegrationError returns the effect on the Lagrangian of halving every step, with no cancellation between steps.
// The costates must be set.
func (o *arcOptimizer) estimateIntegrationError(it *arcIterate) (total float64) {
	d, s := o.dim, o.shooter
	o.loadBatch(it.grid)
	for k := range o.h {
		o.h[k] /= 2
	}
	s.integrate(o.x, o.u, o.h, false)
	o.changes = append(o.changes[:0], s.outputs[d]...)
	o.x.CopyFrom(s.outputs)
	s.integrate(o.x, o.u, o.h, false)
	for k := range it.steps {
		step := &it.steps[k]
		change := step.discount * (o.costSign*(o.changes[k]+s.halfDiscounts[k]*s.halfDiscounts[k]*s.outputs[d][k]) - step.end[d])
		for i := range d {
			change += it.costates[k+1][i] * (s.outputs[i][k] - step.end[i])
		}
		total += math.Abs(change)
	}
	return total
}
