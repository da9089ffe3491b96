package formula

import (
	"fmt"
	"math"
	"strings"

	"bellmesh/internal/csource"
)

// cOperations has, per opcode, the C expressions of its value and of its bounds. They use the functions in base.c and
// interval.c of control/cexport/runtime, and the letters A, B and C for the operands.
var cOperations = [...]struct{ value, bounds string }{
	opAdd:    {"$A + $B", "encloseAdd($A, $B)"},
	opSub:    {"$A - $B", "encloseSub($A, $B)"},
	opMul:    {"$A * $B", "encloseMul($A, $B)"},
	opDiv:    {"$A / $B", "encloseDiv($A, $B)"},
	opMod:    {"computeMod($A, $B)", "encloseMod($A, $B)"},
	opPow:    {"computePow($A, $B)", "enclosePow($A, $B)"},
	opNeg:    {"-$A", "encloseNeg($A)"},
	opLess:   {"computeLess($A, $B)", "encloseLess($A, $B)"},
	opLessEq: {"computeLessEq($A, $B)", "encloseLessEq($A, $B)"},
	opEqual:  {"computeEqual($A, $B)", "encloseEqual($A, $B)"},
	opAnd:    {"computeAnd($A, $B)", "encloseAnd($A, $B)"},
	opOr:     {"computeOr($A, $B)", "encloseOr($A, $B)"},
	opSelect: {"computeSelect($A, $B, $C)", "encloseSelect($A, $B, $C)"},
	opSin:    {"sin($A)", "encloseSinusoid(sin, 0.25, $A)"},
	opCos:    {"cos($A)", "encloseSinusoid(cos, 0, $A)"},
	opAsin:   {"asin($A)", "encloseMonotone(asin, -1, 1, $A)"},
	opAcos:   {"acos($A)", "encloseMonotone(acos, -1, 1, $A)"},
	opAtan:   {"atan($A)", "encloseMonotone(atan, -INFINITY, INFINITY, $A)"},
	opAtan2:  {"computeAtan2($A, $B)", "encloseAtan2($A, $B)"},
	opSinh:   {"sinh($A)", "encloseMonotone(sinh, -INFINITY, INFINITY, $A)"},
	opCosh:   {"cosh($A)", "encloseCosh($A)"},
	opTanh:   {"tanh($A)", "encloseMonotone(tanh, -INFINITY, INFINITY, $A)"},
	opExp:    {"exp($A)", "encloseMonotone(exp, -INFINITY, INFINITY, $A)"},
	opLog:    {"log($A)", "encloseMonotone(log, 0, INFINITY, $A)"},
	opSqrt:   {"sqrt($A)", "encloseMonotone(sqrt, 0, INFINITY, $A)"},
	opAbs:    {"fabs($A)", "encloseAbs($A)"},
	opMin:    {"minOf($A, $B)", "encloseMin($A, $B)"},
	opMax:    {"maxOf($A, $B)", "encloseMax($A, $B)"},
	opHypot:  {"computeHypot($A, $B)", "encloseHypot($A, $B)"},
	opFloor:  {"floor($A)", "encloseFloor($A)"},
	opMargin: {"computeMargin($A, $B, $C)", "encloseMargin($A, $B, $C)"},
	opTable:  {"computeTable($T, $A)", "encloseTable($T, $A)"},
}

// DefineC adds the C function
//
//	static void name(int index, const double *x, const double *u, double *out)
//
// which writes the values of cases[index] to out. x has the first stateCount inputs, and u the others.
func (g *Graph) DefineC(unit *csource.Unit, name string, stateCount int, cases ...[]Node) {
	formatStatement := func(n node) string {
		switch input := int(n.bits); {
		case n.op == opConst:
			return "const double $V = " + csource.FormatDouble(math.Float64frombits(n.bits))
		case n.op == opInput && input < stateCount:
			return fmt.Sprintf("const double $V = x[%d]", input)
		case n.op == opInput:
			return fmt.Sprintf("const double $V = u[%d]", input-stateCount)
		}
		return "const double $V = " + cOperations[n.op].value
	}
	code := fmt.Sprintf("static inline void %s(int index, const double *x, const double *u, double *out) {\n  (void)x, (void)u;\n", name)
	unit.AddCode(code + g.formatCSwitch(unit, cases, formatStatement, "out[$I] = $V") + "}")
}

// DefineCBounds adds the C function
//
//	static Interval name(int index, const double *lo, const double *hi)
//
// which is [Function.Bounds] of roots[index].
func (g *Graph) DefineCBounds(unit *csource.Unit, name string, roots ...Node) {
	formatStatement := func(n node) string { return "const Interval $V = " + formatCBounds(n) }
	code := fmt.Sprintf("static Interval %s(int index, const double *lo, const double *hi) {\n  (void)lo, (void)hi;\n", name)
	cases := csource.Collect(roots, func(root Node) []Node { return []Node{root} })
	unit.AddCode(code + g.formatCSwitch(unit, cases, formatStatement, "return $V") + "}")
}

// formatCBounds returns the C expression of a node's bounds, in the notation of formatCSwitch.
func formatCBounds(n node) string {
	switch {
	case n.op == opConst:
		return "encloseNumber(" + csource.FormatDouble(math.Float64frombits(n.bits)) + ")"
	case n.op == opInput:
		return fmt.Sprintf("makeInterval(lo[%d], hi[%[1]d], 0)", n.bits)
	case n.op == opMul && n.args[0] == n.args[1]:
		return "propagateNaN(encloseSquare($A), $A, $A)"
	case ops[n.op].traits&masksNaN == 0:
		return "propagateNaN(" + cOperations[n.op].bounds + ", $A, $B)"
	}
	return cOperations[n.op].bounds
}

// DefineCMaximization adds what scheme_maximizer.c of control/cexport/runtime needs to do the work of a [Maximizer].
func (g *Graph) DefineCMaximization(unit *csource.Unit, problem Maximization) {
	roots := g.listMaximizationRoots(problem)
	hessianRoot := gradientRoot + len(problem.Variables)
	g.DefineC(unit, "evaluateSearchRoots", math.MaxInt, roots[:gradientRoot], roots[:hessianRoot])
	var variableMask uint64
	for _, variable := range problem.Variables {
		variableMask |= 1 << variable
	}
	formatStatement := func(n node) string {
		switch {
		case len(n.operands()) == 0:
			return "const Interval $V = " + formatCBounds(n)
		case g.inputMasks[g.index[n]]&variableMask == 0:
			operands := strings.NewReplacer("$A", "getNumber($A)", "$B", "getNumber($B)", "$C", "getNumber($C)")
			return "const Interval $V = encloseNumber(" + operands.Replace(cOperations[n.op].value) + ")"
		}
		return "const Interval $V = markJump(" + formatCBounds(n) + ", " + formatCJump(unit, n) + ")"
	}
	cases := [][]Node{roots[:hessianRoot], roots[hessianRoot:]}
	unit.AddCode("static void encloseSearchRoots(int index, const double *lo, const double *hi, Interval *out) {\n  (void)lo, (void)hi;\n" +
		g.formatCSwitch(unit, cases, formatStatement, "out[$I] = $V") + "}")
	unit.Define(csource.Definitions{
		"VARIABLE_COUNT": len(problem.Variables), "variables": problem.Variables, "HAS_CONVEX_DOMAIN": problem.HasConvexDomain,
		"SEARCH_RESOLUTION": problem.Resolution, "MAX_BOXES_PER_VARIABLE": maxBoxesPerVariable,
		"isMarginVariable": csource.Collect(problem.Variables, func(variable int) bool { return g.InputMask(problem.Margin)>>variable&1 != 0 }),
	})
}

// formatCJump returns the C condition of [stagedFrame.detectJump].
func formatCJump(unit *csource.Unit, n node) string {
	const inherited = "$A.mayJump || $B.mayJump"
	switch {
	case n.op == opSelect:
		return "$A.lo != $A.hi || ($A.lo == 0 ? $C : $B).mayJump"
	case n.op == opFloor, ops[n.op].traits&logical != 0:
		return "1"
	case n.op == opMod:
		return "$B.lo != $B.hi || encloseMod($A, $B).hi - encloseMod($A, $B).lo >= fabs($B.lo) || " + inherited
	case n.op == opAtan2:
		return "($B.lo <= 0 && containsNumber($A, 0)) || " + inherited
	case n.op == opTable && n.table.jumps != nil:
		name := fmt.Sprint("tableJumps", unit.Intern(n.table))
		unit.Define(csource.Definitions{name: n.table.jumps})
		return fmt.Sprintf("countAtMost(%s, %d, $A.hi) > countAtMost(%[1]s, %[2]d, $A.lo) || $A.mayJump", name, len(n.table.jumps))
	case len(n.operands()) == 1 || n.args[0] == n.args[1]:
		return "$A.mayJump"
	}
	return inherited
}

// formatCSwitch returns a switch over the cases, with a statement for each node and an output statement for each root.
// In those, $V is the node's variable, $A to $C are its operands, $T is its table and $I is the root's index.
func (g *Graph) formatCSwitch(unit *csource.Unit, cases [][]Node, formatStatement func(node) string, output string) string {
	unit.Define(csource.Definitions{"UNDEFINED_MARGIN": float64(undefinedMargin)})
	if len(cases) == 0 {
		g = &Graph{}
		cases = [][]Node{{g.Const(0)}}
	}
	var code strings.Builder
	code.WriteString("  switch (index) {\n")
	for index, roots := range cases {
		if index < len(cases)-1 {
			fmt.Fprintf(&code, "  case %d: {\n", index)
		} else {
			code.WriteString("  default: {\n")
		}
		for id, useCount := range g.countUses(roots) {
			if useCount == 0 {
				continue
			}
			n := g.nodes[id]
			replacements := []string{"$V", fmt.Sprint("v", id)}
			for k, operands := 0, n.operands(); k < 3 && len(operands) > 0; k++ {
				replacements = append(replacements, "$"+"ABC"[k:k+1], fmt.Sprint("v", operands[k%len(operands)]))
			}
			if n.table != nil {
				replacements = append(replacements, "$T", n.table.defineC(unit))
			}
			fmt.Fprintf(&code, "    %s;\n", strings.NewReplacer(replacements...).Replace(formatStatement(n)))
		}
		for k, root := range roots {
			fmt.Fprintf(&code, "    %s;\n", strings.NewReplacer("$I", fmt.Sprint(k), "$V", fmt.Sprint("v", root)).Replace(output))
		}
		code.WriteString("  } break;\n")
	}
	return code.String() + "  }\n"
}

// defineC adds the table's arrays, and returns the arguments that stand for it in a call.
func (t *Table) defineC(unit *csource.Unit) string {
	var pieces []float64
	for _, p := range t.pieces {
		pieces = append(append(append(pieces, p.origin), p.coefficients[:]...), p.lo, p.hi)
	}
	breakpointsName, piecesName := fmt.Sprint("tableBreakpoints", unit.Intern(t)), fmt.Sprint("tablePieces", unit.Intern(t))
	unit.Define(csource.Definitions{breakpointsName: t.breakpoints, piecesName: pieces})
	return fmt.Sprintf("%s, %d, %s", breakpointsName, len(t.breakpoints), piecesName)
}
