package reach

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// actionList has each value of the disturbances for each value of the controls in turn.
type actionList struct {
	vectors       [][]float64
	responseCount int // consecutive vectors with the same controls
}

// findNonAffineInputs marks the continuous inputs in which the rates at some of the points x are not affine, or that
// a condition of admissibility may restrict.
func findNonAffineInputs(m *sim.Model, x sim.Batch) []bool {
	isNonAffine := make([]bool, len(m.Controls))
	d, n := m.Dim(), x.Len()
	u := sim.NewBatch(len(m.Controls), n)
	for i, c := range m.Controls {
		if c.Range == nil {
			continue
		}
		var rates [3]sim.Batch
		for j := range rates {
			rates[j] = sim.NewBatch(d+1, n)
			for k := range n {
				u.Set(k, m.Actions[k%len(m.Actions)])
				u[i][k] = c.Range.Lo + c.Range.Width()*[3]float64{0, 0.3, 1}[j]
			}
			m.System.Rates(x, u, rates[j][:d], rates[j][d])
		}
		isNonAffine[i] = m.Admissible != nil
		for axis := range d {
			for k, lower := range rates[0][axis] {
				inner, upper := rates[1][axis][k], rates[2][axis][k]
				isNonAffine[i] = isNonAffine[i] || math.Abs(inner-0.7*lower-0.3*upper) > 1e-9*(math.Abs(lower)+math.Abs(upper))
			}
		}
	}
	return isNonAffine
}

// listActions returns the actions for a mesh of some resolution, or for the finest with 0. An affine input takes its two
// ends and its middle. Any other continuous one takes more values as the mesh is refined, so that the comparison of two
// meshes shows the error of those too.
func (d *Discretizer) listActions(resolution float64) actionList {
	const maxCombinationCount, maxLevelCount = 600, 64
	m := d.Model
	fineCount := 0
	for _, isFine := range d.isSampledFinely {
		if isFine {
			fineCount++
		}
	}
	levelCount := 4 * int(math.Ceil(min(math.Pow(maxCombinationCount, 1/float64(fineCount)), maxLevelCount, 2.5/math.Sqrt(resolution))/4-0.2))
	ownCount := m.OwnControlCount()
	controls, responses := d.listValues(0, ownCount, levelCount), d.listValues(ownCount, len(m.Controls), levelCount)
	controls = append(controls, sampleAdmissibleBoundary(m, controls)...)
	list := actionList{responseCount: len(responses)}
	for _, u := range controls {
		for _, response := range responses {
			list.vectors = append(list.vectors, slices.Concat(u, response))
		}
	}
	return list
}

// listValues returns the distinct values of the inputs with the indices from up to to.
func (d *Discretizer) listValues(from, to, levelCount int) (values [][]float64) {
	controls := d.Model.Controls[from:to]
	for _, action := range d.Model.Actions {
		discrete := slices.Clone(action[from:to])
		for i, c := range controls {
			if c.Range != nil {
				discrete[i] = 0
			}
		}
		if !slices.ContainsFunc(values, func(v []float64) bool { return slices.Equal(v, discrete) }) {
			values = append(values, discrete)
		}
	}
	for i, c := range controls {
		if c.Range == nil {
			continue
		}
		intervalCount := 2
		if d.isSampledFinely[from+i] {
			intervalCount = levelCount
		}
		var extended [][]float64
		for _, v := range values {
			for level := 0; level < intervalCount || level == intervalCount && !c.Periodic; level++ {
				v[i] = c.Range.Clamp(c.Range.Lo + c.Range.Width()*float64(level)/float64(intervalCount))
				extended = append(extended, slices.Clone(v))
			}
			for _, v[i] = range c.Peaks {
				extended = append(extended, slices.Clone(v))
			}
		}
		values = extended
	}
	return values
}
