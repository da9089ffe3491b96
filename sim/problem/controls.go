package problem

import (
	"slices"

	"bellmesh/sim"
)

// readControls lists the admissible combinations of values, the last control varying fastest.
func (r *reader) readControls(sections []section) {
	spec := &r.p.spec
	inputs := "controls"
	if spec.HasOpponent() {
		inputs = "controls and disturbances"
	}
	continuousCount := 0
	for i, s := range sections {
		c := r.readControl(s, r.variables[r.stateCount+i])
		spec.Controls = append(spec.Controls, c)
		if c.Range != nil {
			continuousCount++
			if continuousCount > sim.MaxContinuous {
				fail(s.line, `a problem has at most %d continuous %s; give %s a number of "levels"`, sim.MaxContinuous, inputs, c.Name)
			}
		}
	}
	actions := [][]float64{nil}
	conditions := []*entry{r.top.keys["admissible"]}
	for i, s := range sections {
		conditions = append(conditions, s.keys["admissible"])
		var values []float64
		switch c := spec.Controls[i]; {
		case c.IsEvent:
			values = r.eventValues
		case c.Range != nil:
			values = sampleControlRange(c, continuousCount)
		default:
			values = r.readValues(s, c.Name)
		}
		if len(actions) > maxCombinations/len(values) {
			fail(s.line, "the %s have more than %d combinations of values", inputs, maxCombinations)
		}
		var extended [][]float64
		for _, action := range actions {
			for _, v := range values {
				extended = append(extended, append(slices.Clip(action), v))
			}
		}
		actions = extended
	}
	spec.Actions = actions
	r.readAdmissible(conditions)
	if len(spec.Actions) > sim.MaxActions {
		fail(sections[len(sections)-1].line, "the %s have %d admissible combinations of values; the limit is %d", inputs, len(spec.Actions), sim.MaxActions)
	}
}

// readControl reads a [[control]] or [[disturbance]] table. The name is empty for the event control.
func (r *reader) readControl(s section, name string) sim.Control {
	if name == "" {
		return sim.Control{Name: r.findUnusedName("event"), IsEvent: true}
	}
	c := sim.Control{Name: name, Label: s.keys["label"].asString()}
	isPeriodic := s.keys["wrap"].asBool()
	r.checkValueKeys(s, name)
	if s.keys["values"] == nil && s.keys["levels"] == nil {
		c.Range = new(r.parseInterval(s.keys["range"], "range of "+name))
		c.Periodic = isPeriodic
	}
	return c
}

// sampleControlRange returns the initial values for searches over a continuous control. Their number falls with
// continuousCount, since all combinations are tried.
func sampleControlRange(c sim.Control, continuousCount int) []float64 {
	if c.Periodic {
		n := [...]int{1: 8, 2: 6, 3: 4}[continuousCount]
		return linspace(*c.Range, n+1)[:n]
	}
	return linspace(*c.Range, [...]int{1: 5, 2: 3, 3: 3}[continuousCount])
}
