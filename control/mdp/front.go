package mdp

import (
	"cmp"
	"context"
	"slices"

	"bellmesh/internal/vec"
)

// From a constant initial value, changes propagate as a front from the rewards, and decay with distance. If rows are short,
// the blocks farthest from the initial value are processed first, as in Dijkstra's method, and each by a worklist.

// frontBlock is a block's state while the front advances.
type frontBlock struct {
	worklist
	// distance is the largest distance from the initial value among the values that its last pass changed;
	// priority is the largest distance, its own or a dependency's, that it has not processed yet.
	distance, priority float32
}

// frontBlockCount is the number of blocks in a phase.
const frontBlockCount = 16

// maxFrontSweeps bounds the work on the front. What is left after that is slow cycles, which policy evaluation solves sooner.
const maxFrontSweeps = 150

// hasFront reports whether a solve from value should start with advanceFront. An MDP with Decays has runs too long for that.
func (s *Solver) hasFront(value []float32) bool {
	localCount := 0
	for b := range s.blocks {
		if s.blocks[b].isLocal {
			localCount++
		}
	}
	return 2*localCount > len(s.blocks) && !s.mdp.HasOpponent() && s.mdp.Decays == nil &&
		!slices.ContainsFunc(value, func(v float32) bool { return v != value[0] })
}

// advanceFront solves the MDP from initialValue, or stops at maxSweeps and leaves every block pending.
func (s *Solver) advanceFront(ctx context.Context, initialValue float32, maxSweeps float64, result *Result) error {
	defer func() {
		for b := range s.blocks {
			s.blocks[b].front = nil
		}
	}()
	process := func(w *worker, b int) { s.advanceBlock(w, b, initialValue) }
	for s.selectActiveBlocks(improvementPass, s.tolerance); len(s.active) > 0 && result.Sweeps < maxSweeps; {
		if _, err := s.runPhase(ctx, process, result); err != nil {
			return err
		}
		s.propagateChanges(func(k, source *block) { k.front.priority = max(k.front.priority, source.front.distance) })
		s.selectActiveBlocks(improvementPass, s.tolerance)
		if len(s.active) > frontBlockCount {
			slices.SortStableFunc(s.active, func(a, b int32) int { return cmp.Compare(s.blocks[b].front.priority, s.blocks[a].front.priority) })
			s.active = s.active[:frontBlockCount]
		}
	}
	if len(s.active) > 0 {
		for b := range s.blocks {
			s.blocks[b].pending = [2]float32{improvementPass: infinity}
		}
	}
	return nil
}

// advanceBlock is the pass of advanceFront.
func (s *Solver) advanceBlock(w *worker, b int, initialValue float32) {
	k, local := &s.blocks[b], s.getLocalValues(w, b)
	if k.front == nil {
		k.front = new(frontBlock)
		k.front.initialize(w, &s.mdp.Blocks[b], int32(b*BlockSize), len(local))
	}
	isDrained := s.drainWorklist(w, b)
	k.recordChanges(local)
	f := k.front
	f.distance, f.priority, k.pending[improvementPass] = 0, 0, 0
	for segment, change := range k.segmentChanges {
		if change <= s.tolerance/4 {
			continue
		}
		for i := segment * segmentSize; i < min(len(local), (segment+1)*segmentSize); i++ {
			if distance := vec.Abs32(k.updated[i] - initialValue); distance > f.distance && measureChange(local[i], k.updated[i]) > s.tolerance/4 {
				f.distance = distance
			}
		}
	}
	if !isDrained {
		f.priority, k.pending[improvementPass] = f.distance, infinity
	}
}
