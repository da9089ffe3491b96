package formula

import (
	"math"

	"bellmesh/internal/vec"
)

// interval encloses the values of a formula over a box, as floating-point arithmetic computes them.
// Rounding is monotone, so + − × ÷ need no outward rounding.
type interval struct {
	lo, hi   float64 // of the values other than NaN; lo > hi if there are none
	mayBeNaN bool    // NaN may occur
}

var (
	inf            = math.Inf(1)
	onlyNaN        = interval{inf, -inf, true}
	entireInterval = interval{-inf, inf, true}
)

func newPointInterval(v float64) interval {
	if math.IsNaN(v) {
		return onlyNaN
	}
	return interval{v, v, false}
}

func (s interval) isEmpty() bool           { return s.lo > s.hi }
func (s interval) contains(v float64) bool { return s.lo <= v && v <= s.hi }
func (s interval) isUnbounded() bool       { return s.lo == -inf || s.hi == inf }
func (s interval) union(t interval) interval {
	return interval{min(s.lo, t.lo), max(s.hi, t.hi), s.mayBeNaN || t.mayBeNaN}
}

func computeHull(a, b, c, d float64) interval {
	return interval{lo: min(a, b, c, d), hi: max(a, b, c, d)}
}

// roundOutward widens s, because a library function is monotone only to within its rounding error.
func (s interval) roundOutward() interval {
	const down, up = 1 - 0x1p-46, 1 + 0x1p-46
	return interval{min(s.lo*down, s.lo*up), max(s.hi*down, s.hi*up), s.mayBeNaN}
}

// enclose applies an operation's interval extension, and handles NaN operands and NaN bounds for it. Unused
// operands must repeat a used one.
func (op *operation) enclose(a, b, c interval) interval {
	if op.traits&masksNaN != 0 {
		return op.bounds(a, b, c)
	}
	if a.isEmpty() || b.isEmpty() {
		return onlyNaN
	}
	s := op.bounds(a, b, c)
	if math.IsNaN(s.lo) || math.IsNaN(s.hi) {
		return entireInterval
	}
	s.mayBeNaN = s.mayBeNaN || a.mayBeNaN || b.mayBeNaN
	return s
}

func addBounds(a, b, _ interval) interval {
	return interval{a.lo + b.lo, a.hi + b.hi, a.isUnbounded() && b.isUnbounded()}
}
func subBounds(a, b, c interval) interval { return addBounds(a, negBounds(b, b, b), c) }
func negBounds(a, _, _ interval) interval { return interval{lo: -a.hi, hi: -a.lo} }
func absBounds(a, _, _ interval) interval {
	return interval{lo: max(a.lo, -a.hi, 0), hi: max(-a.lo, a.hi)}
}
func minBounds(a, b, _ interval) interval { return interval{lo: min(a.lo, b.lo), hi: min(a.hi, b.hi)} }
func maxBounds(a, b, _ interval) interval { return interval{lo: max(a.lo, b.lo), hi: max(a.hi, b.hi)} }
func floorBounds(a, _, _ interval) interval {
	return interval{lo: math.Floor(a.lo), hi: math.Floor(a.hi)}
}
func expBounds(a, _, _ interval) interval {
	return interval{lo: math.Exp(a.lo), hi: math.Exp(a.hi)}.roundOutward()
}

func mulBounds(a, b, _ interval) interval {
	s := computeHull(a.lo*b.lo, a.lo*b.hi, a.hi*b.lo, a.hi*b.hi)
	s.mayBeNaN = a.isUnbounded() || b.isUnbounded()
	return s
}

// squareOperation bounds a product whose factors are the same node, which is never negative.
var squareOperation = operation{bounds: func(a, _, _ interval) interval {
	a = absBounds(a, a, a)
	return interval{lo: a.lo * a.lo, hi: a.hi * a.hi}
}}

func divBounds(a, b, _ interval) interval {
	if b.contains(0) {
		return entireInterval
	}
	return computeHull(a.lo/b.lo, a.lo/b.hi, a.hi/b.lo, a.hi/b.hi)
}

func modBounds(a, b, _ interval) interval {
	if b.lo == b.hi && a.hi-a.lo < math.Abs(b.lo)/2 {
		if lo, hi := mod(a.lo, b.lo), mod(a.hi, b.lo); lo <= hi { // no jump in between
			return interval{lo: lo, hi: hi}
		}
	}
	return interval{min(b.lo, 0), max(b.hi, 0), a.isUnbounded() || b.contains(0)}
}

// powBounds uses that |a|^b is monotone in |a| and in b. A negative base needs an integer exponent.
func powBounds(a, b, _ interval) interval {
	corners := func(lo, hi float64) interval {
		return computeHull(math.Pow(lo, b.lo), math.Pow(lo, b.hi), math.Pow(hi, b.lo), math.Pow(hi, b.hi)).roundOutward()
	}
	s := interval{inf, -inf, false}
	if a.hi >= 0 {
		s = corners(max(a.lo, 0), math.Abs(a.hi))
	}
	if a.lo >= 0 {
		return s
	}
	magnitude := corners(max(-a.hi, 0), -a.lo)
	switch {
	case b.lo == b.hi && math.Mod(b.lo, 2) == 0:
		return s.union(magnitude)
	case b.lo == b.hi && math.Abs(math.Mod(b.lo, 2)) == 1:
		return s.union(negBounds(magnitude, magnitude, magnitude))
	case math.Ceil(b.lo) > b.hi && a.lo > -inf:
		return s.union(onlyNaN)
	}
	return s.union(interval{-magnitude.hi, magnitude.hi, true})
}

func hypotBounds(a, b, _ interval) interval {
	a, b = absBounds(a, a, a), absBounds(b, b, b)
	return interval{lo: vec.OpHypot.Evaluate(a.lo, b.lo, 0), hi: vec.OpHypot.Evaluate(a.hi, b.hi, 0)}.roundOutward()
}

func coshBounds(a, _, _ interval) interval {
	a = absBounds(a, a, a)
	return interval{lo: math.Cosh(a.lo), hi: math.Cosh(a.hi)}.roundOutward()
}

func atan2Bounds(y, x, _ interval) interval {
	if x.lo <= 0 && y.contains(0) { // the box meets the branch cut along the negative axis
		return interval{lo: -math.Pi, hi: math.Pi}
	}
	return computeHull(atan2(y.lo, x.lo), atan2(y.lo, x.hi), atan2(y.hi, x.lo), atan2(y.hi, x.hi)).roundOutward()
}

// newMonotoneBounds returns the interval extension of a function that is monotone on [lo, hi], and NaN elsewhere.
func newMonotoneBounds(f *vec.Op, lo, hi float64) func(a, _, _ interval) interval {
	return func(a, _, _ interval) interval {
		if a.hi < lo || a.lo > hi {
			return onlyNaN
		}
		p, q := f.Evaluate(max(a.lo, lo), 0, 0), f.Evaluate(min(a.hi, hi), 0, 0)
		return interval{min(p, q), max(p, q), a.lo < lo || a.hi > hi}.roundOutward()
	}
}

// newSinusoidBounds returns the interval extension of a sinusoid with a maximum at peakPhase.
func newSinusoidBounds(f func(float64) float64, peakPhase float64) func(a, _, _ interval) interval {
	return func(a, _, _ interval) interval {
		if max(-a.lo, a.hi) > 1e6 {
			return interval{-1, 1, a.isUnbounded()}
		}
		containsPhase := func(phase float64) bool {
			const tolerance = 1e-9 // in periods; covers the rounding of the quotients
			return math.Ceil((a.lo-phase)/(2*math.Pi)-tolerance) <= (a.hi-phase)/(2*math.Pi)+tolerance
		}
		p, q := f(a.lo), f(a.hi)
		s := computeHull(p, q, p, q).roundOutward()
		if s.hi > 1 || containsPhase(peakPhase) {
			s.hi = 1
		}
		if s.lo < -1 || containsPhase(peakPhase+math.Pi) {
			s.lo = -1
		}
		return s
	}
}

// newConditionInterval returns the interval of a condition, whose values are 0 and 1.
func newConditionInterval(mayBeTrue, mayBeFalse, nan bool) interval {
	s := interval{inf, -inf, nan}
	if mayBeTrue {
		s = s.union(newPointInterval(1))
	}
	if mayBeFalse {
		s = s.union(newPointInterval(0))
	}
	return s
}

func lessBounds(a, b, _ interval) interval {
	return newConditionInterval(a.lo < b.hi, a.hi >= b.lo, false)
}
func lessEqBounds(a, b, _ interval) interval {
	return newConditionInterval(a.lo <= b.hi, a.hi > b.lo, false)
}
func equalBounds(a, b, _ interval) interval {
	return newConditionInterval(a.lo <= b.hi && b.lo <= a.hi, a.lo < b.hi || b.lo < a.hi, false)
}
func andBounds(a, b, _ interval) interval {
	return newConditionInterval(a.contains(1) && b.contains(1), a.contains(0) || b.contains(0), a.mayBeNaN || b.mayBeNaN)
}
func orBounds(a, b, _ interval) interval {
	return newConditionInterval(a.contains(1) || b.contains(1), a.contains(0) && b.contains(0), a.mayBeNaN || b.mayBeNaN)
}

func selectBounds(a, b, c interval) interval {
	s := interval{inf, -inf, a.mayBeNaN}
	if a.contains(1) {
		s = s.union(b)
	}
	if a.contains(0) {
		s = s.union(c)
	}
	return s
}
