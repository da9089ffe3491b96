package formula

import (
	"math"
	"slices"
)

// stagedProgram evaluates a list of formulas, at points or over boxes in which only some inputs vary. The
// instructions that depend on none of those run once, and the others only as far as the last root that is needed.
type stagedProgram struct {
	inputs         []inputBinding
	constants      []constantBinding
	fixed, varying []instruction
	outputs        []int // the slot of each root
	ends           []int // the number of varying instructions that the roots up to each one need
	variableSlots  []int
	slotCount      int
}

func (g *Graph) compileStaged(variables []int, roots ...Node) *stagedProgram {
	p := &stagedProgram{}
	slots := map[Node]int{}
	var isVarying []bool
	var emit func(id Node) int
	emit = func(id Node) int {
		if slot, ok := slots[id]; ok {
			return slot
		}
		n := g.nodes[id]
		s := newInstruction(n)
		varies := n.op == opInput && slices.Contains(variables, int(n.bits))
		for k := 0; k < len(s.args) && len(n.operands()) > 0; k++ {
			s.args[k] = emit(n.args[k%len(n.operands())])
			varies = varies || isVarying[s.args[k]]
		}
		s.dst = len(isVarying)
		slots[id] = s.dst
		isVarying = append(isVarying, varies)
		switch {
		case n.op == opConst:
			p.constants = append(p.constants, constantBinding{s.dst, math.Float64frombits(n.bits)})
		case n.op == opInput:
			p.inputs = append(p.inputs, inputBinding{s.dst, int(n.bits)})
		case varies:
			p.varying = append(p.varying, s)
		default:
			p.fixed = append(p.fixed, s)
		}
		return s.dst
	}
	for _, variable := range variables {
		p.variableSlots = append(p.variableSlots, emit(g.Input(variable)))
	}
	for _, root := range roots {
		p.outputs = append(p.outputs, emit(root))
		p.ends = append(p.ends, len(p.varying))
	}
	p.slotCount = len(isVarying)
	return p
}

// stagedFrame is the memory of one evaluation of a [stagedProgram].
type stagedFrame struct {
	*stagedProgram
	values  []float64
	bounds  []interval
	mayJump []bool // the slot's formula may be discontinuous within the box
	done    int    // the number of varying instructions that have run on the box
}

func (p *stagedProgram) newFrame() stagedFrame {
	f := stagedFrame{stagedProgram: p, values: make([]float64, p.slotCount), bounds: make([]interval, p.slotCount), mayJump: make([]bool, p.slotCount)}
	for _, c := range p.constants {
		f.setFixed(c.slot, c.value)
	}
	return f
}

func (f *stagedFrame) setFixed(slot int, value float64) {
	f.values[slot] = value
	f.bounds[slot] = newPointInterval(value)
}

// bindInputs evaluates everything that does not depend on the variables.
func (f *stagedFrame) bindInputs(inputs []float64) {
	for _, in := range f.inputs {
		f.setFixed(in.slot, inputs[in.input])
	}
	for i := range f.fixed {
		f.setFixed(f.fixed[i].dst, f.fixed[i].evaluate(f.values))
	}
}

// evaluatePoint evaluates the roots up to lastRoot for values of the variables.
func (f *stagedFrame) evaluatePoint(point []float64, lastRoot int) {
	for i, slot := range f.variableSlots {
		f.values[slot] = point[i]
	}
	for i := range f.varying[:f.ends[lastRoot]] {
		f.values[f.varying[i].dst] = f.varying[i].evaluate(f.values)
	}
}

// getValue returns a root's value at the point of the last evaluatePoint.
func (f *stagedFrame) getValue(root int) float64 { return f.values[f.outputs[root]] }

// setBox sets the ranges of the variables for encloseRoot.
func (f *stagedFrame) setBox(lo, hi []float64) {
	for i, slot := range f.variableSlots {
		f.bounds[slot] = interval{lo: lo[i], hi: hi[i]}
	}
	f.done = 0
}

// encloseRoot returns a root's bounds over the box, and whether it is certainly defined and continuous there.
func (f *stagedFrame) encloseRoot(root int) (bounds interval, isContinuous bool) {
	for ; f.done < f.ends[root]; f.done++ {
		s := &f.varying[f.done]
		f.bounds[s.dst] = s.enclose(f.bounds)
		f.mayJump[s.dst] = f.detectJump(s)
	}
	slot := f.outputs[root]
	return f.bounds[slot], !f.mayJump[slot] && !f.bounds[slot].mayBeNaN
}

// detectJump reports whether the result of an instruction that has just been enclosed may be discontinuous.
func (f *stagedFrame) detectJump(s *instruction) bool {
	a, b := f.bounds[s.args[0]], f.bounds[s.args[1]]
	result := f.bounds[s.dst]
	switch {
	case result.lo == result.hi:
		return false
	case s.op == opSelect && a.lo == a.hi:
		return f.mayJump[s.args[2-int(a.lo)]]
	case s.op == opSelect, s.op == opFloor, ops[s.op].traits&logical != 0:
		return true
	case s.op == opMod && (b.lo != b.hi || result.hi-result.lo >= math.Abs(b.lo)):
		return true
	case s.op == opAtan2 && b.lo <= 0 && a.contains(0), s.op == opTable && s.table.hasJump(a):
		return true
	}
	return f.mayJump[s.args[0]] || f.mayJump[s.args[1]]
}

func (s *instruction) evaluate(slots []float64) float64 {
	return s.operation.Evaluate(slots[s.args[0]], slots[s.args[1]], slots[s.args[2]])
}

func (s *instruction) enclose(slots []interval) interval {
	op := s.operation
	if s.op == opMul && s.args[0] == s.args[1] {
		op = &squareOperation
	}
	return op.enclose(slots[s.args[0]], slots[s.args[1]], slots[s.args[2]])
}
