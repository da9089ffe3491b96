package learn

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// qTable holds the Q-value of each action at each node.
type qTable struct {
	*grid
	q      []float32
	values []float32 // V, the maximum Q-value of each node
}

func newQTable(g *grid, q []float32) *qTable {
	t := &qTable{grid: g, q: q, values: make([]float32, g.nodeCount())}
	t.updateValues(0, len(q))
	return t
}

// updateValues recomputes V at the nodes of the rows [from, to).
func (t *qTable) updateValues(from, to int) {
	n := len(t.Actions)
	for node := from / n; node*n < to; node++ {
		t.values[node] = slices.Max(t.q[node*n:][:n])
	}
}

// stencilChunkSize is the maximum number of points whose stencils are computed at once.
const stencilChunkSize = 256

// visitStencils calls visit for each point k of x, with the index of its stencil in s.
func (t *qTable) visitStencils(x sim.Batch, visit func(k int, s *stencils, index int)) {
	s := t.newStencils(min(x.Len(), stencilChunkSize))
	view := make(sim.Batch, 0, len(x))
	for from := 0; from < x.Len(); from += stencilChunkSize {
		view = x.View(from, min(from+stencilChunkSize, x.Len()), view)
		s.locatePoints(view)
		for index := range view.Len() {
			visit(from+index, s, index)
		}
	}
}

// interpolateValues writes V at each point to out, or −Inf where V is below infeasibleThreshold.
func (t *qTable) interpolateValues(x sim.Batch, infeasibleThreshold float64, out []float64) {
	t.visitStencils(x, func(k int, s *stencils, index int) {
		out[k] = s.interpolate(index, t.values, 1)
		if out[k] < infeasibleThreshold {
			out[k] = math.Inf(-1)
		}
	})
}
