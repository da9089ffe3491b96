package mdp

import "slices"

// Indices in [level.aggregates] that are not those of an aggregate.
const excluded, unassigned = -1, -2

const (
	aggregateSize = 4
	// A state whose weights sum to less than minCoupling is solved well enough by sweeps.
	minCoupling = 0.3
	// An entry is strong if it has at least minStrength times the largest weight of its row.
	minStrength = 0.25
)

// aggregate sets l.aggregates, and returns a row per aggregate that lists its states, without weights. An aggregate grows from
// a state by the successor to which its members have most weight, so it is long along the drift or the strongest noise.
func (l *level) aggregate() *SparseChain {
	n := len(l.diagonal)
	l.aggregates = resize(l.aggregates, n)
	for k := range n {
		l.aggregates[k] = unassigned
		if l.sumWeights(k) < minCoupling {
			l.aggregates[k] = excluded
		}
	}
	couplings := make([]float64, n) // from the aggregate in progress to each candidate
	var candidates []int32
	var count int32
	for root := int32(n - 1); root >= 0; root-- { // predecessors first
		if l.aggregates[root] != unassigned {
			continue
		}
		l.aggregates[root] = count
		size, strongest, largestWeight := 1, root, 0.0
		for member := root; size < aggregateSize; size++ {
			for _, part := range [2]*SparseChain{&l.lower, &l.upper} {
				next, weights := part.Entries(int(member))
				for j, to := range next {
					if member == root && weights[j] > largestWeight {
						strongest, largestWeight = to, weights[j]
					}
					if l.aggregates[to] == unassigned {
						if couplings[to] == 0 {
							candidates = append(candidates, to)
						}
						couplings[to] += weights[j]
					}
				}
			}
			best, bestCoupling := int32(unassigned), minStrength*largestWeight
			for _, k := range candidates {
				if couplings[k] > bestCoupling {
					best, bestCoupling = k, couplings[k]
				}
			}
			if best == unassigned {
				break
			}
			member, l.aggregates[best], couplings[best] = best, count, 0
		}
		for _, k := range candidates {
			couplings[k] = 0
		}
		candidates = candidates[:0]
		if size == 1 && l.aggregates[strongest] >= 0 { // all its strong successors are taken
			l.aggregates[root] = l.aggregates[strongest]
		} else {
			count++
		}
	}
	return l.listMembers(count)
}

// listMembers reverses the numbers of the aggregates, which puts successors first, and returns the states of each.
func (l *level) listMembers(count int32) *SparseChain {
	members := &SparseChain{Starts: make([]int, count+2), Next: make([]int32, len(l.aggregates))}
	for k, row := range l.aggregates {
		if row != excluded {
			l.aggregates[k] = count - 1 - row
			members.Starts[count-1-row+2]++
		}
	}
	for row := range count {
		members.Starts[row+2] += members.Starts[row+1]
	}
	for k, row := range l.aggregates {
		if row != excluded {
			members.Next[members.Starts[row+1]] = int32(k)
			members.Starts[row+1]++
		}
	}
	members.Starts = slices.Clip(members.Starts[:count+1])
	return members
}
