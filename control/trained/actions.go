package trained

import (
	"slices"

	"bellmesh/sim"
)

// DiscretizeControls returns the sorted actions with each continuous control at evenly spaced values. levelCount maps the number
// of continuous controls to the number of values. A control keeps its original values if the action count would
// exceed [sim.MaxActions].
func DiscretizeControls(spec *sim.Spec, levelCount func(continuous int) int) [][]float64 {
	var continuous []int
	for i, c := range spec.Controls {
		if c.Range != nil {
			continuous = append(continuous, i)
		}
	}
	actions := spec.Actions
	for _, i := range continuous {
		c := &spec.Controls[i]
		levels := levelCount(len(continuous))
		intervalCount := float64(levels - 1)
		if c.Periodic {
			intervalCount++
		}
		var refined [][]float64
		for _, action := range actions {
			for level := range levels {
				u := slices.Clone(action)
				u[i] = c.Range.Clamp(c.Range.Lo + c.Range.Width()*float64(level)/intervalCount)
				refined = append(refined, u)
			}
		}
		slices.SortFunc(refined, slices.Compare)
		refined = slices.CompactFunc(refined, slices.Equal)
		if len(refined) <= sim.MaxActions {
			actions = refined
		}
	}
	return actions
}

// FindFallbackControl returns a control that is admissible at x, for a policy whose own control is not. It tests the actions,
// then a low-discrepancy sample of the continuous controls. If none is admissible it returns the first action.
func FindFallbackControl(spec *sim.Spec, x []float64) []float64 {
	actions := spec.Actions
	if spec.Admissible == nil {
		return actions[0]
	}
	sampleCount := 0
	if spec.HasContinuousControls() {
		sampleCount = max(1024, len(actions))
	}
	n := len(actions) + sampleCount
	states := sim.NewBatch(len(x), n)
	u := sim.NewBatch(len(spec.Controls), n)
	margins := make([]float64, n)
	for k := range n {
		states.Set(k, x)
		u.Set(k, actions[k%len(actions)])
	}
	var box sim.Box
	var columns sim.Batch
	for i, c := range spec.Controls {
		if c.Range != nil {
			box = append(box, *c.Range)
			columns = append(columns, u[i][len(actions):])
		}
	}
	if sampleCount > 0 {
		columns.CopyFrom(sim.SampleKronecker(box, sampleCount))
	}
	spec.Admissible(states, u, margins)
	return u.Point(max(slices.IndexFunc(margins, func(margin float64) bool { return margin >= 0 }), 0), nil)
}
