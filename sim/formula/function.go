package formula

import (
	"math"
	"sync"
)

// stackSlots is the largest slot count that a [Function] keeps on the stack; larger ones use a pool.
const stackSlots = 24

// Function evaluates one formula at a point or over a box, without allocating.
// It is safe to use concurrently.
type Function struct {
	*bytecode
	values, intervals sync.Pool
}

// CompileFunction compiles a formula for single points and boxes.
func (g *Graph) CompileFunction(root Node) *Function {
	f := &Function{bytecode: g.schedule([]Node{root}, false)}
	f.values.New = func() any { s := make([]float64, f.slotCount); return &s }
	f.intervals.New = func() any { s := make([]interval, f.slotCount); return &s }
	return f
}

// OperationCount is the number of operations in one evaluation.
func (f *Function) OperationCount() int { return len(f.instructions) }

// At returns the value for the inputs x.
func (f *Function) At(x []float64) float64 {
	var stack [stackSlots]float64
	if f.slotCount <= stackSlots {
		return f.evaluate(x, stack[:])
	}
	pooled := f.values.Get().(*[]float64)
	defer f.values.Put(pooled)
	return f.evaluate(x, *pooled)
}

func (f *Function) evaluate(x, slots []float64) float64 {
	for _, in := range f.inputs {
		slots[in.slot] = x[in.input]
	}
	for _, c := range f.constants {
		slots[c.slot] = c.value
	}
	for i := range f.instructions {
		// The operations of most conditions cost far less than an indirect call.
		s := &f.instructions[i]
		a, b := slots[s.args[0]], slots[s.args[1]]
		switch s.op {
		case opAdd:
			a += b
		case opSub:
			a -= b
		case opMul:
			a *= b
		case opAbs:
			a = math.Abs(a)
		case opMin:
			a = min(a, b)
		case opMax:
			a = max(a, b)
		case opMargin:
			a = computeMargin(a, b, slots[s.args[2]])
		default:
			a = s.operation.Evaluate(a, b, slots[s.args[2]])
		}
		slots[s.dst] = a
	}
	return slots[f.outputs[0]]
}

// Bounds encloses the values of At other than NaN over the box from lo to hi, by interval arithmetic. If all are
// NaN, lower may exceed upper.
func (f *Function) Bounds(lo, hi []float64) (lower, upper float64) {
	bounds := f.enclose(lo, hi)
	return bounds.lo, bounds.hi
}

func (f *Function) enclose(lo, hi []float64) interval {
	var stack [stackSlots]interval
	slots := stack[:]
	if f.slotCount > stackSlots {
		pooled := f.intervals.Get().(*[]interval)
		defer f.intervals.Put(pooled)
		slots = *pooled
	}
	for _, in := range f.inputs {
		slots[in.slot] = interval{lo: lo[in.input], hi: hi[in.input]}
	}
	for _, c := range f.constants {
		slots[c.slot] = newPointInterval(c.value)
	}
	for i := range f.instructions {
		s := &f.instructions[i]
		slots[s.dst] = s.enclose(slots)
	}
	return slots[f.outputs[0]]
}

// TraceNonFinite returns the value of root for the inputs x. If that is not finite, it also returns the chain of
// non-finite subexpressions, from root to the one where the value originates.
func (g *Graph) TraceNonFinite(root Node, x []float64) (value float64, chain []Node) {
	values := make([]float64, root+1)
	for id, uses := range g.countUses([]Node{root}) {
		switch n := g.nodes[id]; {
		case uses == 0:
		case n.op == opInput:
			values[id] = x[n.bits]
		case n.op == opConst:
			values[id] = math.Float64frombits(n.bits)
		default:
			values[id] = n.getOperation().Evaluate(values[n.args[0]], values[n.args[1]], values[n.args[2]])
		}
	}
	for candidates := []Node{root}; len(candidates) > 0; {
		id := candidates[0]
		candidates = candidates[1:]
		if math.IsNaN(values[id]) || math.IsInf(values[id], 0) {
			n := g.nodes[id]
			chain = append(chain, id)
			candidates = n.operands()
			if n.op == opSelect && values[n.args[0]] == 0 {
				candidates = candidates[2:]
			}
		}
	}
	return values[root], chain
}
