package main

import (
	"fmt"
	"maps"
	"slices"

	"bellmesh/internal/spell"
	"bellmesh/sim"
)

// sliceFlags are the flags that select a slice of the state space.
type sliceFlags struct {
	Axes []string           `placeholder:"NAME" help:"The states along the axes, in order."`
	At   map[string]float64 `mapsep:"," placeholder:"NAME=VALUE" help:"Where the slice holds another state (default: at the first start)."`
}

// resolveSlice returns the indices of the states along the axes, and a point on the slice.
// The parameters axes and point are the defaults.
func (f *sliceFlags) resolveSlice(m *sim.Model, axes []int, point []float64) ([]int, []float64, error) {
	names := m.StateNames()
	findState := func(flag, name string) (int, error) {
		if i := slices.Index(names, name); i >= 0 {
			return i, nil
		}
		return 0, fmt.Errorf("%s: unknown state %q%s", flag, name, spell.FormatHint(name, names))
	}
	if f.Axes != nil {
		axes = nil
	}
	for _, name := range f.Axes {
		i, err := findState("--axes", name)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(axes, i) {
			return nil, nil, fmt.Errorf("--axes: the axes must differ, but %s is repeated", name)
		}
		axes = append(axes, i)
	}
	point = slices.Clone(point)
	for _, name := range slices.Sorted(maps.Keys(f.At)) {
		i, err := findState("--at", name)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(axes, i) {
			return nil, nil, fmt.Errorf("--at: %s is one of the axes, so it cannot be held fixed", name)
		}
		point[i] = f.At[name]
	}
	point, err := m.ValidateInitialState(point)
	return axes, point, err
}
