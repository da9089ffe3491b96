package hybrid

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/mdp"
	"bellmesh/control/transition"
	"bellmesh/internal/vec"
)

// assembleWithoutLoops is assemble for decisions that may contain loops of events, which it breaks.
func (p *policyIteration) assembleWithoutLoops(ctx context.Context) (err error) {
	for hasChanged := true; hasChanged && err == nil; {
		if err = p.assemble(ctx); err == nil {
			hasChanged, err = p.breakEventLoops()
		}
	}
	return err
}

// assemble builds the policy's equation from the decisions.
func (p *policyIteration) assemble(ctx context.Context) error {
	n := len(p.values)
	p.rewards, p.elapsed, p.isViolating = vec.ResizeZeroed(p.rewards, n), vec.ResizeZeroed(p.elapsed, n), make([]bool, n)
	p.charges = vec.ResizeZeroed(p.charges, n)
	blockCount := (n + p.batchSize - 1) / p.batchSize
	p.blocks = slices.Grow(p.blocks[:0], blockCount)[:blockCount]
	err := p.visitVertices(ctx, p.workerCount, func(w *worker, from, to int) error {
		p.loadDecisions(w, from, to)
		w.ranking = byValue
		for k := range to - from {
			w.entries[k] = w.entries[k][:0]
		}
		if err := p.visitDecisions(w, from, func(_ int, rows *transition.Rows) { p.addRows(w, rows, from) }); err != nil {
			return err
		}
		block := &p.blocks[from/p.batchSize]
		block.Reset()
		for vertex := from; vertex < to; vertex++ {
			if !p.isFeasible(vertex) && !p.seeksSafety { // a rare stencil has no other vertex, and needs an ordinary value
				p.rewards[vertex] = p.clampToOrdinary(p.values[vertex])
			} else if !p.isUnknown(vertex) {
				p.rewards[vertex] = p.values[vertex]
			} else if p.events[vertex] == stopAction {
				p.rewards[vertex] = p.getStopValue(vertex)
			}
			w.appendRow(block, w.entries[vertex-from])
		}
		return nil
	})
	if err != nil {
		return err
	}
	p.chain.Reset()
	for index := range p.blocks {
		p.chain.AppendRows(&p.blocks[index])
	}
	return nil
}

// visitDecisions calls visit with the transitions of each option, at the loaded vertices that take it: those at from + w.indices.
func (p *policyIteration) visitDecisions(w *worker, from int, visit func(event int, rows *transition.Rows)) error {
	for index := range p.options {
		event := p.options[index].event
		points := w.firing
		if event == continuation {
			points = w.continuing
		}
		if w.selectPoints(points, func(k int) bool { return int(p.events[from+k]) == event && p.isUnknown(from+k) }); len(w.indices) == 0 {
			continue
		}
		rows, err := w.computeRows(event, w.subset)
		if err != nil {
			return err
		}
		visit(event, rows)
	}
	return nil
}

// addRows adds the transitions of the vertices from + w.indices to the equation.
func (p *policyIteration) addRows(w *worker, rows *transition.Rows, from int) {
	for origin, k := range w.indices {
		p.rewards[from+k], p.elapsed[from+k] = rows.Reward[origin], rows.Duration[origin]
		if len(w.charges) > 0 {
			p.charges[from+k] = math.Abs(w.charges[origin])
		}
		if rows.Violation[origin] > 0 { // its value has no meaning, and need only stay finite
			p.rewards[from+k], p.isViolating[from+k] = p.values[from+k], true
		}
	}
	for j, origin := range rows.Origin {
		if k := w.indices[origin]; rows.Violation[origin] == 0 {
			vertices, weights := w.stencils.getEntries(j)
			w.entries[k] = appendStencil(w.entries[k], vertices, weights, rows.Probability[j]*rows.Discount[j])
		}
	}
}

// appendStencil appends the entries of a stencil, scaled to a sum.
func appendStencil(entries []mdp.Entry, vertices []int32, weights []float32, sum float64) []mdp.Entry {
	total := 0.0
	for _, weight := range weights {
		total += float64(weight)
	}
	for index, weight := range weights {
		if weight > 0 && sum > 0 {
			entries = append(entries, mdp.Entry{State: vertices[index], Weight: sum * float64(weight) / total})
		}
	}
	return entries
}

// appendRow appends a row with one entry per vertex, the heaviest first, which the solver's ordering follows.
func (w *worker) appendRow(c *mdp.SparseChain, entries []mdp.Entry) {
	if next, weights := w.merger.AppendRow(c, entries); len(next) > 1 {
		heaviest := floats.MaxIdx(weights)
		next[0], next[heaviest] = next[heaviest], next[0]
		weights[0], weights[heaviest] = weights[heaviest], weights[0]
	}
}
