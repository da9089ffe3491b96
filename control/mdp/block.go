package mdp

import (
	"math/bits"

	"bellmesh/internal/vec"
)

// block is the solver's state for one block of the MDP.
type block struct {
	order         []int32 // its states in sweep order, counted from its first
	unsortedCount int     // the switches of its policy since order was sorted
	chain         Rows    // the policy's rows in that order, with self-loops solved; empty before the first improvement pass
	front         *frontBlock
	dependencies  []dependency
	isLocal       bool // most of its rows stay within it, so that sweeping it repeatedly is efficient

	// pending bounds, per kind of pass, how far its inputs have moved since the last one.
	pending [2]float32

	published      []float32             // its values as of the last phase
	updated        []float32             // and as of the present one, once processed
	change         float32               // how far its last pass moved them
	segmentChanges [segmentCount]float32 // the same, per segment
	backupCount    int                   // and how many backups it took
}

// A block's states are divided into segments, so that a change activates only the blocks that read near it.
const (
	segmentCount = 64
	segmentSize  = BlockSize / segmentCount
)

// dependency is another block that a block's rows lead to.
type dependency struct {
	block    int32
	segments uint64 // bit mask of those that the rows lead to
}

// initializeBlock finds which blocks block b reads, and starts it in its natural order.
func (s *Solver) initializeBlock(w *worker, b int, value []float32) {
	k, rows := &s.blocks[b], &s.mdp.Blocks[b]
	from, to := s.mdp.BlockRange(b)
	*k = block{
		order: resize(k.order, to-from), chain: k.chain.Slice(0, 0, 0), dependencies: k.dependencies[:0],
		pending: [2]float32{improvementPass: infinity}, published: append(k.published[:0], value[from:to]...), updated: k.updated,
	}
	for i := range k.order {
		k.order[i] = int32(i)
	}
	w.isSegmentRead = vec.ResizeZeroed(w.isSegmentRead, len(s.blocks)*segmentCount)
	isSegmentRead, insideCount := w.isSegmentRead, 0
	for _, to := range rows.Next {
		isSegmentRead[uint32(to)/segmentSize] = true
		if int(uint32(to)/BlockSize) == b {
			insideCount++
		}
	}
	k.isLocal = 4*insideCount > 3*len(rows.Next)
	for source := range s.blocks {
		flags := (*[segmentCount]bool)(isSegmentRead[source*segmentCount:])
		if source == b || *flags == [segmentCount]bool{} {
			continue
		}
		d := dependency{block: int32(source)}
		for segment, isRead := range flags {
			if isRead {
				d.segments |= 1 << segment
			}
		}
		k.dependencies = append(k.dependencies, d)
	}
}

// recordChanges keeps a block's values after a pass, which are part of a worker's copy, and restores that copy.
func (k *block) recordChanges(local []float32) {
	k.change = 0
	for from := 0; from < len(local); from += segmentSize {
		to := min(from+segmentSize, len(local))
		change := measureLargestChange(k.published[from:to], local[from:to])
		k.segmentChanges[from/segmentSize], k.change = change, max(k.change, change)
	}
	k.updated = append(k.updated[:0], local...)
	copy(local, k.published)
}

// measureChange returns how far the block's last pass moved the values of some segments.
func (k *block) measureChange(segments uint64) (largest float32) {
	if !k.isLocal { // then others read all over it
		return k.change
	}
	for ; segments != 0; segments &= segments - 1 {
		if change := k.segmentChanges[bits.TrailingZeros64(segments)%segmentCount]; change > largest {
			largest = change
		}
	}
	return largest
}

// maxUnsortedCount is the number of switches that a block's order may ignore. They delay a few values, which costs less than a sort.
const maxUnsortedCount = BlockSize / 4

// sortStates orders the states of block b by its policy.
func (s *Solver) sortStates(w *worker, b int) {
	k := &s.blocks[b]
	from, to := s.mdp.BlockRange(b)
	k.unsortedCount = 0
	w.sorter.sort(k.order, &s.mdp.Operator, &s.mdp.Blocks[b], s.policy[from:to], from)
}
