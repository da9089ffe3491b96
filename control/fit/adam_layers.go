package fit

import (
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	basisUpdateInterval = 20  // steps between two updates of the eigenbases
	gramDecay           = 0.7 // factor on the Gram matrices at each update
)

// LayerAdam is [Adam] in the eigenbasis of each layer's gradients, which is known as SOAP.
// A layer's weights are strongly correlated, so this reaches a smaller loss in the same number of steps.
type LayerAdam struct {
	net             *Network
	adam            *Adam
	layers          []layerPreconditioner
	rotated, update []float64
}

// layerPreconditioner holds the eigenbases of one layer. Its matrices are padded to the SIMD width, as the kernels require.
type layerPreconditioner struct {
	rows, columns   int
	left, right     eigenbasis
	rightTransposed []float64 // the transpose of right.vectors
	matrix, product []float64
}

// eigenbasis holds a Gram matrix, the sum of G G′ or of G′G over gradients G, and its eigenvectors as columns.
type eigenbasis struct {
	size          int
	gram, vectors []float64
}

func newEigenbasis(size int) eigenbasis {
	n := padToSIMDWidth(size)
	b := eigenbasis{size, make([]float64, n*n), make([]float64, n*n)}
	for i := range size {
		b.vectors[i*n+i] = 1
	}
	return b
}

// NewLayerAdam returns an optimiser for a network's coefficients.
func NewLayerAdam(n *Network) *LayerAdam {
	a := &LayerAdam{net: n, adam: NewAdam(n.Size()), rotated: make([]float64, n.Size()), update: make([]float64, n.Size())}
	a.adam.decay = 0.99 // the second moments must adapt as the eigenbases change
	for l := range n.layerCount() {
		rows := n.widths[l+1]
		columns := n.widths[l] + 1
		p := layerPreconditioner{rows: rows, columns: columns, left: newEigenbasis(rows), right: newEigenbasis(columns), rightTransposed: newEigenbasis(columns).vectors}
		p.matrix = make([]float64, rows*padToSIMDWidth(columns))
		p.product = make([]float64, max(rows, columns)*padToSIMDWidth(columns))
		a.layers = append(a.layers, p)
	}
	return a
}

// Step is [Adam.Step].
func (a *LayerAdam) Step(alpha, gradient []float64, rate float64) bool {
	for l := range a.layers {
		a.layers[l].rotate(a.layerSlice(a.rotated, l), a.layerSlice(gradient, l), false)
	}
	clear(a.update)
	if !a.adam.Step(a.update, a.rotated, rate) {
		return false
	}
	for l := range a.layers {
		p := &a.layers[l]
		update := a.layerSlice(a.update, l)
		moment := a.layerSlice(a.adam.firstMoment, l)
		p.rotate(update, update, true)
		p.accumulateGram(a.layerSlice(gradient, l))
		if int(a.adam.stepCount)%basisUpdateInterval == 1 {
			// The second moments are not rotated: the eigenvectors keep their order, and change little.
			p.rotate(moment, moment, true)
			p.updateBases()
			p.rotate(moment, moment, false)
		}
	}
	floats.Add(alpha, a.update)
	return true
}

func (a *LayerAdam) layerSlice(v []float64, l int) []float64 {
	return v[a.net.starts[l]:a.net.starts[l+1]]
}

func newPackedMatrix(rows, columns int, data []float64) layerMatrix {
	return layerMatrix{Rows: rows, Cols: columns, Stride: columns, Data: data}
}

func newPaddedMatrix(rows, columns int, data []float64) layerMatrix {
	return layerMatrix{Rows: rows, Cols: columns, Stride: padToSIMDWidth(columns), Data: data}
}

// rotate sets dst to L′ G R for the eigenbases L and R, or to L G R′ if inverse is set.
func (p *layerPreconditioner) rotate(dst, g []float64, inverse bool) {
	stride := padToSIMDWidth(p.columns)
	right := p.right.vectors
	if inverse {
		right = p.rightTransposed
	}
	kernels.multiply(newPackedMatrix(p.rows, p.columns, g), false, right, p.product, stride)
	kernels.multiply(newPaddedMatrix(p.rows, p.rows, p.left.vectors), !inverse, p.product, p.matrix, stride)
	for i := range p.rows {
		copy(dst[i*p.columns:][:p.columns], p.matrix[i*stride:])
	}
}

// accumulateGram adds G G′ and G′G to the Gram matrices.
func (p *layerPreconditioner) accumulateGram(g []float64) {
	stride := padToSIMDWidth(p.columns)
	for i := range p.rows {
		copyPadded(p.matrix[i*stride:][:stride], g[i*p.columns:][:p.columns])
	}
	kernels.addOuterProducts(newPaddedMatrix(p.rows, p.rows, p.left.gram), p.matrix, p.matrix, stride)
	kernels.multiply(newPackedMatrix(p.rows, p.columns, g), true, p.matrix, p.product, stride)
	floats.Add(p.right.gram[:p.columns*stride], p.product[:p.columns*stride])
}

func (p *layerPreconditioner) updateBases() {
	p.left.updateBasis()
	p.right.updateBasis()
	p.right.viewDense(p.rightTransposed).Copy(p.right.viewDense(p.right.vectors).T())
}

func (b *eigenbasis) viewDense(data []float64) *mat.Dense {
	var m mat.Dense
	m.SetRawMatrix(newPaddedMatrix(b.size, b.size, data))
	return &m
}

// updateBasis keeps the previous eigenvectors if the decomposition fails.
func (b *eigenbasis) updateBasis() {
	var eigen mat.EigenSym
	if n := padToSIMDWidth(b.size); eigen.Factorize(mat.NewSymDense(n, b.gram).SliceSym(0, b.size), true) {
		eigen.VectorsTo(b.viewDense(b.vectors))
	}
	floats.Scale(gramDecay, b.gram)
}
