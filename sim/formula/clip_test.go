package formula

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestClippingKeepsEveryPointOfTheSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		formula := drawFormula(t)
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "path"), 0))
		length := math.Pow(10, 0.5-2*r.Float64())
		var start, end, deviation, inside [3]float64
		for i := range start {
			start[i] = 2 * r.NormFloat64()
			end[i] = start[i] + length*r.NormFloat64()
			deviation[i] = 1e-13 + float64(r.IntN(2))*length*r.Float64()/10
		}
		fraction := r.Float64()
		for i := range inside {
			inside[i] = start[i] + fraction*(end[i]-start[i]) + deviation[i]*float64(2*r.IntN(2)-1)
		}
		value, isWellConditioned := formula.evaluateIfWellConditioned(inside[:])
		if !isWellConditioned || math.IsNaN(value) {
			return
		}
		// The set is a thin shell through that point, so that any bound that is too tight excludes it.
		g, roots := mustParse(t, formula.text)
		shell := g.lessMargin(g.Abs(g.Sub(roots[0], g.Const(value))), g.Const(1e-8*(1+math.Abs(value))), false)
		excluded := runAtPoint(g.CompileClipping(shell, 3), 2, slices.Concat(start[:], end[:], deviation[:]))
		if excluded[0] > fraction || excluded[1] > 1-fraction {
			t.Fatalf("%s: the excluded fractions %v cover the fraction %v, which is in the set", formula.text, excluded, fraction)
		}
	})
}

func TestClippingIsOfSecondOrder(t *testing.T) {
	const length = 0.01
	// Each wall crosses the path from (0.597, 0.8) to (0.607, 0.8) at x = 0.6.
	for _, when := range []string{
		"abs(x - 0.75*y) <= 1e-9 and y <= 1", "abs(hypot(x, y) - 1) <= 1e-9 and abs(atan2(y, x)) >= 0.3", "x^2 + y^2 >= 1 and x^2 + y^2 <= 1 + 1e-9",
		"abs(sqrt(x^2 + y^2) - 1) < 1e-9 and (y < 0 or y > 0.5)", "abs(sin(x - 0.6)/y) < 1e-9", "abs(exp(x) % 1 - exp(0.6) + 1) < 1e-9",
	} {
		g, roots := mustParse(t, when)
		excluded := runAtPoint(g.CompileClipping(g.Margin(roots[0]), 3), 2, []float64{0.597, 0.8, 0, 0.597 + length, 0.8, 0, 0, 0, 0})
		if !(excluded[0] <= 0.3 && excluded[1] <= 0.7 && excluded[0]+excluded[1] > 1-length) {
			t.Errorf("%s: the excluded fractions are %v, expected 0.3 and 0.7 to within %v", when, excluded, length)
		}
	}
}
