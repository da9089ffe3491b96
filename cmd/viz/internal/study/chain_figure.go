package study

import (
	"slices"

	"bellmesh/render"
	"bellmesh/render/figure"
)

var statesAxis = render.Axis{Label: "states N", Log: true}

func collectStateCounts(comparisons []normComparison) (sizes []float64) {
	for _, c := range comparisons {
		sizes = append(sizes, float64(c.stateCount()))
	}
	return sizes
}

// newNormComparisonPanel plots a metric against N, with a line for each norm.
func newNormComparisonPanel(title, label string, comparisons []normComparison, metric func(normResult) float64) figure.Panel {
	var series []render.Series
	for i, norm := range fitNorms {
		var y []float64
		for _, c := range comparisons {
			y = append(y, metric(c.results[i]))
		}
		series = append(series, newMarkedLine(norm.name, i, collectStateCounts(comparisons), y))
	}
	return newAutoscaledPanel(title, statesAxis, render.Axis{Label: label, Log: true}, series...)
}

func (results *chainResults) buildPanels() []figure.Panel {
	panels := []figure.Panel{
		newNormComparisonPanel("Error of the best line", "error in its norm", results.comparisons, func(r normResult) float64 { return r.epsilon }),
		newNormComparisonPanel("Bounds (27) and (29)", "bound on the loss", results.comparisons, func(r normResult) float64 { return r.bound }),
		newNormComparisonPanel("True loss", "loss in the fit's norm", results.comparisons, func(r normResult) float64 { return r.loss }),
	}
	var series []render.Series
	steps := make([]float64, policyIterationSteps+1)
	for k := range steps {
		steps[k] = float64(k)
	}
	for _, iteration := range results.policyIterations {
		if iteration.sampling.States > 0 {
			continue
		}
		line := newMarkedLine(iteration.name, len(fitNorms)+len(series), steps, iteration.losses)
		if k := slices.IndexFunc(series, func(s render.Series) bool { return slices.Equal(s.Points, line.Points) }); k >= 0 {
			series[k].Name += " and " + iteration.name // the lines coincide
		} else {
			series = append(series, line)
		}
	}
	return append(panels, newAutoscaledPanel("Policy iteration on four states", render.Axis{Label: "step"}, render.Axis{Label: "largest loss"}, series...))
}
