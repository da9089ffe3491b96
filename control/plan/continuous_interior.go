package plan

import (
	"context"
	"math"

	"bellmesh/internal/vec"

	"gonum.org/v1/gonum/floats"
)

// interiorSolver solves a transcription by a primal-dual interior-point method with a filter line search
// (Wächter and Biegler, 2006), whose Newton steps are Riccati recursions.
type interiorSolver struct {
	transcription
	// valueRange is the variation of the value function over the box, or 0 if it is unknown.
	valueRange float64

	costScale       float64 // see updateCostScale
	barrier         float64 // μ
	relativeBarrier float64 // μ over the costScale at which it was set
	hasHessians     bool    // they are computed for the next direction already
	damping         float64 // the Levenberg-Marquardt term, relative to costScale
	// suboptimality estimates by how much the cost exceeds the program's local minimum.
	suboptimality float64

	filter          []filterEntry
	trial, diagonal []float64
}

// filterEntry is an iterate's constraint violation and its cost with the barriers.
type filterEntry struct{ violation, cost float64 }

const (
	// The barrier parameters are relative to the cost scale.
	coldBarrier  = 1e-2
	warmBarrier  = 1e-4
	finalBarrier = 1e-6

	maxViolation = 1e-8 // summed over the constraints of a solution
	// dualRegularization, relative to 1/costScale, turns an equality into a stiff term of its node's Hessian.
	dualRegularization = 1e-9
	minDamping         = 1e-6
)

// updateCostScale sets the magnitude to which tolerances are relative: that of the costs, without a constant offset.
func (s *interiorSolver) updateCostScale() {
	s.costScale = floats.Norm(s.costs, 1)
	if s.valueRange > 0 {
		s.costScale = min(s.costScale, s.valueRange)
	}
	// The floor applies where the cost vanishes, as at an equilibrium.
	floor := s.model.Scales.RunningPayoff.Width() * s.model.Scales.MinCrossingTime
	if !(floor > 0 && floor < math.Inf(1)) {
		floor = s.valueRange
	}
	s.costScale = max(s.costScale, 1e-6*min(floor, s.valueRange))
	if s.costScale == 0 {
		s.costScale = max(floor, 1)
	}
}

// initialize moves the slacks and the duals near the central path of a relative barrier parameter.
func (s *interiorSolver) initialize(barrier float64) {
	s.roundKinks(barrier)
	s.evaluate(s.variables, true)
	s.updateCostScale()
	s.updateMargins()
	s.relativeBarrier = barrier
	s.barrier = barrier * s.costScale
	s.damping = 0
	s.suboptimality = s.costScale
	s.hasHessians = false
	if barrier >= coldBarrier {
		s.damping = 0.1
	}
	for i := range s.rows {
		row := &s.rows[i]
		if row.isEquality {
			continue
		}
		target := s.barrier * row.weight
		minSlack := min(target/row.dual, 10*barrier, 0.02)
		for j := 0; j < len(s.x) && row.kind == controlRow; j++ { // a control with a wide range must not displace the states far
			minSlack = min(minSlack, 0.01*s.widths[j]*math.Abs(row.factor/s.jacobians[(row.node*s.size+j)*s.size+row.index]))
		}
		row.slack = max(math.Abs(row.value), minSlack)
		row.dual = max(row.dual, target/row.slack)
		if row.kind == controlRow && row.slack != row.value {
			s.variables[row.node*s.size+row.index] = row.bound + row.slack/row.factor
		}
	}
	s.evaluate(s.variables, true)
	s.diagonal = vec.ResizeZeroed(s.diagonal, len(s.variables))
	s.trial = vec.ResizeZeroed(s.trial, len(s.variables))
	for i := range s.diagonal {
		s.diagonal[i] = s.weights[i/s.size] / (s.widths[i%s.size] * s.widths[i%s.size])
	}
	for i := range s.rows {
		if row := &s.rows[i]; row.kind == controlRow {
			row.slack = row.value
		}
	}
	s.filter = s.filter[:0]
}

// minimize iterates from a relative barrier parameter, and reports whether it ends at a feasible point.
// If it stalls, as at a kink, it gives up optimality for feasibility, and suboptimality says how much.
func (s *interiorSolver) minimize(ctx context.Context, barrier float64, maxIterations int) bool {
	const maxIterationsPerBarrier, maxShortSteps, maxRestorations, maxDamping = 25, 12, 12, 1e4
	if s.hasRoundedKinks() {
		barrier = max(barrier, 10*warmBarrier)
	}
	s.initialize(barrier)
	current := s.measure(0)
	violationLimit := max(1, 2*current.violation)
	barrierIterations := 0
	shortSteps := 0
	restorations := 0
	for iteration := 0; ctx.Err() == nil && shortSteps < maxShortSteps && restorations <= maxRestorations; iteration++ {
		if !s.computeDirection() {
			return false
		}
		model := s.computeRowSteps()
		decrement := model.decrement * max(1, s.damping) // which damping must not hide
		isFinal := s.barrier <= 2*finalBarrier*s.costScale
		if restorations == 0 {
			s.suboptimality = min(decrement+2*s.barrier, max(s.suboptimality, 2*s.barrier))
		}
		if current.violation < maxViolation && (isFinal && decrement < s.barrier || restorations > 0) {
			return true
		}
		step, maxStep := s.searchLine(current, model, violationLimit)
		s.takeStep(step)
		s.updateCostScale()
		s.adaptDamping(step, maxStep)
		barrierIterations++
		shortSteps++
		if (step > 0.02 || -step*model.slope > 0.02*s.costScale) && s.damping < maxDamping {
			shortSteps = 0
		}
		isStalled := barrierIterations >= maxIterationsPerBarrier && current.violation < 1e-3 || s.damping >= maxDamping && current.violation < 1e-6
		switch {
		case restorations > 0 || iteration >= maxIterations || isStalled && isFinal:
			restorations++ // heavy damping leaves only the least change that satisfies the constraints
			s.damping = max(40*s.damping, 1)
			s.filter = s.filter[:0]
		case s.barrier < 0.01*s.relativeBarrier*s.costScale: // the guess had almost no cost
			s.initialize(s.relativeBarrier)
			shortSteps = 0
		case isStalled:
			s.damping = min(s.damping, 1)
			barrierIterations, shortSteps = 0, 0
			s.reduceBarrier(step)
		case !isFinal && step > 0.5 && decrement < 5*s.barrier:
			barrierIterations = 0
			s.reduceBarrier(step)
		}
		current = s.measure(0)
	}
	return false
}

// adaptDamping raises the damping if the line search had to backtrack far, and lowers it after a long step.
func (s *interiorSolver) adaptDamping(step, maxStep float64) {
	switch {
	case step < 0.3*maxStep:
		s.damping = max(10*s.damping, 1e-3)
	case step < 0.1: // the bounds cut the step short, and less damping would only lengthen the direction
	case s.damping > minDamping:
		s.damping /= 4
	default:
		s.damping = 0
	}
}

// reduceBarrier moves on to the next barrier parameter, the further the longer the last step.
func (s *interiorSolver) reduceBarrier(step float64) {
	reduction := 0.2
	if s.hasRoundedKinks() {
		reduction = 0.37 // which halves their radius
	} else if step == 1 {
		reduction = 0.1
	}
	s.setBarrier(max(reduction*min(s.barrier/s.costScale, coldBarrier), finalBarrier))
}

// setBarrier changes the relative barrier parameter, and with it the radius of the kinks and the margins.
func (s *interiorSolver) setBarrier(barrier float64) {
	s.relativeBarrier = barrier
	s.barrier = barrier * s.costScale
	if s.hasRoundedKinks() {
		// The curvature at the old radius gives the tangent of the central path; that at the new one overshoots.
		s.computeHessians()
		s.hasHessians = true
		s.roundKinks(barrier)
		s.evaluate(s.variables, true)
	}
	s.updateMargins()
	s.filter = s.filter[:0]
}
