package hybrid

import (
	"context"
	"math"
	"sync/atomic"
)

// loadDecisions puts the controls and durations of consecutive vertices into the worker's point sets.
func (p *policyIteration) loadDecisions(w *worker, from, to int) {
	w.firing.resize(to - from)
	w.firing.x.CopyFrom(w.continuing.x)
	for i := range p.controls {
		copy(w.continuing.u[i], p.controls[i][from:to])
		copy(w.firing.u[i], p.eventControls[i][from:to])
	}
	if p.durations != nil {
		copy(w.continuing.durations, p.durations[from:to])
		p.Model.LimitToTimeBreakpoints(w.continuing.x, w.continuing.durations)
	}
}

// improve makes the decisions greedy for the values.
func (p *policyIteration) improve(ctx context.Context, scope searchScope) error {
	return p.visitVertices(ctx, p.workerCount, func(w *worker, from, to int) error {
		p.loadDecisions(w, from, to)
		if p.seeksSafety {
			w.ranking = bySafety
		}
		if err := p.improveContinuation(w, from, scope); err != nil || scope.isOpponentOnly {
			return err
		}
		var buffer [maxBatchSize]int8
		events := buffer[:to-from]
		// Events have few successors, and a control that they leave unused says nothing of its next value.
		if err := w.searchEvents(events, searchScope{isGlobal: true}); err != nil {
			return err
		}
		for i, column := range w.firing.u {
			copy(p.eventControls[i][from:to], column)
		}
		w.keepBetterEvents(events)
		for k, score := range w.continuing.scores {
			if !p.isUnknown(from + k) {
				continue
			}
			if p.events[from+k] = events[k]; events[k] != continuation {
				p.advantages[from+k], score = w.firing.scores[k]-score, w.firing.scores[k]
			}
			if score > minFeasibleScore && score < p.getStopValue(from+k) && !p.seeksSafety {
				p.events[from+k] = stopAction
			}
		}
		return nil
	})
}

// improveContinuation searches the controls of the continuation at the loaded vertices, and sets their scores.
func (p *policyIteration) improveContinuation(w *worker, from int, scope searchScope) error {
	points := w.continuing
	if p.seeksSafety {
		if err := w.search(&p.options[0], 0, points, searchScope{isOpponentOnly: true}); err != nil {
			return err
		}
	}
	// No control is safer than one whose successors have the greatest margin.
	safestScore := -computeDeficit((1-1e-3)*greatestMargin, 1)
	w.selectPoints(points, func(k int) bool { return p.isUnknown(from+k) && !(p.seeksSafety && points.scores[k] >= safestScore) })
	// Global searches within each other multiply their trials. A grid, and a local search from its best point, take a fifth as many.
	if o := &p.options[0]; scope.isGlobal && !scope.isThorough && o.continuousCount > 1 && p.scanLevels[0] == 0 && !p.Model.HasOpponent() {
		if err := w.search(o, 0, w.subset, searchScope{isGlobal: true, isScanOnly: true}); err != nil {
			return err
		}
		scope.isGlobal = false
	}
	if err := w.search(&p.options[0], 0, w.subset, scope); err != nil {
		return err
	}
	for j, k := range w.indices {
		points.copyResult(k, w.subset, j)
	}
	var err error
	if !p.seeksSafety && !scope.isOpponentOnly && p.margins != nil {
		err = p.offerSafestControls(w, from)
	}
	for i, column := range points.u {
		copy(p.controls[i][from:], column)
	}
	return err
}

// offerSafestControls gives a loaded vertex beside the boundary the control of the greatest margin, if that has the better
// Q-value. Its successors may be at risk, while the only safe ones are those of a control that leads nowhere.
func (p *policyIteration) offerSafestControls(w *worker, from int) error {
	points, o := w.continuing, &p.options[0]
	w.selectPoints(points, func(k int) bool {
		return p.isUnknown(from+k) && p.nearbyRisks[from+k] > 0 && p.isFeasible(from+k) && points.scores[k] > minFeasibleScore
	})
	defer func() { w.ranking = bySafeValue }()
	w.ranking = bySafety
	if err := w.search(o, 0, w.subset, searchScope{}); err != nil {
		return err
	}
	w.ranking = byValue
	err := w.search(o, 0, w.subset, searchScope{isOpponentOnly: true})
	for j, k := range w.indices {
		if w.isClearlyBetter(w.subset.scores[j], points.scores[k]) {
			points.copyResult(k, w.subset, j)
		}
	}
	return err
}

// findBetterMaximum reports whether a global search leads the continuation of any of a sample of the vertices to distant controls.
// Once one does, all vertices need that search.
func (p *policyIteration) findBetterMaximum(ctx context.Context) (bool, error) {
	const stride, minDistance = 7, 0.02 // of a control's span
	var isFound atomic.Bool
	p.measureControlSpans()
	err := p.visitVertices(ctx, p.workerCount, func(w *worker, from, to int) error {
		p.loadDecisions(w, from, to)
		w.selectPoints(w.continuing, func(k int) bool { return (from+k)%stride == 0 })
		err := w.search(&p.options[0], 0, w.subset, searchScope{isGlobal: true})
		for i, column := range w.subset.u {
			for j, k := range w.indices {
				if math.Abs(p.Model.Controls[i].Difference(column[j], w.continuing.u[i][k])) > minDistance*p.controlSpans[i] {
					isFound.Store(true)
				}
			}
		}
		return err
	})
	return isFound.Load(), err
}
