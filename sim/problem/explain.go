package problem

import (
	"fmt"
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// sourceFormula is a formula with its source text and line, for error messages.
type sourceFormula struct {
	node        formula.Node
	description string // such as "rate of v"
	text        string
	line        int
}

// terminalPayoff is a payoff and the region where it applies, which is nil for the exit and the horizon.
type terminalPayoff struct {
	payoff sourceFormula
	shape  sim.Shape
}

// Explain implements [sim.Explainer].
func (p *Problem) Explain(x, u []float64) string {
	if err := p.findNonFinite(x, u); err != nil {
		return err.Error()
	}
	return ""
}

// findNonFinite returns the error of the first formula that is not finite at x under u, or nil. With u nil it looks
// at the terminal payoffs in place of the dynamics.
func (p *Problem) findNonFinite(x, u []float64) *Error {
	candidates := p.dynamics
	if u == nil {
		var applicable, others []sourceFormula
		for _, e := range p.terminalPayoffs {
			if e.shape == nil || e.shape.LevelSet(x) >= 0 {
				applicable = append(applicable, e.payoff)
			} else {
				others = append(others, e.payoff)
			}
		}
		candidates = append(applicable, others...)
	}
	for _, q := range slices.Concat(candidates, p.signedSets) {
		value, chain := p.graph.TraceNonFinite(q.node, slices.Concat(x, u))
		if chain == nil {
			continue
		}
		message := fmt.Sprintf("%s, %q, is %v", q.description, truncate(q.text), value)
		for _, node := range slices.Backward(chain) {
			if i := slices.IndexFunc(p.definitions, func(d sourceFormula) bool { return d.node == node }); i >= 0 {
				d := p.definitions[i]
				message += fmt.Sprintf(" (from %s, %q, on line %d)", d.description, truncate(d.text), d.line)
				break
			}
		}
		return &Error{Filename: p.filename, Line: q.line, Message: message}
	}
	return nil
}

// truncate shortens text to 120 characters, for error messages.
func truncate(text string) string {
	if short := fmt.Sprintf("%.120s", text); short != text {
		return short + "…"
	}
	return text
}
