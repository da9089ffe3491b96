// Package vec applies arithmetic to columns of float64, with AVX2 and FMA where the processor
// has them and with portable Go elsewhere.
//
// An element's result depends neither on its index nor on the column's length.
// Every operation propagates NaN, except where its result does not depend on that operand.
package vec

// Operand is a column of numbers, or a scalar that is broadcast to a column.
type Operand struct {
	data []float64
	mask int // element k is data[k&mask]
}

// blockSize is the largest number of elements that a kernel reads from an operand per iteration.
const blockSize = 16

// Column returns the operand that shares the memory of x.
func Column(x []float64) Operand { return Operand{x, -1} }

// Constant returns a read-only operand whose elements all equal v.
func Constant(v float64) Operand {
	data := make([]float64, blockSize)
	for k := range data {
		data[k] = v
	}
	return Operand{data, 0}
}

// Kernel computes the first n elements of dst from those of a, b and c. The caller must ensure that
// all four have n elements, even if unused, and that dst overlaps none of the others.
type Kernel func(n int, dst, a, b, c *Operand)

// Op is an operation on up to three numbers.
type Op struct {
	// Evaluate computes one element. It is the reference definition of the operation.
	Evaluate func(a, b, c float64) float64
	// Apply computes a column, to within a few ulps of [Op.Evaluate].
	Apply Kernel
}

// Lift returns the operation that calls f for each element.
func Lift(f func(a, b, c float64) float64) *Op {
	return &Op{f, func(n int, dst, a, b, c *Operand) { applyElementwise(n, dst, a, b, c, f) }}
}

// applyElementwise is small enough to be inlined together with an f that is known at compile time.
func applyElementwise(n int, dst, a, b, c *Operand, f func(a, b, c float64) float64) {
	out := dst.data[:n]
	x := *a
	y := *b
	z := *c
	for k := range out {
		out[k] = f(x.data[k&x.mask], y.data[k&y.mask], z.data[k&z.mask])
	}
}

// Exp sets dst[k] to e^x[k] for every element of x. The two may be the same slice.
func Exp(dst, x []float64) {
	out, in := Column(dst[:len(x)]), Column(x)
	expColumn(len(x), &out, &in)
}

// SinCos sets sin[k] and cos[k] for every element of x, which must overlap neither.
func SinCos(sin, cos, x []float64) {
	s := Column(sin[:len(x)])
	c := Column(cos[:len(x)])
	in := Column(x)
	sinCosColumn(len(x), &s, &in, &c)
}

// SinCosKernel is the one [Kernel] with two results: it writes the sine of a to sin, and its cosine to cos.
func SinCosKernel(n int, sin, a, cos, _ *Operand) { sinCosColumn(n, sin, a, cos) }
