package problem

import (
	"math"
	"math/bits"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// readAdmissible splits the conditions at each "and", and compiles every conjunct to the cheapest exact form. One
// on the controls alone filters the actions. One on the state alone defines an infeasible region, which is
// detected however thin it is. The others are evaluated during integration.
func (r *reader) readAdmissible(conditions []*entry) {
	spec := &r.p.spec
	stateMask := uint64(1)<<r.stateCount - 1
	continuousMask := uint64(0)
	for i, c := range spec.Controls {
		if c.Range != nil {
			continuousMask |= 1 << (r.stateCount + i)
		}
	}
	var runtimeConditions, finalConditions []formula.Node
	var finalEntry *entry
	for _, e := range conditions {
		if e == nil {
			continue
		}
		for _, part := range r.graph.SplitConjunction(r.parseFormula(e, "admissible").node) {
			r.checkAdmissibleInputs(part, e, continuousMask)
			part, onControls := r.splitAtHorizon(part, e)
			if onControls != nil {
				finalConditions = append(finalConditions, onControls...)
				finalEntry = e
			}
			switch inputs := r.graph.InputMask(part); {
			case inputs != 0 && inputs&^stateMask == 0:
				margin := r.graph.ComplementMargin(r.graph.Margin(part))
				spec.Regions = append(spec.Regions, sim.Region{Outcome: sim.Infeasible, Shape: r.compileMarginSet(margin, e.line)})
				r.p.smooth.regions = append(r.p.smooth.regions, regionSource{margin, r.graph.Const(0)})
			case inputs&stateMask != 0:
				runtimeConditions = append(runtimeConditions, part)
			case inputs&continuousMask != 0:
				// The samples may all miss a narrow set, which the search then finds by its margin.
				if kept := r.filterActions(r.graph.Margin(part), func(margin float64, _ []float64) bool { return margin >= 0 }); kept != nil {
					spec.Actions = kept
				}
				runtimeConditions = append(runtimeConditions, part)
			default:
				spec.Actions = r.filterActions(part, func(holds float64, u []float64) bool {
					if math.IsNaN(holds) {
						fail(e.line, "admissible, %q, is NaN for the controls %v", truncate(e.text), u)
					}
					return holds != 0
				})
				if spec.Actions == nil {
					subject := "controls"
					if inputs>>(r.stateCount+spec.OwnControlCount()) != 0 {
						subject = "disturbances"
					}
					fail(e.line, "no combination of %s is admissible under %q", subject, truncate(e.text))
				}
			}
		}
	}
	if finalConditions != nil {
		r.requireFinalControl(append(finalConditions, runtimeConditions...), finalEntry)
	}
	if runtimeConditions != nil {
		margin := r.graph.Margin(r.graph.Conjoin(runtimeConditions))
		r.p.smooth.admissible = append(r.p.smooth.admissible, margin)
		margins := r.graph.CompileProgram(margin)
		spec.Admissible = func(x, u sim.Batch, margin []float64) { margins.Run(x, u, nil, margin) }
	}
}

// checkAdmissibleInputs refuses a conjunct of "admissible" that would make the opponent's choices depend on the state
// or the controls, or that constrains the state of a reachability problem.
func (r *reader) checkAdmissibleInputs(condition formula.Node, e *entry, continuousMask uint64) {
	inputs := r.graph.InputMask(condition)
	getFirstName := func(mask uint64) string { return r.variables[bits.TrailingZeros64(mask)] }
	ownInputs := inputs & (1<<(r.stateCount+r.p.spec.OwnControlCount()) - 1)
	disturbances := inputs &^ ownInputs
	switch states := inputs & (1<<r.stateCount - 1); {
	case disturbances != 0 && ownInputs != 0:
		other := getFirstName(ownInputs)
		fail(e.line, "admissible, %q, couples the disturbance %s with the %s %s; give %[2]s a fixed range, and scale it in the rates",
			truncate(e.text), getFirstName(disturbances), r.symbols[other].role, other)
	case disturbances&continuousMask != 0:
		fail(e.line, `admissible, %q, cannot restrict the continuous disturbance %s; give it a number of "levels", or write a disc as an angle with wrap = true`,
			truncate(e.text), getFirstName(disturbances&continuousMask))
	case states != 0 && r.top.keys["reachability"] != nil:
		fail(e.line, `admissible, %q, uses %s, but a file with [reachability] has no constraints on the state; write forbidden states into "avoid", and scale a control in the rates`,
			truncate(e.text), getFirstName(states))
	}
}

// filterActions returns the actions that keep accepts, given the value of node, a formula of the controls.
func (r *reader) filterActions(node formula.Node, keep func(value float64, u []float64) bool) (kept [][]float64) {
	actions := r.p.spec.Actions
	values := make([]float64, len(actions))
	r.graph.CompileProgram(node).Run(make(sim.Batch, r.stateCount), sim.BatchOf(actions...), nil, values)
	for k, u := range actions {
		if keep(values[k], u) {
			kept = append(kept, u)
		}
	}
	return kept
}
