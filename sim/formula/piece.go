package formula

import "math"

// valueRange is a closed range of numbers, none of which is NaN.
type valueRange struct{ lo, hi float64 }

func (r valueRange) join(s valueRange) valueRange {
	return valueRange{min(r.lo, s.lo), max(r.hi, s.hi)}
}
func (r valueRange) clamp(v float64) float64 { return min(max(v, r.lo), r.hi) }
func (r valueRange) getMagnitude() float64   { return max(-r.lo, r.hi) }
func (r valueRange) toInterval() interval    { return interval{lo: r.lo, hi: r.hi} }

// piece is the polynomial of a [Table] between two breakpoints.
type piece struct {
	origin       float64    // its lower breakpoint
	coefficients [4]float64 // of the powers of x − origin, from the zeroth
	valueRange              // values are clamped to it, so that rounding never leaves it
}

func newConstantPiece(value float64) piece {
	return piece{coefficients: [4]float64{value}, valueRange: valueRange{value, value}}
}

func newPiece(from, to float64, coefficients [4]float64) piece {
	p := piece{from, coefficients, valueRange{-inf, inf}}
	p.valueRange = p.enclose(from, to)
	return p
}

func (p *piece) evaluate(x float64) float64 {
	if p.lo == p.hi { // also for an infinite x
		return p.lo
	}
	d, c := x-p.origin, &p.coefficients
	return p.clamp(c[0] + d*(c[1]+d*(c[2]+d*c[3])))
}

// enclose bounds the values from lo to hi, by those at the ends and at the stationary points between them.
func (p *piece) enclose(lo, hi float64) valueRange {
	first, last := p.evaluate(lo), p.evaluate(hi)
	r := valueRange{min(first, last), max(first, last)}
	c := &p.coefficients
	if c[2] == 0 && c[3] == 0 || lo == hi { // rounding is monotone
		return r
	}
	// The roots of c₁ + 2c₂d + 3c₃d², in the form without cancellation. Complex ones are NaN.
	q := -(c[2] + math.Copysign(math.Sqrt(c[2]*c[2]-3*c[1]*c[3]), c[2]))
	for _, root := range [2]float64{q / (3 * c[3]), c[1] / q} {
		if x := p.origin + root; lo < x && x < hi {
			value := p.evaluate(x)
			r = r.join(valueRange{value, value})
		}
	}
	d := hi - p.origin
	roundingError := 0x1p-48 * (math.Abs(c[0]) + d*(math.Abs(c[1])+d*(math.Abs(c[2])+d*math.Abs(c[3]))))
	return valueRange{p.clamp(r.lo - roundingError), p.clamp(r.hi + roundingError)}
}

// expandAbout returns the coefficients of the polynomial about another origin.
func (p *piece) expandAbout(origin float64) [4]float64 {
	d, c := origin-p.origin, &p.coefficients
	return [4]float64{c[0] + d*(c[1]+d*(c[2]+d*c[3])), c[1] + d*(2*c[2]+3*d*c[3]), c[2] + 3*d*c[3], c[3]}
}
