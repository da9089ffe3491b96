package hybrid

import (
	"bellmesh/control"
	"bellmesh/sim"
)

// groupLayers returns, for each layer, the first of those that optional events connect it with. They share one tree, so that
// a switch leads from a vertex to a vertex. Between different trees, a loop of free switches would move the state in no time.
func (d *Discretizer) groupLayers(layers *control.Layers) []int {
	const sampleCount = 16
	m := d.Model
	groups := make([]int, len(layers.Trees))
	for layer := range groups {
		groups[layer] = layer
	}
	findFirst := func(layer int) int {
		for groups[layer] != layer {
			layer = groups[layer]
		}
		return layer
	}
	samples := sim.SampleKronecker(m.Box(), sampleCount).Points()
	u, next, payoffs := sim.NewBatch(len(m.Controls), sampleCount), sim.NewBatch(m.Dim(), sampleCount), make([]float64, sampleCount)
	for k := range sampleCount {
		u.Set(k, m.Actions[k*(len(m.Actions)-1)/(sampleCount-1)])
	}
	for _, o := range d.options[1:] {
		e := &m.Events[o.event]
		for layer := 0; layer < len(groups) && !e.Stops; layer++ {
			for _, x := range samples {
				layers.WriteDiscreteCoordinates(layer, x)
			}
			e.Apply(sim.BatchOf(samples...), u, next, payoffs)
			for k := range sampleCount {
				a, b := findFirst(layer), findFirst(layers.FindLayer(next, k))
				groups[max(a, b)] = min(a, b)
			}
		}
	}
	for layer := range groups {
		groups[layer] = findFirst(layer)
	}
	return groups
}
