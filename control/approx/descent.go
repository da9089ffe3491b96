package approx

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/fit"
	"bellmesh/sim"
)

// batchSize is the number of points in a minibatch.
const batchSize = 64

// newGradientDescent trains a network by Adam, with a decaying learning rate. Each iteration reduces the error of
// the fit to the backup or, if residual is set, the Bellman residual of the backup's greedy policy.
func (s *solver) newGradientDescent(iterations int, residual bool) algorithm {
	rate := 0.01
	steps := 48_000
	successorCount := 0
	if residual {
		successorCount = s.branchCount
		steps = steps * 3 / (2 + s.branchCount)
	}
	if s.previous != nil {
		rate /= 4
	}
	m := s.newMinibatch(successorCount, sim.NewRandomStream(s.options.Seed, descentStream))
	adam := fit.NewAdam(len(m.gradient))
	steps = min(steps, 10*s.pointCount)
	return algorithm{maxIterations: iterations, tolerance: 1e-5, update: func(ctx context.Context, i int, f fittedFunction) (fittedFunction, error) {
		f.alpha = slices.Clone(f.alpha)
		for step := 0; step <= steps/iterations && ctx.Err() == nil; step++ {
			m.computeGradient(f)
			adam.Step(f.alpha, m.gradient, rate*(1-0.98*float64(i)/float64(iterations)))
		}
		return f, ctx.Err()
	}}
}

// minibatch holds batchSize of the table's points, followed by successorCount successors of each one's greedy row.
// Its loss is the Bellman residual if it has successors, and otherwise the distance to the backup.
type minibatch struct {
	*solver
	random                    *rand.Rand
	successorCount            int
	indices                   [batchSize]int
	x                         sim.Batch
	pass                      *fit.Pass
	values, weights, gradient []float64 // weights is the loss's derivative with respect to each value
}

func (s *solver) newMinibatch(successorCount int, random *rand.Rand) *minibatch {
	n := batchSize * (1 + successorCount)
	return &minibatch{
		solver: s, random: random, successorCount: successorCount, x: sim.NewBatch(len(s.spec.States), n), pass: s.family.(*fit.Network).NewPass(n),
		values: make([]float64, n), weights: make([]float64, n), gradient: make([]float64, s.family.Size()),
	}
}

// computeGradient draws new points, and sets gradient to that of their loss at f.
func (m *minibatch) computeGradient(f fittedFunction) {
	m.samplePoints()
	floats.ScaleTo(m.values, f.scale, m.pass.Forward(f.alpha, m.x)[0])
	if m.successorCount > 0 {
		m.differentiateResidualLoss()
	} else {
		m.differentiateFitLoss()
	}
	floats.Scale(1/f.scale, m.weights)
	clear(m.gradient)
	m.pass.Backward(sim.Batch{m.weights}, m.gradient, nil)
}

func (m *minibatch) samplePoints() {
	for j := range m.indices {
		k := m.random.IntN(m.pointCount)
		m.indices[j] = k
		for i, column := range m.x {
			column[j] = m.table.x[i][k]
			copy(column[batchSize+j*m.successorCount:][:m.successorCount], m.table.to[i][m.backup.greedyRows[k]*m.branchCount:])
		}
	}
}

// differentiateFitLoss sets weights for the distance to the backup. The L8 norm approximates the sup norm,
// whose gradient would depend on one point.
func (m *minibatch) differentiateFitLoss() {
	for j, k := range m.indices {
		m.weights[j] = m.values[j] - m.backup.target[k]
	}
	maxError := floats.Norm(m.weights, math.Inf(1))
	for j, e := range m.weights {
		switch {
		case m.norm == fit.L1:
			m.weights[j] = math.Copysign(m.table.valueBounds.Width(), e)
		case m.norm == fit.Sup && maxError > 0:
			m.weights[j] *= math.Pow(e/maxError, 6)
		}
	}
}

// differentiateResidualLoss sets weights for the squared residual. With two independent estimates (double sampling),
// each one's gradient is multiplied by the other's residual.
func (m *minibatch) differentiateResidualLoss() {
	t := m.table
	estimateCount := m.residualEstimateCount()
	groupSize := m.successorCount / estimateCount
	for j, k := range m.indices {
		first := m.backup.greedyRows[k] * m.successorCount
		values := m.values[batchSize+j*m.successorCount:]
		weights := m.weights[batchSize+j*m.successorCount:]
		var residuals [2]float64
		for b := range m.successorCount {
			residuals[b/groupSize] += (m.values[j] - t.reward[first+b] - t.discount[first+b]*values[b]) / float64(groupSize)
		}
		m.weights[j] = (residuals[0] + residuals[1]) / float64(estimateCount)
		for b := range m.successorCount {
			weights[b] = -residuals[estimateCount-1-b/groupSize] * t.discount[first+b] / float64(m.successorCount)
		}
	}
}
