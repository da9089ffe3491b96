package team

import (
	"context"

	"bellmesh/control/team/dpomdp"
)

// policy is one agent's action after each sequence of its own observations. The empty sequence
// has index 0, and [extendSequence] gives the others.
type policy []int

// extendSequence returns the index of sequence followed by observation.
func extendSequence(sequence, observation, observationCount int) int {
	return sequence*observationCount + 1 + observation
}

// countSequences counts the observation sequences shorter than horizon, as a float because an int could overflow.
func countSequences(observationCount, horizon int) (n float64) {
	for range horizon {
		n = n*float64(observationCount) + 1
	}
	return n
}

// task is a model and the number of steps in an episode.
type task struct {
	*dpomdp.Model
	horizon int
}

// getAgentSizes returns an agent's numbers of actions and observations.
func (k task) getAgentSizes(agent int) (actionCount, observationCount int) {
	return len(k.Actions.Names[agent]), len(k.Observations.Names[agent])
}

// evaluation is the exact value of a joint policy: a sum over the joint histories that can occur.
type evaluation struct {
	task
	policies      []policy
	value         float64     // as a reward, even if the file has costs
	probabilities [][]float64 // the probability of each agent's sequences

	steps          []stepWorkspace
	stateMass      []float64 // scratch, by state
	support        []int     // the indices at which stateMass is nonzero
	uncheckedTerms int       // terms since the last cancellation check
}

// stepWorkspace is the scratch space of one step.
type stepWorkspace struct {
	sequences    []int                 // of each agent
	weights      []dpomdp.Distribution // P(next state, joint history), by the joint observation that extends the history
	observations []int                 // the indices at which weights is not empty
}

func (k task) evaluatePolicies(ctx context.Context, policies []policy) (*evaluation, error) {
	e := &evaluation{task: k, policies: policies, stateMass: make([]float64, len(k.States))}
	for _, p := range policies {
		e.probabilities = append(e.probabilities, make([]float64, len(p)))
	}
	for range k.horizon {
		e.steps = append(e.steps, stepWorkspace{sequences: make([]int, len(policies)), weights: make([]dpomdp.Distribution, k.Observations.Size)})
	}
	var err error
	e.value, err = e.computeReturn(ctx, 0, k.Start)
	return e, err
}

// computeReturn returns the expected return from step t on, weighted by P(state, the joint history in e.steps[t]).
func (e *evaluation) computeReturn(ctx context.Context, t int, weights dpomdp.Distribution) (value float64, err error) {
	if e.uncheckedTerms > 1<<16 {
		e.uncheckedTerms = 0
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
	}
	step := &e.steps[t]
	action := 0
	total := 0.0
	for i, sequence := range step.sequences {
		action += e.policies[i][sequence] * e.Actions.Stride[i]
	}
	for _, w := range weights {
		value += w.P * e.Reward[e.Row(w.Index, action)]
		total += w.P
	}
	for i, sequence := range step.sequences {
		e.probabilities[i][sequence] += total
	}
	if t == e.horizon-1 {
		return value, nil
	}
	e.propagateWeights(step, weights, action)
	for _, observation := range step.observations {
		for i, sequence := range step.sequences {
			e.steps[t+1].sequences[i] = extendSequence(sequence, e.Observations.Component(observation, i), len(e.Observations.Names[i]))
		}
		continuation, err := e.computeReturn(ctx, t+1, step.weights[observation])
		if err != nil {
			return 0, err
		}
		value += e.Discount * continuation
		step.weights[observation] = step.weights[observation][:0]
	}
	return value, nil
}

// propagateWeights propagates weights through a joint action, and partitions them by joint observation.
func (e *evaluation) propagateWeights(step *stepWorkspace, weights dpomdp.Distribution, action int) {
	e.support = e.support[:0]
	step.observations = step.observations[:0]
	for _, w := range weights {
		next := e.Transition[e.Row(w.Index, action)]
		e.uncheckedTerms += len(next)
		for _, to := range next {
			p := w.P * to.P
			if e.stateMass[to.Index] == 0 && p > 0 {
				e.support = append(e.support, to.Index)
			}
			e.stateMass[to.Index] += p
		}
	}
	for _, state := range e.support {
		outcomes := e.Observation[e.Row(state, action)]
		e.uncheckedTerms += len(outcomes)
		for _, o := range outcomes {
			if len(step.weights[o.Index]) == 0 {
				step.observations = append(step.observations, o.Index)
			}
			step.weights[o.Index] = append(step.weights[o.Index], dpomdp.Outcome{Index: state, P: e.stateMass[state] * o.P})
		}
		e.stateMass[state] = 0
	}
}
