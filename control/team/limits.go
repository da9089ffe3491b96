package team

import "fmt"

// The limits of a task.
const (
	maxHorizon   = 100
	maxSequences = 100_000 // in one agent's policy
	maxTerms     = 2e8     // in one exact evaluation
	maxTableSize = 1 << 24 // entries of a table by state and joint action
	maxCells     = 1 << 22 // histories × actions × observations in one restart, or entries of its critic
)

// validate returns an error if the task exceeds a limit. The error gives the longest supported horizon.
func (k task) validate() error {
	if k.horizon < 1 {
		return fmt.Errorf("the horizon is %d, expected at least 1", k.horizon)
	}
	observationCount := 0
	for _, names := range k.Observations.Names {
		observationCount += len(names)
	}
	if len(k.Reward) > maxTableSize/observationCount {
		return fmt.Errorf("states × joint actions × the agents' %d observations exceed the limit of %d", observationCount, maxTableSize)
	}
	bound := newWorkBound(k)
	for horizon := 1; horizon <= k.horizon; horizon++ {
		if cause := k.findExceededLimit(horizon, bound); cause != "" {
			return fmt.Errorf("the horizon %d is too long: %s; the longest for this problem is %d", k.horizon, cause, horizon-1)
		}
	}
	return nil
}

// findExceededLimit describes a limit that horizon exceeds, or returns "". Call it with horizon = 1, 2, … in order.
func (k task) findExceededLimit(horizon int, bound *workBound) string {
	if horizon > maxHorizon {
		return fmt.Sprintf("the limit is %d steps", maxHorizon)
	}
	for i, names := range k.Observations.Names {
		if countSequences(len(names), horizon) > maxSequences {
			return fmt.Sprintf("the policy of agent %s would exceed the limit of %d histories", k.Agents[i], maxSequences)
		}
	}
	if horizon*len(k.Reward) > maxTableSize {
		return fmt.Sprintf("steps × states × joint actions would exceed the limit of %d", maxTableSize)
	}
	if horizon > 1 && bound.addStep() > maxTerms {
		return fmt.Sprintf("the exact sum over joint histories could exceed the limit of %.0f terms", maxTerms)
	}
	return ""
}

// workBound bounds the term count of an evaluation, for any policy. At each step, the number of reachable pairs of
// a state and a joint history is at most the number of all such pairs, and at most the number of paths to them.
type workBound struct {
	task
	pathCounts   []float64 // from each state, over the steps so far, under the actions that branch most
	historyCount float64
	termsPerPair float64 // the largest term count of one pair
	termCount    float64
}

func newWorkBound(k task) *workBound {
	b := &workBound{task: k, pathCounts: make([]float64, len(k.States)), historyCount: 1}
	for s := range b.pathCounts {
		b.pathCounts[s] = 1
	}
	maxSuccessors, maxObservations := 0, 0
	for row := range k.Transition {
		maxSuccessors = max(maxSuccessors, len(k.Transition[row]))
		maxObservations = max(maxObservations, len(k.Observation[row]))
	}
	b.termsPerPair = float64(maxSuccessors + maxObservations)
	return b
}

// addStep extends the horizon by one step, and returns the bound.
func (b *workBound) addStep() float64 {
	pathCount := 0.0
	for _, s := range b.Start {
		pathCount += b.pathCounts[s.Index]
	}
	b.termCount += b.termsPerPair * min(pathCount, b.historyCount*float64(len(b.States)))
	b.historyCount *= float64(b.Observations.Size)
	extended := make([]float64, len(b.pathCounts))
	for row, next := range b.Transition {
		state := row / b.Actions.Size
		action := row % b.Actions.Size
		sum := 0.0
		for _, to := range next {
			sum += float64(len(b.Observation[b.Row(to.Index, action)])) * b.pathCounts[to.Index]
		}
		extended[state] = max(extended[state], sum)
	}
	b.pathCounts = extended
	return b.termCount
}
