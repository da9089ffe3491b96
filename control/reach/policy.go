package reach

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// planner evaluates the actions at arbitrary states. It is not safe to use concurrently.
type planner struct {
	*ValueFunction
	*stepper
	actions   actionList
	batchSize int

	starts, ends stencils
	scores       []float64 // per trajectory
}

func newPlanner(v *ValueFunction, actions actionList) *planner {
	batchSize := max(maxTrajectories/len(actions.vectors), 1)
	capacity := batchSize * len(actions.vectors)
	return &planner{ValueFunction: v, stepper: newStepper(v.Model, capacity), actions: actions, batchSize: batchSize, scores: make([]float64, capacity)}
}

// visitBatches calls visit for consecutive parts of the points x and their inputs u.
func (v *ValueFunction) visitBatches(x, u sim.Batch, visit func(p *planner, x, u sim.Batch, from int) error) error {
	p := v.planners.Get().(*planner)
	defer v.planners.Put(p)
	for from := 0; from < x.Len(); from += p.batchSize {
		to := min(from+p.batchSize, x.Len())
		if err := visit(p, x.View(from, to, nil), u.View(from, to, nil), from); err != nil {
			return err
		}
	}
	return nil
}

// ChooseInputs is a [control.TimedPolicy] that writes the best controls, and the worst disturbances for them.
func (v *ValueFunction) ChooseInputs(elapsed float64, x, u sim.Batch) error {
	return v.visitBatches(x, u, func(p *planner, x, u sim.Batch, _ int) error {
		p.load(x, p.actions.vectors)
		if err := p.rankActions(elapsed, x); err != nil {
			return err
		}
		actionCount, responseCount := len(p.actions.vectors), p.actions.responseCount
		for k := range x.Len() {
			scores := p.scores[k*actionCount:][:actionCount]
			best := findLeast(scores[:responseCount])
			for first := responseCount; first < actionCount; first += responseCount {
				if worst := first + findLeast(scores[first:][:responseCount]); scores[worst] > scores[best] {
					best = worst
				}
			}
			u.Set(k, p.actions.vectors[best])
		}
		return nil
	})
}

// Respond is a [control.TimedPolicy] that replaces the disturbances in u by the worst ones for its controls.
func (v *ValueFunction) Respond(elapsed float64, x, u sim.Batch) error {
	return v.visitBatches(x, u, func(p *planner, x, u sim.Batch, _ int) error {
		p.loadResponses(x, u)
		if err := p.rankActions(elapsed, x); err != nil {
			return err
		}
		for k := range x.Len() {
			worst := p.actions.vectors[findLeast(p.scores[k*p.actions.responseCount:][:p.actions.responseCount])]
			for i := v.Model.OwnControlCount(); i < len(u); i++ {
				u[i][k] = worst[i]
			}
		}
		return nil
	})
}

// EvaluateHold is [control.Solution.EvaluateHold].
func (v *ValueFunction) EvaluateHold(elapsed float64, x, u sim.Batch, out []float64) error {
	return v.visitBatches(x, u, func(p *planner, x, u sim.Batch, from int) error {
		p.loadResponses(x, u)
		if err := p.scoreSteps(elapsed, v.Model.Period, true); err != nil {
			return err
		}
		for k := range x.Len() {
			out[from+k] = v.Model.Sense.Sign() * slices.Min(p.scores[k*p.actions.responseCount:][:p.actions.responseCount])
		}
		return nil
	})
}

func findLeast(scores []float64) int { return max(slices.Index(scores, slices.Min(scores)), 0) }

// loadResponses starts a trajectory for each point under its controls in u and each value of the disturbances.
func (p *planner) loadResponses(x, u sim.Batch) {
	responseCount := p.actions.responseCount
	p.load(x, p.actions.vectors[:responseCount])
	for i, column := range p.trajectories.U[:p.Model.OwnControlCount()] {
		for k := range column {
			column[k] = u[i][k/responseCount]
		}
	}
}

// scoreSteps advances the loaded trajectories, and sets their scores to their values for the time that then remains.
func (p *planner) scoreSteps(elapsed, duration float64, includesStart bool) error {
	remaining := math.Inf(1)
	if p.hasTimeToGo() {
		remaining = max(p.Model.Reachability.Horizon-elapsed-duration, 0)
	}
	if err := p.advance(duration, includesStart); err != nil {
		return err
	}
	p.ends.locate(p.Mesh, p.trajectories.X)
	later := p.findSnapshot(remaining)
	for k := range p.trajectories.Len() {
		value := p.ends.evaluate(k, &p.snapshots[later])
		if longer := p.snapshots[later].horizon; remaining < longer {
			shorter := &p.snapshots[later-1]
			value += (longer - remaining) / (longer - shorter.horizon) * (p.ends.evaluate(k, shorter) - value)
		}
		p.scores[k] = max(p.floor[k], min(p.ceiling[k], value))
	}
	return nil
}

// findSnapshot returns the index of the first snapshot whose horizon is at least the given one, or else of the last.
func (v *ValueFunction) findSnapshot(horizon float64) int {
	index := 0
	for index < len(v.snapshots)-1 && v.snapshots[index].horizon < horizon {
		index++
	}
	return index
}

// saturationTolerance is the fraction of the scale within which a shorter horizon has the value of the longest.
const saturationTolerance = 10 * convergenceTolerance

func (v *ValueFunction) getRankingStep() float64 { return max(v.Model.Period, v.step/8) }

// rankActions scores the trajectories that are loaded for the points x. They last about as long as a cell takes,
// since shorter ones would be ranked by the jumps of the interpolant between cells.
//
// Where there is time to spare for a target, W is flat and a run could wait for ever. The score then includes the
// value for the longest horizon that has none to spare.
func (p *planner) rankActions(elapsed float64, x sim.Batch) error {
	if err := p.scoreSteps(elapsed, p.getRankingStep(), false); err != nil || p.Model.Reachability.Target == nil {
		return err
	}
	last := len(p.snapshots) - 1
	if p.hasTimeToGo() {
		last = p.findSnapshot(p.Model.Reachability.Horizon - elapsed)
	}
	p.starts.locate(p.Mesh, x)
	trajectoryCount := p.trajectories.Len() / x.Len()
	for point := range x.Len() {
		saturated := p.starts.evaluate(point, &p.snapshots[last]) - saturationTolerance*p.scale
		index := last
		for index > 0 && p.starts.evaluate(point, &p.snapshots[index]) >= saturated {
			index--
		}
		for k := point * trajectoryCount; k < (point+1)*trajectoryCount && index < last-1; k++ {
			p.scores[k] += min(p.ceiling[k], p.ends.evaluate(k, &p.snapshots[index]))
		}
	}
	return nil
}
