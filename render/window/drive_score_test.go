package window

import (
	"math"
	"testing"

	"bellmesh/control"
	"bellmesh/render"
	"bellmesh/sim"
)

func TestDescribeGap(t *testing.T) {
	maximizing := &sim.Model{Sense: sim.Maximize, Discount: 0.1}
	minimizing := &sim.Model{Sense: sim.Minimize}
	goal := func(payoff float64) *sim.Run { return &sim.Run{Outcome: sim.Goal, Return: payoff} }
	timeout := func(payoff float64) *sim.Run { return &sim.Run{Outcome: sim.Timeout, Return: payoff} }
	infeasible := &sim.Run{Outcome: sim.Infeasible, Return: math.Inf(1)}
	for _, c := range []struct {
		model        *sim.Model
		run, optimal *sim.Run
		expected     string
		order        int
	}{
		{maximizing, goal(0.75), goal(1), "Worse than the optimum by 0.25 (25%)", -1},
		{minimizing, goal(0.75), goal(1), "Better than the optimum by 0.25 (25%)", 1},
		{maximizing, goal(-12), goal(-10), "Worse than the optimum by 2 (20%)", -1},
		{minimizing, goal(-12), goal(-10), "Better than the optimum by 2 (20%)", 1},
		{minimizing, goal(3), goal(0), "Worse than the optimum by 3", -1},
		{minimizing, goal(0), goal(0), "As good as the optimum", 0},
		{minimizing, goal(1.00001), goal(1), "As good as the optimum", 0},
		{maximizing, timeout(0), goal(0.5), "Worse than the optimum by 0.5 (100%)", -1},
		{minimizing, timeout(1), goal(2), "Out of time, with your run unfinished", -1},
		{minimizing, goal(2), timeout(1), "You finished, and the optimum ran out of time", 1},
		{minimizing, timeout(3), timeout(2), "Worse than the optimum by 1 (50%)", -1},
		{minimizing, infeasible, goal(1), "You broke a constraint: infinitely worse", -1},
		{minimizing, goal(1), infeasible, "You kept a constraint that the optimum broke", 1},
		{minimizing, infeasible, infeasible, "You broke a constraint, and so did the optimum", 0},
	} {
		if text, order := describeGap(c.model, render.Controller, c.run, c.optimal); text != c.expected || order != c.order {
			t.Errorf("gap of %+v to %+v is %q with order %d, expected %q with %d", c.run, c.optimal, text, order, c.expected, c.order)
		}
	}
}

func TestEstimateLoss(t *testing.T) {
	// V(x) = x, and infinite from x = 9 on. The discount factor halves in each unit of time.
	s := &control.Solution{
		Model: &sim.Model{Sense: sim.Minimize, Discount: math.Ln2, States: []sim.State{{Range: sim.Interval{Hi: 10}}}},
		Value: func(x sim.Batch, out []float64) {
			if out[0] = x[0][0]; out[0] >= 9 {
				out[0] = math.Inf(1)
			}
		},
	}
	for _, c := range []struct {
		start, end float64
		outcome    sim.Outcome
		expected   float64
	}{{4, 6, sim.Running, 3 + 6.0/2 - 4}, {4, 6, sim.Goal, 3 - 4}, {4, 9, sim.Running, math.Inf(1)}, {9, 4, sim.Running, math.NaN()}} {
		run := &sim.Run{Times: []float64{0, 1}, States: [][]float64{{c.start}, {c.end}}, Return: 3, Outcome: c.outcome}
		if loss := estimateLoss(s, render.Controller, run); math.Abs(loss-c.expected) > 1e-12 || math.IsNaN(loss) != math.IsNaN(c.expected) {
			t.Errorf("loss for %+v is %g", c, loss)
		}
	}
}
