package render

import (
	"fmt"
	"slices"

	"bellmesh/sim"
)

// Crop returns the part of the map within limits, where a zero interval selects the whole axis. The
// field is interpolated from the existing grid, so sampling the view with those limits gives a sharper map.
func (m *Map) Crop(limits [2]sim.Interval) (*Map, error) {
	cropped := *m
	for side, axis := range []*Axis{&cropped.X, &cropped.Y} {
		switch limit := limits[side]; {
		case limit == sim.Interval{}:
		case side == 1 && m.IsCurve():
			return cropped.resampleField(m).WithScaleRange(limit)
		default:
			var err error
			if axis.Range, err = ClampLimits(limit, axis.Range); err != nil {
				return nil, err
			}
			cropped.View.Limits[side] = axis.Range
		}
	}
	return cropped.resampleField(m), nil
}

// ClampLimits clamps limits to fullRange. It returns an error if they exceed it by more than 1% of its
// width, a tolerance that accepts 3.15 for π, or if the result is empty.
func ClampLimits(limits, fullRange sim.Interval) (sim.Interval, error) {
	clamped := sim.Interval{Lo: fullRange.Clamp(limits.Lo), Hi: fullRange.Clamp(limits.Hi)}
	if tolerated := padInterval(fullRange, 0.01); !tolerated.Contains(limits.Lo) || !tolerated.Contains(limits.Hi) || !(clamped.Width() > 1e-9*fullRange.Width()) {
		return clamped, fmt.Errorf("the limits %g to %g are not within the available range, %.6g to %.6g", limits.Lo, limits.Hi, fullRange.Lo, fullRange.Hi)
	}
	return clamped, nil
}

// resampleField interpolates the field of source on the axis ranges of m, and returns m.
func (m *Map) resampleField(source *Map) *Map {
	if m.X.Range == source.X.Range && m.Y.Range == source.Y.Range {
		return m
	}
	bounds := source.Field.Bounds
	bounds.Min.X, bounds.Max.X = m.X.Range.Lo, m.X.Range.Hi
	if !m.IsCurve() {
		bounds.Min.Y, bounds.Max.Y = m.Y.Range.Lo, m.Y.Range.Hi
	}
	resampleGrid := func(old *Grid) *Grid {
		g := newGrid(bounds, old.ColumnCount, old.RowCount)
		g.PeriodicRange = old.PeriodicRange
		for k := range g.Values {
			if x, y := old.locatePoint(g.NodePosition(k)); m.Scale.Classes != nil {
				g.Values[k] = old.interpolateClass(x, y)
			} else {
				g.Values[k] = old.interpolateBilinear(x, y)
			}
		}
		return g
	}
	m.Field = resampleGrid(source.Field)
	if f := source.Family; f != nil {
		m.Family = &CurveFamily{f.StateIndex, slices.Clone(f.Curves)}
		for k, curve := range f.Curves {
			m.Family.Curves[k].Field = resampleGrid(curve.Field)
		}
	}
	if m.Volume != nil {
		m.Volume = m.Volume.resample(bounds)
	}
	m.DataRange = m.computeVisibleRange()
	m.measureDifference()
	return m
}

// IsContinuous reports whether the map has a field with a numerical scale.
func (m *Map) IsContinuous() bool { return !m.OverlaysOnly && m.Scale.Classes == nil }

// WithScaleRange returns a copy of the map whose field scale has the range r. A range from 0 makes a logarithmic scale linear.
func (m *Map) WithScaleRange(r sim.Interval) (*Map, error) {
	switch {
	case !m.IsContinuous():
		return nil, fmt.Errorf("cannot set the scale range of the field %q, expected a field that varies continuously", m.View.Field)
	case m.Scale.Log && r.Lo < 0:
		return nil, fmt.Errorf("the scale of %s is logarithmic, so its lower limit %g must be positive, or 0 for a linear scale", m.View.Field, r.Lo)
	}
	c := *m
	c.DataRange = m.computeVisibleRange() // an older recipe holds the fitted range instead
	c.Scale.Range = r
	c.Scale.Log = m.Scale.Log && r.Lo > 0
	if c.IsCurve() {
		c.Y.Range = r
		c.Y.Log = c.Scale.Log
	}
	return &c, nil
}

// WithGrayPalette returns a copy of the map with a grayscale palette, for print.
func (m *Map) WithGrayPalette() *Map {
	c := *m
	c.Palette = Grays
	if m.Scale.Classes != nil {
		c.Palette = LightGrays
	}
	return &c
}
