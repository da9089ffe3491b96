package study

import (
	"math"
	"slices"

	"bellmesh/render"
	"bellmesh/render/figure"
	"bellmesh/sim"
)

func newChartPanel(title string, c render.Chart) figure.Panel {
	return figure.Panel{Title: title, Charts: []render.Chart{c}}
}

// newHorizontalLine returns a gray line across a chart at y = at.Y.
func newHorizontalLine(name string, at render.Point) render.Series {
	return render.Series{Name: name, Color: render.MutedColor, Marker: render.NoMarker, ReferenceLines: true, Points: []render.Point{at}}
}

// newLine returns a line without markers.
func newLine(name string, color render.Color, x, y []float64) render.Series {
	s := render.Series{Name: name, Color: color, Marker: render.NoMarker}
	for k := range x {
		s.Points = append(s.Points, render.Pt(x[k], y[k]))
	}
	return s
}

// newMarkedLine returns a line with the color and marker of a chart's series k.
func newMarkedLine(name string, k int, x, y []float64) render.Series {
	s := newLine(name, render.RunColor(k), x, y)
	s.Marker = render.SeriesMarker(k)
	return s
}

// convertToScatter returns s with markers and no connecting line.
func convertToScatter(s render.Series, marker render.Marker) render.Series {
	var separated []render.Point
	for _, p := range s.Points {
		separated = append(separated, p, render.Pt(p.X, math.NaN()))
	}
	s.Points, s.Marker = separated, marker
	return s
}

// newAutoscaledPanel returns a chart whose axis ranges contain the series. It uses only Label and Log of x and y.
func newAutoscaledPanel(title string, x, y render.Axis, series ...render.Series) figure.Panel {
	var xs, ys []float64
	for _, s := range series {
		for _, p := range s.Points {
			if !math.IsNaN(p.Y) {
				xs, ys = append(xs, p.X), append(ys, p.Y)
			}
		}
	}
	fitAxis := func(a render.Axis, values []float64) render.Axis {
		if a.Log {
			return render.NewLogAxis(a.Label, values)
		}
		lo := slices.Min(values)
		hi := slices.Max(values)
		pad := max(hi-lo, 1e-3) / 25
		return render.Axis{Label: a.Label, Range: sim.Interval{Lo: lo - pad, Hi: hi + pad}}
	}
	return newChartPanel(title, render.Chart{X: fitAxis(x, xs), Y: fitAxis(y, ys), Series: series})
}

func collectYValues(series []render.Series) (yValues []float64) {
	for _, s := range series {
		for _, p := range s.Points {
			yValues = append(yValues, p.Y)
		}
	}
	return yValues
}
