package render

import (
	"slices"

	"bellmesh/sim"
)

// CountNonTimeStates returns the number of a model's states, excluding the time axis.
func CountNonTimeStates(m *sim.Model) int {
	if m.HasFiniteHorizon() {
		return m.Dim() - 1
	}
	return m.Dim()
}

// GetTimeCoordinate returns the time coordinate of x, or 0 if the model has no time axis.
func GetTimeCoordinate(m *sim.Model, x []float64) float64 {
	if axis := m.TimeAxis(); axis >= 0 {
		return x[axis]
	}
	return 0
}

// DefaultAxes returns the states that a plot shows initially: the first two, continuous ones before discrete ones,
// or a single state against time. One continuous state is a curve, unless a discrete one has too many values for a curve each.
func DefaultAxes(m *sim.Model) [2]int {
	continuous, discrete := m.ListAxes()
	isTime := func(i int) bool { return m.States[i].IsTime() }
	continuous = slices.DeleteFunc(continuous, isTime)
	axes := slices.Concat(continuous, slices.DeleteFunc(discrete, isTime))
	switch {
	case len(axes) == 0:
		return [2]int{}
	case m.HasFiniteHorizon() && (len(axes) == 1 || len(continuous) == 1):
		return [2]int{m.TimeAxis(), axes[0]}
	case len(axes) == 1 || len(continuous) == 1 && CanHaveCurves(&m.States[axes[1]]):
		return [2]int{axes[0], axes[0]}
	}
	return [2]int{axes[0], axes[1]}
}

// IsTimeSlice reports whether the view is a slice at a fixed value of the time axis.
func (v *View) IsTimeSlice(m *sim.Model) bool {
	return m.HasFiniteHorizon() && !v.isAxis(m.TimeAxis()) && !v.Projected
}

// ComputeSnapshotInterval returns the time between the snapshots of moving objects in a static figure.
func ComputeSnapshotInterval(duration float64) float64 { return roundUpStep(duration / 6) }

// DrawTimeLabel adds a small white label with the time t, if it fits inside bounds and overlaps no other time label.
func (d *Drawing) DrawTimeLabel(t float64, center Point, bounds Rect) {
	text := FormatNumber(t, 3)
	font := Font{Size: 10.5}
	width := font.MeasureWidth(text) + 5
	box := NewRect(center.X-width/2, center.Y-6, width, 12)
	overlaps := slices.ContainsFunc(d.Shapes, func(s Shape) bool {
		return s.Kind == Label && s.Font == font && box.Crop(-font.MeasureWidth(s.Text), 0, 0, -8).Contains(s.Points[0])
	})
	if !overlaps && bounds.Contains(box.Min) && bounds.Contains(box.Max) {
		d.Fill(box.RoundCorners(3), White.ScaleAlpha(0.9))
		d.DrawText(text, center, AlignCenter, font, ForegroundColor)
	}
}
