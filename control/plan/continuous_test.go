package plan

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"bellmesh/sim"
	"bellmesh/sim/problem"
)

// newMeshlessOptimizer returns an optimizer whose planner has the value 0 and a constant control.
func newMeshlessOptimizer(m *sim.Model, control []float64) *continuousOptimizer {
	return newContinuousOptimizer(&Planner{
		Model:  m,
		Value:  func(_ sim.Batch, out []float64) { clear(out) },
		Policy: controlSequence{{control, 1}}.newPolicy(nil),
	})
}

func loadContinuousModel(t *testing.T, name string) *sim.Model {
	p, err := problem.Load("testdata/continuous/"+name+".toml", nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Model
}

// newLinearGuess returns a guess through the points in equal times, with a constant control. It ignores the dynamics.
func newLinearGuess(status sim.Status, duration float64, control []float64, points ...[]float64) *Trajectory {
	n := len(points) - 1
	return &Trajectory{
		States: sim.BatchOf(points...), Controls: sim.BatchOf(slices.Repeat([][]float64{control}, n)...),
		Durations: slices.Repeat([]float64{duration / float64(n)}, n), Status: status,
	}
}

// checkOptimum checks an optimum's return, that its Error is small and covers the actual error, and its run.
func checkOptimum(t *testing.T, o *continuousOptimizer, guess *Trajectory, expected, runTolerance float64) *Trajectory {
	t.Helper()
	optimum := o.optimize(t.Context(), guess, guess.States.Point(0, nil))
	if optimum == nil {
		t.Fatal("no optimum")
	}
	// The references that are not in closed form have five digits.
	if actual := math.Abs(optimum.Return - expected); !(actual <= 2e-4*expected && actual <= 2*optimum.Error+2e-5*expected && optimum.Error <= 5e-4*expected) {
		t.Errorf("Return is %v with Error %v, expected %v", optimum.Return, optimum.Error, expected)
	}
	if run := o.realize(t.Context(), optimum); run == nil {
		t.Error("no run")
	} else if !scalar.EqualWithinRel(run.Return, expected, runTolerance) {
		t.Errorf("the run ends as %v with the return %v, expected %v", run.Outcome, run.Return, expected)
	}
	return optimum
}

func TestContinuousOptimizerFindsKnownOptimaFromPoorGuesses(t *testing.T) {
	type point = []float64
	const goal, horizon = sim.InRegion, sim.AtHorizon
	for _, c := range []struct {
		name                   string
		guess                  *Trajectory
		expected, runTolerance float64
		firstControl           point
	}{
		{"steep-final-cost", newLinearGuess(horizon, 1, point{0}, point{1, 0, 0}, point{1, 0, 1}), 11.9998, 1e-4, point{-6}},
		{"terminal-equalities", newLinearGuess(horizon, 0.2, point{0}, point{1, 0, 0}, point{1, 0, 0.2}), 12, 1e-4, point{-6}},
		{"terminal-constraint-in-admissible", newLinearGuess(horizon, 1, point{0}, point{0, 0}, point{0, 1}), 1, 1e-4, point{1}},
		{"bryson-denham", newLinearGuess(horizon, 1, point{0}, point{0, 1, 0}, point{0, -1, 1}), 4, 1e-4, point{-6}},
		{"two-tanks", newLinearGuess(horizon, 2, point{0.5, 0.9}, point{0, 0, 0}, point{0.5, 0.5, 2}), 2 * math.Ln2, 1e-4, point{0, 0.5}},
		{"battery-arbitrage", newLinearGuess(horizon, 72, point{0}, point{2, 0}, point{2, 72}), 1349.333, 1e-4, nil},
		{"clamp", newLinearGuess(horizon, 2, point{0}, point{1.25, 0}, point{0, 2}), 2.0 / 3, 1e-4, point{-0.5}},
		{"state-kink", newLinearGuess(horizon, 3, point{0}, point{0.5, 0}, point{0.5, 3}), 1.0 / 3, 2e-4, point{-1}},
		{"goddard-rocket", newLinearGuess(goal, 0.2, point{1}, point{1, 0, 1}, point{1.005, 0.08, 0.7}, point{1.01, 0, 0.6}), 0.0128369, 1e-4, point{3.5}},
		{"moon-lander", newLinearGuess(goal, 5, point{1.5}, point{10, -2}, point{0, 0}), 2 * (math.Sqrt(34.0025/2) - 0.05), 1e-4, point{0}},
		{"gears", newLinearGuess(goal, 5, point{1, 2}, point{0}, point{2.5}), 4*math.Log(3) + 16*math.Log(16.0/9), 1e-4, point{0.5, 1}},
		{"disc", newLinearGuess(goal+1, 6, point{0}, point{-2, 0}, point{0, 1.5}, point{2, 0}), 2*math.Sqrt(3) + math.Pi/3 - 0.1, 2e-4, point{math.Pi / 6}},
		{"exit", newLinearGuess(sim.AtExit, 9, point{0.1}, point{0.1}, point{1}), 2 - 1.75*math.Exp(-0.45), 1e-4, point{1}},
		{"three-masses", newLinearGuess(sim.Active, 5, point{0, 0, 0}, point{1, 0, -1, 0.5, 0.5, -1}, make(point, 6)), 4.2140, 1e-4, nil},
		{"unstable", newLinearGuess(sim.Active, 1, point{0}, point{1}, point{0}), 2.95 + math.Hypot(2.95, 1), 1e-3, point{-2.95 - math.Hypot(2.95, 1)}},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := newMeshlessOptimizer(loadContinuousModel(t, c.name), c.guess.Controls.Point(0, nil))
			optimum := checkOptimum(t, o, c.guess, c.expected, c.runTolerance)
			if c.firstControl != nil && !floats.EqualApprox(optimum.FirstControl, c.firstControl, 3e-3) {
				t.Errorf("FirstControl is %v, expected %v", optimum.FirstControl, c.firstControl)
			}
		})
	}
}

// Rest to rest over the distance x in the time 1 − t costs 12x²/(1 − t)³, and a speed v adds 12xv/(1 − t)² + 4v²/(1 − t).
func TestContinuousWarmStartGivesTheValueAndItsGradientRepeatably(t *testing.T) {
	o := newMeshlessOptimizer(loadContinuousModel(t, "terminal-equalities"), []float64{0})
	guess := newLinearGuess(sim.AtHorizon, 1, []float64{0}, []float64{1, 0, 0}, []float64{0, 0, 1})
	neighbour := o.optimize(t.Context(), guess, []float64{1, 0, 0})
	const x, remaining = 0.9, 0.95
	start := []float64{x, 0, 1 - remaining}
	optimum := o.optimize(t.Context(), neighbour, start)
	value := 12 * x * x / math.Pow(remaining, 3)
	gradient := []float64{2 * value / x, 12 * x / (remaining * remaining), 3 * value / remaining}
	if optimum == nil || !scalar.EqualWithinRel(optimum.Return, value, 2e-4) || !floats.EqualApprox(optimum.Gradient, gradient, 1e-3) {
		t.Fatalf("the optimum is %+v, expected the return %v and the gradient %v", optimum, value, gradient)
	}
	if unreachable := o.optimize(t.Context(), neighbour, []float64{1.9, 0, 0.9}); unreachable != nil {
		t.Errorf("an infeasible start has the return %v, expected no optimum", unreachable.Return)
	}
	if !reflect.DeepEqual(optimum, o.optimize(t.Context(), neighbour, start)) {
		t.Error("the optimum depends on the optimizer's earlier calls")
	}
}

// fuelCart is a double integrator that pays 1 + |u| per unit time until it is in a box.
type fuelCart struct{}

func (fuelCart) Spec() sim.Spec {
	return sim.Spec{
		States:   []sim.State{{Name: "x", Range: sim.Interval{Lo: -3, Hi: 3}}, {Name: "v", Range: sim.Interval{Lo: -2, Hi: 2}}},
		Controls: []sim.Control{{Name: "u", Range: &sim.Interval{Lo: -1, Hi: 1}}},
		Actions:  [][]float64{{-1}, {0}, {1}},
		Sense:    sim.Minimize,
		Regions:  []sim.Region{{Outcome: sim.Goal, Shape: sim.Box{{Lo: 2, Hi: 2.5}, {Lo: -0.5, Hi: 0}}, Payoff: func([]float64) float64 { return 0 }}},
	}
}

func (fuelCart) Rates(x, u, dx sim.Batch, running []float64) {
	for k := range running {
		dx[0][k], dx[1][k] = x[1][k], u[0][k]
		running[k] = 1 + math.Abs(u[0][k])
	}
}

func (fuelCart) ExitPayoff([]float64) float64 { return 100 }

// Coasting at the speed v over the distance 2 costs 3v + 2/v, which is at least 2√6.
func TestContinuousOptimizerSolvesAGoSystemWithAKink(t *testing.T) {
	m, err := sim.NewModel(fuelCart{})
	if err != nil {
		t.Fatal(err)
	}
	guess := newLinearGuess(sim.InRegion, 4, []float64{0}, []float64{0, 0}, []float64{1, 1}, []float64{2, 0})
	checkOptimum(t, newMeshlessOptimizer(m, []float64{0}), guess, 2*math.Sqrt(6), 2e-4)
}

// The singular arc holds the stock at 375, with a harvest under a two-hundredth of its range.
func TestContinuousOptimizerFollowsASingularArcWithoutAnEnd(t *testing.T) {
	o := newMeshlessOptimizer(loadContinuousModel(t, "fishery-wide-control-range"), []float64{0})
	optimum := o.optimize(t.Context(), newLinearGuess(sim.Active, 100, []float64{3.75}, []float64{250}, []float64{250}), []float64{250})
	if expected := 937.5 / math.Pow(1.8, 0.25); optimum == nil || !scalar.EqualWithinRel(optimum.Return, expected, 2e-4) {
		t.Fatalf("the optimum is %+v, expected the return %v", optimum, expected)
	}
	if stock := optimum.States[0][accumulateDurations(optimum.Durations).findStep(200)]; !scalar.EqualWithinRel(stock, 375, 1e-3) {
		t.Errorf("the stock at time 200 is %v, expected 375", stock)
	}
}

// Without fuel, and with negligible drag, the rocket coasts up by v²h²/2 against the gravity 1/h².
func TestContinuousOptimizerStaysOnAConstrainedEdgeThatItCannotLeave(t *testing.T) {
	const height, speed = 1.014, 0.01
	o := newMeshlessOptimizer(loadContinuousModel(t, "goddard-rocket"), []float64{0})
	guess := newLinearGuess(sim.InRegion, 0.01, []float64{0}, []float64{height, speed, 0.6}, []float64{height, 0, 0.6})
	if optimum := checkOptimum(t, o, guess, height-1+speed*speed*height*height/2, 1e-6); optimum.FirstControl[0] != 0 {
		t.Errorf("FirstControl is %v, expected 0", optimum.FirstControl)
	}
}
