package mdp

import "bytes"

// worklist lists the states of a block that have a changed successor. Corrections follow a front along thin lines,
// so most passes change few states, and back up only those.
type worklist struct {
	// The predecessors of state i in the block are predecessors[offsets[i]:offsets[i+1]].
	offsets      []int32
	predecessors []uint16
	boundary     []uint16 // the states that read other blocks

	hasSelfLoop [BlockSize]bool

	positions [BlockSize]uint16 // the inverse of the block's order
	marks     [BlockSize]byte   // per position, 1 if its state is to be backed up
	// The first sort is deferred until a value has changed, since the policy is arbitrary before.
	hasChanged, isSorted bool
}

const (
	// maxWorklistSweeps bounds a pass, in backups per state, since a cycle need not converge.
	maxWorklistSweeps = 8
	// worklistThreshold is the least change that is made, relative to the tolerance. The omitted ones add up along trajectories.
	worklistThreshold = 1.0 / 32
)

// initialize lists the predecessors in the rows of the stateCount states from base on, and marks them all.
func (l *worklist) initialize(w *worker, rows *Rows, base int32, stateCount int) {
	entryCount := len(rows.Next) / stateCount
	var lastReader, cursors [BlockSize]int32
	edges := w.edges[:0]
	for i := range stateCount {
		isBoundary := false
		weights := rows.Weight[i*entryCount:][:entryCount]
		for j, to := range rows.Next[i*entryCount:][:entryCount] {
			switch to := uint32(to - base); {
			case weights[j] == 0:
			case to >= BlockSize:
				isBoundary = true
			case lastReader[to] != int32(i+1) || int(to) == i:
				l.hasSelfLoop[i] = l.hasSelfLoop[i] || int(to) == i && weights[j] > minOrderWeight
				lastReader[to] = int32(i + 1)
				cursors[to]++
				edges = append(edges, [2]uint16{uint16(i), uint16(to)})
			}
		}
		if isBoundary {
			l.boundary = append(l.boundary, uint16(i))
		}
		l.positions[i] = uint16(i)
		l.marks[i] = 1
	}
	w.edges = edges
	l.offsets = make([]int32, stateCount+1)
	for i, count := range cursors[:stateCount] {
		cursors[i], l.offsets[i+1] = l.offsets[i], l.offsets[i]+count
	}
	l.predecessors = make([]uint16, len(edges))
	for _, edge := range edges {
		cursor := &cursors[edge[1]%BlockSize]
		l.predecessors[*cursor] = edge[0]
		*cursor++
	}
}

// reorder moves the marks to a new order of the states.
func (l *worklist) reorder(order []int32) {
	previous := l.marks
	for position, i := range order {
		l.marks[position], l.positions[i] = previous[l.positions[i]], uint16(position)
	}
}

// drainWorklist backs up the marked states of block b, successors first, until none is left.
// If it reaches maxWorklistSweeps before that, it returns false.
func (s *Solver) drainWorklist(w *worker, b int) (isDrained bool) {
	k := &s.blocks[b]
	l := &k.front.worklist
	for _, i := range l.boundary {
		l.marks[l.positions[i]] = 1
	}
	for bytes.IndexByte(l.marks[:], 1) >= 0 {
		if k.backupCount >= maxWorklistSweeps*len(k.order) {
			return false
		}
		if k.unsortedCount > maxUnsortedCount || !l.isSorted && l.hasChanged {
			l.isSorted = true
			s.sortStates(w, b)
			l.reorder(k.order)
		}
		s.sweepMarks(w, b)
	}
	return true
}

// sweepMarks backs up the marked states once, in order. A change marks the state's predecessors.
func (s *Solver) sweepMarks(w *worker, b int) {
	m, k := s.mdp, &s.blocks[b]
	l, rows := &k.front.worklist, &m.Blocks[b]
	from, to := m.BlockRange(b)
	local, policy := w.value[from:to], s.policy[from:to]
	threshold := s.tolerance * worklistThreshold
	order, marks, offsets, predecessors := k.order, l.marks[:len(k.order)], l.offsets, l.predecessors
	for position := 0; position < len(marks); position++ {
		if marks[position] == 0 {
			skipped := bytes.IndexByte(marks[position:], 1)
			if skipped < 0 {
				return
			}
			position += skipped
		}
		marks[position] = 0
		k.backupCount++
		i := order[position]
		action, value := m.backUp(rows, int(i), w.value)
		if action != policy[i] && measureChange(m.computeQValue(rows, int(i), policy[i], w.value), value) > 0 {
			policy[i] = action
			k.unsortedCount++
		}
		if measureChange(local[i], value) > threshold {
			if l.hasSelfLoop[i%BlockSize] && action != StopAction {
				value = clamp(rows.solveSelfLoop(int(i)*m.ActionCount+int(action), int32(from)+i, w.value), m.StoppingValue)
			}
			local[i], l.hasChanged = flushSubnormal(value), true
			for _, predecessor := range predecessors[offsets[i]:offsets[i+1]] {
				l.marks[l.positions[predecessor%BlockSize]%BlockSize] = 1
			}
		}
	}
}

// solveSelfLoop returns the value of a state that keeps row k while all others keep theirs. If it can never leave, that is the row's Q-value.
func (r *Rows) solveSelfLoop(k int, state int32, value []float32) float32 {
	sum, selfLoopWeight := r.Reward[k], float32(0)
	next, weights := r.Entries(k)
	for j, to := range next {
		if to == state {
			selfLoopWeight += weights[j]
		} else {
			sum += weights[j] * value[to]
		}
	}
	if selfLoopWeight >= 1 {
		return r.ComputeQValue(k, value)
	}
	return sum / (1 - selfLoopWeight)
}
