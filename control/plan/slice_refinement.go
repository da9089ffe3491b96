package plan

import (
	"cmp"
	"slices"
)

// splitCells splits the leaves that need it and are larger than minSize, the most inaccurate first, as far as
// the work is expected to stay below maxWork. It reports whether it has split any.
func (s *sliceSolver) splitCells(minSize int32, maxWork int) bool {
	priorities := map[sliceCell]float64{}
	var candidates []sliceCell
	for _, cell := range s.leaves {
		if cell.size > minSize {
			if priorities[cell] = s.computePriority(cell); priorities[cell] > 0 {
				candidates = append(candidates, cell)
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b sliceCell) int { return cmp.Compare(priorities[b], priorities[a]) })
	workPerSplit := 1 + 4*s.work/len(s.nodes)
	candidates = candidates[:min(len(candidates), max(0, maxWork-s.work)/workPerSplit)]
	for _, cell := range candidates {
		priorities[cell] = -1
	}
	s.leaves = slices.DeleteFunc(s.leaves, func(cell sliceCell) bool { return priorities[cell] < 0 })
	for _, cell := range candidates {
		child := sliceCell{cell.origin, cell.size / 2}
		for i := range s.countCorners() {
			s.addLeaf(sliceCell{child.getCorner(i), child.size})
		}
	}
	return len(candidates) > 0
}

// computePriority returns how much a cell needs splitting, or 0 if it does not.
func (s *sliceSolver) computePriority(cell sliceCell) float64 {
	corners, residual, curvature := s.inspectCell(cell)
	excess := min(max(residual, curvature)/(interpolationTolerance*s.returnScale), 4)
	for i := range s.countCorners() {
		for j := range i {
			if a, b := corners[i].control, corners[j].control; a != nil && b != nil {
				excess = max(excess, min(measureControlDistance(s.model, a, b)/maxControlChange, 6))
			} else if a != nil || b != nil {
				excess = max(excess, 2)
			}
		}
	}
	if excess < 1 {
		return 0
	}
	return excess * float64(cell.size*cell.size)
}
