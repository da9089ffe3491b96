package fit

import (
	"sync"

	"bellmesh/sim"
)

// Linear is an [Approximator] of the form V_α = Σⱼ αⱼφⱼ (Munos 2004, §4.3.2).
type Linear interface {
	Approximator
	// Design returns the matrix of φⱼ(xₖ), with a row for each point.
	Design(x sim.Batch) *Design
	// Tabulate stores the φⱼ at the points, in the form that is fastest to evaluate.
	Tabulate(x sim.Batch) Tabulation
	// TabulatedBytes is the memory that Tabulate needs for each point.
	TabulatedBytes() int
	// Counts is the number of functions along each axis. Their products are the φⱼ.
	Counts() []int
	// Overlap bounds the number of φⱼ that are nonzero at any one point.
	Overlap() int
}

// Polynomials returns at most size products of Legendre polynomials on the states' ranges.
// Along a periodic axis they are trigonometric polynomials.
func Polynomials(states []sim.State, size int) Linear {
	return newTensorProduct(states, size, withFourierOnPeriodic(evaluateLegendre), size)
}

// Cosines returns at most size products of the functions cos(jπt), j ≥ 0, where t goes from 0 to 1
// over a state's range. Along a periodic axis they are the sines and cosines that have its period.
func Cosines(states []sim.State, size int) Linear {
	return newTensorProduct(states, size, withFourierOnPeriodic(evaluateCosines), size)
}

// Radial returns at most size Gaussians, centred on a regular grid, truncated two cells away and
// normalised to sum to 1.
func Radial(states []sim.State, size int) Linear {
	return newTensorProduct(states, size, evaluateRadial, gaussianSupport)
}

// tensorProduct is the family of the products of one basis function from each axis.
type tensorProduct struct {
	states        []sim.State
	counts        []int
	size, overlap int
	axisOverlap   int // the most basis functions of one axis that are nonzero at a point
	basis         axisBasis
	scratch       sync.Pool // of *tensorFactors
}

// tensorFactors holds the features at a point as two sparse vectors, so that sums over them need not form all the
// products: a φ has the index outer + inner, and the value outer × inner.
type tensorFactors struct{ outer, inner, scratch sparseVector }

// newTensorProduct adds basis functions to the axes round-robin while size allows, so that passing a family's
// Size reproduces that family. At most width functions of an axis overlap.
func newTensorProduct(states []sim.State, size int, b axisBasis, width int) *tensorProduct {
	t := &tensorProduct{states: states, counts: make([]int, len(states)), size: 1, overlap: 1, basis: b}
	t.scratch.New = func() any { return new(tensorFactors) }
	for i := range t.counts {
		t.counts[i] = 1
	}
	for i := 0; t.size+t.size/t.counts[i] <= size; i = (i + 1) % len(states) {
		t.size += t.size / t.counts[i]
		t.counts[i]++
	}
	for _, n := range t.counts {
		t.overlap *= max(min(n, width), 1)
		t.axisOverlap = max(t.axisOverlap, min(n, width))
	}
	return t
}

func (t *tensorProduct) Size() int              { return t.size }
func (t *tensorProduct) Counts() []int          { return t.counts }
func (t *tensorProduct) Overlap() int           { return t.overlap }
func (t *tensorProduct) Start(uint64) []float64 { return make([]float64, t.size) }

// evaluateAxis sets out to the basis functions of axis i that are nonzero at the position.
func (t *tensorProduct) evaluateAxis(i int, position float64, out *sparseVector) {
	s := &t.states[i]
	coordinate := (s.Project(position) - s.Range.Lo) / s.Range.Width()
	if !(coordinate > 0) { // a NaN must not become an index
		coordinate = 0
	}
	out.clear()
	t.basis(coordinate, t.counts[i], s.IsPeriodic(), out)
}

// visitFactors calls visit with the factors of every point.
func (t *tensorProduct) visitFactors(x sim.Batch, visit func(k int, outer, inner *sparseVector)) {
	f := t.scratch.Get().(*tensorFactors)
	defer t.scratch.Put(f)
	for k := range x.Len() {
		f.outer.clear()
		f.outer.add(0, 1)
		for i := range t.counts {
			t.evaluateAxis(i, x[i][k], &f.inner)
			if i+1 < len(t.counts) {
				f.scratch.setProducts(&f.outer, &f.inner, t.counts[i+1])
				f.outer, f.scratch = f.scratch, f.outer
			}
		}
		visit(k, &f.outer, &f.inner)
	}
}

// setProducts sets t to the products of the entries of outer and inner, with their indices multiplied by stride.
func (t *sparseVector) setProducts(outer, inner *sparseVector, stride int) {
	t.clear()
	for a, weight := range outer.value {
		for b, value := range inner.value {
			t.add(int(outer.index[a]+inner.index[b])*stride, weight*value)
		}
	}
}

func (t *tensorProduct) Evaluate(alpha []float64, x sim.Batch, out []float64) {
	t.visitFactors(x, func(k int, outer, inner *sparseVector) {
		sum := 0.0
		for a, weight := range outer.value {
			sum += weight * inner.dot(alpha[outer.index[a]:])
		}
		out[k] = sum
	})
}

func (t *tensorProduct) Backward(_ []float64, x sim.Batch, weights, gradient []float64) {
	t.visitFactors(x, func(k int, outer, inner *sparseVector) {
		for a, weight := range outer.value {
			inner.addTo(gradient[outer.index[a]:], weight*weights[k])
		}
	})
}

func (t *tensorProduct) Design(x sim.Batch) *Design {
	d := NewDesign(t.size)
	row := sparseVector{}
	d.reserve(x.Len() * t.overlap)
	t.visitFactors(x, func(_ int, outer, inner *sparseVector) {
		row.setProducts(outer, inner, 1)
		d.AddRow(row.index, row.value)
	})
	return d
}
