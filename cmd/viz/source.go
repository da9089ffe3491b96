package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/control/methods"
	"bellmesh/render/figure"
	"bellmesh/sim/problem"
)

// solveFlags are the flags of every command that may have to solve.
type solveFlags struct {
	Vertices     *int               `group:"Solving" placeholder:"N" help:"At most N vertices, or N coefficients for a method without a mesh (default: what takes a few seconds)."`
	Seconds      *float64           `group:"Solving" placeholder:"S" help:"Start no round that would end after S seconds."`
	Tolerance    string             `group:"Solving" placeholder:"0.5%" help:"Refine until the estimated error is within this part of the variation of the value (default: 1% counts as accurate)."`
	Memory       string             `group:"Solving" placeholder:"2GB" help:"Stop refining before more memory is needed (default: half the machine's or the container's)."`
	Method       string             `group:"Solving" placeholder:"NAME" help:"One of ${methods}; the first is the default."`
	Criterion    string             `group:"Solving" placeholder:"NAME" help:"Where to refine: ${criteria}; the first is the default."`
	Uniform      []int              `group:"Solving" placeholder:"N" help:"Use an unrefined mesh with N vertices along each axis."`
	Samples      *int               `group:"Solving" placeholder:"N" help:"Transitions that a method learns from. With it, the fitted methods use no model."`
	Variant      string             `group:"Solving" placeholder:"NAME" help:"A form of the method; 'viz list' names them."`
	Approximator string             `group:"Solving" placeholder:"NAME" help:"The functions that a method fits; 'viz list' names them."`
	Norm         string             `group:"Solving" placeholder:"NAME" help:"The norm of a method's fits; 'viz list' names them."`
	Set          map[string]float64 `group:"Solving" placeholder:"NAME=VALUE" help:"Change a parameter of the problem."`
	Seed         uint64             `group:"Solving" placeholder:"N" help:"Seed of noisy runs, and of the methods that sample."`
	Workers      int                `group:"Solving" placeholder:"N" help:"Threads (default: all)."`
}

func (f *solveFlags) buildOptions() (o control.Options, err error) {
	o = control.Options{
		Method: f.Method, Criterion: f.Criterion, Uniform: f.Uniform, Variant: f.Variant, Approximator: f.Approximator, Norm: f.Norm,
		Seed: f.Seed, Workers: f.Workers,
	}
	var seconds float64
	err = cmp.Or(checkWorkers(f.Workers), copyPositive("vertices", f.Vertices, &o.Vertices), copyPositive("samples", f.Samples, &o.Samples), copyPositive("seconds", f.Seconds, &seconds))
	if err != nil {
		return o, err
	}
	o.Time = time.Duration(math.Ceil(min(seconds, 1e9) * float64(time.Second)))
	if f.Tolerance != "" {
		if o.Tolerance, err = parseTolerance(f.Tolerance); err != nil {
			return o, err
		}
	}
	if f.Memory != "" {
		o.Memory, err = humanize.ParseBytes(f.Memory)
		if err != nil || o.Memory == 0 {
			return o, fmt.Errorf("--memory is %q, expected a size such as 2GB or 300MB", f.Memory)
		}
	}
	return o, nil
}

// parseTolerance reads a percentage such as 0.5%, or a fraction such as 0.005.
func parseTolerance(text string) (float64, error) {
	number, isPercentage := strings.CutSuffix(strings.TrimSpace(text), "%")
	tolerance, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercentage {
		tolerance /= 100
	}
	if err != nil || !(tolerance > 0 && tolerance < 1) {
		return 0, fmt.Errorf("--tolerance is %q, expected a percentage between 0%% and 100%% such as 0.5%%, or a fraction such as 0.005", text)
	}
	return tolerance, nil
}

func isFigure(source string) bool { return strings.EqualFold(filepath.Ext(source), string(figure.PNG)) }

// readOrigin returns the problem and options stored in the PNG at source, for the first panel that has them.
func readOrigin(source string) (*figure.Provenance, error) {
	f, err := figure.Open(source)
	if err != nil {
		return nil, err
	}
	return f.FindProvenance()
}

// openSource reads a built-in problem, a problem file or a saved solution, which it returns in Options.From.
func (f *solveFlags) openSource(source string) (*problem.Problem, control.Options, error) {
	o, err := f.buildOptions()
	if err != nil {
		return nil, o, err
	}
	if isFigure(source) {
		return nil, o, fmt.Errorf("%s is a figure, which holds no solution; `viz show` prints its problem", source)
	}
	if !strings.EqualFold(filepath.Ext(source), archive.Extension) {
		p, err := problem.Load(source, f.Set)
		return p, o, err
	}
	if len(f.Set) > 0 {
		return nil, o, errors.New("--set cannot change a saved solution; solve its problem again, which `viz show` prints")
	}
	if o.From, err = archive.Open(source); err != nil {
		return nil, o, err
	}
	return o.From.Model.System.(*problem.Problem), o, nil
}

// requiresSolve reports whether any flag would change a saved solution.
func (f *solveFlags) requiresSolve() bool {
	return !reflect.DeepEqual(*f, solveFlags{Seed: f.Seed, Workers: f.Workers, Memory: f.Memory})
}

// obtainSolution returns the saved solution o.From, or solves p.
// It is separate from openSource so that commands can validate their input before solving.
func (f *solveFlags) obtainSolution(ctx context.Context, p *problem.Problem, o control.Options, out *streams) (s *control.Solution, err error) {
	s = o.From
	if s == nil || f.requiresSolve() {
		if s, err = solveWithProgress(ctx, p, o, out); err != nil {
			return nil, err
		}
	}
	if s, err = methods.Assess(ctx, s, o); err != nil {
		return nil, err
	}
	for _, warning := range listWarnings(s, o.Tolerance > 0) {
		fmt.Fprintln(out.stderr, "viz:", warning)
	}
	return s, nil
}

// listWarnings returns what the user must know about a solution whose results are printed without its status.
func listWarnings(s *control.Solution, hasTolerance bool) (warnings []string) {
	if hasTolerance && !s.Status.IsAccurate() {
		warnings = append(warnings, fmt.Sprintf("%s; stopped: %s", s.Status.DescribeAccuracy(), s.Status.Stopped))
	}
	if !s.Status.Converged {
		warnings = append(warnings, fmt.Sprintf("the solution has not converged (residual %.2g); stopped: %s", s.Status.Residual, s.Status.Stopped))
	} else if s.Status.IsTruncated() {
		warnings = append(warnings, fmt.Sprintf("the solve was cut short at %s; stopped: %s", s.FormatSize(), s.Status.Stopped))
	}
	return append(warnings, s.ListRemarks()...)
}

func printRemarks(s *control.Solution, out *streams) {
	for _, remark := range s.ListRemarks() {
		fmt.Fprintln(out.stderr, "viz:", remark)
	}
}

// solveWithProgress runs the solver, with a progress bar on a terminal.
func solveWithProgress(ctx context.Context, p *problem.Problem, o control.Options, out *streams) (*control.Solution, error) {
	if bar := newProgressBar(out.stderr, p.Name); bar != nil {
		publish := o.Publish
		o.Publish = func(s *control.Solution) {
			bar.showRound(s)
			if publish != nil {
				publish(s)
			}
		}
		defer bar.finish()
	}
	return methods.Solve(ctx, p.Model, o)
}

func checkWorkers(workers int) error {
	if workers < 0 || workers > 1024 {
		return fmt.Errorf("--workers is %d, expected 1 to 1024", workers)
	}
	return nil
}
