package hybrid

import (
	"context"
	"math"

	"bellmesh/control/mdp"
	"bellmesh/control/transition"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// ranking says what the score of a transition that breaks no constraint is.
type ranking uint8

const (
	bySafeValue ranking = iota // its Q-value if its successors are safe, and otherwise far less
	byValue                    // its Q-value
	bySafety                   // minus the deficit of its worst successor, as if all vertices were at risk
)

// worker holds one goroutine's buffers for backing up a value function.
type worker struct {
	*ValueFunction
	kernel     *transition.Kernel
	integrator *sim.Integrator // only finds disabled events
	// minDuration is how long a control must keep the constraints: about a period for a policy, and otherwise 0.
	minDuration float64
	ranking     ranking

	stages []*stageBuffers
	// continuing and firing hold the best controls of the continuation and of the events; subset is for a part of either.
	continuing, firing, subset *pointSet
	indices                    []int
	stencils                   stencils
	deficits                   []float64
	entries                    [maxBatchSize][]mdp.Entry // of each row of a batch, before they are merged
	charges                    []float64
	merger                     mdp.RowMerger
	position                   sim.Batch // of one point
	point                      []float64
}

func newWorker(d *Discretizer) *worker {
	m := d.Model
	return &worker{
		kernel: transition.New(m, maxBatchSize), integrator: m.NewIntegrator(1, sim.LowPrecision),
		continuing: newPointSet(m), firing: newPointSet(m), subset: newPointSet(m),
		deficits: make([]float64, maxBatchSize), point: make([]float64, m.Dim()), position: sim.NewBatch(m.Dim(), 1),
	}
}

// acquireWorker returns a worker from the pool; the caller must release it.
func (v *ValueFunction) acquireWorker(minDuration float64) *worker {
	w := v.workers.Get().(*worker)
	w.ValueFunction, w.minDuration, w.ranking = v, minDuration, bySafeValue
	return w
}

func (w *worker) release() {
	pool := &w.workers
	w.ValueFunction = nil
	pool.Put(w)
}

// visitVertices calls visit for batches of consecutive vertices, with their states in w.continuing.
func (v *ValueFunction) visitVertices(ctx context.Context, workerCount int, visit func(w *worker, from, to int) error) error {
	return par.ForChunks(ctx, workerCount, v.Layers.VertexCount(), v.batchSize, func(_, from, to int) error {
		w := v.acquireWorker(0)
		defer w.release()
		w.loadVertices(from, to)
		return visit(w, from, to)
	})
}

// loadVertices puts the states of consecutive vertices into w.continuing.
func (w *worker) loadVertices(from, to int) {
	w.continuing.resize(to - from)
	w.Layers.Positions(from, w.continuing.x)
	for k := range to - from {
		w.continuing.vertices[k] = float64(from + k)
	}
}

// selectPoints makes w.subset the points of a set that isSelected accepts, and w.indices their indices.
func (w *worker) selectPoints(from *pointSet, isSelected func(k int) bool) {
	w.indices = w.indices[:0]
	for k := range from.len() {
		if isSelected(k) {
			w.indices = append(w.indices, k)
		}
	}
	w.subset.gather(from, w.indices)
}

// computeTransitions returns the transitions of an option at the points.
func (w *worker) computeTransitions(event int, p *pointSet, quadrature transition.Quadrature) (*transition.Rows, error) {
	switch {
	case event != continuation:
		return w.kernel.Fire(p.x, p.u, event)
	case w.Model.Map != nil:
		return w.kernel.Map(p.x, p.u, quadrature)
	case w.hasDurations:
		return w.kernel.Flow(p.x, p.u, p.durations, w.minDuration)
	}
	return w.kernel.Wait(p.x, p.u)
}

// computeRows returns the transitions of an option at the points as the equation has them, and interpolates their successors into w.stencils.
func (w *worker) computeRows(event int, p *pointSet) (*transition.Rows, error) {
	rows, err := w.computeTransitions(event, p, transition.Quadrature{Orders: w.orders, HasExtremes: w.hasExtremeShocks, Tolerance: w.quadratureTolerance, Value: w.interpolateValues})
	if err != nil {
		return nil, err
	}
	if w.extraDiscount > 0 {
		for k, duration := range rows.Duration {
			rows.Reward[k] -= w.gain * duration
		}
		for j, k := range rows.Origin {
			rows.Discount[j] /= 1 + w.extraDiscount*rows.Duration[k]
		}
	}
	if w.charges = w.charges[:0]; event == continuation {
		w.computeStencils(rows.X, func(j int) int { return int(p.vertices[rows.Origin[j]]) })
		if w.previous != nil && w.margins != nil && w.ranking != bySafety {
			w.chargeDisplacements(rows)
		}
		return rows, nil
	}
	// Corrected weights shift the mean state, which a loop of events would repeat for nothing. A tiny cost makes the
	// shortest of equal sequences of events the best.
	w.computePlainStencils(rows.X)
	for _, k := range rows.Origin {
		rows.Reward[k] -= 1e-8 * w.variation
	}
	return rows, nil
}

// scoreOption sets the score of an option at each point under its controls.
func (w *worker) scoreOption(event int, p *pointSet) error {
	rows, err := w.computeRows(event, p)
	if err != nil {
		return err
	}
	copy(p.scores, rows.Reward)
	deficits := w.deficits[:p.len()]
	clear(deficits)
	for j, k := range rows.Origin {
		p.scores[k] += rows.Probability[j] * rows.Discount[j] * w.stencils.interpolate(j, w.values)
	}
	for j, deficit := range w.stencils.deficits {
		deficits[rows.Origin[j]] = max(deficits[rows.Origin[j]], deficit)
	}
	for k, violation := range rows.Violation {
		if violation > 0 {
			deficits[k] = 1 + violation
		}
		if w.ranking == bySafety {
			p.scores[k] = -deficits[k]
		} else if violation > 0 || deficits[k] > 0 && w.ranking == bySafeValue {
			p.scores[k] = -deficitPenalty * deficits[k]
		}
	}
	if event != continuation || w.Model.MustTerminate() && w.ranking != bySafety {
		w.excludeIdleRows(event, rows, p)
	}
	return nil
}

// excludeIdleRows lowers the scores of the transitions that change nothing and earn nothing. They tie with the best at
// any values, but a policy that takes one never ends.
func (w *worker) excludeIdleRows(event int, rows *transition.Rows, p *pointSet) {
	score := unavailable
	if event == continuation {
		score = 2 * w.stoppingValue
	}
	for j, k := range rows.Origin {
		if rows.Reward[k] <= 0 && rows.Probability[j] == 1 && isSamePoint(rows.X, j, p.x, int(k)) {
			p.scores[k] = min(p.scores[k], score)
		}
	}
}

func isSamePoint(a sim.Batch, j int, b sim.Batch, k int) bool {
	for i, column := range a {
		if column[j] != b[i][k] {
			return false
		}
	}
	return true
}

// searchEvents finds the best optional event at each point of w.continuing, and writes it to events, or continuation if
// none can fire. It improves the events' controls in w.firing, and sets the scores there.
func (w *worker) searchEvents(events []int8, scope searchScope) error {
	firing := w.firing
	for k := range events {
		events[k], firing.scores[k] = continuation, unavailable
	}
	for index := 1; index < len(w.options); index++ {
		o := &w.options[index]
		w.selectPoints(firing, func(k int) bool { return w.canFire(o.event, k) })
		if err := w.search(o, 0, w.subset, scope); err != nil {
			return err
		}
		for j, k := range w.indices {
			if w.subset.scores[j] > firing.scores[k] {
				events[k] = int8(o.event)
				firing.copyResult(k, w.subset, j)
			}
		}
	}
	return nil
}

// canFire reports whether an optional event can fire at point k of w.continuing. In continuous time it can at the horizon
// too, where the value is then the limit of those before.
func (w *worker) canFire(event, k int) bool {
	m := w.Model
	x := w.continuing.x.Point(k, w.point)
	return m.Events[event].Allows(x) && m.FindRegion(x) < 0 && (m.Map == nil || m.RemainingTime(w.continuing.x, k) > 0)
}

// isClearlyBetter reports whether one score exceeds another by more than rounding.
func (v *ValueFunction) isClearlyBetter(score, other float64) bool {
	return score > other+1e-12*math.Abs(other)+1e-9*v.variation
}
