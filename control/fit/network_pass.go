package fit

import (
	"fmt"
	"math"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Pass is the workspace of a network's forward and backward passes over a batch. Batches of about 64
// points are the fastest. It allocates only on construction, or when given more directions than before,
// and is not safe to use concurrently.
type Pass struct {
	net             *Network
	alpha           []float64
	maxStride       int
	pointCount      int
	stride          int // pointCount, rounded up to the SIMD width; the padding has adjoint 0
	value           *signal
	tangents        []*signal // one per direction
	curvature       *signal   // the sum of the second derivatives along the directions from secondOrderFrom on
	directionCount  int
	secondOrderFrom int
	view            sim.Batch
	jet             Jet
	scratch         []float64
}

// signal holds the activations of all layers, or one of their derivatives. Each layer has a matrix with a row
// for each unit and a column for each point.
type signal struct {
	out     [][]float64 // each layer's output; the first is the inputs
	in      [][]float64 // a derivative before tanh is applied
	adjoint [][]float64 // the loss's derivative with respect to out, and then to in
	outputs sim.Batch
}

// NewPass returns a workspace for up to maxPoints points at a time.
func (n *Network) NewPass(maxPoints int) *Pass {
	p := &Pass{net: n, maxStride: padToSIMDWidth(maxPoints)}
	p.value = p.newSignal()
	p.scratch = make([]float64, p.maxStride)
	return p
}

func padToSIMDWidth(n int) int { return max(n+3, 4) &^ 3 }

func (p *Pass) newSignal() *signal {
	matrices := func() (m [][]float64) {
		for _, width := range p.net.widths {
			m = append(m, make([]float64, (width+1)*p.maxStride)) // the last row is the input of the biases
		}
		return m
	}
	return &signal{matrices(), matrices(), matrices(), make(sim.Batch, p.net.widths[p.net.layerCount()])}
}

func (p *Pass) row(matrix []float64, i int) []float64 { return matrix[i*p.stride:][:p.stride] }

// unitRows returns the matrix of layer l without the row for the biases.
func (p *Pass) unitRows(matrices [][]float64, l int) []float64 {
	return matrices[l][:p.net.widths[l]*p.stride]
}

// copyPadded copies values to row, and pads it with zeros.
func copyPadded(row, values []float64) { clear(row[copy(row, values):]) }

// Forward returns the outputs at the points, a column for each. They are valid until the next Forward,
// and alpha must not change before the last Backward.
func (p *Pass) Forward(alpha []float64, x sim.Batch) sim.Batch {
	p.alpha = alpha
	p.pointCount = x.Len()
	p.stride = padToSIMDWidth(x.Len())
	if p.stride > p.maxStride {
		panic(fmt.Sprintf("fit: x has %d points, expected at most %d for this pass", p.pointCount, p.maxStride))
	}
	p.encodeInputs(x)
	for l := range p.net.layerCount() {
		ones := p.row(p.value.out[l], p.net.widths[l])
		for k := range ones {
			ones[k] = 1
		}
		p.applyWeights(p.value, l, p.value.out[l+1])
		if l+1 < p.net.layerCount() {
			applyTanh(p.unitRows(p.value.out, l+1))
		}
	}
	return p.viewOutputs(p.value)
}

// applyWeights multiplies a signal by the weights of layer l. Derivatives have no bias term.
func (p *Pass) applyWeights(s *signal, l int, out []float64) {
	kernels.multiply(p.net.layerWeights(p.alpha, l, s == p.value), false, s.out[l], out, p.stride)
}

func (p *Pass) viewOutputs(s *signal) sim.Batch {
	for j := range s.outputs {
		s.outputs[j] = p.row(s.out[p.net.layerCount()], j)[:p.pointCount]
	}
	return s.outputs
}

// visitInputs calls visit for each state with its first input row and its scale factor.
func (p *Pass) visitInputs(visit func(i, row int, scale float64, periodic bool)) {
	row := 0
	for i := range p.net.states {
		s := &p.net.states[i]
		if width := s.Range.Hi - s.Range.Lo; s.IsPeriodic() {
			visit(i, row, 2*math.Pi/width, true)
			row += 2
		} else {
			visit(i, row, 2/width, false)
			row++
		}
	}
}

func (p *Pass) encodeInputs(x sim.Batch) {
	inputs := p.value.out[0]
	p.visitInputs(func(i, row int, scale float64, periodic bool) {
		scaled := p.scratch[:p.pointCount]
		r := p.net.states[i].Range
		for k, v := range x[i] {
			scaled[k] = (v - (r.Lo+r.Hi)/2) * scale
		}
		copyPadded(p.row(inputs, row), scaled)
		if periodic {
			clear(p.row(inputs, row+1))
			vec.SinCos(p.row(inputs, row), p.row(inputs, row+1), scaled)
		}
	})
}

// Backward computes the derivatives of L = Σⱼₖ weights[j][k] yⱼ(xₖ) for the last Forward. It adds ∂L/∂α to
// gradient and writes ∂L/∂xₖ to dx; either may be nil. Outputs beyond the weights' columns have weight zero.
func (p *Pass) Backward(weights sim.Batch, gradient []float64, dx sim.Batch) {
	p.seedAdjoint(p.value, weights)
	for l := p.net.layerCount() - 1; l >= 0; l-- {
		p.backpropagateLayer(p.value, l, gradient, l > 0 || dx != nil)
		if l > 0 {
			kernels.mulTanhDerivative(p.unitRows(p.value.adjoint, l), p.value.adjoint[l], p.value.out[l])
		}
	}
	if dx != nil {
		p.backpropagateInputs(dx)
	}
}

func (p *Pass) seedAdjoint(s *signal, weights sim.Batch) {
	last := p.unitRows(s.adjoint, p.net.layerCount())
	clear(last)
	for j, w := range weights {
		copy(p.row(last, j), w[:p.pointCount])
	}
}

// backpropagateLayer adds a signal's part of layer l's gradient and, if toInputs is set, computes its adjoint at the layer's inputs.
func (p *Pass) backpropagateLayer(s *signal, l int, gradient []float64, toInputs bool) {
	if gradient != nil {
		kernels.addOuterProducts(p.net.layerWeights(gradient, l, s == p.value), s.adjoint[l+1], s.out[l], p.stride)
	}
	if toInputs {
		kernels.multiply(p.net.layerWeights(p.alpha, l, false), true, s.adjoint[l+1], s.adjoint[l], p.stride)
	}
}

func (p *Pass) backpropagateInputs(dx sim.Batch) {
	inputs, adjoint := p.value.out[0], p.value.adjoint[0]
	p.visitInputs(func(i, row int, scale float64, periodic bool) {
		first, second := p.row(adjoint, row), p.row(adjoint, row+1)
		sin, cos := p.row(inputs, row), p.row(inputs, row+1)
		for k := range p.pointCount {
			if periodic {
				dx[i][k] = scale * (first[k]*cos[k] - second[k]*sin[k])
			} else {
				dx[i][k] = scale * first[k]
			}
		}
	})
}
