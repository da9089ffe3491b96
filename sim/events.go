package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
)

// MaxEvents is the largest number of events.
const MaxEvents = 64

// Trigger says what fires an [Event].
type Trigger uint8

// The triggers.
const (
	// Forced fires when the state enters When, by its flow or by a jump. From a state that is already inside it
	// fires only if that stops the run or takes the state out of When.
	Forced Trigger = iota
	// Random fires at the rate Intensity.
	Random
	// Optional fires when the controller selects it by the event control; see [Control.IsEvent].
	Optional
)

// Event is an instantaneous change of the state, with a payoff. Its functions must be safe to call concurrently.
type Event struct {
	Name    string
	Trigger Trigger
	// When is the set in which it can fire, or nil for everywhere. A forced event needs one.
	When Shape
	// Intensity writes the rate of a random event at every point of a batch.
	Intensity func(x, u Batch, rates []float64)
	// Apply writes every coordinate of the state after the event, before the edges' rules apply, and the payoff.
	Apply func(x, u, next Batch, payoffs []float64)
	// Stops says that the event ends the run.
	Stops bool

	// IgnoredControls has a bit for each control on which neither Apply nor the system's Admissible depends.
	IgnoredControls uint64
	// ContactAxes has a bit for each state that When depends on and Apply leaves unchanged, such as the height of a ball.
	// Those states are held once impacts have accumulated.
	ContactAxes uint64
}

func (e *Event) describe() string { return fmt.Sprintf("the event %q", e.Name) }

// Allows reports whether x lies in the event's When.
func (e *Event) Allows(x []float64) bool { return e.When == nil || e.When.LevelSet(x) >= 0 }

// EventControl returns the index of the control that selects an optional event, or −1 if there is none.
func (s *Spec) EventControl() int {
	return slices.IndexFunc(s.Controls, func(c Control) bool { return c.IsEvent })
}

// GetEventName returns the name of the event with a number, which counts from 1, or "" for 0.
func (s *Spec) GetEventName(number int) string {
	if number == 0 {
		return ""
	}
	return s.Events[number-1].Name
}

// HasTrigger reports whether any event has a trigger.
func (s *Spec) HasTrigger(trigger Trigger) bool {
	return slices.ContainsFunc(s.Events, func(e Event) bool { return e.Trigger == trigger })
}

// IsStochastic reports whether runs are random: by noise, shocks or random events.
func (s *Spec) IsStochastic() bool {
	return s.Noise != nil || s.Map != nil && len(s.Map.Shocks) > 0 || s.HasTrigger(Random)
}

// EvaluateIntensities writes the rate of a random event for each trajectory: 0 outside its When, and for one that has ended.
func (m *Model) EvaluateIntensities(event int, b *TrajectoryBatch, rates []float64) error {
	e := &m.Events[event]
	e.Intensity(b.X, b.U, rates)
	var buffer []float64
	if e.When != nil {
		buffer = make([]float64, len(b.X))
	}
	for k, rate := range rates {
		switch {
		case b.Status[k] != Active || e.When != nil && !e.Allows(b.X.Point(k, buffer)):
			rates[k] = 0
		case rate >= 0 && rate <= math.MaxFloat64:
		case !m.IsAdmissible(b.X.Point(k, nil), b.U.Point(k, nil)):
			rates[k] = 0
		default:
			return newSpecError(IntensityPart, e.Name, "the intensity of %s is %v at %s, expected a finite rate of at least 0", e.describe(), rate, m.formatPoint(b, k))
		}
	}
	return nil
}

// formatPoint prints the state and the controls of trajectory k.
func (m *Model) formatPoint(b *TrajectoryBatch, k int) string {
	return formatAssignments(m.StateNames(), b.X.Point(k, nil)) + " with " + formatAssignments(m.ControlNames(), b.U.Point(k, nil))
}

// validateHybrid checks the events, the map and the average payoff, and refuses what they cannot be combined with.
func (s *Spec) validateHybrid() error {
	construct := s.NameHybridConstruct()
	switch {
	case construct == "":
		return nil
	case len(s.Events) > MaxEvents:
		return fmt.Errorf("a problem has at most %d events, not %d", MaxEvents, len(s.Events))
	case s.Reachability != nil:
		return fmt.Errorf("reachability cannot be combined with %s; use an objective with goals and obstacles", construct)
	case len(s.Terminal) > 0:
		return newSpecError(TerminalPart, s.Terminal[0].Name, "the terminal condition %s cannot be combined with %s; charge for missing it in the final payoff", s.Terminal[0].Name, construct)
	case s.HasTrigger(Optional) && !(s.EventControl() >= 0 && s.EventControl() < s.OwnControlCount()):
		return errors.New("optional events need one of the controller's own controls to have IsEvent")
	}
	for _, e := range s.Events {
		if e.Apply == nil || e.Trigger > Optional || e.Trigger == Forced && e.When == nil || (e.Trigger == Random) != (e.Intensity != nil) {
			return fmt.Errorf("%s needs Apply, When if it is forced, and Intensity if and only if it is random", e.describe())
		}
	}
	for _, u := range s.Actions {
		if i := s.EventControl(); i >= 0 && u[i] != 0 && (u[i] != math.Floor(u[i]) || u[i] < 0 || int(u[i]) > len(s.Events) || s.Events[int(u[i])-1].Trigger != Optional) {
			return fmt.Errorf("the event control has the value %v, expected 0 or the number of an optional event", u[i])
		}
	}
	return cmp.Or(s.validateMap(), s.validateAverage())
}

// validateAverage refuses a long-run average where a run can end.
func (s *Spec) validateAverage() error {
	const prefix = "the long-run average payoff needs runs that never end, but "
	if !s.IsAverage {
		return nil
	}
	if s.HasBoundedReturn() {
		return errors.New("the long-run average payoff takes neither a discount nor a horizon")
	}
	for _, state := range s.States {
		if slices.Contains(state.Edges[:], Exit) {
			return newSpecError(EdgePart, state.Name, prefix+`they exit where %s leaves its range; make its edges "clamp" or "constrain"`, state.Name)
		}
	}
	for _, r := range s.Regions {
		if r.Outcome.IsRegion() {
			return newSpecError(GoalPart, "", prefix+"the problem has a region with the outcome %s; use a forced event that resets the state", r.Outcome)
		}
	}
	for _, e := range s.Events {
		if e.Stops {
			return fmt.Errorf(prefix+"%s stops them", e.describe())
		}
	}
	return nil
}

// prepareEvents adds the conditions of the forced events to the shapes that the integrator locates.
func (m *Model) prepareEvents() {
	for _, e := range m.Events {
		var bounds Box
		if e.Trigger == Forced {
			bounds = m.computeBoundingBox(e.When)
		}
		m.shapes, m.shapeBounds = append(m.shapes, e.When), append(m.shapeBounds, bounds)
	}
}

// measureEvents sets the scales of the events from the sampled states x and controls u.
func (m *Model) measureEvents(x, u Batch) error {
	n := x.Len()
	b := m.NewTrajectoryBatch(n)
	b.X.CopyFrom(x)
	b.U.CopyFrom(u)
	b.Restart()
	values, totalRates := make([]float64, n), make([]float64, n)
	for index, e := range m.Events {
		e.Apply(x, u, b.Rate, values)
		largest := 0.0
		for _, payoff := range values {
			if vec.IsFinite(payoff) {
				largest = max(largest, math.Abs(payoff))
			}
			if rewards := &m.Scales.TerminalRewards.Stop; vec.IsFinite(payoff) && e.Stops && e.Trigger != Optional {
				*rewards = rewards.Include(m.Sense.Sign() * payoff)
			}
		}
		m.Scales.EventPayoffs = append(m.Scales.EventPayoffs, largest)
		if e.Trigger != Random {
			continue
		}
		if err := m.EvaluateIntensities(index, b, values); err != nil {
			return err
		}
		for k, rate := range values {
			totalRates[k] += rate
		}
	}
	if rate := computeTrimmedMean(totalRates); rate > 0 { // a few random events count as a crossing of the box
		m.Scales.includeCrossingTime(4 / rate)
	}
	return nil
}
