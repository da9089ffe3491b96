//go:build !purego

package mdp

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		measureLargestChange = func(before, after []float32) float32 {
			n := len(before) &^ 7
			largest := measureLargestChangeAVX2(before[:n], after[:n], roundingError)
			if n < len(before) {
				largest = max(largest, measureLargestChangeGo(before[n:], after[n:]))
			}
			return largest
		}
	}
}

//go:noescape
func measureLargestChangeAVX2(before, after []float32, rounding float32) float32
