package sim_test

import (
	"testing"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// The rate is NaN beyond the lower exit, so a step towards it is repeated with confined trial points.
// A trajectory that leaves through the upper exit in the same batch must not be confined with it.
func TestTrajectoryDoesNotDependOnBatch(t *testing.T) {
	p, err := problem.Parse("a.toml", []byte(`
[[state]]
name = "x"
range = [0, 1]
rate = "u*(1 + sqrt(x))"
[[control]]
name = "u"
values = [-1, 1]
[objective]
sense = "minimize"
running = 1
exit = 0`), nil)
	if err != nil {
		t.Fatal(err)
	}
	computeExitTime := func(starts, controls []float64) float64 {
		batch := p.Model.NewTrajectoryBatch(len(starts))
		copy(batch.X[0], starts)
		copy(batch.U[0], controls)
		batch.Restart()
		if err := p.Model.NewIntegrator(len(starts), sim.LowPrecision).Advance(batch, []float64{0.1, 0.1}); err != nil {
			t.Fatal(err)
		}
		return batch.Time[0]
	}
	alone := computeExitTime([]float64{0.9}, []float64{1})
	together := computeExitTime([]float64{0.9, 0.01}, []float64{1, -1})
	if alone != together {
		t.Errorf("the exit time is %v alone and %v in a batch", alone, together)
	}
}
