package render

import (
	"context"
	"math"
	"slices"

	"bellmesh/control/reference"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// ReferenceLayer is a reference on a slice, in the units of the map's scale.
type ReferenceLayer struct {
	Label string
	// Grids holds the reference for each curve of the map, or the one of a map of two states. It is nil for scattered data.
	Grids []Grid
	// Samples are the data's points on the slice. They are drawn unless they form a lattice, which is interpolated.
	Samples   []ReferenceSample
	IsLattice bool
	// DataCount is the number of the data's points on and off the slice; 0 for a formula.
	DataCount int
	// IsSubtracted marks the layer of [DifferenceField]. It has no Grids, and its samples are differences.
	IsSubtracted bool
	// Largest and Mean are the magnitudes of the visible differences, and VisibleCount is their number.
	Largest, Mean float64
	VisibleCount  int
}

// ReferenceSample is a point of data. For a curve, Position.Y is not used.
type ReferenceSample struct {
	Position   Point
	Value      float64
	CurveIndex int // in [Map.Family]
}

// sliceTolerance is the fraction of a continuous state's range by which a point of data may miss the slice.
const sliceTolerance = 5e-4

// FindReference returns the function of r, which may be nil, that the view's field is compared with, or nil.
func (v *View) FindReference(m *sim.Model, r *reference.Reference) *reference.Function {
	switch {
	case r == nil || v.Projected:
	case IsDifference(m, v.Field), v.Field == "value" && !r.IsSolution:
		return r.Value
	case v.Field == "policy" && !v.showsCombinedControls(m):
		return r.Controls[v.findControl(m)]
	}
	return nil
}

// ContainsState reports whether x lies on the view's slice, or on that of one of its curves.
func (v *View) ContainsState(m *sim.Model, x []float64) bool {
	for i := range m.States {
		s := &m.States[i]
		tolerance := sliceTolerance * s.Range.Width()
		if s.IsDiscrete() {
			tolerance = 0
		}
		if !v.isAxis(i) && s.Name != v.CurveState && math.Abs(s.Difference(s.Project(v.SliceState[i]), x[i])) > tolerance {
			return false
		}
	}
	return true
}

// newReferenceLayer returns a layer with the data of f on the slice. With a minuend, they are subtracted from it.
func (m *Map) newReferenceLayer(model *sim.Model, label string, f *reference.Function, minuend sim.Field) *ReferenceLayer {
	layer := &ReferenceLayer{Label: label, DataCount: len(f.States), IsSubtracted: minuend != nil}
	for k, x := range f.States {
		if !m.View.ContainsState(model, x) {
			continue
		}
		value := f.Values[k]
		if minuend != nil {
			value = minuend.At(x) - value
		}
		layer.Samples = append(layer.Samples, ReferenceSample{Position: Point{x[m.View.Axes[0]], x[m.View.Axes[1]]}, Value: value})
	}
	return layer
}

// sampleReference adds the reference of a field that has been sampled, using the nodes of g.
func (m *Map) sampleReference(ctx context.Context, model *sim.Model, label string, f *reference.Function, g *Grid) error {
	layer := m.newReferenceLayer(model, label, f, nil)
	m.Reference = layer
	field := f.Field
	if field == nil {
		field = m.interpolateLattice(model, layer)
	}
	if field != nil {
		if err := m.View.fillGrid(ctx, g, field); err != nil {
			return err
		}
		for k, value := range g.Values {
			g.Values[k] = float32(m.convertToScale(float64(value)))
		}
		g.PeriodicRange = m.Field.PeriodicRange
		layer.Grids = []Grid{*g}
	}
	for k := range layer.Samples {
		layer.Samples[k].Value = m.convertToScale(layer.Samples[k].Value)
	}
	m.includeReferenceInScale()
	return nil
}

// convertToScale returns the nearest class of a control's value on a scale of classes, or wraps it if it is periodic.
func (m *Map) convertToScale(value float64) float64 {
	switch periodicRange := m.Field.PeriodicRange; {
	case !vec.IsFinite(value):
	case m.Scale.Classes != nil:
		return float64(findNearestAction(m.ClassControls, []float64{value}))
	case periodicRange.Width() > 0:
		return periodicRange.Wrap(value)
	}
	return value
}

// includeReferenceInScale extends a curve's scale to the reference, but for the 2% at each end that a pole could fill.
func (m *Map) includeReferenceInScale() {
	if !m.IsCurve() || !m.IsContinuous() || m.Palette == Cyclic {
		return
	}
	var values []float64
	for _, s := range m.Reference.Samples {
		if vec.IsFinite(s.Value) && m.X.Range.Contains(s.Position.X) {
			values = append(values, s.Value)
		}
	}
	for _, g := range m.Reference.Grids {
		for k, value := range g.Values {
			if vec.IsFinite(value) && vec.IsFinite(m.Field.Interpolate(g.NodePosition(k))) {
				values = append(values, float64(value))
			}
		}
	}
	if slices.Sort(values); values != nil {
		trimmedCount := len(values) / 50
		lo, hi := values[trimmedCount], values[len(values)-1-trimmedCount]
		if hi-lo > 0.8*(values[len(values)-1]-values[0]) { // there is no pole
			lo, hi = values[0], values[len(values)-1]
		}
		if !m.Scale.Range.Contains(lo) || !m.Scale.Range.Contains(hi) {
			m.Scale.Range = m.Scale.Range.Include(lo).Include(hi)
			m.fitScale()
		}
	}
}

// minLatticeSide is the least number of lines along each axis of a lattice of data that is interpolated.
const minLatticeSide = 16

// interpolateLattice returns the bilinear interpolant of the layer's samples, and marks the layer, if they are all the
// nodes of a rectangular lattice on a map of two states. Otherwise it returns nil. The field is NaN outside the lattice.
func (m *Map) interpolateLattice(model *sim.Model, layer *ReferenceLayer) sim.Field {
	var xs, ys []float64
	values := map[Point]float64{}
	for _, s := range layer.Samples {
		xs, ys = append(xs, s.Position.X), append(ys, s.Position.Y)
		values[s.Position] = s.Value
	}
	slices.Sort(xs)
	slices.Sort(ys)
	xs, ys = slices.Compact(xs), slices.Compact(ys)
	if m.View.IsCurve(model) || min(len(xs), len(ys)) < minLatticeSide || len(xs)*len(ys) != len(values) {
		return nil
	}
	layer.IsLattice = true
	locate := func(lines []float64, x float64) (lo, hi, fraction float64) {
		index, _ := slices.BinarySearch(lines, x)
		index = min(max(index, 1), len(lines)-1)
		if lo, hi = lines[index-1], lines[index]; x < lo || x > hi {
			return lo, hi, math.NaN()
		}
		return lo, hi, (x - lo) / (hi - lo)
	}
	axes := m.View.Axes
	return func(x sim.Batch, out []float64) {
		for k := range out {
			left, right, s := locate(xs, x[axes[0]][k])
			bottom, top, t := locate(ys, x[axes[1]][k])
			out[k] = (1-t)*((1-s)*values[Point{left, bottom}]+s*values[Point{right, bottom}]) + t*((1-s)*values[Point{left, top}]+s*values[Point{right, top}])
		}
	}
}

// joinReferences gives a family the layers of its members.
func (m *Map) joinReferences(members []*Map) {
	if m.Reference == nil {
		return
	}
	layer := new(*m.Reference)
	layer.Grids, layer.Samples = nil, nil
	for k, member := range members {
		layer.Grids = append(layer.Grids, member.Reference.Grids...)
		for _, s := range member.Reference.Samples {
			s.CurveIndex = k
			layer.Samples = append(layer.Samples, s)
		}
	}
	m.Reference = layer
	m.measureDifference()
}

// ListReferenceSamples returns the data's finite points within the axes that no region hides.
func (m *Map) ListReferenceSamples() (samples []ReferenceSample) {
	if m.Reference == nil {
		return nil
	}
	for _, s := range m.Reference.Samples {
		if vec.IsFinite(s.Value) && m.X.Range.Contains(s.Position.X) && (m.IsCurve() || m.Y.Range.Contains(s.Position.Y) && !m.isInRegion(s.Position)) {
			samples = append(samples, s)
		}
	}
	return samples
}

// isValid reports whether a decoded layer, which may be nil, can be drawn on a map with curveCount curves.
func (l *ReferenceLayer) isValid(curveCount int) bool {
	return l == nil || len(l.Grids) <= curveCount && !slices.ContainsFunc(l.Grids, func(g Grid) bool { return !g.isValid() }) &&
		!slices.ContainsFunc(l.Samples, func(s ReferenceSample) bool { return s.CurveIndex < 0 || s.CurveIndex >= curveCount })
}
