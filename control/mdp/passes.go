package mdp

import "bellmesh/internal/vec"

// The passes of modified policy iteration on a block. They work in the worker's copy of the values.

// maxLocalSweeps bounds the evaluation sweeps of one pass to a local block.
const maxLocalSweeps = 2

// improveBlock is the improvement pass.
func (s *Solver) improveBlock(w *worker, b int) {
	k := &s.blocks[b]
	switchCount := s.improvePolicy(w, b)
	k.unsortedCount += switchCount
	if isFirstPass := len(k.chain.Reward) == 0; isFirstPass || k.isLocal && k.unsortedCount > maxUnsortedCount {
		if k.isLocal {
			s.sortStates(w, b)
		}
		s.packChain(b, nil)
	} else if switchCount > 0 {
		s.packChain(b, w.hasSwitched)
	}
	k.pending[improvementPass], k.backupCount = 0, len(k.order)
	if k.isLocal && !s.mdp.HasOpponent() {
		s.evaluateBlock(w, b)
		return
	}
	k.recordChanges(s.getLocalValues(w, b))
	k.pending = [2]float32{k.change, k.change}
}

// evaluateBlock is the evaluation pass.
func (s *Solver) evaluateBlock(w *worker, b int) {
	m, k, local := s.mdp, &s.blocks[b], s.getLocalValues(w, b)
	residual := infinity
	for sweeps := 0; sweeps < maxLocalSweeps && residual > s.tolerance/2 && (k.isLocal || sweeps == 0); sweeps++ {
		w.before = append(w.before[:0], local...)
		m.sweepChain(&k.chain, k.order, local, w.value)
		residual = measureLargestChange(w.before, local)
		k.backupCount += len(local)
	}
	k.recordChanges(local)
	k.pending[improvementPass] += k.change
	k.pending[evaluationPass] = residual
}

// improvePolicy backs up every state of block b over all its actions, a few states at a time. It sets w.hasSwitched,
// and returns the number of states whose policy has switched.
func (s *Solver) improvePolicy(w *worker, b int) (switchCount int) {
	m := s.mdp
	from, to := m.BlockRange(b)
	w.hasSwitched = vec.ResizeZeroed(w.hasSwitched, to-from)
	stride := max(1, 256/m.ActionCount)
	w.qValues = resize(w.qValues, stride*m.ActionCount)
	for first := from; first < to; first += stride {
		end := min(first+stride, to)
		q := w.qValues[:(end-first)*m.ActionCount]
		m.Rows(first, end).computeQValues(w.value, q)
		switchCount += m.improve(q, s.policy[first:end], w.value[first:end], w.hasSwitched[first-from:])
	}
	return switchCount
}

// packChain stores the policy's rows in sweep order, for the selected states or, with nil, for all.
// A self-loop of weight p is eliminated by dividing its row by 1 − p.
func (s *Solver) packChain(b int, isSelected []bool) {
	m, k := s.mdp, &s.blocks[b]
	from, to := m.BlockRange(b)
	rows, policy, width := m.Blocks[b], s.policy[from:to], m.RowWidth
	k.chain = Rows{resize(k.chain.Reward, to-from), resize(k.chain.Next, (to-from)*width), resize(k.chain.Weight, (to-from)*width)}
	chain := k.chain
	for index, i := range k.order {
		if isSelected != nil && !isSelected[i] {
			continue
		}
		m.selectRow(&chain, index, &rows, int(i), policy[i])
		for j, target := range chain.Next[index*width:][:width] {
			if target != int32(from)+i {
				continue
			}
			weights := chain.Weight[index*width:][:width]
			if selfLoopWeight := weights[j]; selfLoopWeight > 0 && selfLoopWeight < 1 {
				weights[j] = 0
				chain.Reward[index] /= 1 - selfLoopWeight
				for other := range weights {
					weights[other] /= 1 - selfLoopWeight
				}
			}
		}
	}
}
