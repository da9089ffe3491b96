package export

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/control/stationary"
	"bellmesh/internal/par"
	"bellmesh/internal/spell"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

var (
	// solutionFields are the fields of all methods, so that an unknown name is rejected before solving.
	solutionFields = append([]string{"value", valueErrorName}, methods.Diagnostics()...)
	// reservedNames are the other names that have a meaning in an export.
	reservedNames = []string{"policy", "about", "axes", "fields", "vertices", "cells", "simplices", "original"}
)

// disambiguateName returns the exported name of a built-in field or array. It gets the prefix "viz." if a state or
// control has that name. No name in a problem contains a dot.
func disambiguateName(m *sim.Model, name string) string {
	if slices.Contains(m.StateNames(), name) || slices.Contains(omitEventControl(m, m.ControlNames()), name) {
		return "viz." + name
	}
	return name
}

// fieldSource is what computes a field.
type fieldSource uint8

const (
	solutionSource fieldSource = iota
	policySource
	definitionSource
)

// fieldSpec identifies an exportable field.
type fieldSpec struct {
	name   string // the exported name
	source fieldSource
	key    string // the name in its source
}

// dependsOnEvaluation reports whether the field is other than a diagnostic of the mesh.
func (f fieldSpec) dependsOnEvaluation() bool {
	return f.source != solutionSource || f.key == "value" || f.key == valueErrorName || f.key == differenceName
}

// differenceName is the field of [Export.Reference].
const differenceName = "difference"

// selectSolutionFields is selectFields among the fields that a solution has.
func (e Export) selectSolutionFields(s *control.Solution) ([]fieldSpec, error) {
	available := s.FieldNames()
	if s.LoadValueError != nil || e.Evaluation == control.EvaluateTrajectory {
		available = append(available, valueErrorName)
	}
	selected, err := e.selectFields(s.Model, available)
	if err != nil {
		return nil, fmt.Errorf("with the method %s, %w", s.Method, err)
	}
	return selected, nil
}

// selectFields resolves e.Fields to fields, without duplicates. available lists the fields of the solution.
func (e Export) selectFields(m *sim.Model, available []string) ([]fieldSpec, error) {
	if e.Reference != nil {
		available = append(slices.Clip(available), differenceName)
	}
	var known []string
	fieldsByName := map[string][]fieldSpec{}
	register := func(c fieldSpec) {
		known = append(known, c.name)
		fieldsByName[c.name] = []fieldSpec{c}
	}
	policy := disambiguateName(m, "policy")
	known = append(known, policy)
	fieldsByName[policy] = nil
	for _, c := range m.Controls {
		name := c.Name
		if c.IsEvent {
			name = disambiguateName(m, "event")
		}
		register(fieldSpec{name, policySource, c.Name})
		fieldsByName[policy] = append(fieldsByName[policy], fieldsByName[name]...)
	}
	var diagnostics []fieldSpec
	for _, key := range available {
		field := fieldSpec{disambiguateName(m, key), solutionSource, key}
		register(field)
		if slices.Contains(methods.Diagnostics(), key) {
			diagnostics = append(diagnostics, field)
		}
	}
	if p, ok := m.System.(*problem.Problem); ok {
		for _, key := range p.Definitions() {
			name := key
			if slices.Contains(solutionFields, key) || slices.Contains(reservedNames, key) || fieldsByName[key] != nil {
				name = "define." + key
			}
			register(fieldSpec{name, definitionSource, key})
			if _, taken := fieldsByName[key]; !taken {
				fieldsByName[key] = fieldsByName[name]
			}
		}
	}
	group := "diagnostics"
	if fieldsByName[group] != nil { // a control or a definition
		group = "viz." + group
	}
	known = append(known, group)
	fieldsByName[group] = diagnostics
	names := e.Fields
	if len(names) == 0 {
		names = []string{disambiguateName(m, "value"), policy}
		if e.Grid == nil { // the diagnostics take solves over the whole mesh, however few points a grid has
			names = append(names, group)
		}
		if e.Reference != nil {
			names = append(names, disambiguateName(m, differenceName))
		}
	}
	var selected []fieldSpec
	for _, name := range names {
		fields, ok := fieldsByName[name]
		if !ok && name == "density" && stationary.FieldName(m) == "" {
			return nil, errors.New("the field density needs runs that never end, but the problem has a goal, a rewarding exit, a horizon or reachability")
		}
		if !ok {
			return nil, fmt.Errorf("there is no field %q%s", name, spell.FormatHint(name, known))
		}
		for _, c := range fields {
			if !slices.Contains(selected, c) {
				selected = append(selected, c)
			}
		}
	}
	if selected == nil {
		return nil, fmt.Errorf("there are no fields in %q", names)
	}
	return selected, nil
}

// column is a named scalar field over the points.
type column struct {
	name string
	// values evaluates the field at a range of points. It is safe to call concurrently.
	values func(from, to int) []float64
	// isEvent marks the event control, whose values index listEventNames.
	isEvent bool
}

// loadFields resolves the selected fields and computes the data that they depend on.
func (d *dataset) loadFields(ctx context.Context) error {
	selected, err := d.selectSolutionFields(d.solution)
	if err != nil {
		return err
	}
	stored, err := d.evaluatePoints(ctx, selected)
	if err != nil {
		return err
	}
	u := stored.Controls
	for _, c := range selected {
		var values func(from, to int) []float64
		isEvent := false
		switch c.source {
		case solutionSource:
			if values, err = d.loadSolutionField(ctx, c.key, stored); err != nil {
				return err
			}
		case policySource:
			i := slices.Index(d.model.ControlNames(), c.key)
			values = func(from, to int) []float64 { return u[i][from:to] }
			isEvent = d.model.Controls[i].IsEvent
		case definitionSource:
			formula, _ := d.model.System.(*problem.Problem).CompileDefinition(c.key)
			values = func(from, to int) []float64 {
				out := make([]float64, to-from)
				formula(d.computePositions(from, to), u.View(from, to, nil), out)
				return out
			}
		}
		d.fields = append(d.fields, column{c.name, values, isEvent})
	}
	return nil
}

// The numbers of points that a worker evaluates at a time, which bound the delay of a cancellation.
const (
	policyBatchSize = 1024
	errorBatchSize  = 64
)

// evaluatePoints sets d.evaluation, and returns what the selected fields need and is too costly to stream: the
// controls, which every definition needs as well, the value's errors, and values from optimized trajectories.
func (d *dataset) evaluatePoints(ctx context.Context, selected []fieldSpec) (*control.QueryResult, error) {
	usesTrajectories, err := d.UsesTrajectories(d.solution)
	if err != nil {
		return nil, err
	}
	stored := &control.QueryResult{}
	if slices.ContainsFunc(selected, func(c fieldSpec) bool { return c.source == solutionSource && c.key == valueErrorName }) {
		stored.ValueErrors = make([]float64, d.PointCount())
	}
	if usesTrajectories || slices.ContainsFunc(selected, func(c fieldSpec) bool { return c.source != solutionSource }) {
		stored.Controls = sim.NewBatch(len(d.model.Controls), d.PointCount())
	}
	if usesTrajectories {
		d.evaluation = control.EvaluateTrajectory
		stored.Values = make([]float64, d.PointCount())
		return stored, d.optimizeGrid(ctx, stored)
	}
	d.evaluation = control.EvaluateMesh
	if stored.Controls != nil {
		err = par.ForChunks(ctx, d.Workers, d.PointCount(), policyBatchSize, func(_, from, to int) error {
			return d.solution.Policy(d.computePositions(from, to), stored.Controls.View(from, to, nil))
		})
	}
	if err != nil || stored.ValueErrors == nil {
		return stored, err
	}
	return stored, d.estimateMeshErrors(ctx, stored.ValueErrors)
}

func (d *dataset) estimateMeshErrors(ctx context.Context, out []float64) error {
	estimateErrors, err := d.solution.LoadErrorField(ctx)
	if err != nil {
		return err
	}
	progress := par.NewProgress(len(out), d.Progress)
	return par.ForChunks(ctx, d.Workers, len(out), errorBatchSize, func(_, from, to int) error {
		estimateErrors(d.computeProbes(from, to), out[from:to])
		progress.Add(to - from)
		return nil
	})
}

// loadSolutionField returns the values of one of the solutionFields: the stored ones if there are any, or else the mesh's.
func (d *dataset) loadSolutionField(ctx context.Context, key string, stored *control.QueryResult) (func(from, to int) []float64, error) {
	if key == differenceName {
		getValues, err := d.loadSolutionField(ctx, "value", stored)
		return func(from, to int) []float64 {
			out := make([]float64, to-from)
			d.Reference(d.computePositions(from, to), out)
			return floats.SubTo(out, getValues(from, to), out)
		}, err
	}
	if all := map[string][]float64{"value": stored.Values, valueErrorName: stored.ValueErrors}[key]; all != nil {
		return func(from, to int) []float64 { return all[from:to] }, nil
	}
	field, err := d.solution.Field(ctx, key)
	return func(from, to int) []float64 {
		out := make([]float64, to-from)
		field(d.computeProbes(from, to), out)
		return out
	}, err
}

// newCoordinateColumn returns a state as a column.
func (d *dataset) newCoordinateColumn(state int) column {
	return column{name: d.model.States[state].Name, values: func(from, to int) []float64 { return d.computePositions(from, to)[state] }}
}
