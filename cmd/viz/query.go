package main

import (
	"cmp"
	"context"
	"errors"

	"bellmesh/control"
	"bellmesh/control/export"
	"bellmesh/sim"
)

type queryCmd struct {
	Source string `arg:"" help:"A saved solution, or a problem to solve first."`
	stateFlags
	evaluationFlag
	solveFlags
}

func (*queryCmd) Help() string { return "Example:\n\n  viz query car-on-hill --state=-0.5,0" }

func (c *queryCmd) Run(ctx context.Context, out *streams) error {
	if len(c.State) == 0 && c.States == "" {
		return errors.New("query needs --state=1,2 or --states FILE.csv")
	}
	p, options, err := c.openSource(c.Source)
	if err != nil {
		return err
	}
	m := p.Model
	if err := c.Evaluate.Validate(m); err != nil {
		return err
	}
	states, err := c.readInitialStates(m)
	if err != nil {
		return err
	}
	if _, err := newFileSet(out, c.States, c.Source); err != nil {
		return err
	}
	s, err := c.obtainSolution(ctx, p, options, out)
	if err != nil {
		return err
	}
	if c.isStream() {
		return serveQueries(ctx, out.stdout, s, control.QueryOptions{Evaluation: c.Evaluate, Workers: c.Workers}, states)
	}
	bar := newProgressBar(out.stderr, "states")
	result, err := s.Query(ctx, sim.BatchOf(states...), control.QueryOptions{Evaluation: c.Evaluate, Workers: c.Workers, Progress: bar.setFraction})
	bar.finish()
	if err != nil {
		return err
	}
	return cmp.Or(export.WriteQuery(out.stdout, m, sim.BatchOf(states...), result), result.PolicyError)
}
