package margin

import "math"

// BackUp applies the equation of a block with Floor and Ceiling at one of its states:
//
//	W(s) = max over rows of min over groups of max(Floor, min(Ceiling, Σⱼ λⱼ W(sⱼ))).
//
// It returns the group that attains the result, and that group's sum before the bounds, so that the caller can interpolate it better.
func (b *Block) BackUp(state int, margins []float32) (bestGroup int, bestSum float32) {
	width := b.GroupWidth
	best := float32(math.Inf(-1))
	first := state * b.RowCount * b.GroupCount
	for range b.RowCount {
		worst, worstGroup, worstSum := float32(math.Inf(1)), 0, float32(0)
		// A row is beaten as soon as one of its groups is.
		for group := first; group < first+b.GroupCount && worst > best; group++ {
			weights := b.Weight[group*width:][:width]
			var sum float32
			for j, next := range b.Next[group*width:][:width] {
				sum += weights[j] * margins[next]
			}
			if margin := b.Clamp(group, sum); margin < worst {
				worst, worstGroup, worstSum = margin, group, sum
			}
		}
		if worst > best {
			best, bestGroup, bestSum = worst, worstGroup, worstSum
		}
		first += b.GroupCount
	}
	return bestGroup, bestSum
}

// Clamp returns the margin of a group whose successors have the given one.
func (b *Block) Clamp(group int, margin float32) float32 {
	if ceiling := b.Ceiling[group]; margin > ceiling {
		margin = ceiling
	}
	if floor := b.Floor[group]; margin < floor {
		return floor
	}
	return margin
}
