package terrain

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"bellmesh/control/mdp/belief"
)

func TestPlanDependsOnlyOnObservations(t *testing.T) {
	terrain := New(3, 1)
	computeMaxError := func() (maxError float64) {
		plan, err := terrain.Plan(t.Context(), 1)
		if err != nil {
			t.Fatal(err)
		}
		for k, w := range plan.MDP.Blocks[0].Weight {
			maxError = max(maxError, math.Abs(float64(w-terrain.TrueMDP.Blocks[0].Weight[k])))
		}
		return maxError
	}
	before := computeMaxError()
	for i := range terrain.Beliefs {
		terrain.Observe(i, 5000)
	}
	if after := computeMaxError(); !(before >= 0.2) || !(after <= 0.03) || slices.Max(terrain.ComputeEffectiveCounts()) != 5005 {
		t.Errorf("the largest error of a weight goes from %v to %v, with the effective counts %v", before, after, terrain.ComputeEffectiveCounts())
	}
}

func BenchmarkAssess(b *testing.B) {
	for _, side := range []int{20, 63} {
		b.Run(fmt.Sprint(side), func(b *testing.B) {
			terrain := New(side, 1)
			for i := range terrain.Beliefs {
				terrain.Observe(i, 10)
			}
			for b.Loop() {
				if _, err := terrain.Assess(b.Context(), belief.Options{Samples: 40, Workers: 1}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
