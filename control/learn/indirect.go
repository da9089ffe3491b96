package learn

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/mdp"
	"bellmesh/internal/par"
	"bellmesh/sim"
)

// indirectLearner estimates the dynamics and rewards at the vertices, and solves the resulting MDP.
type indirectLearner struct {
	*trainingState
	process     mdp.MDP
	solver      mdp.Solver
	columnCount int
	// discountedDuration is ∫₀^τ e^(−βt) dt, the factor from a reward rate to the reward of a transition.
	discountedDuration float64
}

func newIndirectLearner(state *trainingState) learner {
	l := &indirectLearner{trainingState: state, columnCount: countEstimateColumns(state.dim(), state.noisy), discountedDuration: state.duration}
	if beta := state.grid.Discount; beta > 0 {
		l.discountedDuration = -math.Expm1(-beta*state.duration) / beta
	}
	if state.estimates == nil {
		state.estimates = make([]float32, state.rowCount()*l.columnCount)
	}
	l.process = mdp.MDP{ActionCount: len(state.grid.Actions), RowWidth: countBranches(state.dim(), state.noisy) * (state.dim() + 1)}
	return l
}

// countBranches returns the number of successor points of a row.
func countBranches(dim int, noisy bool) int {
	if noisy {
		return 2 * dim
	}
	return 1
}

func (l *indirectLearner) getEstimate(row int) estimate {
	return l.estimates[row*l.columnCount:][:l.columnCount]
}

func (l *indirectLearner) processSamples(ctx context.Context, maxSamples int, _ float64) (int, error) {
	from, to, err := l.sweepRows(ctx, l.grid, maxSamples, func(p *sampleStream, first int) {
		var velocity [sim.MaxStates]float64
		for k, discount := range p.Discount {
			if discount == 0 {
				l.getEstimate(first + k).addTerminal(p.Reward[k])
				continue
			}
			for i := range p.From {
				velocity[i] = l.computeDisplacement(p, i, k) / l.duration
			}
			l.getEstimate(first+k).addNonterminal(p.Reward[k]/l.discountedDuration, velocity[:l.dim()], l.duration)
		}
	})
	return to - from, err
}

// finishRound builds and solves the MDP. Rounds before the last need only a few sweeps, because the next round starts
// from their values.
func (l *indirectLearner) finishRound(ctx context.Context, last bool, status *control.Status, data control.Data) error {
	l.process.StoppingValue = float32(l.failureReward())
	if l.process.StateCount == 0 {
		if err := l.process.Resize(ctx, l.nodeCount(), l.workers); err != nil {
			return err
		}
	}
	if err := l.visitBlocks(ctx, l.buildRows); err != nil {
		return err
	}
	o := mdp.Options{Tolerance: float32(1e-6 * l.returnScale), MaxSweeps: int(l.cellsPerAxis()/8) + 1, Workers: l.workers}
	if last {
		o.MaxSweeps = 5000
	}
	result, err := l.solver.Solve(ctx, &l.process, l.values, o)
	if err != nil {
		return err
	}
	status.Residual = min(float64(result.Residual), maxReturn)
	status.Converged = result.Converged
	for row := range l.q {
		if e := l.getEstimate(row); e[terminalCountColumn]+e[nonterminalCountColumn] == 0 {
			status.Converged = false
		}
	}
	data[estimateArray] = slices.Clone(l.estimates)
	return l.visitBlocks(ctx, l.updateQValues)
}

// visitBlocks calls visit concurrently on blocks of the MDP's rows, with the index of each block's first row.
func (l *indirectLearner) visitBlocks(ctx context.Context, visit func(rows mdp.Rows, first int)) error {
	size := mdp.BlockSize
	for size > 1 && size*l.process.ActionCount > 8*batchSize {
		size /= 2
	}
	return par.ForChunks(ctx, l.workers, l.nodeCount(), size, func(_, from, to int) error {
		visit(l.process.Rows(from, to), from*l.process.ActionCount)
		return nil
	})
}

// buildRows fills in rows, which terminate with the observed frequency and mean reward. Otherwise the successor is ξ
// + fτ, or with noise one of the 2d points ξ + fτ ± √(dτ) σⱼ, which have the moments (7). An unobserved action is a
// self-loop.
func (l *indirectLearner) buildRows(rows mdp.Rows, first int) {
	d := l.dim()
	branchCount := countBranches(l.dim(), l.noisy)
	n := len(rows.Reward)
	points := sim.NewBatch(d, n*branchCount)
	noiseScale := math.Sqrt(float64(d) * l.duration)
	visitRows(first, n, l.process.ActionCount, func(k, vertex, _ int) {
		e := l.getEstimate(first + k)
		for i, column := range points {
			column[k*branchCount] = l.positions[i][vertex] + float64(e[driftColumn+i])*l.duration
		}
		if !l.noisy {
			return
		}
		sigma := e.factorCovariance(d)
		for i, column := range points {
			mean := column[k*branchCount]
			for j, s := range sigma[i][:d] {
				column[k*branchCount+2*j], column[k*branchCount+2*j+1] = mean+noiseScale*s, mean-noiseScale*s
			}
		}
	})
	for i, column := range points {
		for k, x := range column {
			column[k] = l.grid.States[i].Project(x)
		}
	}
	l.mesh.ComputeStencils(points, rows.Next, rows.Weight, nil)
	discount := float32(math.Exp(-l.grid.Discount*l.duration) / float64(branchCount))
	for k := range n {
		e := l.getEstimate(first + k)
		terminalProbability := e[terminalCountColumn] / max(e[terminalCountColumn]+e[nonterminalCountColumn], 1)
		rows.Reward[k] = terminalProbability*e[terminalRewardColumn] + (1-terminalProbability)*e[rewardRateColumn]*float32(l.discountedDuration)
		for j := k * l.process.RowWidth; j < (k+1)*l.process.RowWidth; j++ {
			rows.Weight[j] *= (1 - terminalProbability) * discount
		}
	}
}

// updateQValues sets Q from the solved values.
func (l *indirectLearner) updateQValues(rows mdp.Rows, first int) {
	for k, q := range rows.Reward {
		for j := k * l.process.RowWidth; j < (k+1)*l.process.RowWidth; j++ {
			q += rows.Weight[j] * l.values[rows.Next[j]]
		}
		l.q[first+k] = q
	}
}
