package sim

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"bellmesh/internal/vec"
)

// maxInstantEvents is the number of events at one instant beyond which they count as an endless loop.
const maxInstantEvents = 1000

// noEvent stands for a step of a [Map] where an event's index is expected.
const noEvent = -1

// atStart stands for the event that a trajectory has entered, where it has not moved yet.
const atStart = -2

// jumper moves trajectories discontinuously, by resets and by the steps of a [Map]. Every jump ends in
// completeJump, which applies the rules of the edges, the regions and the forced events.
type jumper struct {
	*Integrator
	next, probe           Batch
	payoffs, probePayoffs []float64
	// excess has, per trajectory of the latest jump, how far it passed a constraining edge, as a fraction of the range.
	excess []float64
	// firings lists the events since it was last cleared, if isLogging is set.
	firings   []firing
	isLogging bool

	single                  *TrajectoryBatch // the trajectory that finishTriggered works on
	stateView, controlView  Batch
	before, after, backward [MaxAxes]float64
}

// firing is one event of a trajectory.
type firing struct {
	trajectory, event      int
	time                   float64
	before, after, control []float64
}

func newJumper(g *Integrator, n int) *jumper {
	m := g.model
	return &jumper{
		Integrator: g, next: NewBatch(m.Dim(), n), probe: NewBatch(m.Dim(), 1), payoffs: make([]float64, n), probePayoffs: make([]float64, 1),
		excess: make([]float64, n), single: m.NewTrajectoryBatch(1),
	}
}

// resizeOutputs returns the buffers for the next states and the payoffs of n trajectories.
func (j *jumper) resizeOutputs(n int) (next Batch, payoffs []float64) {
	j.next.Resize(n)
	clear(j.excess[:n])
	return j.next, j.payoffs[:n]
}

// GetEdgeExcess returns how far the latest [Integrator.Fire] or [Integrator.ApplyMap] took trajectory k past a
// constraining edge, as a fraction of the range.
func (g *Integrator) GetEdgeExcess(k int) float64 { return g.jumps.excess[k] }

// Fire applies an event to each active trajectory, followed by the forced events that it causes.
func (g *Integrator) Fire(b *TrajectoryBatch, event int) error {
	j := g.jumps
	next, payoffs := j.resizeOutputs(b.Len())
	g.model.Events[event].Apply(b.X, b.U, next, payoffs)
	for k, status := range b.Status {
		if status != Active {
			continue
		}
		if err := j.collectPayoff(b, k, event, payoffs[k]); err != nil {
			return err
		}
		if err := j.completeJump(b, k, next, nil, event); err != nil {
			return err
		}
	}
	return nil
}

// completeJump moves trajectory k to point k of next, and fires the forced events that follow.
func (j *jumper) completeJump(b *TrajectoryBatch, k int, next, shocks Batch, event int) error {
	if err := j.moveTo(b, k, next.Point(k, j.after[:0]), event); err != nil {
		return j.explainFailure(b, k, shocks, event, err)
	}
	return j.fireForcedEvents(b, k, noEvent)
}

// fireOne applies an event to trajectory k alone, without the forced events that follow.
func (j *jumper) fireOne(b *TrajectoryBatch, k, event int) error {
	x, payoff := j.evaluateReset(b, k, event, j.after[:0])
	if err := j.collectPayoff(b, k, event, payoff); err != nil {
		return err
	}
	if err := j.moveTo(b, k, x, event); err != nil {
		return j.explainFailure(b, k, nil, event, err)
	}
	return nil
}

// evaluateReset returns the state after an event of trajectory k, in dst, and the payoff.
func (j *jumper) evaluateReset(b *TrajectoryBatch, k, event int, dst []float64) (x []float64, payoff float64) {
	j.stateView, j.controlView = b.X.View(k, k+1, j.stateView), b.U.View(k, k+1, j.controlView)
	j.model.Events[event].Apply(j.stateView, j.controlView, j.probe, j.probePayoffs)
	return j.probe.Point(0, dst), j.probePayoffs[0]
}

func (j *jumper) collectPayoff(b *TrajectoryBatch, k, event int, payoff float64) error {
	if !vec.IsFinite(payoff) {
		return j.explainFailure(b, k, nil, event, fmt.Errorf("the value is %v", payoff))
	}
	b.Return[k] += b.Discount[k] * j.model.Sense.Sign() * payoff
	return nil
}

// explainFailure adds the jump of trajectory k and its inputs to an error.
func (j *jumper) explainFailure(b *TrajectoryBatch, k int, shocks Batch, event int, cause error) error {
	m := j.model
	subject, inputs := "the step", m.formatPoint(b, k)
	if event != noEvent {
		subject = m.Events[event].describe()
	}
	for i, column := range shocks {
		inputs += fmt.Sprintf(", %s = %.6g", m.Map.Shocks[i].Name, column[k])
	}
	return fmt.Errorf("in %s from %s, %w", subject, inputs, cause)
}

// moveTo puts trajectory k at x, which it overwrites, by the rules of the edges, and ends it where a run ends.
// It leaves the previous state in j.before.
func (j *jumper) moveTo(b *TrajectoryBatch, k int, x []float64, event int) error {
	m := j.model
	b.X.Point(k, j.before[:0])
	status := Active
	for i := range x {
		coordinate, edgeStatus, err := m.States[i].applyEdges(x[i])
		if err != nil {
			return err
		}
		if edgeStatus == AtConstraint {
			j.excess[k] += math.Abs(x[i]-coordinate) / m.States[i].Range.Width()
		}
		x[i], status = coordinate, max(status, edgeStatus)
	}
	if j.isLogging && event != noEvent {
		j.firings = append(j.firings, firing{k, event, b.Time[k], slices.Clone(j.before[:len(x)]), slices.Clone(x), b.U.Point(k, nil)})
	}
	if status == Active || status == AtHorizon {
		if r := m.FindRegion(x); r >= 0 {
			status = InRegion + Status(r)
		}
	}
	switch outcome, _ := m.GetOutcome(status); {
	case outcome == Infeasible:
		b.X.Set(k, x)
		b.markInfeasible(k, status)
	case event != noEvent && m.Events[event].Stops:
		b.X.Set(k, x)
		b.Discount[k], b.Status[k] = 0, m.getStopStatus(event)
	case status == Active || status == AtHorizon && event != noEvent: // only time itself reaches the horizon
		b.X.Set(k, x)
	default:
		return j.terminate(b, k, x, status)
	}
	return nil
}

// applyEdges returns the coordinate at which a jump to x ends, and the status that an edge gives it.
func (s *State) applyEdges(x float64) (float64, Status, error) {
	if math.IsNaN(x) {
		return 0, Active, fmt.Errorf("%s becomes NaN", s.Name)
	}
	status := Active
	side := 0
	if x > s.Range.Mid() {
		side = 1
	}
	switch edge, bounded := s.Edges[side], s.Range.Clamp(x); {
	case edge == Deadline && x >= s.Range.Hi:
		x, status = bounded, AtHorizon
	case math.Abs(x-bounded) <= valueTolerance*s.Range.Width():
		x = bounded
	case edge == Wrap && s.IsDiscrete(): // the first value follows the last
		step := s.Range.Width() / float64(len(s.Values)-1)
		x = Interval{s.Range.Lo - step/2, s.Range.Hi + step/2}.Wrap(x)
	case edge == Wrap:
		x = s.Range.Wrap(x)
	case edge == Reject:
		return 0, Active, fmt.Errorf(`%s becomes %.6g, outside its values %s; prevent that, or give it an edge such as "clamp" or "constrain"`, s.Name, x, s.formatValues())
	default:
		x, status = bounded, edgeEvents[edge].status
	}
	if !s.IsDiscrete() {
		return x, status, nil
	}
	value, isListed := s.matchValue(x)
	if !isListed {
		return 0, Active, fmt.Errorf("%s becomes %.6g, which is none of its values %s", s.Name, x, s.formatValues())
	}
	return value, status, nil
}

// fireForcedEvents fires the forced events that are due after trajectory k has moved from j.before, in the order of
// their declaration, until none is. The event entered counts as entered if it holds at first.
func (j *jumper) fireForcedEvents(b *TrajectoryBatch, k, entered int) error {
	var involved uint64
	for count := 0; j.hasForcedEvents && b.Status[k] == Active; count++ {
		event := j.findDueEvent(b, k, entered)
		if event == noEvent {
			break
		}
		if count > maxInstantEvents/2 {
			involved |= 1 << event
		}
		if count == maxInstantEvents {
			return j.model.NewEventLoopError(involved, b.X.Point(k, nil), "never ends")
		}
		if err := j.fireOne(b, k, event); err != nil {
			return err
		}
		entered = noEvent
	}
	return nil
}

// findDueEvent returns the first event that fireForcedEvents must fire, or noEvent.
func (j *jumper) findDueEvent(b *TrajectoryBatch, k, entered int) int {
	x := b.X.Point(k, j.after[:0])
	for event := range j.model.Events {
		e := &j.model.Events[event]
		if j.model.isInForcedCondition(event, x) && (event == entered || !e.Allows(j.before[:len(x)]) || j.isEnabled(b, k, event, entered == atStart)) {
			return event
		}
	}
	return noEvent
}

// isInForcedCondition reports whether an event is forced and its When holds at x.
func (m *Model) isInForcedCondition(event int, x []float64) bool {
	return m.shapeBounds[len(m.Regions)+event].intersects(x, x) && m.Events[event].Allows(x)
}

// isEnabled reports whether a forced event fires from trajectory k's state inside its When, without being entered:
// if that ends the run or leaves When, or if the trajectory starts on the boundary and moves inwards.
func (j *jumper) isEnabled(b *TrajectoryBatch, k, event int, isStart bool) bool {
	m := j.model
	e := &m.Events[event]
	x, _ := j.evaluateReset(b, k, event, j.backward[:0])
	m.ProjectOntoDomain(x)
	if e.Stops || !e.Allows(x) {
		return true
	}
	if m.Map != nil || !isStart {
		return false
	}
	m.System.Rates(j.stateView, j.controlView, j.probe, j.probePayoffs)
	for i := range x {
		x[i] = m.States[i].Project(b.X[i][k] - 1e-9*m.Scales.MinCrossingTime*j.probe[i][0])
	}
	return !e.Allows(x)
}

// FireInitialEvents fires the forced events that are due where the active trajectories stand.
func (g *Integrator) FireInitialEvents(b *TrajectoryBatch) error {
	for k := 0; k < b.Len() && g.hasForcedEvents; k++ {
		b.X.Point(k, g.jumps.before[:0])
		entered := noEvent
		if b.Time[k] == 0 {
			entered = atStart
		}
		if err := g.jumps.fireForcedEvents(b, k, entered); err != nil {
			return err
		}
	}
	return nil
}

// FindDisabledEvents returns a bit for each forced event whose When holds at x, but which does not fire there under any of
// a few actions. isStart says that a run starts at x. The value jumps between states that differ in these bits.
func (g *Integrator) FindDisabledEvents(x []float64, isStart bool) (events uint64) {
	m, b := g.model, g.jumps.single
	b.X.Set(0, x)
	for event := range m.Events {
		isDisabled := m.isInForcedCondition(event, x)
		for a := len(m.Actions) - 1; a >= 0 && isDisabled; a -= 1 + len(m.Actions)/8 {
			b.U.Set(0, m.Actions[a])
			isDisabled = !g.jumps.isEnabled(b, 0, event, isStart)
		}
		if isDisabled {
			events |= 1 << event
		}
	}
	return events
}

// NewEventLoopError reports a loop of the events that have a bit in involved. consequence completes the sentence.
func (m *Model) NewEventLoopError(involved uint64, x []float64, consequence string) error {
	var names []string
	for event, e := range m.Events {
		if involved>>event&1 != 0 {
			names = append(names, fmt.Sprintf("%q", e.Name))
		}
	}
	return fmt.Errorf("a loop of instantaneous events (%s) %s, near %s", strings.Join(names, ", "), consequence, formatAssignments(m.StateNames(), x))
}
