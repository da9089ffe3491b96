package study

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

// buildPanels returns the loss curves of each start distribution, above maps of the first terrain's observation counts.
func (r *allocationResults) buildPanels() (panels []figure.Panel) {
	var budgets, yValues, observationCounts []float64
	for _, budget := range r.budgets {
		budgets = append(budgets, float64(budget))
	}
	var charts [len(startDistributions)]render.Chart
	for i := range startDistributions {
		charts[i].Series = r.buildLossCurves(i)
		yValues = append(yValues, collectYValues(charts[i].Series)...)
		observationCounts = append(observationCounts, r.runs[i][byLoss][0].observationCounts...)
	}
	for i, distribution := range startDistributions {
		charts[i].X = render.NewLogAxis("observed transitions", budgets)
		charts[i].Y = render.NewLogAxis("loss (% of the optimal value)", yValues)
		panels = append(panels, figure.Panel{Title: "Loss " + distribution.name, Charts: charts[i : i+1]})
	}
	for i, distribution := range startDistributions {
		p := r.buildObservationMap(r.runs[i][byLoss][0], slices.Max(observationCounts))
		p.Title = "Spending by loss, " + distribution.name
		panels = append(panels, p)
	}
	return panels
}

// buildLossCurves returns each strategy's mean loss, with bars of one standard error.
func (r *allocationResults) buildLossCurves(distribution int) (curves []render.Series) {
	for j, strategy := range strategies {
		line := newMarkedLine(strategy.name, j, nil, nil)
		if j == uniformly {
			line.Color = render.MutedColor
		}
		bars := render.Series{Color: line.Color, Marker: render.NoMarker}
		for round, budget := range r.budgets {
			x := float64(budget)
			mean, stdErr := r.computeMeanLoss(distribution, j, round)
			line.Points = append(line.Points, render.Pt(x, 100*mean))
			bars.Points = append(bars.Points, render.Pt(x, 100*(mean-stdErr)), render.Pt(x, 100*(mean+stdErr)), render.Pt(x, math.NaN()))
		}
		curves = append(curves, line, bars)
	}
	return curves
}

// buildObservationMap shows a run's observation count in each cell, divided by the count under uniform allocation.
func (r *allocationResults) buildObservationMap(run allocationRun, maxCount float64) figure.Panel {
	const nodes = 40 // along a cell, so that the interpolated field looks piecewise constant
	extent := sim.Interval{Lo: 0.5, Hi: float64(r.side) + 0.5}
	n := nodes * r.side
	uniformCount := float64(r.budgets[len(r.budgets)-1]) / float64(len(run.observationCounts)-1)
	field := &render.Grid{Bounds: render.NewRect(extent.Lo, extent.Lo, extent.Width(), extent.Width()), ColumnCount: n, RowCount: n, Values: make([]float32, n*n)}
	for k := range field.Values {
		field.Values[k] = float32(run.observationCounts[k/n/nodes*r.side+k%n/nodes] / uniformCount)
	}
	scale := sim.Interval{Hi: maxCount / uniformCount}
	return figure.Panel{
		Kind: figure.Map,
		Map: &render.Map{
			View: render.View{Axes: [2]int{0, 1}, SliceState: []float64{1, 1}},
			X:    render.Axis{Label: "column", Range: extent}, Y: render.Axis{Label: "row", Range: extent},
			Scale: render.Axis{Label: "observations / even share", Range: scale}, DataRange: scale, Palette: render.Magma, Field: field,
		},
		Markers: [][]float64{{float64(r.side), float64(r.side)}}, MarkerLabel: "goal",
	}
}
