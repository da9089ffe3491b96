package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"bellmesh/control"
	"bellmesh/control/archive"
	"bellmesh/control/methods"
	"bellmesh/internal/atomicfile"
)

type solveCmd struct {
	Problem string `arg:"" help:"A built-in problem, a .toml file, or a saved solution to refine further."`
	Output  string `filename:"" short:"o" placeholder:"FILE.hjb" help:"Save the solution; - is standard output."`
	JSON    bool   `help:"Report as JSON."`
	solveFlags
}

func (*solveCmd) Help() string {
	return "Example:\n\n  viz solve cart-pole --vertices 100000 -o cart-pole.hjb"
}

func (c *solveCmd) Run(ctx context.Context, out *streams) error {
	p, options, err := c.openSource(c.Problem)
	if err != nil {
		return err
	}
	output, err := c.prepareOutput(options.From != nil, out)
	if err != nil {
		return err
	}
	s, solveErr := solveWithProgress(ctx, p, options, out)
	if solveErr == nil {
		s, solveErr = methods.Assess(ctx, s, options)
	}
	if s != nil && errors.Is(solveErr, context.Canceled) {
		interrupted := *s
		interrupted.Status.Stopped = control.StoppedBySignal
		s = &interrupted
	} else if solveErr != nil {
		return solveErr
	}
	if c.Output != "" {
		// A signal ends the solve, and must not also cancel saving its last round.
		if err := output.Write(context.WithoutCancel(ctx), func(w io.Writer) error { return archive.Write(w, s) }); err != nil {
			return err
		}
	}
	printRemarks(s, out)
	return errors.Join(c.writeReport(p.Name, s, out.getReportWriter(output)), solveErr)
}

// prepareOutput returns nil without -o. Only a saved solution may be replaced by its own refinement.
func (c *solveCmd) prepareOutput(isRefining bool, out *streams) (*atomicfile.File, error) {
	files, err := newFileSet(out, "", c.Problem)
	switch {
	case err != nil || c.Output == "":
		return nil, err
	case c.Output != atomicfile.StandardOutput && !strings.EqualFold(filepath.Ext(c.Output), archive.Extension):
		return nil, fmt.Errorf("--output is %s, expected a file name that ends in %s", c.Output, archive.Extension)
	case isRefining:
		return files.AddOutput(c.Output, c.Problem)
	}
	return files.AddOutput(c.Output)
}

func (c *solveCmd) writeReport(name string, s *control.Solution, w io.Writer) error {
	status := s.Status
	if c.JSON {
		accuracy := cmp.Or(status.Accuracy, new(control.Accuracy))
		var averagePayoff *float64
		if s.Model.IsAverage {
			averagePayoff = &s.AveragePayoff
		}
		return json.NewEncoder(w).Encode(map[string]any{
			"problem": name, "method": s.Method,
			"vertices": status.Vertices, "cells": status.Cells, "samples": status.Samples, "rounds": status.Rounds, "seconds": status.Elapsed.Seconds(),
			"residual": status.Residual, "converged": status.Converged, "stopped": status.Stopped, "remark": strings.Join(s.ListRemarks(), " "),
			"value_error": accuracy.ValueError, "accurate": status.IsAccurate(), "tolerance": cmp.Or(accuracy.Tolerance, control.DefaultTolerance),
			"uncertain_fraction": accuracy.UncertainFraction, "run_gap": accuracy.RunGap, "edge_effects": accuracy.EdgeEffects,
			"average_payoff": averagePayoff,
		})
	}
	size := s.FormatSize()
	if status.Cells > 0 && status.Samples == 0 {
		size += ", " + humanize.Comma(int64(status.Cells)) + " cells"
	}
	var verdicts []string
	if !status.Converged {
		verdicts = append(verdicts, fmt.Sprintf("NOT converged (residual %.2g)", status.Residual))
	}
	if status.Accuracy != nil {
		verdicts = append(verdicts, status.DescribeAccuracy())
	}
	average := ""
	if s.Model.IsAverage {
		average = fmt.Sprintf("average payoff %.6g; ", s.AveragePayoff)
	}
	_, err := fmt.Fprintf(w, "%s: %s, round %d, %.2f s; %s%s; stopped: %s\n",
		name, size, status.Rounds, status.Elapsed.Seconds(), average, cmp.Or(strings.Join(verdicts, "; "), "accuracy unknown"), status.Stopped)
	return err
}
