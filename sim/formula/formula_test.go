package formula

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

type mapScope map[string]Node

func (s mapScope) Lookup(name string) (Node, bool) { n, ok := s[name]; return n, ok }
func (s mapScope) Names() []string                 { return slices.Sorted(maps.Keys(s)) }

// parseFormulas reads formulas of the inputs x, y and z.
func parseFormulas(texts ...string) (g *Graph, roots []Node, err error) {
	g = &Graph{}
	scope := mapScope{"x": g.Input(0), "y": g.Input(1), "z": g.Input(2)}
	for _, text := range texts {
		root, err := g.Parse(text, scope)
		if err != nil {
			return nil, nil, err
		}
		roots = append(roots, root)
	}
	return g, roots, nil
}

func mustParse(t interface{ Fatal(...any) }, texts ...string) (*Graph, []Node) {
	g, roots, err := parseFormulas(texts...)
	if err != nil {
		t.Fatal(texts, err)
	}
	return g, roots
}

// runAtPoint evaluates a program's n formulas at one point.
func runAtPoint(p *Program, n int, x []float64) []float64 {
	results := make([]float64, n)
	p.Run(slices.Collect(slices.Chunk(x, 1)), nil, slices.Collect(slices.Chunk(results, 1)), results[n-1:])
	return results
}

func isClose(actual, expected, tolerance float64) bool {
	return actual == expected || math.IsNaN(actual) && math.IsNaN(expected) || math.Abs(actual-expected) <= tolerance*(1+math.Abs(expected))
}

func TestKnownAnswers(t *testing.T) {
	nan := math.NaN()
	at := []float64{3, -2, 49}
	for text, expected := range map[string]float64{
		"1 + 2*x - y/4": 7.5, "x - y - z": -44, "z/7/7": 1, "+x - -y": 1, ".5 + 1. + 1e-1 + 2E1": 21.6,
		"-x^2": -9, "2^x^2": 512, "2**-y": 4, "2^-x": 0.125, "y^3": -8, "z^-1.5": 1.0 / 343, "z^0.5": 7, "x^0": 1,
		"y % x": 1, "x % y": -1, "-x % 2": 1, "5.5 % x": 2.5,
		"y < x < z": 1, "z > x > 2": 1, "x < z < 4": 0, "x >= 3 == 3 != y": 1, "(x > 0) + (y > 0)": 1,
		"not x < 1": 1, "not x > 1 or y < 0": 1, "x > 0 or y > 0 and z < 0": 1, "x and y": 1, "not not y": 1, "x > 0 AND NOT y > 0": 1,
		"x < 0 ? 1 : y < 0 ? 2 : 3": 2, "x > 0 ? y > 0 ? 1 : 2 : 3": 2, "y ? 1 : 2": 1,
		"sin(pi/6*x) + cos(pi*x)": 0, "tan(pi/12*x)": 1, "asin(x/6)": math.Pi / 6, "acos(x/6)": math.Pi / 3,
		"atan(x/3)": math.Pi / 4, "atan2(y, y)": -0.75 * math.Pi, "cosh(y) + sinh(y) - exp(y)": 0, "tanh(log(x))": 0.8,
		"abs(y) + sqrt(z)": 9, "sign(y) + 2*sign(x - 3)": -1, "floor(y/3)": -1,
		"min(x, y, z) + max(x, y, z)": 47, "hypot(x, y, 6)": 7, "hypot(x*1e200, 4e200)/1e200": 5,
		"−x² × 2·π ÷ pi": -18, "z⁻¹ ≤ 1 ≠ 0": 1, "x\u00a0+\n1": 4,
		"√z*x": 21, "-√(x² + 16)": -5, "1/√√16": 0.5, "2^√4": 4, "y ⩽ x ⩾ 1e−3": 1,

		// A NaN propagates, except from an operand that does not determine the result.
		"y < 0 ? 1 : log(y)": 1, "y > 0 and log(y) < 1": 0, "y < 0 or sqrt(y) > 1": 1,
		"min(sqrt(y), 1)": nan, "max(1, sqrt(y))": nan, "sqrt(y) < 1 ? 1 : 2": nan, "0*sqrt(y)": nan, "sqrt(y)^0": nan,
		"sign(log(y))": nan, "not log(y) > 0": nan, "x > 0 and log(y) > 0": nan, "y^0.3": nan,

		// A reciprocal or a fused product would be off by a bit that matters here.
		"floor(z/49)": 1, "z/49 >= 1": 1, "sqrt(0.1*3 - 0.1*x) + sqrt(0.1*x - 0.1*3)": 0,
	} {
		g, roots := mustParse(t, text)
		if actual := g.CompileFunction(roots[0]).At(at); !isClose(actual, expected, 1e-14) {
			t.Errorf("%s = %v at a point, expected %v", text, actual, expected)
		}
		if actual := runAtPoint(g.CompileProgram(roots...), 1, at)[0]; !isClose(actual, expected, 1e-14) {
			t.Errorf("%s = %v in a batch, expected %v", text, actual, expected)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for text, expected := range map[string]string{
		"":          "before the end",
		"x +":       "before the end",
		"2x":        `missing between "2" and "x"`,
		"(x)(y)":    "write a product with *",
		"x(y + 1)":  "x is not a function",
		"(x":        `expected ")"`,
		"x)":        `unexpected ")"`,
		"x ? y":     `expected ":"`,
		"0,5*x":     "decimals with a point",
		"x = 1":     `"=="`,
		"x && y":    `"and"`,
		"x and and": `before "and"`,
		"X":         `did you mean "x"`,
		"sqr(x)":    `did you mean "sqrt"`,
		"sin x":     "sin is a function",
		"tan(x, y)": "takes 1 argument",
		"max(x)":    "takes 2 arguments",
		"2√x":       `missing between "2" and "√"`,
		"√x²":       "ambiguous",
		"x²y":       `missing between "²" and "y"`,
		"x ≤ ≥ y":   `before "≥"`,
		"sin²(x)":   "sin(x)^2",
		"πx":        "as in π*x",
		"30°":       "radians",
		"x ≈ y":     `"≈" (U+2248)`,
		"1e999":     "too large",
		"x\u200b":   "U+200B",

		strings.Repeat("(", 1e5):          "levels deep",
		strings.Repeat("-", 1e3) + "x":    "levels deep",
		strings.Repeat("x + ", 3e4) + "1": "distinct numbers and operations",
	} {
		if _, _, err := parseFormulas(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.20q: got %v, expected an error with %q", text, err, expected)
		}
	}
}

func TestNamesShadowBuiltins(t *testing.T) {
	g := &Graph{}
	n, err := g.Parse("max(max, pi) + θ₁ + NOT", mapScope{"max": g.Const(1), "pi": g.Const(2), "θ₁": g.Const(3), "NOT": g.Const(4)})
	if v, _ := g.Value(n); err != nil || v != 9 {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestProgramsAreShort(t *testing.T) {
	for expected, texts := range map[int][]string{
		1: {"2*3*x/7*4 + y"},
		2: {"sin(x)", "cos(x)", "sin(x)*cos(x)"},
		3: {"(x + y)^4"},
		4: {"(x + y)*z", "(y + x)/z", "x"},
	} {
		g, roots := mustParse(t, texts...)
		if actual := len(g.CompileProgram(roots...).code.instructions); actual != expected {
			t.Errorf("%q takes %d instructions, expected %d", texts, actual, expected)
		}
	}
	g, roots := mustParse(t, strings.Repeat("abs(1 - ", 50)+"x"+strings.Repeat(")", 50))
	if actual := len(g.CompileProgram(roots...).code.scratch); actual != 2 {
		t.Errorf("a chain uses %d scratch columns, expected 2", actual)
	}
}

func TestMarginIsADistance(t *testing.T) {
	for text, expected := range map[string]float64{
		"x < 5": 2, "x >= 5": -2, "not x < 5": -2, "x <= 3": 0, "x < 3": strictTieMargin, "x == 1": -2, "x != 1": 2,
		"abs(x) < 4 and y > 0": -2, "abs(x) < 4 or y > 0": 1, "not (x < 4 or y > 0)": -1, "1 < 2 and x < 5": 2,
		"log(y) < 0": undefinedMargin, "not log(y) < 0": undefinedMargin, "log(y) < 0 or x < 5": 2,
	} {
		g, roots := mustParse(t, text)
		if actual := g.CompileFunction(g.Margin(roots[0])).At([]float64{3, -2}); actual != expected {
			t.Errorf("the margin of %s is %v, expected %v", text, actual, expected)
		}
	}
}

func TestBoundsAreTight(t *testing.T) {
	for text, expected := range map[string][2]float64{
		"x^2": {0, 4}, "x*y": {-4, 8}, "sin(x)": {math.Sin(-1), 1}, "cos(y)": {-1, math.Cos(4)}, "hypot(x, y)": {3, math.Sqrt(20)},
		"sqrt(x)": {0, math.Sqrt2}, "y > 0 ? y : log(-y)": {3, 4}, "y % 2.5": {0.5, 1.5}, "2^x": {0.5, 4},
	} {
		g, roots := mustParse(t, text)
		if lo, hi := g.CompileFunction(roots[0]).Bounds([]float64{-1, 3}, []float64{2, 4}); !isClose(lo, expected[0], 1e-13) || !isClose(hi, expected[1], 1e-13) {
			t.Errorf("%s has bounds [%v, %v], expected %v", text, lo, hi, expected)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{"x < 0 ? 2*y + 1 : (1 + 5*y^2)^(-1.5)", "not hypot(x, y) <= 1 != z or sin(x) % 2", "−x²·π"} {
		f.Add(text, 0.5, -2.0)
	}
	f.Fuzz(func(t *testing.T, text string, x, y float64) {
		g, roots, err := parseFormulas(text)
		if located, ok := errors.AsType[*Error](err); err != nil && (!ok || located.Offset > len(text)) {
			t.Fatalf("%#v has no position in %q", err, text)
		}
		if err != nil || math.IsNaN(x) || math.IsNaN(y) {
			return
		}
		at := []float64{x, y, 1}
		runAtPoint(g.CompileProgram(roots...), 1, at)
		checkMargin(t, g, roots[0], at, at, at)
	})
}
