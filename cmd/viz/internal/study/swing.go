package study

import (
	"context"
	"fmt"
	"math"
	"time"

	"bellmesh/control/swing"
	"bellmesh/sim"
)

// swingStudy prices one contract by every method, and finds each one's exercise boundary.
type swingStudy struct{ dpi int }

var fullSwing = swingStudy{dpi: 300}

var swingParameters = []parameter{
	{name: "days", description: "the contract's length", defaultValue: 364, lower: 8, upper: swing.MaxDays, isInteger: true},
	{name: "strike", description: "the price paid for a unit", defaultValue: 20, upper: 1e6},
	{name: "forward", description: "the mean market price", defaultValue: 20, lower: 1e-3, upper: 1e6},
	{name: "reversion", description: "the rate of mean reversion per year", defaultValue: 4, upper: 1e4},
	{name: "volatility", description: "the volatility over a year", defaultValue: 0.7, lower: 0.01, upper: 100},
	{name: "rate", description: "the interest rate per year", lower: -1, upper: 1},
	{name: "daily_min", description: "the minimum daily volume", lower: -1e6, upper: 1e6},
	{name: "daily_max", description: "the maximum daily volume", defaultValue: 6, lower: -1e6, upper: 1e6},
	{name: "total_min", description: "the minimum total volume, per 364 days", defaultValue: 1300, lower: -1e9, upper: 1e9},
	{name: "total_max", description: "the maximum total volume, per 364 days", defaultValue: 1900, lower: -1e9, upper: 1e9},
	{name: "effort", description: "the factor on the paths and steps", defaultValue: 1, lower: swing.MinEffort, upper: swing.MaxEffort},
	seedParameter,
}

const swingFigure = "swing.png"

// swingResults holds each method's result, with the tree's first.
type swingResults struct {
	contract swing.Contract
	byMethod []*swing.Result
	seconds  []float64
}

func (study swingStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(swingFigure); err != nil {
		return nil, err
	}
	v := s.parameterValues
	results := &swingResults{contract: swing.Contract{
		Days: int(v["days"]), Strike: v["strike"], Forward: v["forward"], Reversion: v["reversion"], Volatility: v["volatility"], Rate: v["rate"],
		Daily: sim.Interval{Lo: v["daily_min"], Hi: v["daily_max"]},
		Total: &sim.Interval{Lo: v["total_min"] * v["days"] / 364, Hi: v["total_max"] * v["days"] / 364},
	}}
	for _, method := range swing.Methods() {
		s.logProgress("pricing by the %s", method)
		startTime := time.Now()
		r, err := swing.Price(ctx, results.contract, swing.Options{Method: method, Effort: v["effort"], Seed: uint64(v["seed"])})
		if err != nil {
			return nil, err
		}
		results.byMethod = append(results.byMethod, r)
		results.seconds = append(results.seconds, time.Since(startTime).Seconds())
	}
	return results.buildReport(), s.writeFigure(ctx, swingFigure, study.dpi, results.buildPanels()...)
}

// convertToPercent returns amount in % of the tree's price.
func (results *swingResults) convertToPercent(amount float64) float64 {
	return 100 * amount / math.Abs(results.byMethod[0].Price)
}

func (results *swingResults) buildReport() *Report {
	c := results.contract
	numbers := map[string]float64{}
	w := newTextTable()
	fmt.Fprintf(w, "%d days at the strike %g, with %g to %g a day and %.6g to %.6g in all\n", c.Days, c.Strike, c.Daily.Lo, c.Daily.Hi, c.Total.Lo, c.Total.Hi)
	fmt.Fprintln(w, "method\tprice\tstandard error\tbeside the tree\tfresh paths")
	for k, r := range results.byMethod {
		difference := results.convertToPercent(r.Price - results.byMethod[0].Price)
		differenceText := "-"
		if k > 0 && results.byMethod[0].Price != 0 {
			differenceText = fmt.Sprintf("%+.3f%%", difference)
		}
		fmt.Fprintf(w, "%s\t%.2f\t%.2f\t%s\t%d\n", r.Method, r.Price, r.StdErr, differenceText, r.Paths)
		for name, x := range map[string]float64{"price": r.Price, "stderr": r.StdErr, "gap": difference, "seconds": results.seconds[k]} {
			numbers[r.Method+"_"+name] = x
		}
	}
	return &Report{Table: w.String(), Numbers: deleteNonFinite(numbers)}
}
