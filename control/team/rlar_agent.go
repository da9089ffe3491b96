package team

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// rlarAgent is one agent in RLaR's second phase. Its scores are
//
//	Q(h, a) = Σ P̂(s, a₋ᵢ | h) Q̃(s, h, a, a₋ᵢ), with Q̃ = R̂(s, a, a₋ᵢ) + γ Σ P̂(ω | s, a, a₋ᵢ) max Q((h, a, ω), ·).
//
// P̂(s, a₋ᵢ | h) is a fraction of the visits to h, and Q̃ is linear in R̂ and P̂(ω). So it is enough to
// sum those two over the visits, and no table has an axis for the state or the others' actions.
type rlarAgent struct {
	*historyTable
	model           *rehearsal
	agent           int
	rewardSums      []float64 // Σ R̂, indexed like scores
	observationSums []float64 // Σ P̂(ω), indexed like next
	best            []int     // the greedy action at each history that has been backed up

	// pseudoCount shrinks a history's R̂ toward the mean over the histories of the same length, last action
	// and last observation. With 0, a history that was visited once appears to determine the state.
	pseudoCount float64
}

func newRLaRAgent(model *rehearsal, agent int) *rlarAgent {
	return &rlarAgent{historyTable: newHistoryTable(model.task, agent), model: model, agent: agent}
}

// recordVisit counts state and the others' part of a joint action at step t, for each of the agent's own actions.
func (r *rlarAgent) recordVisit(t, history, state, action int, weight float64) {
	if len(r.rewardSums) < len(r.scores) {
		r.rewardSums = padTo(r.rewardSums, len(r.scores))
		r.observationSums = padTo(r.observationSums, len(r.next))
	}
	r.visits[history] += weight
	model := r.model
	row := model.Row(state, model.Actions.ReplaceComponent(action, r.agent, 0))
	stride := model.Actions.Stride[r.agent]
	for cell := history * r.actionCount; cell < (history+1)*r.actionCount; cell, row = cell+1, row+stride {
		r.rewardSums[cell] += weight * model.reward[row]
		if t < model.horizon-1 {
			sums := r.observationSums[cell*r.observationCount:][:r.observationCount]
			for o, p := range model.observation[r.agent][row*len(sums):][:len(sums)] {
				sums[o] += weight * p
			}
		}
	}
}

// decayVisits multiplies the weight of all visits so far by factor.
func (r *rlarAgent) decayVisits(factor float64) {
	for _, table := range [][]float64{r.visits, r.rewardSums, r.observationSums} {
		floats.Scale(factor, table)
	}
}

// backUpScores computes the scores, from the longest histories to the empty one.
func (r *rlarAgent) backUpScores() {
	if r.visits[0] == 0 {
		return
	}
	r.best = padTo(r.best, len(r.visits))
	for t, histories := range slices.Backward(r.byLength) {
		pooled := r.poolRewards(t)
		for _, history := range histories {
			h := int(history)
			scores := r.getScores(h)
			n := r.visits[h]
			clear(scores)
			if t < len(r.byLength)-1 {
				r.addContinuationValues(h, scores)
			}
			for a, pooledMean := range pooled[r.last[h]] {
				scores[a] = scores[a]/n + (r.rewardSums[h*r.actionCount+a]+r.pseudoCount*pooledMean)/(n+r.pseudoCount)
			}
			r.best[h] = floats.MaxIdx(scores)
		}
	}
}

// poolRewards returns the mean R̂ of each action over the histories of one length, by last action and observation.
func (r *rlarAgent) poolRewards(length int) [][]float64 {
	means := make([][]float64, r.actionCount*r.observationCount)
	visits := make([]float64, r.actionCount*r.observationCount)
	for _, h := range r.byLength[length] {
		last := r.last[h]
		means[last] = padTo(means[last], r.actionCount)
		floats.Add(means[last], r.rewardSums[int(h)*r.actionCount:][:r.actionCount])
		visits[last] += r.visits[h]
	}
	for last, sums := range means {
		floats.Scale(1/visits[last], sums)
	}
	return means
}

// addContinuationValues adds γ Σ P̂(ω) max Q to scores. An unvisited successor has the lowest value of the visited ones.
func (r *rlarAgent) addContinuationValues(history int, scores []float64) {
	getValue := func(h int32) float64 { return r.scores[int(h)*r.actionCount+r.best[h]] }
	first := history * r.actionCount * r.observationCount
	size := r.actionCount * r.observationCount
	successors := r.next[first:][:size]
	observationSums := r.observationSums[first:][:size]
	minValue := math.Inf(1)
	for _, next := range successors {
		if next > 0 {
			minValue = min(minValue, getValue(next))
		}
	}
	for a := range scores {
		for i := a * r.observationCount; i < (a+1)*r.observationCount; i++ {
			continuation := minValue
			if next := successors[i]; next > 0 {
				continuation = getValue(next)
			}
			scores[a] += r.model.Discount * observationSums[i] * continuation
		}
	}
}
