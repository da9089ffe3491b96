package formula

import "math"

// bytecode is a list of instructions on numbered slots, each holding an input, a constant,
// an output or intermediate results.
type bytecode struct {
	instructions []instruction
	slotCount    int
	inputs       []inputBinding
	constants    []constantBinding
	outputs      []int // the slot of each root
	scratch      []int // the slots of intermediate results
}

// instruction computes slot dst from the slots args, where unused operands repeat the first.
type instruction struct {
	op   opcode
	dst  int
	args [3]int

	operation *operation
	table     *Table // of an opTable
}

// newInstruction returns the instruction of a node, without its slots.
func newInstruction(n node) instruction {
	return instruction{op: n.op, operation: n.getOperation(), table: n.table}
}

type inputBinding struct{ slot, input int }

type constantBinding struct {
	slot  int
	value float64
}

// schedule emits the instructions for the roots and allocates their slots. A slot is reused after its
// last use, but not by that instruction itself, which keeps a batch's scratch in the L1 cache.
//
// With fuseSinCos set, an opSin instruction computes both the sine and, into args[1], the cosine.
func (g *Graph) schedule(roots []Node, fuseSinCos bool) *bytecode {
	p := &bytecode{}
	uses := g.countUses(roots)
	slot := map[Node]int{}
	allocateSlot := func() int { p.slotCount++; return p.slotCount - 1 }
	for _, root := range roots {
		p.outputs = append(p.outputs, allocateSlot())
		if len(g.nodes[root].operands()) > 0 {
			slot[root] = p.slotCount - 1 // computed in place
		}
	}

	var free []int
	isScratch := map[int]bool{}
	acquireScratch := func() int {
		if len(free) == 0 {
			p.scratch = append(p.scratch, allocateSlot())
			free = append(free, p.slotCount-1)
			isScratch[p.slotCount-1] = true
		}
		s := free[len(free)-1]
		free = free[:len(free)-1]
		return s
	}
	assignSlot := func(id Node) int {
		if _, ok := slot[id]; !ok {
			slot[id] = acquireScratch()
		}
		return slot[id]
	}
	done := map[Node]bool{} // computed early, with its sine or cosine partner

	for i, n := range g.nodes {
		id := Node(i)
		switch {
		case uses[id] == 0:
		case n.op == opInput:
			slot[id] = allocateSlot()
			p.inputs = append(p.inputs, inputBinding{slot[id], int(n.bits)})
		case n.op == opConst:
			slot[id] = allocateSlot()
			p.constants = append(p.constants, constantBinding{slot[id], math.Float64frombits(n.bits)})
		case done[id]:
		case fuseSinCos && (n.op == opSin || n.op == opCos):
			var results, discarded []int
			for _, op := range []opcode{opSin, opCos} {
				if partner, ok := g.index[node{op: op, args: n.args}]; ok && uses[partner] > 0 {
					results = append(results, assignSlot(partner))
					done[partner] = true
				} else {
					discarded = append(discarded, acquireScratch())
					results = append(results, discarded[0])
				}
			}
			a := slot[n.args[0]]
			p.instructions = append(p.instructions, instruction{opSin, results[0], [3]int{a, results[1], a}, &ops[opSin], nil})
			free = append(free, discarded...)
		default:
			s := newInstruction(n)
			s.dst = assignSlot(id)
			for k := range s.args {
				s.args[k] = slot[n.args[k%len(n.operands())]]
			}
			p.instructions = append(p.instructions, s)
		}
		if uses[id] > 0 {
			for _, a := range n.operands() {
				uses[a]--
				if uses[a] == 0 && isScratch[slot[a]] {
					free = append(free, slot[a])
				}
			}
		}
	}
	for k, root := range roots {
		if s := slot[root]; s != p.outputs[k] {
			p.instructions = append(p.instructions, instruction{opCopy, p.outputs[k], [3]int{s, s, s}, &ops[opCopy], nil})
		}
	}
	return p
}
