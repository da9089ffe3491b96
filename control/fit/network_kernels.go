package fit

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/vec"
)

// layerMatrix has a row for each unit of a layer, and a column for each of its inputs.
type layerMatrix = blas64.General

// kernelSet implements a network's inner loops. The stride, and the length of every dst, is a positive multiple of 4.
type kernelSet interface {
	// multiply sets out to w·in, or to w′·in.
	multiply(w layerMatrix, transposed bool, in, out []float64, stride int)
	// addOuterProducts adds out·in′ to w.
	addOuterProducts(w layerMatrix, out, in []float64, stride int)
	// tanhFromExp converts e^(2z) to tanh z.
	tanhFromExp(dst []float64)
	// mulTanhDerivative sets dst to x (1 − a²), which is x tanh′ z for a = tanh z.
	mulTanhDerivative(dst, x, a []float64)
	// subTwiceProduct subtracts 2abc from dst.
	subTwiceProduct(dst, a, b, c []float64)
}

// kernels is the fastest implementation that the processor supports.
var kernels kernelSet = portableKernels{}

// layerWeights returns layer l's part of α or of a gradient, with or without its last column, the biases.
func (n *Network) layerWeights(alpha []float64, l int, biases bool) layerMatrix {
	w := layerMatrix{Rows: n.widths[l+1], Cols: n.widths[l], Stride: n.widths[l] + 1, Data: alpha[n.starts[l]:n.starts[l+1]]}
	if biases {
		w.Cols++
	}
	return w
}

// applyTanh replaces z by tanh z.
func applyTanh(z []float64) {
	floats.Scale(2, z)
	vec.Exp(z, z)
	kernels.tanhFromExp(z)
}

type portableKernels struct{}

func (portableKernels) multiply(w layerMatrix, transposed bool, in, out []float64, stride int) {
	rows, termCount := w.Rows, w.Cols
	transpose := blas.NoTrans
	if transposed {
		rows, termCount = termCount, rows
		transpose = blas.Trans
	}
	blas64.Implementation().Dgemm(transpose, blas.NoTrans, rows, stride, termCount, 1, w.Data, w.Stride, in, stride, 0, out, stride)
}

func (portableKernels) addOuterProducts(w layerMatrix, out, in []float64, stride int) {
	blas64.Implementation().Dgemm(blas.NoTrans, blas.Trans, w.Rows, w.Cols, stride, 1, out, stride, in, stride, 1, w.Data, w.Stride)
}

func (portableKernels) tanhFromExp(dst []float64) {
	for k, e := range dst {
		dst[k] = 1 - 2/(e+1)
	}
}

func (portableKernels) mulTanhDerivative(dst, x, a []float64) {
	for k := range dst {
		dst[k] = x[k] * (1 - a[k]*a[k])
	}
}

func (portableKernels) subTwiceProduct(dst, a, b, c []float64) {
	for k := range dst {
		dst[k] -= 2 * a[k] * b[k] * c[k]
	}
}
