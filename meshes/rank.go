package meshes

import (
	"math"
)

// RankSplits returns the best-scored splits, best first, enough of them to reach the target number of vertices. scores has Dim entries per cell.
// Among equal scores, such as the zeros of a flat value function, larger cells come first.
func (t *Tree) RankSplits(scores []float32, target int) []Split {
	// A counting sort on the scores' leading bits, which ranks them to within 6%.
	const shift, ranks = 19, 1 << 12
	d := t.Dim()
	rank := func(k int) uint32 {
		if score := scores[k]; score > 1e-30 {
			return ranks - 1 - math.Float32bits(score)>>shift
		}
		return ranks - 1 - MaxLevel + uint32(t.Level(k/d, k%d))
	}
	var starts [ranks + 1]int32
	for k := range scores {
		starts[rank(k)+1]++
	}
	for i := range ranks {
		starts[i+1] += starts[i]
	}
	// A split makes about one vertex at the least. Bisecting a cell along one axis lessens
	// the benefit from the others, so the worst quarter is never taken.
	splits := make([]Split, min(2*(target-t.VertexCount()), len(scores)-len(scores)/4))
	for k := range scores {
		index := &starts[rank(k)]
		if int(*index) < len(splits) {
			splits[*index] = Split{Cell: int32(k / d), Axis: uint8(k % d)}
		}
		*index++
	}
	return splits
}
