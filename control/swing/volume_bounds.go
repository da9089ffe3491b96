package swing

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/sim"
)

// volumeBounds holds the reachable and viable range of the normalized cumulative volume before each day, and after
// the last. That volume is Σ (q − Daily.Lo)/Daily.Width(), so it starts at 0 and grows by 0 to 1 a day.
// A policy that stays within these ranges satisfies all constraints of the contract.
type volumeBounds []sim.Interval

// computeVolumeBounds returns an error if no sequence of volumes satisfies the constraints.
func (c *Contract) computeVolumeBounds() (volumeBounds, error) {
	// Normalization comes last, because the daily range may have width 0.
	width := c.Daily.Width()
	sums := make(volumeBounds, c.Days+1)
	for k := 1; k <= c.Days; k++ {
		base := float64(float64(k) * c.Daily.Lo) // unfused, so that subtracting and adding it cancel
		roundoff := 1e-12 * float64(k) * max(math.Abs(c.Daily.Lo), math.Abs(c.Daily.Hi))
		sums[k] = sim.Interval{Lo: sums[k-1].Lo, Hi: sums[k-1].Hi + width}
		intersect := func(lo, hi float64) bool {
			r := sums[k]
			sums[k] = sim.Interval{Lo: r.Clamp(lo - base), Hi: r.Clamp(hi - base)}
			return lo-base <= r.Hi+roundoff && hi-base >= r.Lo-roundoff
		}
		if c.Stock != nil && !intersect(c.Opening-c.Stock.Hi, c.Opening-c.Stock.Lo) {
			return nil, fmt.Errorf("the bounds are infeasible: with daily volumes of %s, a stock that opens at %.10g leaves %s by day %d (a positive volume lowers it)",
				formatInterval(c.Daily), c.Opening, formatInterval(*c.Stock), k)
		}
		if r := sums[k]; k == c.Days && c.Total != nil && !intersect(c.Total.Lo, c.Total.Hi) {
			return nil, fmt.Errorf("the bounds are infeasible: the total must be in %s, but the other bounds allow only %s over %d days",
				formatInterval(*c.Total), formatInterval(sim.Interval{Lo: base + r.Lo, Hi: base + r.Hi}), k)
		}
	}
	for k := c.Days - 1; k > 0; k-- {
		sums[k] = sim.Interval{Lo: sums[k].Clamp(sums[k+1].Lo - width), Hi: sums[k].Clamp(sums[k+1].Hi)}
	}
	if width > 0 {
		for k, r := range sums {
			sums[k] = sim.Interval{Lo: r.Lo / width, Hi: r.Hi / width}
		}
	}
	return sums, nil
}

// restrictToFinal returns the bounds that lead to the cumulative volume final. The optimum ends at the largest
// final volume if every payoff is positive, and at the smallest if every payoff is negative.
func (b volumeBounds) restrictToFinal(final float64) volumeBounds {
	restricted := make(volumeBounds, len(b))
	for k, r := range b {
		restricted[k] = sim.Interval{Lo: r.Clamp(final - float64(len(b)-1-k)), Hi: r.Clamp(final)}
	}
	return restricted
}

// getNextRange returns the feasible range of the cumulative volume after day k.
func (b volumeBounds) getNextRange(k int, cumulative float64) (lower, upper float64) {
	r := b[k+1]
	return clamp(cumulative, r.Lo, r.Hi), clamp(cumulative+1, r.Lo, r.Hi)
}

// differentiateNextRange returns the derivatives of [volumeBounds.getNextRange] with respect to cumulative.
func (b volumeBounds) differentiateNextRange(k int, cumulative float64) (dLower, dUpper float64) {
	if cumulative > b[k+1].Lo {
		dLower = 1
	}
	if cumulative+1 < b[k+1].Hi {
		dUpper = 1
	}
	return dLower, dUpper
}

// clamp is several times faster than min and max, which handle NaNs and signed zeros.
func clamp(x, lo, hi float64) float64 {
	if x < lo {
		return lo
	}
	if x > hi {
		return hi
	}
	return x
}

// computeLevels returns ascending cumulative volumes for each interval of b: its ends, and the volumes that are a
// whole number of daily ranges from a later end. The optimal value is concave in the volume and linear between
// levels. An interval with more than maxCount(width) levels is subsampled to about that many.
func (b volumeBounds) computeLevels(maxCount func(width float64) float64) [][]float64 {
	const tolerance = 1e-9
	levels := make([][]float64, len(b)+1)
	var kinks []float64
	for k, r := range slices.Backward(b) {
		kinks = kinks[:0]
		for _, level := range levels[k+1] {
			kinks = append(kinks, level-1, level)
		}
		slices.Sort(kinks)
		levels[k] = subsampleLevels(kinks, r, tolerance)
		if n := maxCount(r.Width()); float64(len(levels[k])) > n {
			levels[k] = subsampleLevels(levels[k], r, r.Width()/n)
		}
	}
	return levels[:len(b)]
}

// subsampleLevels returns the ends of r and, between them, a subset of the sorted points about spacing apart.
// It keeps the last point before a larger gap, where a linear segment of the value begins.
func subsampleLevels(points []float64, r sim.Interval, spacing float64) []float64 {
	selected := []float64{r.Lo}
	for i, x := range points {
		step := x - selected[len(selected)-1]
		isBeforeGap := i+1 < len(points) && points[i+1]-x > 2*spacing
		if x < r.Hi-spacing/4 && (step >= spacing || step >= spacing/4 && isBeforeGap) {
			selected = append(selected, x)
		}
	}
	if r.Hi > r.Lo {
		selected = append(selected, r.Hi)
	}
	return selected
}
