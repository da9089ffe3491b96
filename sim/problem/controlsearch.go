package problem

import (
	"math"
	"slices"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// hamiltonian holds the formulas of a [sim.ControlSearch]. Their inputs are the states, the controls, the inverse of
// the lookahead, and the weights.
type hamiltonian struct {
	*formula.Graph
	model          *sim.Model
	rates          []formula.Node
	noise          []formula.Node // the entries of σ, row by row
	reward, margin formula.Node
	continuous     []int // the inputs of the continuous controls
	continuousMask uint64
	lo, hi         []float64 // the ranges of the states and the controls
}

// CompileControlSearch implements [sim.Bounded].
func (p *Problem) CompileControlSearch(m *sim.Model) func() sim.ControlSearch {
	h := p.newHamiltonian(m)
	combinations := h.listDiscreteCombinations()
	if h.hasConvexDomain() && h.isUnimodal() && (len(combinations) == 1 || !h.couplesDiscreteControls()) {
		return nil
	}
	newMaximizer := h.CompileMaximization(h.buildMaximization())
	return func() sim.ControlSearch { return h.newSearch(newMaximizer(), combinations) }
}

func (h *hamiltonian) hasConvexDomain() bool { return h.proveCurvature(h.margin).Has(formula.Concave) }

func (h *hamiltonian) buildMaximization() formula.Maximization {
	return formula.Maximization{Objective: h.buildObjective(), Margin: h.buildMargin(), Variables: h.continuous, HasConvexDomain: h.hasConvexDomain(), Resolution: 1e-8}
}

func (p *Problem) newHamiltonian(m *sim.Model) *hamiltonian {
	d := m.Dim()
	h := &hamiltonian{Graph: p.graph.Clone(), model: m, noise: p.noise}
	h.lo, h.hi = m.GetInputRanges()
	for _, source := range p.dynamics[:d] {
		h.rates = append(h.rates, source.node)
	}
	h.reward = h.Scale(p.dynamics[d].node, m.Sense.Sign())
	h.margin = h.Const(1)
	for _, margin := range p.smooth.admissible {
		h.margin = h.Min(h.margin, margin)
	}
	for i, c := range m.Controls {
		if c.Range != nil {
			h.continuous = append(h.continuous, d+i)
			h.continuousMask |= 1 << (d + i)
		}
	}
	return h
}

func (h *hamiltonian) proveCurvature(n formula.Node) formula.Curvature {
	return h.ProveCurvature(n, h.continuousMask, h.lo, h.hi)
}

// isUnimodal reports whether the Hamiltonian is provably concave for any costate, or one period or half a period of a sinusoid.
func (h *hamiltonian) isUnimodal() bool {
	common := formula.Affine | formula.Harmonic
	for _, rate := range h.rates {
		common &= h.proveCurvature(rate)
	}
	for _, entry := range h.noise {
		common &= h.proveCurvature(entry) &^ formula.Harmonic
	}
	reward := h.proveCurvature(h.reward)
	if common.Has(formula.Affine) && reward.Has(formula.Concave) {
		return true
	}
	c := h.model.Controls[h.continuous[0]-h.model.Dim()]
	return (common & reward).Has(formula.Harmonic) && (c.Periodic || c.Range.Width() <= math.Pi)
}

// couplesDiscreteControls reports whether the best continuous controls may depend on the discrete ones.
func (h *hamiltonian) couplesDiscreteControls() bool {
	discreteMask := (uint64(1)<<len(h.lo) - 1<<len(h.rates)) &^ h.continuousMask
	terms := []formula.Node{h.margin}
	for _, input := range h.continuous {
		terms = append(terms, h.Differentiate(h.Input(input), h.buildObjective())...)
	}
	// The weights' inputs come after the controls, so they are outside the mask.
	return slices.ContainsFunc(terms, func(n formula.Node) bool { return h.InputMask(n)&discreteMask != 0 })
}

// listDiscreteCombinations returns an action for each combination of the discrete controls' values.
func (h *hamiltonian) listDiscreteCombinations() [][]float64 {
	var combinations [][]float64
	for _, action := range h.model.Actions {
		u := slices.Clone(action)
		for _, input := range h.continuous {
			u[input-len(h.rates)] = 0
		}
		combinations = append(combinations, u)
	}
	slices.SortFunc(combinations, slices.Compare)
	return slices.CompactFunc(combinations, slices.Equal)
}

// buildObjective returns the weighted sum of the terms that depend on the controls.
func (h *hamiltonian) buildObjective() formula.Node {
	d := len(h.rates)
	terms := append(slices.Clone(h.rates), h.reward)
	sources := len(h.noise) / d
	for i := range d {
		for j := range i + 1 {
			terms = append(terms, h.Dot(h.noise[i*sources:][:sources], h.noise[j*sources:][:sources]))
		}
	}
	sum := h.Const(0)
	for k, term := range terms {
		if h.InputMask(term)>>d != 0 {
			sum = h.Add(sum, h.Mul(h.Input(len(h.lo)+1+k), term))
		}
	}
	return sum
}

// buildMargin returns the margin of admissibility, the constraining edges included.
func (h *hamiltonian) buildMargin() formula.Node {
	margin := h.margin
	for i, s := range h.model.States {
		for side, face := range [2]float64{s.Range.Lo, s.Range.Hi} {
			if s.Edges[side] == sim.Constrain {
				maxSpeed := h.Mul(h.Sub(h.Input(i), h.Const(face)), h.Input(len(h.lo)))
				margin = h.Min(margin, h.Scale(h.Add(maxSpeed, h.rates[i]), float64(1-2*side)))
			}
		}
	}
	return margin
}

func (h *hamiltonian) newSearch(maximizer *formula.Maximizer, combinations [][]float64) sim.ControlSearch {
	d := len(h.rates)
	var lo, hi, inputs, guess []float64
	for _, input := range h.continuous {
		lo = append(lo, h.lo[input])
		hi = append(hi, h.hi[input])
	}
	return func(x, weights []float64, lookahead float64, u []float64) bool {
		inputs = append(append(inputs[:0], x...), u...)
		inputs = append(append(inputs, min(1/lookahead, 1e100)), weights...)
		guess = append(guess[:0], u...)
		controls := inputs[d:][:len(u)]
		best := maximizer.Maximize(inputs, lo, hi, math.Inf(-1))
		copy(u, controls)
		for k := 0; k < len(combinations) && len(combinations) > 1; k++ {
			copy(controls, combinations[k])
			for _, input := range h.continuous {
				inputs[input] = u[input-d]
			}
			if value := maximizer.Maximize(inputs, lo, hi, best); value > best {
				best = value
				copy(u, controls)
			}
		}
		return !slices.Equal(u, guess)
	}
}
