package sim

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

const (
	// A period is integrated in segments that a cubic describes well: crossingSegmentCount per crossing of the box.
	crossingSegmentCount, maxSegmentCount = 200, 1000
	// A segment is sampled at the ends of scanIntervalCount intervals. Those that may hold an extremum or an entry
	// into a set are subdivided likewise, to the depth maxScanDepth.
	scanIntervalCount, maxScanDepth = 8, 4
)

// reachProgress is what a run has met of the sets of a [Reachability] so far. Its bounds are rewards.
type reachProgress struct {
	kept    float64 // min over s ≤ t of Avoid: the most that the run can still return
	secured float64 // max over t of min(−Target, kept): the least that it returns
	// securedTime is when secured last increased.
	securedTime             float64
	avoidEntry, targetEntry SetEntry
}

// isDecided reports whether nothing that follows can change the return.
func (p *reachProgress) isDecided() bool { return p.secured >= p.kept }

// addSample includes a point of the run, given its Avoid and its −Target.
func (p *reachProgress) addSample(time, upper, depth float64) {
	if p.isDecided() {
		return
	}
	p.kept = min(p.kept, upper)
	if reward := min(depth, p.kept); reward > p.secured {
		p.secured, p.securedTime = reward, time
	}
	if upper < 0 && !p.avoidEntry.IsEntered {
		p.avoidEntry = SetEntry{IsEntered: true, Time: time}
	}
	if depth >= 0 && !p.targetEntry.IsEntered {
		p.targetEntry = SetEntry{IsEntered: true, Time: time}
	}
}

// reachTracker integrates the runs of a reachability problem, and takes the extrema of its functions along them.
type reachTracker struct {
	model      *Model
	integrator *Integrator
	progress   []reachProgress // per run

	// Per trajectory, for the current segment.
	from, fromRate, toRate            Batch
	fromTimes, durations, payoffRates []float64

	// The segment that is being scanned.
	curve               [MaxStates]cubic
	startTime, duration float64
	points              Batch
	samples             [maxScanDepth + 1][2][scanIntervalCount + 1]float64 // per depth, Avoid and Target
}

// newReachTracker returns a tracker of runs that start at the states of b.
func newReachTracker(g *Integrator, b *TrajectoryBatch) (*reachTracker, error) {
	n, d := b.Len(), len(b.X)
	t := &reachTracker{
		model: g.model, integrator: g, progress: slices.Repeat([]reachProgress{{kept: math.Inf(1), secured: math.Inf(-1)}}, n),
		from: NewBatch(d, n), fromRate: NewBatch(d, n), toRate: NewBatch(d, n), points: NewBatch(d, scanIntervalCount+1),
		fromTimes: make([]float64, n), durations: make([]float64, n), payoffRates: make([]float64, n),
	}
	avoid, target := t.fromTimes, t.durations
	if err := t.evaluateSets(b.X, avoid, target); err != nil {
		return nil, err
	}
	for k := range t.progress {
		t.progress[k].addSample(0, avoid[k], -target[k])
	}
	return t, nil
}

// evaluateSets writes Avoid and Target at each point, or +Inf for the one that is absent.
func (t *reachTracker) evaluateSets(x Batch, avoid, target []float64) error {
	r := t.model.Reachability
	for i, field := range [2]Field{r.Avoid, r.Target} {
		out := [2][]float64{avoid, target}[i]
		if field == nil {
			for k := range out {
				out[k] = math.Inf(1)
			}
			continue
		}
		field(x, out)
		if k := slices.IndexFunc(out, vec.IsNonFinite); k >= 0 {
			return fmt.Errorf("%s is %v at %s, expected a finite number", [2]string{"avoid", "target"}[i], out[k], formatAssignments(t.model.StateNames(), x.Point(k, nil)))
		}
	}
	return nil
}

// getReward returns the return of a run so far, signed for maximization.
func (t *reachTracker) getReward(run int) float64 {
	if t.model.Reachability.Target == nil {
		return t.progress[run].kept
	}
	return t.progress[run].secured
}

// advance integrates the trajectories for a duration. Trajectory k belongs to the run origin[k].
func (t *reachTracker) advance(b *TrajectoryBatch, origin []int, duration float64) error {
	m, n := t.model, b.Len()
	segmentCount := min(max(math.Ceil(duration*crossingSegmentCount/m.Scales.MinCrossingTime), 1), maxSegmentCount)
	for k := range n {
		t.durations[k] = duration / segmentCount
	}
	for _, batch := range []Batch{t.from, t.fromRate, t.toRate} {
		batch.Resize(n)
	}
	m.Rates(b.X, b.U, t.toRate, t.payoffRates[:n])
	for range int(segmentCount) {
		t.from.CopyFrom(b.X)
		t.fromRate, t.toRate = t.toRate, t.fromRate
		copy(t.fromTimes, b.Time)
		if err := t.integrator.Advance(b, t.durations); err != nil {
			return err
		}
		m.Rates(b.X, b.U, t.toRate, t.payoffRates[:n])
		for k, run := range origin {
			if b.Time[k] == t.fromTimes[k] {
				continue
			}
			t.loadSegment(b, k)
			if err := t.scanInterval(&t.progress[run], 0, 1, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadSegment sets the curve to the Hermite interpolant of trajectory k's latest segment.
func (t *reachTracker) loadSegment(b *TrajectoryBatch, k int) {
	t.startTime, t.duration = t.fromTimes[k], b.Time[k]-t.fromTimes[k]
	for i := range b.X {
		move := t.model.States[i].Difference(t.from[i][k], b.X[i][k])
		first, last := t.duration*t.fromRate[i][k], t.duration*t.toRate[i][k]
		if !vec.IsFinite(first + last) { // a rate may be singular on the face where a run exits
			first, last = move, move
		}
		t.curve[i] = cubic{t.from[i][k], first, 3*move - 2*first - last, first + last - 2*move}
	}
}

// scanInterval adds the curve between the fractions a and b to p, in order of time.
func (t *reachTracker) scanInterval(p *reachProgress, a, b float64, depth int) error {
	step := (b - a) / scanIntervalCount
	for i, column := range t.points {
		for j := range column {
			column[j] = t.model.States[i].Project(t.curve[i].at(a + float64(j)*step))
		}
	}
	avoid, target := t.samples[depth][0][:], t.samples[depth][1][:]
	if err := t.evaluateSets(t.points, avoid, target); err != nil {
		return err
	}
	for j := 0; j < scanIntervalCount && !p.isDecided(); j++ {
		from := a + float64(j)*step
		if depth == maxScanDepth || !p.needsSubdivision(avoid, target, j) {
			p.addSample(t.startTime+(from+step)*t.duration, avoid[j+1], -target[j+1])
		} else if err := t.scanInterval(p, from, from+step, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// needsSubdivision reports whether the samples j and j+1 may enclose an entry into a set, the point that decides the return,
// or a minimum that changes the progress.
func (p *reachProgress) needsSubdivision(avoid, target []float64, j int) bool {
	next := *p
	next.addSample(0, avoid[j+1], -target[j+1])
	targetBound := -p.secured
	if !p.targetEntry.IsEntered {
		targetBound = max(targetBound, 0)
	}
	return next.isDecided() || next.avoidEntry != p.avoidEntry || next.targetEntry != p.targetEntry ||
		mayDipBelow(avoid, j, p.kept) || mayDipBelow(target, j, targetBound)
}

// mayDipBelow reports whether a function may have a minimum below bound between its samples j and j+1. One of them must be
// a local minimum of the samples, which the function undercuts by no more than the differences around it.
func mayDipBelow(samples []float64, j int, bound float64) bool {
	const relativeRoundingError = 1e-12
	before, after := samples[max(j-1, 0)], samples[min(j+2, len(samples)-1)]
	least := min(samples[j], samples[j+1])
	rise := max(before, samples[j], samples[j+1], after) - least
	isLocalMinimum := samples[j] == least && least <= before || samples[j+1] == least && least <= after
	return isLocalMinimum && rise > relativeRoundingError*math.Abs(least) && least-rise < bound
}
