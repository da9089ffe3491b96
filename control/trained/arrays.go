package trained

import (
	"fmt"
	"math"
	"slices"

	"bellmesh/control"
	"bellmesh/control/fit"
	"bellmesh/sim"
)

const maxMagnitude = 1e100

// AllBounded reports whether all values are below 10¹⁰⁰ in magnitude, so that sums of their products are finite.
func AllBounded[T float32 | float64](values ...T) bool {
	return !slices.ContainsFunc(values, isUnbounded)
}

func isUnbounded[T float32 | float64](v T) bool { return !(math.Abs(float64(v)) < maxMagnitude) }

// LoadArray returns the named array, which must be non-empty and satisfy [AllBounded]. The result aliases data.
func LoadArray[T float32 | float64](data control.Data, name string) ([]T, error) {
	values, _ := data[name].([]T)
	if len(values) == 0 {
		return nil, fmt.Errorf("array %q is missing, empty or not of type %T", name, values)
	}
	if i := slices.IndexFunc(values, isUnbounded); i >= 0 {
		return nil, fmt.Errorf("array %q: entry %d is %v, expected a magnitude below %g", name, i, values[i], maxMagnitude)
	}
	return values, nil
}

// NetworkArrays names the arrays of a saved network: its hidden layer widths and its coefficients α.
type NetworkArrays struct{ Layers, Weights string }

// Save stores the network in data, which retains alpha.
func (a NetworkArrays) Save(data control.Data, net *fit.Network, alpha []float64) {
	var layers []int32
	for _, width := range net.HiddenWidths() {
		layers = append(layers, int32(width))
	}
	data[a.Layers], data[a.Weights] = layers, alpha
}

// Load is the inverse of Save. It validates both arrays.
func (a NetworkArrays) Load(data control.Data, states []sim.State, outputs int) (*fit.Network, []float64, error) {
	alpha, err := LoadArray[float64](data, a.Weights)
	if err != nil {
		return nil, nil, err
	}
	layers, _ := data[a.Layers].([]int32)
	if len(layers) == 0 || len(layers) > len(alpha) {
		return nil, nil, fmt.Errorf("array %q has %d hidden layers, expected 1 to %d", a.Layers, len(layers), len(alpha))
	}
	hidden := make([]int, len(layers))
	for l, width := range layers {
		hidden[l] = int(width)
	}
	net, err := fit.NewNetwork(states, hidden, outputs)
	if err == nil && net.Size() != len(alpha) {
		err = fmt.Errorf("array %q has %d coefficients, expected %d for hidden layers %v", a.Weights, len(alpha), net.Size(), hidden)
	}
	return net, alpha, err
}
