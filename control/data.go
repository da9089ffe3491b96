package control

import (
	"fmt"
	"slices"

	"bellmesh/internal/vec"
)

// ReadFiniteArray returns an array of finite 32-bit numbers that has the expected length.
func (d Data) ReadFiniteArray(name string, expectedLength int) ([]float32, error) {
	array, _ := d[name].([]float32)
	if len(array) != expectedLength {
		return nil, fmt.Errorf("array %q has %d entries, expected %d", name, len(array), expectedLength)
	}
	if index := slices.IndexFunc(array, func(v float32) bool { return !vec.IsFinite(v) }); index >= 0 {
		return nil, fmt.Errorf("array %q: entry %d is %v, expected a finite number", name, index, array[index])
	}
	return array, nil
}
