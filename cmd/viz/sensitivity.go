package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"bellmesh/control/gradient"
	"bellmesh/sim/problem"
)

type sensitivityCmd struct {
	Problem   string             `arg:"" help:"A built-in problem or a .toml file, which needs no controls or objective."`
	Parameter []string           `required:"" placeholder:"NAME" help:"What to differentiate by: parameters, or states for their start. May be repeated."`
	State     string             `required:"" placeholder:"1,2" help:"The start, a number or a formula of the parameters for each state."`
	Horizon   float64            `required:"" placeholder:"T" help:"How long the paths last."`
	Payoff    string             `placeholder:"FORMULA" help:"The payoff at the horizon. It is not discounted."`
	Running   string             `placeholder:"FORMULA" help:"A payoff per unit time."`
	Policy    stringList         `placeholder:"NAME=FORMULA" help:"A formula for each control. It is not confined to the control's range."`
	Estimator string             `placeholder:"NAME" help:"One of pathwise, likelihood, martingale, malliavin, adjoint, resimulation (default: the first that applies)."`
	Paths     *int               `placeholder:"N" help:"Paths to average (default: 100,000, or fewer if they are long)."`
	Steps     *int               `placeholder:"N" help:"Steps of a path (default: enough for a bias well below the standard error)."`
	Optimize  bool               `help:"Move the parameters by stochastic gradient to improve the mean payoff."`
	Sense     string             `enum:",maximize,minimize" default:"" placeholder:"WORD" help:"Whether to maximize or minimize (default: as the file's objective, else maximize)."`
	Set       map[string]float64 `placeholder:"NAME=VALUE" help:"Change a parameter, or make one for the formulas given here."`
	Seed      uint64             `placeholder:"N" help:"Seed of the noise."`
	Workers   int                `placeholder:"N" help:"Threads (default: all)."`
	JSON      bool               `help:"Report as JSON."`
}

func (*sensitivityCmd) Help() string {
	return "Example:\n\n  viz sensitivity noisy-regulator --policy 'u = -k*(x + v)' --set k=1 --parameter k \\\n    --state 1,0 --horizon 2 --payoff 'abs(x) < 0.5'"
}

func (c *sensitivityCmd) Run(ctx context.Context, out *streams) error {
	options, err := c.buildOptions()
	if err != nil {
		return err
	}
	d, err := c.loadDiffusion()
	if err != nil {
		return err
	}
	if c.Optimize {
		best, err := gradient.Optimize(ctx, d, options)
		if err != nil {
			return err
		}
		return c.writeOptimum(d, best, out.stdout)
	}
	r, err := gradient.Estimate(ctx, d, options)
	if err != nil {
		return err
	}
	if r.HasConstantPayoff() && len(d.Noise) > 0 {
		fmt.Fprintln(out.stderr, "viz: every path had the same payoff; if others are possible, they are too rare for so few paths")
	}
	if c.JSON {
		return json.NewEncoder(out.stdout).Encode(buildSensitivityFields(d, d.Values, r))
	}
	_, err = fmt.Fprintf(out.stdout, "%smean payoff = %s\n%s", formatDerivatives(d, r), formatMean(r.Payoff), formatSampleSize(r))
	return err
}

func (c *sensitivityCmd) buildOptions() (gradient.Options, error) {
	o := gradient.Options{Horizon: c.Horizon, Estimator: strings.ToLower(c.Estimator), Seed: c.Seed, Workers: c.Workers}
	if c.Sense != "" && !c.Optimize {
		return o, errors.New("--sense needs --optimize")
	}
	err := cmp.Or(copyPositive("paths", c.Paths, &o.Paths), copyPositive("steps", c.Steps, &o.Steps), checkWorkers(c.Workers))
	return o, err
}

func (c *sensitivityCmd) loadDiffusion() (*problem.Diffusion, error) {
	filename, text, err := problem.ReadSource(c.Problem)
	if err != nil {
		return nil, err
	}
	q := problem.SensitivityQuery{Start: c.State, Payoff: c.Payoff, Running: c.Running, Policy: c.Policy, Overrides: c.Set}
	for _, name := range c.Parameter {
		q.Parameters = append(q.Parameters, strings.TrimSpace(name))
	}
	d, err := problem.ParseDiffusion(filename, text, q)
	if err == nil && c.Sense != "" {
		d.Minimize = c.Sense == "minimize"
	}
	return d, err
}

func (c *sensitivityCmd) writeOptimum(d *problem.Diffusion, best *gradient.Optimum, w io.Writer) error {
	sense := "maximize"
	if d.Minimize {
		sense = "minimize"
	}
	if c.JSON {
		fields := buildSensitivityFields(d, best.Values, best.After)
		fields["before"] = buildSensitivityFields(d, d.Values, best.Before)
		fields["sense"] = sense
		fields["converged"] = best.Converged
		return json.NewEncoder(w).Encode(fields)
	}
	convergence := "converged"
	if !best.Converged {
		convergence = "NOT converged"
	}
	var text strings.Builder
	for k, name := range d.Parameters {
		fmt.Fprintf(&text, "%s: %.6g → %.6g\n", name, d.Values[k], best.Values[k])
	}
	_, err := fmt.Fprintf(w, "%smean payoff, to %s: %s → %s; %s\n%s%s", text.String(),
		sense, formatMean(best.Before.Payoff), formatMean(best.After.Payoff), convergence, formatDerivatives(d, best.After), formatSampleSize(best.After))
	return err
}

// buildSensitivityFields returns the JSON object of a result. A single parameter's estimate is repeated at the top level.
func buildSensitivityFields(d *problem.Diffusion, values []float64, r *gradient.Result) map[string]any {
	byName := map[string]any{}
	fields := map[string]any{
		"estimator": r.Estimator, "paths": r.Paths, "steps": r.Steps, "payoff": r.Payoff.Value, "payoff_stderr": r.Payoff.Error, "parameters": byName,
	}
	for k, derivative := range r.Derivatives {
		byName[d.Parameters[k]] = map[string]float64{"value": values[k], "estimate": derivative.Value, "stderr": derivative.Error}
		if len(r.Derivatives) == 1 {
			fields["estimate"], fields["stderr"] = derivative.Value, derivative.Error
		}
	}
	return fields
}

func formatMean(m gradient.Mean) string { return fmt.Sprintf("%.6g ± %.2g", m.Value, m.Error) }

func formatDerivatives(d *problem.Diffusion, r *gradient.Result) (lines string) {
	for k, derivative := range r.Derivatives {
		lines += fmt.Sprintf("d/d%s = %s\n", d.Parameters[k], formatMean(derivative.Mean))
	}
	return lines
}

func formatSampleSize(r *gradient.Result) string {
	return fmt.Sprintf("%s estimator, %s paths of %s steps\n", r.Estimator, humanize.Comma(int64(r.Paths)), humanize.Comma(int64(r.Steps)))
}
