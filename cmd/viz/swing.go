package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bellmesh/control/swing"
	"bellmesh/sim"
)

type swingCmd struct {
	Days    int          `group:"Contract" required:"" placeholder:"N" help:"The number of days, the first of which is today."`
	Strike  float64      `group:"Contract" required:"" placeholder:"K" help:"A volume q gains q (price − K). Storage usually has 0."`
	Daily   volumeRange  `group:"Contract" required:"" placeholder:"MIN:MAX" help:"Bounds on each day's volume. A negative one is bought on the market and stored."`
	Total   *volumeRange `group:"Contract" placeholder:"MIN:MAX" help:"Bounds on the final sum of the volumes. Either end may be left out."`
	Stock   *volumeRange `group:"Contract" placeholder:"MIN:MAX" help:"Bounds after every day on the opening stock less the volumes so far (default: none)."`
	Opening *float64     `group:"Contract" placeholder:"VOLUME" help:"The opening stock (default: the stock's minimum, or 0 if it has none)."`

	Forward    float64 `group:"Market" required:"" placeholder:"F" help:"Today's price, and the mean of every later day's."`
	Reversion  float64 `group:"Market" required:"" placeholder:"ALPHA" help:"The log price's rate of mean reversion, per year."`
	Volatility float64 `group:"Market" required:"" placeholder:"SIGMA" help:"Its volatility over a year: 0.7 is 70%."`
	Rate       float64 `group:"Market" placeholder:"R" help:"The continuous interest rate per year (default: 0)."`

	Method  string   `group:"Pricing" placeholder:"NAME" help:"tree (default), regression, network or threshold."`
	Paths   *int     `group:"Pricing" placeholder:"N" help:"Fresh paths for a simulated price (default: enough for an error of 0.05%, within a budget)."`
	Effort  *float64 `group:"Pricing" placeholder:"X" help:"Multiply the regression's paths, the training's steps and that budget."`
	Seed    uint64   `group:"Pricing" placeholder:"N" help:"Seed of the simulations."`
	Workers int      `group:"Pricing" placeholder:"N" help:"Threads (default: all)."`
	JSON    bool     `help:"Report as JSON."`
}

// volumeRange is a range written MIN:MAX, in which a missing bound is infinite.
type volumeRange sim.Interval

func (v *volumeRange) UnmarshalText(text []byte) error {
	parseBound := func(text string, sign int) (float64, error) {
		text = strings.TrimSpace(text)
		if text == "" {
			return math.Inf(sign), nil
		}
		return strconv.ParseFloat(strings.ReplaceAll(text, "−", "-"), 64)
	}
	first, second, found := strings.Cut(string(text), ":")
	lo, loErr := parseBound(first, -1)
	hi, hiErr := parseBound(second, 1)
	if !found || loErr != nil || hiErr != nil {
		return fmt.Errorf("expected a range MIN:MAX such as 0:6, not %q", text)
	}
	*v = volumeRange{Lo: lo, Hi: hi}
	return nil
}

func (*swingCmd) Help() string {
	return `Examples, of a swing contract and of a store:

  viz swing --days 364 --strike 20 --forward 20 --reversion 4 --volatility 0.7 --daily 0:6 --total 1300:1900
  viz swing --days 364 --strike 0 --forward 20 --reversion 4 --volatility 0.7 --daily -4:6 --stock 0:200`
}

func (c *swingCmd) buildContract() swing.Contract {
	contract := swing.Contract{
		Days: c.Days, Strike: c.Strike, Forward: c.Forward, Reversion: c.Reversion, Volatility: c.Volatility, Rate: c.Rate,
		Daily: sim.Interval(c.Daily), Total: (*sim.Interval)(c.Total), Stock: (*sim.Interval)(c.Stock),
	}
	if c.Opening != nil {
		contract.Opening = *c.Opening
	} else if c.Stock != nil && math.Abs(c.Stock.Lo) < math.Inf(1) {
		contract.Opening = c.Stock.Lo
	}
	return contract
}

func (c *swingCmd) Run(ctx context.Context, out *streams) error {
	options := swing.Options{Method: c.Method, Seed: c.Seed, Workers: c.Workers}
	if err := cmp.Or(copyPositive("paths", c.Paths, &options.Paths), copyPositive("effort", c.Effort, &options.Effort), checkWorkers(c.Workers)); err != nil {
		return err
	}
	bar := newProgressBar(out.stderr, "swing")
	if bar != nil {
		options.Progress = bar.setFraction
	}
	startTime := time.Now()
	r, err := swing.Price(ctx, c.buildContract(), options)
	seconds := time.Since(startTime).Seconds()
	if bar != nil {
		bar.finish()
	}
	if err != nil {
		return err
	}
	if c.JSON {
		return json.NewEncoder(out.stdout).Encode(map[string]any{"method": r.Method, "price": r.Price, "stderr": r.StdErr, "paths": r.Paths, "seconds": seconds})
	}
	// Print six significant digits of the price, with 2 to 8 decimals.
	decimals := int(min(max(5-math.Floor(math.Log10(math.Abs(r.Price))), 2), 8))
	text := fmt.Sprintf("%s: %.*f", r.Method, decimals, r.Price)
	if r.Paths > 0 {
		text += fmt.Sprintf(" ± %.*f (standard error over %s fresh paths)", decimals, r.StdErr, humanize.Comma(int64(r.Paths)))
	}
	_, err = fmt.Fprintf(out.stdout, "%s, %.2f s\n", text, seconds)
	return err
}
