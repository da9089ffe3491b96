package learn

import (
	"context"
	"slices"
)

// qLearner is Watkins's Q-learning, which treats each cell as a state of a finite MDP. It simulates many ε-greedy
// episodes in parallel, each from a random state.
type qLearner struct {
	*stepSchedule
	episodes []episode
	// maxHoldSteps is the maximum number of steps for which an action is held while the state stays in its cell.
	maxHoldSteps int
}

// episode holds the MDP transition in progress of one trajectory.
type episode struct {
	active           bool
	row              int // cell and action at the start of the transition
	stepCount        int // 0 once the transition is complete
	reward, discount float64
	target           float32
}

// The probabilities of a random action, and of truncating an episode after a transition.
const (
	explorationProbability = 0.5
	truncationProbability  = 0.05
)

func newQLearner(state *trainingState) learner {
	// The episode count is small enough that a row is rarely updated twice from the same values.
	episodeCount := min(max(len(state.q)/2, 64), streamCount*batchSize)
	q := &qLearner{stepSchedule: &stepSchedule{trainingState: state}, episodes: make([]episode, episodeCount), maxHoldSteps: 1}
	if state.name == perCell {
		q.maxHoldSteps = 16
	}
	return q
}

func (l *qLearner) processSamples(ctx context.Context, maxSamples int, progress float64) (int, error) {
	n := min(maxSamples, len(l.episodes))
	stepSize := l.advanceSchedule(progress)
	if err := l.distributeBatches(ctx, n, l.advanceEpisodes); err != nil {
		return 0, err
	}
	for i := range n {
		if e := &l.episodes[i]; e.stepCount == 0 {
			l.q[e.row] += stepSize * (e.target - l.q[e.row])
			l.updateValues(e.row, e.row+1)
		}
	}
	l.recordUpdates(n, stepSize)
	return n, nil
}

// advanceEpisodes advances the episodes of a stream by one step.
func (l *qLearner) advanceEpisodes(p *sampleStream, first int) error {
	actions := l.grid.Actions
	episodes := l.episodes[first:][:p.Len()]
	p.From.CopyFrom(p.To)
	for k := range episodes {
		if !episodes[k].active {
			l.randomizeStart(p, k)
		}
	}
	for k, cell := range p.locatePoints(l.grid, p.From).nodes[:len(episodes)] {
		if episodes[k].stepCount > 0 {
			continue
		}
		row := int(cell) * len(actions)
		action := slices.Index(l.q[row:][:len(actions)], l.values[cell])
		if p.random.Float64() < explorationProbability {
			action = p.random.IntN(len(actions))
		}
		p.U.Set(k, actions[action])
		episodes[k] = episode{active: true, row: row + action, discount: 1}
	}
	if err := l.observeTransitions(p); err != nil {
		return err
	}
	for k, cell := range p.locatePoints(l.grid, p.To).nodes[:len(episodes)] {
		e := &episodes[k]
		e.reward += e.discount * p.Reward[k]
		e.discount *= p.Discount[k]
		e.stepCount++
		sameCell := uint(e.row-int(cell)*len(actions)) < uint(len(actions))
		if sameCell && e.discount > 0 && e.stepCount < l.maxHoldSteps {
			continue
		}
		e.target = float32(e.reward + e.discount*float64(l.values[cell]))
		e.stepCount = 0
		e.active = e.discount > 0 && p.random.Float64() >= truncationProbability
	}
	return nil
}
