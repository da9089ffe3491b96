package render

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/sim"
)

// RoundStats is the performance of one solver round from one initial state.
type RoundStats struct {
	Round, VertexCount, SampleCount int
	// Predicted is the value at the initial state, and [RoundStats.Realized] the return of the round's
	// controller; NaN if unknown.
	Predicted, Realized float64
	// PathCount is the number of sample paths averaged in [RoundStats.Realized]; 0 without noise.
	PathCount int
}

// selectAbscissa returns the name of the quantity that grew over the rounds, and its value in each round.
func selectAbscissa(rounds []RoundStats) (label string, sizes []float64) {
	first := rounds[0]
	last := rounds[len(rounds)-1]
	for _, r := range rounds {
		size := r.Round
		label = "round"
		switch {
		case first.SampleCount > 0 && last.SampleCount > first.SampleCount:
			label = "samples"
			size = r.SampleCount
		case last.VertexCount > first.VertexCount || len(rounds) == 1:
			label = "vertices"
			size = r.VertexCount
		}
		sizes = append(sizes, float64(size))
	}
	return label, sizes
}

// BuildConvergenceCharts plots the predicted and realized returns, and their difference, against the sample count,
// the vertex count or the round. A round with no realized return is compared with that of the last round.
func BuildConvergenceCharts(rounds []RoundStats, color Color) (returns, gaps Chart) {
	label, sizes := selectAbscissa(rounds)
	return buildConvergenceCharts(rounds, label, sizes, color)
}

// CompareConvergence plots the rounds of two solves, each in one color, against the size that both have grown in, or
// else against the round.
func CompareConvergence(rounds [2][]RoundStats, colors [2]Color) (returns, gaps Chart) {
	firstLabel, _ := selectAbscissa(rounds[0])
	secondLabel, _ := selectAbscissa(rounds[1])
	for side, color := range colors {
		label, sizes := selectAbscissa(rounds[side])
		if firstLabel != secondLabel {
			label = "round"
			for k, r := range rounds[side] {
				sizes[k] = float64(r.Round)
			}
		}
		sideReturns, sideGaps := buildConvergenceCharts(rounds[side], label, sizes, color)
		sideReturns.Series[1].Color = color.Mix(White, 0.45)
		sideGaps.Series[0].Color = color
		returns.merge(sideReturns)
		gaps.merge(sideGaps)
	}
	return returns, gaps
}

// merge adds the series of a chart of the same quantities, and extends the axes to cover it.
func (c *Chart) merge(other Chart) {
	if c.Series == nil {
		*c = other
		return
	}
	c.X.Range = c.X.Range.Include(other.X.Range.Lo).Include(other.X.Range.Hi)
	c.Y.Range = c.Y.Range.Include(other.Y.Range.Lo).Include(other.Y.Range.Hi)
	c.Series = append(c.Series, other.Series...)
}

// buildConvergenceCharts plots the rounds against sizes, the values of the quantity that label names.
func buildConvergenceCharts(rounds []RoundStats, label string, sizes []float64, color Color) (returns, gaps Chart) {
	realized := Series{Name: "realised by the controller", Color: color}
	predicted := Series{Name: "predicted by V", Color: MutedColor, Marker: SquareMarker}
	gap := Series{Name: "their difference", Color: ForegroundColor, Marker: DiamondMarker}
	var errors []float64
	for k, r := range rounds {
		n := sizes[k]
		reference := r.Realized
		if math.IsNaN(reference) {
			reference = rounds[len(rounds)-1].Realized
			realized.ReferenceLines = true
		} else {
			realized.Points = append(realized.Points, Point{n, r.Realized})
		}
		if r.PathCount > 1 {
			realized.Name = fmt.Sprintf("realised, the mean of %d paths", r.PathCount)
		}
		errors = append(errors, math.Abs(r.Predicted-reference))
		predicted.Points = append(predicted.Points, Point{n, r.Predicted})
		gap.Points = append(gap.Points, Point{n, errors[len(errors)-1]})
	}
	xAxis := NewLogAxis(label, sizes)
	if label == "round" {
		xAxis = Axis{Label: label, Range: sim.Interval{Hi: sizes[len(sizes)-1] + 1}}
	}
	// Until the value has propagated to the initial state, both returns are 0 up to rounding error.
	negligible := 1e-6 * ComputeYRange(gap.Points).Hi
	errors = slices.DeleteFunc(errors, func(e float64) bool { return e < negligible })
	gap.Points = slices.DeleteFunc(gap.Points, func(p Point) bool { return p.Y < negligible })
	returns = Chart{X: xAxis, Y: Axis{Label: "return", Range: padInterval(ComputeYRange(realized.Points, predicted.Points), 0.1)}, Series: []Series{realized, predicted}}
	return returns, Chart{X: xAxis, Y: NewLogAxis("error", errors), Series: []Series{gap}}
}
