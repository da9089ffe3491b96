package study

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

var (
	wearAxis = render.Axis{Label: "wear x"}
	costAxis = render.Axis{Label: "cost"}
)

// convertToCost returns −v, the cost that the paper plots.
func convertToCost(v []float64) []float64 { return floats.ScaleTo(make([]float64, len(v)), -1, v) }

// buildServicedPanels returns the panels of Figure 13.
func (results *replacementResults) buildServicedPanels() ([]figure.Panel, error) {
	g, shown := results.serviced[1], results.comparisons[1]
	run := shown.results[len(fitNorms)-1].run // of least squares
	_, first, err := g.Greedy(run.Values[0])
	if err != nil {
		return nil, err
	}
	return []figure.Panel{
		newAutoscaledPanel(fmt.Sprintf("Upkeep and value on %d cells", g.States()), wearAxis, costAxis,
			newLine("V*", render.RunColor(0), g.wear, convertToCost(shown.optimum.Value)), newLine("upkeep", render.RunColor(3), g.wear, g.maintenanceCosts)),
		newAutoscaledPanel("Least squares on cosines", wearAxis, costAxis,
			newLine(fmt.Sprintf("V after %d steps", results.stepCount), render.RunColor(2), g.wear, convertToCost(run.Values[results.stepCount])),
			newLine("V after one step", render.RunColor(1), g.wear, convertToCost(run.Values[1])), newLine("TV of the first step", render.MutedColor, g.wear, convertToCost(first))),
	}, nil
}

// buildGridSizePanels plots Table 1 and the constant C against N.
func (results *replacementResults) buildGridSizePanels() []figure.Panel {
	var concentrations []float64
	for _, c := range results.comparisons {
		concentrations = append(concentrations, c.concentration)
	}
	// The density of a new asset's wear, relative to the uniform density, is largest at 0.
	a := results.serviced[0]
	sizes := collectStateCounts(results.comparisons)
	limit := newHorizontalLine("C of the continuous problem", render.Pt(sizes[0], a.rate*a.limit/-math.Expm1(-a.rate*a.limit)))
	constant := newAutoscaledPanel("C does not grow with N", statesAxis, render.Axis{Label: "C"}, newMarkedLine("C", len(fitNorms), sizes, concentrations), limit)
	constant.Charts[0].Y.Range = sim.Interval{Hi: 1.2 * limit.Points[0].Y}
	return []figure.Panel{newNormComparisonPanel("Errors of the fits", "sup ε, C L1 ε, √C L2 ε", results.comparisons, func(r normResult) float64 { return r.scaled }), constant}
}

// buildThresholdPanels plots the value up to twice the threshold, and the fitted threshold's error.
func (results *replacementResults) buildThresholdPanels() []figure.Panel {
	const markerCount = 16
	maxWear := min(max(2*results.exactThreshold, 2), results.plain.limit)
	newCostLine := func(name string, color render.Color, g *assetGrid, v []float64) render.Series {
		n := int(math.Ceil(maxWear / g.limit * float64(g.States())))
		return newLine(name, color, g.wear[:n], convertToCost(v))
	}
	x := floats.Span(make([]float64, markerCount), 0, maxWear)
	exact := make([]float64, markerCount)
	for k := range x {
		exact[k] = results.plain.computeExactValue(results.exactThreshold, x[k])
	}
	var samples, rmsErrors []float64
	for k, thresholds := range results.fittedThresholds {
		sumOfSquares := 0.0
		for _, threshold := range thresholds {
			sumOfSquares += (threshold - results.exactThreshold) * (threshold - results.exactThreshold)
		}
		samples = append(samples, float64(results.sampleCounts[k]))
		rmsErrors = append(rmsErrors, math.Sqrt(sumOfSquares/float64(results.seedCount)))
	}
	return []figure.Panel{
		newAutoscaledPanel(fmt.Sprintf("Replace at %.4f", results.threshold), wearAxis, costAxis,
			convertToScatter(newLine("closed form", render.ForegroundColor, x, convertToCost(exact)), render.CircleMarker),
			newCostLine("computed", render.RunColor(0), results.plain, results.optimum.Value), newCostLine("from samples", render.RunColor(1), results.sampled, results.fittedValue)),
		newAutoscaledPanel("The threshold from samples", render.Axis{Label: "states drawn at each step", Log: true}, render.Axis{Label: "root mean square error", Log: true},
			newMarkedLine(fmt.Sprintf("error over %d runs", results.seedCount), 1, samples, rmsErrors)),
	}
}
