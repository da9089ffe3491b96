package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"bellmesh/control/export"
	"bellmesh/internal/atomicfile"
)

// maxRuns limits the product of --repeat and the number of starts.
const maxRuns = 10_000_000

type runCmd struct {
	Source      string `arg:"" help:"A saved solution, or a problem to solve first."`
	Trace       string `filename:"" placeholder:"FILE.csv" help:"Write every decision of every run; - is standard output, and the outcomes then go to standard error."`
	Repeat      int    `default:"1" placeholder:"N" help:"Runs from each start, each with its own noise, shocks, random events and random disturbances."`
	Filter      bool   `help:"Replace the controls of --policy by the safe ones whenever they would not stay out of the set to avoid."`
	Disturbance string `enum:"worst,random" default:"worst" placeholder:"worst|random" help:"How the opponent of a game plays, unless --policy names it: optimally, or uniformly at random in each period (default: worst)."`
	stateFlags
	controllerFlags
	solveFlags
}

func (*runCmd) Help() string {
	return "Examples:\n\n  viz run cart-pole --state=0,3.14,0,0 --trace swing.csv\n  viz run air3d --state=10,6,3 --policy u=0 --filter"
}

func (c *runCmd) Run(ctx context.Context, out *streams) error {
	p, options, err := c.openSource(c.Source)
	if err != nil {
		return err
	}
	starts, err := c.readInitialStates(p.Model)
	if err != nil {
		return err
	}
	if c.Repeat < 1 || c.Repeat > 1 && c.Repeat > maxRuns/max(len(starts), 1) {
		return fmt.Errorf("--repeat is %d with %d starts, expected at least 1 and at most %d runs in total", c.Repeat, len(starts), maxRuns)
	}
	runOptions, err := c.buildRunOptions(p.Model)
	if err != nil {
		return err
	}
	runOptions.RandomDisturbance = c.Disturbance == "random"
	if err := cmp.Or(runOptions.Validate(p.Model), c.validateFilter(p.Model, runOptions)); err != nil {
		return err
	}
	files, err := newFileSet(out, c.States, c.Source)
	if err != nil {
		return err
	}
	var trace *atomicfile.File
	if c.Trace != "" {
		if trace, err = files.AddOutput(c.Trace); err != nil {
			return err
		}
	}
	s, err := c.obtainSolution(ctx, p, options, out)
	if err != nil {
		return err
	}
	runOptions.Seed = c.Seed
	runOptions.Workers = c.Workers
	runOptions.EndpointsOnly = trace == nil
	if c.Filter {
		if runOptions.Filter, err = s.NewSafetyFilter(ctx); err != nil {
			return err
		}
	}
	stream := &runStream{solution: s, options: runOptions, starts: starts, repeatCount: c.Repeat, progress: newProgressBar(out.stderr, "runs"), warnings: out.stderr}
	simulate := stream.writeOutcomes
	if c.isStream() {
		simulate = stream.serve
	}
	if trace == nil {
		err = simulate(ctx, out.stdout, nil)
	} else {
		var outcomeErr error // a closed standard output must not lose the trace
		err = trace.Write(ctx, func(w io.Writer) error {
			rows := export.NewTraceWriter(w, s.Model)
			if c.Filter {
				rows = export.NewFilteredTraceWriter(w, s.Model)
			}
			return simulate(ctx, errorDeferringWriter{out.getReportWriter(trace), &outcomeErr}, rows)
		})
		err = cmp.Or(err, outcomeErr)
	}
	if err != nil {
		return err
	}
	isStochastic := s.Model.IsStochastic() || runOptions.Plant != nil && runOptions.Plant.IsStochastic()
	if !c.isStream() && (runOptions.RandomDisturbance && c.Repeat > 1 || !runOptions.RandomDisturbance && isStochastic) {
		stream.printMeans(out.stderr)
	}
	if c.Filter {
		stream.filterTotals.printSummary(out.stderr)
	}
	return nil
}
