package scheme

import (
	"slices"

	"bellmesh/sim"
)

// player is the side for which a [Hamiltonian] maximizes. Without an opponent it has all the controls.
type player struct {
	from, to int         // it sets the controls with these indices, excluding to
	sign     float64     // 1 for the controller and −1 for the opponent, who maximizes −H
	samples  [][]float64 // one of the model's Actions for each of its sampled choices
}

func newController(m *sim.Model) player {
	p := player{to: m.OwnControlCount(), sign: 1}
	for responses := range slices.Chunk(m.Actions, m.ResponseCount()) {
		p.samples = append(p.samples, responses[0])
	}
	return p
}

func newOpponent(m *sim.Model) player {
	return player{from: m.OwnControlCount(), to: len(m.Controls), sign: -1, samples: m.Actions[:m.ResponseCount()]}
}

// countChoices returns the number of its samples, plus 1 for a tuned value if it has a continuous control.
func (p player) countChoices(m *sim.Model) int {
	if slices.ContainsFunc(m.Controls[p.from:p.to], func(c sim.Control) bool { return c.Range != nil }) {
		return len(p.samples) + 1
	}
	return len(p.samples)
}

// respond replaces the disturbances in u by those that minimize H, at the points of the last setPoints.
// The opponent's bestScore is then −H. Without an opponent it does nothing.
func (h *Hamiltonian) respond(u sim.Batch) {
	if h.opponent != nil {
		h.opponent.Hessian = h.Hessian
		h.opponent.Maximize(h.x, h.gradient, 0, u)
	}
}

// evaluateRobustMargins sets the margin that the trial controls have against every sampled response.
// A condition of admissibility on the disturbances binds only the opponent, so it counts at its largest margin.
func (h *Hamiltonian) evaluateRobustMargins() {
	m, o := h.model, h.opponent
	d, edgeMargins := m.Dim(), h.edgeMargins
	for a, response := range o.samples {
		fillColumns(h.trial[o.from:], response[o.from:])
		m.Rates(h.x, h.trial, h.rates[:d], h.rates[d])
		m.EvaluateAdmissibility(h.x, h.trial, o.margin)
		for k, margin := range o.margin {
			if a == 0 {
				h.margin[k], edgeMargins[k] = margin, unlimitedMargin
			}
			h.margin[k] = max(h.margin[k], margin)
		}
		h.limitToEdges(edgeMargins)
	}
	for k, margin := range edgeMargins {
		h.margin[k] = min(h.margin[k], margin)
	}
}

// unlimitedMargin exceeds every margin.
const unlimitedMargin = 1e300

// fillColumns sets every point of a batch to one vector.
func fillColumns(b sim.Batch, vector []float64) {
	for i, column := range b {
		for k := range column {
			column[k] = vector[i]
		}
	}
}
