package problem

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
)

// opaqueSystem hides a problem's formulas, so that its derivatives are finite differences.
type opaqueSystem struct{ sim.System }

func TestDerivativesEqualFiniteDifferences(t *testing.T) {
	for _, name := range []string{"cart-pole", "acrobot", "epidemic", "savings", "quadrotor"} {
		p, err := Load(name, nil)
		if err != nil {
			t.Fatal(err)
		}
		opaque, err := sim.NewModel(opaqueSystem{p})
		if err != nil {
			t.Fatal(err)
		}
		const n = 20
		m := p.Model
		inputCount, outputCount := m.Dim()+len(m.Controls), m.Dim()+1
		x := sim.SampleKronecker(m.Box(), n)
		u := sim.NewBatch(len(m.Controls), n)
		weights := sim.NewBatch(outputCount, n)
		for k := range n {
			u.Set(k, m.Actions[1+k%(len(m.Actions)-1)])
			for i := range weights {
				weights[i][k] = math.Sin(float64(i + 3*k))
			}
		}
		var results [2]sim.Batch
		for i, f := range []sim.SmoothFunction{m.SmoothForm().Dynamics, opaque.SmoothForm().Dynamics} {
			results[i] = sim.NewBatch(outputCount*(1+inputCount)+inputCount*(inputCount+1)/2, n)
			f.Linearize(x, u, results[i])
			f.ComputeHessian(x, u, weights, results[i][outputCount*(1+inputCount):])
		}
		for i, column := range results[0] {
			for k, exact := range column {
				if !scalar.EqualWithinAbsOrRel(exact, results[1][i][k], 1e-4, 1e-4) { // the error of second differences
					t.Fatalf("%s: column %d at point %d is %v, and %v by differences", name, i, k, exact, results[1][i][k])
				}
			}
		}
	}
}

func TestGoalsSplitIntoSmoothConditions(t *testing.T) {
	for condition, expected := range map[string][2]int{
		"abs(x) <= 0.1 and abs(y - 0.5) < 0.2": {0, 4}, "hypot(x, y) < 0.3": {0, 1}, "x == 0 and y > x": {1, 1}, "x + 0.1 == y": {1, 0},
		"abs(x) + abs(y) < 0.5": {0, 4}, "max(x, y) < 0": {0, 2}, "x > 0.5 or y > 0.5": {0, 1}, "not (x > 0.5 or y > 0.5)": {0, 2},
	} {
		p, err := Parse("a.toml", []byte(`
state = [{name = "x", range = [-1, 1], rate = "u"}, {name = "y", range = [-1, 1], rate = "x"}]
control = [{name = "u", values = [-1, 1]}]
objective = {sense = "minimize", running = 1, exit = 9}
goal = [{value = 0, when = "`+condition+`"}]`), nil)
		if err != nil {
			t.Fatal(err)
		}
		c := p.Model.GetEnding(sim.InRegion).Constraints
		if actual := [2]int{c.EqualityCount, c.OutputCount() - c.EqualityCount}; actual != expected {
			t.Errorf("%s has %v equalities and inequalities, expected %v", condition, actual, expected)
		}
		x := sim.SampleKronecker(p.Model.Box(), 100)
		out := sim.NewBatch(c.OutputCount(), x.Len())
		c.Evaluate(x, sim.NewBatch(1, x.Len()), out)
		for k := range x.Len() {
			holds := true
			for i, column := range out {
				holds = holds && (column[k] == 0 || column[k] > 0 && i >= c.EqualityCount)
			}
			if point := x.Point(k, nil); holds != (p.Model.FindRegion(point) == 0) {
				t.Fatalf("%s at %v: the conditions give %v", condition, point, holds)
			}
		}
	}
}
