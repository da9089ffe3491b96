package render

import (
	"slices"

	"bellmesh/control"
	"bellmesh/internal/vec"
	"bellmesh/sim"
)

// Velocity is the closed-loop state derivative at a point of a map, projected on the map's axes.
type Velocity struct{ Position, Rate Point }

// flowArrowsPerSide is the number of arrows along each side of a map.
const flowArrowsPerSide = 21

// sampleFlow evaluates the closed-loop dynamics on a coarse grid, outside regions and the infeasible set, where no
// optional event fires. In discrete time they are the change in one step, without shocks.
func (m *Map) sampleFlow(s *control.Solution) (flow []Velocity, err error) {
	model := s.Model
	v := &m.View
	rowCount := flowArrowsPerSide
	if m.IsCurve() {
		rowCount = 1
	}
	var states [][]float64
	for k := range flowArrowsPerSide * rowCount {
		xFraction := (float64(k%flowArrowsPerSide) + 0.5) / flowArrowsPerSide
		yFraction := (float64(k/flowArrowsPerSide) + 0.5) / flowArrowsPerSide
		x := make([]float64, model.Dim())
		v.writeState(Point{m.X.Range.Lo + xFraction*m.X.Range.Width(), m.Y.Range.Lo + yFraction*m.Y.Range.Width()}, x)
		if model.FindRegion(x) < 0 && !m.isInfeasible(Point{x[v.Axes[0]], x[v.Axes[1]]}) && !slices.ContainsFunc(states, func(y []float64) bool { return slices.Equal(x, y) }) {
			states = append(states, x)
		}
	}
	if states == nil {
		return nil, nil
	}
	x := sim.BatchOf(states...)
	u := sim.NewBatch(len(model.Controls), len(states))
	rates := sim.NewBatch(model.Dim()+1, len(states))
	if err := s.Policy(x, u); err != nil {
		return nil, err
	}
	model.Rates(x, u, rates[:model.Dim()], rates[model.Dim()])
	for k, state := range states {
		if getSelectedEvent(model, u.Point(k, nil)) > 0 {
			continue
		}
		velocity := Velocity{m.projectState(state), Point{rates[v.Axes[0]][k], rates[v.Axes[1]][k]}}
		if m.IsCurve() {
			velocity.Position.Y = m.Y.Range.Lo
			velocity.Rate.Y = 0
		}
		flow = append(flow, velocity)
	}
	return flow, nil
}

// drawFlow adds arrows of equal length, since speeds vary too much to be drawn to scale.
func (p *Plot) drawFlow(d *Drawing) {
	halfLength := min(p.Area.Width(), p.Area.Height()) / flowArrowsPerSide * 0.36
	for _, v := range p.Map.Flow {
		direction := Point{v.Rate.X * p.Area.Width() / p.X.Range.Width(), -v.Rate.Y * p.Area.Height() / p.Y.Range.Width()}
		if length := direction.Len(); length > 0 && vec.IsFinite(length) {
			center := p.ToScreen(v.Position)
			halfArrow := direction.Mul(halfLength / length)
			if p.Map.IsCurve() && p.Map.Family == nil {
				center.Y = p.Area.Max.Y - halfLength
			}
			if !p.Area.Contains(center) { // the map was cropped
				continue
			}
			d.DrawArrow(2.2, White.ScaleAlpha(0.75), center.Sub(halfArrow), center.Add(halfArrow.Mul(1.25)))
			d.DrawArrow(1, ForegroundColor, center.Sub(halfArrow), center.Add(halfArrow))
		}
	}
}
