package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/control/reference"
	"bellmesh/render/figure"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// referenceFlags are the flags that give the user's closed forms or data.
type referenceFlags struct {
	Reference      stringList `placeholder:"FORMULA|FILE.csv" help:"A closed form of the value, NAME=FORMULA for a control, or data with the states' columns and value or controls, to compare with the result. May be repeated."`
	ReferenceLabel string     `placeholder:"TEXT" help:"The reference's name in legends and labels."`
}

// loadReference returns the reference of the flags, or nil if there is none.
func (f *referenceFlags) loadReference() (*reference.Spec, error) {
	if f.Reference == nil && f.ReferenceLabel != "" {
		return nil, errors.New("--reference-label needs --reference")
	}
	if err := figure.ValidateText(f.ReferenceLabel); err != nil {
		return nil, err
	}
	return reference.Load(f.Reference, f.ReferenceLabel)
}

func compileReference(spec *reference.Spec, p *problem.Problem) (*reference.Reference, error) {
	r, err := spec.Compile(p)
	if err != nil {
		return nil, fmt.Errorf("--reference: %w", err)
	}
	return r, nil
}

// compileValueFormula returns the closed form of the value in text, or nil if that is empty.
func compileValueFormula(text string, p *problem.Problem) (sim.Field, error) {
	if text == "" {
		return nil, nil
	}
	if reference.IsFile(text) {
		return nil, errors.New("--reference must be a formula here, since data are known only at their own points; `viz figure --field difference --data DIR` writes the differences there")
	}
	r, err := compileReference(&reference.Spec{Arguments: []string{text}}, p)
	if err != nil {
		return nil, err
	}
	if !r.HasValue() {
		return nil, errors.New("--reference must be a formula of the value here, not of a control")
	}
	return r.Value.Field, nil
}

// validateReferenceUse returns an error if the source has a reference that none of its panels shows, and warns of
// data that miss a panel's slice.
func (s *figureSource) validateReferenceUse(out *streams) error {
	m, isUsed := s.problem.Model, false
	for _, r := range s.requests {
		f := r.FindReference(m)
		isUsed = isUsed || f != nil || r.IsErrorPlot()
		if f != nil && f.Field == nil && !slices.ContainsFunc(f.States, func(x []float64) bool { return r.View.ContainsState(m, x) }) {
			fmt.Fprintf(out.stderr, "viz: no point of the reference is on the slice; --at moves the slice, and the first point is %v\n", f.States[0])
		}
	}
	if s.reference != nil && !isUsed {
		return errors.New("no panel shows --reference: that of the value needs --field value or difference on a map, or --kind convergence, and that of a control needs its name in --field")
	}
	return nil
}

// errorStudy is a method whose true error is plotted.
type errorStudy struct {
	title   string // of its source; "" if there is only one
	model   *sim.Model
	options control.Options
	value   *reference.Function
}

// extractErrorStudies moves the convergence requests that have a reference to a source of their own after the
// others, so that all sources and methods share its panels.
func (c *figureCmd) extractErrorStudies(sources []*figureSource) ([]*figureSource, error) {
	plots := new(figureSource)
	for _, s := range sources {
		if !slices.ContainsFunc(s.requests, figure.Request.IsErrorPlot) {
			continue
		}
		s.requests = slices.DeleteFunc(s.requests, figure.Request.IsErrorPlot)
		plots.reference = s.reference
		study := errorStudy{s.title, s.problem.Model, s.options, s.reference.Value}
		if c.Methods == nil {
			plots.studies = append(plots.studies, study)
		}
		for _, method := range c.Methods {
			if !slices.Contains(methods.Names(), method) {
				return nil, fmt.Errorf("--methods has the unknown method %q; `viz list` names them", method)
			}
			if err := methods.CheckModel(method, study.model); err != nil {
				return nil, err
			}
			study.options = methods.LookupTraits(method).FilterOptions(s.options)
			study.options.Method = method
			plots.studies = append(plots.studies, study)
		}
	}
	const maxStudyCount = 6 // one for each color
	switch {
	case plots.studies == nil && c.Methods != nil:
		return nil, errors.New("--methods applies to --kind convergence with a --reference for the value")
	case plots.studies == nil:
		return sources, nil
	case c.Animate == "refinement":
		return nil, errors.New("--animate refinement does not apply to --kind convergence with --reference, whose points are separate solves")
	case len(plots.studies) > maxStudyCount:
		return nil, fmt.Errorf("the convergence plot has %d sources and methods, expected at most %d", len(plots.studies), maxStudyCount)
	}
	return append(slices.DeleteFunc(sources, func(s *figureSource) bool { return s.countPanels() == 0 }), plots), nil
}

// buildErrorPanels solves the studies of a source from extractErrorStudies, and returns its panels.
func (s *figureSource) buildErrorPanels(ctx context.Context, out *streams) ([]figure.Panel, error) {
	solve := func(ctx context.Context, m *sim.Model, o control.Options) (*control.Solution, error) {
		return solveWithProgress(ctx, m.System.(*problem.Problem), o, out)
	}
	var measured []*reference.Study
	for _, request := range s.studies {
		study, err := reference.MeasureConvergence(ctx, solve, request.model, request.options, request.value)
		if err != nil {
			return nil, err
		}
		if cmp.Or(request.title, study.Name) != study.Name {
			study.Name = request.title + " (" + study.Name + ")"
		}
		measured = append(measured, study)
	}
	return figure.NewErrorPanels(measured, s.reference.Label)
}
