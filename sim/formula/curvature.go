package formula

import (
	"math"
	"math/bits"
)

// Curvature is a set of properties that a formula provably has, as a function of some inputs.
type Curvature uint8

// The properties.
const (
	Convex Curvature = 1 << iota
	Concave
	// Harmonic is the form a + b cos(z) + c sin(z), for one input z.
	Harmonic

	Affine      = Convex | Concave
	independent = Affine | Harmonic
)

// Has reports whether c includes all the given properties.
func (c Curvature) Has(properties Curvature) bool { return c&properties == properties }

func (c Curvature) negate() Curvature { return c&Harmonic | (c&Convex)<<1 | (c&Concave)>>1 }

// ProveCurvature returns the curvature of a formula in the inputs of a mask, for every value of the other inputs
// in the box from lo to hi. It applies the composition rules of disciplined convex programming.
func (g *Graph) ProveCurvature(root Node, mask uint64, lo, hi []float64) Curvature {
	p := curvatureProver{g, mask, lo, hi, map[Node]Curvature{}}
	return p.getCurvature(root)
}

type curvatureProver struct {
	*Graph
	mask   uint64
	lo, hi []float64
	cache  map[Node]Curvature
}

func (p *curvatureProver) getCurvature(id Node) Curvature {
	c, ok := p.cache[id]
	if !ok {
		c = p.deriveCurvature(id)
		p.cache[id] = c
	}
	return c
}

func (p *curvatureProver) isIndependent(id Node) bool { return p.inputMasks[id]&p.mask == 0 }

func (p *curvatureProver) deriveCurvature(id Node) Curvature {
	if p.isIndependent(id) {
		return independent
	}
	n := p.nodes[id]
	if n.op == opInput {
		return Affine
	}
	a, b := n.args[0], n.args[len(n.operands())-1]
	if n.op == opMargin {
		return p.getCurvature(n.args[1]) & p.getCurvature(a).negate()
	}
	ofA, ofB := p.getCurvature(a), p.getCurvature(b)
	switch {
	case n.op == opAdd:
		return ofA & ofB
	case n.op == opSub:
		return ofA & ofB.negate()
	case n.op == opNeg:
		return ofA.negate()
	case n.op == opMul && p.isIndependent(a):
		return p.scale(ofB, a)
	case (n.op == opMul || n.op == opDiv) && p.isIndependent(b):
		return p.scale(ofA, b)
	case n.op == opDiv && p.isIndependent(a):
		base, exponent := p.splitPower(b)
		return p.scale(p.derivePower(base, -exponent), a)
	case n.op == opSelect && p.isIndependent(a):
		return p.getCurvature(n.args[1]) & ofB
	case n.op == opMax, n.op == opExp:
		return ofA & ofB & Convex
	case n.op == opMin, n.op == opLog:
		return ofA & ofB & Concave
	case (n.op == opAbs || n.op == opHypot || n.op == opCosh) && (ofA & ofB).Has(Affine):
		return Convex
	case (n.op == opSin || n.op == opCos) && ofA.Has(Affine):
		return p.deriveSinusoid(a)
	case n.op == opTable && ofA.Has(Affine):
		return n.table.proveCurvature(p.CompileFunction(a).Bounds(p.lo, p.hi))
	}
	if base, exponent := p.splitPower(id); base != id {
		return p.derivePower(base, exponent)
	}
	return 0
}

// scale returns the curvature of a formula's product with an independent factor.
func (p *curvatureProver) scale(c Curvature, factor Node) Curvature {
	if c == c.negate() {
		return c
	}
	switch lower, upper := p.CompileFunction(factor).Bounds(p.lo, p.hi); {
	case lower >= 0:
		return c
	case upper <= 0:
		return c.negate()
	}
	return c & c.negate()
}

// splitPower writes a formula as a constant power of a base, which is the formula itself if it is no power.
func (p *curvatureProver) splitPower(id Node) (base Node, exponent float64) {
	n := p.nodes[id]
	switch n.op {
	case opSqrt:
		return n.args[0], 0.5
	case opPow:
		if exponent, isConstant := p.Value(n.args[1]); isConstant {
			return n.args[0], exponent
		}
	case opMul:
		if n.args[0] == n.args[1] {
			return n.args[0], 2
		}
		first, firstExponent := p.splitPower(n.args[0])
		second, secondExponent := p.splitPower(n.args[1])
		switch {
		case first == second:
			return first, firstExponent + secondExponent
		case n.args[0] == second: // the first operand is the older node
			return second, 1 + secondExponent
		}
	}
	return id, 1
}

func (p *curvatureProver) derivePower(base Node, exponent float64) Curvature {
	c := p.getCurvature(base)
	if c.Has(Affine) && exponent > 0 && math.Mod(exponent, 2) == 0 {
		return Convex
	}
	lower, _ := p.CompileFunction(base).Bounds(p.lo, p.hi)
	switch {
	case exponent == math.Floor(exponent) && !(lower >= 0): // other powers are defined only for a base of at least 0
		return 0
	case exponent >= 1:
		return c & Convex
	case exponent > 0:
		return c & Concave
	}
	return (c & Concave).negate()
}

// deriveSinusoid returns the curvature of the sine or cosine of an affine phase.
func (p *curvatureProver) deriveSinusoid(phase Node) Curvature {
	if p.mask&(p.mask-1) != 0 {
		return 0
	}
	input := p.Input(bits.TrailingZeros64(p.mask))
	if slope, isConstant := p.Value(p.Differentiate(input, phase)[0]); isConstant && math.Abs(slope) == 1 {
		return Harmonic
	}
	return 0
}
