// Package formula compiles the formulas of problem files.
//
// Formulas are parsed into one [Graph], which folds constants and shares common subexpressions.
// Any of its nodes can then be compiled to a [Program], which evaluates batches of points, or to
// a [Function], which evaluates one point or encloses the values over a box.
//
// A condition is 1 or 0, or NaN if it depends on a NaN. A NaN reaches the result unless it is in
// a branch not taken, or on one side of an "and" or "or" that the other side decides.
package formula

import "math"

// Limits on formulas, which bound the cost of a malformed file.
const (
	maxInputs = 64     // variables that [Graph.InputMask] distinguishes
	MaxDepth  = 200    // nested parentheses, calls and operators in one formula
	maxNodes  = 20_000 // distinct numbers and operations in a graph that Parse still adds to
)

// Node is a formula within its [Graph].
type Node int32

// Graph is a set of formulas over numbered inputs. Operands always precede the nodes that use
// them, so a transformation such as a derivative is one pass that appends nodes.
//
// The zero value is empty and ready to use. The methods that return formulas add nodes;
// the others only read, and may be called concurrently.
type Graph struct {
	nodes      []node
	inputMasks []uint64 // per node, a bit for each input that it depends on
	index      map[node]Node

	discreteMask uint64 // see SetDiscreteInputs
}

type node struct {
	op    opcode
	args  [3]Node
	bits  uint64 // a constant's value, or an input's index
	table *Table // of an opTable
}

// getOperation returns the operation that evaluates and encloses the node.
func (n *node) getOperation() *operation {
	if n.table != nil {
		return &n.table.operation
	}
	return &ops[n.op]
}

func (n *node) operands() []Node { return n.args[:ops[n.op].arity] }

// Input returns the variable with index i.
func (g *Graph) Input(i int) Node { return g.intern(node{op: opInput, bits: uint64(i)}) }

// Const returns the number v.
func (g *Graph) Const(v float64) Node { return g.intern(node{op: opConst, bits: math.Float64bits(v)}) }

// Scale returns n times a number.
func (g *Graph) Scale(n Node, factor float64) Node { return g.apply(opMul, n, g.Const(factor)) }

// Value returns the value of n if it is a constant.
func (g *Graph) Value(n Node) (v float64, constant bool) {
	return math.Float64frombits(g.nodes[n].bits), g.nodes[n].op == opConst
}

// InputMask returns the bit mask of the inputs that n depends on: bit i is input i, and the last bit also covers all
// later inputs.
func (g *Graph) InputMask(n Node) uint64 { return g.inputMasks[n] }

func (g *Graph) isConstant(n Node, v float64) bool {
	value, constant := g.Value(n)
	return constant && value == v
}

func (g *Graph) intern(n node) Node {
	if id, ok := g.index[n]; ok {
		return id
	}
	var inputs uint64
	if n.op == opInput {
		inputs = 1 << min(n.bits, maxInputs-1)
	}
	for _, a := range n.operands() {
		inputs |= g.inputMasks[a]
	}
	if g.index == nil {
		g.index = map[node]Node{}
	}
	g.index[n] = Node(len(g.nodes))
	g.nodes = append(g.nodes, n)
	g.inputMasks = append(g.inputMasks, inputs)
	return g.index[n]
}

// apply returns op of the arguments, simplified in ways that change no result but a zero's sign.
func (g *Graph) apply(op opcode, args ...Node) Node {
	n := node{op: op}
	copy(n.args[:], args)
	var values [3]float64
	allConstant := true
	for i, a := range args {
		v, constant := g.Value(a)
		values[i] = v
		allConstant = allConstant && constant
	}
	a, b, c := n.args[0], n.args[1], n.args[2]
	switch {
	case allConstant:
		return g.Const(ops[op].Evaluate(values[0], values[1], values[2]))
	case op == opSelect && g.isConstant(a, 0):
		return c
	case op == opSelect && g.isConstant(a, 1), op == opAdd && g.isConstant(a, 0), op == opMul && g.isConstant(a, 1):
		return b
	case (op == opAdd || op == opSub) && g.isConstant(b, 0), (op == opMul || op == opDiv) && g.isConstant(b, 1):
		return a
	case op == opNeg && g.nodes[a].op == opNeg:
		return g.nodes[a].args[0]
	case ops[op].traits&commutative != 0 && a > b:
		n.args[0], n.args[1] = b, a
	}
	return g.intern(n)
}

// reapply is [Graph.apply] for the operation of a node, with other operands.
func (g *Graph) reapply(id Node, operands []Node) Node {
	if n := g.nodes[id]; n.op == opTable {
		return g.applyTable(n.table, operands[0])
	}
	return g.apply(g.nodes[id].op, operands...)
}

// not returns the condition that a is 0.
func (g *Graph) not(a Node) Node { return g.apply(opEqual, a, g.Const(0)) }

// toCondition converts a to a condition: any nonzero number is true.
func (g *Graph) toCondition(a Node) Node {
	if g.isCondition(a) {
		return a
	}
	return g.not(g.not(a))
}

func (g *Graph) isCondition(a Node) bool { return ops[g.nodes[a].op].traits&logical != 0 }

// power returns base^exponent. Small integer and half-integer exponents become products and a square root.
func (g *Graph) power(base, exponent Node) Node {
	e, constant := g.Value(exponent)
	if !constant || g.inputMasks[base] == 0 || e == 0 || math.Abs(e) > 16 || 2*e != math.Floor(2*e) {
		return g.apply(opPow, base, exponent)
	}
	product := g.Const(1)
	if e != math.Floor(e) {
		product = g.apply(opSqrt, base)
	}
	for n, square := int(math.Abs(e)), base; n > 0; n, square = n/2, g.apply(opMul, square, square) {
		if n%2 == 1 {
			product = g.apply(opMul, product, square)
		}
	}
	if e < 0 {
		return g.apply(opDiv, g.Const(1), product)
	}
	return product
}

// countUses returns each node's reference count, from the roots and from the nodes that they depend on.
func (g *Graph) countUses(roots []Node) []int {
	uses := make([]int, len(g.nodes))
	for _, root := range roots {
		uses[root]++
	}
	for id := len(g.nodes) - 1; id >= 0; id-- {
		if uses[id] > 0 {
			for _, a := range g.nodes[id].operands() {
				uses[a]++
			}
		}
	}
	return uses
}
