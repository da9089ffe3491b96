package problem

import (
	"math"
	"math/bits"
	"sync"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// newKinkRounder returns [sim.SmoothForm.RoundKinks] for the dynamics, which are nodes of p.graph.
func (p *Problem) newKinkRounder(dynamics []formula.Node) func(radius float64) sim.SmoothFunction {
	d := len(p.spec.States)
	// Kinks at a fixed time or a fixed value of one control are kept, since an optimizer can treat them exactly.
	isRounded := func(g *formula.Graph, switchingFunction formula.Node) bool {
		mask := g.InputMask(switchingFunction)
		input := bits.TrailingZeros64(mask)
		return bits.OnesCount64(mask) > 1 || input < d && input != p.spec.TimeAxis()
	}
	g, hasKinks := p.graph.Clone(), false
	g.RoundKinks(func(switchingFunction formula.Node) float64 {
		hasKinks = hasKinks || isRounded(g, switchingFunction)
		return 0
	}, dynamics...)
	if !hasKinks {
		return nil
	}
	var functions sync.Map
	return func(radius float64) sim.SmoothFunction {
		if f, ok := functions.Load(radius); ok {
			return f.(sim.SmoothFunction)
		}
		g, samples := p.graph.Clone(), p.Model.SampleInputs(32)
		values := make([]float64, samples.Len())
		rounded := g.RoundKinks(func(switchingFunction formula.Node) float64 {
			g.CompileProgram(switchingFunction).Run(samples[:d], samples[d:], nil, values)
			if span := floats.Max(values) - floats.Min(values); isRounded(g, switchingFunction) && span < math.Inf(1) {
				return radius * span
			}
			return 0
		}, dynamics...)
		f := newSmoothFunction(g, len(samples), rounded)
		functions.Store(radius, f)
		return f
	}
}
