//go:build !purego

package fit

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		kernels = avx2Kernels{}
	}
}

// avx2Kernels is several times as fast as gonum's BLAS, which has no kernels for AVX2 or FMA.
type avx2Kernels struct{}

func (avx2Kernels) multiply(w layerMatrix, transposed bool, in, out []float64, stride int) {
	rows, termCount := w.Rows, w.Cols
	rowStride, columnStride := w.Stride, 1
	if transposed {
		rows, termCount = termCount, rows
		rowStride, columnStride = columnStride, rowStride
	}
	for i := range rows {
		combineAVX2(out[i*stride:][:stride], &in[:termCount*stride][0], &w.Data[i*rowStride], columnStride, termCount)
	}
}

func (avx2Kernels) addOuterProducts(w layerMatrix, out, in []float64, stride int) {
	for i := range w.Rows {
		addDotsAVX2(w.Data[i*w.Stride:][:w.Cols], &in[:w.Cols*stride][0], out[i*stride:][:stride])
	}
}

func (avx2Kernels) tanhFromExp(dst []float64)             { tanhFromExpAVX2(dst) }
func (avx2Kernels) mulTanhDerivative(dst, x, a []float64) { mulTanhDerivativeAVX2(dst, &x[0], &a[0]) }
func (avx2Kernels) subTwiceProduct(dst, a, b, c []float64) {
	subTwiceProductAVX2(dst, &a[0], &b[0], &c[0])
}

// combineAVX2 sets dst to the sum of the matrix's rows, each times its weight. Successive weights are step entries apart.
//
//go:noescape
func combineAVX2(dst []float64, matrix, weights *float64, step, rows int)

// addDotsAVX2 adds the product of the matrix and x to dst.
//
//go:noescape
func addDotsAVX2(dst []float64, matrix *float64, x []float64)

func tanhFromExpAVX2(dst []float64)
func mulTanhDerivativeAVX2(dst []float64, x, a *float64)
func subTwiceProductAVX2(dst []float64, a, b, c *float64)
