package transition

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"bellmesh/sim"
)

// rule is a fixed quadrature of a shock: its values and their probabilities.
type rule struct{ values, weights []float64 }

// getSupport returns the largest magnitude of a continuous shock's standardized variable.
func getSupport(d sim.Distribution) float64 {
	if d == sim.Normal {
		return sim.MaxDeviations
	}
	return 1
}

// newRule returns the outcomes of a categorical shock, or the Gauss rule with order nodes. hasExtremes adds the
// ends of the support with the weight 0.
func newRule(s *sim.Shock, order int, hasExtremes bool) (r rule) {
	if s.Distribution == sim.Categorical {
		for index, p := range s.Probabilities {
			if p > 0 {
				r.values, r.weights = append(r.values, s.Values[index]), append(r.weights, p)
			}
		}
		return r
	}
	r = rule{make([]float64, order), make([]float64, order)}
	if s.Distribution == sim.Normal {
		quad.Hermite{}.FixedLocations(r.values, r.weights, math.Inf(-1), math.Inf(1))
		floats.Scale(math.Sqrt2, r.values)
	} else {
		quad.Legendre{}.FixedLocations(r.values, r.weights, -1, 1)
	}
	floats.Scale(1/floats.Sum(r.weights), r.weights)
	support := getSupport(s.Distribution)
	if hasExtremes {
		r.values, r.weights = append(r.values, -support, support), append(r.weights, 0, 0)
	}
	for index, z := range r.values {
		r.values[index] = s.Center + s.Scale*min(max(z, -support), support)
	}
	return r
}

// An adaptive rule bisects rootPanelCount equal panels of the support. The panel with the index i at the depth d
// has the halves 2i and 2i + 1 at the depth d + 1.
const (
	rootPanelCount = 6
	maxPanelDepth  = 16
	// tabulatedDepth is that up to which the weights of normal panels are exact. Below it the density is nearly linear.
	tabulatedDepth = 5
)

// getPanelBounds returns the start and the width of a panel, in the standardized variable.
func getPanelBounds(d sim.Distribution, depth, index int) (start, width float64) {
	width = 2 * getSupport(d) / float64(int(rootPanelCount)<<depth)
	return -getSupport(d) + float64(index)*width, width
}

// getPanelWeights returns the weights of a panel's start, middle and end, in proportion to probabilities.
// They integrate a parabola against the density exactly.
func getPanelWeights(d sim.Distribution, depth, index int) [3]float64 {
	start, width := getPanelBounds(d, depth, index)
	switch {
	case d == sim.Uniform:
		return [3]float64{width / 12, width / 3, width / 12}
	case depth <= tabulatedDepth:
		return getNormalWeights()[depth][index]
	}
	return [3]float64{width / 6 * normalDensity(start), width / 1.5 * normalDensity(start+width/2), width / 6 * normalDensity(start+width)}
}

func normalDensity(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }

// getNormalWeights tabulates getPanelWeights. In the tails a weight would be slightly negative,
// and the other two then integrate a line exactly.
var getNormalWeights = sync.OnceValue(func() (table [tabulatedDepth + 1][][3]float64) {
	fractions, weights := make([]float64, 8), make([]float64, 8)
	quad.Legendre{}.FixedLocations(fractions, weights, 0, 1)
	for depth := range table {
		for index := range rootPanelCount << depth {
			start, width := getPanelBounds(sim.Normal, depth, index)
			var sums [3]float64
			for j, s := range fractions {
				for node, basis := range [3]float64{(1 - s) * (1 - 2*s), 4 * s * (1 - s), s * (2*s - 1)} {
					sums[node] += width * weights[j] * normalDensity(start+s*width) * basis
				}
			}
			excess := min(sums[0], sums[2], 0) // the weights 1, −2, 1 vanish on lines
			table[depth] = append(table[depth], [3]float64{sums[0] - excess, sums[1] + 2*excess, sums[2] - excess})
		}
	}
	return table
})
