package approx

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"bellmesh/control/trained"
	"bellmesh/sim"
)

// The maximum numbers of actions at a point. From samples, each action needs its own fitted function.
const maxModelActions, maxSampledActions = 33, 17

// chooseActions returns at most maxCount allowed control vectors, evenly distributed.
func chooseActions(spec *sim.Spec, maxCount int) [][]float64 {
	actions := trained.DiscretizeControls(spec, func(continuous int) int {
		return max(3, int(math.Pow(float64(maxCount), 1/float64(continuous))+0.5)|1) // odd, to include the middle
	})
	return sampleFarthestPoints(actions, maxCount)
}

// sampleFarthestPoints greedily selects at most maxCount vectors, each the farthest from those already selected.
func sampleFarthestPoints(vectors [][]float64, maxCount int) (selected [][]float64) {
	var widths []float64
	for _, column := range sim.BatchOf(vectors...) {
		widths = append(widths, max(floats.Max(column)-floats.Min(column), math.SmallestNonzeroFloat64))
	}
	distances := slices.Repeat([]float64{math.Inf(1)}, len(vectors))
	for len(selected) < maxCount && floats.Max(distances) > 0 {
		next := vectors[floats.MaxIdx(distances)]
		selected = append(selected, next)
		for a, u := range vectors {
			distance := 0.0
			for i, width := range widths {
				distance = math.Hypot(distance, (u[i]-next[i])/width)
			}
			distances[a] = min(distances[a], distance)
		}
	}
	return selected
}
