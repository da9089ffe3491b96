package gradient

import (
	"context"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// runner executes a kernel on batches of paths.
type runner struct {
	*kernel
	columns        sim.Batch // by input
	nextValues     sim.Batch // buffer for the registers' next values
	tape           sim.Batch // each step's taped inputs
	completedSteps int
	results        sim.Batch
}

func (k *kernel) newRunner(batchSize int) *runner {
	r := &runner{
		kernel: k, columns: make(sim.Batch, k.inputCount), results: sim.NewBatch(k.resultCount, batchSize),
		nextValues: sim.NewBatch(max(len(k.forward.inputs), len(k.backward.inputs)), batchSize),
		tape:       sim.NewBatch(k.stepCount, len(k.tapedInputs)*batchSize),
	}
	for _, s := range []sweep{k.forward, k.backward} {
		for i, column := range sim.NewBatch(len(s.inputs), batchSize) {
			r.columns[s.inputs[i]] = column
		}
	}
	return r
}

func evaluateProgram(p *formula.Program, inputs, out sim.Batch) {
	p.Run(inputs, nil, out[:len(out)-1], out[len(out)-1])
}

// assignRegisters sets the registers of s to the outputs of p, which is s.start or s.next.
func (r *runner) assignRegisters(s sweep, p *formula.Program) {
	if len(s.inputs) > 0 {
		evaluateProgram(p, r.columns, r.nextValues[:len(s.inputs)])
	}
	for i, input := range s.inputs {
		r.columns[input], r.nextValues[i] = r.nextValues[i], r.columns[input]
	}
}

// startPaths initializes the forward registers.
func (r *runner) startPaths(uniforms []float64) {
	r.columns[r.uniformInput] = uniforms
	r.completedSteps = 0
	r.assignRegisters(r.forward, r.forward.start)
}

// advancePaths takes one step, with a column of noise for each Brownian motion.
func (r *runner) advancePaths(noise sim.Batch) {
	for j, input := range r.noise {
		r.columns[input] = noise[j]
	}
	for i, input := range r.tapedInputs {
		copy(r.tape[r.completedSteps][i*r.results.Len():], r.columns[input])
	}
	r.assignRegisters(r.forward, r.forward.next)
	r.completedSteps++
}

// finishPaths runs the backward sweep, if there is one, and evaluates the results.
func (r *runner) finishPaths(ctx context.Context) {
	if batchSize := r.results.Len(); len(r.backward.inputs) > 0 {
		last := make(sim.Batch, len(r.tapedInputs))
		for i, input := range r.tapedInputs {
			last[i] = r.columns[input]
		}
		r.assignRegisters(r.backward, r.backward.start)
		for k := r.completedSteps - 1; k >= 0 && ctx.Err() == nil; k-- {
			for i, input := range r.tapedInputs {
				r.columns[input] = r.tape[k][i*batchSize:][:batchSize]
			}
			r.assignRegisters(r.backward, r.backward.next)
		}
		for i, input := range r.tapedInputs {
			r.columns[input] = last[i]
		}
	}
	evaluateProgram(r.resultProgram, r.columns, r.results)
}
