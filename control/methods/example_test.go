package methods_test

import (
	"context"
	"fmt"
	"log"

	"bellmesh/control"
	"bellmesh/control/methods"
	"bellmesh/sim"
)

// lander is a craft that must touch down gently, in the least time.
type lander struct{}

func (lander) Spec() sim.Spec {
	return sim.Spec{
		States: []sim.State{
			{Name: "height", Range: sim.Interval{Lo: 0, Hi: 10}},
			{Name: "speed", Range: sim.Interval{Lo: -5, Hi: 5}},
		},
		Controls: []sim.Control{{Name: "thrust"}},
		Actions:  [][]float64{{0}, {2}},
		Sense:    sim.Minimize,
		Regions: []sim.Region{{
			Name: "touchdown", Outcome: sim.Goal,
			Shape:  sim.Box{{Lo: 0, Hi: 0.1}, {Lo: -0.2, Hi: 0.2}},
			Payoff: func([]float64) float64 { return 0 },
		}},
	}
}

func (lander) Rates(x, u, dx sim.Batch, running []float64) {
	const gravity = 1
	for k := range running {
		dx[0][k] = x[1][k]
		dx[1][k] = u[0][k] - gravity
		running[k] = 1
	}
}

// ExitPayoff is the cost of a crash, or of flying away.
func (lander) ExitPayoff([]float64) float64 { return 30 }

// A system written in Go needs three methods.
func Example() {
	ctx := context.Background()
	model, err := sim.NewModel(lander{})
	if err != nil {
		log.Fatal(err)
	}
	solution, err := methods.Solve(ctx, model, control.Options{Vertices: 10_000})
	if err != nil {
		log.Fatal(err)
	}
	run, err := solution.Simulate(ctx, []float64{8, 0}, control.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s after %.1f s and %d switch\n", run.Region, run.Return, run.Switches())
	// Output: touchdown after 5.4 s and 1 switch
}
