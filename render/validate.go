package render

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Validate returns an error if the map cannot be drawn. It validates a map that was decoded from a file.
func (m *Map) Validate() error {
	if err := cmp.Or(m.X.validate("map x axis"), m.Y.validate("map y axis"), m.Scale.validate("map scale"), m.View.Camera.Validate()); err != nil {
		return err
	}
	classCount := len(m.Scale.Classes)
	switch {
	case int(m.Palette) >= len(paletteStops):
		return fmt.Errorf("map palette is %d, expected 0 to %d", m.Palette, len(paletteStops)-1)
	case classCount > maxCategories:
		return fmt.Errorf("map scale has %d classes, expected at most %d", classCount, maxCategories)
	case !m.Field.isValid():
		return errors.New("map field is missing, has invalid bounds or does not match its size")
	case classCount > 0 && slices.ContainsFunc(m.Field.Values, func(v float32) bool { return v < 0 || v >= float32(classCount) }):
		return fmt.Errorf("map field has a class index outside 0 to %d", classCount-1)
	case len(m.ClassControls) != classCount || slices.ContainsFunc(m.ClassControls, func(u []float64) bool { return len(u) != len(m.ControlNames) }),
		classCount == 0 && len(m.ControlNames) > 1:
		return fmt.Errorf("map control values do not match its %d classes and %d controls", classCount, len(m.ControlNames))
	case m.Stencil != nil && (!m.Stencil.isValid() || m.IsCurve() && m.View.Axes != [2]int{}):
		return errors.New("map stencil has invalid bounds, points, vertex indices, weights or axes")
	case min(m.View.Axes[0], m.View.Axes[1]) < 0 || max(m.View.Axes[0], m.View.Axes[1]) >= len(m.View.SliceState):
		return fmt.Errorf("map axes are %v, expected state indices from 0 to %d", m.View.Axes, len(m.View.SliceState)-1)
	case m.InfeasibleSet != nil && m.InfeasibleSet.LevelSet == nil:
		return errors.New("map infeasible set has no level-set grid")
	case m.RewardSign != 0 && math.Abs(m.RewardSign) != 1:
		return fmt.Errorf("map reward sign is %g, expected -1, 0 or 1", m.RewardSign)
	case slices.ContainsFunc(m.ReachabilitySets, func(r Region) bool { return r.LevelSet == nil }):
		return errors.New("map reachability set has no level-set grid")
	case m.IndifferentSet != nil && !m.IndifferentSet.LevelSet.isValid():
		return errors.New("map indifferent set has an invalid level-set grid")
	case !m.Reference.isValid(len(m.ListCurves())):
		return errors.New("map reference has an invalid grid or curve index")
	case m.Volume != nil && !m.Volume.isValid(len(m.View.SliceState)):
		return errors.New("map volume has an invalid axis, state index or layers")
	}
	if f := m.Family; f != nil && (!m.IsCurve() || len(f.Curves) < 2 || len(f.Curves) > MaxCurves || f.StateIndex < 0 || f.StateIndex >= len(m.View.SliceState)) {
		return fmt.Errorf("map has %d curves for the state index %d, expected 2 to %d for one of its states", len(f.Curves), f.StateIndex, MaxCurves)
	}
	lines := slices.Concat(m.SwitchingCurves, m.OpponentCurves, m.Boundary)
	for _, curve := range m.ListCurves() {
		lines = slices.Concat(lines, curve.SwitchingCurves, curve.OpponentCurves, curve.Boundary)
		if !curve.Field.isValid() || m.Family != nil && curve.Field.RowCount != 1 || slices.ContainsFunc(slices.Concat(curve.Regions, m.EventRegions), func(r Region) bool {
			return !r.LevelSet.isValid() || r.Outcome == sim.Stopped && r.EventNumber < 1
		}) {
			return errors.New("map has a curve or an event's region with an invalid grid or event number")
		}
	}
	for _, b := range m.ClassBoundaries {
		if min(b.Left, b.Right) < 0 || max(b.Left, b.Right) >= classCount {
			return fmt.Errorf("map class boundary separates classes %d and %d, expected 0 to %d", b.Left, b.Right, classCount-1)
		}
		lines = append(lines, b.Points)
	}
	for _, r := range slices.Concat(m.allRegions(), m.ReachabilitySets) {
		if r.LevelSet != nil && !r.LevelSet.isValid() || r.LevelSet == nil && len(r.Outline) == 0 || !r.Outcome.IsRegion() && r.Outcome != sim.Infeasible {
			return fmt.Errorf("map region %q has an invalid level-set grid, outline or outcome", r.Name)
		}
		lines = append(lines, r.Outline...)
	}
	if slices.ContainsFunc(lines, func(line []Point) bool { return len(line) == 0 }) {
		return errors.New("map has a switching curve or a region outline with no points")
	}
	return nil
}

// Validate returns an error if the chart cannot be drawn. It validates a chart that was decoded from a file.
func (c *Chart) Validate() error {
	for k, s := range c.Series {
		if slices.ContainsFunc(s.Jumps, func(j Jump) bool { return j.EventNumber < 1 }) {
			return fmt.Errorf("chart series %d has a jump whose event number is below 1", k)
		}
	}
	return cmp.Or(c.X.validate("chart x axis"), c.Y.validate("chart y axis"))
}

// validate returns an error that begins with name if the axis cannot be drawn.
func (a *Axis) validate(name string) error {
	if !a.isValid() {
		return fmt.Errorf("%s is invalid: range %g to %g, logarithmic %t, period %g", name, a.Range.Lo, a.Range.Hi, a.Log, a.Period)
	}
	return nil
}

func (a *Axis) isValid() bool {
	width := a.Range.Width()
	return width > 0 && width < math.MaxFloat64 && (a.Range.Lo > 0 || !a.Log) && vec.IsFinite(a.Period) && (a.Values == nil || len(a.Values) > 1 && slices.IsSorted(a.Values))
}

func (g *Grid) isValid() bool {
	return g != nil && g.ColumnCount > 1 && g.RowCount > 0 && g.ColumnCount <= len(g.Values) && g.RowCount <= len(g.Values) && g.ColumnCount*g.RowCount == len(g.Values) &&
		g.Bounds.Width() > 0 && g.Bounds.Height() > 0 && g.Bounds.Width()+g.Bounds.Height() < math.MaxFloat64
}
