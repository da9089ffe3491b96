package sim

import (
	"cmp"
	"math"
	"slices"
)

// ProjectOntoAdmissible replaces u by a nearby control that is allowed at the state x: the nearest of the actions, and of
// the vectors that take only some controls from an action, moved towards u as far as its continuous controls can go.
// The distance is the sum of the changes, as fractions of their ranges, times weights. If none is admissible, u is only saturated.
func (s *Spec) ProjectOntoAdmissible(x, u, weights []float64) {
	requested := slices.Clone(u)
	s.Saturate(u)
	if slices.Equal(u, requested) && s.IsAdmissible(x, u) {
		return
	}
	lo, hi := s.GetInputRanges()
	least := math.Inf(1)
	candidate := make([]float64, len(u))
	considerCandidate := func() {
		distance := 0.0
		for i, value := range candidate {
			width := hi[len(x)+i] - lo[len(x)+i]
			distance += weights[i] * math.Abs(s.Controls[i].Difference(requested[i], value)) / cmp.Or(width, 1)
		}
		if distance < least && s.IsAdmissible(x, candidate) {
			least = distance
			copy(u, candidate)
		}
	}
	var continuous []int
	for i, c := range s.Controls {
		if c.Range != nil {
			requested[i] = c.Project(requested[i])
			continuous = append(continuous, i)
		}
	}
	for _, action := range s.Actions {
		for keptMask := range 1 << len(continuous) {
			copy(candidate, action)
			for bit, i := range continuous {
				if keptMask>>bit&1 == 1 {
					candidate[i] = requested[i]
				}
			}
			considerCandidate()
		}
	}
	if len(continuous) == 0 || math.IsInf(least, 1) {
		return
	}
	const bisectionCount = 30
	for range bisectionCount {
		copy(candidate, u)
		for _, i := range continuous {
			c := &s.Controls[i]
			candidate[i] = c.Project(u[i] + c.Difference(u[i], requested[i])/2)
		}
		if s.IsAdmissible(x, candidate) {
			copy(u, candidate)
		} else {
			copy(requested, candidate)
		}
	}
}
