package team

import "math/rand/v2"

// step is one step of an episode.
type step struct {
	state, action int // the action is joint
	reward        float64
	observation   int // joint; it follows the action, and is unset at the last step
}

// environment is the simulator. Learners access the model's probabilities and rewards only through it.
type environment struct {
	task
	random  *rand.Rand
	episode []step
}

func newEnvironment(k task, random *rand.Rand) *environment {
	return &environment{k, random, make([]step, k.horizon)}
}

// reset samples the initial state of an episode.
func (env *environment) reset() { env.episode[0].state = env.Start.Sample(env.random) }

// applyAction applies a joint action at step t, and reports whether the episode continues.
func (env *environment) applyAction(t, action int) bool {
	s := &env.episode[t]
	s.action = action
	s.reward = env.Reward[env.Row(s.state, action)]
	if t == env.horizon-1 {
		return false
	}
	next := env.Transition[env.Row(s.state, action)].Sample(env.random)
	env.episode[t+1].state = next
	s.observation = env.Observation[env.Row(next, action)].Sample(env.random)
	return true
}

// agentGroup is a set of agents that act simultaneously, each on its own history.
type agentGroup struct {
	*environment
	agents       []*historyTable
	trajectories [][]int // history indices, by agent and step of the episode
}

func newAgentGroup(env *environment) agentGroup {
	g := agentGroup{environment: env}
	for i := range env.Agents {
		g.agents = append(g.agents, newHistoryTable(env.task, i))
		g.trajectories = append(g.trajectories, make([]int, env.horizon))
	}
	return g
}

// runEpisode samples an episode in which selectAction gives each agent's action.
func (g *agentGroup) runEpisode(selectAction func(agent, t, history int) int) {
	g.reset()
	for t := 0; ; t++ {
		action := 0
		for i, trajectory := range g.trajectories {
			action += selectAction(i, t, trajectory[t]) * g.Actions.Stride[i]
		}
		if !g.applyAction(t, action) {
			return
		}
		for i, trajectory := range g.trajectories {
			trajectory[t+1] = g.agents[i].extendHistory(trajectory[t], g.Actions.Component(action, i), g.Observations.Component(g.episode[t].observation, i), t+1)
		}
	}
}

func (g *agentGroup) extractPolicies() (policies []policy) {
	for _, h := range g.agents {
		policies = append(policies, h.extractGreedyPolicy())
	}
	return policies
}
