package swing

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"bellmesh/internal/par"
)

const (
	regressionLevelCount = 96
	// The path count is regressionBudget values (one per path, day and level), limited by the batch counts below.
	regressionBudget             = 3e8
	minBatchCount, maxBatchCount = 16, 128
	regressionBatchSize          = 512
)

// The features are hat functions of the day's price, with knots at these z-scores. The first family fits the
// continuation value. The second multiplies the next day's shock, and fits the martingale increment of the cash flow.
var (
	valueKnots      = []float64{-3, -2.3, -1.7, -1.2, -0.8, -0.4, 0, 0.4, 0.8, 1.2, 1.7, 2.3, 3}
	martingaleKnots = []float64{-2, -1, 0, 1, 2}
)

// regressionScores are the z-scores at which target levels are computed from the fitted values.
var regressionScores = scoreGrid{first: -5, step: 1.0 / 32, count: 321}

// targetPolicy is the regression's policy: the target cumulative volume for each day and each of regressionScores.
type targetPolicy struct {
	bounds  volumeBounds
	targets [][]float64
}

func (t *targetPolicy) newRule() decisionRule {
	return func(k int, z, cumulative, next []float64) {
		for i, z := range z {
			lower, upper := t.bounds.getNextRange(k, cumulative[i])
			next[i] = clamp(t.targets[k][regressionScores.findNearest(z)], lower, upper)
		}
	}
}

// regressionBatch is a batch of paths simulated backward in time, with their future cash flows from each level.
type regressionBatch struct {
	random        *rand.Rand
	score, payoff []float64
	features      []sparseFeatures
	cashFlows     matrixBuffer
	// The batch's terms of the normal equations.
	gram, moments matrixBuffer
}

// sparseFeatures are the four nonzero features of a path: two for the value, then two for the martingale increment.
type sparseFeatures [4]struct {
	index int
	value float64
}

// solveRegression is the Longstaff–Schwartz method. Each day it regresses the future cash flow from each level on
// functions of the price. The fit determines the decision, and the realized cash flow is propagated backward.
func (p *problem) solveRegression(ctx context.Context) (policy, error) {
	levels := p.bounds.computeLevels(func(float64) float64 { return regressionLevelCount })
	costPerPath := 0
	for _, l := range levels {
		costPerPath += len(l) + 24 // 24 is the fixed cost of a path and day, in levels
	}
	const minSolvableCount = 4 // so that the outermost hat functions have samples
	batches := make([]regressionBatch, max(minSolvableCount, p.scaleByEffort(clamp(regressionBudget/regressionBatchSize/float64(costPerPath), minBatchCount, maxBatchCount))))
	for b := range batches {
		batches[b] = newRegressionBatch(p.newRandomStream(trainingStreams, b), len(levels[len(p.days)]))
	}
	policy := &targetPolicy{p.bounds, make([][]float64, len(p.days))}
	spares := make([]matrixBuffer, par.ResolveWorkerCount(p.Workers))
	for k, d := range slices.Backward(p.days) {
		s := newStage(p.bounds, levels, k)
		basis := newHatBasis(d)
		if err := par.For(ctx, p.Workers, len(batches), func(_, b int) { batches[b].stepBackward(d, basis) }); err != nil {
			return nil, err
		}
		fitted, err := solveNormalEquations(batches)
		if err != nil {
			return nil, err
		}
		targetIndices := computeTargets(fitted, d, basis, s)
		for _, target := range targetIndices {
			policy.targets[k] = append(policy.targets[k], s.after[target])
		}
		if err := par.For(ctx, p.Workers, len(batches), func(worker, b int) { batches[b].backUpCashFlows(s, fitted, targetIndices, &spares[worker]) }); err != nil {
			return nil, err
		}
		p.reportProgress(1 - float64(k)/float64(len(p.days)))
	}
	return policy, nil
}

// hatBasis is a day's features. They are linear in the price between their knots, and beyond them.
type hatBasis struct {
	logStdDev         float64
	value, martingale []float64 // the knots
}

func newHatBasis(d marketDay) *hatBasis {
	b := &hatBasis{logStdDev: max(d.logStdDev, 1e-6)}
	for _, z := range valueKnots {
		b.value = append(b.value, math.Exp(b.logStdDev*z))
	}
	for _, z := range martingaleKnots {
		b.martingale = append(b.martingale, math.Exp(b.logStdDev*z))
	}
	return b
}

func (b *hatBasis) computeFeatures(z, shock float64) sparseFeatures {
	price := math.Exp(b.logStdDev * z)
	v := locateOnGrid(b.value, price)
	m := locateOnGrid(b.martingale, price)
	n := len(b.value)
	return sparseFeatures{{v.lower, 1 - v.fraction}, {v.upper, v.fraction}, {n + m.lower, shock * (1 - m.fraction)}, {n + m.upper, shock * m.fraction}}
}

// newRegressionBatch returns paths on the day after the last, when the future cash flow is 0.
func newRegressionBatch(random *rand.Rand, levelCount int) regressionBatch {
	b := regressionBatch{random: random, score: make([]float64, regressionBatchSize), payoff: make([]float64, regressionBatchSize), features: make([]sparseFeatures, regressionBatchSize)}
	for i := range b.score {
		b.score[i] = random.NormFloat64()
	}
	b.cashFlows.reshape(regressionBatchSize, levelCount)
	return b
}

// stepBackward samples the day's z-scores given the next day's, and accumulates the normal equations. Two correlated
// standard normals are exchangeable, so no path needs to be stored.
func (b *regressionBatch) stepBackward(d marketDay, basis *hatBasis) {
	n := len(basis.value) + len(basis.martingale)
	b.gram.reshape(n, n)
	b.moments.reshape(n, b.cashFlows.columnCount)
	clear(b.gram.data)
	clear(b.moments.data)
	for i, nextScore := range b.score {
		z := d.correlation*nextScore + d.shockScale*b.random.NormFloat64()
		b.score[i] = z
		b.features[i] = basis.computeFeatures(z, (nextScore-d.correlation*z)/d.shockScale)
		for j, x := range &b.features[i] {
			floats.AddScaled(b.moments.row(x.index), x.value, b.cashFlows.row(i))
			for _, y := range b.features[i][j:] {
				b.gram.data[x.index*n+y.index] += x.value * y.value
			}
		}
	}
	d.computePayoffs(b.payoff, b.score)
}

// solveNormalEquations returns the coefficients, with a row for each feature and a column for each level.
func solveNormalEquations(batches []regressionBatch) (*mat.Dense, error) {
	gram, moments := &batches[0].gram, &batches[0].moments
	for b := range batches[1:] {
		floats.Add(gram.data, batches[b+1].gram.data)
		floats.Add(moments.data, batches[b+1].moments.data)
	}
	var fitted mat.Dense
	if err := fitted.Solve(mat.NewSymDense(gram.columnCount, gram.data), mat.NewDense(gram.columnCount, moments.columnCount, moments.data)); err != nil {
		return nil, fmt.Errorf("the regression has too few paths: %w", err)
	}
	return &fitted, nil
}

// computeTargets returns the index of the optimal level at each of regressionScores.
func computeTargets(fitted *mat.Dense, d marketDay, b *hatBasis, s *stage) []int {
	targetIndices := make([]int, regressionScores.count)
	continuation := make([]float64, len(s.after))
	for i := range targetIndices {
		z := regressionScores.at(i)
		clear(continuation)
		for _, x := range b.computeFeatures(z, 0) {
			floats.AddScaled(continuation, x.value, fitted.RawRowView(x.index))
		}
		targetIndices[i] = s.findTarget(d.computePayoff(z), continuation)
	}
	return targetIndices
}

// backUpCashFlows propagates the cash flows back over the day, minus their martingale increment, which has mean 0
// and would only add variance to the earlier fits. It swaps b.cashFlows with spare.
func (b *regressionBatch) backUpCashFlows(s *stage, fitted *mat.Dense, targetIndices []int, spare *matrixBuffer) {
	spare.reshape(regressionBatchSize, len(s.before))
	for i, z := range b.score {
		for _, x := range b.features[i][2:] {
			floats.AddScaled(b.cashFlows.row(i), -x.value, fitted.RawRowView(x.index))
		}
		s.backUpValues(spare.row(i), b.payoff[i], b.cashFlows.row(i), targetIndices[regressionScores.findNearest(z)])
	}
	b.cashFlows, *spare = *spare, b.cashFlows
}
