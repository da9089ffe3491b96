package learn

import (
	"math"
	"slices"

	"bellmesh/sim"
)

// findActionNeighbors returns [controller.neighbors], or nil if no control is continuous.
func findActionNeighbors(spec *sim.Spec) [][][2]int {
	if !spec.HasContinuousControls() {
		return nil
	}
	neighbors := make([][][2]int, len(spec.Actions))
	for a, u := range spec.Actions {
		neighbors[a] = slices.Repeat([][2]int{{-1, -1}}, len(u))
		for b, v := range spec.Actions {
			i := 0
			for i < len(u) && u[i] == v[i] {
				i++
			}
			if i == len(u) || spec.Controls[i].Range == nil || !slices.Equal(u[i+1:], v[i+1:]) {
				continue
			}
			nearest := &neighbors[a][i][0]
			if v[i] > u[i] {
				nearest = &neighbors[a][i][1]
			}
			if *nearest < 0 || math.Abs(v[i]-u[i]) < math.Abs(spec.Actions[*nearest][i]-u[i]) {
				*nearest = b
			}
		}
	}
	return neighbors
}

// replaceActions returns a copy of spec with the given actions.
func replaceActions(spec sim.Spec, actions [][]float64) *sim.Spec {
	spec.Actions = actions
	return &spec
}

// refineActions bisects the intervals between the levels of continuous controls while there are at most maxActions
// actions. A model-based solver optimizes such controls; a learner knows only the levels that it has sampled.
func refineActions(spec *sim.Spec) *sim.Spec {
	const maxActions = 24
	for refined := spec; ; spec = refined {
		for i := range spec.Controls {
			actions := slices.Clone(refined.Actions)
			for a, neighbors := range findActionNeighbors(refined) {
				if upper := neighbors[i][1]; upper >= 0 {
					midpoint := slices.Clone(actions[a])
					midpoint[i] = (midpoint[i] + actions[upper][i]) / 2
					actions = append(actions, midpoint)
				}
			}
			if len(actions) > maxActions {
				return spec
			}
			refined = replaceActions(*spec, actions)
		}
		if len(refined.Actions) == len(spec.Actions) {
			return spec
		}
	}
}
