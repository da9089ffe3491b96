package study

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/control/gradient"
	"bellmesh/sim/problem"
)

// sensitivityStudy is the study of §5 to §5.3, with its size parameters.
type sensitivityStudy struct {
	stepCounts []int // of the comparison by step size
	dpi        int
}

var (
	fullSensitivity       = sensitivityStudy{stepCounts: []int{16, 24, 36, 56, 88}, dpi: 300}
	sensitivityParameters = []parameter{
		{name: "paths", description: "the number of paths of an estimate", defaultValue: 100_000, lower: 1000, upper: 10_000_000, isInteger: true},
		seedParameter,
	}
)

// sensitivityCase is a derivative with a closed form, of a scalar model with the parameters a and s.
type sensitivityCase struct {
	key, title                            string
	rate, noise, start, payoff, parameter string
	a, s, exact                           float64
}

const sensitivityHorizon = 2

// listSensitivityCases returns an Ornstein-Uhlenbeck process first, then options with strike 105 on a stock at 100.
func listSensitivityCases() []sensitivityCase {
	const (
		T = sensitivityHorizon
		k = 1.0  // reversion rate
		r = 0.05 // interest rate
		s = 0.3  // volatility
	)
	decay := math.Exp(-2 * k * T)
	discount := math.Exp(-r * T)
	sqrtT := math.Sqrt(T)
	variance := (1 - decay) / (2 * k)
	d2 := (math.Log(100.0/105) + (r-s*s/2)*T) / (s * sqrtT)
	density := discount * distuv.UnitNormal.Prob(d2)
	call := "exp(-a*t)*max(x - 105, 0)"
	digital := "exp(-a*t)*(x > 105)"
	return []sensitivityCase{
		{"reversion", "Ornstein-Uhlenbeck, E[x⁴] by the reversion", "-a*x", "s", "0", "x^4", "a", k, 1, 6 * variance * (T*decay - variance) / k},
		{"call_vega", "Call, by the volatility", "a*x", "s*x", "100", call, "s", r, s, 105 * density * sqrtT},
		{"digital_rho", "Digital, by the rate", "a*x", "s*x", "100", digital, "a", r, s, density*sqrtT/s - T*discount*distuv.UnitNormal.CDF(d2)},
		{"digital_vega", "Digital, by the volatility", "a*x", "s*x", "100", digital, "s", r, s, -density * (d2 + s*sqrtT) / s},
	}
}

// estimatorResult is the result of one estimator on one case.
type estimatorResult struct {
	gradient.Derivative
	estimator int
	stepCount int
	elapsed   time.Duration
}

// compareEstimators runs every estimator that applies to the case. If steps is 0, each chooses its step count.
func (c sensitivityCase) compareEstimators(ctx context.Context, s *session, steps int) (all []estimatorResult, err error) {
	text := fmt.Sprintf("[[state]]\nname = 'x'\nrate = %q\nnoise = %q", c.rate, c.noise)
	d, err := problem.ParseDiffusion(c.key, []byte(text), problem.SensitivityQuery{
		Parameters: []string{c.parameter}, Start: c.start, Payoff: c.payoff, Overrides: map[string]float64{"a": c.a, "s": c.s},
	})
	if err != nil {
		return nil, err
	}
	for i, name := range gradient.Estimators() {
		startTime := time.Now()
		r, err := gradient.Estimate(ctx, d, gradient.Options{
			Horizon: sensitivityHorizon, Estimator: name, Paths: int(s.parameterValues["paths"]), Steps: steps, Seed: uint64(s.parameterValues["seed"]),
		})
		if err == nil {
			all = append(all, estimatorResult{r.Derivatives[0], i, r.Steps, time.Since(startTime)})
		} else if !errors.As(err, new(*gradient.InapplicableError)) {
			return nil, err
		}
	}
	return all, nil
}

// sensitivityResults holds the study's measurements.
type sensitivityResults struct {
	sensitivityStudy
	cases                 []sensitivityCase
	withDefaultSteps      [][]estimatorResult // by case
	smooth, discontinuous []estimatorResult   // of the first and the last case, at each number of steps
}

func (study sensitivityStudy) run(ctx context.Context, s *session) (*Report, error) {
	if err := s.prepareOutputs(sensitivityFigure); err != nil {
		return nil, err
	}
	r := &sensitivityResults{sensitivityStudy: study, cases: listSensitivityCases()}
	for _, c := range r.cases {
		s.logProgress("%s", c.title)
		all, err := c.compareEstimators(ctx, s, 0)
		if err != nil {
			return nil, err
		}
		r.withDefaultSteps = append(r.withDefaultSteps, all)
	}
	for _, steps := range study.stepCounts {
		s.logProgress("%d steps", steps)
		smooth, err := r.cases[0].compareEstimators(ctx, s, steps)
		if err != nil {
			return nil, err
		}
		discontinuous, err := r.cases[len(r.cases)-1].compareEstimators(ctx, s, steps)
		if err != nil {
			return nil, err
		}
		r.smooth = append(r.smooth, smooth...)
		r.discontinuous = append(r.discontinuous, discontinuous...)
	}
	return &Report{Table: r.formatTable(), Numbers: r.collectNumbers()}, s.writeFigure(ctx, sensitivityFigure, study.dpi, r.buildPanels()...)
}
