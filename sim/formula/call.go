package formula

import (
	"cmp"
	"maps"
	"slices"

	"bellmesh/internal/spell"
)

// composites are the functions of one argument that are built from other operations.
var composites = map[string]func(g *Graph, a Node) Node{
	"tan": func(g *Graph, a Node) Node { return g.apply(opDiv, g.apply(opSin, a), g.apply(opCos, a)) },
	"sign": func(g *Graph, a Node) Node {
		return g.apply(opSub, g.apply(opLess, g.Const(0), a), g.apply(opLess, a, g.Const(0)))
	},
}

// parseCall parses the arguments of a function, after the opening parenthesis.
func (p *parser) parseCall(name token) *Syntax {
	op := slices.IndexFunc(ops[:], func(o operation) bool { return o.name == name.text })
	composite := composites[name.text]
	if table := p.lookupTable(name.text); table != nil {
		composite = func(g *Graph, a Node) Node { return g.applyTable(table, a) }
	}
	if op < 0 && composite == nil {
		if _, ok := p.scope.Lookup(name.text); ok {
			name.fail("%s is not a function; write a product with *", name.text)
		}
		name.fail("unknown function %v%s", name, cmp.Or(unknownNameHints[name.text], spell.FormatHint(name.text, p.listCallableNames())))
	}
	args := []*Syntax{p.parseNested(p.parseConditional)}
	for p.accept(",") {
		args = append(args, p.parseNested(p.parseConditional))
	}
	p.expect(")")
	call := &Syntax{Kind: Call, Text: name.text, Operands: args, node: args[0].node}
	isUnary := composite != nil || ops[op].arity == 1
	switch {
	case isUnary && len(args) != 1:
		name.fail("%s takes 1 argument, not %d", name.text, len(args))
	case composite != nil:
		call.node = composite(p.g, call.node)
	case isUnary:
		call.node = p.g.apply(opcode(op), call.node)
	case len(args) < 2 || len(args) > 2 && ops[op].traits&variadic == 0:
		name.fail("%s takes 2 arguments, not %d", name.text, len(args))
	}
	for _, arg := range args[1:] {
		call.node = p.g.apply(opcode(op), call.node, arg.node)
	}
	return call
}

// lookupTable returns the scope's table of a name, or nil.
func (p *parser) lookupTable(name string) *Table {
	if scope, ok := p.scope.(TableScope); ok {
		return scope.LookupTable(name)
	}
	return nil
}

// listCallableNames returns the names of the built-in functions and of the scope's tables.
func (p *parser) listCallableNames() []string {
	if scope, ok := p.scope.(TableScope); ok {
		return append(scope.TableNames(), listFunctionNames()...)
	}
	return listFunctionNames()
}

func listFunctionNames() []string {
	names := slices.Collect(maps.Keys(composites))
	for _, op := range ops {
		if op.name != "" {
			names = append(names, op.name)
		}
	}
	slices.Sort(names)
	return names
}
