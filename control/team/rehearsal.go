package team

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// rehearsal is the model that RLaR's first phase learns under centralized control with an observed state.
type rehearsal struct {
	task
	q           []float64   // of the fully observed problem, by step and row; −∞ until tried
	reward      []float64   // R̂, by row
	observation [][]float64 // P̂ᵢ(ω | s, a), by agent, then row and observation
}

// runRehearsal is the first phase: Q-learning on states and joint actions, which also counts the observations.
func runRehearsal(ctx context.Context, env *environment, episodeCount int) (*rehearsal, error) {
	rowCount := len(env.Reward)
	r := &rehearsal{task: env.task, q: slices.Repeat([]float64{math.Inf(-1)}, env.horizon*rowCount), reward: make([]float64, rowCount)}
	for _, names := range env.Observations.Names {
		r.observation = append(r.observation, make([]float64, rowCount*len(names)))
	}
	updateCounts := make([]int32, len(r.q))
	explorationCounts := make([]int, env.horizon*len(env.States))
	best := make([]int, len(explorationCounts)) // the greedy action
	for episode := range episodeCount {
		if episode%64 == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		env.reset()
		for t, isRunning := 0, true; isRunning; t++ {
			// A state's actions are explored round-robin: all of them first, then at half of the visits.
			index := t*len(env.States) + env.episode[t].state
			action := best[index]
			if explorationCounts[index] < env.Actions.Size || env.random.Uint64()&1 == 0 {
				action = (explorationCounts[index] + index) % env.Actions.Size
				explorationCounts[index]++
			}
			isRunning = env.applyAction(t, action)
		}
		continuation := 0.0
		for t := env.horizon - 1; t >= 0; t-- {
			s := env.episode[t]
			row := env.Row(s.state, s.action)
			index := t*len(env.States) + s.state
			q := r.getQValues(t, s.state)
			n := &updateCounts[t*rowCount+row]
			maxValue := q[best[index]]
			*n++
			if *n == 1 {
				q[s.action] = 0
			}
			q[s.action] += 3 / (float64(*n) + 2) * (s.reward + env.Discount*continuation - q[s.action])
			if q[s.action] > maxValue {
				best[index] = s.action
			} else if s.action == best[index] && q[s.action] < maxValue && int(*n)%(1+len(q)/64) == 0 { // long rows are searched less often
				best[index] = floats.MaxIdx(q)
			}
			continuation = q[best[index]]
			r.reward[row] = s.reward
			for i := 0; i < len(r.observation) && t < env.horizon-1; i++ {
				r.getObservationRow(i, row)[env.Observations.Component(s.observation, i)]++
			}
		}
	}
	r.normalizeCounts(updateCounts)
	return r, nil
}

// normalizeCounts converts counts to probabilities. An unvisited row gets the lowest observed reward,
// and a row without observations gets the uniform distribution.
func (r *rehearsal) normalizeCounts(updateCounts []int32) {
	isVisited := make([]bool, len(r.reward))
	minReward := math.Inf(1)
	for i, n := range updateCounts {
		if row := i % len(isVisited); n > 0 {
			isVisited[row] = true
			minReward = min(minReward, r.reward[row])
		}
	}
	for row := range r.reward {
		if !isVisited[row] {
			r.reward[row] = minReward
		}
		for i := range r.observation {
			counts := r.getObservationRow(i, row)
			if floats.Sum(counts) == 0 {
				floats.AddConst(1, counts)
			}
			floats.Scale(1/floats.Sum(counts), counts)
		}
	}
}

// getQValues returns the fully observed Q of each joint action.
func (r *rehearsal) getQValues(t, state int) []float64 {
	return r.q[t*len(r.reward)+r.Row(state, 0):][:r.Actions.Size]
}

// getObservationRow returns P̂ᵢ(· | s, a).
func (r *rehearsal) getObservationRow(agent, row int) []float64 {
	n := len(r.Observations.Names[agent])
	return r.observation[agent][row*n:][:n]
}
