package fit

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"bellmesh/sim"
)

// Limits on a network's shape, which bound the memory of a [Pass].
const maxLayers, maxWidth = 8, 512

// networkChunkSize is the number of points whose activations stay in the cache.
const networkChunkSize = 64

// Network is a multilayer perceptron on a box, with tanh hidden layers and linear outputs. A state enters
// scaled to [−1, 1], or as a sine and a cosine if it is periodic. Outputs are of order 1, so scale targets to that.
// As an [Approximator] it is its first output; a [Pass] gives all of them, and their derivatives.
//
// α lists the layers in order, and for each unit its weights and then its bias.
type Network struct {
	states []sim.State
	widths []int // of the inputs, the hidden layers and the outputs
	starts []int // layer l, from widths[l] to widths[l+1], is α[starts[l]:starts[l+1]]
	passes sync.Pool
}

// NewNetwork returns the network with hidden layers of the given widths. With none it is affine.
func NewNetwork(states []sim.State, hidden []int, outputs int) (*Network, error) {
	n := &Network{states: states, widths: slices.Concat([]int{countInputs(states)}, hidden, []int{outputs}), starts: []int{0}}
	if len(hidden) > maxLayers || slices.Min(n.widths) < 1 || slices.Max(n.widths) > maxWidth {
		return nil, fmt.Errorf("network has %d hidden layers with widths from %d to %d (inputs and outputs included), expected at most %d with widths from 1 to %d",
			len(hidden), slices.Min(n.widths), slices.Max(n.widths), maxLayers, maxWidth)
	}
	for l, units := range n.widths[1:] {
		n.starts = append(n.starts, n.starts[l]+units*(n.widths[l]+1))
	}
	n.passes.New = func() any { return n.NewPass(networkChunkSize) }
	return n, nil
}

// NewNetworkWithin returns the widest network of at most size coefficients with two equal hidden layers,
// or with one if two would have under four units each.
func NewNetworkWithin(states []sim.State, size, outputs int) (*Network, error) {
	inputs := countInputs(states)
	for w := maxWidth; w >= 4; w-- {
		if w*(inputs+1)+(w+outputs)*(w+1) <= size {
			return NewNetwork(states, []int{w, w}, outputs)
		}
	}
	perUnit := inputs + 1 + outputs
	if size < perUnit+outputs {
		return nil, fmt.Errorf("network size is %d, expected at least %d coefficients for this problem", size, perUnit+outputs)
	}
	return NewNetwork(states, []int{(size - outputs) / perUnit}, outputs)
}

func countInputs(states []sim.State) int {
	inputs := len(states)
	for _, s := range states {
		if s.IsPeriodic() {
			inputs++
		}
	}
	return inputs
}

// HiddenWidths lists the widths of the hidden layers, as [NewNetwork] takes them.
func (n *Network) HiddenWidths() []int { return slices.Clone(n.widths[1:n.layerCount()]) }

func (n *Network) layerCount() int { return len(n.widths) - 1 }

// Size is the length of α.
func (n *Network) Size() int { return n.starts[n.layerCount()] }

// Start returns random weights, with which the inflection points of the first layer's units are distributed
// over the box and the outputs are near zero.
func (n *Network) Start(seed uint64) []float64 {
	const inputScale, outputScale = 2, 0.1
	random := sim.NewRandomStream(seed, 0)
	alpha := make([]float64, 0, n.Size())
	for l, units := range n.widths[1:] {
		weightScale := 1.0
		biasScale := 0.0
		switch l {
		case n.layerCount() - 1:
			weightScale = outputScale
		case 0:
			weightScale = inputScale
			biasScale = inputScale
		}
		for range units {
			for range n.widths[l] {
				alpha = append(alpha, weightScale*random.NormFloat64()/math.Sqrt(float64(n.widths[l])))
			}
			alpha = append(alpha, biasScale*(2*random.Float64()-1))
		}
	}
	return alpha
}

// ScaleFirstLayer scales the first layer's units in place, by factors from 1 to maxFactor, which preserves their
// inflection points. It suits the initialisation for a function with kinks or discontinuities.
func (n *Network) ScaleFirstLayer(alpha []float64, maxFactor float64) {
	w := n.layerWeights(alpha, 0, true)
	for unit := range w.Rows {
		floats.Scale(math.Pow(maxFactor, float64(unit)/float64(max(w.Rows-1, 1))), w.Data[unit*w.Stride:][:w.Cols])
	}
}

// Evaluate writes the first output at each point.
func (n *Network) Evaluate(alpha []float64, x sim.Batch, out []float64) {
	n.forwardChunks(alpha, x, func(_ *Pass, from, to int, y sim.Batch) { copy(out[from:to], y[0]) })
}

// Backward adds Σₖ weights[k] ∂V_α(xₖ)/∂α to gradient, for the first output.
func (n *Network) Backward(alpha []float64, x sim.Batch, weights, gradient []float64) {
	n.forwardChunks(alpha, x, func(p *Pass, from, to int, _ sim.Batch) { p.Backward(sim.Batch{weights[from:to]}, gradient, nil) })
}

// forwardChunks evaluates any number of points in chunks, on a pooled pass, and calls visit with the
// outputs y at the points from to to−1. It is safe to call concurrently.
func (n *Network) forwardChunks(alpha []float64, x sim.Batch, visit func(p *Pass, from, to int, y sim.Batch)) {
	p := n.passes.Get().(*Pass)
	defer n.passes.Put(p)
	for from := 0; from < x.Len(); from += networkChunkSize {
		to := min(from+networkChunkSize, x.Len())
		p.view = x.View(from, to, p.view)
		visit(p, from, to, p.Forward(alpha, p.view))
	}
}
