package problem

import (
	"slices"

	"bellmesh/sim"
)

// findHybridConstruct names the first discrete time, event or discrete state of a file, as
// [sim.Spec.NameHybridConstruct] does for a system. The line is 0 if there is none.
func (r *reader) findHybridConstruct(states []section) (construct string, line int) {
	if r.isDiscreteTime() {
		return "discrete time", r.firstNext.line
	}
	if events := r.top.keys["event"].asTables(); len(events) > 0 {
		return "an [[event]]", events[0].line
	}
	if i := slices.IndexFunc(states, isDiscreteState); i >= 0 {
		return "the discrete state " + r.variables[i], states[i].line
	}
	return "", 0
}

// checkHybridObjective refuses [reachability] and "terminal" in a file that has a hybrid construct.
func (r *reader) checkHybridObjective(states []section, objective section) {
	construct, line := r.findHybridConstruct(states)
	if line == 0 {
		return
	}
	if r.top.keys["reachability"] != nil {
		fail(line, "[reachability] cannot be combined with %s; use an [objective] with goals and obstacles", construct)
	}
	if e := objective.keys["terminal"]; e != nil {
		fail(e.line, `"terminal" cannot be combined with %s, on line %d; charge for missing it in "final"`, construct, line)
	}
}

// checkAverageKeys refuses the keys of [objective] that contradict average = true.
func checkAverageKeys(objective section) {
	for _, key := range []string{"discount", "discount_factor", "horizon", "final", "terminal", "exit"} {
		if e := objective.keys[key]; e != nil && objective.keys["average"].asBool() {
			fail(e.line, "average = true is the mean payoff of undiscounted runs that never end, so it takes no %q; remove one of them", key)
		}
	}
}

// checkEndlessRuns refuses whatever ends a run, for an average payoff. The states must have been read.
func (r *reader) checkEndlessRuns(states []section, events []eventSection) {
	const prefix = "average = true needs runs that never end, but "
	for i, s := range states {
		if slices.Contains(r.p.spec.States[i].Edges[:], sim.Exit) {
			fail(max(s.line, s.keys["edge"].asExpression().Line), prefix+`they exit where %s leaves its range; give it edge = "clamp" or "constrain"`, r.variables[i])
		}
	}
	for _, kind := range []string{"goal", "obstacle"} {
		if tables := r.top.keys[kind].asTables(); len(tables) > 0 {
			fail(tables[0].line, prefix+`this [[%s]] ends them; use an [[event]] with "when" and a "reset"`, kind)
		}
	}
	for _, s := range events {
		if stop := s.keys["stop"]; stop.asBool() {
			fail(stop.line, prefix+`%s stops them; give it a "reset" instead`, s.describe())
		}
	}
}
