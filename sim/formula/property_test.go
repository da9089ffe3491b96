package formula

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	_ "bellmesh/internal/seeded"
)

func init() { flag.Set("rapid.checks", "3000") } // a default, which the command line overrides

// randomFormula is a formula with a reference evaluator that shares no code with the compiler. The evaluator
// passes each intermediate result through round.
type randomFormula struct {
	text string
	eval func(x []float64, round func(float64) float64) float64
}

func boolToFloat(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

var referenceBinary = map[string]func(a, b float64) float64{
	"(%s + %s)":     func(a, b float64) float64 { return a + b },
	"(%s - %s)":     func(a, b float64) float64 { return a - b },
	"(%s * %s)":     func(a, b float64) float64 { return a * b },
	"(%s / %s)":     func(a, b float64) float64 { return a / b },
	"(%s %% %s)":    func(a, b float64) float64 { r := math.Remainder(a, b); return r + b*boolToFloat(r*b < 0) },
	"(%s < %s)":     func(a, b float64) float64 { return boolToFloat(a < b) },
	"(%s >= %s)":    func(a, b float64) float64 { return boolToFloat(a >= b) },
	"(%s == %s)":    func(a, b float64) float64 { return boolToFloat(a == b) },
	"(%s != %s)":    func(a, b float64) float64 { return boolToFloat(a != b) },
	"(%s ^ %s)":     math.Pow,
	"min(%s, %s)":   math.Min,
	"max(%s, %s)":   math.Max,
	"hypot(%s, %s)": math.Hypot,
	"atan2(%s, %s)": func(a, b float64) float64 { return math.Atan2(a+0, b+0) },
}

var referenceUnary = map[string]func(float64) float64{
	"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
	"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "exp": math.Exp, "log": math.Log, "sqrt": math.Sqrt,
	"abs": math.Abs, "floor": math.Floor,
	"-":    func(a float64) float64 { return -a },
	"not":  func(a float64) float64 { return boolToFloat(a == 0) },
	"sign": func(a float64) float64 { return boolToFloat(a > 0) - boolToFloat(a < 0) },
}

// numberGenerator favors multiples of 0.5, so that ties, zeros and integer exponents are common.
var numberGenerator = rapid.Custom(func(t *rapid.T) float64 {
	if rapid.Bool().Draw(t, "half") {
		return float64(rapid.IntRange(-6, 6).Draw(t, "halves")) / 2
	}
	return float64(rapid.IntRange(-500, 500).Draw(t, "steps")) / 97
})

// drawFormula takes the structure from a uniform generator, as rapid's is biased toward the first choices.
func drawFormula(t *rapid.T) randomFormula {
	r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "shape"), 0))
	return generateFormula(t, r, 1+r.IntN(4))
}

func generateFormula(t *rapid.T, r *rand.Rand, depth int) randomFormula {
	type rounding = func(float64) float64
	kind := r.IntN(14)
	if depth == 0 || kind < 2 {
		if i := r.IntN(5); i < 3 {
			return randomFormula{"xyz"[i : i+1], func(x []float64, _ rounding) float64 { return x[i] }}
		}
		v := numberGenerator.Draw(t, "constant")
		return randomFormula{fmt.Sprintf("(%v)", v), func([]float64, rounding) float64 { return v }}
	}
	a := generateFormula(t, r, depth-1)
	if kind < 5 {
		name := slices.Sorted(maps.Keys(referenceUnary))[r.IntN(len(referenceUnary))]
		return randomFormula{fmt.Sprintf("(%s(%s))", name, a.text), func(x []float64, round rounding) float64 {
			if v := a.eval(x, round); !math.IsNaN(v) {
				return round(referenceUnary[name](v))
			}
			return math.NaN()
		}}
	}
	b := generateFormula(t, r, depth-1)
	switch kind {
	case 5:
		c := generateFormula(t, r, depth-1)
		return randomFormula{fmt.Sprintf("(%s ? %s : %s)", a.text, b.text, c.text), func(x []float64, round rounding) float64 {
			switch v := a.eval(x, round); {
			case math.IsNaN(v):
				return v
			case v != 0:
				return b.eval(x, round)
			}
			return c.eval(x, round)
		}}
	case 6, 7:
		word := []string{"and", "or"}[kind-6]
		decisive := kind == 7
		return randomFormula{fmt.Sprintf("(%s %s %s)", a.text, word, b.text), func(x []float64, round rounding) float64 {
			result := boolToFloat(!decisive)
			for _, v := range []float64{a.eval(x, round), b.eval(x, round)} {
				if math.IsNaN(v) {
					result = v
				} else if (v != 0) == decisive {
					return boolToFloat(decisive)
				}
			}
			return result
		}}
	}
	form := slices.Sorted(maps.Keys(referenceBinary))[r.IntN(len(referenceBinary))]
	if kind < 10 {
		form = "(%s " + string("+-*/"[r.IntN(4)]) + " %s)"
	}
	return randomFormula{fmt.Sprintf(form, a.text, b.text), func(x []float64, round rounding) float64 {
		if v, w := a.eval(x, round), b.eval(x, round); !math.IsNaN(v) && !math.IsNaN(w) {
			return round(referenceBinary[form](v, w))
		}
		return math.NaN()
	}}
}

// evaluateIfWellConditioned returns the value at x, and whether it is insensitive to rounding and overflow.
func (e randomFormula) evaluateIfWellConditioned(x []float64) (float64, bool) {
	ok := true
	r := rand.New(rand.NewPCG(1, 1))
	expected := e.eval(x, func(v float64) float64 { ok = ok && math.Abs(v) <= 1e9; return v })
	for range 30 {
		ok = ok && isClose(e.eval(x, func(v float64) float64 { return v + (r.Float64()-0.5)*1e-12*math.Abs(v) }), expected, 1e-9)
	}
	return expected, ok
}

func TestCompiledEqualsReference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawFormula(t), drawFormula(t)
		formulas := []randomFormula{a, b, a}
		g, roots := mustParse(t, a.text, b.text, a.text)
		x := rapid.SliceOfN(numberGenerator, 3, 3).Draw(t, "x")
		for k, actual := range runAtPoint(g.CompileProgram(roots...), len(roots), x) {
			single := g.CompileFunction(roots[k]).At(x)
			if expected, ok := formulas[k].evaluateIfWellConditioned(x); ok && !(isClose(actual, expected, 1e-9) && isClose(single, expected, 1e-9)) {
				t.Fatalf("%s = %v in a batch and %v at a point, expected %v", formulas[k].text, actual, single, expected)
			}
		}
	})
}

func TestPointsDoNotDependOnTheBatch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	columns := make([][]float64, 3)
	for i := range 3 * (2*chunkSize + 23) {
		columns[i%3] = append(columns[i%3], 2*r.NormFloat64())
	}
	rapid.Check(t, func(t *rapid.T) {
		g, roots := mustParse(t, drawFormula(t).text)
		p := g.CompileProgram(roots...)
		out := make([]float64, len(columns[0])-rapid.IntRange(0, len(columns[0])-1).Draw(t, "fewer"))
		p.Run(columns[:2], columns[2:], nil, out)
		for k := len(out) - 1; k >= 0; k -= 37 {
			if single := runAtPoint(p, 1, []float64{columns[0][k], columns[1][k], columns[2][k]})[0]; !isClose(out[k], single, 0) {
				t.Fatalf("point %d of %d is %v, but %v alone", k, len(out), out[k], single)
			}
		}
	})
}

func TestBoundsAndMargins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := drawFormula(t).text
		t.Log(text) // shown on failure
		g, roots := mustParse(t, text)
		var lo, x, hi []float64
		for range 3 {
			three := slices.Sorted(slices.Values(rapid.SliceOfN(numberGenerator, 3, 3).Draw(t, "side")))
			lo = append(lo, three[0])
			x = append(x, three[1])
			hi = append(hi, three[2])
		}
		for _, at := range [][]float64{lo, x, hi} {
			checkMargin(t, g, roots[0], lo, at, hi)
			checkMargin(t, g, roots[0], at, at, at)
		}
	})
}

// checkMargin checks that bounds over a box enclose the value and the margin at x in it,
// and that the margin's sign tells whether the formula holds.
func checkMargin(t interface{ Fatalf(string, ...any) }, g *Graph, root Node, lo, x, hi []float64) {
	f, m := g.CompileFunction(root), g.CompileFunction(g.Margin(root))
	value, margin := f.At(x), m.At(x)
	if lower, upper := f.Bounds(lo, hi); !math.IsNaN(value) && !(lower <= value && value <= upper) {
		t.Fatalf("the value %v at %v is outside [%v, %v]", value, x, lower, upper)
	}
	if lower, upper := m.Bounds(lo, hi); !(lower <= margin && margin <= upper) {
		t.Fatalf("the margin %v at %v is outside [%v, %v]", margin, x, lower, upper)
	}
	if (margin >= 0) != (value != 0 && !math.IsNaN(value)) {
		t.Fatalf("the margin is %v at %v, where the condition is %v", margin, x, value)
	}
}
