package fit

import "bellmesh/sim"

// Tabulation is a linear family's features at fixed points, stored for repeated evaluation. A [Design] is one.
type Tabulation interface {
	// Apply writes V_α at each point to out.
	Apply(alpha, out []float64)
}

// The bytes of an [axisStencil], and of an entry of a [Design].
const stencilBytes, entryBytes = gaussianSupport * entryBytes, 12

// isLocal reports whether the features at a point fit in one stencil per axis, and are smaller so than as products.
func (t *tensorProduct) isLocal() bool {
	return t.axisOverlap <= gaussianSupport && len(t.counts)*stencilBytes < t.overlap*entryBytes
}

func (t *tensorProduct) TabulatedBytes() int {
	if t.isLocal() {
		return len(t.counts) * stencilBytes
	}
	return t.overlap * entryBytes
}

func (t *tensorProduct) Tabulate(x sim.Batch) Tabulation {
	if !t.isLocal() {
		return t.Design(x)
	}
	axisCount := len(t.counts)
	stencils := make([]axisStencil, x.Len()*axisCount)
	var factors sparseVector
	stride := t.size
	for i, n := range t.counts {
		stride /= n
		for k, position := range x[i] {
			t.evaluateAxis(i, position, &factors)
			s := &stencils[k*axisCount+i]
			for e, j := range factors.index {
				s.offsets[e], s.weights[e] = j*int32(stride), factors.value[e]
			}
		}
	}
	return stencilTable{axisCount, stencils}
}

// axisStencil holds the basis functions of one axis that are nonzero at a point. Unused entries have weight 0.
type axisStencil struct {
	offsets [gaussianSupport]int32 // each function's term of a coefficient's index
	weights [gaussianSupport]float64
}

func (s *axisStencil) dot(alpha []float64, base int32) float64 {
	return (s.weights[0]*alpha[base+s.offsets[0]] + s.weights[1]*alpha[base+s.offsets[1]]) +
		(s.weights[2]*alpha[base+s.offsets[2]] + s.weights[3]*alpha[base+s.offsets[3]])
}

// stencilTable stores 4d factors per point in d ≥ 2 dimensions, where a [Design] has their 4ᵈ products.
type stencilTable struct {
	axisCount int
	stencils  []axisStencil // point by point
}

func (t stencilTable) Apply(alpha, out []float64) {
	for k := range len(t.stencils) / t.axisCount {
		out[k] = contractStencils(t.stencils[k*t.axisCount:][:t.axisCount], alpha, 0)
	}
}

// contractStencils returns the sum of the coefficients from base on, weighted by the product of two or more stencils.
func contractStencils(stencils []axisStencil, alpha []float64, base int32) (sum float64) {
	outer, inner := &stencils[0], &stencils[1]
	if len(stencils) == 2 {
		for e := range gaussianSupport {
			sum += outer.weights[e] * inner.dot(alpha, base+outer.offsets[e])
		}
		return sum
	}
	for e, weight := range outer.weights {
		if weight != 0 {
			sum += weight * contractStencils(stencils[1:], alpha, base+outer.offsets[e])
		}
	}
	return sum
}
