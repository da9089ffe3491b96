package main

import (
	"cmp"
	"context"
	"slices"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/control/reference"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim/problem"
)

// figureSource is one argument of viz figure: a saved figure, or a problem with its panel requests.
type figureSource struct {
	name, title string
	savedFigure *figure.Figure

	flags     *solveFlags
	problem   *problem.Problem
	options   control.Options
	requests  []figure.Request
	reference *reference.Reference // of --reference; may be nil

	solution *control.Solution // set by buildPanels
	operands []*figureSource   // the minuend and the subtrahend, if the requests are differences
	studies  []errorStudy      // if its panels are those of the true error
}

func (c *figureCmd) openFigureSource(name string, format figure.Format, edit *figure.Edit, spec *reference.Spec) (s *figureSource, err error) {
	s = &figureSource{name: name, flags: &c.solveFlags}
	if isFigure(name) {
		s.savedFigure, err = figure.Open(name)
		return s, err
	}
	if s.problem, s.options, err = c.openSource(name); err != nil {
		return nil, err
	}
	if s.reference, err = compileReference(spec, s.problem); err != nil {
		return nil, err
	}
	animation := ""
	if format == figure.GIF {
		animation = cmp.Or(c.Animate, "run")
	}
	s.requests, err = c.buildRequests(s.problem.Model, animation, edit.Limits, s.reference)
	method := s.getMethod()
	for k, r := range s.requests {
		s.requests[k].RunOptions.Seed = c.Seed
		if r.Kind.HasField() && !render.IsDifference(s.problem.Model, r.View.Field) && slices.Contains(methods.Names(), method) {
			err = cmp.Or(err, render.ValidateField(s.problem.Model, method, methods.ListDiagnostics(method, s.problem.Model), r.View.Field))
		}
	}
	return s, err
}

// getMethod returns the method that the solution will have.
func (s *figureSource) getMethod() string {
	if s.options.From != nil {
		return s.options.WithDefaultsFrom(s.options.From).Method
	}
	return cmp.Or(s.options.Method, methods.Names()[0])
}

func (s *figureSource) countPanels() int {
	if s.savedFigure != nil {
		return len(s.savedFigure.Panels)
	}
	if s.studies != nil {
		return figure.ErrorPanelCount
	}
	return len(s.requests)
}

// buildPanels solves the problem if necessary, and returns its panels.
func (s *figureSource) buildPanels(ctx context.Context, out *streams) ([]figure.Panel, error) {
	if s.savedFigure != nil {
		return s.savedFigure.Panels, nil
	}
	if s.studies != nil {
		return s.buildErrorPanels(ctx, out)
	}
	if s.operands != nil {
		return s.buildDifferencePanels(ctx)
	}
	var progress []render.RoundStats
	solution, err := s.obtainSolution(ctx, out, func(round *control.Solution) (err error) {
		progress, err = s.measureConvergence(ctx, round, progress)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.solution = solution
	cache := new(render.SliceCache)
	bar := newProgressBar(out.stderr, s.problem.Name+": drawing")
	if bar != nil {
		defer bar.finish()
	}
	for k := range s.requests {
		s.requests[k].SliceCache = cache
		if bar != nil {
			s.requests[k].Progress = bar.setFraction
		}
	}
	return s.buildSolutionPanels(ctx, solution, progress)
}

// buildRoundFigures solves the problem, and returns a copy of template with the panels of each round.
func (s *figureSource) buildRoundFigures(ctx context.Context, template figure.Figure, edit *figure.Edit, out *streams) (rounds []*figure.Figure, err error) {
	for k := range s.requests {
		s.requests[k].Evaluation = control.EvaluateMesh // the animation is about the mesh
	}
	var progress []render.RoundStats
	_, err = s.obtainSolution(ctx, out, func(round *control.Solution) (err error) {
		f := template
		if progress, err = s.measureConvergence(ctx, round, progress); err != nil {
			return err
		}
		if f.Panels, err = s.buildSolutionPanels(ctx, round, progress); err != nil {
			return err
		}
		rounds = append(rounds, &f)
		err = edit.Apply(&f)
		f.AppendRoundToTitle(round)
		return err
	})
	return rounds, err
}

// obtainSolution calls onRound after every refinement round. An error from onRound cancels the solve.
func (s *figureSource) obtainSolution(ctx context.Context, out *streams, onRound func(*control.Solution) error) (*control.Solution, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	o := s.options
	o.Publish = func(round *control.Solution) {
		if err := onRound(round); err != nil {
			cancel(err)
		}
	}
	solution, err := s.flags.obtainSolution(ctx, s.problem, o, out)
	return solution, cmp.Or(context.Cause(ctx), err)
}

// measureConvergence appends the round's measurements to progress, if a convergence panel is requested.
func (s *figureSource) measureConvergence(ctx context.Context, round *control.Solution, progress []render.RoundStats) ([]render.RoundStats, error) {
	k := slices.IndexFunc(s.requests, func(r figure.Request) bool { return r.Kind == figure.Convergence })
	if k < 0 {
		return nil, nil
	}
	latest, err := s.requests[k].MeasureRound(ctx, round)
	return append(progress, latest), err
}

func (s *figureSource) buildSolutionPanels(ctx context.Context, solution *control.Solution, progress []render.RoundStats) (panels []figure.Panel, err error) {
	for _, r := range s.requests {
		r.Options = s.options
		r.Rounds = progress
		p, err := figure.NewPanel(ctx, solution, r)
		if err != nil {
			return nil, err
		}
		p.Title = s.title
		panels = append(panels, p)
	}
	return panels, nil
}
