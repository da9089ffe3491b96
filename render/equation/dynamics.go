package equation

import (
	"slices"
	"strconv"

	"bellmesh/sim"
	"bellmesh/sim/formula"
	"bellmesh/sim/problem"
)

func (c *composer) getStateSymbol(axis int) symbol {
	return c.symbols.byName[c.model.States[axis].Name]
}

// prefixSymbol returns dv or ∂v.
func prefixSymbol(prefix atom, v symbol) list {
	if v.isWord() {
		return list{prefix, space{0.12, forcedPenalty}, v}
	}
	return list{prefix, v}
}

func (c *composer) addDynamics() {
	hasWord := false
	var discreteSymbols []atom
	for i := range c.States {
		if c.model.States[i].IsDiscrete() {
			discreteSymbols = append(discreteSymbols, c.getStateSymbol(i))
		} else {
			hasWord = hasWord || c.getStateSymbol(i).isWord()
		}
	}
	var rows []row
	for i, state := range c.States {
		if c.model.States[i].IsDiscrete() {
			continue
		}
		v := c.getStateSymbol(i)
		r := row{relation: equals, sourceLine: state.Rate.Line}
		switch {
		case c.model.Noise != nil:
			r.left = prefixSymbol(upright("d"), v)
			r.right = c.formatValue(c.newIncrement(state))
		case hasWord: // a dot over a word is hard to see
			r.left = fraction{prefixSymbol(upright("d"), v), prefixSymbol(upright("d"), c.time)}
			r.right = c.formatValue(state.Rate.Syntax)
		default:
			v.isDotted = true
			r.left = v
			r.right = c.formatValue(state.Rate.Syntax)
		}
		rows = append(rows, r)
	}
	c.addHeading("Dynamics", c.States[0].Rate.Line)
	c.addRows(rows)
	if discreteSymbols != nil {
		c.addText(0, prose("Only events change "), join(discreteSymbols, comma), prose("."))
	}
	if c.time.base != "t" {
		c.addText(0, prose("The time is "), c.time, prose(", since the file uses the letter t."))
	}
	if c.model.Noise != nil {
		c.addNoiseNote()
	}
}

func (c *composer) addNoiseNote() {
	var motions []atom
	for _, source := range c.listNoiseSources() {
		motions = append(motions, c.getBrownianMotion(source))
	}
	text := prose(" is a standard Brownian motion, in Itô’s sense.")
	if len(motions) > 1 {
		text = " are independent standard Brownian motions, in Itô’s sense."
	}
	c.addText(0, join(motions, comma), text)
}

// listNoiseSources returns the indexes of the Brownian motions that move some state.
func (c *composer) listNoiseSources() (sources []int) {
	for source := range sim.MaxSources {
		if slices.ContainsFunc(c.States, func(s problem.StateFormulation) bool { return hasNoise(s, source) }) {
			sources = append(sources, source)
		}
	}
	return sources
}

func hasNoise(state problem.StateFormulation, source int) bool {
	return source < len(state.Noise) && !isZero(state.Noise[source])
}

func (c *composer) getBrownianMotion(source int) symbol {
	motion := c.brownianMotion
	if len(c.listNoiseSources()) > 1 {
		motion.subscript = strconv.Itoa(source + 1)
	}
	return motion
}

// getNoiseScale returns the implicit parameter that multiplies all noise, or nil if there is none or it is 1.
func (c *composer) getNoiseScale() *formula.Syntax {
	if implicit := c.problem.Parameters[len(c.Parameters):]; len(implicit) == 0 || implicit[0].Value == 1 {
		return nil
	}
	return &formula.Syntax{Kind: formula.Name, Text: problem.NoiseScale}
}

// newIncrement returns f dt + Σ σⱼ dWⱼ for a state.
func (c *composer) newIncrement(state problem.StateFormulation) *formula.Syntax {
	var summands []*formula.Syntax
	for source, entry := range state.Noise {
		if !isZero(entry) {
			summands = append(summands, newProduct(c.getNoiseScale(), c.locate(entry), c.newDifferential(c.getBrownianMotion(source))))
		}
	}
	if summands == nil || !isZero(state.Rate) {
		summands = slices.Insert(summands, 0, newProduct(c.locate(state.Rate), c.newDifferential(c.time)))
	}
	return newSum(summands...)
}
