package mdp

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/par"
)

// maxNewtonSteps bounds the policies that [MDP.SolveNewton] evaluates.
const maxNewtonSteps = 40

// newtonReduction is the factor by which the evaluation of a policy reduces its residual.
const newtonReduction = 0.01

// SolveNewton improves value in place by policy iteration, in 64 bits, with each policy evaluated by a
// [SparseSolver]. It is for diffusive chains: sweeps then take as many passes as the chain has
// steps, and a tiny residual can hide a large error. Here the tolerance bounds the last change of
// the values, which estimates their error.
//
// Without a discount the values must be good enough that their policy ends. If an evaluation fails,
// the result is not converged and the values are those from before it.
func (m *MDP) SolveNewton(ctx context.Context, value []float32, o Options) (Result, error) {
	v, residual, step := make([]float64, m.StateCount), make([]float64, m.StateCount), make([]float64, m.StateCount)
	for s, x := range value {
		v[s] = float64(x)
	}
	result := Result{Policy: make([]Action, m.StateCount)}
	pool := par.NewPool(min(par.ResolveWorkerCount(o.Workers), len(m.Blocks)))
	defer pool.Close()
	blocks := make([]policyBlock, len(m.Blocks))
	var chain SparseChain
	var solver SparseSolver
	for range maxNewtonSteps {
		err := pool.For(ctx, len(m.Blocks), func(_, b int) {
			from, to := m.BlockRange(b)
			m.applyFloat64(b, v, result.Policy[from:to], residual[from:to])
			blocks[b].assemble(m, b, result.Policy[from:to], v, residual[from:to])
		})
		if err != nil {
			return result, err
		}
		result.Residual = float32(floats.Norm(residual, math.Inf(1)))
		result.Converged = result.Converged && isResidualNegligible(blocks)
		if result.Converged {
			break
		}
		chain.Reset()
		chain.grow(m.StateCount, len(blocks)*len(blocks[len(blocks)/2].chain.Next))
		for b := range blocks {
			chain.AppendRows(&blocks[b].chain)
		}
		clear(step)
		if isSolved, err := solver.Solve(ctx, &chain, residual, step, newtonReduction); !isSolved {
			return result, err
		}
		floats.Add(v, step)
		result.Converged = true
		for s, x := range v {
			value[s] = float32(x)
			result.Converged = result.Converged && math.Abs(step[s]) <= float64(o.Tolerance)+roundingError*math.Abs(x)
		}
	}
	return result, nil
}

// policyBlock is the rows that a policy chooses in one block.
type policyBlock struct {
	chain SparseChain
	// The sums of magnitudes over the states whose rows hardly decay.
	residualSum, rewardSum, valueSum float64
}

// assemble selects the rows, and writes their residuals. It computes those from differences of values,
// since a chain of very many steps would add up the rounding errors of the values themselves.
func (p *policyBlock) assemble(m *MDP, block int, policy []Action, value, residual []float64) {
	p.chain.Reset()
	p.chain.grow(len(policy), len(policy)*m.RowWidth/2)
	p.residualSum, p.rewardSum, p.valueSum = 0, 0, 0
	rows := &m.Blocks[block]
	for s, a := range policy {
		own := value[block*BlockSize+s]
		if a == StopAction {
			p.chain.EndRow()
			residual[s] = float64(m.StoppingValue) - own
			continue
		}
		row := s*m.ActionCount + int(a)
		next, weights := rows.Next[row*m.RowWidth:][:m.RowWidth], rows.Weight[row*m.RowWidth:][:m.RowWidth]
		var sum, change float64
		for j, weight := range weights {
			sum += float64(weight)
			change += float64(weight) * (value[next[j]] - own)
		}
		scale, decay := m.restoreDecay(block, row, sum)
		p.chain.appendMergedRow(next, weights, scale)
		reward := float64(rows.Reward[row])
		residual[s] = reward + scale*change - decay*own
		if decay < 0.01 {
			p.residualSum += math.Abs(residual[s])
			p.rewardSum += math.Abs(reward)
			p.valueSum += math.Abs(own)
		}
	}
}

// isResidualNegligible reports whether the residuals are small beside the rewards, or are rounding errors of the values.
// A residual acts as a change of the reward. In a chain of very many steps, it can matter although no Newton step shows it,
// because the Krylov method finds the slowest mode last.
func isResidualNegligible(blocks []policyBlock) bool {
	var residualSum, rewardSum, valueSum float64
	for _, b := range blocks {
		residualSum, rewardSum, valueSum = residualSum+b.residualSum, rewardSum+b.rewardSum, valueSum+b.valueSum
	}
	return residualSum <= 1e-3*rewardSum+1e-14*valueSum || rewardSum == 0
}

// applyFloat64 is [Operator.Apply] on a block in 64 bits, with the exact sums of the weights.
func (m *MDP) applyFloat64(block int, value []float64, policy []Action, best []float64) {
	var buffer [256]float64
	rows, width := &m.Blocks[block], m.RowWidth
	reducer := m.newMaximizer[float64]()
	for from := 0; from < len(rows.Reward); from += len(buffer) {
		q := buffer[:min(len(buffer), len(rows.Reward)-from)]
		for k := range q {
			row := from + k
			var weightSum, valueSum float64
			weights := rows.Weight[row*width:][:width]
			for j, to := range rows.Next[row*width:][:width] {
				weightSum += float64(weights[j])
				valueSum += float64(weights[j]) * value[to]
			}
			scale, _ := m.restoreDecay(block, row, weightSum)
			q[k] = float64(rows.Reward[row]) + scale*valueSum
		}
		n := reducer.consume(q, policy, best)
		policy, best = policy[n:], best[n:]
	}
}

// restoreDecay returns the factor that gives the weights of a block's row the sum that Decays states, and 1 less that sum.
// The factor is 1 for a row whose weightSum differs by more than rounding, which has been changed since.
func (m *MDP) restoreDecay(block, row int, weightSum float64) (scale, decay float64) {
	if m.Decays != nil {
		if decay = float64(m.Decays[block*BlockSize*m.ActionCount+row]); math.Abs(1-decay-weightSum) < 4*roundingError*weightSum {
			return (1 - decay) / weightSum, decay
		}
	}
	return 1, 1 - weightSum
}
