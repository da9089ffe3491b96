package problem

import (
	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/sim"
	"bellmesh/sim/formula"
)

// Formulation is a problem as its file writes it, for display. It must not be modified.
type Formulation struct {
	States   []StateFormulation   // as in the model, without the time of a horizon
	Controls []ControlFormulation // as in the model, with the disturbances last; that of the event control is empty
	// Admissible has the file's condition, then those of the controls.
	Admissible       []Expression
	Goals, Obstacles []RegionFormulation
	Events           []EventFormulation // as in the model
	Shocks           []ShockFormulation // as in the model
	Tables           []TableFormulation
	Definitions      []NamedExpression // also those that use a shock
	// Parameters are as in [Problem.Parameters], without an implicit [NoiseScale]. An overridden one has no syntax.
	Parameters []NamedExpression

	ObjectiveLine                                     int // of [objective] or [reachability]
	Discount, Running, Exit, Horizon, Final, Terminal Expression
	Avoid, Target                                     Expression
	DiscountFactor                                    Expression // in discrete time, in place of Discount
	IsAverage                                         bool

	periodLine, limitLine int
}

// Expression is a number or formula of the file. It is the zero value if its key is absent.
type Expression struct {
	Syntax *formula.Syntax
	Line   int
	// IsConstant reports whether the formula depends on no state and no control. Value is then its value.
	IsConstant bool
	Value      float64
}

// NamedExpression is a parameter or a definition.
type NamedExpression struct {
	Name string
	Expression
}

// StateFormulation is a [[state]] table. A discrete state has no Rate, and either Values or a Range with Levels.
type StateFormulation struct {
	Rate     Expression
	Next     Expression   // in discrete time, where a discrete state without it keeps its value
	Values   []Expression // in the file's order
	Levels   int
	Noise    []Expression // for each Brownian motion, before any implicit [NoiseScale]
	Range    []Expression // the two ends
	EdgeLine int          // 0 for the default edges
}

// ControlFormulation is a [[control]] or [[disturbance]] table. It has either Values or a Range, and Levels only with a Range.
type ControlFormulation struct {
	Values, Range []Expression
	Levels        int
}

// RegionFormulation is a [[goal]] or [[obstacle]] table.
type RegionFormulation struct {
	Name        string
	When, Value Expression
	// IsRelaxed reports whether its equalities hold within [sim.TerminalTolerance], as several in a goal do.
	IsRelaxed bool
}

// EventFormulation is an [[event]] table.
type EventFormulation struct {
	Name                   string
	Line                   int
	Trigger                sim.Trigger
	When, Intensity, Value Expression
	Reset                  []NamedExpression // by the state's name, in the file's order
	Stops                  bool
}

// ShockFormulation is a [[shock]] table. It has one of Normal, Uniform and Values.
type ShockFormulation struct {
	Name                  string
	Line                  int
	Normal, Uniform       []Expression // the mean and the standard deviation; the two ends
	Values, Probabilities []Expression // without Probabilities, the values are equally likely
}

// TableFormulation is a [[table]]. Formulas call it by a [formula.Call] of its name.
type TableFormulation struct {
	Name          string
	Line          int
	Interpolation string    // "linear", "step" or "spline"
	File          string    // as the file writes it; empty if it lists the points
	X, Y          []float64 // the points, in increasing order of X
}

// buildFormulation collects the syntax of the entries, which must all have been read.
func (r *reader) buildFormulation(states, controls []section, objective, run section) Formulation {
	if r.p.spec.Reachability != nil {
		objective = r.reachability
	}
	f := Formulation{
		Admissible:     r.top.keys["admissible"].asExpressions(),
		Goals:          r.regions[sim.Goal],
		Obstacles:      r.regions[sim.Obstacle],
		Tables:         r.tables,
		ObjectiveLine:  objective.line,
		Discount:       objective.keys["discount"].asExpression(),
		Running:        objective.keys["running"].asExpression(),
		Exit:           objective.keys["exit"].asExpression(),
		Horizon:        objective.keys["horizon"].asExpression(),
		Final:          objective.keys["final"].asExpression(),
		Terminal:       objective.keys["terminal"].asExpression(),
		Avoid:          objective.keys["avoid"].asExpression(),
		Target:         objective.keys["target"].asExpression(),
		DiscountFactor: objective.keys["discount_factor"].asExpression(),
		IsAverage:      r.p.spec.IsAverage,
		periodLine:     run.keys["period"].asExpression().Line,
		limitLine:      run.keys["limit"].asExpression().Line,
	}
	for _, s := range states {
		f.States = append(f.States, StateFormulation{
			Rate:     s.keys["rate"].asExpression(),
			Next:     s.keys["next"].asExpression(),
			Values:   s.keys["values"].asExpressions(),
			Levels:   int(r.parseNumber(s.keys["levels"], "levels")),
			Noise:    s.keys["noise"].asExpressions(),
			Range:    s.keys["range"].asExpressions(),
			EdgeLine: s.keys["edge"].asExpression().Line,
		})
	}
	for _, s := range controls {
		f.Controls = append(f.Controls, ControlFormulation{
			Values: s.keys["values"].asExpressions(),
			Range:  s.keys["range"].asExpressions(),
			Levels: int(r.parseNumber(s.keys["levels"], "levels")),
		})
		f.Admissible = append(f.Admissible, s.keys["admissible"].asExpressions()...)
	}
	for _, e := range r.top.keys["define"].asTable() {
		f.Definitions = append(f.Definitions, NamedExpression{e.key, e.asExpression()})
	}
	for _, e := range r.top.keys["parameters"].asTable() {
		value, _ := splitParameter(e)
		f.Parameters = append(f.Parameters, NamedExpression{e.key, value.asExpression()})
	}
	return f
}

// addHybridTables collects the syntax of the events and the shocks.
func (f *Formulation) addHybridTables(events []eventSection, shocks []section, shockNames []string) {
	for _, s := range events {
		event := EventFormulation{
			Name: s.name, Line: s.line, Trigger: s.trigger, Stops: s.keys["stop"].asBool(),
			When: s.keys["when"].asExpression(), Intensity: s.keys["intensity"].asExpression(), Value: s.keys["value"].asExpression(),
		}
		for _, e := range s.keys["reset"].asTable() {
			event.Reset = append(event.Reset, NamedExpression{e.key, e.asExpression()})
		}
		f.Events = append(f.Events, event)
	}
	for j, s := range shocks {
		f.Shocks = append(f.Shocks, ShockFormulation{
			Name: shockNames[j], Line: s.line, Normal: s.keys["normal"].asExpressions(), Uniform: s.keys["uniform"].asExpressions(),
			Values: s.keys["values"].asExpressions(), Probabilities: s.keys["probabilities"].asExpressions(),
		})
	}
}

// asExpression returns the syntax of an entry, which may be absent.
func (e *entry) asExpression() Expression {
	if e == nil {
		return Expression{}
	}
	expression := e.expression
	expression.Line = e.line
	return expression
}

// asExpressions returns the syntax of an array's items or of a single value, or nil if the entry is absent.
func (e *entry) asExpressions() (expressions []Expression) {
	switch {
	case e == nil:
		return nil
	case e.kind != unstable.Array:
		return []Expression{e.asExpression()}
	}
	for _, item := range e.items {
		expressions = append(expressions, item.asExpression())
	}
	return expressions
}
