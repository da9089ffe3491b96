package team

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// actorLearningRate is the step size of an actor's logits, for an advantage equal to the range of its Q-values.
const actorLearningRate = 0.03

// coma is tabular counterfactual multi-agent policy gradient (Foerster et al., 2018). Each
// agent's scores are the logits of its policy.
type coma struct {
	agentGroup
	critic        *critic
	probabilities [][][]float64 // π(· | history), by agent and step of the episode
	qRanges       [][]float64   // by agent and history: the running mean of max Q − min Q over its actions
	values        []float64     // scratch
}

func newCOMA(env *environment) learner {
	c := &coma{agentGroup: newAgentGroup(env), critic: newCritic(env.task), qRanges: make([][]float64, len(env.Agents))}
	for _, h := range c.agents {
		probabilities := make([][]float64, env.horizon)
		for t := range probabilities {
			probabilities[t] = make([]float64, h.actionCount)
		}
		c.probabilities = append(c.probabilities, probabilities)
		c.values = padTo(c.values, h.actionCount)
	}
	return c
}

// sampleEpisode samples an episode under the stochastic policies.
func (c *coma) sampleEpisode() {
	c.runEpisode(func(agent, t, history int) int {
		logits := c.agents[agent].getScores(history)
		probabilities := c.probabilities[agent][t]
		maxValue := floats.Max(logits)
		for a, logit := range logits {
			probabilities[a] = math.Exp(logit - maxValue)
		}
		floats.Scale(1/floats.Sum(probabilities), probabilities)
		u := c.random.Float64()
		for a, p := range probabilities {
			u -= p
			if u < 0 {
				return a
			}
		}
		return len(probabilities) - 1
	})
	c.critic.indexEpisode(c.episode)
}

// computeCounterfactuals returns Q at step t for each action of one agent, with the others' actions fixed,
// and the baseline b(s, u⁻ᵃ) = Σ π(u′ | τ) Q(s, (u⁻ᵃ, u′)).
func (c *coma) computeCounterfactuals(agent, t, action int) (values []float64, baseline float64) {
	values = c.values[:c.agents[agent].actionCount]
	for agentAction, p := range c.probabilities[agent][t] {
		values[agentAction] = c.critic.getQValue(t, c.Actions.ReplaceComponent(action, agent, agentAction))
		baseline += p * values[agentAction]
	}
	return values, baseline
}

// addScoreFunction adds weight × ∇ log π(agentAction) to a gradient with respect to the logits.
func addScoreFunction(gradient, probabilities []float64, agentAction int, weight float64) {
	for a, p := range probabilities {
		gradient[a] -= weight * p
	}
	gradient[agentAction] += weight
}

func (c *coma) learnEpisode(float64) {
	c.sampleEpisode()
	c.critic.updateValues(c.episode)
	for i, h := range c.agents {
		c.qRanges[i] = padTo(c.qRanges[i], len(h.visits))
		for t, s := range c.episode {
			history := c.trajectories[i][t]
			agentAction := c.Actions.Component(s.action, i)
			values, baseline := c.computeCounterfactuals(i, t, s.action)
			h.visits[history]++
			// Dividing by the range makes each history's step independent of the reward's unit and of γᵗ.
			qRange := &c.qRanges[i][history]
			*qRange += computeStepSize(h.visits[history]) * (floats.Max(values) - floats.Min(values) - *qRange)
			if *qRange > 0 {
				addScoreFunction(h.getScores(history), c.probabilities[i][t], agentAction, actorLearningRate*(values[agentAction]-baseline) / *qRange)
			}
		}
	}
}

// Variance is the variance of a one-episode estimate of the policy gradient, summed over all logits.
type Variance struct{ WithBaseline, WithoutBaseline float64 }

// measureVariance estimates the variances of Σ γᵗ ∇ log π (Q − b) and Σ γᵗ ∇ log π Q on the same episodes, without learning.
func (c *coma) measureVariance(episodeCount int) Variance {
	type moments struct {
		sums    map[[2]int][]float64 // by agent and history
		squares float64
	}
	estimators := [2]moments{{sums: map[[2]int][]float64{}}, {sums: map[[2]int][]float64{}}}
	term := make([]float64, len(c.values))
	for range episodeCount {
		c.sampleEpisode()
		for i, h := range c.agents {
			discount := 1.0
			for t, s := range c.episode {
				key := [2]int{i, c.trajectories[i][t]}
				agentAction := c.Actions.Component(s.action, i)
				values, baseline := c.computeCounterfactuals(i, t, s.action)
				for k, weight := range [2]float64{values[agentAction] - baseline, values[agentAction]} {
					m := &estimators[k]
					term := term[:h.actionCount]
					clear(term)
					addScoreFunction(term, c.probabilities[i][t], agentAction, discount*weight)
					m.sums[key] = padTo(m.sums[key], h.actionCount)
					floats.Add(m.sums[key], term)
					m.squares += floats.Dot(term, term) // an episode's terms affect disjoint logits
				}
				discount *= c.Discount
			}
		}
	}
	n := float64(episodeCount)
	computeVariance := func(m moments) float64 {
		for i, h := range c.agents {
			for history := range h.visits {
				sum := m.sums[[2]int{i, history}]
				m.squares -= floats.Dot(sum, sum) / n
			}
		}
		return max(0, m.squares/(n-1))
	}
	return Variance{computeVariance(estimators[0]), computeVariance(estimators[1])}
}
