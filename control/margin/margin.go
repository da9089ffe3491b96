// Package margin solves for the greatest margin that a controlled chain can keep for ever:
//
//	W(s) = max over rows of min(g, min over groups of Σⱼ λⱼ W(sⱼ)),
//
// where g is the least margin during a row. The states with W ≥ 0 are the viability kernel. The groups
// of a row are the choices of an opponent who sees that row. The equation knows no geometry.
package margin

import "bellmesh/control/mdp"

// Equation is the fixed-point equation for W. It has many solutions, since a cycle keeps any value below its
// margins. The greatest is the limit of ever longer horizons, and the one that [Equation.Solve] returns.
type Equation struct {
	// Blocks has the rows of [mdp.BlockSize] states each. A block with fewer leaves its last state indices unused.
	Blocks []Block
	// Limit is the greatest margin, which is also what remains after a run has ended.
	Limit float32
}

// Block is the rows of consecutive states in flat arrays. The rows of one state are adjacent.
type Block struct {
	RowCount   int // per state
	GroupCount int // per row
	GroupWidth int // entries per group

	// Margin has g for each row.
	Margin []float32
	// Growth is nil, or has for each row a fraction below 1 by which it raises the margin m that follows it, to m + Growth·|m|.
	// That preserves the sign. It keeps interpolation from eroding a positive margin along a cycle, and makes a
	// negative margin rise with the time until the violation.
	Growth []float32
	// Floor and Ceiling replace Margin and Growth for [Block.BackUp]. For each group, Ceiling is its least
	// margin, and Floor the greatest that it secures by passing through a target.
	Floor, Ceiling []float32
	// Next and Weight have the entries. The weights of a group add up to 1, or to 0 if it ends the run.
	Next   []int32
	Weight []float32
}

// StateCount is the number of states that the block has rows for.
func (b *Block) StateCount() int { return len(b.Margin) / b.RowCount }

// Normalize makes the weights of each group add up to 1, or to 0, without those on the row's own state, whose index is
// firstState for the block's first. The greatest solution of W = min(g, p W + (1 − p) m) is min(g, m), or g if p is 1.
func (b *Block) Normalize(firstState int) {
	const negligibleFraction = 1e-5
	width := b.GroupWidth
	for group := range len(b.Next) / width {
		state := int32(firstState + group/(b.RowCount*b.GroupCount))
		weights := b.Weight[group*width:][:width]
		var total, remainder float32
		for j, next := range b.Next[group*width:][:width] {
			total += weights[j]
			if next == state {
				weights[j] = 0
			}
			remainder += weights[j]
		}
		if !(remainder > negligibleFraction*total) {
			clear(weights)
			continue
		}
		for j := range weights {
			weights[j] /= remainder
		}
	}
}

// evaluateRow returns the margin that a row keeps, given W.
func (b *Block) evaluateRow(row int, margins []float32, limit float32) float32 {
	width := b.GroupWidth
	var deficit float32 // below the limit, which makes a constant W exact despite rounded weights
	for group := row * b.GroupCount; group < (row+1)*b.GroupCount; group++ {
		weights := b.Weight[group*width:][:width]
		var sum float32
		for j, next := range b.Next[group*width:][:width] {
			sum += weights[j] * (limit - margins[next])
		}
		if sum > deficit {
			deficit = sum
		}
	}
	following := limit - deficit
	if b.Growth != nil {
		following += b.Growth[row] * max(following, -following)
	}
	if following < b.Margin[row] {
		return following
	}
	return b.Margin[row]
}

// listDependencies returns the indices of the blocks that the rows lead to.
func (b *Block) listDependencies(blockCount int) (dependencies []int) {
	isListed := make([]bool, blockCount)
	for j, next := range b.Next {
		if index := int(next) / mdp.BlockSize; !isListed[index] && b.Weight[j] > 0 {
			isListed[index] = true
			dependencies = append(dependencies, index)
		}
	}
	return dependencies
}
