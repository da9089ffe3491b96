package approx

import (
	"context"
	"math"

	"bellmesh/internal/par"

	"gonum.org/v1/gonum/floats"
)

// backup is the Bellman operator (24) applied to a function at the table's points.
type backup struct {
	values     []float64 // V at each point
	returns    []float64 // r + γV(y) for each transition
	qValues    []float64 // the mean return of each row
	greedyRows []int     // the greedy row of each point
	target     []float64 // that row's Q-value, 𝒯V
}

func (t *table) newBackup() *backup {
	n := t.x.Len()
	return &backup{make([]float64, n), make([]float64, len(t.reward)), make([]float64, n*len(t.actions)), make([]int, n), make([]float64, n)}
}

// selectRows chooses the rows of the points from to to−1 by the scores, which are laid out as the rows are.
func (b *backup) selectRows(scores []float64, from, to int) {
	actionCount := len(scores) / len(b.greedyRows)
	for k := from; k < to; k++ {
		b.greedyRows[k] = k*actionCount + floats.MaxIdx(scores[k*actionCount:][:actionCount])
		b.target[k] = b.qValues[b.greedyRows[k]]
	}
}

// maxResidual is the largest |𝒯V − V|.
func (b *backup) maxResidual() float64 { return floats.Distance(b.target, b.values, math.Inf(1)) }

// targetRange is the width of the range of 𝒯V.
func (b *backup) targetRange() float64 { return floats.Max(b.target) - floats.Min(b.target) }

// computeBackup sets s.backup to the backup of f.
func (s *solver) computeBackup(ctx context.Context, f fittedFunction) error {
	t := s.table
	b := s.backup
	width := t.transitionsPerPoint()
	err := par.ForChunks(ctx, s.options.Workers, t.x.Len(), t.pointsPerChunk(), func(_, from, to int) error {
		returns := b.returns[from*width : to*width]
		t.evaluateChunk(f, from, to, b.values[from:to], returns)
		chunk := outcomes{reward: t.reward[from*width : to*width], discount: t.discount[from*width : to*width]}
		chunk.convertToReturns(returns)
		chunk.computeQValues(returns, t.branchCount, 0, b.qValues[from*len(t.actions):to*len(t.actions)])
		b.selectRows(b.qValues, from, to)
		return nil
	})
	if err != nil || !s.hasSampledNoise() {
		return err
	}
	scores, err := s.advantageFitter.computeFittedAdvantages(ctx, s.options.Workers, b.qValues)
	if err == nil {
		b.selectRows(scores, 0, t.x.Len())
	}
	return err
}
