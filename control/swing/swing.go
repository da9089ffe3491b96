// Package swing prices swing and storage contracts (Munos 2004, §5.4): by dynamic programming on a tree or
// by regression, and by policies that are trained with the pathwise gradient.
package swing

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// Values of [Options.Method].
const (
	Tree       = "tree"
	Regression = "regression"
	Network    = "network"
	Threshold  = "threshold"
)

// Methods lists the methods, the default first.
func Methods() []string { return []string{Tree, Regression, Network, Threshold} }

// Limits on [Options.Effort].
const MinEffort, MaxEffort = 0.01, 20

// Options configure [Price]. The zero value selects the tree, on all cores.
type Options struct {
	// Method is one of [Methods].
	Method string
	// Effort scales the regression's path count and the training step counts; 0 means 1.
	Effort float64
	// Paths is the number of out-of-sample paths for the price. With 0 it is chosen from the standard error.
	Paths int
	Seed  uint64
	// Workers is the number of threads; 0 means all cores. The result does not depend on it.
	Workers int
	// Progress, if set, receives the completed fraction of the regression or training.
	Progress func(fraction float64)
}

func (o *Options) resolve() error {
	if o.Method == "" {
		o.Method = Tree
	}
	if o.Effort == 0 {
		o.Effort = 1
	}
	if !slices.Contains(Methods(), o.Method) {
		return fmt.Errorf("unknown method %q%s", o.Method, spell.FormatHint(o.Method, Methods()))
	}
	if o.Paths != 0 && (o.Paths < minPaths || o.Paths > maxPaths) {
		return fmt.Errorf("the number of paths is %d, expected %d to %d", o.Paths, minPaths, maxPaths)
	}
	return checkRange("the effort", o.Effort, MinEffort, MaxEffort)
}

// Result is a price and the policy that attains it.
type Result struct {
	Method string
	// Price is the mean discounted payoff and StdErr its standard error over Paths paths. For the tree, both
	// StdErr and Paths are 0.
	Price, StdErr float64
	Paths         int

	problem *problem
	policy  policy
}

// policy creates one decision rule per worker.
type policy interface{ newRule() decisionRule }

// decisionRule writes to next the normalized cumulative volume after day k, given the day's z-score z and
// the cumulative volume before the day, for each path of a batch.
type decisionRule func(k int, z, cumulative, next []float64)

// problem is a validated contract with its options and derived data.
type problem struct {
	Contract
	Options
	days   []marketDay
	bounds volumeBounds
}

func newProblem(c Contract, o Options) (*problem, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if err := o.resolve(); err != nil {
		return nil, err
	}
	bounds, err := c.computeVolumeBounds()
	return &problem{c, o, c.buildMarketDays(), bounds}, err
}

// Price values a contract. Every method but the tree learns a policy and simulates it out of sample,
// so its price is a lower bound, up to the standard error.
func Price(ctx context.Context, c Contract, o Options) (*Result, error) {
	p, err := newProblem(c, o)
	if err != nil {
		return nil, err
	}
	r := &Result{Method: p.Method, problem: p}
	switch p.Method {
	case Tree:
		var value float64
		r.policy, value, err = p.solveTree(ctx)
		r.Price = p.convertToPrice(value)
	case Regression:
		r.policy, err = p.solveRegression(ctx)
	case Network:
		r.policy, err = p.restrictFinalVolume().trainNetwork(ctx)
	case Threshold:
		r.policy, err = p.restrictFinalVolume().trainThresholds(ctx)
	}
	if err == nil && p.Method != Tree {
		err = p.estimatePrice(ctx, r.policy, r)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// convertToPrice converts the value of the normalized volumes to the contract's price, which includes the daily minima.
func (p *problem) convertToPrice(value float64) float64 {
	forwards := 0.0
	for _, d := range p.days {
		forwards += d.forward - d.strike
	}
	if price := p.Daily.Lo*forwards + p.Daily.Width()*value; math.Abs(price) > p.estimateRoundoff() {
		return price
	}
	return 0
}

// estimateRoundoff returns the magnitude below which a sum of payoffs is indistinguishable from 0.
func (p *problem) estimateRoundoff() float64 {
	return 1e-13 * float64(p.Days) * (p.Forward + math.Abs(p.Strike)) * max(math.Abs(p.Daily.Lo), math.Abs(p.Daily.Hi))
}

func (p *problem) scaleByEffort(count float64) int { return int(math.Ceil(p.Effort * count)) }

func (p *problem) reportProgress(fraction float64) {
	if p.Progress != nil {
		p.Progress(fraction)
	}
}

// Disjoint families of random streams. Stream 0 initializes the network.
const trainingStreams, pricingStreams = 1, 2

func (p *problem) newRandomStream(family uint64, index int) *rand.Rand {
	return sim.NewRandomStream(p.Seed, family<<40+uint64(index))
}

// GetReachableVolumes returns the feasible range of the cumulative volume before day, which is from 0 to Days.
func (r *Result) GetReachableVolumes(day int) sim.Interval {
	// The conversions prevent fused multiply-add, so that equal products cancel at a bound of 0.
	p := r.problem
	base := float64(float64(day) * r.problem.Daily.Lo)
	return sim.Interval{Lo: base + float64(p.Daily.Width()*p.bounds[day].Lo), Hi: base + float64(p.Daily.Width()*p.bounds[day].Hi)}
}

// Boundary returns the exercise boundary: the spot price above which the policy takes more than the midpoint of
// the feasible volumes on day (from 0), given the cumulative volume taken. It is NaN if taken is infeasible, if only
// one volume is feasible, or if no price within four standard deviations changes the decision.
func (r *Result) Boundary(day int, taken float64) float64 {
	p := r.problem
	normalized := (taken - float64(day)*p.Daily.Lo) / p.Daily.Width()
	if day < 0 || day >= p.Days || !p.bounds[day].Contains(normalized) {
		return math.NaN()
	}
	lower, upper := p.bounds.getNextRange(day, normalized)
	z := make([]float64, batchSize)
	cumulative := slices.Repeat([]float64{normalized}, batchSize)
	next := make([]float64, batchSize)
	decide := r.policy.newRule()
	bracket := sim.Interval{Lo: -4, Hi: 4}
	for range 2 {
		floats.Span(z, bracket.Lo, bracket.Hi)
		decide(day, z, cumulative, next)
		i := slices.IndexFunc(next, func(x float64) bool { return x > (lower+upper)/2 })
		if i < 1 {
			return math.NaN()
		}
		bracket = sim.Interval{Lo: z[i-1], Hi: z[i]}
	}
	return p.Forward * math.Exp(p.days[day].computeLogRatio(bracket.Mid()))
}
