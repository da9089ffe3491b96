package adaptive

import (
	"cmp"
	"math"
	"testing"

	"bellmesh/control"
)

// followGoal returns the last size of a solve with a default budget of 100,000 in two dimensions, given the error at each size.
func followGoal(methodName string, o control.Options, computeError func(size float64) float64) (size int) {
	b := &budget{maxVertices: cmp.Or(o.Vertices, 100_000), defaultVertices: 100_000, memoryVertices: 10_000_000, isDefault: o.Vertices == 0, limitName: "vertex budget", dim: 2, growthFactor: getGrowthFactor(2)}
	goal := newToleranceGoal(b, methodName, o)
	for size = 300; ; {
		target, stopReason := b.planNextSize(size)
		if goal.isEstimateDue(size, stopReason != "") {
			accuracy := &control.Accuracy{Tolerance: cmp.Or(o.Tolerance, control.DefaultTolerance), ValueError: new(computeError(float64(size)))}
			target, stopReason = goal.revisePlan(control.Status{Vertices: size, Converged: true, Accuracy: accuracy}, target, stopReason)
		}
		if stopReason != "" {
			return size
		}
		size = target
	}
}

func TestBudgetGrowsOnlyWhileTheToleranceIsInReach(t *testing.T) {
	for _, c := range []struct {
		name, method     string
		options          control.Options
		error, order     float64 // at the default budget, and in the cell size
		minSize, maxSize int
	}{
		{"already accurate", Adaptive, control.Options{}, 0.005, 1.3, 100_000, 100_000},
		{"in reach", Adaptive, control.Options{}, 0.015, 1.3, 186_000, 240_000},
		{"slower than expected", Adaptive, control.Options{}, 0.015, 0.8, 275_000, 400_000},
		{"out of reach", Adaptive, control.Options{}, 0.04, 1.3, 100_000, 100_000},
		{"stagnant", Adaptive, control.Options{}, 0.015, 0, 100_000, 200_000},
		{"another method", Paper, control.Options{}, 0.015, 1.3, 100_000, 100_000},
		{"a vertex budget", Adaptive, control.Options{Vertices: 100_000}, 0.015, 1.3, 100_000, 100_000},
		{"a loose tolerance", Adaptive, control.Options{Tolerance: 0.04}, 0.01, 1, 6250, 9000},
		{"a tight tolerance", Paper, control.Options{Tolerance: 0.002}, 0.01, 1, 2_500_000, 3_600_000},
		{"a tolerance that is never met", Adaptive, control.Options{Tolerance: 0.005}, 0.01, 0, 100_000, 2_000_000},
	} {
		size := followGoal(c.method, c.options, func(size float64) float64 { return c.error * math.Pow(size/100_000, -c.order/2) })
		if size < c.minSize || size > c.maxSize {
			t.Errorf("%s: the last mesh has %d vertices, expected %d to %d", c.name, size, c.minSize, c.maxSize)
		}
	}
}
