package plan

import (
	"math"
	"math/bits"

	"bellmesh/sim"
)

// pruner chooses which nodes of a level to expand.
//
// Keeping only the best scores would fill the beam with near duplicates of one trajectory, which have the same
// value error. So it lays grids of doubling cell size over the box, and finds for each node the coarsest grid in
// which it is the best of its cell. Its pruning score is its gap to the best score divided by the size of that cell,
// and the lowest are kept. The rule needs no tolerance, and works at any scale.
type pruner struct {
	candidates, cellMaxima []int32
	keys                   []uint64
	pruningScores          []float32
	table                  []int32
}

// The grids have from 2^coarsest to 2^gridBits cells along each axis. Six axes fit in a 64-bit key.
const gridBits, minGridBits = 10, 4

// prune returns, in increasing order, up to width of the points whose score is above the cutoff.
func (t *pruner) prune(m *sim.Model, x sim.Batch, scores []float64, cutoff float64, width int) []int32 {
	n := x.Len()
	top := math.Inf(-1)
	t.candidates = t.candidates[:0]
	for k, score := range scores[:n] {
		if score > cutoff {
			t.candidates = append(t.candidates, int32(k))
			if score > top {
				top = score
			}
		}
	}
	if len(t.candidates) <= width {
		return t.candidates
	}
	t.keys = append(t.keys[:0], make([]uint64, n)...)
	t.pruningScores = append(t.pruningScores[:0], make([]float32, n)...)
	var lowBits uint64
	for i, s := range m.States {
		// The offset keeps cell faces off the middle of the range, where goals tend to be.
		scale := float64(int(1)<<gridBits) / s.Range.Width()
		offset := float64(int(1)<<gridBits) / 3
		for k, v := range x[i] {
			t.keys[k] |= uint64(int((v-s.Range.Lo)*scale+offset)&(1<<gridBits-1)) << (i * gridBits & 63)
		}
		lowBits |= 1 << (i * gridBits)
	}
	t.cellMaxima = append(t.cellMaxima[:0], t.candidates...)
	weight := 1.0
	mask := ^uint64(0)
	for _, k := range t.cellMaxima {
		t.pruningScores[k] = float32(top-scores[k]) * 64 // for a near copy of a better node
	}
	for grid := gridBits; grid >= minGridBits; grid-- {
		t.keepCellMaxima(scores, mask)
		for _, k := range t.cellMaxima {
			t.pruningScores[k] = float32((top - scores[k]) * weight)
		}
		weight /= 2
		mask = mask &^ lowBits
		lowBits = lowBits << 1
	}
	return t.selectLowest(width)
}

// keepCellMaxima reduces t.cellMaxima to the best of each cell, a cell being a value of key & mask.
func (t *pruner) keepCellMaxima(scores []float64, mask uint64) {
	size := bits.Len(uint(2 * len(t.cellMaxima)))
	t.table = append(t.table[:0], make([]int32, 1<<size)...) // indices in cellMaxima, plus 1
	table := t.table
	keys := t.keys
	maxima := t.cellMaxima[:0]
	for _, k := range t.cellMaxima {
		cell := keys[k] & mask
		for slot := int(cell * 0x9e3779b97f4a7c15 >> ((64 - size) & 63)); ; slot = (slot + 1) & (len(table) - 1) {
			if table[slot] == 0 {
				maxima = append(maxima, k)
				table[slot] = int32(len(maxima))
				break
			}
			if incumbent := &maxima[table[slot]-1]; keys[*incumbent]&mask == cell {
				if scores[k] > scores[*incumbent] {
					*incumbent = k
				}
				break
			}
		}
	}
	t.cellMaxima = maxima
}

// selectLowest reduces t.candidates to the width of least pruning score, ranked by their leading bits.
func (t *pruner) selectLowest(width int) []int32 {
	const shift = 21
	var counts [1 << (31 - shift)]int32
	rank := func(k int32) uint32 { return math.Float32bits(t.pruningScores[k]) >> shift % uint32(len(counts)) }
	for _, k := range t.candidates {
		counts[rank(k)]++
	}
	cutoffRank := uint32(0)
	vacancies := int32(width)
	for ; counts[cutoffRank] < vacancies; cutoffRank++ {
		vacancies -= counts[cutoffRank]
	}
	kept := t.candidates[:0]
	for _, k := range t.candidates {
		if r := rank(k); r < cutoffRank {
			kept = append(kept, k)
		} else if r == cutoffRank && vacancies > 0 {
			kept = append(kept, k)
			vacancies--
		}
	}
	return kept
}
