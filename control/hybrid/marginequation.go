package hybrid

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/margin"
	"bellmesh/control/mdp"
	"bellmesh/control/transition"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

const (
	// maxPlateauResolution is the resolution up to which the margins are checked for a plateau, and minEstimateResolution
	// that from which a solve starts from the last one's.
	maxPlateauResolution, minEstimateResolution = 20, 40
	marginTolerance                             = 1e-4
	// maxFixedGroups bounds the successors, per vertex, of the fixed controls of a margin equation.
	maxFixedGroups = 128
)

// marginEquation is the equation of package margin on the transitions of a policy iteration. Each vertex has a row for its
// decision and one per fixed control, with a group for each successor under each response of an opponent.
type marginEquation struct {
	*policyIteration
	equation margin.Equation
	// The vectors have NaN for the controls that they leave as the decision has them.
	fixedControls, responses [][]float64
	// isExhaustive says that the fixed controls are all that the controller can choose.
	isExhaustive bool
	// constraints are those whose distance is a row's margin. Without any, a margin only says whether the row is available.
	constraints []sim.StateConstraint
}

// newMarginEquation returns the equation of the feasible set.
func (p *policyIteration) newMarginEquation() *marginEquation {
	o := &p.options[0]
	e := &marginEquation{policyIteration: p}
	if !p.hasPlateau || p.resolution <= maxPlateauResolution {
		e.constraints, p.hasPlateau = p.getForcingConstraints(), false
	}
	e.responses, _ = p.sampleVectors(o, true, 9)
	if p.Model.HasOpponent() {
		e.responses = append(e.responses, p.newBlankVector())
	}
	e.fixedControls, e.isExhaustive = p.sampleVectors(o, false, maxFixedGroups/(len(e.responses)*p.estimateSuccessorCount(p.orders)))
	e.isExhaustive = e.isExhaustive && len(p.options) == 1 && !hasContinuousStage(p.options)
	return e
}

// solveViability sets the margins to the greatest solution for the present decisions.
func (e *marginEquation) solveViability(ctx context.Context) error {
	if err := e.assembleRows(ctx); err != nil {
		return err
	}
	margins, err := e.solve(ctx, e.estimateMargins(), marginTolerance)
	// Signs alone are biased where cells differ in size, so the first meshes decide, unless they have no feasible vertex.
	if err == nil && e.constraints != nil && slices.Min(margins) < 0 && (e.resolution <= maxPlateauResolution || e.margins == nil || slices.Max(margins) < 0) {
		for index := range e.equation.Blocks {
			e.equation.Blocks[index].KeepSigns(greatestMargin)
		}
		var signs []float32
		if signs, err = e.solve(ctx, nil, marginTolerance); err == nil && e.equation.HasPlateau(margins, signs) {
			margins, e.constraints, e.hasPlateau = signs, nil, true
		}
	}
	e.margins = make([]float64, len(margins))
	for vertex, w := range margins {
		e.margins[vertex] = float64(w)
	}
	return err
}

// estimateMargins returns the present margins as the start of a solve, or nil if that must start from above. A cycle keeps
// its initial margin, so that is until a mesh is fine enough to have found the feasible cycles.
func (e *marginEquation) estimateMargins() (estimate []float32) {
	if e.margins == nil || e.resolution < minEstimateResolution || slices.Max(e.margins) < greatestMargin/2 {
		return nil
	}
	margins := e.margins
	if e.Model.IsStochastic() || e.Model.HasOpponent() { // the worst outcome would spread any underestimate
		margins = e.reduceOverCells(margins, math.Max)
	}
	for _, w := range margins {
		estimate = append(estimate, float32(w))
	}
	return estimate
}

// solve returns the margin of each vertex, from an estimate or nil. Its accuracy matters only near 0.
func (e *marginEquation) solve(ctx context.Context, estimate []float32, tolerance float32) ([]float32, error) {
	margins, err := e.equation.Solve(ctx, estimate, margin.Options{Tolerance: tolerance, RelativeTolerance: 3e-3, Workers: e.workerCount})
	return margins[:len(e.values)], err
}

// marginGroups holds the groups of a block's rows, in any order.
type marginGroups struct {
	rows, next []int32
	weights    []float32
}

// assembleRows builds the equation.
func (e *marginEquation) assembleRows(ctx context.Context) error {
	n := len(e.values)
	v := *e.ValueFunction
	v.viability, v.isCorrected, v.hasExtremeShocks = viability{}, false, true
	e.equation = margin.Equation{Blocks: make([]margin.Block, (n+mdp.BlockSize-1)/mdp.BlockSize), Limit: greatestMargin}
	return par.ForChunks(ctx, e.workerCount, n, mdp.BlockSize, func(_, first, end int) error {
		w := v.acquireWorker(0)
		defer w.release()
		if e.constraints != nil {
			w.kernel.Tracker = e.Model.NewMarginTracker(e.constraints, margin.Unit*greatestMargin, maxBatchSize)
			defer func() { w.kernel.Tracker = nil }()
		}
		b := &e.equation.Blocks[first/mdp.BlockSize]
		b.RowCount, b.GroupWidth = 1+len(e.fixedControls), e.Layers.Dim()+1
		b.Margin, b.Growth = slices.Repeat([]float32{greatestMargin}, (end-first)*b.RowCount), make([]float32, (end-first)*b.RowCount)
		var groups marginGroups
		for from := first; from < end; from += e.batchSize {
			if err := e.addBatch(ctx, w, from, min(from+e.batchSize, end), &groups); err != nil {
				return err
			}
		}
		groups.writeTo(b)
		b.Normalize(first)
		return nil
	})
}

// addBatch adds the rows of consecutive vertices of one block.
func (e *marginEquation) addBatch(ctx context.Context, w *worker, from, to int, groups *marginGroups) error {
	b := &e.equation.Blocks[from/mdp.BlockSize]
	// A run can cross the mesh many times before the growth matters.
	growth := float32(1 / (margin.GrowthTime * max(e.resolution, float64(len(e.Layers.Trees)), 10)))
	add := func(slot, event int, rows *transition.Rows) {
		getRow := func(origin int) int { return (from%mdp.BlockSize+w.indices[origin])*b.RowCount + slot }
		for origin := range w.indices {
			row := getRow(origin)
			if b.Margin[row] = min(b.Margin[row], computeRowMargin(rows, origin)); event == continuation {
				b.Growth[row] = growth
			}
		}
		for _, origin := range rows.Origin {
			groups.rows = append(groups.rows, int32(getRow(int(origin))))
		}
		groups.next, groups.weights = append(groups.next, w.stencils.vertices...), append(groups.weights, w.stencils.weights...)
	}
	w.loadVertices(from, to)
	for _, response := range e.responses {
		e.loadDecisions(w, from, to)
		setControls(w.continuing.u, response)
		if err := e.visitDecisions(w, from, func(event int, rows *transition.Rows) { add(0, event, rows) }); err != nil {
			return err
		}
		w.indices = append(w.indices[:0], allIndices[:to-from]...)
		for index, vector := range e.fixedControls {
			setControls(w.continuing.u, vector)
			rows, err := w.computeRows(continuation, w.continuing)
			if err != nil {
				return err
			}
			add(1+index, continuation, rows)
		}
	}
	for vertex := from; vertex < to; vertex++ {
		if e.events[vertex] == stopAction && !e.isRestVertex(vertex) {
			b.Margin[vertex%mdp.BlockSize*b.RowCount] = -1
		}
	}
	return ctx.Err()
}

// computeRowMargin returns the least margin during a transition.
func computeRowMargin(rows *transition.Rows, origin int) float32 {
	switch isViolating := rows.Violation[origin] > 0; {
	case isViolating && (len(rows.Clearance) == 0 || rows.Clearance[origin] > 0): // by a jump
		return -1
	case len(rows.Clearance) == 0:
		return greatestMargin
	case isViolating:
		return margin.ScaleViolation(rows.Clearance[origin])
	}
	return margin.ScaleClearance(rows.Clearance[origin])
}

// writeTo sets the entries of a block. A row with fewer groups than another is filled with ones that end the run.
func (g *marginGroups) writeTo(b *margin.Block) {
	counts := make([]int, len(b.Margin))
	for _, row := range g.rows {
		counts[row]++
	}
	b.GroupCount = max(slices.Max(counts), 1)
	size := len(counts) * b.GroupCount * b.GroupWidth
	b.Next, b.Weight = make([]int32, size), make([]float32, size)
	for j, row := range g.rows {
		counts[row]--
		entry := (int(row)*b.GroupCount + counts[row]) * b.GroupWidth
		copy(b.Next[entry:], g.next[j*b.GroupWidth:][:b.GroupWidth])
		copy(b.Weight[entry:], g.weights[j*b.GroupWidth:][:b.GroupWidth])
	}
}

// setControls gives every point the entries of a vector that are not NaN.
func setControls(u sim.Batch, vector []float64) {
	for i, value := range vector {
		for k := 0; k < len(u[i]) && !math.IsNaN(value); k++ {
			u[i][k] = value
		}
	}
}
