package window

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"bellmesh/control/methods"
	"bellmesh/control/reference"
	"bellmesh/internal/par"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/render/widget"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// referenceCache holds the user's reference as compiled for the parameters of a session's displayed solution.
type referenceCache struct {
	spec     *reference.Spec
	model    *sim.Model
	compiled *reference.Reference // nil if it does not compile, as after an edit of the problem
}

// loadReference returns spec compiled for the displayed solution, or nil. It reports a failure once.
func (s *session) loadReference(spec *reference.Spec) *reference.Reference {
	c, m := &s.referenceCache, s.model
	if s.solution != nil {
		m = s.solution.Model
	}
	if c.spec != spec || c.model != m {
		compiled, err := spec.Compile(m.System.(*problem.Problem))
		if err != nil {
			s.pendingError = "The reference is not shown: " + err.Error()
		}
		*c = referenceCache{spec, m, compiled}
	}
	return c.compiled
}

// selectReference returns the subtrahend of a comparison's difference, or else the user's reference, which may be nil.
func (d *displaySettings) selectReference() *reference.Reference {
	if d.subtrahend != nil {
		return reference.FromSolution(d.subtrahend)
	}
	return d.reference
}

// listReferenceItems returns the items of the Plot menu that set the reference.
func (a *app) listReferenceItems() []*widget.Button {
	return []*widget.Button{
		{
			Label: "Reference formula…", Key: "Shift+F", Help: "Type a closed form to compare with", On: a.referenceSpec != nil, Action: a.promptReference,
			Tooltip: "Draw your closed form of the value, or NAME=FORMULA for a control, with the result. Semicolons separate several, and an empty text removes the reference",
		},
		{
			Label: "Reference data…", Tooltip: "Draw the points of a CSV file with the result. It has a column for each state, and value or controls",
			Action: func() {
				a.openFileDialog(fileRequest{mode: openFileMode, title: "Open reference data", extensions: []string{".csv"}, onChoose: func(path string) {
					if err := a.setReference([]string{path}); err != nil {
						a.showNotification(err.Error(), widget.ErrorColor)
					}
				}})
			},
		},
	}
}

func (a *app) promptReference() {
	var current []string
	if a.referenceSpec != nil {
		current = a.referenceSpec.Arguments
	}
	a.openPrompt("Reference", strings.Join(current, "; "), func(text string) error {
		var arguments []string
		for part := range strings.SplitSeq(text, ";") {
			if part = strings.TrimSpace(part); reference.IsFile(part) {
				part, _ = filepath.Abs(resolveTypedPath("", part))
			}
			if part != "" {
				arguments = append(arguments, part)
			}
		}
		return a.setReference(arguments)
	})
	a.prompt.Placeholder = "the value’s formula, or CONTROL=FORMULA"
}

// setReference replaces the reference, and selects a field that shows it. Without arguments it removes it.
func (a *app) setReference(arguments []string) error {
	if k := slices.IndexFunc(arguments, func(argument string) bool { return reference.IsFile(argument) && !isRegularFile(argument) }); k >= 0 {
		return errors.New(arguments[k] + " does not exist, or is not a regular file")
	}
	label := ""
	if a.referenceSpec != nil && slices.Equal(a.referenceSpec.Arguments, arguments) {
		label = a.referenceSpec.Label
	}
	spec, err := reference.Load(arguments, label)
	if err != nil {
		return err
	}
	s := a.session
	compiled, err := spec.Compile(s.problem)
	if err != nil {
		return err
	}
	a.referenceSpec = spec
	s.referenceCache = referenceCache{spec, s.model, compiled}
	switch view := (render.View{Field: a.display.field, Control: s.view.Control}); {
	case compiled == nil || view.FindReference(s.model, compiled) != nil:
	case compiled.HasValue():
		a.display.field = "value"
	default:
		a.display.field, s.view.Control = "policy", compiled.FindFirstControl(s.model)
	}
	return nil
}

// addReferenceFlags adds the reference, if a panel shows it.
func (j *figureJob) addReferenceFlags(args *arguments) {
	if j.showsReference() {
		for _, argument := range j.referenceSpec.Arguments {
			args.addText("reference", argument)
		}
		args.addText("reference-label", j.referenceSpec.Label)
	}
}

func (j *figureJob) showsReference() bool {
	return j.hasKind(func(kind figure.Kind) bool {
		r := figure.Request{Kind: kind, View: j.view, Reference: j.sources[0].reference}
		return r.IsErrorPlot() || r.FindReference(j.problem.Model) != nil
	})
}

// hasErrorPlot reports whether the kind Convergence plots the true error.
func (c *snapshot) hasErrorPlot() bool { return c.sources[0].reference.HasValue() }

// loadErrorPanels solves each source again at several budgets, once for the snapshot, and plots its true error.
func (j *figureJob) loadErrorPanels(ctx context.Context) ([]figure.Panel, error) {
	load, _ := j.panels.LoadOrStore(figure.Convergence, par.Memoize(func(ctx context.Context) ([]figure.Panel, error) {
		var studies []*reference.Study
		for _, source := range j.sources {
			solution, options := source.getSolution(), source.options
			if !source.isReproducible { // the size on show is then the largest
				options.From, options.Vertices, options.Samples, options.Time, options.Tolerance = solution, 0, 0, 0, 0
			}
			study, err := reference.MeasureConvergence(ctx, methods.Solve, solution.Model, options, j.sources[0].reference.Value)
			if err != nil {
				return nil, err
			}
			if len(j.sources) > 1 {
				study.Name = source.title
			}
			studies = append(studies, study)
		}
		return figure.NewErrorPanels(studies, j.sources[0].reference.Label)
	}))
	return load.(func(context.Context) ([]figure.Panel, error))(ctx)
}
