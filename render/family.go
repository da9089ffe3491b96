package render

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// MaxCurves is the largest number of values of a discrete state that get a curve each.
const MaxCurves = 24

// CurveFamily is a curve for each value of a discrete state.
type CurveFamily struct {
	StateIndex int
	Curves     []Curve
}

// Curve is a field along the x axis at one value of a discrete state, with the overlays that depend on that value.
type Curve struct {
	Value           float64
	Field           *Grid
	Cells           []Rect
	SwitchingCurves [][]Point
	OpponentCurves  [][]Point
	Boundary        [][]Point
	// Regions are where an optional event fires, and the goals and obstacles that not all curves have.
	Regions []Region
}

// CanHaveCurves reports whether a state can be a [View.CurveState].
func CanHaveCurves(s *sim.State) bool { return s.IsDiscrete() && len(s.Values) <= MaxCurves }

// SelectCurveState returns the default [View.CurveState]: the first state that can be one, off the axes and not among
// fixedNames. It returns "" if there is none, or the axes differ.
func SelectCurveState(m *sim.Model, axes [2]int, fixedNames ...string) string {
	for i := range m.States {
		if s := &m.States[i]; axes[0] == axes[1] && i != axes[0] && CanHaveCurves(s) && !slices.Contains(fixedNames, s.Name) {
			return s.Name
		}
	}
	return ""
}

func (v *View) validateCurveState(m *sim.Model) error {
	i := slices.Index(m.StateNames(), v.CurveState)
	if v.CurveState != "" && (i < 0 || !v.IsCurve(m) || i == v.Axes[0] || !CanHaveCurves(&m.States[i])) {
		return fmt.Errorf("cannot draw a curve for each value of %q: expected one axis, and another state with at most %d values", v.CurveState, MaxCurves)
	}
	return nil
}

// sampleFamily samples the curve of each value of [View.CurveState], and joins them on one scale.
func sampleFamily(ctx context.Context, source Source, v View, resolution Resolution) (*Map, error) {
	model := source.Solution.Model
	family := &CurveFamily{StateIndex: slices.Index(model.StateNames(), v.CurveState)}
	values := model.States[family.StateIndex].Values
	var members []*Map
	for _, value := range values {
		member := v
		member.CurveState, member.ScaleRange = "", sim.Interval{}
		member.SliceState = slices.Clone(v.SliceState)
		member.SliceState[family.StateIndex] = value
		m, err := Sample(ctx, source, member, resolution)
		if err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	m := new(*members[0])
	m.View, m.Caption, m.Family = v, v.formatCaption(source.Solution), family
	m.Cells, m.SwitchingCurves, m.OpponentCurves, m.EventRegions, m.Flow, m.Boundary = nil, nil, nil, nil, nil, nil
	if slices.ContainsFunc(members, func(other *Map) bool { return !reflect.DeepEqual(other.allRegions(), m.allRegions()) }) {
		m.Regions, m.InfeasibleSet = nil, nil // a curve then has a gap where it is infeasible
	}
	fitted := sim.Interval{Lo: math.Inf(1), Hi: math.Inf(-1)}
	for k, member := range members {
		curve := Curve{values[k], member.Field, member.Cells, member.SwitchingCurves, member.OpponentCurves, member.Boundary, member.EventRegions}
		for _, r := range member.Regions {
			if m.Regions == nil && r.LevelSet != nil {
				curve.Regions = append(curve.Regions, r)
			}
		}
		family.Curves = append(family.Curves, curve)
		m.UnusedControlName = cmp.Or(m.UnusedControlName, member.UnusedControlName)
		for _, velocity := range member.Flow {
			if velocity.Position.Y = member.Field.Interpolate(velocity.Position); vec.IsFinite(velocity.Position.Y) {
				m.Flow = append(m.Flow, velocity)
			}
		}
		if slices.ContainsFunc(member.Field.Values, vec.IsFinite) || member.ListReferenceSamples() != nil {
			fitted = fitted.Include(member.fittedRange.Lo).Include(member.fittedRange.Hi)
		}
	}
	m.CurveLabel = FormatSymbol(v.CurveState)
	m.joinReferences(members)
	m.DataRange = m.computeVisibleRange()
	if m.IsContinuous() && fitted.Width() >= 0 && fitted != (sim.Interval{}) { // a control's listed values are not fitted
		m.Scale.Range = fitted
		m.fitScale()
		m.updateCurveAxis()
	}
	if v.ScaleRange != (sim.Interval{}) && m.IsContinuous() {
		return m.WithScaleRange(v.ScaleRange)
	}
	return m, nil
}

// findCurve returns the curve on which the state x lies.
func (f *CurveFamily) findCurve(x []float64) *Curve {
	return &f.Curves[f.findNearestCurve(func(c *Curve) float64 { return c.Value - x[f.StateIndex] })]
}

// findNearestCurve returns the index of the curve whose offset is least in magnitude, or the first if none is finite.
func (f *CurveFamily) findNearestCurve(getOffset func(*Curve) float64) int {
	nearest, least := 0, math.Inf(1)
	for k := range f.Curves {
		if distance := math.Abs(getOffset(&f.Curves[k])); distance < least {
			nearest, least = k, distance
		}
	}
	return nearest
}

// MoveState sets the coordinates of x that the map shows to those of a point in data coordinates. A discrete coordinate
// takes its nearest value, or that of the nearest curve.
func (m *Map) MoveState(x []float64, to Point) {
	to.X = snapToValue(m.X.Values, to.X)
	x[m.View.Axes[1]] = snapToValue(m.Y.Values, to.Y)
	x[m.View.Axes[0]] = to.X // last, since both axes of a curve are the same state
	if f := m.Family; f != nil {
		x[f.StateIndex] = f.Curves[f.findNearestCurve(func(c *Curve) float64 { return c.Field.Interpolate(to) - to.Y })].Value
	}
}

// getCurveColor returns the color of curve k. Lightness follows the order of the values, in grayscale too.
func (f *CurveFamily) getCurveColor(k int) Color {
	return Viridis.At(0.72 * float64(k) / float64(len(f.Curves)-1))
}

// drawFamily draws each curve over its regions, with its Γ as short strokes and its mesh as a row of the rug plot.
func (p *Plot) drawFamily(d *Drawing) {
	m, f := p.Map, p.Map.Family
	rugHeight := min(6, 36/float64(len(f.Curves)))
	for k, curve := range f.Curves {
		p.drawRug(d, curve.Cells, p.Area.Max.Y-rugHeight*float64(k), rugHeight, f.getCurveColor(k))
		for _, r := range curve.Regions {
			for _, band := range p.findBands(r.LevelSet) {
				d.WithClip(band, func() { p.drawGraph(d, curve.Field, highlightWidth, m.getRegionTint(&r)) })
			}
		}
	}
	for k, curve := range f.Curves {
		toStrokes := func(points [][]Point) (lines [][]Point) {
			for _, point := range points {
				if at := p.ToScreen(Point{point[0].X, curve.Field.findFiniteValue(point[0])}); vec.IsFinite(at.Y) {
					lines = append(lines, []Point{at.Add(Point{Y: -8}), at.Add(Point{Y: 8})})
				}
			}
			return lines
		}
		m.strokeSwitchingCurves(d, toStrokes(curve.SwitchingCurves)...)
		m.strokeOpponentCurves(d, toStrokes(curve.OpponentCurves)...)
		strokeBoundary(d, toStrokes(curve.Boundary)...)
		p.drawGraph(d, curve.Field, curveWidth, f.getCurveColor(k))
	}
}

// highlightCurves draws lines that follow the curves as a light band behind them, since a run's usual line would hide their colors.
func (p *Plot) highlightCurves(d *Drawing, lines [][]Point, c Color) {
	f := p.Map.Family
	d.Stroke(5.5, c.Mix(White, 0.55), lines...)
	for _, line := range lines {
		if len(line) > 1 {
			at := p.ToData(line[0].Lerp(line[1], 0.5))
			d.Stroke(curveWidth, f.getCurveColor(f.findNearestCurve(func(c *Curve) float64 { return c.Field.Interpolate(at) - at.Y })), line)
		}
	}
}

// findFiniteValue returns a curve's value at the node before p or, unless that is finite, at the node after it.
func (g *Grid) findFiniteValue(p Point) float64 {
	column, _ := g.locatePoint(p)
	if value := g.Values[column.lo]; vec.IsFinite(value) {
		return float64(value)
	}
	return float64(g.Values[column.hi])
}

// listCurveEntries returns the legend entries of the curves, or of some evenly spaced ones if there are many.
func (m *Map) listCurveEntries() (entries []LegendEntry) {
	const maxEntries = 12
	f := m.Family
	if f == nil {
		return nil
	}
	count := len(f.Curves)
	if count > maxEntries {
		count = maxEntries / 2
	}
	for i := range count {
		k := i * (len(f.Curves) - 1) / (count - 1)
		entries = append(entries, LegendEntry{Text: m.CurveLabel + " = " + FormatNumber(f.Curves[k].Value, 6), DrawSymbol: func(d *Drawing, box Rect) {
			if m.X.Values != nil {
				d.FillCircle(box.Center(), 2*curveWidth, f.getCurveColor(k))
			} else {
				d.Stroke(curveWidth, f.getCurveColor(k), horizontalMidline(box))
			}
		}})
	}
	if count < len(f.Curves) {
		entries = append(entries, LegendEntry{Text: fmt.Sprintf("a curve for each of the %d values of %s", len(f.Curves), m.CurveLabel)})
	}
	return entries
}

// ListCurves returns the curves of the map's family, or else the map's own field and overlays as one.
func (m *Map) ListCurves() []Curve {
	if m.Family != nil {
		return m.Family.Curves
	}
	return []Curve{{0, m.Field, m.Cells, m.SwitchingCurves, m.OpponentCurves, m.Boundary, m.EventRegions}}
}
