package sim

import "math"

// OffsetUpwind writes the states x moved by a negligible distance along their velocities, so that a state on the face of a
// cell is located in the cell that it enters.
func (s *Spec) OffsetUpwind(x, velocities, out Batch) {
	for i, column := range x {
		state := &s.States[i]
		offset, moved, rates := 1e-9*state.Range.Width(), out[i][:len(column)], velocities[i][:len(column)]
		for k, coordinate := range column {
			moved[k] = coordinate + math.Copysign(offset, rates[k])
		}
		state.ProjectAll(moved)
	}
}
