package vec

import "math"

const (
	minNormal       = 0x1p-1022
	minSumOfSquares = 0x1p-960 // a sum of squares above this has lost no bits to underflow
)

// The operations that have vector kernels. A condition is 1, 0, or NaN for unknown.
var (
	OpCopy   = &Op{identity, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, identity) }}
	OpAdd    = &Op{add, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, add) }}
	OpSub    = &Op{sub, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, sub) }}
	OpMul    = &Op{mul, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, mul) }}
	OpDiv    = &Op{div, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, div) }}
	OpMulAdd = &Op{mulAdd, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, mulAdd) }} // a·b + c
	OpMulSub = &Op{mulSub, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, mulSub) }} // a·b − c
	OpSubMul = &Op{subMul, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, subMul) }} // c − a·b
	OpNeg    = &Op{neg, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, neg) }}
	OpAbs    = &Op{abs, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, abs) }}
	OpMin    = &Op{minimum, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, minimum) }}
	OpMax    = &Op{maximum, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, maximum) }}
	OpSqrt   = &Op{sqrt, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, sqrt) }}
	OpFloor  = &Op{floor, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, floor) }}
	OpHypot  = &Op{hypot, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, hypot) }}
	OpExp    = &Op{exp, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, exp) }}
	OpLog    = &Op{log, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, log) }}
	OpLess   = &Op{less, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, less) }}
	OpLessEq = &Op{lessEq, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, lessEq) }}
	OpEqual  = &Op{equal, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, equal) }}
	OpAnd    = &Op{and, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, and) }}                 // of conditions
	OpOr     = &Op{or, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, or) }}                   // of conditions
	OpSelect = &Op{selectValue, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, selectValue) }} // a ? b : c
)

func identity(a, _, _ float64) float64 { return a }
func add(a, b, _ float64) float64      { return a + b }
func sub(a, b, _ float64) float64      { return a - b }
func mul(a, b, _ float64) float64      { return a * b }
func div(a, b, _ float64) float64      { return a / b }
func mulAdd(a, b, c float64) float64   { return a*b + c }
func mulSub(a, b, c float64) float64   { return a*b - c }
func subMul(a, b, c float64) float64   { return c - a*b }
func neg(a, _, _ float64) float64      { return -a }
func abs(a, _, _ float64) float64      { return math.Abs(a) }
func minimum(a, b, _ float64) float64  { return min(a, b) }
func maximum(a, b, _ float64) float64  { return max(a, b) }
func sqrt(a, _, _ float64) float64     { return math.Sqrt(a) }
func floor(a, _, _ float64) float64    { return math.Floor(a) }
func exp(a, _, _ float64) float64      { return math.Exp(a) }
func less(a, b, _ float64) float64     { return encodeCondition(a < b, a >= b) }
func lessEq(a, b, _ float64) float64   { return encodeCondition(a <= b, a > b) }
func equal(a, b, _ float64) float64    { return encodeCondition(a == b, a < b || a > b) }
func and(a, b, _ float64) float64      { return encodeCondition(a == 1 && b == 1, a == 0 || b == 0) }
func or(a, b, _ float64) float64       { return encodeCondition(a == 1 || b == 1, a == 0 && b == 0) }

func encodeCondition(isTrue, isFalse bool) float64 {
	switch {
	case isTrue:
		return 1
	case isFalse:
		return 0
	}
	return math.NaN()
}

func selectValue(a, b, c float64) float64 {
	switch {
	case math.IsNaN(a):
		return a
	case a != 0:
		return b
	}
	return c
}

func log(a, _, _ float64) float64 {
	if 0 < a && a < minNormal { // math.Log is wrong for subnormal numbers on amd64
		return math.Log(a*0x1p54) - 54*math.Ln2
	}
	return math.Log(a)
}

func hypot(a, b, _ float64) float64 {
	if sum := float64(a*a) + float64(b*b); isSafeSumOfSquares(sum) {
		return math.Sqrt(sum)
	}
	return math.Hypot(a, b) + min(0, math.Abs(a), math.Abs(b)) // an infinity must not hide a NaN
}

// isSafeSumOfSquares reports whether a sum of two squares neither overflowed nor lost bits to underflow.
func isSafeSumOfSquares(sum float64) bool { return minSumOfSquares <= sum && sum <= math.MaxFloat64 }

func sinCosPortable(n int, sin, a, cos *Operand) {
	for k := range n {
		sin.data[k], cos.data[k] = math.Sincos(a.data[k&a.mask])
	}
}
