package render

import (
	"context"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// DescribeInfeasibleSet returns the legend text for the set where the value of m is infinite.
func DescribeInfeasibleSet(m *sim.Model) string {
	if m.HasConstraints() || len(m.Terminal) > 0 {
		return "no admissible run"
	}
	return "no run ends"
}

// sampleInfeasibleSet returns the part of the slice where the value is infinite, or nil.
func (v *View) sampleInfeasibleSet(ctx context.Context, s *control.Solution, g *Grid) (*Region, error) {
	return v.sampleSet(ctx, g, DescribeInfeasibleSet(s.Model), s.Value, func(value float64) bool { return math.IsInf(value, 0) })
}

// sampleSet returns the part of the slice where field satisfies predicate as a hatched region, or nil. Its level-set
// function, stored in g, is the blurred ±1 indicator of that set, which smooths the boundary's staircase.
func (v *View) sampleSet(ctx context.Context, g *Grid, name string, field sim.Field, predicate func(float64) bool) (*Region, error) {
	err := v.fillGrid(ctx, g, func(x sim.Batch, out []float64) {
		field(x, out)
		for k, value := range out {
			out[k] = -1
			if predicate(value) {
				out[k] = 1
			}
		}
	})
	if err != nil || slices.Max(g.Values) < 0 {
		return nil, err
	}
	for k := 0; k < min(g.RowCount-1, 3+g.ColumnCount/100) && !v.hasBands(); k++ {
		g.blur()
	}
	if slices.Max(g.Values) < 0 {
		return nil, nil
	}
	return &Region{Name: name, Outcome: sim.Infeasible, LevelSet: g, Outline: traceIsolines(g, 0, nil)}, nil
}

// blur applies a 3 × 3 binomial filter.
func (g *Grid) blur() {
	horizontal := make([]float32, len(g.Values))
	for j := range g.RowCount {
		row := g.Values[j*g.ColumnCount : (j+1)*g.ColumnCount]
		for i, v := range row {
			horizontal[j*g.ColumnCount+i] = (row[max(i-1, 0)] + 2*v + row[min(i+1, g.ColumnCount-1)]) / 4
		}
	}
	for j := range g.RowCount {
		below, above := horizontal[max(j-1, 0)*g.ColumnCount:], horizontal[min(j+1, g.RowCount-1)*g.ColumnCount:]
		for i := range g.ColumnCount {
			g.Values[j*g.ColumnCount+i] = (below[i] + 2*horizontal[j*g.ColumnCount+i] + above[i]) / 4
		}
	}
}

func (m *Map) isInfeasible(p Point) bool {
	return m.InfeasibleSet != nil && m.InfeasibleSet.contains(p)
}

// maskInfeasibleSet sets the finite values of g in the infeasible set to NaN, since they are meaningless there.
func (m *Map) maskInfeasibleSet(g *Grid) {
	if m.InfeasibleSet == nil {
		return
	}
	for k, v := range g.Values {
		if vec.IsFinite(v) && m.isInfeasible(g.NodePosition(k)) {
			g.Values[k] = float32(math.NaN())
		}
	}
}

// extrapolateField returns the field extended a few nodes into the infeasible set, so that it
// reaches the set's smoothed boundary.
func (m *Map) extrapolateField() *Grid {
	if m.InfeasibleSet == nil {
		return m.Field
	}
	g := *m.Field
	g.Values = slices.Clone(g.Values)
	for range 4 + g.ColumnCount/120 {
		old := slices.Clone(g.Values)
		for k, v := range old {
			if vec.IsFinite(v) {
				continue
			}
			for _, n := range [4]int{k - min(k%g.ColumnCount, 1), k + min(g.ColumnCount-1-k%g.ColumnCount, 1), k - g.ColumnCount, k + g.ColumnCount} {
				if n >= 0 && n < len(old) && vec.IsFinite(old[n]) {
					g.Values[k] = old[n]
				}
			}
		}
	}
	return &g
}
