package team

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	roundCount         = 12 // in each round every agent has one turn
	backupsPerTurn     = 4
	visitDecay         = 0.25 // the factor that scales an agent's visit counts at the start of its turn
	guideDecayFraction = 0.3  // the fraction of the turns over which the guide policy's probability decays to 0
	maxPerturbation    = 1.5  // of the guide policy, relative to the range of a state's Q-values
	maxInitialEpsilon  = 0.3  // upper bound on a restart's initialEpsilon
)

// rlar is the second phase of reinforcement learning as a rehearsal (Kraemer and Banerjee, 2016).
// The agents alternate: one explores and learns, observing the state and the others' actions, while the
// others follow their policies. Initially they follow a guide policy that observes the state, with decaying probability.
type rlar struct {
	*environment
	model       *rehearsal
	agents      []*rlarAgent
	current     []policy // nil before an agent's first turn ends
	sequences   []int    // scratch: each agent's observation sequence index
	backupCount int      // the number of backups scheduled so far

	guidePolicy    []int     // a joint action by step and state, or −1 until computed
	perturbation   []float64 // by step and joint action: this restart's perturbation of the guide policy
	initialEpsilon float64   // the initial probability that another agent acts at random
}

func newRLaR(env *environment, model *rehearsal) learner {
	r := &rlar{
		environment: env, model: model, current: make([]policy, len(env.Agents)), sequences: make([]int, len(env.Agents)),
		guidePolicy: slices.Repeat([]int{-1}, env.horizon*len(env.States)), perturbation: make([]float64, env.horizon*env.Actions.Size),
	}
	// Shrinkage is needed at long horizons, but biases rare histories at short ones, so half of the restarts disable it.
	pseudoCount := 4 * float64(env.random.IntN(2))
	for i := range env.Agents {
		r.agents = append(r.agents, newRLaRAgent(model, i))
		r.agents[i].pseudoCount = pseudoCount
	}
	// The perturbation varies by restart, from none to one that dominates the first phase's Q-values.
	amplitude := env.random.Float64()
	for i := range r.perturbation {
		r.perturbation[i] = maxPerturbation * amplitude * amplitude * env.random.NormFloat64()
	}
	r.initialEpsilon = maxInitialEpsilon * env.random.Float64()
	return r
}

// selectGuideAction returns the greedy joint action of the fully observed problem, after the perturbation.
func (r *rlar) selectGuideAction(t, state int) int {
	action := &r.guidePolicy[t*len(r.States)+state]
	if *action < 0 {
		values := r.model.getQValues(t, state)
		perturbation := r.perturbation[t*r.Actions.Size:][:r.Actions.Size]
		maxValue := floats.Max(values)
		qRange := 0.0
		for _, q := range values {
			if !math.IsInf(q, -1) {
				qRange = max(qRange, maxValue-q)
			}
		}
		*action = floats.MaxIdx(perturbation)
		for a, q := range values {
			if qRange > 0 && q+qRange*perturbation[a] > values[*action]+qRange*perturbation[*action] {
				*action = a
			}
		}
	}
	return *action
}

func (r *rlar) learnEpisode(progress float64) {
	// Turns grow longer, because the late decisions have the smallest action gaps.
	backupCount := int(math.Sqrt(progress) * float64(roundCount*len(r.agents)*backupsPerTurn))
	turn := backupCount / backupsPerTurn
	agent := turn % len(r.agents)
	if backupCount != r.backupCount {
		previousAgent := r.backupCount / backupsPerTurn % len(r.agents)
		r.agents[previousAgent].backUpScores()
		if turn != r.backupCount/backupsPerTurn {
			r.current[previousAgent] = r.agents[previousAgent].extractGreedyPolicy()
			r.agents[agent].decayVisits(visitDecay)
		}
		r.backupCount = backupCount
	}
	r.explore(agent, max(0, 1-float64(turn)/(guideDecayFraction*float64(roundCount*len(r.agents)))))
}

// explore samples an episode for one agent. Its own random actions cause no bias, because they are part
// of its history. guideProbability decays from 1 at the first turn to 0.
func (r *rlar) explore(agent int, guideProbability float64) {
	explorer := r.agents[agent]
	history := 0
	isGuided := r.random.Float64() < guideProbability
	othersEpsilon := guideProbability * r.initialEpsilon
	epsilon := min(0.5, 1/float64(r.horizon)) // about one random action an episode
	clear(r.sequences)
	r.reset()
	for t := 0; ; t++ {
		state := r.episode[t].state
		action := 0
		agentAction := 0
		for i, p := range r.current {
			var a int
			switch {
			case i == agent && r.random.Float64() < epsilon, i != agent && othersEpsilon > 0 && r.random.Float64() < othersEpsilon:
				a = r.random.IntN(r.agents[i].actionCount)
			case i == agent && history < len(explorer.best):
				a = explorer.best[history]
			case i == agent || isGuided || p == nil:
				a = r.Actions.Component(r.selectGuideAction(t, state), i)
			default:
				a = p[r.sequences[i]]
			}
			action += a * r.Actions.Stride[i]
			if i == agent {
				agentAction = a
			}
		}
		explorer.recordVisit(t, history, state, action, 1)
		if !r.applyAction(t, action) {
			return
		}
		observation := r.episode[t].observation
		for i, other := range r.agents {
			r.sequences[i] = extendSequence(r.sequences[i], r.Observations.Component(observation, i), other.observationCount)
		}
		history = explorer.extendHistory(history, agentAction, r.Observations.Component(observation, agent), t+1)
	}
}

func (r *rlar) extractPolicies() (policies []policy) {
	for _, agent := range r.agents {
		agent.backUpScores()
		policies = append(policies, agent.extractGreedyPolicy())
	}
	return policies
}
