package team

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// independentQ is independent Q-learning: each agent learns on its own histories and ignores the others.
type independentQ struct {
	agentGroup
	updateCounts [][]float64 // by agent, then indexed like scores
}

func newIndependentQ(env *environment) learner {
	return &independentQ{newAgentGroup(env), make([][]float64, len(env.Agents))}
}

func (q *independentQ) learnEpisode(progress float64) {
	// Exploration ends before the training does, so that the bias from the others' random actions decays.
	remaining := max(0, 1-progress/0.9)
	epsilon := remaining * remaining
	q.runEpisode(func(agent, _, history int) int {
		h := q.agents[agent]
		if h.visits[history] == 0 || q.random.Float64() < epsilon {
			return q.random.IntN(h.actionCount)
		}
		return floats.MaxIdx(h.getScores(history))
	})
	for i, h := range q.agents {
		q.updateCounts[i] = padTo(q.updateCounts[i], len(h.scores))
		continuation := 0.0
		for t := q.horizon - 1; t >= 0; t-- {
			history := q.trajectories[i][t]
			action := q.Actions.Component(q.episode[t].action, i)
			scores := h.getScores(history)
			updateCount := &q.updateCounts[i][history*h.actionCount+action]
			if h.visits[history] == 0 {
				for a := range scores {
					scores[a] = math.Inf(-1) // until first updated: any finite initial value would depend on the reward's unit
				}
			}
			if *updateCount == 0 {
				scores[action] = 0
			}
			h.visits[history]++
			*updateCount++
			scores[action] += computeStepSize(*updateCount) * (q.episode[t].reward + q.Discount*continuation - scores[action])
			continuation = floats.Max(scores)
		}
	}
}

// computeStepSize returns the step size of a running mean at its nth sample, for a nonstationary target.
func computeStepSize(n float64) float64 { return max(3/(n+2), 0.002) }
