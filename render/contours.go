package render

import (
	"math"

	"bellmesh/internal/vec"
)

// computeContourLevels returns the values of the map's contour lines: round numbers, or powers of ten.
func (m *Map) computeContourLevels() (levels []float64) {
	if !m.Contours && (!m.hasReferenceLines() || m.IsCurve() || !m.IsContinuous()) {
		return nil
	}
	for _, t := range m.Scale.ComputeTicks(14) {
		if fraction := m.Scale.Normalize(t.Value); fraction > 1e-6 && fraction < 1-1e-6 {
			levels = append(levels, t.Value)
		}
	}
	return levels
}

// newColorFunc returns the mapping from a fraction of the scale to its color, which is constant between contours.
func (m *Map) newColorFunc() func(fraction float64) Color {
	levels := m.computeContourLevels()
	return func(fraction float64) Color {
		if levels == nil || !m.Contours {
			return m.getColor(fraction)
		}
		band := 0
		for band < len(levels) && m.Scale.Normalize(levels[band]) <= fraction {
			band++
		}
		if m.RewardSign != 0 { // 0 is a level, so a band has one sign
			lower, upper := m.Scale.Range.Lo, m.Scale.Range.Hi
			if band > 0 {
				lower = levels[band-1]
			}
			if band < len(levels) {
				upper = levels[band]
			}
			return m.getColor(m.Scale.Normalize((lower + upper) / 2))
		}
		return m.Palette.classColor(band, len(levels)+1).Mix(White, 0.15)
	}
}

// strokeContours draws contour lines. Without bands, the field may be too dark for them alone.
func (m *Map) strokeContours(d *Drawing, lines ...[]Point) {
	if !m.Contours {
		d.Stroke(2.4, White.ScaleAlpha(0.6), lines...)
		d.Stroke(0.9, ForegroundColor, lines...)
		return
	}
	d.Stroke(0.6, ForegroundColor.ScaleAlpha(0.75), lines...)
}

// traceLevels returns the contour lines of g at the map's levels, outside regions and where g is finite.
func (m *Map) traceLevels(g *Grid) (lines [][]Point) {
	levels := m.computeContourLevels()
	if levels == nil {
		return nil
	}
	hidden := make([]bool, len(g.Values))
	for k, v := range g.Values {
		hidden[k] = !vec.IsFinite(v) || m.isOccluded(g.NodePosition(k)) || g.wrapsAt(k)
	}
	for _, level := range levels {
		lines = append(lines, traceIsolines(g, float32(level), hidden)...)
	}
	return lines
}

// wrapsAt reports whether a periodic value wraps around between node k and the next node along either axis.
func (g *Grid) wrapsAt(k int) bool {
	wraps := func(next int) bool {
		return next < len(g.Values) && math.Abs(float64(g.Values[next]-g.Values[k])) > g.PeriodicRange.Width()/2
	}
	return g.PeriodicRange.Width() > 0 && (wraps(k+1) || wraps(k+g.ColumnCount))
}

// isOccluded reports whether a region or the infeasible set hides the field at p.
func (m *Map) isOccluded(p Point) bool {
	return m.isInRegion(p) || m.isInfeasible(p)
}

func (m *Map) isInRegion(p Point) bool {
	for i := range m.Regions {
		if m.Regions[i].contains(p) {
			return true
		}
	}
	return false
}

// traceIsolines returns the polylines along which g crosses level, excluding the nodes marked in
// hidden, which may be nil.
func traceIsolines(g *Grid, level float32, hidden []bool) [][]Point {
	classes := make([]int32, len(g.Values))
	for k, v := range g.Values {
		if hidden != nil && hidden[k] {
			classes[k] = maskedClass
		} else if v >= level {
			classes[k] = 1
		}
	}
	lines := traceBoundaries(classes, g.ColumnCount, nil, func(a, b int) float64 { return float64((g.Values[a] - level) / (g.Values[a] - g.Values[b])) })
	for i, line := range lines {
		lines[i] = simplifyPolyline(line, 0.03)
		for k, p := range lines[i] {
			lines[i][k] = g.toData(p)
		}
	}
	return lines
}
