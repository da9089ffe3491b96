package problem

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"bellmesh/internal/spell"
	"bellmesh/internal/vec"
	"bellmesh/sim/formula"
)

// splitParameter returns the value and the optional range of a parameter in either form.
func splitParameter(e *entry) (value, bounds *entry) {
	if e.kind != unstable.Table {
		return e, nil
	}
	table := e.asSection("the parameter "+e.key, "value", "range")
	return table.require("value", "its number"), table.keys["range"]
}

func (r *reader) declareParameters() {
	for _, e := range r.top.keys["parameters"].asTable() {
		value, _ := splitParameter(e)
		r.declare(e.key, "parameter", e.line, func() formula.Node {
			if v, ok := r.p.Overrides[e.key]; ok {
				return r.graph.Const(v)
			}
			return r.graph.Const(r.parseNumber(value, "parameter "+e.key))
		})
		r.p.Parameters = append(r.p.Parameters, Parameter{Name: e.key})
	}
}

func (r *reader) checkOverrides() error {
	var known []string
	for _, parameter := range r.p.Parameters {
		known = append(known, parameter.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(r.p.Overrides)) {
		switch v := r.p.Overrides[name]; {
		case !slices.Contains(known, name):
			return fmt.Errorf("there is no parameter %q to set%s", name, spell.FormatHint(name, known))
		case vec.IsNonFinite(v):
			return fmt.Errorf("the parameter %s cannot be set to %v", name, v)
		}
	}
	return nil
}

func (r *reader) readParameters() {
	for i, e := range r.top.keys["parameters"].asTable() {
		node, _ := r.Lookup(e.key)
		r.p.Parameters[i].Value, _ = r.graph.Value(node)
		if _, bounds := splitParameter(e); bounds != nil {
			r.p.Parameters[i].Range = new(r.parseInterval(bounds, "range of "+e.key))
		}
	}
}

func (r *reader) declareDefinitions() {
	for _, e := range r.top.keys["define"].asTable() {
		r.declare(e.key, "definition", e.line, func() formula.Node { return r.parseRandomFormula(e, e.key).node })
	}
}

func (r *reader) readDefinitions() {
	for _, e := range r.top.keys["define"].asTable() {
		node, _ := r.Lookup(e.key)
		if r.findFirstShock(node) == "" {
			r.p.definitions = append(r.p.definitions, sourceFormula{node, e.key, e.text, e.line})
		}
	}
}
