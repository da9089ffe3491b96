package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"strings"

	"bellmesh/control"
	"bellmesh/control/sweep"
	"bellmesh/internal/atomicfile"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

type sweepCmd struct {
	Problem string     `arg:"" help:"A built-in problem or a .toml file."`
	Vary    stringList `required:"" placeholder:"NAME=LO:HI:COUNT" help:"A parameter and its evenly spaced values. May be given twice."`
	RunRows bool       `name:"run" help:"Simulate a run from each state, and print the columns of run in place of those of query."`
	Output  string     `filename:"" short:"o" placeholder:"FILE" help:"Also save the rows as .csv, or plot them as .png, .pdf or .svg."`
	stateFlags
	controllerFlags
	pageFlags
	solveFlags
}

func (*sweepCmd) Help() string {
	return "Example:\n\n  viz sweep regulator --vary effort_price=0.5:2:7 --state=1,0 -o price.pdf"
}

func (c *sweepCmd) Run(ctx context.Context, out *streams) error {
	s, err := c.buildSweep()
	if err != nil {
		return err
	}
	files, err := newFileSet(out, c.States, c.Problem)
	if err != nil {
		return err
	}
	report := &sweepReport{sweep: s, stderr: out.stderr}
	isTable := strings.EqualFold(filepath.Ext(c.Output), ".csv")
	if c.Output != "" && c.Output != atomicfile.StandardOutput && !isTable {
		return c.writeFigure(ctx, report, files, out.stdout)
	}
	if !reflect.ValueOf(c.pageFlags).IsZero() {
		return errors.New("the flags of the page need -o with a .png, .pdf or .svg file")
	}
	if !isTable {
		return report.writeRows(ctx, out.stdout, func(*sweep.Point) {})
	}
	output, err := files.AddOutput(c.Output)
	if err != nil {
		return err
	}
	// Neither a signal nor a closed standard output may lose the rows so far.
	var stdoutErr, sweepErr error
	err = output.Write(context.WithoutCancel(ctx), func(w io.Writer) error {
		sweepErr = report.writeRows(ctx, io.MultiWriter(w, errorDeferringWriter{out.getReportWriter(output), &stdoutErr}), func(*sweep.Point) {})
		if report.hasResults() && errors.Is(sweepErr, context.Canceled) {
			return nil
		}
		return sweepErr
	})
	return cmp.Or(err, sweepErr, stdoutErr)
}

func (c *sweepCmd) buildSweep() (*sweep.Sweep, error) {
	p, options, err := c.openSource(c.Problem)
	if err != nil {
		return nil, err
	}
	if options.From != nil {
		return nil, errors.New("a sweep cannot change a saved solution; give its problem, which `viz show` prints")
	}
	s := &sweep.Sweep{Problem: p, Options: options, Evaluation: c.Evaluate}
	for _, text := range c.Vary {
		r, err := sweep.ParseRange(text)
		if err != nil {
			return nil, fmt.Errorf("--vary %s: %w", text, err)
		}
		if _, isSet := c.Set[r.Name]; isSet {
			return nil, fmt.Errorf("%s is given to both --vary and --set", r.Name)
		}
		s.Ranges = append(s.Ranges, r)
	}
	if s.States, err = c.parseStates(unboundedDomain{p.Model}); err != nil {
		return nil, err
	}
	if s.States == nil {
		s.States = p.Model.Starts[:1]
	}
	if c.RunRows {
		s.BuildRunOptions = func(m *sim.Model) (control.RunOptions, error) {
			o, err := c.buildRunOptions(m)
			o.Seed, o.Workers = c.Seed, c.Workers
			return o, err
		}
		_, err = s.BuildRunOptions(p.Model)
	} else if c.Controller != "" || c.Policy != nil || c.Plant != nil {
		err = errors.New("--controller, --policy and --plant need --run")
	}
	return s, cmp.Or(err, s.Validate())
}

// unboundedDomain checks only the number of a state's coordinates, because a parameter may change the box.
type unboundedDomain struct{ *sim.Model }

func (d unboundedDomain) ValidateInitialState(x []float64) ([]float64, error) {
	if len(x) == d.Dim() || len(x) == d.TimeAxis() {
		return x, nil
	}
	return d.Model.ValidateInitialState(x)
}

// writeFigure writes the rows to stdout, and then the plot of those that were solved before any signal.
func (c *sweepCmd) writeFigure(ctx context.Context, report *sweepReport, files *atomicfile.Set, stdout io.Writer) error {
	format, err := figure.DetectFormat(c.Output)
	if err != nil || format == figure.GIF {
		return fmt.Errorf("--output is %s, expected a file name that ends in .csv, .png, .pdf or .svg", c.Output)
	}
	plot, err := figure.NewSweepPlot(report.sweep)
	if err != nil {
		return err
	}
	f := &figure.Figure{Page: figure.Page{Width: figure.FullWidth, DPI: figure.PrintDPI}}
	edit, err := c.buildEdit()
	if err := cmp.Or(err, c.pageFlags.apply(f)); err != nil {
		return err
	}
	buildFigure := func() error {
		f.Panels = plot.BuildPanels()
		return edit.Apply(f)
	}
	_, err = f.ValidateGrid(plot.PanelCount())
	if err := cmp.Or(err, edit.Validate(plot.PanelCount())); err != nil {
		return err
	}
	if err := buildFigure(); err != nil { // an edit that does not apply must fail before the solves
		return err
	}
	output, err := files.AddOutput(c.Output)
	if err != nil {
		return err
	}
	var stdoutErr error
	sweepErr := report.writeRows(ctx, errorDeferringWriter{stdout, &stdoutErr}, plot.AddPoint)
	if !report.hasResults() {
		return sweepErr
	}
	if err = buildFigure(); err == nil {
		ctx := context.WithoutCancel(ctx)
		err = output.Write(ctx, func(w io.Writer) error { return f.Write(ctx, w, format) })
	}
	return cmp.Or(err, sweepErr, stdoutErr)
}
