package hybrid

import (
	"cmp"
	"math"
	"slices"

	"bellmesh/sim"
)

// breakEventLoops finds the vertices from which the policy fires events for ever, without time passing. If that earns, the
// value is unbounded. Otherwise it only preserves values that are out of date, and the vertex of a loop that gains least by its
// event continues instead.
func (p *policyIteration) breakEventLoops() (hasChanged bool, err error) {
	isTrapped := p.findTrappedVertices()
	if isTrapped == nil {
		return false, nil
	}
	// The mean reward per event is the limit of a lazy chain's step rewards, which is no longer periodic.
	const stepCount = 200
	means, scale := slices.Clone(p.rewards), 0.0
	var trapped []int
	for vertex, reward := range p.rewards {
		if isTrapped[vertex] {
			trapped, scale = append(trapped, vertex), max(scale, math.Abs(reward))
		}
	}
	next := make([]float64, len(trapped))
	for range stepCount {
		for index, vertex := range trapped {
			next[index] = (means[vertex] + p.chain.Multiply(vertex, means)) / 2
		}
		for index, vertex := range trapped {
			means[vertex] = next[index]
		}
	}
	var involved uint64
	best := trapped[slices.Index(next, slices.Max(next))]
	for _, vertex := range trapped {
		involved |= 1 << p.events[vertex]
	}
	if means[best] > 1e-2*scale && !p.seeksSafety {
		x := sim.NewBatch(p.Model.Dim(), 1)
		p.Layers.Positions(best, x)
		return false, p.Model.NewEventLoopError(involved, x.Point(0, nil), "earns without bound")
	}
	predecessors := p.chain.Transpose()
	var release func(vertex int)
	release = func(vertex int) {
		isTrapped[vertex] = false
		sources, weights := predecessors.Entries(vertex)
		for j, source := range sources {
			if isTrapped[source] && weights[j] >= minLoopWeight {
				release(int(source))
			}
		}
	}
	slices.SortStableFunc(trapped, func(a, b int) int { return cmp.Compare(p.advantages[a], p.advantages[b]) })
	for _, vertex := range trapped {
		if isTrapped[vertex] {
			p.events[vertex] = continuation
			release(vertex)
		}
	}
	return true, nil
}

// minLoopWeight is the least weight by which a chain leaves a loop. A smaller one is rounding.
const minLoopWeight = 1e-5

// findTrappedVertices marks the vertices whose events never lead to a continuation or an end, or returns nil if there are none.
func (p *policyIteration) findTrappedVertices() []bool {
	var pending []int
	isTrapped := make([]bool, len(p.events))
	for vertex, event := range p.events {
		if event >= 0 && p.chain.Starts[vertex+1] > p.chain.Starts[vertex] {
			pending, isTrapped[vertex] = append(pending, vertex), true
		}
	}
	for previousCount := -1; len(pending) != previousCount; slices.Reverse(pending) {
		previousCount = len(pending)
		pending = slices.DeleteFunc(pending, func(vertex int) bool {
			next, weights := p.chain.Entries(vertex)
			for j, to := range next {
				isTrapped[vertex] = isTrapped[vertex] && (isTrapped[to] || weights[j] < minLoopWeight)
			}
			return !isTrapped[vertex]
		})
	}
	if len(pending) == 0 {
		return nil
	}
	return isTrapped
}
