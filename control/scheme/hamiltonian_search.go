package scheme

import (
	"math"

	"bellmesh/sim"
)

// maxPasses bounds the passes over the continuous controls.
const maxPasses = 20

// searchLocally improves the continuous controls in turn, at the points that have not stalled. The first steps
// are a fraction of the effective ranges.
func (h *Hamiltonian) searchLocally(u sim.Batch, fraction float64) {
	controls := h.model.Controls
	maxStalls := 0.0
	for i := h.from; i < h.to; i++ {
		if controls[i].Range != nil {
			maxStalls += 2
			step := fraction * controls[i].EffectiveRange().Width()
			for k := range h.steps[i] {
				h.steps[i][k] = step
			}
		}
	}
	for pass, isImproving := 0, maxStalls > 0; pass < maxPasses && isImproving; pass++ {
		for i := h.from; i < h.to; i++ {
			if controls[i].Range != nil {
				isImproving = h.improveControl(u, i, maxStalls)
			}
		}
	}
}

// searchGlobally moves each point's control to the best local maximum, if that is another one.
func (h *Hamiltonian) searchGlobally(u sim.Batch) {
	d := h.model.Dim()
	hasImproved := false
	for k := range h.stallCounts {
		h.weights = append(h.gradient.Point(k, h.weights), 1)
		visitLowerTriangle(d, func(entry, i, j int) {
			h.weights = append(h.weights, 0)
			if h.Hessian != nil {
				h.weights[d+1+entry] = getMultiplicity(i, j) * h.Hessian[entry][k]
			}
		})
		h.point = h.x.Point(k, h.point)
		h.control = u.Point(k, h.control)
		h.stallCounts[k] = math.Inf(1)
		if h.search(h.point, h.weights, h.lookaheads[k], h.control) {
			h.stallCounts[k] = 0
			hasImproved = true
		}
		h.trial.Set(k, h.control)
	}
	if !hasImproved {
		return
	}
	// The search does not know that a clamped edge cancels a rate, so its result is scored again.
	h.evaluateTrial()
	h.scoreTrial()
	for k := range h.score {
		if !h.keepTrialIfBetter(u, k) {
			h.stallCounts[k] = math.Inf(1)
		}
	}
	h.searchLocally(u, 1.0/256)
}

// keepTrialIfBetter copies point k's trial control to u if it has the best score so far, and reports whether it has.
func (h *Hamiltonian) keepTrialIfBetter(u sim.Batch, k int) bool {
	if !(h.score[k] > h.bestScore[k]) {
		return false
	}
	h.bestScore[k] = h.score[k]
	h.copyTrial(u, k)
	return true
}

// improveControl tries two values of control i, one step from each point's best, and then the vertex of the
// parabola through the three. It skips the points that have stalled maxStalls times, and reports whether others remain.
func (h *Hamiltonian) improveControl(u sim.Batch, i int, maxStalls float64) (isImproving bool) {
	c := &h.model.Controls[i]
	width := c.EffectiveRange().Width()
	copy(h.startScore, h.bestScore)
	for j, column := range u {
		copy(h.start[j], column)
	}
	for k, v := range h.start[i] {
		step := h.steps[i][k]
		below, above := -step, step
		if !c.Periodic {
			// At an end of the range, a value just inside tells whether the maximum lies there.
			below, above = max(below, c.Range.Lo-v), min(above, c.Range.Hi-v)
			if below > -step/4096 {
				below = above / 4096
			} else if above < step/4096 {
				above = below / 4096
			}
		}
		h.offsets[0][k], h.offsets[1][k] = below, above
	}
	for side, offsets := range h.offsets {
		h.tryOffsets(u, i, offsets, maxStalls)
		copy(h.offsetScores[side], h.score)
	}
	vertexOffsets := h.offsets[0]
	for k, v := range h.start[i] {
		a, b := h.offsets[0][k], h.offsets[1][k]
		slopeA, slopeB := (h.offsetScores[0][k]-h.startScore[k])/a, (h.offsetScores[1][k]-h.startScore[k])/b
		curvature := (slopeB - slopeA) / (b - a)
		vertexOffsets[k] = (a - slopeA/curvature) / 2
		if !(curvature < 0 && math.Abs(vertexOffsets[k]) < c.Range.Width()) {
			vertexOffsets[k] = c.Difference(v, u[i][k])
		}
	}
	h.tryOffsets(u, i, vertexOffsets, maxStalls)
	for k, v := range h.start[i] {
		move := math.Abs(c.Difference(v, u[i][k]))
		// Relative to the control where that is small, since a loose bound says nothing about its scale.
		tolerance := 1e-5 * min(width, 10*math.Abs(v)+1e-5*width)
		h.steps[i][k] = max(h.steps[i][k]/4, min(h.steps[i][k], move), tolerance)
		if h.stallCounts[k] < maxStalls {
			h.stallCounts[k]++
			if max(math.Abs(c.Difference(v, h.trial[i][k])), move) > tolerance {
				h.stallCounts[k] = 0
			}
		}
		isImproving = isImproving || h.stallCounts[k] < maxStalls
	}
	return isImproving
}

// tryOffsets scores the start with control i moved by the offsets, and keeps in u what is better.
func (h *Hamiltonian) tryOffsets(u sim.Batch, i int, offsets []float64, maxStalls float64) {
	for j, column := range h.start {
		copy(h.trial[j], column)
	}
	for k, offset := range offsets {
		h.trial[i][k] = h.model.Controls[i].Project(h.trial[i][k] + offset)
	}
	h.evaluateTrial()
	h.restoreAdmissibility()
	h.scoreTrial()
	for k, stallCount := range h.stallCounts {
		if stallCount >= maxStalls {
			continue
		}
		h.keepTrialIfBetter(u, k)
		// A parabola through a control that was projected does not say where the maximum is.
		if (h.inner.fraction[k] < 1 || h.margin[k] < 0) && h.steps[i][k] > 1e-5*h.model.Controls[i].EffectiveRange().Width() {
			h.stallCounts[k] = 0
		}
	}
}
