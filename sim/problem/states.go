package problem

import (
	"math"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// timeName is the name of the time state that a horizon adds.
const timeName = "t"

// isDiscreteState reports whether a [[state]] table lists its values.
func isDiscreteState(s section) bool { return s.keys["values"] != nil || s.keys["levels"] != nil }

func (r *reader) declareStates() []section {
	states := r.declareVariables("state", "name", "range", "values", "levels", "rate", "next", "label", "edge", "usual", "noise")
	if len(states) == 0 {
		fail(1, "the file needs at least one [[state]]")
	}
	for i, s := range states {
		if isDiscreteState(s) {
			r.discreteMask |= 1 << i
		} else {
			r.continuousCount++
		}
		if r.continuousCount > sim.MaxStates {
			fail(s.line, "a problem has at most %d states, besides the discrete ones", sim.MaxStates)
		}
		if i+1-r.continuousCount > sim.MaxAxes-sim.MaxStates {
			failModeCount(s)
		}
		if r.firstNext == nil {
			r.firstNext = s.keys["next"]
		}
	}
	r.stateCount = len(states)
	return states
}

func failModeCount(s section) {
	fail(s.line, "the discrete states have more than %d combinations of values", sim.MaxModes)
}

// declareTime declares time as the last state, if there is a horizon.
func (r *reader) declareTime(horizon *entry) {
	if horizon == nil {
		return
	}
	if r.continuousCount == sim.MaxStates {
		fail(horizon.line, "a horizon adds the time t as a state, so the file may have at most %d others, not %d", sim.MaxStates-1, r.continuousCount)
	}
	if r.isDiscreteTime() {
		r.discreteMask |= 1 << r.stateCount
	}
	r.declare(timeName, "time of the horizon", horizon.line, func() formula.Node { return r.graph.Input(r.stateCount - 1) })
	r.variables = append(r.variables, timeName)
	r.stateCount++
}

// readHorizon returns the time at which runs end, or 0 if the entry is absent.
func (r *reader) readHorizon(e *entry) float64 {
	end := r.parseNumber(e, "horizon")
	if e != nil && end <= 0 {
		fail(e.line, "horizon must be a positive time, not %v", end)
	}
	return end
}

// readTimeState adds the time state, with the range [0, horizon], if there is a horizon.
func (r *reader) readTimeState(horizon *entry) {
	if horizon == nil {
		return
	}
	end := r.readHorizon(horizon)
	state := sim.State{Name: timeName, Label: "time t", Range: sim.Interval{Hi: end}, Usual: &sim.Interval{}, Edges: [2]sim.Edge{sim.Clamp, sim.Deadline}}
	motion := sourceFormula{r.graph.Const(1), "rate of t", "1", horizon.line}
	if r.isDiscreteTime() {
		stepCount := math.Round(end)
		if math.Abs(end-stepCount) > 1e-9*end || stepCount > sim.MaxHorizonSteps {
			fail(horizon.line, "in discrete time, horizon is a whole number of steps from 1 to %d, not %v", sim.MaxHorizonSteps, end)
		}
		state.Range.Hi = stepCount
		state.Values = linspace(state.Range, int(stepCount)+1)
		motion.node = r.graph.Add(r.graph.Input(r.stateCount-1), motion.node)
	}
	r.p.spec.States = append(r.p.spec.States, state)
	r.p.dynamics = append(r.p.dynamics, motion)
}

func (r *reader) readStates(sections []section) {
	r.graph.SetDiscreteInputs(r.discreteMask)
	modeCount := 1
	for i, s := range sections {
		state := sim.State{Name: r.variables[i], Label: s.keys["label"].asString()}
		if isDiscreteState(s) {
			r.readStateValues(&state, s)
			if modeCount *= len(state.Values); modeCount > sim.MaxModes {
				failModeCount(s)
			}
		} else {
			state.Range = r.parseInterval(s.require("range", `its lowest and highest value; or "values" for a discrete state`), "range of "+state.Name)
		}
		check := func(e *entry) {
			if err := state.Validate(); err != nil {
				fail(e.line, "%v", err)
			}
		}
		if e := s.keys["usual"]; e != nil {
			state.Usual = new(r.parsePair(e, "usual range of "+state.Name))
			check(e)
		}
		if e := s.keys["edge"]; e != nil {
			state.Edges = readEdges(e)
			check(e)
			if state.Edges[0] == sim.Wrap && state.IsDiscrete() && !isEvenlySpaced(state.Values) {
				fail(e.line, `"wrap" needs evenly spaced values of %s; otherwise write the return to its first value into its formula`, state.Name)
			}
		}
		r.p.spec.States = append(r.p.spec.States, state)
		r.p.dynamics = append(r.p.dynamics, r.readMotion(s, i))
	}
}

// readStateValues sets the values, the range and the default edges of a discrete state.
func (r *reader) readStateValues(state *sim.State, s section) {
	r.checkValueKeys(s, state.Name)
	values := r.readValues(s, state.Name)
	slices.Sort(values)
	state.Values, state.Range = values, sim.Interval{Lo: values[0], Hi: values[len(values)-1]}
	state.Edges = [2]sim.Edge{sim.Reject, sim.Reject}
	if len(values) < 2 {
		fail(s.line, "the discrete state %s needs at least 2 different values; a constant belongs under [parameters]", state.Name)
	}
	if err := state.Validate(); err != nil {
		fail(s.line, "%v", err)
	}
	for _, key := range []string{"rate", "noise"} {
		if e := s.keys[key]; e != nil {
			fail(e.line, `the discrete state %s has no %q; it changes by the "reset" of an [[event]], or by "next" in discrete time`, state.Name, key)
		}
	}
}

func isEvenlySpaced(values []float64) bool {
	bounds := sim.Interval{Lo: values[0], Hi: values[len(values)-1]}
	return slices.EqualFunc(values, linspace(bounds, len(values)), func(a, b float64) bool { return math.Abs(a-b) <= 1e-10*bounds.Width() })
}

// readMotion compiles the rate of state i, or its next value in discrete time.
func (r *reader) readMotion(s section, i int) sourceFormula {
	name := r.variables[i]
	switch {
	case r.isDiscreteTime():
		return r.readNext(s, i)
	case isDiscreteState(s):
		return r.parseFormula(nil, "rate of "+name)
	}
	return r.requireFinite(r.parseFormula(s.require("rate", `its derivative in time; or "next" in discrete time`), "rate of "+name))
}

func readEdges(e *entry) (edges [2]sim.Edge) {
	sides := []*entry{e, e}
	if e.kind == unstable.Array {
		sides = e.items
		if len(sides) != 2 {
			fail(e.line, `edge must be one word, or two for the low and the high side such as ["clamp", "exit"]`)
		}
	}
	for i, side := range sides {
		switch side.asKeyword("exit", "clamp", "wrap", "constrain") {
		case "clamp":
			edges[i] = sim.Clamp
		case "wrap":
			edges[i] = sim.Wrap
		case "constrain":
			edges[i] = sim.Constrain
		}
	}
	return edges
}
