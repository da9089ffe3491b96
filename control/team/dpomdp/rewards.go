package dpomdp

import (
	"context"
	"fmt"
	"slices"
)

// rewardTable accumulates the R entries. Whole-axis wildcards stay unexpanded, because the full table of
// states × actions × states × observations is too large even for the standard benchmarks.
type rewardTable struct {
	rules     map[tableIndex]rewardRule
	patterns  []tableIndex // the wildcard patterns that occur: wildcard, or 0 for an index
	ruleCount int
}

type rewardRule struct {
	order int // from 1; the highest matching rule applies
	value float64
}

func newRewardTable() *rewardTable { return &rewardTable{rules: map[tableIndex]rewardRule{}} }

func (r *rewardTable) set(_ int, index tableIndex, value float64) (cellCount int) {
	var pattern tableIndex
	for i, index := range index {
		pattern[i] = min(index, 0)
	}
	if !slices.Contains(r.patterns, pattern) {
		r.patterns = append(r.patterns, pattern)
	}
	r.ruleCount++
	r.rules[index] = rewardRule{r.ruleCount, value}
	return 1
}

// lookUpReward returns the reward of one outcome, which is 0 if no entry gives it.
func (r *rewardTable) lookUpReward(action, state, next, observation int) float64 {
	var last rewardRule
	for _, p := range r.patterns {
		// wildcard has all its bits set.
		if match := r.rules[tableIndex{int32(action) | p[0], int32(state) | p[1], int32(next) | p[2], int32(observation) | p[3]}]; match.order > last.order {
			last = match
		}
	}
	return last.value
}

// computeExpectedRewards averages the rewards over the next state and the observation, where they depend on them.
func (r *rewardTable) computeExpectedRewards(ctx context.Context, m *Model) ([]float64, error) {
	dependsOnObservation := slices.ContainsFunc(r.patterns, func(p tableIndex) bool { return p[3] != wildcard })
	dependsOnNext := dependsOnObservation || slices.ContainsFunc(r.patterns, func(p tableIndex) bool { return p[2] != wildcard })
	sign := 1.0
	pointMass := Distribution{{0, 1}}
	termCount := 0
	if m.Costs {
		sign = -1
	}
	means := make([]float64, len(m.Transition))
	for row, next := range m.Transition {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !dependsOnNext {
			next = pointMass
		}
		state, action := row/m.Actions.Size, row%m.Actions.Size
		for _, to := range next {
			observation := pointMass
			if dependsOnObservation {
				observation = m.Observation[m.Row(to.Index, action)]
			}
			termCount += len(observation)
			if termCount > maxNumbers {
				return nil, fmt.Errorf("the rewards depend on more outcomes than the limit of %d", maxNumbers)
			}
			for _, o := range observation {
				means[row] += sign * to.P * o.P * r.lookUpReward(action, state, to.Index, o.Index)
			}
		}
	}
	return means, nil
}
