package study

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/swing"
	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

var (
	cumulativeVolumeAxis = render.Axis{Label: "volume taken so far"}
	boundaryAxis         = render.Axis{Label: "price above which to take"}
)

// dayColors darken with time, in a hue that no method has.
var dayColors = [4]uint32{0xe3b5dc, 0xc47fc0, 0x94499f, 0x571a70}

func (results *swingResults) buildPanels() []figure.Panel {
	days := results.contract.Days
	var byDay, byMethod, atConstantRate []render.Series
	for k := range dayColors {
		day := days * (2*k + 1) / 8
		byDay = append(byDay, results.buildBoundaryCurve(fmt.Sprintf("day %d", day), render.RGB(dayColors[k]), results.byMethod[0], day))
	}
	final := results.byMethod[0].GetReachableVolumes(days).Mid()
	for k, r := range results.byMethod {
		byMethod = append(byMethod, results.buildBoundaryCurve(r.Method, getSwingMethodColor(k), r, days/2))
		var x, y []float64
		for day := 1; day < days; day += max(1, days/120) {
			x = append(x, float64(day))
			y = append(y, r.Boundary(day, final*float64(day)/float64(days)))
		}
		atConstantRate = append(atConstantRate, newLine(r.Method, getSwingMethodColor(k), x, y))
	}
	return []figure.Panel{
		newBoundaryPanel("The tree's exercise boundary", cumulativeVolumeAxis, byDay),
		newBoundaryPanel(fmt.Sprintf("Each method's on day %d", days/2), cumulativeVolumeAxis, byMethod),
		newBoundaryPanel(fmt.Sprintf("At an even pace toward %.4g", final), render.Axis{Label: "day"}, atConstantRate),
		results.buildPriceDifferencePanel(),
	}
}

// getSwingMethodColor returns black for the tree, which is the reference.
func getSwingMethodColor(method int) render.Color {
	return []render.Color{render.RGB(0), render.RunColor(0), render.RunColor(1), render.RunColor(3)}[method]
}

// buildBoundaryCurve returns a day's exercise boundary over the reachable cumulative volumes.
func (results *swingResults) buildBoundaryCurve(name string, color render.Color, r *swing.Result, day int) render.Series {
	reachable := r.GetReachableVolumes(day)
	x := floats.Span(make([]float64, 160), reachable.Lo, reachable.Hi)
	y := make([]float64, len(x))
	for i, volume := range x {
		y[i] = r.Boundary(day, volume)
	}
	return newLine(name, color, x, y)
}

// newBoundaryPanel returns an empty chart if the boundary is undefined everywhere.
func newBoundaryPanel(title string, x render.Axis, series []render.Series) figure.Panel {
	isDefined := func(p render.Point) bool { return !math.IsNaN(p.Y) }
	if slices.ContainsFunc(series, func(s render.Series) bool { return slices.ContainsFunc(s.Points, isDefined) }) {
		return newAutoscaledPanel(title, x, boundaryAxis, series...)
	}
	y := boundaryAxis
	x.Range = sim.Interval{Hi: 1}
	y.Range = sim.Interval{Hi: 1}
	return figure.Panel{Title: title, LegendNote: "No likely price changes the choice", Charts: []render.Chart{{X: x, Y: y}}}
}

// buildPriceDifferencePanel shows each simulated price minus the tree's, with a bar of ±2 standard errors.
func (results *swingResults) buildPriceDifferencePanel() figure.Panel {
	series := []render.Series{{Color: getSwingMethodColor(0), Marker: render.NoMarker, ReferenceLines: true, Points: []render.Point{{}}}}
	for k, r := range results.byMethod[1:] {
		x := float64(k)
		difference := r.Price - results.byMethod[0].Price
		color := getSwingMethodColor(k + 1)
		series = append(series,
			convertToScatter(newLine("", color, []float64{x}, []float64{difference}), render.SeriesMarker(0)),
			newLine("", color, []float64{x, x}, []float64{difference - 2*r.StdErr, difference + 2*r.StdErr}))
	}
	panel := newAutoscaledPanel(fmt.Sprintf("Prices beside the tree's %.6g", results.byMethod[0].Price), render.Axis{}, render.Axis{Label: "difference ± 2 standard errors"}, series...)
	names := swing.Methods()[1:]
	panel.Charts[0].X = render.Axis{Label: "method", Classes: names, Range: sim.Interval{Lo: -0.5, Hi: float64(len(names)) - 0.5}}
	return panel
}
