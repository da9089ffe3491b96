package residualnet

import (
	"slices"
	"sync"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/control/scheme"
	"bellmesh/sim"
)

// batchSize is the number of points that are processed together.
const batchSize = 64

var (
	zeros = make([]float64, batchSize)
	ones  = slices.Repeat([]float64{1}, batchSize)
)

// family is the functions V_α = offset + scale · network(α), signed for maximisation.
type family struct {
	model         *sim.Model
	net           *fit.Network
	offset, scale float64
}

// newSolution returns V_α with the policy that maximises its Hamiltonian. It does not copy alpha.
func (f *family) newSolution(variant string, alpha []float64, status control.Status) *control.Solution {
	policies := sync.Pool{New: func() any { return f.newGreedyPolicy() }}
	return &control.Solution{
		Model: f.model, Method: Name, Status: status, Controller: control.Greedy, Data: f.encode(variant, alpha),
		Value: control.NewValueField(f.model, func(x sim.Batch, out []float64) { f.evaluate(alpha, x, out) }),
		Policy: func(x, u sim.Batch) error {
			p := policies.Get().(*greedyPolicy)
			defer policies.Put(p)
			for from := 0; from < x.Len(); from += batchSize {
				to := min(from+batchSize, x.Len())
				p.x, p.u = x.View(from, to, p.x), u.View(from, to, p.u)
				p.computeControls(alpha, p.x, p.u)
			}
			return nil
		},
	}
}

func (f *family) evaluate(alpha []float64, x sim.Batch, out []float64) {
	f.net.Evaluate(alpha, x, out)
	for k, y := range out {
		out[k] = f.offset + f.scale*y
	}
}

// greedyPolicy computes the controls that maximise the Hamiltonian of V_α, for a batch at a time.
type greedyPolicy struct {
	*family
	pass                   *fit.Pass
	hamiltonian            *scheme.Hamiltonian
	scales, gradient, x, u sim.Batch
}

func (f *family) newGreedyPolicy() *greedyPolicy {
	d := f.model.Dim()
	p := &greedyPolicy{
		family: f, pass: f.net.NewPass(batchSize), hamiltonian: scheme.NewHamiltonian(f.model, batchSize),
		scales: sim.Batch{slices.Repeat([]float64{f.scale}, batchSize)}, gradient: sim.NewBatch(d, batchSize),
	}
	if f.model.Scales.ControlDependentDiffusion {
		p.hamiltonian.Hessian = sim.NewBatch(d*(d+1)/2, batchSize)
	}
	return p
}

func (p *greedyPolicy) computeControls(alpha []float64, x, u sim.Batch) {
	p.differentiate(alpha, x)
	p.hamiltonian.Maximize(x, p.gradient, p.model.Period, u)
}

func (p *greedyPolicy) differentiate(alpha []float64, x sim.Batch) {
	p.gradient.Resize(x.Len())
	p.pass.Forward(alpha, x)
	p.pass.Backward(p.scales, nil, p.gradient)
	hessian := p.hamiltonian.Hessian
	if hessian == nil {
		return
	}
	// The second derivative along eᵢ + eⱼ is Vᵢᵢ + 2Vᵢⱼ + Vⱼⱼ, so a row's diagonal comes first.
	entry := func(i, j int) []float64 { return hessian[i*(i+1)/2+j] }
	direction := []sim.Batch{make(sim.Batch, len(x))}
	for i := range x {
		for j := i; j >= 0; j-- {
			for axis := range x {
				direction[0][axis] = zeros
			}
			direction[0][i], direction[0][j] = ones, ones
			for k, derivative := range p.pass.ComputeJet(direction, 0).SecondDerivative[0] {
				derivative *= p.scale
				if j < i {
					derivative = (derivative - entry(i, i)[k] - entry(j, j)[k]) / 2
				}
				entry(i, j)[k] = derivative
			}
		}
	}
}
