package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/control/methods"
	"bellmesh/internal/document"
	"bellmesh/render/window"
	"bellmesh/sim/problem"
)

const defaultSource = "car-on-hill"

type windowCmd struct {
	Source string `arg:"" optional:"" help:"A built-in problem, a problem file, a saved solution, or a PNG that viz made (default: your latest unsaved text, or else car-on-hill)."`
	stateFlags
	controllerFlags
	referenceFlags
	solveFlags
}

func (*windowCmd) Help() string {
	return "Examples:\n\n  viz\n  viz spacecraft --set thrust=0.12\n  viz savings --policy 'c=1+wealth/10'\n  viz my-problem.toml"
}

func (c *windowCmd) Run(ctx context.Context, out *streams) error {
	hasNoArguments := reflect.ValueOf(*c).IsZero()
	c.Source = cmp.Or(c.Source, defaultSource)
	config, err := c.buildConfig()
	fileErr, isInvalidFile := errors.AsType[invalidFileError](err)
	if err == nil {
		config, err = c.applyProblemFlags(config)
	}
	if err != nil && !isInvalidFile {
		return err
	}
	if isInvalidFile { // these also apply to the built-in problems
		config.Controller = control.Controller(c.Controller)
		config.Evaluation = c.Evaluate
	}
	config.Overrides = c.Set
	config.Configure = c.applyProblemFlags
	config.ShowsLatestDraft = hasNoArguments
	if directory, err := os.UserConfigDir(); err == nil {
		config.StateDirectory = filepath.Join(directory, "bellmesh")
	}
	config.Solve = methods.Solve
	config.OnExport = func(path string) { fmt.Fprintln(out.stdout, path) }
	switch err = window.Run(ctx, config); {
	case !errors.Is(err, window.ErrNoDisplay):
		return err
	case isInvalidFile:
		return fileErr
	}
	return fmt.Errorf("%w; the other commands work without one: list, show, solve, query, run, figure, export, study, bench, sensitivity, swing, team", err)
}

// applyProblemFlags applies the flags that can only be checked against config.Problem.
func (c *windowCmd) applyProblemFlags(config window.Config) (_ window.Config, err error) {
	if len(c.State) > 0 || c.States != "" { // overrides the problem's starts and the saved ones
		if config.Starts, err = c.readStates(config.Problem.Model); err != nil {
			return config, err
		}
	}
	options, err := c.buildRunOptions(config.Problem.Model)
	if err != nil {
		return config, err
	}
	config.Controller = options.Controller
	config.Evaluation = cmp.Or(options.Evaluation, config.Evaluation) // overrides the evaluation stored in a figure
	if c.Policy != nil {                                              // overrides the policy stored in a figure
		config.Policy = c.Policy
	}
	if c.Plant != nil {
		config.Plant = c.Plant
	}
	spec, err := c.loadReference()
	if err == nil {
		_, err = compileReference(spec, config.Problem)
	}
	config.Reference = cmp.Or(spec, config.Reference)
	return config, err
}

// invalidFileError is an error in the text of a problem file, which the window's editor can mend.
type invalidFileError struct{ error }

// buildConfig reads the source. With an [invalidFileError], the configuration has the text in place of a problem.
func (c *windowCmd) buildConfig() (config window.Config, err error) {
	if isFigure(c.Source) && c.requiresSolve() {
		return config, fmt.Errorf("%s is a figure, whose stored solver options cannot be changed; `viz show` prints its problem", c.Source)
	}
	if strings.EqualFold(filepath.Ext(c.Source), archive.Extension) {
		config.OriginPath = c.Source
		config.AsSaved = !c.requiresSolve()
		config.Problem, config.Options, err = c.openSource(c.Source)
		return config, err
	}
	if config.Options, err = c.buildOptions(); err != nil {
		return config, err
	}
	if isFigure(c.Source) {
		return config.WithFigure(c.Source)
	}
	filename, text, err := problem.ReadSource(c.Source)
	if err != nil {
		return config, err
	}
	if !isBuiltin(c.Source) {
		config.Path = c.Source
	}
	if config.Problem, err = problem.Parse(filename, text, c.Set); err == nil {
		return config, nil
	}
	_, errWithoutFlags := problem.Parse(filename, text, nil)
	if _, openErr := document.Open(c.Source); errWithoutFlags == nil || openErr != nil && !errors.Is(openErr, document.ErrNotRegular) {
		return config, err // --set is the cause, or the file is no text to edit
	}
	config.Source = string(text)
	return config, invalidFileError{err}
}

func isBuiltin(source string) bool {
	return slices.ContainsFunc(problem.Builtins(), func(b problem.Builtin) bool { return b.Name == source })
}
