package render

import (
	"cmp"
	"context"
	"math"
	"slices"

	"bellmesh/control/stationary"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// sampleField samples a continuous field on g, and chooses its scale.
func (m *Map) sampleField(ctx context.Context, model *sim.Model, g *Grid, field sim.Field) error {
	if err := m.View.fillGrid(ctx, g, field); err != nil {
		return err
	}
	m.maskInfeasibleSet(g)
	m.Field = g
	m.DataRange = m.computeVisibleRange()
	m.Scale = Axis{Label: FormatSymbol(m.View.Field), Range: m.DataRange}
	switch m.View.Field {
	case "value":
		m.Scale.Label = getValueLabel(model)
		if model.Reachability == nil {
			m.excludePenalties(model)
			break
		}
		m.Palette = RedBlue
		m.RewardSign = model.Sense.Sign()
		m.Scale.Range = m.Scale.Range.Include(0)
	case stationary.FieldName(model):
		m.Scale.Label = "stationary probability"
		m.Scale.Range.Lo = 0
		m.Palette = Magma
		if continuous, _ := model.ListAxes(); continuous != nil {
			m.Scale.Label = "stationary density"
			m.excludePointMasses()
		}
	case "sigma":
		m.Scale.Label = "standard deviation σ"
		m.Palette = Magma
	case "error-bound":
		m.Scale.Label = "error bound"
		fallthrough
	case "influence", "criterion":
		// The density in a few small cells can exceed the rest by many decades, and must not determine the scale.
		m.Scale.Log = true
		m.Palette = Magma
		m.Scale.Range = g.computeQuantileRange()
	}
	if IsDifference(model, m.View.Field) {
		m.Scale.Label = "difference in " + getValueLabel(model)
		if label := m.Reference.Label; label != "" {
			m.Scale.Label = "V − " + label
		}
		m.Palette = Diverging
		m.excludeDifferenceOutliers()
	}
	m.fitScale()
	return nil
}

// computeVisibleRange returns the range of the finite values that no region hides, or of all if regions hide them all.
func (m *Map) computeVisibleRange() sim.Interval {
	r := sim.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	for _, curve := range m.ListCurves() {
		for k, v := range curve.Field.Values {
			if vec.IsFinite(v) && !r.Contains(float64(v)) && (m.IsCurve() || !m.isOccluded(m.Field.NodePosition(k))) {
				r = r.Include(float64(v))
			}
		}
	}
	if m.HasPointDifferences() {
		for _, s := range m.ListReferenceSamples() {
			r = r.Include(s.Value)
		}
	}
	if r.IsEmpty() {
		return m.Field.computeFiniteRange()
	}
	return r
}

// sampleDistances returns the distances from origin of a few thousand visible, finite values, in increasing order.
func (m *Map) sampleDistances(origin float64) (distances []float64) {
	g := m.Field
	for _, p := range sim.SampleKronecker(sim.Box{{Hi: float64(g.ColumnCount)}, {Hi: float64(g.RowCount)}}, 4000).Points() {
		if k := int(p[1])*g.ColumnCount + int(p[0]); vec.IsFinite(g.Values[k]) && !m.isOccluded(g.NodePosition(k)) {
			distances = append(distances, math.Abs(float64(g.Values[k])-origin))
		}
	}
	slices.Sort(distances)
	return distances
}

// maxTrimmedFraction is the largest fraction of the data's range to which a scale is trimmed. With less to gain, the
// scale covers all the data.
const maxTrimmedFraction = 0.45

// excludePenalties trims the scale of the value if the penalty of an obstacle or an exit would flatten the rest.
// The states that avoid the penalty are taken to be those in the better half of the range, and the scale ends at
// their Tukey fence, Q3 + 1.5·(Q3 − Q1).
func (m *Map) excludePenalties(model *sim.Model) {
	r := &m.Scale.Range
	sign := model.Sense.Sign()
	rewards := model.Scales.TerminalRewards
	if m.IsCurve() || !(min(rewards.Exit.Lo, rewards.Obstacle.Lo) < sign*r.Mid()) {
		return
	}
	best, worst := &r.Hi, &r.Lo
	if model.Sense == sim.Minimize {
		best, worst = worst, best
	}
	distances := m.sampleDistances(*best)
	count, _ := slices.BinarySearch(distances, r.Width()/2)
	if 4*count <= len(distances) { // most of the slice pays the penalty
		return
	}
	q1, q3 := distances[count/4], distances[3*count/4]
	const minResolvedFraction = 1e-4 // the grid holds 32-bit values
	if fence := q3 + 1.5*(q3-q1); fence > minResolvedFraction*r.Width() && fence < maxTrimmedFraction*r.Width() {
		*worst = *best - sign*fence
	}
}

// excludeDifferenceOutliers trims the scale of a difference to the 98% quantile of its magnitude. Two solutions
// differ by the whole jump along a discontinuity that they place slightly apart.
func (m *Map) excludeDifferenceOutliers() {
	distances := m.sampleDistances(0)
	if m.IsCurve() || distances == nil {
		return
	}
	r := &m.Scale.Range
	if bound := distances[len(distances)*98/100]; bound > 0 && bound < maxTrimmedFraction*max(-r.Lo, r.Hi) {
		*r = sim.Interval{Lo: -bound, Hi: bound}
	}
}

// excludePointMasses trims the scale of a density to twice the 90% quantile on its support. A point mass, as at a
// constraint, is a spike whose height depends only on the mesh.
func (m *Map) excludePointMasses() {
	r := &m.Scale.Range
	densities := m.sampleDistances(0)
	first, _ := slices.BinarySearch(densities, 1e-3*r.Hi)
	if support := densities[first:]; len(support) > 0 {
		if bound := 2 * support[len(support)*9/10]; bound > 0 && bound < maxTrimmedFraction*r.Hi {
			r.Hi = bound
		}
	}
}

// FittedRange returns the range that the scale was fitted to before rounding, for [View.IncludedRange].
func (m *Map) FittedRange() sim.Interval { return m.fittedRange }

// WithSharedRange returns a copy of the map whose scale also covers r, the [Map.FittedRange] of a map of the same
// field. Applied to both maps, it gives them one scale.
func (m *Map) WithSharedRange(r sim.Interval) *Map {
	if !m.IsContinuous() || r == (sim.Interval{}) {
		return m
	}
	c := *m
	c.Scale.Range = m.fittedRange
	c.View.IncludedRange = &r
	c.fitScale()
	c.fittedRange = m.fittedRange
	c.updateCurveAxis()
	return &c
}

// updateCurveAxis makes the scale the y axis, if the map is a curve.
func (m *Map) updateCurveAxis() {
	if m.IsCurve() {
		m.Y = m.Scale
		if !m.Y.Log && m.Y.Classes == nil {
			m.Y.Range = padInterval(m.Y.Range, 0.05)
		}
	}
}

// fitScale extends the scale's range to include [View.IncludedRange], and then rounds its bounds outward.
func (m *Map) fitScale() {
	r := &m.Scale.Range
	switch c := m.View.IncludedRange; {
	case c == nil || m.Scale.Log && c.Hi <= 0:
	case m.Scale.Log && r.Hi <= 0:
		*r = *c
	default:
		r.Lo, r.Hi = min(r.Lo, c.Lo), max(r.Hi, c.Hi)
	}
	if m.Palette == Diverging { // centers the color map on 0
		r.Lo, r.Hi = min(r.Lo, -r.Hi), max(r.Hi, -r.Lo)
	}
	m.fittedRange = *r
	switch magnitude := max(math.Abs(r.Lo), math.Abs(r.Hi)); {
	case m.Scale.Log && r.Hi > 0:
		decades := float64(cmp.Or(m.View.MaxDecades, 7)) // smaller values are negligible
		top := math.Ceil(math.Log10(r.Hi) - 1e-6)
		bottom := min(max(math.Floor(math.Log10(max(r.Lo, 0))+1e-6), top-decades), top-1)
		r.Lo, r.Hi = math.Pow(10, bottom), math.Pow(10, top)
	case m.Scale.Log:
		r.Lo, r.Hi = 1e-6, 1
	case magnitude == 0 && m.Palette == Magma:
		r.Hi = 1
	case magnitude == 0:
		r.Lo, r.Hi = -1, 1
	case r.Width() < 1e-5*magnitude: // constant, to the precision of the grid
		r.Lo, r.Hi = r.Lo-magnitude/10, r.Hi+magnitude/10
	default:
		step := roundUpStep(r.Width() / 25)
		r.Lo = step * math.Floor(r.Lo/step+1e-3)
		r.Hi = step * math.Ceil(r.Hi/step-1e-3)
	}
}

// scaleTolerance is the fraction of a scale by which a value may exceed it and still have the color of its end.
const scaleTolerance = 0.002

// isBeyondScale reports whether a value at this fraction of a scale is outside it.
func isBeyondScale(fraction float64) bool {
	return fraction < -scaleTolerance || fraction > 1+scaleTolerance
}

// findExceededEnds reports whether the field goes below and above a linear scale.
func (m *Map) findExceededEnds() [2]bool {
	if !m.IsContinuous() || m.Scale.Log {
		return [2]bool{}
	}
	return [2]bool{m.Scale.Normalize(m.DataRange.Lo) < -scaleTolerance, m.Scale.Normalize(m.DataRange.Hi) > 1+scaleTolerance}
}

// getColor returns the color at a fraction of a continuous scale. For a reachability value, 0 is at the middle of
// the palette whatever the range, and each sign spans its half but for a gap that shows the sign of a small value.
func (m *Map) getColor(fraction float64) Color {
	if m.RewardSign == 0 {
		return m.Palette.At(fraction)
	}
	const halfGap = 0.05
	r := m.Scale.Range
	switch value := r.Lo + fraction*r.Width(); {
	case value > 0:
		fraction = halfGap + (0.5-halfGap)*value/r.Hi
	case value < 0:
		fraction = -halfGap - (0.5-halfGap)*value/r.Lo
	default:
		fraction = -halfGap
	}
	return m.Palette.At(0.5 + m.RewardSign*fraction)
}

// getExtendedColor returns the color of the values below (end 0) or above (end 1) the scale. It continues the
// palette's lightness by a visible step, so that it is not read as the end's value, in grayscale either.
func (m *Map) getExtendedColor(end int) Color {
	c := m.getColor(float64(end))
	switch {
	case m.Scale.Log:
		return m.newColorFunc()(float64(end))
	case c.luma() > 200:
		return c.Mix(White, 0.72)
	}
	return c.Mix(RGB(0), 0.6)
}

// listExceededScaleEntries returns a legend entry for each end of the scale that the field exceeds, with its extreme value.
func (m *Map) listExceededScaleEntries() (entries []LegendEntry) {
	texts := [2]string{
		"below " + FormatNumber(m.Scale.Range.Lo, 3) + ", down to " + FormatNumber(m.DataRange.Lo, 3),
		"above " + FormatNumber(m.Scale.Range.Hi, 3) + ", up to " + FormatNumber(m.DataRange.Hi, 3),
	}
	for end, isExceeded := range m.findExceededEnds() {
		if isExceeded && m.IsCurve() && m.Palette == Magma && end == 1 {
			entries = append(entries, LegendEntry{Text: "peak cut off: " + texts[end]})
		} else if isExceeded && !m.IsCurve() {
			entries = append(entries, LegendEntry{Text: texts[end], DrawSymbol: func(d *Drawing, box Rect) {
				d.Fill(box.Corners(), m.getExtendedColor(end))
				d.Stroke(0.6, MutedColor, ClosePolygon(box.Corners()))
			}})
		}
	}
	return entries
}
