package plan

import "bellmesh/internal/vec"

// solveLeastNorm sets o.step to the change of the durations that satisfies an iterate's linearized constraints and moves
// its nodes least, which keeps a sensitive trajectory where its linearization holds. It overwrites the Hessian and the multipliers.
func (o *arcOptimizer) solveLeastNorm(it *arcIterate) bool {
	n := len(it.durations)
	it.hessian = vec.ResizeZeroed(it.hessian, n*n)
	for a := range n {
		it.hessian[a*n+a] = 0.1 * o.costScale / (o.timeScale * o.timeScale)
	}
	gradient := it.gradient
	o.changes = vec.ResizeZeroed(o.changes, n)
	it.gradient = o.changes
	o.addMovementPenalty(it, 1, it.gradient)
	ok := o.solveSubproblem(it, maxRadius, &o.step)
	it.gradient = gradient
	return ok
}

// addMovementPenalty adds to the Hessian that of the nodes' mean squared movement, times half the weight and the cost scale.
// It adds the gradient of that, which comes from closing the defects, to gradient if that is set.
func (o *arcOptimizer) addMovementPenalty(it *arcIterate, weight float64, gradient []float64) {
	n := len(it.durations)
	weight *= o.costScale / float64(len(it.steps))
	for k := range it.steps {
		tangents := it.getTangents(k + 1)[:it.steps[k].arc+2]
		for a, tangent := range tangents[1:] {
			for i, w := range o.inverseWidths[:o.dim] {
				tangent[i] *= w * w * weight
			}
			if gradient != nil {
				gradient[a] += dot(tangent[:o.dim], tangents[0][:])
			}
			for b := range a + 1 {
				it.hessian[a*n+b] += dot(tangent[:o.dim], tangents[1+b][:])
			}
		}
	}
}

// approachFeasibility takes damped Newton steps of least norm while the current iterate is far from feasible.
// It judges them by the nodes' own errors, since the condensed constraints of a sensitive trajectory mean little there.
func (o *arcOptimizer) approachFeasibility() {
	defer func() { o.maxMove = maxNodeMove }()
	for range 10 {
		it := o.current
		if max(it.defect, it.violation) < 2*nearFeasibility || !o.solveLeastNorm(it) || o.step.violation > feasibilityTolerance {
			return
		}
		for attempt := 0; ; attempt++ {
			fraction, move := o.applyStep(it, o.step.change, o.trial)
			if o.linearize(o.trial) && o.trial.nodeError < it.nodeError*(1-fraction/8) {
				o.maxMove = min(2*o.maxMove, maxNodeMove)
				break
			}
			if o.maxMove = fraction * move / 2.5; attempt == 2 {
				return
			}
		}
		o.current, o.trial = o.trial, o.current
	}
}

// restoreFeasibility takes Newton steps of least norm until the current iterate satisfies the dynamics and
// the constraints, and reports whether it does.
func (o *arcOptimizer) restoreFeasibility() bool {
	for range 12 {
		it := o.current
		if it.defect < feasibilityTolerance/30 && it.violation < feasibilityTolerance {
			it.assignMultipliers(o.multipliers)
			return true
		}
		if !o.solveLeastNorm(it) {
			return false
		}
		o.applyStep(it, o.step.change, o.trial)
		o.current, o.trial = o.trial, o.current
		if !o.linearize(o.current) {
			return false
		}
	}
	return false
}
