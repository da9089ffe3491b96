package policy

import (
	"math"
	"slices"

	"bellmesh/control/trained"
	"bellmesh/sim"
)

const (
	// maxOneHotValues is the maximum number of values of a control that get one logit each.
	maxOneHotValues = 5
	// featureScale scales the features of an ordered control, so that outputs near 1 can select a single value.
	featureScale = 4
)

// buildFeatures returns φ by column, with a point per action: the logit of action a is Σⱼ outputⱼ φⱼ(a). A control
// with few values is one-hot encoded. An angle has its sine and cosine, which give a von Mises distribution, and any
// other control has itself and its square, which give a Gaussian. The network size is therefore independent of the
// action count.
func buildFeatures(s *sim.Spec) (phi sim.Batch) {
	for i, column := range sim.BatchOf(s.Actions...) {
		addFeature := func(f func(u float64) float64) {
			feature := make([]float64, len(column))
			for a, u := range column {
				feature[a] = f(u)
			}
			phi = append(phi, feature)
		}
		c := &s.Controls[i]
		values := slices.Compact(slices.Sorted(slices.Values(column)))
		span := sim.Interval{Lo: values[0], Hi: values[len(values)-1]}
		switch {
		case c.Range != nil && c.Periodic:
			addFeature(func(u float64) float64 { return featureScale * math.Cos(computeAngle(c, u)) })
			addFeature(func(u float64) float64 { return featureScale * math.Sin(computeAngle(c, u)) })
		case len(values) == 1 || c.Range == nil && len(values) <= maxOneHotValues:
			for _, value := range values {
				addFeature(func(u float64) float64 {
					if u == value {
						return 1
					}
					return 0
				})
			}
		default:
			normalize := func(u float64) float64 { return 2 * (u - span.Mid()) / span.Width() }
			addFeature(func(u float64) float64 { return featureScale * normalize(u) })
			addFeature(func(u float64) float64 { return featureScale * normalize(u) * normalize(u) })
		}
	}
	return phi
}

// computeAngle maps the range of a periodic control onto [0, 2π].
func computeAngle(c *sim.Control, u float64) float64 {
	return 2 * math.Pi * (u - c.Range.Lo) / c.Range.Width()
}

// computeMeanControl returns the mean of continuous control i under the probabilities p at point k. For a periodic
// control it is the circular mean.
func computeMeanControl(s *sim.Spec, i int, p sim.Batch, k int) float64 {
	c := &s.Controls[i]
	var sum, sin, cos float64
	for a, u := range s.Actions {
		sum += p[a][k] * u[i]
		if c.Periodic {
			y, x := math.Sincos(computeAngle(c, u[i]))
			sin += p[a][k] * y
			cos += p[a][k] * x
		}
	}
	if c.Periodic {
		sum = c.Range.Lo + math.Atan2(sin, cos)/(2*math.Pi)*c.Range.Width()
	}
	return c.Project(sum)
}

// refineActions returns a copy of spec whose actions have more levels of each continuous control. The original levels
// are only initial guesses for an optimizer.
func refineActions(spec *sim.Spec) *sim.Spec {
	s := *spec
	s.Actions = trained.DiscretizeControls(spec, func(continuous int) int { return [...]int{1: 17, 2: 7, 3: 5}[continuous] })
	return &s
}
