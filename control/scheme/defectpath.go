package scheme

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// largestDefectCount is the number of defects that stand for the errors of a path's decisions.
const largestDefectCount = 32

// defectWeights are the coefficients of an estimate; see [defectPath.estimateError]. They are calibrated on problems with
// known values, so that it covers the error at over 90% of the starts, and is typically 2 to 4 times as large.
type defectWeights struct{ rise, fall, largest float64 }

var (
	steadyPathWeights    = defectWeights{rise: 1.6, fall: 1.1, largest: 0.4}
	switchingPathWeights = defectWeights{rise: 1.4, fall: 0.25, largest: 1}
)

// defectPath is the end of a path of greedy rows, with the statistics of its discounted Bellman defects Q − V.
type defectPath struct {
	index int     // of its start in the caller's batch
	limit float64 // of the estimate

	state    []float64
	discount float64
	// The control and the displacement of the last row; nil and 0 at the start.
	control      []float64
	displacement [sim.MaxStates]float64
	hasSwitched  bool
	// recentDefect is a moving average of the defects' magnitudes, without the discount.
	recentDefect float64

	sum, highestSum, lowestSum float64                     // of the defects and the hold losses, and its extremes so far
	largest                    [largestDefectCount]float64 // magnitudes, in no order
}

// addDefect records the defect at the path's end.
func (p *defectPath) addDefect(defect float64) {
	p.recentDefect += 0.3 * (math.Abs(defect) - p.recentDefect)
	p.sum += p.discount * defect
	p.highestSum, p.lowestSum = max(p.highestSum, p.sum), min(p.lowestSum, p.sum)
	least := &p.largest[floats.MinIdx(p.largest[:])]
	*least = max(*least, p.discount*math.Abs(defect))
}

// estimateError returns the estimate of the error at the path's start, and a bound that it cannot fall below as the path goes on.
//
// The defects add up to the path's return J less V, and the error is that plus the path's own loss V* − J. The sum includes
// the loss of holding continuous controls, so on a path that never switches it is close to the error itself.
//
// Switches add a loss that no defect shows, where an interpolation error has changed a decision. A path makes few decisions
// that matter, and each loses up to about one of the largest defects. A fall of the sum is then mostly that loss,
// as when the path chatters beside a switching curve, while a rise is still an error of V.
//
// The rest of a truncated path is assumed to be like its beginning, and at most as long.
func (p *defectPath) estimateError() (estimate, lowerBound float64) {
	largestSum := 0.0
	for _, magnitude := range p.largest { // the rounding of floats.Sum depends on the address
		largestSum += magnitude
	}
	combine := func(w defectWeights) float64 { return w.rise*p.highestSum - w.fall*p.lowestSum + w.largest*largestSum }
	remainderFactor := 1 / max(1-p.discount, 0.5)
	if p.hasSwitched {
		return remainderFactor * combine(switchingPathWeights), combine(switchingPathWeights)
	}
	lowerBound = min(combine(steadyPathWeights), combine(switchingPathWeights))
	return remainderFactor * combine(steadyPathWeights), lowerBound
}
