package study

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

const learningFigure = "learning.png"

// learningResults holds the measurements of both grid sequences.
type learningResults [2]sequenceResults

func getValueError(s learnerResult) float64 { return s.valueError }
func getRegret(s learnerResult) float64     { return s.regret }

func (r *learningResults) formatTable() string {
	return r[plateauIndex].formatTable("mean error of the value", getValueError) + "\n" +
		r[carIndex].formatTable("mean error of the value", getValueError) + "\n" +
		r[carIndex].formatTable("mean shortfall of the return", getRegret) + "\n* Not converged.\n"
}

func (r *sequenceResults) formatTable(title string, metric func(learnerResult) float64) string {
	w := newTextTable()
	fmt.Fprintf(w, "%s: %s\ncells along an axis", r.title, title)
	for _, cells := range r.cellCounts {
		fmt.Fprintf(w, "\t%d", cells)
	}
	fmt.Fprint(w, "\nsamples")
	for _, samples := range r.sampleCounts {
		fmt.Fprint(w, "\t", humanize.Comma(int64(samples)))
	}
	for j, learner := range learners {
		fmt.Fprint(w, "\n", learner.name)
		for _, results := range r.results {
			fmt.Fprintf(w, "\t%.5f", metric(results[j]))
			if !results[j].solution.Status.Converged {
				fmt.Fprint(w, "*")
			}
		}
	}
	fmt.Fprintln(w)
	return w.String()
}

func (r *learningResults) collectNumbers() map[string]float64 {
	numbers := map[string]float64{}
	for _, sequence := range r {
		for i, cells := range sequence.cellCounts {
			numbers[fmt.Sprintf("%s_%d_samples", sequence.key, cells)] = float64(sequence.sampleCounts[i])
			for j, learner := range learners {
				key := fmt.Sprintf("%s_%s_%d", sequence.key, learner.key, cells)
				numbers[key+"_error"] = sequence.results[i][j].valueError
				numbers[key+"_shortfall"] = sequence.results[i][j].regret
			}
		}
	}
	return deleteNonFinite(numbers)
}

func (r *learningResults) buildPanels() []figure.Panel {
	return []figure.Panel{
		newChartPanel("The plateau: error of the value", convertToLogLog(r[plateauIndex].buildChart("mean error", getValueError))),
		newChartPanel("The plateau: error on the finest grid", r[plateauIndex].buildErrorProfiles()),
		newChartPanel("The car: error of the value", r[carIndex].buildChart("mean error", getValueError)),
		newChartPanel("The car: shortfall of the return", r[carIndex].buildChart("mean shortfall", getRegret)),
	}
}

// buildChart plots a metric of each learner against the cell count.
func (r *sequenceResults) buildChart(label string, metric func(learnerResult) float64) (c render.Chart) {
	for j, learner := range learners {
		series := newMarkedLine(learner.name, j, nil, nil)
		for i, cells := range r.cellCounts {
			series.Points = append(series.Points, render.Pt(float64(cells), metric(r.results[i][j])))
		}
		c.Series = append(c.Series, series)
	}
	c.X = render.Axis{Label: "cells along an axis", Range: sim.Interval{Hi: 1.08 * float64(slices.Max(r.cellCounts))}}
	c.Y = newAxisIncludingZero(label, c.Series)
	return c
}

// convertToLogLog returns a chart of buildChart with logarithmic axes.
func convertToLogLog(c render.Chart) render.Chart {
	c.X.Log = true
	c.X.Range = sim.Interval{Lo: c.Series[0].Points[0].X / 1.25, Hi: c.X.Range.Hi * 1.2}
	c.Y = render.NewLogAxis(c.Y.Label, collectYValues(c.Series))
	return c
}

// buildErrorProfiles plots each learner's value on the finest grid minus the reference, for a one-dimensional problem.
func (r *sequenceResults) buildErrorProfiles() (c render.Chart) {
	state := r.reference.Model.States[0]
	finest := len(r.cellCounts) - 1
	for j, learner := range learners {
		series := render.Series{Name: learner.name, Color: render.RunColor(j), Marker: render.NoMarker}
		for cell := range r.cellCounts[finest] {
			x := []float64{state.Range.Lo + state.Range.Width()*(float64(cell)+0.5)/float64(r.cellCounts[finest])}
			series.Points = append(series.Points, render.Pt(x[0], r.results[finest][j].solution.Value.At(x)-r.reference.Value.At(x)))
		}
		c.Series = append(c.Series, series)
	}
	c.X = render.Axis{Label: state.Label + ", at the cells' centres", Range: state.Range}
	c.Y = newAxisIncludingZero("value less the reference", c.Series)
	return c
}

// newAxisIncludingZero returns a vertical axis whose range contains 0 and the series.
func newAxisIncludingZero(label string, series []render.Series) render.Axis {
	yValues := collectYValues(series)
	return render.Axis{Label: label, Range: sim.Interval{Lo: 1.5 * min(slices.Min(yValues), 0), Hi: 1.08 * max(slices.Max(yValues), 1e-6)}}
}
