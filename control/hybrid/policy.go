package hybrid

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// getHoldDuration returns the time for which a run's control must keep the constraints. A search takes a continuous control
// to the limit of that, which must then cover the difference between the integrators of transitions and of runs.
func (d *Discretizer) getHoldDuration() float64 {
	if hasContinuousStage(d.options[:1]) {
		return 1.02 * d.Model.Period
	}
	return d.Model.Period
}

// maxControlSpread is the fraction of a continuous control's span, over all vertices, within which a stencil's values are interpolated.
const maxControlSpread = 0.03

// ChooseControls is the [sim.Policy] of the value function. In a game it writes both players' inputs.
//
// Where the vertices around a state all continue, with the same listed controls and nearly the same continuous ones, it
// interpolates their controls, provided that those keep the constraints and avoid the costly exits for a period.
// Elsewhere it is greedy for the values.
func (v *ValueFunction) ChooseControls(x, u sim.Batch) error {
	return v.visitPoints(x, func(w *worker, from, to int) error {
		p := w.continuing
		for k := range p.scores {
			if p.scores[k] = math.MaxFloat64; !w.interpolateControls(k) {
				p.scores[k] = unavailable
			}
		}
		if v.Model.HasConstraints() || v.IsBoundedAtExits() {
			w.selectPoints(p, func(k int) bool { return p.scores[k] != unavailable })
			if err := w.search(&option{event: continuation}, 0, w.subset, searchScope{}); err != nil {
				return err
			}
			for j, k := range w.indices {
				p.scores[k] = w.subset.scores[j]
			}
		}
		u.View(from, to, nil).CopyFrom(p.u)
		w.selectPoints(p, func(k int) bool { return p.scores[k] < v.getLeastAcceptedScore() })
		if len(w.indices) == 0 {
			return nil
		}
		indices := slices.Clone(w.indices)
		return w.searchControls(w.subset.x, func(j int, controls []float64) { u.Set(from+indices[j], controls) })
	})
}

// getLeastAcceptedScore returns the score below which interpolated controls are replaced by a search.
func (v *ValueFunction) getLeastAcceptedScore() float64 {
	if v.IsBoundedAtExits() {
		return v.boundValue
	}
	return minFeasibleScore
}

// interpolateControls sets the controls of point k of w.continuing from its stencil, and reports whether its vertices agree.
func (w *worker) interpolateControls(k int) bool {
	vertices, weights := w.stencils.getEntries(k)
	first := vertices[max(slices.Index(weights, slices.Max(weights)), 0)]
	for index, vertex := range vertices {
		if weights[index] > 0 && w.events[vertex] != continuation {
			return false
		}
	}
	for i, column := range w.controls {
		c := &w.Model.Controls[i]
		var offset, total float64
		for index, vertex := range vertices {
			difference := c.Difference(column[first], column[vertex])
			if weights[index] > 0 && math.Abs(difference) > maxControlSpread*w.controlSpans[i] {
				return false
			}
			offset, total = offset+float64(weights[index])*difference, total+float64(weights[index])
		}
		if w.continuing.u[i][k] = column[first]; c.Range != nil {
			w.continuing.u[i][k] = c.Project(column[first] + offset/total)
		}
	}
	return true
}

// measureControlSpans sets v.controlSpans from the controls of the vertices.
func (v *ValueFunction) measureControlSpans() {
	v.controlSpans = make([]float64, len(v.controls))
	for i, column := range v.controls {
		if bounds := v.Model.Controls[i].Range; bounds != nil { // a constant control still varies by the search's tolerance
			v.controlSpans[i] = max(slices.Max(column)-slices.Min(column), 0.1*min(bounds.Width(), math.Abs(column[0])))
		}
	}
}

// searchControls calls visit with the greedy controls of each point, the event control included.
func (w *worker) searchControls(x sim.Batch, visit func(k int, controls []float64)) error {
	events := make([]int8, x.Len())
	w.loadPoints(x)
	if err := w.decide(events); err != nil {
		return err
	}
	if err := w.confirmEvents(events); err != nil {
		return err
	}
	controls := make([]float64, len(w.controls))
	for k, event := range events {
		if w.continuing.u.Point(k, controls); event != continuation {
			w.firing.u.Point(k, controls)[w.Model.EventControl()] = float64(event) + 1
		}
		visit(k, controls)
	}
	return nil
}

// Respond replaces the disturbances in u by the worst ones for its other controls.
func (v *ValueFunction) Respond(x, u sim.Batch) error {
	eventControl := v.Model.EventControl()
	return v.visitPoints(x, func(w *worker, from, to int) error {
		w.continuing.u.CopyFrom(u.View(from, to, nil))
		for index := range v.options {
			o := &v.options[index]
			w.selectPoints(w.continuing, func(k int) bool { return eventControl < 0 || int(u[eventControl][from+k])-1 == o.event })
			if err := w.search(o, 0, w.subset, searchScope{isGlobal: true, isOpponentOnly: true}); err != nil {
				return err
			}
			for j, k := range w.indices {
				u.Set(from+k, w.subset.u.Point(j, nil))
			}
		}
		return nil
	})
}

// visitPoints calls visit for batches of the points, which are loaded into the worker.
func (v *ValueFunction) visitPoints(x sim.Batch, visit func(w *worker, from, to int) error) error {
	w := v.acquireWorker(v.getHoldDuration())
	defer w.release()
	for from := 0; from < x.Len(); from += v.batchSize {
		to := min(from+v.batchSize, x.Len())
		w.loadPoints(x.View(from, to, nil))
		if err := visit(w, from, to); err != nil {
			return err
		}
	}
	return nil
}

// loadPoints puts states into the worker's point sets, with neutral controls and the durations of the vertices around them.
// It leaves their stencils in w.stencils.
func (w *worker) loadPoints(x sim.Batch) {
	p := w.continuing
	p.resize(x.Len())
	p.x.CopyFrom(x)
	w.Model.SnapToValues(p.x)
	for k := range p.len() {
		p.u.Set(k, w.neutralControls)
		p.vertices[k] = -1
	}
	w.computePlainStencils(p.x)
	if w.hasDurations {
		for k := range p.durations {
			p.durations[k] = max(w.stencils.interpolate(k, w.durations), w.minDuration*(1+1e-9))
		}
	}
	w.firing.gather(p, allIndices[:p.len()])
}

// decide searches all options at the loaded points, and writes the event that beats the continuation, if one does.
func (w *worker) decide(events []int8) error {
	scope := searchScope{isGlobal: true}
	if err := w.search(&w.options[0], 0, w.continuing, scope); err != nil {
		return err
	}
	if err := w.searchEvents(events, scope); err != nil {
		return err
	}
	w.keepBetterEvents(events)
	return nil
}

// keepBetterEvents cancels the events in w.firing that do not beat the continuation.
func (w *worker) keepBetterEvents(events []int8) {
	for k, score := range w.continuing.scores {
		if !w.isClearlyBetter(w.firing.scores[k], score) {
			events[k] = continuation
		}
	}
}
