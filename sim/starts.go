package sim

import "slices"

// SampleUsualStates returns n low-discrepancy states of the usual box, after its first skip. A discrete state takes
// each of its usual values equally often, however they are spaced.
func (s *Spec) SampleUsualStates(skip, n int) Batch {
	box := s.UsualBox()
	usualValues := make([][]float64, len(box))
	for i := range s.States {
		if s.States[i].IsDiscrete() {
			usualValues[i] = s.States[i].ListUsualValues()
			box[i] = Interval{0, float64(len(usualValues[i]))}
		}
	}
	x := SampleKroneckerFrom(box, skip, n)
	for i, values := range usualValues {
		for k := 0; k < n && values != nil; k++ {
			x[i][k] = values[int(x[i][k])]
		}
	}
	return x
}

// ListUsualValues returns the values of a [Model]'s discrete state that lie in its usual range, or else the nearest one.
func (s *State) ListUsualValues() []float64 {
	values := slices.DeleteFunc(slices.Clone(s.Values), func(value float64) bool { return !s.Usual.Contains(value) })
	if len(values) == 0 {
		return []float64{s.Project(s.Usual.Mid())}
	}
	return values
}
