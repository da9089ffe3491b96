package problem

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// CompileLaw compiles a feedback law from assignments such as "u = -2*x - v", one for each control. Their
// formulas may use the states, the parameters, and the definitions that use no control. With a
// single control, the name may be omitted. An assignment to the name of an optional event is the condition
// on which the law fires it; other events never fire. The law is safe to call concurrently.
// In a game it leaves the disturbances unchanged; see [Problem.CompileLaws].
func (p *Problem) CompileLaw(assignments []string) (sim.Policy, error) {
	law, disturbance, err := p.CompileLaws(assignments)
	if disturbance != nil {
		return nil, errors.New("CompileLaw takes formulas for the controls only; use CompileLaws for the disturbances")
	}
	return law, err
}

// CompileLaws is [Problem.CompileLaw] for both players of a game. The assignments name all the controls, all the disturbances,
// or both, and the law of a player that they do not name is nil. A disturbance's formula may also use the controls,
// which its law reads from u. Each law writes only its own player's columns.
func (p *Problem) CompileLaws(assignments []string) (law, disturbance sim.Policy, err error) {
	r, err := readProblem(p.filename, []byte(p.Source), p.Overrides, NewStoredLoader(p.Tables)) // p's own graph must not change
	if err != nil {
		return nil, nil, err
	}
	names, ownCount := p.Model.ControlNames(), p.Model.OwnControlCount()
	ownTargets, eventTargets := r.listLawTargets()
	unnamedCount := len(ownTargets) // a formula without a name is for the only control, or else for the only event
	if unnamedCount == 0 {
		unnamedCount = len(eventTargets)
	}
	ownTargets = append(ownTargets, eventTargets...)
	if unnamedCount == 0 && ownCount == len(names) && len(assignments) > 0 {
		return nil, nil, fmt.Errorf("there is a policy, but %s has no control and no optional event", p.filename)
	}
	texts, err := parseAssignments(slices.Concat(ownTargets, names[ownCount:]), unnamedCount, assignments)
	if err != nil {
		return nil, nil, err
	}
	isNamed := func(name string) bool { _, isGiven := texts[name]; return isGiven }
	hasDisturbance := slices.ContainsFunc(names[ownCount:], isNamed)
	if !hasDisturbance || slices.ContainsFunc(ownTargets, isNamed) {
		law, err = r.compilePlayerLaw(names[:ownCount], 0, texts)
	}
	if hasDisturbance && err == nil {
		disturbance, err = r.compilePlayerLaw(names[ownCount:], ownCount, texts)
	}
	if err != nil {
		return nil, nil, err
	}
	return law, disturbance, nil
}

// listLawTargets returns the names that the controller's law can assign: those of its controls, and those of the
// optional events that no control or disturbance shares.
func (r *reader) listLawTargets() (controls, events []string) {
	spec := &r.p.spec
	for _, c := range spec.Controls[:spec.OwnControlCount()] {
		if !c.IsEvent {
			controls = append(controls, c.Name)
		}
	}
	for _, e := range spec.Events {
		if e.Trigger == sim.Optional && !slices.Contains(r.variables[r.stateCount:], e.Name) {
			events = append(events, e.Name)
		}
	}
	return controls, events
}

// parseLawFormula compiles the formula of a name, which may use the states and the columns of u before the index first.
func (r *reader) parseLawFormula(name, text string, first int) (formula.Node, error) {
	node, err := r.graph.Parse(text, &r.scope)
	if err != nil {
		return 0, fmt.Errorf("%s = %q: %w", name, truncate(text), err)
	}
	input := r.findFirstShock(node)
	if input == "" {
		input = r.findFirstVariable(sourceFormula{node: node}, r.stateCount+first)
	}
	if input == "" {
		return node, nil
	}
	dependencies := "the state"
	if first > 0 {
		dependencies = "the state and the controls"
	}
	return 0, fmt.Errorf("the formula of %s may depend on %s only, but uses the %s %s", name, dependencies, r.symbols[input].role, input)
}

// buildEventLaw returns the formula of the event control: the number of the first optional event whose assigned
// condition and "when" both hold, or 0.
func (r *reader) buildEventLaw(texts map[string]string) (formula.Node, error) {
	g := r.graph
	_, targets := r.listLawTargets()
	zero := g.Const(0)
	law := zero
	for index, e := range slices.Backward(r.p.spec.Events) {
		text, isGiven := texts[e.Name]
		if !isGiven || !slices.Contains(targets, e.Name) {
			continue
		}
		condition, err := r.parseLawFormula(e.Name, text, 0)
		if err != nil {
			return 0, err
		}
		if e.When != nil {
			condition = g.Conjoin([]formula.Node{condition, g.LessOrEqual(zero, e.When.(marginSet).node)})
		}
		law = g.IfLess(zero, g.Abs(condition), g.Const(float64(index+1)), law)
	}
	return law, nil
}

// compilePlayerLaw compiles the formulas of the inputs with the given names, which are the columns of u from the index first.
// They may use the columns before it.
func (r *reader) compilePlayerLaw(names []string, first int, texts map[string]string) (sim.Policy, error) {
	roots := make([]formula.Node, len(names))
	var missing []string
	for i, name := range names {
		var err error
		switch text, isGiven := texts[name]; {
		case r.p.spec.Controls[first+i].IsEvent:
			roots[i], err = r.buildEventLaw(texts)
		case isGiven:
			roots[i], err = r.parseLawFormula(name, text, first)
		default:
			missing = append(missing, name)
		}
		if err != nil {
			return nil, err
		}
	}
	if missing != nil {
		return nil, fmt.Errorf("the %s %s needs a formula too", r.symbols[missing[0]].role, missing[0])
	}
	program := r.graph.CompileProgram(roots...)
	return func(x, u sim.Batch) error {
		outputs := u[first:][:len(names)]
		program.Run(x, u[:first], outputs[:len(outputs)-1], outputs[len(outputs)-1])
		for i, column := range outputs {
			if k := slices.IndexFunc(column, vec.IsNonFinite); k >= 0 {
				return fmt.Errorf("the policy gives %s = %v at the state %.6g", names[i], column[k], x.Point(k, nil))
			}
		}
		return nil
	}, nil
}

// parseAssignments returns the formula text of each assigned control. If there are assignments, names must not be
// empty. The first ownCount names are not disturbances; if that is 1, a bare formula is assigned to the first.
func parseAssignments(names []string, ownCount int, assignments []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, assignment := range assignments {
		name, text, found := strings.Cut(assignment, "=")
		name = strings.TrimSpace(name)
		if !found || formula.CheckName(name) != nil && !slices.Contains(names, name) || strings.HasPrefix(text, "=") {
			name = names[0]
			text = assignment
			if ownCount != 1 {
				return nil, fmt.Errorf("%q does not name its control, as in %s=FORMULA", truncate(assignment), names[0])
			}
		}
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no control %q%s", truncate(name), spell.FormatHint(name, names))
		}
		if _, given := texts[name]; given {
			return nil, fmt.Errorf("the control %s has two formulas", name)
		}
		texts[name] = strings.TrimSpace(text)
	}
	return texts, nil
}
