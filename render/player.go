package render

import (
	"slices"

	"bellmesh/sim"
)

// Player is a side of a game. A problem without an opponent has only the controller.
type Player uint8

// The players.
const (
	Controller Player = iota
	Opponent
)

// FindPlayer returns the player who sets the control at index.
func FindPlayer(m *sim.Model, index int) Player {
	if index >= m.OwnControlCount() {
		return Opponent
	}
	return Controller
}

// GetControlSpan returns the index of the player's first control, and the index after the last.
func (p Player) GetControlSpan(m *sim.Model) (first, end int) {
	if p == Opponent {
		return m.OwnControlCount(), len(m.Controls)
	}
	return 0, m.OwnControlCount()
}

// GetSense returns the sense in which the player optimizes the return.
func (p Player) GetSense(m *sim.Model) sim.Sense {
	if (p == Opponent) == (m.Sense == sim.Maximize) {
		return sim.Minimize
	}
	return sim.Maximize
}

// listActions returns the values of the player's own controls in the model's actions, each once for a game.
func (p Player) listActions(m *sim.Model) (actions [][]float64) {
	first, end := p.GetControlSpan(m)
	responseCount := m.ResponseCount()
	for k, action := range m.Actions {
		if p == Controller && k%responseCount == 0 || p == Opponent && k < responseCount {
			actions = append(actions, action[first:end])
		}
	}
	return actions
}

// HasFewActions reports whether the player's controls are discrete, with few enough combinations to give each a color.
func (p Player) HasFewActions(m *sim.Model) bool {
	first, end := p.GetControlSpan(m)
	return len(p.listActions(m)) <= maxCategories && !slices.ContainsFunc(m.Controls[first:end], func(c sim.Control) bool { return c.Range != nil })
}
