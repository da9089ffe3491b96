package swing

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"bellmesh/internal/par"
	"bellmesh/sim"
)

// The columns of a sample: a path's total cash flow, then control variates whose means are exactly 0.
const (
	sumCashFlows = iota
	sumForwards  // the sum of the unit payoffs, minus its mean
	sumCalls     // the sum of their positive parts, minus the Black prices
	// The rest are returns of hedges. Each is the next day's price innovation times a quantity that is known
	// on the current day and predicts the remaining volume.
	hedgeConstant
	hedgeVolume
	hedgeMeanVolume
	hedgeMinRate
	hedgeMaxRate
	hedgeScore
	hedgePosition
	hedgeNextDayVolume // exposure to the next day's price only
	hedgeNextDay       // the same, independent of the volume
	hedgeSquaredShock  // the squared shock
	columnCount
)

// If Options.Paths is 0, paths are added until the standard error is targetRelativeError times the price,
// or maxSimulatedDays days have been simulated.
const (
	targetRelativeError = 5e-4
	maxSimulatedDays    = 5e7
	pathsPerIteration   = 1 << 14
	// minPaths and maxPaths bound [Options.Paths]. With fewer, fitting the control variates would bias the price.
	minPaths, maxPaths = 1000, 100_000_000
)

// estimatePrice prices policy on out-of-sample paths, and sets r.Price, r.StdErr and r.Paths.
func (p *problem) estimatePrice(ctx context.Context, policy policy, r *Result) error {
	pathLimit := p.Paths
	if pathLimit == 0 {
		pathLimit = p.scaleByEffort(min(maxSimulatedDays/float64(len(p.days)), 1<<20)/pathsPerIteration) * pathsPerIteration
	}
	days := slices.Clone(p.days)
	if p.Volatility == 0 {
		// The price is then independent of the z-score, which must not add noise to the policy.
		for k := range days {
			days[k].shockScale = 0
		}
	}
	samplers := make([]*sampler, par.ResolveWorkerCount(p.Workers))
	exposures := p.computeExposures()
	sample := mat.NewDense(pathsPerIteration, columnCount+1, nil)
	var factor *mat.Dense
	for r.Paths < pathLimit {
		batchCount := (min(pathLimit-r.Paths, pathsPerIteration) + batchSize - 1) / batchSize
		if err := par.For(ctx, p.Workers, batchCount, func(worker, b int) {
			if samplers[worker] == nil {
				samplers[worker] = &sampler{newPathBatch(days), p.bounds, exposures, policy.newRule(), sim.NewBatch(columnCount, batchSize)}
			}
			s := samplers[worker]
			s.simulate(p.newRandomStream(pricingStreams, r.Paths/batchSize+b), s.decide)
			s.computeColumns()
			for i := range batchSize {
				row := sample.RawRowView(b*batchSize + i)
				row[columnCount] = 1
				s.out.Point(i, row[:columnCount])
			}
		}); err != nil {
			return err
		}
		pathCount := min(pathLimit-r.Paths, pathsPerIteration)
		r.Paths += pathCount
		factor = updateQRFactor(factor, sample.Slice(0, pathCount, 0, columnCount+1))
		mean, stderr, err := regressOnControlVariates(factor, r.Paths)
		if err != nil {
			return err
		}
		r.Price = p.convertToPrice(mean)
		r.StdErr = p.Daily.Width() * stderr
		if p.Paths == 0 && r.StdErr <= max(targetRelativeError*math.Abs(r.Price), p.estimateRoundoff()) {
			break
		}
	}
	return nil
}

// updateQRFactor returns the QR factor R of a matrix after rows are appended to it. Least squares on R equal
// those on the matrix, so neither the sample nor its normal equations are needed.
func updateQRFactor(factor *mat.Dense, rows mat.Matrix) *mat.Dense {
	if factor != nil {
		var stacked mat.Dense
		stacked.Stack(factor, rows)
		rows = &stacked
	}
	var qr mat.QR
	var upper mat.Dense
	qr.Factorize(rows)
	qr.RTo(&upper)
	return mat.DenseCopyOf(upper.Slice(0, columnCount+1, 0, columnCount+1))
}

// regressOnControlVariates regresses the cash flow on the variates and a constant, and returns the intercept and its standard error.
func regressOnControlVariates(factor *mat.Dense, pathCount int) (mean, stderr float64, err error) {
	cashFlows := factor.ColView(sumCashFlows)
	variates := mat.DenseCopyOf(factor.Slice(0, columnCount+1, 1, columnCount+1))
	for j := range columnCount {
		column := mat.Col(nil, j, variates)
		if norm := floats.Norm(column, 2); norm > 0 {
			floats.Scale(1/norm, column)
		}
		variates.SetCol(j, column)
	}
	// A constant variate, such as the calls when no path is in the money, would be collinear with the intercept.
	for j := range columnCount - 1 {
		if math.Abs(mat.Dot(variates.ColView(j), variates.ColView(columnCount-1))) > 1-1e-9 {
			variates.SetCol(j, make([]float64, columnCount+1))
		}
	}
	// On simple contracts the variates are linearly dependent, so the matrix may be rank deficient.
	var svd mat.SVD
	if !svd.Factorize(variates, mat.SVDThin) {
		return 0, 0, errors.New("the simulated cash flow is not finite")
	}
	var fitted, residual mat.VecDense
	rank := svd.Rank(1e-8)
	svd.SolveVecTo(&fitted, cashFlows, rank)
	residual.MulVec(variates, &fitted)
	residual.SubVec(cashFlows, &residual)
	n := float64(pathCount)
	return fitted.AtVec(columnCount-1) / math.Sqrt(n), residual.Norm(2) / math.Sqrt(n*(n-float64(rank))), nil
}

// computeExposures returns, for each day, the derivative of the expected sum of the remaining discounted prices
// with respect to that day's price.
func (p *problem) computeExposures() []float64 {
	exposures := make([]float64, len(p.days)+1)
	persistence := math.Exp(-(p.Reversion + p.Rate) / daysPerYear)
	for k := len(p.days) - 1; k >= 0; k-- {
		exposures[k] = 1 + persistence*exposures[k+1]
	}
	return exposures
}

// sampler is one worker's workspace.
type sampler struct {
	*pathBatch
	bounds    volumeBounds
	exposures []float64
	decide    decisionRule
	out       sim.Batch
}

// computeColumns writes the sample columns of the last simulated batch to s.out.
func (s *sampler) computeColumns() {
	out := s.out
	final := s.bounds[len(s.days)]
	for _, column := range out {
		clear(column)
	}
	var meanVolume [batchSize]float64
	for k, d := range s.days {
		forward := d.forward - d.strike
		call := d.priceCall()
		for i, payoff := range s.payoff[k] {
			out[sumCashFlows][i] += payoff * (s.cumulative[k+1][i] - s.cumulative[k][i])
			if d.logStdDev >= minLogStdDev {
				out[sumForwards][i] += payoff - forward
				out[sumCalls][i] += (payoff+math.Abs(payoff))/2 - call
			}
		}
		if k+1 == len(s.days) || s.days[k+1].logStdDev < minLogStdDev {
			continue
		}
		inverseRemainingDays := 1 / float64(len(s.days)-k-1)
		exposure := s.exposures[k+1]
		feasible := s.bounds[k+1]
		inverseWidth := 1 / max(feasible.Width(), 1)
		for i, z := range s.score[k] {
			cumulative := s.cumulative[k+1][i]
			volume := cumulative - s.cumulative[k][i]
			innovation := s.innovation[k+1][i]
			totalInnovation := exposure * innovation
			shock := (s.score[k+1][i] - d.correlation*z) / d.shockScale
			meanVolume[i] += (volume - meanVolume[i]) / 16
			out[hedgeConstant][i] += totalInnovation
			out[hedgeVolume][i] += totalInnovation * volume
			out[hedgeMeanVolume][i] += totalInnovation * meanVolume[i]
			out[hedgeMinRate][i] += totalInnovation * clamp((final.Lo-cumulative)*inverseRemainingDays, 0, 1)
			out[hedgeMaxRate][i] += totalInnovation * clamp((final.Hi-cumulative)*inverseRemainingDays, 0, 1)
			out[hedgeScore][i] += totalInnovation * clamp(z, -1.5, 1.5)
			out[hedgePosition][i] += innovation * (cumulative - feasible.Lo) * inverseWidth
			out[hedgeNextDayVolume][i] += innovation * volume
			out[hedgeNextDay][i] += innovation
			out[hedgeSquaredShock][i] += exposure * (shock*shock - 1)
		}
	}
}

// minLogStdDev is the deviation below which a variate is mostly rounding error, whose mean need not be 0.
const minLogStdDev = 1e-9
