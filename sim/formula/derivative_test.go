package formula

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"pgregory.net/rapid"
)

func TestDerivativesMatchDifferences(t *testing.T) {
	formulas, compared := 0, 0
	rapid.Check(t, func(t *rapid.T) {
		formulas++
		g, roots := mustParse(t, drawFormula(t).text)
		x := []float64{numberGenerator.Draw(t, "x") + 0.0137, numberGenerator.Draw(t, "y") + 0.0291, numberGenerator.Draw(t, "z") - 0.0073} // avoids ties
		root := roots[0]
		for order := range 2 {
			i := rapid.IntRange(0, 2).Draw(t, "input")
			f := g.CompileFunction(root)
			slope := func(from, to float64) float64 {
				a, b := slices.Clone(x), slices.Clone(x)
				a[i], b[i] = x[i]+from, x[i]+to
				return (f.At(b) - f.At(a)) / (to - from)
			}
			root = g.Differentiate(g.Input(i), root)[0]
			expected := slope(-1e-6, 1e-6)
			actual := runAtPoint(g.CompileProgram(root), 1, x)[0]
			tolerance := 1e-4 * (1 + math.Abs(expected))
			if !(math.Abs(slope(0, 1e-5)-slope(-1e-5, 0)) < tolerance && math.Abs(f.At(x)) < 1e4) || math.IsNaN(actual) {
				return // not smooth here, or through an infinity
			}
			compared++
			if !scalar.EqualWithinAbs(actual, expected, tolerance) {
				t.Fatalf("derivative %d by input %d at %v is %v, expected %v", order+1, i, x, actual, expected)
			}
		}
	})
	if compared < formulas {
		t.Errorf("only %d derivatives were compared, of %d formulas", compared, formulas)
	}
}

func TestDerivativesAtDomainBoundaries(t *testing.T) {
	for _, text := range []string{"sqrt(max(x, 0))", "max(x, 0)^0.7", "max(x, 0)^y", "x > 0 ? log(x) : 0", "hypot(x + 1, z)"} {
		g, roots := mustParse(t, text)
		slope := g.DifferentiateAlong(map[Node]Node{g.Input(0): g.Const(1), g.Input(1): g.Const(1)}, roots...)[0]
		if actual := g.CompileFunction(slope).At([]float64{-1, 0.5, 0}); actual != 0 {
			t.Errorf("the slope of %s is %v", text, actual)
		}
	}
}

func TestBreaks(t *testing.T) {
	for expected, texts := range map[string][]string{
		"smooth": {"x*sin(y)/z", "sqrt(x)^3"},
		"kink": {"max(x - 1, 0)", "abs(x)", "x > 1 ? x - 1 : 0", "(x > y)*(x - y)", "x < 2 ? x : 2", "x + y > 1 ? (x + y - 1)^2 : 0",
			"sqrt(x^2)", "x/(1 + abs(x))", "abs(x)/y", "1/max(x, 1)"},
		"jump": {"x > 1", "x > 1 ? x : 0", "sign(x)", "floor(x)", "x % 2", "(x > 1)*(x - 1) + (x > 1)", "x > 1 ? (x - 1)*(y > 0) : 0", "not x",
			"x/abs(x)", "abs(x - y)/(x - y)", "max(x - 1, 0)/(x - 1)", "x/sqrt(x^2)"},
	} {
		for _, text := range texts {
			g, roots := mustParse(t, text)
			actual := "smooth"
			breaks := g.FindDiscontinuities(roots...)
			if slices.ContainsFunc(breaks, func(b Discontinuity) bool { return b.IsJump }) {
				actual = "jump"
			} else if len(breaks) > 0 {
				actual = "kink"
			}
			if actual != expected {
				t.Errorf("%s: %s, expected %s", text, actual, expected)
			}
		}
	}
}
