package problem

import (
	"errors"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/internal/vec"
	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// scope holds the names of a file, and turns its entries into formulas and numbers.
type scope struct {
	graph      *formula.Graph
	symbols    map[string]*symbol
	names      []string // in the order of declaration
	variables  []string // the graph's inputs: the states, then the controls, with "" for the event control
	shockNames []string // see getShockInput
	stateCount int
	pending    []string // the names being resolved, outermost first
	// isTimeUndeclared is set once a formula has used [timeName] without a declaration.
	isTimeUndeclared bool
}

type symbol struct {
	role    string
	line    int
	resolve func() formula.Node // nil once node is known
	node    formula.Node
	table   *formula.Table // in place of node, for the role tableRole
}

// tableRole is the role of a name that formulas call.
const tableRole = "table"

// reservedColumnNames are the columns that result tables have besides the states and controls.
var reservedColumnNames = []string{"run", "time", "outcome", "region", "return", "predicted", "value"}

// declare adds a name. It is resolved on first use, so the order of declarations does not matter.
func (s *scope) declare(name, role string, line int, resolve func() formula.Node) {
	if err := formula.CheckName(name); err != nil {
		fail(line, "%v", err)
	}
	if name == "admissible" { // TOML puts a key into the table above it
		fail(line, "admissible belongs above the first table or in a [[control]], and cannot name a %s", role)
	}
	if other := s.symbols[name]; other != nil {
		fail(max(line, other.line), "the name %q is used twice: for the %s on line %d and the %s on line %d", name, other.role, other.line, role, line)
	}
	s.symbols[name] = &symbol{role: role, line: line, resolve: resolve}
	s.names = append(s.names, name)
}

// declareVariable adds the state or control of a section as the next input.
func (s *scope) declareVariable(table section, role string) {
	e := table.require("name", "by which formulas refer to it")
	name := e.asString()
	input := len(s.variables)
	if slices.Contains(reservedColumnNames, name) {
		fail(e.line, "a %s cannot be named %q: results have a column of that name (%s)", role, name, strings.Join(reservedColumnNames, ", "))
	}
	s.declare(name, role, e.line, func() formula.Node { return s.graph.Input(input) })
	s.variables = append(s.variables, name)
}

// Names implements [formula.Scope].
func (s *scope) Names() []string { return s.names }

// Lookup implements [formula.Scope].
func (s *scope) Lookup(name string) (formula.Node, bool) {
	sym := s.symbols[name]
	if sym == nil {
		s.isTimeUndeclared = s.isTimeUndeclared || name == timeName
		return 0, false
	}
	if sym.role == tableRole {
		return 0, false
	}
	s.resolveSymbol(name, sym)
	return sym.node, true
}

// TableNames implements [formula.TableScope].
func (s *scope) TableNames() []string { return s.listNamesByRole(tableRole) }

// LookupTable implements [formula.TableScope].
func (s *scope) LookupTable(name string) *formula.Table {
	sym := s.symbols[name]
	if sym == nil || sym.role != tableRole {
		return nil
	}
	s.resolveSymbol(name, sym)
	return sym.table
}

// listNamesByRole lists the names that have one of the roles.
func (s *scope) listNamesByRole(roles ...string) []string {
	return slices.DeleteFunc(slices.Clone(s.names), func(name string) bool { return !slices.Contains(roles, s.symbols[name].role) })
}

// resolveSymbol compiles a name on its first use.
func (s *scope) resolveSymbol(name string, sym *symbol) {
	if sym.resolve != nil {
		if i := slices.Index(s.pending, name); i >= 0 {
			fail(sym.line, "%s depends on itself: %s → %[1]s", name, strings.Join(s.pending[i:], " → "))
		}
		if len(s.pending) >= formula.MaxDepth {
			fail(sym.line, "names are defined through each other more than %d levels deep", formula.MaxDepth)
		}
		s.pending = append(s.pending, name)
		sym.node = sym.resolve()
		sym.resolve = nil
		s.pending = s.pending[:len(s.pending)-1]
	}
}

// getShockInput returns the input of shock j. The input between the controls and the shocks is a curve's parameter.
func (s *scope) getShockInput(j int) int { return len(s.variables) + 1 + j }

// findFirstShock returns the name of the first shock that a node depends on, or "".
func (s *scope) findFirstShock(node formula.Node) string {
	if shocks := s.graph.InputMask(node) >> s.getShockInput(0); shocks != 0 && s.shockNames != nil {
		return s.shockNames[bits.TrailingZeros64(shocks)]
	}
	return ""
}

// parseFormula compiles a number or a formula in quotes, which must use no shock. An absent entry is 0.
func (s *scope) parseFormula(e *entry, description string) sourceFormula {
	q := s.parseRandomFormula(e, description)
	if name := s.findFirstShock(q.node); name != "" {
		e.failAtCharacter(s.findUse(e.expression.Syntax, name), `%s, %q, uses the shock %s, which only "next" and "running" may; to observe it first, make it the "next" of a state`,
			description, truncate(q.text), name)
	}
	return q
}

// parseRandomFormula is [scope.parseFormula] for a formula that may use shocks.
func (s *scope) parseRandomFormula(e *entry, description string) sourceFormula {
	if e == nil {
		return sourceFormula{s.graph.Const(0), description, "0", 1}
	}
	q := sourceFormula{description: description, text: e.text, line: e.line}
	switch e.kind {
	case unstable.Integer, unstable.Float:
		q.node = s.graph.Const(e.asLiteral())
		e.expression.Syntax = formula.NewNumberSyntax(e.asLiteral())
	case unstable.String:
		syntax, err := s.graph.ParseSyntax(e.text, s)
		if formulaErr, ok := errors.AsType[*formula.Error](err); ok {
			e.failAtCharacter(formulaErr.Offset, "%s, %q: %v", description, truncate(e.text), err)
		}
		q.node = syntax.Node()
		e.expression.Syntax = syntax
	default:
		fail(e.line, "%s must be a number, or a formula in quotes", description)
	}
	if value, isConstant := s.graph.Value(q.node); isConstant {
		e.expression.IsConstant = true
		e.expression.Value = value
	}
	return q
}

// requireFinite fails if a formula is a constant that is not finite.
func (s *scope) requireFinite(q sourceFormula) sourceFormula {
	if v, constant := s.graph.Value(q.node); constant && vec.IsNonFinite(v) {
		fail(q.line, "%s, %q, is %v, not a finite number", q.description, truncate(q.text), v)
	}
	return q
}

// findFirstVariable returns the name of the first input with an index of at least from that q depends on, or "".
func (s *scope) findFirstVariable(q sourceFormula, from int) string {
	if inputs := s.graph.InputMask(q.node) >> from; inputs != 0 {
		return s.variables[from+bits.TrailingZeros64(inputs)]
	}
	return ""
}

// findUse returns the offset of the first name in a formula that depends on a variable, or -1.
func (s *scope) findUse(syntax *formula.Syntax, variable string) int {
	if syntax.Kind == formula.Name && s.graph.InputMask(syntax.Node())&s.graph.InputMask(s.symbols[variable].node) != 0 {
		return syntax.Offset
	}
	for _, operand := range syntax.Operands {
		if offset := s.findUse(operand, variable); offset >= 0 {
			return offset
		}
	}
	return -1
}

// parseStateFormula compiles a formula that must not use the controls.
func (s *scope) parseStateFormula(e *entry, description string) sourceFormula {
	q := s.requireFinite(s.parseFormula(e, description))
	if name := s.findFirstVariable(q, s.stateCount); name != "" {
		e.failAtCharacter(s.findUse(e.expression.Syntax, name), "%s, %q, may depend on the state only, but uses the %s %s", description, truncate(q.text), s.symbols[name].role, name)
	}
	return q
}

// parseNumber evaluates a formula of the parameters.
func (s *scope) parseNumber(e *entry, description string) float64 {
	q := s.requireFinite(s.parseFormula(e, description))
	if name := s.findFirstVariable(q, 0); name != "" {
		e.failAtCharacter(s.findUse(e.expression.Syntax, name), "%s, %q, may depend on parameters only, but uses the %s %s", description, truncate(q.text), s.symbols[name].role, name)
	}
	v, _ := s.graph.Value(q.node)
	return v
}

func (s *scope) parseNumbers(e *entry, description string) []float64 {
	var values []float64
	for _, item := range e.asList(description, "[-1, 1]") {
		values = append(values, s.parseNumber(item, description))
	}
	return values
}

// parsePair reads two numbers as an interval, in whatever order they are.
func (s *scope) parsePair(e *entry, description string) sim.Interval {
	bounds := s.parseNumbers(e, description)
	if len(bounds) != 2 {
		fail(e.line, "%s must be two numbers, [low, high], not %d", description, len(bounds))
	}
	return sim.Interval{Lo: bounds[0], Hi: bounds[1]}
}

// parseInterval reads a range of positive, finite width.
func (s *scope) parseInterval(e *entry, description string) sim.Interval {
	r := s.parsePair(e, description)
	if r.Width() <= 0 || math.IsInf(r.Width(), 0) {
		fail(e.line, "%s must go from a lower to a higher finite number, not [%v, %v]", description, r.Lo, r.Hi)
	}
	return r
}
