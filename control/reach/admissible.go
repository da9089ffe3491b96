package reach

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// sampleAdmissibleBoundary returns values of the controls on the boundary of their admissible set, where the optimal
// ones usually are and a grid has none. It bisects between each inadmissible sample and the most central admissible one
// with the same discrete controls, at the model's first start.
func sampleAdmissibleBoundary(m *sim.Model, samples [][]float64) (boundary [][]float64) {
	const bisectionCount = 24
	if m.Admissible == nil {
		return nil
	}
	isAdmissible := func(u []float64) bool { return m.IsAdmissible(m.Starts[0], slices.Concat(u, m.Actions[0][len(u):])) }
	admissible := slices.DeleteFunc(slices.Clone(samples), func(u []float64) bool { return !isAdmissible(u) })
	means := make([]float64, m.OwnControlCount())
	for _, u := range admissible {
		floats.AddScaled(means, 1/float64(len(admissible)), u)
	}
	for _, outside := range slices.DeleteFunc(slices.Clone(samples), isAdmissible) {
		center := slices.Clone(outside)
		for i := range center {
			if m.Controls[i].Range != nil {
				center[i] = means[i]
			}
		}
		inside := findNearestSample(m.Controls, admissible, center)
		if inside == nil {
			continue
		}
		for range bisectionCount {
			middle := slices.Clone(inside)
			for i := range middle {
				middle[i] += (outside[i] - inside[i]) / 2
			}
			if isAdmissible(middle) {
				inside = middle
			} else {
				outside = middle
			}
		}
		boundary = append(boundary, inside)
	}
	return boundary
}

// findNearestSample returns the sample nearest to u, in fractions of the ranges, of those with its discrete controls, or nil.
func findNearestSample(controls []sim.Control, samples [][]float64, u []float64) (nearest []float64) {
	least := math.Inf(1)
	for _, sample := range samples {
		distance := 0.0
		for i, value := range sample {
			if bounds := controls[i].Range; bounds != nil {
				distance = math.Hypot(distance, (value-u[i])/bounds.Width())
			} else if value != u[i] {
				distance = math.Inf(1)
			}
		}
		if distance < least {
			nearest, least = sample, distance
		}
	}
	return nearest
}
