package transition_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"bellmesh/control/transition"
	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// TestAdaptiveQuadratureAtKinksAndJumps integrates payoffs whose kink or jump lies at the state x, against closed forms.
func TestAdaptiveQuadratureAtKinksAndJumps(t *testing.T) {
	normal := distuv.UnitNormal
	for _, c := range []struct {
		shock, running string
		computeMean    func(x float64) float64
	}{
		{"normal = [0, 1]", "max(w - x, 0)", func(x float64) float64 { return normal.Prob(x) - x*normal.Survival(x) }},
		{"normal = [0, 1]", "w > x", normal.Survival},
		{"normal = [0, 1]", "exp(w/2)", func(float64) float64 { return math.Exp(0.125) }},
		{"uniform = [-3, 3]", "abs(w - x)", func(x float64) float64 { return (9 + x*x) / 6 }},
		{"uniform = [-3, 3]", "w < x", func(x float64) float64 { return (x + 3) / 6 }},
	} {
		source := "[[state]]\nname = 'x'\nrange = [-3, 3]\nnext = 'x'\nedge = 'clamp'\n[[shock]]\nname = 'w'\n" + c.shock +
			"\n[objective]\nsense = 'maximize'\ndiscount_factor = 0.9\nrunning = '" + c.running + "'"
		p, err := problem.Parse("test.toml", []byte(source), nil)
		if err != nil {
			t.Fatal(err)
		}
		x := sim.SampleKronecker(p.Model.Box(), 50)
		rows, err := transition.New(p.Model, 50).Map(x, sim.NewBatch(1, 50), transition.Quadrature{
			Orders: []int32{transition.Adaptive}, Tolerance: 1e-6, Value: func(_ sim.Batch, out []float64) { clear(out) },
		})
		if err != nil {
			t.Fatal(err)
		}
		for k, actual := range rows.Reward {
			if expected := c.computeMean(x[0][k]); !(math.Abs(actual-expected) < 2e-5) { // a Gauss rule of 9 nodes is off by 10⁻² or more
				t.Errorf("the mean of %s for %s at x = %.4g is %.7g, expected %.7g", c.running, c.shock, x[0][k], actual, expected)
			}
		}
	}
}
