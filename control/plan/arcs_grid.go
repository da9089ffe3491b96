package plan

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// state is a point of the state space, with room for the elapsed time after its coordinates.
type state [sim.MaxStates + 1]float64

// arcStep is one integration step of a trajectory with discrete controls.
type arcStep struct {
	start    state
	action   int // an index in the model's Actions
	duration float64
}

// arcGrid is the steps of a trajectory, followed by one that only holds the final state.
// An arc is a maximal sequence of steps with one action.
type arcGrid []arcStep

func (g arcGrid) stepCount() int { return len(g) - 1 }

func (g arcGrid) startsArc(k int) bool { return k == 0 || g[k].action != g[k-1].action }

// findArcEnd returns the index after the last step of the arc that contains step k.
func (g arcGrid) findArcEnd(k int) int {
	for k++; k < g.stepCount() && !g.startsArc(k); {
		k++
	}
	return k
}

func (g arcGrid) sumDurations(from, to int) (sum float64) {
	for k := from; k < to; k++ {
		sum += g[k].duration
	}
	return sum
}

func (g arcGrid) countArcs() (count int) {
	for k := 0; k < g.stepCount(); k = g.findArcEnd(k) {
		count++
	}
	return count
}

// removeShortArcs deletes, in place, the arcs that last no longer than limit, unless none would remain.
func (g arcGrid) removeShortArcs(limit float64) arcGrid {
	first, last := g[0].start, g[g.stepCount()]
	kept := g[:0]
	for from := 0; from < g.stepCount(); {
		to := from + 1
		for to < g.stepCount() && g[to].action == g[from].action {
			to++
		}
		if g.sumDurations(from, to) > limit {
			kept = append(kept, g[from:to]...)
		}
		from = to
	}
	if len(kept) == 0 {
		return g
	}
	kept[0].start = first
	return append(kept, last)
}

// maxGuessArcs bounds the arcs of a guess, which may chatter.
const maxGuessArcs = 14

// newArcGrid converts a guess that has not been optimized. Its steps are at most maxStep long, with states
// interpolated from the guess.
func newArcGrid(m *sim.Model, guess *Trajectory, maxStep float64) arcGrid {
	raw := make(arcGrid, len(guess.Durations)+1)
	var control []float64
	for k := range raw {
		guess.States.Point(k, raw[k].start[:0])
		if k == len(guess.Durations) {
			break
		}
		control = guess.Controls.Point(k, control)
		raw[k].duration = guess.Durations[k]
		if k > 0 && slices.Equal(control, m.Actions[raw[k-1].action]) {
			raw[k].action = raw[k-1].action
		} else {
			raw[k].action = max(0, slices.IndexFunc(m.Actions, func(u []float64) bool { return slices.Equal(u, control) }))
		}
	}
	arcs := raw
	for window := 3; arcs.countArcs() > maxGuessArcs && window < 2*len(raw); window += 1 + window/3 {
		arcs = groupActions(raw, window)
	}
	var grid arcGrid
	source, offset := 0, 0.0 // the position in raw
	for from := 0; from < arcs.stepCount(); from = arcs.findArcEnd(from) {
		duration := arcs.sumDurations(from, arcs.findArcEnd(from))
		count := max(1, math.Ceil(duration/maxStep))
		for range int(count) {
			for source+1 < raw.stepCount() && offset >= raw[source].duration {
				offset -= raw[source].duration
				source++
			}
			step := arcStep{raw[source].start, arcs[from].action, duration / count}
			for i := range m.States {
				s := &m.States[i]
				step.start[i] += min(1, offset/max(raw[source].duration, 1e-300)) * s.Difference(step.start[i], raw[source+1].start[i])
			}
			grid = append(grid, step)
			offset += step.duration
		}
	}
	return append(grid, raw[raw.stepCount()])
}

// groupActions reorders the steps of each window so that equal actions are adjacent, beginning with the action
// that ended the previous window. That removes chatter and preserves each window's mean control.
func groupActions(raw arcGrid, window int) arcGrid {
	grouped := slices.Clone(raw)
	previous := raw[0].action
	for steps := range slices.Chunk(grouped[:raw.stepCount()], window) {
		order := []int{previous}
		for _, step := range steps {
			if !slices.Contains(order, step.action) {
				order = append(order, step.action)
			}
		}
		slices.SortStableFunc(steps, func(a, b arcStep) int { return slices.Index(order, a.action) - slices.Index(order, b.action) })
		previous = steps[len(steps)-1].action
	}
	return grouped
}

// interpolateHermite returns, at a fraction of an interval, the cubic with the given ends and changes per interval.
func interpolateHermite(start, end, startSlope, endSlope, fraction float64) float64 {
	change := end - start
	return start + fraction*(startSlope+fraction*(3*change-2*startSlope-endSlope+fraction*(startSlope+endSlope-2*change)))
}

// interpolateState returns the state at a fraction of step k, wrapped.
func (o *arcOptimizer) interpolateState(it *arcIterate, k int, fraction float64) (x state) {
	step, h := &it.steps[k], it.grid[k].duration
	for i := range o.dim {
		x[i] = interpolateHermite(it.grid[k].start[i], step.end[i], h*step.startRates[i], h*step.endRates[i], fraction)
		if s := &o.model.States[i]; s.IsPeriodic() {
			x[i] = s.Project(x[i])
		}
	}
	return x
}

// measureStepSize returns the size of a step in units of the ideal one.
func (o *arcOptimizer) measureStepSize(it *arcIterate, k int) float64 {
	return max(math.Sqrt(it.steps[k].nonlinearity/o.maxNonlinearity), it.grid[k].duration/o.maxStep)
}

// needsRegridding reports whether a step is too long, or the steps are far too many.
func (o *arcOptimizer) needsRegridding(it *arcIterate) bool {
	total := 0.0
	for k := range it.steps {
		size := o.measureStepSize(it, k)
		if size > 1.6 && len(it.steps) < maxArcSteps {
			return true
		}
		total += size
	}
	return float64(len(it.steps)) > 1.5*total+float64(len(it.durations))+2
}

// regrid returns, in the memory of out, steps of equal size within each arc.
func (o *arcOptimizer) regrid(it *arcIterate, out arcGrid) arcGrid {
	g := it.grid
	out = out[:0]
	for from := 0; from < g.stepCount(); from = g.findArcEnd(from) {
		to, total := g.findArcEnd(from), 0.0
		for k := from; k < to; k++ {
			total += min(o.measureStepSize(it, k), 8)
		}
		count := max(1, math.Ceil(total-0.2))
		out = append(out, arcStep{start: g[from].start, action: g[from].action})
		next, created := total/count, 1.0 // the size from the start of step k to the next node
		for k := from; k < to; k++ {
			size, used := min(o.measureStepSize(it, k), 8), 0.0
			for ; next < size && created < count; next, created = next+total/count, created+1 {
				fraction, h := next/size, g[k].duration
				out[len(out)-1].duration += (fraction - used) * h
				used = fraction
				out = append(out, arcStep{start: o.interpolateState(it, k, fraction), action: g[k].action})
			}
			out[len(out)-1].duration += (1 - used) * g[k].duration
			next -= size
		}
	}
	return append(out, g[g.stepCount()])
}
