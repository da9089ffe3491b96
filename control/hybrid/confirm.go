package hybrid

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/sim"
)

const (
	// maxLookahead is the number of events that are followed to confirm the first.
	maxLookahead = 4
	// cheapEventCost is the fraction of the value's variation up to which the error of interpolation might pay for an event.
	cheapEventCost = 0.02
)

// candidate is an optional event at one state, with its best controls.
type candidate struct {
	event         int
	controls      []float64
	score, reward float64
	target        []float64 // nil if it ends the run
}

// confirmEvents checks the cheap events in w.firing at exact states. The value after a free switch includes that of
// switching back, so interpolation alone could make a run switch for ever. It replaces each event by the best one after
// which continuing, at once or after a few more events, is better than continuing now.
func (w *worker) confirmEvents(events []int8) error {
	for k, event := range events {
		if event == continuation || w.Model.Events[event].Stops {
			continue
		}
		w.subset.gather(w.firing, allIndices[k:k+1])
		rows, err := w.kernel.Fire(w.subset.x, w.subset.u, int(event))
		if err != nil {
			return err
		}
		if rows.Reward[0] < -cheapEventCost*w.variation {
			continue
		}
		best, err := w.findConfirmedEvent([][]float64{w.firing.x.Point(k, nil)}, w.minDuration)
		if err != nil {
			return err
		}
		events[k] = int8(best.event)
		w.firing.u.Set(k, best.controls)
	}
	return nil
}

// findConfirmedEvent returns the best option at the last of the states that a sequence of events has visited. Its score
// is that of the exact sequence from there, which repeats no state.
func (v *ValueFunction) findConfirmedEvent(visited [][]float64, minDuration float64) (candidate, error) {
	w := v.acquireWorker(minDuration)
	defer w.release()
	w.loadPoints(sim.BatchOf(visited[len(visited)-1]))
	if err := w.search(&v.options[0], 0, w.continuing, searchScope{isGlobal: true}); err != nil {
		return candidate{}, err
	}
	best := candidate{event: continuation, controls: w.continuing.u.Point(0, nil), score: w.continuing.scores[0]}
	candidates, err := w.listCandidates()
	for _, c := range candidates {
		if !v.isClearlyBetter(c.score, best.score) {
			break
		}
		if c.target != nil && slices.ContainsFunc(visited, func(x []float64) bool { return isNear(v.Model, x, c.target) }) {
			continue
		}
		if c.target != nil && len(visited) <= maxLookahead {
			next, err := v.findConfirmedEvent(append(slices.Clip(visited), c.target), minDuration)
			if err != nil {
				return best, err
			}
			c.score = c.reward + next.score
		}
		if v.isClearlyBetter(c.score, best.score) {
			best = c
		}
	}
	return best, err
}

// listCandidates returns the events that can fire at the one loaded point, the best first.
func (w *worker) listCandidates() (candidates []candidate, err error) {
	for index := 1; index < len(w.options); index++ {
		o := &w.options[index]
		if !w.canFire(o.event, 0) {
			continue
		}
		w.subset.gather(w.firing, allIndices[:1])
		if err := w.search(o, 0, w.subset, searchScope{isGlobal: true}); err != nil {
			return nil, err
		}
		rows, err := w.kernel.Fire(w.subset.x, w.subset.u, o.event)
		if err != nil {
			return nil, err
		}
		c := candidate{event: o.event, controls: w.subset.u.Point(0, nil), score: w.subset.scores[0], reward: rows.Reward[0]}
		if len(rows.Origin) > 0 {
			c.target = rows.X.Point(0, nil)
		}
		candidates = append(candidates, c)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	return candidates, nil
}

// isNear reports whether two states have the same discrete coordinates, and differ in the others by rounding at most.
func isNear(m *sim.Model, x, y []float64) bool {
	for i := range m.States {
		s := &m.States[i]
		if distance := math.Abs(s.Difference(x[i], y[i])); distance > 1e-6*s.Range.Width() || s.IsDiscrete() && distance > 0 {
			return false
		}
	}
	return true
}
