package residualnet

import (
	"bellmesh/control/fit"
	"bellmesh/sim"
)

// linearOperator is a batch of expressions that are linear in V,
//
//	value·V(x) + ∇V(x)·drift + ½ Σ s′∇²V(x) s,  summed over the diffusion columns s.
//
// Every residual, inside or on the boundary, is a constant plus one or two of these.
type linearOperator struct {
	*family
	pass       *fit.Pass
	x, drift   sim.Batch
	value      []float64
	directions []sim.Batch // the drift, then the diffusion columns
	adjoints   fit.Jet
}

func (f *family) newLinearOperator(diffusionColumns int) *linearOperator {
	d := f.model.Dim()
	column := func() sim.Batch { return sim.NewBatch(1, batchSize) }
	op := &linearOperator{
		family: f, pass: f.net.NewPass(batchSize), x: sim.NewBatch(d, batchSize), value: make([]float64, batchSize),
		adjoints: fit.Jet{Value: column(), FirstDerivatives: []sim.Batch{column()}, SecondDerivative: column()},
	}
	for range 1 + diffusionColumns {
		op.directions = append(op.directions, sim.NewBatch(d, batchSize))
	}
	op.drift = op.directions[0]
	return op
}

// addTo adds the expressions for V_α to sums. A non-finite one makes its sum non-finite, and is excluded from the gradient.
func (op *linearOperator) addTo(sums, alpha []float64) {
	for k := range sums {
		total := op.value[k]
		for i := range op.x {
			total += op.x[i][k]
			for _, v := range op.directions {
				total += v[i][k]
			}
		}
		if total-total != 0 {
			sums[k] = total
			op.value[k] = 0
			op.x.Set(k, zeros[:len(op.x)])
			for _, v := range op.directions {
				v.Set(k, zeros[:len(v)])
			}
		}
	}
	op.pass.Forward(alpha, op.x)
	jet := op.pass.ComputeJet(op.directions, 1)
	for k, y := range jet.Value[0] {
		sums[k] += op.value[k]*(op.offset+op.scale*y) + op.scale*jet.FirstDerivatives[0][0][k]
		if jet.SecondDerivative != nil {
			sums[k] += op.scale * jet.SecondDerivative[0][k] / 2
		}
	}
}

// backward adds to gradient the gradient of the expressions' weighted sum, divided by scale.
func (op *linearOperator) backward(weights, gradient []float64) {
	for k, w := range weights {
		op.adjoints.Value[0][k] = w * op.value[k]
		op.adjoints.FirstDerivatives[0][0][k] = w
		op.adjoints.SecondDerivative[0][k] = w / 2
	}
	op.pass.BackwardJet(op.adjoints, gradient)
}
