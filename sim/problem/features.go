package problem

import (
	"math"
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// FindFeatures implements [sim.Bounded].
func (p *Problem) FindFeatures(m *sim.Model) []sim.Feature {
	features, _, _ := p.findFeatures(m)
	return features
}

// findFeatures also returns the formula of each feature, and the graph that holds those.
func (p *Problem) findFeatures(m *sim.Model) ([]sim.Feature, *formula.Graph, []formula.Node) {
	var terminal []formula.Node
	for _, t := range p.terminalPayoffs {
		terminal = append(terminal, t.payoff.node)
	}
	g, d := p.graph.Clone(), m.Dim()
	domain := newDomain(&m.Spec)
	ofTerminal := g.FindNarrowFeatures(domain, terminal...)
	if m.FindTimeLattice() > 0 && !m.IsHybrid() { // cells and steps end at every breakpoint
		domain.ResolvedInputs = 1 << m.TimeAxis()
	}
	domain.IsExcluded = func(inputs []float64) bool { return m.FindRegion(inputs[:d]) >= 0 }
	ofDynamics := g.FindNarrowFeatures(domain, listNodes(p.dynamics)...)
	var nodes []formula.Node
	for _, f := range slices.Concat(ofDynamics, ofTerminal) {
		nodes = append(nodes, f.Node)
	}
	return slices.Concat(convertFeatures(m, g, ofDynamics, false), convertFeatures(m, g, ofTerminal, true)), g, nodes
}

// FindSetFeatures implements [sim.BoundedGame].
func (p *Problem) FindSetFeatures(m *sim.Model) []sim.Feature {
	g := p.graph.Clone()
	return convertFeatures(m, g, g.FindNarrowFeatures(newDomain(&m.Spec), listNodes(p.signedSets)...), true)
}

// FindControlPeaks implements [sim.BoundedGame].
func (p *Problem) FindControlPeaks(m *sim.Model) [][]float64 {
	domain, d := newDomain(&m.Spec), m.Dim()
	for _, c := range m.Controls {
		domain.Periodic = append(domain.Periodic, c.Periodic)
	}
	peaks := make([][]float64, len(m.Controls))
	for _, f := range p.graph.Clone().FindNarrowFeatures(domain, listNodes(p.dynamics)...) {
		for i, c := range m.Controls {
			if c.Range != nil && !math.IsInf(f.Widths[d+i], 1) && !slices.Contains(peaks[i], f.Peak[d+i]) {
				peaks[i] = append(peaks[i], f.Peak[d+i])
			}
		}
	}
	return peaks
}

func listNodes(sources []sourceFormula) (nodes []formula.Node) {
	for _, source := range sources {
		nodes = append(nodes, source.node)
	}
	return nodes
}

// convertFeatures describes the features of a graph in terms of a model.
func convertFeatures(m *sim.Model, g *formula.Graph, found []formula.Feature, isTerminal bool) (features []sim.Feature) {
	d := m.Dim()
	for _, f := range found {
		function := g.CompileFunction(f.Node)
		feature := sim.Feature{
			Enclose: marginSet{margin: function}.LevelSetRange, Height: f.Height, Widths: f.Widths[:d], Peak: f.Peak,
			IsJump: f.IsJump, IsTerminal: isTerminal,
		}
		isConfined := false
		for i := range d {
			feature.Bounds = append(feature.Bounds, sim.Interval{Lo: f.Lo[i], Hi: f.Hi[i]})
			isConfined = isConfined || f.Hi[i]-f.Lo[i] < m.States[i].Range.Width()/4
		}
		feature.MovesWithControls = g.InputMask(f.Node)>>d != 0 && !isConfined
		features = append(features, feature)
	}
	return features
}

// newDomain returns the box of the states and the controls.
func newDomain(spec *sim.Spec) (domain formula.Domain) {
	domain.Lo, domain.Hi = spec.GetInputRanges()
	for _, s := range spec.States {
		domain.Periodic = append(domain.Periodic, s.IsPeriodic())
	}
	return domain
}

// measureThickness returns [sim.ThinShape.Thickness] for the set where a margin is at least 0.
func (p *Problem) measureThickness(margin formula.Node) []float64 {
	return p.graph.Clone().MeasureThickness(newDomain(&p.spec), margin)[:len(p.spec.States)]
}
