package plan

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// getStiffness returns the curvature of a row's term in the Newton system, and the value that the step aims it at.
func (s *interiorSolver) getStiffness(row *constraintRow) (stiffness, target float64) {
	compliance := dualRegularization / s.costScale
	if row.isEquality {
		return 1 / compliance, 0
	}
	if row.kind == controlRow {
		compliance = 0
	}
	return row.dual / (row.slack + compliance*row.dual), s.barrier * row.weight / row.dual
}

// computeDirection solves the Newton system, with as much damping as makes it convex.
func (s *interiorSolver) computeDirection() bool {
	size := s.size
	if !s.hasHessians {
		s.computeHessians()
	}
	s.hasHessians = false
	copy(s.gradients, s.costGradients)
	for i := range s.rows {
		row := &s.rows[i]
		stiffness, target := s.getStiffness(row)
		force := row.dual + stiffness*(target-row.value)
		if row.gradient == nil {
			index := row.node*size + row.index
			s.gradients[index] -= force * row.factor
			s.hessians[index*size+row.index] += stiffness * row.factor * row.factor
			continue
		}
		addMultiple(s.getVector(s.gradients, row.node), -force, row.gradient)
		for j, derivative := range row.gradient {
			addMultiple(s.hessians[(row.node*size+j)*size:][:j+1], stiffness*derivative, row.gradient)
		}
	}
	for !s.factorize(s.damping*s.costScale, s.diagonal) {
		s.damping = max(6*s.damping, 100*minDamping)
		if s.damping > 1e14 {
			return false
		}
	}
	s.solve()
	return true
}

// stepModel is what the quadratic program predicts for a full step.
type stepModel struct {
	slope     float64 // the derivative of the cost with its barriers
	decrement float64 // the squared Newton decrement: about twice the change in cost that is still to come
	penalty   float64 // the constraints' violations, weighted by the magnitudes of their multipliers
}

// computeRowSteps sets the steps of the slacks and the duals.
func (s *interiorSolver) computeRowSteps() stepModel {
	slope := floats.Dot(s.costGradients, s.direction)
	violationCost, violationMagnitude := 0.0, 0.0
	addViolation := func(cost float64) {
		violationCost += cost
		violationMagnitude += math.Abs(cost)
	}
	for i := range s.rows {
		row := &s.rows[i]
		stiffness, target := s.getStiffness(row)
		row.dualStep = stiffness * (target - row.value - s.computeRowChange(row))
		addViolation(-(row.dual + row.dualStep) * (row.value - row.slack))
		if !row.isEquality {
			row.slackStep = target - row.slack - row.slack/row.dual*row.dualStep
			slope -= s.barrier * row.weight * row.slackStep / row.slack
		}
	}
	for i, costate := range s.costates[s.size:] {
		addViolation(costate * s.defects[i])
	}
	return stepModel{slope, math.Abs(violationCost-slope) + math.Abs(violationCost), violationMagnitude}
}

// measure returns the filter entry of the evaluated point, with the slacks advanced by a step.
func (s *interiorSolver) measure(step float64) filterEntry {
	entry := filterEntry{cost: floats.Sum(s.costs)}
	for i, width := range s.widths[:s.controlIndex] {
		sum := 0.0
		for k := range s.steps {
			sum += math.Abs(s.defects[k*s.size+i])
		}
		entry.violation += sum / width
	}
	product, weight := 1.0, 0.0 // rows of equal weight share a logarithm
	for i := range s.rows {
		row := &s.rows[i]
		slack := row.slack + step*row.slackStep
		entry.violation += math.Abs(row.value - slack)
		if row.isEquality {
			continue
		}
		if row.weight != weight || product < 1e-200 || product > 1e200 {
			entry.cost -= s.barrier * weight * math.Log(product)
			product = 1
			weight = row.weight
		}
		product *= slack
	}
	entry.cost -= s.barrier * weight * math.Log(product)
	return entry
}

// boundaryFraction is the fraction of its value that a slack or a dual may lose in one step.
const boundaryFraction = 0.995

// searchLine returns a step that the filter accepts, or 0, and the longest step that it tried.
func (s *interiorSolver) searchLine(current filterEntry, model stepModel, violationLimit float64) (step, maxStep float64) {
	const maxChange = 0.5 // of a variable, as a fraction of its range
	maxStep = 1
	for i := range s.rows {
		if row := &s.rows[i]; maxStep*row.slackStep < -boundaryFraction*row.slack {
			maxStep = -boundaryFraction * row.slack / row.slackStep
		}
	}
	for _, index := range s.inputIndices {
		for i := index; i < len(s.direction) && index >= 0; i += s.size {
			if change := math.Abs(s.direction[i]); maxStep*change > maxChange*s.widths[index] {
				maxStep = maxChange * s.widths[index] / change
			}
		}
	}
	for step = maxStep; step > maxStep/200; step /= 2 {
		floats.AddScaledTo(s.trial, s.variables, step, s.direction)
		s.evaluate(s.trial, step == maxStep)
		trial := s.measure(step)
		isDominated := func(e filterEntry) bool {
			return trial.violation >= (1-1e-5)*e.violation && trial.cost >= e.cost-1e-5*e.violation*s.costScale
		}
		if !(trial.violation < violationLimit && math.Abs(trial.cost) < math.Inf(1)) || slices.ContainsFunc(s.filter, isDominated) {
			continue
		}
		if model.decrement < 1e-3*s.barrier && trial.violation < maxViolation { // the change in cost is lost in rounding
			break
		}
		if current.violation < 1e-4 && -step*model.slope > 10*current.violation*s.costScale {
			if trial.cost <= current.cost+1e-4*step*model.slope+1e-14*math.Abs(current.cost) {
				break
			}
		} else if !isDominated(current) && trial.cost <= current.cost+step*(4*model.penalty+2*max(model.slope, 0))+0.1*s.barrier {
			// Without the second condition, any rise in cost would be accepted while linear constraints are violated.
			s.filter = append(s.filter, current)
			break
		}
	}
	if !(step > maxStep/200) {
		step = 0
		copy(s.trial, s.variables)
		s.filter = s.filter[:0]
	}
	if step != maxStep {
		s.evaluate(s.trial, true)
	}
	return step, maxStep
}

// takeStep moves to the trial point, and advances the slacks and the multipliers.
func (s *interiorSolver) takeStep(step float64) {
	s.variables, s.trial = s.trial, s.variables
	for i, costate := range s.costates {
		s.multipliers[i] += step * (costate - s.multipliers[i])
	}
	dualStep := 1.0
	for i := range s.rows {
		if row := &s.rows[i]; !row.isEquality && dualStep*row.dualStep < -boundaryFraction*row.dual {
			dualStep = -boundaryFraction * row.dual / row.dualStep
		}
	}
	for i := range s.rows {
		row := &s.rows[i]
		if row.isEquality {
			row.dual += step * row.dualStep
			continue
		}
		row.slack += step * row.slackStep
		row.dual += dualStep * row.dualStep
		if row.value > row.slack || row.value > 0.5*row.slack && row.kind == pathRow { // removes a residual at little cost
			row.slack = row.value
		}
	}
}
