package sim_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"gonum.org/v1/gonum/stat"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

func newLineEnvironment(t *testing.T, noise string) sim.Environment {
	p, err := problem.Parse("line.toml", []byte(`
[[state]]
name = "x"
range = [0, 10]
rate = "u"
`+noise+`
[[control]]
name = "u"
values = [-1, 1]
[objective]
sense = "minimize"
discount = 1
running = 1
exit = 3
[[goal]]
when = "x > 9"
value = 5
`), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model.Environment()
}

func TestTransitionsRevealWhatSpecificationOmits(t *testing.T) {
	w := newLineEnvironment(t, "")
	if w.Specification().Regions != nil {
		t.Error("the specification reveals the goal")
	}
	p := w.Specification().NewTransitions(3)
	copy(p.From[0], []float64{5, 0.5, 9.5})
	copy(p.U[0], []float64{1, -1, 1})
	copy(p.Duration, []float64{1, 1, 0})
	if err := w.NewObserver(3, 0, 0)(p); err != nil {
		t.Fatal(err)
	}
	whole, half := math.Exp(-1), math.Exp(-0.5)
	for k, expected := range [][4]float64{{6, 1, whole - 1, whole}, {0, 0.5, half - 1 - 3*half, 0}, {9.5, 0, -5, 0}} {
		for i, got := range [4]float64{p.To[0][k], p.Time[k], p.Reward[k], p.Discount[k]} {
			if !scalar.EqualWithinAbs(got, expected[i], 3e-3) { // one step spans a whole 1/β
				t.Errorf("transition %d: entry %d is %v, expected %v", k, i, got, expected[i])
			}
		}
	}
}

func TestTransitionVarianceFollowsDuration(t *testing.T) {
	const n = 4000
	w := newLineEnvironment(t, `noise = ["0.5"]`)
	p := w.Specification().NewTransitions(2 * n)
	for k := range p.Duration {
		p.From[0][k] = 5
		p.U[0][k] = 1
		p.Duration[k] = []float64{0.04, 0.64}[k/n]
	}
	if err := w.NewObserver(2*n, 1, 2)(p); err != nil || w.Specification().Noise != nil {
		t.Fatal(err, w.Specification().Noise)
	}
	for half, expected := range []float64{0.1, 0.4} {
		if got := stat.StdDev(p.To[0][half*n:][:n], nil); !scalar.EqualWithinAbs(got/expected, 1, 0.05) { // four standard errors
			t.Errorf("the standard deviation is %v, expected %v", got, expected)
		}
	}
}
