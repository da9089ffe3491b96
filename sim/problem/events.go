package problem

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/internal/spell"
	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// eventSection is an [[event]] table whose keys have been checked.
type eventSection struct {
	section
	name    string
	trigger sim.Trigger
}

func (s *eventSection) describe() string { return fmt.Sprintf("the event %q", truncate(s.name)) }

// checkEvents validates the names, triggers and effects of the [[event]] tables.
func (r *reader) checkEvents() (events []eventSection) {
	r.checkTableCount("event", sim.MaxEvents)
	for _, e := range r.top.keys["event"].asTables() {
		s := eventSection{section: e.asSection("[[event]]", "name", "when", "intensity", "optional", "reset", "value", "stop")}
		name := s.require("name", "by which results refer to it")
		if s.name = name.asString(); s.name == "" {
			fail(name.line, "the name of an event cannot be empty")
		}
		if i := slices.IndexFunc(events, func(other eventSection) bool { return other.name == s.name }); i >= 0 {
			fail(name.line, "the name %q is used twice: for the events on lines %d and %d", truncate(s.name), events[i].line, s.line)
		}
		switch intensity, isOptional := s.keys["intensity"], s.keys["optional"].asBool(); {
		case intensity != nil && isOptional:
			fail(intensity.line, `%s has two triggers, "intensity" and "optional"; keep one, and to control a random event let its intensity depend on a control`, s.describe())
		case intensity != nil && r.isDiscreteTime():
			fail(intensity.line, `"intensity" needs continuous time, but line %d has "next"; in discrete time, use a [[shock]] in "next"`, r.firstNext.line)
		case intensity != nil:
			s.trigger = sim.Random
		case isOptional:
			s.trigger = sim.Optional
		case s.keys["when"] == nil:
			fail(s.line, `%s needs a trigger: "when" with a condition, "intensity" with a rate, or optional = true`, s.describe())
		}
		reset := s.keys["reset"]
		if reset != nil && reset.kind != unstable.Table {
			fail(reset.line, `reset must give each state that changes its new value, such as { %s = "0" }`, r.variables[0])
		}
		if !s.keys["stop"].asBool() && len(reset.asTable()) == 0 && s.keys["value"] == nil {
			fail(s.line, `%s has no effect; give it "reset", "value" or stop = true`, s.describe())
		}
		events = append(events, s)
	}
	return events
}

// listEventValues returns the values of the event control: 0, and the number of each optional event.
func listEventValues(events []eventSection) []float64 {
	values := []float64{0}
	for index, s := range events {
		if s.trigger == sim.Optional {
			values = append(values, float64(index+1))
		}
	}
	return values
}

// readEvents must follow the rates, the noise and "admissible", whose inputs decide which controls are ignored.
func (r *reader) readEvents(sections []eventSection) {
	p := r.p
	flowInputs := r.combineInputMasks(p.smooth.admissible) | r.dynamicsInputs | r.combineInputMasks(p.noise)
	for _, s := range sections {
		event, inputs := r.readEvent(s)
		p.spec.Events = append(p.spec.Events, event)
		if s.trigger != sim.Optional {
			flowInputs |= inputs
		}
	}
	if p.spec.HasTrigger(sim.Optional) {
		p.spec.IgnoredControls = r.maskOtherControls(flowInputs)
	}
}

// readEvent compiles an event, and also returns the input mask of its effect and its intensity.
func (r *reader) readEvent(s eventSection) (event sim.Event, inputs uint64) {
	g := r.graph
	event = sim.Event{Name: s.name, Trigger: s.trigger, Stops: s.keys["stop"].asBool()}
	next := r.readReset(s)
	effect := append(next, r.requireFinite(r.parseFormula(s.keys["value"], "value of "+s.describe())).node)
	source := eventSource{effect, g.Const(1), g.Const(1)}
	program := g.CompileProgram(effect...)
	event.Apply = func(x, u, next sim.Batch, payoffs []float64) { program.Run(x, u, next, payoffs) }
	inputs = r.combineInputMasks(effect)
	event.IgnoredControls = r.maskOtherControls(inputs | r.combineInputMasks(r.p.smooth.admissible))
	if e := s.keys["when"]; e != nil {
		margin := r.readEventCondition(e, s)
		event.When, source.margin = r.compileMarginSet(margin, e.line), margin
		for i, node := range next {
			if node == g.Input(i) && i != r.p.spec.TimeAxis() {
				event.ContactAxes |= g.InputMask(margin) &^ r.discreteMask & (1 << i)
			}
		}
	}
	if e := s.keys["intensity"]; e != nil {
		q := r.requireFinite(r.parseFormula(e, "intensity of "+s.describe()))
		if rate, isConstant := g.Value(q.node); isConstant && rate < 0 {
			fail(e.line, "%s must be a rate of at least 0, not %v", q.description, rate)
		}
		source.intensity = q.node
		intensity := g.CompileProgram(q.node)
		event.Intensity = func(x, u sim.Batch, rates []float64) { intensity.Run(x, u, nil, rates) }
		inputs |= g.InputMask(q.node)
	}
	r.p.events = append(r.p.events, source)
	return event, inputs
}

// readEventCondition returns the margin of an event's "when".
func (r *reader) readEventCondition(e *entry, s eventSection) formula.Node {
	q := r.parseStateFormula(e, "condition of "+s.describe())
	margin := r.graph.Margin(q.node)
	if input := r.graph.FindContinuousEquality(margin); input >= 0 {
		fail(e.line, `%s, %q, has an equality on the continuous state %s, which holds on a set of no width; write the side that runs enter with <= or >=`,
			q.description, truncate(q.text), r.variables[input])
	}
	return margin
}

// readReset returns the formula of every state after an event.
func (r *reader) readReset(s eventSection) []formula.Node {
	names := r.variables[:r.stateCount]
	next := make([]formula.Node, len(names))
	for i := range next {
		next[i] = r.graph.Input(i)
	}
	for _, e := range s.keys["reset"].asTable() {
		switch i := slices.Index(names, e.key); {
		case i >= 0 && i == r.p.spec.TimeAxis():
			e.failAtKey("%s cannot reset the time t; for a timer, add a state with the rate 1", s.describe())
		case i >= 0:
			next[i] = r.requireFinite(r.parseFormula(e, fmt.Sprintf("reset of %s in %s", e.key, s.describe()))).node
			r.checkDiscreteTarget(i, next[i], e)
		case r.symbols[e.key] != nil:
			e.failAtKey("%s can reset only states, not the %s %s", s.describe(), r.symbols[e.key].role, e.key)
		default:
			e.failAtKey("%s resets %q, which is not a state%s", s.describe(), truncate(e.key), spell.FormatHint(e.key, names))
		}
	}
	return next
}

// checkDiscreteTarget refuses a constant new value of state i that is within its range, but none of its values.
func (r *reader) checkDiscreteTarget(i int, node formula.Node, e *entry) {
	state := r.p.spec.States[i]
	if value, isConstant := r.graph.Value(node); isConstant && state.IsDiscrete() && state.Range.Contains(value) {
		axis := sim.Model{Spec: sim.Spec{States: []sim.State{state}}}
		if _, err := axis.ValidateInitialState([]float64{value}); err != nil {
			fail(e.line, "%v", err)
		}
	}
}

// combineInputMasks returns the mask of the inputs that any of the nodes depends on.
func (r *reader) combineInputMasks(nodes []formula.Node) (inputs uint64) {
	for _, node := range nodes {
		inputs |= r.graph.InputMask(node)
	}
	return inputs
}

// maskOtherControls returns a bit for each control, apart from the event control, that is not in an input mask.
func (r *reader) maskOtherControls(inputs uint64) (controls uint64) {
	for i, c := range r.p.spec.Controls {
		if !c.IsEvent && inputs>>(r.stateCount+i)&1 == 0 {
			controls |= 1 << i
		}
	}
	return controls
}
