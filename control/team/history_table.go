package team

import "gonum.org/v1/gonum/floats"

// historyTable indexes the action-observation histories that one agent has visited, from 0 for the empty
// one, and holds a score (a Q-value or a logit) for each history and action. At capacity, all further histories
// of one length share an index.
type historyTable struct {
	actionCount, observationCount int
	capacity                      int
	byLength                      [][]int32 // the histories of each length
	overflow                      []int32   // by length: the index that is shared at capacity, or 0
	next                          []int32   // by history, action and observation, or 0
	last                          []int32   // by history: its last action and observation, as in next
	visits                        []float64
	scores                        []float64 // by history and action
}

func newHistoryTable(k task, agent int) *historyTable {
	h := &historyTable{byLength: make([][]int32, k.horizon), overflow: make([]int32, k.horizon)}
	h.actionCount, h.observationCount = k.getAgentSizes(agent)
	h.capacity = maxCells / (len(k.Agents) * h.actionCount * h.observationCount)
	h.addHistory(0, 0)
	return h
}

func (h *historyTable) addHistory(length, last int) int32 {
	history := int32(len(h.visits))
	h.byLength[length] = append(h.byLength[length], history)
	h.visits = append(h.visits, 0)
	h.last = append(h.last, int32(last))
	h.scores = padTo(h.scores, len(h.visits)*h.actionCount)
	h.next = padTo(h.next, len(h.scores)*h.observationCount)
	return history
}

// padTo appends zeros to table until its length is at least size.
func padTo[T any](table []T, size int) []T {
	if size <= len(table) {
		return table
	}
	return append(table, make([]T, size-len(table))...)
}

// getSuccessors returns the history that each observation leads to after action, or 0.
func (h *historyTable) getSuccessors(history, action int) []int32 {
	return h.next[(history*h.actionCount+action)*h.observationCount:][:h.observationCount]
}

// extendHistory returns the index of history followed by action and observation, which has the given length.
func (h *historyTable) extendHistory(history, action, observation, length int) int {
	next := h.getSuccessors(history, action)[observation]
	if next == 0 {
		last := action*h.observationCount + observation
		switch {
		case len(h.visits) < h.capacity:
			next = h.addHistory(length, last)
		case h.overflow[length] == 0:
			next = h.addHistory(length, last)
			h.overflow[length] = next
		default:
			next = h.overflow[length]
		}
		h.getSuccessors(history, action)[observation] = next
	}
	return int(next)
}

func (h *historyTable) getScores(history int) []float64 {
	return h.scores[history*h.actionCount:][:h.actionCount]
}

// extractGreedyPolicy returns the policy that maximizes the score. After an unvisited history, it takes
// the most frequent greedy action for that step and last observation.
func (h *historyTable) extractGreedyPolicy() policy {
	p := policy{floats.MaxIdx(h.getScores(0))}
	reached := []int32{0} // the history of each sequence of the last length
	actionFrequencies := make([]float64, h.observationCount*h.actionCount)
	for length := 1; length < len(h.byLength); length++ {
		extended := make([]int32, len(reached)*h.observationCount)
		for i, action := range p[len(p)-len(reached):] {
			if reached[i] > 0 || length == 1 {
				copy(extended[i*h.observationCount:], h.getSuccessors(int(reached[i]), action))
			}
		}
		clear(actionFrequencies)
		for i, history := range extended {
			if history > 0 {
				actionFrequencies[i%h.observationCount*h.actionCount+floats.MaxIdx(h.getScores(int(history)))] += h.visits[history]
			}
		}
		for i, history := range extended {
			scores := h.getScores(int(history))
			if history == 0 {
				scores = actionFrequencies[i%h.observationCount*h.actionCount:][:h.actionCount]
			}
			p = append(p, floats.MaxIdx(scores))
		}
		reached = extended
	}
	return p
}
