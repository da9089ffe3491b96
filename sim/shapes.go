package sim

import "math"

// Box is the [Shape] of the states whose first coordinates lie in the given intervals.
type Box []Interval

// LevelSet is the distance to the nearest face.
func (b Box) LevelSet(x []float64) float64 { return b.LevelSetRange(x, x).Lo }

// LevelSetRange implements [Shape].
func (b Box) LevelSetRange(lo, hi []float64) Interval {
	level := Interval{math.Inf(1), math.Inf(1)}
	for i, side := range b {
		level.Lo = min(level.Lo, lo[i]-side.Lo, side.Hi-hi[i])
		level.Hi = min(level.Hi, hi[i]-side.Lo, side.Hi-lo[i])
	}
	return level
}

// Ball is the [Shape] of the states whose first coordinates lie within Radius of Center.
type Ball struct {
	Center []float64
	Radius float64
}

// LevelSet is the distance to the sphere.
func (b Ball) LevelSet(x []float64) float64 { return b.LevelSetRange(x, x).Lo }

// LevelSetRange implements [Shape].
func (b Ball) LevelSetRange(lo, hi []float64) Interval {
	var nearest, farthest float64
	for i, c := range b.Center {
		near, far := max(lo[i]-c, c-hi[i], 0), max(hi[i]-c, c-lo[i])
		// The conversions prevent fused multiply-add, so that both bounds round alike and enclose LevelSet.
		nearest += float64(near * near)
		farthest += float64(far * far)
	}
	return Interval{b.Radius - math.Sqrt(farthest), b.Radius - math.Sqrt(nearest)}
}
