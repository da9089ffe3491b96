//go:build !purego

package vec

import "math"

// maxAngle is a conservative bound up to which range reduction with three terms of π/2 has full precision.
const maxAngle = 1 << 28

// vector is a constant broadcast to four lanes, for use as a memory operand.
type vector [4]float64

// constants holds the constants of the assembly code, which addresses them by offset.
type constants struct {
	zero, half, one           vector
	sign, magnitude, fraction vector // masks of a number's bits

	// Adding shifter rounds a number and leaves it in the low bits; rounder adds the exponent's bias too.
	shifter, rounder vector

	minNormal, minSumOfSquares, maxFloat vector
	expLow, expHigh                      vector // beyond these, the exponential is 0 or infinite
	log2e, ln2High, ln2Low, sqrtHalf     vector
	maxAngle, twoOverPi                  vector
	halfPi                               [3]vector // π/2 as a sum

	// Taylor coefficients, truncated where the next term is below one ulp.
	exp [14]vector // of e^r in r
	log [11]vector // of 2·atanh(s)/s in s²
	sin [8]vector  // of sin(r)/r in r²
	cos [9]vector  // of cos(r) in r²
}

//lint:ignore U1000 read by the assembly
var constantTable = newConstants()

func newConstants() constants {
	broadcast := func(v float64) vector { return vector{v, v, v, v} }
	mask := func(bits uint64) vector { return broadcast(math.Float64frombits(bits)) }
	const (
		ln2High    = 0x1.62e42fefa39efp-1
		halfPiHigh = 0x1.921fb54442d18p0
		halfPiMid  = 0x1.1a62633145c07p-54
	)
	c := constants{
		zero: broadcast(0), half: broadcast(0.5), one: broadcast(1),
		sign: mask(1 << 63), magnitude: mask(1<<63 - 1), fraction: mask(1<<52 - 1),
		shifter: broadcast(0x1.8p52), rounder: broadcast(0x1.8p52 + 1023),
		minNormal: broadcast(minNormal), minSumOfSquares: broadcast(minSumOfSquares), maxFloat: broadcast(math.MaxFloat64),
		expLow: broadcast(-746), expHigh: broadcast(710),
		log2e: broadcast(math.Log2E), ln2High: broadcast(ln2High), ln2Low: broadcast(math.Ln2 - ln2High), sqrtHalf: broadcast(math.Sqrt2 / 2),
		maxAngle: broadcast(maxAngle), twoOverPi: broadcast(2 / math.Pi),
		halfPi: [3]vector{broadcast(halfPiHigh), broadcast(halfPiMid), broadcast(math.Pi/2 - halfPiHigh - halfPiMid)},
	}
	for i := range c.exp {
		c.exp[i] = broadcast(1 / math.Gamma(float64(i+1)))
	}
	for i := range c.log {
		c.log[i] = broadcast(2 / float64(2*i+1))
	}
	for i := range c.sin {
		c.sin[i] = broadcast(float64(1-i%2*2) / math.Gamma(float64(2*i+2)))
	}
	for i := range c.cos {
		c.cos[i] = broadcast(float64(1-i%2*2) / math.Gamma(float64(2*i+1)))
	}
	return c
}
