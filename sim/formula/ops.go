package formula

import (
	"math"

	"bellmesh/internal/vec"
)

type opcode uint8

const (
	opConst opcode = iota
	opInput
	opAdd
	opSub
	opMul
	opDiv
	opMod
	opPow
	opNeg
	opLess
	opLessEq
	opEqual
	opAnd
	opOr
	opSelect
	opSin
	opCos
	opAsin
	opAcos
	opAtan
	opAtan2
	opSinh
	opCosh
	opTanh
	opExp
	opLog
	opSqrt
	opAbs
	opMin
	opMax
	opHypot
	opFloor
	opMargin
	opTable
	opCopy
	opMulAdd
	opMulSub
	opSubMul
)

type traits uint8

const (
	commutative       traits = 1 << iota // the two operands may be swapped
	variadic                             // a call may have more than two arguments
	logical                              // the result is a condition
	roundingSensitive                    // the last bit of an operand can make the result jump, or NaN
	masksNaN                             // a NaN operand need not make the result NaN
)

// operation describes an opcode.
type operation struct {
	name  string // if formulas can call it
	arity int
	*vec.Op
	bounds func(a, b, c interval) interval
	traits traits
}

var ops = [...]operation{
	opAdd:    {"", 2, vec.OpAdd, addBounds, commutative},
	opSub:    {"", 2, vec.OpSub, subBounds, 0},
	opMul:    {"", 2, vec.OpMul, mulBounds, commutative},
	opDiv:    {"", 2, vec.OpDiv, divBounds, 0},
	opMod:    {"", 2, liftBinary(mod), modBounds, roundingSensitive},
	opPow:    {"", 2, liftBinary(math.Pow), powBounds, roundingSensitive},
	opNeg:    {"", 1, vec.OpNeg, negBounds, 0},
	opLess:   {"", 2, vec.OpLess, lessBounds, logical | roundingSensitive},
	opLessEq: {"", 2, vec.OpLessEq, lessEqBounds, logical | roundingSensitive},
	opEqual:  {"", 2, vec.OpEqual, equalBounds, logical | roundingSensitive | commutative},
	opAnd:    {"", 2, vec.OpAnd, andBounds, logical | masksNaN | commutative},
	opOr:     {"", 2, vec.OpOr, orBounds, logical | masksNaN | commutative},
	opSelect: {"", 3, vec.OpSelect, selectBounds, masksNaN},
	opSin:    {"sin", 1, liftUnary(math.Sin), newSinusoidBounds(math.Sin, math.Pi/2), 0},
	opCos:    {"cos", 1, liftUnary(math.Cos), newSinusoidBounds(math.Cos, 0), 0},
	opAsin:   {"asin", 1, liftUnary(math.Asin), newMonotoneBounds(liftUnary(math.Asin), -1, 1), roundingSensitive},
	opAcos:   {"acos", 1, liftUnary(math.Acos), newMonotoneBounds(liftUnary(math.Acos), -1, 1), roundingSensitive},
	opAtan:   {"atan", 1, liftUnary(math.Atan), newMonotoneBounds(liftUnary(math.Atan), -inf, inf), 0},
	opAtan2:  {"atan2", 2, liftBinary(atan2), atan2Bounds, roundingSensitive},
	opSinh:   {"sinh", 1, liftUnary(math.Sinh), newMonotoneBounds(liftUnary(math.Sinh), -inf, inf), 0},
	opCosh:   {"cosh", 1, liftUnary(math.Cosh), coshBounds, 0},
	opTanh:   {"tanh", 1, liftUnary(math.Tanh), newMonotoneBounds(liftUnary(math.Tanh), -inf, inf), 0},
	opExp:    {"exp", 1, vec.OpExp, expBounds, 0},
	opLog:    {"log", 1, vec.OpLog, newMonotoneBounds(vec.OpLog, 0, inf), roundingSensitive},
	opSqrt:   {"sqrt", 1, vec.OpSqrt, newMonotoneBounds(vec.OpSqrt, 0, inf), roundingSensitive},
	opAbs:    {"abs", 1, vec.OpAbs, absBounds, 0},
	opMin:    {"min", 2, vec.OpMin, minBounds, commutative | variadic},
	opMax:    {"max", 2, vec.OpMax, maxBounds, commutative | variadic},
	opHypot:  {"hypot", 2, vec.OpHypot, hypotBounds, commutative | variadic},
	opFloor:  {"floor", 1, vec.OpFloor, floorBounds, roundingSensitive},
	opMargin: {"", 3, vec.Lift(computeMargin), marginBounds, roundingSensitive | masksNaN},
	opTable:  {"", 1, nil, nil, roundingSensitive}, // each table has its own; see [node.getOperation]

	// These arise only while compiling, the fused ones only for batches.
	opCopy:   {"", 1, vec.OpCopy, func(a, _, _ interval) interval { return a }, 0},
	opMulAdd: {"", 3, vec.OpMulAdd, nil, 0},
	opMulSub: {"", 3, vec.OpMulSub, nil, 0},
	opSubMul: {"", 3, vec.OpSubMul, nil, 0},
}

func liftUnary(f func(float64) float64) *vec.Op {
	return vec.Lift(func(a, _, _ float64) float64 { return f(a) })
}

// liftBinary vectorizes f. It propagates a NaN even where f would not, as in 1^NaN, and treats −0 as 0.
func liftBinary(f func(a, b float64) float64) *vec.Op {
	return vec.Lift(func(a, b, _ float64) float64 {
		if math.IsNaN(a) || math.IsNaN(b) {
			return math.NaN()
		}
		return f(a+0, b+0)
	})
}

// mod is the floored remainder, which has the sign of b.
func mod(a, b float64) float64 {
	r := math.Mod(a, b)
	if r != 0 && (r < 0) != (b < 0) {
		r += b
	}
	return r
}

// atan2 keeps the sign of y, which math.Atan2 loses when y/x underflows.
func atan2(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }
