package mdp

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"bellmesh/internal/vec"
)

const (
	// maxInfluenceSweeps bounds the work of ComputeInfluence, in sweeps over all states, for chains that never end.
	maxInfluenceSweeps = 1000
	// A block is swept up to maxDrainSweeps times, until the fraction drainedFraction of its mass is left. Along a sliding
	// mode the mass advances a few cells per sweep, and each small part would otherwise be pushed through all the later blocks.
	maxDrainSweeps, drainedFraction = 32, 0.1
	// maxSuccessorCount bounds the blocks that are measured again after one is drained.
	maxSuccessorCount = 16
)

// ComputeInfluence returns I(·|f) = Σₓ f(x) (I − Q)⁻¹(x, ·), the solution of I = Q′I + f
// (Munos 2004, §3.3.1): how much each state's reward weighs in the f-weighted sum of values.
// f must not be negative. Its mass is pushed along the chain, predecessors first in each block, until all
// but the fraction tolerance has been absorbed, or maxInfluenceSweeps is reached.
func (c *Chain) ComputeInfluence(ctx context.Context, f []float32, tolerance float32) ([]float32, error) {
	if c.IsDiffusive {
		return c.solveInfluence(ctx, f, tolerance)
	}
	p := massPusher{chain: c, blocks: make([]massBlock, len(c.Blocks)), residual: slices.Clone(f), influence: vec.ResizeZeroed[float32](nil, c.StateCount)}
	remaining := p.measureMasses()
	p.minMass = max(tolerance*remaining/float32(c.StateCount)/4, 1e-30)
	for ; remaining > 4*p.minMass*float32(c.StateCount) && p.sweepCount < maxInfluenceSweeps*len(c.Blocks); remaining = p.measureMasses() {
		// A small part of the remaining mass waits, and is later pushed together with what arrives.
		minBlockMass := remaining / float32(2*len(c.Blocks))
		for range c.Blocks {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			b := p.selectBlock(minBlockMass)
			if b < 0 {
				break
			}
			p.drain(b)
		}
	}
	for s, mass := range p.residual {
		p.influence[s] += mass
	}
	return p.influence, nil
}

// solveInfluence is ComputeInfluence by a [SparseSolver]. Every row loses at least minInfluenceDecay, for chains with states that never end.
func (c *Chain) solveInfluence(ctx context.Context, f []float32, tolerance float32) ([]float32, error) {
	const minInfluenceDecay = 3e-4
	var sparse SparseChain
	sparse.Reset()
	sparse.grow(c.StateCount, c.StateCount*c.RowWidth/2)
	for _, rows := range c.Blocks {
		for s := range rows.Reward {
			next, weights := rows.Entries(s)
			sparse.appendMergedRow(next, weights, min(1, (1-minInfluenceDecay)/float64(rows.Discount(s))))
		}
	}
	source, solution := make([]float64, len(f)), make([]float64, len(f))
	for s, mass := range f {
		source[s] = float64(mass)
	}
	if _, err := new(SparseSolver).Solve(ctx, sparse.Transpose(), source, solution, float64(tolerance)); err != nil {
		return nil, err
	}
	influence := make([]float32, len(f))
	for s, mass := range solution {
		influence[s] = max(float32(mass), f[s])
	}
	return influence, nil
}

// massPusher holds the mass that has passed each state of a chain, and the mass that is still to be pushed.
type massPusher struct {
	chain               *Chain
	sorter              topologicalSorter
	blocks              []massBlock
	residual, influence []float32
	minMass             float32 // smaller masses are deferred
	sweepCount          int     // of blocks
	lastBlock           int     // that was drained
}

// massBlock is a massPusher's state for one block.
type massBlock struct {
	mass, meanValue float32 // of its residual, as last measured
	order           []int32 // its states, predecessors first; nil until it is swept
	successors      []int   // the other blocks that many of its rows lead to
}

var ones = slices.Repeat([]float32{1}, BlockSize)

// measureMass updates the mass of block b and its mean value, and returns the mass.
func (p *massPusher) measureMass(b int) float32 {
	from, to := p.chain.BlockRange(b)
	k, blas := &p.blocks[b], blas32.Implementation()
	k.mass = blas.Sdot(to-from, p.residual[from:], 1, ones, 1) // its Sasum has no assembly
	if values := p.chain.Values; values != nil {
		k.meanValue = blas.Sdot(to-from, p.residual[from:], 1, values[from:], 1) / k.mass
	}
	return k.mass
}

// measureMasses is measureMass for all blocks.
func (p *massPusher) measureMasses() (sum float32) {
	for b := range p.blocks {
		sum += p.measureMass(b)
	}
	return sum
}

// selectBlock returns a block of at least minMass, or −1. It has the least mean value, so it is likely to be upstream
// of the others. Equal ones take turns.
func (p *massPusher) selectBlock(minMass float32) int {
	selected := -1
	for i := range p.blocks {
		b := (p.lastBlock + 1 + i) % len(p.blocks)
		if k := &p.blocks[b]; k.mass >= minMass && (selected < 0 || k.meanValue < p.blocks[selected].meanValue) {
			selected = b
		}
	}
	return selected
}

// initializeBlock orders the states of block b, and lists its successors.
func (p *massPusher) initializeBlock(b int) {
	k, rows := &p.blocks[b], &p.chain.Blocks[b]
	k.order = make([]int32, len(rows.Reward))
	p.sorter.sort(k.order, &p.chain.Operator, rows, make([]Action, BlockSize), b*BlockSize)
	slices.Reverse(k.order)
	entryCounts := make([]int, len(p.blocks))
	for _, to := range rows.Next {
		entryCounts[uint32(to)/BlockSize]++
	}
	for target, count := range entryCounts {
		if target != b && count > (len(rows.Next)-entryCounts[b])/maxSuccessorCount {
			k.successors = append(k.successors, target)
		}
	}
}

// drain pushes most of block b's mass out of it.
func (p *massPusher) drain(b int) {
	k, rows, width := &p.blocks[b], &p.chain.Blocks[b], p.chain.RowWidth
	if k.order == nil {
		p.initializeBlock(b)
	}
	from, to := p.chain.BlockRange(b)
	residual, local, influence := p.residual, p.residual[from:to], p.influence[from:to]
	targetMass := max(drainedFraction*k.mass, p.minMass*BlockSize)
	for range maxDrainSweeps {
		p.sweepCount++
		for _, s := range k.order {
			if mass := local[s]; mass >= p.minMass {
				local[s] = 0
				influence[s] += mass
				weights := rows.Weight[int(s)*width:][:width]
				for j, to := range rows.Next[int(s)*width:][:width] {
					residual[to] += mass * weights[j]
				}
			}
		}
		if p.measureMass(b) <= targetMass {
			break
		}
	}
	for _, successor := range k.successors {
		p.measureMass(successor)
	}
	p.lastBlock = b
}
