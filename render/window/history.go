package window

import (
	"context"
	"maps"
	"slices"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/render/figure"
)

// convergenceHistory holds the realized and predicted return of each round's controller from one start.
type convergenceHistory struct {
	start     []float64
	results   map[*control.Solution]render.RoundStats // zero for a failed run
	requested *control.Solution
	task      task[render.RoundStats]
}

// update simulates the rounds that have no result yet, one at a time, and reports whether a result arrived.
func (h *convergenceHistory) update(group taskGroup, rounds []*control.Solution, start []float64, seed uint64) bool {
	if !slices.Equal(start, h.start) {
		h.task.cancelWork()
		h.start = start
		h.results = map[*control.Solution]render.RoundStats{}
	}
	result, finished := h.task.pollResult()
	if finished {
		h.results[h.requested] = result.value
	}
	h.pruneResults(rounds)
	for _, s := range rounds {
		if _, known := h.results[s]; !known && !h.task.isBusy() {
			h.requested = s
			request := figure.Request{Starts: [][]float64{start}, RunOptions: control.RunOptions{Seed: seed, Workers: 1}}
			h.task.start(group, func(ctx context.Context) (render.RoundStats, error) { return request.MeasureRound(ctx, s) })
		}
	}
	return finished
}

// pruneResults deletes the results of solutions that are not in rounds, so that they can be garbage collected.
func (h *convergenceHistory) pruneResults(rounds []*control.Solution) {
	maps.DeleteFunc(h.results, func(s *control.Solution, _ render.RoundStats) bool { return !slices.Contains(rounds, s) })
}

// listResults returns the results of the rounds that have one.
func (h *convergenceHistory) listResults(rounds []*control.Solution) (results []render.RoundStats) {
	for _, s := range rounds {
		if result := h.results[s]; result.Round > 0 {
			results = append(results, result)
		}
	}
	return results
}

// drawHistory plots the return and the prediction error against the round, for both solutions of a comparison.
func (a *app) drawHistory(d *render.Drawing, bounds render.Rect) {
	color := render.RunColor(a.session.player.selected)
	var results [2][]render.RoundStats
	for k, s := range a.listSessions() {
		if !s.stale || a.comparison == nil { // the stale rounds of one side may be those of the other
			results[k] = s.history.listResults(s.rounds)
		}
	}
	var returns, gaps render.Chart
	switch {
	case results[0] != nil && results[1] != nil:
		returns, gaps = render.CompareConvergence(results, [2]render.Color{color, comparisonColor})
	case results[0] != nil:
		returns, gaps = render.BuildConvergenceCharts(results[0], color)
	case results[1] != nil:
		returns, gaps = render.BuildConvergenceCharts(results[1], comparisonColor)
	default:
		if a.session.history.task.isBusy() {
			d.DrawText("Simulating the rounds…", bounds.Center(), render.AlignCenter, render.SmallFont, render.MutedColor)
		}
		return
	}
	drawKey := func(series render.Series, text string, at render.Point) (right float64) {
		d.DrawMarker(series.Marker, at.Add(render.Pt(3, 0)), 3, series.Color)
		d.DrawText(text, at.Add(render.Pt(10, 0)), render.AlignLeft, render.SmallFont, render.ForegroundColor)
		return at.X + 18 + render.SmallFont.MeasureWidth(text)
	}
	area := returns.Draw(d, bounds.Crop(0, 14, bounds.Width()/2, 0)).Area
	y := area.Min.Y - 10
	drawKey(returns.Series[1], "predicted", render.Pt(drawKey(returns.Series[0], "realised", render.Pt(area.Min.X, y)), y))
	area = gaps.Draw(d, bounds.Crop(bounds.Width()/2, 14, 0, 0)).Area
	drawKey(gaps.Series[0], "their difference", render.Pt(area.Min.X, y))
}
