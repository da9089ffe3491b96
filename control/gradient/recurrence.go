package gradient

import (
	"maps"
	"math"
	"slices"

	"bellmesh/sim/formula"
)

type node = formula.Node

// register is a per-path variable that is updated at each step.
type register struct {
	input       int // index of the graph input that reads it
	start, next node
}

// recurrence is the symbolic form of an estimator. The forward registers advance from the first step to the last. The
// backward registers then run from the last step to the first, and may read each step's noise and forward registers.
// The results read the final values of both.
type recurrence struct {
	*formula.Graph
	inputCount        int // number of graph inputs allocated
	forward, backward []*register
	noise             []int // inputs of a step's standard normal variates
	stepCountNode     node  // an input until compilation substitutes it
	uniformInput      int   // input of a uniform variate that is constant along a path
	offsets           []node
	results           results
}

// results are the outputs of a path.
type results struct {
	payoff          node
	pivotRatio      node     // smallest relative pivot of a matrix that must be invertible, in [0, 1]
	estimates       []node   // by parameter
	controlVariates [][]node // by parameter: variables with mean 0
}

// Indices into [results.flatten].
const (
	payoffResult = iota
	pivotRatioResult
	firstEstimate
)

func (r *results) flatten() []node {
	return slices.Concat([]node{r.payoff, r.pivotRatio}, r.estimates, slices.Concat(r.controlVariates...))
}

func (r *recurrence) allocateInput() int {
	r.inputCount++
	return r.inputCount - 1
}

// registerVector is a list of registers, with the nodes that read their current values.
type registerVector struct {
	registers []*register
	current   []node
}

// addRegisters appends registers with the given initial values to list.
func (r *recurrence) addRegisters(list *[]*register, starts ...node) (v registerVector) {
	for _, start := range starts {
		reg := &register{input: r.allocateInput(), start: start}
		*list = append(*list, reg)
		v.registers = append(v.registers, reg)
		v.current = append(v.current, r.Input(reg.input))
	}
	return v
}

// setNext sets the registers' values after a step.
func (v registerVector) setNext(next ...node) {
	for i, reg := range v.registers {
		reg.next = next[i]
	}
}

// addAccumulator adds a register that sums term over the steps, and returns its current value.
func (r *recurrence) addAccumulator(list *[]*register, term node) node {
	v := r.addRegisters(list, r.Const(0))
	v.setNext(r.Add(v.current[0], term))
	return v.current[0]
}

// sweep is a compiled list of registers.
type sweep struct {
	inputs      []int
	start, next *formula.Program
}

// kernel is a recurrence compiled for a fixed step count.
type kernel struct {
	*recurrence
	stepCount          int
	forward, backward  sweep
	tapedInputs        []int // inputs recorded at each step for the backward sweep
	resultProgram      *formula.Program
	operationCount     int // per step, approximately
	resultCount        int
	hasNonzeroEstimate bool // some estimate is not symbolically 0
}

// compileKernel substitutes the step count and the parameter offsets. Each noise input will receive the sum of
// mergedCount standard normal variates.
func (r *recurrence) compileKernel(steps, mergedCount int, offsets []float64) *kernel {
	g := r.Clone()
	fixed := map[node]node{r.stepCountNode: g.Const(float64(steps))}
	for k, offset := range r.offsets {
		fixed[offset] = g.Const(offsets[k])
	}
	for _, input := range r.noise {
		fixed[g.Input(input)] = g.Scale(g.Input(input), 1/math.Sqrt(float64(mergedCount)))
	}
	all := slices.Concat(r.forward, r.backward)
	var starts, nexts []node
	for _, reg := range all {
		starts = append(starts, reg.start)
		nexts = append(nexts, reg.next)
	}
	starts = g.Substitute(fixed, starts...)
	nexts = g.Substitute(fixed, nexts...)
	constant := findConstantRegisters(g, all, starts, nexts)
	nexts = g.Substitute(constant, nexts...)
	results := g.Substitute(constant, g.Substitute(fixed, r.results.flatten()...)...)

	// Dead-code elimination: keep only the registers that a result depends on.
	live := map[int]bool{}
	roots := results
	for len(roots) > 0 {
		read := g.FindInputs(roots...)
		roots = nil
		for i, reg := range all {
			if read[reg.input] && !live[reg.input] {
				live[reg.input] = true
				roots = append(roots, nexts[i])
			}
		}
	}
	compiled := &kernel{recurrence: r, stepCount: steps, resultProgram: g.CompileProgram(results...), resultCount: len(results)}
	compiled.hasNonzeroEstimate = slices.ContainsFunc(results[firstEstimate:][:len(r.results.estimates)], func(n node) bool { return !g.IsZero(n) })
	compileSweep := func(from, to int) (s sweep, reads map[int]bool) {
		var first, next []node
		for i := from; i < to; i++ {
			if live[all[i].input] {
				s.inputs = append(s.inputs, all[i].input)
				first = append(first, starts[i])
				next = append(next, nexts[i])
			}
		}
		if len(next) > 0 {
			s.start, s.next = g.CompileProgram(first...), g.CompileProgram(next...)
			compiled.operationCount += s.next.OperationCount()
		}
		return s, g.FindInputs(next...)
	}
	compiled.forward, _ = compileSweep(0, len(r.forward))
	var reads map[int]bool
	compiled.backward, reads = compileSweep(len(r.forward), len(all))
	compiled.tapedInputs = slices.DeleteFunc(slices.Sorted(maps.Keys(reads)), func(input int) bool {
		return input == r.uniformInput || slices.Contains(compiled.backward.inputs, input)
	})
	return compiled
}

// findConstantRegisters returns the registers that never change, such as most second derivatives of a linear model.
func findConstantRegisters(g *formula.Graph, registers []*register, starts, nexts []node) map[node]node {
	constant := map[node]node{}
	for i, reg := range registers {
		if _, ok := g.Value(starts[i]); ok {
			constant[g.Input(reg.input)] = starts[i]
		}
	}
	for previousCount := -1; previousCount != len(constant); {
		previousCount = len(constant)
		for i, next := range g.Substitute(constant, nexts...) {
			if next != starts[i] {
				delete(constant, g.Input(registers[i].input))
			}
		}
	}
	return constant
}
