package figure

import (
	"fmt"
	"math"
	"strings"

	"bellmesh/control/sweep"
	"bellmesh/internal/vec"
	"bellmesh/render"
	"bellmesh/sim"
)

// maxNamedCurves is the most curves with a legend entry. More curves than that take their colors from a gradient.
const maxNamedCurves = 6

// SweepPlot collects the points of a sweep as curves against its first parameter. With one parameter there is a curve
// per state. With two, each state has a panel, with a curve per value of the second.
type SweepPlot struct {
	sweep *sweep.Sweep
	// samples has the results of each state, by the indices of the parameters' values. A missing one leaves a gap.
	samples                                   map[[2]int][]sweepSample
	pointCount, failedCount, unconvergedCount int
}

type sweepSample struct{ value, valueError, runReturn float64 }

// NewSweepPlot returns an empty plot of a valid sweep.
func NewSweepPlot(s *sweep.Sweep) (*SweepPlot, error) {
	if len(s.Ranges) == 2 && len(s.States) > maxPanelCount {
		return nil, fmt.Errorf("a sweep of two parameters has a panel per state, but there are %d states, expected at most %d", len(s.States), maxPanelCount)
	}
	return &SweepPlot{sweep: s, samples: map[[2]int][]sweepSample{}}, nil
}

// AddPoint records a point's results. It keeps no reference to the solution.
func (p *SweepPlot) AddPoint(point *sweep.Point) {
	p.pointCount++
	if point.Err != nil {
		p.failedCount++
		return
	}
	if !point.Solution.Status.Converged {
		p.unconvergedCount++
	}
	var key [2]int
	copy(key[:], point.Indices)
	for _, a := range point.Answers {
		sample := sweepSample{math.NaN(), math.NaN(), math.NaN()}
		switch {
		case a.Err != nil:
		case point.Solution.Model.IsAverage:
			sample.value = point.Solution.AveragePayoff
		default:
			sample.value, sample.valueError = a.Result.Values[0], a.Result.ValueErrors[0]
		}
		if a.Run != nil {
			sample.runReturn = a.Run.Return
		}
		p.samples[key] = append(p.samples[key], sample)
	}
}

// FormatNote says what is missing from the plot or doubtful in it. It is empty if nothing is.
func (p *SweepPlot) FormatNote() string {
	var notes []string
	if total := p.sweep.PointCount(); p.pointCount < total {
		notes = append(notes, fmt.Sprintf("incomplete: %d of %d values", p.pointCount, total))
	}
	if p.failedCount > 0 {
		notes = append(notes, fmt.Sprintf("%d failed", p.failedCount))
	}
	if p.unconvergedCount > 0 {
		notes = append(notes, fmt.Sprintf("%d not converged", p.unconvergedCount))
	}
	return strings.Join(notes, "; ")
}

// PanelCount returns the number of panels that BuildPanels returns.
func (p *SweepPlot) PanelCount() int {
	if len(p.sweep.Ranges) == 1 {
		return 1
	}
	return len(p.sweep.States)
}

// sweepCurve selects the samples of one curve.
type sweepCurve struct {
	name                    string
	stateIndex, secondIndex int
}

// BuildPanels returns the panels of the points so far. Each has a chart of the value with its estimated error as a band,
// and if the sweep has runs, one of their returns.
func (p *SweepPlot) BuildPanels() []Panel {
	s := p.sweep
	panels := make([]Panel, p.PanelCount())
	for k := range panels {
		var curves []sweepCurve
		if len(s.Ranges) == 1 {
			for index, state := range s.States {
				curves = append(curves, sweepCurve{p.formatState(state), index, 0})
			}
		} else {
			second := s.Ranges[1]
			panels[k].Title = p.formatState(s.States[k])
			for index := range second.Count {
				curves = append(curves, sweepCurve{render.FormatSymbol(second.Name) + " = " + render.FormatNumber(second.ComputeValue(index), 4), k, index})
			}
		}
		label := "value"
		if s.Problem.Model.IsAverage {
			label = "average payoff"
		}
		panels[k].Charts = []render.Chart{p.buildChart(label, curves, func(s sweepSample) (float64, float64) { return s.value, s.valueError })}
		if s.BuildRunOptions != nil {
			returns := p.buildChart("return", curves, func(s sweepSample) (float64, float64) { return s.runReturn, math.NaN() })
			for index := range returns.Series {
				returns.Series[index].Name = "" // the chart above has the legend's entries
			}
			panels[k].Charts = append(panels[k].Charts, returns)
		}
	}
	panels[0].LegendNote = p.FormatNote()
	return panels
}

func (p *SweepPlot) formatState(state []float64) string {
	var coordinates []string
	for i, x := range state {
		coordinates = append(coordinates, render.FormatSymbol(p.sweep.Problem.Model.States[i].Name)+" = "+render.FormatNumber(x, 4))
	}
	return strings.Join(coordinates, ", ")
}

func (p *SweepPlot) buildChart(label string, curves []sweepCurve, read func(sweepSample) (y, halfWidth float64)) render.Chart {
	first := p.sweep.Ranges[0]
	chart := render.Chart{X: render.Axis{Label: render.FormatSymbol(first.Name), Range: padInterval(sim.Interval{Lo: min(first.First, first.Last), Hi: max(first.First, first.Last)})}}
	yRange := sim.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	for k, curve := range curves {
		series := render.Series{Name: curve.name, Color: render.RunColor(k), Marker: render.SeriesMarker(k)}
		if last := len(curves) - 1; last >= maxNamedCurves {
			series.Color, series.Marker = render.Viridis.At(0.9*float64(k)/float64(last)), render.CircleMarker
			if stride := (last + maxNamedCurves - 2) / (maxNamedCurves - 1); k%stride != 0 && k != last {
				series.Name = ""
			}
		}
		for index := range first.Count {
			y, halfWidth := math.NaN(), math.NaN()
			if samples := p.samples[[2]int{index, curve.secondIndex}]; samples != nil {
				y, halfWidth = read(samples[curve.stateIndex])
			}
			x := first.ComputeValue(index)
			series.Points = append(series.Points, render.Pt(x, y))
			series.Band = append(series.Band, []render.Point{{X: x, Y: y - halfWidth}, {X: x, Y: y + halfWidth}})
			for _, bound := range [3]float64{y, y - halfWidth, y + halfWidth} {
				if vec.IsFinite(bound) {
					yRange = sim.Interval{Lo: min(yRange.Lo, bound), Hi: max(yRange.Hi, bound)}
				}
			}
		}
		chart.Series = append(chart.Series, series)
	}
	chart.Y = render.Axis{Label: label, Range: padInterval(yRange)}
	return chart
}

// padInterval returns an interval of positive width around a finite or empty one.
func padInterval(r sim.Interval) sim.Interval {
	if !(r.Lo <= r.Hi) {
		return sim.Interval{Hi: 1}
	}
	padding := r.Width() / 25
	if padding <= 1e-9*math.Abs(r.Lo) {
		padding = max(math.Abs(r.Lo)/100, 1e-6)
	}
	return sim.Interval{Lo: r.Lo - padding, Hi: r.Hi + padding}
}
