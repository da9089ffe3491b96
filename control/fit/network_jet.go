package fit

import "bellmesh/sim"

// Jet holds the outputs with their directional derivatives, or a weight for each of those.
type Jet struct {
	Value sim.Batch
	// FirstDerivatives has ∇y·v for each direction v.
	FirstDerivatives []sim.Batch
	// SecondDerivative is Σ v′∇²y v over the second-order directions. If those are the columns of σ, it is tr(σσ′∇²y).
	SecondDerivative sim.Batch
}

// ComputeJet differentiates the last Forward along directions, each a vector per point. Those from index
// secondOrderFrom on also count in SecondDerivative, which is nil if there are none.
// The result is valid until the next Forward or ComputeJet.
func (p *Pass) ComputeJet(directions []sim.Batch, secondOrderFrom int) Jet {
	p.directionCount = len(directions)
	p.secondOrderFrom = secondOrderFrom
	for len(p.tangents) < p.directionCount {
		p.tangents = append(p.tangents, p.newSignal())
	}
	p.jet = Jet{Value: p.value.outputs, FirstDerivatives: p.jet.FirstDerivatives[:0]}
	for d, v := range directions {
		p.encodeTangent(p.tangents[d].out[0], v)
		p.jet.FirstDerivatives = append(p.jet.FirstDerivatives, p.propagateDerivative(p.tangents[d]))
	}
	if p.hasSecondOrder() {
		if p.curvature == nil {
			p.curvature = p.newSignal()
		}
		p.encodeCurvature(directions[secondOrderFrom:])
		p.jet.SecondDerivative = p.propagateDerivative(p.curvature)
	}
	return p.jet
}

func (p *Pass) hasSecondOrder() bool { return p.secondOrderFrom < p.directionCount }

// propagateDerivative propagates a derivative from the inputs to the outputs. With a = tanh z, a′ = (1 − a²) z′ and
// a″ = (1 − a²) z″ − 2 a a′ z′.
func (p *Pass) propagateDerivative(s *signal) sim.Batch {
	last := p.net.layerCount()
	for l := 1; l < last; l++ {
		p.applyWeights(s, l-1, s.in[l])
		out := p.unitRows(s.out, l)
		kernels.mulTanhDerivative(out, s.in[l], p.value.out[l])
		if s == p.curvature {
			for _, tangent := range p.tangents[p.secondOrderFrom:p.directionCount] {
				kernels.subTwiceProduct(out, p.value.out[l], tangent.out[l], tangent.in[l])
			}
		}
	}
	p.applyWeights(s, last-1, s.out[last])
	return p.viewOutputs(s)
}

func (p *Pass) encodeTangent(tangent []float64, v sim.Batch) {
	clear(tangent[:p.net.widths[0]*p.stride])
	p.visitInputs(func(i, row int, scale float64, periodic bool) {
		first, second := p.row(tangent, row), p.row(tangent, row+1)
		sin, cos := p.row(p.value.out[0], row), p.row(p.value.out[0], row+1)
		for k, component := range v[i][:p.pointCount] {
			if periodic {
				first[k], second[k] = scale*component*cos[k], -scale*component*sin[k]
			} else {
				first[k] = scale * component
			}
		}
	})
}

func (p *Pass) encodeCurvature(directions []sim.Batch) {
	curvature := p.unitRows(p.curvature.out, 0)
	clear(curvature)
	p.visitInputs(func(i, row int, scale float64, periodic bool) {
		for r := row; periodic && r < row+2; r++ {
			out, input := p.row(curvature, r), p.row(p.value.out[0], r)
			for _, v := range directions {
				for k, component := range v[i][:p.pointCount] {
					out[k] -= scale * component * scale * component * input[k]
				}
			}
		}
	})
}

// BackwardJet adds to gradient the derivative with respect to α of the weighted sum of the results of the last
// ComputeJet. Missing weights are zero.
func (p *Pass) BackwardJet(weights Jet, gradient []float64) {
	tangents := p.tangents[:p.directionCount]
	p.seedAdjoint(p.value, weights.Value)
	for d, s := range tangents {
		if d < len(weights.FirstDerivatives) {
			p.seedAdjoint(s, weights.FirstDerivatives[d])
		} else {
			p.seedAdjoint(s, nil)
		}
	}
	if p.hasSecondOrder() {
		p.seedAdjoint(p.curvature, weights.SecondDerivative)
	}
	for l := p.net.layerCount() - 1; l >= 0; l-- {
		p.backpropagateLayer(p.value, l, gradient, l > 0)
		for _, s := range tangents {
			p.backpropagateLayer(s, l, gradient, l > 0)
		}
		if p.hasSecondOrder() {
			p.backpropagateLayer(p.curvature, l, gradient, l > 0)
		}
		if l > 0 {
			p.backpropagateActivation(l)
		}
	}
}

// backpropagateActivation backpropagates all the adjoints of layer l through the equations of [Pass.propagateDerivative], in reverse order.
func (p *Pass) backpropagateActivation(l int) {
	a := p.value.out[l]
	value := p.unitRows(p.value.adjoint, l)
	for d, s := range p.tangents[:p.directionCount] {
		tangent := p.unitRows(s.adjoint, l)
		if d >= p.secondOrderFrom {
			kernels.subTwiceProduct(value, p.curvature.adjoint[l], s.out[l], s.in[l])
			kernels.subTwiceProduct(tangent, p.curvature.adjoint[l], a, s.in[l])
		}
		kernels.subTwiceProduct(value, tangent, a, s.in[l])
		kernels.mulTanhDerivative(tangent, tangent, a)
		if d >= p.secondOrderFrom {
			kernels.subTwiceProduct(tangent, p.curvature.adjoint[l], a, s.out[l])
		}
	}
	if p.hasSecondOrder() {
		curvature := p.unitRows(p.curvature.adjoint, l)
		kernels.subTwiceProduct(value, curvature, a, p.curvature.in[l])
		kernels.mulTanhDerivative(curvature, curvature, a)
	}
	kernels.mulTanhDerivative(value, value, a)
}
