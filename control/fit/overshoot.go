package fit

import (
	"math"
	"slices"
)

// A least-squares fit overshoots near a discontinuity, and the maximum in a backup selects the overshoots, so
// they can grow without bound. The two remedies here are for local features that are a nonnegative partition
// of unity, such as those of [Radial]. Their V_α is a convex combination of the nearby coefficients.

// Supports lists, for each feature, the points where it exceeds 0.01.
type Supports struct{ points *Design }

// FindSupports returns the supports of the features.
func (d *Design) FindSupports() Supports {
	const minFeature = 0.01
	return Supports{d.transpose(func(_ int, value float64) float64 { return max(value-minFeature, 0) })}
}

// Clamp limits coefficient j to the range of y over its feature's support, unless that is empty.
// A fit whose coefficients are all clamped has no new extrema.
func (s Supports) Clamp(j int, coefficient float64, y []float64) float64 {
	points := s.points.row(j).index
	if len(points) == 0 {
		return coefficient
	}
	// The result is the y nearest to the coefficient, unless there are some on both sides of it.
	nearest := y[points[0]]
	sign := math.Copysign(1, nearest-coefficient)
	for _, k := range points[1:] {
		if sign*y[k] < sign*nearest {
			if nearest = y[k]; sign*nearest <= sign*coefficient {
				return coefficient
			}
		}
	}
	return nearest
}

// WithAveraging returns the evaluation in whose system (34) each marked coefficient is the mean of r + γPV
// weighted by its feature, instead of the least-squares fit. It adds a state for each, which has only that
// feature, zero reward and transitions to the feature's points.
func (e Evaluation) WithAveraging(marked []bool) Evaluation {
	points := make([]sparseVector, len(marked))
	masses := make([]float64, len(marked))
	for k, mu := range e.Mu {
		row := e.Phi.row(k)
		for i, j := range row.index {
			if marked[j] {
				points[j].add(k, mu*row.value[i])
				masses[j] += mu * row.value[i]
			}
		}
	}
	phi := e.Phi.clipCapacity()
	next := newRowAccumulator(len(marked))
	next.result = e.Next.clipCapacity()
	e.Reward, e.Mu = slices.Clip(e.Reward), slices.Clip(e.Mu)
	for j, mass := range masses {
		if mass == 0 {
			continue
		}
		phi.AddRow([]int32{int32(j)}, []float64{1})
		for i, k := range points[j].index {
			next.add(e.Phi.row(int(k)), points[j].value[i]/mass)
		}
		next.finishRow()
		e.Reward, e.Mu = append(e.Reward, 0), append(e.Mu, mass)
	}
	e.Phi = phi
	e.Next = next.result
	return e
}

// clipCapacity returns the same matrix, to which rows can be added without changing d.
func (d *Design) clipCapacity() *Design {
	return &Design{d.columns, slices.Clip(d.starts), sparseVector{slices.Clip(d.entries.index), slices.Clip(d.entries.value)}}
}
