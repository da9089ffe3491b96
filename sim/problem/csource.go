package problem

import (
	"slices"

	"bellmesh/internal/csource"
	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// eventSource has the formulas of an event. An absent condition or intensity is the constant 1.
type eventSource struct {
	effect            []formula.Node // the next states, then the payoff
	margin, intensity formula.Node
}

// DefineC adds the problem's formulas as the C functions that control/cexport/runtime calls.
func (p *Problem) DefineC(unit *csource.Unit) {
	m := p.Model
	define := func(name string, cases ...[]formula.Node) {
		p.graph.DefineC(unit, name, m.Dim(), slices.DeleteFunc(cases, func(roots []formula.Node) bool { return len(roots) == 0 })...)
	}
	defineEach := func(name string, roots ...formula.Node) {
		define(name, slices.Collect(slices.Chunk(roots, 1))...)
	}
	getNode := func(q sourceFormula) formula.Node { return q.node }
	var shapes, regionPayoffs, equalities, inequalities []formula.Node
	for _, region := range m.Regions { // the model has sorted them
		margin := region.Shape.(marginSet).node
		index := slices.IndexFunc(p.spec.Regions, func(r sim.Region) bool { return r.Outcome == region.Outcome && r.Shape.(marginSet).node == margin })
		shapes, regionPayoffs = append(shapes, margin), append(regionPayoffs, p.smooth.regions[index].payoff)
	}
	shapes = append(shapes, csource.Collect(p.events, func(e eventSource) formula.Node { return e.margin })...)
	for _, c := range p.smooth.terminal {
		if c.isEquality {
			equalities = append(equalities, c.residual)
		} else {
			inequalities = append(inequalities, c.residual)
		}
	}
	define("evaluateDynamics", csource.Collect(p.dynamics[:m.Dim()+1], getNode))
	define("evaluateMap", p.mapRoots)
	define("evaluateNoise", p.noise)
	define("evaluateEvent", csource.Collect(p.events, func(e eventSource) []formula.Node { return e.effect })...)
	defineEach("evaluateIntensity", csource.Collect(p.events, func(e eventSource) formula.Node { return e.intensity })...)
	defineEach("evaluateAdmissibility", p.smooth.admissible...)
	defineEach("evaluateShape", shapes...)
	defineEach("evaluateRegionPayoff", regionPayoffs...)
	defineEach("evaluateExitPayoff", p.smooth.exit, p.smooth.final)
	defineEach("evaluateTerminalResidual", slices.Concat(equalities, inequalities)...)
	defineEach("evaluateSignedSet", csource.Collect(p.signedSets, getNode)...)
	p.graph.DefineCBounds(unit, "encloseShape", shapes...)
	var features []formula.Node
	graph := p.graph
	if len(m.Features()) > 0 {
		_, graph, features = p.findFeatures(m)
	}
	graph.DefineCBounds(unit, "encloseFeature", features...)
}

// DefineControlSearchInC adds the formulas of the model's [sim.ControlSearch], which must not be nil.
func (p *Problem) DefineControlSearchInC(unit *csource.Unit) {
	h := p.newHamiltonian(p.Model)
	combinations := h.listDiscreteCombinations()
	unit.Define(csource.Definitions{"COMBINATION_COUNT": len(combinations), "combinations": slices.Concat(combinations...)})
	h.DefineCMaximization(unit, h.buildMaximization())
}
