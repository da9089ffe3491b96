package sim

import (
	"math"
	"slices"
)

// NewThinnessTest returns a test of whether region r may fit between the corners of a cell, or nil if it walls off nothing.
// A thick region is harmless, since its interior vertices hold its payoff, and so is a goal that runs can go around.
func (m *Model) NewThinnessTest(r int) func(lo, hi []float64) bool {
	region, bounds := m.Regions[r], m.RegionBounds(r)
	shape, knowsThickness := region.Shape.(ThinShape)
	switch {
	case bounds == nil, region.Outcome == Goal && !(knowsThickness && m.IsSlab(bounds)):
		return nil
	case !knowsThickness:
		return newLevelSetTest(m, region.Shape)
	case math.IsInf(slices.Min(shape.Thickness()), 1):
		return nil
	}
	return func(lo, hi []float64) bool {
		span := 0.0
		for i, thickness := range shape.Thickness() {
			span += (hi[i] - lo[i]) / thickness
		}
		return span > 0.9
	}
}

// newLevelSetTest is NewThinnessTest by the maximum of a level-set function within two cells: under a fifth of its range
// there if the shape fits between two corners, and over two fifths otherwise. A shape that is thick relative to the whole
// box is left to refinement.
func newLevelSetTest(m *Model, shape Shape) func(lo, hi []float64) bool {
	wideLo, wideHi := make([]float64, m.Dim()), make([]float64, m.Dim())
	for i, s := range m.States {
		wideLo[i], wideHi[i] = s.Range.Lo, s.Range.Hi
	}
	thickLevel := shape.LevelSetRange(wideLo, wideHi).Width() / 50
	return func(lo, hi []float64) bool {
		for i := range lo {
			wideLo[i], wideHi[i] = lo[i]-2*(hi[i]-lo[i]), hi[i]+2*(hi[i]-lo[i])
		}
		level := shape.LevelSetRange(wideLo, wideHi)
		return !(level.Hi > min(0.3*level.Width(), thickLevel))
	}
}
