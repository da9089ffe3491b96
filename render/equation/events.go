package equation

import (
	"slices"
	"strconv"

	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

// addEvents writes the trigger and the effect of each event.
func (c *composer) addEvents() {
	for index, e := range c.Events {
		c.addHeading(c.nameEvent(index)+" “"+e.Name+"”", e.Line)
		c.addText(e.Line, c.describeTrigger(e))
		var rows []row
		if e.Trigger == sim.Random {
			rows = append(rows, row{left: c.indexByEvent(c.intensity, index), relation: equals, right: c.formatValue(e.Intensity.Syntax), remark: prose("rate"), sourceLine: e.Intensity.Line})
		}
		for _, reset := range e.Reset {
			left := list{c.symbols.byName[reset.Name], superscript{plus.sign}}
			rows = append(rows, row{left: left, relation: equals, right: c.formatValue(reset.Syntax), sourceLine: reset.Line})
		}
		if paysDuringRun(e) {
			rows = append(rows, row{left: c.eventPayoff, relation: equals, right: c.formatValue(e.Value.Syntax), remark: prose("payoff"), sourceLine: e.Value.Line})
		}
		c.addRows(rows)
	}
}

// nameEvent returns "Event", with the number by which symbols refer to it if there are several.
func (c *composer) nameEvent(index int) string {
	if len(c.Events) == 1 {
		return "Event"
	}
	return "Event " + strconv.Itoa(index+1)
}

// indexByEvent returns a letter with an event's number, if there are several events.
func (c *composer) indexByEvent(letter symbol, index int) symbol {
	if len(c.Events) > 1 {
		letter.subscript = strconv.Itoa(index + 1)
	}
	return letter
}

var triggerDescriptions = map[sim.Trigger][2]prose{ // the sentence, and what joins a condition to it
	sim.Forced:   {"Fires", " on entering "},
	sim.Random:   {"Fires at random", " where "},
	sim.Optional: {"The controller may fire it", " where "},
}

func (c *composer) describeTrigger(e problem.EventFormulation) list {
	words := triggerDescriptions[e.Trigger]
	sentence := list{words[0]}
	if e.When.Syntax != nil {
		sentence = append(sentence, words[1], located{c.formatCondition(e.When.Syntax), e.When.Line})
	}
	if e.Stops {
		return append(sentence, prose(". It ends the run."))
	}
	return append(sentence, prose("."))
}

// paysDuringRun reports whether an event has a payoff that is not that of an ending.
func paysDuringRun(e problem.EventFormulation) bool { return !e.Stops && !isZero(e.Value) }

func (c *composer) hasEventPayoffs() bool { return slices.ContainsFunc(c.Events, paysDuringRun) }

// indexByFiring returns tᵢ or gᵢ, for the i-th event of a run.
func (c *composer) indexByFiring(letter symbol) symbol {
	letter.subscript = c.firingIndex.base
	return letter
}

// newEventSum returns the sum of the discounted payoffs of a run's events.
func (c *composer) newEventSum() *formula.Syntax {
	summand := newProduct(c.newDiscountFactor(c.newLeaf(convertSymbol(c.indexByFiring(c.time)))), c.newLeaf(convertSymbol(c.indexByFiring(c.eventPayoff))))
	return c.newLeaf(newTerm(productLevel, summationSign{lower: c.firingIndex}, thinSpace, c.formatValue(summand)))
}

// listEventTimes returns the times that the controller chooses: tᵢ of optional events, and τ of those that stop.
func (c *composer) listEventTimes() (times []atom) {
	hasOptional := func(stops bool) bool {
		return slices.ContainsFunc(c.Events, func(e problem.EventFormulation) bool { return e.Trigger == sim.Optional && e.Stops == stops })
	}
	if hasOptional(false) {
		times = append(times, c.indexByFiring(c.time))
	}
	if hasOptional(true) {
		times = append(times, c.endTime)
	}
	return times
}

// addFiringNote defines the symbols of a run's events that the objective uses.
func (c *composer) addFiringNote() {
	note := list{prose("The run’s events fire at the times "), c.indexByFiring(c.time)}
	if c.IsAverage {
		note[0] = prose("The events within that duration fire at the times ")
	}
	switch {
	case c.hasEventPayoffs():
		c.addText(c.ObjectiveLine, note, prose(" and pay "), c.indexByFiring(c.eventPayoff), prose("."))
	case slices.Contains(c.listEventTimes(), atom(c.indexByFiring(c.time))):
		c.addText(c.ObjectiveLine, note, prose("."))
	}
}

// newIntervention returns MV, the value of firing an event.
func (c *composer) newIntervention(index int) *formula.Syntax {
	return c.newLeaf(newTerm(factorLevel, c.indexByEvent(c.intervention, index), c.value))
}

// newInterventionGain returns MV − V.
func (c *composer) newInterventionGain(index int) *formula.Syntax {
	return newSum(c.newIntervention(index), newNegation(c.newLeaf(convertSymbol(c.value))))
}

// listJumpTerms returns λ(MV − V) for each random event.
func (c *composer) listJumpTerms() (summands []*formula.Syntax) {
	for index, e := range c.Events {
		if e.Trigger == sim.Random {
			summands = append(summands, newProduct(c.newLeaf(convertSymbol(c.indexByEvent(c.intensity, index))), c.newInterventionGain(index)))
		}
	}
	return summands
}

// listInterventionRows defines MV = g + V(x⁺) for each event. Unless the event is random, and so within the
// Hamiltonian's optimum, that is optimized over the controls that it uses.
func (c *composer) listInterventionRows() (rows []row) {
	for index, e := range c.Events {
		var summands []*formula.Syntax
		if !isZero(e.Value) {
			summands = append(summands, c.locate(e.Value))
		}
		if !e.Stops {
			summands = append(summands, c.newValueAt(func(axis int) atom {
				if i := slices.IndexFunc(e.Reset, func(reset problem.NamedExpression) bool { return reset.Name == c.model.States[axis].Name }); i >= 0 {
					return c.convertInline(e.Reset[i].Syntax)
				}
				return c.getStateSymbol(axis)
			}))
		}
		r := row{left: c.formatValue(c.newIntervention(index)), relation: equals, right: c.formatValue(newSum(summands...)), sourceLine: e.Line}
		if e.Trigger != sim.Random {
			r.right = c.optimize(c.model.Events[index].IgnoredControls, r.right)
		}
		rows = append(rows, r)
	}
	return rows
}

// addInterventionNote says where the terms of the events apply.
func (c *composer) addInterventionNote() {
	if c.Events == nil {
		return
	}
	note := list{c.intervention, c.value, prose(" is the value of firing an event.")}
	if slices.ContainsFunc(c.Events, func(e problem.EventFormulation) bool { return e.Trigger != sim.Forced && e.When.Syntax != nil }) {
		note = append(note, prose(" An event’s term counts only where it can fire."))
	}
	if c.model.HasTrigger(sim.Forced) {
		note = append(note, prose(" Where the state enters the condition of a forced event, "), c.value, boundEquals, c.intervention, c.value, prose("."))
	}
	c.addText(0, note)
}
