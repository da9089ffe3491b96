package study

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

const policyGradientFigure = "policy-gradient.png"

// listFinalCosts lists the last mean cost of each of a learner's trainings.
func (r *policyGradientResults) listFinalCosts(learner int) (costs []float64) {
	for _, training := range r.trainings[learner] {
		costs = append(costs, training.costs[len(training.costs)-1])
	}
	return costs
}

func (r *policyGradientResults) formatTable() string {
	w := newTextTable()
	writeBlock := func(title string, metric func(gradientError) float64) {
		fmt.Fprintf(w, "%s\nsteps to the horizon", title)
		for _, steps := range r.stepCounts {
			fmt.Fprintf(w, "\t%d", steps)
		}
		for i, estimator := range policyEstimators {
			fmt.Fprint(w, "\n", estimator.name)
			for _, e := range r.errors[i] {
				fmt.Fprintf(w, "\t%.3g", metric(e))
			}
		}
		fmt.Fprint(w, "\n\n")
	}
	writeBlock(fmt.Sprintf("Error of the mean of %d estimates, over the exact gradient's length", r.estimateCount), func(e gradientError) float64 { return e.meanError })
	writeBlock("Variance of one estimate, over the square of that length", func(e gradientError) float64 { return e.variance })
	fmt.Fprintf(w, "Mean cost from %d starts, after %d samples; %d seeds\n\tmean\tbest\tworst\n", r.startCount, r.sampleCount, r.seedCount)
	for i, learner := range policyLearners {
		costs := r.listFinalCosts(i)
		fmt.Fprintf(w, "%s\t%.3f\t%.3f\t%.3f\n", policyEstimators[learner.estimator].name, stat.Mean(costs, nil), slices.Min(costs), slices.Max(costs))
	}
	fmt.Fprintf(w, "adaptive, with the model\t%.3f\n", r.optimum)
	return w.String()
}

func (r *policyGradientResults) collectNumbers() map[string]float64 {
	numbers := map[string]float64{"optimal_cost": r.optimum, "first_cost": r.trainings[0][0].costs[0]}
	for i, estimator := range policyEstimators {
		for j, e := range r.errors[i] {
			key := fmt.Sprintf("%s_%d", estimator.key, r.stepCounts[j])
			numbers[key+"_error"] = e.meanError
			numbers[key+"_variance"] = e.variance
		}
	}
	for i, learner := range policyLearners {
		numbers[learner.variant+"_cost"] = stat.Mean(r.listFinalCosts(i), nil)
	}
	return deleteNonFinite(numbers)
}

func (r *policyGradientResults) buildPanels(m *sim.Model) []figure.Panel {
	return []figure.Panel{
		newChartPanel(fmt.Sprintf("Mean of %d estimates", r.estimateCount), r.buildTimeStepChart("error / |gradient|", func(e gradientError) float64 { return e.meanError })),
		newChartPanel("One estimate, from 8 runs", r.buildTimeStepChart("variance / |gradient|²", func(e gradientError) float64 { return e.variance })),
		newChartPanel("Learning to reach", r.buildLearningCurves()),
		newChartPanel("Paths: optimal (grey) and learned by (48)", r.buildPathChart(m)),
	}
}

func newEstimatorSeries(i int) render.Series {
	return newMarkedLine(policyEstimators[i].name, i, nil, nil)
}

// buildTimeStepChart plots a metric of each estimator against Δt.
func (r *policyGradientResults) buildTimeStepChart(label string, metric func(gradientError) float64) (c render.Chart) {
	var xs, ys []float64
	for i := range policyEstimators {
		line := newEstimatorSeries(i)
		for j, e := range r.errors[i] {
			p := render.Pt(r.horizon/float64(r.stepCounts[j]), metric(e))
			line.Points = append(line.Points, p)
			xs = append(xs, p.X)
			ys = append(ys, p.Y)
		}
		c.Series = append(c.Series, line)
	}
	c.X = render.NewLogAxis("Δt (s)", xs)
	c.Y = render.NewLogAxis(label, ys)
	return c
}

// buildLearningCurves draws each learner's first training, with the other seeds in the background.
func (r *policyGradientResults) buildLearningCurves() (c render.Chart) {
	costs := []float64{r.optimum}
	for i, learner := range policyLearners {
		line := newEstimatorSeries(learner.estimator)
		for _, training := range r.trainings[i] {
			var curve []render.Point
			for round, cost := range training.costs {
				curve = append(curve, render.Pt(training.samples[round]/1e6, cost))
			}
			line.SamplePaths = append(line.SamplePaths, curve)
			costs = append(costs, training.costs...)
		}
		line.Points = line.SamplePaths[0]
		line.SamplePaths = line.SamplePaths[1:]
		c.Series = append(c.Series, line)
	}
	c.Series = append(c.Series, newHorizontalLine("optimum", render.Pt(0, r.optimum)))
	c.X = render.Axis{Label: "observed pieces (millions)", Range: sim.Interval{Hi: float64(r.sampleCount) / 1e6}}
	c.Y = render.NewLogAxis("mean cost", costs)
	return c
}

// findReachingTarget finds the point where the final cost is least.
func findReachingTarget(m *sim.Model) (target render.Point) {
	points := sim.SampleKronecker(m.Box()[:2], 200_000)
	minimum := math.Inf(1)
	for k, x := range points[0] {
		if cost := m.System.ExitPayoff([]float64{x, points[1][k], m.States[m.TimeAxis()].Range.Hi}); cost < minimum {
			target = render.Pt(x, points[1][k])
			minimum = cost
		}
	}
	return target
}

// buildPathChart draws the optimal and the learned runs in the plane.
func (r *policyGradientResults) buildPathChart(m *sim.Model) (c render.Chart) {
	extent := sim.Box{*m.States[0].Usual, *m.States[1].Usual}
	lineBreak := render.Pt(math.NaN(), math.NaN())
	addRuns := func(line render.Series, runs []*sim.Run) {
		for _, run := range runs {
			for _, x := range run.States {
				line.Points = append(line.Points, render.Pt(x[0], x[1]))
				for i, interval := range extent {
					extent[i] = sim.Interval{Lo: min(interval.Lo, x[i]-0.1), Hi: max(interval.Hi, x[i]+0.1)}
				}
			}
			line.Points = append(line.Points, lineBreak)
		}
		c.Series = append(c.Series, line)
	}
	addRuns(render.Series{Color: render.MutedColor, Marker: render.NoMarker}, r.optimal)
	addRuns(render.Series{Color: render.RunColor(0), Marker: render.NoMarker}, r.learned)
	starts := render.Series{Color: render.MutedColor, Marker: render.SeriesMarker(0)}
	for _, x := range m.Starts {
		starts.Points = append(starts.Points, render.Pt(x[0], x[1]), lineBreak)
	}
	c.Series = append(c.Series, starts, render.Series{Name: "target", Color: render.RunColor(3), Marker: render.CrossMarker, Points: []render.Point{findReachingTarget(m)}})
	c.X = render.Axis{Label: m.States[0].Label, Range: extent[0]}
	c.Y = render.Axis{Label: m.States[1].Label, Range: extent[1]}
	return c
}
