package approx

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/fit"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// transitionLayout specifies the transitions from each point. Those of point k and action a form
// row k·len(actions) + a, which has branchCount equally likely branches.
type transitionLayout struct {
	actions     [][]float64
	branchCount int
	timeStep    float64
}

func (l transitionLayout) transitionsPerPoint() int {
	return len(l.actions) * l.branchCount
}

// pointsPerChunk is the number of points whose transitions form a parallel task.
func (l transitionLayout) pointsPerChunk() int { return max(1, chunkSize/l.transitionsPerPoint()) }

// fillInputs sets the initial states, controls and durations of the transitions from the points x.
func (l transitionLayout) fillInputs(x sim.Batch, p *sim.Transitions) {
	p.Resize(x.Len() * l.transitionsPerPoint())
	index := 0
	for k := range x.Len() {
		for _, u := range l.actions {
			for range l.branchCount {
				for i, column := range x {
					p.From[i][index] = column[k]
				}
				p.U.Set(index, u)
				p.Duration[index] = l.timeStep
				index++
			}
		}
	}
}

// outcomes holds the results of transitions, as in [sim.Transitions].
type outcomes struct {
	to                     sim.Batch
	time, reward, discount []float64
}

func getOutcomes(p *sim.Transitions) outcomes { return outcomes{p.To, p.Time, p.Reward, p.Discount} }

func (o outcomes) listColumns() sim.Batch {
	return append(slices.Clip(o.to), o.time, o.reward, o.discount)
}

// computeInfeasibleReward returns a finite reward for an infeasible transition, so that it can be fitted.
// It is below valueBounds, and lower for an earlier violation.
func computeInfeasibleReward(valueBounds sim.Interval, time, step float64) float64 {
	return valueBounds.Lo - valueBounds.Width()*(0.2-0.1*time/step)
}

// replaceInfeasibleRewards replaces each reward of −Inf by the result of [computeInfeasibleReward].
func (o outcomes) replaceInfeasibleRewards(valueBounds sim.Interval, step float64) {
	for j, reward := range o.reward {
		if math.IsInf(reward, -1) {
			o.reward[j] = computeInfeasibleReward(valueBounds, o.time[j], step)
		}
	}
}

// convertToReturns replaces the successor values V(y) by r + γV(y), in place.
func (o outcomes) convertToReturns(values []float64) {
	for j, discount := range o.discount {
		values[j] = o.reward[j] + discount*values[j]
	}
}

// computeQValues writes the mean return of each row's branches, plus bonus if all of them are terminal.
func (o outcomes) computeQValues(returns []float64, branchCount int, bonus float64, qValues []float64) {
	for row := range qValues {
		sum, discount := 0.0, 0.0
		for j := row * branchCount; j < (row+1)*branchCount; j++ {
			sum += returns[j]
			discount += o.discount[j]
		}
		qValues[row] = sum / float64(branchCount)
		if discount == 0 {
			qValues[row] += bonus
		}
	}
}

// table holds the transitions from the points at which values are fitted.
type table struct {
	transitionLayout
	outcomes
	x           sim.Batch
	valueBounds sim.Interval // bounds the optimal values, as estimated from the transitions
	// features, if set, caches a linear family's features for each chunk of points.
	features []chunkFeatures
}

// chunkFeatures holds the features at a chunk's points and at their successors.
type chunkFeatures struct{ points, successors fit.Tabulation }

// observerFactory creates a [sim.Observer], as [sim.Environment.NewObserver] does.
type observerFactory func(n int, seed, path uint64) sim.Observer

// newTable computes the transitions from the points x. The seed determines the noise.
func newTable(ctx context.Context, workers int, spec *sim.Spec, newObserver observerFactory, layout transitionLayout, x sim.Batch, seed uint64) (*table, error) {
	d := len(spec.States)
	columns := sim.NewBatch(d+3, x.Len()*layout.transitionsPerPoint())
	t := &table{transitionLayout: layout, outcomes: outcomes{columns[:d], columns[d], columns[d+1], columns[d+2]}, x: x}
	err := par.ForChunks(ctx, workers, x.Len(), layout.pointsPerChunk(), func(_, from, to int) error {
		p := spec.NewTransitions((to - from) * layout.transitionsPerPoint())
		return t.observePoints(from, to, p, newObserver(p.Len(), seed, tableStream+uint64(from)))
	})
	if err != nil {
		return nil, err
	}
	t.valueBounds = t.estimateValueBounds(computeHorizon(spec))
	t.replaceInfeasibleRewards(t.valueBounds, layout.timeStep)
	return t, nil
}

// observePoints computes the transitions of the points from to to−1, with p as the buffer.
func (t *table) observePoints(from, to int, p *sim.Transitions, observe sim.Observer) error {
	t.fillInputs(t.x.View(from, to, nil), p)
	err := observe(p)
	width := t.transitionsPerPoint()
	t.listColumns().View(from*width, to*width, nil).CopyFrom(getOutcomes(p).listColumns())
	return err
}

// samplePoints returns n low-discrepancy points, a few of them on the faces, where a fit would otherwise extrapolate.
func samplePoints(spec *sim.Spec, n int, seed uint64) sim.Batch {
	states := spec.States
	box := spec.Box()
	margin := 0.25 / math.Max(8, math.Pow(float64(n), 1/float64(len(states))))
	for i, s := range states {
		if !s.IsPeriodic() {
			box[i] = sim.Interval{Lo: s.Range.Lo - margin*s.Range.Width(), Hi: s.Range.Hi + margin*s.Range.Width()}
		}
	}
	x := sim.SampleKroneckerFrom(box, sim.NewRandomStream(seed, tableStream).IntN(1<<20), n)
	for i, column := range x {
		for k := range column {
			column[k] = states[i].Project(column[k])
		}
	}
	return x
}

// computeHorizon returns the effective horizon, the time over which payoffs accumulate.
func computeHorizon(spec *sim.Spec) float64 { return min(1/spec.Discount, spec.Limit) }

// estimateValueBounds bounds the optimal values by the terminal rewards plus the running rewards over the horizon.
func (t *table) estimateValueBounds(horizon float64) sim.Interval {
	var running, terminal sim.Interval
	for k := range t.x.Len() {
		best := math.Inf(-1)
		for j := k * t.transitionsPerPoint(); j < (k+1)*t.transitionsPerPoint(); j++ {
			if reward := t.reward[j]; t.discount[j] > 0 {
				best = max(best, reward*horizon/t.timeStep)
			} else if !math.IsInf(reward, -1) {
				terminal = sim.Interval{Lo: min(terminal.Lo, reward), Hi: max(terminal.Hi, reward)}
			}
		}
		if !math.IsInf(best, -1) {
			running = sim.Interval{Lo: min(running.Lo, best), Hi: max(running.Hi, best)}
		}
	}
	if running.Width()+terminal.Width() == 0 {
		return sim.Interval{Lo: -1}
	}
	return sim.Interval{Lo: running.Lo + terminal.Lo, Hi: running.Hi + terminal.Hi}
}

// viewChunk returns the points from to to−1, and their successors.
func (t *table) viewChunk(from, to int) (points, successors sim.Batch) {
	return t.x.View(from, to, nil), t.to.View(from*t.transitionsPerPoint(), to*t.transitionsPerPoint(), nil)
}

// cacheFeatures stores a family's features, which makes evaluating it several times faster.
func (t *table) cacheFeatures(ctx context.Context, workers int, family fit.Linear) error {
	t.features = make([]chunkFeatures, (t.x.Len()-1)/t.pointsPerChunk()+1)
	return par.ForChunks(ctx, workers, t.x.Len(), t.pointsPerChunk(), func(_, from, to int) error {
		points, successors := t.viewChunk(from, to)
		t.features[from/t.pointsPerChunk()] = chunkFeatures{family.Tabulate(points), family.Tabulate(successors)}
		return nil
	})
}

// evaluateChunk writes f at the chunk of points from to to−1, and at their successors.
func (t *table) evaluateChunk(f fittedFunction, from, to int, values, successorValues []float64) {
	if t.features != nil {
		features := t.features[from/t.pointsPerChunk()]
		features.points.Apply(f.alpha, values)
		features.successors.Apply(f.alpha, successorValues)
		return
	}
	points, successors := t.viewChunk(from, to)
	f.evaluate(points, values)
	f.evaluate(successors, successorValues)
}
