package mdp

import "bellmesh/internal/vec"

// roundingError is a few units in the last place of a float32, relative to its size.
const roundingError = 0x1p-21

// measureChange is |b − a| less what rounding explains.
func measureChange(a, b float32) float32 { return vec.Abs32(b-a) - roundingError*vec.Abs32(b) }

// measureLargestChange returns the largest change between two lists of values, or 0. Processors with AVX2 replace it at start-up.
var measureLargestChange = measureLargestChangeGo

func measureLargestChangeGo(before, after []float32) (largest float32) {
	for i, v := range after[:len(before)] {
		if change := measureChange(before[i], v); change > largest {
			largest = change
		}
	}
	return largest
}
