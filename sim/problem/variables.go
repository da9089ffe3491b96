package problem

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/sim"
)

// declareVariables declares the names in the tables [[role]].
func (r *reader) declareVariables(role string, keys ...string) []section {
	var sections []section
	for i, e := range r.top.keys[role].asTables() {
		sections = append(sections, e.asSection("[["+role+"]]", keys...))
		r.declareVariable(sections[i], role)
	}
	return sections
}

// checkTableCount refuses more than limit tables [[role]].
func (r *reader) checkTableCount(role string, limit int) {
	if tables := r.top.keys[role].asTables(); len(tables) > limit {
		fail(tables[limit].line, "a problem has at most %d %ss", limit, role)
	}
}

var controlKeys = []string{"name", "values", "range", "levels", "label", "wrap", "admissible"}

// declareControls declares the controls and then the disturbances. Between them is the event control, if the file
// has an optional event or no control. It has an input and an empty section, but no name in the scope.
func (r *reader) declareControls(events []eventSection, objective section) []section {
	r.checkTableCount("control", maxControls)
	r.checkTableCount("disturbance", maxControls)
	sections := r.declareVariables("control", controlKeys...)
	mayOmitControls := len(events) > 0 || r.isDiscreteTime() || objective.keys["average"].asBool()
	if len(sections) == 0 && !mayOmitControls {
		line := 1
		if disturbances := r.top.keys["disturbance"].asTables(); len(disturbances) > 0 {
			line = disturbances[0].line
		}
		fail(line, "the file needs at least one [[control]]; one with values = [0] leaves a system uncontrolled")
	}
	if r.eventValues = listEventValues(events); len(sections) == 0 || len(r.eventValues) > 1 {
		line := 1
		if len(events) > 0 {
			line = events[0].line
		}
		sections = append(sections, section{line: line})
		r.variables = append(r.variables, "")
	}
	disturbances := r.declareVariables("disturbance", controlKeys...)
	r.p.spec.DisturbanceCount = len(disturbances)
	return append(sections, disturbances...)
}

// findUnusedName returns name, with a number appended if the file declares it.
func (r *reader) findUnusedName(name string) string {
	unused := name
	for number := 2; r.symbols[unused] != nil; number++ {
		unused = fmt.Sprintf("%s_%d", name, number)
	}
	return unused
}

// checkValueKeys requires a variable to have either "values" or "range".
func (r *reader) checkValueKeys(s section, name string) {
	switch list, bounds := s.keys["values"], s.keys["range"]; {
	case list != nil && (bounds != nil || s.keys["levels"] != nil):
		fail(list.line, `the %s %s takes either "values" or a "range", not both`, r.symbols[name].role, name)
	case list == nil && bounds == nil:
		fail(s.line, `the %s %s needs "values" or a "range"`, r.symbols[name].role, name)
	}
}

// linspace returns n evenly spaced values, both bounds included.
func linspace(bounds sim.Interval, n int) (values []float64) {
	for i := range n - 1 {
		values = append(values, bounds.Lo+bounds.Width()*float64(i)/float64(n-1))
	}
	return append(values, bounds.Hi)
}

// readValues returns the distinct values of a discrete control or state; there is at least one.
func (r *reader) readValues(s section, name string) (values []float64) {
	if list := s.keys["values"]; list != nil {
		values = r.parseNumbers(list, "values of "+name)
		if len(values) == 0 {
			fail(list.line, "the %s %s needs at least one value", r.symbols[name].role, name)
		}
	} else {
		bounds := r.parseInterval(s.keys["range"], "range of "+name)
		levels := s.keys["levels"]
		n := r.parseNumber(levels, "levels of "+name)
		if n != math.Floor(n) || n < 2 || n > sim.MaxActions {
			fail(levels.line, "levels of %s must be a whole number from 2 to %d, not %v", name, sim.MaxActions, n)
		}
		values = linspace(bounds, int(n))
	}
	// Values may coincide for some setting of the parameters, so a duplicate is not an error.
	seen := map[float64]bool{}
	return slices.DeleteFunc(values, func(v float64) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
}
