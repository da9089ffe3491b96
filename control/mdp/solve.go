package mdp

import (
	"context"
	"math"
	"slices"

	"bellmesh/internal/par"
)

// Options configure [Solver.Solve].
type Options struct {
	// Tolerance is the residual to reach, beyond float32's rounding.
	Tolerance float32
	// MaxSweeps bounds the work, in passes over all states; 0 is 20,000.
	MaxSweeps int
	// Workers is the number of threads; 0 is all. Results do not depend on it.
	Workers int
}

// Result describes a solved MDP.
type Result struct {
	// Policy is greedy for the values.
	Policy []Action
	// Residual bounds the change that one more backup would make to any value, beyond rounding.
	Residual float32
	// Converged reports that Residual is within the tolerance.
	Converged bool
	// Sweeps is the work done, in passes over all states.
	Sweeps float64
}

// Solver is modified policy iteration by blocks. Within a block it sweeps in
// place, successors first. Other blocks' values are those of the previous phase, so blocks
// are independent, and a block whose inputs have not changed is skipped.
//
// From a constant value it first advances a front; see front.go.
// For a game it is value iteration, since evaluating both players' policies can cycle. [GameSolver] is quicker.
//
// The zero value is ready to use, and keeps its memory from one Solve to the next.
type Solver struct {
	mdp             *MDP
	tolerance       float32
	policy          []Action
	blocks          []block
	workers         []worker
	pool            *par.Pool
	phase           int
	active          []int32
	publishedPhases []int32 // per block, the phase that published its values
}

// worker is one thread's workspace.
type worker struct {
	value         []float32 // a private copy of all blocks' published values
	syncedPhase   int       // the phase as of which it is
	sorter        topologicalSorter
	isSegmentRead []bool
	qValues       []float32
	edges         [][2]uint16
	before        []float32 // a block's values before a sweep
	hasSwitched   []bool
}

// maxWorkers bounds the private copies of the values. Sweeps are limited by memory beyond it.
const maxWorkers = 16

// Solve improves value in place, from whatever it holds, until it solves the MDP.
func (s *Solver) Solve(ctx context.Context, m *MDP, value []float32, o Options) (Result, error) {
	s.reset(m, o)
	s.pool = par.NewPool(len(s.workers))
	defer s.pool.Close()
	if err := s.pool.For(ctx, len(s.blocks), func(w, b int) { s.initializeBlock(&s.workers[w], b, value) }); err != nil {
		return Result{}, err
	}
	defer s.collectValues(value)
	if o.MaxSweeps == 0 {
		o.MaxSweeps = 20_000
	}
	result := Result{Policy: s.policy}
	if s.hasFront(value) {
		if err := s.advanceFront(ctx, value[0], min(maxFrontSweeps, float64(o.MaxSweeps)), &result); err != nil {
			return result, err
		}
	}
	relaxationCount := 0
	var detector cycleDetector
	isCycling := m.HasOpponent()
	for {
		// A value oscillates with the rounding errors of the large ones that it depends on, which self-loops amplify.
		if result.Sweeps > strictSweepLimit*float64(1+relaxationCount) && relaxationCount < maxRelaxationCount {
			s.collectValues(value)
			s.tolerance = max(s.tolerance, float32(int(2)<<relaxationCount)*roundingError*max(slices.Max(value), -slices.Min(value)))
			relaxationCount++
		}
		result.Residual = s.selectActiveBlocks(improvementPass, s.tolerance)
		result.Converged = len(s.active) == 0
		if result.Converged || result.Sweeps >= float64(o.MaxSweeps) {
			return result, nil
		}
		largestChange, err := s.runPhase(ctx, s.improveBlock, &result)
		s.propagateChanges(nil)
		isCycling = isCycling || detector.isRepeated(s, largestChange) // from then on, only improvement passes are made
		// Evaluating a policy is far cheaper than improving it, but pointless beyond the
		// accuracy at which the policy will change again.
		for remaining := m.ActionCount; remaining > 0 && err == nil && !isCycling; remaining-- {
			s.selectActiveBlocks(evaluationPass, max(s.tolerance/2, largestChange/evaluationReduction))
			if len(s.active) == 0 {
				break
			}
			_, err = s.runPhase(ctx, s.evaluateBlock, &result)
			s.propagateChanges(nil)
		}
		if err != nil {
			return result, err
		}
	}
}

// evaluationReduction is the factor by which policy evaluation reduces the residual before the next policy improvement.
const evaluationReduction = 30

// After every strictSweepLimit sweeps, up to maxRelaxationCount times, the least tolerance doubles from the rounding error of the largest value.
const strictSweepLimit, maxRelaxationCount = 500, 4

var infinity = float32(math.Inf(1))

// passKind says whether a phase improves or evaluates the policy.
type passKind int

const (
	improvementPass passKind = iota
	evaluationPass
)

func (s *Solver) reset(m *MDP, o Options) {
	s.mdp = m
	s.tolerance = o.Tolerance
	s.phase = 1
	s.policy = make([]Action, m.StateCount)
	s.blocks = resize(s.blocks, len(m.Blocks))
	s.publishedPhases = slices.Repeat([]int32{1}, len(m.Blocks))
	s.workers = resize(s.workers, min(par.ResolveWorkerCount(o.Workers), len(m.Blocks), maxWorkers))
	for w := range s.workers {
		s.workers[w].syncedPhase = 0
	}
}

// collectValues writes the blocks' published values.
func (s *Solver) collectValues(value []float32) {
	for b := range s.blocks {
		copy(value[b*BlockSize:], s.blocks[b].published)
	}
}

// resize returns s with n elements, keeping what its memory holds.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:cap(s)], max(0, n-cap(s)))[:n] }

// selectActiveBlocks lists the blocks whose inputs have moved by more than threshold since their last
// pass of this kind, and returns the largest such move.
func (s *Solver) selectActiveBlocks(p passKind, threshold float32) (largest float32) {
	s.active = s.active[:0]
	for b := range s.blocks {
		pending := s.blocks[b].pending[p]
		largest = max(largest, pending)
		if pending > threshold {
			s.active = append(s.active, int32(b))
		}
	}
	return largest
}

// runPhase makes a pass on each active block, and publishes their values. It returns the largest change of a value.
func (s *Solver) runPhase(ctx context.Context, pass func(w *worker, b int), result *Result) (largest float32, err error) {
	err = s.pool.For(ctx, len(s.active), func(w, i int) {
		s.syncValues(&s.workers[w])
		s.blocks[s.active[i]].backupCount = 0
		pass(&s.workers[w], int(s.active[i]))
	})
	if err != nil {
		return 0, err
	}
	s.phase++
	for _, b := range s.active {
		k := &s.blocks[b]
		k.published, k.updated = k.updated, k.published
		s.publishedPhases[b] = int32(s.phase)
		largest = max(largest, k.change)
		result.Sweeps += float64(k.backupCount) / float64(s.mdp.StateCount)
	}
	return largest, nil
}

// propagateChanges adds the last phase's changes to the pending ones of the blocks that read them.
// Unless visit is nil, it is called for each block and dependency between which a change matters.
func (s *Solver) propagateChanges(visit func(k, source *block)) {
	for b := range s.blocks {
		k, largest := &s.blocks[b], float32(0)
		for _, d := range k.dependencies {
			if s.publishedPhases[d.block] != int32(s.phase) {
				continue
			}
			source := &s.blocks[d.block]
			change := source.measureChange(d.segments)
			largest = max(largest, change)
			if visit != nil && change > s.tolerance/4 {
				visit(k, source)
			}
		}
		k.pending[improvementPass] += largest
		k.pending[evaluationPass] += largest
	}
}

// getLocalValues returns block b's part of a worker's copy of the values.
func (s *Solver) getLocalValues(w *worker, b int) []float32 {
	from, to := s.mdp.BlockRange(b)
	return w.value[from:to]
}

// syncValues brings a worker's copy of the values up to the last phase.
func (s *Solver) syncValues(w *worker) {
	if w.syncedPhase == s.phase {
		return
	}
	w.value = resize(w.value, s.mdp.StateCount)
	for b, phase := range s.publishedPhases {
		if int(phase) > w.syncedPhase {
			copy(w.value[b*BlockSize:], s.blocks[b].published)
		}
	}
	w.syncedPhase = s.phase
}
