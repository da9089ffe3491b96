package formula

import (
	"sync"

	"bellmesh/internal/vec"
)

// chunkSize is the largest number of points that an instruction processes at once. The columns of a typical
// program then fit in the L1 cache.
const chunkSize = 256

// Program evaluates several formulas over batches of points. It is safe to use concurrently.
type Program struct {
	code   *bytecode
	frames sync.Pool
}

// frame is the memory of one evaluation, with the instructions bound to its slots.
type frame struct {
	slots []vec.Operand
	calls []kernelCall
}

type kernelCall struct {
	kernel       vec.Kernel
	dst, a, b, c *vec.Operand
}

// CompileProgram compiles the formulas, of which there must be at least one, for batches.
func (g *Graph) CompileProgram(roots ...Node) *Program {
	g, roots = g.rewrite(roots, hoistConstantFactors)
	g, roots = g.rewrite(roots, fuseProducts)
	p := &Program{code: g.schedule(roots, true)}
	p.frames.New = func() any { return newFrame(p.code) }
	return p
}

func newFrame(p *bytecode) *frame {
	f := &frame{slots: make([]vec.Operand, p.slotCount)}
	for _, c := range p.constants {
		f.slots[c.slot] = vec.Constant(c.value)
	}
	store := make([]float64, len(p.scratch)*chunkSize)
	for i, slot := range p.scratch {
		f.slots[slot] = vec.Column(store[i*chunkSize:][:chunkSize])
	}
	for _, s := range p.instructions {
		kernel := s.operation.Apply
		if s.op == opSin {
			kernel = vec.SinCosKernel
		}
		f.calls = append(f.calls, kernelCall{kernel, &f.slots[s.dst], &f.slots[s.args[0]], &f.slots[s.args[1]], &f.slots[s.args[2]]})
	}
	return f
}

// Run evaluates len(last) points without allocating. The inputs are the columns of x followed
// by those of u; the results go to the columns of out followed by last, which must overlap no input.
// A point's results do not depend on the rest of the batch.
func (p *Program) Run(x, u, out [][]float64, last []float64) {
	f := p.frames.Get().(*frame)
	outputs := p.code.outputs
	for from := 0; from < len(last); from += chunkSize {
		to := min(from+chunkSize, len(last))
		for _, in := range p.code.inputs {
			if in.input < len(x) {
				f.slots[in.slot] = vec.Column(x[in.input][from:to])
			} else {
				f.slots[in.slot] = vec.Column(u[in.input-len(x)][from:to])
			}
		}
		for k, slot := range outputs[:len(outputs)-1] {
			f.slots[slot] = vec.Column(out[k][from:to])
		}
		f.slots[outputs[len(outputs)-1]] = vec.Column(last[from:to])
		for i := range f.calls {
			c := &f.calls[i]
			c.kernel(to-from, c.dst, c.a, c.b, c.c)
		}
	}
	p.frames.Put(f)
}

// OperationCount is the number of operations for one point.
func (p *Program) OperationCount() int { return len(p.code.instructions) }
