package sim

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

// The kernels in use, which may be assembly, must give the same bits as those written in Go.
func TestAssemblyKernelsEqualGoKernels(t *testing.T) {
	type kernels struct {
		rollout  func(out, x, slope, size []float64, fraction float64, f *axisLimits)
		combine  func(*axisStep)
		separate func(gap, lo, hi []float64, sideLo, sideHi float64)
		judge    func(*payoffStep)
	}
	for n := 1; n < 40; n++ {
		for _, f := range []axisLimits{{lo: -1, hi: 1}, {lo: math.Inf(-1), hi: 1}, {-1, 1, 2, 0.5, -1}} {
			run := func(k kernels) Batch {
				r := rand.New(rand.NewPCG(uint64(n), 0))
				c := newColumns(17, n)
				for _, column := range c {
					for index := range column {
						column[index] = r.NormFloat64()
					}
				}
				k.rollout(c[13], c[0], c[2], c[1], 0.5, &f)
				k.combine(&axisStep{c[0], c[1], c[2], c[3], c[4], c[5], c[6], c[7], c[8], c[9], c[10], c[11], c[12], f, 0.5, math.Inf(-1), 1})
				k.separate(c[14], c[8], c[9], -0.1, 0.2)
				k.judge(&payoffStep{c[1], c[2], c[3], c[4], c[5], c[0], c[11], c[15], c[16], -1.0 / 6, 0.1, 1e-5, 0.3, 1e-9})
				return c
			}
			if got, expected := run(kernels{computeTrialPoints, combineStages, measureSeparation, estimateStepError}), run(kernels{computeTrialPointsGo, combineStagesGo, measureSeparationGo, estimateStepErrorGo}); !reflect.DeepEqual(got, expected) {
				t.Fatalf("%d trajectories within %v:\n%v\n%v", n, f, got, expected)
			}
		}
	}
}
