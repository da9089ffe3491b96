package stationary

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	// groupCount is the number of groups of starts, whose differences give the standard error.
	groupCount = 8
	// runBatchSize runs are simulated together, for a segment of so many periods.
	runBatchSize, minSegmentLength, maxSegmentLength = 32, 8, 512
	// maxSampleCount is about the number of states that a window keeps for the density.
	maxSampleCount = 1 << 16
)

// ensemble is a set of runs from the usual starts. A deterministic run that meets the path of another shares its future,
// so it hands over its weight and is simulated no further. The cost then grows with the attractors and not with the starts.
type ensemble struct {
	*closedLoop
	members []*member
	active  []*member
	// paths has the first member to visit each small cell. It is nil for a random system.
	paths       map[uint64]*member
	cellSizes   []float64
	periodCount int    // simulated so far, by all members
	runLength   int    // the periods of one member
	pathCount   uint64 // the sample paths used so far
}

// member is one run of an ensemble.
type member struct {
	state []float64
	// weights is the fraction of all starts that it stands for, from each group.
	weights   [groupCount]float64
	successor *member // that it has merged into, if any
	ending    ending  // with the outcome sim.Running until it ends

	sums    accumulator // over the current window
	samples particles   // of whole states
	run     *sim.Run    // the latest segment
}

// newEnsemble returns runs from up to startCount starts. They merge in cells of which cellCount span a usual range, unless that is 0.
func newEnsemble(l *closedLoop, startCount int, cellCount float64) *ensemble {
	e := &ensemble{closedLoop: l}
	if cellCount > 0 {
		e.paths = map[uint64]*member{}
		for _, s := range l.model.States {
			e.cellSizes = append(e.cellSizes, max(s.Usual.Width(), s.Range.Width()/16)/cellCount)
		}
	}
	starts := l.sampleStarts(startCount)
	for k, start := range starts {
		e.members = append(e.members, &member{state: start})
		e.members[k].weights[k*groupCount/len(starts)] = 1 / float64(len(starts))
	}
	e.active = slices.Clone(e.members)
	return e
}

// selectEnsemble returns the runs to simulate. Merging in wide cells affords many starts, which weigh the basins accurately, but
// would mix orbits that only pass close to each other. So a few runs must first show that they converge on fewer attractors.
func (l *closedLoop) selectEnsemble(ctx context.Context) (*ensemble, error) {
	const pilotCount, maxPilotLength, fineCellCount = 16, 4096, 1 << 12
	m := l.model
	if m.IsStochastic() {
		return newEnsemble(l, 128, 0), nil
	}
	pilot := newEnsemble(l, pilotCount, fineCellCount)
	for length := firstWindow; 3*len(pilot.active) > len(pilot.members); length *= 2 {
		if length > maxPilotLength || float64(length)*m.Period > 16*m.Scales.MaxCrossingTime {
			return newEnsemble(l, 256, 16*fineCellCount), nil
		}
		if _, err := pilot.simulateWindow(ctx, m.Period, length); err != nil {
			return nil, err
		}
	}
	switch len(l.continuousAxes) {
	case 1:
		return newEnsemble(l, 4096, fineCellCount), nil
	case 2:
		return newEnsemble(l, 1024, 128), nil
	}
	return newEnsemble(l, 128, 128), nil
}

// canAfford reports whether the budgets allow length more periods.
func (e *ensemble) canAfford(length int) bool {
	return e.periodCount+length*len(e.active) <= maxPeriodCount && e.runLength+length <= maxRunLength
}

func (e *ensemble) countEndings() endings {
	fractions := endings{}
	for _, m := range e.members {
		if m.ending.outcome != sim.Running {
			fractions[m.ending] += floats.Sum(m.weights[:])
		}
	}
	return fractions
}

// window is the result of an interval of time.
type window struct {
	length   int // in periods
	estimate estimate
	errors   relativeErrors // the standard errors, to which convergeWindows adds others
	samples  particles      // of whole states
}

// simulateWindow advances the runs by length periods. It returns nil if all have ended.
func (e *ensemble) simulateWindow(ctx context.Context, period float64, length int) (*window, error) {
	for _, m := range e.active {
		m.sums, m.samples = e.newAccumulator(), particles{}
	}
	for from, count := 0, 0; from < length && len(e.active) > 0; from += count {
		count = min(maxSegmentLength, length-from)
		if e.paths != nil { // many runs are likely to merge soon
			count = min(count, max(minSegmentLength, 4*maxSegmentLength/len(e.active)))
		}
		s := segment{model: *e.model, start: float64(from) * period, windowTime: float64(length) * period}
		s.model.Period, s.model.Limit = period, float64(count)*period
		s.sampleProbability = maxSampleCount / float64(length*len(e.active))
		if err := par.ForChunks(ctx, e.workers, len(e.active), runBatchSize, func(_, from, to int) error {
			return e.simulateSegment(ctx, &s, e.active[from:to], e.pathCount+uint64(from))
		}); err != nil {
			return nil, err
		}
		e.pathCount += uint64(len(e.active))
		e.periodCount += count * len(e.active)
		e.runLength += count
		for _, m := range e.active {
			e.mergeIntoPath(m)
			m.run = nil
		}
		e.active = slices.DeleteFunc(e.active, func(m *member) bool { return m.successor != nil || m.ending.outcome != sim.Running })
	}
	if len(e.active) == 0 {
		return nil, nil
	}
	w := e.summarizeWindow()
	w.length = length
	return w, nil
}

// segment is a part of a window.
type segment struct {
	model             sim.Model // with the period, and the segment's duration as its limit
	start, windowTime float64
	sampleProbability float64
}

func (e *ensemble) simulateSegment(ctx context.Context, s *segment, members []*member, firstPath uint64) error {
	rollouts := make([]sim.Rollout, len(members))
	for k, m := range members {
		rollouts[k] = sim.Rollout{Start: m.state, Path: firstPath + uint64(k)}
	}
	runs, err := s.model.SimulateAll(ctx, rollouts, e.policy)
	if err != nil {
		return err
	}
	for k, m := range members {
		m.run, m.state = runs[k], runs[k].States[runs[k].PeriodCount()]
		if m.run.Outcome != sim.Timeout {
			m.ending = ending{m.run.Outcome, m.run.Region}
		} else if err := e.accumulateRun(s, m, rollouts[k].Path); err != nil {
			return err
		}
	}
	return nil
}

// accumulateRun adds a member's latest segment to its sums, by the midpoint rule. Without randomness the weights follow
// a Hann window, under which the average over a cycle converges with the cube of the time.
func (e *ensemble) accumulateRun(s *segment, m *member, path uint64) error {
	run, n := m.run, m.run.PeriodCount()
	x, times, firings := sim.NewBatch(e.model.Dim(), n), make([]float64, n), make([]float64, n)
	stream := sim.NewRandomStream(1, path) // regular samples could miss a phase of a cycle
	for row := range n {
		midpoint := (run.Times[row] + run.Times[row+1]) / 2
		weight := 1.0
		if e.paths != nil {
			weight = math.Pow(math.Sin(math.Pi*(s.start+midpoint)/s.windowTime), 2)
		}
		state := run.States[row]
		if times[row] = weight * (run.Times[row+1] - run.Times[row]); times[row] > 0 {
			state = e.model.InterpolateState(run, midpoint)
			if stream.Float64() < s.sampleProbability {
				m.samples.add(state, times[row])
			}
		}
		x.Set(row, state)
		if run.Events != nil && run.Events[row] != 0 {
			event := run.Events[row] - 1
			m.sums.eventCounts[event] += weight
			if e.model.Events[event].Trigger == sim.Optional {
				firings[row] = weight
			}
		}
	}
	count := len(e.variables)
	if e.paths == nil { // with even weights, the return gives the running payoff without a quadrature of the shocks
		count--
		m.sums.variables[count].add(moments{run.Duration(), run.Return / run.Duration(), 0})
	}
	return e.accumulate(m.sums, count, x, sim.BatchOf(run.Controls[:n]...), times, firings)
}

// mergeIntoPath records the cells of a member's latest segment, up to the first that lies on the path of another.
func (e *ensemble) mergeIntoPath(m *member) {
	for row := 0; e.paths != nil && row < len(m.run.States); row++ {
		key := e.hashCell(m.run.States[row])
		owner := e.paths[key]
		if owner == nil {
			e.paths[key] = m
			continue
		}
		for owner.successor != nil {
			owner = owner.successor
		}
		if owner != m && m.ending.outcome == sim.Running {
			floats.Add(owner.weights[:], m.weights[:])
			m.successor, m.weights = owner, [groupCount]float64{}
			return
		}
	}
}

func (e *ensemble) hashCell(x []float64) (hash uint64) {
	for i, coordinate := range x {
		if !e.model.States[i].IsDiscrete() {
			coordinate = math.Floor(coordinate / e.cellSizes[i])
		}
		hash = (hash ^ math.Float64bits(coordinate)) * 0x9e3779b97f4a7c15
		hash ^= hash >> 32
	}
	return hash
}

// summarizeWindow pools the sums of the active members.
func (e *ensemble) summarizeWindow() *window {
	w, total := &window{}, e.newAccumulator()
	for _, m := range e.active {
		weight := floats.Sum(m.weights[:])
		total.addScaled(weight, m.sums)
		for k, time := range m.samples.weights {
			w.samples.add(m.samples.x.Point(k, nil), weight*time)
		}
	}
	w.estimate = total.computeEstimate()
	w.errors = make(relativeErrors, len(w.estimate))
	for group := range groupCount {
		sums := e.newAccumulator()
		for _, m := range e.active {
			sums.addScaled(m.weights[group], m.sums)
		}
		for index, difference := range e.measureErrors(w.estimate, sums.computeEstimate(), 1) {
			w.errors[index] = math.Hypot(w.errors[index], difference)
		}
	}
	order := 0.5
	if e.paths != nil { // only the starts vary, and they have low discrepancy
		order = 0.75
	}
	floats.Scale(1/math.Sqrt(groupCount-1)/math.Pow(groupCount, order), w.errors)
	return w
}
