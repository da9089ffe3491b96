package scheme

import (
	"context"
	"slices"

	"bellmesh/control/margin"
	"bellmesh/control/mdp"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// poseMarginEquation returns the equation whose first states are the vertices, or nil if all of them are certain to be feasible.
// regions has the result of findForbiddingRegions.
func (d *Discretization) poseMarginEquation(ctx context.Context, regions []int32, workers int) (*margin.Equation, error) {
	noiseBlocks, err := d.buildNoiseBlocks(ctx, regions, workers)
	if err != nil {
		return nil, err
	}
	isViolating := func(b margin.Block) bool { return slices.Min(b.Margin) < 0 }
	if !slices.ContainsFunc(noiseBlocks, isViolating) && !d.hasVertexWithoutRows() {
		return nil, nil
	}
	d.marginBlocks = append(d.marginBlocks, make([]margin.Block, max(0, len(d.Blocks)-len(d.marginBlocks)))...)[:len(d.Blocks)]
	err = par.For(ctx, workers, len(d.Blocks), func(_, block int) {
		b := d.copyRows(block)
		mergeResponses(b, d.ResponseCount)
		from, to := d.BlockRange(block)
		for vertex := from; vertex < to && regions != nil; vertex++ {
			d.removeUnreachableVertices(b, vertex, regions)
		}
		b.Normalize(from)
	})
	return &margin.Equation{Blocks: append(noiseBlocks, d.marginBlocks...), Limit: d.grid.getGreatestMargin()}, err
}

// copyRows sets a block of the equation to the MDP's rows with their margins, and returns it. With noise, each row gains its Euler stencil as a last group.
func (d *Discretization) copyRows(block int) *margin.Block {
	from, to := d.BlockRange(block)
	rows, extras := d.Blocks[block], d.rowMargins.slice(from*d.ActionCount, to*d.ActionCount)
	b, width := &d.marginBlocks[block], d.grid.GroupWidth()
	b.RowCount = d.ActionCount
	b.GroupCount, b.GroupWidth = d.RowWidth/width, width
	b.Margin, b.Growth = extras.margins, extras.growth
	if extras.eulerWidth == 0 {
		b.Next, b.Weight = rows.Next, append(b.Weight[:0], rows.Weight...)
		return b
	}
	b.GroupCount++
	entryCount := len(rows.Reward) * b.GroupCount * width
	b.Next, b.Weight = make([]int32, entryCount), make([]float32, entryCount)
	for row := range rows.Reward {
		first := row * b.GroupCount * width
		next, weights := rows.Entries(row)
		copy(b.Next[first:], next)
		copy(b.Weight[first:], weights)
		if slices.Max(weights) > 0 {
			copy(b.Next[first+d.RowWidth:], extras.eulerNext[row*extras.eulerWidth:][:extras.eulerWidth])
			copy(b.Weight[first+d.RowWidth:], extras.eulerWeights[row*extras.eulerWidth:][:extras.eulerWidth])
		}
	}
	return b
}

// mergeResponses makes each run of count rows one row, with all their groups and their least margin and growth.
func mergeResponses(b *margin.Block, count int) {
	if count == 1 {
		return
	}
	margins, growth := make([]float32, len(b.Margin)/count), make([]float32, len(b.Margin)/count)
	for row := range margins {
		margins[row], growth[row] = slices.Min(b.Margin[row*count:][:count]), slices.Min(b.Growth[row*count:][:count])
	}
	b.Margin, b.Growth = margins, growth
	b.RowCount /= count
	b.GroupCount *= count
}

// findForbiddingRegions returns for each vertex the index of the infeasible region that holds it, or −1. It is nil if no vertex is in one.
func (d *Discretization) findForbiddingRegions() (regions []int32) {
	m := d.grid.Model
	x := make([]float64, m.Dim())
	for vertex := 0; vertex < d.StateCount && len(m.Regions) > 0; vertex++ {
		if d.hasAvailableRow(vertex) {
			continue
		}
		d.grid.Space.Position(vertex, x)
		if r := m.FindRegion(x); r >= 0 {
			if regions == nil {
				regions = slices.Repeat([]int32{-1}, d.StateCount)
			}
			regions[vertex] = int32(r)
		}
	}
	return regions
}

// removeUnreachableVertices treats a vertex whose available rows all have weight inside a region. A row loses that weight if
// its control cannot enter the region. Otherwise a run that tends to the boundary for ever would count as crossing it.
func (d *Discretization) removeUnreachableVertices(b *margin.Block, vertex int, regions []int32) {
	g, width := d.grid, b.GroupCount*b.GroupWidth
	firstRow := vertex % mdp.BlockSize * b.RowCount
	isForbidden := func(entry int) bool { return b.Weight[entry] > 0 && regions[b.Next[entry]] >= 0 }
	var entries []int
	for row := firstRow; row < firstRow+b.RowCount; row++ {
		if b.Margin[row] < 0 {
			continue
		}
		previousCount := len(entries)
		for entry := row * width; entry < (row+1)*width; entry++ {
			if isForbidden(entry) {
				entries = append(entries, entry)
			}
		}
		if len(entries) == previousCount {
			return
		}
	}
	if entries == nil {
		return
	}
	outside, inside := make([]float64, g.Model.Dim()), make([]float64, g.Model.Dim())
	g.Space.Position(vertex, outside)
	for _, entry := range entries {
		group := b.Weight[entry-entry%b.GroupWidth:][:b.GroupWidth]
		weight := b.Weight[entry]
		b.Weight[entry] = 0
		g.Space.Position(int(b.Next[entry]), inside)
		u := g.GetControl(mdp.Action((entry-firstRow*width)*d.ResponseCount/width), d.LocalControls, vertex)
		if slices.Max(group) == 0 || g.Model.CanEnterRegion(int(regions[b.Next[entry]]), outside, inside, u) {
			b.Weight[entry] = weight
		}
	}
}

func (d *Discretization) hasAvailableRow(vertex int) bool {
	for margins := range slices.Chunk(d.rowMargins.margins[vertex*d.ActionCount:][:d.ActionCount], d.ResponseCount) {
		if slices.Min(margins) >= 0 {
			return true
		}
	}
	return false
}

func (d *Discretization) hasVertexWithoutRows() bool {
	for vertex := range d.StateCount {
		if !d.hasAvailableRow(vertex) {
			return true
		}
	}
	return false
}

// buildNoiseBlocks returns nil without noise. With noise, each vertex is two states of the equation. The second has the MDP's
// rows. The first, whose blocks these are, has one row, in which an opponent moves to the second state of any point that noise
// can reach. The MDP's own branches would not do: on a coarse mesh a control outruns them, but no control outruns a Brownian motion.
func (d *Discretization) buildNoiseBlocks(ctx context.Context, regions []int32, workers int) ([]margin.Block, error) {
	g := d.grid
	if g.Model.Noise == nil {
		return nil, nil
	}
	groupCount, width := 1+g.Model.NoisePointCount(), g.Model.Dim()+1
	offset := int32(len(d.Blocks) * mdp.BlockSize)
	blocks := make([]margin.Block, len(d.Blocks))
	for block := range blocks {
		from, to := d.BlockRange(block)
		rows := mdp.NewRows(to-from, groupCount*width)
		blocks[block] = margin.Block{RowCount: 1, GroupCount: groupCount, GroupWidth: width, Margin: rows.Reward, Next: rows.Next, Weight: rows.Weight}
	}
	return blocks, g.visitVertices(ctx, workers, func(w *workspace, from, to int) error {
		b := &blocks[from/mdp.BlockSize]
		first := from % mdp.BlockSize
		if w.noiseFlow == nil {
			w.noiseFlow = g.Model.NewNoiseFlow(g.batchSize)
		}
		isViolating := make([]bool, to-from)
		err := w.noiseFlow.Follow(w.positions, isViolating, func(index int, points sim.Batch) {
			w.computeStencils(g, points)
			for k := range to - from {
				entry := ((first+k)*groupCount + 1 + index) * width
				next, weights := w.stencils.Entries(k)
				for j, vertex := range next {
					b.Next[entry+j] = offset + vertex
					if regions == nil || regions[vertex] < 0 { // whether noise enters a region is tested exactly
						b.Weight[entry+j] = weights[j]
					}
				}
				scaleToSum(b.Weight[entry:][:width], 1)
			}
		})
		for k := range to - from {
			entry := (first + k) * groupCount * width
			b.Next[entry], b.Weight[entry] = offset+int32(from+k), 1
			b.Margin[first+k] = 1
			if isViolating[k] {
				b.Margin[first+k] = -1
			}
		}
		return err
	})
}
