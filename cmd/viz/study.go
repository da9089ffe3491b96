package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"bellmesh/cmd/viz/internal/study"
)

type studyCmd struct {
	Name   string             `arg:"" help:"One of the studies that 'viz list' names."`
	Output string             `filename:"" short:"o" placeholder:"DIR" help:"The directory for the figures and data (default: one named after the study)."`
	Set    map[string]float64 `placeholder:"NAME=VALUE" help:"Change a parameter of the study or of its problem."`
	JSON   bool               `help:"Report as a JSON object of named numbers."`
}

func (*studyCmd) Help() string {
	return "Example:\n\n  viz study refinement -o figures --set thrust=5"
}

func (c *studyCmd) Run(ctx context.Context, out *streams) error {
	s, err := study.Find(c.Name)
	if err != nil {
		return err
	}
	report, err := s.Run(ctx, study.Options{OutputDirectory: cmp.Or(c.Output, s.Name), Set: c.Set, Progress: out.stderr})
	if err != nil {
		return err
	}
	return c.writeReport(report, out.stdout)
}

func (c *studyCmd) writeReport(report *study.Report, w io.Writer) error {
	if c.JSON {
		return json.NewEncoder(w).Encode(report.Numbers)
	}
	_, err := io.WriteString(w, report.Table)
	return err
}
