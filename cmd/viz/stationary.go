package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/export"
	"bellmesh/control/stationary"
	"bellmesh/sim"
)

type stationaryCmd struct {
	Source string `arg:"" help:"A saved solution, or a problem to solve first."`
	solveFlags
}

func (*stationaryCmd) Help() string { return "Example:\n\n  viz stationary noisy-regulator" }

func (c *stationaryCmd) Run(ctx context.Context, out *streams) error {
	p, options, err := c.openSource(c.Source)
	if err != nil {
		return err
	}
	if err := stationary.Validate(p.Model); err != nil {
		return err
	}
	if _, err := newFileSet(out, "", c.Source); err != nil {
		return err
	}
	s, err := c.obtainSolution(ctx, p, options, out)
	if err != nil {
		return err
	}
	d, err := stationary.Compute(ctx, s, c.Workers)
	if err != nil {
		return err
	}
	printStationaryRemarks(d, out.stderr)
	var names []string
	var values []float64
	for _, statistic := range d.Statistics {
		names, values = append(names, statistic.Name), append(values, statistic.Value)
	}
	return export.WriteColumns(out.stdout, names, sim.BatchOf(values))
}

func printStationaryRemarks(d *stationary.Distribution, w io.Writer) {
	const minReportedFraction = 1e-4
	unit := "vertices"
	if d.Method == stationary.Simulation {
		unit = "periods"
	}
	var inaccurate []string
	largestError := 0.0
	for _, s := range d.Statistics {
		if largestError = max(largestError, s.Error); s.Error > control.DefaultTolerance {
			inaccurate = append(inaccurate, s.Name+" "+control.FormatPercent(s.Error))
		}
	}
	fmt.Fprintf(w, "viz: the largest estimated error under this policy is %s, by a %s of %s %s\n", control.FormatPercent(largestError), d.Method, humanize.Comma(int64(d.Size)), unit)
	if inaccurate != nil {
		fmt.Fprintln(w, "viz: NOT accurate:", strings.Join(inaccurate, ", "))
	}
	if d.EndedFraction >= minReportedFraction {
		fmt.Fprintf(w, "viz: %s of the runs from the usual starts end; the distribution is that of the others\n", control.FormatPercent(d.EndedFraction))
	}
}
