package study

import (
	"fmt"
	"math"

	"bellmesh/control/gradient"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

const sensitivityFigure = "sensitivity.png"

// The biases of the first case, divided by its exact value. They are differences between step sizes on
// the same paths, which are far less noisy than an estimate's distance from the exact value.

func (r *sensitivityResults) computePlainBias(e estimatorResult) float64 {
	return (e.Unextrapolated.Value - e.Value + e.Bias.Value) / r.cases[0].exact
}

func (r *sensitivityResults) computeExtrapolatedBias(e estimatorResult) float64 {
	return e.Bias.Value / r.cases[0].exact
}

func (r *sensitivityResults) formatTable() string {
	w := newTextTable()
	names := gradient.Estimators()
	for i, c := range r.cases {
		fmt.Fprintf(w, "%s: exactly %.5g\n\testimate\tstderr\tvariance\tsteps\ttime\n", c.title, c.exact)
		for _, e := range r.withDefaultSteps[i] {
			fmt.Fprintf(w, "%s\t%.5g\t%.2g\t%.3g\t%d\t%d ms\n", names[e.estimator], e.Value, e.Error, e.Variance, e.stepCount, e.elapsed.Milliseconds())
		}
		fmt.Fprintln(w)
	}
	fmt.Fprint(w, "Bias in the first case, in %: without / with extrapolation\nsteps")
	for _, steps := range r.stepCounts {
		fmt.Fprintf(w, "\t%d", steps)
	}
	for i, name := range names {
		fmt.Fprint(w, "\n", name)
		for _, e := range r.smooth {
			if e.estimator == i {
				fmt.Fprintf(w, "\t%.1f / %.2f", 100*r.computePlainBias(e), 100*r.computeExtrapolatedBias(e))
			}
		}
	}
	fmt.Fprintln(w)
	return w.String()
}

func (r *sensitivityResults) collectNumbers() map[string]float64 {
	numbers := map[string]float64{}
	names := gradient.Estimators()
	for i, c := range r.cases {
		numbers[c.key+"_exact"] = c.exact
		for _, e := range r.withDefaultSteps[i] {
			key := c.key + "_" + names[e.estimator]
			numbers[key+"_estimate"] = e.Value
			numbers[key+"_stderr"] = e.Error
			numbers[key+"_variance"] = e.Variance
			numbers[key+"_seconds"] = e.elapsed.Seconds()
		}
	}
	for _, e := range r.smooth {
		key := fmt.Sprintf("%s_%d", names[e.estimator], e.stepCount)
		numbers[key+"_plain_bias"] = r.computePlainBias(e)
		numbers[key+"_bias"] = r.computeExtrapolatedBias(e)
	}
	return deleteNonFinite(numbers)
}

func (r *sensitivityResults) buildPanels() []figure.Panel {
	variance := func(e estimatorResult) float64 { return e.Variance }
	return []figure.Panel{
		newStepCountPanel("Smooth payoff, parameter in the drift", "variance of one path", r.smooth, variance),
		newStepCountPanel("Digital, parameter in σ", "variance of one path", r.discontinuous, variance),
		newStepCountPanel("Smooth payoff, not extrapolated", "relative bias", r.smooth, r.computePlainBias),
		newStepCountPanel("Smooth payoff, extrapolated", "relative bias", r.smooth, r.computeExtrapolatedBias),
	}
}

// newStepCountPanel plots the absolute value of a metric against the step count, for each estimator with results.
func newStepCountPanel(title, label string, all []estimatorResult, metric func(estimatorResult) float64) figure.Panel {
	var c render.Chart
	var xs, ys []float64
	for i, name := range gradient.Estimators() {
		line := newMarkedLine(name, i, nil, nil)
		for _, e := range all {
			if p := render.Pt(float64(e.stepCount), math.Abs(metric(e))); e.estimator == i {
				line.Points = append(line.Points, p)
				xs = append(xs, p.X)
				ys = append(ys, p.Y)
			}
		}
		if line.Points != nil {
			c.Series = append(c.Series, line)
		}
	}
	c.X = render.NewLogAxis("steps", xs)
	c.Y = render.NewLogAxis(label, ys)
	c.X.Range = sim.Interval{Lo: 10, Hi: 100}
	return newChartPanel(title, c)
}
