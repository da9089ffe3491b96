package problem

import (
	"fmt"
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// readTerminal compiles the key "terminal" of [objective], which may be nil.
func (r *reader) readTerminal(e *entry) {
	if e == nil {
		return
	}
	for _, part := range r.graph.SplitConjunction(r.parseStateFormula(e, "terminal").node) {
		_, isConstant := r.graph.Value(part)
		if _, _, isComparison := r.graph.SplitComparison(part); !isComparison && !isConstant {
			fail(e.line, `terminal, %q, must be comparisons (==, <=, >=, < or >) joined by "and", such as "x == 0 and v <= 1"`, truncate(e.text))
		}
		r.addTerminalConditions(r.bindHorizon(part), e, "terminal")
	}
}

// bindHorizon returns a formula at t = T.
func (r *reader) bindHorizon(node formula.Node) formula.Node {
	timeAxis := r.p.spec.TimeAxis()
	return r.graph.Bind(node, map[formula.Node]float64{r.graph.Input(timeAxis): r.p.spec.States[timeAxis].Range.Hi})
}

// addTerminalConditions adds the conjuncts of a condition on the state at the horizon. e and key say where it is written.
func (r *reader) addTerminalConditions(condition formula.Node, e *entry, key string) {
	g, p := r.graph, r.p
	for _, part := range g.SplitConjunction(condition) {
		if margin, isConstant := g.Value(g.Margin(part)); isConstant && margin < 0 {
			fail(e.line, "%s, %q, is false for every state at the horizon", key, truncate(e.text))
		} else if isConstant {
			continue
		}
		residual, isEquality, isComparison := g.SplitComparison(part)
		if !isComparison {
			residual = g.Margin(part)
		}
		if isEquality {
			residual = r.wrapResidual(residual)
		}
		if slices.Contains(p.smooth.terminal, terminalSource{residual, isEquality}) {
			continue
		}
		p.smooth.terminal = append(p.smooth.terminal, terminalSource{residual, isEquality})
		name := fmt.Sprintf("%q", truncate(e.text))
		p.terminalLines[name] = e.line
		p.spec.Terminal = append(p.spec.Terminal, sim.TerminalCondition{
			Name: name, Residual: r.compileMarginSet(residual, e.line).LevelSet, IsEquality: isEquality,
		})
	}
}

// wrapResidual makes the residual of an equality such as angle == pi continuous across the seam of a periodic state.
func (r *reader) wrapResidual(residual formula.Node) formula.Node {
	g := r.graph
	for i, state := range r.p.spec.States {
		if !state.IsPeriodic() {
			continue
		}
		if slope, isConstant := g.Value(g.Differentiate(g.Input(i), residual)[0]); isConstant && slope != 0 {
			return g.WrapSymmetric(residual, slope*state.Range.Width())
		}
	}
	return residual
}

// horizonResolution is the fraction of the horizon within which an instant counts as the horizon. It covers the
// distance from it at which the integrator stops.
const horizonResolution = 1e-8

// splitAtHorizon returns a conjunct of "admissible" as it holds before the horizon. If it changes at the horizon,
// where no step of the integrator would see it, it adds what it then requires to the terminal conditions.
// It returns the requirements that involve the controls, for [reader.requireFinalControl].
func (r *reader) splitAtHorizon(condition formula.Node, e *entry) (before formula.Node, onControls []formula.Node) {
	timeAxis := r.p.spec.TimeAxis()
	if timeAxis < 0 || r.isDiscreteTime() { // the last step lands on the horizon
		return condition, nil
	}
	end := r.p.spec.States[timeAxis].Range.Hi
	before = r.graph.RemoveFinalJump(condition, timeAxis, 0, end*(1-horizonResolution), end)
	if before == condition {
		return condition, nil
	}
	for _, part := range r.graph.SplitConjunction(r.bindHorizon(condition)) {
		if r.graph.InputMask(part)>>r.stateCount == 0 {
			r.addTerminalConditions(part, e, "admissible")
		} else {
			onControls = append(onControls, part)
		}
	}
	return before, onControls
}

// requireFinalControl adds the terminal condition that some control meets all the given conditions.
func (r *reader) requireFinalControl(conditions []formula.Node, e *entry) {
	g := r.graph
	condition := r.bindHorizon(g.Conjoin(conditions))
	var alternatives []formula.Node
	for _, u := range r.sampleFinalControls() {
		values := map[formula.Node]float64{}
		for i, value := range u {
			values[g.Input(r.stateCount+i)] = value
		}
		alternatives = append(alternatives, g.Bind(condition, values))
	}
	slices.Sort(alternatives)
	r.addTerminalConditions(g.Disjoin(slices.Compact(alternatives)), e, "admissible")
}

// sampleFinalControls returns the actions, and each of them with one continuous control at each of 33 levels.
func (r *reader) sampleFinalControls() [][]float64 {
	spec := &r.p.spec
	samples := slices.Clone(spec.Actions)
	for i, c := range spec.Controls {
		if c.Range == nil {
			continue
		}
		for _, action := range spec.Actions {
			for _, level := range linspace(*c.Range, 33) {
				u := slices.Clone(action)
				u[i] = level
				samples = append(samples, u)
			}
		}
	}
	return samples
}
