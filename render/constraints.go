package render

import "math"

// ConstraintBound is a bound of a state's range that is a state constraint.
type ConstraintBound struct {
	Value float64
	Upper bool
}

// The dimensions of the hatch marks on the forbidden side of a constraint, in drawing units.
const constraintDepth, constraintSpacing = 4, 4.5

// findConstrainedEnds reports whether the lower and the upper end of the visible range are constraints.
func (a *Axis) findConstrainedEnds() (ends [2]bool) {
	for _, bound := range a.Constraints {
		for end := range ends {
			ends[end] = ends[end] || math.Abs(a.Normalize(bound.Value)-float64(end)) < 1e-9
		}
	}
	return ends
}

// drawConstraintBounds hatches the outside of the frame's sides that are constraints.
func (a *Axes) drawConstraintBounds(d *Drawing) {
	x := a.X.findConstrainedEnds()
	y := a.Y.findConstrainedEnds()
	corners := a.Area.Inset(-0.5).Corners() // clockwise from the top left
	for k, isConstrained := range [4]bool{y[1], x[1], y[0], x[0]} {
		if isConstrained {
			d.drawConstraintHatching(corners[k], corners[(k+1)%4])
		}
	}
}

// drawConstraintHatching adds short diagonal strokes on the left of the segment, the usual mark of a forbidden side.
func (d *Drawing) drawConstraintHatching(from, to Point) {
	along := to.Sub(from).Unit()
	stroke := along.Sub(along.Perp()).Mul(constraintDepth)
	for distance := 0.0; distance <= to.Sub(from).Len()-constraintDepth; distance += constraintSpacing {
		start := from.Add(along.Mul(distance))
		d.DrawLine(0.7, ForegroundColor, start, start.Add(stroke))
	}
}

// hatchBeyondConstraints hatches the parts of the area that violate a constraint of the y axis.
func (a *Axes) hatchBeyondConstraints(d *Drawing) {
	for _, bound := range a.Y.Constraints {
		if !a.Y.Range.Contains(bound.Value) {
			continue
		}
		beyond := a.Area
		y := a.ToScreen(Point{Y: bound.Value}).Y
		if bound.Upper {
			beyond.Max.Y = y
		} else {
			beyond.Min.Y = y
		}
		d.fillHatched(beyond)
		d.DrawLine(0.8, ForegroundColor, Point{a.Area.Min.X, y}, Point{a.Area.Max.X, y})
	}
}

// listConstraintEntries returns the legend entry of the constraints on the map's frame, if any.
func (m *Map) listConstraintEntries() []LegendEntry {
	if m.X.findConstrainedEnds() == [2]bool{} && m.Y.findConstrainedEnds() == [2]bool{} {
		return nil
	}
	return []LegendEntry{{Text: "constraint", DrawSymbol: func(d *Drawing, box Rect) {
		line := horizontalMidline(box.Crop(0, constraintDepth, 0, 0))
		d.Stroke(1, ForegroundColor, line)
		d.drawConstraintHatching(line[0], line[1])
	}}}
}
