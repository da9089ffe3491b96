package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control/team"
	"bellmesh/control/team/dpomdp"
)

type teamCmd struct {
	File      string   `arg:"" help:"A .dpomdp file, plain or gzipped."`
	Horizon   int      `required:"" placeholder:"N" help:"Steps in an episode."`
	Method    string   `placeholder:"NAME" help:"rlar (the default), coma or q-learning."`
	Discount  *float64 `placeholder:"G" help:"Replace the file's discount."`
	Restarts  *int     `placeholder:"N" help:"Separate trainings, of which the best is kept (default: 128 for rlar, else 16)."`
	Episodes  *int     `placeholder:"N" help:"Episodes in each restart (default: 50,000 an agent)."`
	Rehearsal *int     `placeholder:"N" help:"Episodes in rlar's first phase (default: 1,000,000)."`
	Seed      uint64   `placeholder:"N" help:"Seed of the episodes."`
	Workers   int      `placeholder:"N" help:"Threads (default: all)."`
	JSON      bool     `help:"Report as JSON."`
}

func (*teamCmd) Help() string {
	return "Example:\n\n  viz team docs/examples/dec-tiger.dpomdp --horizon 3"
}

func (c *teamCmd) Run(ctx context.Context, out *streams) error {
	o := team.Options{Horizon: c.Horizon, Method: c.Method, Seed: c.Seed, Workers: c.Workers}
	err := cmp.Or(
		copyPositive("restarts", c.Restarts, &o.Restarts), copyPositive("episodes", c.Episodes, &o.Episodes),
		copyPositive("rehearsal", c.Rehearsal, &o.Rehearsal), checkWorkers(c.Workers),
	)
	if err != nil {
		return err
	}
	startTime := time.Now()
	m, err := c.readModel(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(m.Reward, func(r float64) bool { return r != 0 }) {
		fmt.Fprintf(out.stderr, "viz: every expected %s in %s is 0; the file may be truncated\n", getPayoffName(m), c.File)
	}
	bar := newProgressBar(out.stderr, "restarts")
	if bar != nil {
		o.Progress = bar.setFraction
	}
	r, err := team.Learn(ctx, m, o)
	if bar != nil {
		bar.finish()
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return writeTeamJSON(out.stdout, m, r, time.Since(startTime))
	}
	return writeTeamReport(out.stdout, m, r)
}

func (c *teamCmd) readModel(ctx context.Context) (*dpomdp.Model, error) {
	if c.Discount != nil && !(0 <= *c.Discount && *c.Discount <= 1) {
		return nil, fmt.Errorf("--discount is %v, expected 0 to 1", *c.Discount)
	}
	f, err := os.Open(c.File)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	m, err := dpomdp.Read(ctx, c.File, f)
	if err == nil && c.Discount != nil {
		m.Discount = *c.Discount
	}
	return m, err
}

func getPayoffName(m *dpomdp.Model) string {
	if m.Costs {
		return "cost"
	}
	return "reward"
}

func writeTeamReport(w io.Writer, m *dpomdp.Model, r *team.Result) error {
	var text strings.Builder
	for i, tree := range r.Policies {
		fmt.Fprintf(&text, "agent %s: %s\n", m.Agents[i], tree)
	}
	o := r.Options
	fmt.Fprintf(&text, "value %.7g: the exact expected %s of these policies, at horizon %d and discount %v\n", r.Value, getPayoffName(m), o.Horizon, m.Discount)
	fmt.Fprintf(&text, "%s: reached by %d of %d restarts of %s episodes; median %.7g, worst %.7g\n",
		o.Method, r.CountHits(r.Value), o.Restarts, humanize.Comma(int64(o.Episodes)), r.Median(), r.Values[o.Restarts-1])
	_, err := io.WriteString(w, text.String())
	return err
}

func writeTeamJSON(w io.Writer, m *dpomdp.Model, r *team.Result, elapsed time.Duration) error {
	o := r.Options
	return json.NewEncoder(w).Encode(map[string]any{
		"value": r.Value, "sense": getPayoffName(m), "method": o.Method, "horizon": o.Horizon, "discount": m.Discount,
		"episodes": o.Episodes, "rehearsal": o.Rehearsal, "seconds": elapsed.Seconds(), "agents": m.Agents, "policies": r.Policies,
		"restarts": map[string]any{"count": o.Restarts, "hits": r.CountHits(r.Value), "median": r.Median(), "worst": r.Values[o.Restarts-1], "values": r.Values},
	})
}
