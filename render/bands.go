package render

import (
	"context"
	"iter"
	"math"
	"slices"

	"bellmesh/sim"
)

// On an axis, each value of a discrete state has a band: the coordinates that are nearer to it than to any other value.

// ComputeAxisRange returns the range of a whole axis of a state, which includes the outer bands of a discrete one.
func ComputeAxisRange(s *sim.State) sim.Interval { return extendToBands(s.Values, s.Range) }

// extendToBands returns the union of the bands that meet r, or r if values is nil.
func extendToBands(values []float64, r sim.Interval) sim.Interval {
	if values == nil {
		return r
	}
	last := len(values) - 1
	lo, hi := findBand(values, r.Lo), findBand(values, r.Hi)
	below, above := max(lo, 1), min(hi, last-1)
	return sim.Interval{Lo: values[lo] - (values[below]-values[below-1])/2, Hi: values[hi] + (values[above+1]-values[above])/2}
}

// findBand returns the index of the value that is nearest to x.
func findBand(values []float64, x float64) int {
	return (&sim.State{Values: values}).FindNearestValue(x)
}

// snapToValue returns the value that is nearest to x, or x if values is nil.
func snapToValue(values []float64, x float64) float64 {
	if values == nil {
		return x
	}
	return values[findBand(values, x)]
}

// bindValues makes the view sample a discrete state of m at its values only.
func (v *View) bindValues(m *sim.Model) {
	v.axisValues = [2][]float64{m.States[v.Axes[0]].Values, m.States[v.Axes[1]].Values}
}

// hasBands reports whether a discrete state is on an axis. It requires [View.bindValues].
func (v *View) hasBands() bool { return v.axisValues[0] != nil || v.axisValues[1] != nil }

// listBandNodes returns, for each of nodeCount nodes from lo to hi, the node of its band that is nearest to the band's value.
func listBandNodes(values []float64, lo, hi float64, nodeCount int) []int {
	nodes := make([]int, nodeCount)
	getPosition := func(k int) float64 { return min(lo+(hi-lo)*float64(k)/float64(max(nodeCount-1, 1)), hi) }
	for first, end := 0, 0; first < nodeCount; first = end {
		value, nearest := snapToValue(values, getPosition(first)), first
		for end = first + 1; values != nil && end < nodeCount && snapToValue(values, getPosition(end)) == value; end++ {
			if math.Abs(getPosition(end)-value) < math.Abs(getPosition(nearest)-value) {
				nearest = end
			}
		}
		for k := first; k < end; k++ {
			nodes[k] = nearest
		}
	}
	return nodes
}

// listRepresentatives returns for each node of g the one node that stands for all those of the same state.
func (g *Grid) listRepresentatives(values [2][]float64) []int {
	columns := listBandNodes(values[0], g.Bounds.Min.X, g.Bounds.Max.X, g.ColumnCount)
	nodes := make([]int, 0, len(g.Values))
	for _, row := range listBandNodes(values[1], g.Bounds.Min.Y, g.Bounds.Max.Y, g.RowCount) {
		for _, column := range columns {
			nodes = append(nodes, row*g.ColumnCount+column)
		}
	}
	return nodes
}

// evaluateAllNodes is [View.evaluateNodes] for every node. It evaluates each distinct state once.
func (v *View) evaluateAllNodes(ctx context.Context, grids []*Grid, f func(x, out sim.Batch) error) error {
	if !v.hasBands() {
		return v.evaluateNodes(ctx, grids, len(grids[0].Values), func(k int) int { return k }, f)
	}
	representatives := grids[0].listRepresentatives(v.axisValues)
	distinct := slices.Compact(slices.Sorted(slices.Values(representatives)))
	err := v.evaluateNodes(ctx, grids, len(distinct), func(k int) int { return distinct[k] }, f)
	for _, g := range grids {
		for k, representative := range representatives {
			g.Values[k] = g.Values[representative]
		}
	}
	return err
}

// IterateSamples yields the coordinates and the value of each distinct state in g, which is a field of the map.
func (m *Map) IterateSamples(g *Grid) iter.Seq2[Point, float32] {
	return func(yield func(Point, float32) bool) {
		for k, representative := range g.listRepresentatives([2][]float64{m.X.Values, m.Y.Values}) {
			p := g.NodePosition(k)
			if k == representative && !yield(Point{snapToValue(m.X.Values, p.X), snapToValue(m.Y.Values, p.Y)}, g.Values[k]) {
				return
			}
		}
	}
}

// listValueTicks returns a tick at each visible value of a discrete state, or nil unless they are as far apart as targetCount ticks allow.
func (a *Axis) listValueTicks(targetCount int) (ticks []Tick) {
	for _, value := range a.Values {
		if !a.Range.Contains(value) {
			continue
		}
		if n := len(ticks); n > 0 && value-ticks[n-1].Value < a.Range.Width()/(1.5*float64(targetCount)) {
			return nil
		}
		ticks = append(ticks, Tick{value, FormatNumber(value, 4)})
	}
	return ticks
}

// drawBandEdges separates the bands of a map's discrete axes, where they are wide enough to be told apart.
func (p *Plot) drawBandEdges(d *Drawing) {
	const minBandWidth = 9
	r, c := p.Area, White.ScaleAlpha(0.45)
	for side, axis := range []*Axis{&p.X, &p.Y} {
		length := [2]float64{r.Width(), r.Height()}[side]
		for k := 1; k < len(axis.Values); k++ {
			if (axis.Values[k]-axis.Values[k-1])/axis.Range.Width()*length < minBandWidth {
				continue
			}
			middle := (axis.Values[k-1] + axis.Values[k]) / 2
			if edge := p.ToScreen(Point{middle, middle}); side == 0 {
				d.DrawLine(0.6, c, Point{edge.X, r.Min.Y}, Point{edge.X, r.Max.Y})
			} else {
				d.DrawLine(0.6, c, Point{r.Min.X, edge.Y}, Point{r.Max.X, edge.Y})
			}
		}
	}
}
