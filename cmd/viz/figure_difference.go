package main

import (
	"context"
	"errors"
	"slices"

	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
)

// isDifference reports whether a request of the source needs a second source to subtract.
func (s *figureSource) isDifference(r figure.Request) bool {
	return r.Kind.HasField() && render.IsDifference(s.problem.Model, r.View.Field) && !r.Reference.HasValue()
}

// extractDifferences moves the requests for the field difference to a source of their own after the others, which is
// the first source less the second.
func extractDifferences(sources []*figureSource) ([]*figureSource, error) {
	if !slices.ContainsFunc(sources, func(s *figureSource) bool { return slices.ContainsFunc(s.requests, s.isDifference) }) {
		return sources, nil
	}
	if len(sources) != 2 || sources[0].problem == nil || sources[1].problem == nil {
		return nil, errors.New("--field difference needs a --reference for the value, or exactly two problems or saved solutions to subtract")
	}
	first, second := sources[0], sources[1]
	if err := render.ValidateComparable(first.problem.Model, second.problem.Model); err != nil {
		return nil, err
	}
	difference := *first
	difference.operands = sources
	difference.title = first.title + " − " + second.title
	difference.requests = slices.DeleteFunc(slices.Clone(first.requests), func(r figure.Request) bool { return !first.isDifference(r) })
	for _, s := range sources {
		s.requests = slices.DeleteFunc(s.requests, s.isDifference)
	}
	return append(sources, &difference), nil
}

// buildDifferencePanels returns the panels of a source from extractDifferences, whose operands have been solved.
func (s *figureSource) buildDifferencePanels(ctx context.Context) ([]figure.Panel, error) {
	for k := range s.requests {
		s.requests[k].Reference = reference.FromSolution(s.operands[1].solution)
	}
	return s.buildSolutionPanels(ctx, s.operands[0].solution, nil)
}
