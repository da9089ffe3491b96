package margin

// The solvers' margins lie between −1 and 1, in units of [Unit].
const (
	// Unit is the distance, as a fraction of the ranges, at which negative margins saturate.
	Unit = 1.0 / 4
	// GrowthTime is the time, in crossings of the box, in which [Block.Growth] compounds to the factor e.
	GrowthTime = 16
	// leastMagnitude is that of a row's margin, so that rounding does not change its sign.
	leastMagnitude = 1e-5
)

// ScaleClearance returns the margin of an available row that keeps a distance from the constraints, as a fraction of the ranges.
func ScaleClearance(distance float64) float32 { return float32(max(distance/Unit, leastMagnitude)) }

// ScaleViolation returns the margin of an unavailable row whose least distance from the constraints, which is negative, is given likewise.
func ScaleViolation(distance float64) float32 {
	return float32(min(max(distance/Unit, -1), -leastMagnitude))
}

// EstimateError returns the likely error of W, given its change across a cell. Where W is smooth, that is of second order in
// the change. It is at most a few times the change, as where W jumps.
func EstimateError(change float32) float32 {
	const curvature, maxCellCount = 20, 3
	return min(curvature*change*change, maxCellCount*change)
}

// KeepSigns gives every available row the margin limit, and every other −1. That is less accurate, but it replaces W where that has
// a plateau: if every run must touch a forcing constraint, as one must that lands on it, W is 0 on the whole feasible set, and the
// least weight on an infeasible state makes it negative.
func (b *Block) KeepSigns(limit float32) {
	for row, g := range b.Margin {
		if b.Margin[row] = -1; g >= 0 {
			b.Margin[row] = limit
		}
	}
}

// HasPlateau reports whether W misses a part of the feasible set that signs finds, which is its solution after [Block.KeepSigns].
func (e *Equation) HasPlateau(margins, signs []float32) bool {
	missedCount := 0
	for state, w := range margins {
		if w < 0 && signs[state] > e.Limit/2 {
			missedCount++
		}
	}
	return missedCount > CountFeasible(margins)/50
}

// CountFeasible returns the number of margins that are at least 0.
func CountFeasible(margins []float32) (count int) {
	for _, w := range margins {
		if w >= 0 {
			count++
		}
	}
	return count
}
