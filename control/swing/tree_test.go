package swing

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
)

// The largest relative difference is 5.6e-5, at strike 20 with a total, where the reference is itself a grid solution.
func TestTreeMatchesReferencePrices(t *testing.T) {
	for strike, expected := range map[float64][2]float64{5: {32760.00, 29389.8}, 10: {21844.04, 19893.6}, 15: {11381.27, 10707.3}, 20: {3965.52, 2683.2}} {
		for i, c := range []Contract{newGasContract(364, nil), newGasContract(364, newInterval(1300, 1900))} {
			c.Strike = strike
			if r := must(Price(t.Context(), c, Options{Workers: 1})); !scalar.EqualWithinAbs(r.Price/expected[i], 1, 1.1e-4) || r.StdErr != 0 {
				t.Errorf("strike %v, total %v: %v ± %v, expected %v", strike, c.Total, r.Price, r.StdErr, expected[i])
			}
		}
	}
}

// computeVariance returns Var X(t).
func computeVariance(c Contract, t float64) float64 {
	if c.Reversion == 0 {
		return t
	}
	return (1 - math.Exp(-2*c.Reversion*t)) / (2 * c.Reversion)
}

// The largest relative error is 8.4e-6, from the kink between two nodes.
func TestUnconstrainedTreeMatchesBlackCalls(t *testing.T) {
	normal := func(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
	for _, c := range []Contract{
		{Days: 2, Strike: 20, Reversion: 4, Volatility: 0.7},
		{Days: 30, Strike: 26, Reversion: 1, Volatility: 0.5, Rate: -0.02},
		{Days: 200, Strike: 30, Volatility: 3.5, Rate: 0.05},
		{Days: 100, Strike: 20, Reversion: 2000, Volatility: 9},
	} {
		c.Forward, c.Daily = 20, *newInterval(-1, 6)
		expected := 0.0
		for k := range c.Days {
			time := float64(k) / 365
			call := max(c.Forward-c.Strike, 0)
			if s := c.Volatility * math.Sqrt(computeVariance(c, time)); s > 0 {
				d := math.Log(c.Forward/c.Strike)/s + s/2
				call = c.Forward*normal(d) - c.Strike*normal(d-s)
			}
			expected += math.Exp(-c.Rate*time) * (7*call - (c.Forward - c.Strike))
		}
		if got := must(Price(t.Context(), c, Options{Workers: 1})).Price; !scalar.EqualWithinAbs(got/expected, 1, 2e-5) {
			t.Errorf("%+v: %v, expected %v", c, got, expected)
		}
	}
}

// priceByEnumeration enumerates every integer volume from every integer sum, on one grid of X. The bounds must be integers.
func priceByEnumeration(c Contract) float64 {
	const nodes, forbidden = 301, -1e30
	halfWidth := 6 * math.Sqrt(computeVariance(c, float64(c.Days)/365))
	xs := floats.Span(make([]float64, nodes), -halfWidth, halfWidth)
	weights := make([][]float64, nodes)
	for i, x := range xs {
		for _, y := range xs {
			weights[i] = append(weights[i], math.Exp(-math.Pow(y-x*math.Exp(-c.Reversion/365), 2)/(2*computeVariance(c, 1.0/365))))
		}
		floats.Scale(1/floats.Sum(weights[i]), weights[i])
	}
	cache := map[[2]float64][]float64{}
	var continuation func(k int, sum float64) []float64 // the mean value from day k on, at each X of the day before
	computeValues := func(k int, sum float64) []float64 {
		time := float64(k) / 365
		values := make([]float64, nodes)
		floats.AddConst(forbidden, values)
		for q := c.Daily.Lo; q <= c.Daily.Hi; q++ {
			for i, nextValue := range continuation(k+1, sum+q) {
				price := c.Forward * math.Exp(c.Volatility*xs[i]-c.Volatility*c.Volatility*computeVariance(c, time)/2)
				values[i] = max(values[i], nextValue+math.Exp(-c.Rate*time)*q*(price-c.Strike))
			}
		}
		return values
	}
	continuation = func(k int, sum float64) []float64 {
		key := [2]float64{float64(k), sum}
		if cache[key] == nil {
			means := make([]float64, nodes)
			if c.Stock != nil && !c.Stock.Contains(c.Opening-sum) || k == c.Days && c.Total != nil && !c.Total.Contains(sum) {
				floats.AddConst(forbidden, means)
			} else if k < c.Days {
				values := computeValues(k, sum)
				for i := range means {
					means[i] = floats.Dot(weights[i], values)
				}
			}
			cache[key] = means
		}
		return cache[key]
	}
	return computeValues(0, 0)[nodes/2]
}

// The two discretizations differ by at most 9.3e-5, relative.
func TestTreeMatchesEnumeration(t *testing.T) {
	minimum := newGasContract(7, newInterval(23, 23))
	open := newStorageContract(9)
	minimum.Daily.Lo = 1
	minimum.Reversion = 50
	minimum.Rate = 0.3
	open.Daily = *newInterval(-3, 4)
	open.Total = nil
	open.Opening = 5
	open.Strike = 19
	for _, c := range []Contract{newGasContract(8, newInterval(17, 34)), newGasContract(3, newInterval(0, 2)), minimum, newStorageContract(10), open} {
		if got, expected := must(Price(t.Context(), c, Options{Workers: 1})).Price, priceByEnumeration(c); !scalar.EqualWithinAbs(got/expected, 1, 2e-4) {
			t.Errorf("%+v: %v, expected %v", c, got, expected)
		}
	}
}
