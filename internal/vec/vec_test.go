package vec

import (
	"math"
	"math/rand/v2"
	"testing"
)

// testedOps lists each operation with the ulps by which its kernel may differ
// from its definition. Package math is itself accurate to about one ulp.
var testedOps = map[string]struct {
	*Op
	ulps float64
}{
	"Copy": {OpCopy, 0}, "Add": {OpAdd, 0}, "Sub": {OpSub, 0}, "Mul": {OpMul, 0}, "Div": {OpDiv, 0},
	"Neg": {OpNeg, 0}, "Abs": {OpAbs, 0}, "Min": {OpMin, 0}, "Max": {OpMax, 0},
	"Sqrt": {OpSqrt, 0}, "Floor": {OpFloor, 0}, "Hypot": {OpHypot, 0}, "Exp": {OpExp, 3}, "Log": {OpLog, 4},
	"Less": {OpLess, 0}, "LessEq": {OpLessEq, 0}, "Equal": {OpEqual, 0}, "Select": {OpSelect, 0},
	"And": {OpAnd, 0}, "Or": {OpOr, 0},
	"MulAdd": {OpMulAdd, 0}, "MulSub": {OpMulSub, 0}, "SubMul": {OpSubMul, 0},
}

// fusedResults has the alternative results that are allowed with fused multiply-add.
var fusedResults = map[*Op]func(a, b, c float64) float64{
	OpMulAdd: math.FMA,
	OpMulSub: func(a, b, c float64) float64 { return math.FMA(a, b, -c) },
	OpSubMul: func(a, b, c float64) float64 { return math.FMA(-a, b, c) },
}

var edgeCases = []float64{
	0, 1, math.NaN(), -1, 0.5, math.Pi, math.Pi / 2, 709, 711, -740, -750, 1 << 28, 1<<28 + 1, 1e22,
	1e200, 1e-200, 1e-310, math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(1), math.Inf(-1),
}

// generateValues mixes edge cases with ordinary values of many magnitudes.
func generateValues(r *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for k := range x {
		x[k] = r.NormFloat64()
		switch r.IntN(5) {
		case 0:
			x[k] = edgeCases[r.IntN(len(edgeCases))]
		case 1:
			x[k] *= math.Pow(10, 10*r.NormFloat64())
		case 2:
			x[k] *= 50
		}
	}
	return x
}

func isWithinULPs(got, expected, ulps float64) bool {
	ulp := math.Abs(expected) - math.Nextafter(math.Abs(expected), 0)
	return got == expected || math.IsNaN(got) && math.IsNaN(expected) || !math.IsInf(expected, 0) && math.Abs(got-expected) <= ulps*ulp
}

func TestKernelsMatchDefinitions(t *testing.T) {
	for name, op := range testedOps {
		r := rand.New(rand.NewPCG(1, 2))
		for trial := range 2000 {
			n := trial % 53
			var args [3]Operand
			for i := range args {
				x := generateValues(r, n+1)
				if op.Op == OpAnd || op.Op == OpOr {
					for k := range x {
						x[k] = edgeCases[r.IntN(3)]
					}
				}
				args[i] = Column(x)
				if r.IntN(4) == 0 {
					args[i] = Constant(x[0])
				}
			}
			got := make([]float64, n+1)
			got[n] = 7
			op.Apply(n, new(Column(got)), &args[0], &args[1], &args[2])
			if got[n] != 7 {
				t.Fatalf("%s wrote past %d elements", name, n)
			}
			for k := range n {
				a := args[0].data[k&args[0].mask]
				b := args[1].data[k&args[1].mask]
				c := args[2].data[k&args[2].mask]
				if expected := op.Evaluate(a, b, c); !isWithinULPs(got[k], expected, op.ulps) && (fusedResults[op.Op] == nil || !isWithinULPs(got[k], fusedResults[op.Op](a, b, c), 0)) {
					t.Fatalf("%s(%v, %v, %v) = %v, expected %v", name, a, b, c, got[k], expected)
				}
				single := []float64{0}
				op.Apply(1, new(Column(single)), new(Constant(a)), new(Constant(b)), new(Constant(c)))
				if !isWithinULPs(single[0], got[k], 0) {
					t.Fatalf("%s(%v, %v, %v) = %v alone, but %v as element %d of %d", name, a, b, c, single[0], got[k], k, n)
				}
			}
		}
	}
}

func TestSinCos(t *testing.T) {
	x := generateValues(rand.New(rand.NewPCG(3, 4)), 100_003)
	sin, cos := make([]float64, len(x)), make([]float64, len(x))
	SinCos(sin, cos, x)
	for k := range x {
		// Near a zero, package math has a small absolute error but not a small relative one.
		isClose := func(got, expected float64) bool {
			return isWithinULPs(got, expected, 3) || math.Abs(got-expected) <= 1e-22*math.Abs(x[k]) && math.Abs(x[k]) < 1e9
		}
		if s, c := math.Sincos(x[k]); !isClose(sin[k], s) || !isClose(cos[k], c) {
			t.Fatalf("SinCos(%v) = %v, %v, expected %v, %v", x[k], sin[k], cos[k], s, c)
		}
		var s, c [1]float64
		SinCos(s[:], c[:], x[k:k+1])
		if !isWithinULPs(s[0], sin[k], 0) || !isWithinULPs(c[0], cos[k], 0) {
			t.Fatalf("SinCos(%v) depends on the batch", x[k])
		}
	}
}

func TestExpInPlace(t *testing.T) {
	x := []float64{0, 1, math.Inf(-1), 1000, math.NaN()}
	Exp(x, x)
	for k, expected := range []float64{1, math.E, 0, math.Inf(1), math.NaN()} {
		if !isWithinULPs(x[k], expected, 1) {
			t.Errorf("element %d is %v, expected %v", k, x[k], expected)
		}
	}
	sin, cos := make([]float64, len(x)), make([]float64, len(x))
	if n := testing.AllocsPerRun(10, func() { Exp(x, x); SinCos(sin, cos, x) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkKernels(b *testing.B) {
	const n = 256
	x := make([]float64, n)
	for k := range x {
		x[k] = 0.1 + float64(k)/40
	}
	in := Column(x)
	out := Column(make([]float64, n))
	second := Column(make([]float64, n))
	for name, kernel := range map[string]Kernel{"Add": OpAdd.Apply, "Exp": OpExp.Apply, "Log": OpLog.Apply, "SinCos": SinCosKernel} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel(n, &out, &in, &second, &in)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/point")
		})
	}
}
